"""The look of every figure, and its conversion to a file."""

import io
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure

from nashcheck.core.arrays import Floats
from nashcheck.core.process_state import ignoring_warnings
from nashcheck.reports.plots.ticks import write_ticks_as_text

BLUE, ORANGE, GREEN, PURPLE, GREY, INK = "#1f6cb0", "#d95f02", "#1b9e77", "#7b4fa3", "#8a94a3", "#1c2430"
COLOURS = (BLUE, ORANGE, GREEN, PURPLE, "#c2357f", "#a6761d", "#3aa6c9", GREY)
# With the colours, these tell lines apart in grey too.
_DASHES = (
    "-",
    (0, (5, 2)),
    (0, (1, 1.3)),
    (0, (6, 1.5, 1, 1.5)),
    (0, (10, 2.5)),
    (0, (4, 1.2, 1, 1.2, 1, 1.2)),
    (0, (2.5, 3)),
)
STAR: dict[str, Any] = {"marker": "*", "markersize": 14, "color": INK, "markeredgecolor": "white", "linestyle": ""}
# matplotlib's settings, fonts and parser of formulas belong to the whole process.
_DRAWING = threading.RLock()
# A browser draws the text of an SVG. Elsewhere, a box shows what matplotlib's own font lacks.
_MISSING_GLYPHS = "Glyph .* missing|Matplotlib currently does not support"
_METADATA = {
    "svg": ("Date", "Creator", "Format", "Type"),
    "pdf": ("CreationDate", "Creator", "Producer"),
    "png": ("Software",),
}
DPI, _POINTS_PER_INCH = 300, 72
FONTS = Path(matplotlib.get_data_path(), "fonts", "ttf")
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "nashcheck",
    "pdf.fonttype": 42,  # Publishers refuse Type 3.
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.formatter.use_mathtext": True,
    "legend.frameon": False,
    "text.usetex": False,
}


@contextmanager
def _styled() -> Iterator[None]:
    # `rc_context` saves and restores the filters of warnings too, so it goes inside the lock on those.
    with _DRAWING, ignoring_warnings(_MISSING_GLYPHS), matplotlib.rc_context(_STYLE):
        yield


class _StyledFigure(Figure):
    """matplotlib reads many settings only as it renders, which for a user's own figure may be at any later time."""

    def draw(self, renderer: RendererBase) -> None:
        with _styled():
            super().draw(renderer)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with _styled():
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        """Without pyplot, Jupyter would show only the figure's name."""
        file = io.BytesIO()
        self.savefig(file, format="png")
        return file.getvalue()


def figure(width: float = 8.2, height: float = 3.3) -> Figure:
    return _StyledFigure(figsize=(width, height), layout="constrained")


def line_style(index: int) -> dict[str, Any]:
    """The first 56 all differ."""
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": _DASHES[index % len(_DASHES)], "lw": 1.4}


def label(text: str, longest: int = 22) -> str:
    """A user's name for something, kept short, and kept from being read as mathematics."""
    text = re.sub(r"[\x00-\x1f\ud800-\udfff]", " ", text)
    return (text if len(text) <= longest else f"{text[: longest - 1]}…").replace("$", r"\$")


def symbol(name: str) -> str:
    """A parameter's name, set as in the tables. A word stays text, as do letters that its fonts may lack."""
    import sympy

    from nashcheck.reports.mathematics import latex

    formula = latex(sympy.Symbol(name))
    return label(name) if formula == rf"\mathit{{{name}}}" or not name.isascii() else f"${formula}$"


def grid(panels: int, most_across: int) -> tuple[int, int]:
    """Rows and columns, with the rows as evenly filled as can be."""
    down = -(-panels // most_across)
    return down, -(-panels // down)


def drawn(draw: Callable[[], Figure]) -> Figure:
    with _styled():
        write_ticks_as_text(canvas := draw())
        return canvas


def to_file(canvas: Figure, ending: str, **options: Any) -> bytes:
    """With nothing that tells when or where it was made."""
    file, dpi = io.BytesIO(), DPI if ending != "svg" else None
    with _DRAWING, ignoring_warnings(_MISSING_GLYPHS):
        canvas.savefig(file, format=ending, dpi=dpi, metadata=dict.fromkeys(_METADATA[ending]), **options)
    return file.getvalue()


def drawn_as_svg(draw: Callable[[], Figure]) -> bytes:
    """It is laid out here, in SVG's fonts and points, since `savefig` would draw it all once just for that."""
    with _styled(), matplotlib.rc_context({"savefig.format": "svg"}):
        canvas = drawn(draw)
        canvas.set_dpi(_POINTS_PER_INCH)
        if engine := canvas.get_layout_engine():
            engine.execute(canvas)
        with matplotlib.rc_context({"figure.autolayout": False, "figure.constrained_layout.use": False}):
            canvas.set_layout_engine(None)
        return to_file(canvas, "svg")


def typeset(latex: str, ending: str) -> bytes | None:
    """A formula as outlines, which need no font and no script. None if matplotlib's subset of LaTeX cannot set it."""
    try:
        with _DRAWING, ignoring_warnings(_MISSING_GLYPHS):
            canvas = Figure(figsize=(0.1, 0.1))
            canvas.text(0, 0, f"${latex}$", fontsize=12, math_fontfamily="cm")
            with matplotlib.rc_context(_STYLE | {"svg.fonttype": "path"}):
                return to_file(canvas, ending, bbox_inches="tight", pad_inches=0.03, transparent=True)
    except ValueError:
        return None


def ceiling(curves: Iterable[Floats]) -> float:
    """Where infinity is drawn: well above all else."""
    return 10 * float(max(abs(curve).max(where=np.isfinite(curve), initial=0) for curve in curves) or 1)
