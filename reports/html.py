"""A document as HTML that needs nothing else: styles and figures are inline, and there is no script."""

from nashcheck.reports.document import Document, Figure, Formula, tone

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
    environment.filters.update(svg=_svg, tone=tone, typeset=_typeset, kind=lambda block: type(block).__name__)
    return environment.get_template("page.html" if whole_page else "article.html").render(document=document)


def _svg(figure: Figure) -> str:
    from nashcheck.reports.plots.canvas import drawn, to_file

    return _element(to_file(drawn(figure.draw), "svg"))


def _typeset(formula: Formula) -> str | None:
    from nashcheck.reports.plots.canvas import typeset

    svg = typeset(formula.latex, "svg") if len(formula.latex) <= _LONGEST_FORMULA else None
    return _element(svg) if svg else None


def _element(svg: bytes) -> str:
    return svg[svg.index(b"<svg") :].decode()
