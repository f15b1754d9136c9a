"""The result of `rank`."""

from dataclasses import fields

from nashcheck.core.words import joined, number
from nashcheck.games.formats.json.text import JsonObject
from nashcheck.reports.document import Block, Document, Section, plot
from nashcheck.reports.phrases import jsonable, limited, reproduction, title
from nashcheck.reports.views import game as game_view
from nashcheck.verify.commands.selection.ranking import Ranking, Standings

_AVERAGES = "A Nash average is what an agent earns against the equilibrium, less what the equilibrium earns."
_MOST_DRAWN = 30


def _standings(result: Ranking, side: Standings, player: str) -> list[Block]:
    interval = f"{100 * result.confidence:g}% interval"
    columns = {
        "equilibrium": side.nash and list(map(number, side.nash)),
        interval: side.intervals and [joined(" to ", map(number, ends)) for ends in side.intervals],
        "Nash average": side.nash_averages and list(map(number, side.nash_averages)),
        "alpha-rank": side.alpha_rank and list(map(number, side.alpha_rank)),
    }
    shown = {heading: column for heading, column in columns.items() if column}
    rows = ([side.agents[agent], *(column[agent] for column in shown.values())] for agent in side.order)
    caption = "From the best agent down" + f", to the first {_MOST_DRAWN}" * (len(side.agents) > _MOST_DRAWN)
    caption += f". Each line is the bootstrap's {interval}." if side.intervals else "."
    figure = plot("ranking.ranking", caption, side, side.order[:_MOST_DRAWN])
    return [figure, limited([player, *shown], rows, len(side.agents), "ranking")]


def document(result: Ranking) -> Document:
    game, sections = result.game, []
    for side, player in zip(filter(None, [result, result.opponents]), game.players, strict=False):
        heading = player if result.opponents else "agent"
        sections.append(
            Section(f"Ranking: {player}" if result.opponents else "Ranking", _standings(result, side, heading))
        )
    selection = "in the limit of strong selection" if result.intensity is None else f"at α = {number(result.intensity)}"
    populations = "two populations" if result.opponents else "one population"
    remarks = [_AVERAGES] * bool(result.nash)
    remarks += [f"Each interval is the bootstrap's for one agent, with seed {result.seed}."] * bool(result.intervals)
    remarks += [f"Alpha-rank is for {populations} of {result.population:,}, {selection}."] * bool(result.alpha_rank)
    options = {name: getattr(result, name) for name in ("seed", "confidence", "population", "intensity")}
    arguments = [word for name, value in options.items() if value is not None for word in (f"--{name}", str(value))]
    if result.score_range and not result.is_range_seen:
        arguments += ["--score-range", *map(str, result.score_range)]
    sections += [Section("Method", [" ".join(remarks)]), game_view.section(game), reproduction("rank", game, arguments)]
    return Document(title(game), "ranked", "good", result.reason, sections, (*game.notes, *result.notes))


def json(result: Ranking) -> JsonObject:
    def standings(side: Standings) -> JsonObject:
        return {each.name: jsonable(getattr(side, each.name)) for each in fields(Standings)}

    names = ("equilibrium", "population", "intensity", "confidence", "seed", "regret_bound", "score_range")
    return {
        **standings(result),
        "opponents": standings(result.opponents) if result.opponents else None,
        **{name: jsonable(getattr(result, name)) for name in names},
        "notes": [*result.game.notes, *result.notes],
    }
