"""Certificates are changed at random. Whatever is still accepted must be true, and the two checkers must agree."""

import copy
import json
import random
import re
import runpy
from dataclasses import replace
from fractions import Fraction as F
from functools import cache, partial

import numpy as np
import pytest
from average_oracle import average
from class_oracles import CLASS_ORACLES
from failure_oracle import no_convergence
from limit_games import one_card_poker, retried, three_players
from limit_oracles import LIMIT_ORACLES
from refinement_oracles import REFINEMENT_ORACLES
from sampled_oracles import SAMPLED_ORACLES

import nashcheck as nc
from claim_oracles import ORACLES, assert_true
from nashcheck.games.formats.json.game import game_to_json
from nashcheck.learners.finding import find_learner
from nashcheck.learners.interface import Options
from nashcheck.verify.certificates.certificate import CLAIMS, write_certificate
from nashcheck.verify.dynamics.limits.averages import limit_in_average
from nashcheck.verify.dynamics.limits.prover import LimitProver
from nashcheck.verify.equilibria.solution import Solution
from support import ROOT

STORED = {f"{path.parent.name}/{path.stem}": path for path in sorted(ROOT.glob("tests/stored/*/*certificate.json"))}
SOLVED = {
    "horizon": lambda path: nc.solve(nc.load("big-match", horizon=2), certificate=path),
    "counts": lambda path: nc.solve(
        nc.SymmetricGame([[1] * 3, [-2, 1, 4]], players=3), symmetric=True, certificate=path
    ),
    "centipede": lambda path: nc.solve("centipede", certificate=path),
    "all of chicken": lambda path: nc.solve("chicken", certificate=path),
    "all of zero-sum": lambda path: nc.solve(nc.Game.zero_sum([[1, 0, 1], [0, 1, 0], [1, 0, 1]]), certificate=path),
}


def write_float_behaviour(path):
    """As an archive holds it, where `write_certificate` would turn it into fractions for JSON."""
    result = nc.recheck(ROOT / "tests/stored/format-3/float-behaviour-certificate.npz")
    claims = [claim.to_json() for claim in result.confirmed]
    path.write_text(json.dumps({"format": 3, "game": game_to_json(result.game), "equilibria": [], "claims": claims}))


SOLVED["a tree in floats"] = write_float_behaviour
ANCHOR = {"alpha": 1, "beta": 1}
POINTS = {
    "projection at a face": (
        nc.Game([[[3, 0], [0, 2], [-1, -1]], [[0, 1], [2, 0], [0, 1]]]),
        "heavy-anchor-projected",
        ANCHOR,
    ),
    "projection at corners": ("battle-of-the-sexes", "gradient-play", {}),
    "short steps": ("matching-pennies", "optimistic-weights", {"temperature": 1, "step": "1/2"}),
    "long steps": ("matching-pennies", "optimistic-weights", {"temperature": 1, "step": 2}),
    "steps at corners": ("stag-hunt", "replicator", {"step": "1/8"}),
    "a rule with kinks": ("stag-hunt", lambda x, u: x * (np.maximum(u, 1.5) - x @ np.maximum(u, 1.5)), {}),
    "states": (nc.random_unichain(2, (2, 2), zero_sum=True), "heavy-anchor", ANCHOR | {"temperature": 30}),
    "states, discounted": (nc.random_unichain(2, (2, 2), discount="1/2"), "heavy-anchor-projected", ANCHOR),
}


def write_points(game, learner, settings, path):
    result = nc.stability(game, learner, settings=settings)
    assert {point.basis for point in result.points} == {"proved"}
    write_certificate(result.game, [point.claim for point in result.points], path)


SOLVED |= {name: partial(write_points, *case) for name, case in POINTS.items()}
SAMPLED = {
    "sampled, to Nash": ("matching-pennies", "q-learning", "1/(k+1)", 20_000),
    "sampled, elsewhere": ("biased-pennies", "qlsi", "1/(k+1)", 20_000),
    "sampled, not at rest": ("biased-pennies", "iql", 0.1, 100),
    "sampled, constant step": ("matching-pennies", "heavy-anchor", 0.1, 100),
    "sampled, unstable": ("battle-of-the-sexes", "p-rl", "1/(k+1)", 100),
}


def write_sampled(game, learner, step, steps, path):
    nc.verify(game, learner, settings={"step": step}, steps=steps, seeds=1, feedback="bandit", certificate=path)


SOLVED |= {name: partial(write_sampled, *case) for name, case in SAMPLED.items()}
ORACLES |= SAMPLED_ORACLES | REFINEMENT_ORACLES
AVERAGED = [("kuhn-poker", "cfr"), ("kuhn-poker", "cfr-plus"), ("biased-pennies", "cfr-plus")]


def write_average(name, learner, path):
    experiment = find_learner(learner).prepare(nc.load(name), Options())
    write_certificate(experiment.game, [limit_in_average(experiment, "nash").claim], path)


SOLVED |= {f"{learner} on {name}": partial(write_average, name, learner) for name, learner in AVERAGED}
ORACLES["average"] = average
LIMITS = {
    "limit, total reward": (retried(), "heavy-anchor", {}),
    "limit, average reward": (nc.random_unichain(2, (2, 2)), "q-learning", {}),
    "limit, pure in states": (nc.random_unichain(3, (2,), discount="1/2"), "heavy-anchor", {}),
    "limit, short in states": (retried("1/2"), "p-rl", {"step": "n^-2"}),
    "limit of a magnet": (retried("1/2"), "magnetic-mirror-descent", {}),
    "limit in a tree": (one_card_poker(), "heavy-anchor", {}),
    "limit, irrational": (three_players(), "heavy-anchor", {"step": "1/10"}),
    "limit in a continuum": ("beer-quiche", "heavy-anchor", {}),
    "limit between twins": (nc.Game.zero_sum([[1, -1, -1], [-1, 1, 1]]), "heavy-anchor-projected", {}),
}


def write_limit(game, learner, settings, path):
    experiment, steps = find_learner(learner).prepare(nc.load(game), Options(settings)), 20_000
    *_, end = experiment.play(0, steps)
    claim = LimitProver(experiment, Solution(experiment.game)).limit(end.state, steps).claim
    write_certificate(experiment.game, [claim], path)


SOLVED |= {name: partial(write_limit, *case) for name, case in LIMITS.items()}
ORACLES["no-convergence"] = no_convergence
ORACLES |= LIMIT_ORACLES | CLASS_ORACLES
NAMES = [*STORED, *SOLVED]
WORDS = [
    list(CLAIMS),
    ["exact", "enclosed", "bounded"],
    ["converges", "converges-elsewhere", "conserved"],
    ["softmax", "argmax", "positive part", "proportional", "projection"],
    ["nash", "coarse", "correlated"],
    ["moving", "noisy", "unstable", "neutral"],
    ["perfect", "proper"],
    ["monotone", "zero-sum", "potential"],
    ["attracts", "approaches"],
]
JUNK = [None, True, False, [], {}, "", "x", "1/0", "1e999999", "NaN", "average", -1, 0, 1, 2.5, [[]], "\ud800\n"]
KEYS = ["radius", "gap", "kind", "gains", "durations", "discount", "start", "subgame_perfect", "condensed", "players"]
# Many mutants differ only in names or spelling, and are judged once.
JUDGED, NO_NAMES = set(), dict.fromkeys(["title", "players", "actions"])
NUDGES = [F(1), F(1, 3), F(1, 1000), F(1, 10**12), F(1, 10**25), F(1, 10**45)]


def number(value):
    return F(value) if re.fullmatch(r"-?[0-9]+(/[1-9][0-9]*)?", str(value)) else None


def scaled(data, factor):
    if isinstance(data, dict):
        return {
            key: scaled(value, factor) if key not in ("play", "probability") else value for key, value in data.items()
        }
    if isinstance(data, list):
        return [scaled(value, factor) for value in data]
    return data if number(data) is None else str(number(data) * factor)


def changed(value, draw):
    """Something near the value, or of the same sort."""
    nudge = draw.choice(NUDGES) * draw.choice([-1, 1])
    if isinstance(value, bool):
        return not value
    if (x := number(value)) is not None:
        return str(draw.choice([x + nudge, x + nudge, x * (1 + nudge), -x, 2 * x, x / 10, 0]))
    if isinstance(value, str):
        if words := next((words for words in WORDS if value in words), None):
            return draw.choice(words)
        # A line of a rule, a step of a proof, or a name.
        parts = re.split(r"([0-9]+|[-+*/])", value)
        at = draw.randrange(len(parts)) | (len(parts) > 1)
        parts[at : at + 1] = draw.choice("0123" if "".join(parts[at : at + 1]).isdigit() else "+-*/")
        return "".join(parts)
    if isinstance(value, dict):
        return value | {draw.choice(KEYS): copy.deepcopy(draw.choice([*JUNK, *value.values()]))}
    if not value:
        return copy.deepcopy(draw.choice(JUNK))
    value, (i, j) = list(value), (draw.randrange(len(value)) for _ in range(2))
    how = draw.choice(["swap", "repeat", "shift", "scale"])
    if how == "scale":
        return scaled(value, draw.choice([2, F(1, 2), -1, F(1, 10**30)]))
    if how == "shift" and None not in (number(value[i]), number(value[j])):
        value[i] = str(number(value[i]) + nudge)
        value[j] = str(number(value[j]) - nudge)
    elif how == "repeat":
        value.insert(i, copy.deepcopy(value[j]))
    else:
        value[i], value[j] = value[j], value[i]
    return value


def mutant(original, draw):
    data = copy.deepcopy(original)
    for _ in range(draw.choice([1, 1, 1, 2, 3])):
        parent, key = data, draw.choice([key for key in data for _ in range(1 if key == "format" else 9) if data[key]])
        while isinstance(parent[key], dict | list) and parent[key] and draw.random() < 0.88:
            parent = parent[key]
            key = draw.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        if (how := draw.random()) < 0.1 and parent is not data:
            del parent[key]
        elif how < 0.2 or isinstance(parent[key], float | None):
            parent[key] = copy.deepcopy(draw.choice(JUNK))
        else:
            parent[key] = changed(parent[key], draw)
    return mutant(original, draw) if data == original else data


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    @cache
    def text(name):
        if name in SOLVED:
            SOLVED[name](path := tmp_path_factory.mktemp("solved") / "proof.json")
        return (path if name in SOLVED else STORED[name]).read_text()

    return lambda name: json.loads(text(name))


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    (path := tmp_path_factory.mktemp("bare") / "check.py").write_text(nc.checker())
    return runpy.run_path(str(path))["main"]


def survey(data, draw, count, bare, path, capsys):
    """Returns how many mutants were valid."""
    accepted = 0
    for _ in range(count):
        path.write_text(json.dumps(mutant(data, draw)))
        status, lines = bare([str(path)]), capsys.readouterr().out
        try:
            result = nc.recheck(path)
        except nc.InputError as error:
            # Only `load` asks whether every way of playing has a total reward.
            if status == 0 and "total reward is not defined" not in str(error):
                pytest.fail(f"only recheck refuses {path.read_text()}")
            continue
        rejected = {problem.partition(":")[0] for problem in result.problems}
        for place, outcome in re.findall(r"^(\w+\[\d+\]): (proved|REJECTED)", lines, re.MULTILINE):
            assert (outcome == "REJECTED") == (place in rejected), path.read_text()
        assert status == (not result.valid or "NOT CHECKED" in lines), path.read_text()
        try:
            if (seen := repr((result.confirmed, result.game and game_to_json(result.game) | NO_NAMES))) not in JUDGED:
                assert_true(result.game, result.confirmed)
                JUDGED.add(seen)
        except AssertionError as error:
            error.add_note(path.read_text())
            raise
        accepted += result.valid
    return accepted


@pytest.mark.slow
def test_every_kind_of_claim_has_a_sample_and_an_oracle(original):
    files = [original(name) for name in NAMES if not name.startswith("format-1")]
    tags = {entry["claim"] for data in files for entry in data["equilibria"] + data.get("claims", [])}
    assert tags == set(CLAIMS) == set(ORACLES)


@pytest.mark.parametrize("name", NAMES)
def test_a_few_mutants(name, original, bare, tmp_path, capsys):
    assert survey(original(name), random.Random(name), 5, bare, tmp_path / "proof.json", capsys) < 5


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_many_mutants(name, original, bare, tmp_path, capsys):
    assert 0 < survey(original(name), random.Random(f"many {name}"), 80, bare, tmp_path / "proof.json", capsys) < 80


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("rational", {"payoffs": (0, 0)}),
        ("algebraic", {"root": 0}),
        ("behaviour", {"subgame_perfect": False}),
        ("enclosed-matrix", {"radius": F(1, 10**40)}),
        ("stable", {"temperature": F(3)}),
        ("lyapunov", {"verdict": "conserved"}),
        ("pure-limit", {"verdict": "converges-elsewhere"}),
        ("average", {"units": (F(-1), F(1))}),
    ],
)
def test_the_oracles_see_a_false_claim(name, change):
    result = nc.recheck(STORED[f"format-2/{name}-certificate"])
    claim = next(claim for claim in result.confirmed if hasattr(claim, next(iter(change))))
    with pytest.raises(AssertionError):
        assert_true(result.game, [replace(claim, **change)])


@pytest.mark.parametrize("name", ["float-policy", "float-behaviour"])
def test_the_oracles_see_a_false_claim_in_floats(name):
    result = nc.recheck(ROOT / f"tests/stored/format-3/{name}-certificate.npz")
    (claim,) = result.confirmed
    assert_true(result.game, [claim])
    with pytest.raises(AssertionError):
        assert_true(result.game, [replace(claim, policy=result.game.layout.behaviour(np.ones_like(claim.policy)))])


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("long steps", {"stepped": None}),
        ("steps at corners", {"step": F(50)}),
        ("projection at corners", {"centre": ((F(1), F(0)), (F(0), F(1)))}),
        ("states", {"centre": ((F(1, 2), F(1, 2)),) * 4}),
    ],
)
def test_a_false_point_claim_fails_both_the_checker_and_the_oracle(name, change):
    game, learner, settings = POINTS[name]
    result = nc.stability(game, learner, settings=settings)
    claim = min((point.claim for point in result.points), key=lambda claim: claim.tag != "stable")
    assert_true(result.game, [claim])
    assert not replace(claim, **change).passes(result.game)
    with pytest.raises(AssertionError):
        assert_true(result.game, [replace(claim, **change)])
