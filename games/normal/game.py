"""Games in normal form, with exact payoffs."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

import numpy as np

from nashcheck.core.arrays import Exact, frozen, is_list
from nashcheck.core.errors import InputError
from nashcheck.core.numbers import distribution
from nashcheck.games.base import AnyGame, Model
from nashcheck.games.entries import Entries, Substitution, entry_array
from nashcheck.games.forms import or_family
from nashcheck.games.layout import DecisionPoint, Layout, Profile
from nashcheck.games.names import action_names, player_names
from nashcheck.games.normal.functions import Payoff, tabulated
from nashcheck.games.normal.matches import Matches
from nashcheck.games.normal.whole import WholeTable, machine_numbers, whole_tables


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Game(Model[Profile]):
    """An immutable game. `payoffs[k][a1]...[aN]` is what player k gets, and everyone maximises.

    Parameters
    ----------
    payoffs
        One array for each player, with an axis for each player. Floats are read as the fractions that they stand for.
        With sympy's symbols among them, here or in any builder below, the game is a `ParametricGame`.
    players, actions, title
        Names; `actions` has a list for each player.
    comment
        Free text that is kept in saved files. It plays no part in comparing games.
    notes
        Sentences that every output repeats.

    Examples
    --------
    >>> Game([[[3, 0], [5, 1]], [[3, 5], [0, 1]]], actions=[["C", "D"], ["C", "D"]]).shape
    (2, 2)
    """

    form = "matrix"
    players: tuple[str, ...]
    actions: tuple[tuple[str, ...], ...]
    title: str
    comment: str
    notes: tuple[str, ...]
    # The payoffs as Fractions, or as the `machine_numbers` that were given.
    _numbers: Exact
    source: str | None = None
    # If the payoffs are averages of single results, those, with each cell's `counts` and `spreads`.
    matches: Matches | None = None

    def __init__(
        self,
        payoffs: object,
        *,
        players: Iterable[object] | None = None,
        actions: Sequence[Iterable[object]] | None = None,
        title: str = "",
        comment: str = "",
        notes: Iterable[str] = (),
    ) -> None:
        array = _numbers_of("payoffs", payoffs)
        if array.ndim < 2 or array.ndim != len(array) + 1:
            raise InputError(
                f"payoffs has shape {array.shape}, but N players need N arrays with N axes each. Give one array for "
                "each player, such as [A, B]; for the single matrix of a zero-sum game, give [A, -A]."
            )
        vars(self).update(
            _numbers=array,
            players=player_names(players, len(array)),
            actions=action_names("actions", actions, array.shape[1:]),
            title=str(title),
            comment=str(comment),
            notes=tuple(notes),
        )
        if array.dtype == object and self.has_formulas:
            self._become(or_family(copy.copy(self)))

    @classmethod
    def zero_sum(cls, matrix: object, **labels: Any) -> "Game":
        """The two-player game in which the column player pays `matrix` to the row player."""
        array = _numbers_of("matrix", matrix)
        if array.ndim != 2:
            raise InputError(f"matrix has shape {array.shape}. Give a table with rows and columns.")
        return cls([array, -array], **labels)

    @classmethod
    def symmetric(cls, matrix: object, *, actions: Iterable[object] | None = None, **labels: Any) -> "Game":
        """The game in which everyone is paid as the first player is by `matrix`, which has an axis for each player."""
        array = entry_array("matrix", matrix)
        if array.ndim < 2 or len(set(array.shape)) != 1:
            raise InputError(f"matrix has shape {array.shape}. A symmetric game needs a square one.")
        shared = None if actions is None else [list(actions)] * array.ndim
        game = cls([array.swapaxes(0, k) for k in range(array.ndim)], actions=shared, **labels)
        if not game.is_symmetric:
            raise InputError("matrix depends on the order of the opponents. In a symmetric game it must not.")
        return game

    @classmethod
    def from_function(
        cls,
        payoff: Payoff | Sequence[Payoff],
        actions: Iterable[object],
        players: int | Iterable[object] | None = None,
        **labels: Any,
    ) -> "Game":
        """The game whose payoffs are `payoff(a1, ..., aN)`, for every choice of an action by each player.

        Parameters
        ----------
        payoff
            Is given the actions themselves, one for each player; if it takes a single argument, a tuple of them.
            It returns a payoff for each player. Or it returns one number, the first player's, and the game is
            symmetric. A list of functions, one for each player, will do too.
        actions
            A list for each player, a dict from the players' names to those, or one list for everyone.
            An action is any object, and `str` gives its name.
        players
            How many there are, or their names. With one list of actions, it is as many as `payoff` takes, or 2.
        **labels
            `title`, `comment` and `notes`.

        Examples
        --------
        >>> Game.from_function(lambda own, other: own * (12 - own - other), range(7)).is_symmetric
        True
        >>> Game.from_function(lambda a, b, c: (a * b, b - c, a + c), [[0, 1], [1, 2, 3], [4, 5]]).shape
        (2, 3, 2)
        """
        table = tabulated(payoff, actions, players)
        return cls(table.payoffs, players=table.players, actions=table.actions, **labels)

    @cached_property
    def payoffs(self) -> Exact:
        """A read-only array of Fractions."""
        return self.payoffs_at(...)

    def payoffs_at(self, index: Any) -> Exact:
        """`payoffs[index]`, of one axis or more, without making a Fraction of any other cell."""
        part = self._numbers[index]
        return part if part.dtype == object else entry_array("payoffs", part)

    @cached_property
    def whole_payoffs(self) -> list[WholeTable]:
        return whole_tables(self._numbers)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """How many actions each player has."""
        return tuple(self._numbers.shape[1:])

    @cached_property
    def is_constant_sum(self) -> bool:
        if self._numbers.dtype == np.int64:
            return not np.ptp(self._numbers.sum(axis=0))
        if self._numbers.dtype == float:
            # Each float is within one rounding of its number, so most games are told by their first and last cells.
            first, last = self._numbers.reshape(len(self.players), -1)[:, [0, -1]].T.tolist()
            if abs(sum(first) - sum(last)) > 1e-12 * sum(map(abs, first + last)) + 1e-300:
                return False
        totals = (sum(cell) for cell in zip(*(table.flat for table in self.payoffs), strict=True))
        first = next(totals)
        return all(total == first for total in totals)

    @cached_property
    def is_symmetric(self) -> bool:
        return len(set(self.shape)) == 1 and all(np.array_equal(a, b) for a, b in equal_under_symmetry(self.payoffs))

    @cached_property
    def advantages(self) -> Exact:
        """Each payoff minus the best that the player could get against the same opponents.

        These have the same equilibria and gaps as the payoffs, without any offset that would drown them in floats.
        """
        return frozen(np.stack([table - table.max(axis=k, keepdims=True) for k, table in enumerate(self.payoffs)]))

    @cached_property
    def positive_integers(self) -> tuple[Exact, ...]:
        """For each player, payoffs with the same best responses that are integers of at least 1.

        They are int64 where that is safe for sums and differences; products need `tolist` or `astype(object)`.
        """
        tables = self._numbers
        if tables.dtype != np.int64:
            tables = np.array([own.numerators for own in self.whole_payoffs], dtype=object).reshape(tables.shape)
        return tuple(frozen(table - table.min(axis=k, keepdims=True) + 1) for k, table in enumerate(tables))

    @cached_property
    def ranges(self) -> tuple[Fraction, ...]:
        """Each player's payoff range: the most that their own choice can change their payoff (1 if it never does)."""
        return tuple(-table.min() or Fraction(1) for table in self.advantages)

    @cached_property
    def layout(self) -> Layout:
        return Layout(tuple(map(DecisionPoint, range(len(self.players)), self.actions)))

    def profile(self, rows: object) -> Profile:
        """Exact mixed strategies from one list of probabilities for each player."""
        return read_profile("profile", rows, self.players, self.shape)

    def estimated_from(self, matches: Matches) -> Self:
        game = copy.copy(self)
        vars(game).update(matches=matches, notes=(*self.notes[:1], matches.note, *self.notes[1:]))
        return game

    def without_matches(self) -> Self:
        """For a file that cannot hold them. Its comment then says that the game is an estimate."""
        game = copy.copy(self)
        vars(game).update(matches=None, comment=f"{self.estimate}\n{self.comment}".strip())
        return game if self.matches else self

    def entries(self) -> Entries:
        return Entries(self.payoffs.flat)

    def with_entries(self, change: Substitution) -> Self:
        game, payoffs = object.__new__(type(self)), frozen(np.frompyfunc(change, 1, 1)(self.payoffs))
        vars(game).update({field.name: getattr(self, field.name) for field in fields(self)})
        vars(game).update(_numbers=payoffs)
        return game

    def mirrored(self) -> Self:
        flipped = np.flip(self.payoffs, tuple(range(1, self.payoffs.ndim)))
        return type(self)(flipped, actions=[names[::-1] for names in self.actions])

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Game)
            and (self.title, self.players, self.actions) == (other.title, other.players, other.actions)
            and np.array_equal(self.payoffs, other.payoffs)
        )

    def __hash__(self) -> int:
        return hash((self.title, self.players, self.actions))

    def __repr__(self) -> str:
        return f"<Game {self.title!r}, {'x'.join(map(str, self.shape))}>"


def _numbers_of(place: str, nested: object) -> Exact:
    return entry_array(place, nested) if (array := machine_numbers(nested)) is None else array


def equal_under_symmetry(payoffs: Exact) -> Iterator[tuple[Exact, Exact]]:
    """Everyone is paid as the first player is, to whom the order of the opponents does not matter."""
    for k in range(1, len(payoffs)):
        yield payoffs[k], payoffs[0].swapaxes(0, k)
        yield payoffs[0], payoffs[0].swapaxes(1, k)


def read_profile(place: str, rows: object, players: Sequence[str], shape: Sequence[int]) -> Profile:
    if not is_list(rows) or len(rows) != len(shape):
        raise InputError(f"{place}: give one list of probabilities for each of the {len(shape)} players.")
    for k, (row, count) in enumerate(zip(rows, shape, strict=True)):
        if not is_list(row) or len(row) != count:
            raise InputError(f"{place}[{k}]: {players[k]} has {count} actions. Give a list of {count} probabilities.")
    return tuple(distribution(f"{place}[{k}]", row) for k, row in enumerate(rows))


def as_matrix_game(game: AnyGame, purpose: str) -> Game:
    """The game itself, or an InputError that says what the `purpose` needs."""
    if not isinstance(numeric := game.in_numbers(), Game):
        raise numeric.refusal(purpose, "a matrix game")
    return numeric
