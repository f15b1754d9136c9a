import json
from fractions import Fraction as F

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nashcheck import Game, InputError, check, load, recheck, save, solve


def test_gaps_worked_by_hand():
    result = check("battle-of-the-sexes", "[[1/2, 1/2], [0.25, 0.75]]")
    assert result.payoffs == (F(9, 8), F(11, 8))
    assert result.gaps == (F(3, 8), F(1, 8))
    assert (result.nash_conv, result.is_nash, result.deviations) == (F(1, 2), False, ("football", "football"))


@given(st.lists(st.integers(1, 3), min_size=1, max_size=4), st.integers(0, 999))
def test_gaps_agree_with_a_direct_sum(shape, seed):
    random = np.random.default_rng(seed)
    game = Game(random.integers(-9, 9, (len(shape), *shape)) / 6)
    profile = [[F(int(w), 12) for w in random.multinomial(12, [1 / n] * n)] for n in shape]

    def payoff(k, rows):
        chances = (np.prod([row[a] for row, a in zip(rows, cell, strict=True)]) for cell in np.ndindex(*shape))
        return sum(chance * value for chance, value in zip(chances, game.payoffs[k].flat, strict=True))

    for k, gap in enumerate(check(game, profile).gaps):
        pure = np.eye(shape[k], dtype=int).tolist()
        assert gap == max(payoff(k, [*profile[:k], row, *profile[k + 1 :]]) for row in pure) - payoff(k, profile)


@pytest.mark.parametrize("profile", [[[1, 0]], [[1, 0], [1]], [[1, 0], [0.7, 0.2]], [[1, 0], [2, -1]], "nowhere.json"])
def test_bad_profiles_are_refused(profile):
    with pytest.raises(InputError):
        check("chicken", profile)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("equilibria", 1, "profile", 0), ["3/5", "2/5", "0"]),
        (("equilibria", 1, "profile", 0), ["0.6000000000000000000000001", "0.3999999999999999999999999"]),
        (("equilibria", 1, "profile", 0), ["6/5", "4/5"]),
        (("equilibria", 0, "profile", 0), ["2", "-1"]),
        (("equilibria", 0, "profile"), [["1", "0"]]),
        (("equilibria", 1, "payoffs", 0), "1"),
        (("equilibria", 1, "gap"), "-1"),
        (("equilibria", 1, "kind"), "enclosed"),
        (("game", "payoffs", 0, 0, 0), 4),
        (("equilibria",), []),
    ],
)
def test_a_corrupted_certificate_is_rejected(path, value, tmp_path):
    file = tmp_path / "proof.json"
    solve("battle-of-the-sexes", certificate=file)
    assert recheck(file).valid
    part = data = json.loads(file.read_text())
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    file.write_text(json.dumps(data))
    assert not recheck(file).valid


def test_answers_longer_than_pythons_digit_limit(tmp_path):
    random = np.random.default_rng(0)
    matrix = [[int.from_bytes(random.bytes(370)) + (i == j) * 10**900 for j in range(7)] for i in range(7)]
    solve(Game.zero_sum(matrix), certificate=tmp_path / "proof.json")
    assert recheck(tmp_path / "proof.json").valid


def test_a_certificate_never_replaces_the_game(tmp_path):
    save(load("rps"), tmp_path / "g.json")
    with pytest.raises(InputError, match="replace the input"):
        solve(tmp_path / "g.json", certificate=tmp_path / "g.json")
