"""Stochastic games, with exact rewards and sparse transitions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from nashcheck.core.arrays import exact_array, is_list
from nashcheck.core.errors import InputError, quoted, unknown
from nashcheck.core.numbers import distribution
from nashcheck.games.base import Model
from nashcheck.games.criterion import Criterion, read_discount
from nashcheck.games.layout import DecisionPoint, Layout, Policy, Strategy
from nashcheck.games.names import action_names, names, player_names, refuse_repeats
from nashcheck.games.normal_form import Game, read_profile


class Outcome(NamedTuple):
    next: int
    probability: Fraction
    rewards: tuple[Fraction, ...]


@dataclass(frozen=True)
class State:
    """`outcomes` has an entry for each joint action, with the last player's action changing fastest."""

    name: str
    actions: tuple[tuple[str, ...], ...]
    outcomes: tuple[tuple[Outcome, ...], ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.actions))

    @cached_property
    def expected_rewards(self) -> tuple[tuple[Fraction, ...], ...]:
        """For each joint action, what each player expects."""
        return tuple(map(_expected_rewards, self.outcomes))


def _expected_rewards(outcomes: tuple[Outcome, ...]) -> tuple[Fraction, ...]:
    first = outcomes[0].rewards
    if all(outcome.rewards == first for outcome in outcomes):
        return first
    return tuple(sum((o.probability * o.rewards[k] for o in outcomes), Fraction(0)) for k in range(len(first)))


def checked_outcomes(place: str, listed: Sequence[tuple[int, object, tuple[Fraction, ...]]]) -> tuple[Outcome, ...]:
    """The outcomes of one joint action from (next state, probability, rewards), without those that cannot happen."""
    chances = distribution(place, [chance for _, chance, _ in listed])
    return tuple(Outcome(to, p, rewards) for (to, _, rewards), p in zip(listed, chances, strict=True) if p)


@dataclass(frozen=True, repr=False)
class StochasticGame(Model[Policy]):
    """An immutable game that starts in its first state. One player makes it a Markov decision process.

    Payoffs are long-run average rewards or, with a `discount`, expected discounted sums. Build one with `from_arrays`,
    `load` or `dift_game`, which check their input.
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

    @classmethod
    def from_arrays(
        cls,
        rewards: Any,
        transitions: Any,
        *,
        discount: object = None,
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
            From 0 to below 1, or None for average rewards.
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
        labels = names("states", states, [f"s{s}" for s in range(len(rewards))])
        refuse_repeats("states", labels)
        if actions is not None and len(actions) != len(labels):
            raise InputError(f"actions has {len(actions)} entries for {len(labels)} states. Give one for each state.")
        built: list[State] = []
        for s, label in enumerate(labels):
            paid = exact_array(f"rewards[{s}]", rewards[s])
            count = len(built[0].actions) if built else paid.ndim - 1
            if count < 1 or (paid.ndim - 1, len(paid)) != (count, count):
                raise InputError(f"rewards[{s}] has shape {paid.shape}. Give it the shape (players, a1, ..., aK).")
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
        return cls(tuple(built), player_names(players, len(built[0].actions)), read_discount(discount), str(title))

    @classmethod
    def repeated(cls, game: Game) -> "StochasticGame":
        """The game with one state in which a matrix game is played for ever. Both have the same equilibria."""
        cells = game.payoffs.reshape(len(game.players), -1).T.tolist()
        certain = Fraction(1)
        state = State("s0", game.actions, tuple((Outcome(0, certain, tuple(cell)),) for cell in cells))
        return cls((state,), game.players, title=game.title)

    def with_discount(self, discount: object) -> "StochasticGame":
        factor = read_discount(discount)
        source = None if factor is None else self.source
        return replace(self, discount=factor, source=source, source_options=("--discount", str(factor)))

    @cached_property
    def criterion(self) -> Criterion:
        return Criterion(Fraction(1) if self.discount is None else self.discount, averages=self.discount is None)

    @cached_property
    def layout(self) -> Layout:
        points = (DecisionPoint(k, own, state.name) for state in self.states for k, own in enumerate(state.actions))
        return Layout(tuple(points))

    def mirrored(self) -> Self:
        states = (State(s.name, tuple(own[::-1] for own in s.actions), s.outcomes[::-1]) for s in self.states)
        return replace(self, states=tuple(states))

    @cached_property
    def is_constant_sum(self) -> bool:
        return len({sum(rewards) for state in self.states for rewards in state.expected_rewards}) == 1

    @cached_property
    def reward_bounds(self) -> tuple[tuple[Fraction, Fraction], ...]:
        """The least and the greatest reward that each player can expect from one step."""
        columns = zip(*(rewards for state in self.states for rewards in state.expected_rewards), strict=True)
        return tuple((min(column), max(column)) for column in columns)

    def profile(self, policy: object) -> Policy:
        """An exact policy from profiles by state name. States where nobody has a choice may be left out."""
        if is_list(policy) and len(self.states) == 1:
            policy = {self.states[0].name: policy}
        if not isinstance(policy, Mapping):
            raise InputError('profile: give the probabilities by state, as in {"s0": [[1, 0], [0.5, 0.5]]}.')
        known = dict.fromkeys(state.name for state in self.states)
        for name in policy:
            if name not in known:
                raise unknown("state in the profile", name, known)
        exact = {}
        for state in self.states:
            if state.name not in policy and max(state.shape) > 1:
                raise InputError(f"profile: the state {quoted(state.name)} is missing. Give its probabilities.")
            rows = policy.get(state.name, [[1]] * len(self.players))
            exact[state.name] = read_profile(f"profile[{state.name!r}]", rows, self.players, state.shape)
        return exact

    def __repr__(self) -> str:
        return f"<StochasticGame {self.title!r}, {len(self.states)} states>"
