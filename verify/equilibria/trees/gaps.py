"""Counterfactual values and gaps of many profiles of a tree."""

import math
from fractions import Fraction
from functools import cache, cached_property
from operator import mul

import numpy as np

from nashcheck.core.arrays import Floats, Indices
from nashcheck.core.compiled import compiled
from nashcheck.games.trees.arrays import Terms, arrays_of
from nashcheck.games.trees.game import TreeGame
from nashcheck.verify.certificates.float_bound import EPSILON, UNDERFLOW
from nashcheck.verify.equilibria.check import Temptation, temptations
from nashcheck.verify.equilibria.gap_function import (
    IN_USE,
    GapBounds,
    GapFunction,
    in_floats,
    payoff_scale,
    typical_size,
)

# Payoff scales are measured against so many pure profiles, at so many of a player's sets: those that weigh most.
_PURE_PROFILES, _MOST_SETS = 16, 200
# Values that differ by less than this share of their size are tied.
_TIE = 1e-13
# Terms that add up to at most so many of their common unit leave floats ten digits for any difference of pure values.
_MOST_UNITS = 10**6
# A large tree has more terms than that, and its exact values take minutes. These leave seven digits.
_MOST_UNITS_IF_LARGE = 10**9


@compiled
def _back_up(
    terms: Terms, starts: Indices, before: Indices, plans: Floats, policies: Floats | None, values: Floats
) -> None:
    """Rows are profiles. Below each action the player follows `policies`, or without them, responds best."""
    for row in range(len(plans)):
        for term in range(len(terms.own)):
            amount = terms.amounts[term]
            for other in range(terms.others.shape[1]):
                amount *= plans[row, terms.others[term, other]]
            values[row, terms.own[term]] += amount
        for point in range(len(before) - 1, -1, -1):
            worth = -np.inf if policies is None else 0.0
            for slot in range(starts[point], starts[point + 1]):
                if policies is None:
                    worth = max(worth, values[row, slot])
                else:
                    worth += policies[row, slot] * values[row, slot]
            values[row, before[point]] += worth


@compiled
def _add_losses(
    terms: Terms, starts: Indices, before: Indices, owners: Indices, policies: Floats, work: Floats, totals: Floats
) -> None:
    """Rows are profiles. `totals` gets each player's gap, and then the sizes that bound its rounding."""
    plans, values, sizes = work[0], work[1], work[2]
    for row in range(len(policies)):
        plans[-1] = 1
        for slot in range(len(plans)):
            values[slot] = sizes[slot] = 0
        for point in range(len(before)):
            for slot in range(starts[point], starts[point + 1]):
                plans[slot] = plans[before[point]] * policies[row, slot]
        for term in range(len(terms.own)):
            amount = terms.amounts[term]
            for other in range(terms.others.shape[1]):
                amount *= plans[terms.others[term, other]]
            values[terms.own[term]] += amount
            sizes[terms.own[term]] += abs(amount)
        for point in range(len(before) - 1, -1, -1):
            best, largest, loss, reach = -np.inf, 0.0, 0.0, 0.0
            for slot in range(starts[point], starts[point + 1]):
                best, largest = max(best, values[slot]), max(largest, sizes[slot])
            for slot in range(starts[point], starts[point + 1]):
                loss += plans[slot] * (best - values[slot])
                reach += plans[slot]
            values[before[point]] += best
            sizes[before[point]] += largest
            totals[0, owners[point], row] += loss
            totals[1, owners[point], row] += reach * largest


class TreeGaps(GapFunction):
    """A gap is what a best response in the whole tree gains, and not one change at one information set."""

    noise = 1e-14  # A gap is a sum over many sets.
    _tie = _TIE

    def __init__(self, game: TreeGame) -> None:
        super().__init__(game.layout, len(game.players))
        self._game = game
        self.arrays = arrays = arrays_of(game)
        in_floats(arrays.ranges)
        self._terms, self._slot_owners = arrays.gains, arrays.owners.repeat(np.diff(arrays.starts))

    @cached_property
    def exact(self) -> GapFunction | None:
        most = _MOST_UNITS_IF_LARGE if self._game.is_large else _MOST_UNITS
        is_fine = any(own.amounts.units_in_all > most for own in self.arrays.advantages)
        return _ExactGaps(self._game) if is_fine else None

    @property
    def largest_payoffs(self) -> Floats:
        return in_floats(self.arrays.ranges)

    @cached_property
    def _chances(self) -> Terms:
        return self.arrays.terms(self.arrays.chances)

    def _values(self, terms: Terms, policies: Floats, *, best: bool = False, own: Floats | None = None) -> Floats:
        """After each action its player goes on by `policies`, by the columns of `own`, or by a best response."""
        plans = np.ones((policies.shape[1], len(policies) + 1))
        plans[:, :-1] = self.layout.plans(policies).T
        followed = None if best else np.ascontiguousarray((policies if own is None else own).T, dtype=float)
        values = np.zeros(plans.shape)
        _back_up(terms, self.arrays.starts, self.arrays.before, plans, followed, values)
        return values[:, :-1].T

    def _largest(self, slots: Floats) -> Floats:
        """For each slot, the largest number at its information set."""
        starts = self.arrays.starts
        return np.asarray(np.maximum.reduceat(slots, starts[:-1]).repeat(np.diff(starts), axis=0))

    def action_values(self, policies: Floats) -> Floats:
        return self._values(self._terms, policies)

    def gaps(self, policies: Floats) -> Floats:
        """Each move loses its plan times its shortfall from the best, where best responses follow. Nothing cancels."""
        best = self._values(self._terms, policies, best=True)
        losses = self.layout.plans(policies) * (self._largest(best) - best)
        return np.array([losses[self._slot_owners == k].sum(axis=0) for k in range(self.arrays.players)])

    def _own_reaches(self, policy: Floats) -> Floats:
        return np.asarray(np.append(self.layout.plans(policy), 1)[self.arrays.before])

    def temptations(self, policy: Floats) -> tuple[Temptation, ...]:
        """A gain is the rise in the player's payoff from changing that set alone, as in `check`."""
        values = self.action_values(policy[:, None])[:, 0] * self._own_reaches(policy).repeat(self.layout.sizes)
        return temptations(self.layout, *([row.tolist() for row in self.layout.split(x)] for x in (policy, values)))

    def bounds(self, policies: Floats) -> GapBounds:
        """`gaps`, with proved bounds on their rounding, as in `certificates.float_bound`.

        A value is made of sums, products and maxima, so it is off by at most a share of the same value with every
        amount made positive. A shortfall is off by twice the largest of those at its set. The losses are not negative,
        so their sum is off by a share of itself.
        """
        arrays, slots, (least, scale) = self.arrays, len(policies), self._term_sizes
        totals, rows = np.zeros((2, self.players, policies.shape[1])), np.ascontiguousarray(policies.T)
        _add_losses(self._terms, arrays.starts, arrays.before, arrays.owners, rows, np.empty((3, slots + 1)), totals)
        with np.errstate(all="ignore"):
            gaps, errors = totals[0], 2 * EPSILON * (arrays.roundings * totals[1] + slots * totals[0]) + least
            return GapBounds(np.array([gaps - errors] * 2), np.array([gaps + errors] * 2), scale)

    @cached_property
    def _term_sizes(self) -> tuple[float, float]:
        """What underflow can lose, and the usual term."""
        return float((UNDERFLOW * abs(self._terms.amounts)).sum() + UNDERFLOW), typical_size(self._terms.amounts)

    def _pure_profiles(self, centre: Floats) -> Floats:
        """Of the actions in use. They are drawn, as there are too many to list, but are the same in every call."""
        draws = np.random.default_rng(0).random((len(centre), _PURE_PROFILES))
        draws[centre <= IN_USE * self._largest(centre)] = -1
        return np.asarray(draws == self._largest(draws), dtype=float)

    def scales(self, centre: Floats, sample: Floats) -> Floats:
        """A harmonic mean of the `payoff_scale` on reaching each set: by how often play does, or if less, by its loss.

        So a huge payoff at some sets cannot hide a loss at the others. An action is valued with a best response after
        it, so neither can a ruinous move further on. The scale is at most the sum of the counterfactual ones, for a
        player whom chance seldom calls. Where nothing in play is at stake, it is the least term.
        """
        arrays, pure, played = self.arrays, self._pure_profiles(centre), centre[:, None]
        firsts, best = arrays.starts[:-1], self._values(self._terms, played, best=True)
        shortfalls = self._largest(best) - best
        response = self.layout.behaviour((shortfalls == 0).astype(float)).repeat(_PURE_PROFILES, axis=1)
        tables, strategies = self.layout.split(self._values(self._terms, pure, own=response)), self.layout.split(centre)
        reaches = self._values(self._chances, pure)[firsts].max(axis=1)
        visits = self._values(self._chances, played)[firsts, 0] * self._own_reaches(centre)
        losses = np.add.reduceat(self.layout.plans(centre) * shortfalls[:, 0], firsts)
        evenly = np.full(_PURE_PROFILES, 1 / _PURE_PROFILES)

        @cache
        def scale_at(i: int) -> float:
            return payoff_scale(tables[i], [strategies[i], evenly], 0, self._tie * abs(tables[i]).max(axis=1).min())

        def weightiest(k: int, weights: Floats) -> list[int]:
            sets = np.flatnonzero((arrays.owners == k) & (weights > 0) & (reaches > 0))
            return list(filter(scale_at, sets[np.argsort(-weights[sets], kind="stable")[:_MOST_SETS]].tolist()))

        def mean(sets: list[int], weights: Floats) -> float:
            shares = weights[sets] / weights[sets].sum()
            return float(1 / (shares * reaches[sets] / list(map(scale_at, sets))).sum()) if sets else np.inf

        scales = []
        for k in range(arrays.players):
            if sets := weightiest(k, visits):
                scales.append(min(mean(sets, visits), mean(weightiest(k, losses), losses), sum(map(scale_at, sets))))
            else:
                sizes = abs(self._terms.amounts[self._slot_owners[self._terms.own] == k])
                scales.append(sizes[sizes > 0].min() if sizes.any() else 1.0)
        return np.array(scales)


class _ExactGaps(TreeGaps):
    """Its values are exact until the largest at their set has been taken off, so only a true tie looks like one."""

    _tie = 0

    def _values(self, terms: Terms, policies: Floats, *, best: bool = False, own: Floats | None = None) -> Floats:
        if terms is not self._terms:
            return super()._values(terms, policies, best=best, own=own)
        followed = policies if own is None else own
        return np.array([self._relative(x, None if best else y) for x, y in zip(policies.T, followed.T, strict=True)]).T

    def _strategies(self, policy: Floats) -> list[list[Fraction]]:
        rows = [list(map(Fraction, row.tolist())) for row in self.layout.split(policy)]
        return [[p / total for p in row] for row, total in zip(rows, map(sum, rows), strict=True)]

    def _relative(self, policy: Floats, followed: Floats | None) -> list[float]:
        """As `_back_up`, for one profile."""
        starts, before = self.arrays.starts.tolist(), self.arrays.before.tolist()
        plan, values = [Fraction(1)] * (len(policy) + 1), [Fraction(0)] * (len(policy) + 1)
        for point, strategy in enumerate(self._strategies(policy)):
            plan[starts[point] : starts[point + 1]] = [plan[before[point]] * p for p in strategy]
        for k, credits in enumerate(self.arrays.advantages):
            for sequences, amount in credits.listed():
                if all(others := [plan[sequence] for j, sequence in enumerate(sequences) if j != k]):
                    values[sequences[k]] += math.prod(others, start=amount)
        strategies = None if followed is None else self._strategies(followed)
        for point in reversed(range(len(before))):
            most = max(row := values[starts[point] : starts[point + 1]])
            values[before[point]] += sum(map(mul, strategies[point], row)) if strategies else most
            values[starts[point] : starts[point + 1]] = [value - most for value in row]
        return list(map(float, values[:-1]))
