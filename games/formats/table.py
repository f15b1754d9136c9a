"""Games as people lay them out in a spreadsheet or a DataFrame.

A table is read when one reading fits. Where two do, it is refused with the `--layout` of each.
"""

from dataclasses import replace

import numpy as np

from nashcheck.core.errors import InputError
from nashcheck.core.files import PathLike
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.cells import Grid, is_payoff
from nashcheck.games.formats.long_table import read_long
from nashcheck.games.formats.reading import CELLS, FORMULAS, Reading
from nashcheck.games.formats.sheets import DataFrame, Sheet, frame_sheet, is_workbook, read_sheet
from nashcheck.games.formats.wide_table import Table, read_wide
from nashcheck.games.names import action_names, player_names
from nashcheck.games.normal_form import Game

_NAMES_SHOWN = 6


def read_table(source: PathLike | DataFrame, layout: str | None, one_population: bool) -> AnyGame:
    reading = Reading.of(layout, one_population)
    if isinstance(source, DataFrame):
        sheet, reading.implied = frame_sheet(source)
    else:
        sheet = read_sheet(source, is_payoff)
    fresh = replace(reading, words=list(reading.words), notes=[])
    if reading.said(FORMULAS):
        return _with_formulas(source, sheet, fresh, None)
    try:
        return _with_numbers(sheet, reading)
    except InputError as error:
        return _with_formulas(source, sheet, fresh, error)


def _with_formulas(source: PathLike | DataFrame, sheet: Sheet, reading: Reading, refusal: InputError | None) -> AnyGame:
    """`refusal` is why it is no table of numbers. It stands, unless this is plainly a table of expressions."""
    from nashcheck.games.formats.formula_table import FormulaTable, delimiter_of  # It loads sympy.
    from nashcheck.games.parametric import ParametricGame

    reader = FormulaTable(reading)
    try:
        if not (isinstance(source, DataFrame) or is_workbook(source)):
            sheet = read_sheet(source, is_payoff, delimiter_of)
        table = reader.read(sheet)
    except InputError:
        if refusal and not (reader.is_convincing and reader.calculated):
            raise refusal from None
        raise
    if refusal and not reader.is_convincing:
        hint = (
            f" If {next(iter(reader.parameters))} is a parameter, give --layout expressions."
            if reader.parameters
            else ""
        )
        raise InputError(f"{refusal}{hint}") from None
    table = _with_all_players(table, reading)
    parameters = reader.parameters
    kind = "positive" if reading.said(FORMULAS) == "positive" else "any real number (--layout positive narrows that)"
    notes = [
        _summary(table),
        *reading.notes,
        *[f"Each of {', '.join(parameters)} is taken to be {kind}."] * bool(parameters),
    ]
    game = ParametricGame(
        table.payoffs,
        parameters,
        nonzero=reader.divisors,
        players=table.players,
        actions=table.actions,
        title=table.title,
        notes=notes,
    )
    vars(game)["source_options"] = reading.options
    return game.at({})


def _with_numbers(sheet: Sheet, reading: Reading) -> Game:
    grid = Grid.of(sheet).trimmed()
    if not grid.numeric.any():
        raise InputError(
            "no payoffs were found. Write one row for each action, with cells such as (3, 1) or single numbers, "
            "separated by commas, semicolons or tabs."
        )
    table = read_long(grid, reading) or read_wide(grid, reading)
    if all(number.denominator == 1 and number.numerator.bit_length() < 50 for number in table.payoffs.flat):
        whole = np.fromiter((number.numerator for number in table.payoffs.flat), np.int64)  # Far quicker from here on.
        table = replace(table, payoffs=whole.reshape(table.payoffs.shape))
    table = _with_all_players(table, reading)
    notes = dict.fromkeys([_summary(table), *reading.notes])
    game = Game(table.payoffs, players=table.players, actions=table.actions, title=table.title, notes=notes)
    vars(game)["source_options"] = reading.options
    return game


def _with_all_players(table: Table, reading: Reading) -> Table:
    if len(table.payoffs) > 1:
        if (said := reading.said(CELLS)) not in (None, "pairs"):
            raise InputError(
                f"the layout {said} is for single numbers, and each player has a payoff here. Leave it out."
            )
        return table
    (matrix,), (rows, columns) = table.payoffs, table.actions
    if reading.one_population and not reading.said(CELLS) and len(rows) == len(columns):
        reading.words.append("symmetric")
    if reading.said(CELLS) != "symmetric":
        if any(rows) and rows == columns and not reading.said(CELLS) and len(set((matrix + matrix.T).flat)) > 1:
            reading.notes.append("If both players are paid by this matrix, give --layout symmetric.")
        elif len(columns) == 2 * len(rows) and not any(columns):
            reading.notes.append("If each two neighbouring numbers are one cell's payoffs, write them as (3, 1).")
        meaning = f"zero-sum (the first player gets each number, and the second loses it), from {table.description}"
        return replace(table, payoffs=np.array([matrix, -matrix]), description=meaning)
    if len(rows) != len(columns):
        raise InputError(f"a symmetric game needs a square matrix, and this one is {len(rows)}x{len(columns)}.")
    if rows != columns and len(set(rows)) == len(rows) and set(rows) == set(columns):
        matrix, columns = matrix[:, [columns.index(name) for name in rows]], rows
    elif rows != columns and set(rows) & set(columns) - {""}:
        raise InputError("in a symmetric game the rows and the columns are the same actions. Give them the same names.")
    actions = [rows if any(rows) else columns, columns if any(columns) else rows]
    meaning = f"the symmetric game (A, Aᵀ), from {table.description}"
    return replace(table, payoffs=np.array([matrix, matrix.T]), actions=actions, description=meaning)


def _summary(table: Table) -> str:
    shape = table.payoffs.shape[1:]
    players, actions = player_names(table.players, len(shape)), action_names("actions", table.actions, shape)
    shown = (names if len(names) <= _NAMES_SHOWN else (*names[:3], "...", names[-1]) for names in actions)
    listed = "; ".join(f"{player}: {', '.join(names)}" for player, names in zip(players, shown, strict=True))
    return f"The table was read as {table.description}. It is {'x'.join(map(str, shape))}, with {listed}."
