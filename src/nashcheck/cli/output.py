"""Results on standard output; progress and errors on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import NoReturn

import typer
from rich.console import Console
from rich.live import Live

from nashcheck.core.results import Result
from nashcheck.games.formats.json_text import dump_json
from nashcheck.reports import report, to_json
from nashcheck.reports.registry import document_of
from nashcheck.reports.terminal import plain, show


def complain(message: str) -> None:
    Console(stderr=True).print(plain(message), soft_wrap=True)


@contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    """Whatever a user's own code prints meanwhile goes to standard error too, so that it cannot spoil the JSON."""
    console = Console(stderr=True)
    with redirect_stdout(sys.stderr):
        if not console.is_terminal:
            yield complain
            return
        with Live(console=console, transient=True, auto_refresh=False) as live:
            yield lambda status: live.update(plain(status, "dim"), refresh=True)


def finish(result: Result, as_json: bool, report_path: Path | None) -> NoReturn:
    # The file comes first, since a closed pipe ends the printing; and a failed write must not lose the result.
    try:
        if report_path:
            report(result, report_path)
    finally:
        if as_json:
            print(dump_json(to_json(result)))
        else:
            show(document_of(result))
    if report_path:
        complain(f"Wrote {report_path}")
    raise typer.Exit(0 if result.holds else 1)
