"""Residuals in the decision process that a player faces, with the others' play folded into its rewards and chances.

That takes one pass over the game's chances, however many potentials are tried. d has the terms that it has in
`float_bound`, summed in another order: over the others' actions, and then over the states that can follow.
"""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from nashcheck.core.arrays import Floats, Indices
from nashcheck.games.kept import once_per_game
from nashcheck.games.stochastic.flat_policy import roles_of
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.verify.certificates.float_bound import EPSILON, Residuals

# From this share of entries on, a dense product is the quicker.
_DENSE = 1 / 5


@once_per_game
def _dense_chances(game: StochasticGame) -> Floats | None:
    matrix = game.table.transitions
    if matrix.nnz == (cells := matrix.shape[0] * matrix.shape[1]):
        return np.asarray(matrix.data.reshape(matrix.shape))
    return matrix.toarray() if matrix.nnz >= _DENSE * cells else None


@once_per_game
def _joints_by_action(game: StochasticGame) -> list[tuple[Indices, Indices]]:
    """For each player, the joint actions in the order of the own action in them, and where each action's begin."""
    matrices = (role.gather.tocsr() for role in roles_of(game))
    return [(each.indices, each.indptr[:-1]) for each in matrices]


class FoldedResiduals(Residuals):
    """`mean_rewards` and the rows of `moves` are by policy and action, and its columns by policy and state.

    `rewards` may have been rounded before `offset` was taken off them.
    """

    has_exact_signs = False

    def __init__(self, game: StochasticGame, rewards: Floats, policies: Floats, k: int, offset: float = 0) -> None:
        self._rows = _joints_by_action(game)[k]
        super().__init__(game, rewards, policies, k)
        self.mean_rewards = self._mixing @ rewards
        # Under total reward the search walks the graph of the moves.
        dense = None if self.criterion.totals or policies.shape[1] > 1 else _dense_chances(game)
        self.moves = self.folded(self._mixing, self.transitions if dense is None else dense)
        self._more_share = EPSILON * (len(game.states) if dense is not None else np.diff(self.moves.indptr).max())
        self.reward_error += EPSILON * abs(offset)

    @cached_property
    def _mixing(self) -> csr_array:
        return self.mixing(self.weights)

    def mixing(self, weights: Floats) -> csr_array:
        """From weights by joint action and policy, the matrix of their sums for each policy and action."""
        (joints, batch), (order, starts) = weights.shape, self._rows
        ends = np.append(starts + np.arange(0, weights.size, joints, dtype=np.int32)[:, None], np.int32(weights.size))
        matrix = csr_array(
            (weights.T.take(order, axis=1).ravel(), np.tile(order, batch), ends), (len(ends) - 1, joints)
        )
        matrix.eliminate_zeros()
        return matrix

    def folded(self, mixing: csr_array, chances: Any) -> Any:
        moves, (actions, batch), states = mixing @ chances, self.own.shape, chances.shape[1]
        if batch == 1:
            return moves
        columns = moves.indices + (np.arange(batch) * states).repeat(np.diff(moves.indptr[::actions]))
        return csr_array((moves.data, columns, moves.indptr), shape=(batch * actions, batch * states))

    def _mean(self, by_joint: Floats) -> Floats:
        if by_joint.shape[1] > 1:
            return super()._mean(by_joint)
        return np.asarray(self._mixing @ by_joint[:, 0]).reshape(self.own.shape[::-1]).T

    def _returns(self, h: Floats) -> tuple[Floats, float]:
        returns = self.mean_rewards + float(self.criterion.gamma) * (self.moves @ h.T.ravel())
        return returns.reshape(h.shape[1], -1).T, self.share + self._more_share
