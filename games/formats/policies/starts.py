"""The start of a run, in the short forms that people write: "0.2,0.5,0.7", or "0.5,0.3,0.2; 0.1,0.2,0.7"."""

import os
import re
from collections.abc import Sequence
from itertools import accumulate, pairwise

from nashcheck.core.arrays import Floats, is_list
from nashcheck.core.errors import InputError, quoted
from nashcheck.core.numbers import NUMBER, exact_at
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.json.text import parse_json
from nashcheck.games.layout import Layout
from nashcheck.games.stochastic.named_strategies import named_policy, strategy_names


def learning_points(layout: Layout, one_population: bool) -> list[int]:
    """The decision points that have a choice and a policy of their own."""
    return [k for k, count in enumerate(layout.sizes[: 1 if one_population else None]) if count > 1]


def read_start(game: AnyGame, start: object, one_population: bool) -> Floats:
    """A flat profile, from a profile, its JSON or its file, or from one row of numbers as `_spread` takes it."""
    layout = game.layout
    start = named_policy(game, names)[0] if (names := strategy_names(start, game.players)) else start
    start = _from_text(game, start) if isinstance(start, str | os.PathLike) else start
    start = [start] if isinstance(start, int | float) else start
    if is_list(start) and len(start) and not any(map(is_list, start)):
        start = _spread(layout, list(start), one_population)
    elif one_population and is_list(start) and len(start) == 1:
        start = [start[0]] * len(layout.points)
    profile = game.profile(start)
    if one_population and len(set(layout.strategies(profile))) > 1:
        raise InputError("start: one population shares one strategy. Give just one.")
    return layout.flat(profile)


def start_notes(game: AnyGame, start: object) -> list[str]:
    """What a strategy's name was taken to mean."""
    return [named_policy(game, names)[1]] if (names := strategy_names(start, game.players)) else []


def _from_text(game: AnyGame, text: "str | os.PathLike[str]") -> object:
    if isinstance(text, str):
        if text.lstrip().startswith(("[", "{")):
            return parse_json(text, bare_fractions="/" in text)
        rows = [re.split(r"\s*,\s*|\s+", row.strip("() ")) for row in text.split(";")]
        if all(NUMBER.fullmatch(word) for row in rows for word in row):
            return rows if len(rows) > 1 else rows[0]
        if not os.path.splitext(text)[1][1:].isalpha() and re.search(r"[,;]", text):
            raise InputError(f"start: {quoted(text)} is neither numbers, such as 0.2,0.5, nor a profile's file.")
    from nashcheck.games.formats.policies.reading import load_profile

    return load_profile(game, text)


def _spread(layout: Layout, numbers: Sequence[object], one_population: bool) -> object:
    """A profile from every probability in turn, or from all but the last of each population."""
    points = learning_points(layout, one_population)
    sizes = [layout.sizes[k] for k in points]
    if len(numbers) not in (sum(sizes), sum(sizes) - len(sizes)):
        short = "the first action's share in each" if set(sizes) == {2} else "without the last action of each"
        raise InputError(
            f"start: give {sum(sizes)} probabilities, for each population's actions in turn, or "
            f"{sum(sizes) - len(sizes)}: {short}. This has {len(numbers)}."
        )
    is_short = len(numbers) < sum(sizes)
    rows = [numbers[low:high] for low, high in pairwise(accumulate((size - is_short for size in sizes), initial=0))]
    if is_short:
        shares = [[exact_at("start", share) for share in row] for row in rows]
        if any(min(row) < 0 or sum(row) > 1 for row in shares):
            raise InputError("start: a population's shares must not be negative, nor come to more than 1.")
        rows = [[*row, 1 - sum(row)] for row in shares]
    own = dict(zip(points, rows, strict=True))
    return layout.nest([own.get(0 if one_population else k, [1]) for k in range(len(layout.points))])
