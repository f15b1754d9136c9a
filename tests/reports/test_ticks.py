import re

import pytest

from nashcheck.reports.plots.canvas import drawn_as_svg, figure


def labels(scale, limits, formatter=None):
    def draw():
        canvas = figure()
        axes = canvas.add_subplot(xscale=scale, xlim=limits, yticks=[])
        if formatter:
            axes.xaxis.set_major_formatter(formatter)
        return canvas

    return re.findall(r">([^<>]+)</text>", drawn_as_svg(draw).decode())


@pytest.mark.parametrize(
    ("scale", "limits", "some"),
    [
        ("log", (1e-12, 10), {"10⁻¹²", "10⁻⁶", "10⁰"}),
        ("log", (1500, 4500), {"2\N{MULTIPLICATION SIGN}10³", "4\N{MULTIPLICATION SIGN}10³"}),
        ("linear", (-1, 1), {"\N{MINUS SIGN}0.50", "0.00", "1.00"}),
    ],
)
def test_ticks_are_text(scale, limits, some):
    assert some <= set(labels(scale, limits))


def test_a_plot_keeps_its_own_formatter():
    assert {"one"} == set(labels("log", (1, 1e6), lambda *_: "one"))
