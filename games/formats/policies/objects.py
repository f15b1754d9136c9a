"""Policies that go by names, as nested lists of numbers: dicts, functions of the state and OpenSpiel's policies."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from itertools import chain
from typing import Any, TypeAlias

import numpy as np

from nashcheck.core.arrays import is_list, untensored
from nashcheck.core.errors import InputError, quoted, unknown
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.openspiel.play import SpielGame, SpielState
from nashcheck.games.formats.policies.arrays import as_array
from nashcheck.games.formats.policies.checkpoints import MisfitError, as_floats, point_name
from nashcheck.games.formats.policies.slots import slots_of
from nashcheck.games.layout import DecisionPoint
from nashcheck.games.trees.game import TreeGame

# Numbers alone, and the axes that they may have, given how they were named. It is empty if they were not.
Resolved: TypeAlias = tuple[Any, frozenset[str]]
_ANY_AXES, _STATES, _STATES_AND_PLAYERS = frozenset[str](), frozenset(["states"]), frozenset(["states × players"])
_NAMELESS = {list, tuple, np.ndarray, float, int, str, Fraction}


def is_uniform(source: object) -> bool:
    return isinstance(source, str) and source.strip().lower() == "uniform"


def _is_named(source: object) -> bool:
    return isinstance(source, Mapping) or callable(source) or _is_spiel_policy(source)


class NameResolver:
    """Names are matched exactly. In a run, the outermost list is always one of steps."""

    def __init__(self, game: AnyGame, *, is_run: bool = False) -> None:
        self.game, self.layout, self.is_run = game, game.layout, is_run
        # For a tree from OpenSpiel, one of its states in each information set.
        self.spiel_states: Mapping[str, SpielState] = (game.keys if isinstance(game, TreeGame) else None) or {}
        self.widest = slots_of(game).widest if self.layout.is_shared or game.pads_actions else 0

    @cached_property
    def choices(self) -> dict[str, Hashable]:
        return self.game.choices()

    def resolved(self, source: object, depth: int = 0) -> Resolved:
        source, states = self.game.uniform() if is_uniform(source) else source, self.layout.states
        if isinstance(source, Mapping) and source.keys() == set(self.game.players) and source.keys() - states.keys():
            return self._by_player([source[player] for player in self.game.players], depth)
        if _is_named(source) and (states or not isinstance(source, Mapping)):
            return self._by_state(source)
        if not isinstance(source, list | tuple) or depth == 2 or _is_nameless(source):
            return source, _ANY_AXES
        is_ambiguous = not self.layout.is_shared and len(source) == len(self.game.players) > 1
        if is_ambiguous and all(map(_is_named, source)) and (depth or (not self.is_run and self._are_seats(source))):
            return self._by_player(source, depth)
        parts, inner = [], set[str]()
        for index, entry in enumerate(source):
            try:
                numbers, axes = self.resolved(entry, depth + 1)
            except InputError as error:
                raise type(error)(f"entry {index} of the list: {error}") from error.__cause__
            parts.append(numbers)
            inner |= axes
        _refuse_views(source, parts)
        outers = ("checkpoints", "players") if self.layout.is_shared else ("checkpoints",)
        return parts, frozenset(f"{outer} × {axes}" for axes in inner for outer in outers)

    def _are_seats(self, policies: Sequence[object]) -> bool:
        """Whether as many policies as a tree has players are one for each of those, rather than checkpoints.

        A function or a policy of OpenSpiel answers for every seat, though it may be meant for one. A dict may too,
        if it leaves the other seats uniform.
        """
        trained = {}  # For each policy that covers the game, the players whom it does not leave uniform.
        for k, policy in enumerate(policies):
            with suppress(InputError):
                rows = zip(self.layout.points, self.resolved(policy, 1)[0], strict=False)
                trained[k] = {point.player for point, row in rows if np.ptp(as_floats(as_array(row)))}
        if not trained:
            return True
        are_profiles = all(isinstance(p, Mapping) and not any(map(_is_spiel_row, p.values())) for p in policies)
        # Two may well be a trained player and a random one.
        grow_from_uniform = len(trained) == len(policies) > 2 and [k for k in trained if not trained[k]] == [0]
        if (are_profiles or grow_from_uniform) and not (
            any(trained.values()) and all(trained[k] <= {k} for k in trained)
        ):
            return False
        count, names = len(policies), ", ".join(map(repr, self.game.players))
        raise InputError(
            f"the {count} policies may be one for each player, or {count} checkpoints. For the first, give a dict by "
            f"the names {names}. For the second, give [[p] * {count} for p in policies]."
        )

    def _by_player(self, policies: Sequence[object], depth: int) -> Resolved:
        layout = self.layout
        if not layout.is_shared and all(map(_is_named, policies)):
            return [row for k, own in enumerate(policies) for row in self._by_state(own, k)[0]], _STATES
        parts = [
            self.strategy(layout.points[k], own)
            if isinstance(own, Mapping) and not layout.states
            else self.resolved(own, depth + 1)[0]
            for k, own in enumerate(policies)
        ]
        states = " × states" * bool(layout.states)
        return parts, frozenset([f"players{states}", f"players × checkpoints{states}"])

    def _by_state(self, policy: Any, player: int | None = None) -> Resolved:
        if _is_spiel_policy(policy):
            policy = table_or_function(policy, self.spiel_states)
        states, noun = self.layout.states, self.layout.noun
        if not states:
            raise InputError("this game has no states to give a function. Give the probabilities themselves.")
        if player is not None:
            states = {state: points for state, points in states.items() if points[0].player == player}
        wanted = [state for state in self.choices if state in states]
        given = self._looked_up(policy) if isinstance(policy, Mapping) else {p: self._asked(policy, p) for p in wanted}
        for missing in (state for state in wanted if state not in given):
            raise InputError(f"the {noun} {quoted(missing)} is missing. Give every one in which someone has a choice.")
        if not self.layout.is_shared:
            rows = (self.strategy(own[0], given[p]) if p in self.choices else [1.0] for p, own in states.items())
            return list(rows), _STATES
        first = untensored(given[wanted[0]]) if wanted else None
        if is_list(first) and len(first) and not (is_list(untensored(first[0])) or isinstance(first[0], Mapping)):
            return [given[state] if state in self.choices else [1.0] for state in states], _STATES
        return [self._in_state(state, given.get(state)) for state in states], _STATES_AND_PLAYERS

    def _looked_up(self, table: Mapping[Any, object]) -> Mapping[str, object]:
        """By the game's names. A table may also go by the user's own states, or by OpenSpiel's information states."""
        states = self.layout.states
        if table.keys() <= states.keys():
            return table
        if self.spiel_states:
            # Where two players' information states read alike, the sets' names have the player's before them.
            keys: Mapping[str, Hashable] = {name: information_state(at) for name, at in self.spiel_states.items()}
        else:
            keys = {name: name if name in table else self.choices.get(name, name) for name in states}
        known = set(keys.values())
        for stranger in (key for key in table if key not in known):
            if not (self.spiel_states or self.layout.is_shared) and _is_spiel_row(table[stranger]):
                raise _foreign_policy(table)
            raise MisfitError(str(unknown(self.layout.noun, stranger, states)))
        return {name: table[key] for name, key in keys.items() if key in table}

    def _asked(self, function: Callable[[Hashable], object], state: str) -> object:
        try:
            return function(self.spiel_states[state].clone() if self.spiel_states else self.choices[state])
        except Exception as error:
            raise InputError(
                f"at the {self.layout.noun} {quoted(state)}, the policy raised {type(error).__name__}: "
                f"{str(error).removesuffix('.')}. Give one that covers this game."
            ) from error

    def _in_state(self, state: str, rows: object) -> list[Sequence[object]]:
        points, rows = self.layout.states[state], untensored(rows)
        try:
            if not is_list(rows) or len(rows) != len(points):
                raise InputError(
                    f"in the state {quoted(state)}, give a row of probabilities for each of {len(points)} players."
                )
            return list(map(self.strategy, points, rows))
        except InputError:
            if state in self.choices:
                raise
            return [[1.0]] * len(points)

    def strategy(self, point: DecisionPoint, given: Any) -> Sequence[object]:
        """From a list, or by action, where zeros may be left out. For OpenSpiel's games its action numbers do too."""
        size = len(point.actions)
        if type(given) is list and len(given) == size and type(given[0]) in (float, str, int):
            return given
        state, given = self.spiel_states.get(point.place or ""), untensored(given)
        if _is_spiel_row(given):
            if len(pairs := dict(list(given))) < len(given):
                raise InputError(f"{point_name(self.game, point)}: an action is given twice. Keep one.")
            given = {int(a) if isinstance(a, float) and a.is_integer() else a: p for a, p in pairs.items()}
        elif is_list(given) and size <= len(given) <= max(size, self.widest):
            return list(given)
        elif is_list(given) and state is not None and len(given) == state.num_distinct_actions():
            given = dict(enumerate(given))
        if not isinstance(given, Mapping):
            lack = ", and a probability is missing" * (is_list(given) and len(given) < size)
            raise InputError(f"{point_name(self.game, point)} has {size} actions{lack}. Give {size} probabilities.")
        by_number = state is not None and not given.keys() <= set(point.actions)
        by_number = by_number and all(str(action).isdigit() for action in given)
        known = list(map(str, state.legal_actions())) if state is not None and by_number else point.actions
        chances = {str(action): chance for action, chance in given.items()}
        for action, chance in chances.items():
            # OpenSpiel's tables list the illegal actions too.
            if action not in known and not (by_number and _is_zero(chance)):
                raise InputError(f"{point_name(self.game, point)}: {unknown('action', action, known)}")
        return [chances.get(action, 0.0) for action in known]


def _is_nameless(entries: Sequence[Any]) -> bool:
    """Quickly, for a long log of plain lists."""
    kinds = set(map(type, entries))
    if kinds <= {list, tuple}:
        return set(map(type, chain.from_iterable(entries))) <= _NAMELESS
    return kinds <= _NAMELESS - {list, tuple, str}


def _is_zero(chance: Any) -> bool:
    with suppress(TypeError, ValueError):
        return float(chance) == 0
    return False


def _is_spiel_policy(policy: object) -> bool:
    return hasattr(policy, "action_probabilities")


def _is_spiel_row(row: object) -> bool:
    """A row of OpenSpiel's tables: (action, probability), for each action."""
    return is_list(row) and len(row) > 0 and all(is_list(p) and len(p) == 2 and np.isscalar(p[0]) for p in row)


def table_or_function(policy: Any, states: Mapping[str, SpielState]) -> Any:
    if not states:
        raise _foreign_policy(policy)
    ours, theirs = next(iter(states.values())).get_game(), getattr(policy, "game", None)
    if hasattr(theirs, "get_type") and _identity(ours) != _identity(theirs):
        raise InputError(f"the policy is for OpenSpiel's {theirs}, and the game is {ours}. Load openspiel:{theirs}.")
    return policy.policy_table() if hasattr(policy, "policy_table") else policy.action_probabilities


def _foreign_policy(policy: object) -> InputError:
    theirs = getattr(policy, "game", None)
    name = str(theirs).removesuffix("()") if hasattr(theirs, "get_type") else "NAME, such as openspiel:kuhn_poker"
    return InputError(
        "an OpenSpiel policy goes by OpenSpiel's information states and action numbers, so it needs a tree that comes "
        f"straight from there. Give the game as openspiel:{name}."
    )


def _identity(game: SpielGame) -> tuple[str, str]:
    return game.get_type().short_name, repr(sorted(game.get_parameters().items()))


def information_state(state: SpielState) -> str:
    has_strings = state.get_game().get_type().provides_information_state_string
    return str(state.information_state_string() if has_strings else state.history_str())


def _refuse_views(policies: Sequence[object], profiles: Sequence[object]) -> None:
    """A solver hands out the table that it goes on changing, or a view of it. All of those show its last policy."""
    last: dict[object, int] = {}
    for index, policy in enumerate(policies):
        if _is_spiel_policy(policy):
            is_table = hasattr(policy, "policy_table") or hasattr(policy, "action_probability_array")
            key = id(policy) if is_table else type(policy)
            if key in last and profiles[last[key]] == profiles[index]:
                raise InputError(
                    f"entries {last[key]} and {index} are the same policy, and seem to be views that change with their "
                    "solver. Keep a copy at each step: solver.tabular_average_policy() from pyspiel, or "
                    "solver.average_policy().to_tabular() from OpenSpiel's Python solvers."
                )
            last[key] = index
