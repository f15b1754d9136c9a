"""Data and helpers that several test files use."""

import json
import os
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from nashcheck import StochasticGame

ROOT = Path(__file__).resolve().parent.parent
CASES = ROOT / "tests" / "cases"
# Third-party data that may not be redistributed. Tests that need it skip without it.
PUBLIC = Path(os.environ.get("NASHCHECK_PUBLIC_DATA", ROOT.parent / "shared" / "public"))
needs_public_data = pytest.mark.skipif(not PUBLIC.is_dir(), reason="the third-party data is absent")

THESIS = {
    "rps": {"alpha": 1, "beta": 1},
    "anti-coordination": {"alpha": 5, "beta": 2.5},
    "matching-pennies": {"alpha": 1, "beta": 1},
    "shapley": {"alpha": 2, "beta": 0.1},
    "modified-rps": {"alpha": 0.5, "beta": 0.5},
}


def cases(name):
    return [pytest.param(case, id=case["name"]) for case in json.loads((CASES / name).read_text(encoding="utf-8"))]


def gambit_files(keep=lambda expected: True):
    listing = PUBLIC / "gambit" / "expected.json"
    found = json.loads(listing.read_text()) if listing.exists() else {}
    return [pytest.param(PUBLIC / "gambit" / name, case, id=name) for name, case in found.items() if keep(case)]


def exact_profiles(profiles):
    return {tuple(tuple(map(Fraction, row)) for row in profile) for profile in profiles}


def profiles_of(solution):
    return {equilibrium.profile for equilibrium in solution.equilibria}


def command(*arguments, cwd=None):
    line = [sys.executable, "-P", "-m", "nashcheck", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, cwd=cwd, timeout=280, check=False)


def random_episodes(seed, discount=1):
    """A few states, in which every step costs and only the last of them ends play, so that some policies never do."""
    random = np.random.default_rng(seed)
    count, players = int(random.integers(2, 7)), int(random.integers(1, 4))
    rewards, transitions = [], []
    for s in range(count):
        shape = tuple(random.integers(1, 4, players))
        weights = random.integers(1, 4, (*shape, count)) * (random.random((*shape, count)) < 0.25)
        weights[..., s] += weights.sum(axis=-1) == 0
        weights[(0,) * players][min(s + 1, count - 1)] += 1
        transitions.append(weights / weights.sum(axis=-1, keepdims=True))
        rewards.append(-random.integers(1, 9, (players, *shape)))
    return StochasticGame.from_arrays(
        rewards, transitions, discount=discount, terminal=[f"s{count - 1}"], start=[1 / 2] * 2 + [0] * (count - 2)
    )


def rough_policy(game, seed):
    """In floats, with pure strategies, mixed ones, and some chances of 1e-20."""
    random = np.random.default_rng(seed)
    weights = [random.random(n) * random.choice([0, 1, 1, 1e-20], n) for n in game.layout.sizes]
    rows = [row / row.sum() if row.any() else np.eye(len(row))[-1] for row in weights]
    return game.layout.listed(np.concatenate(rows))
