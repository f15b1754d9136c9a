"""What `solve(leader=...)` returns, and how it is put together."""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import cast

from nashcheck.core.budget import Budget
from nashcheck.core.errors import InputError
from nashcheck.core.words import count, number
from nashcheck.games.base import AnyGame
from nashcheck.games.layout import Behaviour, Profile, pure
from nashcheck.games.names import player_index
from nashcheck.verify.certificates.equilibrium import CommitmentClaim, Equilibrium
from nashcheck.verify.certificates.plain.commitment import (
    MOST_COMMITMENT_CASES,
    Leadership,
    leadership,
    response_values,
)
from nashcheck.verify.certificates.plain_games import plain_game
from nashcheck.verify.equilibria.backend import stop_of
from nashcheck.verify.equilibria.backends import backend_of
from nashcheck.verify.equilibria.commitment.search import CommitmentSearch, Committed
from nashcheck.verify.equilibria.solution import Solution

# The coefficients of the first linear program. HiGHS takes some seconds over this many.
_MOST_COEFFICIENTS = 2_000_000
# The work on Nash equilibria, which are only for comparison: a second's worth.
_NASH_BUDGET = 1_000_000


@dataclass(frozen=True)
class Commitment(Solution):
    """A strong Stackelberg equilibrium, which is in general no Nash equilibrium. It holds if it is proved the best.

    `equilibria` then has it, with the `kind` "stackelberg". Its `gap` is what the leader would gain by breaking the
    commitment.

    Attributes
    ----------
    leader : int
        Counted from 0.
    payoff_if_ties_lost : Fraction or None
        What this commitment pays the leader if the follower breaks ties the other way.
    nash_payoffs : tuple or None
        The leader's worst and best payoff in the Nash equilibria that a short search found.
    nash_complete : bool
        Whether those are the worst and the best of all.

    Examples
    --------
    >>> import nashcheck
    >>> result = nashcheck.solve(nashcheck.Game([[[2, 4], [1, 3]], [[1, 0], [0, 1]]]), leader=0)
    >>> str(result.equilibria[0].payoffs[0]), str(result.nash_payoffs[1])
    ('7/2', '2')
    """

    leader: int = 0
    payoff_if_ties_lost: Fraction | None = None
    nash_payoffs: tuple[Fraction, Fraction] | None = None
    nash_complete: bool = False

    @property
    def reason(self) -> str:
        name = self.game.players[self.leader]
        if not self.equilibria:
            return f"No commitment of {name} is proved to be the best. {self.scope}"
        payoff = cast(Fraction, self.equilibria[0].payoffs[self.leader])
        text = (
            f"By committing first, {name} gets {number(payoff)}, and no commitment pays more. The follower responds "
            "best, and breaks ties for the leader."
        )
        if not self.nash_payoffs:
            return f"{text} A short search found no Nash equilibrium to compare it with."
        best = self.nash_payoffs[1]
        gain = f"{number(payoff - best)} more than" if payoff > best else "no more than"
        among = "" if self.nash_complete else " that a short search found; there may be better ones"
        return f"{text} That is {gain} in the leader's best Nash equilibrium{among}."


def commitment(game: AnyGame, given: int | str, budget: Budget) -> Commitment:
    leader = player_index(game.players, given)
    search = CommitmentSearch(tables := _tables(game, leader), budget)
    result = Commitment(game, method="branch and bound", leader=leader, arguments=("--leader", game.players[leader]))

    def bounds() -> str:
        return f"the best commitment pays from {number(search.best.payoff)} to {number(search.bound)}"

    def prove() -> None:
        nonlocal result
        cases = search.proof()
        profile = _profile(game, tables, search.best)
        standing = backend_of(game).check(profile)
        payoffs, gap = cast(tuple[Fraction, ...], standing.payoffs), cast(Fraction, standing.gaps[leader])
        budget.status = lambda: f"checking {count(len(cases), 'case')}"
        budget.tick()
        (claim := CommitmentClaim(leader, profile, payoffs, cases)).check(game)
        found = Equilibrium(profile, payoffs, "stackelberg", gap, claim=claim)
        result = replace(
            result, equilibria=(found,), components=((0,),), payoff_if_ties_lost=_if_ties_lost(tables, search.best)
        )

    budget.status = lambda: f"{count(budget.work, 'linear program')}; {bounds()}"
    if stopped := stop_of(prove):
        limit = f"limit of {MOST_COMMITMENT_CASES:,} cases" if stopped == "work limit" else stopped
        return replace(result, stopped=stopped, scope=f"The search stopped at the {limit}: {bounds()}.")
    nash = backend_of(game).condensed().solve_within(budget.beside(_NASH_BUDGET))
    # A payoff is bilinear on each convex set of equilibria, so its extremes are at the extreme ones.
    paid = [cast(Fraction, found.payoffs[leader]) for found in nash.equilibria]
    is_whole = nash.complete and not nash.stopped
    return replace(result, nash_payoffs=(min(paid), max(paid)) if paid else None, nash_complete=is_whole)


def _tables(game: AnyGame, leader: int) -> Leadership:
    try:
        tables = leadership(plain_game(game), leader)
    except ValueError as error:
        raise InputError(
            "--leader needs a matrix game of two players, or a Bayesian one in which only the follower has types, and "
            f"both move once. Here {error}."
        ) from None
    sizes = [len(table) ** 2 * len(table[0]) for table in tables.leading]
    if len(sizes) > 1 and sum(sizes) > _MOST_COEFFICIENTS:
        raise InputError(
            f"with several types, --leader takes up to {_MOST_COEFFICIENTS:,} for the types times the leader's actions "
            "times the square of the follower's. Use a smaller game."
        )
    return tables


def _profile(game: AnyGame, tables: Leadership, best: Committed) -> Profile | Behaviour:
    strategies = {tables.place: best.strategy}
    for place, j, table in zip(tables.types, best.responses, tables.leading, strict=True):
        strategies[place] = pure(j, len(table))
    return cast(Profile | Behaviour, game.layout.nest([strategies[place] for place in game.layout.states or (0, 1)]))


def _if_ties_lost(tables: Leadership, best: Committed) -> Fraction:
    total = Fraction(0)
    for leading, following in zip(tables.leading, tables.following, strict=True):
        paid, values = response_values(leading, best.strategy), response_values(following, best.strategy)
        total += min(zip([-value for value in values], paid, strict=True))[1]
    return total / tables.unit
