"""The look of every figure, and its conversion to inline SVG."""

import io
import re
import threading
from collections.abc import Callable, Iterable
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from nashcheck.core.arrays import Floats
from nashcheck.core.process_state import ignoring_warnings

BLUE, ORANGE, GREEN, PURPLE, GREY, INK = "#1f6cb0", "#d95f02", "#1b9e77", "#7b4fa3", "#8a94a3", "#1c2430"
COLOURS = (BLUE, ORANGE, GREEN, PURPLE, "#c2357f", "#a6761d", "#3aa6c9", GREY)
STAR: dict[str, Any] = {"marker": "*", "markersize": 14, "color": INK, "markeredgecolor": "white", "linestyle": ""}
# matplotlib's settings, fonts and parser of formulas belong to the whole process.
_DRAWING = threading.RLock()
# The browser draws the text, so it does not matter what matplotlib's own font lacks.
_MISSING_GLYPHS = "Glyph .* missing|Matplotlib currently does not support"
_NO_METADATA = dict.fromkeys(("Date", "Creator", "Format", "Type"))
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "nashcheck",
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "legend.frameon": False,
    "text.usetex": False,
}


def figure(width: float = 8.2, height: float = 3.3) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def label(text: str, longest: int = 22) -> str:
    """A user's name for something, kept short, and kept from being read as mathematics."""
    text = re.sub(r"[\x00-\x1f\ud800-\udfff]", " ", text)
    return (text if len(text) <= longest else f"{text[: longest - 1]}…").replace("$", r"\$")


def to_svg(draw: Callable[[], Figure]) -> str:
    with _DRAWING, matplotlib.rc_context(_STYLE), ignoring_warnings(_MISSING_GLYPHS):
        return _element(draw())


def typeset(latex: str) -> str | None:
    """A formula as outlines, which need no font and no script. None if matplotlib's subset of LaTeX cannot set it."""
    try:
        with _DRAWING:
            canvas = Figure(figsize=(0.1, 0.1))
            canvas.text(0, 0, f"${latex}$", fontsize=12, math_fontfamily="cm")
            with matplotlib.rc_context(_STYLE | {"svg.fonttype": "path"}):
                return _element(canvas, bbox_inches="tight", pad_inches=0.03, transparent=True)
    except ValueError:
        return None


def _element(canvas: Figure, **options: Any) -> str:
    buffer = io.StringIO()
    canvas.savefig(buffer, format="svg", metadata=_NO_METADATA, **options)
    svg = buffer.getvalue()
    return svg[svg.index("<svg") :]


def ceiling(curves: Iterable[Floats]) -> float:
    """Where infinity is drawn: well above all else."""
    return 10 * float(max(abs(curve).max(where=np.isfinite(curve), initial=0) for curve in curves) or 1)
