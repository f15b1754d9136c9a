"""The command that runs a learner and draws it, without any judgement."""

from typing import Annotated, Any

import typer

import nashcheck
from nashcheck.cli.options import (
    Export,
    Feedback,
    Force,
    GivenGame,
    Json,
    OneLearner,
    OnePopulation,
    Report,
    parse_settings,
)
from nashcheck.cli.output import Output
from nashcheck.cli.status import status


def simulate(
    game: GivenGame,
    learner: OneLearner,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="NAME=A,B,C", help="One or more values of the game's or the learner's parameter."
        ),
    ] = None,
    start: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PROFILE", help="Shares such as 0.2,0.5,0.7, or a profile's JSON or file. May be repeated."
        ),
    ] = None,
    flow: Annotated[
        bool, typer.Option("--flow", help="Integrate the differential equation, and take no steps.")
    ] = False,
    time: Annotated[str | None, typer.Option(metavar="T", help="How long the flow runs. Default: 100.")] = None,
    steps: Annotated[float | None, typer.Option(metavar="N", help="Steps of the update. Default: 100,000.")] = None,
    points: Annotated[int | None, typer.Option(metavar="N", help="Points to keep of each run. Default: 1,000.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Decides a random start, and every sample.")] = 0,
    feedback: Feedback = None,
    one_population: OnePopulation = False,
    json: Json = False,
    report: Report = None,
    export: Export = None,
    force: Force = False,
) -> None:
    """Run a learner or integrate its flow, from several starts and for several values, and draw the orbits."""
    given: dict[str, Any] = {"settings": parse_settings(settings), "starts": start, "flow": flow, "time": time}
    given |= {"steps": steps, "points": points, "seed": seed, "feedback": feedback, "one_population": one_population}
    with Output(json, report, force, [game.name, learner, *(start or ())], export=export) as output:
        loaded = game.load(one_population=one_population)
        result = nashcheck.simulate(loaded, learner, progress=status, **given)
        output.finish(result)
