"""Rest points inside the simplex that have no closed form: found in floats, and enclosed by Krawczyk's test."""

from collections.abc import Callable, Iterator

import numpy as np
import sympy
from flint import arb, arb_mat, ctx
from scipy.optimize import root
from scipy.special import softmax

from nashcheck.core.arrays import Floats
from nashcheck.learners.payoffs import expected_payoffs
from nashcheck.verify.stability.balls import BITS, in_balls, midpoint
from nashcheck.verify.stability.local import RestPoint, ball_point
from nashcheck.verify.stability.system import Strategies, System

_RADIUS = 2.0**-250
_SHOWN_DIGITS, _SHOWN_RADIUS = 15, 1e-14


def enclosed_points(system: System, starts: int) -> Iterator[RestPoint]:
    """Those that Newton's method finds from uniform play and from random starts. There may be others."""
    counts = [own.count for own in system.populations]
    imbalance, random, seen = _float_imbalance(system), np.random.default_rng(0), list[Floats]()

    def strategies(logits: Floats) -> list[Floats]:
        return [softmax(np.append(part, 0)) for part in np.split(logits, np.cumsum(np.subtract(counts, 1))[:-1])]

    size = sum(counts) - len(counts)
    for attempt in range(starts if size else 0):
        start = random.normal(size=size) * (attempt % 6)
        with np.errstate(all="ignore"):
            found = root(lambda logits: imbalance(strategies(logits)), start, tol=1e-12)
            flat = np.concatenate(strategies(found.x))
        if abs(found.fun).max() < 1e-9 and flat.min() > 1e-60 and all(abs(found.x - old).max() > 1e-5 for old in seen):
            seen.append(found.x)
            with ctx.workprec(BITS):
                point = _enclosed(system, strategies(found.x))
            if point:
                yield point


def _float_imbalance(system: System) -> Callable[[list[Floats]], Floats]:
    tables = system.tables.astype(float)
    rates = [sympy.lambdify([list(own.z), list(own.x), list(own.u)], list(own.resting_f)) for own in system.populations]
    scale = float(abs(tables).max()) or 1

    def imbalance(strategies: list[Floats]) -> Floats:
        differences, everyone = list[Floats](), system.everyone(strategies)
        for k, (own, x) in enumerate(zip(system.populations, strategies, strict=True)):
            u = expected_payoffs(np.moveaxis(tables[k], k, 0).ravel(), everyone[:k] + everyone[k + 1 :])
            f = np.array(rates[k](float(own.temperature) * np.log(x), x, u), dtype=float)
            differences.append(f[:-1] - f[-1])
        return np.concatenate(differences) / scale

    return imbalance


def _enclosed(system: System, guess: list[Floats]) -> RestPoint | None:
    # The likeliest action goes last, since the last probability is found by subtraction.
    orders = [np.argsort(x).tolist() for x in guess]

    def strategies(free: list[arb]) -> Strategies:
        result, rest = [], iter(free)
        for order in orders:
            x = np.empty(len(order), dtype=object)
            x[order[:-1]] = [next(rest) for _ in order[:-1]]
            x[order[-1]] = arb(1) - sum(x[order[:-1]])
            result.append(x)
        return result

    def newton(free: list[arb], over: list[arb]) -> tuple[arb_mat, arb_mat]:
        residual = arb_mat([[entry] for entry in system.imbalance(strategies(free), orders, in_balls)])
        return residual, arb_mat(system.imbalance_jacobian(strategies(over), orders, in_balls).tolist())

    centre = [arb(float(x[a])) for x, order in zip(guess, orders, strict=True) for a in order[:-1]]
    try:
        for _ in range(5):
            residual, jacobian = newton(centre, centre)
            centre = [(c - change).mid() for c, change in zip(centre, jacobian.solve(residual).entries(), strict=True)]
        widths = [arb(0, float(c) * _RADIUS) if c > 0 else arb("nan") for c in centre]
        box = [c + width for c, width in zip(centre, widths, strict=True)]
        residual, jacobian = newton(centre, box)
        inverse = jacobian.mid().inv().mid()
    except ZeroDivisionError:
        return None
    identity = arb_mat(np.eye(len(box), dtype=int).tolist())
    image = (identity - inverse * jacobian) * arb_mat([[width] for width in widths]) - inverse * residual
    balls = strategies(box)
    inside = all(abs(entry) < width.rad() / 2 for entry, width in zip(image.entries(), widths, strict=True))
    if not (inside and all(p > 0 for x in balls for p in x)):
        return None
    unequal = any(u[0] > other or u[0] < other for u in system.payoffs(balls, in_balls) for other in u)
    shown = [np.array([sympy.Float(sympy.Rational(midpoint(p)), _SHOWN_DIGITS) for p in x]) for x in balls]
    point = RestPoint(profile=system.profile(shown), is_nash=False if unequal else None, radius=_SHOWN_RADIUS)
    return ball_point(system, point, balls, orders)
