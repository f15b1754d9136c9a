"""What the claims about a rule have in common: the update that they speak of.

Each population has scores z and a memory r, one of each per action, and plays x = choice(z). At step k = 0, 1, ...
all of them at once add h (dz, dr) to (z, r), where h = scale (k + offset)^-power, and `program` gives the rates from
z, r, x, h and the expected payoffs u. The arithmetic is exact. The choices are

    softmax         x is proportional to exp(z / temperature)
    argmax          the first action with the highest score
    positive part   x is proportional to max(z, 0), or uniform if no score is positive
    proportional    the same, for scores that start as a policy and rates that sum to 0
    projection      z is replaced by the nearest policy, and x = z
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any, Literal, TypeAlias

import numpy as np
from flint import arb, fmpq
from numpy.typing import NDArray

from nashcheck.core.process_state import precision
from nashcheck.games.base import AnyGame
from nashcheck.games.loading import load_matrix_game
from nashcheck.games.normal_form import Game
from nashcheck.verify.certificates.chain_values import rational
from nashcheck.verify.certificates.claim import Claim, Numbers, Rows
from nashcheck.verify.certificates.learning.formulas import Algebra, Interval
from nashcheck.verify.certificates.learning.program import Program, program

ChoiceName: TypeAlias = Literal["softmax", "argmax", "positive part", "proportional", "projection"]
Verdict: TypeAlias = Literal["converges", "converges-elsewhere"]
Table: TypeAlias = NDArray[np.object_]
Row: TypeAlias = list[fmpq]
# Bits in a ball. Payoffs that differ by about 1e-90 can be told apart.
PRECISION = 320
# A bound on a probability is a multiple of 1 / _GRID, which keeps the exact arithmetic short.
_GRID = 2**128


@dataclass(frozen=True)
class RuleClaim(Claim):
    """There is a rule and a unit for each player, or just one if all share one policy. A softmax has `temperatures`.

    A rule sees the payoffs over its unit; with `advantages`, less the most that it could earn against the same
    opponents. `schedule` is the scale, offset and power.
    """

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
    """A claim's rule on a game."""

    def __init__(self, claim: RuleClaim, game: AnyGame) -> None:
        self.game = game = load_matrix_game(game, "a claim about a rule")
        self.choice, self.direct = claim.choice, claim.choice in ("proportional", "projection")
        populations = len(claim.rules)
        if populations != len(game.shape) and not (populations == 1 and game.is_symmetric):
            raise ValueError("there must be a rule for each player, or one for all in a symmetric game")
        if len(claim.units) != populations or len(claim.temperatures) != populations * (claim.choice == "softmax"):
            raise ValueError("each rule needs a unit, and a temperature just if it plays a softmax")
        if len(claim.schedule) != 3 or not 0 <= claim.schedule[2] <= 10:
            raise ValueError("the schedule needs a scale, an offset, and a power from 0 to 10")
        if min(claim.units + claim.temperatures + claim.schedule[:2]) <= 0:
            raise ValueError("the units, the temperatures and the schedule's scale and offset must be positive")
        self.rules = [program(text, count) for text, count in zip(claim.rules, game.shape, strict=False)]
        self.temperatures = list(map(rational, claim.temperatures))
        self.scale, self.offset, self.power = map(rational, claim.schedule)
        self._seen = claim.advantages, claim.units
        if claim.choice == "proportional" and not all(map(_keeps_total, self.rules)):
            raise ValueError("the rates are not shown to sum to 0")

    @cached_property
    def tables(self) -> list[Table]:
        """What each population sees, with its own action on the first axis."""
        return _tables(self.game, *self._seen)

    def rows(self, rows: Sequence[Sequence[Fraction]]) -> list[Row]:
        if [len(row) for row in rows] != [rule.count for rule in self.rules]:
            raise ValueError("each rule needs a row with a number for each action")
        return [list(map(rational, row)) for row in rows]

    def state(self, claim: RunClaim) -> tuple[list[Row], list[Row]]:
        scores = self.rows(claim.scores)
        if self.direct and any(min(row) < 0 or sum(row) != 1 for row in scores):
            raise ValueError("the scores are not a policy")
        return scores, self.rows(claim.memory)

    def largest_step(self, steps: int) -> fmpq:
        """The step size if it is constant, and otherwise a bound on all that come after `steps` steps."""
        if not 0 <= steps <= 10**18:
            raise ValueError("the number of steps is out of range")
        if self.power == 0:
            return self.scale
        with precision(64):
            return (self.scale * arb(steps + self.offset) ** arb(-self.power)).upper().fmpq()

    def for_everyone(self, rows: Sequence[Any]) -> list[Any]:
        return [rows[k % len(rows)] for k in range(len(self.game.shape))]

    def _opponents(self, k: int, rows: Sequence[Any]) -> list[Any]:
        return [row for j, row in enumerate(self.for_everyone(rows)) if j != k]

    def payoffs(self, k: int, policies: Sequence[Sequence[Any]]) -> list[Any]:
        """What each action of population k earns, in the policies' kind of number."""
        table = self.tables[k]
        for x in reversed(self._opponents(k, policies)):
            table = (np.array(x, dtype=object) * table).sum(axis=-1)
        return [policies[k][0] * 0 + value for value in table]

    def payoff_bounds(self, k: int, table: Table, least: Sequence[Row]) -> list[Interval]:
        """The range of each row of a table like `tables[k]`, over all policies that are at least `least`.

        Those form a smaller simplex for each opponent, and an expected payoff is extreme at their corners.
        """
        for row in self._opponents(k, least):
            table = np.moveaxis(table, 1, -1)
            table = (table * np.array(row, dtype=object)).sum(axis=-1, keepdims=True) + table * (1 - sum(row))
        return [(min(corners), max(corners)) for corners in table.reshape(len(table), -1)]

    def least_probability(self, k: int, z: Row, action: int, travel: fmpq) -> fmpq:
        """A lower bound, while each score stays within `travel` of z. Where x is z, it must be a policy."""
        if self.direct:
            return fmpq(max(((z[action] - travel) * _GRID).floor(), 0), _GRID)
        with precision(PRECISION):
            leads = (score - z[action] + 2 * travel for i, score in enumerate(z) if i != action)
            share = _GRID / sum((arb(lead / self.temperatures[k]).exp() for lead in leads), arb(1))
            return share.lower().floor().fmpq() / _GRID if share > 1 else fmpq(0)


@lru_cache(maxsize=8)
def _tables(game: Game, advantages: bool, units: Numbers) -> list[Table]:
    seen, converted = game.advantages if advantages else game.payoffs, np.frompyfunc(rational, 1, 1)
    return [converted(np.moveaxis(seen[k], k, 0)) / rational(unit) for k, unit in enumerate(units)]


@lru_cache(maxsize=64)
def _keeps_total(rule: Program) -> bool:
    algebra, count = Algebra(rule), rule.count
    x, r, u = algebra.policy(count, 0), algebra.row("r", count), algebra.row("u", count)
    return sum(rule.rates(algebra.number, algebra.symbol("h"), z=x, r=r, x=x, u=u)[0]) == 0
