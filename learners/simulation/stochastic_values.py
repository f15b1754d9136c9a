"""The action values of a stochastic game: Q(s, a) = E[reward + γ v(next)], with the policy's own values v.

Under average reward v is relative, and 0 in the first state. Where a policy has several closed classes, an action that
leads toward a better one is worth the difference in gain for `LONGEST` steps more.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph, csr_array

from nashcheck.core.arrays import Floats, Indices, to_floats
from nashcheck.core.compiled import compiled, nested
from nashcheck.core.errors import InputError
from nashcheck.games.stochastic.arrays import arrays_of
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.learners.simulation.chains import (
    LONGEST,
    MOST_ELIMINATED,
    Chain,
    Factors,
    eliminated,
    iterated,
    new_chain,
    new_factors,
)
from nashcheck.learners.simulation.evaluator import Evaluator
from nashcheck.learners.simulation.primitives import fills, set_all, span

# Gains that differ by less than this share of their size, and of the rewards', are equal but for rounding.
_SAME_GAIN = 1e-13
# In ranges of the rewards. A wider gap between two actions comes of uniform play's wandering, and does not last.
_WIDEST = 10
# A state with this many times the usual number of neighbours is a hub, such as the start.
_HUB = 4
# About how often iteration passes over the chain.
_SWEEPS = 40


class Moves(NamedTuple):
    """The game, with `StochasticArrays`' numbering of joint actions and outcomes, and the chain's of states.

    An outcome has its chance times the discount, and adds to the chain's entry `cells`. Player k's rewards are
    `signs[k]` times those in the row `rows[k]`, so that opposed or common interests are solved once.
    """

    joint_slots: Indices
    joint_states: Indices
    outcome_starts: Indices
    next_states: Indices
    chances: Floats
    cells: Indices
    rewards: Floats
    rows: Indices
    signs: Floats
    levels: Floats  # By player, what `rewards` leave out of each value.
    first_state: int
    relative: bool


class StochasticWorkspace(NamedTuple):
    moves: Moves
    chain: Chain
    factors: Factors
    stalled: Indices | None  # For `iterated`, if the chain is large.
    returns: Floats  # The value of each joint action, for each row of rewards.


@nested
def _mix(moves: Moves, x: Floats, chain: Chain) -> None:
    """The chain that the profile x induces."""
    set_all(chain.chances, 0.0)
    for row in span(0, len(chain.rewards)):
        set_all(chain.rewards[row], 0.0)
    for joint in span(0, len(moves.joint_states)):
        weight = 1.0
        for k in span(0, len(moves.rows)):
            weight *= x[moves.joint_slots[joint, k]]
        for row in span(0, len(moves.rewards)):
            chain.rewards[row, moves.joint_states[joint]] += weight * moves.rewards[row, joint]
        for i in span(moves.outcome_starts[joint], moves.outcome_starts[joint + np.uint64(1)]):
            chain.chances[moves.cells[i]] += weight * moves.chances[i]


@nested
def _returns(moves: Moves, chain: Chain, row: int, classes: int, returns: Floats) -> None:
    """The value of each joint action."""
    v, g, rewards = chain.values[row], chain.gains[row], moves.rewards[row]
    zero = v[moves.first_state] * chain.averages
    for joint in span(0, len(returns)):
        s, onward, rise = moves.joint_states[joint], 0.0, 0.0
        for i in span(moves.outcome_starts[joint], moves.outcome_starts[joint + np.uint64(1)]):
            onward += moves.chances[i] * v[moves.next_states[i]]
            if classes > 1:
                rise += moves.chances[i] * (g[moves.next_states[i]] - g[s])
        returns[joint] = onward - v[s] + (rewards[joint] - g[s]) if moves.relative else onward - zero + rewards[joint]
        if classes > 1 and abs(rise) > _SAME_GAIN * (abs(g[s]) + abs(rewards[joint]) + abs(v[s])):
            returns[joint] += LONGEST * rise


@fills(StochasticWorkspace, inline=False)
@compiled
def _fill(process: StochasticWorkspace, x: Floats, u: Floats) -> bool:
    moves = process.moves
    _mix(moves, x, process.chain)
    classes = 1 if iterated(process.chain, process.stalled) else eliminated(process.chain, process.factors)
    set_all(u, 0.0)
    for k in range(len(moves.rows) if classes else 0):
        returns = process.returns[moves.rows[k]]
        if not k or moves.rows[k] != moves.rows[k - 1]:
            _returns(moves, process.chain, moves.rows[k], classes, returns)
        for joint in span(0, len(returns)):
            value = moves.signs[k] * returns[joint] + moves.levels[k]
            for j in range(len(moves.rows)):
                if j != k:
                    value *= x[moves.joint_slots[joint, j]]
            u[moves.joint_slots[joint, k]] += value
    return classes > 0


def _ranks(graph: csr_array) -> Indices:
    """Each state's index in the chain: after the parts that it leads to, near its neighbours, and hubs last.

    Then one sweep solves a game without cycles, and elimination adds few entries.
    """
    links = (graph + graph.T).tocsr()
    degrees = np.diff(links.indptr)
    is_hub = degrees > _HUB * np.median(degrees)
    near, others = np.zeros(len(degrees)), np.flatnonzero(~is_hub)
    near[others[csgraph.reverse_cuthill_mckee(links[others][:, others], symmetric_mode=True)]] = range(len(others))
    parts = csgraph.connected_components(graph, connection="strong")[1]
    return np.argsort(np.lexsort((near, is_hub, parts)))


def _unsigned(indices: Indices) -> Indices:
    """See `span`."""
    return np.ascontiguousarray(indices, dtype=np.uint32)


class StochasticEvaluator(Evaluator[StochasticGame]):
    fill = staticmethod(_fill)

    def __init__(
        self, game: StochasticGame, units: Sequence[Fraction] | None = None, *, relative: bool = False
    ) -> None:
        super().__init__(game, units, relative=relative)
        arrays, criterion, states = arrays_of(game), game.criterion, len(game.states)
        origins = arrays.outcome_states
        ranks = _ranks(csr_array((np.ones(len(origins)), (origins, arrays.next_states)), shape=(states, states)))
        pairs, cells = np.unique(ranks[origins] * states + ranks[arrays.next_states], return_inverse=True)
        self._starts = _unsigned(np.searchsorted(pairs // states, np.arange(states + 1)))
        self._columns = _unsigned(pairs % states)
        ended = arrays.is_terminal & (not criterion.averages)
        self._exits = np.where(ended, 1, float(1 - criterion.gamma))[np.argsort(ranks)]

        # A usual reward is taken out exactly, so that no offset drowns the rest. That would pay for not ending.
        columns = arrays.exact_rewards.T
        usual = [Fraction(0) if ended.any() else _middle(column) for column in columns]
        rewards = [
            to_floats(c - mid if mid else c, unit) for c, mid, unit in zip(columns, usual, self.units, strict=True)
        ]
        sign = next((s for s in (1.0, -1.0) if len(rewards) == 2 and np.array_equal(rewards[0], s * rewards[1])), None)
        levels = (
            0 if relative else mid * criterion.horizon / unit for mid, unit in zip(usual, self.units, strict=True)
        )
        self._moves = Moves(
            joint_slots=_unsigned(arrays.joint_slots),
            joint_states=_unsigned(ranks[arrays.joint_state]),
            outcome_starts=_unsigned(arrays.outcome_starts),
            next_states=_unsigned(ranks[arrays.next_states]),
            chances=arrays.chances * float(criterion.gamma) * ~ended[origins],
            cells=_unsigned(cells),
            rewards=np.array(rewards[:1] if sign else rewards),
            rows=np.arange(len(rewards)) * (not sign),
            signs=np.array([1, sign]) if sign else np.ones(len(rewards)),
            levels=np.array(list(levels), dtype=float),
            first_state=int(ranks[0]),
            relative=relative,
        )
        passes = _SWEEPS if states > MOST_ELIMINATED else states
        self.cost = 4 * (len(cells) + arrays.joint_slots.size) + passes * len(pairs) * len(self._moves.rewards)

    @classmethod
    def ranges(cls, game: StochasticGame) -> Sequence[Fraction]:
        """The payoff range of the matrix game in each state, with uniform play to follow; its mean where it is not 0.

        Unlike the range of the rewards, it counts what a move brings later, and nothing that no choice can change.
        """
        spans = [high - low or Fraction(1) for low, high in game.reward_bounds]
        evaluator, found = cls(game, spans, relative=True), []
        evaluator(1 / np.repeat(game.layout.sizes, game.layout.sizes), uniform := evaluator.workspace())
        ends = np.cumsum([len(state.outcomes) for state in game.states])
        for k, whole in enumerate(spans):
            returns = uniform.returns[uniform.moves.rows[k]]
            tables = (table.reshape(s.shape) for s, table in zip(game.states, np.split(returns, ends), strict=False))
            shares = np.minimum([np.ptp(table, axis=k).max() for table in tables], _WIDEST)
            shares = shares[shares > _SAME_GAIN * min(abs(uniform.chain.values).max(), _WIDEST)]
            found.append(whole * Fraction(f"{shares.mean():.3g}") if len(shares) else whole)
        return found

    def workspace(self) -> StochasticWorkspace:
        moves, averages = self._moves, self.game.criterion.averages
        chain = new_chain(self._starts, self._columns, self._exits, len(moves.rewards), averages=averages)
        stalled = np.zeros(1, np.int64) if len(self._exits) > MOST_ELIMINATED else None
        return StochasticWorkspace(moves, chain, new_factors(len(self._exits)), stalled, np.empty(moves.rewards.shape))

    def failure(self) -> InputError:
        return InputError(
            f"the policy all but traps play in some of the {len(self._exits):,} states, and its values then take too "
            "much memory. Give the game a discount that is further from 1."
        )


def _middle(rewards: Sequence[Fraction]) -> Fraction:
    """The median of about a thousand of them."""
    sample = sorted(rewards[:: len(rewards) // 1000 + 1])
    return Fraction(sample[len(sample) // 2] + sample[(len(sample) - 1) // 2]) / 2
