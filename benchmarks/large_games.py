"""The exact value of a large zero-sum game, beside the linear program alone in floats."""

import highspy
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
