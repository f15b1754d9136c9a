"""Standard output and standard error, which neither a user's code nor a full disk can spoil."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, redirect_stderr, redirect_stdout
from typing import TYPE_CHECKING, TextIO

from nashcheck.cli.status import status
from nashcheck.core.errors import InputError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class _PatientStream(io.TextIOWrapper):
    """A copy of a stream. It keeps its `failure` for later, so that the work goes on and its files are written."""

    failure: OSError | None = None

    def __init__(self, original: TextIO, file: type[io.FileIO] = io.FileIO) -> None:
        original.flush()
        copy = io.BufferedWriter(file(os.dup(original.fileno()), "wb"))
        super().__init__(copy, original.encoding, "backslashreplace", line_buffering=True)

    @contextmanager
    def _keeping_failure(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            pass  # Its reader has seen enough, as `head` does.
        except OSError as error:
            self.failure = error

    def write(self, text: str) -> int:
        with self._keeping_failure():
            super().write(text)
        return len(text)

    def flush(self) -> None:
        with self._keeping_failure():
            super().flush()

    def close(self) -> None:
        with self._keeping_failure():
            super().close()


class _Answer(_PatientStream):
    """The status ends where the answer begins."""

    def write(self, text: str) -> int:
        if text:
            status.end()
        return super().write(text)


class _BesideStatus(io.FileIO):
    """What a user's code prints is never mixed with the status."""

    def write(self, data: "ReadableBuffer", /) -> int:
        status.make_way(ends_line=bytes(data).endswith((b"\n", b"\r")))
        return super().write(data)


@contextmanager
def patient_stderr() -> Iterator[None]:
    """It is often in the same file as standard output. It stays open, since a user's logger may hold on to it."""
    if sys.__stderr__ is None or sys.stderr is not sys.__stderr__:
        yield
        return
    with redirect_stderr(_PatientStream(sys.stderr, _BesideStatus)) as own:
        try:
            yield
        finally:
            own.flush()


@contextmanager
def reserved_stdout() -> Iterator[None]:
    """Moves `sys.stdout` to a descriptor of its own, and points descriptor 1 at standard error for good.

    C libraries, subprocesses and workers all write to descriptor 1, and some only as they exit.
    """
    if sys.__stdout__ is None or sys.stdout is not sys.__stdout__ or sys.__stderr__ is None:
        yield
        return
    own = _Answer(sys.stdout)
    os.dup2(2, 1)
    try:
        with closing(own), redirect_stdout(own):
            yield
    finally:
        if own.failure:
            raise InputError(f"standard output could not be written: {own.failure.strerror}. Send it elsewhere.")
