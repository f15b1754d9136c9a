"""The commands that judge a learner on one game, by its runs and by its flow."""

from pathlib import Path
from typing import Annotated, Any

import typer

import nashcheck
from nashcheck.cli.options import (
    Export,
    Feedback,
    Force,
    GapFrom,
    GivenGame,
    Json,
    OneLearner,
    OnePopulation,
    Report,
    Settings,
    Steps,
    TimeLimit,
    Tolerance,
    parse_settings,
)
from nashcheck.cli.output import Output
from nashcheck.cli.status import status
from nashcheck.core.errors import InputError
from nashcheck.core.results import Result

Vary = Annotated[str | None, typer.Option(metavar="NAME=LOW..HIGH", help="Trace the bifurcations over a parameter.")]


def verify(
    game: GivenGame,
    learner: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="From `nashcheck list`, or file.py:Name. Repeat to compare."),
    ] = None,
    trajectory: Annotated[Path | None, typer.Option(help="Judge this logged run: .json(l), .csv or .npz.")] = None,
    settings: Settings = None,
    steps: Steps = None,
    seeds: Annotated[
        int | None, typer.Option(metavar="N", help="How many runs, with seeds from 0: 20, or fewer in a large game.")
    ] = None,
    seed: Annotated[list[int] | None, typer.Option(metavar="N", help="Run this seed alone; may be repeated.")] = None,
    feedback: Feedback = None,
    one_population: OnePopulation = False,
    epsilon: Annotated[
        float | None, typer.Option(metavar="E", help="Accept a NashConv up to this, in the game's own units.")
    ] = None,
    tolerance: Tolerance = None,
    target: Annotated[
        str, typer.Option(metavar="nash|logit|correlated|coarse", help="The equilibrium to reach.")
    ] = "nash",
    gap: GapFrom = "worst",
    certificate: Annotated[Path | None, typer.Option(help="Write the proved limits, for `recheck`.")] = None,
    json: Json = False,
    report: Report = None,
    export: Export = None,
    force: Force = False,
) -> None:
    """Run a learner from random starts, and say whether it reaches a Nash equilibrium."""
    from nashcheck.verify.commands.running import Interruption  # It loads numba.

    given: dict[str, Any] = {"settings": parse_settings(settings), "steps": steps, "seeds": seed or seeds}
    given |= {"gap": gap, "epsilon": epsilon}
    given |= {"feedback": feedback, "one_population": one_population, "tolerance": tolerance, "target": target}
    loaded = game.load(one_population=one_population)
    with Output(json, report, force, [game.name, trajectory, *(learner or ())], certificate, export=export) as output:
        try:
            if learner and len(learner) > 1 and trajectory is None:
                if certificate:
                    raise InputError("a certificate is written for one learner. Name one, or leave out --certificate.")
                result: Result = nashcheck.compare(loaded, learner, progress=status, **given)
            else:
                given |= {"trajectory": trajectory, "certificate": certificate, "force": force}
                result = found = nashcheck.verify(loaded, learner[0] if learner else None, progress=status, **given)
                if certificate and not found.claims:
                    output.notes.append(f"No limit was proved, so {certificate} was not written.")
        except Interruption as stop:
            result = stop.result
            if certificate:
                output.notes.append(f"The runs were interrupted, so {certificate} was not written.")
        output.finish(result)


def stability(
    game: GivenGame,
    learner: OneLearner,
    settings: Settings = None,
    one_population: OnePopulation = False,
    update: Annotated[bool, typer.Option("--update", help="Analyse the discrete update, for every step.")] = False,
    vary: Vary = None,
    time_limit: TimeLimit = None,
    certificate: Annotated[Path | None, typer.Option(help="Write the proofs, for `recheck`.")] = None,
    json: Json = False,
    report: Report = None,
    export: Export = None,
    force: Force = False,
) -> None:
    """Prove for which parameters each rest point is stable: under the ODE, or the discrete update."""
    with Output(json, report, force, [game.name, learner], certificate, export=export) as output:
        loaded = game.load(one_population=one_population)
        result = nashcheck.stability(
            loaded,
            learner,
            settings=parse_settings(settings),
            one_population=one_population,
            time_limit=time_limit,
            certificate=certificate,
            force=force,
            update=update,
            vary=vary,
            progress=status,
        )
        if certificate and not result.claims:
            output.notes.append(f"No result has a certificate, so {certificate} was not written.")
        output.finish(result)


def tune(
    game: GivenGame,
    learner: OneLearner,
    settings: Settings = None,
    one_population: OnePopulation = False,
    json: Json = False,
    report: Report = None,
    export: Export = None,
    force: Force = False,
) -> None:
    """Choose alpha and beta for the fastest convergence, prove them stable, and confirm it by simulation."""
    with Output(json, report, force, [game.name, learner], export=export) as output:
        loaded = game.load(one_population=one_population)
        result = nashcheck.tune(
            loaded, learner, settings=parse_settings(settings), one_population=one_population, progress=status
        )
        output.finish(result)
