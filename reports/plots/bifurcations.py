"""The bifurcation diagram, and the orbit diagram of an update."""

from collections.abc import Iterator, Sequence
from itertools import cycle, groupby
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter

from nashcheck.core.arrays import Floats
from nashcheck.core.words import significant
from nashcheck.games.loading import OF_GAME
from nashcheck.reports.plots.canvas import BLUE, GREY, INK, ORANGE, figure, grid, label, symbol
from nashcheck.verify.dynamics.bifurcations.diagram import Diagram

_LINES: dict[str, dict[str, Any]] = {
    "stable": {"linestyle": "-", "lw": 2, "zorder": 3},
    "unstable": {"linestyle": "--", "lw": 1.2},
    "undecided": {"linestyle": ":", "lw": 1.6},
}
_MARKS = {"fold": "o", "pitchfork": "^", "transcritical": "s", "hopf": "D", "flip": "v", "neimark-sacker": "P"}
_MOST_PANELS, _MOST_ORBIT_PANELS, _KEYS_IN_A_ROW = 6, 2, 3
# On a logarithmic axis this short, matplotlib labels ticks between the powers of ten, and they run together.
_SHORT_RATIO = 100
# The strong colours of a palette of pairs come first.
_COLOURS = [colormaps["tab20"](index) for index in (*range(0, 20, 2), *range(1, 20, 2))]
# Branches that keep to a probability of 0 or 1 are drawn outside it, this far apart and within this band.
_APART, _BAND = 0.025, 0.2


def _panels(shown: Diagram) -> list[tuple[int, int, int]]:
    """The column, the population and the index of each action, except the second of two."""
    actions = [(k, a) for k, names in enumerate(shown.labels) for a in range(len(names))]
    return [(column, k, a) for column, (k, a) in enumerate(actions) if a == 0 or len(shown.labels[k]) > 2]


def _set_span(axes: Axes, shown: Diagram) -> None:
    span = shown.span
    axes.set(xscale="log" if span.logarithmic else "linear", xlabel=symbol(span.name.removeprefix(OF_GAME)))
    axes.set_xlim(float(span.low), float(span.high))
    if span.logarithmic and span.high <= _SHORT_RATIO * span.low:
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
        axes.xaxis.set_major_formatter(lambda value, _: significant(value))
    axes.grid(alpha=0.25)


def _set_action(axes: Axes, shown: Diagram, players: Sequence[str], k: int, a: int) -> None:
    action = label(shown.labels[k][a])
    axes.set_ylabel(f"{label(players[k])} plays {action}" if len(shown.labels) > 1 else f"share of {action}")
    axes.set_yticks(np.linspace(0, 1, 5))
    axes.update_datalim([(float(shown.span.low), 0), (float(shown.span.low), 1)])


def _spread(heights: Sequence[Floats]) -> Iterator[Floats]:
    """The branches in one panel, of which many may lie on an edge."""
    edges = [next((edge for edge in (0, 1) if (own == edge).all()), None) for own in heights]
    for index, (own, edge) in enumerate(zip(heights, edges, strict=True)):
        gap = 0 if edge is None else (2 * edge - 1) * min(_APART, _BAND / edges.count(edge))
        yield own + gap * edges[:index].count(edge)


def orbits(shown: Diagram, players: Sequence[str]) -> Figure:
    """The probabilities that range most widely, above the Lyapunov exponent."""
    assert shown.orbits
    values, policies = shown.orbits.values, shown.orbits.policies
    ranges = np.nansum(np.ptp(policies, axis=1), axis=0)
    panels = sorted(sorted(_panels(shown), key=lambda panel: -ranges[panel[0]])[:_MOST_ORBIT_PANELS])
    canvas = figure(height=2 + 2.6 * len(panels))
    *above, below = canvas.subplots(len(panels) + 1, sharex=True, height_ratios=[*[3] * len(panels), 2])
    for axes, (column, k, a) in zip(above, panels, strict=True):
        # Thousands of dots would make a page slow, and a paper large.
        dots = values.repeat(policies.shape[1]), policies[..., column].ravel()
        axes.plot(*dots, ".", color=BLUE, markersize=2, markeredgewidth=0, rasterized=True)
        _set_action(axes, shown, players, k, a)
    below.plot(values, shown.orbits.exponents, color=ORANGE, lw=1.1)
    below.axhline(0, color=INK, lw=0.6)
    below.set_ylabel("Lyapunov exponent\n(observed)")
    for axes in (*above, below):
        _set_span(axes, shown)
        axes.label_outer()
        for point in shown.bifurcations:
            axes.axvline(point.value, color=GREY, lw=0.8, linestyle="--")
    return canvas


def diagram(shown: Diagram, players: Sequence[str], names: Sequence[str]) -> Figure:
    """Each branch has a colour, and one of `names` in the key. Its line tells its stability."""
    panels = _panels(shown)[:_MOST_PANELS]
    rows, columns = grid(len(panels), 3)
    canvas = figure(height=0.8 + 2.8 * rows + 0.2 * (min(len(names), len(_COLOURS)) // _KEYS_IN_A_ROW))
    for index, (column, k, a) in enumerate(panels):
        axes = canvas.add_subplot(rows, columns, index + 1)
        _set_span(axes, shown)
        _set_action(axes, shown, players, k, a)
        heights = _spread([branch.policies[:, column] for branch in shown.branches])
        for branch, height, colour in zip(shown.branches, heights, cycle(_COLOURS)):
            start = 0
            for behaviour, run in groupby(branch.behaviours):
                stretch = slice(start, (start := start + len(list(run))) + 1)
                axes.plot(branch.values[stretch], height[stretch], color=colour, **_LINES[behaviour])
        for point in shown.bifurcations:
            face = INK if point.place_proved else "white"
            axes.plot(point.value, point.policies[k][a], _MARKS[point.kind], color=INK, mfc=face, zorder=4)
    behaviours = {behaviour for branch in shown.branches for behaviour in branch.behaviours}
    keys = [Line2D([], [], label=label(name, 48), color=c, lw=4) for name, c in zip(names, _COLOURS, strict=False)]
    keys += [Line2D([], [], label=name, color=INK, **style) for name, style in _LINES.items() if name in behaviours]
    for kind in dict.fromkeys(point.kind for point in shown.bifurcations):
        keys.append(Line2D([], [], label=kind, marker=_MARKS[kind], color=INK, linestyle=""))
    canvas.legend(handles=keys, loc="outside lower center", ncols=_KEYS_IN_A_ROW, fontsize=8)
    return canvas
