"""Proposes the claims that come from Lyapunov's equation at a rest point: stable, unstable, and a basin."""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from scipy.linalg import solve_continuous_lyapunov

from nashcheck.core.arrays import Floats
from nashcheck.core.process_state import ignoring_warnings
from nashcheck.core.watch import Watch
from nashcheck.games.base import AnyGame
from nashcheck.verify.certificates.flows.basin import BasinClaim
from nashcheck.verify.certificates.flows.linearised import PointClaim, StableClaim, UnstableClaim
from nashcheck.verify.stability.global_result import Basin
from nashcheck.verify.stability.offsets import Offsets, passes, rounded

# A rational point may be at rest exactly. The others are known to 15 digits, or to 30.
_RADII = (Fraction(0), Fraction(1, 10**25), Fraction(1, 10**12))
# Shares of the slowest rate of decay that an ellipsoid's shape is made to keep. The larger gives a thinner one.
_KEPT_RATES = (0.0, 0.6)
# The base-2 logarithm of the longest axis is bisected within this range, to about 5%.
_LOG_SIZES, _BISECTIONS = (-36.0, 1.0), 9
# Past this ratio of its squared axes, an ellipsoid is lost in rounding.
_MOST_CONDITION = 1e14


def _growing_form(jacobian: Floats, shift: float) -> Floats:
    """P with P (J - σ) + (J - σ)ᵀP = I."""
    identity = np.eye(len(jacobian))
    with ignoring_warnings():  # An inaccurate solution is still only a candidate.
        form = solve_continuous_lyapunov((jacobian - shift * identity).T, identity)
    return np.asarray(form + form.T) / 2


def point_claim(offsets: Offsets, game: AnyGame, watch: Watch) -> PointClaim | None:
    """A checked claim of the point's verdict, stable or unstable, where its eigenvalues give that."""
    watch.tick(20_000 + 1000 * len(offsets.y) ** 2)
    return next((claim for claim in _point_claims(offsets) if passes(claim, game)), None)


def _point_claims(offsets: Offsets) -> Iterator[PointClaim]:
    if (jacobian := offsets.jacobian) is None:
        return
    stable, real = offsets.point.verdict == "stable", np.linalg.eigvals(jacobian).real
    # Lyapunov's equation is singular if the shift is the mean of two eigenvalues.
    means = np.add.outer(real, real) / 2
    shift = 0 if stable else max(real.max() * np.linspace(0.1, 0.9, 17), key=lambda s: abs(means - s).min())
    form = _growing_form(jacobian, shift)
    if not (np.isfinite(form).all() and form.any()):
        return
    for radius in _RADII:
        if stable:
            yield StableClaim(**offsets.head, radius=radius, form=rounded(form))
        else:
            (direction,) = rounded(np.linalg.eigh(form)[1].T[-1:])
            short = Fraction(f"{shift:.6g}")
            yield UnstableClaim(**offsets.head, radius=radius, form=rounded(form), shift=short, direction=direction)


def basin(offsets: Offsets, game: AnyGame, watch: Watch) -> tuple[Basin, BasinClaim] | None:
    """Around a stable point, the ellipsoid that holds the largest ball, of those that the checker accepts."""
    size = len(offsets.y)
    watch.tick(20_000 + 1000 * size**2)
    if (jacobian := offsets.jacobian) is None:
        return None
    found = []
    for share in _KEPT_RATES:
        form = -_growing_form(jacobian, share * np.linalg.eigvals(jacobian).real.max())
        values, vectors = np.linalg.eigh(np.nan_to_num(form))
        if not values[0] > values[-1] / _MOST_CONDITION > 0:
            continue
        lengths, (low, high) = np.sqrt(values[0] / values), _LOG_SIZES
        for _ in range(_BISECTIONS):
            watch.tick(3000 + 30 * math.comb(size + len(game.players) + 2, size))
            middle = (low + high) / 2
            # Three digits of it are within 1%.
            radius = Fraction(f"{0.99 * 2**middle * lengths[-1]:.3g}")
            claim = BasinClaim(**offsets.head, axes=rounded(vectors * lengths * 2**middle), radius=radius)
            if passes(claim, game):
                low = middle
                found.append(claim)
            else:
                high = middle
    if not found:
        return None
    best = max(found, key=lambda claim: claim.radius)
    to_ball = np.linalg.inv(np.array(best.axes, dtype=float))[:, : len(offsets.free)] @ np.linalg.pinv(offsets.spread)
    centre = tuple(float(p) for x in best.centre for p in x)
    shape = tuple(map(tuple, (to_ball.T @ to_ball).tolist()))
    return Basin(point=offsets.point, radius=float(best.radius), centre=centre, form=shape), best
