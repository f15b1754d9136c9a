"""Runs on the simplex, with the equilibria marked."""

from collections.abc import Sequence
from fractions import Fraction
from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from mpltern.ternary import TernaryAxes  # Importing it registers the projection.

from nashcheck.core.arrays import Floats
from nashcheck.games.base import AnyGame
from nashcheck.reports.plots.canvas import BLUE, COLOURS, GREY, INK, ORANGE, STAR, figure, label
from nashcheck.verify.equilibria.solution import Solution
from nashcheck.verify.equilibria.two_players.components import nash_subsets
from nashcheck.verify.runs.runs import Curves

_MOST_PANELS = 6
_MOST_MARKS = 60


def trajectories(game: AnyGame, curves: Sequence[Curves], solution: Solution, one_population: bool) -> Figure:
    """The last of `curves` is that of the worst run."""
    panels, worst = simplex_panels(game, one_population), curves[-1]
    canvas = figure(height=3.6 * -(-len(panels) // 3))
    for index, rows in enumerate(panels):
        position = (-(-len(panels) // 3), min(len(panels), 3), index + 1)
        if is_simplex(game, rows):
            axes = simplex_axes(canvas, position, game, rows)
            for run in curves:
                draw_run(axes, run, rows, ORANGE if run is worst else BLUE)
            mark_equilibria(axes, solution, rows)
        else:
            _time_series(canvas.add_subplot(*position), game, solution, worst, index, rows)
    return canvas


def simplex_panels(game: AnyGame, one_population: bool) -> list[list[int]]:
    """For each panel, the entries of a profile that it shows."""
    if game.layout.sizes == (2, 2) and not one_population:
        return [[0, 2]]
    ends = np.cumsum(game.layout.sizes)
    players = [list(range(end - count, end)) for end, count in zip(ends, game.layout.sizes, strict=True)]
    return players[: 1 if one_population else _MOST_PANELS]


def is_simplex(game: AnyGame, rows: list[int]) -> bool:
    return len(rows) == 3 or (game.layout.sizes == (2, 2) and rows == [0, 2])


def simplex_axes(
    canvas: Figure, position: tuple[int, int, int], game: AnyGame, rows: list[int], *, labelled: bool = True
) -> Axes:
    names = [(game.players[point.player], action) for point in game.layout.points for action in point.actions]
    if len(rows) == 2:
        across, up = (f"{label(names[row][0])} plays {label(names[row][1])}" for row in rows)
        axes = canvas.add_subplot(*position, xlim=(-0.04, 1.04), ylim=(-0.04, 1.04), xlabel=across, ylabel=up, aspect=1)
    else:
        axes = ternary = cast(TernaryAxes, canvas.add_subplot(*position, projection="ternary"))
        # Without a height, the title is placed anew at each pass, which takes half of the time of drawing.
        axes.set_title(label(names[rows[0]][0]) * labelled, loc="left", y=1, pad=24 * labelled, fontweight="bold")
        for axis, row in zip((ternary.taxis, ternary.laxis, ternary.raxis), rows, strict=True):
            axis.set_label_text(label(names[row][1]) * labelled)
            axis.labelpad = 10
            axis.set_label_rotation_mode("horizontal")
            axis.set_ticks([0.25, 0.5, 0.75] * labelled)
            axis.set_tick_params(labelsize=7, colors=GREY)
    axes.grid(alpha=0.25)
    return axes


def draw_run(axes: Axes, run: Curves, rows: list[int], colour: str) -> None:
    axes.plot(*run.path[rows], color=colour, lw=0.8, alpha=0.75)
    axes.plot(*run.policies[rows, len(run.steps) // 2 :], ".", color=colour, markersize=2, alpha=0.3, clip_on=False)
    axes.plot(*run.policies[rows, :1], "o", color=colour, markerfacecolor="white", markersize=5, zorder=4)
    axes.plot(*run.policies[rows, -1:], "o", color=colour, markersize=4, zorder=6, clip_on=False)


def _flat(profiles: Sequence[Sequence[Sequence[Fraction]]]) -> Floats:
    return np.array([[float(p) for strategy in profile for p in strategy] for profile in profiles]).T


def mark_equilibria(axes: Axes, solution: Solution, rows: list[int]) -> None:
    profiles = solution.profiles[:_MOST_MARKS]
    if not profiles:
        return
    for xs, ys in nash_subsets(profiles) if len(solution.game.players) == 2 else ():
        corners = np.unique(_flat([(x, y) for x in xs for y in ys])[rows], axis=1)
        centred = corners - corners.mean(axis=1, keepdims=True)
        outline = corners[:, np.argsort(np.arctan2(centred[0], centred[1]))]
        if corners.shape[1] > 1:
            axes.fill(*outline, facecolor=(INK, 0.1), edgecolor=(INK, 0.5), lw=3, clip_on=False)
    axes.plot(*_flat(profiles)[rows], **STAR, zorder=5, clip_on=False)


def _time_series(axes: Axes, game: AnyGame, solution: Solution, run: Curves, player: int, rows: list[int]) -> None:
    profiles = solution.profiles[:_MOST_MARKS]
    actions = sorted(np.argsort(-run.policies[rows].mean(axis=1))[: len(COLOURS)])
    lines = []
    for action, colour in zip(actions, COLOURS, strict=False):
        lines += axes.plot(run.steps + 1, run.policies[rows[action]], color=colour, lw=1.1)
        for level in {float(profile[player][action]) for profile in profiles}:
            axes.axhline(level, color=colour, lw=0.7, linestyle="--", alpha=0.7)
    axes.set(xscale="log", xlabel="step", ylabel="probability in the worst run", ylim=(-0.02, None))
    axes.set_title(label(game.players[player]), loc="left", fontweight="bold")
    names = [label(game.layout.points[player].actions[action]) for action in actions]
    axes.legend(lines, names, loc="upper center", bbox_to_anchor=(0.5, -0.18), ncols=4, fontsize=8)
