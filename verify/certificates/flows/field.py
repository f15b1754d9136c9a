"""What the claims about a flow have in common: the vector field that they speak of.

Each population has a policy x, and perhaps a memory r. Its `program` gives dz and dr from z, r, x and the expected
payoffs u. Then dr/dt = dr, and by the choice map

    softmax         dx/dt = x (dz - x·dz) / temperature, where z = temperature log x
    proportional    dx/dt = dz - x Σ dz, where z = x. The sum is 0 for a rule that keeps to the simplex.
    projection      dx/dt = dz - the mean of dz, where z = x. This holds only inside the simplex.

The coordinates y are offsets from the claim's centre: of each population's probabilities, less the first of its
likeliest actions, and then of each memory.
"""

import math
import re
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

from flint import arb, arb_mat, fmpq, fmpq_mat, fmpq_mpoly, fmpq_mpoly_ctx

from nashcheck.games.base import AnyGame
from nashcheck.games.normal_form import Game
from nashcheck.verify.certificates.chain_values import rational
from nashcheck.verify.certificates.claim import Claim, Number, Rows
from nashcheck.verify.certificates.learning.duals import Dual
from nashcheck.verify.certificates.learning.program import Program, program

# An fmpq_mpoly or a Dual.
Value: TypeAlias = Any
# Coefficients by the powers of the coordinates, such as "2 0 1".
Polynomial: TypeAlias = dict[str, Number]
# Each term is a positive weight, the places of its factors in some list, and a polynomial to be squared.
Squares: TypeAlias = tuple[tuple[Number, tuple[int, ...], Polynomial], ...]
PRECISION = 256
MOST_COORDINATES = 32
# A field with room for more terms than this is not expanded.
_MOST_TERMS = 20_000
_MOST_FACTORS = 4


@dataclass(frozen=True, kw_only=True)
class FlowClaim(Claim):
    """There is a rule for each player, or just one if all share one policy. `step` is for a rule that reads h.

    `centre` has each population's policy, and `memory` its memory, which is empty if the rule has none.
    """

    nouns = ("property of a flow", "properties of a flow")
    rules: tuple[tuple[str, ...], ...]
    choice: Literal["softmax", "proportional", "projection"]
    temperature: Number
    step: Number | None = None
    centre: Rows
    memory: Rows

    @property
    @abstractmethod
    def conclusion(self) -> str:
        """What it says of the flow, as a clause."""

    @property
    def statement(self) -> str:
        # A point that attracts one population may be a saddle for two.
        return "in a single population, " * (len(self.rules) == 1) + self.conclusion


class Field:
    """A claim's flow on a game. `played` and `probabilities` run over all populations' actions, end to end."""

    def __init__(self, claim: FlowClaim, game: AnyGame) -> None:
        if not isinstance(game, Game):
            raise ValueError("a claim about a flow needs a matrix game")
        shared = len(claim.rules) == 1 and game.is_symmetric
        if not shared and len(claim.rules) != len(game.shape):
            raise ValueError("there must be a rule for each player, or one for a symmetric game")
        self.game, self.choice, self.temperature = game, claim.choice, rational(claim.temperature)
        self.rules = [program(text, count) for text, count in zip(claim.rules, game.shape, strict=False)]
        self.centre, self.memory = ([list(map(rational, row)) for row in rows] for rows in (claim.centre, claim.memory))
        self.step = rational(claim.step) if claim.step else fmpq(0)
        if [len(x) for x in self.centre] != [rule.count for rule in self.rules] or any(
            min(x) < 0 or sum(x) != 1 for x in self.centre
        ):
            raise ValueError("the centre is not a policy for each population")
        if [len(r) for r in self.memory] != [len(rule.dr) for rule in self.rules]:
            raise ValueError("the memory does not fit the rules")
        if self.temperature <= 0 or (self.step <= 0 and any("h" in rule.reads for rule in self.rules)):
            raise ValueError("the temperature and the step must be positive")
        if self.choice == "softmax" and not all(map(_ignores_shifts, self.rules)):
            raise ValueError("the policy's rate may depend on the common level of the scores")
        self.free = [(k, a) for k, x in enumerate(self.centre) for a in range(len(x)) if a != x.index(max(x))]
        self.size = len(self.free) + sum(map(len, self.memory))
        if not 0 < self.size <= MOST_COORDINATES:
            raise ValueError(f"the flow must have from 1 to {MOST_COORDINATES} coordinates")
        self.played = [p > 0 for x in self.centre for p in x]
        self.ring = fmpq_mpoly_ctx.get([f"y{i}" for i in range(self.size)], "lex")

    def policies(self, y: Sequence[Value]) -> list[list[Value]]:
        policies = [[y[0] * 0 + p for p in x] for x in self.centre]
        for offset, (k, a) in zip(y, self.free, strict=False):
            policies[k][a] = policies[k][a] + offset
            likeliest = self.centre[k].index(max(self.centre[k]))
            policies[k][likeliest] = policies[k][likeliest] - offset
        return policies

    def probabilities(self, y: Sequence[Value]) -> list[Value]:
        return [p for x in self.policies(y) for p in x]

    def rates(self, y: Sequence[Value], number: Callable[[fmpq], Value]) -> list[Value]:
        """dy/dt. `number` makes a constant of the same kind as y."""
        policies, offsets = self.policies(y), iter(y[len(self.free) :])
        policy_rates, memory_rates = [], []
        for k, (rule, x) in enumerate(zip(self.rules, policies, strict=True)):
            others = [policies[j % len(policies)] for j in range(len(self.game.shape)) if j != k]
            u = [_expected(self.game.payoffs[k].take([a], axis=k).ravel(), others, number) for a in range(len(x))]
            r = [next(offsets) + value for value in self.memory[k]]
            z = [p.log() * self.temperature for p in x] if self._reads_scores(rule) else x
            dz, dr = rule.rates(number, number(self.step), z=z, r=r, x=x, u=u)
            if self.choice == "softmax":
                mean = sum(p * rate for p, rate in zip(x, dz, strict=True))
                policy_rates.append([p * (rate - mean) / self.temperature for p, rate in zip(x, dz, strict=True)])
            else:
                shares = x if self.choice == "proportional" else [fmpq(1, len(x))] * len(x)
                policy_rates.append([rate - sum(dz) * share for share, rate in zip(shares, dz, strict=True)])
            memory_rates += dr
        return [policy_rates[k][a] for k, a in self.free] + memory_rates

    def _reads_scores(self, rule: Program) -> bool:
        return self.choice == "softmax" and "z" in rule.reads

    @cached_property
    def is_polynomial(self) -> bool:
        degree = max(_degree(rule, len(self.game.shape) - 1) for rule in self.rules) + 2
        small = degree < _MOST_TERMS and math.comb(self.size + int(degree), self.size) <= _MOST_TERMS
        return small and not any(map(self._reads_scores, self.rules))

    @cached_property
    def polynomials(self) -> list[fmpq_mpoly]:
        if not self.is_polynomial:
            raise ValueError("the flow is not a small polynomial")
        return self.rates(self.ring.gens(), self.ring.constant)

    @property
    def rests_exactly(self) -> bool:
        return self.is_polynomial and all(rate(*[fmpq(0)] * self.size) == 0 for rate in self.polynomials)

    def along(self, function: fmpq_mpoly) -> fmpq_mpoly:
        """The derivative along the flow."""
        return sum((function.derivative(i) * rate for i, rate in enumerate(self.polynomials)), self.ring.constant(0))

    def keeps_face(self, action: int) -> bool:
        """Whether this probability stays 0 once it is 0, wherever the field is smooth."""
        if self.choice != "proportional":
            return self.choice == "softmax"
        probability = self.probabilities(self.ring.gens())[action]
        return self.is_polynomial and self.along(probability) % probability == 0

    def require_kept_faces(self) -> None:
        if not all(played or self.keeps_face(action) for action, played in enumerate(self.played)):
            raise ValueError("the centre is on the boundary, and the flow is not proved to keep to the faces")

    def enclosed(self, box: Sequence[arb]) -> tuple[arb_mat, arb_mat]:
        """The field as a column, and its Jacobian, throughout a box."""
        y = [Dual(side, arb_mat([[int(i == j) for j in range(self.size)]])) for i, side in enumerate(box)]
        rates = self.rates(y, y[0].constant)
        return arb_mat([[rate.value] for rate in rates]), arb_mat([rate.slope.entries() for rate in rates])

    def read(self, written: Polynomial) -> fmpq_mpoly:
        if not all(re.fullmatch(r"[0-9]( [0-9])*", key) and len(key.split()) == self.size for key in written):
            raise ValueError("a monomial needs a power from 0 to 9 for each coordinate")
        return self.ring.from_dict({tuple(map(int, key.split())): rational(c) for key, c in written.items()})

    def sum_of_squares(self, squares: Squares, factors: Sequence[fmpq_mpoly]) -> fmpq_mpoly:
        """It is not negative where none of the `factors` is."""
        total = self.ring.constant(0)
        for weight, places, root in squares:
            if weight <= 0 or len(places) > _MOST_FACTORS or not all(0 <= at < len(factors) for at in places):
                raise ValueError(f"a square needs a positive weight, and up to {_MOST_FACTORS} factors that exist")
            total += math.prod((factors[at] for at in places), start=self.read(root) ** 2 * rational(weight))
        return total

    def square(self, rows: Rows) -> fmpq_mat:
        if [len(row) for row in rows] != [self.size] * self.size:
            raise ValueError("a matrix does not have a row and a column for each coordinate")
        return fmpq_mat([list(map(rational, row)) for row in rows])

    @property
    def identity(self) -> arb_mat:
        return arb_mat([[int(i == j) for j in range(self.size)] for i in range(self.size)])


def _expected(table: Sequence[Any], policies: Sequence[Sequence[Value]], number: Callable[[fmpq], Value]) -> Value:
    """The last policy's action changes fastest in the table."""
    if not policies:
        return number(rational(table[0]))
    stride = len(table) // len(policies[0])
    parts = (_expected(table[at : at + stride], policies[1:], number) for at in range(0, len(table), stride))
    return sum(p * part for p, part in zip(policies[0], parts, strict=True))


def _degree(rule: Program, opponents: int) -> float:
    """A bound, which is infinite unless the rule is a polynomial."""
    degrees: dict[str, float] = {}
    for name, (operation, operands) in rule.lines.items():
        parts = [degrees.get(a, max(1, opponents * (a[0] == "u"))) if isinstance(a, str) else 0 for a in operands]
        if operation == "/":
            divisor = operands[1]
            constant = divisor == "h" if isinstance(divisor, str) else divisor != 0
            degrees[name] = max(1, parts[0]) if constant else math.inf
        else:
            degrees[name] = (
                math.inf if operation in ("exp", "log") else max(1, (sum if operation == "*" else max)(parts))
            )
    return max(degrees.values())


def _ignores_shifts(rule: Program) -> bool:
    """Whether adding c to every score adds the same multiple of c to every dz, and nothing to any dr."""
    slopes: dict[str, fmpq] = {}
    for name, (operation, operands) in rule.lines.items():
        parts = [slopes.get(a, fmpq(int(a[0] == "z"))) if isinstance(a, str) else fmpq(0) for a in operands]
        constants = [a for a in operands if isinstance(a, fmpq)]
        if operation in ("", "+") or not any(parts):
            slopes[name] = sum(parts)
        elif operation == "-":
            slopes[name] = parts[0] - parts[1]
        elif operation == "*" and constants:
            slopes[name] = sum(parts) * constants[0]
        elif operation == "/" and parts[0] and any(constants):
            slopes[name] = parts[0] / constants[0]
        else:
            return False
    return all(slopes[name] == slopes["dz0"] for name in rule.dz) and not any(slopes[name] for name in rule.dr)
