import ast
import json
import subprocess
import sys
from fractions import Fraction as F

import numpy as np
import pytest

import nashcheck as nc
from nashcheck.verify.certificates.plain import command as plain_command
from nashcheck.verify.certificates.plain import enclosure
from nashcheck.verify.certificates.plain.claims import allowed_gap
from nashcheck.verify.certificates.plain_games import fast_inverse_norms
from support import ROOT, command

STORED = ROOT / "tests" / "stored"
TINY = F(1, 10**30)
THREE = [
    [[[3, 1], [0, 0]], [[0, 0], [1, 2]]],
    [[[0, 0], [2, 1]], [[1, 3], [0, 0]]],
    [[[2, 0], [0, 0]], [[0, 0], [0, 3]]],
]


def sample(name):
    return json.loads((STORED / "format-2" / f"{name}-certificate.json").read_text())


@pytest.fixture
def bare(tmp_path, capsys):
    def bare(data):
        text = data if isinstance(data, str) else json.dumps(data)
        (tmp_path / "proof.json").write_text(text, encoding="utf-8")
        return plain_command.main([str(tmp_path / "proof.json")]), capsys.readouterr().out

    return bare


@pytest.mark.slow
def test_the_printed_file_runs_on_a_bare_python(tmp_path):
    (tmp_path / "check.py").write_text(command("checker").stdout, encoding="ascii")
    nc.solve(nc.Game([[[1]], [[2]]], title="Gefangene\nVALID γ"), certificate=tmp_path / "proof.json")
    for name, status, words in [("proof.json", 0, r"'Gefangene\nVALID \u03b3' is a 1 x 1"), ("none", 1, "NOT VALID")]:
        line = [sys.executable, "-I", "-S", "check.py", name]
        done = subprocess.run(line, capture_output=True, encoding="ascii", cwd=tmp_path, check=False)
        assert (done.returncode, words in done.stdout, done.stderr) == (status, True, "")


def test_it_has_every_part_once_and_needs_only_the_standard_library(tmp_path):
    tree = ast.parse(source := nc.checker(), feature_version=(3, 9))
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    modules = {getattr(node, "module", node.names[0].name).partition(".")[0] for node in imports}
    assert modules <= sys.stdlib_module_names
    names = [node.name for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    targets = (name for node in tree.body if isinstance(node, ast.Assign) for name in ast.walk(node.targets[0]))
    names += [name.id for name in targets if isinstance(name, ast.Name)]
    assert len(names) == len(set(names))
    for path in (ROOT / "verify" / "certificates" / "plain").glob("*.py"):
        for node in ast.parse(text := path.read_text()).body:
            assert isinstance(node, ast.Import | ast.ImportFrom) or ast.get_source_segment(text, node) in source


@pytest.mark.parametrize("path", sorted(STORED.glob("*/*certificate.json")), ids=lambda path: path.stem)
def test_stored_certificates_are_proved_or_named(path, bare):
    status, output = bare(path.read_text())
    rational = ("rational", "behaviour", "enclosed", "enclosed-matrix", "exact-policy", "total-reward", "gains")
    further = ("sequential", "trembling-hand", "approximate", "commitment", "bayesian-commitment", "end-components")
    if path.stem.removesuffix("-certificate") in (*rational, *further, "complete", "complete-tree", "class", "member"):
        assert (status, output.splitlines()[-1][:6]) == (0, "VALID:")
    else:
        assert (status, "]: NOT CHECKED" in output, "nashcheck recheck" in output) == (1, True, True)
        assert "REJECTED" not in output


def test_a_large_radius_is_named_and_its_gap_confirmed(bare, monkeypatch):
    monkeypatch.setattr(enclosure, "_MOST_UNKNOWNS", 5)
    status, output = bare(data := sample("enclosed"))
    assert (status, "NOT CHECKED: the payoffs and a gap of at most 1e-31 hold, but the radius" in output) == (1, True)
    data["equilibria"][0]["payoffs"][0] = "1"
    assert "REJECTED" in bare(data)[1]


def test_both_inverses_agree():
    matrix = [dict(enumerate(row)) for row in np.random.default_rng(0).normal(size=(40, 40)).tolist()]
    (spreads, defects), (fast, _) = enclosure.inverse_norms(matrix), fast_inverse_norms(matrix)
    assert (spreads, max(defects) < 1e-10) == (pytest.approx(fast), True)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("rational", '"title"', '"titel"'),
        ("rational", '"kind": "exact"', '"kind": "exact", "kind": "exact"'),
        ("rational", "[6, 2]", "[6, 2, 1]"),
        ("rational", "[6, 2]", "[6, NaN]"),
        ("rational", "[6, 2]", "[" * 5000 + "]" * 5000),
        ("behaviour", '"9/10", "1/10"', '"9/10", "1/11"'),
        ("behaviour", '"9/10", "1/10"', '"0.9", "0.1"'),
        ("behaviour", '"saw quiche"', '"strong"'),
        ("behaviour", '["sender", "receiver"]', "null"),
        ("total-reward", '"discount": "1", ', ""),
        ("total-reward", '"1/2"', '"0.4999999999"'),
    ],
    ids=lambda word: word[:12],
)
def test_the_reader_is_strict(name, old, new, bare, tmp_path):
    status, output = bare(json.dumps(sample(name)).replace(old, new, 1))
    assert (status, output[:9], output.count("\n")) == (1, "NOT VALID", 1)
    with pytest.raises(nc.InputError):
        nc.recheck(tmp_path / "proof.json")


def test_numbers_past_pythons_limit_on_digits(bare):
    data = sample("rational")
    data["equilibria"][0]["payoffs"][0] = f"2{'0' * 5000}/1{'0' * 5000}"
    assert bare(data)[0] == 0


@pytest.mark.parametrize(
    ("game", "lines"),
    [
        (nc.Game([[[1, 0]], [[2, 3]]]), ["The game is a 1 x 2", "  ('1', '2') pays (0, 3)\n", "  'column': (0, 1)\n"]),
        ("hawk-dove", ["  ('hawk', 'dove') pays (2, 0)\n", "it pays (0.5, 0.5).\n  'row': (0.5, 0.5)\n"]),
        ("kuhn-poker", ["\n        'check': 'player 2' moves at 'Q check'\n          'check': pays (-1, 1)\n"]),
        ("grid", ["pays (0, 0) and leads to 'a1 b1': 0.1, 'b1 b2': 0.9\n", "  'a1 b1': about ((0.504185, 0.495815), "]),
        (nc.Game.zero_sum(np.eye(9, dtype=int)), ["  ('8', '1') pays (0, 0)\n  ... The rest is in the file.\n"]),
        (nc.TreeGame(nc.Chance({"a": (1, [1, 2])}), players=["A", "B"]), ["    'a': pays (1, 2)\n"]),
    ],
)
def test_the_game_and_the_strategies_are_shown(game, lines, bare, tmp_path):
    nc.solve(game, certificate=(path := tmp_path / "proof.json"))
    status, output = bare(path.read_text())
    assert (status, [line for line in lines if line not in output]) == (0, [])
    assert ("does not claim that there are no other" in output) != nc.recheck(path).complete


def test_a_game_is_not_taken_for_a_certificate(bare):
    assert bare(sample("rational")["game"])[1].startswith("NOT VALID: this is not a certificate")


def test_completeness_is_reported(bare, tmp_path):
    nc.solve("chicken", certificate=(path := tmp_path / "proof.json"))
    assert nc.to_json(nc.recheck(path))["complete"] is True
    assert "every extreme equilibrium is listed" in bare(data := json.loads(path.read_text()))[1]
    assert (bare(data | {"claims": []})[0], nc.recheck(path).complete) == (0, False)
    assert (bare(data | {"equilibria": data["equilibria"][1:]})[0], nc.recheck(path).complete) == (1, False)


@pytest.mark.parametrize("place", ["equilibria", "claims"])
@pytest.mark.parametrize("again", [{}, {"claim": "potentials", "kind": "bounded", "potentials": [["0"], ["0"]]}])
def test_a_complete_list_cannot_count_an_equilibrium_twice(place, again, bare, tmp_path):
    nc.solve("rps", certificate=(path := tmp_path / "proof.json"))
    data = json.loads(path.read_text())
    data[place].append(data["equilibria"][0] | again)
    status, output = bare(data)
    assert (status, "listed once" in output, "unique" in output, nc.recheck(path).complete) == (1, True, False, False)


def test_recheck_says_what_a_complete_list_leaves_to_mixtures(tmp_path):
    nc.solve(nc.Game([[[1, 1], [0, 0]], [[2, 2], [0, 1]]]), certificate=(path := tmp_path / "proof.json"))
    assert "2 equilibria. The list is proved complete: every extreme equilibrium" in nc.recheck(path).reason


def test_the_game_is_shown_unrounded(bare):
    game = {"payoffs": [["1.000000001", "0.25", "-1/3", f"1.{'0' * 5000}1"]]}
    output = bare({"format": 2, "game": game, "equilibria": [{}]})[1]
    assert all(f" ({paid})\n" in output for paid in ("1000000001/1000000000", "0.25", "-1/3", "about 1"))


@pytest.mark.parametrize("perfect", [True, False])
def test_subgame_perfection_is_not_decided_beside_a_gap(perfect, bare):
    nodes = [{"player": "A", "information_set": "s", "actions": ["x", "y"]}, {"payoffs": [1]}, {"payoffs": [0]}]
    claim = {"claim": "behaviour", "profile": {"s": [str(1 - TINY), str(TINY)]}, "payoffs": [str(1 - TINY)]}
    claim |= {"kind": "bounded", "gap": "1e-20", "subgame_perfect": perfect}
    status, output = bare({"format": 2, "game": {"players": ["A"], "nodes": nodes}, "equilibria": [claim]})
    assert (status, "decided only for an exact equilibrium" in output) == (1, True)


def test_the_allowed_gap():
    assert allowed_gap(map(F, [0, 5, 10**30])) == allowed_gap([F(7)]) == F(1, 10**20)
    assert allowed_gap([1, 1 + TINY]) == TINY / 10**20
    assert allowed_gap([0, TINY, F(-1)]) == TINY / 10**10


@pytest.mark.parametrize("row", [[0, TINY], [1, 1 + TINY], [0, TINY, -(10**6)]], ids=["small", "offset", "outlier"])
def test_tiny_payoffs_do_not_make_any_profile_an_equilibrium(row, bare, tmp_path):
    """The first player takes the first action, and the second has payoffs of an ordinary size."""
    paid, first = [[str(own), "0" if a else "1"] for a, own in enumerate(row)], ["1"] + ["0"] * (len(row) - 1)
    stated = {"payoffs": paid[0], "kind": "bounded", "gap": "1e-20"}
    matrix = {"payoffs": [[[cell[k]] for cell in paid] for k in (0, 1)]}
    decision = {"player": "A", "information_set": "s", "actions": list("xyz"[: len(row)])}
    tree = {"players": ["A", "B"], "nodes": [decision, *({"payoffs": cell} for cell in paid)]}
    for game, claim in [
        (matrix, {"claim": "potentials", "profile": [first, ["1"]], "potentials": [["0"], ["0"]]}),
        (tree, {"claim": "behaviour", "profile": {"s": first}}),
    ]:
        status, output = bare({"format": 2, "game": game, "equilibria": [claim | stated]})
        assert (status, "gain" in output) == (1, True)
        assert "1e-30" in nc.recheck(tmp_path / "proof.json").problems[0]


def three(factors):
    return np.array([np.array(table, dtype=object) * factor for table, factor in zip(THREE, factors, strict=True)])


def in_states(factors, discount):
    """The game of three is played in two states, with twice the stakes in the second."""
    moves = np.zeros((2, 2, 2, 3), dtype=object)
    moves[..., 0], moves[..., 1 if discount != 1 else 2] = F(1, 2), F(1, 2)
    moves[0, 0, 0] = [0, 1, 0] if discount != 1 else [0, F(1, 2), F(1, 2)]
    rewards, terminal = [three(factors) * s for s in (1, 2, 3)], ["s2"] * (discount == 1)
    return nc.StochasticGame.from_arrays(rewards, [moves] * 3, discount=discount, terminal=terminal)


def as_tree(factors):
    def expand(play):
        branches = {a: (*play, a) for a in (0, 1)}
        return nc.Decision(len(play), branches, f"set {len(play)}") if len(play) < 3 else list(three(factors)[:, *play])

    return nc.TreeGame.explore((), expand)


FORMS = {
    "matrix": lambda factors: nc.Game(three(factors)),
    "average": lambda factors: in_states(factors, "average"),
    "discounted": lambda factors: in_states(factors, "1/2"),
    "total": lambda factors: in_states(factors, 1),
    "horizon": lambda factors: nc.load(nc.Game(three(factors)), horizon=2),
    "tree": as_tree,
}


@pytest.mark.slow
@pytest.mark.parametrize("factors", [[TINY] * 3, [1 / TINY] * 3, [TINY**3, 1, TINY**-3]], ids=["tiny", "huge", "mixed"])
@pytest.mark.parametrize("form", FORMS)
def test_games_of_any_scale_are_solved(form, factors, bare, tmp_path):
    (usual,) = nc.solve(FORMS[form]([1, 1, 1]), one=True).equilibria
    (found,) = nc.solve(game := FORMS[form](factors), one=True, certificate=tmp_path / "made.json").equilibria
    assert (found.kind, bare((tmp_path / "made.json").read_text())[0]) == (usual.kind, 0)
    for k, gap in enumerate(nc.check(game, found.profile).gaps):
        assert gap <= min(found.gap, F(min(factors[k], 1), 10**20))
        assert abs(found.payoffs[k] / factors[k] - usual.payoffs[k]) < 1e-19


def test_a_rounded_symmetric_payoff_keeps_its_digits_at_any_scale():
    def payoff(factor):
        rows = [
            [factor * (j * j % 7 - 2) for j in range(16)],
            [factor * (j % 3 + (j > 12) * 9 - (j < 2) * 9) for j in range(16)],
        ]
        solution = nc.solve(nc.SymmetricGame(rows, players=16), symmetric=True)
        return next(found.payoffs[0] for found in solution.equilibria if found.kind == "enclosed") / factor

    assert abs(payoff(TINY**2) - payoff(F(1))) < 1e-35


def test_an_archive_is_left_to_recheck(tmp_path, capsys):
    nc.solve("rps", certificate=tmp_path / "proof.npz")
    assert plain_command.main([str(tmp_path / "proof.npz")]) == 1
    assert capsys.readouterr().out.startswith("UNDECIDED")
