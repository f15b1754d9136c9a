"""Reports as text and as files."""

from pathlib import Path

from nashcheck.core.errors import InputError
from nashcheck.core.files import PathLike, check_destination, write_text
from nashcheck.core.results import Result
from nashcheck.games.loading import GameLike
from nashcheck.reports.html import render_html
from nashcheck.reports.markdown import render_markdown
from nashcheck.reports.registry import document_of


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


def check_report_path(path: PathLike) -> None:
    if Path(path).suffix.lower() not in (".html", ".htm", ".md"):
        raise InputError(f"{path}: a report is written as .html or .md. Change the ending.")
    check_destination(path)


def report(result: Result | GameLike, path: PathLike) -> None:
    """Writes the report to a file.

    Parameters
    ----------
    result
        Any result, or a game.
    path
        Its ending chooses the format: .html or .md.

    Examples
    --------
    >>> import nashcheck
    >>> report(nashcheck.solve("chicken"), "chicken.html")
    """
    check_report_path(path)
    write_text(path, to_markdown(result) if Path(path).suffix.lower() == ".md" else to_html(result))
