"""A small game tree from left to right, with a row for each end and a profile drawn on it."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from nashcheck.core.words import number, significant
from nashcheck.games.entries import is_formula
from nashcheck.games.trees.game import TreeGame
from nashcheck.games.trees.nodes import End, InformationSet, Lottery
from nashcheck.reports.plots.canvas import COLOURS, GREY, INK, ORANGE, figure, label

# In inches, as are the axes. `_LETTER` is the usual width of one.
_WIDTH, _WIDEST_COLUMN, _LETTER, _FORK, _LEGEND = 8.2, 1.9, 0.06, 0.16, 0.35
_PLAYERS = [colour for colour in COLOURS if colour not in (ORANGE, GREY)]
_TEXT: dict[str, Any] = {"fontsize": 7.5, "textcoords": "offset points", "annotation_clip": False, "zorder": 4}


def tree(
    game: TreeGame,
    depths: Sequence[int],
    profile: Mapping[str, Sequence[Fraction | float]] | None,
    gains: Mapping[str, Fraction | float],
) -> Figure:
    """`gains` are shares of the largest."""
    paid = {i: label(", ".join(map(_short, n.payoffs)), 36) for i, n in enumerate(game.nodes) if isinstance(n, End)}
    row = 0.22 if len(paid) > 12 else 0.38
    margin = _LETTER * max(map(len, paid.values())) + 0.2
    column = min((_WIDTH - margin) / (max(depths) + 0.7), _WIDEST_COLUMN)
    letters = int((column - _FORK) / _LETTER)
    positions = [(column * (depth + 0.7), -row * y) for depth, y in zip(depths, _rows(game), strict=True)]
    canvas = figure(_WIDTH, row * (len(paid) + 1) + _LEGEND)
    canvas.set_layout_engine("none")
    axes = canvas.add_axes((0, 0, 1, 1), xlim=(0, _WIDTH), ylim=(-row * len(paid), row + _LEGEND))
    axes.axis("off")

    reached, members = [True], dict[InformationSet, list[tuple[float, float]]]()
    for index, (node, (x, y)) in enumerate(zip(game.nodes, positions, strict=True)):
        parent, move = game.parents[index], game.moves[index]
        if index and not isinstance(above := game.nodes[parent], End):
            chances = above.probabilities if isinstance(above, Lottery) else profile and profile[above.name]
            chance = chances[move] if chances else None
            reached.append(reached[parent] and chance != 0)
            (left, middle), width = (
                positions[parent],
                1 if chance is None or is_formula(chance) else 0.5 + 2.3 * float(chance),
            )
            style: dict[str, Any] = {"color": _colour(above), "alpha": 1 if reached[-1] else 0.3, "lw": width}
            axes.plot([left, left + _FORK, x], [middle, y, y], solid_capstyle="butt", **style)
            odds = "" if chance is None else f": {_short(chance)}"
            text = label(above.actions[move], max(letters - len(odds), 4)) + odds
            axes.annotate(text, (x, y), (-8, 3), ha="right", color=INK if reached[-1] else GREY, **_TEXT)
        if isinstance(node, End):
            axes.annotate(paid[index], (x, y), (4, 0), va="center", color=INK if reached[-1] else GREY, **_TEXT)
            continue
        axes.plot(x, y, "s" if isinstance(node, Lottery) else "o", color=_colour(node), markersize=6, zorder=3)
        if isinstance(node, InformationSet):
            members.setdefault(node, []).append((x, y))
            name = label(node.name, letters if index else int(0.6 * column / _LETTER))
            axes.annotate(name, (x, y), (-8, -3), ha="right", va="top", color=_colour(node), style="italic", **_TEXT)
            if node.name in gains:
                ring = 1 + 2.5 * float(gains[node.name])
                axes.plot(x, y, "o", markersize=8 + ring, mfc="none", mec=ORANGE, mew=ring, zorder=3)

    for each, nodes in members.items():
        for (x, y), (other_x, other_y) in pairwise(nodes):
            # A longer link bows further, so that those of one column stay apart.
            bow = (max(x, other_x) + min(0.3 + 0.25 * abs(y - other_y), column), (y + other_y) / 2)
            link = Path([(x, y), bow, (other_x, other_y)], [Path.MOVETO, Path.CURVE3, Path.CURVE3])
            axes.add_patch(PathPatch(link, fill=False, edgecolor=_colour(each), linestyle="--", lw=0.7, alpha=0.6))
    movers = {_colour(each): label(game.players[each.player]) for each in reversed(game.information_sets)}
    key = [Line2D([], [], color=colour, marker="o") for colour in reversed(movers)]
    names = list(reversed(movers.values()))
    if any(isinstance(node, Lottery) for node in game.nodes):
        key, names = [*key, Line2D([], [], color=GREY, marker="s")], [*names, "chance"]
    if key and len(game.players) <= len(_PLAYERS):
        axes.legend(key, names, loc="upper left", ncols=len(key), fontsize=8)
    return canvas


def _rows(game: TreeGame) -> list[float]:
    """The ends count off the rows, and any other node is midway between its first and last child."""
    ends = [index for index, node in enumerate(game.nodes) if isinstance(node, End)]
    below: dict[int, list[float]] = {index: [row] for row, index in enumerate(ends)}
    rows = []
    for index in reversed(range(len(game.nodes))):
        rows.append((below[index][0] + below[index][-1]) / 2)
        below.setdefault(game.parents[index], []).append(rows[-1])
    return rows[::-1]


def _colour(node: InformationSet | Lottery) -> str:
    return GREY if isinstance(node, Lottery) else _PLAYERS[node.player % len(_PLAYERS)]


def _short(value: Fraction | float) -> str:
    text = number(value)
    if len(text) <= 7 or is_formula(value) or (isinstance(value, Fraction) and abs(value) > 1e300):
        return text
    return f"{'' if isinstance(value, float) else '≈'}{significant(float(value), 3)}"
