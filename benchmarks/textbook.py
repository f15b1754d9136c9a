"""Textbook models as payoff arrays. Their ties defeat a walk over vertices."""

from itertools import product

import numpy as np


def _symmetric(payoff, actions):
    table = np.array([[payoff(a, b) for b in actions] for a in actions])
    return np.array([table, table.T])


def _share(mine, theirs):
    """Twice the chance of winning with the higher number."""
    return (mine > theirs) + (mine >= theirs)


def travellers(highest=100, reward=2):
    return _symmetric(lambda a, b: min(a, b) + reward * (_share(b, a) - 1), range(2, highest + 1))


def bertrand(prices=50, cost=10):
    return _symmetric(lambda a, b: (a - cost) * (prices + 10 - a) * _share(b, a), range(1, prices + 1))


def first_price(value=20):
    return _symmetric(lambda a, b: (value - a) * _share(a, b), range(value + 1))


def all_pay(value=20):
    return _symmetric(lambda a, b: value * _share(a, b) - 2 * a, range(value + 1))


def blotto(troops: int, others: int, fields: int = 3) -> np.ndarray:
    """What the first colonel wins: 1 for taking more of the fields than the second, and -1 for fewer."""
    own, other = (
        np.array([split for split in product(range(total + 1), repeat=fields) if sum(split) == total])
        for total in (troops, others)
    )
    return np.sign(np.sign(own[:, None] - other).sum(axis=2))
