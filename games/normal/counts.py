"""Symmetric games of many players, given by how many opponents take each action."""

import copy
import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from fractions import Fraction
from functools import cached_property
from itertools import combinations_with_replacement, pairwise
from typing import NoReturn, Self, TypeAlias

import numpy as np

from nashcheck.core import limits
from nashcheck.core.arrays import Exact, frozen, is_list
from nashcheck.core.errors import InputError, unknown
from nashcheck.core.numbers import distribution, whole_number
from nashcheck.games.base import Model
from nashcheck.games.entries import Entries, Substitution, entry_array
from nashcheck.games.forms import or_family
from nashcheck.games.layout import DecisionPoint, Layout, Profile
from nashcheck.games.names import names, player_names, refuse_repeats
from nashcheck.games.normal.functions import Payoff, called, listed, returned, takes
from nashcheck.games.normal.game import Game, read_profile

Counts: TypeAlias = tuple[int, ...]


def splits(opponents: int, actions: int) -> Iterator[Counts]:
    """Every way to count the opponents by action, in lexicographic order."""
    for cuts in combinations_with_replacement(range(opponents + 1), actions - 1):
        yield tuple(high - low for low, high in pairwise((0, *cuts, opponents)))


def orderings(counts: Sequence[int]) -> int:
    """The multinomial coefficient: how many joint actions have these counts."""
    return math.factorial(sum(counts)) // math.prod(map(math.factorial, counts))


def _roster(players: int | Iterable[object]) -> tuple[str, ...]:
    given = listed("players", players) if isinstance(players, Iterable) else None
    return player_names(given, whole_number("players", len(given) if given else players, 2, limits.COUNTED_PLAYERS))


def _split_count(players: int, actions: int) -> int:
    if (count := math.comb(players + actions - 2, actions - 1)) * actions > limits.COUNTED_PAYOFFS:
        raise InputError(
            f"{players} players with {actions} actions are past the limit of {limits.COUNTED_PAYOFFS:,} payoffs by "
            "counts. Use fewer of either."
        )
    return count


class _Opponents(dict[Hashable, int]):
    def __missing__(self, action: Hashable) -> NoReturn:
        raise unknown("action", action, list(map(str, self)))


@dataclass(frozen=True, init=False, eq=False, repr=False)
class SymmetricGame(Model[Profile]):
    """An immutable game in which a payoff depends only on one's own action and on how many others take each action.

    It is solved for its symmetric equilibria, and learners play it as one population. `expanded` gives its table.

    Parameters
    ----------
    payoffs
        A row for each own action, with an entry for each of `counts`: the ways to count the opponents by action, in
        lexicographic order. With two actions, entry j is for j opponents who take the first. With sympy's symbols
        among them, the game is a `GameFamily`.
    players
        How many there are, or their names.
    actions, title, comment
        One list of names for everyone; a name; free text that is kept in saved files.

    Examples
    --------
    >>> SymmetricGame([[1, 1, 1], [0, 2, 2]], players=3, actions=["volunteer", "wait"]).counts
    ((0, 2), (1, 1), (2, 0))
    """

    form = "counts"
    payoffs: Exact
    players: tuple[str, ...]
    actions: tuple[str, ...]
    title: str
    comment: str
    notes: tuple[str, ...] = ()
    source: str | None = None

    def __init__(
        self,
        payoffs: object,
        *,
        players: int | Iterable[object],
        actions: Iterable[object] | None = None,
        title: str = "",
        comment: str = "",
    ) -> None:
        array, roster = entry_array("payoffs", payoffs), _roster(players)
        if array.ndim != 2:
            raise InputError(f"payoffs has shape {array.shape}. Give one row of numbers for each action.")
        if array.shape[1] != (needed := _split_count(len(roster), len(array))):
            raise InputError(
                f"payoffs has rows of {array.shape[1]}, but {len(roster) - 1} opponents can be counted over "
                f"{len(array)} actions in {needed} ways. Give a payoff for each."
            )
        labels = names("actions", actions, [str(a + 1) for a in range(len(array))])
        vars(self).update(payoffs=array, players=roster, actions=labels, title=str(title), comment=str(comment))
        if self.has_formulas:
            self._become(or_family(copy.copy(self)))

    @classmethod
    def from_function(
        cls, payoff: Payoff, actions: Iterable[Hashable], players: int | Iterable[object], **labels: str
    ) -> Self:
        """The game in which `payoff(action, others)` is what a player gets.

        Parameters
        ----------
        payoff
            Is given the player's own action, and a dict from every action to how many of the *other* players take it.
            It returns one number.
        actions
            One list for everyone.
        players
            How many there are, the player included, or their names.
        **labels
            `title` and `comment`.

        Examples
        --------
        >>> def dilemma(action, others):
        ...     return 1 if action == "volunteer" else 2 * (others["volunteer"] > 0)
        >>> SymmetricGame.from_function(dilemma, ["volunteer", "wait"], players=100)
        <SymmetricGame '', 100 players, 2 actions>
        """
        own, roster = listed("actions", actions), _roster(players)
        if not all(isinstance(action, Hashable) for action in own):
            raise InputError("actions: give one list for everyone, of names, numbers or tuples.")
        refuse_repeats("actions", list(map(str, own)))
        if len(set(own)) < len(own):
            raise InputError("actions: two of them are equal. Keep one.")
        if not takes(payoff, 2):
            raise InputError("payoff must take the own action and the others' counts, as in payoff(action, others).")
        _split_count(len(roster), len(own))
        rows: list[list[object]] = [[] for _ in own]
        for counts in splits(len(roster) - 1, len(own)):
            for action, row in zip(own, rows, strict=True):
                arguments = (action, _Opponents(zip(own, counts, strict=True)))
                row.append(returned(called(payoff, arguments), arguments))
        return cls(rows, players=roster, actions=own, **labels)

    @classmethod
    def from_game(cls, game: Game) -> Self:
        """A symmetric table, by counts."""
        if not game.is_symmetric:
            raise InputError("the game is not symmetric, so counts of opponents do not describe it.")
        size = game.shape[0]
        cells = [np.repeat(range(size), counts) for counts in splits(len(game.players) - 1, size)]
        rows = game.payoffs[0][:, *np.transpose(cells)]
        return cls(rows, players=game.players, actions=game.actions[0], title=game.title, comment=game.comment)

    def expanded(self) -> Game:
        """The same game as a table, which every command takes."""
        count, size = len(self.players), len(self.actions)
        if count > limits.PLAYERS or count * size**count > limits.PAYOFFS:
            raise InputError(f"the table of {count} players with {size} actions is too large. Use fewer of either.")
        column = {counts: index for index, counts in enumerate(self.counts)}
        tallies = map(Counter, np.ndindex((size,) * (count - 1)))
        own = self.payoffs[:, [column[tuple(tally[a] for a in range(size))] for tally in tallies]]
        labels = {"players": self.players, "title": self.title, "comment": self.comment}
        return Game.symmetric(own.reshape((size,) * count), actions=self.actions, **labels)

    @cached_property
    def counts(self) -> tuple[Counts, ...]:
        """For each column of `payoffs`, how many opponents take each action."""
        return tuple(splits(len(self.players) - 1, len(self.actions)))

    @property
    def is_symmetric(self) -> bool:
        return True

    @property
    def is_one_population(self) -> bool:
        return True

    @cached_property
    def advantages(self) -> Exact:
        """As `Game.advantages`: each payoff minus the best against the same counts."""
        return frozen(self.payoffs - self.payoffs.max(axis=0))

    @cached_property
    def ranges(self) -> tuple[Fraction, ...]:
        """As `Game.ranges`."""
        return (-self.advantages.min() or Fraction(1),) * len(self.players)

    @cached_property
    def layout(self) -> Layout:
        return Layout(tuple(DecisionPoint(k, self.actions) for k in range(len(self.players))))

    def profile(self, rows: object) -> Profile:
        """From one list of probabilities that everyone plays, or one for each player."""
        if is_list(rows) and len(rows) == 1 and is_list(rows[0]):
            rows = rows[0]
        if not is_list(rows) or any(map(is_list, rows)):
            return read_profile("profile", rows, self.players, self.layout.sizes)
        if len(rows) != (size := len(self.actions)):
            raise InputError(f"profile: there are {size} actions. Give a list of {size} probabilities.")
        return (distribution("profile", rows),) * len(self.players)

    def entries(self) -> Entries:
        return Entries(self.payoffs.flat)

    def with_entries(self, change: Substitution) -> Self:
        game = object.__new__(type(self))
        vars(game).update({field.name: getattr(self, field.name) for field in fields(self)})
        vars(game).update(payoffs=frozen(np.frompyfunc(change, 1, 1)(self.payoffs)))
        return game

    def mirrored(self) -> Self:
        order = sorted(range(len(self.counts)), key=lambda column: self.counts[column][::-1])
        return type(self)(self.payoffs[::-1, order], players=self.players, actions=self.actions[::-1])

    def refusal(self, purpose: str, needed: str) -> InputError:
        return InputError(
            f"{purpose} needs {needed}, and this game is given by counts of opponents. With few players, its "
            "expanded() is a table that every command takes."
        )

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, SymmetricGame)
            and (self.title, self.players, self.actions) == (other.title, other.players, other.actions)
            and np.array_equal(self.payoffs, other.payoffs)
        )

    def __hash__(self) -> int:
        return hash((self.title, self.players, self.actions))

    def __repr__(self) -> str:
        return f"<SymmetricGame {self.title!r}, {len(self.players)} players, {len(self.actions)} actions>"
