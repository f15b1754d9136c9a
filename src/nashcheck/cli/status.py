"""What the command is doing. The `ticker` shows it on standard error, from the command's start until its answer."""

import math
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich.console import Console

from nashcheck.cli import ticker
from nashcheck.core.process_state import compile_watchers

_BY_DEFAULT = "working"
# The ticker opens no line for a second or more after other output, so it need not be told of every line.
_SECONDS_BETWEEN_NOTICES = 0.25


def _is_terminal() -> bool:
    """Whether standard error can write over a line."""
    console = Console(stderr=True)
    return console.file.isatty() and not (console.is_dumb_terminal or console.legacy_windows)


class _Status:
    """Call it with a few words, from any thread or forked worker. Outside `shown`, that does nothing."""

    def __init__(self) -> None:
        self._ticker: subprocess.Popen[bytes] | None = None
        self._text, self._compiling = _BY_DEFAULT, 0
        self._notice, self._notice_time = ticker.WHOLE_LINES, -math.inf

    def __call__(self, text: str) -> None:
        self._text = text
        # A game's labels must not drive the terminal.
        self._send(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).strip() or _BY_DEFAULT, self._compiling > 0)

    def make_way(self, *, ends_line: bool) -> None:
        """Before other output. The ticker leaves a line alone until it has ended, as it may be a prompt or a bar."""
        notice, now = ticker.WHOLE_LINES if ends_line else ticker.OPEN_LINE, time.monotonic()
        is_news = notice != self._notice or now - self._notice_time > _SECONDS_BETWEEN_NOTICES
        if is_news and self._ticker and (answers := self._ticker.stderr):
            self._notice, self._notice_time = notice, now
            self._send(notice)
            with suppress(OSError, ValueError):
                answers.read(1)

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
                "terminal" if _is_terminal() else "file",
            ]
            with suppress(OSError):
                self._ticker = subprocess.Popen(program, 0, stdin=subprocess.PIPE, stdout=2, stderr=subprocess.PIPE)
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
