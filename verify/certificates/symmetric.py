"""The checker for a strategy that everyone plays in a symmetric game.

If each of m opponents plays x, they have the counts c with chance m! ∏ x_a^c_a / c_a!. An action's value is its payoff
averaged over these, and x is an equilibrium if no action's value exceeds that of x. All of it is exact, in Q(θ).
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate, repeat

from flint import fmpq_poly

from nashcheck.core import limits
from nashcheck.games.base import AnyGame
from nashcheck.games.counts import SymmetricGame
from nashcheck.games.loading import load_matrix_game
from nashcheck.verify.certificates.algebraic import Element, Field
from nashcheck.verify.certificates.chain_values import fraction, rational
from nashcheck.verify.certificates.claim import Claim, Numbers, Rows
from nashcheck.verify.certificates.equilibrium import Equilibrium, Real

# Past this degree, sympy is too slow with a root that is no radical, and the formulas are too long to read.
_MOST_SPELT_DEGREE = 12
_ENCLOSED_DIGITS = 40


@dataclass(frozen=True)
class SymmetricClaim(Claim):
    """It is an equilibrium that all play `strategy`, for `payoff` each. Numbers are as in `AlgebraicProfile`."""

    tag, states_equilibrium = "symmetric", True
    strategy: Rows
    payoff: Numbers
    polynomial: Numbers
    root: int

    def check(self, game: AnyGame) -> None:
        if any(coefficient.denominator != 1 for coefficient in self.polynomial):
            raise ValueError("the polynomial's coefficients are not integers")
        if not isinstance(game, SymmetricGame):
            game = SymmetricGame.from_game(load_matrix_game(game, "a symmetric claim"))
        field = Field(tuple(map(int, self.polynomial)), self.root, limits.COUNTED_PLAYERS)
        if self.payoff != _payoff(game, field, self.strategy):
            raise ValueError("the stated payoff is not that of the strategy")


def _payoff(game: SymmetricGame, field: Field, strategy: Rows) -> Element:
    """What each player gets, if the strategy is an equilibrium. Otherwise raises ValueError, saying why not."""
    x, opponents = [field.element(entry) for entry in strategy], len(game.players) - 1
    if len(x) != len(game.actions) or field.sign(sum(x) - 1) or min(map(field.sign, x)) < 0:
        raise ValueError("the strategy is not a probability distribution over the actions")

    def times(p: fmpq_poly, q: fmpq_poly) -> fmpq_poly:
        return p * q % field.modulus

    powers = [list(accumulate(repeat(p, opponents), times, initial=fmpq_poly([1]))) for p in x]
    values = [fmpq_poly([])] * len(x)
    for counts, payoffs in zip(game.counts, game.payoffs.T, strict=True):
        factors = [own[c] for own, c in zip(powers, counts, strict=True) if c]
        if all(factor != 0 for factor in factors):
            chance = math.factorial(opponents) // math.prod(map(math.factorial, counts)) * math.prod(factors)
            values = [value + chance * rational(payoff) for value, payoff in zip(values, payoffs, strict=True)]
    values = [value % field.modulus for value in values]
    earned = sum(map(times, x, values), fmpq_poly([]))
    for action, value in zip(game.actions, values, strict=True):
        if field.sign(value - earned) > 0:
            raise ValueError(f"a player gains by deviating to {action}")
    return tuple(map(fraction, earned.coeffs()))


def certify_symmetric(
    game: SymmetricGame, polynomial: tuple[int, ...], root: int, strategy: Rows
) -> Equilibrium | None:
    """The strategy as an equilibrium, or None if it is not one. The claim is exact, even if the numbers are rounded."""
    if all(len(entry) <= 1 for entry in strategy):
        polynomial, root = (0, 1), 0
    field = Field(polynomial, root, limits.COUNTED_PLAYERS)
    try:
        payoff = _payoff(game, field, strategy)
    except ValueError:
        return None
    claim = SymmetricClaim(strategy, payoff, polynomial=tuple(map(Fraction, polynomial)), root=root)
    if len(polynomial) > _MOST_SPELT_DEGREE + 1 and any(polynomial[1:-1]):
        return _rounded(game, field, claim)
    *row, earned = _spelt(polynomial, root, (*strategy, payoff))
    return Equilibrium((tuple(row),) * len(game.players), (earned,) * len(game.players), claim=claim)


def _spelt(polynomial: tuple[int, ...], root: int, entries: Rows) -> list[Real]:
    if all(len(entry) <= 1 for entry in entries):
        return [sum(entry, Fraction(0)) for entry in entries]
    import sympy

    if any(polynomial[1:-1]):
        theta = sympy.rootof(sympy.Poly(polynomial[::-1], sympy.Symbol("x")), root)
    else:  # θ^degree = power, which has two real roots if the degree is even.
        degree, power = len(polynomial) - 1, sympy.Rational(-polynomial[0], polynomial[-1])
        theta = (1 if (power > 0 if degree % 2 else root) else -1) * sympy.root(abs(power), degree)
    return [
        sympy.Add(*(c * theta**i for i, c in enumerate(entry) if c)).expand() if entry[1:] else sum(entry, Fraction(0))
        for entry in entries
    ]


def _rounded(game: SymmetricGame, field: Field, claim: SymmetricClaim) -> Equilibrium:
    """If each of n players moves k probabilities by r, a payoff moves by at most nkr/2 times the payoffs' spread."""
    count, size = len(game.players), len(game.actions)
    gap = Fraction(1, 10**_ENCLOSED_DIGITS)
    stretch = count * size * (math.ceil(game.payoffs.max() - game.payoffs.min()) + 1)
    radius = gap / 10 ** len(str(stretch))
    row = [field.rounded(field.element(entry), radius / 10 ** len(str(size))) for entry in claim.strategy]
    row[row.index(max(row))] += 1 - sum(row)
    payoff = field.rounded(field.element(claim.payoff), radius)
    return Equilibrium((tuple(row),) * count, (payoff,) * count, "enclosed", gap=gap, radius=radius, claim=claim)
