"""Agents from the best down, by each measure."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from nashcheck.reports.plots.canvas import BLUE, GREEN, INK, ORANGE, figure, label
from nashcheck.verify.commands.selection.ranking import Standings


def ranking(side: Standings, agents: Sequence[int]) -> Figure:
    measures = [
        ("probability in the equilibrium", side.nash, BLUE),
        ("Nash average", side.nash_averages, ORANGE),
        ("alpha-rank", side.alpha_rank, GREEN),
    ]
    shown = [(name, np.take(values, agents), colour) for name, values, colour in measures if values]
    canvas, rows = figure(height=0.9 + 0.22 * len(agents)), np.arange(len(agents))
    panels = canvas.subplots(1, len(shown), sharey=True, squeeze=False)[0]
    for axes, (name, values, colour) in zip(panels, shown, strict=True):
        axes.barh(rows, values, 0.65, color=colour, alpha=0.75)
        axes.set_xlabel(name)
        axes.grid(axis="x", alpha=0.25)
    if side.intervals:
        low, high = np.array(side.intervals)[list(agents)].T
        panels[0].errorbar((low + high) / 2, rows, xerr=(high - low) / 2, fmt="none", color=INK, lw=1, capsize=2.5)
    panels[0].set_yticks(rows, [label(side.agents[agent]) for agent in agents])
    panels[0].set_ylim(len(agents) - 0.4, -0.6)
    return canvas
