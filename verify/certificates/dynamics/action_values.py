"""What each action earns against everyone's policy, once for each form of game, in any kind of number.

A *population* is a decision point that learns. Policies and values have a vector for each population.

Each form has a one-step deviation principle, which its class states. Wherever the values exist:

- if no action earns more than one that is played at the same point, the profile is a Nash equilibrium, from any state;
- if a played action earns less than another at a point that is `reached`, it is not one, even from the start alone.

Along play that tends to the profile, the gaps tend to 0 in the first case, and stay above a positive number in the
second. Under average reward they may jump, but each is at most the player's largest advantage, and at least the gain
from a change in one state, and those are continuous.

`advantages` are the values less a constant at each point, which may depend on the policies. Each class says which.
"""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache, reduce
from operator import add, mul
from typing import Self

import numpy as np
from flint import fmpq

from nashcheck.core.arrays import Indices
from nashcheck.core.programs.arithmetic import Arithmetic, Constant, Scalar, Vector
from nashcheck.games.base import AnyGame
from nashcheck.games.forms import part_of
from nashcheck.games.layout import Layout
from nashcheck.games.normal.game import Game
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.games.stochastic.reach import reachable
from nashcheck.games.trees.arrays import arrays_of
from nashcheck.games.trees.game import TreeGame
from nashcheck.games.trees.sequence_form import NO_MOVE
from nashcheck.verify.algebra.rigorous import RIGOROUS


class ActionValues(ABC):
    """Population i has `counts[i]` actions, and belongs to the player `owners[i]`.

    A form keeps its numbers in `tables`, which are converted once for each arithmetic.
    """

    # A bound on their degree in the policies, where they are polynomials.
    degree: float = math.inf

    def __init__(self, counts: Sequence[int], owners: Sequence[int], tables: Sequence[Vector]) -> None:
        self.counts, self.owners, self.tables = counts, owners, tables
        self._converted: dict[Arithmetic, list[Vector]] = {}

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_converted": {}}

    @property
    def payoffs(self) -> list[Constant]:
        """All the numbers that the game pays."""
        return [payoff for table in self.tables for payoff in table.flat]

    def tables_in(self, arithmetic: Arithmetic) -> list[Vector]:
        if arithmetic not in self._converted:
            self._converted[arithmetic] = list(map(arithmetic.table, self.tables))
        return self._converted[arithmetic]

    @abstractmethod
    def everyone(self, policies: Sequence[Vector]) -> list[Vector]:
        """A policy for each decision point of the game's layout."""

    @abstractmethod
    def populations(self, everyone: Sequence[Vector]) -> list[Vector]:
        """The inverse of `everyone`."""

    @abstractmethod
    def __call__(self, arithmetic: Arithmetic, policies: Sequence[Vector]) -> list[Vector]: ...

    @abstractmethod
    def over(self, units: Sequence[Fraction]) -> "ActionValues":
        """With each population's values divided by its unit."""

    @abstractmethod
    def reached(self, played: Sequence[Sequence[int]]) -> list[bool]:
        """For each population, whether its choice surely counts, if these actions have a positive probability."""

    def earnings(self, arithmetic: Arithmetic, policies: Sequence[Vector]) -> Vector:
        """Each player's payoff from the start."""
        return arithmetic.vector((x * u).sum() for x, u in zip(policies, self(arithmetic, policies), strict=True))

    def extremes(self, least: Sequence[Sequence[fmpq]]) -> list[Vector]:
        """For each population, a table of fractions or balls, with a row for each action.

        At any policies that are at least `least`, its values lie in the convex hull of the columns.
        """
        boxes = [RIGOROUS.vector(RIGOROUS.between(low, low + 1 - sum(row)) for low in row) for row in least]
        return [u[:, None] for u in self(RIGOROUS, boxes)]


def expected(table: Vector, policies: Sequence[Vector]) -> Vector:
    """The table averaged over its last axes, which are the actions of these policies. There is at least one."""
    table = table @ policies[-1]
    for x in reversed(policies[:-1]):
        table = (table * x).sum(axis=-x.ndim)
    return table


def _against_others(table: Vector, policies: Sequence[Vector], k: int) -> Vector:
    """For a table whose last axes are everyone's actions: averaged over all but player k's."""
    # The first player's axis takes the place of player k's.
    table = table.swapaxes(k - len(policies), -len(policies))
    others = [policies[0 if j == k else j] for j in range(1, len(policies))]
    return expected(table, others) if others else expected(table[..., None], [_certainty(policies)])


def _certainty(policies: Sequence[Vector]) -> Vector:
    """The policy of a player with one action, in the policies' kind of number."""
    return np.asarray(policies[0][:1] * 0 + 1)


class MatrixValues(ActionValues):
    """Expected payoffs. `tables` are as `Game.payoffs`; a single one is that of one population, which plays itself.

    Advantages are of each payoff over the most that the player could earn against the same actions of the others.
    """

    def __init__(self, tables: Sequence[Vector]) -> None:
        super().__init__(tables[0].shape[: len(tables)], range(len(tables)), tables)
        self.players, self.degree = tables[0].ndim, tables[0].ndim - 1

    @classmethod
    def of(cls, game: Game, advantages: bool = False) -> "MatrixValues":
        return cls(list(game.advantages if advantages else game.payoffs))

    def everyone(self, policies: Sequence[Vector]) -> list[Vector]:
        return [policies[k % len(policies)] for k in range(self.players)]

    def populations(self, everyone: Sequence[Vector]) -> list[Vector]:
        return list(everyone[: len(self.counts)])

    def __call__(self, arithmetic: Arithmetic, policies: Sequence[Vector]) -> list[Vector]:
        everyone = self.everyone(policies)
        return [_against_others(table, everyone, k) for k, table in enumerate(self.tables_in(arithmetic))]

    def slopes(self, arithmetic: Arithmetic, policies: Sequence[Vector]) -> list[dict[int, Vector]]:
        """Entry [k][j] is ∂u_k/∂x_j. One that is 0 may be missing."""
        slopes: list[dict[int, Vector]] = [{} for _ in policies]
        everyone = self.everyone(policies)
        for k, (row, table) in enumerate(zip(slopes, self.tables_in(arithmetic), strict=True)):
            for player in (player for player in range(len(everyone)) if player != k):
                pair, j = np.moveaxis(table, [k, player], [0, 1]), player % len(policies)
                others = [x for i, x in enumerate(everyone) if i not in (k, player)]
                row[j] = row.get(j, 0) + (expected(pair, others) if others else pair)
        return slopes

    def relabelled_cells(self, labels: Sequence[Sequence[int]]) -> tuple[Indices, ...]:
        """The index that gives a table with each population's actions in these orders."""
        return np.ix_(*self.everyone(list(map(np.array, labels))))

    def paying(self, tables: Sequence[Vector]) -> Self:
        """With other payoffs, for as many populations as there are tables."""
        changed = copy.copy(self)
        ActionValues.__init__(changed, self.counts[: len(tables)], range(len(tables)), tables)
        return changed

    def over(self, units: Sequence[Fraction]) -> Self:
        return self.paying([table / unit for table, unit in zip(self.tables, units, strict=True)])

    def reached(self, played: Sequence[Sequence[int]]) -> list[bool]:
        return [True] * len(played)

    def extremes(self, least: Sequence[Sequence[fmpq]]) -> list[Vector]:
        """Exact: such policies form a smaller simplex for each opponent, and there is a column for each corner."""
        found, everyone = [], self.everyone(list(map(RIGOROUS.vector, least)))
        for k, whole in enumerate(self.tables_in(RIGOROUS)):
            table = np.moveaxis(whole, k, 0)
            for row in everyone[:k] + everyone[k + 1 :]:
                table = np.moveaxis(table, 1, -1)
                table = (table * row).sum(axis=-1, keepdims=True) + table * (1 - sum(row))
            found.append(table.reshape(len(table), -1))
        return found


class _ChoiceValues(ActionValues):
    """For a form with many decision points. The populations are those that have a choice."""

    def __init__(self, layout: Layout, tables: Sequence[Vector]) -> None:
        self.layout, choices = layout, [point for point in layout.points if len(point.actions) > 1]
        if not choices:
            raise ValueError("nobody has a choice in this game")
        super().__init__([len(point.actions) for point in choices], [point.player for point in choices], tables)
        self._units: Sequence[Fraction] = ()

    @abstractmethod
    def _values(self, arithmetic: Arithmetic, policies: Sequence[Vector]) -> list[Vector]:
        """In the game's own units."""

    def __call__(self, arithmetic: Arithmetic, policies: Sequence[Vector]) -> list[Vector]:
        values = self._values(arithmetic, policies)
        for k, unit in enumerate(self._units):
            values[k] = values[k] * arithmetic.constant(1 / unit)
        return values

    def over(self, units: Sequence[Fraction]) -> "_ChoiceValues":
        scaled = copy.copy(self)
        scaled._units = units
        return scaled

    def _everyone_played(self, played: Sequence[Sequence[int]]) -> list[Sequence[int]]:
        given = iter(played)
        return [next(given) if count > 1 else [0] for count in self.layout.sizes]

    def everyone(self, policies: Sequence[Vector]) -> list[Vector]:
        given, certainty = iter(policies), _certainty(policies)
        return [next(given) if count > 1 else certainty for count in self.layout.sizes]

    def populations(self, everyone: Sequence[Vector]) -> list[Vector]:
        return [x for x, count in zip(everyone, self.layout.sizes, strict=True) if count > 1]


class StochasticValues(_ChoiceValues):
    """Q-values: the reward, plus γ times the value v of the next state under the policies (Puterman, 1994).

    Player k's values solve v = r + γ P v, and are 0 where play has ended. Under average reward they solve
    ρ + v = r + P v, with v = 0 in the first state. Where that system is singular, Q-values jump, and there are none.
    Advantages are Q-values less their mean under the player's own policy.

    If no Q-value exceeds that mean, v telescopes along any play, so no deviation earns more than v, or on average than
    ρ. That needs no unichain game: only this policy must have a single closed class, which is when the system is
    regular. Under total reward a regular system means that play ends, and a deviation that may never end earns -∞, or
    else the game would not have that criterion. Conversely, a better action in one state gains wherever play comes to
    that state: from the start, or under average reward, again and again. A change in a state that recurs leaves one
    closed class, as every state still leads to it.
    """

    def __init__(self, game: StochasticGame, advantages: bool = False) -> None:
        if game.criterion.free_loops:
            raise ValueError("where play can loop at no cost, Q-values tell a best response only under a discount")
        self._advantages, self._start = advantages, dict(game.start)
        self.players, self.averages, tables = len(game.players), game.criterion.averages, list[Vector]()
        self._after: list[list[int]] = []
        for s, state in enumerate(game.states):
            rows = state.outcomes if self.averages or s not in game.terminals else ()
            after = sorted({outcome.next for outcomes in rows for outcome in outcomes})
            moves = np.full((len(after), len(state.outcomes)), Fraction(0))
            for joint, outcomes in enumerate(rows):
                for outcome in outcomes:
                    moves[after.index(outcome.next), joint] += game.criterion.gamma * outcome.probability
            rewards = np.array(state.expected_rewards, dtype=object).T
            tables.append(np.vstack([rewards, moves]).reshape(-1, *state.shape))
            self._after.append(after)
        super().__init__(game.layout, tables)

    @property
    def payoffs(self) -> list[Constant]:
        return [reward for table in self.tables for reward in table[: self.players].flat]

    def _values(self, arithmetic: Arithmetic, policies: Sequence[Vector]) -> list[Vector]:
        by_state, players, tables = self._by_state(policies), self.players, self.tables_in(arithmetic)
        values, found = self._state_values(arithmetic, list(map(expected, tables, by_state))), []
        values[0] *= int(not self.averages)
        for table, xs, after in zip(tables, by_state, self._after, strict=True):
            for k in (k for k in range(players) if len(xs[k]) > 1):
                reward, *moves = _against_others(table[[k, *range(players, len(table))]], xs, k)
                found.append(sum((move * values[t, k, None] for move, t in zip(moves, after, strict=True)), reward))
        if self._advantages:
            return [u - (x * u).sum(axis=0, keepdims=True) for x, u in zip(policies, found, strict=True)]
        return found

    def earnings(self, arithmetic: Arithmetic, policies: Sequence[Vector]) -> Vector:
        rows = list(map(expected, self.tables_in(arithmetic), self._by_state(policies)))
        values = self._state_values(arithmetic, rows)
        weighted = (values[s] * arithmetic.constant(chance) for s, chance in self._start.items())
        return np.asarray(values[0] if self.averages else reduce(add, weighted))

    def _by_state(self, policies: Sequence[Vector]) -> list[list[Vector]]:
        everyone = self.everyone(policies)
        return [everyone[first : first + self.players] for first in range(0, len(everyone), self.players)]

    def reached(self, played: Sequence[Sequence[int]]) -> list[bool]:
        everyone, players, onward = self._everyone_played(played), self.players, []
        for s, (table, after) in enumerate(zip(self.tables, self._after, strict=True)):
            cells = np.ix_(*(np.array(own, int) for own in everyone[s * players : (s + 1) * players]))
            onward.append([t for t, moves in zip(after, table[players:], strict=True) if moves[cells].any()])
        # A state recurs in the one closed class just if every state leads to it.
        origins = [[s] for s in range(len(onward))] if self.averages else [list(self._start)]
        states = set.intersection(*(reachable(starts, onward.__getitem__) for starts in origins))
        return [i // players in states for i, count in enumerate(self.layout.sizes) if count > 1]

    def _state_values(self, arithmetic: Arithmetic, rows: Sequence[Vector]) -> Vector:
        """By state and player, with ρ first if it averages. A state's row has the expected rewards, and then γP."""
        earned = np.array([row[: self.players] for row in rows])
        system = np.zeros((len(rows), len(rows), *earned.shape[2:]), earned.dtype)
        for s, (row, after) in enumerate(zip(rows, self._after, strict=True)):
            system[s, after] = row[self.players :] * -1
            system[s, s] += 1
        if self.averages:
            system[:, 0] = 1  # The first unknown is ρ, in place of a value that is 0.
        try:
            return arithmetic.solve(system, earned)
        except ValueError:
            raise ValueError("the policy may have several closed classes of states, where Q-values jump") from None


class TreeValues(_ChoiceValues):
    """Counterfactual values (Zinkevich and others, 2007).

    An action's is the sum, over the ends that follow it, of the player's payoff times the chance of that end if the
    player heads for the action and plays the policy from then on. Advantages are those of `TreeArrays.advantages`.

    With perfect recall, a deviation gains the sum, over the player's sets, of its own chance of reaching the set times
    what its policy there gains in these values. So a set counts unless the player's own moves avoid it. Where chance
    or the others do, all its values are 0, so such an equilibrium need not be subgame perfect.
    """

    def __init__(self, game: TreeGame, advantages: bool = False) -> None:
        game.sequence_form.refuse_large()
        credits = arrays_of(game).advantages if advantages else arrays_of(game).payoffs
        self._sequences = [own.sequences.T.tolist() for own in credits]
        self._before = np.repeat(game.sequence_form.before, game.layout.sizes).tolist()
        super().__init__(game.layout, [np.array(own.amounts.exact(), dtype=object) for own in credits])

    def reached(self, played: Sequence[Sequence[int]]) -> list[bool]:
        taken, layout = {NO_MOVE}, self.layout
        for start, own in zip(layout.starts, self._everyone_played(played), strict=False):
            taken.update(start + i for i in own if self._before[start] in taken)
        return [
            self._before[start] in taken for start, count in zip(layout.starts, layout.sizes, strict=False) if count > 1
        ]

    def _plans(self, policies: Sequence[Vector]) -> dict[int, Scalar]:
        x, plans = np.concatenate(self.everyone(policies)), {NO_MOVE: _certainty(policies)[0]}
        for slot, before in enumerate(self._before):
            plans[slot] = plans[before] * x[slot]
        return plans

    def earnings(self, arithmetic: Arithmetic, policies: Sequence[Vector]) -> Vector:
        plans = self._plans(policies)
        return arithmetic.vector(
            sum(reduce(mul, map(plans.get, sequences), payoff) for sequences, payoff in zip(own, table, strict=True))
            for own, table in zip(self._sequences, self.tables_in(arithmetic), strict=True)
        )

    def _values(self, arithmetic: Arithmetic, policies: Sequence[Vector]) -> list[Vector]:
        x, plans = np.concatenate(self.everyone(policies)), self._plans(policies)
        values = dict.fromkeys(plans, plans[NO_MOVE] * 0)
        for k, table in enumerate(self.tables_in(arithmetic)):
            for sequences, payoff in zip(self._sequences[k], table, strict=True):
                others = (plans[sequence] for j, sequence in enumerate(sequences) if j != k)
                values[sequences[k]] = values[sequences[k]] + reduce(mul, others, payoff)
        for slot, before in reversed(list(enumerate(self._before))):
            values[before] = values[before] + x[slot] * values[slot]
        return self.populations(self.layout.split(arithmetic.vector(values[slot] for slot in range(len(x)))))


@lru_cache(maxsize=8)
def action_values(game: AnyGame, one_population: bool = False, advantages: bool = False) -> ActionValues:
    """`one_population` is for a symmetric game. Raises ValueError if the game has nothing to learn."""
    values: ActionValues = part_of(game, "action_values")(game, advantages)
    return values.paying(values.tables[:1]) if one_population and isinstance(values, MatrixValues) else values
