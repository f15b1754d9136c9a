"""What the claims about a flow have in common. `dynamics.field` defines the flow, and `dynamics.offsets` its chart."""

import math
import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal, TypeAlias

from flint import fmpq_mat, fmpq_mpoly

from nashcheck.games.base import AnyGame
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.verify.certificates.chain_values import rational
from nashcheck.verify.certificates.claim import BaseClaim, Number, Numbers, Rows
from nashcheck.verify.certificates.dynamics.action_values import action_values
from nashcheck.verify.certificates.dynamics.offsets import OffsetChart
from nashcheck.verify.certificates.dynamics.reading import read_field

# Coefficients by the powers of the coordinates, such as "2 0 1".
Polynomial: TypeAlias = dict[str, Number]
# Each term is a positive weight, the indices of its factors in some list, and a polynomial to be squared.
Squares: TypeAlias = tuple[tuple[Number, tuple[int, ...], Polynomial], ...]
SmoothChoice: TypeAlias = Literal["softmax", "proportional", "projection"]
PRECISION = 256
# The test of a definite matrix then takes about a second, as does solving for the values of so many states.
MOST_COORDINATES = 128
_MOST_FACTORS = 4


@dataclass(frozen=True, kw_only=True)
class FlowClaim(BaseClaim):
    """There is a rule for each population: each player, or in a game with states, each player in each state where they
    have a choice. In a symmetric game, just one means that all share one policy. `step` is for a rule that reads h.

    `centre` has each population's policy, and `memory` its memory, which is empty if the rule has none. There is one
    `temperature` for all, or one each.
    """

    first_format = 3
    nouns = ("property of a flow", "properties of a flow")
    rules: tuple[tuple[str, ...], ...]
    choice: SmoothChoice
    temperature: Numbers | Number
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

    def chart(self, game: AnyGame, *, stepped: bool = False) -> OffsetChart:
        if game.parameter_names:
            raise ValueError("a claim about a flow needs a game whose payoffs are numbers")
        if isinstance(game, StochasticGame) and len(game.states) > MOST_COORDINATES:
            raise ValueError(f"a claim about a flow needs a game with at most {MOST_COORDINATES} states")
        values = action_values(game, len(self.rules) == 1 and game.is_symmetric)
        own = self.temperature if isinstance(self.temperature, tuple) else (self.temperature,) * len(self.rules)
        field = read_field(values, self.rules, self.choice, own, stepped=stepped)
        step = self.step or Fraction(0)
        if step <= 0 and any("h" in rule.reads for rule in field.programs):
            raise ValueError("the step must be positive")
        chart = OffsetChart(replace(field, step=step), self.centre, self.memory)
        if chart.size > MOST_COORDINATES or not (chart.size or self.choice == "projection"):
            raise ValueError(f"the flow must have from 1 to {MOST_COORDINATES} coordinates")
        return chart


def read_polynomial(chart: OffsetChart, written: Polynomial) -> fmpq_mpoly:
    if not all(re.fullmatch(r"[0-9]( [0-9])*", key) and len(key.split()) == chart.size for key in written):
        raise ValueError("a monomial needs a power from 0 to 9 for each coordinate")
    return chart.ring.from_dict({tuple(map(int, key.split())): rational(c) for key, c in written.items()})


def sum_of_squares(chart: OffsetChart, squares: Squares, factors: Sequence[fmpq_mpoly]) -> fmpq_mpoly:
    """It is not negative where none of the `factors` is."""
    total = chart.ring.constant(0)
    for weight, indices, root in squares:
        if weight <= 0 or len(indices) > _MOST_FACTORS or not all(0 <= at < len(factors) for at in indices):
            raise ValueError(f"a square needs a positive weight, and up to {_MOST_FACTORS} factors that exist")
        total += math.prod((factors[at] for at in indices), start=read_polynomial(chart, root) ** 2 * rational(weight))
    return total


def read_matrix(chart: OffsetChart, rows: Rows) -> fmpq_mat:
    if [len(row) for row in rows] != [chart.size] * chart.size:
        raise ValueError("a matrix does not have a row and a column for each coordinate")
    return fmpq_mat(chart.size, chart.size, [rational(entry) for row in rows for entry in row])
