"""The states that play can reach from a start, by a step function."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cache
from itertools import product
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from nashcheck.core import limits
from nashcheck.core.arrays import is_list
from nashcheck.core.errors import InputError, quoted
from nashcheck.games.entries import entry
from nashcheck.games.names import refuse_repeats
from nashcheck.games.stochastic.states import (
    Outcome,
    State,
    checked_outcomes,
    refuse_many_states,
    terminal_state,
    unrounded,
)

Menu: TypeAlias = Sequence[Iterable[object]]
Step: TypeAlias = Callable[[Any, tuple[Any, ...]], Any]
_RETURNS = "Return (next state, rewards), or a list of (probability, next state, rewards)."


class Explored(NamedTuple):
    states: list[State]
    keys: tuple[Hashable, ...]
    start: dict[str, object]


def explore(
    start: object, step: Step, actions: Menu | Callable[[Any], Menu | None], name: Callable[[Any], str]
) -> Explored:
    """Breadth first. The state None is the end of play, and so is any state without actions."""
    walk = _Exploration(step, actions if callable(actions) else lambda _: actions, name)
    chances = start if isinstance(start, Mapping) else {_hashable(start): 1}
    first = {walk.names[walk.visit(key)]: chance for key, chance in chances.items()}
    if not walk.players:
        raise InputError("no start state has actions. Give a list of them for each player.")
    # The menus grow while they are walked.
    states = [walk.state(s) for s, _ in enumerate(walk.menus)]
    return Explored(states, tuple(walk.keys), first)


def _hashable(key: object) -> Hashable:
    try:
        hash(key)
    except TypeError:
        raise InputError(f"the state {quoted(key)} cannot be looked up. Use a tuple, a string or a number.") from None
    return key


class _Exploration:
    def __init__(self, step: Step, actions: Callable[[Any], Menu | None], name: Callable[[Any], str]) -> None:
        self.step, self.actions, self.name = step, actions, name
        self.index: dict[Hashable, int] = {}
        self.keys: list[Hashable] = []
        self.names: list[str] = []
        self.taken: set[str] = set()
        self.menus: list[list[tuple[object, ...]]] = []
        self.distributions: set[tuple[object, ...]] = set()
        self.players = self.joint_actions = 0
        # Equal rewards become one object, as fractions are slow to read and to compare.
        self.rewards = cache(lambda paid: tuple(map(entry, paid)))

    def visit(self, key: object) -> int:
        if (known := self.index.get(_hashable(key))) is not None:
            return known
        label = "end" if key is None else str(self.name(key))
        self.menus.append(self._menu(key, label))
        self.index[key] = len(self.keys)
        self.keys.append(key)
        self.names.append(f"{label} #{len(self.keys)}" if label in self.taken else label)
        self.taken.add(self.names[-1])
        refuse_many_states(len(self.keys))
        return self.index[key]

    def _menu(self, key: object, label: str) -> list[tuple[object, ...]]:
        given = None if key is None else self.actions(key)
        if given is None:
            return []
        if not isinstance(given, Iterable) or not all(isinstance(own, Iterable) for own in given):
            raise InputError(f"state {quoted(label)}: the actions are {quoted(given)}. Give a list for each player.")
        menu = list(map(tuple, given))
        if not any(menu):
            return []
        self.players = self.players or len(menu)
        if len(menu) != self.players or not all(menu):
            raise InputError(f"state {quoted(label)}: give at least one action for each of the {self.players} players.")
        self.joint_actions += math.prod(map(len, menu))
        if self.joint_actions > limits.EXPLORED_JOINT_ACTIONS:
            raise InputError(
                f"the game is past the limit of {limits.EXPLORED_JOINT_ACTIONS:,} joint actions over all its states. "
                "Use a smaller game."
            )
        return menu

    def state(self, s: int) -> State:
        if not self.menus[s]:
            return terminal_state(self.names[s], s, self.players)
        actions = tuple(tuple(map(str, own)) for own in self.menus[s])
        for own in actions:
            refuse_repeats(f"state {quoted(self.names[s])}, actions", own)
        return State(self.names[s], actions, tuple(self._outcomes(s, play) for play in product(*self.menus[s])))

    def _outcomes(self, s: int, play: tuple[object, ...]) -> tuple[Outcome, ...]:
        returned = self.step(self.keys[s], play)
        if isinstance(returned, tuple) and len(returned) == 2:
            returned = [(1, *returned)]
        listed = list(returned) if isinstance(returned, Iterable) else []
        if not listed or not all(is_list(outcome) and len(outcome) in (3, 4) for outcome in listed):
            raise InputError(f"{self._call(s, play)} returned {quoted(returned)}. {_RETURNS}")
        merged: dict[tuple[int, int], Outcome] = {}
        for chance, key, paid, *terminated in listed:
            try:
                weight, rewards = entry(unrounded(chance)), self.rewards(tuple(paid) if is_list(paid) else (paid,))
            except (InputError, TypeError) as error:
                raise InputError(f"{self._call(s, play)}: {str(error).removesuffix('.')}. {_RETURNS}") from None
            if len(rewards) != self.players or (type(weight) is Fraction and weight.numerator < 0):
                raise InputError(
                    f"{self._call(s, play)}: give a probability from 0 to 1, and {self.players} rewards. {_RETURNS}"
                )
            if not all(isinstance(flag, bool | np.bool_) for flag in terminated):
                raise InputError(f"{self._call(s, play)}: only True or False may follow the rewards. {_RETURNS}")
            if weight:
                to = self.visit(None if any(terminated) else key)
                earlier = merged.get((to, id(rewards)))
                merged[to, id(rewards)] = Outcome(to, earlier.probability + weight if earlier else weight, rewards)
        row = tuple(merged.values())
        # Most rows have the chances of an earlier one, which summed to 1.
        odds = tuple(p.as_integer_ratio() if type(p) is Fraction else p for _, p, _ in row)
        if odds in self.distributions:
            return row
        checked = checked_outcomes(self._call(s, play), row)
        if checked == row:
            self.distributions.add(odds)
        return checked

    def _call(self, s: int, play: tuple[object, ...]) -> str:
        return f"step({self.names[s]}, {play})"
