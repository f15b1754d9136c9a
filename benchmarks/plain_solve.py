"""`solve` with no options: many small games, one with vast optimal sets, and a large general-sum tree."""

import json
import sys
from fractions import Fraction

import numpy as np
import textbook
from harness import Measurement

import nashcheck

BATTLESHIP = (
    "battleship(board_width=3,board_height=2,ship_sizes=[2],ship_values=[1],num_shots=2,allow_repeated_shots=False,"
    "loss_multiplier=2.0)"
)
_SOLVE = [sys.executable, "-m", "nashcheck", "solve", "--json"]
_BATCHES, _GAMES = 9, 100


def _in_a_loop(result: Measurement, kind: str, equilibria_of) -> None:
    """The time is for one game, from its arrays. Without ties, an equilibrium is told by its supports."""
    random, shape = np.random.default_rng(0), (1 + _BATCHES, _GAMES, 2, 5, 5)
    first, *batches = random.random(shape) if kind == "floats" else random.integers(0, 10**4, shape)
    equilibria_of(first[0])
    for batch in batches:
        with result.timed():
            found = [equilibria_of(payoffs) for payoffs in batch]
        result.seconds[-1] /= _GAMES
        result.answers += [sorted((np.array(profiles) > 0).tolist()) for profiles in found]


def small(result: Measurement, kind: str) -> None:
    _in_a_loop(result, kind, lambda payoffs: [e.profile for e in nashcheck.solve(nashcheck.Game(payoffs)).equilibria])


def small_quantecon(result: Measurement, kind: str) -> None:
    from quantecon.game_theory import NormalFormGame, vertex_enumeration

    _in_a_loop(result, kind, lambda payoffs: vertex_enumeration(NormalFormGame(payoffs.transpose(1, 2, 0) / 1)))


def _blotto_csv(troops: int, others: int) -> str:
    return "\n".join(",".join(map(str, row)) for row in textbook.blotto(troops, others))


def blotto(result: Measurement, troops: int, others: int) -> None:
    text = _blotto_csv(troops, others)
    found = json.loads(result.command(_SOLVE, text, ".csv"))
    result.answers.append(round(float(Fraction(found["value"])), 6) if found["optimal_sets"] else None)


def blotto_highs(result: Measurement, troops: int, others: int) -> None:
    """The value alone, in floats, also as a command."""
    script = """
import sys, numpy as np
from scipy.optimize import linprog
table = np.loadtxt(sys.argv[1], delimiter=",") + 2
print(-1 / linprog(-np.ones(table.shape[1]), table, np.ones(len(table))).fun - 2)
"""
    text = _blotto_csv(troops, others)
    result.answers.append(round(float(result.command([sys.executable, "-c", script], text, ".csv")), 6))


def tree(result: Measurement, name: str) -> None:
    """Loading is in the time."""
    import pyspiel  # noqa: F401

    with result.timed():
        (found,) = nashcheck.solve(f"openspiel:{name}").equilibria
    result.answers.append(found.gap == 0)


def tree_openspiel(result: Measurement, name: str) -> None:
    """CFR+ until NashConv is below a hundredth, which is not assured in a general-sum game. Only steps are timed."""
    import pyspiel

    game = pyspiel.load_game(name)
    solver, is_near = pyspiel.CFRPlusSolver(game), False
    while not is_near and len(result.seconds) < 50:
        with result.timed():
            for _ in range(10):
                solver.evaluate_and_update_policy()
        is_near = pyspiel.nash_conv(game, solver.average_policy()) < 1e-2
    result.seconds[:] = [sum(result.seconds)]
    result.answers.append(is_near)


COMPARISONS = {
    "solve-5x5": ((small, "integers"), "QuantEcon", (small_quantecon, "integers"), 0.36),
    "solve-5x5-floats": ((small, "floats"), "QuantEcon", (small_quantecon, "floats"), 0.36),
    "blotto": ((blotto, 11, 11), "HiGHS", (blotto_highs, 11, 11), None),
    "blotto-unequal": ((blotto, 13, 11), "HiGHS", (blotto_highs, 13, 11), None),
    "battleship": ((tree, BATTLESHIP), "OpenSpiel", (tree_openspiel, BATTLESHIP), None),
}
