"""Stochastic games."""

import copy
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np

from nashcheck.core.arrays import is_list
from nashcheck.core.errors import InputError, quoted, unknown
from nashcheck.core.numbers import Extended
from nashcheck.games.base import Model
from nashcheck.games.entries import Entries, Substitution, chance_entries, entry_array, is_formula
from nashcheck.games.forms import or_family
from nashcheck.games.layout import DecisionPoint, Layout, Policy, Strategy
from nashcheck.games.names import action_names, names, player_names, refuse_repeats
from nashcheck.games.normal.game import Game, read_profile
from nashcheck.games.stochastic.criterion import Criterion, read_discount
from nashcheck.games.stochastic.episodes import (
    can_recur,
    endless_moves,
    idle_states,
    loops_gain_nothing,
    terminal_states,
    total_reward_obstacle,
)
from nashcheck.games.stochastic.exploring import Menu, Step, explore
from nashcheck.games.stochastic.states import (
    Outcome,
    State,
    checked_outcomes,
    refuse_many_states,
    terminal_state,
    unrounded,
)
from nashcheck.games.stochastic.table import FloatTable

_TOTAL_NOTE = "Play can end, so the game is judged by total reward. For average rewards, give the discount as average."
_LOOPS = "Free loops are taken for one player, or two who take turns and whose rewards sum to 0"
_OPEN = "the values of the parameters decide whether endless play has a growing cost"


@dataclass(frozen=True, repr=False)
class StochasticGame(Model[Policy]):
    """An immutable game with states. One player makes it a Markov decision process.

    With a `discount` below 1, payoffs are expected discounted sums, and with 1 total rewards. Without one they are
    total rewards if play can end and those are defined, and else long-run averages; `averaged` insists on averages.
    `start` has the chance of each state in which play can begin, by its index. Build a game with `from_arrays`,
    `explore`, `load` or `dift_game`, which check their input. Given sympy's symbols in rewards, chances or the
    discount, the first two return a `GameFamily`.
    """

    form = "stochastic"
    states: tuple[State, ...]
    players: tuple[str, ...]
    discount: Fraction | None = None
    title: str = ""
    notes: tuple[str, ...] = field(default=(), compare=False)
    source: str | None = field(default=None, compare=False)
    source_options: tuple[str, ...] = field(default=(), compare=False)
    # Policies of the first player, a strategy for each state, that reports set beside an equilibrium.
    baselines: Mapping[str, Sequence[Strategy]] = field(default_factory=dict, compare=False)
    start: tuple[tuple[int, Fraction], ...] = ((0, Fraction(1)),)
    averaged: bool = False
    # In an explored game: the user's own object for each state.
    keys: tuple[Hashable, ...] | None = field(default=None, compare=False)
    # Under a horizon: the game without it, and its state for each of these but the last.
    timeless: "tuple[StochasticGame, tuple[int, ...]] | None" = field(default=None, compare=False)

    def __post_init__(self) -> None:
        refuse_many_states(len(self.states))
        if self.discount == 1 and self._obstacle not in (None, _OPEN) and not self._has_free_loops:
            raise InputError(self._no_total)
        if self.discount is not None or not self.can_end:
            vars(self).update(averaged=False)
        elif not self.averaged and (not self._obstacle or self._has_free_loops):
            vars(self).update(discount=Fraction(1), notes=(*self.notes, _TOTAL_NOTE))

    @classmethod
    def of(cls, states: Iterable[State], players: Iterable[str], discount: object, **more: Any) -> Self:
        """From checked states, with the discount as a user gives it, and a `start` as a name or chances by name."""
        listed, factor = tuple(states), read_discount(discount)
        if (start := more.pop("start", None)) is not None:
            chances = start if isinstance(start, Mapping) else {start: 1}
            index = {state.name: s for s, state in enumerate(listed)}
            for name in (name for name in chances if str(name) not in index):
                raise unknown("state in start", name, index)
            pairs = zip(
                (index[str(name)] for name in chances), chance_entries("start", list(chances.values())), strict=True
            )
            more["start"] = tuple(sorted((s, chance) for s, chance in pairs if chance))
        return cls(
            listed, tuple(players), None if factor == "average" else factor, averaged=factor == "average", **more
        )

    @classmethod
    def from_arrays(
        cls,
        rewards: object,
        transitions: object,
        *,
        discount: object = None,
        start: object = None,
        terminal: Iterable[object] = (),
        players: Iterable[object] | None = None,
        states: Iterable[object] | None = None,
        actions: Sequence[Sequence[Iterable[object]]] | None = None,
        title: str = "",
    ) -> "StochasticGame":
        """Builds a game from dense arrays.

        Parameters
        ----------
        rewards
            `rewards[s][player, a1, ..., aK]`.
        transitions
            `transitions[s][a1, ..., aK, next state]`.
        discount
            From 0 to 1, where 1 means total reward, or "average". By default it is total reward if play can end.
        start
            A state's name, or a chance for each state as a list or by name. By default, the first state.
        terminal
            The names of states in which play ends, whatever their arrays say.
        players, states, actions, title
            Names; `actions[s][player]` lists a player's in one state.

        Returns
        -------
        StochasticGame

        Examples
        --------
        >>> StochasticGame.from_arrays([[[1, 0]], [[5]]], [[[1, 0], [0, 1]], [[1, 0]]])
        <StochasticGame '', 2 states>
        """
        if not (is_list(rewards) and is_list(transitions) and len(rewards) == len(transitions) > 0):
            raise InputError("rewards and transitions must each be a list with one array for each state.")
        refuse_many_states(len(rewards))
        labels = names("states", states, [f"s{s}" for s in range(len(rewards))])
        refuse_repeats("states", labels)
        if actions is not None and len(actions) != len(labels):
            raise InputError(f"actions has {len(actions)} entries for {len(labels)} states. Give one for each state.")
        built: list[State] = []
        for s, label in enumerate(labels):
            paid = entry_array(f"rewards[{s}]", rewards[s]).copy()
            count = len(built[0].actions) if built else paid.ndim - 1
            if count < 1 or (paid.ndim - 1, len(paid)) != (count, count):
                raise InputError(f"rewards[{s}] has shape {paid.shape}. Give it the shape (players, a1, ..., aK).")
            # An expected reward for reaching a goal is a chance, so it must be read as that chance is.
            for at, given in np.ndenumerate(np.array(rewards[s], dtype=object).reshape(paid.shape)):
                if isinstance(given, float) and isinstance(simple := unrounded(given), Fraction):
                    paid[at] = simple
            shape = paid.shape[1:]
            moves = transitions[s] if isinstance(transitions[s], np.ndarray) else np.array(transitions[s], dtype=object)
            if moves.shape != (expected := (*shape, len(labels))):
                raise InputError(f"transitions[{s}] has shape {moves.shape}. Give it the shape {expected}.")
            outcomes = []
            for cell in np.ndindex(shape):
                row, reward = moves[cell], tuple(paid[:, *cell])
                listed = [(int(to), row[to], reward) for to in np.flatnonzero(row != 0)]
                outcomes.append(checked_outcomes(f"transitions[{s}]{list(cell)} (state {label!r})", listed))
            own = action_names(f"actions[{s}]", None if actions is None else actions[s], shape)
            for row_names in own:
                refuse_repeats(f"actions[{s}]", row_names)
            built.append(State(label, own, tuple(outcomes)))
        for name in map(str, terminal):
            if name not in labels:
                raise unknown("terminal state", name, labels)
            built[labels.index(name)] = terminal_state(name, labels.index(name), count)
        if is_list(start):
            if len(start) != len(labels):
                raise InputError(f"start has {len(start)} chances for {len(labels)} states. Give one for each state.")
            start = dict(zip(labels, start, strict=True))
        return or_family(cls.of(built, player_names(players, count), discount, start=start, title=str(title)))

    @classmethod
    def explore(
        cls,
        start: object,
        step: Step,
        actions: Menu | Callable[[Any], Menu | None],
        *,
        discount: object = None,
        players: Iterable[object] | None = None,
        name: Callable[[Any], str] = str,
        title: str = "",
    ) -> "StochasticGame":
        """Builds the game of all the states that play can reach.

        Parameters
        ----------
        start
            The first state, or a dict of their chances. A state is any hashable value.
        step
            Given a state and a tuple of everyone's actions, it returns (next state, rewards), or a list of
            (probability, next state, rewards). The next state None ends play, and so does a fourth entry that is
            true, as `terminated` in Gymnasium's tables.
        actions
            A list for each player, or a function from a state to those. A state without actions ends play.
        discount
            From 0 to 1, where 1 means total reward, or "average". By default it is total reward if play can end.
        name
            Gives a state's name. The states themselves are kept in the game's `keys`.
        players, title
            Names.

        Returns
        -------
        StochasticGame

        Examples
        --------
        >>> def walk(cell, play):
        ...     return (None if cell + play[0] >= 3 else cell + play[0]), [-1]
        >>> StochasticGame.explore(0, walk, [[1, 2]]).keys
        (0, 1, 2, None)
        """
        read_discount(discount)
        states, keys, first = explore(start, step, actions, name)
        listed = player_names(players, len(states[0].actions))
        return or_family(cls.of(states, listed, discount, start=first, keys=keys, title=str(title)))

    @classmethod
    def repeated(cls, game: Game) -> "StochasticGame":
        """The game with one state in which a matrix game is played for ever. Both have the same equilibria."""
        if isinstance(game, Model) and game.layout.states:
            raise game.refusal("StochasticGame.repeated", "a matrix game")
        cells = game.payoffs.reshape(len(game.players), -1).T.tolist()
        certain = Fraction(1)
        state = State("s0", game.actions, tuple((Outcome(0, certain, tuple(cell)),) for cell in cells))
        return cls(
            (state,),
            game.players,
            title=game.title,
            notes=game.notes,
            source=game.source,
            source_options=game.source_options,
        )

    def amended(self, **changes: object) -> Self:
        """As `replace`, for any fields but the states and the players. What is known of those is not found again."""
        game = copy.copy(self)
        vars(game).update(changes)
        vars(game).pop("criterion", None)
        game.__post_init__()
        return game

    def with_discount(self, discount: object) -> "StochasticGame":
        factor = read_discount(discount)
        game = self.amended(
            discount=None if factor == "average" else factor,
            averaged=factor == "average",
            notes=self.own_notes,
            source=None if factor is None else self.source,
            source_options=(*self.source_options, "--discount", str(factor)),
        )
        return or_family(game) if is_formula(factor) else game

    @property
    def own_notes(self) -> tuple[str, ...]:
        """Those that do not depend on the criterion."""
        return tuple(note for note in self.notes if note != _TOTAL_NOTE)

    @cached_property
    def table(self) -> FloatTable:
        """The game as arrays of floats."""
        return FloatTable.of(self.states)

    @cached_property
    def terminals(self) -> frozenset[int]:
        """The states in which play has ended: it never leaves them, and nobody is paid."""
        return terminal_states(self.states)

    @cached_property
    def idle_states(self) -> frozenset[int]:
        """Those after which nobody is ever paid, which the terminal states are among."""
        return idle_states(self.states)

    @property
    def can_end(self) -> bool:
        """Whether some states, but not all, are terminal or have nothing left to pay. Only then may totals be meant."""
        return 0 < len(self.terminals) < len(self.states) or 0 < len(self.idle_states) < len(self.states)

    @cached_property
    def _obstacle(self) -> str | None:
        if (self.terminals or self.idle_states) and self.has_formulas and endless_moves(self.states, self.terminals):
            return _OPEN
        return total_reward_obstacle(self.states, self.terminals, self.players)

    @property
    def _no_total(self) -> str:
        loops = f"{_LOOPS}. " * (self.can_end and not self.is_turn_based_zero_sum)
        return f"total reward is not defined: {self._obstacle}. {loops}Give a discount below 1, or a horizon."

    @cached_property
    def _has_free_loops(self) -> bool:
        """Whether total reward is defined in spite of the obstacle. Concurrent games may lack an optimal policy."""
        if not (self._obstacle and self.can_end) or self.has_formulas:
            return False
        return self.is_turn_based_zero_sum and loops_gain_nothing(self.states, self.idle_states)

    @cached_property
    def is_turn_based_zero_sum(self) -> bool:
        """One player alone counts too."""
        if len(self.players) != 2:
            return len(self.players) == 1
        return all(state.mover is not None and not any(map(sum, state.expected_rewards)) for state in self.states)

    def from_start(self, by_state: Sequence[Extended]) -> Extended:
        """The mean over the start distribution."""
        return sum((chance * by_state[s] for s, chance in self.start), Fraction(0))

    @cached_property
    def criterion(self) -> Criterion:
        """Raises InputError if the user has to choose one."""
        if self.discount is not None:
            return Criterion(self.discount, averages=False, free_loops=self.discount == 1 and self._has_free_loops)
        if not self.averaged and self.can_end and not can_recur(self.states, self.idle_states, bool):
            raise InputError(f"every policy has average reward 0 in this game, and {self._no_total}")
        return Criterion(Fraction(1), averages=True)

    @cached_property
    def layout(self) -> Layout:
        points = (DecisionPoint(k, own, state.name) for state in self.states for k, own in enumerate(state.actions))
        return Layout(tuple(points))

    def choices(self) -> dict[str, Hashable]:
        live = (s for s, state in enumerate(self.states) if len(state.outcomes) > 1 and s not in self.terminals)
        return {self.states[s].name: self.keys[s] if self.keys else self.states[s].name for s in live}

    def without_horizon(self) -> "tuple[StochasticGame, list[int]] | None":
        if self.timeless is None:
            return None
        (game, origins), count = self.timeless, len(self.players)
        starts = game.layout.starts[::count]
        return game, [slot for s in origins for slot in range(starts[s], starts[s + 1])] + [-1] * count

    def entries(self) -> Entries:
        outcomes = [outcome for state in self.states for row in state.outcomes for outcome in row]
        return Entries(
            (reward for outcome in outcomes for reward in outcome.rewards),
            chain((outcome.probability for outcome in outcomes), (chance for _, chance in self.start)),
            () if self.discount is None else (self.discount,),
        )

    def with_entries(self, change: Substitution) -> Self:
        def changed(state: State) -> State:
            rows = ([(to, change(p), tuple(map(change, paid))) for to, p, paid in row] for row in state.outcomes)
            return State(state.name, state.actions, tuple(checked_outcomes(state.name, row) for row in rows))

        timeless = self.timeless
        if timeless:  # Only its states are of use, and averages are defined for all values.
            timeless = (timeless[0].with_discount("average").with_entries(change), timeless[1])
        return replace(
            self,
            states=tuple(map(changed, self.states)),
            discount=None if self.discount is None else change(self.discount),
            start=tuple((s, chance) for s, formula in self.start if (chance := change(formula))),
            # A state whose rewards vanish may become terminal, which must not turn averages into totals.
            averaged=self.averaged or not self.can_end,
            timeless=timeless,
        )

    def mirrored(self) -> Self:
        states = (State(s.name, tuple(own[::-1] for own in s.actions), s.outcomes[::-1]) for s in self.states)
        return replace(self, states=tuple(states))

    @cached_property
    def is_constant_sum(self) -> bool:
        sums = (sum(rewards[1:], rewards[0]) for state in self.states for rewards in state.expected_rewards)
        first = next(sums)
        return all(total == first for total in sums)

    @cached_property
    def reward_bounds(self) -> tuple[tuple[Fraction, Fraction], ...]:
        """The least and the greatest reward that each player can expect from one step."""
        columns = zip(*(rewards for state in self.states for rewards in state.expected_rewards), strict=True)
        return tuple((min(column), max(column)) for column in columns)

    @property
    def has_many_starts(self) -> bool:
        return len(self.states) > 1

    def profile(self, policy: object) -> Policy:
        """An exact policy from profiles by state name. States where no choice matters may be left out."""
        if self.timeless and not (
            isinstance(policy, Mapping) and any(state.name in policy for state in self.states[:-1])
        ):
            game, origins = self.timeless
            stationary = game.profile(policy)
            policy = {
                state.name: stationary[game.states[s].name] for state, s in zip(self.states, origins, strict=False)
            }
        if is_list(policy) and len(self.states) == 1:
            policy = {self.states[0].name: policy}
        if not isinstance(policy, Mapping):
            raise InputError('profile: give the probabilities by state, as in {"s0": [[1, 0], [0.5, 0.5]]}.')
        known = dict.fromkeys(state.name for state in self.states)
        for name in policy:
            if name not in known:
                raise unknown("state in the profile", name, known)
        exact = {}
        for s, state in enumerate(self.states):
            if state.name not in policy and max(state.shape) > 1 and s not in self.terminals:
                raise InputError(f"profile: the state {quoted(state.name)} is missing. Give its probabilities.")
            rows = policy.get(state.name, [[1] + [0] * (count - 1) for count in state.shape])
            exact[state.name] = read_profile(f"profile[{state.name!r}]", rows, self.players, state.shape)
        return exact

    def __repr__(self) -> str:
        return f"<StochasticGame {self.title!r}, {len(self.states)} states>"
