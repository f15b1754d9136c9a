"""Runs each contender in a process of its own, and measures its CPU time and peak memory."""

import multiprocessing
import os
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


class MissingPeerError(Exception):
    pass


@dataclass
class Measurement:
    seconds: list[float] = field(default_factory=list)
    answers: list[Any] = field(default_factory=list)
    megabytes: float = 0

    @contextmanager
    def timed(self) -> Iterator[None]:
        start = time.process_time()
        yield
        self.seconds.append(time.process_time() - start)
        self.megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    def command(self, program: list[str], text: str, suffix: str = ".txt") -> str:
        """Runs a program on a file with this text, start-up included, and returns what it prints."""
        with tempfile.TemporaryDirectory() as folder:
            path, usage = Path(folder, f"game{suffix}"), Path(folder, "usage")
            path.write_text(text)
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            # A child inherits this process's peak memory, so GNU time is asked for the program's own.
            wrapper = ["/usr/bin/time", "-f", "%M", "-o", str(usage)] if os.path.exists("/usr/bin/time") else []
            done = subprocess.run([*wrapper, *program, str(path)], capture_output=True, text=True, check=True)
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            self.seconds.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
            self.megabytes = max(self.megabytes, int(usage.read_text()) / 1024 if wrapper else float("nan"))
        return done.stdout


def _measured(contender: Callable[..., None], arguments: tuple[Any, ...]) -> Measurement:
    measurement = Measurement()
    contender(measurement, *arguments)
    return measurement


def measure(contender: Callable[..., None], *arguments: Any) -> Measurement | None:
    """None if the contender is not installed."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        try:
            return pool.submit(_measured, contender, arguments).result()
        except (MissingPeerError, ModuleNotFoundError):
            return None
