"""The commands that judge learners."""

from typing import Annotated, Any

import typer

import nashcheck
from nashcheck.cli.options import Discount, GameArgument, Json, OnePopulation, Report, Settings, Steps, parse_settings
from nashcheck.cli.output import finish, progress_line


def verify(
    game: GameArgument,
    learner: Annotated[list[str], typer.Option(metavar="NAME", help="From `nashcheck list`; repeat it to compare.")],
    settings: Settings = None,
    steps: Steps = None,
    seeds: Annotated[int, typer.Option(metavar="N", help="How many runs, with seeds from 0.")] = 20,
    seed: Annotated[list[int] | None, typer.Option(metavar="N", help="Run this seed alone; may be repeated.")] = None,
    feedback: Annotated[str | None, typer.Option(metavar="expected|bandit", help="What a player sees.")] = None,
    one_population: OnePopulation = False,
    tolerance: Annotated[float | None, typer.Option(help="Accept NashConv under this share of the range.")] = None,
    discount: Discount = None,
    json: Json = False,
    report: Report = None,
) -> None:
    """Run a learner from random starts, and say whether it reaches a Nash equilibrium."""
    options: dict[str, Any] = {"settings": parse_settings(settings), "steps": steps, "seeds": seed or seeds}
    options |= {"feedback": feedback, "one_population": one_population, "tolerance": tolerance}
    loaded = nashcheck.load(game, discount=discount)
    with progress_line() as progress:
        if len(learner) > 1:
            result: Any = nashcheck.compare(loaded, learner, progress=progress, **options)
        else:
            result = nashcheck.verify(loaded, learner[0], progress=progress, **options)
    finish(result, result.verdict == "converges", json, report)
