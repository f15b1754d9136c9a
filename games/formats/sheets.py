"""The cells of a spreadsheet, from delimited text or an xlsx workbook."""

import csv
import datetime
import io
import re
import zipfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeAlias

from nashcheck.core.arrays import refuse_oversize
from nashcheck.core.errors import InputError
from nashcheck.core.files import PathLike, read_text, refuse_large_archive
from nashcheck.core.numbers import exact_at, exact_text

Position: TypeAlias = tuple[int, int]
_DELIMITERS = "\t;|, "


@dataclass(frozen=True)
class Sheet:
    """The cells that are not blank, by row and column from 0."""

    cells: dict[Position, str]
    # Text that is not separated by commas may use them as decimal marks.
    may_have_decimal_commas: bool = False

    def rows(self) -> dict[int, dict[int, str]]:
        by_row: dict[int, dict[int, str]] = {}
        for (row, column), text in self.cells.items():
            by_row.setdefault(row, {})[column] = text
        return by_row


def cell_name(position: Position) -> str:
    row, column = position
    letters, rest = "", column + 1
    while rest:
        rest, letter = divmod(rest - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"cell {letters}{row + 1} (row {row + 1}, column {column + 1})"


def read_sheet(path: PathLike, is_value: Callable[[str], bool]) -> Sheet:
    """`is_value` recognises the cells that the caller is after; the separator is the one that sets them apart."""
    if str(path).lower().endswith(".xlsx"):
        return _read_workbook(path, is_value)
    text = read_text(path)
    declared = re.match(r'"?sep=(.)"?\n', text)
    if declared:
        text, delimiter = text[declared.end() - 1 :], declared[1]
    else:
        delimiter = _delimiter(text, is_value)
    cells = {
        (r, c): cell.strip()
        for r, row in enumerate(_split(text, delimiter))
        for c, cell in enumerate(row)
        if cell.strip() and not re.fullmatch(r":?---+:?", cell.strip())  # The rule under a Markdown header.
    }
    return Sheet(cells, may_have_decimal_commas=delimiter != ",")


def _delimiter(text: str, is_value: Callable[[str], bool]) -> str:
    sample = "\n".join([line for line in text.split("\n", 2000)[:2000] if line.strip(_DELIMITERS)][:50])

    def covered(delimiter: str) -> int:
        rows = [row for row in _split(sample, delimiter) if len(row) > 1]
        return sum(len(re.findall("[0-9]", cell)) for row in rows for cell in row if is_value(cell.strip()))

    # Commas and spaces also stand inside cells, so they come last and lose a tie.
    best = max(_DELIMITERS, key=covered)
    return best if covered(best) else ","


def _split(text: str, delimiter: str) -> Iterable[list[str]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            yield _rejoin_brackets(row, delimiter)
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}: {error}. Check for a quotation mark that is not closed.") from None


def _rejoin_brackets(row: list[str], delimiter: str) -> list[str]:
    """People who type `(3, 1)` into a CSV file do not quote it."""
    cells: list[str] = []
    for cell in row:
        if cells and re.fullmatch(r"\s*[(\[][^)\]]*", cells[-1]) and re.fullmatch(r"[^(\[]*[)\]]\s*", cell):
            cells[-1] += f"{delimiter} {cell}"
        else:
            cells.append(cell)
    return cells


def _read_workbook(path: PathLike, is_value: Callable[[str], bool]) -> Sheet:
    from xml.etree.ElementTree import ParseError

    import openpyxl

    sheets: dict[str, dict[Position, object]] = {}
    try:
        refuse_large_archive(path)
        with open(path, "rb") as file:
            for worksheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                if worksheet.sheet_state == "visible":
                    worksheet.reset_dimensions()
                    sheets[worksheet.title] = _values(worksheet.iter_rows(values_only=True))
    except InputError:
        raise
    except (zipfile.BadZipFile, KeyError, ParseError, ValueError):
        raise InputError("this is not a readable xlsx workbook. Save it again as .xlsx or as CSV.") from None

    def count(values: dict[Position, object]) -> int:
        return sum(is_value(str(value).strip()) for value in values.values())

    filled = [name for name, values in sheets.items() if count(values) > 1]
    if len(filled) > 1:
        raise InputError(f"the sheets {filled[0]!r} and {filled[1]!r} both hold a table. Save the one you mean alone.")
    values = max(sheets.values(), key=count, default={})
    return Sheet({position: text for position, value in values.items() if (text := _text(position, value))})


def _values(rows: Iterable[tuple[object, ...]]) -> dict[Position, object]:
    values: dict[Position, object] = {}
    scanned = 0
    for r, row in enumerate(rows):
        scanned += len(row)
        refuse_oversize(scanned)
        values.update({(r, c): value for c, value in enumerate(row) if value is not None})
    return values


def _text(position: Position, value: object) -> str:
    if isinstance(value, float):
        return exact_text(exact_at(cell_name(position), value))
    if isinstance(value, datetime.date):
        return f"#date {value:%Y-%m-%d} (format the cell as text and type it again)"
    return str(value).strip()
