"""Games with parameters, in nashcheck's own JSON: a form's usual keys, and those that declare the parameters."""

from collections.abc import Callable
from functools import cache

import sympy

from nashcheck.games.base import AnyGame
from nashcheck.games.entries import Slot, entry
from nashcheck.games.formats.json.text import FormulaReader, Headed, Json, JsonObject, Schema, number_to_json, validated
from nashcheck.games.forms import part_of
from nashcheck.games.parametric.family import GameFamily, refuse_many_formulas
from nashcheck.games.parametric.game import ParametricGame
from nashcheck.games.parametric.parameters import Parameter, declared_parameters, read_formula, relation_text

# The first holds matrix games with parameters. The second adds assumptions, and parameters in the other forms.
_MATRIX_FORMAT, _FORMAT = 2, 3


class _Declarations(Schema):
    formats = (1, _MATRIX_FORMAT, _FORMAT)
    format: int = _FORMAT
    parameters: dict[str, object]
    nonzero: list[str] | None = None
    assume: str | list[str] | None = None


class _Parametric(_Declarations, Headed):
    players: list[str] | None = None
    actions: list[list[str]] | None = None
    payoffs: list[object]


def parametric_from_json(data: object) -> AnyGame:
    file = validated(_Parametric, data)
    game = ParametricGame(
        file.payoffs,
        file.parameters,
        nonzero=file.nonzero or (),
        assume=file.assume or (),
        players=file.players,
        actions=file.actions,
        **file.labels(),
    )
    return game if game.parameters else game.at({})


def family_from_json(data: JsonObject, reader: Callable[[object, FormulaReader], AnyGame]) -> AnyGame:
    """`reader` is the form's own, and is told how to read a formula."""
    own = {key: value for key, value in data.items() if key.lower() in _Declarations.model_fields}
    file = validated(_Declarations, own)
    known, divisors = declared_parameters(file.parameters), list[object](file.nonzero or ())

    @cache
    def read(cell: object) -> Slot:
        refuse_many_formulas(read.cache_info().currsize)
        formula = read_formula(cell, known)
        divisors.extend(formula.divisors)
        return entry(formula.value)

    formulas = reader({key: value for key, value in data.items() if key not in own}, read)
    game = GameFamily(formulas, known, nonzero=divisors, assume=file.assume or ())
    return game if game.parameters else game.at({})


def family_to_json(game: GameFamily[AnyGame]) -> JsonObject:
    # A bound includes its end, so a symbol that was made negative or nonzero needs a word more.
    signed = [p.symbol for p in game.declared.values() if p.symbol.is_zero is False and not p.symbol.is_positive]
    nonzero: list[sympy.Expr] = [*game.nonzero, *signed]
    *labels, body = part_of(game.formulas, "writer")(game.formulas).items()
    return {
        **dict(labels),
        "format": _MATRIX_FORMAT if isinstance(game, ParametricGame) and not game.assumed else _FORMAT,
        "parameters": {name: _declaration(parameter) for name, parameter in game.declared.items()},
        **({"nonzero": list(map(str, nonzero))} if nonzero else {}),
        **({"assume": list(map(relation_text, game.assumed))} if game.assumed else {}),
        **dict([body]),
    }


def _declaration(parameter: Parameter) -> Json:
    bounds = (parameter.low, parameter.high)
    if parameter.low == 0 and parameter.high is None and parameter.symbol.is_positive:
        return "positive"
    return "real" if bounds == (None, None) else [None if bound is None else number_to_json(bound) for bound in bounds]
