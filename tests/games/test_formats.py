from fractions import Fraction as F

import numpy as np
import pytest

from nashcheck import Game, InputError, NotSavedWarning, StochasticGame, TreeGame, load, recheck, save, solve
from nashcheck.core import limits
from support import cases, gambit_files


@pytest.fixture
def read(tmp_path):
    def read(text, suffix=".csv"):
        path = tmp_path / f"game{suffix}"
        path.write_bytes(text.encode())
        return load(path)

    return read


@pytest.mark.parametrize("case", cases("nfg-spellings.json"))
def test_nfg_spellings(case, read):
    if case.get("refused"):
        with pytest.raises(InputError, match="line "):
            read(case["text"], ".nfg")
    else:
        assert read(case["text"], ".nfg").payoffs.ravel().tolist() == list(map(F, case["payoffs"]))


@pytest.mark.parametrize(("path", "expected"), gambit_files())
def test_gambit_files_are_read(path, expected):
    game = load(path)
    assert list(game.shape) == expected["shape"]
    assert [table.sum() for table in game.payoffs] == list(map(F, expected["payoff_sums"]))


@pytest.mark.parametrize("body", ["payoffs", "outcomes"])
def test_nfg_round_trip(body, tmp_path):
    payoffs = np.arange(72).reshape(3, 2, 3, 4) / 7
    game = Game(payoffs, title='a "b" \\ {c}', players=["e", "x\\y", "z,"])
    save(game, tmp_path / "g.nfg", nfg_body=body)
    assert load(tmp_path / "g.nfg") == game


def test_nfg_lists_the_first_players_action_fastest(read):
    game = read('NFG 1 R "" { "a" "b" } { 3 2 } 1 -1 2 -2 3 -3 4 -4 5 -5 6 -6', ".nfg")
    assert game.payoffs[0].tolist() == [[1, 4], [2, 5], [3, 6]]


def test_json_decimals_are_not_rounded(read):
    game = read('{"payoffs": [[[0.10000000000000000000001]], [["-1/3"]]]}', ".json")
    assert game.payoffs.ravel().tolist() == [F(10**22 + 1, 10**23), F(-1, 3)]


@pytest.mark.parametrize(
    ("text", "suffix", "message"),
    [
        ('{"payofs": []}', ".json", "Did you mean 'payoffs'"),
        ('{"title": "x"}', ".json", "payoffs: this key is missing"),
        ('{"payoffs": [[[NaN]], [[1]]]}', ".json", r"payoffs\[0\]\[0\]\[0\]: 'NaN'"),
        ('{"payoffs": [[[1e999999999]], [[1]]]}', ".json", "limit of 1,000 digits"),
        ('{"payoffs": [[["__import__(1)"]], [[1]]]}', ".json", "not a finite number"),
        ('{"format": 4, "payoffs": [[1]]}', ".json", "format '4' is not known"),
        ('{"payoffs": [[1]], "payoffs": [[2]]}', ".json", "twice"),
        ('{"payoffs": [[1]], "actions": [["a", "b"]]}', ".json", r"actions\[0\]: found 2 names"),
        pytest.param("[" * 10**5, ".json", "nested past the limit", id="deep"),
        ("{\n,}", ".json", "line 2, column 1"),
        ('NFG 1 R "" { "a" "b" } { 1000000 1000000 }', ".nfg", "past the limit"),
        ("1,2\n", ".xlsx", "not a readable xlsx"),
        ("1,2\n", ".doc", "Save the game as"),
    ],
)
def test_bad_files_name_the_cause(text, suffix, message, read):
    with pytest.raises(InputError, match=message):
        read(text, suffix)


def test_a_huge_file_is_refused_unread(tmp_path):
    with open(tmp_path / "g.json", "wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(InputError, match="past the limit"):
        load(tmp_path / "g.json")


def test_format_2_needs_no_parameters(tmp_path):
    (path := tmp_path / "game.json").write_text('{"format": 2, "payoffs": [[[1, 0]], [[0, 1]]]}')
    assert load(path).payoffs.tolist() == [[[1, 0]], [[0, 1]]]


@pytest.mark.parametrize(
    ("build", "name"),
    [
        (lambda number: Game([[number, 0]]), "game.json"),
        (lambda number: Game([[number, 0]]), "game.nfg"),
        (lambda number: TreeGame([number]), "game.json"),
        (lambda number: TreeGame([number]), "game.efg"),
        (lambda number: StochasticGame.from_arrays([[[number]]], [[[1]]]), "game.json"),
    ],
)
def test_no_file_is_written_that_would_not_open(build, name, tmp_path):
    for number in (10**1000, F(1, 10**1000)):
        with pytest.raises(InputError, match="limit of 1,000 digits"):
            save(build(number), tmp_path / name)
    assert not (tmp_path / name).exists()
    save(longest := build(F(1 - 10**1000, 10**999)), tmp_path / name)
    assert load(tmp_path / name) == longest


def test_no_certificate_is_written_that_would_not_open(tmp_path):
    with pytest.warns(NotSavedWarning, match="limit of 1,000 digits"):
        assert solve(Game.zero_sum([[10**1000]]), certificate=tmp_path / "proof.json").holds
    assert not (tmp_path / "proof.json").exists()
    solve(Game.zero_sum([[10**999]]), certificate=tmp_path / "proof.json")
    assert recheck(tmp_path / "proof.json").valid
