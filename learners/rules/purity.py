"""Shows that a user's function is pure: its result depends on its arguments alone, and it changes nothing else.

Calls cannot show that, as a counter may matter only after a million. So `Sealed` makes a copy that is pure by
construction. The bytecode may hold only known instructions. Whatever it names outside itself must be a constant, a
library function from a list, or Python code that passes the same inspection. Each constant is replaced by a read-only
copy, so a write that the bytecode does not reveal, as through an alias, fails when it is reached and harms nothing.

The function also cannot tell floats from the stand-ins that trace it: it may not test types or catch exceptions.

`SealedClass` does the same for the methods of a class, which may also assign to the attributes of their own `self`.
"""

import argparse
import builtins
import dis
import inspect
import re
import sys
import traceback
from abc import ABC
from collections import namedtuple
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from functools import partial
from itertools import pairwise
from pathlib import Path
from types import CellType, CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NoReturn, TypeAlias

import numpy as np

from nashcheck.learners.rules.pure_library import is_pure_in_library

Function: TypeAlias = Callable[..., Any]

# These compute, branch, or use the call's own variables, in Python 3.11 to 3.14. One that is new is refused.
_HARMLESS = re.compile(
    r"(BINARY|UNARY|BUILD|LIST|SET|DICT|MAKE|POP|RETURN|UNPACK|FORMAT)_\w+|(CALL|JUMP|COPY|\w+_FAST)\w*|\w+_ITER"
    r"|LOAD_(CONST|SMALL_INT|CLOSURE|COMMON_CONSTANT|ASSERTION_ERROR|SPECIAL)|\w+_(SUBSCR|SLICE)|IMPORT_(NAME|FROM)"
    r"|PRECALL|KW_NAMES|PUSH_NULL|COMPARE_OP|CONTAINS_OP|TO_BOOL|SWAP|MAP_ADD|END_FOR|RESUME|NOP|NOT_TAKEN|YIELD_VALUE"
    r"|(END_)?SEND|CLEANUP_THROW|CONVERT_VALUE|RAISE_VARARGS|RERAISE|BEFORE_WITH|WITH_EXCEPT_START"
)
_ATTRIBUTE_READS = ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR")
_CONSTRUCTORS = ("__init__", "__post_init__")
# With these, an object's attributes are not what its dictionary holds.
_HOOKS = ("__getattr__", "__getattribute__", "__setattr__")
# These reach a file or an array's memory, write past its lock, or reveal the type of its entries.
_UNSAFE_ATTRIBUTE = re.compile(r"__\w+|gi_\w+|tofile|dumps?|tobytes|ctypes|(set)?flags|at|view|itemsize|nbytes|strides")
_ATOMS = (type(None), type(...), bool, int, float, complex, str, bytes, range, slice, Fraction)
# Their code is not inspected: what is not on the list is refused.
_LIBRARIES = sys.stdlib_module_names | {"numpy", "scipy", "sympy", "numba", "torch", "jax", "tensorflow"}
# The libraries' classes that give an instance attributes and nothing more.
_RECORDS = (*SimpleNamespace.__mro__, *argparse.Namespace.__mro__, ABC)
# Tells the frames of a sealed function from those of the libraries that it calls.
_MARK = "__sealed__"


class ImpureError(Exception):
    """`reason` completes "the function ...", and `place` is the line that stood in the way, if it is known."""

    def __init__(self, reason: str, place: str = "") -> None:
        super().__init__(reason, place)
        self.reason, self.place = reason, place

    def __str__(self) -> str:
        return f"{self.place or 'it'} {self.reason}"


class Sealed:
    """A pure copy of a callable, with the constants that it reads now. Making it or calling it may raise ImpureError.

    `adapt` may put a stand-in for each object of a library. `constants` is a key for caches of compiled code.

    >>> counts = [0]
    >>> Sealed(lambda x: x + counts[0])(2)
    2
    >>> try:
    ...     Sealed(lambda x: counts.append(x))(2)
    ... except ImpureError as error:
    ...     print(error.reason)
    changes a list that outlives the call
    """

    def __init__(self, function: Function, adapt: Callable[[Any], Any] = lambda value: value) -> None:
        self._adapt, self._constants = adapt, list[Hashable]()
        # Each original is kept beside its copy, so that its id is not used again.
        self._copies: dict[int, tuple[object, Any]] = {}
        self._ranks: dict[int, int] = {}
        try:
            self._function = self._callable(function)
        except RecursionError:
            raise ImpureError("reads data that contain themselves") from None
        self.constants = tuple(self._constants)

    def __call__(self, /, *arguments: object, **keywords: object) -> Any:
        with guarded():
            return self._function(*arguments, **keywords)

    def _own_steps(self, function: FunctionType) -> set[int]:
        """The offsets of the instructions that are allowed in this function alone."""
        return set()

    def _callable(self, value: object) -> Any:
        copy = self._copy(value, "a callable")
        return self._attribute(value, "__call__", "a callable") if isinstance(copy, _Namespace) else copy

    def _copy(self, value: Any, name: str) -> Any:
        if type(value) in _ATOMS or isinstance(value, np.number | np.bool_ | np.dtype):
            self._constants.append(repr(value))
            return value
        # A value that was met before enters the key by its rank.
        self._constants.append(self._ranks.setdefault(id(value), len(self._ranks)))
        if id(value) not in self._copies:
            made = len(self._copies)
            try:
                self._copies[id(value)] = value, self._new_copy(value, name)
            except ImpureError:
                while len(self._copies) > made:  # No copy may be left that was only partly inspected.
                    self._copies.popitem()
                raise
        return self._copies[id(value)][1]

    def _new_copy(self, value: Any, name: str) -> Any:
        kind, part = type(value), partial(self._copy, name=name)
        if is_pure_in_library(value):
            self._constants.append(value)
            return self._adapt(value)
        if kind.__module__.startswith("sympy.matrices") and hasattr(value, "as_immutable"):
            return part(value.as_immutable())
        if kind.__module__ == "functools" and hasattr(value, "cache_info"):
            # What a cache returns outlives the call.
            cached = self._callable(value.__wrapped__)
            return lambda *arguments, **keywords: part(cached(*arguments, **keywords))
        if kind in (np.ndarray, np.matrix):
            self._constants.append((value.shape, value.dtype, value.tobytes()))
            array = np.frompyfunc(part, 1, 1)(value, out=value.copy()) if value.dtype == object else value.copy()
            array.flags.writeable = False
            return array
        if kind in _CONTAINERS:
            self._constants.append((kind.__name__, len(value)))
            return _CONTAINERS[kind](map(part, value.items() if kind is dict else value))
        if isinstance(value, tuple) and hasattr(kind, "_fields"):
            return namedtuple("Record", kind._fields, rename=True)(*map(part, value))
        if kind is partial:
            return partial(self._callable(value.func), *part(value.args), **part(value.keywords))
        if kind is np.vectorize and not value.excluded:
            return np.vectorize(self._callable(value.pyfunc), value.otypes, signature=value.signature)
        if kind is MethodType:
            owner = part(value.__self__)
            return MethodType(part(value.__func__), owner)
        if kind is FunctionType and not _in_library(value.__globals__.get("__name__")):
            return self._new_function(value)
        if kind.__module__.startswith("numba.") and hasattr(value, "py_func"):
            return part(value.py_func)
        classes = (value if isinstance(value, type) else kind).__mro__
        if isinstance(value, ModuleType) or all(c in _RECORDS or not _in_library(c.__module__) for c in classes):
            return _Namespace(lambda attribute: self._attribute(value, attribute, f"{name}.{attribute}"))
        raise ImpureError(f"uses {name}, which is not known to be a constant or a pure function")

    def _attribute(self, owner: object, attribute: str, name: str) -> Any:
        if isinstance(owner, ModuleType):
            return self._copy(getattr(owner, attribute), name)
        found = inspect.getattr_static(owner, attribute)
        if isinstance(found, staticmethod):
            return self._copy(found.__func__, name)
        if isinstance(owner, type) or attribute in getattr(owner, "__dict__", ()):
            return self._copy(found, name)
        if isinstance(found, property):
            return self._copy(found.fget, name)(self._copy(owner, name))
        is_bound = isinstance(found, FunctionType | MemberDescriptorType | classmethod)
        return self._copy(found.__get__(owner, type(owner)) if is_bound else found, name)

    def _new_function(self, function: FunctionType) -> FunctionType:
        def imported(module: str, _globals: object, _locals: object, names: Any, level: int) -> Any:
            return self._copy(builtins.__import__(module, function.__globals__, None, names, level), module)

        code, scope = function.__code__, {"__builtins__": {"__import__": imported}, _MARK: True}
        cells = {name: CellType() for name in code.co_freevars}
        copy = FunctionType(code, scope, closure=tuple(cells.values()))
        self._copies[id(function)] = function, copy  # It may call itself.
        self._constants.append(code)
        enclosed = {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # It has no value yet.
                enclosed[name] = cell.cell_contents
        known = vars(builtins) | function.__globals__
        for place, is_global, (name, *attributes) in _outside_reads(code, set(cells), self._own_steps(function)):
            if name in (values := known if is_global else enclosed):
                with _at(place):
                    value = self._copy(values[name], name)
                    _follow(value, attributes, values[name])
                if is_global:
                    scope[name] = value
                else:
                    cells[name].cell_contents = value
        with _at(place_in(code, code.co_firstlineno)):
            copy.__defaults__ = self._copy(function.__defaults__, "a default argument")
            copy.__kwdefaults__ = self._copy(function.__kwdefaults__, "a default argument")
            vars(copy).update(self._copy(vars(function), f"an attribute of {function.__name__}"))
        return copy


class SealedClass(Sealed):
    """`copy` is a class with pure copies of the `methods`, and of all members that they name. So are its bases.

    `named` has every name that the code mentions, and `assigned` the attributes of `self` that it assigns to.
    """

    def __init__(self, original: type, methods: Iterable[str], adapt: Callable[[Any], Any]) -> None:
        self._original, self.named, self.assigned = original, set(methods), set[str]()
        self._constructs = "__init__" in self.named
        self._classes: dict[type, type] = {}
        for base in reversed([base for base in original.__mro__ if not _in_library(base.__module__)]):
            bases = tuple(self._classes[each] for each in base.__bases__ if each in self._classes)
            self._classes[base] = type(base.__name__, bases, {"__getattr__": _refused_attribute})
        members = [member for base in self._classes for member in vars(base).values()]
        self._methods = {id(f) for m in members for f in ((m.fget, m.fset) if isinstance(m, property) else (m,))}
        super().__init__(original, adapt)
        self.copy: Any = self._function
        for base in original.__mro__[:-1]:
            if hook := next((name for name in _HOOKS if name in vars(base)), None):
                raise ImpureError(f"has a {hook} of its own", base.__name__)

    @property
    def arrays(self) -> list[object]:
        """The originals of the arrays and lists that have been taken for constants."""
        return [value for value, _ in self._copies.values() if isinstance(value, np.ndarray | list)]

    def constant(self, value: object, name: str = "an attribute") -> Any:
        return self._copy(value, name)

    def instance(self, constants: dict[str, object]) -> Any:
        """With sealed copies of these attributes. One that has none is refused at the line that reads it."""
        made = object.__new__(self.copy)
        for name, value in constants.items():
            with suppress(ImpureError):
                vars(made)[name] = self.constant(value, f"self.{name}")
        return made

    def _callable(self, value: object) -> Any:
        if value is not self._original:
            return super()._callable(value)
        done = set[str]()
        while names := sorted(self.named - done):
            done.update(names)
            for base, copy in self._classes.items():
                for name in names:
                    if name in vars(base) and (name in _CONSTRUCTORS or not name.startswith("__")):
                        setattr(copy, name, self._member(vars(base)[name], f"{base.__name__}.{name}"))
        return self._classes.get(self._original) or _refusing("is a library's class")()

    def _member(self, member: object, name: str) -> object:
        if isinstance(member, property):
            return property(self._copy(member.fget, name), self._copy(member.fset, name))
        if isinstance(member, staticmethod | classmethod):
            return type(member)(self._copy(member.__func__, name))
        if hasattr(type(member), "__get__") and not isinstance(member, FunctionType):
            raise ImpureError("is neither a plain method nor a property", name)
        return self._copy(member, name)

    def _new_copy(self, value: Any, name: str) -> Any:
        if type(value) is self._original:
            raise ImpureError(f"uses {name}, which is a learner other than self")
        return value if value is super else super()._new_copy(value, name)

    def _new_function(self, function: FunctionType) -> FunctionType:
        self.named.update(name for code in nested_code(function.__code__) for name in code.co_names)
        copy = super()._new_function(function)
        if "__class__" in (free := function.__code__.co_freevars):  # For super().
            own, original = (each.__closure__[free.index("__class__")] for each in (copy, function))  # type: ignore[index]
            own.cell_contents = self._classes.get(original.cell_contents)
        return copy

    def _own_steps(self, function: FunctionType) -> set[int]:
        """Assignments to `self.name`. In `self.name += 1`, a COPY follows `self` and a SWAP comes before the store."""
        code, steps = function.__code__, _instructions(function.__code__)
        if id(function) not in self._methods or not code.co_argcount:
            return set()

        def names_self(step: dis.Instruction, operation: str) -> bool:
            return operation in step.opname and code.co_varnames[0] == np.atleast_1d(step.argval)[-1]

        def is_self(step: dis.Instruction) -> bool:
            return names_self(step, "LOAD_FAST") or names_self(step, "LOAD_DEREF")

        if any(names_self(step, "STORE_FAST") or names_self(step, "STORE_DEREF") for step in steps):
            return set()
        triples = zip(steps, steps[1:], steps[2:], strict=False)
        others = {c.argval for a, b, c in triples if (b.opname, c.opname) == ("COPY", "LOAD_ATTR") and not is_self(a)}
        stores = [
            step
            for before, step in pairwise(steps)
            if step.opname == "STORE_ATTR" and not step.argval.startswith("__")
            if is_self(before) or (before.opname == "SWAP" and step.argval not in others)
        ]
        self.assigned.update(step.argval for step in stores)
        calls = [step for step in steps if step.opname in _ATTRIBUTE_READS and step.argval in _CONSTRUCTORS]
        return {step.offset for step in stores + calls * self._constructs}


def _refused_attribute(_owner: object, name: str) -> NoReturn:
    if name.startswith("__"):
        raise AttributeError(name)
    raise ImpureError(f"uses self.{name}, which is not known to be a number, an array or a constant")


@contextmanager
def guarded() -> Iterator[None]:
    """Around a call of sealed code. A write that was stopped becomes an ImpureError, with its line."""
    try:
        yield
    except ImpureError as error:
        raise ImpureError(error.reason, error.place or place_of(error)) from None
    except ValueError as error:
        if "read-only" in str(error):
            raise ImpureError("changes an array that outlives the call", place_of(error)) from None
        raise


def place_of(error: BaseException) -> str:
    """The innermost line of sealed code that an error passed through, or nothing."""
    frames = traceback.walk_tb(error.__traceback__)
    return ["", *(place_in(frame.f_code, line) for frame, line in frames if _MARK in frame.f_globals)][-1]


def attributes_read(function: object, position: int) -> list[str] | None:
    """Those of the argument at that position, without a call. None if the argument is used in any other way."""
    if not isinstance(function, FunctionType) or function.__code__.co_argcount <= position:
        return None
    argument, names = function.__code__.co_varnames[position], []
    codes = [function.__code__]
    for code in codes:
        codes += [inner for inner in code.co_consts if isinstance(inner, CodeType) and argument in inner.co_freevars]
        # A variable that inner code shares is read from its cell, and other loads only hand on the cell.
        steps = _instructions(code)
        load = "LOAD_DEREF" if argument in code.co_cellvars + code.co_freevars else "LOAD_FAST"
        for index, step in enumerate(steps):
            loaded = step.argval if isinstance(step.argval, tuple) else (step.argval,)
            if load in step.opname and argument in loaded:
                if loaded[-1] != argument or steps[index + 1].opname not in _ATTRIBUTE_READS:
                    return None
                names.append(steps[index + 1].argval)
    return names


def nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def _instructions(code: CodeType) -> list[dis.Instruction]:
    return [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]


def _outside_reads(code: CodeType, enclosing: set[str], allowed: set[int]) -> Iterator[tuple[str, bool, list[str]]]:
    """Where each dotted name is read, and whether it is global or else `enclosing`. Refuses any unsafe instruction."""
    steps, line = _instructions(code), code.co_firstlineno
    for index, step in enumerate(steps):
        line = (step.positions and step.positions.lineno) or line
        if step.opname == "LOAD_GLOBAL" or (step.opname == "LOAD_DEREF" and step.argval in enclosing):
            end = next(i for i in range(index + 1, len(steps)) if steps[i].opname not in _ATTRIBUTE_READS)
            yield place_in(code, line), step.opname == "LOAD_GLOBAL", [each.argval for each in steps[index:end]]
        elif step.offset not in allowed and (
            reason := _fault(step, steps[index - 1], [each.opname for each in steps[index + 1 : index + 3]], enclosing)
        ):
            raise ImpureError(reason, place_in(code, line))
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _outside_reads(inner, enclosing & set(inner.co_freevars), set())


def _fault(step: dis.Instruction, before: dis.Instruction, after: list[str], enclosing: set[str]) -> str | None:
    operation, name = step.opname, step.argval
    if operation in _ATTRIBUTE_READS:
        # As in np.zeros(n, dtype=x.dtype).
        is_handed_on = after[0] in ("KW_NAMES", "PRECALL", "CALL") or after == ["LOAD_CONST", "CALL_KW"]
        if name == "dtype" and not is_handed_on:
            return "looks at the type of its numbers"
        return f"uses .{name}, which is not known to be pure" if _UNSAFE_ATTRIBUTE.fullmatch(name) else None
    if operation.endswith(("_GLOBAL", "_ATTR")) or (operation.endswith("_DEREF") and name in enclosing):
        return f"assigns to {name}, which outlives the call"
    if operation == "PUSH_EXC_INFO":
        # The one context manager on the list, np.errstate, swallows nothing.
        return None if after[0] == "WITH_EXCEPT_START" else "catches exceptions"
    if operation == "IS_OP":
        is_safe = before.opname == "LOAD_COMMON_CONSTANT" or (before.opname, before.argval) == ("LOAD_CONST", None)
        return None if is_safe else "compares objects with 'is'"
    is_known = operation.endswith("_DEREF") or _HARMLESS.fullmatch(operation)
    return None if is_known else f"has an instruction that is not known to be pure, {operation}"


def _follow(copy: object, attributes: list[str], original: object) -> None:
    """Inspects what a dotted name stands for, even on a branch that tracing does not take."""
    if isinstance(original, ModuleType) and not attributes:
        raise ImpureError(f"hands on the module {original.__name__}")
    for attribute in attributes:
        if isinstance(copy, _Namespace):
            copy = getattr(copy, attribute, None)


def place_in(code: CodeType, line: int) -> str:
    is_file = not code.co_filename.startswith("<")
    return f"line {line} of {Path(code.co_filename).name if is_file else code.co_name}"


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except ImpureError as error:
        raise ImpureError(error.reason, error.place or place) from None


def _in_library(module: object) -> bool:
    return str(module).partition(".")[0] in _LIBRARIES


def _refusing(reason: str) -> Callable[..., NoReturn]:
    def refuse(*_arguments: object, **_keywords: object) -> NoReturn:
        raise ImpureError(reason)

    return refuse


def _read_only(kind: type, changes: str) -> type:
    refuse = _refusing(f"changes a {kind.__name__} that outlives the call")
    return type(kind.__name__, (kind,), dict.fromkeys([*changes.split(), "pop", "clear"], refuse))


_CONTAINERS: dict[type, type] = {
    tuple: tuple,
    frozenset: frozenset,
    list: _read_only(list, "__setitem__ __delitem__ __iadd__ __imul__ append extend insert remove reverse sort"),
    dict: _read_only(dict, "__setitem__ __delitem__ __ior__ popitem setdefault update"),
    set: _read_only(
        set,
        "__ior__ __iand__ __isub__ __ixor__ add discard remove update difference_update intersection_update "
        "symmetric_difference_update",
    ),
}


class _Namespace:
    """A module, a class or an instance, whose attributes are sealed as they are read."""

    def __init__(self, read: Callable[[str], Any]) -> None:
        self.__read = read

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self.__read(name)

    def __call__(self, /, *arguments: object, **keywords: object) -> Any:
        return self.__read("__call__")(*arguments, **keywords)

    __bool__ = __eq__ = _refusing("tests an object that is not a number")
