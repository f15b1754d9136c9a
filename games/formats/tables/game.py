"""Games as people lay them out in a spreadsheet or a DataFrame.

There is one reader: a sheet becomes a grid, its layout is found, and its cells are read, as numbers or else as
formulas. A table is read when one reading fits. Where two do, it is refused with the `--layout` of each.
"""

import copy
import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from nashcheck.core import limits
from nashcheck.core.errors import InputError
from nashcheck.core.files import PathLike, read_text
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.tables.cells import Grid, is_number, is_symbolic
from nashcheck.games.formats.tables.long import read_long
from nashcheck.games.formats.tables.printed import printed_sheet
from nashcheck.games.formats.tables.reading import CELLS, FORMULAS, LabelsOrFormulasError, Reading
from nashcheck.games.formats.tables.sheets import DataFrame, Sheet, frame_sheet, is_workbook, read_sheet, text_sheet
from nashcheck.games.formats.tables.wide import PayoffTable, read_wide, without_sizes
from nashcheck.games.formats.tables.wins import with_wins_in_numbers
from nashcheck.games.names import action_names, player_names
from nashcheck.games.normal.game import Game

_NAMES_SHOWN = 6


def read_table(source: PathLike | DataFrame, layout: str | None, one_population: bool) -> AnyGame:
    reading = Reading.of(layout, one_population)
    sheet = _sheet(source, is_number, reading)
    if reading.said(FORMULAS):
        return _with_formulas(source, sheet, reading, None)
    in_numbers = copy.deepcopy(reading)
    grid = with_wins_in_numbers(Grid.of(sheet).trimmed(), in_numbers)
    try:
        return _with_numbers(grid, in_numbers)
    except LabelsOrFormulasError:
        raise
    except InputError as refusal:
        return _with_formulas(source, sheet, reading, refusal)


def _sheet(source: PathLike | DataFrame, is_value: Callable[[str], bool], reading: Reading) -> Sheet:
    if isinstance(source, DataFrame):
        cells, reading.implied = frame_sheet(source)
        return cells
    if is_workbook(source):
        return read_sheet(source, is_value)
    text = read_text(source)
    if sheet := printed_sheet(text):
        return sheet
    if "# " in text:  # The numbers in a comment are no payoffs, so it is kept in one cell.
        text = re.sub(r'(?m)^# [^"\n]*\b[0-9][^"\n]*$', r'"\g<0>"', text)
    return text_sheet(text, is_value)


def _laid_out(grid: Grid, reading: Reading) -> PayoffTable:
    if not grid.is_payoff.any():
        raise InputError(
            "no payoffs were found. Write one row for each action, with cells such as (3, 1) or single numbers, "
            "separated by commas, semicolons or tabs."
        )
    grid = without_sizes(grid, reading)
    return read_long(grid, reading) or read_wide(grid, reading)


def _with_numbers(grid: Grid, reading: Reading) -> Game:
    table = _laid_out(grid, reading)
    if all(number.denominator == 1 and number.numerator.bit_length() < 50 for number in table.payoffs.flat):
        whole = np.fromiter((number.numerator for number in table.payoffs.flat), np.int64)  # Far quicker from here on.
        table = replace(table, payoffs=whole.reshape(table.payoffs.shape))
    table = _with_all_players(table, reading)
    notes = dict.fromkeys([_summary(table), *reading.notes])
    game = Game(table.payoffs, players=table.players, actions=table.actions, title=table.title, notes=notes)
    vars(game)["source_options"] = reading.options
    return game.estimated_from(table.matches) if table.matches else game


def _with_formulas(source: PathLike | DataFrame, sheet: Sheet, reading: Reading, refusal: InputError | None) -> AnyGame:
    """`refusal` is why it is no table of numbers. It stands, unless this is plainly a table of expressions."""
    if sum(map(len, sheet.lines.values())) > limits.FORMULAS:
        raise refusal or InputError(
            f"a table of expressions is limited to {limits.FORMULAS:,} cells. Use a smaller one."
        )
    # These load sympy.
    from nashcheck.games.formats.tables.formula_cells import Formulas, has_arithmetic, is_convincing, with_formulas
    from nashcheck.games.parametric.game import ParametricGame

    formulas = Formulas("positive" if reading.said(FORMULAS) == "positive" else "real")
    reading.parse_formula = formulas.parse
    grid = Grid.of(_sheet(source, is_symbolic, reading)).trimmed()
    has_only_symbols = not grid.is_payoff.any() and grid.where(is_symbolic).any()
    grid = with_formulas(grid, reading) if grid.text.size else grid
    names = [text for text in grid.text[1:, 1:][grid.is_payoff[1:, 1:]] if text.isidentifier() and is_symbolic(text)]
    try:
        table = _laid_out(grid, reading)
    except InputError as error:
        if refusal and not (has_arithmetic(grid) or has_only_symbols):
            is_another_cause = str(error) != str(refusal) and "actions=" not in str(refusal)
            raise _with_hint(refusal, names if is_another_cause else []) from None
        raise
    parameters = list(formulas.parameters)
    if refusal and not is_convincing(table.bodies, table.actions):
        has_heading = grid.text[0, 0] in parameters and not is_symbolic(grid.text[0, 0])
        raise _with_hint(refusal, [] if has_heading else parameters)
    formulas.refuse_run_together()
    table = _with_all_players(table, reading)
    if parameters:
        kind = "positive" if formulas.kind == "positive" else "any real number (--layout positive narrows that)"
        reading.notes.append(f"Each of {', '.join(parameters)} is taken to be {kind}.")
    game = ParametricGame(
        table.payoffs,
        formulas.parameters,
        nonzero=formulas.divisors,
        players=table.players,
        actions=table.actions,
        title=table.title,
        notes=dict.fromkeys([_summary(table), *reading.notes]),
    )
    vars(game)["source_options"] = reading.options
    return game.at({})


def _with_hint(refusal: InputError, names: list[str]) -> InputError:
    # Neither nan nor an agent such as a2c is a parameter.
    names = [name for name in names if not is_number(name) and "round-robin" not in str(refusal)]
    return InputError(f"{refusal} If {names[0]} is a parameter, give --layout expressions.") if names else refusal


def _with_all_players(table: PayoffTable, reading: Reading) -> PayoffTable:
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


def _summary(table: PayoffTable) -> str:
    shape = table.payoffs.shape[1:]
    players, actions = player_names(table.players, len(shape)), action_names("actions", table.actions, shape)
    shown = (names if len(names) <= _NAMES_SHOWN else (*names[:3], "...", names[-1]) for names in actions)
    listed = "; ".join(f"{player}: {', '.join(names)}" for player, names in zip(players, shown, strict=True))
    return f"The table was read as {table.description}. It is {'x'.join(map(str, shape))}, with {listed}."
