"""A document as HTML that needs nothing else: styles and figures are inline, and there is no script."""

import html

from nashcheck.reports.document import Document, Figure, Formula, tone
from nashcheck.reports.paper.pages import is_formula, lines_of

# A longer formula would be set too small to read.
_LONGEST_FORMULA = 330


def render_html(document: Document, whole_page: bool) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("nashcheck.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        svg=_svg, tone=tone, typeset=_typeset, text=_text, kind=lambda block: type(block).__name__
    )
    return environment.get_template("page.html" if whole_page else "article.html").render(document=document)


def _text(text: str) -> str:
    """Escaped, with its formulas set as mathematics."""
    return "<br>".join("".join(map(_part, line)) for line in lines_of(text))


def _part(text: str) -> str:
    if not (is_formula(text) and text.value.free_symbols):
        return html.escape(text)
    from nashcheck.reports.mathematics import as_html, marked_up  # It loads sympy.

    is_condition = text.value.is_Relational or text.value.is_Boolean
    return f'<span class="math">{marked_up(text) if is_condition else as_html(text.value)}</span>'


def _svg(figure: Figure) -> str:
    from nashcheck.reports.plots.canvas import drawn_as_svg

    return _element(drawn_as_svg(figure.draw))


def _typeset(formula: Formula) -> str | None:
    from nashcheck.reports.plots.canvas import typeset

    svg = typeset(formula.latex, "svg") if len(formula.latex) <= _LONGEST_FORMULA else None
    return _element(svg) if svg else None


def _element(svg: bytes) -> str:
    return svg[svg.index(b"<svg") :].decode()
