"""What is proved about orbits that do not start arbitrarily near a rest point, and the theorems that prove it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np
import sympy

from nashcheck.core.arrays import Floats
from nashcheck.core.words import significant
from nashcheck.verify.certificates.claim import BaseClaim
from nashcheck.verify.dynamics.rest_points.local import RestPoint

Outcome: TypeAlias = Literal[
    "converges", "converges to logit", "converges to rest", "approaches", "conserved", "bounded"
]


@dataclass(frozen=True, kw_only=True)
class Basin:
    """An ellipsoid around a rest `point`, from all of which the flow converges to it.

    It holds every state within the Euclidean distance `radius`, over each population's probabilities and any memory
    together. With the memory at rest it is dᵀ `form` d < 1, where d is the policies end to end, less the `centre`.
    """

    point: RestPoint
    radius: float
    centre: tuple[float, ...] = field(repr=False)
    form: tuple[tuple[float, ...], ...] = field(repr=False)

    @property
    def extent(self) -> str:
        distance = significant(self.radius, 3)
        return f"the flow converges from every start within a distance of {distance}, counting any memory"

    def level(self, policies: Sequence[Sequence[float] | Floats]) -> float:
        """Below 1 inside the basin, with any memory at its value at the rest point. Takes a policy per population."""
        offset = np.concatenate([np.asarray(x, dtype=float) for x in policies])[: len(self.centre)] - self.centre
        return float(offset @ np.array(self.form) @ offset)


@dataclass(frozen=True, kw_only=True)
class GlobalResult:
    """The `reason` says from which starts the flow `converges`, and to what; or that a quantity is `conserved`.

    The verdict holds for the parameters that meet the `condition`. `function` is a Lyapunov function that was found,
    in which x1_2 is the first population's probability of its second action. The reason calls it by its `letter`.
    `undecided` is no sign of instability. The `basis` is as for a rest point.
    """

    verdict: Literal["converges", "conserved", "undecided"] = "undecided"
    reason: str = "Nothing is proved about all starts."
    basis: Literal["proved", "derived"] = "derived"
    condition: sympy.Basic | None = None
    function: sympy.Expr | None = None
    letter: str = field(default="V", repr=False)
    basins: tuple[Basin, ...] = ()


@dataclass(frozen=True)
class Identity:
    """A Lyapunov function and its derivative along the flow, in LaTeX. Either is empty if it has no formula.

    A function that may be too long to typeset also comes as `text`, with a `legend` of its letters.
    """

    function: str
    derivative: str
    text: str = ""
    legend: str = ""

    def weighted(self, weights: Sequence[object]) -> "Identity":
        """For the sum over the populations with these weights, where each has its own x, r and parameters."""

        def total(letter: str, term: str) -> str:
            parts = (rf"{sympy.latex(w)}\," * (w != 1) + f"{letter}_{k}" for k, w in enumerate(weights, 1))
            return rf"{'+'.join(parts)},\ \text{{for each player }}{letter}_k={term}"

        is_kept = self.derivative in ("", "0")
        derivative = self.derivative if is_kept else total(r"\dot{V}", self.derivative)
        text = self.text and f"the sum over the players, weighted {' to '.join(map(str, weights))}, of {self.text}"
        return Identity(total("V", self.function), derivative, text, self.legend)


@dataclass(frozen=True)
class Theorem:
    """`hypotheses` were each checked on this game and this rule, by a checker if there is a `claim`.

    If it `is_unique`, every start goes to the same point. `on_faces` says whether V also keeps an orbit near an
    equilibrium that leaves some action out. V is shown by its `letter`, which no parameter has.
    """

    conclusion: Outcome
    statement: str
    hypotheses: tuple[str, ...]
    identity: Identity
    basis: Literal["proved", "derived"] = "derived"
    letter: str = field(default="V", repr=False)
    is_unique: bool = field(default=False, repr=False)
    on_faces: bool = field(default=True, repr=False)
    claim: BaseClaim | None = field(default=None, repr=False)
