"""Games of any form with parameters: one form's structure, with formulas where it has numbers."""

import copy
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property
from itertools import chain
from pkgutil import resolve_name
from typing import Generic, NoReturn, Self, TypeVar

import sympy

from nashcheck.core import limits
from nashcheck.core.budget import Budget, BudgetSpentError
from nashcheck.core.errors import InputError, unknown
from nashcheck.core.numbers import exact, exact_at, exact_text
from nashcheck.core.words import Cell, joined
from nashcheck.games.base import AnyGame, Model
from nashcheck.games.entries import Slot
from nashcheck.games.layout import AnyProfile, Layout
from nashcheck.games.parametric.parameters import (
    Parameter,
    at_corners,
    declared_parameters,
    read_assumptions,
    read_formula,
    relation_text,
    vanishing_factors,
)

F_co = TypeVar("F_co", bound=AnyGame, covariant=True)
# Real algebra is a layer above games, so it is named and not imported, as the parts of a form are.
_ALGEBRA = "nashcheck.verify.algebra.assumptions:Assumptions"
# The work for one question, such as whether any values are left: about two seconds.
_PROOF_BUDGET = 2_000_000


@dataclass(frozen=True, init=False, eq=False, repr=False)
class GameFamily(Model[AnyProfile], Generic[F_co]):
    """An immutable game whose payoffs, rewards, chances or discount are formulas in named parameters.

    The usual builders return one when they are given sympy's symbols, and `load` does for a file with "parameters".
    `formulas` is the game in its usual class, with a sympy expression in place of each number that depends on a
    parameter. `domain` has the values for which it is a game: chances are not negative, a discount is from 0 to below
    1, nothing is divided by 0, and the assumptions hold. It is the ranges of `parameters`, with `conditions` true and
    no factor in `nonzero` 0.

    Parameters
    ----------
    formulas
        A game that was built with symbols.
    parameters
        For any of their names: "positive", "real" or [low, high], both included.
    nonzero
        Expressions that are assumed not to vanish. Every denominator is added to them.
    assume
        Inequalities that the parameters are assumed to meet, such as "C > V" or ["0 < a < b"].

    Examples
    --------
    >>> from nashcheck import Chance, TreeGame
    >>> p = sympy.Symbol("p")
    >>> game = TreeGame(Chance({"heads": (p, [1]), "tails": (1 - p, [0])}))
    >>> game.assumptions, game.at({"p": "1/3"})
    ('0 <= p <= 1', <TreeGame '', 3 nodes, 0 information sets>)
    """

    form = "family"
    formulas: F_co
    # As they were given. `parameters` has the same, each narrowed by the conditions that bound it alone.
    declared: dict[str, Parameter]
    nonzero: tuple[sympy.Expr, ...]
    # The user's own inequalities.
    assumed: tuple[sympy.Rel, ...]
    players: tuple[str, ...]
    title: str
    notes: tuple[str, ...]
    source: str | None = None

    def __init__(
        self,
        formulas: "F_co | GameFamily[F_co]",
        parameters: Mapping[str, object] | None = None,
        *,
        nonzero: Iterable[object] = (),
        assume: object = (),
    ) -> None:
        game = _structure(formulas)
        known = declared_parameters(parameters)
        order, distinct = list(known), _formulas_among(chain(*game.entries()))
        refuse_many_formulas(len(distinct))
        divisors = [divisor for formula in distinct for divisor in read_formula(formula, known).divisors]
        for given in nonzero:
            try:
                value, inner = read_formula(given, known)
            except InputError as error:
                raise InputError(f"nonzero: {error}") from None
            divisors += [value, *inner]
        if len(known) > limits.PARAMETERS:
            raise InputError(f"the game is past the limit of {limits.PARAMETERS} parameters. Give some a value.")
        assumed, assumed_divisors = read_assumptions(assume, known)
        vars(self).update(
            {name: getattr(game, name) for name in ("players", "title", "notes", "source", "source_options")},
            formulas=game.with_entries(_number_if_constant),
            declared={name: known[name] for name in (*order, *sorted(known))},
            nonzero=vanishing_factors([*divisors, *assumed_divisors]),
            assumed=tuple(dict.fromkeys(assumed)),
        )
        if set(self.conditions) - set(self._open_ends) and self.implies(sympy.false):
            raise InputError(f"no values of the parameters meet all of {self.assumptions}. Drop or correct one.")

    @classmethod
    def of(
        cls,
        formulas: AnyGame,
        parameters: Mapping[str, object] | None = None,
        nonzero: Iterable[object] = (),
        assume: object = (),
    ) -> Self:
        """As the constructor here, also for a subclass that has its own."""
        family = object.__new__(cls)
        GameFamily.__init__(family, formulas, parameters, nonzero=nonzero, assume=assume)
        return family

    @cached_property
    def _demands(self) -> dict[sympy.Rel, str]:
        """The inequalities that values must meet, each with what is wrong where it fails."""
        _, chances, discounts = map(_formulas_among, self.formulas.entries())
        demands = {sympy.Ge(chance, 0, evaluate=False): f"the chance {chance} is negative" for chance in chances}
        for discount in discounts:
            ends = (sympy.Ge(discount, 0, evaluate=False), sympy.Lt(discount, 1, evaluate=False))
            demands |= dict.fromkeys(ends, "the discount is not from 0 to below 1")
        return demands | dict.fromkeys(self.assumed, "an assumption fails")

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """Each with its range. `conditions` may exclude an end of it."""
        narrowed = dict(self.declared)
        for name, side, bound, _ in filter(None, map(_bound, self._demands)):
            symbol, low, high = narrowed[name]
            if (low is None or low < bound) and (high is None or bound < high):
                narrowed[name] = Parameter(symbol, bound, high) if side > 0 else Parameter(symbol, low, bound)
        return narrowed

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return tuple(self.declared)

    @cached_property
    def conditions(self) -> tuple[sympy.Rel, ...]:
        """What the domain asks besides the ranges and `nonzero`, less what plainly follows from the ranges."""

        def is_plain(relation: sympy.Rel) -> bool:
            corners = at_corners(relation.lhs - relation.rhs, self.parameters.values())
            return any(relation.func(corner, 0) is sympy.true for corner in corners)

        return tuple(relation for relation in self._demands if not is_plain(relation))

    @cached_property
    def _exclusions(self) -> list[sympy.Ne]:
        """For the factors in `nonzero`, less those that the ranges plainly keep from 0."""
        return [
            sympy.Ne(factor, 0, evaluate=False)
            for factor in self.nonzero
            if all(corner.is_zero is not False for corner in at_corners(factor, self.parameters.values()))
        ]

    @cached_property
    def _open_ends(self) -> dict[sympy.Rel, tuple[str, Fraction]]:
        """The conditions that only exclude an end of a range, with the parameter's name and that end."""
        ends = {}
        for relation in self.conditions:
            if bound := _bound(relation):
                name, side, end, is_strict = bound
                if is_strict and end == (self.parameters[name].low if side > 0 else self.parameters[name].high):
                    ends[relation] = (name, end)
        return ends

    @cached_property
    def domain(self) -> sympy.Basic:
        """The values for which this is a game. What a symbol's own sign says is not repeated."""
        ranges = [
            (strict if (name, end) in self._open_ends.values() else weak)(symbol, sympy.Rational(end))
            for name, (symbol, low, high) in self.parameters.items()
            for end, strict, weak in ((low, sympy.Gt, sympy.Ge), (high, sympy.Lt, sympy.Le))
            if end is not None
        ]
        others = (each.func(*each.args) for each in self.conditions if each not in self._open_ends)
        return sympy.And(*ranges, *others, *self._exclusions)

    @property
    def assumptions(self) -> str:
        """The domain in words."""
        ranges = (
            parameter.in_words([end for own, end in self._open_ends.values() if own == name])
            for name, parameter in self.parameters.items()
        )
        others = [*(each for each in self.conditions if each not in self._open_ends), *self._exclusions]
        return joined(", ", [*ranges, *(Cell(relation_text(each), each) for each in others)])

    def implies(self, claim: sympy.Basic) -> bool:
        """Whether an inequality is proved to hold throughout the domain, with little work."""
        with suppress(BudgetSpentError):
            return bool(resolve_name(_ALGEBRA)(self.domain, Budget(work_limit=_PROOF_BUDGET)).implies(claim))
        return False

    def assuming(self, assumptions: object) -> Self:
        """The game for those values at which some more inequalities hold, such as "C > V" or ["0 < a < b"]."""
        added, divisors = read_assumptions(assumptions, self.declared)
        family = self.of(self._sourced(), self.declared, [*self.nonzero, *divisors], [*self.assumed, *added])
        options = (word for relation in added for word in ("--assume", relation_text(relation)))
        vars(family)["source_options"] = (*self.source_options, *options)
        return family

    def changed(self, change: Callable[[AnyGame], AnyGame]) -> AnyGame:
        """A parameter that the change leaves without a use is dropped."""
        game = _structure(change(self._sourced()))
        unused = _symbols(self.formulas) - _symbols(game) - sympy.Tuple(*self.nonzero, *self.assumed).free_symbols
        kept = {name: parameter for name, parameter in self.declared.items() if parameter.symbol not in unused}
        return GameFamily(game, kept, nonzero=self.nonzero, assume=self.assumed) if kept or game.has_formulas else game

    def _sourced(self) -> F_co:
        game = copy.copy(self.formulas)
        vars(game).update(notes=self.notes, source=self.source, source_options=self.source_options)
        return game

    def at(self, values: Mapping[str, object]) -> AnyGame:
        """The game with these values for some parameters. Once all have one, it is of the class of `formulas`."""
        numbers = {name: self._allowed(name, value) for name, value in values.items()}
        point = {self.declared[name].symbol: sympy.Rational(number) for name, number in numbers.items()}
        pairs = [f"{name}={exact_text(number)}" for name, number in numbers.items()]
        where = f"at {', '.join(pairs)}"
        for factor in self.nonzero:
            if sympy.cancel(factor.xreplace(point)) == 0:
                raise InputError(f"{where} a payoff divides by zero. Choose values with {factor} != 0.")
        truths = {each: each.func(each.lhs.xreplace(point), each.rhs.xreplace(point)) for each in self._demands}
        for relation, fault in self._demands.items():
            if truths[relation] is sympy.false:
                raise InputError(f"{where} {fault}. Choose values with {relation_text(relation)}.")

        @cache
        def substituted(formula: sympy.Expr) -> Slot:
            return _number_if_constant(formula.xreplace(point))

        game = self._sourced().with_entries(lambda slot: slot if isinstance(slot, Fraction) else substituted(slot))
        vars(game).update(
            notes=(*game.notes, *[f"The game is taken {where}."] * bool(pairs)),
            source=self.source,
            source_options=(*self.source_options, *(word for pair in pairs for word in ("--set", pair))),
        )
        left = {name: parameter for name, parameter in self.declared.items() if name not in numbers}
        if not left and not game.has_formulas:
            return game
        return self.of(game, left, [f.xreplace(point) for f in self.nonzero], [truths[each] for each in self.assumed])

    def _allowed(self, name: str, value: object) -> Fraction:
        if name not in self.declared:
            raise unknown("parameter of the game", name, self.declared)
        number = exact_at(name, value)
        if not self.declared[name].allows(number):
            raise InputError(
                f"{name}={exact_text(number)} is outside the game's range, {self.declared[name]}. "
                "Give a value in it, or declare a wider one."
            )
        return number

    def in_numbers(self, subject: str = "this") -> NoReturn:
        if not self.declared:
            raise InputError("this needs rational payoffs. Round those that are irrational.")
        payoffs, chances, discounts = map(_formulas_among, self.formulas.entries())
        only_discounts = set(discounts) - sympy.Tuple(*payoffs, *chances, *self.assumed).free_symbols
        missing = " ".join(
            "--discount FACTOR" if parameter.symbol in only_discounts else f"--set {name}=VALUE"
            for name, parameter in self.declared.items()
        )
        needed = "numbers as payoffs" if payoffs else "numbers as chances" if chances else "a number as the discount"
        keywords = " and ".join(
            keyword for option, keyword in (("--set", "settings="), ("--discount", "discount=")) if option in missing
        )
        raise InputError(
            f"{subject} needs {needed}, and the game has parameters. Add {missing} (in Python, {keywords} of load)."
        )

    @property
    def layout(self) -> Layout:
        return self.formulas.layout

    @property
    def is_symmetric(self) -> bool:
        return self.formulas.is_symmetric

    @property
    def is_one_population(self) -> bool:
        return self.formulas.is_one_population

    @property
    def has_many_starts(self) -> bool:
        return self.formulas.has_many_starts

    def choices(self) -> dict[str, Hashable]:
        return self.formulas.choices()

    def without_horizon(self) -> tuple[AnyGame, list[int]] | None:
        return self.formulas.without_horizon()

    def refusal(self, purpose: str, needed: str) -> InputError:
        return InputError(f"{purpose} needs {needed}, and this is a {self.formulas.form} game with parameters.")

    def profile(self, probabilities: object) -> AnyProfile:
        return self.formulas.profile(probabilities)

    def mirrored(self) -> Self:
        return self.of(self.formulas.mirrored(), self.declared, self.nonzero, self.assumed)

    def _identity(self) -> tuple[Hashable, ...]:
        return self.title, self.players, *map(frozenset, (self.declared.values(), self.nonzero, self.assumed))

    def __eq__(self, other: object) -> bool:
        def canonical(game: GameFamily[AnyGame]) -> AnyGame:
            return game.formulas.with_entries(cache(lambda slot: _number_if_constant(sympy.cancel(slot))))

        return (
            isinstance(other, GameFamily)
            and self._identity() == other._identity()
            and canonical(self) == canonical(other)
        )

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        return f"<GameFamily of {repr(self.formulas)[1:-1]}, in {', '.join(self.declared)}>"


def refuse_many_formulas(count: int) -> None:
    if count > limits.DISTINCT_FORMULAS:
        raise InputError(
            f"a game with parameters is limited to {limits.DISTINCT_FORMULAS:,} different formulas. Use a smaller one."
        )


def _structure(game: AnyGame) -> AnyGame:
    return game.formulas if isinstance(game, GameFamily) else game


def _formulas_among(entries: Iterable[Slot]) -> list[sympy.Expr]:
    return list(dict.fromkeys(slot for slot in entries if not isinstance(slot, Fraction)))


def _symbols(game: AnyGame) -> set[sympy.Symbol]:
    return set(sympy.Tuple(*_formulas_among(chain(*game.entries()))).free_symbols)


def _number_if_constant(slot: Slot) -> Slot:
    return exact(slot, limits.ANSWER_DIGITS) if isinstance(slot, sympy.Rational) else slot


def _bound(relation: sympy.Rel) -> tuple[str, int, Fraction, bool] | None:
    """If it bounds one symbol: its name, 1 from below or -1 from above, the bound, and whether it is excluded."""
    if relation.rel_op == "!=":
        return None
    constant, rest = sympy.expand_mul(relation.gts - relation.lts).as_coeff_Add()
    slope, symbol = rest.as_coeff_Mul()
    if not symbol.is_Symbol:
        return None
    return symbol.name, 1 if slope > 0 else -1, exact(-constant / slope), "=" not in relation.rel_op
