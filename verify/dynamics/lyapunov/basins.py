"""Proposes the claims that come from Lyapunov's equation at a rest point: stable, unstable, and a basin.

They are made from the field alone, so they owe nothing to the analysis that found the point's verdict.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import numpy as np
import scipy
import sympy

from nashcheck.core.arrays import Floats
from nashcheck.core.budget import Budget
from nashcheck.core.process_state import ignoring_warnings
from nashcheck.games.base import AnyGame
from nashcheck.verify.certificates.chain_values import fraction
from nashcheck.verify.certificates.flows.basin import BasinClaim
from nashcheck.verify.certificates.flows.linearised import PointClaim, StableClaim, UnstableClaim
from nashcheck.verify.dynamics.lyapunov.offsets import Offsets, rounded
from nashcheck.verify.dynamics.lyapunov.squares import Block, combination, monomials, written_squares
from nashcheck.verify.dynamics.theorems.global_result import Basin

# A rational point may be at rest exactly. The others are known to 15 digits, or to 30.
_RADII = (Fraction(0), Fraction(1, 10**25), Fraction(1, 10**12))
# Shares of the slowest rate of decay that an ellipsoid's shape is made to keep. The larger gives a thinner one.
_KEPT_RATES = (0.0, 0.6)
# The base-2 logarithm of the longest axis is bisected within this range, to about 7%.
_LOG_SIZES, _LOG_RESOLUTION = (-36.0, 1.0), 0.1
# With few coordinates and a low degree, sums of squares then try to add up to so much to that logarithm.
_MOST_FOR_SQUARES, _MOST_DEGREE, _GAIN_OF_SQUARES = 2, 6, 3.2
# Past this ratio of its squared axes, an ellipsoid is lost in rounding.
_MOST_CONDITION = 1e14
# With so few coordinates, Lyapunov's equation is solved as a plain linear system, which spares loading scipy.
_MOST_WRITTEN_OUT = 8


def growing_form(jacobian: Floats, shift: float) -> Floats:
    """P with P (J - σ) + (J - σ)ᵀP = I."""
    identity = np.eye(len(jacobian))
    shifted, form = (jacobian - shift * identity).T, None
    if len(jacobian) <= _MOST_WRITTEN_OUT:
        with suppress(np.linalg.LinAlgError):
            equations = np.kron(shifted, identity) + np.kron(identity, shifted)
            form = np.linalg.solve(equations, identity.ravel()).reshape(identity.shape)
    if form is None:
        with ignoring_warnings():  # An inaccurate solution is still only a candidate.
            form = scipy.linalg.solve_continuous_lyapunov(shifted, identity)
    return np.asarray((form + form.T) / 2)


def separating_shift(real_parts: Floats) -> float:
    """A σ between 0 and the largest. Lyapunov's equation is singular if it is the mean of two eigenvalues."""
    means = np.add.outer(real_parts, real_parts) / 2
    return float(max(real_parts.max() * np.linspace(0.1, 0.9, 17), key=lambda s: abs(means - s).min()))


def point_claims(offsets: Offsets) -> Iterator[PointClaim]:
    """That the point is stable, or that it is unstable, as the eigenvalues in floats suggest. They are not checked."""
    if (jacobian := offsets.jacobian) is None:
        return
    head, stepped = offsets.head, bool(offsets.system.step) or None
    if stepped:
        head = head | {"step": fraction(offsets.system.step)}
        jacobian = _cayley(jacobian, offsets.chart.within_face, float(head["step"]))
    real = np.linalg.eigvals(jacobian).real.astype(float)
    stable = bool((real < 0).all())
    shift = 0 if stable else separating_shift(real)
    form = growing_form(jacobian, shift) if len(real) else jacobian
    if not np.isfinite(form).all() or (form.size and not form.any()):
        return
    rows = rounded(form)
    for radius in _RADII[bool(offsets.point.radius) :]:
        if stable:
            yield StableClaim(**head, stepped=stepped, radius=radius, form=rows)
        else:
            (direction,), short = rounded(np.linalg.eigh(form)[1].T[-1:]), Fraction(f"{shift:.6g}")
            yield UnstableClaim(**head, stepped=stepped, radius=radius, form=rows, shift=short, direction=direction)


def _cayley(jacobian: Floats, face: list[int], step: float) -> Floats:
    """As in `certificates.flows.linearised`."""
    result, block = np.diag(jacobian.diagonal()), jacobian[np.ix_(face, face)]
    result[np.ix_(face, face)] = np.linalg.solve(2 * np.eye(len(face)) + step * block, 2 * block)
    return result


def basin(offsets: Offsets, game: AnyGame, budget: Budget) -> tuple[Basin, BasinClaim] | None:
    """Around a stable point, the ellipsoid that holds the largest ball, of those that the checker accepts."""
    size = offsets.chart.size
    budget.tick(20_000 + 1000 * size**2)
    if (jacobian := offsets.jacobian) is None:
        return None
    found: list[tuple[BasinClaim, Floats, float]] = []
    for share in _KEPT_RATES:
        form = -growing_form(jacobian, share * np.linalg.eigvals(jacobian).real.max())
        values, vectors = np.linalg.eigh(np.nan_to_num(form))
        if values[0] > values[-1] / _MOST_CONDITION > 0:
            axes = vectors * np.sqrt(values[0] / values)
            found += _growing(offsets, game, axes, _LOG_SIZES, budget)
    if not found:
        return None
    best, axes, log_size = max(found, key=lambda entry: entry[0].radius)
    if size <= _MOST_FOR_SQUARES and offsets.chart.is_polynomial and not offsets.point.radius:
        sizes = (log_size, min(log_size + _GAIN_OF_SQUARES, _LOG_SIZES[1]))
        for claim, _, _ in _growing(offsets, game, axes, sizes, budget, by_squares=True):
            best = claim
    to_ball = np.linalg.inv(np.array(best.axes, dtype=float))[:, : offsets.spread.shape[1]] @ np.linalg.pinv(
        offsets.spread
    )
    centre = tuple(float(p) for x in best.centre for p in x)
    shape = tuple(map(tuple, (to_ball.T @ to_ball).tolist()))
    return Basin(point=offsets.point, radius=float(best.radius), centre=centre, form=shape), best


def _growing(
    offsets: Offsets,
    game: AnyGame,
    axes: Floats,
    sizes: tuple[float, float],
    budget: Budget,
    *,
    by_squares: bool = False,
) -> Iterator[tuple[BasinClaim, Floats, float]]:
    """Checked claims for ever larger multiples of the axes, each with the axes and the multiple's logarithm."""
    (low, high), shortest = sizes, np.linalg.norm(axes, axis=0).min()
    while high - low > _LOG_RESOLUTION:
        budget.tick(3000 + 30 * math.comb(len(axes) + len(game.players) + 2, len(axes)))
        middle = (low + high) / 2
        # Three digits of it are within 1%.
        radius = Fraction(f"{0.99 * 2**middle * shortest:.3g}")
        bare = BasinClaim(**offsets.head, axes=rounded(axes * 2**middle), radius=radius)
        claim = _with_squares(bare, offsets, budget) if by_squares else bare
        if claim and claim.passes(game):
            low = middle
            yield claim, axes, middle
        else:
            high = middle


def _with_squares(claim: BasinClaim, offsets: Offsets, budget: Budget) -> BasinClaim | None:
    """The ring's generators stand first for y, and then for w."""
    if max(rate.total_degree() for rate in offsets.chart.polynomials) >= _MOST_DEGREE:
        return None
    ring, axes = sympy.ring(offsets.y, sympy.QQ)[0], sympy.Matrix(claim.axes)
    w = sympy.Matrix(offsets.y)
    y = list(zip(ring.gens, map(ring.from_expr, axes * w), strict=True))
    slopes = map(ring.from_expr, axes.inv().T * w)
    rates = (ring.from_expr(rate).compose(y) for rate in offsets.rates)
    growth = ring.add(*(slope * rate for slope, rate in zip(slopes, rates, strict=True)))
    degree, size = max(map(sum, growth)), sum(w * w for w in ring.gens)
    factors = [*(ring.from_expr(p).compose(y) for x in offsets.policies for p in x), 1 - size]
    half = (degree + 1) // 2
    blocks = [Block((at,), factor, monomials(ring, 1, half - 1)) for at, factor in enumerate(factors)]
    # The rate is sought in the field's own units.
    unit = max(map(abs, growth.coeffs()))
    found = combination([growth, size * unit], 2, [Block((), ring.one, monomials(ring, 1, half)), *blocks], budget)
    if found is None:
        return None
    (scale, rate), squares = found
    return replace(claim, rate=rate * fraction(unit) / scale, squares=written_squares(squares, scale))
