"""Reports as text and as files."""

from pathlib import Path

from nashcheck.core.errors import InputError
from nashcheck.core.files import PathLike, check_destination, write_text
from nashcheck.reports.html import render_html
from nashcheck.reports.markdown import render_markdown
from nashcheck.reports.registry import document_of


def to_html(result: object, *, whole_page: bool = True) -> str:
    """One self-contained page, or a fragment of one for a notebook."""
    return render_html(document_of(result), whole_page)


def to_markdown(result: object) -> str:
    """The report without its figures, for a pull request."""
    return render_markdown(document_of(result))


def check_report_path(path: PathLike) -> None:
    if Path(path).suffix.lower() not in (".html", ".htm", ".md"):
        raise InputError(f"{path}: a report is written as .html or .md. Change the ending.")
    check_destination(path)


def report(result: object, path: PathLike) -> None:
    """Writes a game, or the result of any command, as .html or .md."""
    check_report_path(path)
    write_text(path, to_markdown(result) if Path(path).suffix.lower() == ".md" else to_html(result))
