"""The parts of a learner's flow that the analysis needs, as sympy expressions."""

from functools import cached_property

import numpy as np
import sympy

from nashcheck.core.arrays import Exact
from nashcheck.core.errors import InputError, UndecidedError
from nashcheck.core.programs.program import Program
from nashcheck.core.programs.symbols import SYMBOLS, evaluate
from nashcheck.learners.finding import LearnerLike, find_learner
from nashcheck.learners.rules.equations import Equations
from nashcheck.learners.rules.flow import Flow, Values
from nashcheck.learners.rules.recording import NeedsValueError, Recorder
from nashcheck.learners.rules.tracing import UntraceableError
from nashcheck.verify.certificates.dynamics.field import policy_rates


class BranchError(UndecidedError, InputError):
    """A pure rule branches on a symbol. That ends one stage of an analysis, or else refuses the request."""


def find_flow(learner: LearnerLike) -> Flow:
    """The very equations that the simulator compiles."""
    found = find_learner(learner)
    if not (flow := found.analysed_flow()).choice.smooth:
        raise UndecidedError(f"{found.name} has no smooth flow to linearise")
    if found.alternating:
        raise UndecidedError(f"the players of {found.name} update in turn, and the analysis is of steps taken at once")
    return flow


class Population(Equations):
    """With the choice `softmax`, x = softmax(z / temperature). Otherwise z is the policy x itself."""

    def __init__(self, flow: Flow, count: int, values: Values) -> None:
        try:
            super().__init__(flow, count, values)
        except UntraceableError as error:
            if isinstance(error.__cause__, NeedsValueError):
                raise BranchError(f"{error.cause}. {error.advice}".removesuffix(".")) from error
            raise
        if "n" in self.program.reads:
            raise BranchError(f"{flow.name} reads the number of the step, so it has no single linearisation")

    def on_simplex(self, expression: sympy.Expr) -> sympy.Expr:
        return sympy.cancel(expression.subs(self.x[-1], 1 - sum(self.x[:-1])))

    def _scalar(self, rates: sympy.Matrix, variables: Exact, what: str) -> sympy.Expr:
        matrix = rates.jacobian(list(variables))
        if matrix != matrix[0, 0] * sympy.eye(self.count) or matrix.has(*self.z, *self.r, *self.x, *self.u):
            raise UndecidedError(f"the analysis needs {what} to enter linearly, and alike for every action")
        return matrix[0, 0]

    @cached_property
    def score_decay(self) -> sympy.Expr:
        """The derivative of f by z."""
        return self._scalar(self.f, self.z, "the scores") if self.softmax else sympy.S.Zero

    @cached_property
    def recall(self) -> sympy.Expr:
        """The derivative of f by r."""
        return self._scalar(self.f, self.r, "the memory")

    @cached_property
    def decay(self) -> sympy.Expr:
        """The derivative of g by r."""
        if self.g.has(*self.z) or not (decay := self._scalar(self.g, self.r, "the memory")).is_negative:
            raise UndecidedError("the memory does not fade, so the rest points depend on where it starts")
        return decay

    @cached_property
    def resting_memory(self) -> sympy.Matrix:
        at_zero = self.g.subs(dict.fromkeys(self.r, 0))
        return (-at_zero / self.decay).expand() if self.has_memory else at_zero * 0

    @cached_property
    def resting_f(self) -> sympy.Matrix:
        """f once the memory has come to rest."""
        return self.f.subs(dict(zip(self.r, self.resting_memory, strict=True))) if self.has_memory else self.f

    @cached_property
    def resting_program(self) -> Program:
        """Its rates are `resting_f`, and it has no memory."""
        recorder = Recorder(self.symbols)
        rows = {"z": self.z, "x": self.x, "u": self.u, "p": np.array(self.symbols)}
        known = {s: v for letter, row in rows.items() for s, v in zip(row, recorder.row(letter, len(row)), strict=True)}
        return recorder.program([evaluate(rate, recorder, known) for rate in self.resting_f], [])

    @cached_property
    def derivatives(self) -> tuple[sympy.Matrix, ...]:
        """Of f by x and u, and of g by x and u."""
        return tuple(rate.jacobian(list(by)) for rate in (self.f, self.g) for by in (self.x, self.u))

    @cached_property
    def keeps_faces(self) -> bool:
        """Whether an action that is not played stays so."""
        if not self.flow.choice.intrinsic:
            return self.softmax
        return all(rate.subs(x, 0).expand() == 0 for rate, x in zip(self.f, self.x, strict=True))

    @property
    def per_head(self) -> bool:
        """Whether dx/dt is x times a rate of growth, as in the replicator."""
        return self.flow.choice.intrinsic and self.keeps_faces

    def policy_rate(self) -> sympy.Matrix:
        """dx/dt inside the simplex."""
        scores = {z: self.temperature * sympy.log(p) for z, p in zip(self.z, self.x, strict=True)}
        dz = np.array(list(self.f.xreplace(scores)))
        return sympy.Matrix(policy_rates(SYMBOLS, self.flow.choice.name, self.temperature, self.x, dz))
