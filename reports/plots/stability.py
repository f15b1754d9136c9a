"""The region of stable parameters, the spectrum, and orbits in games that have no phase portrait."""

from collections.abc import Mapping, Sequence

import numpy as np
import sympy
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from nashcheck.reports.plots.canvas import BLUE, GREEN, GREY, INK, ORANGE, figure, label, symbol
from nashcheck.reports.plots.trajectories import is_simplex, mark_equilibria, simplex_axes, simplex_panels
from nashcheck.verify.dynamics.flows.system import System
from nashcheck.verify.dynamics.flows.trajectories import integrate, sampling_interval
from nashcheck.verify.dynamics.result import Stability

_NAMES = {"temperature": r"temperature $\varepsilon$"}


def region(
    condition: sympy.Basic, axes_symbols: Sequence[sympy.Symbol], values: Mapping[sympy.Symbol, float], marked: bool
) -> Figure:
    """`values` has a number for every symbol: the centre of the view for those on the axes."""
    canvas = figure(6, 3.8 if len(axes_symbols) == 2 else 1.3)
    axes = canvas.add_subplot()
    grids = []
    for each, which in zip(axes_symbols, "xy", strict=False):
        grids.append(values[each] * np.geomspace(1e-3, 1e2, 320) if each.is_positive else np.linspace(-5, 5, 320))
        name, scale = _NAMES.get(each.name) or symbol(each.name), "log" if each.is_positive else "linear"
        axes.set(**{f"{which}label": name, f"{which}scale": scale})
    across, up = np.meshgrid(grids[0], grids[1] if len(grids) == 2 else [0, 1])
    fixed = {each: value for each, value in values.items() if each not in axes_symbols}
    margins = [(part.gts - part.lts).subs(fixed) for part in sympy.And.make_args(condition)]
    sides = (sympy.lambdify(axes_symbols, margin)(*(across, up)[: len(grids)]) + 0 * across for margin in margins)
    inside = np.logical_and.reduce([side > 0 for side in sides])
    axes.contourf(across, up, 1.0 * inside, [-0.5, 0.5, 1.5], cmap=ListedColormap(["#f6f7f9", GREEN + "77"]))
    if len(grids) == 1:
        axes.set_yticks([])
    if marked:
        point = [*(values[each] for each in axes_symbols), 0.5]
        axes.plot(*point[:2], "X", color=ORANGE, markersize=10, markeredgecolor="white")
    return canvas


def spectrum(eigenvalues: Sequence[complex]) -> Figure:
    canvas = figure(6, 2.8)
    axes = canvas.add_subplot(xlabel="real part", ylabel="imaginary part")
    values = np.array(eigenvalues)
    axes.axvline(0, color=INK, lw=0.8)
    axes.axhline(0, color=GREY, lw=0.5)
    axes.scatter(values.real, values.imag, c=[ORANGE if v > 1e-12 else BLUE for v in values.real], zorder=3)
    axes.grid(alpha=0.25)
    return canvas


def orbits(result: Stability, values: Mapping[sympy.Symbol, float], duration: float) -> Figure:
    assert isinstance(result.system, System)
    game = result.game
    random, panels = np.random.default_rng(0), simplex_panels(game, result.one_population)[:3]
    starts = ([random.dirichlet([4] * own.count) for own in result.system.populations] for _ in range(3))
    paths = [integrate(result.system, values, start, duration) for start in starts]
    canvas = figure(height=3.6)
    for index, rows in enumerate(panels):
        if not is_simplex(game, rows):
            axes = canvas.add_subplot(1, len(panels), index + 1, xlabel="time", ylabel="probability")
            owners = [game.players[point.player] for point in game.layout.points for _ in point.actions]
            axes.set_title(label(owners[rows[0]]) * (not result.one_population))
            axes.plot(
                sampling_interval(result.system, values, duration) * np.arange(paths[0].shape[1]),
                paths[0][rows].T,
                lw=1,
            )
            continue
        axes = simplex_axes(canvas, (1, len(panels), index + 1), game, rows)
        for orbit, colour in zip(paths, (BLUE, GREEN, ORANGE), strict=True):
            axes.plot(*orbit[rows], color=colour, lw=0.9)
            axes.plot(*orbit[rows, :1], "o", color=colour, markerfacecolor="white", markersize=5)
        if result.solution:
            mark_equilibria(axes, result.solution, rows)
    return canvas
