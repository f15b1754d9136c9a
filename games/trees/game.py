"""Games in extensive form, with exact chances and payoffs."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from operator import itemgetter
from typing import Any, Self

import numpy as np

from nashcheck.core import limits
from nashcheck.core.arrays import frozen, is_list
from nashcheck.core.errors import InputError, quoted, unknown
from nashcheck.core.numbers import distribution
from nashcheck.games.base import Model
from nashcheck.games.entries import Entries, Substitution
from nashcheck.games.forms import or_family
from nashcheck.games.layout import Behaviour, DecisionPoint, TreeLayout
from nashcheck.games.names import names, refuse_repeats
from nashcheck.games.normal.game import Game
from nashcheck.games.trees.bayesian import bayesian
from nashcheck.games.trees.building import walk
from nashcheck.games.trees.nodes import Codes, End, InformationSet, Lottery, Node, interned, links
from nashcheck.games.trees.reduced_form import ReducedForm
from nashcheck.games.trees.sequence_form import SequenceForm


@dataclass(frozen=True, init=False, eq=False, repr=False)
class TreeGame(Model[Behaviour]):
    """An immutable game tree with chance, information sets and perfect recall. Everyone maximises.

    A profile gives the probabilities of the actions at each information set, by the set's name. `nodes` lists the
    tree in preorder: a node, then all that follows its first action, and so on. No method recurses.

    Parameters
    ----------
    root
        A `Decision`, a `Chance`, or where play ends, a list with each player's payoff. With sympy's symbols in payoffs
        or chances, here or in any builder below, the game is a `GameFamily`.
    players, title
        Names. A `Decision` gives its player by one of these names, or by a number from 0.
    comment
        Free text that is kept in saved files. It plays no part in comparing games.
    notes
        Sentences that every output repeats.

    Examples
    --------
    >>> from nashcheck import Decision
    >>> incumbent = Decision(1, {"fight": [-1, -1], "yield": [1, 1]}, "entered")
    >>> TreeGame(Decision(0, {"out": [0, 2], "in": incumbent}, "start"), title="Entry")
    <TreeGame 'Entry', 5 nodes, 2 information sets>
    """

    form = "tree"
    # Each node that differs from the others, in the order of `nodes`; and for each of `nodes`, its index there.
    distinct_nodes: tuple[Node, ...]
    codes: Codes
    # The names of the nodes that have one, by index. They play no part in comparing games.
    labels: Mapping[int, str]
    # Player by player, each in the order in which `nodes` first has them: so a set comes after those that lead to it.
    information_sets: tuple[InformationSet, ...]
    sequence_form: SequenceForm
    players: tuple[str, ...]
    title: str
    comment: str
    notes: tuple[str, ...]
    source: str | None = None
    # From OpenSpiel: for each set's name, one of its states. The set's actions are that state's `legal_actions()`.
    keys: Mapping[str, Hashable] | None = None

    def __init__(
        self,
        root: object,
        *,
        players: Iterable[object] | None = None,
        title: str = "",
        comment: str = "",
        notes: Iterable[str] = (),
    ) -> None:
        built = self.explore(root, lambda node: node, players=players, title=title, comment=comment, notes=notes)
        self._become(built)

    @classmethod
    def explore(
        cls, start: Any, expand: Callable[[Any], Any], *, players: Iterable[object] | None = None, **labels: Any
    ) -> Self:
        """The tree that grows from the rules of a game.

        Parameters
        ----------
        start
            The first position: any object.
        expand
            Is given a position. It returns a `Decision` or a `Chance` whose branches lead to further positions, or
            where play ends, a list with each player's payoff.
        players
            Their names.
        **labels
            `title`, `comment` and `notes`.

        Examples
        --------
        >>> from nashcheck import Decision
        >>> def nim(position):
        ...     left, turn = position
        ...     moves = {take: (left - take, 1 - turn) for take in (1, 2) if take <= left}
        ...     return Decision(turn, moves) if left else [[-1, 1], [1, -1]][turn]
        >>> TreeGame.explore((4, 0), nim, title="Nim")
        <TreeGame 'Nim', 12 nodes, 7 information sets>
        """
        listed = None if players is None else [str(name) for name in players]
        return or_family(cls.from_nodes(walk(start, expand, listed), players=listed, **labels))

    @classmethod
    def bayesian(cls, types: object, prior: object, actions: object, payoff: object, **labels: Any) -> Self:
        """The game in which chance draws everyone's type, and all then move at once, knowing only their own.

        An information set is named by its player and type, as in "player 1: weak". Types with probability 0 are left
        out, with a note.

        Parameters
        ----------
        types
            A list for each player, or a dict from the players' names to those.
        prior
            For independent types, a list of probabilities for each player. Or their joint distribution: a table with
            an axis for each player, or a dict by tuples of types that may omit zeros.
        actions
            For each player, in order or by name: a list, or a dict from their types to lists.
        payoff
            A function of the tuple of types and the tuple of actions, which returns each player's payoff. Or a dict
            from tuples of types to a `Game`, or to its payoffs.
        **labels
            `title`, `comment` and `notes`.

        Examples
        --------
        >>> def first_price(values, bids):
        ...     return [(value - bid) * (bid == max(bids)) / bids.count(bid) for value, bid in zip(values, bids)]
        >>> auction = TreeGame.bayesian([[1, 3]] * 2, [[0.5, 0.5]] * 2, [range(3)] * 2, first_price)
        >>> [each.name for each in auction.information_sets]
        ['player 1: 1', 'player 1: 3', 'player 2: 1', 'player 2: 3']
        """
        nodes, players, notes = bayesian(types, prior, actions, payoff)
        return or_family(cls.from_nodes(nodes, players=players, notes=[*labels.pop("notes", ()), *notes], **labels))

    @classmethod
    def from_nodes(cls, nodes: Iterable[Node], **labels: Any) -> Self:
        """From exact nodes in preorder. A name that the sets of two players share gets the player's put before it."""
        return cls.from_codes(*interned(nodes), **labels)

    @classmethod
    def from_codes(
        cls,
        distinct: Sequence[Node],
        codes: Codes,
        *,
        players: Iterable[object] | None = None,
        labels: Mapping[int, str] | None = None,
        title: str = "",
        comment: str = "",
        notes: Iterable[str] = (),
    ) -> Self:
        """The same, from what `interned` returns. `labels` has the names of nodes, by their indices."""
        linked = links(distinct, codes)
        everyone = _players(distinct, codes, players)
        distinct = _named_apart(distinct, everyone)
        sets = tuple(sorted((node for node in distinct if isinstance(node, InformationSet)), key=itemgetter(0)))
        game = cls.__new__(cls)
        vars(game).update(
            distinct_nodes=tuple(distinct),
            codes=frozen(codes),
            labels=dict(labels or {}),
            information_sets=sets,
            sequence_form=SequenceForm(distinct, codes, linked, sets, everyone),
            players=everyone,
            title=str(title),
            comment=str(comment),
            notes=tuple(notes),
        )
        return game

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        return tuple(np.fromiter(self.distinct_nodes, object, len(self.distinct_nodes))[self.codes].tolist())

    @cached_property
    def parents(self) -> tuple[int, ...]:
        """Each node's. The root has -1."""
        return tuple(self.sequence_form.parents.tolist())

    @cached_property
    def moves(self) -> tuple[int, ...]:
        """For each node, which of its parent's actions leads to it. The root has 0."""
        return tuple(self.sequence_form.moves.tolist())

    @property
    def is_large(self) -> bool:
        return len(self.codes) > limits.EXACT_NODES

    @cached_property
    def layout(self) -> TreeLayout:
        points = tuple(DecisionPoint(player, actions, name) for player, name, actions in self.information_sets)
        return TreeLayout(points, self.sequence_form.before)

    @cached_property
    def is_constant_sum(self) -> bool:
        return len({sum(end.payoffs) for end in self.distinct_nodes if isinstance(end, End)}) == 1

    @property
    def reduced_form(self) -> ReducedForm:
        return ReducedForm(self.sequence_form, self.information_sets, self.players)

    def normal_form(self) -> Game:
        """The reduced normal form. A strategy is named by its actions, at the sets that it does not itself rule out.

        Examples
        --------
        >>> import nashcheck
        >>> nashcheck.load("centipede").normal_form().actions[0]
        ('take', 'pass, take', 'pass, pass, take', 'pass, pass, pass')
        """
        return self.reduced_form.game(self.title)

    def profile(self, behaviour: object) -> Behaviour:
        """An exact profile from probabilities by information set: a list, or a dict by action that may omit zeros.

        A set with one action may be left out.
        """
        if not isinstance(behaviour, Mapping):
            raise InputError('profile: give the probabilities by information set, as in {"start": [0.5, 0.5]}.')
        for name in behaviour:
            if name not in self.layout.states:
                raise unknown("information set in the profile", name, self.layout.states)
        return {each.name: _strategy(each, behaviour.get(each.name)) for each in self.information_sets}

    def choices(self) -> dict[str, Hashable]:
        return {name: self.keys[name] if self.keys else name for name in super().choices()}

    def refusal(self, purpose: str, needed: str) -> InputError:
        advice = " Give it the reduced normal form: nashcheck.load(GAME).normal_form()." * ("matrix" in needed)
        return InputError(f"{purpose} needs {needed}, and this is a tree.{advice}")

    def entries(self) -> Entries:
        return Entries(
            (payoff for node in self.distinct_nodes if isinstance(node, End) for payoff in node.payoffs),
            (chance for node in self.distinct_nodes if isinstance(node, Lottery) for chance in node.probabilities),
        )

    def with_entries(self, change: Substitution) -> Self:
        def changed(node: Node) -> Node:
            if isinstance(node, Lottery):
                return Lottery(node.actions, tuple(map(change, node.probabilities)))
            return End(tuple(map(change, node.payoffs))) if isinstance(node, End) else node

        kept = {name: getattr(self, name) for name in ("players", "labels", "title", "comment", "notes")}
        distinct, codes = interned(map(changed, self.distinct_nodes))
        return self.from_codes(distinct, codes[self.codes], **kept)

    def mirrored(self) -> Self:
        """The sets keep their names, though `information_sets` lists them in another order."""
        self.sequence_form.refuse_large("mirroring")
        children: list[list[int]] = [[] for _ in self.nodes]
        for index, parent in enumerate(self.parents[1:], 1):
            children[parent].append(index)
        nodes, waiting = list[Node](), [0]
        while waiting:
            node = self.nodes[index := waiting.pop()]
            if isinstance(node, InformationSet):
                nodes.append(node._replace(actions=node.actions[::-1]))
                waiting += children[index]
            else:
                nodes.append(node)
                waiting += children[index][::-1]
        return self.from_nodes(nodes, players=self.players)

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, TreeGame)
            and (self.title, self.players, self.distinct_nodes) == (other.title, other.players, other.distinct_nodes)
            and np.array_equal(self.codes, other.codes)
        )

    def __hash__(self) -> int:
        return hash((self.title, self.players, len(self.codes)))

    def __repr__(self) -> str:
        return f"<TreeGame {self.title!r}, {len(self.codes):,} nodes, {len(self.information_sets):,} information sets>"


def _players(distinct: Sequence[Node], codes: Codes, given: Iterable[object] | None) -> tuple[str, ...]:
    counts = {len(node.payoffs) for node in distinct if isinstance(node, End)}
    if len(counts) > 1:
        raise InputError(f"one end has {min(counts)} payoffs and another {max(counts)}. Give one for each player.")
    if not 1 <= (count := counts.pop()) <= limits.PLAYERS:
        raise InputError(f"the ends have {count} payoffs. Give one for each of 1 to {limits.PLAYERS} players.")
    if count * len(codes) > limits.NODES_TIMES_PLAYERS:
        most = limits.NODES_TIMES_PLAYERS // count
        raise InputError(f"the tree is past the limit of {most:,} nodes for {count} players. Use a smaller game.")
    players = names("players", given, [f"player {k + 1}" for k in range(count)])
    refuse_repeats("players", players)
    return players


def _named_apart(distinct: Sequence[Node], players: Sequence[str]) -> list[Node]:
    """The same nodes, with each information set under a name that no other has."""
    sets = [node for node in distinct if isinstance(node, InformationSet)]
    for player, name, actions in sets:
        if not 0 <= player < len(players):
            raise InputError(f"{_place(name)}: there is no player {player}. Count the {len(players)} players from 0.")
        if len(set(actions)) < len(actions):
            refuse_repeats(f"the actions of {_place(name)}", actions)
    if len(uses := Counter(each.name for each in sets)) == len(sets):
        return list(distinct)
    first: dict[tuple[int, str], InformationSet] = {}
    for each in sets:
        if (other := first.setdefault(each[:2], each)) != each:
            raise InputError(
                f"{_place(each.name)}: one node has the actions {quoted(other.actions)} and another "
                f"{quoted(each.actions)}. Give all its nodes the same actions, in the same order."
            )
    renamed = [
        node._replace(name=f"{players[node.player]}: {node.name}")
        if isinstance(node, InformationSet) and uses[node.name] > 1
        else node
        for node in distinct
    ]
    refuse_repeats("information sets", [node.name for node in renamed if isinstance(node, InformationSet)])
    return renamed


def _place(name: str) -> str:
    return f"information set {quoted(name)}"


def _strategy(at: InformationSet, given: object) -> tuple[Fraction, ...]:
    place = f"profile[{at.name!r}]"
    if given is None:
        if len(at.actions) > 1:
            raise InputError(f"profile: the information set {quoted(at.name)} is missing. Give its probabilities.")
        given = [1]
    if isinstance(given, Mapping):
        for action in given:
            if str(action) not in at.actions:
                raise unknown(f"action in {place}", action, at.actions)
        by_name = {str(action): chance for action, chance in given.items()}
        given = [by_name.get(action, 0) for action in at.actions]
    if not is_list(given) or len(given) != len(at.actions):
        raise InputError(f"{place}: it has {len(at.actions)} actions. Give a list of {len(at.actions)} probabilities.")
    return distribution(place, given)
