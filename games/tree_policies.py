"""The ways to give a policy in a tree, OpenSpiel's among them, as lists of probabilities by information set.

Names are matched exactly. What is no such policy is left as it is, for the readers of arrays and files.
"""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from nashcheck.core.arrays import is_list, untensored
from nashcheck.core.errors import InputError, quoted, unknown
from nashcheck.games.base import foreign_policy, is_openspiel_policy
from nashcheck.games.tree_nodes import InformationSet


class Policies:
    """`states` has one of OpenSpiel's for each set's name, if the game is from there."""

    def __init__(
        self, sets: Sequence[InformationSet], players: Sequence[str], states: Mapping[str, Hashable] | None
    ) -> None:
        self.sets, self.players = sets, players
        self.states: Mapping[str, Any] = states or {}
        self.names = dict.fromkeys(each.name for each in sets)

    def spelt_out(self, source: object) -> object:
        if not isinstance(source, list | tuple):
            return self._profile(source)
        profiles = []
        for index, policy in enumerate(source):
            try:
                profiles.append(self._profile(policy))
            except InputError as error:
                raise InputError(f"entry {index}: {error}") from error.__cause__
        _refuse_views(source, profiles)
        return profiles

    def _profile(self, source: Any) -> object:
        if isinstance(source, Mapping) and set(source) == set(self.players) and not source.keys() <= self.names.keys():
            if not all(map(_is_policy, source.values())):
                return source
            parts = [self._rows(source[name], k) for k, name in enumerate(self.players)]
            return {name: row for part in parts for name, row in part.items()}
        return self._rows(source) if _is_policy(source) else source

    def _rows(self, policy: Any, player: int | None = None) -> dict[str, Any]:
        sets = [each for each in self.sets if player in (None, each.player) and len(each.actions) > 1]
        if is_openspiel_policy(policy):
            self._refuse_other_game(policy)
            policy = policy.policy_table() if hasattr(policy, "policy_table") else policy.action_probabilities
        given = self._looked_up(policy, sets) if isinstance(policy, Mapping) else [self._asked(policy, s) for s in sets]
        return {each.name: self._row(each, row) for each, row in zip(sets, given, strict=True)}

    def _refuse_other_game(self, policy: Any) -> None:
        theirs = getattr(policy, "game", None)
        if not self.states:
            raise foreign_policy(policy)
        ours = next(iter(self.states.values())).get_game()
        if hasattr(theirs, "get_type") and len({_identity(game) for game in (ours, theirs)}) > 1:
            raise InputError(
                f"the policy is for OpenSpiel's {theirs}, and the game is {ours}. Load openspiel:{theirs}."
            )

    def _looked_up(self, table: Mapping[Any, Any], sets: Sequence[InformationSet]) -> list[Any]:
        spelling = {name: name for name in self.names}
        if not table.keys() <= spelling.keys():
            # Where two players' information states read alike, the sets' names have the player's before them.
            spelling = {name: _information_state(self.states[name]) for name in self.states} or spelling
            if strangers := table.keys() - spelling.values():
                first = next(name for name in table if name in strangers)
                if _is_pairs(table[first]) and not self.states:
                    raise foreign_policy(table)
                raise unknown("information set", first, self.names)
        for missing in (each.name for each in sets if spelling[each.name] not in table):
            raise InputError(f"the information set {quoted(missing)} is missing. Give every one that has a choice.")
        return [table[spelling[each.name]] for each in sets]

    def _asked(self, function: Any, at: InformationSet) -> Any:
        try:
            return function(self.states[at.name].clone() if self.states else at.name)
        except Exception as error:
            raise InputError(
                f"at the information set {quoted(at.name)}, the policy raised {type(error).__name__}: "
                f"{str(error).removesuffix('.')}. Give one that covers this game."
            ) from error

    def _row(self, at: InformationSet, given: Any) -> Sequence[Any]:
        state, place, given = self.states.get(at.name), f"the information set {quoted(at.name)}", untensored(given)
        given = given.tolist() if isinstance(given, np.ndarray) else given
        if _is_pairs(given):
            if len(pairs := dict(given)) < len(given):
                raise InputError(f"{place}: an action is given twice. Keep one.")
            given = pairs
        elif is_list(given) and len(given) == len(at.actions):
            return given
        elif is_list(given) and state is not None and len(given) == state.num_distinct_actions():
            given = dict(enumerate(given))
        if not isinstance(given, Mapping):
            raise InputError(f"{place} has {len(at.actions)} actions. Give a list of {len(at.actions)} probabilities.")
        by_number = state is not None and not given.keys() <= set(at.actions) and all(str(a).isdigit() for a in given)
        known = list(map(str, state.legal_actions())) if state is not None and by_number else at.actions
        chances = {str(action): chance for action, chance in given.items()}
        for action in chances:
            # OpenSpiel's tables list the illegal actions too.
            if action not in known and not (by_number and _is_zero(chances[action])):
                raise unknown(f"action at {place}:", action, known)
        return [chances.get(action, 0.0) for action in known]


def _is_policy(source: object) -> bool:
    return isinstance(source, Mapping) or callable(source) or is_openspiel_policy(source)


def _is_pairs(row: object) -> bool:
    return is_list(row) and len(row) > 0 and all(is_list(p) and len(p) == 2 and np.isscalar(p[0]) for p in row)


def _is_zero(chance: Any) -> bool:
    with suppress(TypeError, ValueError):
        return float(chance) == 0
    return False


def _identity(game: Any) -> tuple[str, str]:
    return game.get_type().short_name, repr(sorted(game.get_parameters().items()))


def _information_state(state: Any) -> str:
    has_strings = state.get_game().get_type().provides_information_state_string
    return str(state.information_state_string() if has_strings else state.history_str())


def _refuse_views(policies: Sequence[Any], profiles: Sequence[object]) -> None:
    """A solver hands out the table that it goes on changing, or a view of it. All of those show its last policy."""
    last: dict[object, int] = {}
    for index, policy in enumerate(policies):
        if is_openspiel_policy(policy):
            is_table = hasattr(policy, "policy_table") or hasattr(policy, "action_probability_array")
            key = id(policy) if is_table else type(policy)
            if key in last and profiles[last[key]] == profiles[index]:
                raise InputError(
                    f"entries {last[key]} and {index} are the same policy, and seem to be views that change with their "
                    "solver. Keep a copy at each step: solver.tabular_average_policy() from pyspiel, or "
                    "solver.average_policy().to_tabular() from OpenSpiel's Python solvers."
                )
            last[key] = index
