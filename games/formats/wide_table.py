"""Tables with a row for each action of one player and a column for each action of the other."""

import re
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise

import numpy as np

from nashcheck.core.arrays import Exact
from nashcheck.core.errors import InputError, quoted
from nashcheck.games.formats.cells import Grid, counts, is_pair, read_payoffs
from nashcheck.games.formats.reading import ARRANGEMENTS, HEADER, LABELS, SUMMARIES, Reading
from nashcheck.games.names import refuse_repeats

_SUMMARY = re.compile(
    r"(?:(?:grand|row|col|column)[ _.]*)?"
    r"(?:totals?|sum|average|avg|mean|minimax|maximin|(?:min|max)(?:imum|ima)?)[.:]?",
    re.IGNORECASE,
)
# A mean is typed with few digits, so it may be off by this share of the spread of its line.
_ROUNDED_MEAN = Fraction(1, 100)


@dataclass(frozen=True)
class Table:
    """An array for each player, or a single one that is yet to become a game. A blank name is one not given."""

    payoffs: Exact
    actions: list[list[str]]
    players: list[str]
    title: str
    description: str


def read_wide(grid: Grid, reading: Reading) -> Table:
    said = reading.said(ARRANGEMENTS)
    for word, turned in (("stacked", grid), ("side-by-side", grid.T)):
        lines = np.flatnonzero(turned.numeric.any(axis=1))
        if said == word or (not said and _has_two_halves(turned, lines.tolist(), word, reading)):
            if len(lines) % 2:
                raise InputError(f"the payoffs do not split into two {word} matrices. Give both the same size.")
            cut = lines[len(lines) // 2 - 1] + 1
            halves = (half if turned is grid else half.T for half in (turned[:cut, :], turned[cut:, :]))
            first, second = (_matrix(half.trimmed(), reading, 1) for half in halves)
            return joined(first, second, word)
    table = _matrix(grid, reading, 2)
    for side, names in zip(("rows", "columns"), table.actions if not said else (), strict=False):
        refuse_repeats(f"the {side}", list(filter(None, names)))
    return table


def _has_two_halves(grid: Grid, lines: list[int], word: str, reading: Reading) -> bool:
    half, left = len(lines) // 2, int(grid.numeric.any(axis=0).argmax())
    if half < 2 or len(lines) % 2 or is_pair(grid.text[lines[-1], -1]):
        return False
    names = grid.text[lines, left - 1].tolist() if left else [""]
    if all(names) and sorted(names[:half]) == sorted(names[half:]):
        return True
    gaps = np.diff(grid.rows[lines]).tolist()
    if gaps.pop(half - 1) <= max(gaps):
        return False
    if lines[half] > lines[half - 1] + 1 and lines[0] > 0:  # Each half has words before it.
        return True
    if all(names) and len(set(names)) == len(names):
        return False
    answers = {word: "for a matrix for each player", "matrix": "for one matrix"}
    raise reading.doubt(f"the gap before {grid.line(lines[half])} may separate two matrices.", answers)


def joined(first: Table, second: Table, word: str) -> Table:
    other = second.payoffs
    for axis, (ours, theirs) in enumerate(zip(first.actions, second.actions, strict=True)):
        named = any(ours) and any(theirs) and ours != theirs
        if len(ours) != len(theirs) or (named and (set(ours) != set(theirs) or len(set(ours)) < len(ours))):
            raise InputError(
                f"the two matrices have different {('rows', 'columns')[axis]}: {quoted(ours)} and {quoted(theirs)}. "
                "Give both the row player's actions as rows, under the same names."
            )
        other = other.take([theirs.index(name) for name in ours], axis + 1) if named else other
    description = f"two {word} matrices, the row player's and then the column player's, with the same rows and columns"
    return replace(first, payoffs=np.concatenate([first.payoffs, other]), title="", description=description)


def _matrix(grid: Grid, reading: Reading, most: int) -> Table:
    top, left = int(grid.numeric.any(axis=1).argmax()), int(grid.numeric.any(axis=0).argmax())
    bottom = int(np.flatnonzero(grid.numeric.any(axis=1))[-1]) + 1
    _refuse_unfinished_row(grid, bottom, left)
    is_titled = top > 0 and np.count_nonzero(grid.text[top - 1] != "") == 1
    used = (grid.text[max(top - 1 + is_titled, 0) : bottom] != "").any(axis=0)
    grid = _with_corner(grid[:bottom, : np.flatnonzero(used)[-1] + 1], top, left)
    top, left = _first_payoff(grid, top, left, reading)
    if top >= len(grid.rows) or left >= len(grid.columns):
        raise InputError("only labels were found. Fill in the payoffs.")
    actions = [_names(grid.T, left, top), _names(grid, top, left)]
    players, title = _heading(grid, top, left, any(actions[1]))

    body = grid[top:, left:]
    for axis, names in enumerate(actions):
        turned = body.T if axis else body
        keep = np.array([not _SUMMARY.fullmatch(name) for name in names])
        if 2 <= keep.sum() < len(keep) and _drops(turned, np.flatnonzero(~keep).tolist(), names, reading):
            actions[axis] = [name for name, kept in zip(names, keep, strict=True) if kept]
            body = body[:, keep] if axis else body[keep, :]
    payoffs = read_payoffs(body, reading, most)
    is_chart = any(actions[0]) and actions[0] == actions[1]
    for axis, turned in enumerate(() if is_chart or len(payoffs) > 1 else (body, body.T)):
        names = actions[axis]
        while _is_summary(payoffs[0].swapaxes(0, axis)) and _drops(turned, [len(names) - 1], names, reading):
            payoffs = np.delete(payoffs, -1, axis + 1)
            names.pop()
    return Table(payoffs, actions, players, title, "a matrix of " + ("single numbers", "pairs")[len(payoffs) - 1])


def _refuse_unfinished_row(grid: Grid, bottom: int, left: int) -> None:
    if bottom < len(grid.rows) and grid.rows[bottom] == grid.rows[bottom - 1] + 1:
        below = list(filter(None, grid.text[bottom]))
        if len(below) > 1 or (left and not re.search(r"^#|:|\w \w.* \w", below[0])):
            raise InputError(
                f"{grid.cell(bottom, left)} holds no payoff. Fill in the row, or set a remark off with an empty row."
            )


def _with_corner(grid: Grid, top: int, left: int) -> Grid:
    """R, and text that is aligned with spaces, write no corner cell, so their header starts one cell early."""
    row = max(top - 1, 0)
    *names, last = grid.text[row].tolist()
    if last or not all(names) or len(names) < 2 or not (top or (counts(names) and (left or counts(names, (0,))))):
        return grid
    if not (left == 1 or counts(grid.text[row + 1 :, 0].tolist())):
        return grid
    text, numeric = grid.text.copy(), grid.numeric.copy()
    text[row], numeric[row] = np.roll(text[row], 1), np.roll(numeric[row], 1)
    return replace(grid, text=text, numeric=numeric)


def _first_payoff(grid: Grid, top: int, left: int, reading: Reading) -> tuple[int, int]:
    """Moves past a header and labels that are numbers."""
    has_header, has_labels = _has_words(grid, top, left), _has_words(grid.T, left, top)
    header, labels = reading.said(HEADER), reading.said(LABELS)
    if not (grid.numeric[top, left] or has_header or has_labels or header or labels):
        across, down = grid.text[top, left + 1 :].tolist(), grid.text[top + 1 :, left].tolist()
        if any(map(is_pair, across + down)):
            return top, left
        is_corner = "\\" in grid.text[top, left] or is_pair(grid.text[-1, -1])
        if is_corner or across == down or all(counts(x) or _rises(x, 3) for x in (across, down)):
            return top + 1, left + 1
        question = f"{grid.cell(top, left)} holds no payoff, so its row and column may be labels or payoffs."
        raise reading.doubt(f"{question} Fill it in if it is one.", {"header,labels": "for labels"})
    if not has_header:
        top += header == "header" if header else _is_header(grid, top, left, has_labels, HEADER, reading)
    if not has_labels and top < len(grid.rows):
        has_header = _has_words(grid, top, left) or (top > 0 and grid.numeric[top - 1].any())
        left += labels == "labels" if labels else _is_header(grid.T, left, top, has_header, LABELS, reading)
    return top, left


def _has_words(grid: Grid, top: int, left: int) -> bool:
    return top > 0 and sum(map(bool, grid.text[top - 1, left:])) >= min(2, len(grid.columns) - left - 1) > 0


def _is_header(grid: Grid, top: int, left: int, is_labelled: bool, words: tuple[str, str], reading: Reading) -> bool:
    """Whether a first row of numbers names the columns. On the transposed grid, the same is asked of labels."""
    first, below = grid.text[top, left:].tolist(), len(grid.rows) - top - 1
    corner, *labels = grid.text[top:, left - 1].tolist() if is_labelled else [""]
    if not below or not grid.numeric[top, left + 1 :].all() or any(map(is_pair, first)):
        return False
    has_pairs = all(is_pair(text) or "," in text for text in grid.text[top + 1 :, -1]) and "," not in "".join(first)
    if has_pairs and (not grid.decimal_commas or is_pair(grid.text[-1, -1])):
        return True
    if is_labelled and re.fullmatch(r"|Unnamed: 0|.+\\.+", corner):
        return True
    # Among labels such as T, M, B or r1, r2, r3, the first is one of the series and not a heading.
    is_series = len({name.isupper() if len(name) == 1 else name.rstrip("0123456789") for name in [corner, *labels]}) < 2
    is_numbering = counts(first, (0,)) or (counts(first) and (below == len(first) or len(first) > 3))
    if is_labelled:
        is_scale = not is_series and (_rises(first, 2) or _rises(first[::-1], 3))
    else:
        is_scale = below == len(first) and _rises(first, 3)
    if min(below, len(first)) < 2 or not (is_numbering or is_scale):
        return False
    question = f"{grid.line(top)} ({', '.join(first[:4])}) may hold labels or payoffs."
    raise reading.doubt(question, {words[0]: "for labels", words[1]: "for payoffs"})


def _rises(texts: list[str], least: int) -> bool:
    numbers = [float(match[1]) for text in texts if (match := re.fullmatch(r"\D?([0-9]+\.?[0-9]*) ?\D?", text))]
    unsigned = not any(text[0] in "-−–" for text in texts if text)
    return unsigned and len(numbers) == len(texts) >= least and all(a < b for a, b in pairwise(numbers))


def _names(grid: Grid, top: int, left: int) -> list[str]:
    """The names of the columns, from the row above the payoffs."""
    blank = [""] * (len(grid.columns) - left)
    names: list[str] = grid.text[top - 1, left:].tolist() if top else blank
    if not all(names):
        if sum(map(bool, names)) > 1:
            raise InputError(
                f"{grid.cell(top - 1, left + names.index(''))}: {grid.T.line(left + names.index(''))} has no label. "
                "Add one; and if a cell holds two payoffs, write it as (3, 1)."
            )
        names = blank
    # A first row whose payoffs are all missing or mistyped must not pass for the header.
    has_label = top > 0 and left > 0 and grid.text[top - 1, left - 1]
    earlier = set(grid.text[top - 2, left:]) - {""} if top > 1 else set()
    if len(earlier) == len(names) > 1 and (has_label or (any(names) and len(set(names)) == 1)):
        kept = "label column" if grid.is_transposed else "header row"
        raise InputError(f"{grid.cell(top - 1, left)} holds no payoff. Fill it in, or keep one {kept}.")
    return names


def _heading(grid: Grid, top: int, left: int, has_header: bool) -> tuple[list[str], str]:
    """The players, from a corner such as `Ann \\ Bob` or from beside the labels, and the title."""
    above = grid.text[: top - has_header]
    players = re.split(r"\s*[\\/]\s*", grid.text[top - 1, left - 1] if has_header and left else "")
    if len(players) != 2:
        outside = grid.text[top:, left - 2] if left > 1 else ()
        found = (set(texts) - {""} for texts in (outside, above[-1, max(left, 1) :] if len(above) else ()))
        players = [texts.pop() if len(texts) == 1 else "" for texts in found]
    return players, ", ".join(text for text in above[:1].flat if text and text not in players)


def _is_summary(matrix: Exact) -> bool:
    """Whether the last row is the least, greatest, sum or mean of the others, without being a copy of one."""
    rest, last = matrix[:-1], matrix[-1]
    if min(rest.shape) < 2:
        return False
    return (
        any(all(of(line) == end for line, end in zip(rest.T, last, strict=True)) for of in (min, max, sum))
        or all(
            abs(sum(line) / len(line) - end) <= _ROUNDED_MEAN * min(max(line) - min(line), 5)
            for line, end in zip(rest.T, last, strict=True)
        )
    ) and not any(list(row) == list(last) for row in rest)


def _drops(body: Grid, lines: list[int], names: list[str], reading: Reading) -> bool:
    places = ", ".join(body.line(r) + f" ({names[r]})" * bool(names[r]) for r in lines)
    if not (said := reading.said(SUMMARIES)):
        answers = {"summaries": "to leave it out", "no-summaries": "to keep it as an action"}
        raise reading.doubt(f"{places} looks like a summary of the others, such as their minimum or total.", answers)
    if said == "summaries":
        reading.notes.append(f"Left out as a summary: {places}.")
    return said == "summaries"
