"""The path of agent logit equilibria of a tree (McKelvey and Palfrey, 1998; Turocy, 2010).

Let y be the log probabilities, and A(z, s) be 1 if the slot s is on the way to the end z. Given that s is played, z has
the chance w(s, z), in proportion to chance(z) exp(Σ A(z, j) y(j)). With u the payoff of the player of s,

    Q(s) = Σ w(s, z) u(z),    dQ(s) / dy(j) = Σ w(s, z) (u(z) - Q(s)) A(z, j).

Both stay accurate however seldom a set is reached.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu

from nashcheck.core.arrays import Floats, Indices
from nashcheck.games.trees.arrays import arrays_of
from nashcheck.games.trees.game import TreeGame
from nashcheck.verify.equilibria.path import LogitPath, PathJacobian, precision_at

# A path that takes more steps is lost.
MOST_STEPS = 2000


class AgentValues(NamedTuple):
    """`q` has Q, which is 0 where chance never leads. `shares` has w, in the order of the entries of Aᵀ.

    `log_reach` is the logarithm of the chance that chance and the other players lead to each slot's set.
    """

    q: Floats
    shares: Floats
    log_reach: Floats


class AgentPath(LogitPath):
    """Each player's payoffs are in multiples of their entry of `units`."""

    def __init__(self, game: TreeGame, *, common_unit: bool = False) -> None:
        arrays, outcomes = arrays_of(game), game.sequence_form.outcomes
        self.game, self._firsts, slots = game, arrays.starts[:-1], arrays.slots
        self.set_of: Indices = np.arange(len(self._firsts)).repeat(game.layout.sizes)
        self.owners, self.log_prior = arrays.owners[self.set_of], self._log_softmax(np.zeros(slots))
        # Row s has s and its player's moves before it, and a last, empty row is for no move.
        earlier = csr_array((np.ones(slots), (range(slots), game.layout.slots_before)), shape=(slots + 1, slots + 1))
        self._own = step = eye_array(slots + 1, slots, format="csr")
        while (step := earlier @ step).nnz:
            self._own = self._own + step
        sequences = np.array([each.sequences for each in outcomes]).T
        self._ways = csr_array(sum(self._own[own % (slots + 1)] for own in sequences))
        self._below = csr_array(self._ways.T)
        self._slot, self._end = np.arange(slots).repeat(np.diff(self._below.indptr)), self._below.indices
        self._log_chances = np.array([math.log(c.numerator) - math.log(c.denominator) for _, c, _ in outcomes])
        columns = [[paid[k] / chance for _, chance, paid in outcomes] for k in range(len(game.players))]
        self.units = [max(column) - min(column) or Fraction(1) for column in columns]
        self.units = [max(self.units)] * len(columns) if common_unit else self.units
        # The payoff nearest to 0 is taken off, so that no offset drowns the rest.
        offsets = [min(column, key=abs) for column in columns]
        scaled = [
            [float((u - low) / unit) for u in own] for own, low, unit in zip(columns, offsets, self.units, strict=True)
        ]
        self._payoffs = np.array(scaled)[self.owners[self._slot], self._end]
        # The factors fill in, about as the square root of the size.
        self.cost = 1500 + self._below.nnz * (5 + math.isqrt(slots)) // 50

    def values(self, logs: Floats) -> AgentValues:
        weights, top = (self._log_chances + self._ways @ logs)[self._end], np.full(len(logs), -np.inf)
        np.maximum.at(top, self._slot, weights)
        shares = np.exp(weights - top[self._slot])
        totals = np.bincount(self._slot, shares, len(logs))
        shares /= totals[self._slot]
        log_reach = top + np.log(totals) - (self._own @ logs)[:-1]
        q = np.bincount(self._slot, shares * self._payoffs, len(logs)).astype(float)
        return AgentValues(q, shares, log_reach)

    def derivatives(self, values: AgentValues) -> csr_array:
        """Of Q, by the log probabilities."""
        spread = values.shares * (self._payoffs - values.q[self._slot])
        return csr_array((spread, self._end, self._below.indptr), shape=self._below.shape) @ self._ways

    def leaders(self, scores: Floats) -> Indices:
        """For each slot, the one with the highest score at its set."""
        return np.asarray(np.lexsort((-scores, self.set_of))[self._firsts][self.set_of])

    def response(self, point: Floats) -> Floats:
        return np.exp(self._log_softmax(self.log_prior + precision_at(point) * self.values(point[:-1]).q))

    def redraw_prior(self, random: np.random.Generator) -> None:
        """The path then starts elsewhere, and is almost surely free of the bifurcations that ties bring."""
        self.log_prior = self._log_softmax(random.normal(size=len(self.log_prior)))

    def _log_softmax(self, logits: Floats) -> Floats:
        logits = logits - logits[self.leaders(logits)]
        return np.asarray(logits - np.log(np.bincount(self.set_of, np.exp(logits)))[self.set_of])

    def _linearised(self, point: Floats) -> PathJacobian:
        slots, precision, values = np.arange(len(self.set_of)), precision_at(point), self.values(point[:-1])
        leaders, identity = self.leaders(point[:-1]), eye_array(len(slots), format="csr")
        # A leader's row of `against` is 0, and its equation is that the set's probabilities sum to 1.
        against, sums = identity - identity[leaders], identity[leaders].T

        def residual_at(point: Floats, q: Floats | None = None) -> Floats:
            q = self.values(point[:-1]).q if q is None else q
            logits = against @ (point[:-1] - self.log_prior) - precision_at(point) * (against @ q)
            return np.asarray(logits + sums @ self.policy(point) - (leaders == slots))

        jacobian = against - precision * (against @ self.derivatives(values)) + sums @ diags_array(self.policy(point))
        try:
            factors = splu(jacobian.tocsc())
        except RuntimeError:
            raise np.linalg.LinAlgError from None
        # A permutation is odd if its length and its number of cycles differ by an odd number.
        cycles = sum(connected_components(identity[order])[0] for order in (factors.perm_r, factors.perm_c))
        sign = float(np.sign(factors.U.diagonal()).prod() * (-1) ** cycles)
        by_time = -(1 + precision) * (against @ values.q)
        return PathJacobian(residual_at(point, values.q), residual_at, by_time, factors.solve, sign)
