"""Settings that belong to the whole process, changed so that calls from several threads do not disturb each other."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar

_PRECISION_LOCK, _WARNINGS_LOCK = threading.RLock(), threading.RLock()
# For balls that are only rounded to floats or put in order.
FLOAT_BITS = 53
# True while the command runs: its process ends after one task, so compiled code must pay off within that task.
single_task = ContextVar("single_task", default=False)
# Set once a user's Python file has been run in this process.
ran_users_file = threading.Event()
# While the command loads its game: what is given a line of status, as `load` has no keyword for that.
loading_progress = ContextVar[Callable[[str], None] | None]("loading_progress", default=None)
# Each is called with 1 when numba starts to compile a function, and with -1 when it has finished.
compile_watchers: list[Callable[[int], None]] = []


@contextmanager
def precision(bits: int) -> Iterator[None]:
    """Ball arithmetic runs in such a block, which must not yield. flint has one precision, so threads take turns."""
    from flint import ctx  # noqa: TID251

    with _PRECISION_LOCK, ctx.workprec(bits):
        yield


@contextmanager
def ignoring_warnings(pattern: str = "") -> Iterator[None]:
    """One thread at a time, since `catch_warnings` puts back the filters that it found."""
    with _WARNINGS_LOCK, warnings.catch_warnings():
        warnings.filterwarnings("ignore", pattern)
        yield


class SharedSetting:
    """A setting that all its users want alike. The first to enter makes it, and the last to leave undoes it."""

    def __init__(self, make: Callable[[], AbstractContextManager[object]]) -> None:
        self._make, self._undo = make, ExitStack()
        self._lock, self._users = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._undo.enter_context(self._make())
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._undo.close()


@SharedSetting
@contextmanager
def one_blas_thread() -> Iterator[None]:
    """With small matrices, more threads only spin."""
    from threadpoolctl import threadpool_limits  # noqa: TID251

    with threadpool_limits(1):
        yield
