"""One step of a rule that is run as it is written: plain Python on floats, which the compiled kernel calls back."""

import ctypes
import math
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import numba.experimental.function_type  # noqa: F401  # Without it numba cannot type a WrapperAddressProtocol.
import numpy as np
from numba.types import WrapperAddressProtocol

from nashcheck.core.arrays import Floats
from nashcheck.core.errors import InputError
from nashcheck.games.layout import DecisionPoint
from nashcheck.learners.classes.agents import LearnerError
from nashcheck.learners.rules.flow import HOW_TO_WRITE, Flow, PolicyRule, Values, plain_number
from nashcheck.learners.rules.scores import Parameters, Signal
from nashcheck.learners.simulation.kernel import REACH, TEMPERATURE, UPDATE, R, U, X, Z

_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_void_p, ctypes.c_int64, ctypes.c_double, ctypes.c_int64)
# A step that changes the sum of the probabilities by more than this share of its own size, or of 1, is not rounding.
_LEAK = 1e-7


class InterpretedUpdate(WrapperAddressProtocol):  # type: ignore[misc]
    """For one run, on its `state` as `updates` describes it. `values` has each player's fixed parameters.

    In each step the rule is called once for each decision point, or if it is a rule of s and p, for each action.
    """

    def __init__(
        self, flow: Flow, points: Sequence[DecisionPoint], values: Sequence[Values], state: Floats, alternates: bool
    ) -> None:
        self._flow, self._state = flow, state
        own = [{name: plain_number(v) for name, v in each.items() if name in flow.unset} for each in values]
        rows = enumerate(flow.unset, TEMPERATURE + 1)
        self._varying = {name: row for row, name in rows if name not in (*values[0], "step")}
        if isinstance(flow.rule, PolicyRule) and flow.rule.takes_reach:
            self._varying["reach"] = REACH
        columns = []
        low = 0
        for point in points:
            high = low + len(point.actions)
            if high - low > 1 or not isinstance(flow.rule, PolicyRule):
                columns.append((point.player, state[:, low:high], own[point.player]))
            low = high
        turns = [[each for each in columns if each[0] == k] for k in range(len(values))] if alternates else [columns]
        self._turns, self._callback = cycle(turns), _CALLBACK(self._step)
        self._error: BaseException | None = None

    def __wrapper_address__(self) -> int | None:
        return ctypes.cast(self._callback, ctypes.c_void_p).value

    def signature(self) -> object:
        return UPDATE

    @contextmanager
    def running(self) -> Iterator[None]:
        """An exception cannot cross the kernel. It stops that as an overflow would, and is raised again here."""
        with np.errstate(all="ignore"):
            yield
        error = self._error
        if error is None or isinstance(error, OverflowError):
            return
        if isinstance(error, InputError | KeyboardInterrupt) or not isinstance(error, Exception):
            raise error
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f" (line {frame.lineno} of {Path(frame.filename).name})" * (frame.filename != __file__)
        raise LearnerError(
            f"{self._flow.name} cannot be run. {type(error).__name__}: {error}{place}. {HOW_TO_WRITE}"
        ) from error

    def _step(self, _address: int, _actions: int, h: float, n: int) -> float:
        try:
            for _, block, values in next(self._turns):
                self._move(block, {**values, "step": h} if "step" in self._flow.unset else values, h, n)
            return float(abs(self._state[Z : R + 1]).sum())
        except BaseException as error:
            self._error = error
            return math.nan

    def _move(self, block: Floats, values: Values, h: float, n: int) -> None:
        rule = self._flow.rule
        if self._varying:
            values = {**values, **{name: float(block[row, 0]) for name, row in self._varying.items()}}
        if isinstance(rule, PolicyRule):
            moves = h * np.asarray(rule.function(block[X].copy(), block[U].copy(), **values), float).ravel()
        else:
            signals = (Signal._make([*column[:REACH], n, column[REACH]]) for column in block.T)
            rates = [rule(signal, Parameters(**values)) for signal in signals]
            moves, memory_moves = h * np.array([(dz, dr) for dz, dr in rates], float).T
            block[R] += memory_moves
        block[Z] += moves
        if self._flow.choice.intrinsic and (leak := abs(moves.sum())) > _LEAK and leak > _LEAK * abs(moves).sum():
            raise self._flow.leaves_simplex()
