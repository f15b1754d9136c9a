"""A profile whose probabilities may be formulas in the game's parameters."""

import os
import re
from collections.abc import Mapping
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import sympy

from nashcheck.core.errors import InputError, quoted, unknown
from nashcheck.core.files import read_text
from nashcheck.core.numbers import NUMBER
from nashcheck.games.base import AnyGame
from nashcheck.games.entries import Slot, chance_entries
from nashcheck.games.formats.json.text import parse_json
from nashcheck.games.formats.policies.checkpoints import choice_matters, point_name
from nashcheck.games.formats.policies.reading import written_policies
from nashcheck.games.layout import pure
from nashcheck.games.parametric.expressions import parse_formula
from nashcheck.games.parametric.family import GameFamily

# A string of JSON, or else what stands bare between its marks.
_ENTRY = re.compile(r'("(?:\\.|[^"\\])*")|[^][{},:"\s][^][{},:"]*')


def formula_strategies(game: AnyGame, source: object) -> list[tuple[Slot, ...]] | None:
    """One for each decision point, or None if the source has no formula. A parameter that was set has its value."""
    is_typed = isinstance(source, str) and source.lstrip()[:1] in ("[", "{")
    if is_typed or (isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".json"):
        text = str(source) if is_typed else read_text(str(source))
        source = parse_json(_ENTRY.sub(lambda entry: entry[1] or f'"{entry[0].strip()}"', text))
    if not (isinstance(source, Mapping | list | tuple) and _has_formula(source)):
        return None
    given, *others = written_policies(game.formulas if isinstance(game, GameFamily) else game, source).given
    if others:
        raise InputError("this holds several checkpoints, where one policy is needed. Give the one that you mean.")
    strategies = []
    for point, matters, own in zip(game.layout.points, choice_matters(game), pairwise(game.layout.starts), strict=True):
        row = [_read(game, p) for p in given[slice(*own)]] if matters else pure(0, len(point.actions))
        strategies.append(chance_entries(point_name(game, point), row))
    return strategies


def _has_formula(data: object) -> bool:
    if isinstance(data, Mapping | list | tuple):
        return any(map(_has_formula, data.values() if isinstance(data, Mapping) else data))
    return not NUMBER.fullmatch(data) if isinstance(data, str) else bool(getattr(data, "free_symbols", None))


def _read(game: AnyGame, entry: object) -> object:
    if not _has_formula(entry):
        return entry
    settings = dict(word.split("=") for option, word in pairwise(game.source_options) if option == "--set")
    free = {name: own.symbol for name, own in game.parameters.items()} if isinstance(game, GameFamily) else {}

    def symbol(name: str) -> sympy.Symbol:
        if name not in free and name not in settings:
            raise unknown("parameter in the profile", name, [*free, *settings])
        return free.get(name) or sympy.Symbol(name)

    values = {sympy.Symbol(name): sympy.Rational(Fraction(value)) for name, value in settings.items()}
    formula = parse_formula(str(entry), symbol).value.xreplace(values)
    if formula.has(sympy.zoo, sympy.nan):
        raise InputError(f"the probability {quoted(str(entry))} divides by zero at these values. Choose others.")
    return formula
