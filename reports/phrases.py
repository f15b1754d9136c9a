"""Numbers, strategies and provenance in words, for every view."""

import platform
import shlex
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from importlib.metadata import version

from nashcheck.core.words import number, numbers
from nashcheck.games.base import AnyGame
from nashcheck.games.stochastic import StochasticGame
from nashcheck.reports.document import Block, Code, Section, Table

MOST_ROWS = 100
_MOST_ACTIONS = 12


def strategy(actions: Sequence[str], probabilities: Sequence[Fraction | float], *, named: bool = False) -> str:
    """Actions that have only numbers for names are left out, unless `named`."""
    played = [(name, p) for name, p in zip(actions, probabilities, strict=True) if p > 0]
    if not named and len(actions) <= _MOST_ACTIONS and all(name.isdigit() for name in actions):
        return f"({numbers(probabilities)})"
    if len(played) == 1:
        return played[0][0]
    text = ", ".join(f"{name}: {number(p)}" for name, p in played[:_MOST_ACTIONS])
    return text if len(played) <= _MOST_ACTIONS else f"{text}, and {len(played) - _MOST_ACTIONS} more"


def limited(header: Sequence[str], rows: Iterable[Sequence[str]], total: int) -> Table:
    caption = f"The first {MOST_ROWS} of {total:,}; --json gives them all." if total > MOST_ROWS else ""
    return Table(header, [row for _, row in zip(range(MOST_ROWS), rows, strict=False)], caption)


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
    source = [] if game is None else [game.source or "game.json"]
    if isinstance(game, StochasticGame) and game.rediscounted and game.source:
        source += ["--discount", str(game.discount)]
    blocks: list[Block] = [Code(shlex.join(["nashcheck", command, *source, *arguments]))]
    if game is not None and not game.source:
        blocks.append('The game was built in Python: write it out first with nashcheck.save(game, "game.json").')
    packages = ("nashcheck", "numpy", "scipy", "numba", "sympy", "cvxpy", "python-flint")
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    blocks += [*more, f"Versions: {versions}, Python {platform.python_version()}."]
    return Section("Reproduce this", blocks, in_terminal=False)
