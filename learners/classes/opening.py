"""What a class may do before it is transcribed. A transcript is of one settled object, and a theorem of every start."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from nashcheck.core.programs.arithmetic import Vector
from nashcheck.learners.classes.signatures import Call
from nashcheck.learners.classes.team import SETTLED
from nashcheck.learners.rules.branching import FAILURES, BranchingRecorder, Traced, Truth, adapted
from nashcheck.learners.rules.purity import SealedClass, guarded


@dataclass(frozen=True)
class Opening:
    """Of an object with `count` actions, whose `__init__` gets the `arguments`. In doubt, each answer is safe."""

    agent: type
    count: int
    arguments: Mapping[str, object]
    has_states: bool

    def takes_constants_from_start(self) -> bool:
        """Whether it may. A transcript has an object's constants built in, so it then speaks of no other start."""
        recorder = BranchingRecorder()
        try:
            sealed = SealedClass(self.agent, ["__init__"], adapted)
            with guarded():
                made = self._after(sealed.copy, recorder.row("x", self.count), np.empty((0, self.count)))
        except Exception:
            return True
        varying = self._assigned()
        constants = (value for name, value in vars(made).items() if name not in varying)
        return recorder.has_branched or any(isinstance(value, Traced | Truth) for value in constants)

    def settles_alike(self) -> bool:
        """Whether all starts and payoffs are proved to leave the same flags, which a transcript has built in too.

        Once an object has the flags of a settled one, the transcript speaks of its steps, and those keep them.
        """
        assigned = self._assigned()

        def flags(made: object) -> object:
            held = vars(made).items()
            return {name: _flags(v) for name, v in held if name in assigned or isinstance(v, list | np.ndarray)}

        def has_settled(recorder: BranchingRecorder, steps: int) -> list[object]:
            try:
                return [flags(self._traced(sealed, recorder, steps)) == settled]
            except FAILURES:  # Code that sorts has paths that no values lead to.
                return [None]

        def is_settled_after(steps: int) -> bool:
            recorder = BranchingRecorder()
            with guarded():
                (same,) = recorder.on_all_paths(partial(has_settled, recorder, steps), {})
            return recorder.operand(same) == 1

        try:
            sealed, x = self._sealed(), np.full(self.count, 1 / self.count)
            settled = flags(self._after(self.agent, x, np.linspace(0, x, SETTLED + 1)[1:].cumsum(axis=1)))
            return any(map(is_settled_after, range(SETTLED + 1)))
        except Exception:
            return False

    def stays_inside(self) -> bool:
        """Whether every action is proved to be played once it has settled, from any start that plays them all.

        A class that multiplies its policy or its weights never revives a 0, which a softmax cannot have.
        """
        recorder = BranchingRecorder()

        def policy() -> list[object]:
            return list(self._traced(sealed, recorder, SETTLED).policy(*[0] * self.has_states))

        try:
            sealed = self._sealed()
            with guarded():
                program = recorder.program(recorder.on_all_paths(policy, {}), [])
        except Exception:
            return False
        positive = {f"x{i}" for i in range(self.count)}
        for name, (operation, words) in program.lines.items():
            signs = [word > 0 if isinstance(word, Fraction) else word in positive for word in words]
            if operation == "log" and not signs[0]:
                return False
            by_operation = {"exp": True, "^": signs[0], "max": any(signs), "if": all(signs[1:])}
            if by_operation.get(operation, operation in ("", "+", "*", "/", "min") and all(signs)):
                positive.add(name)
        return positive.issuperset(program.dz)

    def _sealed(self) -> SealedClass:
        return SealedClass(self.agent, ["__init__", "policy", "update"], adapted)

    def _assigned(self) -> set[str]:
        return SealedClass(self.agent, ["policy", "update"], adapted).assigned

    def _traced(self, sealed: SealedClass, recorder: BranchingRecorder, steps: int) -> Any:
        payoffs = recorder.row("u", self.count * steps).reshape(steps, self.count)
        return self._after(sealed.copy, recorder.row("x", self.count), payoffs)

    def _after(self, kind: Any, start: Vector, payoffs: Vector) -> Any:
        """A new object, after an update for each row of `payoffs`."""
        made, state = kind([start] if self.has_states else start, **self.arguments), ["state"] * self.has_states
        for row in payoffs:
            made.policy(*[0] * self.has_states)
            Call(made.update, [[*state, "payoffs"]], ["q_values"])({"state": 0, "payoffs": row})
        return made


def _flags(value: object) -> object:
    """A value without its numbers. What is neither those nor plain data equals nothing."""
    if isinstance(value, np.ndarray | np.generic):
        return _flags(value.tolist())
    if isinstance(value, list | tuple):
        return list(map(_flags, value))
    if value is None or isinstance(value, bool | str):
        return value
    return Real if isinstance(value, Real | Traced) and not isinstance(value, Truth) else object()
