"""A program that shows the latest line of its input, with the time so far, until an empty line or the input's end.

It has a process of its own, as no thread can write while a library's call holds the interpreter's lock. It is run by
its path and imports next to nothing, so that it costs a quick command a hundredth of a second.
"""

import os
import signal
import sys
import threading
from itertools import count

ERASE = "\x1b[K"
# Seconds. Nothing is shown before the first of them, so a quick command shows nothing.
_TERMINAL_BEAT, _FILE_BEAT = 1, 3


def for_terminal(beat: int, status: str, columns: int) -> str:
    """One line that is written over. The cursor is left at its start, and it must not wrap."""
    line = f"{beat * _TERMINAL_BEAT} s: {status}"[: columns - 1]
    return f"\r{ERASE}\x1b[2m{line}\x1b[0m\r"


def for_file(beat: int, status: str) -> str:
    """A line whenever the time has doubled, and a dot at every other beat."""
    return "." if beat.bit_count() > 1 else f"{' ' * (beat > 2)}{beat * _FILE_BEAT} s: {status}\n"


def main(is_terminal: bool) -> None:
    # The command still has its files to save after these, and says itself when it has ended.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    status, written, ended = "working", "", threading.Event()

    def listen() -> None:
        nonlocal status
        while line := sys.stdin.readline().strip():
            status = line
        ended.set()

    threading.Thread(target=listen, daemon=True).start()
    for beat in count(1):
        if ended.wait(_TERMINAL_BEAT if is_terminal else _FILE_BEAT):
            break
        if is_terminal:
            written = for_terminal(beat, status, os.get_terminal_size().columns or 80)
        else:
            written = for_file(beat, status)
        print(written, end="", flush=True)
    if written and not written.endswith("\n"):
        print(ERASE if is_terminal else "\n", end="", flush=True)


if __name__ == "__main__":
    main(sys.argv[1] == "terminal")
