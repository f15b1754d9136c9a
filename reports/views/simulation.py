"""The result of `simulate`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from json import dumps
from typing import Any

import numpy as np

from nashcheck.core.errors import InputError
from nashcheck.core.numbers import exact
from nashcheck.core.words import Cell, joined, number, whole
from nashcheck.games.formats.json.text import JsonObject
from nashcheck.games.formats.policies.starts import learning_points
from nashcheck.learners.trajectories import SimulatedRun
from nashcheck.reports.document import Block, Document, Section, Table, plot
from nashcheck.reports.phrases import jsonable, learner_arguments, limited, reproduction, strategy, title
from nashcheck.verify.commands.simulation import Trajectory

# A row of the table of runs shows so many decision points.
_MOST_POINTS = 4
_NOT_JUDGED = "Whether play converges is not judged here: verify and stability do that."
_JOINED = " Straight lines join the steps that were kept; --points keeps more."
_SHARES = "Shares against time. In a large game, those that move most."
_ORBITS = "Orbits from their starts (open marks) to their ends (filled). In a large game, of the shares that move most."


def _point_name(result: Trajectory, k: int) -> str:
    point = result.layout.points[k]
    player = "the population" if result.one_population else result.game.players[point.player]
    return player if point.place is None else f"{player} at {point.place}"


def _policy(actions: Sequence[str], policy: Sequence[float]) -> str:
    """Of two actions, the first says all."""
    return number(policy[0]) if len(actions) == 2 else strategy(actions, policy)


def _runs(result: Trajectory, points: Sequence[int]) -> Table:
    layout, shown = result.layout, points[:_MOST_POINTS]
    names = [_point_name(result, k) + f": {layout.points[k].actions[0]}" * (layout.sizes[k] == 2) for k in shown]

    def row(index: int, run: SimulatedRun) -> list[str]:
        ends = ([_policy(layout.points[k].actions, run.policies[k][j].tolist()) for j in (0, -1)] for k in shown)
        ending = f"at {run.times[-1]:,.10g}: {run.failure}" if run.failure else ""
        cells = [whole(index), *(str(run.settings[name]) for name in result.varied)]
        return cells + [joined(" → ", pair) for pair in ends] + [ending] * (not result.holds)

    caption = "Shares at the start → at the end" + f", for {len(shown)} of {len(points):,} decision points" * (
        len(shown) < len(points)
    )
    header = ["run", *result.varied, *names, *["ended early"] * (not result.holds)]
    return limited(header, (row(*each) for each in enumerate(result.runs, 1)), len(result.runs), "runs", caption)


def _arguments(result: Trajectory) -> list[str]:
    options: dict[str, Any] = dict(result.options)
    settings = {name: ",".join(map(str, values)) for name, values in options.pop("settings").items()}
    words = learner_arguments(result.learner, settings, one_population=result.one_population) + ["--flow"] * result.flow
    for start in options.pop("starts"):
        words += ["--start", start if isinstance(start, str) else dumps(jsonable(start))]
    return words + [word for name, value in options.items() if value is not None for word in (f"--{name}", str(value))]


def document(result: Trajectory) -> Document:
    game, first = result.game, result.runs[0]
    points = learning_points(result.layout, result.one_population)
    names = {k: _point_name(result, k) for k in points}
    # Without several values, a note has those of the game.
    fixed = {**(first.settings if result.varied else {}), **first.parameters}
    # A default may go with the game's payoffs, and so change with them.
    moving = [
        name for name in fixed if any(run.parameters.get(name) != first.parameters.get(name) for run in result.runs)
    ]
    values = [f"{name} = {value}" for name, value in fixed.items() if name not in (*result.varied, *moving)]
    about = [f"With {'; '.join(values)}."] * bool(values)
    about += [f"The default {name} changes with the payoffs." for name in moving if name not in result.varied]
    about += [f"The start is random, from seed {result.options['seed']}; --start sets it."] * (
        not result.options["starts"]
    )
    runs = (replace(run, times=run.detail[0], policies=run.detail[1]) if run.detail else run for run in result.runs)
    drawn, shares = replace(result, runs=tuple(runs)), _SHARES + _JOINED * (not result.flow)
    figures: list[Block] = [plot("curves.shares", shares, drawn, names)] * bool(points)
    if len(points) > 1 or any(result.layout.sizes[k] > 2 for k in points):
        figures.append(plot("portrait.orbits", _ORBITS + _JOINED * (not result.flow), drawn, names))
    sections = [
        Section("Runs", [_runs(result, points), *[" ".join(about)] * bool(about)]),
        Section("Figures", figures, in_terminal=False),
        reproduction("simulate", game, _arguments(result)),
    ]
    return Document(
        f"{result.learner} on {title(game)}",
        "simulated" if result.holds else "unfinished",
        "good" if result.holds else "bad",
        f"{result.reason} {_NOT_JUDGED}",
        sections,
        result.notes,
    )


def data(result: Trajectory) -> list[Table]:
    """A row for each run and time, and a column for each action."""
    layout, names = result.layout, list(result.runs[0].settings)
    points = learning_points(layout, result.one_population)

    def rows() -> Iterator[list[str]]:
        for index, run in enumerate(result.runs, 1):
            own = [whole(index), whole(run.start + 1), *(_setting(run.settings[name]) for name in names)]
            for time, *shares in zip(run.times.tolist(), *(run.policies[k].tolist() for k in points), strict=True):
                yield [*own, number(time), *(number(share) for policy in shares for share in policy)]

    actions = [f"{_point_name(result, k)}: {action}" for k in points for action in layout.points[k].actions]
    header = ["run", "start", *names, "time" if result.flow else "step", *actions]
    return [Table(header, [], name="trajectories", rest=rows())]


def _setting(value: object) -> str:
    """As a number, unless it is none, as a schedule of steps is not."""
    try:
        return Cell(str(value), exact(value))
    except InputError:
        return str(value)


def json(result: Trajectory) -> JsonObject:
    layout = result.layout
    runs = [
        {
            "settings": jsonable(run.settings),
            "parameters": dict(run.parameters),
            "start": run.start,
            "times": run.times.tolist(),
            "profiles": list(map(layout.listed, np.hstack(run.policies))),
            "average": layout.listed(np.concatenate(run.average)),
            "failure": run.failure,
        }
        for run in result.runs
    ]
    subject = "flow" if result.flow else "update"
    return {"subject": subject, "basis": "observed", "runs": runs, "notes": list(result.notes)}
