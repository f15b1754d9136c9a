"""RL-ARNE's policy ODE, equation 24: dπ/dt = Γ(-√π |Ω| sgn G), where G is the sum of all players' Ω for that action.

The square root, the absolute value and the projection leave it without a Jacobian at every rest point, so the arguments
here are by signs. Every pure policy is a rest point: its own actions have Ω = 0, and the others have √π = 0.

If each other action has G > 0 and Ω ≠ 0, then nearby its rate is negative and the played action's is not, so after the
projection the played action gains strictly: the point is asymptotically stable. If one action has G < 0 and Ω ≠ 0, the
edge toward it is invariant and the flow leaves along it: the point is unstable.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from itertools import product
from typing import Any

import sympy

from nashcheck.games.layout import Policy
from nashcheck.games.stochastic import StochasticGame
from nashcheck.verify.solvers.stochastic.program import SobelFilarProgram
from nashcheck.verify.stability.local import RestPoint
from nashcheck.verify.stability.step_conditions import N, separated, step_conditions
from nashcheck.verify.studies.checking import check

MOST_PURE_POLICIES = 256
_SHARE = sympy.Symbol("share", positive=True)
# Section IV's steps. A recurrent state is visited a fixed share of the time.
PAPER_STEPS = {"value_step": sympy.Rational(8, 5) / (_SHARE * N), "rho_step": 1 / (1 + N * sympy.log(N)), "step": 1 / N}


def gradient(game: StochasticGame, policy: Mapping[str, Any], gains: Any, values: Any) -> Any:
    """G: for each player's action, the sum over all players of the Ω that it brings them."""
    welfare = tuple(
        replace(
            state,
            outcomes=tuple(
                tuple(o._replace(rewards=(Fraction(sum(o.rewards)),) * len(gains)) for o in row)
                for row in state.outcomes
            ),
        )
        for state in game.states
    )
    totals = [sum(column) for column in zip(*values, strict=True)]
    return SobelFilarProgram(replace(game, states=welfare)).omega(
        policy, [sum(gains)] * len(gains), [totals] * len(gains)
    )


def stands_still(game: StochasticGame) -> bool:
    """Whether G is 0 at every policy, shown by expansion with the policy left as symbols.

    Values are linear in rewards, so where rewards sum to a constant, the gains sum to it and the values to 0.
    """
    if not game.is_constant_sum:
        return False
    symbolic = SobelFilarProgram(game).symbolic()
    policy = {name: [[*row[:-1], 1 - sum(row[:-1])] for row in rows] for name, rows in symbolic.policy.items()}
    gains = [*symbolic.gains[:-1], sum(game.states[0].expected_rewards[0]) - sum(symbolic.gains[:-1])]
    values = [*symbolic.values[:-1], [-sum(column[:-1]) for column in zip(*symbolic.values, strict=True)]]
    return all(sympy.expand(entry) == 0 for entry in sympy.flatten(gradient(game, policy, gains, values).values()))


def pure_policies(game: StochasticGame) -> Iterator[Policy]:
    if math.prod(len(state.outcomes) for state in game.states) <= MOST_PURE_POLICIES:
        for cells in product(*(product(*map(range, state.shape)) for state in game.states)):
            yield {
                state.name: tuple(
                    tuple(Fraction(a == chosen) for a in range(n)) for chosen, n in zip(cell, state.shape, strict=True)
                )
                for state, cell in zip(game.states, cells, strict=True)
            }


def is_feasible(game: StochasticGame, policy: Policy) -> bool:
    """Whether Ω >= 0 with the policy's own values: the paper's set Π₁. Equilibria may fail it in transient states."""
    program = SobelFilarProgram(game)
    return bool(program.violation(policy, *program.own_values(policy)) == 0)


def rest_point(game: StochasticGame, policy: Policy, frozen: bool, own_td: bool) -> RestPoint:
    """For a pure policy or an exact equilibrium."""
    program = SobelFilarProgram(game)
    point = (policy, *program.own_values(policy))
    chances, omega = (sympy.flatten(by_slot.values()) for by_slot in (policy, program.omega(*point)))
    slopes = omega if own_td else sympy.flatten(gradient(game, *point).values())
    is_nash = check(game, policy).is_nash
    others = [(slack, slope) for p, slack, slope in zip(chances, omega, slopes, strict=True) if p == 0]
    if frozen and len(chances) > len(game.states) * len(game.players):
        return RestPoint(policy, "neutral", "every policy is a rest point, so nothing moves", is_nash)
    if any(0 < p < 1 for p in chances):
        return RestPoint(policy, "undecided", "|Ω| has no derivative here, and signs do not decide", is_nash)
    total = "own payoff" if own_td else "sum of the payoffs"
    if any(slack and slope < 0 for slack, slope in others):
        return RestPoint(policy, "unstable", f"by signs: a deviation raises the {total}", is_nash)
    if all(slack and slope > 0 for slack, slope in others):
        return RestPoint(policy, "stable", f"by signs: every deviation lowers the {total}", is_nash)
    return RestPoint(policy, "undecided", "a deviation ties, so signs do not decide", is_nash)


def step_findings(parameters: Mapping[str, str]) -> list[str]:
    """Assumption II.6 for each step size, and the order of the time scales that section III asks for."""
    steps = {name: PAPER_STEPS[name] if parameters[name] == "paper" else parameters[name] for name in PAPER_STEPS}
    words = {True: "holds", False: "fails", None: "is undecided"}
    findings = [f"Σh = ∞ and Σh² < ∞ {words[step_conditions(step).holds]} for {name}." for name, step in steps.items()]
    if parameters["rho"] == "printed":
        effective = step_conditions(step_conditions(steps["rho_step"]).step / (N + 1))
        findings.append(
            f"Σh = ∞ {words[effective.sum_diverges]} for the step that line 10 really gives ρ, rho_step/(n+1)."
        )
    for fast, slow in (("value_step", "rho_step"), ("rho_step", "step")):
        findings.append(f"{slow}/{fast} → 0 {words[separated(steps[fast], steps[slow])]}.")
    return findings
