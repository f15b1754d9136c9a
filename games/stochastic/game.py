"""Stochastic games."""

import copy
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np

from nashcheck.core import limits
from nashcheck.core.arrays import Floats, frozen, is_list
from nashcheck.core.errors import InputError, quoted, unknown
from nashcheck.core.numbers import Extended
from nashcheck.games.base import Model
from nashcheck.games.entries import Entries, Substitution, is_formula
from nashcheck.games.forms import or_family
from nashcheck.games.layout import DecisionPoint, Layout, Policy, Strategy
from nashcheck.games.names import player_names
from nashcheck.games.normal.game import Game, read_profile
from nashcheck.games.stochastic.array_states import ArrayStates
from nashcheck.games.stochastic.criterion import Criterion, read_discount
from nashcheck.games.stochastic.episodes import (
    can_recur,
    endless_moves,
    idle_states,
    loops_gain_nothing,
    total_reward_obstacle,
)
from nashcheck.games.stochastic.exploring import Menu, Step, explore
from nashcheck.games.stochastic.from_arrays import read_start, states_from_arrays
from nashcheck.games.stochastic.lazy import ArrayStart, StateNames
from nashcheck.games.stochastic.state_layout import lazy_layout, points_of
from nashcheck.games.stochastic.states import Outcome, State, checked_outcomes, refuse_many_states
from nashcheck.games.stochastic.table import FloatTable, Mask, nonzero_float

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
    states: Sequence[State]
    players: tuple[str, ...]
    discount: Fraction | None = None
    title: str = ""
    notes: tuple[str, ...] = field(default=(), compare=False)
    source: str | None = field(default=None, compare=False)
    source_options: tuple[str, ...] = field(default=(), compare=False)
    # Policies of the first player, a strategy for each state, that reports set beside an equilibrium.
    baselines: Mapping[str, Sequence[Strategy]] = field(default_factory=dict, compare=False)
    start: Sequence[tuple[int, Fraction]] = ((0, Fraction(1)),)
    averaged: bool = False
    # In an explored game: the user's own object for each state.
    keys: tuple[Hashable, ...] | None = field(default=None, compare=False)
    # Under a horizon: the game without it, and its state for each of these but the last.
    timeless: "tuple[StochasticGame, tuple[int, ...]] | None" = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if not self.is_from_arrays:
            refuse_many_states(len(self.states))
        if self.discount == 1 and self._obstacle not in (None, _OPEN) and not self._has_free_loops:
            raise InputError(self._no_total)
        if self.discount is not None or not self.can_end:
            vars(self).update(averaged=False)
        elif not self.averaged and (not self._obstacle or self._has_free_loops):
            vars(self).update(discount=Fraction(1), notes=(*self.notes, _TOTAL_NOTE))

    @classmethod
    def of(cls, states: Iterable[State], players: Iterable[str], discount: object, **more: Any) -> Self:
        """From checked states, with the discount as a user gives it, and a `start` as `from_arrays` takes it."""
        listed, factor = states if isinstance(states, ArrayStates) else tuple(states), read_discount(discount)
        if (start := more.pop("start", None)) is not None:
            more["start"] = read_start(start, _names(listed))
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
        """Builds a game from arrays. Floats and integers are kept as arrays, so the game may be very large.

        Parameters
        ----------
        rewards
            `rewards[s][player, a1, ..., aK]`.
        transitions
            `transitions[s][a1, ..., aK, next state]`, or one scipy sparse matrix with a row for each state and joint
            action, in C order.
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
        built = states_from_arrays(rewards, transitions, states, actions, terminal)
        count = built.table.shapes.shape[1] if isinstance(built, ArrayStates) else len(built[0].actions)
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

    @property
    def is_from_arrays(self) -> bool:
        """Whether it keeps floats, and makes exact `states` only on demand."""
        return isinstance(self.states, ArrayStates)

    @property
    def has_formulas(self) -> bool:
        if not self.is_from_arrays:
            return super().has_formulas
        chances = () if isinstance(self.start, ArrayStart) else (chance for _, chance in self.start)
        return any(map(is_formula, (self.discount, *chances)))

    @cached_property
    def table(self) -> FloatTable:
        """The game as arrays of floats."""
        return self.states.table if isinstance(self.states, ArrayStates) else FloatTable.of(self.states)

    @cached_property
    def state_names(self) -> StateNames:
        return _names(self.states)

    @property
    def start_chances(self) -> Floats:
        """By state, as a row of the `table` with `len(start)` entries."""
        if isinstance(self.start, ArrayStart):
            return self.start.chances
        chances = np.zeros(len(self.states))
        chances[[s for s, _ in self.start]] = [nonzero_float(chance) for _, chance in self.start]
        return chances

    @cached_property
    def terminals(self) -> frozenset[int]:
        """The states in which play has ended: it never leaves them, and nobody is paid."""
        return frozenset(np.flatnonzero(self.table.is_terminal).tolist())

    @cached_property
    def is_idle(self) -> Mask:
        """By state, whether nobody is ever paid after it, as in the terminal states."""
        return frozen(idle_states(self.table))

    @property
    def has_ended(self) -> Mask:
        """By state: the terminal ones, or where loops are free, all the idle ones."""
        return self.is_idle if self.criterion.free_loops else self.table.is_terminal

    @property
    def can_end(self) -> bool:
        """Whether some states, but not all, are terminal or have nothing left to pay. Only then may totals be meant."""
        count = len(self.states)
        return count > 1 and bool(0 < self.table.is_terminal.sum() < count or 0 < self.is_idle.sum() < count)

    @cached_property
    def _obstacle(self) -> str | None:
        if self.has_formulas and self.is_idle.any() and endless_moves(self.table, self.table.is_terminal).any():
            return _OPEN
        return total_reward_obstacle(self.table, self.states, self.state_names, self.players)

    @property
    def _no_total(self) -> str:
        loops = f"{_LOOPS}. " * (self.can_end and not self.is_turn_based_zero_sum)
        values = "values with --set, " * (self._obstacle == _OPEN)
        return f"total reward is not defined: {self._obstacle}. {loops}Give {values}a discount below 1, or a horizon."

    @cached_property
    def _has_free_loops(self) -> bool:
        """Whether total reward is defined in spite of the obstacle. Concurrent games may lack an optimal policy."""
        if not (self._obstacle and self.can_end) or self.has_formulas:
            return False
        return self.is_turn_based_zero_sum and loops_gain_nothing(self.table, self.is_idle)

    @cached_property
    def is_turn_based_zero_sum(self) -> bool:
        """One player alone counts too."""
        if len(self.players) != 2:
            return len(self.players) == 1
        if isinstance(self.states, ArrayStates):
            return self.states.is_turn_based_zero_sum()
        return all(state.mover is not None and not any(map(sum, state.expected_rewards)) for state in self.states)

    def from_start(self, by_state: Sequence[Extended] | Mapping[int, Extended]) -> Extended:
        """The mean over the start distribution."""
        return sum((chance * by_state[s] for s, chance in self.start), Fraction(0))

    @cached_property
    def criterion(self) -> Criterion:
        """Raises InputError if the user has to choose one."""
        if self.discount is not None:
            return Criterion(self.discount, averages=False, free_loops=self.discount == 1 and self._has_free_loops)
        if not self.averaged and self.can_end and not can_recur(self.table, self.is_idle, self.table.rewards != 0):
            raise InputError(f"every policy has average reward 0 in this game, and {self._no_total}")
        return Criterion(Fraction(1), averages=True)

    @cached_property
    def layout(self) -> Layout:
        if isinstance(states := self.states, ArrayStates):
            if len(states) > limits.STATES:
                return lazy_layout(states)
            return Layout(tuple(point for s in range(len(states)) for point in points_of(states, s)))
        points = (DecisionPoint(k, own, state.name) for state in self.states for k, own in enumerate(state.actions))
        return Layout(tuple(points))

    @property
    def passed_limit(self) -> str | None:
        """The limit on exact work that it is past, in words."""
        return self.states.passed_limit if isinstance(self.states, ArrayStates) else None

    @property
    def is_large(self) -> bool:
        return self.passed_limit is not None

    def refuse_large(self) -> None:
        if isinstance(self.states, ArrayStates):
            self.states.refuse_large()

    def choices(self) -> dict[str, Hashable]:
        live = np.flatnonzero((np.diff(self.table.joint_starts) > 1) & ~self.table.is_terminal).tolist()
        return {self.state_names[s]: (self.keys or self.state_names)[s] for s in live}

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
        if isinstance(self.states, ArrayStates):
            return self.states.is_constant_sum()
        sums = (sum(rewards[1:], rewards[0]) for state in self.states for rewards in state.expected_rewards)
        first = next(sums)
        return all(total == first for total in sums)

    @cached_property
    def reward_bounds(self) -> tuple[tuple[Fraction, Fraction], ...]:
        """The least and the greatest reward that each player can expect from one step."""
        if isinstance(self.states, ArrayStates):
            return self.states.reward_bounds()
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

    def __hash__(self) -> int:
        return hash((len(self.states), self.players, self.discount, self.title))


def _names(states: Sequence[State]) -> StateNames:
    return states.names if isinstance(states, ArrayStates) else StateNames(len(states), tuple(s.name for s in states))
