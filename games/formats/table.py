"""Two-player games as people lay them out in a spreadsheet."""

import re
from fractions import Fraction
from typing import Any

from nashcheck.core.arrays import refuse_oversize
from nashcheck.core.errors import InputError, quoted
from nashcheck.core.files import PathLike
from nashcheck.core.numbers import exact_at
from nashcheck.games.formats.sheets import Position, Sheet, cell_name, read_sheet
from nashcheck.games.normal_form import Game

# Cells that are meant as payoffs, right or wrong: a broken one must be refused, not taken for a label.
_PART = (
    r"(?:[+\-−–]?\s*(?:[0-9.][0-9.]*+(?:e[+-]?[0-9]+)?+(?:\s*/\s*[+-]?[0-9.]++)?+|nan|inf(?:inity)?|∞)|n/a|#[dnvr].*)"
)
_PAYOFF = re.compile(rf"[(\[]?\s*{_PART}(?:\s*[,;]\s*{_PART})*\s*[)\]]?", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"[+\-−–]?[0-9]+,[0-9]+(?:[eE][+-]?[0-9]+)?")
_THOUSANDS = re.compile(r"[+\-−–]?[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.[0-9]*)?")
_SUMMARY = re.compile(r"(?:grand |row |column )?(?:totals?|sum|average|mean|minimax|maximin):?", re.IGNORECASE)
ZERO_SUM_NOTE = "The table has one number in each cell, so it was read as zero-sum: the row player gets that number."


def _is_payoff(text: str) -> bool:
    return bool(_PAYOFF.fullmatch(text))


def read_table(path: PathLike) -> Game:
    sheet = read_sheet(path, _is_payoff)
    rows, columns = _body(sheet.cells)
    refuse_oversize(2 * len(rows) * len(columns))
    body = {}
    for position in ((r, c) for r in rows for c in columns):
        if position not in sheet.cells:
            raise InputError(f"{cell_name(position)} is empty. Fill in its payoffs.")
        body[position] = sheet.cells[position]

    decimal_commas = _uses_decimal_commas(sheet, body)
    numbers = {position: _numbers(position, text, decimal_commas) for position, text in body.items()}
    pairs = any(len(cell) == 2 for cell in numbers.values())
    for position, cell in numbers.items():
        if pairs and len(cell) == 1:
            raise InputError(
                f"{cell_name(position)} has one payoff, {quoted(body[position])}, where other cells have two. "
                "Write both, as in (3, 1)."
            )
    labels = _labels(sheet.cells, rows, columns)
    tables = [[[numbers[r, c][k] for c in columns] for r in rows] for k in range(1 + pairs)]
    notes = ["Commas inside numbers were read as decimal marks."] if decimal_commas else []
    if pairs:
        return Game(tables, **labels, notes=notes)
    if len(columns) == 2 * len(rows):
        notes.append("If each two neighbouring numbers are one cell's payoffs, write them as (3, 1).")
    return Game.zero_sum(tables[0], **labels, notes=[ZERO_SUM_NOTE, *notes])


def _body(cells: dict[Position, str]) -> tuple[list[int], list[int]]:
    """The rows and columns that hold payoffs."""
    found = {position for position, text in cells.items() if _is_payoff(text)}
    if not found:
        raise InputError(
            "no payoffs were found. Write one row for each action, with cells such as (3, 1) or single numbers, "
            "separated by commas, semicolons or tabs."
        )
    pairs = {at for at in found if re.search("[,;]", cells[at]) and not _DECIMAL_COMMA.fullmatch(cells[at])}
    top, left = min(r for r, _ in found), min(c for _, c in found)
    first_row = [cells[at] for at in sorted(found) if at[0] == top]
    first_column = [cells[at] for at in sorted(found) if at[1] == left]
    lone_row, lone_column = (all(top != r for r, _ in pairs), all(left != c for _, c in pairs))

    if (top, left) not in found and len(first_row) > 0 and _has_corner(cells, found, top, left):
        top, left = top + 1, left + 1
    elif pairs:
        # Beside pairs, single numbers can only be labels.
        top += lone_row and not any("," in text for text in first_row)
        left += lone_column and not any("," in text for text in first_column)
    else:
        has_header = any(r < top and c >= left for r, c in cells if (r, c) != min(cells) or c > 0)
        has_labels = any(r > top and c < left for r, c in cells)
        header_over_first_column = any(r < top and c == left for r, c in cells)
        if has_labels and not has_header and len(first_row) > 1:
            blank_corner = not any(r == top and c < left for r, c in cells)
            _refuse_counting("row", top, first_row, unless=blank_corner)
            top += blank_corner
        elif has_header and not has_labels and len(first_column) > 1:
            _refuse_counting("column", left, first_column, unless=not header_over_first_column)
            left += not header_over_first_column

    inside = [(r, c) for r, c in found if r >= top and c >= left]
    if not inside:
        raise InputError("only labels were found. Fill in the payoffs.")
    top, bottom = min(r for r, _ in inside), max(r for r, _ in inside)
    left = min(c for _, c in inside)
    rows = sorted({r for r, _ in cells if top <= r <= bottom})
    header = max((r for r, _ in cells if r < top), default=top)
    titled = sum(r == header for r, _ in cells) == 1
    columns = sorted({c for r, c in cells if c >= left and (top <= r <= bottom or (r == header and not titled))})
    _refuse_unfinished_row(cells, bottom, left)
    return rows, columns


def _has_corner(cells: dict[Position, str], found: set[Position], top: int, left: int) -> bool:
    """Whether numbers label both rows and columns. If a label or header lies beyond them, a payoff is missing."""
    bottom, right = max(r for r, _ in found), max(c for _, c in found)
    header_above = sum(r < top and left <= c <= right for r, c in cells) > 1
    labels_beside = sum(top <= r <= bottom and c < left for r, c in cells) > 1
    if header_above or labels_beside:
        return False
    across = [cells[at] for at in sorted(found) if at[0] == top]
    down = [cells[at] for at in sorted(found) if at[1] == left]
    if any(re.search(r"[(;]|, ", text) for text in across + down):
        return False
    if across == down or (_counts(across) and _counts(down)) or all(map(_increases, (across, down))):
        return True
    raise InputError(
        f"{cell_name((top, left))} holds no payoff, so its row and column may be labels or payoffs. "
        "Fill in the payoff, or label the actions with words."
    )


def _counts(texts: list[str]) -> bool:
    return any(texts == [str(start + i) for i in range(len(texts))] for start in (0, 1))


def _increases(texts: list[str]) -> bool:
    numbers = [int(text) for text in texts if re.fullmatch("[0-9]{1,9}", text)]
    return len(numbers) == len(texts) > 2 and numbers == sorted(set(numbers))


def _refuse_counting(line: str, index: int, texts: list[str], *, unless: bool) -> None:
    if _counts(texts) and not unless:
        raise InputError(
            f"{line} {index + 1} counts {', '.join(texts[:3])}, so it may hold labels or payoffs. "
            "Label both the rows and the columns with words."
        )


def _refuse_unfinished_row(cells: dict[Position, str], bottom: int, left: int) -> None:
    below = {c: text for (r, c), text in cells.items() if r == bottom + 1}
    labelled = any(r == bottom and c < left for r, c in cells)
    is_remark = len(below) == 1 and re.search(r"^#|:|\w \w.* \w", next(iter(below.values())))
    if below and not is_remark and (labelled or len(below) > 1):
        raise InputError(
            f"{cell_name((bottom + 1, left))} holds no payoff. Fill in the row, or set a remark off with an empty row."
        )


def _uses_decimal_commas(sheet: Sheet, body: dict[Position, str]) -> bool:
    with_comma = {position: text for position, text in body.items() if "," in text}
    if not with_comma:
        return False
    position, text = next(iter(with_comma.items()))
    plain = len(body) - len(with_comma)
    if all(_THOUSANDS.fullmatch(cell) for cell in with_comma.values()):
        reading = "a number with a thousands separator"
    elif sheet.may_have_decimal_commas and all(_DECIMAL_COMMA.fullmatch(cell) for cell in with_comma.values()):
        if pointed := [at for at, cell in body.items() if "." in cell]:
            raise InputError(
                f"{cell_name(pointed[0])}: {quoted(body[pointed[0]])} has a point, and other cells have commas. "
                "Use one decimal mark and no thousands separator, and write two payoffs as (3, 1)."
            )
        if plain > 1:
            return True
        reading = "one number with a decimal comma"
    else:
        return False
    raise InputError(
        f"{cell_name(position)}: {quoted(text)} may be two payoffs or {reading}. "
        "Write two payoffs as (3, 1), and one number as 1234.5."
    )


def _numbers(position: Position, text: str, decimal_commas: bool) -> list[Fraction]:
    inner = text[1:-1] if text[0] + text[-1] in ("()", "[]") else text
    if decimal_commas or ";" in inner:
        parts = inner.replace(",", ".").split(";")
    elif inner != text and "," not in inner and "/" not in inner and len(inner.split()) == 1:
        raise InputError(f"{cell_name(position)}: {quoted(text)} has one payoff in brackets. Write -3 or (3, 1).")
    else:
        parts = inner.split(",")
    if len(parts) > 2 or any(re.match("0[0-9]", part) for part in parts[1:]):
        raise InputError(
            f"{cell_name(position)}: {quoted(text)} is not one or two payoffs. "
            "Write them as (1234.5, 1), with a decimal point and no thousands separator."
        )
    return [exact_at(cell_name(position), part) for part in parts]


def _refuse_hidden_payoffs(
    cells: dict[Position, str], rows: list[int], columns: list[int], above: list[int], beside: list[int]
) -> None:
    """A first row or column whose payoffs are all missing or mistyped must not pass for labels."""
    if not above:
        return
    one_word = len({cells.get((above[-1], c)) for c in columns}) == 1
    if (above[-1], beside[-1]) not in cells and not one_word:
        return
    if (
        len(above) > 1
        and len(columns) > 1
        and len({cells.get((above[-2], c)) for c in columns} - {None}) == len(columns)
    ):
        raise InputError(f"{cell_name((above[-1], columns[0]))} holds no payoff. Fill it in, or keep one header row.")
    if len(beside) > 1 and len(rows) > 1 and len({cells.get((r, beside[-2])) for r in rows} - {None}) == len(rows):
        raise InputError(f"{cell_name((rows[0], beside[-1]))} holds no payoff. Fill it in, or keep one label column.")


def _labels(cells: dict[Position, str], rows: list[int], columns: list[int]) -> dict[str, Any]:
    top, left = rows[0], columns[0]
    above = sorted({r for r, _ in cells if r < top})
    beside = sorted({c for r, c in cells if c < left and top <= r <= rows[-1]})
    side = beside.pop() if beside else -1
    header = above[-1] if above else -1
    _refuse_hidden_payoffs(cells, rows, columns, above, [*beside, side])
    across = [cells.get((header, c), "") for c in columns]
    if (header, side) in cells and len(columns) > 1 and all(across[:-1]) and not across[-1]:
        across = [cells[header, side], *across[:-1]]  # R writes no corner cell.
    if all(across) or sum(map(bool, across)) > 1:
        above.pop()
        if not all(across):
            raise InputError(
                f"{cell_name((header, columns[across.index('')]))}: this column has no label. Add one; and if a cell "
                "holds two payoffs, write it as (3, 1)."
            )
    else:
        header, across = -1, [""] * len(columns)
    actions = [[cells.get((r, side), "") for r in rows], across]
    for name in actions[0] + actions[1]:
        if _SUMMARY.fullmatch(name):
            raise InputError(f"{name!r} looks like a summary, not an action. Delete that row or column, or rename it.")

    players = re.split(r"\s*[\\/]\s*", cells.get((header, side), ""))
    if len(players) != 2:
        over = [text for (r, c), text in cells.items() if above and r == above[-1] and c >= max(left, 1)]
        outside = [text for (r, c), text in cells.items() if beside and c == beside[-1] and r >= top]
        players = [texts[0] if len(texts) == 1 else "" for texts in (outside, over)]
    heading = [text for (r, _), text in sorted(cells.items()) if above and r == above[0] and text not in players]
    return {"actions": actions, "players": players, "title": ", ".join(heading)}
