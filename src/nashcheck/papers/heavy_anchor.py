"""R. Khadwal, Discrete-Time Heavy-Anchor Reinforcement Learning in Multiagent Finite Games (thesis, 2024)."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import cache
from typing import Any, SupportsFloat

import numpy as np
import sympy
from scipy.stats import binom

import nashcheck
from nashcheck import Chart, Finding, Gallery, Paper, RestPoint, Rows, Scope, Verification
from nashcheck.papers.observations import reached, to_digits

paper = Paper(
    "Heavy-anchor thesis",
    "Payoffs are read as U = Ay, without the factor 2 and the transpose of equation 3b, since only that gives the "
    "thesis's own equilibria. Equations 4a and 6 both divide payoffs by x, and are reconstructed alike, with expected "
    "payoffs and elementwise division, as p-rl-printed and heavy-anchor-printed. If payoffs are sampled, the division "
    "cancels on average and 4a is p-rl, the rule of equation 2; that reading is shown too. Q-learning is equation 1, "
    "whose rest points are those of 4b on either reading. heavy-anchor is our corrected rule, and is not the thesis's. "
    "The thesis does not say whether its players start alike, so both one population and two players are tested. Runs "
    "use its α, β and ε = 1, and a constant step of 0.02 unless its own step 1/(k+1) is named: that one adds up to "
    "only 12 units of time in 100,000 steps.",
)
THESIS = {
    "rps": (1, 1),
    "anti-coordination": (5, 2.5),
    "matching-pennies": (1, 1),
    "shapley": (2, 0.1),
    "modified-rps": (0.5, 0.5),
}
STATED = {"anti-coordination": (6, 3, 2), "modified-rps": (13, 10, 9), "matching-pennies": (1, 1)}
ZERO_SUM, GENERAL = ("rps", "matching-pennies"), ("anti-coordination", "shapley", "modified-rps")
UNEVEN = ("anti-coordination", "modified-rps")  # Their equilibria are not uniform.
PRINTED, CORRECTED, PRINTED_P_RL = "heavy-anchor-printed", "heavy-anchor", "p-rl-printed"
FORMS = {"one population": True, "two players": False}
OWN_STEP = "1/(k+1)"
# A run has arrived at a rest point if no probability differs by more: the thesis prints two digits.
ARRIVED = 0.005


def stated(game: str) -> list[Fraction]:
    weights = STATED.get(game, (1, 1, 1))
    return [Fraction(weight, sum(weights)) for weight in weights]


def settings(game: str, learner: str, **more: object) -> dict[str, object]:
    anchor = dict(zip(("alpha", "beta"), THESIS[game], strict=True)) if "anchor" in learner else {}
    return {"temperature": 1, **anchor, **more}


@cache
def run(scope: Scope, game: str, learner: str, one: bool, step: object = 0.02) -> Verification:
    values, seeds = settings(game, learner, step=step), 20 if scope.full else 4
    return nashcheck.verify(game, learner, settings=values, steps=10**5, seeds=seeds, one_population=one)


@cache
def rest_point(game: str, learner: str, one: bool, **more: object) -> Any:
    """The rest point nearest to the stated equilibrium."""
    points = nashcheck.stability(game, learner, settings=settings(game, learner, **more), one_population=one).points
    return min(points, key=lambda point: point.distance(np.array(stated(game) * 2, dtype=float)))


def verdicts(games: Iterable[str], learner: str, one: bool, **more: object) -> dict[str, Any]:
    return {game: rest_point(game, learner, one, **more) for game in games}


def all_are(points: dict[str, RestPoint], wanted: str) -> bool | None:
    found = {point.verdict for point in points.values()}
    return True if found == {wanted} else None if found <= {wanted, "undecided"} else False


def spectra(points: dict[str, RestPoint]) -> str:
    return "; ".join(f"{game}: {p.verdict}, spectral abscissa {p.abscissa:.4f}" for game, p in points.items()) + "."


def endings(results: Mapping[str, Verification]) -> str:
    def ending(result: Verification) -> str:
        overflows = sum(each.diverged_at is not None for each in result.runs)
        text = f"median NashConv {to_digits(result.typical.nash_conv, 2)} at the end of {len(result.runs)} runs"
        return f"{text}, of which {overflows} overflow" if overflows else text

    return "; ".join(f"{name}: {ending(result)}" for name, result in results.items()) + "."


def all_reach(results: Mapping[str, Verification]) -> bool | None:
    found = set(map(reached, results.values()))
    return False if False in found else None if None in found else True


def forms(game: str) -> dict[str, bool]:
    return {form: one for form, one in FORMS.items() if not (one and game == "matching-pennies")}


def gallery(scope: Scope, game: str) -> Gallery:
    learners = ("q-learning", "p-rl", PRINTED_P_RL, PRINTED)
    results = {f"{name}, {form}": run(scope, game, name, one) for form, one in forms(game).items() for name in learners}
    return Gallery(f"The thesis's experiment on {game}.", results)


def corrected_gallery(scope: Scope, games: Iterable[str], form: str) -> Gallery:
    results = {f"{game}, {form}": run(scope, game, CORRECTED, FORMS[form]) for game in games}
    return Gallery("Our corrected rule, at the thesis's α and β.", results)


def rounded(strategy: Iterable[SupportsFloat]) -> str:
    return f"({', '.join(f'{float(p):.4f}' for p in strategy)})"


@paper.claim("4.1 to 4.5", "The five stated strategies are Nash equilibria of their games.")
def stated_equilibria(scope: Scope) -> Finding:
    gaps = {game: nashcheck.check(game, [stated(game)] * 2).nash_conv for game in THESIS}
    counts = {game: len(nashcheck.solve(game).equilibria) for game in THESIS}
    rows = [[game, ", ".join(map(str, stated(game))), gaps[game], counts[game]] for game in THESIS]
    table = Rows(["game", "strategy", "exact NashConv", "extreme equilibria"], rows)
    return Finding.by_proof(not any(gaps.values()), f"The largest exact NashConv is {max(gaps.values())}.", table)


@paper.claim(
    "4.1 to 4.4", "Rock-paper-scissors and pennies are zero-sum; anti-coordination and Shapley's game are not."
)
def zero_sum_games(scope: Scope) -> Finding:
    kinds = {game: nashcheck.classify(game) for game in THESIS}
    held = all(kind.zero_sum == (game in ZERO_SUM) for game, kind in kinds.items())
    return Finding.by_proof(held, "; ".join(f"{game}: {kind}" for game, kind in kinds.items()) + ".")


@paper.claim("2.7", "Q-learning's flow converges at every temperature in monotone games.")
def q_learning_in_monotone_games(scope: Scope) -> Finding:
    proof = nashcheck.prove("q-learning", "monotone", flow=True, target="logit")
    return Finding.by_proof((proof.holds and proof.is_general) or None, proof.reason)


def _theorem_text(theorem: Any) -> str:
    return f"{theorem.statement} Checked: {'; '.join(theorem.hypotheses)}." if theorem else "No theorem applies."


@paper.claim("4.1, 4.4", "Q-learning reaches the Nash equilibrium of rock-paper-scissors and of Shapley's game.")
def q_learning_succeeds(scope: Scope) -> Finding:
    results = {game: run(scope, game, "q-learning", False, OWN_STEP) for game in ("rps", "shapley")}
    text = f"With the step {OWN_STEP}. {endings(results)} There the logit equilibrium is the Nash one."
    return Finding.by_replication(all_reach(results), text)


@paper.claim("4.2, 4.5", "Q-learning settles away from Nash in anti-coordination and in modified rock-paper-scissors.")
def q_learning_misses(scope: Scope) -> Finding:
    results = {game: run(scope, game, "q-learning", False) for game in UNEVEN}
    points = verdicts(UNEVEN, "q-learning", False)
    farthest = max(
        points[game].distance(np.array(each.profile).ravel()) for game in UNEVEN for each in results[game].runs
    )
    traps = all(point.verdict == "stable" and point.is_nash is False for point in points.values())
    text = f"With two players. {endings(results)} Every run ends within {farthest:.1g} of a logit equilibrium"
    text += " that is proved stable and not Nash." if traps else "."
    return Finding.by_replication(traps and farthest < ARRIVED, text)


@paper.claim(
    "4.2", "In anti-coordination, Q-learning's logit equilibrium is (0.40, 0.32, 0.27), to two truncated digits."
)
def logit_point(scope: Scope) -> Finding:
    point = rest_point("anti-coordination", "q-learning", True)
    held = [int(100 * p) for p in point.profile[0]] == [40, 32, 27]
    return Finding.by_proof(
        held, f"It is enclosed within {point.radius:g} of a point that rounds to {rounded(point.profile[0])}."
    )


@paper.claim("2.7, 4.1", "P-RL's flow, equation 2, does not converge in rock-paper-scissors or in pennies.")
def p_rl_cycles(scope: Scope) -> Finding:
    theorems = [nashcheck.stability(game, "p-rl").theorem for game in ZERO_SUM]
    held = all(theorem and theorem.conclusion == "conserved" for theorem in theorems)
    printed = {game: run(scope, game, PRINTED_P_RL, False) for game in ZERO_SUM}
    text = f"{_theorem_text(theorems[0])} Equation 4a as printed, with two players: {endings(printed)}"
    return Finding.by_proof(held or None, text, *(gallery(scope, game) for game in ZERO_SUM))


@paper.claim(
    "4.2, 4.5",
    "P-RL, equation 4a, does not converge to the stated equilibria of anti-coordination and modified RPS.",
    reconstruction="equation 4a",
)
def p_rl_misses(scope: Scope) -> Finding:
    # At an equilibrium that plays every action U is the same for each, so U/x is the same only if U = 0 or x is even.
    payoffs = {game: nashcheck.check(game, [stated(game)] * 2).payoffs[0] for game in UNEVEN}
    rates = {game: [payoffs[game] / p for p in stated(game)] for game in UNEVEN}
    typical = {game: run(scope, game, PRINTED_P_RL, True).typical for game in UNEVEN}
    rows = [
        [game, ", ".join(map(str, rates[game])), rounded(np.array(end.profile)[0]), to_digits(end.nash_conv, 3)]
        for game, end in typical.items()
    ]
    text = (
        "At the stated equilibria the scores move at the unequal rates U/x, so neither is a rest point, for one "
        "population or for two players. A run that goes to a vertex overflows there once a probability rounds to 0."
    )
    table = Rows(["game", "U/x at the equilibrium", "where one population ends", "NashConv there"], rows)
    held = all(len(set(found)) > 1 for found in rates.values())
    return Finding.by_proof(held or None, text, table, *(gallery(scope, game) for game in UNEVEN))


@paper.claim("4.4", "P-RL, equation 4a, converges in Shapley's game.", reconstruction="equation 4a")
def p_rl_solves_shapley(scope: Scope) -> Finding:
    results = {form: run(scope, "shapley", PRINTED_P_RL, one) for form, one in FORMS.items()}
    points = {form: rest_point("shapley", PRINTED_P_RL, one) for form, one in FORMS.items()}
    text = f"In runs, {endings(results)} Near the equilibrium, {spectra(points)}"
    return Finding.by_replication(all_reach(results), text, gallery(scope, "shapley"))


@paper.claim(
    "4.2, 4.4, 4.5",
    "Without the division by x, P-RL's flow is unstable at the equilibria of the three other games, for two players.",
    ours=True,
)
def undivided_p_rl_for_two(scope: Scope) -> Finding:
    points = verdicts(GENERAL, "p-rl", False)
    text = f"{spectra(points)} This reading does not give the thesis's result in Shapley's game."
    return Finding.by_proof(all_are(points, "unstable"), text)


@paper.claim(
    "4.2, 4.4, 4.5",
    "Without the division by x, P-RL's flow is locally stable at those three equilibria, for one population.",
    ours=True,
)
def undivided_p_rl_for_one(scope: Scope) -> Finding:
    points = verdicts(GENERAL, "p-rl", True)
    text = f"{spectra(points)} This reading does not give the thesis's results in anti-coordination and modified RPS."
    return Finding.by_proof(all_are(points, "stable"), text)


@paper.claim(
    "4.1, 4.3, 4.4",
    "Equation 6 converges to the uniform equilibria of RPS, pennies and Shapley's game.",
    reconstruction="equation 6",
)
def printed_finds_uniform(scope: Scope) -> Finding:
    games = (*ZERO_SUM, "shapley")
    results = {game: run(scope, game, PRINTED, False) for game in games}
    zero = nashcheck.Game(np.zeros((2, 3, 3), dtype=int))
    blank = nashcheck.simulate(zero, PRINTED, settings=settings("rps", PRINTED)).final[0]
    text = (
        f"With two players. {endings(results)} Near the equilibria, {spectra(verdicts(games, PRINTED, False))} With "
        f"all payoffs 0 it also ends at {rounded(blank)}, so this shows no learning. With the step {OWN_STEP}, in "
        f"{endings({'rps': run(scope, 'rps', PRINTED, False, OWN_STEP)})}"
    )
    return Finding.by_replication(all_reach(results), text)


@paper.claim(
    "Abstract, 4.2, 4.5",
    "Equation 6 reaches the true Nash equilibrium of anti-coordination and of modified RPS.",
    reconstruction="equation 6",
)
def printed_finds_nash(scope: Scope) -> Finding:
    logs = [sympy.log(sympy.Rational(*STATED[game][:2])) for game in UNEVEN]
    lines = (
        f"{game}: the equilibrium is {rounded(stated(game))}, and the {point.verdict} rest point "
        f"{rounded(point.profile[0])} has a NashConv of "
        f"{float(nashcheck.check(game, np.array(point.profile, dtype=float)).nash_conv):.3f}"
        for game, point in verdicts(UNEVEN, PRINTED, True).items()
    )
    text = (
        "A limit must be a rest point, where r = x and the payoff terms balance β(z - x). At the stated equilibria "
        f"two scores differ by {' and by '.join(map(str, logs))}, which are irrational, and the payoff terms are "
        "rational. So neither is a rest point, with or without the division by x, the factor 2 or the transpose. For "
        f"one population, {'; '.join(lines)}."
    )
    return Finding.by_proof(False if all(log.is_rational is False for log in logs) else None, text)


@paper.claim("Abstract, 5", "The corrected rule's flow converges to Nash in the monotone games here.", ours=True)
def anchor_in_monotone_games(scope: Scope) -> Finding:
    cases = [(game, False) for game in ZERO_SUM] + [(game, True) for game in GENERAL]
    theorems = [nashcheck.stability(game, CORRECTED, one_population=one).theorem for game, one in cases]
    held = all(theorem and theorem.conclusion == "converges" for theorem in theorems)
    text = (
        "They are RPS and pennies for two players, and the three others for one population. For all α, β and ε. "
        f"{_theorem_text(theorems[0])}"
    )
    return Finding.by_proof(held or None, text, corrected_gallery(scope, ZERO_SUM, "two players"))


@paper.claim(
    "4.2, 4.4, 4.5",
    "At the thesis's α and β, the corrected rule is locally stable in the three other games, for one population.",
    ours=True,
)
def corrected_for_one(scope: Scope) -> Finding:
    points, shown = verdicts(GENERAL, CORRECTED, True), corrected_gallery(scope, GENERAL, "one population")
    return Finding.by_proof(all_are(points, "stable"), spectra(points), shown)


@paper.claim(
    "4.2, 4.4, 4.5",
    "At the thesis's α and β, the corrected rule is unstable at those three equilibria, for two players.",
    ours=True,
)
def corrected_for_two(scope: Scope) -> Finding:
    points, shown = verdicts(GENERAL, CORRECTED, False), corrected_gallery(scope, GENERAL, "two players")
    text = f"{spectra(points)} The thesis chose those values for equation 6, so this says nothing against it."
    return Finding.by_proof(all_are(points, "unstable"), text, shown)


@paper.claim(
    "5",
    "Other α and β make the corrected rule locally stable in Shapley's game and modified RPS, for two players.",
    ours=True,
)
def tuning(scope: Scope) -> Finding:
    results = {game: nashcheck.tune(game, CORRECTED) for game in GENERAL}
    text = " ".join(f"{game}: {r.parameters or 'none'}. {r.reason}" for game, r in results.items()).replace("'", "")
    return Finding.by_proof(all(results[game].parameters for game in GENERAL[1:]) or None, text)


@paper.claim(
    "4.1, 4.4, 4.5",
    "The stated parameters converge in discrete time but not in continuous time.",
    reconstruction="the continuous-time model",
)
def discrete_but_not_continuous(scope: Scope) -> Finding:
    points = verdicts(("rps", "shapley", "modified-rps"), PRINTED, True)
    text = (
        "The thesis does not say which flow it tried. The limit of equation 6 for small steps is stable where the "
        f"update settles, but another flow may not be. For one population, {spectra(points)}"
    )
    return Finding.by_replication(all_are(points, "unstable"), text)


@paper.claim("4.4", "In Shapley's game equation 6 converges faster than P-RL.", reconstruction="equations 4a and 6")
def anchor_is_faster(scope: Scope) -> Finding:
    rules = {PRINTED: "equation 6", PRINTED_P_RL: "equation 4a as printed", "p-rl": "equation 4a without the division"}
    rates = {form: {rule: rest_point("shapley", rule, one).abscissa for rule in rules} for form, one in FORMS.items()}
    faster = {form: min((PRINTED, PRINTED_P_RL), key=found.__getitem__) for form, found in rates.items()}
    text = (
        "Near the equilibrium, with both equations read alike, the faster is "
        + " and ".join(f"{rules[rule]} for {form}" for form, rule in faster.items())
        + ". The thesis does not give its starts. The table has the rate at which errors grow, so lower is faster."
    )
    rows = [[name, *(f"{rates[form][rule]:.4f}" for form in FORMS)] for rule, name in rules.items()]
    return Finding.by_replication(set(faster.values()) == {PRINTED}, text, Rows(["rule", *FORMS], rows))


@paper.claim("2.8", "Gradient play with an anchor, equation 5, converges in monotone games.")
def projected_anchor(scope: Scope) -> Finding:
    proof = nashcheck.prove("heavy-anchor-projected", "monotone", flow=True)
    return Finding.by_proof((proof.holds and proof.is_general) or None, f"For all α and β. {proof.reason}")


@paper.claim("Abstract, 2.8", "In discrete time too, equation 5 converges to Nash in every monotone game.")
def projected_anchor_in_discrete_time(scope: Scope) -> Finding:
    proof = nashcheck.prove("heavy-anchor-projected", "monotone", settings={"alpha": 1, "beta": 1})
    text = f"The thesis has no proof. It holds for α = β = 1, at a constant step that is small enough. {proof.reason}"
    return Finding.by_proof(proof.holds or None, text)


@paper.claim(
    "Abstract, 5",
    "At some constant step, the corrected softmax rule converges to Nash in every monotone game, as its flow does.",
    ours=True,
)
def softmax_anchor_in_discrete_time(scope: Scope) -> Finding:
    steps, values = ("1/2", "1/50", "1/1000000"), settings("rps", CORRECTED)
    games = [nashcheck.prove(CORRECTED, "zero-sum", settings=values | {"step": h}).counterexample for h in steps]
    rows = [[h, str(game.payoffs[0, 1, 1] / 2) if game else "none"] for h, game in zip(steps, games, strict=True)]
    growth = slow_growth()
    text = (
        "Take the zero-sum game diag(2 - 2p, 2p), in which both play their first action with probability p at the only "
        "equilibrium, and let j = 2p(1 - p)/ε. It is derived in symbols, for all α, β and ε, that one multiplier λ of "
        f"the update with step h has |λ|² - 1 = {growth}, to second order in j. So at every step, a small p makes the "
        "equilibrium unstable. For α = β = ε = 1 and the steps in the table, it is checked that play then fails to "
        "converge from almost every start. Steps that shrink, as the thesis's do, are not covered."
    )
    return Finding.by_proof(False if growth.is_positive and all(games) else None, text, Rows(["step", "p"], rows))


def slow_growth() -> sympy.Expr:
    """|1 + h s|² - 1 to second order in j, for the eigenvalue s = a j + b j² + ... of the flow that vanishes with j.

    The game turns by a right angle, so a change z of the scores changes x by j z, and u by i j z.
    """
    (h, j), (s, a, b) = sympy.symbols("h j", positive=True), sympy.symbols("s a b")
    rule = nashcheck.prove(CORRECTED, "monotone", flow=True).rule
    assert rule is not None
    jacobian = rule.phases[0] * sympy.Matrix([[1, 0], [0, 1], [j, 0], [sympy.I * j, 0]])
    slow = a * j + b * j**2
    residual = sympy.expand((s * sympy.eye(2) - jacobian).det().subs(s, slow))
    (solution,) = sympy.solve([residual.coeff(j, 1), residual.coeff(j, 2)], [a, b], dict=True)
    multiplier = 1 + h * slow.subs(solution)
    growth = sympy.expand(multiplier * multiplier.conjugate() - 1)
    return growth.coeff(j, 1) * j + growth.coeff(j, 2) * j**2


@paper.claim(
    "2.6",
    "Higher-order Q-learning converges in games where first-order Q-learning does not.",
    reconstruction="H-EXP-D-RL, whose equations the thesis does not give",
)
def higher_order(scope: Scope) -> Finding:
    first = verdicts(GENERAL[1:], "q-learning", False, temperature=0.1)
    higher = verdicts(GENERAL[1:], "h-exp-d-rl", False, temperature=0.1, alpha=1, beta=1, gamma=1)
    text = (
        f"Near the logit equilibrium at ε = 0.1, with two players. First order: {spectra(first)} Higher order: "
        f"{spectra(higher)}"
    )
    return Finding.by_replication(all_are(first, "unstable") and all_are(higher, "stable"), text)


@paper.claim(
    "2.9",
    "More side information makes Q-learning converge faster in rock-paper-scissors.",
    reconstruction="the three learners from figure 5",
)
def side_information(scope: Scope) -> Finding:
    seeds, values = 3000 if scope.full else 1000, {"temperature": 1, "step": OWN_STEP, "spread": 0}
    game, lines, intervals = nashcheck.load("rps"), {}, {}
    for learner in ("iql", "qlsi", "flql"):
        runs = (
            nashcheck.simulate(game, learner, settings=values, steps=10**4, seed=seed, points=40)
            for seed in range(seeds)
        )
        whole = [each for each in runs if each.diverged_at is None]
        distances = np.array([np.linalg.norm(np.hstack(each.policies) - 1 / 3, axis=1) for each in whole])
        lines[learner] = (whole[0].steps[1:], np.median(distances, axis=0)[1:])
        ends = np.sort(np.r_[distances[:, -1], [np.inf] * (seeds - len(whole))])
        intervals[learner] = ends[np.array(binom.interval(0.95, seeds, 0.5), dtype=int)]
    iql, qlsi, flql = intervals.values()
    held = True if flql[1] < qlsi[0] and qlsi[1] < iql[0] else False if flql[0] > iql[1] else None
    ranges = ", ".join(f"{name} {low:.4f} to {high:.4f}" for name, (low, high) in intervals.items())
    text = (
        f"95% intervals for the median distance after 10,000 steps, over {seeds:,} seeds: {ranges}. The gain is a "
        "constant factor."
    )
    limits = [nashcheck.verify(game, learner, seeds=2) for learner in intervals]
    if all(limit.verdict == "converges" and limit.chance for limit in limits):
        text += (
            " That all three converge is proved from the ends of their default runs, with a chance of at least "
            f"{min(limit.chance or 0 for limit in limits):g} in each."
        )
    return Finding.by_replication(
        held, text, Chart("The thesis's figure 6.", "step", "median distance from Nash", lines)
    )
