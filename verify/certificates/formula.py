"""Checks that a formula is an equilibrium of a game with parameters, by the rule of signs alone.

A case gives the signs that some polynomials may have. In each case, every probability, and every difference from the
value of one best action, must be a constant times powers of those polynomials, so that its sign can be read off. None
may be negative, and a played action's difference must be 0.

In a discounted game the values are Q-values, so by the one-shot deviation principle (Blackwell, 1965) the profile is an
equilibrium from every state. In a tree the claim is about the reduced normal form.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import mul

import sympy
from flint import fmpq_mpoly, fmpq_mpoly_ctx

from nashcheck.core.programs.arithmetic import Arithmetic, Scalar, Vector
from nashcheck.core.programs.symbols import SYMBOLS, evaluate
from nashcheck.games.base import AnyGame
from nashcheck.games.forms import part_of
from nashcheck.games.normal.counts import Counts, SymmetricGame
from nashcheck.games.parametric.family import GameFamily
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.games.trees.game import TreeGame
from nashcheck.verify.algebra.rigorous import RIGOROUS
from nashcheck.verify.certificates.claim import BaseClaim
from nashcheck.verify.certificates.dynamics.action_values import ActionValues, MatrixValues


class _EachPlayersValues(MatrixValues):
    """Expected payoffs in a game by counts whose players need not play alike."""

    def __init__(self, game: SymmetricGame) -> None:
        ActionValues.__init__(self, game.layout.sizes, range(len(game.players)), [game.payoffs])
        self.players, self._columns = len(game.players), {counts: j for j, counts in enumerate(game.counts)}

    def __call__(self, arithmetic: Arithmetic, policies: Sequence[Vector]) -> list[Vector]:
        (table,), names = self.tables_in(arithmetic), [repr(x.tolist()) for x in policies]
        found = {}
        for name in set(names):
            own = names.index(name)
            chances = {(0,) * len(table): policies[0][0] * 0 + 1}
            for x in (*policies[:own], *policies[own + 1 :]):
                chances = _with_one_more(chances, x)
            found[name] = table[:, [self._columns[counts] for counts in chances]] @ arithmetic.vector(chances.values())
        return [found[name] for name in names]


def _with_one_more(chances: Mapping[Counts, Scalar], strategy: Vector) -> dict[Counts, Scalar]:
    found: dict[Counts, Scalar] = {}
    for action in (action for action, p in enumerate(strategy) if p):
        for counts, chance in chances.items():
            more = (*counts[:action], counts[action] + 1, *counts[action + 1 :])
            found[more] = chance * strategy[action] + found.get(more, 0)
    return found


def players_values(game: AnyGame) -> ActionValues:
    """With a population for each player's own decision points."""
    return _EachPlayersValues(game) if isinstance(game, SymmetricGame) else part_of(game, "action_values")(game, False)


@lru_cache(maxsize=1)
def strategic_form(game: GameFamily[AnyGame]) -> tuple[AnyGame, ActionValues]:
    """What a `FormulaClaim` speaks of, with its values."""
    form = game.formulas
    if isinstance(form, TreeGame):
        form = form.normal_form()
    elif isinstance(form, SymmetricGame) and len(form.players) == 2:
        form = form.expanded()
    return form, players_values(form)


@dataclass(frozen=True)
class FormulaClaim(BaseClaim):
    """Wherever one of `cases` holds, the profile is an equilibrium with these payoffs. It has no form in a file."""

    tag, states_equilibrium = "formula", True
    # A strategy for each decision point.
    profile: tuple[tuple[sympy.Expr, ...], ...]
    payoffs: tuple[sympy.Expr, ...]
    cases: tuple[Mapping[sympy.Expr, frozenset[int]], ...]

    def check(self, game: AnyGame) -> None:
        if not isinstance(game, GameFamily):
            raise ValueError("the game has no parameters")
        form, values = strategic_form(game)
        if tuple(map(len, self.profile)) != form.layout.sizes or len(self.payoffs) != len(game.players):
            raise ValueError("the profile does not fit the game")
        ring = fmpq_mpoly_ctx.get(("p", len(game.parameters)), "lex")
        symbols = {parameter.symbol: x for parameter, x in zip(game.parameters.values(), ring.gens(), strict=True)}

        def exact(formula: sympy.Expr) -> tuple[fmpq_mpoly, fmpq_mpoly]:
            top, bottom = (ring.constant(0) + evaluate(side, RIGOROUS, symbols) for side in formula.as_numer_denom())
            common = top.gcd(bottom)
            return top / common, bottom / common

        if any(exact(sum(strategy) - 1)[0] for strategy in set(self.profile)):
            raise ValueError("the probabilities do not sum to 1")
        policies = values.populations([SYMBOLS.vector(strategy) for strategy in self.profile])
        earned, best = values(SYMBOLS, policies), self.payoffs
        if isinstance(form, StochasticGame):
            if form.criterion.gamma == 1:
                raise ValueError("the game is not discounted")
            if any(exact(gap)[0] for gap in values.earnings(SYMBOLS, policies) - self.payoffs):
                raise ValueError("the stated payoffs are not those of the profile")
            best = tuple((x * u).sum() for x, u in zip(policies, earned, strict=True))
        slots = {
            (p, most - own)
            for x, u, most in zip(policies, earned, best, strict=True)
            for p, own in zip(x, u, strict=True)
        }
        known = {polynomial: mul(*exact(polynomial)) for polynomial in set().union(*self.cases)}
        for p, regret in slots:
            chance, loss = _Factored(exact(p), known), _Factored(exact(regret), known)
            for case in self.cases:
                if not chance.signs(case) <= {0, 1} or not loss.signs(case) <= ({0} if p else {0, 1}):
                    raise ValueError("a probability may be negative, or a deviation may pay")


class _Factored:
    def __init__(self, fraction: Sequence[fmpq_mpoly], known: Mapping[sympy.Expr, fmpq_mpoly]) -> None:
        self.sides = [_divided(side, known) for side in fraction]

    def signs(self, case: Mapping[sympy.Expr, frozenset[int]]) -> set[int]:
        top, bottom = (_signs(*side, case) for side in self.sides)
        if 0 in bottom:
            raise ValueError("a denominator may vanish")
        return {s * t for s in top for t in bottom}


def _signs(signs: set[int], powers: Mapping[sympy.Expr, int], case: Mapping[sympy.Expr, frozenset[int]]) -> set[int]:
    for factor, power in powers.items():
        signs = {s * t**power for s in signs for t in case.get(factor, (-1, 0, 1))}
    return signs


def _divided(rest: fmpq_mpoly, known: Mapping[sympy.Expr, fmpq_mpoly]) -> tuple[set[int], dict[sympy.Expr, int]]:
    """The signs that the quotient may have, and the powers of the known polynomials that were divided out."""
    powers: dict[sympy.Expr, int] = {}
    for name, polynomial in known.items():
        while not rest.is_constant() and not polynomial.is_constant() and not rest % polynomial:
            rest, powers[name] = rest / polynomial, powers.get(name, 0) + 1
    lead = rest.leading_coefficient()
    return ({int(lead > 0) - int(lead < 0)} if rest.is_constant() else {-1, 0, 1}), powers
