"""R. Khadwal, Discrete-Time Heavy-Anchor Reinforcement Learning in Multiagent Finite Games (thesis, 2024)."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import numpy as np
from scipy.stats import binom

import nashcheck
from nashcheck import Chart, Finding, Gallery, Paper, Rows, Scope

paper = Paper(
    "Heavy-anchor thesis",
    "Payoffs are read as U = Ay, without the factor 2 and the transpose of equation 3b, since only that gives "
    "the thesis's "
    "own equilibria. Equation 6 is reconstructed as heavy-anchor-printed, with elementwise division and expected "
    "payoffs. "
    "heavy-anchor is a corrected rule, and is not the thesis's. The thesis does not say whether its players "
    "start alike, so "
    "both one population and two players are tested. Runs use its α, β and ε = 1, and a constant step of 0.02 "
    "unless its "
    "own step 1/(k+1) is named: that one adds up to only 12 units of time in 100,000 steps.",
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
PRINTED, CORRECTED = "heavy-anchor-printed", "heavy-anchor"


def stated(game: str) -> list[Fraction]:
    weights = STATED.get(game, (1, 1, 1))
    return [Fraction(weight, sum(weights)) for weight in weights]


def settings(game: str, learner: str, **more: object) -> dict[str, object]:
    anchor = dict(zip(("alpha", "beta"), THESIS[game], strict=True)) if "anchor" in learner else {}
    return {"temperature": 1, **anchor, **more}


def run(scope: Scope, game: str, learner: str, one: bool, step: object = 0.02) -> Any:
    values, seeds = settings(game, learner, step=step), 20 if scope.full else 6
    return nashcheck.verify(game, learner, settings=values, steps=10**5, seeds=seeds, one_population=one)


def analysis(game: str, learner: str, one: bool, **more: object) -> Any:
    return nashcheck.stability(game, learner, settings=settings(game, learner, **more), one_population=one)


def verdicts(games: Iterable[str], learner: str, one: bool, **more: object) -> dict[str, Any]:
    return {game: analysis(game, learner, one, **more).points[0] for game in games}


def all_are(points: dict[str, Any], wanted: str) -> bool | None:
    found = {point.verdict for point in points.values()}
    return True if found == {wanted} else None if found <= {wanted, "undecided"} else False


def spectra(points: dict[str, Any]) -> str:
    return "; ".join(f"{game}: {p.verdict}, spectral abscissa {p.abscissa:.4f}" for game, p in points.items()) + "."


def outcomes(results: dict[str, Any], wanted: str) -> tuple[bool | None, str]:
    found = {result.verdict for result in results.values()}
    lines = (
        f"{game}: {r.verdict} in {r.shares.get(r.verdict, 0):.0%} of {len(r.runs)} seeds, median NashConv "
        f"{r.typical.nash_conv:.2g}, chance of converging {r.interval[0]:.0%} to {r.interval[1]:.0%}"
        for game, r in results.items()
    )
    return True if found == {wanted} else None if found <= {wanted, "inconclusive"} else False, "; ".join(lines) + "."


def gallery(scope: Scope, game: str) -> Gallery:
    forms = {"two players": False} | ({"one population": True} if game != "matching-pennies" else {})
    learners = ("q-learning", "p-rl", PRINTED, CORRECTED)
    results = {f"{name}, {form}": run(scope, game, name, one) for form, one in forms.items() for name in learners}
    return Gallery(f"The thesis's experiment on {game}.", results)


def rounded(strategy: Iterable[Any]) -> str:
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


@paper.claim("2.7", "Q-learning's flow converges at every temperature in monotone games (tested on the two here).")
def q_learning_in_monotone_games(scope: Scope) -> Finding:
    theorems = [nashcheck.stability(game, "q-learning").theorem for game in ZERO_SUM]
    return Finding.by_proof(all(theorems) or None, _theorem_text(theorems[0]))


def _theorem_text(theorem: Any) -> str:
    return f"{theorem.statement} Checked: {'; '.join(theorem.hypotheses)}." if theorem else "No theorem applies."


@paper.claim("4.1, 4.4", "Q-learning reaches the Nash equilibrium of rock-paper-scissors and of Shapley's game.")
def q_learning_succeeds(scope: Scope) -> Finding:
    results = {game: run(scope, game, "q-learning", False, "1/(k+1)") for game in ("rps", "shapley")}
    held, text = outcomes(results, "converges")
    return Finding.by_experiment(held, f"With the step 1/(k+1). {text} There the logit equilibrium is the Nash one.")


@paper.claim("4.2, 4.5", "Q-learning settles away from Nash in anti-coordination and in modified rock-paper-scissors.")
def q_learning_misses(scope: Scope) -> Finding:
    results = {game: run(scope, game, "q-learning", False, "1/(k+1)") for game in ("anti-coordination", "modified-rps")}
    held, text = outcomes(results, "converges-elsewhere")
    return Finding.by_experiment(held, f"With the step 1/(k+1). {text}")


@paper.claim(
    "4.2", "In anti-coordination, Q-learning's logit equilibrium is (0.40, 0.32, 0.27), to two truncated digits."
)
def logit_point(scope: Scope) -> Finding:
    point = verdicts(["anti-coordination"], "q-learning", True)["anti-coordination"]
    held = [int(100 * p) for p in point.profile[0]] == [40, 32, 27]
    return Finding.by_proof(
        held, f"It is enclosed within {point.radius:g} of a point that rounds to {rounded(point.profile[0])}."
    )


@paper.claim("2.7, 4.1, 4.3", "P-RL does not converge in rock-paper-scissors or in pennies.")
def p_rl_cycles(scope: Scope) -> Finding:
    theorems = [nashcheck.stability(game, "p-rl").theorem for game in ZERO_SUM]
    held = all(theorem and theorem.conclusion == "conserved" for theorem in theorems)
    return Finding.by_proof(held or None, _theorem_text(theorems[0]), *(gallery(scope, game) for game in ZERO_SUM))


def _p_rl_claims(one: bool) -> None:
    form = "one population" if one else "two players"

    @paper.claim(
        "4.2, 4.5", f"P-RL misses the stated equilibria of anti-coordination and modified RPS (read as {form})."
    )
    def fails(scope: Scope) -> Finding:
        points = verdicts(("anti-coordination", "modified-rps"), "p-rl", one)
        return Finding.by_proof(all_are(points, "unstable"), spectra(points))

    @paper.claim("4.4", f"P-RL converges in Shapley's game (read as {form}).")
    def succeeds(scope: Scope) -> Finding:
        points = verdicts(["shapley"], "p-rl", one)
        return Finding.by_proof(all_are(points, "stable"), spectra(points))


def _corrected_claim(one: bool) -> None:
    form = "one population" if one else "two players"

    @paper.claim(
        "4.2, 4.4, 4.5", f"At the thesis's α and β the anchor solves the three other games (corrected rule, {form})."
    )
    def solves(scope: Scope) -> Finding:
        points = verdicts(GENERAL, CORRECTED, one)
        shown = [] if one else [gallery(scope, game) for game in GENERAL]
        return Finding.by_proof(all_are(points, "stable"), spectra(points), *shown)


for one_population in (True, False):
    _p_rl_claims(one_population)


@paper.claim(
    "4.1, 4.3, 4.4", "Equation 6 has a stable rest point at the uniform equilibria of RPS, pennies and Shapley."
)
def printed_finds_uniform(scope: Scope) -> Finding:
    points = verdicts((*ZERO_SUM, "shapley"), PRINTED, False)
    zero = nashcheck.Game(np.zeros((2, 3, 3), dtype=int))
    blank = nashcheck.simulate(zero, PRINTED, settings=settings("rps", PRINTED)).final[0]
    own_step = run(scope, "rps", PRINTED, False, "1/(k+1)")
    overflows = sum(each.diverged_at is not None for each in own_step.runs)
    text = (
        f"{spectra(points)} With all payoffs 0 it also ends at {rounded(blank)}, so this shows no learning. With "
        "the step "
        f"1/(k+1), {overflows} of {len(own_step.runs)} random starts overflow in rock-paper-scissors."
    )
    return Finding.by_proof(all(point.is_nash for point in points.values()) and all_are(points, "stable"), text)


@paper.claim("4.2, 4.5", "Equation 6 reaches the true Nash equilibrium of anti-coordination and of modified RPS.")
def printed_finds_nash(scope: Scope) -> Finding:
    results = {game: analysis(game, PRINTED, True).points for game in ("anti-coordination", "modified-rps")}
    # A limit must be a rest point, and the equilibrium is listed if it is one.
    held = all(any(point.is_nash and point.verdict == "stable" for point in points) for points in results.values())
    lines = (
        f"{game}: the equilibrium {rounded(stated(game))} is {'' if points[0].is_nash else 'not '}a rest point; the "
        f"{points[0].verdict} rest point {rounded(points[0].profile[0])} has a NashConv of "
        f"{float(nashcheck.check(game, np.array(points[0].profile, dtype=float)).nash_conv):.3f}"
        for game, points in results.items()
    )
    return Finding.by_proof(held, "; ".join(lines) + ".")


@paper.claim(
    "Abstract, 5", "An anchor makes P-RL converge to Nash in monotone games (corrected rule, on the games here)."
)
def anchor_in_monotone_games(scope: Scope) -> Finding:
    cases = [(game, False) for game in ZERO_SUM] + [(game, True) for game in GENERAL]
    theorems = [nashcheck.stability(game, CORRECTED, one_population=one).theorem for game, one in cases]
    held = all(theorem and theorem.conclusion == "converges" for theorem in theorems)
    return Finding.by_proof(held or None, f"For all α, β and ε. {_theorem_text(theorems[0])}")


for one_population in (True, False):
    _corrected_claim(one_population)


@paper.claim(
    "5", "Tuning α and β, left as future work, can rescue Shapley and modified RPS (corrected rule, two players)."
)
def tuning(scope: Scope) -> Finding:
    results = {game: nashcheck.tune(game, CORRECTED) for game in GENERAL}
    text = " ".join(f"{game}: {r.parameters or 'none'}. {r.reason}" for game, r in results.items()).replace("'", "")
    return Finding.by_proof(all(results[game].parameters for game in GENERAL[1:]) or None, text)


@paper.claim("4.1, 4.4, 4.5", "The stated parameters converge in discrete time but not in continuous time.")
def discrete_but_not_continuous(scope: Scope) -> Finding:
    points = verdicts(("rps", "shapley", "modified-rps"), PRINTED, True)
    stable = all_are(points, "stable")
    text = f"The flow of equation 6 is stable at the very points where its update settles. {spectra(points)}"
    return Finding.by_proof(False if stable else None, text)


@paper.claim("4.4", "In Shapley's game the anchor converges faster than P-RL (equation 6, one population).")
def anchor_is_faster(scope: Scope) -> Finding:
    rates = {name: verdicts(["shapley"], name, True)["shapley"].abscissa for name in (PRINTED, "p-rl")}
    text = "Near the equilibrium, errors change at the rates " + " and ".join(
        f"{v:.4f} ({k})" for k, v in rates.items()
    )
    return Finding.by_proof(rates[PRINTED] < rates["p-rl"], f"{text}.")


@paper.claim("2.8", "Gradient play with an anchor, equation 5, converges in monotone games (tested on the two here).")
def projected_anchor(scope: Scope) -> Finding:
    theorems = [nashcheck.stability(game, "heavy-anchor-projected").theorem for game in ZERO_SUM]
    held = all(theorem and theorem.conclusion == "converges" for theorem in theorems)
    return Finding.by_proof(held or None, _theorem_text(theorems[0]))


@paper.claim("2.6", "Higher-order Q-learning converges in games where first-order Q-learning does not.")
def higher_order(scope: Scope) -> Finding:
    first = verdicts(GENERAL[1:], "q-learning", False, temperature=0.1)
    higher = verdicts(GENERAL[1:], "h-exp-d-rl", False, temperature=0.1, alpha=1, beta=1, gamma=1)
    text = f"At ε = 0.1, with two players. First order: {spectra(first)} Higher order: {spectra(higher)}"
    return Finding.by_proof((all_are(first, "unstable") and all_are(higher, "stable")) or None, text)


@paper.claim("2.9", "More side information makes Q-learning converge faster in rock-paper-scissors.")
def side_information(scope: Scope) -> Finding:
    seeds, values = 3000 if scope.full else 1500, {"temperature": 1, "step": "1/(k+1)", "spread": 0}
    lines, intervals = {}, {}
    for learner in ("iql", "qlsi", "flql"):
        runs = (
            nashcheck.simulate("rps", learner, settings=values, steps=10**4, seed=seed, points=40)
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
    return Finding.by_experiment(
        held, text, Chart("The thesis's figure 6.", "step", "median distance from Nash", lines)
    )
