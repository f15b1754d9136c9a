"""Where in the space of one or two parameters each equilibrium exists."""

import math
from collections.abc import Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np
import sympy
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from nashcheck.core.arrays import Floats
from nashcheck.games.base import AnyGame
from nashcheck.games.parametric.family import GameFamily
from nashcheck.games.parametric.parameters import Parameter
from nashcheck.reports.plots.canvas import COLOURS, GREY, figure, grid, label, symbol

_GRID, _PANELS_IN_A_ROW = 240, 4
_LONGEST_SIDE, _SHORTEST_NAME, _MOST_NAMES = 28, 6, 3
_SIGNS = {">": (1,), ">=": (0, 1), "<": (-1,), "<=": (-1, 0), "==": (0,), "!=": (-1, 1)}


class _Atom(NamedTuple):
    polynomial: sympy.Poly
    signs: tuple[int, ...]

    def at(self, *coordinates: Floats) -> Floats:
        terms = (float(c) * math.prod(map(pow, coordinates, powers)) for powers, c in self.polynomial.terms())
        return np.asarray(sum(terms), dtype=float)


def _title(heading: str, supports: Sequence[Sequence[str]], between: str) -> str:
    """The probabilities are left to the table, since a formula can be of any length."""
    sides = []
    for names in supports:
        each = max(_LONGEST_SIDE // len(names) - len(" + "), _SHORTEST_NAME)
        shown = [label(name, each) for name in names[:_MOST_NAMES]]
        sides.append(" + ".join(shown + ["…"] * (len(names) > _MOST_NAMES)))
    return f"{heading} {f'{between}against '.join(sides)}".strip()


def regions(game: GameFamily[AnyGame], named: Sequence[tuple[str, Sequence[Sequence[str]], sympy.Basic]]) -> Figure:
    """Each region has a heading, and the actions that each player uses in it."""
    parameters = list(game.parameters.values())
    symbols = [parameter.symbol for parameter in parameters]

    def atom(relation: sympy.Rel) -> _Atom:
        top, bottom = (relation.lhs - relation.rhs).as_numer_denom()
        return _Atom(sympy.Poly(top * bottom, *symbols), _SIGNS[relation.rel_op])

    excluded = [_Atom(sympy.Poly(factor, *symbols), _SIGNS["!="]) for factor in game.nonzero]
    excluded += map(atom, game.conditions)
    shapes = [
        [
            [atom(r) for r in sympy.And.make_args(cell) if r is not sympy.true] + excluded
            for cell in sympy.Or.make_args(sympy.to_dnf(where))
        ]
        for *_, where in named
    ]
    polynomials = {own.polynomial for shape in shapes for cell in shape for own in cell}
    windows = [_window(parameter, polynomials) for parameter in parameters]
    if len(parameters) == 1:
        canvas = figure(height=0.9 + 0.35 * len(named))
        axes = canvas.subplots()
        for row, shape in enumerate(shapes):
            _draw_on_line(axes, shape, parameters[0], windows[0], row)
        axes.set_yticks(range(len(named)), [_title(heading, supports, " ") for heading, supports, _ in named])
        axes.set(xlim=windows[0], ylim=(len(named) - 0.5, -0.5), xlabel=symbol(symbols[0].name))
        return canvas
    down, across = grid(len(named), _PANELS_IN_A_ROW)
    canvas = figure(2.05 * max(across, 2), 2.25 * down)
    for index, ((heading, supports, _), shape) in enumerate(zip(named, shapes, strict=True)):
        axes = canvas.add_subplot(down, across, index + 1)
        for cell in shape:
            _draw_in_plane(axes, cell, windows, COLOURS[index % len(COLOURS)])
        axes.set(xlim=windows[0], ylim=windows[1], xlabel=symbol(symbols[0].name), ylabel=symbol(symbols[1].name))
        axes.set_title(_title(heading, supports, "\n"), fontsize=8)
    return canvas


def _window(parameter: Parameter, polynomials: set[sympy.Poly]) -> tuple[float, float]:
    """Its range, or as much as shows where the borders cross the axes, the lines at 1, and each other."""
    own, lines = parameter.symbol, [p for p in polynomials if len(p.gens) == 1]
    for other in {other for p in polynomials for other in p.gens} - {own}:
        lines += [p.eval(other, value) for p in polynomials for value in (0, 1)]
        lines += [
            sympy.Poly(sympy.resultant(a.as_expr(), b.as_expr(), other), own) for a, b in combinations(polynomials, 2)
        ]
    marks = [float(root) for line in lines if line.degree() > 0 for root in line.real_roots()]
    marks += [float(bound) for bound in (parameter.low, parameter.high) if bound is not None]
    low = float(parameter.low) if parameter.low is not None else None
    high = float(parameter.high) if parameter.high is not None else None
    marks = [mark for mark in marks if (low is None or mark >= low) and (high is None or mark <= high)] or [0]
    margin = (max(marks) - min(marks)) / 2 or max(abs(marks[0]), 1)
    return min(marks) - margin if low is None else low, max(marks) + margin if high is None else high


def _draw_on_line(
    axes: Axes, shape: list[list[_Atom]], parameter: Parameter, window: tuple[float, float], row: int
) -> None:
    roots = {own.polynomial: own.polynomial.real_roots() for cell in shape for own in cell}
    marks = sorted((r for r in set().union(*roots.values()) if window[0] <= float(r) <= window[1]), key=float)

    def holds(value: sympy.Expr) -> bool:
        def sign(own: _Atom) -> float:
            return 0 if value in roots[own.polynomial] else float(np.sign(own.at(np.array(float(value)))))

        is_allowed = value != 0 or parameter.symbol.is_zero is not False
        return is_allowed and any(all(sign(own) in own.signs for own in cell) for cell in shape)

    colour, ends = COLOURS[row % len(COLOURS)], [window[0], *map(float, marks), window[1]]
    filled = [low < high and holds(sympy.Float((low + high) / 2)) for low, high in pairwise(ends)]
    axes.axhline(row, color=GREY, linewidth=0.3)
    for span in (span for span, is_filled in zip(pairwise(ends), filled, strict=True) if is_filled):
        axes.plot(span, [row, row], color=colour, linewidth=4, solid_capstyle="butt")
    for mark, sides in zip(marks, pairwise(filled), strict=True):
        if set(sides) != {inside := holds(mark)}:
            face = colour if inside else "white"
            axes.plot(float(mark), row, "o", color=colour, markerfacecolor=face, markersize=8, clip_on=False)


def _draw_in_plane(axes: Axes, cell: list[_Atom], windows: Sequence[tuple[float, float]], colour: str) -> None:
    # A little past the window, so that a border on its edge is found, and off the round numbers that borders cross.
    spans = (np.linspace(low - (high - low) / 97, high + (high - low) / 89, _GRID) for low, high in windows)
    x, y = np.meshgrid(*spans)
    values = [own.at(x, y) for own in cell]
    inside = [np.isin(np.sign(value), own.signs) for own, value in zip(cell, values, strict=True)]
    near = list(map(_changes_sign, values))
    equations = [i for i, own in enumerate(cell) if own.signs == (0,)]

    def others_hold(*skipped: int) -> NDArray[np.bool_]:
        return np.asarray(
            np.all([np.ones(x.shape, bool), *(own for i, own in enumerate(inside) if i not in skipped)], axis=0)
        )

    if not equations and others_hold().any():
        sided = (v * sum(own.signs) / abs(v).max() for own, v in zip(cell, values, strict=True) if sum(own.signs))
        axes.contourf(x, y, np.min([np.ones(x.shape), *sided], axis=0), levels=[0, 2], colors=[colour], alpha=0.3)
    if len(equations) > 1:
        found = np.all([near[i] if i in equations else own for i, own in enumerate(inside)], axis=0)
        axes.plot(x[found], y[found], "o", color=colour, markersize=4)
        return
    for i in equations or range(len(cell)):
        if (shown := others_hold(i) & near[i]).any():
            style = "solid" if 0 in cell[i].signs else "dashed"
            border = np.ma.masked_where(~others_hold(i), values[i])
            if border[shown].min() < 0 < border[shown].max():
                axes.contour(x, y, border, levels=[0], colors=[colour], linestyles=style, linewidths=1.8)


def _changes_sign(values: Floats) -> NDArray[np.bool_]:
    """Whether a neighbour on the grid has the other sign."""
    around = np.lib.stride_tricks.sliding_window_view(np.pad(values, 1, mode="edge"), (3, 3))
    return np.asarray((around.min(axis=(2, 3)) < 0) & (around.max(axis=(2, 3)) > 0))
