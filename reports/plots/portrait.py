"""The phase portrait and the orbits of runs, on a line, a square, triangles or a cube."""

from collections.abc import Mapping, Sequence
from itertools import product
from textwrap import fill
from typing import Any

import numpy as np
import sympy
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from nashcheck.core.arrays import Floats
from nashcheck.reports.plots.canvas import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, figure, grid, label
from nashcheck.reports.plots.overlays import liveliest, run_styles
from nashcheck.verify.commands.simulation import Trajectory
from nashcheck.verify.dynamics.flows.system import System
from nashcheck.verify.dynamics.flows.trajectories import integrate, velocities
from nashcheck.verify.dynamics.result import Stability
from nashcheck.verify.dynamics.theorems.global_result import Basin

_MARKS: dict[str, dict[str, Any]] = {
    "sink": {"marker": "o", "mfc": BLUE, "mec": BLUE},
    "source": {"marker": "o", "mfc": "white", "mec": ORANGE},
    "saddle": {"marker": "X", "mfc": ORANGE, "mec": "white", "ms": 10, "mew": 0.6},
    "unstable": {"marker": "^", "mfc": "white", "mec": ORANGE},
    "neutral": {"marker": "D", "mfc": "white", "mec": INK},
    "conditional": {"marker": "s", "mfc": "white", "mec": BLUE},
    "undecided": {"marker": "s", "mfc": "white", "mec": GREY},
}
_MARK: dict[str, Any] = {"linestyle": "", "ms": 8, "mew": 1.6, "zorder": 6, "clip_on": False}
_ORBIT_COLOURS = (PURPLE, GREY, INK)
_TRIANGLE = np.array([[0.5, 3**0.5 / 2], [0, 0], [1, 0]])
# Where the three axes of the cube point on the page. No two corners, and no diagonal's ends, fall together.
_CUBE = np.array([[0.9, -0.17], [0.5, 0.33], [0, 0.92]])
_MOST_TRIANGLES = 6
# An orbit has an arrow if it is this long, at this share of its length, or this far along it if that comes sooner.
_SHORTEST_ORBIT, _ARROW_SHARE, _ARROW_REACH = 0.06, 0.45, 0.5
_GRID, _BASIN_GRID, _BASIN_OPACITY = 60, 81, 0.3
# Logarithms and quotients of probabilities are finite this far inside the simplex.
_INSET = 1e-6
# A speed below this share of the payoffs is rounding error, whose direction means nothing.
_ROUNDING = 1e-14


class _Panel:
    """The populations in `moving` span the picture, and the others stay as in `held`, or move along if `tied`."""

    def __init__(self, moving: Sequence[int], held: Sequence[Floats], *, tied: bool = False) -> None:
        self.moving, self.held, self.tied = moving, held, tied
        self.is_triangle = len(held[moving[0]]) == 3
        self.is_line = len(moving) == 1 and not self.is_triangle

    def position(self, policies: Sequence[Floats]) -> Floats:
        """Linear, so it serves for velocities too. Each policy may have more axes before that of its actions."""
        first, last = policies[self.moving[0]], policies[self.moving[-1]]
        if self.is_triangle:
            return np.asarray(np.moveaxis(first @ _TRIANGLE, -1, 0), dtype=float)
        return np.array([first[..., 0], last[..., 0] * (not self.is_line)])

    def policies(self, across: Floats, up: Floats) -> list[Floats]:
        """The inverse of `position`. Outside the simplex, some probability is negative."""
        found = [np.broadcast_to(x, (*across.shape, len(x))) for x in self.held]
        if self.is_triangle:
            top = up / _TRIANGLE[0, 1]
            found[self.moving[0]] = np.stack([top, 1 - across - top / 2, across - top / 2], axis=-1)
        else:
            for k, share in zip(self.moving, (across, up), strict=False):
                found[k] = np.stack([share, 1 - share], axis=-1)
        shift = found[self.moving[0]] - self.held[self.moving[0]]
        return [x + shift for x in self.held] if self.tied else found


def portrait(
    result: Stability, values: Mapping[sympy.Symbol, float], duration: float, cut: str, arrows: bool, orbits: int
) -> Figure:
    """Draws `arrows`, which are true only where the picture fixes the state, and so many `orbits` of the whole system.

    The `cut` says what the other populations do in a slice: they play `alike`, or are `tied` or `held`.
    """
    system, game = result.system, result.game
    assert isinstance(system, System)
    counts, points = [own.count for own in system.populations], []
    for point in result.points:
        if point.profile is not None:
            policies = [np.array([float(p.subs(values)) for p in x]) for x in system.strategies(point.profile)]
            met = point.condition is not None and point.condition.subs(values) == sympy.true
            points += [("sink" if met else point.kind or point.verdict, policies)] * all(x.min() >= 0 for x in policies)
    held = points[0][1] if points and cut != "alike" else [np.full(count, 1 / count) for count in counts]
    panels = (
        [_Panel([0, 1], held)]
        if counts == [2, 2]
        else [_Panel([k], held, tied=cut != "held") for k in range(len(counts))]
    )
    canvas = figure(height=1.7 if all(panel.is_line for panel in panels) else 4.7)
    random = np.random.default_rng(0)
    starts = ([random.dirichlet([2] * count) for count in counts] for _ in range(orbits))
    paths = [np.split(integrate(system, values, start, duration).T, np.cumsum(counts), axis=1) for start in starts]
    keys: dict[str, Artist] = {}
    for index, panel in enumerate(panels):
        axes = canvas.add_subplot(1, len(panels), index + 1)
        decisions = [game.layout.points[k] for k in panel.moving]
        _frame(axes, panel, [label(game.players[k]) for k in panel.moving], [point.actions for point in decisions])
        if arrows:
            _flow(axes, panel, system, values)
        for basin in result.global_result.basins:
            _basin(axes, panel, basin)
            keys["proved basin"] = Patch(color=GREEN, alpha=_BASIN_OPACITY, lw=0)
        for path, colour in zip(map(panel.position, () if panel.is_line else paths), _ORBIT_COLOURS, strict=False):
            keys.setdefault("an orbit, from ○", *axes.plot(*path, color=colour, lw=0.9, zorder=4))
            axes.plot(*path[:, 0], "o", color=colour, mfc="white", ms=4, zorder=5)
        for kind, policies in reversed(points):
            axes.plot(*panel.position(policies), **_MARK | _MARKS[kind])
            keys[kind] = Line2D([], [], **_MARK | _MARKS[kind])
    if keys:
        canvas.legend(keys.values(), keys.keys(), loc="outside lower center", ncols=len(keys))
    return canvas


def orbits(result: Trajectory, names: Mapping[int, str]) -> Figure:
    """A triangle for each population if all have three actions; else the square or cube of the shares that move most.

    `names` are those of the decision points.
    """
    points, runs = result.layout.points, result.runs
    if len(names) <= _MOST_TRIANGLES and all(len(points[k].actions) == 3 for k in names):
        down, across = grid(len(names), 3)
        canvas, pictures = figure(8.2 if across > 1 else 5.5, (4.2, 3.6, 2.6)[across - 1] * down), []
        for index, k in enumerate(names):
            axes, panel = canvas.add_subplot(down, across, index + 1), _Panel([k], runs[0].final)
            _frame(axes, panel, [label(names[k], 30) * (not result.one_population)], [points[k].actions])
            pictures.append((axes, [panel.position(run.policies) for run in runs]))
    else:
        shown, canvas = liveliest(result, names, 3), figure(5.5, 4.6)
        axes, players = canvas.add_subplot(), [label(names[k], 30) for k, _ in shown]
        paths = [np.array([run.policies[k][:, action] for k, action in shown]) for run in runs]
        actions = [points[k].actions[action:] for k, action in shown]
        if len(shown) == 2:
            _frame(axes, _Panel([0, 1], [np.ones(2)] * 2), players, actions)
        else:
            _cube(axes, [f"{player} plays {label(own[0])}" for player, own in zip(players, actions, strict=True)])
        pictures = [(axes, paths if len(shown) == 2 else [_CUBE.T @ path for path in paths])]
    styles = run_styles(canvas, result, names)
    for axes, paths in pictures:
        for path, style in zip(paths, styles, strict=True):
            _orbit(axes, path, style)
    return canvas


def _orbit(axes: Axes, path: Floats, style: Mapping[str, Any]) -> None:
    axes.plot(*path, **style, clip_on=False, zorder=4)
    axes.plot(*path[:, -1], "o", color=style["color"], ms=4, clip_on=False, zorder=5)
    lengths = np.hypot(*np.diff(path)).cumsum()
    if lengths.size and lengths[-1] > _SHORTEST_ORBIT:
        at = np.searchsorted(lengths, min(_ARROW_SHARE * lengths[-1], _ARROW_REACH))
        head = {"arrowstyle": "-|>", "color": style["color"], "lw": 0, "shrinkA": 0, "shrinkB": 0, "mutation_scale": 14}
        axes.annotate("", tuple(path[:, at : at + 2].mean(axis=1)), tuple(path[:, at]), arrowprops=head, zorder=4)


def _cube(axes: Axes, titles: Sequence[str]) -> None:
    """In parallel projection, with each axis along an outer edge."""
    axes.set(aspect=1, xlim=(-0.22, 1.6), ylim=(-0.36, 1.3))
    axes.set_axis_off()
    for corner, k in product(product((0, 1), repeat=3), range(3)):
        if not corner[k]:
            edge = np.array([corner, corner + np.eye(3)[k]])
            is_behind = (edge == (0, 1, 0)).all(axis=1).any()
            axes.plot(*(edge @ _CUBE).T, color=GREY, lw=0.7, linestyle=":" if is_behind else "-")
    for title, along, origin, side in zip(titles, _CUBE, ((0, 0), _CUBE[0], (0, 0)), (-1, -1, 1), strict=True):
        outward = side * np.array([-along[1], along[0]]) / np.hypot(*along)
        for share in (0, 0.5, 1):
            tick = origin + share * along
            axes.plot(*np.transpose([tick, tick + 0.02 * outward]), color=GREY, lw=0.7)
            axes.annotate(f"{share:g}", tuple(tick + 0.07 * outward), ha="center", va="center", fontsize=8)
        angle = np.degrees(np.arctan2(along[1], along[0]))
        beyond: dict[str, Any] = {
            "ha": "center",
            "va": "bottom" if side > 0 else "top",
            "rotation": angle,
            "rotation_mode": "anchor",
        }
        axes.annotate(fill(title, 28), tuple(origin + along / 2 + 0.14 * outward), **beyond)


def _frame(axes: Axes, panel: _Panel, players: Sequence[str], actions: Sequence[Sequence[str]]) -> None:
    axes.set(xlim=(-0.04, 1.04), ylim=(-0.04, 1.04))
    plays = [f"{player} plays {label(own[0])}" for player, own in zip(players, actions, strict=True)]
    if panel.is_triangle:
        axes.set(aspect=1, ylim=(-0.1, 0.96))
        axes.set_axis_off()
        axes.set_title(players[0] * (len(panel.held) > 1), loc="left", fontweight="bold")
        axes.fill(*_TRIANGLE.T, fill=False, edgecolor=GREY)
        for (across, up), name in zip(_TRIANGLE, actions[0], strict=True):
            axes.text(across, up + (0.055 if up else -0.06), label(name), ha="center", va="center")
    elif panel.is_line:
        axes.set(xlabel=plays[0], ylim=(-1, 1), yticks=[])
        axes.spines["left"].set_visible(False)
        axes.plot([0, 1], [0, 0], color=GREY, lw=1)
    else:
        axes.set(aspect=1, xlabel=plays[0], ylabel=plays[1])
        axes.fill([0, 1, 1, 0], [0, 0, 1, 1], fill=False, edgecolor=GREY, lw=0.6)


def _flow(axes: Axes, panel: _Panel, system: System, values: Mapping[sympy.Symbol, float]) -> None:
    ticks = np.linspace(0.02, 0.98, 24) if panel.is_line else np.linspace(0, 1, _GRID)
    across, up = np.meshgrid(ticks, [0.0] if panel.is_line else ticks)
    policies = panel.policies(across, up)
    inside = [x.clip(_INSET) / x.clip(_INSET).sum(axis=-1, keepdims=True) for x in policies]
    moves = panel.position(velocities(system, values, inside))
    moves[abs(moves) < _ROUNDING * float(abs(system.tables).max())] = 0
    hidden = (np.concatenate(policies, axis=-1).min(axis=-1) < -_INSET) | ~np.isfinite(moves).all(axis=0)
    if panel.is_line:
        for sign, arrow in ((1, ">"), (-1, "<")):
            shown = across[(np.sign(moves[0]) == sign) & ~hidden]
            axes.plot(shown, 0 * shown, arrow, color=GREY, ms=5)
    elif moves[:, ~hidden].any():
        right, upward = (np.ma.masked_array(part, hidden) for part in moves)
        axes.streamplot(ticks, ticks, right, upward, color=GREY, linewidth=0.7, arrowsize=0.8, density=1.1)


def _basin(axes: Axes, panel: _Panel, basin: Basin) -> None:
    """Its cut through its own rest point, on a grid that closes in on it, since it may be small."""
    centre = np.split(np.array(basin.centre), np.cumsum([len(x) for x in panel.held]))[: len(panel.held)]
    panel = _Panel(panel.moving, centre, tied=panel.tied)
    middle, offsets = panel.position(centre), np.linspace(-1, 1, _BASIN_GRID) ** 3
    across, up = np.meshgrid(middle[0] + offsets, [-0.3, 0.3] if panel.is_line else middle[1] + offsets)
    policies = panel.policies(across, up)
    levels = np.array([basin.level([x[at] for x in policies]) for at in np.ndindex(across.shape)]).reshape(up.shape)
    # Near a root the square root is nearly linear, so the contour between grid points is true.
    filled = axes.contourf(across, up, np.sqrt(levels.clip(0)), [-1, 1], colors=[GREEN], alpha=_BASIN_OPACITY)
    outline = _TRIANGLE if panel.is_triangle else np.array([[0, -panel.is_line], [1, -panel.is_line], [1, 1], [0, 1]])
    filled.set_clip_path(axes.fill(*outline.T, visible=False)[0])
