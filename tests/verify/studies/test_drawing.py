import subprocess
import sys

import pytest

SCRIPT = """
import nashcheck
from hypothesis import strategies as st
from nashcheck.verify.studies.properties import falsification
from nashcheck.verify.studies.properties.trials import Trial

def attempt(name, subject, game, length):
    print(game.payoffs.tolist())
    return Trial("passed", "")

falsification.attempt = attempt
games = st.integers(0, 999).map(lambda n: nashcheck.Game([[[n, 0], [0, 1]]] * 2))
nashcheck.falsify("q-learning", games, properties=["seed"], examples=200, seed=0)
"""
NEIGHBOURS = """
import constants, hypothesis
hypothesis.settings.register_profile("own", derandomize=True, max_examples=3, backend="hypothesis-urandom")
hypothesis.settings.load_profile("own")
"""


@pytest.mark.slow
def test_a_seed_draws_the_same_games_whatever_is_loaded_and_leaves_no_folder(tmp_path):
    (tmp_path / "constants.py").write_text(f"NUMBERS = {[*range(100, 200)]}\n")
    plain, crowded = (
        subprocess.check_output([sys.executable, "-B", "-c", start + SCRIPT], cwd=tmp_path, text=True)
        for start in ("", NEIGHBOURS)
    )
    assert plain == crowded
    assert len(plain.splitlines()) == 200
    assert [path.name for path in tmp_path.iterdir()] == ["constants.py"]
