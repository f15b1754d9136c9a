"""From a rule to its `Program`: the only form of it that proofs use."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from nashcheck.core.errors import InputError
from nashcheck.core.paths import without_paths
from nashcheck.core.programs.arithmetic import Constant, Scalar, Vector
from nashcheck.core.programs.floats import FLOATS
from nashcheck.core.programs.program import Program
from nashcheck.core.programs.shifts import without_shifts
from nashcheck.learners.rules.branching import BranchingRecorder
from nashcheck.learners.rules.flow import HOW_TO_WRITE, Flow, PolicyRule, plain_number
from nashcheck.learners.rules.purity import ImpureError, place_of
from nashcheck.learners.rules.recording import NeedsValueError, Recorder
from nashcheck.learners.rules.scores import Signal

if TYPE_CHECKING:
    import sympy

# A program is compared with the user's code at so many random points, and may differ by this much from rounding alone.
_COMPARISONS, ROUNDING = 3, 1e-8
# Among a rule's values, the key of its signal's reach, which is otherwise 1. No parameter can have this name.
REACH = "s.reach"


class UntraceableError(InputError):
    """A rule has no equations that are shown to be its own. `cause` is a clause, and `advice` a sentence."""

    def __init__(self, name: str, cause: str, advice: str) -> None:
        super().__init__(name, cause, advice)
        self.name, self.cause, self.advice = name, cause, advice

    def __str__(self) -> str:
        return f"nothing can be proved about {self.name}: {self.cause}. {self.advice}"


class RuleTranscript(NamedTuple):
    """The program's inputs p0, p1, ... are the `symbols`.

    It is `as_written`, which is for floats. For proofs, `program` lacks the maxima that only guard against overflow.
    """

    program: Program
    as_written: Program
    symbols: tuple["sympy.Symbol", ...]


def transcribe(flow: Flow, count: int, values: Mapping[str, Constant], *, sampled: bool = False) -> RuleTranscript:
    """The rule at a decision point with `count` actions. Unless `values` has the step, that is the input h.

    If `sampled`, a signal's weight, known part and mean are the further inputs w, k and m0.
    """
    symbols = sorted({s for value in values.values() for s in getattr(value, "free_symbols", ())}, key=str)
    try:
        try:
            written = _recorded(flow, count, values, Recorder(symbols), sampled)
        except Exception as error:
            # NumPy's ways to choose, such as u.max() and np.where, need arrays that can hold a comparison.
            if not (_need(error) and (chosen := _without_branches(flow, count, values, symbols, sampled))):
                raise
            written = chosen
    except InputError:
        raise
    except Exception as error:
        raise UntraceableError(flow.name, obstacle(error), _advice(error)) from error
    found = RuleTranscript(without_shifts(written), written, tuple(symbols))
    if flow.is_users_code and not _agrees_on_floats(flow, found, values, sampled):
        raise UntraceableError(flow.name, "it gives other rates on floats than on symbols", "verify can still run it.")
    return found


def reads_reach(flow: Flow, values: Mapping[str, Constant]) -> bool:
    """Whether it may, with these numbers. If so, its program is not its update in a tree."""
    if isinstance(flow.rule, PolicyRule):
        return flow.rule.takes_reach
    if not flow.is_users_code:
        return False
    import sympy

    try:
        return "p" in transcribe(flow, 2, {**values, REACH: sympy.Symbol("reach", real=True)}).as_written.reads
    except InputError:
        return True


def _recorded(flow: Flow, count: int, values: Mapping[str, Constant], recorder: Recorder, sampled: bool) -> Program:
    rows, n = {letter: recorder.row(letter, count) for letter in "zrxuwkm"}, recorder.unknown("n")
    given = {"step": recorder.unknown("h")} | {name: recorder.constant(value) for name, value in values.items()}
    return recorder.program(*flow.rates(_signal(rows, n, given, sampled), given, flow.traceable(recorder)))


def _without_branches(
    flow: Flow, count: int, values: Mapping[str, Constant], symbols: Sequence["sympy.Symbol"], sampled: bool
) -> Program | None:
    recorder = BranchingRecorder(symbols)
    with suppress(Exception):
        program = _recorded(flow, count, values, recorder, sampled)
        return None if recorder.has_branched else program
    return None


def _signal(rows: Mapping[str, Vector], n: Scalar, given: Mapping[str, Scalar], sampled: bool) -> Signal:
    z, r, x, u, weight, known, mean = (rows[letter] for letter in "zrxuwkm")
    signal = Signal(z, r, x, u, weight, mean[0], known, n, given.get(REACH, 1))
    return signal if sampled else signal._replace(weight=1, mean=x @ u, known=0)


def _need(error: Exception) -> NeedsValueError | None:
    """NumPy wraps what goes wrong as it fills an array."""
    return next((each for each in (error, error.__cause__) if isinstance(each, NeedsValueError)), None)


def obstacle(error: Exception) -> str:
    """A clause, with the line that stood in the way."""
    if isinstance(error, ImpureError):
        return str(error)
    return f"{place_of(error) or 'it'} {_need(error) or f'cannot be run on symbols ({without_paths(str(error))})'}"


def _advice(error: Exception) -> str:
    if isinstance(error, ImpureError):
        return "A rule is analysed if it reads only its arguments and constants. verify can still run it."
    if _need(error):
        return (
            "If that is a parameter, set it. Otherwise use arithmetic and sympy's functions, such as sympy.Max and "
            "sympy.Piecewise, on arrays that are not cast to float."
        )
    return f"Use arithmetic and sympy's functions, such as sympy.exp and sympy.Max. {HOW_TO_WRITE}"


def _agrees_on_floats(flow: Flow, found: RuleTranscript, values: Mapping[str, Constant], sampled: bool) -> bool:
    """A second guard, behind the inspection: the user's own function is called, and not its sealed copy."""
    random = np.random.default_rng(0)
    for n in range(_COMPARISONS):
        rows = {letter: random.uniform(0.1, 0.9, found.program.count) for letter in "zrxuwkm"}
        h, point = random.uniform(0.1, 0.9), {symbol: _random_value(symbol, random) for symbol in found.symbols}
        # A point outside the rule's domain, or one at which floats overflow, says nothing.
        with suppress(ArithmeticError, ValueError, TypeError), np.errstate(all="ignore"):
            numbers = {name: v if isinstance(v, Fraction) else v.xreplace(point) for name, v in values.items()}
            given = {"step": h} | {name: plain_number(float(value)) for name, value in numbers.items()}
            real = np.array(flow.rates(_signal(rows, n, given, sampled), given, flow.function), float)
            ours = np.array(found.program.rates(FLOATS, h=h, n=n, p=list(point.values()), **rows), float)
            if np.isfinite([real, ours]).all() and not np.allclose(ours, real, ROUNDING, ROUNDING):
                return False
    return True


def _random_value(symbol: "sympy.Symbol", random: np.random.Generator) -> Scalar:
    size = float(random.integers(1, 4)) if symbol.is_integer else random.uniform(0.1, 0.9)
    return -size if symbol.is_nonpositive else size
