"""Compilation with a disk cache that cannot go stale."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from nashcheck.core.process_state import compile_watchers

F = TypeVar("F", bound=Callable[..., Any])


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, _: event.Event) -> None:
        for watcher in compile_watchers:
            watcher(1)

    def on_end(self, _: event.Event) -> None:
        for watcher in compile_watchers:
            watcher(-1)


event.register("numba:compile", _Announcer())


@cache
def _fingerprint(folder: Path) -> str:
    sources = (path.read_bytes() for path in sorted([*folder.rglob("*.py"), *Path(__file__).parent.glob("*.py")]))
    return hashlib.sha256(b"".join(sources)).hexdigest()[:12]


def _scope(function: Callable[..., Any]) -> Path:
    """The function's folder; or for a learner's, all of `learners`, whose kernels call each other across folders."""
    folder = Path(function.__code__.co_filename).parent
    return folder.parent if folder.parent.name == "learners" else folder


def _can_cache(function: Callable[..., Any]) -> bool:
    """False if numba finds no folder to write in, as in a read-only installation with no home folder."""
    try:
        numba.njit(cache=True)(function)
    except RuntimeError:
        return False
    return True


def compiled(function: F, signature: Any = None) -> F:
    """numba checks only the file of the function itself, so the cache's name carries a hash of its `_scope`.

    Compiled code therefore calls only compiled code from there or from `core`, which is hashed too.
    Division by zero gives inf, as in NumPy.
    Reference counting is off, as it would take most of the time of a step: callers allocate every array.
    """
    function.__qualname__ += f"_{_fingerprint(_scope(function))}"
    options = {"nogil": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(F, numba.njit(signature, cache=_can_cache(function), error_model="numpy", **options)(function))


def callback(function: F, signature: Any, key: str | None) -> F:
    """For compiled code to call by its address. It is cached under a `key` for all that its `_scope` leaves open."""
    if key is not None:
        function.__qualname__ += f"_{_fingerprint(_scope(function))}_{hashlib.sha256(key.encode()).hexdigest()[:12]}"
    return cast(
        F, numba.cfunc(signature, cache=key is not None and _can_cache(function), error_model="numpy")(function)
    )


def nested(function: F, *, inline: bool = False) -> F:
    """For large helpers that only compiled code calls, and caches. Without entries for Python they compile sooner."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False, "forceinline": inline}
    return cast(F, numba.njit(error_model="numpy", **options)(function))


def inlined(function: F) -> F:
    """For small helpers of compiled functions. `py_func` is the plain version."""
    return cast(F, numba.njit(inline="always", error_model="numpy")(function))
