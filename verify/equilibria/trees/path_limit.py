"""An equilibrium of a tree with any number of players, as the limit of the agent logit path.

Far along the path, the probability of an action settles, falls as a power of λ, or falls exponentially. The first kind
is played in the limit, and the first two are as good as the likeliest action of their set. Those equations often have a
continuum of solutions, so Newton's method is singular. A pivoted QR factorisation then tells which probabilities are
free. They are rounded to simple fractions, and the rest are refined against exact residuals.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise
from typing import cast

import numpy as np
from scipy.linalg import lstsq, qr

from nashcheck.core.arrays import Floats, Indices
from nashcheck.core.budget import Budget
from nashcheck.core.process_state import one_blas_thread
from nashcheck.games.layout import Behaviour
from nashcheck.games.trees.game import TreeGame
from nashcheck.verify.certificates.behaviour import certify_behaviour
from nashcheck.verify.certificates.plain.tree import responses
from nashcheck.verify.equilibria.path import precision_at
from nashcheck.verify.equilibria.trees.logit_path import MOST_STEPS, AgentPath
from nashcheck.verify.equilibria.trees.plans import digits_needed, pass_cost

_PRIORS = 8
# No path is begun without a budget for this many linearisations, about the fewest that lead to an answer.
_FEWEST_STEPS = 40
# A limit is tried from this λ on, each time that it has tripled.
_FIRST_TRY = 30
# A probability has settled if it falls more slowly than λ to this power.
_SETTLED = -0.15
# Stands for log 0: its exponential is 0 in floats.
_NEVER = -1000.0
# As shares of a payoff range: what floats take for a tie, and for a direction in which nothing changes.
_TIE, _FLAT = 1e-11, 1e-8
# Free probabilities get the least of these denominators that keeps every unplayed action worse.
_DENOMINATORS = (6, 100, 10**4, 10**8)


def path_equilibrium(game: TreeGame, budget: Budget) -> Behaviour | None:
    """A profile that the checker accepts: from the uniform prior, or failing that from random ones."""
    budget.tick(pass_cost(game))
    path, random = AgentPath(game), np.random.default_rng(0)
    for _ in range(_PRIORS if _FEWEST_STEPS * path.cost < budget.work_limit else 0):
        next_try = _FIRST_TRY
        with one_blas_thread, np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
            for before, after in pairwise(path.points(budget, MOST_STEPS)):
                if precision_at(after) > next_try:
                    next_try = 3 * int(precision_at(after))
                    if found := _best(game, _Indifferences(path, before, after, budget).solutions(), budget):
                        return found
        path.redraw_prior(random)
    return None


def _best(game: TreeGame, profiles: Iterator[Behaviour], budget: Budget) -> Behaviour | None:
    """The first exact equilibrium, or else the first within the allowed gap."""
    bounded = None
    for profile in profiles:
        budget.tick(pass_cost(game))
        if found := certify_behaviour(game, profile):
            if not found.gap:
                return profile
            bounded = bounded or profile
    return bounded


class _Indifferences:
    """The `tied` slots are as good as their leaders. The `mixed` ones are unknown, and each leader has what is left."""

    def __init__(self, path: AgentPath, before: Floats, after: Floats, budget: Budget) -> None:
        self.path, self.budget, self.leaders = path, budget, path.leaders(after[:-1])
        self.leads = self.leaders == np.arange(len(self.leaders))
        played = self.leads | ((after - before)[:-1] / (after - before)[-1] > _SETTLED)
        self.mixed = np.flatnonzero(played & ~self.leads)
        self.start = path.policy(after)[self.mixed]
        reached = path.values(self._logs(self.start)).log_reach > _NEVER / 2
        self.reached, falls_slowly = reached, after[:-1] > -math.sqrt(precision_at(after))
        self.tied = np.flatnonzero(reached & ~self.leads & (played | falls_slowly))

    def solutions(self) -> Iterator[Behaviour]:
        if (x := self._newton(self.start, np.arange(len(self.mixed)))) is None:
            return
        yield self._profile([Fraction(p).limit_denominator(10**4) for p in x])
        triangle, order = qr(self._system(x)[1], mode="r", pivoting=True)
        bound, free = np.split(order, [np.count_nonzero(abs(triangle.diagonal()) > _FLAT)])
        for denominator in _DENOMINATORS if len(free) else _DENOMINATORS[:1]:
            guess = x.copy()
            guess[free] = simple = [Fraction(p).limit_denominator(denominator) for p in x[free]]
            if (near := self._newton(guess, bound)) is not None:
                exact = np.array(list(map(Fraction, near)), dtype=object)
                exact[free] = simple
                yield self._refined(exact.tolist(), bound)

    def _logs(self, x: Floats) -> Floats:
        policy = self.leads - np.bincount(self.leaders[self.mixed], x, len(self.leads))
        policy[self.mixed] = x
        return np.where(policy > 0, np.log(policy), _NEVER)

    def _system(self, x: Floats) -> tuple[Floats, Floats]:
        """What each slot gains over its leader, and the derivatives of the tied ones by the unknowns."""
        self.budget.tick(self.path.cost + len(self.tied) * len(self.mixed) ** 2 // 2000)
        logs = self._logs(x)
        values, leaders = self.path.values(logs), self.leaders
        slopes = self.path.derivatives(values)
        rows = slopes[self.tied] - slopes[leaders[self.tied]]
        own, leading = (rows[:, at].toarray() / np.exp(logs[at]) for at in (self.mixed, leaders[self.mixed]))
        return (values.q - values.q[leaders]) * self.reached, own - leading

    def _newton(self, x: Floats, moving: Indices) -> Floats | None:
        """The nearest solution, by least squares, if no action is better there than those that are played."""
        x, last = x.copy(), math.inf
        while x.min(initial=1) > 0 and np.bincount(self.leaders[self.mixed], x).max(initial=0) < 1:
            gains, jacobian = self._system(x)
            if (error := abs(gains[self.tied]).max(initial=0)) < _TIE:
                return x if gains.max() < _TIE else None
            if not (error < 0.7 * last and len(moving)):
                break
            x[moving] -= lstsq(jacobian[:, moving], gains[self.tied], cond=_FLAT, lapack_driver="gelsy")[0]
            last = error
        return None

    def _refined(self, x: list[Fraction], moving: Indices) -> Behaviour:
        """Each round gains some ten digits. A probability that is then next to a simple fraction becomes that."""
        game, floats, digits = self.path.game, np.array(x, dtype=float), digits_needed(self.path.game)
        inverse, last = np.linalg.pinv(self._system(floats)[1][:, moving]), Fraction(1)
        reaches = np.exp(self.path.values(self._logs(floats)).log_reach)
        scales = [Fraction(reaches[s]) * self.path.units[self.path.owners[s]] for s in self.tied]
        while len(moving):
            self.budget.tick(2 * pass_cost(game))
            found = responses(game.nodes, len(game.players), self._profile(x))
            values = [value for k, name, _ in game.information_sets for value in found[k].values[name]]
            gains = [(values[s] - values[self.leaders[s]]) / scale for s, scale in zip(self.tied, scales, strict=True)]
            if not Fraction(1, 10**digits) < (error := max(map(abs, gains))) < last / 1000:
                break
            for unknown, change in zip(moving, inverse @ [float(gain / error) for gain in gains], strict=True):
                x[unknown] = round(x[unknown] - Fraction(change) * error, digits)
            last = error
        simple = [p.limit_denominator(10 ** (digits // 3)) for p in x]
        return self._profile([q if abs(p - q) * 10 ** (digits - 10) < 1 else p for p, q in zip(x, simple, strict=True)])

    def _profile(self, x: list[Fraction]) -> Behaviour:
        policy = list(map(Fraction, self.leads.tolist()))
        for slot, chance in zip(self.mixed, x, strict=True):
            policy[slot] = chance
            policy[self.leaders[slot]] -= chance
        return cast(Behaviour, self.path.game.layout.profile(policy))
