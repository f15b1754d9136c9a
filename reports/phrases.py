"""Numbers, strategies and provenance in words, for every view."""

import math
import platform
import shlex
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import islice

import numpy as np

from nashcheck.core.numbers import decimal_text, exact_text
from nashcheck.core.words import joined, number, numbers, phrase
from nashcheck.games.base import AnyGame
from nashcheck.games.entries import is_formula
from nashcheck.games.formats.json.text import Json
from nashcheck.games.layout import Probabilities
from nashcheck.reports.document import Block, Code, Section, Table, TableName
from nashcheck.verify.certificates.equilibrium import Equilibrium

MOST_ROWS = 100
_SAMPLE_ROWS = 5
_MOST_ACTIONS = 12


def strategy(
    actions: Sequence[str], probabilities: Sequence[Fraction | float], *, named: bool = False, separator: str = ", "
) -> str:
    """Actions that have only numbers for names are left out, unless `named`."""
    played = [(name, p) for name, p in zip(actions, probabilities, strict=True) if is_formula(p) or p > 0]
    chances = dict(zip(actions, probabilities, strict=True))
    if not named and len(actions) <= _MOST_ACTIONS and all(name.isdigit() for name in actions):
        return phrase(chances, "(", numbers(probabilities), ")")
    if len(played) == 1:
        return phrase(chances, played[0][0])
    shown = [phrase(p, name, ": ", number(p)) for name, p in played[:_MOST_ACTIONS]]
    more = [f"and {len(played) - _MOST_ACTIONS} more"] * (len(played) > _MOST_ACTIONS)
    return joined(separator, [*shown, *more], chances)


def strategies(game: AnyGame, profile: Probabilities) -> list[str]:
    """One for each decision point."""
    return list(map(strategy, (point.actions for point in game.layout.points), game.layout.strategies(profile)))


def guarantee(found: Equilibrium) -> str:
    if found.kind == "exact":
        return "exact"
    within = "" if found.radius is None else f"a true equilibrium is within {decimal_text(found.radius)}, and "
    return f"{found.kind}: {within}nobody gains more than {decimal_text(found.gap)} by deviating"


def least_precise(equilibria: Iterable[Equilibrium]) -> list[Block]:
    """A sentence, unless all are exact."""
    rounded = (found for found in equilibria if found.kind in ("enclosed", "bounded") and found.gap)
    worst = max(rounded, key=lambda e: (e.kind == "bounded", e.gap), default=None)
    return [f"The least precise is {guarantee(worst)}."] if worst else []


def kind_of(found: Equilibrium) -> str:
    return found.kind + ", a sample" * bool(found.sample)


def marks(equilibria: Sequence[Equilibrium], *names: str) -> dict[str, list[str]]:
    """A column for each of these properties that is decided for any of the equilibria."""
    words = {True: "yes", False: "no", None: "undecided"}
    columns = {name: [words[getattr(found, name.lower().replace(" ", "_"))] for found in equilibria] for name in names}
    return {name: column for name, column in columns.items() if set(column) - {"undecided"}}


def jsonable(value: object) -> Json:
    """Exact numbers and formulas become text, and so do floats that JSON lacks."""
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, Mapping):
        return {str(key): jsonable(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return list(map(jsonable, value))
    if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return exact_text(value) if isinstance(value, Fraction) else str(value)


def limited(
    header: Sequence[str],
    rows: Iterable[Sequence[str]],
    total: int,
    name: TableName = "table",
    caption: str = "",
    *,
    brief: bool = False,
) -> Table:
    """With `brief`, the terminal has only a sample of a table that is cut short anyway."""

    def captioned(shown: int) -> str:
        cut = f"{caption}. " * bool(caption) + f"The first {shown} of {total:,}; --json gives them all."
        return cut if total > shown else caption

    rest = iter(rows)
    first = list(islice(rest, MOST_ROWS))
    sample = Table(header, first[:_SAMPLE_ROWS], captioned(_SAMPLE_ROWS)) if brief and total > MOST_ROWS else None
    return Table(header, first, captioned(MOST_ROWS), name=name, rest=rest, sample=sample)


def title(game: AnyGame) -> str:
    return game.title or game.source or "Untitled game"


def setting_arguments(settings: Mapping[str, object]) -> list[str]:
    return [word for name, value in settings.items() for word in ("--set", f"{name}={value}")]


def learner_arguments(
    learner: str, settings: Mapping[str, object], *, feedback: str | None = None, one_population: bool = False
) -> list[str]:
    words = ["--learner", learner, *setting_arguments(settings)]
    return words + (["--feedback", feedback] if feedback else []) + ["--one-population"] * one_population


def reproduction(command: str, game: AnyGame | None, arguments: Sequence[str] = (), *more: Block) -> Section:
    source = [] if game is None else [game.source, *game.source_options] if game.source else ["game.json"]
    words = [*source, *arguments]
    blocks: list[Block] = [Code(shlex.join(["nashcheck", command, *words]))]
    if game is not None and not game.source:
        blocks.append('The game was built in Python: write it out first with nashcheck.save(game, "game.json").')
    return Section("Reproduce this", lambda: [*blocks, *more, _versions()], in_terminal=False, inputs=words)


def _versions() -> str:
    from importlib.metadata import version  # It is slow, and the terminal shows no versions.

    packages = ("nashcheck", "numpy", "scipy", "numba", "sympy", "cvxpy", "python-flint")
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    return f"Versions: {versions}, Python {platform.python_version()}."
