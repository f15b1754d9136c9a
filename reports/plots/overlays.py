"""How the runs of `simulate` are told apart in one figure, and which of their shares it shows."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from nashcheck.reports.plots.canvas import INK, label, line_style, symbol
from nashcheck.verify.commands.simulation import Trajectory

_MARKERS = "osD^vPX<>"
# A legend has no room for more entries of one kind, and holds about so many characters across.
_MOST_KEYS, _LEGEND_WIDTH, _KEY_WIDTH = 24, 110, 10


def liveliest(result: Trajectory, points: Iterable[int], most: int) -> list[tuple[int, int]]:
    """The decision points and actions whose shares move most, in the game's order. Of two actions, the first."""
    sizes = result.layout.sizes
    spans = {k: np.max([np.ptp(run.policies[k], axis=0) for run in result.runs], axis=0) for k in points}
    shares = [(k, action) for k in spans for action in range(sizes[k] if sizes[k] > 2 else 1)]
    return sorted(sorted(shares, key=lambda share: -spans[share[0]][share[1]])[:most])


def run_styles(canvas: Figure, result: Trajectory, points: Iterable[int]) -> list[dict[str, Any]]:
    """A style for each run, and their legend. Lines tell the values apart, or else the starts; marks, the starts."""
    starts, styles, keys, start_keys = result.runs[-1].start + 1, [], {}, {}
    for index, run in enumerate(result.runs):
        mark: dict[str, Any] = {
            "marker": _MARKERS[run.start % len(_MARKERS)],
            "mfc": "white",
            "ms": 5,
            "markevery": [0],
        }
        style = line_style(index // starts if result.varied else index)
        styles.append(style | mark)
        policies = [run.policies[k][0] for k in points]
        shares = [f"{share:.3g}" for x in policies for share in (x if len(x) > 2 else x[:1])]
        start = f"from ({', '.join(shares)})" if len(shares) <= 6 else f"start {run.start + 1}"
        if result.varied:
            name = ", ".join(f"{symbol(name)} = {label(str(run.settings[name]))}" for name in result.varied)
            keys[index // starts] = Line2D([], [], label=name, **style)
            if 1 < starts <= len(_MARKERS):
                start_keys[run.start] = Line2D([], [], label=start, color=INK, linestyle="", **mark)
        elif 1 < starts <= _MOST_KEYS:
            start_keys[run.start] = Line2D([], [], label=start, **styles[-1])
    lines = list(keys.values())
    if len(lines) > _MOST_KEYS:
        lines = [
            *lines[: _MOST_KEYS - 1],
            Line2D([], [], label=f"and {len(lines) - _MOST_KEYS + 1} more", linestyle=""),
        ]
    legend(canvas, lines, "outside upper center")
    legend(canvas, list(start_keys.values()), "outside lower center")
    return styles


def legend(canvas: Figure, lines: list[Line2D], where: Literal["outside upper center", "outside lower center"]) -> None:
    if lines:
        width = max(len(str(line.get_label())) for line in lines) + _KEY_WIDTH
        columns = max(1, int(_LEGEND_WIDTH * canvas.get_figwidth() / 8.2 / width))
        rows = -(-len(lines) // columns)
        canvas.set_figheight(canvas.get_figheight() + 0.2 * rows)
        canvas.legend(handles=lines, loc=where, ncols=-(-len(lines) // rows), handlelength=3.2)
