"""Curves against time: shares, NashConv of runs, and what a learner believes beside what is true."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nashcheck.core.arrays import Floats, Indices
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.reports.plots.canvas import (
    BLUE,
    COLOURS,
    GREEN,
    GREY,
    INK,
    ORANGE,
    ceiling,
    figure,
    grid,
    label,
    line_style,
)
from nashcheck.reports.plots.overlays import legend, liveliest, run_styles
from nashcheck.verify.commands.running import Verification
from nashcheck.verify.commands.simulation import Trajectory
from nashcheck.verify.equilibria.gap_function import GAPS
from nashcheck.verify.equilibria.solution import Solution
from nashcheck.verify.runs.runs import Curves
from nashcheck.verify.runs.verdicts import GAP_NAMES

_MOST_PANELS = 9


def band(
    axes: Axes,
    series: Sequence[tuple[Indices, Floats]],
    colour: str,
    name: str,
    floor: float = -np.inf,
    top: float | None = None,
) -> None:
    """The first run as a line, within the range of all. A run that overflowed counts for as long as it lasted."""
    steps = max((steps for steps, _ in series), key=len)
    top = top or ceiling(curve for _, curve in series)
    values = np.array([np.interp(steps, own, curve.clip(max(floor, -top), top), right=np.nan) for own, curve in series])
    shown = (steps > 0) & ~np.isnan(values).all(axis=0) if steps[-1] else steps >= 0
    steps, values = np.maximum(steps[shown], 1), values[:, shown]
    axes.fill_between(steps, np.nanmin(values, axis=0), np.nanmax(values, axis=0), color=colour, alpha=0.18, lw=0)
    axes.plot(steps, values[0], color=colour, lw=1.4, label=name)


def rounding_floor(result: Verification) -> float:
    return 1e-16 * max(result.worst.scales)


def nash_conv(result: Verification) -> Figure:
    canvas = figure()
    axes = canvas.add_subplot(xscale="log", yscale="log", xlabel="step", ylabel="NashConv")
    curves, floor = [run.curves for run in result.median_first], rounding_floor(result)
    top = ceiling(each for c in curves for each in (c.nash_conv, c.start_nash_conv, c.average_nash_conv))
    two_gaps = result.game.has_many_starts
    # The verdict's gap comes last, so that the other cannot cover it.
    for gap in sorted(GAPS, key=lambda gap: gap == result.gap) if two_gaps else [result.gap]:
        name = "last iterate" + f", {GAP_NAMES[gap]}" * two_gaps
        band(axes, [(c.steps, c.of(gap)) for c in curves], BLUE if gap == result.gap else GREY, name, floor, top)
    band(axes, [(c.steps, c.average_nash_conv) for c in curves], GREEN, "time average", floor, top)
    if joint := [(c.steps, c.joint_gap) for c in curves if c.joint_gap is not None]:
        band(
            axes,
            joint,
            ORANGE,
            f"joint play, from a {result.criteria.target_name}" + " (at most)" * result.criteria.is_bounded,
            floor,
        )
    axes.axvspan((result.experiment.first_step + result.steps) / 2, result.steps, color=GREY, alpha=0.15, lw=0)
    axes.grid(alpha=0.25)
    canvas.legend(loc="outside upper center", ncols=3)
    return canvas


def compared_nash_conv(results: Sequence[Verification], names: Sequence[str]) -> Figure:
    canvas = figure()
    axes = canvas.add_subplot(xscale="log", yscale="log", xlabel="step", ylabel="NashConv")
    top = ceiling(run.curves.of(result.gap) for result in results for run in result.runs)
    for result, name, colour in zip(results, names, cycle(COLOURS)):
        series = [(run.curves.steps, run.curves.of(result.gap)) for run in result.median_first]
        band(axes, series, colour, f"{label(name, 30)}, seed {result.typical.seed}", rounding_floor(result), top)
    axes.grid(alpha=0.25)
    canvas.legend(loc="outside upper center", ncols=3)
    return canvas


def td_error(curves: Sequence[Curves]) -> Figure:
    canvas = figure()
    axes = canvas.add_subplot(xscale="log", yscale="log", xlabel="step", ylabel="in the game's units")
    floor = 1e-8 * ceiling(curve.nash_conv for curve in curves)
    band(axes, [(c.steps, c.nash_conv) for c in curves], BLUE, "true NashConv", floor)
    errors = [(c.steps, abs(c.beliefs.td_error)) for c in curves if c.beliefs]
    band(axes, errors, ORANGE, "the learner's own total TD error |Δ|", floor)
    axes.grid(alpha=0.25)
    canvas.legend(loc="outside upper center", ncols=2)
    return canvas


def payoffs(game: StochasticGame, curves: Sequence[Curves], solution: Solution) -> Figure:
    canvas, players = figure(), game.players[:4]
    beliefs = [(curve.steps, curve.beliefs) for curve in curves if curve.beliefs]
    name = (
        "average reward"
        if game.criterion.averages
        else "total reward"
        if game.criterion.totals
        else "discounted payoff"
    )
    for k, player in enumerate(players):
        axes = canvas.add_subplot(1, len(players), k + 1, xlabel="step", ylabel=name, title=label(player))
        # The first estimates swing so widely that they would hide the rest.
        late = [(steps, own, steps >= steps[-1] / 100) for steps, own in beliefs]
        band(axes, [(steps[keep], own.payoffs[k, keep]) for steps, own, keep in late], BLUE, "true, of the policy")
        believed = [(steps[keep], own.believed[k, keep]) for steps, own, keep in late]
        band(axes, believed, ORANGE, "the learner's estimate")
        for found in solution.equilibria[:1]:
            axes.axhline(float(found.payoffs[k]), color=INK, lw=1, linestyle="--", label="at the equilibrium found")
        axes.grid(alpha=0.25)
    canvas.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return canvas


def shares(result: Trajectory, names: Mapping[int, str]) -> Figure:
    """One run has its shares in one panel, and several have a panel for each. `names` are the decision points'."""
    alone, points = len(result.runs) == 1, result.layout.points
    shown = liveliest(result, names, len(COLOURS) if alone else _MOST_PANELS)
    titles = [f"{label(names[k], 30)} plays {label(points[k].actions[action])}" for k, action in shown]
    frame = {"xlabel": "time" if result.flow else "step", "ylim": (-0.03, 1.03)}
    if alone:
        canvas = figure(6.5)
        axes = canvas.add_subplot(ylabel="share", **frame)
        for index, ((k, action), title) in enumerate(zip(shown, titles, strict=True)):
            axes.plot(result.steps, result.policies[k][:, action], label=title, **line_style(index))
        legend(canvas, list(axes.lines), "outside upper center")
    else:
        down, across = grid(len(shown), 3)
        canvas = figure(8.2 if across > 1 else 6.5, 2.7 * down)
        styles = run_styles(canvas, result, names)
        for index, ((k, action), title) in enumerate(zip(shown, titles, strict=True)):
            axes = canvas.add_subplot(down, across, index + 1, ylabel=fill(title, 30), **frame)
            for run, style in zip(result.runs, styles, strict=True):
                axes.plot(run.times, run.policies[k][:, action], **style)
    for axes in canvas.axes:
        axes.grid(alpha=0.25)
        axes.locator_params(axis="x", nbins=5)
    return canvas
