import subprocess
import sys

SCRIPT = """
import nashcheck
from nashcheck.strategies import generic_games
from nashcheck.verify.studies.properties import falsification
from nashcheck.verify.studies.properties.trials import Trial

def attempt(name, subject, game, length):
    print(game.payoffs.tolist())
    return Trial("passed", "")

falsification.attempt = attempt
nashcheck.falsify("q-learning", generic_games(), properties=["seed"], seed=0)
"""
NEIGHBOURS = """
import constants, hypothesis
hypothesis.settings.register_profile("own", derandomize=True, max_examples=3, backend="hypothesis-urandom")
hypothesis.settings.load_profile("own")
"""


def test_a_seed_draws_the_same_games_whatever_is_loaded_and_leaves_no_folder(tmp_path):
    (tmp_path / "constants.py").write_text(f"NUMBERS = {[*range(-300, 300, 7)]}\n")
    plain, crowded = (
        subprocess.check_output([sys.executable, "-B", "-c", start + SCRIPT], cwd=tmp_path, text=True)
        for start in ("", NEIGHBOURS)
    )
    assert plain == crowded
    assert len(plain.splitlines()) == 30
    assert [path.name for path in tmp_path.iterdir()] == ["constants.py"]
