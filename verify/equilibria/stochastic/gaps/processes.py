"""The decision processes that a player faces, and policy iteration (Howard, 1960) on a batch of them, in floats.

As in `chains`, the states of all processes in a batch are numbered end to end, and so are their actions.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from nashcheck.core import limits
from nashcheck.core.arrays import Floats, Indices
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.verify.certificates.folded import FoldedResiduals
from nashcheck.verify.equilibria.stochastic import chains
from nashcheck.verify.equilibria.stochastic.chains import Mask, Sparse

_BATCH_NUMBERS = 2**20
# Action values that differ by less than this share of their size are tied.
_TIE = 1e-14
# In a large process a sweep of value iteration costs little beside a solve, and carries news one state further.
_SWEEPS = 20
# Half of a dense solve in n states costs as much as a sweep over n³ / 20 chances, and to start a sweep as 20,000.
_SOLVE_RATE, _SWEEP_START = 20, 20_000
# Value iteration goes on while it gains a digit in so many sweeps, until its changes are this share of the values.
_TRIAL, _ROUNDING = 8, 16 * math.ulp(1)
# The last digits take a third of the sweeps, which in the largest games is seconds. The proved error tells the cost.
_ENOUGH = 1e-10
# Only rounding makes policy iteration take more steps than this, beyond one for each state.
_SPARE_STEPS = 100
_NARROW = 6
_TINY = float(np.finfo(float).tiny)


class Values(NamedTuple):
    """By state, ρ and h as a `Criterion` has them. Under total reward, `durations` are the mean steps to the end."""

    gains: Floats
    potentials: Floats
    durations: Floats


def _may_underflow(weights: Floats, chances: Sparse) -> bool:
    """A product that becomes 0 would change which states can be reached."""
    return bool(weights.min() * chances.data.min() < _TINY)


@dataclass(frozen=True, eq=False)
class FloatProcess:
    """`own` (the player's policy), `rewards` and the rows of `moves` are by action. Those of s begin at `starts[s]`.

    `moves` may be a dense array if there is one process, unless rewards are totalled. Each process has `size` states.
    Under total reward `ended` marks the terminal states, and else it is None. With `free_loops`, play also counts as
    ended in a closed class that costs nothing.
    """

    own: Floats
    rewards: Floats
    moves: Sparse
    starts: Indices
    size: int
    gamma: float
    ended: Mask | None
    free_loops: bool

    @cached_property
    def states(self) -> Indices:
        """The state of each action."""
        return np.arange(len(self.starts)).repeat(np.diff(self.starts, append=len(self.own)))

    @cached_property
    def _mixing(self) -> Sparse:
        """The own policy, as the matrix that takes the mean over each state's actions."""
        used = np.flatnonzero(self.own).astype(np.int32)
        ends = np.append(used.searchsorted(self.starts), len(used)).astype(np.int32)
        return csr_array((self.own[used], used, ends), shape=(len(self.starts), len(self.own)))

    @cached_property
    def _width(self) -> int:
        """The number of actions, if it is the same in all states, and else 0."""
        width = len(self.own) // len(self.starts)
        return width * np.array_equal(self.starts, np.arange(0, len(self.own), width))

    def _maxima(self, scores: Floats) -> Floats:
        """By state. `reduceat` is slow on many short rows."""
        if 0 < self._width <= _NARROW:
            return np.asarray(reduce(np.maximum, scores.reshape(-1, self._width).T))
        return np.maximum.reduceat(scores, self.starts)

    def values(self, chain: Sparse, rewards: Floats) -> Values:
        if self.ended is None:
            return Values(*chains.potentials(chain, rewards, self.size, self.gamma), np.zeros(len(rewards)))
        ended = chains.resting(chain, rewards) if self.free_loops else self.ended
        return Values(np.zeros(len(rewards)), *chains.totals(chain, rewards, self.size, ended))

    def own_values(self) -> Values:
        mixing = self._mixing
        chain = mixing @ self.moves
        if self.ended is not None and _may_underflow(mixing.data, self.moves):
            chain = chain.maximum(_TINY * ((mixing > 0) @ (self.moves > 0)))
        return self.values(chain, np.add.reduceat(self.own * self.rewards, self.starts))

    def action_values(self, potentials: Floats) -> Floats:
        return np.asarray(self.rewards + self.gamma * (self.moves @ potentials))

    def with_bonus(self, by_state: Floats) -> "FloatProcess":
        return replace(self, rewards=self.rewards + by_state[self.states])

    def best(self, chosen: Indices | None = None) -> tuple[Values, Indices]:
        """The values and actions of a best response. Under total reward, a given start ends play wherever any can."""
        if chosen is None and self.free_loops:
            chosen = self._resting()
        elif chosen is None:
            chosen = self._greedy(self.rewards) if self.ended is None else self._ending(self.ended)
        values = self.values(self.moves[chosen], self.rewards[chosen])
        for _ in range(self.size + _SPARE_STEPS):
            better = self._improved(chosen, values)
            while (better != chosen).any():
                found = self.values(self.moves[better], self.rewards[better])
                # Rounding can make a loop look like a gain: beside a huge total, or if the loop is free.
                lost = np.isinf(found.durations) & np.isfinite(values.durations)
                lost |= (found.durations == 0) & (values.durations > 0)
                if not (lost & (better != chosen)).any():
                    break
                better = np.where(lost, chosen, better)
            else:
                break
            chosen, values = better, found
        return values, chosen

    def both_potentials(self) -> tuple[Floats, Floats]:
        """Those of the own policy and of a best response, each from the start that saves most. There are no totals."""
        h, is_settled = self._settled(self._mixing.__matmul__, self.rewards)
        own = h if is_settled else self.own_values().potentials
        h, is_settled = self._settled(self._maxima, self.action_values(own))
        if not is_settled:
            h = self.best(self._greedy(self._swept(self.action_values(h))))[0].potentials
        return own, h

    def _settled(self, pooled: Callable[[Floats], Floats], scores: Floats) -> tuple[Floats, bool]:
        """Relative value iteration, for as long as it is quicker than a solve; and whether it has settled."""
        h, spans = pooled(scores), [np.inf] * _TRIAL
        while not chains.is_dense(self.moves, self.size):
            earlier, h = h, pooled(self.action_values(h))
            rounding = (_ROUNDING if self.size <= limits.STATES else _ENOUGH) * abs(h).max()
            h -= h[0]
            spans.append(np.ptp(h - earlier))
            if not rounding < spans[-1] < spans[-1 - _TRIAL] / 10:
                return h, bool(spans[-1] <= rounding)
        return h, False

    def _swept(self, scores: Floats) -> Floats:
        """After as many sweeps of value iteration as cost about half of a solve."""
        sweeps = _SWEEPS
        if chains.is_dense(self.moves, self.size):
            cost = _SWEEP_START + self.moves.size // (3 if isinstance(self.moves, np.ndarray) else 1)
            sweeps = min(sweeps, len(self.starts) * self.size**2 // (_SOLVE_RATE * cost))
        for _ in range(sweeps):
            scores = self.action_values(self._maxima(scores))
        return scores

    def best_after(self, earlier: tuple[Values, Indices] | None) -> tuple[Values, Indices]:
        """`best`, in fewer solves if the process is large and `earlier` is the answer in one that is much like it."""
        if earlier is None or self.ended is not None or self.size <= chains.DENSE_STATES:
            return self.best()
        values, chosen = earlier
        return self.best(self._improved(chosen, values))

    def _greedy(self, scores: Floats) -> Indices:
        top = scores == self._maxima(scores)[self.states]
        return np.minimum.reduceat(np.where(top, np.arange(len(scores)), len(scores)), self.starts)

    def _improved(self, chosen: Indices, values: Values) -> Indices:
        potentials, durations = values.potentials, values.durations
        sizes = np.where(np.isfinite(potentials), abs(potentials), 0) + abs(self.rewards[chosen])
        longest = durations.max(where=np.isfinite(durations), initial=0)
        # Unlike elimination, iteration errs by a share of the largest total, even in one that is 0.
        if self.ended is None or (self.size > chains.DENSE_STATES and longest < chains.LONGEST_HORIZON):
            ties = _TIE * sizes.reshape(-1, self.size).max(axis=1).repeat(self.size)
        else:  # The totals of states that play seldom leaves would drown all others.
            ties = _TIE * (sizes + self.moves[chosen] @ sizes)

        def switched(scores: Floats) -> Indices:
            greedy = self._greedy(scores)
            return np.where(scores[greedy] > scores[chosen] + ties, greedy, chosen)

        scores = self.action_values(potentials)
        better = switched(scores)
        if self.size <= chains.DENSE_STATES or (better == chosen).all() or (self.gamma == 1 and self.ended is None):
            return better
        if self.free_loops:  # Beside values that the policy has yet to earn, a loop ties with a way out.
            return better
        farsighted = switched(self._swept(scores))
        return better if (farsighted == chosen).all() else farsighted

    def _resting(self) -> Indices:
        """Actions that loop for free wherever any can, and elsewhere lead there. No improvement would find a loop."""
        free = self.rewards == 0
        while True:
            able = np.logical_or.reduceat(free, self.starts)
            if not (leaving := free & (self.moves @ (~able).astype(float) > 0)).any():
                return np.where(able, self._greedy(1.0 * free), self._ending(able))
            free &= ~leaving

    def _ending(self, ended: Mask) -> Indices:
        """Actions that surely end play wherever any do: the likeliest ways out that never risk a state with none."""
        entries, able = self.moves.tocoo(), np.ones(len(ended), dtype=bool)
        count, actions = len(ended), np.arange(len(self.own))
        while True:
            safe = (self.moves @ (~able).astype(float) == 0)[entries.row]
            # Backwards, from each state to the actions that can lead to it, and from each action to its state.
            lengths = np.r_[2 - np.log(entries.data[safe]), np.ones(len(actions))]
            ends = np.r_[entries.col[safe], count + actions], np.r_[count + entries.row[safe], self.states]
            graph = csr_array((lengths, ends), shape=(count + len(actions),) * 2)
            distances = dijkstra(graph, indices=np.flatnonzero(ended), min_only=True)
            if (np.isfinite(distances[:count]) == able).all():
                return self._greedy(-distances[count:])
            able = np.isfinite(distances[:count])


class Processes:
    """Makes them from policies. `rewards` has a row for each joint action and a column for each player."""

    def __init__(self, game: StochasticGame, rewards: Floats, gamma: float) -> None:
        self.game, self.rewards, self.gamma = game, np.asfortranarray(rewards), gamma
        self._ended = game.has_ended if game.criterion.totals else None

    def batches(self, policies: Floats) -> Iterator[slice]:
        states, outcomes = len(self.game.states), len(self.game.table.chances)
        size = max(1, _BATCH_NUMBERS // (states**2 + outcomes)) if states <= chains.DENSE_STATES else 1
        return (slice(start, start + size) for start in range(0, policies.shape[1], size))

    def facing(self, policies: Floats, k: int) -> FloatProcess:
        return self.of(FoldedResiduals(self.game, self.rewards[:, k], policies, k))

    def of(self, folded: FoldedResiduals) -> FloatProcess:
        (actions, batch), moves = folded.own.shape, folded.moves
        if self._ended is not None and _may_underflow(folded.weights[folded.possible], folded.transitions):
            links = folded.folded(folded.mixing(folded.possible.astype(float)), folded.transitions) > 0
            moves = moves.maximum(_TINY * links)
        return FloatProcess(
            own=folded.own.T.ravel(),
            rewards=folded.mean_rewards,
            moves=moves,
            starts=(folded.role.starts + actions * np.arange(batch)[:, None]).ravel(),
            size=len(self.game.states),
            gamma=self.gamma,
            ended=None if self._ended is None else np.tile(self._ended, batch),
            free_loops=self.game.criterion.free_loops,
        )
