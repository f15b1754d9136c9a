"""Exact answers of large linear programs, beside HiGHS alone in floats."""

from itertools import permutations

import numpy as np
from contenders import random_payoffs
from harness import Measurement

import nashcheck


def value(result: Measurement, size: int) -> None:
    game = nashcheck.Game.zero_sum(random_payoffs(0, size, 999)[0])
    with result.timed():
        found = nashcheck.solve(game, one=True).value
    result.answers.append(round(float(found), 4))


def value_highs(result: Measurement, size: int) -> None:
    """Minimises v over strategies y with Ay ≤ v."""
    import highspy

    rows = np.block([[random_payoffs(0, size, 999)[0] / 999, -np.ones((size, 1))], [np.ones(size), 0]])
    last, columns = np.eye(size + 1)[-1], np.arange(size + 1, dtype=np.int32)
    with result.timed():
        highs = highspy.Highs()
        highs.setOptionValue("output_flag", False)
        highs.setOptionValue("presolve", "off")
        highs.addVars(size + 1, np.zeros(size + 1), np.full(size + 1, np.inf))
        highs.changeColCost(size, 1)
        low, starts = np.where(last, 1, -np.inf), columns * (size + 1)
        highs.addRows(size + 1, low, last, rows.size, starts, np.tile(columns, size + 1), rows.ravel())
        highs.run()
    result.answers.append(round(999 * highs.getObjectiveValue(), 4))


def correlated(result: Measurement, size: int, games: int) -> None:
    nashcheck.correlated_equilibrium("rps")
    for seed in range(games):
        game = nashcheck.Game(random_payoffs(seed, size, 999))
        with result.timed():
            found = nashcheck.correlated_equilibrium(game)
        result.answers.append(round(float(sum(found.payoffs))))


def correlated_highs(result: Measurement, size: int, games: int) -> None:
    """The greatest sum of payoffs. Building the program is outside the timing."""
    from scipy import optimize, sparse

    cells, (told, other) = np.arange(size**2).reshape(size, size), np.array(list(permutations(range(size), 2))).T
    for seed in range(games):
        first, second = random_payoffs(seed, size, 999) / 999
        gains = np.vstack([first[other] - first[told], second.T[other] - second.T[told]])
        starts = np.arange(len(gains) + 1) * size
        rows = sparse.csr_array((gains.ravel(), np.vstack([cells[told], cells.T[told]]).ravel(), starts))
        with result.timed():
            found = optimize.linprog(-(first + second).ravel(), rows, np.zeros(len(gains)), np.ones((1, size**2)), [1])
        result.answers.append(round(-999 * found.fun))
