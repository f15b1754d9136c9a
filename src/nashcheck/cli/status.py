"""What the command is doing. The `ticker` shows it on standard error, from the command's start until its answer."""

import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich.console import Console

from nashcheck.cli import ticker
from nashcheck.core.process_state import compile_watchers

_BY_DEFAULT = "working"


def is_terminal() -> bool:
    """Whether standard error can write over a line."""
    console = Console(stderr=True)
    return console.file.isatty() and not (console.is_dumb_terminal or console.legacy_windows)


class _Status:
    """Call it with a few words, from any thread or forked worker. Outside `shown`, that does nothing."""

    def __init__(self) -> None:
        self._ticker: subprocess.Popen[bytes] | None = None
        self._text, self._compiling = _BY_DEFAULT, 0

    def __call__(self, text: str) -> None:
        self._text = text
        # A game's labels must not drive the terminal.
        self._send(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).strip() or _BY_DEFAULT, self._compiling > 0)

    def _send(self, line: str, compiling: bool = False) -> None:
        if self._ticker and self._ticker.stdin:
            with suppress(OSError, ValueError):  # It ends early if standard error cannot be written.
                self._ticker.stdin.write(f"{line}{' (compiling)' * compiling}\n".encode(errors="replace"))

    def _count_compilations(self, change: int) -> None:
        self._compiling += change
        self(self._text)

    @contextmanager
    def during(self, text: str) -> Iterator[None]:
        before = self._text
        self(text)
        try:
            yield
        finally:
            self(before)

    @contextmanager
    def shown(self) -> Iterator[None]:
        """Only where standard error is the process's own, and not a stand-in of a program that calls `main`."""
        if sys.__stderr__ is not None and sys.stderr is sys.__stderr__:
            program = [
                sys.executable,
                "-I",
                "-S",
                "-X",
                "utf8",
                ticker.__file__,
                "terminal" if is_terminal() else "file",
            ]
            with suppress(OSError):
                self._ticker = subprocess.Popen(program, 0, stdin=subprocess.PIPE, stdout=2, stderr=subprocess.DEVNULL)
        compile_watchers.append(self._count_compilations)
        try:
            yield
        finally:
            compile_watchers.remove(self._count_compilations)
            self.end()

    def end(self) -> None:
        """Returns once the ticker has cleared or ended its line."""
        self._send("")
        ended, self._ticker = self._ticker, None
        if ended:
            ended.communicate()


status = _Status()
