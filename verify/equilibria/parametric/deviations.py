"""For which parameters no deviation from a profile pays.

A change of one action, once, gains its advantage in the form's `ActionValues`. Those changes decide a matrix game, and
by the one-shot deviation principle they decide an equilibrium from every state, under discounted or total reward.

From the start alone, or on average, it may take changes at several points. Then Howard's (1960) policy iteration is
run for all parameters at once: from each policy, every value of the parameters follows the first change that improves
it there, so each value reaches a best response. That none of the policies on the way gains is necessary, and as the
best responses are among them, it is sufficient.

Without a discount, a policy has values only where its linear system is regular: where play ends, or has one closed
class of states. Where the profile's own is singular, nothing is decided.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

from flint import fmpq_mpoly

from nashcheck.core.errors import InputError, UndecidedError
from nashcheck.core.programs.arithmetic import Vector
from nashcheck.games.base import AnyGame
from nashcheck.games.layout import DecisionPoint
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.verify.algebra.assumptions import varying_factors
from nashcheck.verify.algebra.polynomials import POSITIVE, ZERO, Region
from nashcheck.verify.algebra.ratios import Ratio
from nashcheck.verify.certificates.formula import players_values
from nashcheck.verify.equilibria.parametric.space import Inequality, ParameterSpace

# Pairs of a population, and the action that takes the place of its strategy.
Changes: TypeAlias = frozenset[tuple[int, int]]
Actions: TypeAlias = tuple[tuple[DecisionPoint, str], ...]


class Gain(NamedTuple):
    """What a player gains by taking these actions. It does not pay just where `unprofitable` holds."""

    actions: Actions
    amount: Ratio
    unprofitable: Inequality


def advantages(policies: Sequence[Vector], values: Sequence[Vector]) -> list[Vector]:
    return [u - (x * u).sum(keepdims=True) for x, u in zip(policies, values, strict=True)]


class Deviations:
    """From `strategies`, one for each decision point of a game's formulas, which are a profile in `given`."""

    def __init__(self, space: ParameterSpace, game: AnyGame, strategies: Sequence[Vector], given: Region) -> None:
        self.space, self.given, self._values = space, given, players_values(game)
        criterion = game.criterion if isinstance(game, StochasticGame) else None
        self._may_be_singular = criterion is not None and criterion.gamma == 1
        self.averages = criterion is not None and criterion.averages
        self._points: list[DecisionPoint] = self._values.populations(game.layout.points)  # type: ignore[arg-type, assignment]
        self._profile = self._values.populations(strategies)
        self._outcomes: dict[Changes, tuple[Vector, fmpq_mpoly]] = {}
        self._values.tables_in(space.ratios)  # An irrational payoff is refused here, with its own message.
        try:
            self.payoffs, self.determinant = self._outcome(frozenset())
        except ValueError:
            raise InputError(
                "under this profile play never ends, or has several closed classes of states, so it has no formulas. "
                "Give a discount below 1, or give the parameters values with --set."
            ) from None

    def one_shot(self, *, from_start: bool = False) -> list[Gain]:
        """With `from_start`, only at the points to which their player can bring play."""
        found = advantages(self._profile, self._values(self.space.ratios, self._profile))
        owners = set(self._values.owners)
        counted = sorted(i for k in owners for i in self._within_reach(k)) if from_start else range(len(found))
        return [self._gain([(i, a)], amount) for i in counted for a, amount in enumerate(found[i]) if amount]

    def lasting(self) -> Iterator[Gain]:
        """What a change at one point, at every visit, gains from the start."""
        reached = self._values.reached(_played(self._profile))
        for i in (i for i, is_reached in enumerate(reached) if is_reached):
            for a in range(len(self._profile[i])):
                try:
                    gain = self._from_start(frozenset({(i, a)}))
                except ValueError:
                    continue
                yield from [gain] * bool(gain.amount)

    def best_responses(self, region: Region) -> Iterator[Gain]:
        """Deviations such that, in the region, the profile is Nash from the start just where none of them pays.

        Raises UndecidedError if the way to a best response may lead through a policy without values.
        """
        for player in sorted(set(self._values.owners)):
            own, queue = self._within_reach(player), [Changes()]
            for changes in queue:
                gain = self._from_start(changes) if changes else None
                if gain and self.space.where(region, gain.unprofitable.product, POSITIVE):
                    yield gain
                    region = self.space.narrowed(region, gain.unprofitable)
                queue += [better for better in self._improvements(changes, own, region) if better not in queue]

    def _improvements(self, changes: Changes, own: Sequence[int], region: Region) -> Iterator[Changes]:
        policies = self._changed(changes)
        found = advantages(policies, self._values(self.space.ratios, policies))
        for i, a, amount in ((k, a, amount) for k in own for a, amount in enumerate(found[k]) if amount):
            product = self._varying([amount.top, amount.bottom])
            if improved := self.space.where(region, product, POSITIVE):
                better = frozenset((dict(changes) | {i: a}).items())
                try:
                    determinant = self._outcome(better)[1]
                except ValueError:
                    determinant = self.space.ring.zero
                if self.space.where(improved, [determinant], ZERO):
                    raise UndecidedError("a deviation may never end, or may split the states into closed classes")
                yield better
                region = self.space.narrowed(region, Inequality(product))

    def _within_reach(self, player: int) -> list[int]:
        """The player's populations that some deviation of theirs may reach."""
        owners, played = self._values.owners, _played(self._profile)
        free = [range(len(x)) if k == player else own for k, x, own in zip(owners, self._profile, played, strict=True)]
        reached = self._values.reached(free)
        return [i for i, k in enumerate(owners) if k == player and (reached[i] or self.averages)]

    def _changed(self, changes: Changes) -> list[Vector]:
        policies = list(self._profile)
        for i, action in changes:
            policies[i] = self.space.ratios.pure(action, len(policies[i]))
        return policies

    def _outcome(self, changes: Changes) -> tuple[Vector, fmpq_mpoly]:
        """Everyone's payoff from the start, and a polynomial that is 0 where those formulas do not hold."""
        if changes not in self._outcomes:
            payoffs = self._values.earnings(self.space.ratios, self._changed(changes))
            determinant = self.space.ratios.determinant if self._may_be_singular else self.space.ring.one
            self._outcomes[changes] = payoffs, determinant
        return self._outcomes[changes]

    def _from_start(self, changes: Changes) -> Gain:
        payoffs, determinant = self._outcome(changes)
        reached, player = self._values.reached(_played(self._changed(changes))), self._values.owners[min(changes)[0]]
        shown = sorted((i, a) for i, a in changes if reached[i] or self.averages)
        return self._gain(shown, payoffs[player] - self.payoffs[player], determinant)

    def _gain(self, changes: Sequence[tuple[int, int]], amount: Ratio, *determinant: fmpq_mpoly) -> Gain:
        actions = tuple((self._points[i], self._points[i].actions[a]) for i, a in changes)
        # With the determinant's square, the inequality says nothing where the formula does not hold.
        return Gain(actions, amount, Inequality(self._varying([amount.top, amount.bottom, *determinant * 2])))

    def _varying(self, product: Sequence[fmpq_mpoly]) -> list[fmpq_mpoly]:
        return varying_factors(self.space, self.given, product)


def _played(policies: Sequence[Vector]) -> list[Sequence[int]]:
    return [[a for a, p in enumerate(x) if p] for x in policies]
