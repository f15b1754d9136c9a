"""A column that says in words who won each match, as the first agent's share of the win."""

from dataclasses import replace

import numpy as np

from nashcheck.core.errors import InputError, quoted
from nashcheck.games.formats.tables.cells import DATE, Grid, counts
from nashcheck.games.formats.tables.long import OPPONENT, PAYOFF_WORD, WIN, words_of
from nashcheck.games.formats.tables.reading import ARRANGEMENTS, Reading
from nashcheck.games.formats.tables.records import FREQUENCY, from_records, rival_columns

_DRAWS = dict.fromkeys(("draw", "drawn", "tie", "tied"), "0.5")
_SHARES = {
    **dict.fromkeys(("true", "yes", "win", "won"), "1"),
    **dict.fromkeys(("false", "no", "loss", "lost"), "0"),
    **_DRAWS,
}
# Under the heading `result` or `outcome`. The last three are the notation of chess.
_RESULTS = {
    **dict.fromkeys(("win", "won", "w", "1-0"), "1"),
    **dict.fromkeys(("loss", "lose", "lost", "l", "0-1"), "0"),
    **dict.fromkeys((*_DRAWS, "d", "1/2-1/2", "½-½", "0.5-0.5"), "0.5"),
}


def with_wins_in_numbers(grid: Grid, reading: Reading) -> Grid:
    """Under a heading such as `win`, True is 1. Anywhere else it may be an action."""
    # A title and closing remarks have fewer cells than the header and the matches.
    filled = np.count_nonzero(grid.text != "", axis=1)
    if len(full := np.flatnonzero(filled > 1)) < 2:
        return grid
    header, end = int(np.argmax(filled >= min(3, filled.max()))), full[-1] + 1
    log, headings = grid[header:end, :], list(map(words_of, grid.text[header]))
    if grid.is_payoff[header].any() or len(log.rows) < 2:
        return grid
    roles = [heading.removesuffix(" name").removesuffix(" id") for heading in headings]
    if not (wins := from_records(log, roles, reading)):
        _refuse_tallies(log, headings)
        wins = _from_winners(log, roles, reading) if "winner" in roles else None
    if wins:
        reading.leave_out([*grid.text[:header].flat, *grid.text[end:].flat])
        return wins
    text, is_payoff, body = grid.text.copy(), grid.is_payoff.copy(), slice(header + 1, end)
    for c in (c for c, heading in enumerate(text[header]) if WIN.search(words_of(heading))):
        for r in range(header + 1, end):
            if share := _SHARES.get(text[r, c].lower()):
                text[r, c], is_payoff[r, c] = share, True
    # Beside columns of payoffs, a result in words only repeats them.
    has_scores = any(PAYOFF_WORD.search(words_of(each)) for each in text[header, is_payoff[body].any(axis=0)])
    # Beside just one other column of words, it holds the second player's actions, as in a bet against nature.
    is_second_player = np.count_nonzero((~is_payoff & (text != ""))[body].any(axis=0)) == 2
    for c in (c for c, heading in enumerate(headings) if heading in ("result", "outcome")):
        shares = [_RESULTS.get(cell.lower()) for cell in text[body, c]]
        if all(shares) and not has_scores and not is_second_player:
            _refuse_turned_seats(headings, set(text[body, c]))
            text[body, c], is_payoff[body, c] = shares, True
            reading.win_columns.add(int(grid.columns[c]))
            reading.notes.append(f"The column {text[header, c]} was read as the first agent's win, draw or loss.")
    return replace(grid, text=text, is_payoff=is_payoff)


def _refuse_tallies(grid: Grid, headings: list[str]) -> None:
    """A table of frequencies lists each result once, so without its counts every pair would look level."""
    body = grid.text[1:]
    results = (c for c, heading in enumerate(headings) if heading in ("win", "won", "winner", "result", "outcome"))
    if not any(not grid.is_payoff[1:, c].any() or set(body[:, c]) <= {"0", "0.0", "0.5", "1", "1.0"} for c in results):
        return
    for c in (c for c, heading in enumerate(headings) if FREQUENCY.fullmatch(heading)):
        times, others = body[:, c].tolist(), set(map(tuple, np.delete(body, c, axis=1)))
        if len(others) == len(times) and len(set(times)) > 1 and not counts(times) and len(headings) > 2:
            raise InputError(
                f"{quoted(grid.text[0, c])} may say how often each result occurred. Give a row for each match, or a "
                "table of win rates. If it means something else, remove that column."
            )


def _marks_draws(grid: Grid, c: int) -> bool:
    return not _DRAWS.keys().isdisjoint([*words_of(grid.text[0, c]).split(), *map(str.lower, grid.text[1:, c])])


def _refuse_turned_seats(headings: list[str], results: set[str]) -> None:
    """By custom, 1-0 is a win for white or for the home side, wherever its column stands."""
    for first, second in (("white", "black"), ("home", "away")):
        seats = [word for heading in headings for word in heading.split() if word in (first, second)]
        if seats[:1] == [second] and first in seats and results & {"1-0", "0-1"}:
            raise InputError(
                f"{second} stands before {first}, so 1-0 may be a win for either. Put the column of the side that it "
                "counts first before the other, or give a column named winner."
            )


def _from_winners(grid: Grid, headings: list[str], reading: Reading) -> Grid | None:
    """The columns of the two agents and of the share. None if this is no such log, or the layout asks for others."""
    won, (header, *rows) = headings.index("winner"), grid.text.tolist()
    asked = {word for word in reading.words if "=" in word}
    if asked - {f"payoffs={header[won]}", choice := f"payoffs={grid.columns[won] + 1}"}:
        return None
    is_an_action = header[won] in grid.text[1:, 0] or reading.said(ARRANGEMENTS) not in (None, "long")
    if is_an_action or not (seats := _seats(grid, headings, won)):
        return None
    others = [c for c in range(len(header)) if c not in (*seats, won)]
    scores = [str(grid.columns[c] + 1) for c in others if PAYOFF_WORD.search(headings[c]) and grid.is_payoff[1, c]]
    if scores and not asked:
        by_scores = f"actions={'+'.join(str(grid.columns[c] + 1) for c in seats)},payoffs={'+'.join(scores[:2])}"
        raise reading.doubt("there are both winners and scores.", {choice: "for wins", by_scores: "for the scores"})
    for c in (c for c in others if won in seats and _marks_draws(grid, c)):
        raise InputError(f"{quoted(header[c])} marks draws. Give each agent a column, and write draw under winner.")
    reading.leave_out_columns(header[c] or grid.T.line(c) for c in others)
    names = ["agent", "opponent"] if won in seats else [header[c] for c in seats]
    text = [[*names, header[won]]]
    reading.is_seatless = won in seats
    for r, row in enumerate(rows, 1):
        first, second = (row[c] for c in seats)
        by_name = {first: "0.5"} if first == second else {first: "1", second: "0"}
        if not (share := ({names[0]: "1", names[1]: "0"} | by_name).get(row[won]) or _DRAWS.get(row[won].lower())):
            found = quoted(row[won]) if row[won] else "empty"
            raise InputError(
                f"the winner in {grid.cell(r, won)} is {found}. Write {quoted(first)}, {quoted(second)} or draw, or "
                "give a column named win, with 1 where the first agent won and 0 where it lost."
            )
        text.append([first, second, share])
    is_payoff = np.zeros((len(text), 3), dtype=bool)
    is_payoff[1:, 2] = True
    reading.win_columns.add(int(grid.columns[won]))
    return replace(grid[:, [*seats, won]], text=np.array(text, dtype=object), is_payoff=is_payoff)


def _seats(grid: Grid, headings: list[str], won: int) -> list[int] | None:
    """The two columns that name winners. Failing those, the only two that have words and share some."""
    if "loser" in headings:
        seats = [won, headings.index("loser")]
        # Numbers name agents, such as checkpoints, unless the rows have labels, as those of a matrix do.
        has_labels = not (0 in seats or grid.is_payoff[1, 0] or DATE.match(grid.text[1, 0]))
        return None if has_labels and grid.is_payoff[1:, seats].any() else seats
    header, body, others = grid.text[0], grid.text[1:], [c for c in range(len(headings)) if c != won]
    worded = [c for c in others if not grid.is_payoff[1:, c].any()]
    winning = [c for c in others if header[c] and ((body[:, c] == body[:, won]) | (body[:, won] == header[c])).any()]
    # Numbers may match by chance, so they are agents only if each winner is one of the two.
    is_sure = (
        set(winning) <= set(worded) or (body[:, winning] == body[:, [won]]).any(axis=1)[grid.is_payoff[1:, won]].all()
    )
    seats = winning if len(winning) == 2 and is_sure else rival_columns(grid, others)
    return sorted(seats, key=lambda c: bool(OPPONENT.search(headings[c]))) if len(seats) == 2 else None
