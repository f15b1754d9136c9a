"""A program that shows the latest line of its input, with the time so far, until an empty line or the input's end.

It has a process of its own, as no thread can write while a library's call holds the interpreter's lock. It is run by
its path and imports next to nothing, so that it costs a quick command a hundredth of a second.
"""

import os
import signal
import sys
import threading
import time
from itertools import count

ERASE = "\x1b[K"
# Lines of input that announce the command's own output. A byte on standard error answers each, once the way is clear.
WHOLE_LINES, OPEN_LINE = "\x01", "\x02"
# Seconds. Nothing is shown before the first of them, so a quick command shows nothing.
_TERMINAL_BEAT, _FILE_BEAT = 1, 3


def for_terminal(beat: int, status: str, columns: int) -> str:
    """One line that is written over. The cursor is left at its start, and it must not wrap."""
    line = f"{beat * _TERMINAL_BEAT} s: {status}"[: columns - 1]
    return f"\r{ERASE}\x1b[2m{line}\x1b[0m\r"


def for_file(beat: int, status: str, after_dots: bool) -> str:
    """A line whenever the time has doubled, and a dot at every other beat."""
    return "." if beat.bit_count() > 1 else f"{' ' * after_dots}{beat * _FILE_BEAT} s: {status}\n"


class _Display:
    def __init__(self, is_terminal: bool) -> None:
        self.status, self._is_terminal = "working", is_terminal
        self._beat_seconds = _TERMINAL_BEAT if is_terminal else _FILE_BEAT
        self._lock, self._has_open_line = threading.Lock(), False
        self._is_held, self._quiet_until = False, 0.0

    def tick_for_ever(self) -> None:
        for beat in count(1):
            time.sleep(self._beat_seconds)
            with self._lock:
                if self._is_terminal:
                    text = for_terminal(beat, self.status, os.get_terminal_size().columns or 80)
                else:
                    text = for_file(beat, self.status, self._has_open_line)
                # A whole line fits between the command's own, however fast they come.
                if not self._is_held and (text.endswith("\n") or time.monotonic() > self._quiet_until):
                    self._write(text)

    def make_way(self, *, until_told: bool) -> None:
        """Clears or ends its line, and opens no other for a beat. `until_told`, it writes nothing at all."""
        with self._lock:
            self._is_held, self._quiet_until = until_told, time.monotonic() + self._beat_seconds
            if self._has_open_line:
                self._write(ERASE if self._is_terminal else "\n")
            self._has_open_line = False

    def _write(self, text: str) -> None:
        self._has_open_line = not text.endswith("\n")
        print(text, end="", flush=True)


def main(is_terminal: bool) -> None:
    # The command still has its files to save after these, and says itself when it has ended.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    display = _Display(is_terminal)
    threading.Thread(target=display.tick_for_ever, daemon=True).start()
    while line := sys.stdin.readline().strip():
        if line in (WHOLE_LINES, OPEN_LINE):
            display.make_way(until_told=line == OPEN_LINE)
            os.write(2, b".")
        else:
            display.status = line
    display.make_way(until_told=True)


if __name__ == "__main__":
    main(sys.argv[1] == "terminal")
