"""A game of a class in which a linear rule fails, built from the rule's spectrum.

Near an equilibrium that plays every action, a linear rule meets a game only through the Jacobian A of the payoffs and
the Jacobian of the choice map. A class lets A have the eigenvalues a ± iω with a <= mu and a² + ω² <= L², and each is
had by a game with two or three actions. A softmax is steepest at uniform play, and as flat as one likes near a vertex.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Literal, TypeAlias

import numpy as np
import sympy
from flint import arb, fmpq_poly

from nashcheck.core.budget import Budget
from nashcheck.core.numbers import decimal_text
from nashcheck.core.programs.symbols import SYMBOLS
from nashcheck.games.normal.game import Game
from nashcheck.learners.rules.linear import STEP, LinearRule
from nashcheck.verify.certificates.claim import Numbers, Rows
from nashcheck.verify.certificates.learning.no_convergence import LinearisedPlay, NoConvergenceClaim
from nashcheck.verify.dynamics.dissipation.game_class import GameClass

Goal: TypeAlias = Literal["nash", "logit"]
# |A| over L. The second is for when the first makes the characteristic polynomial split, which the checker cannot use.
_SIZES = tuple(map(Fraction, ("1", "999/1000", "1/2", "1/10", "1/100")))
# a over |A|, where A both turns and stretches.
_COSINES = tuple(map(Fraction, ("1/4", "0", "-1/4", "-1/2", "-3/4", "-9/10")))
_SPIN = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]])  # Its eigenvalues on the tangent space are ±i√3.
_COST_OF_A_GAME = 2000
# Growth only ranks the games, so it may be cut off where its square would overflow.
_HUGE = 1e150
# Beyond the largest proved step, a failure is sought up to 2^this times as far, and is located to so many digits.
_MOST_DOUBLINGS, _DIGITS = 10, 3


@dataclass(frozen=True)
class Refutation:
    """`claim` is checked. `growth` is how fast the least stable direction grows, in a cycle or in unit time."""

    game: Game
    claim: NoConvergenceClaim
    growth: float

    @property
    def one_population(self) -> bool:
        return len(self.claim.equilibrium) == 1


def refute(
    rule: LinearRule,
    games: GameClass,
    step: Fraction | None,
    target: Goal,
    budget: Budget,
    *,
    near_vertices: bool = True,
) -> Refutation | None:
    """The simplest game that fails about as plainly as any. The rule has no symbols. Without a step, of its flow."""
    if not (blank := blank_claim(rule, games, step, target)):
        return None
    circling = _circling(rule.phases[0], games) if rule.choice == "projection" and not step else ()
    spectra = list(dict.fromkeys([*_spectra(games, step), *circling]))
    found: list[Refutation] = []
    for rare in (None, *(Fraction(1, 10**k) for k in _rarities(blank) if near_vertices and target == "nash")):
        # The first equilibrium near a vertex to fail may do so only just, so the next is tried too.
        had_failed = bool(found)
        for game, equilibrium in (_planted(a, b, players, rare) for a, b, players in spectra):
            budget.tick(_COST_OF_A_GAME)
            found += filter(None, [failure_in(game, equilibrium, blank)])
        if had_failed or (found and not rare):
            break
    fastest = max((each.growth for each in found), default=0)
    return next((each for each in found if each.growth >= fastest / 2 and each.claim.passes(each.game)), None)


def blank_claim(rule: LinearRule, games: GameClass, step: Fraction | None, target: Goal) -> NoConvergenceClaim | None:
    """With no equilibrium or cause yet. None if the rule divides by 0 at this step, or is not controllable."""
    matrices = rule.at({STEP: step or Fraction(1)}).phases
    if not all(entry.is_Rational for matrix in matrices for entry in matrix):
        return None
    if not _is_controllable(matrices, step or Fraction(1), is_softmax=rule.choice == "softmax"):
        return None
    phases = tuple(tuple(map(_fractions, matrix.tolist())) for matrix in matrices)
    return NoConvergenceClaim(
        choice=rule.choice, temperature=_fractions([rule.temperature])[0], phases=phases, step=step, equilibrium=(),
        target=target, cause="moving", mu=games.mu, lipschitz=games.lipschitz,
        games=games.kind if games.kind in ("zero-sum", "potential") else "monotone",
    )  # fmt: skip


def _is_controllable(matrices: Sequence[sympy.ImmutableMatrix], step: Fraction, *, is_softmax: bool) -> bool:
    """Whether play can undo any start of the scores and memories, by Kalman's test of rank.

    A claim lets the memory start anywhere. It could otherwise blame a part that the learner starts at 0, for good.
    """
    size = matrices[0].rows
    start, reached = sympy.eye(size), sympy.zeros(size, 0)
    for rates in [*matrices] * size:
        own = rates[:, :-2] if is_softmax else rates[:, -2].row_join(rates[:, 1:-2])
        move = sympy.eye(size) + SYMBOLS.constant(step) * own
        start, reached = move * start, (move * reached).row_join(rates[:, -2 if is_softmax else -1 :])
    return bool(reached.to_DM().rank() == reached.row_join(start).to_DM().rank())


def failure_in(game: Game, equilibrium: Rows, blank: NoConvergenceClaim) -> Refutation | None:
    """A cause that holds there. The game's class is yet to be checked."""
    with suppress(ValueError, StopIteration):
        play = LinearisedPlay(replace(blank, equilibrium=equilibrium), game)
        return Refutation(game, replace(play.claim, cause=next(play.causes())), _growth(play))
    return None


def fails_in_zero_sum(rule: LinearRule, lipschitz: Fraction, step: Fraction) -> bool:
    """A quick look, at the fastest turn with the steepest and the flattest choice map. False proves nothing."""
    if not (blank := blank_claim(rule, GameClass("zero-sum", lipschitz), step, "nash")):
        return False
    rarities = (None, Fraction(1, 10 ** _rarities(blank)[-1]))
    return any(failure_in(*_planted(Fraction(0), lipschitz, 2, rare), blank) for rare in rarities)


def least_refuted(
    rule: LinearRule, games: GameClass, proved: Fraction, target: Goal, budget: Budget
) -> Refutation | None:
    """By bisection above a step that is `proved`. A smaller step than the one found may fail too."""
    attempt = partial(refute, rule, games, target=target, budget=budget, near_vertices=False)
    low, highs = proved, (_rounded(proved * 2**k) for k in range(1, _MOST_DOUBLINGS + 1))
    least = next(filter(None, map(attempt, highs)), None)
    while least and (high := least.claim.step) and low < (middle := _rounded((low + high) / 2)) < high:
        if found := attempt(middle):
            least = found
        else:
            low = middle
    return least


def _rarities(rule: NoConvergenceClaim) -> list[int]:
    """Each k for an equilibrium that plays all actions but one with a probability of 10^-k.

    A flatter softmax matters only until it is small beside products of the rule's coefficients, such as (hα)² / hβ.
    """
    if rule.choice == "projection":
        return [1]
    terms = [rule.temperature, *((rule.step or 1) * entry for phase in rule.phases for row in phase for entry in row)]
    digits = int(max(abs(math.log10(abs(t.numerator)) - math.log10(t.denominator)) for t in terms if t))
    return sorted({1, 2, 3, *range(digits + 1, digits + 4), 2 * digits + 3, 3 * digits + 3})


def _spectra(games: GameClass, step: Fraction | None) -> Iterator[tuple[Fraction, Fraction, int]]:
    """a, b and the number of populations, simplest first. ω is b for two players, and √3 b for one population."""
    zero, mu, bound = Fraction(0), games.mu, games.lipschitz
    # At |A| = 1 / step, a step just reaches the rest point, or turns by a right angle. Then come the class's corners.
    sizes = [*(share * bound for share in _SIZES), *([1 / step] if step else []), -mu, 4 * mu]
    for size in (size for size in sizes if 0 < size <= bound):
        if mu >= 0 and games.kind != "potential":
            yield zero, size, 2
        if -size <= mu and games.kind != "zero-sum":
            yield -size, zero, 1
        for a in () if games.kind in ("potential", "zero-sum") else (mu, *(size * cosine for cosine in _COSINES)):
            if -size < a <= mu and a < size:
                # Rounded down, to stay in the class.
                yield a, size * Fraction(math.isqrt(int(10**6 * (1 - (a / size) ** 2) / 3)), 1000), 1


def _circling(rates: sympy.ImmutableMatrix, games: GameClass) -> Iterator[tuple[Fraction, Fraction, int]]:
    """Spectra at which a projected flow has an eigenvalue iν. Its determinant is affine in A, which gives A from ν.

    The checker cannot show that such a flow fails at a saddle, which is what a game further out may give it.
    """
    spin, payoff = sympy.sqrt(-3), sympy.Dummy("A")
    jacobian = rates[:, :-2] + (rates[:, -2] + payoff * rates[:, -1]) * sympy.eye(rates.rows)[0, :]
    for share in _SIZES[2:] if games.kind == "hypomonotone" else ():
        shifted = jacobian - spin * SYMBOLS.constant(share * games.mu) * sympy.eye(rates.rows)
        for root in map(sympy.expand_complex, sympy.solve(shifted.det(), payoff)):
            a, b = _fractions([sympy.re(root), sympy.im(root) / abs(spin)])
            if a <= games.mu and b and a**2 + 3 * b**2 <= games.lipschitz**2:
                yield a, b, 1


def _planted(a: Fraction, b: Fraction, populations: int, rare: Fraction | None) -> tuple[Game, Rows]:
    """The game with that spectrum, and its equilibrium, which is uniform or plays all actions but one `rare`ly."""
    count = 3 if b and populations == 1 else 2
    other = rare or Fraction(1, count)
    x = (*[other] * (count - 1), 1 - (count - 1) * other)
    if count == 3:
        matrix = a * np.eye(3, dtype=int) + b * _SPIN
        return Game.symmetric(matrix - (matrix @ x)[:, None]), (x,)
    matrix = 2 * (a + b) * np.diag(np.array(x[::-1]))
    return (Game.zero_sum(matrix) if b else Game.symmetric(matrix)), (x,) * populations


def _growth(play: LinearisedPlay) -> float:
    """For an update it is (|λ|² - 1) / 2, from s = λ - 1, which keeps the digits of a small step."""
    is_update = int(bool(play.claim.step))
    shifted = play.jacobian.charpoly()(fmpq_poly([is_update, 1]))
    roots = np.roots(np.clip([float(arb(c)) for c in reversed(shifted.coeffs())], -_HUGE, _HUGE))
    return float(max(0, *(roots.real + is_update * abs(roots) ** 2 / 2)))


def _fractions(numbers: list[sympy.Rational]) -> Numbers:
    return tuple(Fraction(number.p, number.q) for number in numbers)


def _rounded(step: Fraction) -> Fraction:
    return Fraction(decimal_text(step, _DIGITS))
