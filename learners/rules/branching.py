"""Records NumPy code that chooses: by maxima, masks, `where`, `argmax` and `if`.

A comparison is a `Truth`, which is a line that is 1 or 0. Where Python needs to know which, as for an `if` or an index,
the code is run again for each answer, and `if` lines join the results. None of this loads sympy.
"""

import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial, partialmethod, reduce
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

import numpy as np

from nashcheck.core.programs.arithmetic import RATIONAL, Constant, Vector
from nashcheck.learners.rules.recording import NeedsValueError, Recorder, Unknown

if TYPE_CHECKING:
    import sympy

Operand: TypeAlias = str | Fraction
# Enough for a mask over 7 actions, or to sort 5.
MOST_PATHS = 128
# What code raises at values that it cannot take. A path that does so may well be one that no values lead to.
FAILURES = (ArithmeticError, AssertionError, IndexError, UnboundLocalError, ValueError)


class TraceLimitError(NeedsValueError):
    """Past a limit of size, which no other way of tracing would help."""


class BranchingRecorder(Recorder):
    def __init__(self, symbols: Sequence["sympy.Symbol"] = ()) -> None:
        super().__init__(symbols)
        # For the present path, whether each number that it has tested is positive.
        self._decided: dict[Operand, bool] = {}
        self.paths = 0

    @property
    def size(self) -> int:
        return len(self._names)

    @property
    def has_branched(self) -> bool:
        return bool(self._decided)

    def adapted(self, value: Any) -> Any:
        return adapted(value)

    def unknown(self, name: str) -> "Traced":
        return Traced(self, name)

    def vector(self, entries: Any) -> Vector:
        return super().vector(map(self.constant, entries)).view(Unknowns)

    def constant(self, value: "Constant | Unknown | float") -> "Traced":
        if isinstance(value, bool | np.bool_):
            return Truth(self, Fraction(int(value)))
        return value if isinstance(value, Traced) else Traced(self, self.operand(value))

    def apply(self, operation: str, *operands: object) -> "Traced":
        if operation == "if":
            lead, above, below = map(self.operand, operands)
            if isinstance(lead, Fraction) or above == below:
                return Traced(self, above if above == below or lead > 0 else below)  # type: ignore[operator]
        elif operation == "abs" and isinstance(number := self.operand(operands[0]), Fraction):
            return Traced(self, abs(number))
        return Traced(self, super().apply(operation, *operands).operand)

    def is_positive(self, lead: Operand) -> bool:
        if isinstance(lead, Fraction):
            return lead > 0
        if max(len(self._decided), self.paths) > MOST_PATHS:
            raise TraceLimitError(f"branches in more than {MOST_PATHS} ways")
        return self._decided.setdefault(lead, True)

    def joined(self, run: Callable[[], Any], may_join: Callable[[Any], bool]) -> Any:
        """The array that `run` returns, with its paths joined at once if each result allows. It must change nothing."""
        decided, results = dict(self._decided), []

        def entries() -> list[object]:
            results.append(result := run())
            return list(result) if may_join(result) else []

        try:
            found = self.on_all_paths(entries, decided)
        except FAILURES:  # Only some paths give a result that allows it.
            found = []
        self._decided = decided
        return self.vector(found) if found and len(results) > 1 else run()

    def on_all_paths(self, run: Callable[[], Sequence[object]], decided: dict[Operand, bool]) -> list[object]:
        """The numbers that `run` returns, whichever way it goes from what is `decided`. None is any number."""
        self._decided, self.paths = dict(decided), self.paths + 1
        results, tests = list(run()), list(self._decided.items())
        for i in reversed(range(len(decided), len(tests))):
            lead = Traced(self, tests[i][0])
            others = self.on_all_paths(run, dict(tests[:i]) | {tests[i][0]: False})
            results = [
                a if a is b or b is None else b if a is None else self.apply("if", lead, a, b)
                for a, b in zip(results, others, strict=True)
            ]
        return results


def adapted(value: Any) -> Any:
    """A library's function, so that it takes and gives unknowns. Anything else is kept."""
    library, name = str(getattr(value, "__module__", "")).partition(".")[0], getattr(value, "__name__", "")
    if value is float:
        return _Float
    if value is sorted:
        return _sorted
    if value is max or value is min:
        return partial(_extreme, value)
    if library == "math" and name != "remainder" and (ufunc := getattr(np, name, None)):
        return lambda *given: (ufunc if len(given) == ufunc.nin and _recorder_of([_objects(given)]) else value)(*given)
    if library in ("numpy", "scipy") and callable(value) and not isinstance(value, np.ufunc | type):
        return _on_unknowns(_FUNCTIONS.get(name, value))
    return value


def _extreme(function: Callable[..., Any], *given: Any, **named: Any) -> Any:
    given = tuple(given[0]) if len(given) == 1 else given
    if named or not any(isinstance(each, Traced) for each in given):
        return function(given, **named)
    return reduce(np.maximum if function is max else np.minimum, given)


class _Float:
    """`float`, which leaves an unknown as it is. NumPy reads the `dtype`."""

    dtype: ClassVar[object] = np.dtype(float)

    def __new__(cls, value: Any = 0.0) -> Any:
        return _as_number(value) if isinstance(value, Unknown) else float(value)


def _is_float(kind: object) -> bool:
    return kind is _Float or kind is np.float64 or (isinstance(kind, np.dtype) and kind == np.float64)


def _on_unknowns(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function of NumPy's, whose arrays of floats can take unknowns later."""

    def call(*given: Any, **named: Any) -> Any:
        given = tuple(object if _is_float(each) else _wrapped(each, floats=False) for each in given)
        return _wrapped(function(*given, **{key: object if _is_float(v) else v for key, v in named.items()}))

    return call


def _wrapped(value: Any, *, floats: bool = True) -> Any:
    if isinstance(value, np.ndarray) and (value.dtype == object or (floats and value.dtype == float)):
        wrapped = _objects(value).view(Unknowns)
        wrapped.flags.writeable = value.flags.writeable  # As from np.asarray, it may stand for a constant itself.
        return wrapped
    return value


def _objects(value: object) -> Vector:
    return np.asarray(value, object)


def _recorder_of(arrays: Sequence[Vector]) -> BranchingRecorder | None:
    return next((each.recorder for array in arrays for each in array.flat if isinstance(each, Traced)), None)


def _as_number(value: Any) -> Any:
    return operator.mul(value, 1) if isinstance(value, Truth | bool | np.bool_) else value


def _as_numbers(value: object) -> Any:
    return np.frompyfunc(_as_number, 1, 1)(_objects(value))


def _ufunc(_self: object, ufunc: np.ufunc, method: str, *inputs: Any, out: Any = None, **named: Any) -> Any:
    """NumPy's `__array_ufunc__`."""
    name, arrays = ufunc.__name__, [_objects(each) for each in inputs]
    mask, kind = named.pop("where", True), named.pop("dtype", None)
    if not (kind is None or _is_float(kind) or kind in (object, bool)) or (mask is not True and out is None):
        raise NeedsValueError(f"gives {name} a dtype or a mask that cannot be followed")
    named = {key: value for key, value in named.items() if key not in ("casting", "subok")}
    if (recorder := _recorder_of(arrays)) is None:
        numbers = [np.array(each, float) if isinstance(each, Unknowns) else each for each in inputs]
        result = getattr(ufunc, method)(*numbers, **named)
    elif ufunc is np.matmul:
        result = np.matmul(*arrays, **named)
    elif name in _ELEMENTWISE:
        if name == "add" and method != "__call__":
            arrays[0] = _objects(_as_numbers(arrays[0]))
        lifted = np.frompyfunc(
            lambda *each: _ELEMENTWISE[name](*map(recorder.constant, each)), ufunc.nin, 1, identity=None
        )
        result = getattr(lifted, method)(*arrays, **named)
    else:
        raise NeedsValueError(f"uses {name}, which is not among the operations of a program")
    if out is None:
        return _wrapped(result)
    out[0][...] = result if mask is True else _where(mask, result, out[0])
    return out[0]


class Traced(Unknown):
    """An unknown of a `BranchingRecorder`."""

    recorder: BranchingRecorder
    operand: Operand
    __array_ufunc__ = _ufunc

    def _operated(self, function: Callable[..., object], swapped: bool, other: object) -> object:
        if not isinstance(other, Unknown | float | Real | np.bool_):
            return NotImplemented
        pair = (self, self.recorder.constant(other))
        return function(*(pair[::-1] if swapped else pair))

    def _number(self, kind: Callable[..., Any], *more: int) -> Any:
        if not isinstance(self.operand, Fraction):
            raise NeedsValueError("needs a plain number for a value that is not fixed")
        return kind(self.operand, *more)

    @property
    def truth(self) -> "Truth":
        return Truth(self.recorder, self.recorder.apply("abs", self).operand)

    def __bool__(self) -> bool:
        truth = self.truth
        return self.recorder.is_positive(truth.lead) == truth.sense

    def __hash__(self) -> int:
        return hash(float(self))

    def __neg__(self) -> "Traced":
        return self.recorder.apply("*", self, -1)

    def item(self) -> "Traced":
        return self

    __float__, __int__ = partialmethod(_number, float), partialmethod(_number, int)
    __index__, __round__ = partialmethod(_number, operator.index), partialmethod(_number, round)


class Truth(Traced):
    """Whether `lead` is positive; or without `sense`, whether it is not."""

    def __init__(self, recorder: BranchingRecorder, lead: Operand, *, sense: bool = True) -> None:
        super().__init__(recorder, recorder.apply("if", Unknown(recorder, lead), int(sense), int(not sense)).operand)
        self.lead, self.sense = lead, sense

    @property
    def truth(self) -> "Truth":
        return self

    def __invert__(self) -> "Truth":
        return Truth(self.recorder, self.lead, sense=not self.sense)


def _line(operation: str) -> Callable[..., Traced]:
    def write(first: Traced, *others: Traced) -> Traced:
        result = first.recorder.apply(operation, first, *others)
        if not (others and all(isinstance(each, Truth) for each in (first, *others))):
            return result
        if operation == "+":
            raise NeedsValueError("adds two truths, which Python and NumPy do differently")
        return Truth(first.recorder, result.operand) if operation in ("*", "max", "min") else result

    return write


def _greater(a: Traced, b: Traced) -> Truth:
    return Truth(a.recorder, a.recorder.apply("-", a, b).operand)


def _bitwise(operation: str) -> Callable[..., Traced]:
    def write(a: Traced, b: Traced) -> Traced:
        if not (isinstance(a, Truth) and isinstance(b, Truth)):
            raise NeedsValueError("works on the bits of a number")
        return _line(operation)(a, b)

    return write


_floor, _max, _min, _minus, _over, _times = map(_line, ("floor", "max", "min", "-", "/", "*"))
# By the names of NumPy's ufuncs.
_ELEMENTWISE: dict[str, Callable[..., Any]] = {
    **dict(zip(("add", "subtract", "multiply", "divide"), map(_line, RATIONAL), strict=True)),
    **{name: _line(name) for name in ("exp", "log", "tanh", "sin", "cos")}, "arctan": _line("atan"),
    "power": _line("^"), "absolute": _line("abs"), "sign": _line("sign"), "floor": _floor,
    "maximum": _max, "minimum": _min, "clip": lambda a, low, high: _min(_max(a, low), high),
    "negative": operator.neg, "positive": operator.pos, "conjugate": operator.pos,
    "sqrt": lambda a: a**0.5, "square": lambda a: a * a, "reciprocal": lambda a: 1 / a,
    "log1p": lambda a: (1 + a).log(), "expm1": lambda a: a.exp() - 1,
    "floor_divide": lambda a, b: _floor(a / b), "remainder": lambda a, b: a - b * _floor(a / b),
    "greater": _greater, "less": lambda a, b: _greater(b, a),
    "greater_equal": lambda a, b: ~_greater(b, a), "less_equal": lambda a, b: ~_greater(a, b),
    "not_equal": lambda a, b: _minus(a, b).truth, "equal": lambda a, b: ~_minus(a, b).truth,
    "logical_and": lambda a, b: _times(a.truth, b.truth), "logical_or": lambda a, b: _max(a.truth, b.truth),
    "logical_not": lambda a: ~a.truth, "invert": lambda a: ~_bitwise("*")(a, a.recorder.constant(True)).truth,
    "bitwise_and": _bitwise("*"), "bitwise_or": _bitwise("max"),
}  # fmt: skip
_OPERATORS = {
    "add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide", "pow": "power", "mod": "remainder",
    "floordiv": "floor_divide", "and": "bitwise_and", "or": "bitwise_or",
}  # fmt: skip
_COMPARISONS = {
    "gt": "greater", "lt": "less", "ge": "greater_equal", "le": "less_equal", "eq": "equal", "ne": "not_equal",
}  # fmt: skip
for _name, _ufunc_name in (_OPERATORS | _COMPARISONS).items():
    setattr(Traced, f"__{_name}__", partialmethod(Traced._operated, _ELEMENTWISE[_ufunc_name], False))
    if _name in _OPERATORS:
        setattr(Traced, f"__r{_name}__", partialmethod(Traced._operated, _ELEMENTWISE[_ufunc_name], True))


class Unknowns(np.ndarray[Any, Any]):
    """Stands for an array of floats, or of truths. Its entries are unknowns or plain numbers."""

    __array_ufunc__ = _ufunc

    def __getitem__(self, index: Any) -> Any:
        return super().__getitem__(_decided(index))

    def __setitem__(self, index: Any, value: Any) -> None:
        if _is_mask(index) and index.shape == self.shape and not np.ndim(value):
            index, value = ..., _where(index, value, self)
        super().__setitem__(_decided(index), _as_numbers(value))

    def astype(self, dtype: object) -> Any:  # type: ignore[override]
        if _is_float(dtype) or all(isinstance(each, Truth) for each in self.flat):
            return self.copy() if dtype is bool else _wrapped(_as_numbers(self))
        raise NeedsValueError("needs a plain number for a value that is not fixed")

    def argmax(self) -> np.int64:  # type: ignore[override]
        """The first of the largest. There is a path for each answer."""
        top = self.max()
        return np.int64(next((i for i, each in enumerate(self.flat[:-1]) if each >= top), self.size - 1))

    def argmin(self) -> np.int64:  # type: ignore[override]
        return (-self).argmax()


def _is_mask(index: object) -> bool:
    return isinstance(index, Unknowns) and all(isinstance(each, Truth) for each in index.flat)


def _decided(index: Any) -> Any:
    return _objects(index).astype(bool) if _is_mask(index) else index


def _where(condition: object, *choices: Any) -> Any:
    def chosen(test: object, then: object, otherwise: object) -> object:
        if not isinstance(test, Traced):
            return then if test else otherwise
        truth = test.truth
        pair = (then, otherwise) if truth.sense else (otherwise, then)
        return test.recorder.apply("if", Unknown(test.recorder, truth.lead), *pair)

    if not choices or _recorder_of([_objects(condition)]) is None:
        return np.where(_objects(condition).astype(bool), *choices)
    return _wrapped(np.frompyfunc(chosen, 3, 1)(*map(_objects, (condition, *choices))))


def _by_method(name: str) -> Callable[..., Any]:
    """NumPy would make a plain array of objects from a list or a number."""

    def call(given: object, *more: object, **named: object) -> Any:
        array = _objects(given)
        return getattr(np, name)(_wrapped(array) if _recorder_of([array]) else given, *more, **named)

    return call


def _log_sum_exp(scores: Vector) -> Any:
    top = scores.max()
    return top + np.log(np.exp(scores - top).sum())


def _softmax(scores: Vector) -> Any:
    weights = np.exp(scores - scores.max())
    return weights / weights.sum()


def ascending(row: Sequence[Any], recorder: Recorder) -> list[Any]:
    """A bubble sort by minima and maxima, which needs no path for each order."""
    row = list(row)
    for end in reversed(range(len(row))):
        for i in range(end):
            row[i : i + 2] = [recorder.apply(extreme, *row[i : i + 2]) for extreme in ("min", "max")]
    return row


def _sort(given: Any, *more: Any, **named: Any) -> Any:
    if np.ndim(given) == 1 and not (more or named) and (recorder := _recorder_of([_objects(given)])):
        return recorder.vector(ascending(given, recorder))
    return np.sort(given, *more, **named)


def _sorted(given: Any, *, key: Any = None, reverse: bool = False) -> list[Any]:
    given = list(given)
    if key or not (given and all(type(each) is Traced for each in given)):
        return sorted(given, key=key, reverse=reverse)
    return ascending(given, given[0].recorder)[:: -1 if reverse else 1]


class _Range(np.ndarray[Any, Any]):
    """Plain numbers, from which a mask of truths can pick."""

    def __getitem__(self, index: Any) -> Any:
        return np.asarray(self)[_decided(index)]


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sort": _sort,
    "arange": lambda *given, **named: np.arange(*given, **named).view(_Range),
    "where": _where,
    "isclose": lambda a, b, rtol=1e-5, atol=1e-8: abs(a - b) <= atol + rtol * abs(b),
    "softmax": _softmax,
    "logsumexp": _log_sum_exp,
    "argmax": lambda given: _wrapped(_objects(given)).argmax(),
    "argmin": lambda given: _wrapped(_objects(given)).argmin(),
    **{name: _by_method(name) for name in ("max", "min", "amax", "amin", "clip", "sum")},
}
