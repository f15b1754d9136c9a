"""A result's figures and tables, as objects and as files."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from nashcheck.core.errors import InputError
from nashcheck.core.files import PathLike
from nashcheck.core.results import Result
from nashcheck.games.loading import GameLike
from nashcheck.reports.document import Document, Figure, Table
from nashcheck.reports.paper.data import headings, named, to_csv, values
from nashcheck.reports.paper.folder import FIGURE_FORMATS, check_exports, write_exports
from nashcheck.reports.paper.latex import fragment
from nashcheck.reports.registry import data_of, document_of, files_of

if TYPE_CHECKING:
    import matplotlib.figure
    import pandas


def figures(result: Result | GameLike) -> "dict[str, matplotlib.figure.Figure]":
    """The figures of the report, newly drawn. `result.figures()` is the same.

    Parameters
    ----------
    result
        Any result, or a game.

    Returns
    -------
    dict
        matplotlib figures, by names such as `nash_conv` and `trajectories`. A name that recurs ends in `_2`, `_3`, ...

    Examples
    --------
    >>> figures("kuhn-poker")["tree"].savefig("kuhn.pdf")
    """
    from nashcheck.reports.plots.canvas import drawn

    return {name: drawn(figure.draw) for name, figure in named(document_of(result), Figure).items()}


def tables(result: Result | GameLike) -> "dict[str, pandas.DataFrame]":
    """The tables of the report, not cut at 100 rows, and the curves of NashConv. `result.tables()` is the same.

    Parameters
    ----------
    result
        Any result, or a game.

    Returns
    -------
    dict
        Data frames, by names such as `equilibria` and `nash_conv`. A cell holds text, a Fraction, an unrounded float
        or a sympy formula. Payoffs to several players are a tuple, and a strategy is a dict by action.

    Examples
    --------
    >>> import nashcheck
    >>> tables(nashcheck.solve("chicken"))["equilibria"]["payoffs"][1]
    (Fraction(14, 3), Fraction(14, 3))
    """
    try:
        import pandas
    except ImportError:
        raise InputError(
            'data frames need pandas: pip install "nashcheck[pandas]". Without it, nashcheck.export writes CSV files.'
        ) from None
    found = named(document_of(result), Table) | data_of(result)
    return {name: pandas.DataFrame(values(table), columns=headings(table)) for name, table in found.items()}


def figure_files(document: Document, formats: Sequence[str]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for name, figure in named(document, Figure).items():
        from nashcheck.reports.plots.canvas import drawn, to_file

        picture = drawn(figure.draw)
        files |= {f"{name}.{ending}": to_file(picture, ending) for ending in formats}
    return files


def export(result: Result | GameLike, folder: PathLike, *, force: bool = False) -> None:
    """Writes each figure as PDF, SVG and PNG, and each table as CSV and as LaTeX for `\\input`.

    An approximate equilibrium of a stochastic game also gives `policy.npz` and `values.npy`.

    Parameters
    ----------
    result
        Any result, or a game.
    folder
        It is made if need be. The files of an earlier export stay; one whose name is needed moves under `earlier/`.
    force
        Lets it replace files that nashcheck did not write, or that were changed since.

    Examples
    --------
    >>> import nashcheck
    >>> export(nashcheck.solve("chicken"), "chicken")
    >>> open("chicken/equilibria.csv").readline()
    '#,row,column,payoffs,kind\\n'
    """
    check_exports(folder, force=force)
    document = document_of(result)
    shown = named(document, Table)
    texts = {f"{name}.tex": fragment(table) for name, table in shown.items()}
    texts |= {f"{name}.csv": to_csv(table) for name, table in (shown | data_of(result)).items()}
    files = {name: text.encode(errors="backslashreplace") for name, text in texts.items()}
    write_exports(folder, files | files_of(result) | figure_files(document, FIGURE_FORMATS))
