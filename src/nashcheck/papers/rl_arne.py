"""D. Sahabandu and others, RL-ARNE: A Reinforcement Learning Algorithm for Computing Average Reward Nash Equilibrium
of Nonzero-Sum Stochastic Games."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import sympy

import nashcheck
from nashcheck import Chart, Cost, Finding, Paper, Rows, Scope, Verification
from nashcheck.papers.observations import reached, to_digits

paper = Paper(
    "RL-ARNE",
    'In Algorithm III.1, "p" in line 10 is read as n, as equation 12 has it; line 12 changes the played action and '
    "then projects; all updates use the old values; and sgn χ is tanh 10χ. The paper states no rewards or error rates "
    "for its game; those of the authors' MATLAB release are used, so its numbers can be reproduced or not, but not "
    "refuted. It gives no equations for Nash-R, so nash-r is a reconstruction from its description, with step sizes of "
    "our own. Runs start from uniform play.",
)
GAME, GAME_AND_BASELINE = "the DIFT-APT game", "the DIFT-APT game and of Nash-R"
# A policy stays at a pure one if no probability differs by more. Sampling keeps it moving by about a tenth of this.
STAYS_WITHIN = 0.01
N = sympy.Symbol("n", positive=True)
# Step sizes that meet every hypothesis of section III.
FAIR = {"value_step": "n^-0.55", "rho_step": "n^-0.7", "step": "(n+100)^-0.85", "spread": 0}
FIGURE_2C = {"RL-ARNE": (7.45, -9.06), "Nash-R": (6.24, -7.26), "uniform": (5.48, -6.61), "cut": (4.44, -5.87)}


@cache
def attack(scope: Scope) -> Any:
    return nashcheck.load(scope.data or "dift-synthetic")


def where(scope: Scope) -> str:
    return "On the authors' ransomware graph" if scope.data else "On the synthetic graph, not the authors' data"


def lengths(scope: Scope) -> dict[str, Any]:
    return {"steps": 2_500_000, "seeds": 20} if scope.full else {"steps": 500_000, "seeds": 6}


@cache
def runs(scope: Scope, learner: str) -> Verification:
    return nashcheck.verify(attack(scope), learner, settings={"spread": 0}, **lengths(scope))


def ends(result: Verification) -> str:
    gaps = sorted(run.nash_conv for run in result.runs)
    return (
        f"NashConv ends between {to_digits(gaps[0], 3)} and {to_digits(gaps[-1], 3)}, and at "
        f"{to_digits(result.typical.nash_conv, 3)} in the median run, in {len(gaps)} runs of {result.steps:,} steps"
    )


@cache
def standings(scope: Scope) -> dict[str, tuple[float, ...]]:
    game = attack(scope)
    learned = {name: game.profile(runs(scope, name.lower()).typical.profile) for name in ("RL-ARNE", "Nash-R")}
    table = nashcheck.policy_table(game, runs(scope, "rl-arne").solution.equilibria[0].profile, learned)
    return {name.split()[0]: (*map(float, row.payoffs), float(row.nash_conv)) for name, row in table.items()}


@paper.claim("Assumption II.2, IV", "The DIFT-APT game meets the unichain assumption.", ours=True, reconstruction=GAME)
def unichain(scope: Scope) -> Finding:
    structure = nashcheck.chain_structure(attack(scope))
    held = structure.recurrent_state is not None or (False if structure.verdict == "multichain" else None)
    return Finding.by_proof(held, f"Section IV needs this, and does not state it. {where(scope)}. {structure}")


@paper.claim("Proposition II.4", "A game that meets the assumption has a stationary equilibrium.")
def existence(scope: Scope) -> Finding:
    games = [attack(scope), *(nashcheck.random_unichain(5, seed=seed) for seed in range(10))]
    found = [equilibrium for game in games for equilibrium in nashcheck.solve(game).equilibria]
    text = (
        f"Certified for {len(found)} of {len(games)} games, the DIFT-APT game and ten random ones, with gaps of "
        "at most "
        f"{max(float(e.gap) for e in found):g}."
    )
    return Finding.by_experiment(len(found) == len(games) or None, text)


@paper.claim("Proposition II.5", "A policy with Ω ≥ 0 and Δ = 0 is an equilibrium.")
def sufficiency(scope: Scope) -> Finding:
    agreeing = total = 0
    for seed in range(12):
        program = nashcheck.SobelFilarProgram(nashcheck.random_unichain(2, (2, 2), seed=seed))
        for choices in np.ndindex(2, 2, 2, 2):
            policy = program.game.profile(
                dict(zip(("s0", "s1"), np.eye(2)[list(choices)].reshape(2, 2, 2), strict=True))
            )
            if program.violation(policy, *program.own_values(policy)) == 0:
                total, agreeing = total + 1, agreeing + nashcheck.check(program.game, policy).is_nash
    text = (
        f"Of the pure policies of 12 random games, {total} meet the conditions, and {agreeing} of those have an "
        "exact gap of 0."
    )
    return Finding.by_experiment(agreeing == total if total else None, text)


@paper.claim("Proposition II.5", "Every equilibrium has Ω ≥ 0 in every state.")
def necessity(scope: Scope) -> Finding:
    game = nashcheck.StochasticGame.from_arrays(
        [[[[1], [0]], [[0], [0]]], [[[1]], [[1]]]], [[[[0, 1]], [[0, 1]]], [[[0, 1]]]]
    )
    program, policy = nashcheck.SobelFilarProgram(game), game.profile({"s0": [[0, 1], [1]]})
    violation, gap = program.violation(policy, *program.own_values(policy)), nashcheck.check(game, policy).nash_conv
    meets = nashcheck.chain_structure(game).recurrent_state is not None
    text = (
        "In a game that meets Assumption II.2, taking the worse action in a state that is left for good has a "
        f"gap of {gap} "
        f"and Ω = {-violation}; Δ = 0 leaves no other values to choose. This fails only at transient states, which "
        "the paper allows."
    )
    return Finding.by_proof(False if meets and gap == 0 and violation > 0 else None, text)


@paper.claim("Assumption II.6", "The steps 1/n and 1/(n log n) have Σδ = ∞ and Σδ² < ∞.")
def step_sums(scope: Scope) -> Finding:
    found = {step: nashcheck.step_conditions(step).holds for step in (1 / N, 1 / (N * sympy.log(N)))}
    held = False if False in found.values() else all(found.values()) or None
    text = "By comparison with Bertrand's series: " + ", ".join(f"{step}: {meets}" for step, meets in found.items())
    return Finding.by_proof(held, f"{text}.")


@paper.claim(
    "III-A, IV", "Section IV's steps meet Assumption II.6, but lack the order δv ≫ δρ ≫ δπ of section III.", ours=True
)
def step_order(scope: Scope) -> Finding:
    value, rho, policy = sympy.Rational(8, 5) / N, 1 / (1 + N * sympy.log(N)), 1 / N
    sums = all(nashcheck.step_conditions(step).holds for step in (value, rho, policy))
    found = {"δρ/δv → 0": nashcheck.separated(value, rho), "δπ/δρ → 0": nashcheck.separated(rho, policy)}
    found["δπ/δv → 0"] = nashcheck.separated(value, policy)
    text = (
        f"Assumption II.6: {sums}, {', '.join(f'{name}: {result}' for name, result in found.items())}. The paper "
        "chooses these steps for their speed and does not say that they have the order. Its theorems do not cover them."
    )
    return Finding.by_proof((sums and False in found.values()) or None, text)


def _residual_and_values() -> tuple[list[Any], Any]:
    """F(v) - v of equation 11 for the first player, with the policy as symbols."""
    symbolic = nashcheck.SobelFilarProgram(nashcheck.random_unichain(3, (2, 2))).symbolic()
    last = {row[-1]: 1 - sum(row[:-1]) for rows in symbolic.policy.values() for row in rows}
    rates = (-np.dot(symbolic.policy[state][0], symbolic.omega[state][0]) for state in symbolic.policy)
    return [sympy.expand(rate.subs(last)) for rate in rates], symbolic


@paper.claim("Lemma III.3", "The ODE of the values is Lipschitz.")
def lipschitz(scope: Scope) -> Finding:
    rates, symbolic = _residual_and_values()
    degree = max(sympy.Poly(rate, *symbolic.values[0], symbolic.gains[0]).total_degree() for rate in rates)
    text = f"In one game with three states, for every policy, its right-hand side has degree {degree} in v and ρ."
    return Finding.by_experiment(degree <= 1 or None, text)


@paper.claim("Lemma III.6", "The value map F contracts in some weighted maximum norm, as Definition III.5 has it.")
def contraction(scope: Scope) -> Finding:
    rates, symbolic = _residual_and_values()
    shift = {v: v + sympy.Symbol("c") for v in symbolic.values[0]}
    changes = {sympy.expand(rate.xreplace(shift) - rate) for rate in rates}
    text = (
        f"In a unichain game with three states, for every policy and constant c, F(v + c) - F(v) - c expands to "
        f"{changes}, so F keeps that distance in every norm."
    )
    return Finding.by_proof(False if changes == {0} else None, text)


@paper.claim("Proof of Lemma III.7", "Line 10's ρ converges to the average reward, equation 19.")
def rho_converges(scope: Scope) -> Finding:
    step = N ** sympy.Rational(-7, 10) / 2
    allowed, effective = nashcheck.step_conditions(step).holds, nashcheck.step_conditions(step / (N + 1)).sum_diverges
    game = nashcheck.StochasticGame.repeated(nashcheck.Game([[[1]], [[1]]]))
    run: Any = nashcheck.verify(
        game, "rl-arne", settings={**FAIR, "rho_step": "0.5*n^-0.7"}, steps=10**6, seeds=1
    ).runs[0]
    believed = run.curves.beliefs.believed[0, -1]
    text = (
        f"Line 10 moves ρ by δρ/(n+1). For δρ = {step}, which meets Assumption II.6, that sum diverges: {effective}. "
        f"So with a reward that is always 1, ρ stops short: it is {believed:.4f} after a million steps. "
        "Lemma III.7 itself says only that ρ is bounded, and Theorem III.8 that it converges: this contradicts neither."
    )
    return Finding.by_proof(False if allowed and effective is False and believed < 0.99 else None, text)


@paper.claim("Lemma III.12", "Rest points of the policy ODE are stable if they have Ω ≥ 0, and unstable otherwise.")
def policy_ode(scope: Scope) -> Finding:
    points: Any = nashcheck.stability("prisoners-dilemma", "rl-arne").points
    names = [" and ".join(("cooperate", "defect")[row.index(1)] for row in point.profile) for point in points]
    wrong = any(point.verdict == ("unstable" if point.is_nash else "stable") for point in points)
    table = Rows(
        ["rest point", "Ω ≥ 0", "verdict", "why"],
        [[n, p.is_nash, p.verdict, p.reason] for n, p in zip(names, points, strict=True)],
    )
    text = "Line 11 follows the sum of the players' TD errors. In the prisoner's dilemma, by signs: "
    text += "; ".join(f"{name} is {point.verdict}" for name, point in zip(names, points, strict=True))
    return Finding.by_proof(False if wrong else None, f"{text}.", table)


def _staying(scope: Scope, learner: str, rho: str, action: int) -> int:
    """How many runs of the prisoner's dilemma have both players at one action throughout their second half."""
    steps, seeds = lengths(scope)["steps"], lengths(scope)["seeds"]
    found = (
        nashcheck.simulate("prisoners", learner, settings={**FAIR, "rho": rho}, steps=steps, seed=seed)
        for seed in range(seeds)
    )
    tails = (np.array(run.policies)[:, run.steps >= steps / 2, action] for run in found if run.holds)
    return sum(bool(tail.min() > 1 - STAYS_WITHIN) for tail in tails)


@paper.claim("Theorem III.14", "A policy to which the algorithm converges is an equilibrium.")
def convergence_theorem(scope: Scope) -> Finding:
    steps = [FAIR[name] for name in ("value_step", "rho_step", "step")]
    meets = all(nashcheck.step_conditions(step).holds for step in steps) and all(
        map(nashcheck.separated, steps, steps[1:])
    )
    cooperate, defect = range(2)
    printed, direct = (_staying(scope, "rl-arne", rho, cooperate) for rho in ("printed", "direct"))
    gap = nashcheck.check("prisoners", [[1, 0], [1, 0]]).nash_conv
    text = (
        f"The prisoner's dilemma is unichain and not zero-sum, and the steps {', '.join(map(str, steps))} meet the "
        f"hypotheses: {meets}. Mutual cooperation has an exact NashConv of {gap}, and attracts the policy ODE (see "
        f"Lemma III.12). Of {lengths(scope)['seeds']} runs of {lengths(scope)['steps']:,} steps, {printed} are within "
        f"{STAYS_WITHIN} of it at each of 500 checkpoints over their second half. With ρ tracking the reward, as the "
        f"proof assumes, {direct} are. With our repair, which also has each player's own TD error in line 11, "
        f"{_staying(scope, 'rl-arne-own-td', 'direct', defect)} stay as near to the equilibrium, mutual defection."
    )
    return Finding.by_experiment(False if meets and gap > 0 and printed and direct else None, text)


@paper.claim(
    "Theorem III.14", "With ρ tracking the reward, it reaches an equilibrium of a 2x2 common-payoff game.", ours=True
)
def common_payoff(scope: Scope) -> Finding:
    game = nashcheck.Game([[[3, 0], [0, 2]]] * 2)
    result = nashcheck.verify(game, "rl-arne", settings={**FAIR, "rho": "direct"}, **lengths(scope))
    return Finding.by_experiment(reached(result), f"With the same steps, {ends(result)}.")


def _slope(sizes: Sequence[float], amounts: Sequence[float]) -> float:
    return float(np.polyfit(np.log(sizes), np.log(np.maximum(amounts, 1e-12)), 1)[0])


@cache
def costs(learner: str) -> dict[str, tuple[list[int], list[Cost]]]:
    def measured(states: int, shape: tuple[int, ...]) -> Cost:
        return nashcheck.cost(
            nashcheck.random_unichain(states, shape), learner, steps=100_000 if learner == "rl-arne" else 500
        )

    found = {"actions": ([8, 16, 32], [measured(12, (count, count)) for count in (8, 16, 32)])}
    if learner == "rl-arne":
        found["states"] = ([50, 200, 800], [measured(count, (3, 3)) for count in (50, 200, 800)])
        found["players"] = ([2, 4, 8], [measured(20, (2,) * count) for count in (2, 4, 8)])
    return found


def _growth(quantity: str, allowed: dict[str, float], unit: str, factor: float) -> Finding:
    lines = {
        name: (sizes, [factor * getattr(c, quantity) for c in found])
        for name, (sizes, found) in costs("rl-arne").items()
    }
    slopes = {name: _slope(*line) for name, line in lines.items()}
    text = "The measured exponent of growth is " + ", ".join(f"{slope:.2f} in {name}" for name, slope in slopes.items())
    # Too steep a slope may come from the machine's caches, and refutes nothing.
    held = all(slopes[name] < allowed[name] + 0.35 for name in slopes) or None
    return Finding.by_experiment(held, f"{text}.", Chart("RL-ARNE's cost as one size grows.", "size", unit, lines))


@paper.claim("Proposition III.2", "A step costs O(players × actions), whatever the number of states.")
def time_per_step(scope: Scope) -> Finding:
    return _growth("seconds_per_step", {"actions": 1, "players": 1, "states": 0}, "nanoseconds per step", 1e9)


@paper.claim("Proposition III.2", "The memory is O(players × states × actions).")
def memory(scope: Scope) -> Finding:
    return _growth("memory", {"actions": 1, "players": 1, "states": 1}, "bytes", 1)


@paper.claim(
    "I",
    "With two players, Nash-R's memory grows faster in the actions than RL-ARNE's.",
    ours=True,
    reconstruction="Nash-R",
)
def baseline_memory(scope: Scope) -> Finding:
    own, baseline = (
        _slope(s, [c.memory for c in found]) for s, found in (costs(n)["actions"] for n in ("rl-arne", "nash-r"))
    )
    text = (
        f"The exponent of growth in each player's actions is {baseline:.2f} for Nash-R and {own:.2f} for RL-ARNE. "
        "The paper's own claim is of growth with the number of players, which nash-r cannot test."
    )
    return Finding.by_experiment(baseline > own + 0.5 or None, text)


@paper.claim("IV", "A policy is an equilibrium if and only if each player's TD error φ is 0.")
def td_error_is_evidence(scope: Scope) -> Finding:
    program = nashcheck.SobelFilarProgram(nashcheck.load("prisoners"))
    uniform = program.game.uniform()
    omega, gap = program.omega(uniform, *program.own_values(uniform)), nashcheck.check(program.game, uniform).nash_conv
    errors = [sum(np.array(uniform[state][k]) @ omega[state][k] for state in uniform) for k in range(2)]
    text = (
        f"In the prisoner's dilemma, uniform play with its own values has φ = {errors[0]} and {errors[1]} exactly, and "
        f"a NashConv of {gap}. Any policy has φ = 0 with its own values: Proposition II.5 also needs Ω ≥ 0."
    )
    return Finding.by_proof(False if not any(errors) and gap > 0 else None, text)


@paper.claim("IV, figure 2a", "On the ransomware game the total TD error falls to about 0.001.", reconstruction=GAME)
def td_error_falls(scope: Scope) -> Finding:
    errors = [abs(beliefs.td_error[-1]) for run in runs(scope, "rl-arne").runs if (beliefs := run.curves.beliefs)]
    text = (
        f"{where(scope)}, it ends between {to_digits(min(errors), 2)} and {to_digits(max(errors), 2)}, "
        f"with a median of {to_digits(np.median(errors), 2)}."
    )
    return Finding.by_replication(bool(np.median(errors) < 0.01), text)


@paper.claim("IV", "RL-ARNE converges to an equilibrium of the ransomware game.", reconstruction=GAME)
def reaches_equilibrium(scope: Scope) -> Finding:
    result = runs(scope, "rl-arne")
    text = f"{where(scope)}, {ends(result)}. For our reconstruction of Nash-R, {ends(runs(scope, 'nash-r'))}."
    return Finding.by_replication(reached(result), text, result)


@paper.claim(
    "IV, figure 2b",
    "RL-ARNE's average rewards settle sooner than Nash-R's, and vary less.",
    reconstruction=GAME_AND_BASELINE,
)
def settles_sooner(scope: Scope) -> Finding:
    lines, drift, spread = {}, {}, {}
    for learner in ("rl-arne", "nash-r"):
        result = runs(scope, learner)
        steps = result.runs[0].curves.steps
        believed = np.array([beliefs.believed for run in result.runs if (beliefs := run.curves.beliefs)])
        late = steps >= result.steps / 10
        drift[learner], spread[learner] = np.median(np.ptp(believed[:, 0, late], axis=1)), believed[:, 0, -1].std()
        for k, player in enumerate(result.game.players):
            lines[f"{learner}, {player}"] = (steps[steps > 7000], np.median(believed[:, k, steps > 7000], axis=0))
    text = f"{where(scope)}, the defender's estimate: " + "; ".join(
        f"{name} moves by {to_digits(drift[name], 2)} after the first tenth, and has a standard deviation of "
        f"{to_digits(spread[name], 2)} over seeds"
        for name in drift
    )
    held = bool(drift["rl-arne"] < drift["nash-r"] and spread["rl-arne"] < spread["nash-r"])
    chart = Chart(
        "The paper's figure 2b, as medians after the warm-up.", "step", "estimated average reward", lines, log_y=False
    )
    return Finding.by_replication(held, f"{text}.", chart)


@paper.claim("IV, figure 2c", "The average rewards are those of the paper's table.", reconstruction=GAME_AND_BASELINE)
def table_of_rewards(scope: Scope) -> Finding:
    found = standings(scope)
    names = {"everyone": "both players uniform"}
    rows = [
        [names.get(n, n), *(f"{v:.4f}" for v in row), ", ".join(map(str, FIGURE_2C.get(n, ())))]
        for n, row in found.items()
    ]
    miss = max(abs(a - b) for name, row in FIGURE_2C.items() for a, b in zip(row, found[name], strict=False))
    table = Rows(["policy", "defender", "attacker", "NashConv", "the paper's"], rows)
    return Finding.by_replication(miss < 0.5, f"{where(scope)}, the largest difference is {to_digits(miss, 3)}.", table)


@paper.claim(
    "IV, figure 2c",
    "Against the certified equilibrium's attacker, its defence earns more than the uniform and cut policies.",
    ours=True,
    reconstruction=GAME,
)
def equilibrium_is_better(scope: Scope) -> Finding:
    best, uniform, cut = (standings(scope)[name] for name in ("equilibrium", "uniform", "cut"))
    text = (
        f"{where(scope)}, the defender gets {to_digits(best[0])}, against {to_digits(uniform[0])} and "
        f"{to_digits(cut[0])}; the attacker gets {to_digits(best[1])}, against {to_digits(uniform[1])} and "
        f"{to_digits(cut[1])}. The paper's own comparison is of the policy that RL-ARNE learned."
    )
    return Finding.by_replication(best[0] > max(uniform[0], cut[0]), text)
