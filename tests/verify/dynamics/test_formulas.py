"""The table of rest points in symbols, against the analysis in numbers and a Jacobian by finite differences."""

import io
import random
from itertools import product

import numpy as np
import pytest
import sympy

from nashcheck import ParametricGame, stability, to_json
from nashcheck.core.budget import Budget
from nashcheck.learners.finding import find_learner
from nashcheck.reports.html import render_html
from nashcheck.reports.paper.latex import render_latex
from nashcheck.reports.registry import document_of
from nashcheck.reports.terminal import show
from nashcheck.verify.commands.stability import flow_provers
from nashcheck.verify.dynamics.driver import prove
from nashcheck.verify.dynamics.rest_points.exact import exact_point
from nashcheck.verify.dynamics.rest_points.faces import is_at_rest, is_nash
from nashcheck.verify.dynamics.result import Stability

SYMBOLS = A, B, C, D = sympy.symbols("a b c d", positive=True)
INSPECTION = ParametricGame(
    [[["-C_g", "theta*F - C_g"], [0, "-L"]], [["-R1", "-theta*F"], ["-R1", 0]]],
    {"C_g": "positive", "F": "positive", "L": "positive", "R1": "positive", "theta": [0, 1]},
    players=["agency", "firm"],
    actions=[["inspect", "trust"], ["comply", "<cheat>"]],
)


def random_game(shape, draw, one_population):
    terms = (*SYMBOLS, A * B, 1, 0)
    cells = [draw.choice(terms) - draw.choice(terms) for _ in range(len(shape) * np.prod(shape))]
    tables = np.array(cells).reshape(len(shape), *shape)
    # A reason to match another player, or to avoid that, makes mixed points common.
    actions = np.indices(shape)
    for k, table in enumerate(tables):
        table += draw.choice((-3, 3)) * (actions[k] == actions[k - 1])
    return ParametricGame([tables[0], tables[0].T] if one_population else tables)


def replicator_spectrum(tables, strategies):
    """By central differences, in each population's probabilities but the last."""

    def rates(y):
        xs = [np.array([*own, 1 - sum(own)]) for own in np.split(y, np.cumsum([len(x) - 1 for x in strategies])[:-1])]
        everyone, found = [xs[k % len(xs)] for k in range(len(tables))], []
        for k, x in enumerate(xs):
            u = np.moveaxis(tables[k], k, 0)
            for other in reversed(everyone[:k] + everyone[k + 1 :]):
                u = u @ other
            found += list(x * (u - x @ u))[:-1]
        return np.array(found)

    y = np.concatenate([x[:-1] for x in strategies]).astype(float)
    return np.poly(np.array([rates(y + h) - rates(y - h) for h in 1e-5 * np.eye(len(y))]).T / 2e-5)


def compare_point(point, system, at):
    """Returns the point's profile at these values, if it exists there."""
    strategies = [np.array([p.xreplace(at) for p in x]) for x in system.strategies(point.profile)]
    pairs = zip(sympy.flatten(point.profile), sympy.flatten(system.profile(strategies)), strict=False)
    if not point.exists.xreplace(at):
        return None
    assert all(value > 0 for formula, value in pairs if formula != 0)
    assert is_at_rest(system, strategies)
    assert is_nash(system, strategies) == bool(
        point.nash_where.xreplace(at) if point.is_nash is None else point.is_nash
    )
    numeric = exact_point(system, strategies, Budget())
    if point.verdict == "conditional":
        assert bool(point.condition.xreplace(at)) == (numeric.verdict == "stable")
    else:
        assert numeric.verdict in {"undecided": ("undecided", "unstable"), "neutral": ("undecided",)}.get(
            point.verdict, (point.verdict,)
        )
    if not point.spectrum.missing:
        values = [complex(value.xreplace(at)) for value in point.spectrum.eigenvalues]
        assert np.poly(values) == pytest.approx(np.poly(numeric.eigenvalues), rel=1e-9, abs=1e-9)
        assert np.poly(values) == pytest.approx(
            replicator_spectrum(system.game.payoffs.astype(float), strategies), rel=1e-4, abs=1e-4
        )
        signs = zip(point.spectrum.signs, values, strict=True)
        assert all(sign in (None, np.sign(round(value.real, 12))) for sign, value in signs)
    if point.spectrum.determinant is not None:
        assert point.spectrum.determinant.xreplace(at) == numeric.jacobian.det()
        assert point.spectrum.trace.xreplace(at) == numeric.jacobian.trace()
    return system.profile(strategies)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "one_population", "games"),
    [((2, 2), False, 2), ((3, 2), False, 1), ((3, 3), True, 1), ((2, 2, 2), False, 1)],
)
def test_the_formulas_agree_with_numbers_at_random_and_on_borders(shape, one_population, games):
    draw, learner, mixed = random.Random(0), find_learner("replicator"), 0
    for _ in range(games):
        game = random_game(shape, draw, one_population)
        result = prove(Stability(game, "replicator", {}, one_population), flow_provers(learner), Budget())
        # Small whole numbers make payoffs tie.
        for denominator in (1, 1, 1, 7, 11, 13):
            at = {s: sympy.Rational(draw.randint(1, 3 * denominator), denominator) for s in SYMBOLS}
            system = result.system.at(at)
            listed = [compare_point(point, system, at) for point in result.points]
            for point in result.points:
                chances = [p.xreplace(at) for p in sympy.flatten(point.profile) if p != 0]
                cases = (other.exists.xreplace(at) for other in result.points if other.profile == point.profile)
                assert any(cases) == all(p.is_positive for p in chances)
            listed = set(listed) - {None}
            mixed += len(listed) - np.prod(shape[: 1 if one_population else None])
            if result.borders is not None and all(border.xreplace(at) != 0 for border in result.borders):
                blank = Stability(system.game, "replicator", {}, one_population)
                numeric = prove(blank, flow_provers(learner), Budget())
                assert (listed, True) == ({point.profile for point in numeric.points}, numeric.points_complete)
    assert mixed > 0


@pytest.fixture(scope="module")
def inspection():
    return stability(INSPECTION, "replicator")


def test_two_populations_have_four_corners_and_a_centre(inspection):
    points = {point["name"]: point for point in to_json(inspection)["points"]}
    assert len(points) == len(inspection.points) == 5
    assert points["(trust, comply)"]["eigenvalues"] == ["-C_g", "R1"]
    assert points["(inspect, comply)"]["signs"] == [1, None]
    centre = points["(inspect + trust, comply + <cheat>)"]
    assert (centre["trace"], centre["signs"], centre["verdict"]) == ("0", [0, 0], "neutral")
    assert not inspection.points_complete
    assert "complete, except on borders" in inspection.reason


def test_the_table_is_set_as_mathematics_and_fits_the_terminal(inspection, monkeypatch):
    document, screen = document_of(inspection), io.StringIO()
    page, paper = render_html(document, True), render_latex(document, "")
    assert r"$\lambda_{1}$~=~$- C_{g}$\newline" in paper
    assert r"\frac{R_{1}}{F \theta}" in paper
    assert '<span class="fraction"><span>R₁</span><span>F·θ</span></span>' in page
    assert "<cheat>" not in page
    monkeypatch.setattr("nashcheck.reports.terminal._PIPED_WIDTH", 100)
    show(document, screen)
    assert max(len(line) for line in screen.getvalue().splitlines() if line.startswith(("E", "─"))) <= 100


def test_a_game_in_numbers_has_exact_eigenvalues():
    (centre, *corners) = to_json(stability("matching-pennies", "replicator"))["points"]
    assert centre["eigenvalues"] == ["I", "-I"]
    assert all(sorted(corner["eigenvalues"]) == ["-2", "2"] for corner in corners)


def volunteers():
    table = np.array([[[1 - C, 1 - C], [1 - C, 1 - C]], [[1, 1], [1, 0]]])
    return ParametricGame([table.swapaxes(0, k) for k in range(3)])


@pytest.mark.slow
def test_a_face_without_a_formula_is_named_and_the_list_is_not_complete():
    result = stability(volunteers(), "replicator")
    assert (result.points_complete, result.borders) == (False, None)
    assert any(note.startswith("Left out") and "the interior" in note for note in result.notes)


@pytest.mark.slow
def test_other_rules_get_the_points_at_which_they_rest():
    def imitation(x, u):
        return x * (u**3 - x @ u**3)

    corners = {tuple(((1, 0), (0, 1))[a] for a in actions) for actions in product(range(2), repeat=3)}
    result = stability(volunteers(), imitation)
    assert corners < {point.profile for point in result.points}
    assert (result.points_complete, result.borders) == (False, None)
    # A softmax tends only to equilibria, and all three never volunteer in one.
    softmax = stability(volunteers(), "p-rl").points
    assert ((1, 0),) * 3 not in {point.profile for point in softmax}
    assert {point.exists.canonical for point in softmax if point.verdict == "conditional"} == {C <= 1, C >= 1}


@pytest.mark.slow
def test_a_diagram_names_its_players_and_branches_and_writes_numbers_out():
    result = stability(
        INSPECTION, "replicator", settings={"C_g": 200, "L": 1, "R1": 300, "theta": 1}, vary="F=100..900"
    )
    page = render_html(document_of(result), True)
    assert "agency plays inspect" in page
    assert "(inspect, comply)" in page
    assert "from 100 to 900" in page
    assert "e+0" not in page


def test_a_point_that_is_stable_in_only_a_part_of_where_it_exists_is_called_conditional():
    # The mixed point always exists. It is that of matching pennies if a < 0, and of a coordination game if a > 0.
    game = ParametricGame([[[1, 0], [0, 1]], [["a", 0], [0, "a"]]], {"a": "real"}, actions=[["x", "y"]] * 2)
    result = stability(game, "smith")
    assert {"stable", "unstable"} == {p.verdict for p in result.points if result.name(p) == "(x + y, x + y)"}
    assert result.reason.startswith("Stable under a condition: ")
    assert "(x + y, x + y)" in result.reason


@pytest.mark.parametrize(
    ("payoffs", "square"),
    [
        ([[["2 - E", "2 - E"], [0, 2]], [["-I", 0], ["-I", -2]]], -9 / 64 * 5 / 4),
        ([[["E + I", "I - E"], ["I - E", "E + I"]], [["-1/E", "1/E"], ["1/E", "-1/E"]]], -1),
    ],
)
def test_the_imaginary_unit_is_not_written_beside_a_parameter_of_its_name(payoffs, square):
    result = stability(ParametricGame(payoffs, dict.fromkeys("EI", ("1/2", 1))), "replicator")
    (centre,) = (point for point in result.points if point.verdict == "neutral")
    for value in centre.spectrum.eigenvalues:
        assert not value.has(sympy.I)
        at = {symbol: {"E": 0.5, "I": 0.75}[symbol.name] for symbol in value.free_symbols}
        assert complex(value.subs(at)) ** 2 == pytest.approx(square)
