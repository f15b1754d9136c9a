import json
from dataclasses import FrozenInstanceError, dataclass
from fractions import Fraction as F

import pytest

import nashcheck
from nashcheck import InputError, load, recheck, solve
from nashcheck.games.formats.json.game import game_to_json
from nashcheck.verify.certificates.certificate import CLAIMS, write_certificate
from nashcheck.verify.certificates.claim import BaseClaim, Number
from support import ROOT

NAMES = ["rational", "algebraic", "enclosed", "enclosed-matrix", "exact-policy"]


def sample(name):
    """A stored certificate, with only its first claim of the kind that it is named for."""
    data = json.loads((ROOT / "tests" / "stored" / "format-2" / f"{name}-certificate.json").read_text())
    claim = next(entry for entry in data["equilibria"] if name != "algebraic" or "root" in entry)
    return data | {"equilibria": [claim]}, claim


@pytest.fixture
def rechecked(tmp_path):
    def rechecked(data):
        (tmp_path / "proof.json").write_text(json.dumps(data))
        return recheck(tmp_path / "proof.json")

    return rechecked


@pytest.mark.parametrize("name", NAMES)
def test_a_claim_is_written_as_it_was_read(name, rechecked):
    data, entry = sample(name)
    (claim,) = rechecked(data).confirmed
    assert claim.to_json() == entry
    with pytest.raises(FrozenInstanceError):
        claim.payoffs = ()


@pytest.mark.parametrize("name", NAMES)
def test_format_1_has_its_tags_inferred(name, rechecked):
    data, entry = sample(name)
    expected = rechecked(data).confirmed
    del entry["claim"]
    assert rechecked(data | {"format": 1}).confirmed == expected
    assert not rechecked(data).valid


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("key", ["payoffs", "gap", "profile"])
def test_each_kind_of_claim_is_rejected_when_corrupted(name, key, rechecked):
    data, entry = sample(name)
    if key == "profile":
        rows = entry[key]
        (next(iter(rows.values())) if isinstance(rows, dict) else rows)[0].pop()
    else:
        entry[key] = "-1" if key == "gap" else [["77"] if name == "algebraic" else "77", *entry[key][1:]]
    result = rechecked(data)
    assert (result.holds, result.valid, result.reason) == (False, False, "The checker finds 1 problem.")


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("tag", ["limit", "", None, ["rational"]])
def test_an_unknown_tag_is_never_valid(name, tag, rechecked):
    data, entry = sample(name)
    assert "claims[0]: unknown claim" in rechecked(data | {"claims": [entry | {"claim": tag}]}).problems[0]
    entry["claim"] = tag
    assert "equilibria[0]: unknown claim" in rechecked(data).problems[0]


@pytest.mark.parametrize("name", NAMES)
def test_the_tag_of_another_kind_is_never_valid(name, rechecked):
    data, entry = sample(name)
    same_keys = {f"reduced-{entry['claim']}", *["potentials", "reduced-potentials"] * (name == "rational")}
    for tag in CLAIMS.keys() - {entry["claim"]}:
        entry["claim"] = tag
        if tag in same_keys:
            assert not rechecked(data).valid
        else:
            with pytest.raises(InputError, match=r"equilibria\[0\]: (unknown key|.* valid (list|dict)|.* no equilibr)"):
                rechecked(data)


@pytest.mark.parametrize("name", ["rational", "algebraic", "enclosed-matrix"])
def test_a_claim_about_a_matrix_game_does_not_cover_its_one_state_form(name, rechecked):
    data, _ = sample(name)
    repeated = nashcheck.StochasticGame.repeated(rechecked(data).game)
    assert not rechecked(data | {"game": game_to_json(repeated)}).valid


def test_a_policy_must_fit_the_game_state_by_state(rechecked):
    data, entry = sample("enclosed")
    first, second, *_ = entry["profile"].values()
    second.insert(0, first.pop())
    assert "does not list" in rechecked(data).problems[0]
    data, entry = sample("enclosed-matrix")
    for profile in ({"s0": entry["profile"]}, {}, []):
        entry["profile"] = profile
        assert "does not list" in rechecked(data).problems[0]


@pytest.mark.parametrize(
    ("change", "valid"),
    [
        ({"kind": "bounded"}, True),
        ({"kind": "bounded", "radius": None}, True),
        ({"kind": "bounded", "radius": "1e-90"}, False),
        ({"radius": None}, False),
        ({"radius": "0"}, False),
    ],
)
def test_a_radius_is_proved_wherever_it_is_stated(change, valid, rechecked):
    data, entry = sample("enclosed")
    entry.update(change)
    assert rechecked(data).valid == valid


def test_bad_input_is_named(rechecked):
    data, entry = sample("enclosed-matrix")
    with pytest.raises(InputError, match="reads format 1, 2 or 3"):
        rechecked(data | {"format": 4})
    entry["profile"][1][0] = "sqrt(2)"
    with pytest.raises(
        InputError, match=r"equilibria\[0\]: profile.*\[1\]\[0\]: 'sqrt\(2\)' is not a finite number. W"
    ):
        rechecked(data)


def test_entries_hold_what_solve_prints(tmp_path):
    for game in ("chicken", load("big-match", discount="1/2")):
        printed = nashcheck.to_json(solve(game, certificate=tmp_path / "proof.json"))["equilibria"]
        data = json.loads((tmp_path / "proof.json").read_text())
        assert (data["format"], data["game"]["format"]) == (2, 1)
        for shown, entry in zip(printed, data["equilibria"], strict=True):
            assert [shown.pop(mark, False) for mark in ("perfect", "proper")] == [game == "chicken"] * 2
            assert list(shown) == ["profile", "payoffs", "kind", "gap"]
            assert shown.items() < entry.items()


@dataclass(frozen=True)
class Ceiling(BaseClaim):
    tag = "ceiling"
    bound: Number

    def check(self, game):
        if game.payoffs.max() > self.bound:
            raise ValueError("a payoff is higher")


def test_a_new_kind_of_claim_is_one_class_and_one_line(monkeypatch, tmp_path, rechecked):
    monkeypatch.setitem(CLAIMS, Ceiling.tag, Ceiling)
    solution, file = solve("rps"), tmp_path / "both.json"
    claims = (solution.equilibria[0].claim, Ceiling(F(3, 2)))
    write_certificate(solution.game, claims, file)
    assert recheck(file).confirmed == claims
    assert "1 equilibrium and 1 further claim" in recheck(file).reason
    data = json.loads(file.read_text())
    assert data["claims"] == [{"claim": "ceiling", "bound": "3/2"}]
    assert rechecked(data | {"claims": [{"claim": "ceiling", "bound": 0}]}).problems == (
        "claims[0]: a payoff is higher",
    )
    with pytest.raises(InputError, match="states no equilibrium"):
        rechecked(data | {"equilibria": data["claims"]})
