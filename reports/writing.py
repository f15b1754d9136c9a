"""Reports as text and as files."""

import re
from collections.abc import Iterable
from pathlib import Path

from nashcheck.core.destinations import FileKind, check_destination
from nashcheck.core.errors import InputError
from nashcheck.core.files import PathLike, write_text
from nashcheck.core.results import Result
from nashcheck.games.loading import GameLike
from nashcheck.reports.html import render_html
from nashcheck.reports.markdown import SIGNATURE, render_markdown
from nashcheck.reports.registry import document_of

_HTML_REPORT = FileKind("report", r'<!doctype html>\n(?s:.*?)</style>\s*<article class="nashcheck">\n<h1>')
# Release 0.1 has no signature. Its reports end with the versions, or else have one of a few findings.
_MARKDOWN_REPORT = FileKind(
    "report",
    rf"# .*\n\n\*\*(.+?\.\*\* (?s:.*)\n({re.escape(SIGNATURE)}|Versions: nashcheck .*)\n\Z"
    r"|(game|catalogue|valid|invalid|(not a )?Nash equilibrium|[\d,]+ cells?)\.\*\* )",
)


def to_html(result: Result | GameLike, *, whole_page: bool = True) -> str:
    """The report as HTML, with no script and nothing to fetch.

    Parameters
    ----------
    result
        Any result, or a game.
    whole_page
        False gives a fragment, as for a notebook.

    Returns
    -------
    str

    Examples
    --------
    >>> to_html("rps").splitlines()[0]
    '<!doctype html>'
    """
    return render_html(document_of(result), whole_page)


def to_markdown(result: Result | GameLike) -> str:
    """The report without its figures, for a pull request.

    Parameters
    ----------
    result
        Any result, or a game.

    Returns
    -------
    str

    Examples
    --------
    >>> to_markdown("rps").splitlines()[0]
    '# Rock-paper-scissors'
    """
    return render_markdown(document_of(result))


def check_report_path(path: PathLike, inputs: Iterable[PathLike | None] = (), *, force: bool = False) -> None:
    kind = {".html": _HTML_REPORT, ".htm": _HTML_REPORT, ".md": _MARKDOWN_REPORT}.get(Path(path).suffix.lower())
    if kind is None:
        raise InputError(f"{path}: a report is written as .html or .md. Change the ending.")
    check_destination(path, kind, inputs, force=force)


def report(result: Result | GameLike, path: PathLike, *, force: bool = False) -> None:
    """Writes the report to a file.

    Parameters
    ----------
    result
        Any result, or a game.
    path
        Its ending chooses the format: .html or .md.
    force
        Lets it replace a file that is not a report from nashcheck.

    Examples
    --------
    >>> import nashcheck
    >>> report(nashcheck.solve("chicken"), "chicken.html")
    """
    check_report_path(path, force=force)
    write_text(path, to_markdown(result) if Path(path).suffix.lower() == ".md" else to_html(result))
