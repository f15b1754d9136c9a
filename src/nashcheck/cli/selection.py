"""The commands that say which actions or agents selection favours."""

from typing import TYPE_CHECKING, Annotated, cast

import typer

import nashcheck
from nashcheck.cli.options import Export, Force, GivenGame, Json, Report, Settings, parse_settings
from nashcheck.cli.output import Output
from nashcheck.cli.status import status

if TYPE_CHECKING:
    from nashcheck.verify.commands.selection.moran import Fitness

Population = Annotated[int, typer.Option(metavar="N", help="The size of the population.")]


def moran(
    game: GivenGame,
    population: Population = 100,
    intensity: Annotated[str, typer.Option(metavar="W", help="The intensity of selection.")] = "1/10",
    fitness: Annotated[
        str, typer.Option(metavar="exponential|linear", help="exp(W × payoff), or 1 - W + W × payoff.")
    ] = "exponential",
    settings: Settings = None,
    json: Json = False,
    report: Report = None,
    export: Export = None,
    force: Force = False,
) -> None:
    """Give fixation probabilities in a finite population, and each action's long-run share under rare mutation."""
    with Output(json, report, force, [game.name], export=export) as output:
        loaded = game.load(one_population=True, settings=parse_settings(settings))
        result = nashcheck.moran(
            loaded, population=population, intensity=intensity, fitness=cast("Fitness", fitness), progress=status
        )
        output.finish(result)


def rank(
    game: GivenGame,
    seed: Annotated[int, typer.Option(metavar="N", help="Of the bootstrap, for single matches.")] = 0,
    confidence: Annotated[float, typer.Option(metavar="SHARE", help="Of the intervals and the regret bound.")] = 0.95,
    score_range: Annotated[
        tuple[float, float] | None, typer.Option(metavar="LOW HIGH", help="Of any one match, for the regret bound.")
    ] = None,
    population: Population = 50,
    intensity: Annotated[
        str | None, typer.Option(metavar="ALPHA", help="Of alpha-rank. Default: the limit of strong selection.")
    ] = None,
    settings: Settings = None,
    json: Json = False,
    report: Report = None,
    export: Export = None,
    force: Force = False,
) -> None:
    """Rank agents by the maximum-entropy equilibrium, by Nash averages and by alpha-rank."""
    with Output(json, report, force, [game.name], export=export) as output:
        loaded = game.load(settings=parse_settings(settings))
        result = nashcheck.rank(
            loaded,
            seed=seed,
            confidence=confidence,
            score_range=score_range,
            population=population,
            intensity=intensity,
            progress=status,
        )
        output.finish(result)
