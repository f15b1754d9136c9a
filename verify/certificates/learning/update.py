"""What the claims about a rule have in common: the update that they speak of.

`dynamics.field` defines it. At step k = 0, 1, ... the step size is h = scale (k + offset)^-power, and the arithmetic is
exact.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from typing import Literal, TypeAlias, TypeVar

from flint import arb, fmpq

from nashcheck.core.arrays import Exact
from nashcheck.core.process_state import precision
from nashcheck.core.programs.arithmetic import Vector
from nashcheck.core.programs.program import ChoiceName, Program
from nashcheck.games.base import AnyGame
from nashcheck.verify.algebra.rigorous import RIGOROUS
from nashcheck.verify.certificates.chain_values import fraction, rational
from nashcheck.verify.certificates.claim import BaseClaim, Numbers, Rows
from nashcheck.verify.certificates.dynamics.action_values import ActionValues, action_values
from nashcheck.verify.certificates.dynamics.formulas import in_leads, memory_size
from nashcheck.verify.certificates.dynamics.odds import OddsChart
from nashcheck.verify.certificates.dynamics.reading import read_field

T = TypeVar("T")
Verdict: TypeAlias = Literal["converges", "converges-elsewhere"]
Row: TypeAlias = list[fmpq]
# Bits in a ball. Payoffs that differ by about 1e-90 can be told apart.
PRECISION = 320
# A bound on a probability is a multiple of 1 / _GRID, which keeps the exact arithmetic short.
_GRID = 2**128
# Bounds on values need few bits. With those, a solve for the values of so many states takes about two seconds.
_BOUND_PRECISION, MOST_STATES = 64, 500


@dataclass(frozen=True)
class RuleClaim(BaseClaim):
    """There is a rule and a unit for each population, as `dynamics.action_values` has them, or just one if all share
    one policy. A softmax has `temperatures`.

    A rule sees the values, or their `advantages`, over its unit. `schedule` is the scale, offset and power.
    """

    first_format = 3
    rules: tuple[tuple[str, ...], ...]
    choice: ChoiceName
    temperatures: Numbers
    advantages: bool
    units: Numbers
    schedule: Numbers


@dataclass(frozen=True)
class RunClaim(RuleClaim):
    """Continued from these `scores` and this `memory` after so many `steps`, the policies have a limit.

    The `verdict` says whether that is a Nash equilibrium.
    """

    steps: int
    scores: Rows
    memory: Rows
    verdict: Verdict

    @property
    def statement(self) -> str:
        limit = "a Nash equilibrium" if self.verdict == "converges" else "a profile that is not a Nash equilibrium"
        return f"continued from the stated scores, play tends to {limit}"


class Update:
    """A claim's rule on a game. A subclass may put another `field` in its place, such as the mean of a sampled one."""

    def __init__(self, claim: RuleClaim, game: AnyGame) -> None:
        self.game, populations = game.in_numbers(), len(claim.rules)
        if not is_small(game):
            raise ValueError(f"a claim about a rule needs a game with at most {MOST_STATES} states or information sets")
        shared = populations == 1 and game.is_symmetric
        if populations != len(action_values(game, shared, claim.advantages).counts):
            raise ValueError("there must be a rule for each population, or one for all in a symmetric game")
        if len(claim.units) != populations or len(claim.temperatures) != populations * (claim.choice == "softmax"):
            raise ValueError("each rule needs a unit, and a temperature just if it plays a softmax")
        if len(claim.schedule) != 3 or not 0 <= claim.schedule[2] <= 10:
            raise ValueError("the schedule needs a scale, an offset, and a power from 0 to 10")
        if min(claim.units + claim.temperatures + claim.schedule[:2]) <= 0:
            raise ValueError("the units, the temperatures and the schedule's scale and offset must be positive")
        values, temperatures = _seen(game, shared, claim.advantages, claim.units), claim.temperatures
        self.field = read_field(
            values, claim.rules, claim.choice, temperatures or [Fraction(1)] * populations, stepped=True
        )
        self.choice, self.direct = self.field.choice, self.field.direct
        self.temperatures = list(map(rational, temperatures))
        self.scale, self.offset, self.power = (fmpq(*value.as_integer_ratio()) for value in claim.schedule)

    @property
    def rules(self) -> Sequence[Program]:
        return self.field.programs

    def chart(self, supports: Sequence[tuple[int, ...]], memory: Rows, steps: int) -> OddsChart:
        """For all that comes after so many steps."""
        self.memories(memory)
        field = replace(self.field, step=fraction(self.largest_step(steps)))
        return OddsChart(field, supports, memory, falling=self.power != 0)

    def rows(self, rows: Sequence[Sequence[Fraction]]) -> list[Row]:
        if [len(row) for row in rows] != [rule.count for rule in self.rules]:
            raise ValueError("each rule needs a row with a number for each action")
        return [list(map(rational, row)) for row in rows]

    def memories(self, rows: Rows) -> list[Row]:
        """A memory that does not move may hold more than its rule reads."""
        if len(rows) != len(self.rules) or any(
            len(row) != len(rule.dr) if rule.dr else len(row) < memory_size(rule)
            for row, rule in zip(rows, self.rules, strict=True)
        ):
            raise ValueError("each rule needs a row with a number for each entry of its memory")
        return [list(map(rational, row)) for row in rows]

    def state(self, claim: RunClaim) -> tuple[list[Row], list[Row]]:
        scores = self.rows(claim.scores)
        if self.direct and any(min(row) < 0 or sum(row) != 1 for row in scores):
            raise ValueError("the scores are not a policy")
        return scores, self.memories(claim.memory)

    def largest_step(self, steps: int) -> fmpq:
        """The step size if it is constant, and otherwise a bound on all that come after `steps` steps."""
        if not 0 <= steps <= 10**18:
            raise ValueError("the number of steps is out of range")
        if self.power == 0:
            return self.scale
        with precision(64):
            return (self.scale * arb(steps + self.offset) ** arb(-self.power)).upper().fmpq()

    def for_everyone(self, rows: Sequence[T]) -> list[T]:
        """For each player of a matrix game."""
        return [rows[k % len(rows)] for k in range(len(self.game.players))]

    def extremes(self, least: Sequence[Row]) -> list[Exact]:
        """`ActionValues.extremes`, which runs that end alike can share."""
        return _extremes(self.field.values, tuple(map(tuple, least)))

    def is_tempted(self, played: Sequence[Sequence[int]], extremes: Sequence[Exact]) -> bool:
        """Whether it is proved that no profile with such values, and which plays these actions, is an equilibrium."""
        points = zip(self.field.values.reached(played), played, extremes, strict=True)
        gains = (table - table[i : i + 1] for reached, own, table in points if reached for i in own)
        return any(all(gain > 0 for gain in row) for table in gains for row in table)

    def least_probability(self, k: int, z: Row, action: int, travel: fmpq) -> fmpq:
        """A lower bound, while each score stays within `travel` of z. Where x is z, it must be a policy."""
        if self.direct:
            return fmpq(((z[action] - travel) * _GRID).floor(), _GRID) if z[action] > travel else fmpq(0)
        with precision(PRECISION):
            leads = (score - z[action] + 2 * travel for i, score in enumerate(z) if i != action)
            share = _GRID / sum((arb(lead / self.temperatures[k]).exp() for lead in leads), arb(1))
            return share.lower().floor().fmpq() / _GRID if share > 1 else fmpq(0)


class LeadUpdate(Update):
    """The same update, in which a memory that follows the scores is replaced by its leads; see `in_leads`."""

    def __init__(self, claim: RuleClaim, game: AnyGame) -> None:
        super().__init__(claim, game)
        self._led = [None if self.direct else in_leads(rule) for rule in self.rules]
        self.field = replace(
            self.field, programs=[led or rule for led, rule in zip(self._led, self.rules, strict=True)]
        )

    def leads(self, scores: Sequence[Vector], memory: Sequence[Vector]) -> list[Vector]:
        return [r - z if led else r for led, z, r in zip(self._led, scores, memory, strict=True)]

    def state(self, claim: RunClaim) -> tuple[list[Row], list[Row]]:
        scores, memory = super().state(claim)
        return scores, list(map(list, self.leads(*(list(map(RIGOROUS.vector, rows)) for rows in (scores, memory)))))


def is_small(game: AnyGame) -> bool:
    return len(game.layout.states) <= MOST_STATES


@lru_cache(maxsize=8)
def _seen(game: AnyGame, shared: bool, advantages: bool, units: Numbers) -> ActionValues:
    return action_values(game, shared, advantages).over(units)


@lru_cache(maxsize=8)
def _extremes(values: ActionValues, least: tuple[tuple[fmpq, ...], ...]) -> list[Exact]:
    with precision(_BOUND_PRECISION):
        return values.extremes(least)
