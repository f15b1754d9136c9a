"""Coordinates y in which the update is y + h F(y), with F smooth. They leave out what has no effect on play.

Each population has a support, whose first action is its reference. Its coordinates are, for each other action in order,

    softmax        the log odds (z - z_ref) / temperature; outside the support, the odds themselves, which can reach 0
    proportional   its probability
    projection     its probability, in the support alone; the others stay at 0

then the level z_ref / temperature of a softmax, unless the rule is shown to ignore it; then the memory, if it moves.

Odds w with log odds that change at the rate d become w exp(h d), so F is w (exp(h d) - 1) / h. That is the average of
w d exp(θ d) over θ from 0 to h. Under falling steps θ is a ball, which covers every later h; the zeros do not move.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from flint import arb, fmpq

from nashcheck.verify.certificates.learning.duals import Dual
from nashcheck.verify.certificates.learning.formulas import Algebra
from nashcheck.verify.certificates.learning.program import Program
from nashcheck.verify.certificates.learning.update import Row, Update


class Block(NamedTuple):
    """One population's coordinates: `actions` have one each, from the index `first`."""

    rule: Program
    support: tuple[int, ...]
    actions: list[int]
    has_level: bool
    first: int

    @property
    def memory(self) -> slice:
        start = self.first + len(self.actions) + self.has_level
        return slice(start, start + len(self.rule.dr))


class Play(NamedTuple):
    """F, and each population's policy, payoffs and rates of the scores."""

    rates: list[Dual]
    x: list[list[Dual]]
    u: list[list[Dual]]
    dz: list[list[Dual]]


class Chart:
    """`memory` supplies the memories that do not move. `h` is the largest step to come."""

    def __init__(self, update: Update, supports: Sequence[tuple[int, ...]], memory: list[Row], h: fmpq) -> None:
        if update.choice not in ("softmax", "proportional", "projection"):
            raise ValueError("the choice map is not smooth")
        if len(supports) != len(update.rules):
            raise ValueError("each rule needs a support")
        self.update, self.memory, self.h, self.size = update, memory, h, 0
        self.blocks: list[Block] = []
        for rule, support in zip(update.rules, supports, strict=True):
            if not support or len(set(support) & set(range(rule.count))) != len(support):
                raise ValueError("a support must list some of the player's actions, each once")
            if "h" in rule.reads and update.power != 0:
                raise ValueError("the rates change with the step size, and that is not constant")
            reads_scores = not update.direct and "z" in rule.reads
            if reads_scores and len(support) < rule.count:
                raise ValueError("a softmax rule that reads its scores needs a full support")
            among = sorted(support) if update.choice == "projection" else range(rule.count)
            actions = [i for i in among if i != support[0]]
            self.blocks.append(Block(rule, support, actions, reads_scores and not ignores_level(rule), self.size))
            self.size = self.blocks[-1].memory.stop

    def coordinates(self, scores: list[Row], memory: list[Row]) -> list[arb]:
        y: list[arb] = []
        for k, (block, z, r) in enumerate(zip(self.blocks, scores, memory, strict=True)):
            if self.update.direct:
                if sum(z[i] for i in (block.support[0], *block.actions)) != 1:
                    raise ValueError("the state plays an action outside the support")
                y += [arb(z[i]) for i in block.actions]
            else:
                temperature, level = self.update.temperatures[k], z[block.support[0]]
                logs = {i: arb((z[i] - level) / temperature) for i in block.actions}
                y += [log if i in block.support else log.exp() for i, log in logs.items()]
                y += [arb(level / temperature)] * block.has_level
            if not block.rule.moves and "r" in block.rule.reads and r != self.memory[k]:
                raise ValueError("the state has another constant memory")
            y += map(arb, r if block.rule.moves else ())
        return y

    def play(self, y: list[Dual]) -> Play:
        number = y[0].constant
        z, x = zip(*(self._scores_and_policy(k, y) for k in range(len(self.blocks))), strict=True)
        play = Play([], list(x), [self.update.payoffs(k, x) for k in range(len(x))], [])
        for k, block in enumerate(self.blocks):
            r = y[block.memory] or list(map(number, self.memory[k]))
            dz, dr = block.rule.rates(number, number(self.h), z=z[k], r=r, x=x[k], u=play.u[k])
            if self.update.choice == "projection":
                mean = sum((dz[i] for i in block.support), number(0)) / len(block.support)
                dz = [rate - mean for rate in dz]
            play.dz.append(dz)
            play.rates.extend([dz[i] for i in block.actions] if self.update.direct else self._softmax_rates(k, y, dz))
            play.rates.extend(dr)
        return play

    def _scores_and_policy(self, k: int, y: list[Dual]) -> tuple[list[Dual], list[Dual]]:
        block, zero = self.blocks[k], y[0].constant(0)
        own = dict(zip(block.actions, y[block.first :], strict=False))
        row = [own.get(i, zero) for i in range(block.rule.count)]
        if self.update.direct:
            row[block.support[0]] = zero + 1 - sum(row, zero)
            return row, row
        odds = [value.exp() if i in block.support else value for i, value in enumerate(row)]
        level, total = y[block.first + len(own)] if block.has_level else zero, sum(odds, zero)
        scores = [(value + level) * self.update.temperatures[k] for value in row] if "z" in block.rule.reads else []
        return scores, [value / total for value in odds]

    def _softmax_rates(self, k: int, y: list[Dual], dz: list[Dual]) -> list[Dual]:
        block, temperature, rates = self.blocks[k], self.update.temperatures[k], []
        for i, odds in zip(block.actions, y[block.first :], strict=False):
            d = (dz[i] - dz[block.support[0]]) / temperature
            if i in block.support:
                rates.append(d)
            elif self.update.power == 0:
                rates.append(odds * ((d * self.h).exp() - 1) / self.h)
            else:
                rates.append(odds * d * (d * arb(0).union(arb(self.h))).exp())
        return rates + [dz[block.support[0]] / temperature] * block.has_level


@lru_cache(maxsize=64)
def ignores_level(rule: Program) -> bool:
    """Whether adding one number to all scores changes neither the differences of dz, nor dr, nor their domain."""
    algebra, seen = Algebra(rule), []
    z, r, x, u = (algebra.row(letter, rule.count) for letter in "zrxu")
    try:
        for scores in (z, [score + algebra.symbol("level") for score in z]):
            algebra.singular = []
            dz, dr = rule.rates(algebra.number, algebra.symbol("h"), z=scores, r=r, x=x, u=u)
            seen.append([*(rate - dz[0] for rate in dz), *dr, *algebra.singular])
    except ValueError:
        return False
    return seen[0] == seen[1]
