"""Tables with a row for each action of one player and a column for each action of the other."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import product

import numpy as np

from nashcheck.core.arrays import Exact
from nashcheck.core.errors import InputError, quoted
from nashcheck.games.formats.tables.cells import Grid, counts, is_pair, is_symbolic, read_payoffs
from nashcheck.games.formats.tables.margins import (
    NOTES,
    SEAT,
    column_names,
    come_in_twos,
    first_payoff,
    heading,
    name_payoffs,
    refuse_formulas_as_names,
    refuse_unfinished_rows,
    seat,
    with_corner,
)
from nashcheck.games.formats.tables.reading import ARRANGEMENTS, CELLS, HEADER, LABELS, SUMMARIES, Reading
from nashcheck.games.names import refuse_repeats
from nashcheck.games.normal.matches import Matches

_SUMMARY = re.compile(
    r"(?:(?:grand|row|col|column)[ _.]*)?"
    r"(?:totals?|sum|average|avg|mean|minimax|maximin|(?:min|max)(?:imum|ima)?"
    r"|seed|episode|agent|id|index|std|stdev|rank|elo|rating|wins|losses|games|matches|win.?rate|prob(?:ability)?)[.:]?",
    re.IGNORECASE,
)
# A mean is typed with few digits, so it may be off by this share of the spread of its line.
_ROUNDED_MEAN = Fraction(1, 100)
_NO_SELF_PLAY = ("", "-", "--", "–", "—", "na", "n/a", "nan")


@dataclass(frozen=True)
class PayoffTable:
    """An array for each player, or a single one that is yet to become a game. A blank name is one not given.

    `bodies` are the cells that the payoffs came from.
    """

    payoffs: Exact
    bodies: list[Grid]
    actions: list[list[str]]
    players: list[str]
    title: str
    description: str
    matches: Matches | None = None


def without_sizes(grid: Grid, reading: Reading) -> Grid:
    """lrsnash, and programs like it, put the numbers of rows and of columns before one or two matrices."""
    sizes, rest = [text for text in grid.text[0] if text], grid[1:, :]
    rows, columns = map(int, sizes) if re.fullmatch(r"[0-9]{1,6}\n[0-9]{1,6}", "\n".join(sizes)) else (0, 0)
    is_said = "sizes" in reading.words
    if not rows or rest.text.shape not in ((rows, columns), (2 * rows, columns)) or not rest.is_payoff.all():
        if is_said:
            raise InputError(f"{grid.line(0)} does not give the size of what follows. Correct it, as in 2 3.")
        return grid
    gaps = np.diff(grid.rows)
    if not is_said and columns == 2:  # It could as well be a row of payoffs.
        is_set_off = gaps[0] > gaps.min()
        is_likely = is_set_off or (rows > 1 and (grid.decimal_commas or len(rest.rows) > rows))
        if not is_likely or reading.said(HEADER) or "matrix" in reading.words:
            return grid
        if not is_set_off:
            answers = {"sizes": "for the numbers of rows and columns", "matrix": "for payoffs"}
            raise reading.doubt(f"{grid.line(0)} ({rows}, {columns}) may give the size of the game.", answers)
    reading.implied = {"stacked" if len(rest.rows) > rows else "matrix", "no-header", "no-labels"}
    reading.notes.append(f"The first row gives the size, {rows}x{columns}.")
    return rest


def read_wide(grid: Grid, reading: Reading) -> PayoffTable:
    said = reading.said(ARRANGEMENTS)
    for word, turned in (("stacked", grid), ("side-by-side", grid.T)):
        lines = np.flatnonzero(turned.is_payoff.any(axis=1))
        if said == word or (not said and _has_two_halves(turned, lines.tolist(), word, reading)):
            if len(lines) % 2:
                raise InputError(f"the payoffs do not split into two {word} matrices. Give both the same size.")
            cut = lines[len(lines) // 2 - 1] + 1
            halves = (half if turned is grid else half.T for half in (turned[:cut, :], turned[cut:, :]))
            first, second = (_matrix(half.trimmed(), reading, 1) for half in halves)
            return _joined(first, second, word)
    table = _matrix(grid, reading, 2)
    for side, names in zip(("rows", "columns"), table.actions if not said else (), strict=False):
        refuse_repeats(f"the {side}", list(filter(None, names)))
    return table


def _has_two_halves(grid: Grid, lines: list[int], word: str, reading: Reading) -> bool:
    half, left = len(lines) // 2, int(grid.is_payoff.any(axis=0).argmax())
    if half < 2 or len(lines) % 2 or is_pair(grid.text[lines[-1], -1]):
        return False
    names = grid.text[lines, left - 1].tolist() if left else [""]
    gaps = np.diff(grid.rows[lines]).tolist()
    has_gap = gaps.pop(half - 1) > max(gaps)
    if all(names) and sorted(names[:half]) == sorted(names[half:]):
        # Under a second level of names, those that repeat may be the players and not the actions.
        is_nested = left > 1 and len(set(grid.text[lines, left - 2]) - {""}) > 1
        header = set(grid.text[lines[0] - 1, left:]) if lines[0] else {""}
        return has_gap or set(names) == header or not (is_nested or name_payoffs(names) or name_payoffs(header))
    if not has_gap:
        return False
    if lines[half] > lines[half - 1] + 1 and lines[0] > 0:  # Each half has words before it.
        return True
    if all(names) and len(set(names)) == len(names):
        return False
    answers = {word: "for a matrix for each player", "matrix": "for one matrix"}
    raise reading.doubt(f"the gap before {grid.line(lines[half])} may separate two matrices.", answers)


def _joined(first: PayoffTable, second: PayoffTable, word: str) -> PayoffTable:
    seats = [seat(" ".join([table.title, *table.players])) for table in (first, second)]
    if seats[0] is not None and seats[1] is not None and seats[0] > seats[1]:
        first, second = second, first
    if all(first.players) and first.players == second.players[::-1] != second.players:
        raise InputError(
            f"the rows are {first.players[0]}'s in one matrix and {second.players[0]}'s in the other. "
            "Give both the row player's actions as rows."
        )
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
    players = first.players if second.players in (first.players, ["", ""]) else ["", ""]
    payoffs = np.concatenate([first.payoffs, other])
    return PayoffTable(payoffs, first.bodies + second.bodies, first.actions, players, "", description)


def _matrix(whole: Grid, reading: Reading, most: int) -> PayoffTable:
    """One matrix, with up to `most` payoffs in a cell. Each cell around it is used, or named in a note."""
    top, left = int(whole.is_payoff.any(axis=1).argmax()), int(whole.is_payoff.any(axis=0).argmax())
    bottom = int(np.flatnonzero(whole.is_payoff.any(axis=1))[-1]) + 1
    is_titled = top > 0 and np.count_nonzero(whole.text[top - 1] != "") == 1
    right = np.flatnonzero((whole.text[max(top - 1 + is_titled, 0) : bottom] != "").any(axis=0))[-1] + 1
    while top and right > left + 1 and NOTES.fullmatch(whole.text[top - 1, right - 1]):
        right -= 1
    refuse_unfinished_rows(whole[:, :right], bottom, left)
    grid = with_corner(whole[:bottom, :right], top, left)
    top, left = first_payoff(grid, top, left, reading)
    if top >= len(grid.rows) or left >= len(grid.columns):
        raise InputError("only labels were found. Fill in the payoffs.")
    actions = [column_names(grid.T, left, top), column_names(grid, top, left)]
    players, title = heading(grid, top, left, any(actions[1]))
    margins = [*grid.text[:top].flat, *grid.text[top:, :left].flat, *whole.text[bottom:].flat]
    margins += whole.text[:bottom, right:].ravel().tolist()
    used = {*actions[0], *actions[1], *_levels(actions[0] + actions[1])}
    if most > 1:  # Of two matrices, neither gives the game its title.
        used |= {*players, *(whole.text[0, :right] if title else ())}
    used |= {text for text in margins if re.split(r"\s*[\\/]\s*", text) == players}
    reading.leave_out(text for text in margins if text not in used)

    table = _from_body(grid[top:, left:], list(actions), reading, most)
    if not reading.parse_formula:
        refuse_formulas_as_names(grid, top, left, table.actions[1], HEADER, reading)
        refuse_formulas_as_names(grid.T, left, top, table.actions[0], LABELS, reading)
    return replace(table, players=players, title=title)


def _from_body(body: Grid, actions: list[list[str]], reading: Reading, most: int) -> PayoffTable:
    """The payoffs, less the lines that are no actions."""
    for axis, names in enumerate(actions):
        turned = body.T if axis else body
        keep = np.array([not _SUMMARY.fullmatch(name) for name in names])
        if 2 <= keep.sum() < len(keep) and _drops(turned, np.flatnonzero(~keep).tolist(), names, reading):
            actions[axis] = [name for name, kept in zip(names, keep, strict=True) if kept]
            body = body[:, keep] if axis else body[keep, :]
        elif not any(names) and "matrix" not in reading.words:
            _refuse_gaps(turned, LABELS if axis else HEADER, reading)
    is_chart = any(actions[0]) and actions[0] == actions[1]
    for axis, turned in enumerate(() if is_chart or most == 1 else (body, body.T)):
        if by_player := _by_player(actions[axis], actions[1 - axis], turned, reading):
            actions[axis], lines = by_player
            halves = [turned[own, :].T if axis else turned[own, :] for own in lines]
            singles = replace(reading, words=[word for word in reading.words if word != "pairs"])
            payoffs = np.concatenate([read_payoffs(half, singles, 1) for half in halves])
            description = f"a matrix with a {('row', 'column')[axis]} for each action and player"
            return PayoffTable(payoffs, halves, actions, ["", ""], "", description)
    is_round_robin = actions[0] == actions[1] and len(body.rows) > 1 and not reading.parse_formula
    if is_round_robin and all(text.lower() in _NO_SELF_PLAY for text in body.text.diagonal()):
        payoffs = _with_self_play(body, reading)
    else:
        payoffs = read_payoffs(body, reading, most)
    if most > 1 and not is_chart and not reading.said(CELLS) and _lists_joint_actions(body, actions, len(payoffs) > 1):
        question = "each row may be a joint action. If so, give each player's action a column of its own."
        raise reading.doubt(question, {"pairs" if len(payoffs) > 1 else "zero-sum": "if this is a matrix"})
    is_line = min(body.text.shape) == 1 < body.text.size and not all(map(any, actions))
    if is_line and len(payoffs) > 1 and not reading.said(ARRANGEMENTS + CELLS):
        question = f"{body.cell(0, 0)}: {quoted(body.text[0, 0])} may be a whole row of the matrix."
        answers = {"pairs": "for two payoffs, where a player has one action"}
        raise reading.doubt(f"{question} If so, give each number a cell.", answers)
    for axis, turned in enumerate(() if is_chart or len(payoffs) > 1 or reading.parse_formula else (body, body.T)):
        names = actions[axis] = list(actions[axis])
        while _is_summary(payoffs[0].swapaxes(0, axis)) and _drops(turned, [len(names) - 1], names, reading):
            payoffs = np.delete(payoffs, -1, axis + 1)
            names.pop()
    kinds = ("single expressions", "pairs of expressions") if reading.parse_formula else ("single numbers", "pairs")
    return PayoffTable(payoffs, [body], actions, ["", ""], "", f"a matrix of {kinds[len(payoffs) - 1]}")


def _with_self_play(body: Grid, reading: Reading) -> Exact:
    """Win rates or margins with an empty diagonal. Each pair shares one total, so a draw is half of it."""
    text = body.text.copy()
    np.fill_diagonal(text, text[0, 1])
    payoffs = read_payoffs(replace(body, text=text), reading, 2)
    sums = (payoffs[0] + payoffs[0].T)[np.triu_indices(len(text), 1)]
    total = next((total for total in (0, 1, 100) if all(abs(sums - total) <= _ROUNDED_MEAN * total)), None)
    if total is None or len(payoffs) > 1:
        raise InputError(
            f"the diagonal is empty, from {body.cell(0, 0)}, and the two results of each pair do not add up to 0, 1 or "
            "100. Fill in what self-play pays, such as 0.5 for win rates."
        )
    np.fill_diagonal(payoffs[0], Fraction(total, 2))
    reading.notes.append(f"The diagonal is empty, so self-play was taken for a draw, which pays {Fraction(total, 2)}.")
    return payoffs


def _lists_joint_actions(body: Grid, actions: list[list[str]], has_pairs: bool) -> bool:
    """Whether rows such as `CD,0,5` or `[1 2] [0 5]` run through the outcomes, with a payoff for each player."""
    labels, header = actions
    if len(body.columns) != 2 or len(body.rows) < 4 or (has_pairs and any(labels)):
        return False
    if not has_pairs and any(labels) and name_payoffs(header):
        return True
    joint = [re.findall(r"[^\W_]+", name) for name in (body.text[:, 0] if has_pairs else labels)]
    pairs = {tuple(parts[0] if len(parts) == 1 and parts[0].isalpha() else parts) for parts in joint}
    if {len(pair) for pair in pairs} != {2} or all(map(is_symbolic, header)):
        return False
    firsts, seconds = (set(own) for own in zip(*pairs, strict=True))
    is_numbering = not has_pairs or all(counts(sorted(own)) for own in (firsts, seconds))
    return (
        is_numbering and min(len(firsts), len(seconds)) > 1 and len(joint) == len(pairs) == len(firsts) * len(seconds)
    )


def _levels(names: list[str]) -> list[str]:
    """`(C, Ann)` has two. Such names come from two header rows, or from a DataFrame."""
    return [part.strip(" '") for name in names if name[:1] == "(" for part in name[1:-1].split(",")]


def _by_player(
    names: list[str], others: list[str], body: Grid, reading: Reading
) -> tuple[list[str], list[list[int]]] | None:
    """If each row's name gives both an action and a player: the actions, and each player's rows."""
    if reading.said(CELLS) not in (None, "pairs") or len(names) % 2 or not any(names) or is_pair(body.text[0, 0]):
        return None
    keys = [(SEAT.sub("", name).strip(" _.,:/-()[]'"), seat(name)) for name in names]
    actions, seats = list(dict.fromkeys(action for action, _ in keys)), {k for _, k in keys if k is not None}
    if len(seats) == 2 and all(actions) and Counter(keys) == Counter(product(actions, seats)):
        return actions, [[keys.index((action, k)) for action in actions] for k in sorted(seats)]
    # Other players' names give no order, and cannot be told from a second part of the action.
    parts = _levels(names) or [part for name in names for part in re.split(r"[\s_/:(-]+", name.rstrip(")"))]
    levels = [parts[::2], parts[1::2]]
    if len(parts) != 2 * len(names) or len(names) < 4 or not (_levels(names) or set(others) in map(set, levels)):
        return None
    answers = {}
    for own, other in (levels, levels[::-1]):
        if come_in_twos(own):
            if reading.said(CELLS):
                return own[::2], [list(range(k, len(names), 2)) for k in (0, 1)]
            answers["pairs"] = f"if {other[0]} is the first player"
        if len(set(own)) == 2 and own == sorted(own, key=own.index) and other == 2 * other[: len(names) // 2]:
            answers["side-by-side" if body.is_transposed else "stacked"] = f"if {own[0]} is the first player"
    if answers or (2 in map(len, map(set, levels)) and len(names) == len(set(levels[0])) * len(set(levels[1]))):
        answers["zero-sum"] = "if both parts name the action"
        raise reading.doubt(f"{body.line(0)} is called {names[0]}, which may be an action and a player.", answers)
    return None


def _refuse_gaps(body: Grid, words: tuple[str, ...], reading: Reading) -> None:
    """Without labels, nothing shows that the rows on both sides of a gap belong to one matrix."""
    gaps = np.diff(body.rows)
    if len(set(gaps)) > 1:
        first = int((gaps > gaps.min()).argmax()) + 1
        answers = {"matrix": "for one matrix"} | ({words[0]: "for labels before it"} if first == 1 else {})
        raise reading.doubt(f"the gap before {body.line(first)} divides the payoffs into blocks.", answers)


def _is_summary(matrix: Exact) -> bool:
    """Whether the last row is the least, greatest, sum or mean of the others, or their probabilities."""
    rest, last = matrix[:-1], matrix[-1]
    if min(rest.shape) < 2:
        return False
    if all(0 < share < 1 for share in last) and sum(last) == 1 and not all(0 <= payoff <= 1 for payoff in rest.flat):
        return True
    return (
        any(all(of(line) == end for line, end in zip(rest.T, last, strict=True)) for of in (min, max, sum))
        or all(
            abs(sum(line) / len(line) - end) <= _ROUNDED_MEAN * min(max(line) - min(line), 5)
            for line, end in zip(rest.T, last, strict=True)
        )
    ) and not any(list(row) == list(last) for row in rest)


def _drops(body: Grid, lines: list[int], names: list[str], reading: Reading) -> bool:
    named = ", ".join(body.line(r) + f" ({names[r]})" * bool(names[r]) for r in lines)
    if not (said := reading.said(SUMMARIES)):
        answers = {"summaries": "to leave it out", "no-summaries": "to keep it as an action"}
        raise reading.doubt(f"{named} looks like a summary or a side note, such as a total or a seed.", answers)
    if said == "summaries":
        reading.notes.append(f"Left out as a summary: {named}.")
    return said == "summaries"
