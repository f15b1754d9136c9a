"""Arguments and options that several commands share."""

import inspect
import re
from collections.abc import Callable, Mapping
from contextvars import copy_context
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import nashcheck
from nashcheck.cli.status import status
from nashcheck.core.errors import InputError, quoted
from nashcheck.core.process_state import loading_progress

if TYPE_CHECKING:
    from nashcheck.games.base import AnyGame

GameArgument = Annotated[str, typer.Argument(metavar="GAME", help="A game file, or a name from `nashcheck list`.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Report = Annotated[Path | None, typer.Option(help="Also write a report: .html, .md, .pdf or .tex.")]
Export = Annotated[
    Path | None, typer.Option(metavar="FOLDER", help="Also write each figure (PDF, SVG, PNG) and table (CSV, LaTeX).")
]
Force = Annotated[bool, typer.Option("--force", help="Replace a file that nashcheck did not write.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Parameters of the game or the learner, as in a=1,b=2."),
]
OneLearner = Annotated[str, typer.Option(metavar="NAME", help="A name from `nashcheck list`, or file.py:Name.")]
Feedback = Annotated[str | None, typer.Option(metavar="expected|bandit", help="What a player sees of the payoffs.")]
Tolerance = Annotated[
    float | None,
    typer.Option(
        metavar="SHARE", help="Accept a gain by deviating under this share of what the actions in play change."
    ),
]
OnePopulation = Annotated[bool, typer.Option("--one-population", help="One population plays a symmetric game.")]
Steps = Annotated[float | None, typer.Option(metavar="N", help="Steps in a run. Default: longer while inconclusive.")]
Discount = Annotated[
    str | None, typer.Option(metavar="FACTOR", help="A factor such as 19/20, 1 for total reward, average, or a name.")
]
Horizon = Annotated[int | None, typer.Option(metavar="N", help="End play after this many steps.")]
Layout = Annotated[str | None, typer.Option(metavar="WORDS", help="How to read a table, as in stacked or long.")]
GapFrom = Annotated[
    str, typer.Option(metavar="worst|start", help="Measure gains by deviating from the worst state, or from the start.")
]
TimeLimit = Annotated[float | None, typer.Option(metavar="SECONDS", help="Stop after this long with what was found.")]


@dataclass(frozen=True)
class GivenGame:
    """GAME and the options that say how to read or change it. A command gets them all by taking `game: GivenGame`."""

    name: GameArgument
    discount: Discount = None
    horizon: Horizon = None
    memory: Annotated[
        int | None, typer.Option(metavar="N", help="Repeat a matrix game, with states for the last N joint actions.")
    ] = None
    assume: Annotated[
        list[str] | None, typer.Option(metavar="INEQUALITY", help="About the game's parameters; may be repeated.")
    ] = None
    layout: Layout = None

    def load(self, *, one_population: bool = False, settings: Mapping[str, object] | None = None) -> "AnyGame":
        options = {key: value for key, value in vars(self).items() if key != "name"}
        (context := copy_context()).run(loading_progress.set, status)
        with status.during("loading the game"):
            return context.run(nashcheck.load, self.name, **options, one_population=one_population, settings=settings)


def with_game_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command as typer must see it: with the fields of `GivenGame` in place of its own `game`."""
    own = dict(inspect.signature(command).parameters)
    if "game" not in own or own.pop("game").annotation is not GivenGame:
        return command

    @wraps(command)
    def expanded(**given: Any) -> None:
        command(GivenGame(**{field.name: given.pop(field.name) for field in fields(GivenGame)}), **given)

    game, *options = inspect.signature(GivenGame).parameters.values()
    every = [game, *own.values(), *options]
    vars(expanded)["__signature__"] = inspect.Signature(every)
    expanded.__annotations__ = {each.name: each.annotation for each in every}
    return expanded


def parse_settings(pairs: list[str] | None) -> dict[str, object]:
    settings: dict[str, object] = {}
    # A comma in brackets, or one that no name follows, belongs to the value, as in max(0.01, 1/k) or F=1,3,8.
    for pair in (pair for given in pairs or [] for pair in re.split(r",(?=\s*[\w.]+\s*=)(?![^(]*\))", given)):
        name, equals, value = (part.strip() for part in pair.partition("="))
        if not equals or name in settings:
            raise InputError(f"--set {quoted(pair)}: give each parameter once, as in --set alpha=0.5.")
        settings[name] = value
    return settings
