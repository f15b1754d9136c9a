"""Tables with a row for each joint action: match results and tidy data frames."""

import math
import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from nashcheck.core import limits
from nashcheck.core.arrays import Exact
from nashcheck.core.errors import InputError, quoted, unknown
from nashcheck.core.words import count
from nashcheck.games.formats.tables.cells import DATE, Grid, counts, is_symbolic, read_payoffs
from nashcheck.games.formats.tables.margins import NOTES, seat
from nashcheck.games.formats.tables.reading import ARRANGEMENTS, CELLS, HEADER, Reading
from nashcheck.games.formats.tables.tournaments import tabulated
from nashcheck.games.formats.tables.wide import PayoffTable
from nashcheck.games.normal.matches import nearly_cancel

PAYOFF_WORD = re.compile(
    r"\b(payoff|pay|score|reward|return|util|utility|u|win|won|value|result|profit|fitness|point)s?\b"
)
_EXTRA_WORD = re.compile(
    r"^(unnamed 0|n|count|(n |num )?(seed|episode|run|trial|round|game|match|iter|iteration|step|rep|repeat)(e?s)?"
    r"( id| no| number)?|id|index|date|time|timestamp|year|duration)?$|\b(seed|std|stdev|stderr|sd|se|sem|ci)\b"
)
WIN = re.compile(r"\b(wins?|won)\b")
OPPONENT = re.compile(r"\b(opp|vs|against)")
_STATISTIC = re.compile(r"\b(diff\w*|per|total|sum|mean|avg|average|median|max|min|cum\w*|norm\w*|rate|var|margin)\b")


def words_of(heading: str) -> str:
    """`rowScore_1` is `row score 1`."""
    return " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+|[^\W\d_]+", heading)).lower()


@dataclass(frozen=True)
class _Column:
    index: int
    number: int
    name: str
    cells: list[str]
    is_numeric: bool

    @property
    def words(self) -> str:
        return words_of(self.name)

    @property
    def payoff_word(self) -> str:
        return match[1] if self.is_numeric and (match := PAYOFF_WORD.search(self.words)) else ""

    @property
    def repeats(self) -> bool:
        return len(set(self.cells)) < len(self.cells)

    def __str__(self) -> str:
        return self.name or f"column {self.number}"


def read_long(grid: Grid, reading: Reading) -> PayoffTable | None:
    """None if the table is not a long one."""
    chosen = reading.win_columns or any("=" in word or word == "round-robin" for word in reading.words)
    said = reading.said(ARRANGEMENTS) or ("long" if chosen else None)
    if said not in (None, "long") or (not said and len(grid.columns) > 5 * limits.PLAYERS):
        return None
    header, body, title = _split(grid, reading)
    filled = (body.text != "").sum(axis=0)
    numeric = (2 * body.is_payoff.sum(axis=0) > filled) | (filled == 0)
    columns = [
        _Column(c, body.columns[c] + 1, header[c], body.text[:, c].tolist(), numeric[c]) for c in range(len(header))
    ]
    live = _without_extras(columns)
    if not said and not _looks_long(live, reading):
        return None
    keys, values = _roles(columns, live, reading)
    for key in keys:
        if "" in key.cells:
            raise InputError(f"{body.cell(key.cells.index(''), key.index)} is empty. Name the action.")
        if key.name in key.cells and not key.is_numeric and not reading.said(HEADER):
            question = f"the header has the action {quoted(key.name)}, so it may be a row without payoffs."
            raise reading.doubt(f"{question} Fill them in if so.", {"header": "for a header"})
    cells = body[:, [value.index for value in values]]
    numbers = read_payoffs(cells, reading, len(keys) if len(values) == 1 else 1)
    rows = np.moveaxis(numbers, 1, 0).reshape(len(body.rows), -1).tolist()
    if len(rows[0]) != len(keys) and (len(rows[0]), len(keys)) != (1, 2):
        raise InputError(
            f"the actions seem to be in {', '.join(map(str, keys))}, but a row has {count(len(rows[0]), 'payoff')}. "
            "Give one for each player, or name the columns, as in --layout actions=1+2,payoffs=4."
        )
    outside = grid.text[~np.isin(grid.rows, body.rows)]
    if sum(all(row[column.index] for column in keys + values) for row in outside) > any(header) + bool(title):
        raise InputError(f"there are several headers above {body.line(0)}, or rows without payoffs. Keep one header.")
    reading.leave_out(text for text in outside[bool(title) :].flat if text not in header)
    reading.leave_out_columns(str(column) for column in columns if column not in keys + values)
    is_named_win = WIN.search(values[0].words) or values[0].words == "winner"
    is_named_win = is_named_win or values[0].number - 1 in reading.win_columns
    is_one_number = len(rows[0]) == 1 and not reading.parse_formula
    are_wins = bool(is_named_win) and is_one_number and all(0 <= share <= 1 for share in set(numbers.flat))
    joints = list(zip(*(key.cells for key in keys), strict=True))
    reading.is_seatless |= sorted(key.words.partition(" ")[0] for key in keys) == ["loser", "winner"]
    actions, payoffs, matches = tabulated(list(map(str, keys)), joints, rows, reading, are_wins=are_wins)
    is_settled = are_wins or reading.said(CELLS) or reading.one_population
    if len(payoffs) == 1 and actions[0] == actions[1] and not is_settled:
        _refuse_general_sum(payoffs[0], keys, reading)
    roles = f"actions in {', '.join(map(str, keys))} and payoffs in {', '.join(map(str, values))}"
    description = f"a row for each joint action, with {roles}"
    return PayoffTable(payoffs, [cells], actions, [key.name for key in keys], title, description, matches)


def _split(grid: Grid, reading: Reading) -> tuple[list[str], Grid, str]:
    """The header, the rows under it without closing remarks, and the title."""
    top, last = int(grid.is_payoff.any(axis=1).argmax()), np.flatnonzero(grid.is_payoff.any(axis=0))[-1]
    first, said = list(filter(None, grid.text[top])), reading.said(HEADER)
    above = np.flatnonzero((grid.text[:top, last] != "") & ((grid.text[:top] != "").sum(axis=1) > 1)).tolist()
    if not above and (said == "header" or (not said and len(first) > 2 and counts(first, (0,)))):
        above = [top]
    while len(above) > 1 and any(map(np.isin, grid.text[above[-1], :2], grid.text[top:, :2].T)):  # Mistyped payoffs.
        above.pop()
    start = above[-1] + 1 if above else top
    end = max([start, *(np.flatnonzero((grid.text != "").sum(axis=1) > 1)[-1:] + 1)])
    header = grid.text[start - 1].tolist() if above else [""] * len(grid.columns)
    title = ", ".join(filter(None, grid.text[0])) if start > bool(above) else ""
    return header, grid[start:end, :], title


def _without_extras(columns: list[_Column]) -> list[_Column]:
    has_header = any(column.name for column in columns)

    def is_extra(column: _Column) -> bool:
        if not any(column.cells):
            return not (column.cells and column.payoff_word)
        if DATE.match(column.cells[0]) or column.words == "date" or NOTES.fullmatch(column.words):
            return True
        if column.index == 0 and len(column.cells) > 3 and counts(column.cells) and not column.payoff_word:
            return True
        return has_header and column.is_numeric and bool(_EXTRA_WORD.search(column.words))

    def may_hold_payoffs(column: _Column) -> bool:
        if column.name and _EXTRA_WORD.search(column.words):
            return False
        has_amounts = any(re.search(r"(?<![\w:])[0-9]++(?!:)", text) for text in column.cells)
        cues = [has_amounts, len(set(column.cells)) > 1, bool(PAYOFF_WORD.search(column.words))]
        return sum(cues) > 1 or all(map(is_symbolic, column.cells))

    live = [column for column in columns if not is_extra(column)]
    # Words that never change, or never repeat, are no player's actions if two other columns can be.
    varied = [column for column in live if not column.is_numeric and 1 < len(set(column.cells)) < len(column.cells)]
    return [c for c in live if c.is_numeric or c in varied or may_hold_payoffs(c)] if len(varied) > 1 else live


def _looks_long(live: list[_Column], reading: Reading) -> bool:
    worded = [column for column in live if not column.is_numeric and all(column.cells)]
    repeating = [column for column in worded if column.repeats]
    named, others = [c for c in live if c.payoff_word], [c for c in live if not c.payoff_word]
    if len(live) < 3 or len(live[0].cells) < 2:
        return False
    if len(worded) > 1 and repeating and len({bool(column.name) for column in live}) == 1:
        # Two stacked matrices, with the player's name beside each row, look much the same.
        is_stacked = {c.name for c in live if c.is_numeric} in [set(column.cells) for column in worded[:2]]
        is_by_player = any(column.words in ("player", "payoff", "matrix") for column in worded[:2]) and len(live) > 3
        if named or not (is_stacked or is_by_player):
            return True
    elif named and len(others) > 1 and all(c.name for c in live) and (len(worded) > 1 or others[0].repeats):
        return True
    elif worded != repeating or not _is_product(live[: max(2, len(live) // 2)], len(live)):
        return False
    is_alternating = len(worded) > 1 and (worded[1].words == "player" or seat(worded[1].cells[0]) is not None)
    is_halved = len(worded) > 1 and not is_alternating
    answers = {"long": "for that", "stacked" if is_halved else "matrix": "if every number is a payoff"}
    raise reading.doubt("the first columns may name actions, with a row for each joint action.", answers)


def _is_product(keys: list[_Column], width: int) -> bool:
    """Whether the columns run through the combinations of their values, in a way that payoffs hardly would."""
    seen, sizes = Counter(zip(*(key.cells for key in keys), strict=True)), [len(set(key.cells)) for key in keys]
    if min(sizes) < 2 or 2 * len(seen) < math.prod(sizes) or not all(all(key.cells) for key in keys):
        return False
    is_even = len(set(seen.values())) == 1 and (len(seen) == math.prod(sizes) or len(seen) > 4)
    return is_even or seen.total() >= 2 * width


def _roles(columns: list[_Column], live: list[_Column], reading: Reading) -> tuple[list[_Column], list[_Column]]:
    """The columns of actions, and those of payoffs in the players' order."""
    known = {str(column.number): column for column in columns} | {c.name: c for c in columns if c.name}
    given = {role: names.split("+") for role, _, names in (word.partition("=") for word in reading.words) if names}
    for name in (name for names in given.values() for name in names if name not in known):
        raise unknown("column", name, known)
    keys, values = ([known[name] for name in given.get(role, ())] for role in ("actions", "payoffs"))
    rest = sorted((c for c in live if c not in keys + values), key=lambda c: (c.is_numeric, bool(c.payoff_word)))
    if not keys:
        worded = sum(not column.is_numeric for column in rest)
        keys = sorted(rest[: max(2, worded, len(values) or len(rest) // 2)], key=lambda column: column.index)
        if len(keys) == 2 and len(values or rest[2:]) == 1:  # A single score is not the opponent's.
            keys.sort(key=lambda key: bool(OPPONENT.search(key.words)))
    if len(keys) < 2 or len(keys) > limits.PLAYERS or len({c.index for c in keys + values}) < len(keys + values):
        raise InputError(f"a long table has a column of actions for each of 2 to {limits.PLAYERS} players.")
    if values:
        return keys, values
    values = [column for column in rest if column not in keys]
    if not values or not all(value.is_numeric for value in values):
        raise InputError("a long table needs columns of payoffs. Name them, as in --layout actions=1+2,payoffs=3+4.")
    is_sure = (
        len(values) in (1, len(keys))
        and _are_alike(values, keys)
        and not any(key.payoff_word for key in keys)
        and (bool(values[0].payoff_word) or (values[0].index > keys[-1].index and not _has_seeds(keys, values)))
    )
    if not is_sure:
        worded_keys = [key for key in keys if not key.is_numeric]
        keys = worded_keys if len(worded_keys) > 1 else keys
        likely = [value for value in values if value.payoff_word] or values
        choices = [likely[-len(keys) :], sorted(values, key=lambda value: value.index)[-len(keys) :]]
        if any(value.payoff_word for value in values):
            choices = [choice for choice in choices if _are_alike(choice, keys)]
        answers = {}
        for choice in choices + [[value] for value in likely[-4:] if len(keys) == 2]:
            layout = (
                f"actions={'+'.join(str(c.number) for c in keys)},payoffs={'+'.join(str(c.number) for c in choice)}"
            )
            is_tournament = (
                len(choice) == 1 and OPPONENT.search(keys[1].words) and set(keys[0].cells) == set(keys[1].cells)
            )
            answers[layout + ",symmetric" * bool(is_tournament and not reading.said(CELLS))] = (
                f"for payoffs in {', '.join(map(str, choice))}"
            )
        answers = answers or {"actions=1+2+3,payoffs=4+5+6": "with the numbers of your columns"}
        raise reading.doubt("it is not clear which columns hold the actions and the payoffs.", answers)
    return keys, _in_players_order(keys, values)


def _are_alike(values: list[_Column], keys: list[_Column]) -> bool:
    """Whether the names fit one measure for each player, as `score` with `score per turn` or `turns` does not."""
    if len({(value.payoff_word, *_STATISTIC.findall(value.words)) for value in values}) > 1:
        return False
    words = [{word[:3] for word in value.words.split()} for value in values]
    of_keys = {word[:3] for key in keys for word in key.words.split()}
    return (
        bool(values[0].payoff_word or set.intersection(*words))
        or not any(OPPONENT.search(key.words) for key in keys)
        or all(not value.name or is_symbolic(value.name) for value in values)
        or any(own & of_keys for own in words)
    )


def _has_seeds(keys: list[_Column], values: list[_Column]) -> bool:
    """Whether one of several columns merely numbers the repeats of each joint action."""
    joint = list(zip(*(key.cells for key in keys), strict=True))
    return len(values) > 1 and any(
        len(set(zip(joint, value.cells, strict=True))) == len(joint) > len(set(joint))
        and len(set(value.cells)) in (len(joint), max(Counter(joint).values()))
        and all(map(str.isdigit, value.cells))
        for value in values
    )


def _in_players_order(keys: list[_Column], values: list[_Column]) -> list[_Column]:
    """`u2, u1` go by their numbers, and `opp_score` goes with `opponent`."""
    if len({re.sub("[0-9]", "", value.name) for value in values}) == 1:
        values = sorted(values, key=lambda value: (len(value.name), value.name))
    stems = [{word[:3] for word in key.words.split()} for key in keys]
    owned = {}
    for value in values:
        # What follows `vs` names the other side, and `result` is not short for `responder`.
        own, *rivals = re.split(r"\b(?:vs|versus|against|over)\b", PAYOFF_WORD.sub("", value.words))
        mine, theirs = ({word[:3] for word in text.split()} for text in (own, " ".join(rivals)))
        shared = [len(stem & mine) - len(stem & theirs) for stem in stems]
        if shared.count(max(shared)) == 1:
            owned[shared.index(max(shared))] = value
    if len(values) == 1:
        if 1 in owned and len(keys) == 2:
            keys.reverse()  # The single score is the first player's.
        return values
    others = (value for value in values if value not in owned.values())
    return [owned.get(k) or next(others) for k in range(len(keys))]


def _refuse_general_sum(scores: Exact, keys: list[_Column], reading: Reading) -> None:
    """When both seats have the same actions, the opponent's payoff may be in the reverse row."""
    totals = scores + scores.T
    if reading.parse_formula:
        is_doubtful = len(set(totals.flat)) > 1
    else:
        is_doubtful = not nearly_cancel(scores) and (
            scores.min() >= 0 or any(OPPONENT.search(key.words) for key in keys)
        )
    if is_doubtful:
        answers = {"zero-sum": "if the opponent loses it", "symmetric": "if the opponent's is in the reverse row"}
        raise reading.doubt("there is one score, and those of a pairing and its reverse do not cancel.", answers)
