"""A stochastic game's states, with a policy drawn on them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch
from numpy.typing import NDArray
from scipy.sparse.csgraph import shortest_path

from nashcheck.core.arrays import Floats
from nashcheck.games.layout import Policy
from nashcheck.games.stochastic.arrays import arrays_of
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.reports.plots.canvas import BLUE, GREY, INK, figure, label

_SHADES = LinearSegmentedColormap.from_list("gain", ["#ffffff", "#fdae6b", "#f16913"])


def state_graph(game: StochasticGame, policy: Policy, gains: Mapping[str, float]) -> Figure:
    arrays = arrays_of(game)
    moves, chances = arrays.transitions().toarray(), game.layout.flat(policy)[arrays.joint_slots].prod(axis=1)
    possible, flow = (np.add.reduceat(m, arrays.joint_starts[:-1]) for m in (moves, chances[:, None] * moves))
    positions, hub = _layout(possible > 0)
    canvas = figure(height=4.6)
    axes = canvas.add_subplot(xlim=(-0.07, 1.07), ylim=(-0.1, 1.1))
    axes.axis("off")
    for source, to in np.argwhere(possible > 0):
        chance = flow[source, to]
        if source != to and (chance > 0.02 or (possible > 0).sum() < 3 * len(positions)):
            colour = GREY if to == hub or chance <= 0.02 else BLUE
            style: dict[str, Any] = {"lw": 0.4 + 2.2 * chance, "color": colour, "alpha": 0.3 if colour == GREY else 0.8}
            style |= {"connectionstyle": "arc3,rad=0.12", "shrinkA": 11, "shrinkB": 11, "mutation_scale": 9}
            axes.add_patch(FancyArrowPatch(tuple(positions[source]), tuple(positions[to]), arrowstyle="-|>", **style))
    shades = ScalarMappable(Normalize(0, max(gains.values(), default=0) or 1), _SHADES)
    for name, (x, y) in zip(game.state_names, positions, strict=True):
        face = shades.to_rgba(np.array([gains.get(name, 0.0)]))[0]
        box = {"boxstyle": "round,pad=0.3", "facecolor": face, "edgecolor": INK, "lw": 0.6}
        axes.text(x, y, label(name).replace(" ", "\n", 1), ha="center", va="center", fontsize=7, bbox=box)
    if gains:
        canvas.colorbar(shades, ax=axes, shrink=0.6, label="gain from one deviation")
    return canvas


def _layout(edges: NDArray[np.bool_]) -> tuple[Floats, int]:
    """Columns by distance from the state with the most ways in, or a circle if that leaves too few columns."""
    count, hub = len(edges), int(edges.sum(axis=0).argmax())
    depth = shortest_path(edges, unweighted=True, indices=hub)
    depth[np.isinf(depth)] = -1
    levels, column = np.unique(depth, return_inverse=True)
    if len(levels) < 4:
        angles = 2 * np.pi * np.arange(count) / count
        return 0.5 + 0.5 * np.column_stack([-np.cos(angles), np.sin(angles)]) * (count > 1), hub
    heights = np.zeros(count)
    for level in range(len(levels)):
        members = np.flatnonzero(column == level)
        heights[members] = 1 - (np.arange(len(members)) + 0.5) / len(members)
    return np.column_stack([column / (len(levels) - 1), heights]), hub
