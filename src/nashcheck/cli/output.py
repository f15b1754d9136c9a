"""Results on standard output; notes and errors on standard error."""

import os
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from typing import NoReturn, Self

import typer
from rich.console import Console

import nashcheck
from nashcheck.cli.status import status
from nashcheck.core.destinations import NotSavedWarning, same_file
from nashcheck.core.errors import InputError
from nashcheck.core.files import PathLike
from nashcheck.core.interrupts import interrupts
from nashcheck.core.results import Result
from nashcheck.games.formats.json.text import dump_json
from nashcheck.reports import report, to_json
from nashcheck.reports.registry import document_of
from nashcheck.reports.terminal import plain, show
from nashcheck.reports.writing import check_report_path


def complain(message: str) -> None:
    status.end()
    Console(stderr=True).print(plain(message), soft_wrap=True)


class Output:
    """The context of a command's work. It checks its destinations first, and shows the result whatever is not saved.

    Inside it, what a user's own code prints goes to standard error, so that it cannot spoil the JSON.
    """

    def __init__(
        self,
        as_json: bool,
        report_path: Path | None,
        force: bool,
        inputs: Iterable[PathLike | None] = (),
        certificate: Path | None = None,
        *,
        export: Path | None = None,
    ) -> None:
        self.as_json, self.report_path, self.export, self.force = as_json, report_path, export, force
        self.stream, self.problems, self.stack = sys.stdout, list[str](), ExitStack()
        self.notes: list[str] = []  # For standard error, once the work is over.
        if report_path and certificate and same_file(report_path, certificate):
            raise InputError(f"{report_path}: the report would replace the certificate. Give each a name of its own.")
        sources = list(map(_file_in, filter(None, inputs)))
        if report_path:
            check_report_path(report_path, sources, list(filter(None, [certificate, export])), force=force)
        if export:
            from nashcheck.reports.paper.folder import check_exports

            check_exports(export, sources, filter(None, [report_path, certificate]), force=force)

    def __enter__(self) -> Self:
        self.interrupts = self.stack.enter_context(interrupts())
        self.stack.enter_context(redirect_stdout(sys.stderr))
        self.stack.enter_context(warnings.catch_warnings(action="error", category=NotSavedWarning))
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        with self.stack:
            if isinstance(error, NotSavedWarning) and error.result is not None:
                self.problems.append(str(error))
                self.finish(error.result)
            # A library may turn an interrupt into an error of its own, as when it comes during an import.
            if self.interrupts.count and not isinstance(error, typer.Exit):
                raise KeyboardInterrupt

    @contextmanager
    def saving(self, path: PathLike) -> Iterator[None]:
        try:
            with status.during(f"writing {path}"):
                yield
        except InputError as error:
            self.problems.append(f"not saved: {error}")
        else:
            self.notes.append(f"Wrote {path}")

    def finish(self, result: Result) -> NoReturn:
        # The work is over, so it takes a second interrupt to stop its saving.
        self.interrupts.spared, interrupted = 1, bool(self.interrupts.count)
        try:
            if self.report_path:
                with self.saving(self.report_path):
                    report(result, self.report_path, force=self.force)
            if self.export:
                with self.saving(self.export):
                    nashcheck.export(result, self.export, force=self.force)
        finally:
            status("writing the result")
            if self.as_json:
                unfinished = {"holds": False, "interrupted": True} if interrupted else {}
                print(dump_json(to_json(result) | unfinished), file=self.stream, flush=True)
            else:
                show(document_of(result, with_paths=True), self.stream)
            for note in self.notes:
                complain(note)
        if interrupted:
            complain("Interrupted. The result has only what was finished by then.")
        for problem in self.problems:
            complain(f"error: {problem}")
        raise typer.Exit(2 if self.problems else 0 if result.holds and not interrupted else 1)


def _file_in(argument: PathLike) -> PathLike:
    """The argument, without the name in `file.py:Name`."""
    path = os.fspath(argument).rpartition(":")[0]
    return path if path.endswith(".py") else argument
