"""Games with parameters: their formats, and values for them."""

import json

import pytest
import sympy

import nashcheck as nc
from support import ROOT

HAWK_DOVE = ROOT / "tests" / "stored" / "format-2" / "parametric-game.json"


def one_cell(text, **parameters):
    return nc.ParametricGame([[[text]], [[0]]], parameters or {"a": "real", "b": "real"})


def table(tmp_path, text, **options):
    (tmp_path / "t.csv").write_text(text, encoding="utf-8")
    return nc.load(tmp_path / "t.csv", **options)


def test_the_stored_file_opens_and_takes_values():
    game = nc.load(HAWK_DOVE, settings={"V": 2}).at({"C": "4"})
    assert game.payoffs[0].tolist() == [[-1, 2], [0, 1]]
    assert game.source_options == ("--set", "V=2", "--set", "C=4")
    assert nc.load(game, horizon=2).source_options == (*game.source_options, "--horizon", "2")


@pytest.mark.parametrize("name", ["E", "I", "S", "N", "beta", "gamma", "lambda", "e", "a0", "λ", "None"])
def test_any_name_is_a_parameter_and_is_saved(name, tmp_path):
    game = one_cell(f"1e-1*{name}^2/(1 - {name}) + {name}/{name}", **{name: [-1, "5/2"]})
    nc.save(game, tmp_path / "g.json")
    assert nc.load(tmp_path / "g.json") == game
    assert str(game.at({name: 2}).payoffs[0, 0, 0]) == "3/5"
    for value, message in ((0, "divides by zero"), (1, "divides by zero"), (3, "outside the game's range")):
        with pytest.raises(nc.InputError, match=message):
            game.at({name: value})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        *((text, "not an expression") for text in ("a.real", "a(b)", "a b", "a//b", "a if b else 1", "[a]", "", "()")),
        *((text, "whole number") for text in ("a^b", "a^(1/2)", "9^9^9")),
        *((text, "limit") for text in ("(a^20)^20", "((9^20)^20)^20", "a+" * 300 + "a", "1e99999*a")),
        ("a/((a+b)^2 - a^2 - 2*a*b - b^2)", "divides by zero"),
        *((text, "two ways") for text in ("1/2a", "a/(1 + a)(1 + b)")),
        ("c", "declare it"),
    ],
)
def test_bad_expressions_are_refused_with_their_place(text, message):
    with pytest.raises(nc.InputError, match=rf"payoffs\[0\]\[0\]\[0\].*{message}"):
        one_cell(text)


@pytest.mark.parametrize(
    ("text", "value"),
    [("2a", 6), ("-2.5b^2", -62.5), ("2(a + b)", 16), ("(1 - a)(1 + b)a", -36), ("(1/2)a", 1.5), ("2e1 + 2a/3", 22)],
)
def test_a_product_needs_no_sign_after_a_number_or_a_bracket(text, value):
    assert one_cell(text).at({"a": 3, "b": 5}).payoffs[0, 0, 0] == value


def test_sympy_matrices_keep_their_symbols(tmp_path):
    a = sympy.Symbol("a", positive=True)
    game = nc.load(sympy.Matrix([[a, 0.5], [1 / (a - 1), 0]]))
    assert (game.is_symmetric, game.parameters["a"].symbol, game.domain) == (True, a, sympy.Ne(a - 1, 0))
    with pytest.raises(nc.InputError, match="not an expression"):
        nc.save(sympy.Matrix([[sympy.exp(a)]]), tmp_path / "g.json")


@pytest.mark.parametrize(
    "text",
    [
        ",Hawk,Dove\nHawk,(V-C)/2,V\nDove,0,V/2",
        "Hawk-dove\n;H;D\nH;(V - C)/2;V\nD;0;V/2",
        "(V-C)/2\tV\n0\tV/2",
        "Player,Hawk,Dove\nHawk,(V-C)/2,V\nDove,0,V/2",
        ',H,D\nH,((V-C)/2, (V-C)/2),(V, 0)\nD,"0, V",(V/2, V/2)',
        ",H,D\nH,(V-C)/2,V\nD,0,V/2\n\n,H,D\nH,(V-C)/2,0\nD,V,V/2",
    ],
)
def test_tables_of_expressions(text, tmp_path):
    game, values = table(tmp_path, text, one_population=True), {"V": 3, "C": 7}
    assert game.at(values).payoffs.tolist() == nc.load(HAWK_DOVE, settings=values).payoffs.tolist()
    assert "any real number" in game.notes[-1]


def test_tables_of_numbers_stay_numbers(tmp_path):
    assert table(tmp_path, "a,b\n3,7\n5,2").actions[1] == ("a", "b")
    assert table(tmp_path, "a,b\n3,7", layout="positive").assumptions == "0 < a, 0 < b"
    assert table(tmp_path, ",C,D\nC,R,S\nD,T,P").parameter_names == ("R", "S", "T", "P")
    assert table(tmp_path, "a,0\nb,b").parameter_names == ("a", "b")
    with pytest.raises(nc.InputError, match="If x is a parameter, give --layout expressions"):
        table(tmp_path, ",L,R\nT,1,x\nB,2,y")
    for slip in ("O", "n/a", "TBD", "nan", "?"):
        with pytest.raises(nc.InputError, match="cell C3"):
            table(tmp_path, f",L,R\nT,3,1\nB,2,{slip}")


@pytest.mark.slow
def test_work_that_needs_numbers_names_what_is_missing():
    for call in (
        lambda **settings: nc.exploitability(HAWK_DOVE, "uniform", settings=settings),
        lambda **settings: nc.solve(HAWK_DOVE, one=True, settings=settings),
        lambda **settings: nc.logit_equilibrium(HAWK_DOVE, 1, settings=settings),
        lambda **settings: nc.verify(HAWK_DOVE, "replicator", steps=10, seeds=1, settings=settings),
    ):
        with pytest.raises(nc.InputError, match=r"Add --set C=VALUE \("):
            call(V=2)
        assert call(V=2, C=4).game.payoffs[0, 0, 0] == -1


def test_a_name_of_both_game_and_learner_must_be_told_apart(tmp_path):
    path = tmp_path / "g.json"
    path.write_text(json.dumps({"parameters": {"beta": "real"}, "payoffs": [[["beta", 0], [0, 1]], [[0, 1], [1, 0]]]}))
    with pytest.raises(nc.InputError, match=r"--set game\.beta=VALUE"):
        nc.verify(path, "heavy-anchor", settings={"beta": 2})
    result = nc.verify(path, "heavy-anchor", settings={"game.beta": 3, "beta": 2}, steps=100, seeds=1)
    assert result.game.payoffs[0, 0, 0] == 3
    assert "--set game.beta=3 --learner heavy-anchor --set beta=2" in nc.to_markdown(result)


def test_a_sweep_varies_a_parameter_of_the_games_that_have_it(tmp_path):
    plan = tmp_path / "plan.toml"
    head = f'games = [{json.dumps(str(HAWK_DOVE))}, "chicken"]\nlearners = ["replicator"]\nseeds = 1\nsteps = 100\n'
    plan.write_text(f"{head}[parameters]\nV = [1, 3]\nC = 2")
    cells = nc.sweep(plan, workers=1).cells
    assert [(labels.get("V"), result.verdict != "error") for labels, result in cells] == [
        ("1", True),
        (None, True),
        ("3", True),
    ]


@pytest.mark.parametrize(
    ("divisor", "is_listed"),
    [("a + 1", False), ("2 - a", False), ("1 - a + c", False), ("1 - a", True), ("a", True), ("a - c + 1", True)],
)
def test_the_domain_leaves_out_what_the_ranges_say(divisor, is_listed):
    game = nc.ParametricGame([[[f"1/({divisor})"]], [[0]]], {"a": [0, 1], "c": "positive"})
    assert game.assumptions.startswith("0 <= a <= 1, 0 < c")
    assert ("!=" in game.assumptions, game.domain.has(sympy.Ne)) == (is_listed, is_listed)


@pytest.mark.parametrize(("cell", "layout"), [("½", None), ("1-½c", "expressions"), ("c²", "expressions")])
def test_a_fraction_or_a_square_in_one_sign_is_no_new_parameter(tmp_path, cell, layout):
    with pytest.raises(nc.InputError, match="in one sign"):
        table(tmp_path, f",L,R\nT,{cell},1\nB,2,c", layout=layout)
    assert list(table(tmp_path, ",L,R\nT,σ²,1\nB,p₁,2", layout="expressions").parameters) == ["σ²", "p₁"]
