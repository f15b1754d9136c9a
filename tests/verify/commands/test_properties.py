import json
import shlex
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nashcheck
from nashcheck import chain_structure, check_learner, classify, falsify, solve, strategies
from nashcheck.games.stochastic.episodes import endless_moves
from nashcheck.learners.catalogue import LEARNERS
from nashcheck.verify.commands.properties.strategies import is_nondegenerate
from support import command


def has_a_mixed_component(game):
    solution = solve(game)
    return any(
        all(max(e) > 0 for k in (0, 1) for e in zip(*(solution.equilibria[i].profile[k] for i in c), strict=True))
        for c in solution.components
    )


def well_conditioned(game):
    (found,) = solve(game).equilibria
    return game.is_constant_sum and min(map(min, found.profile)) * 3 * game.shape[0] >= 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("games", "holds"),
    [
        (strategies.generic_games(), lambda game: is_nondegenerate(game) and len(solve(game).equilibria) % 2),
        (strategies.degenerate_games(), lambda game: not is_nondegenerate(game)),
        (strategies.zero_sum_games(), lambda game: not game.payoffs.sum(axis=0).any()),
        (strategies.symmetric_games(), lambda game: (game.payoffs[0] == game.payoffs[1].T).all()),
        (strategies.potential_games(), lambda game: classify(game).potential),
        (strategies.monotone_games(), lambda game: classify(game).monotone),
        (strategies.monotone_games(one_population=True), lambda game: classify(game, one_population=True).monotone),
        (strategies.interior_games(), has_a_mixed_component),
        (strategies.well_conditioned_games(), well_conditioned),
        (strategies.unichain_games(), lambda game: chain_structure(game).verdict == "unichain"),
        (strategies.discounted_games(), lambda game: 0 < game.discount < 1),
        (strategies.zero_sum_stochastic_games(), lambda game: game.discount < 1 and game.is_constant_sum),
        (
            strategies.episodic_games(),
            lambda game: game.criterion.totals and not endless_moves(game.table, game.table.is_terminal).any(),
        ),
    ],
)
@given(data=st.data())
def test_each_strategy_generates_what_it_says(games, holds, data):
    assert holds(data.draw(games))


@pytest.mark.slow
@given(strategies.well_conditioned_games())
def test_heavy_anchor_reaches_the_exact_equilibrium(game):
    (exact,) = solve(game).equilibria
    end = nashcheck.simulate(game, "heavy-anchor", steps=10**6, points=1).final
    assert np.ravel(end) == pytest.approx(np.array(exact.profile, dtype=float).ravel(), abs=1e-6)


@pytest.mark.slow
@nashcheck.parametrize_with_checks(
    [name for name, learner in LEARNERS.items() if learner.claim and name not in ("qlsi", "minimax-q")], examples=10
)
def test_every_built_in_learner_keeps_its_claim(check):
    check()


@pytest.mark.slow
@nashcheck.parametrize_with_checks(
    ["qlsi"], examples=10, expected_failures={"relabelling": "it reveals the next action"}
)
def test_qlsi_keeps_its_claim(check):
    check()


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["p-rl", "q-learning", "heavy-anchor-printed", "rl-arne"])
def test_a_two_by_two_counterexample_is_found_unaided(learner):
    (found,) = falsify(learner, "zero-sum", properties=["convergence"]).properties
    assert (found.status, found.counterexample.game.shape) == ("failed", (2, 2))
    assert found.counterexample.solution.complete


@pytest.mark.slow
def test_the_command_saves_a_counterexample_that_replays(tmp_path):
    result = command(
        "falsify", "--learner", "q-learning", "--games", "zero-sum", "--examples", 4, "--json", cwd=tmp_path
    )
    example = json.loads(result.stdout)["properties"][-1]["counterexample"]
    assert result.returncode == 1
    assert "<svg" in (tmp_path / example["file"]).with_suffix(".html").read_text()
    assert "converges-elsewhere" in command(*shlex.split(example["replay"])[1:], cwd=tmp_path).stdout


def test_slow_is_not_called_wrong():
    result = falsify("heavy-anchor", properties=["convergence"], steps=200, examples=4)
    assert result.verdict == "undecided"


class Optimist:
    sign = 1

    def __init__(self, start, payoffs):
        self.z, self.last, self.table = np.log(start), 0, self.read(payoffs) / (np.ptp(payoffs) or 1)

    def read(self, payoffs):
        return payoffs

    def policy(self):
        weights = np.exp(self.z - self.z.max())
        return weights / weights.sum()

    def update(self, payoffs, opponents):
        now = self.table @ opponents[0]
        self.z += 0.8 * (now + self.sign * (now - self.last))
        self.last = now


class WrongSign(Optimist):
    sign = -1


class Transposed(Optimist):
    def read(self, payoffs):
        return payoffs.T


class Unnormalised(Optimist):
    def policy(self):
        return np.exp(self.z - self.z.max())


class Unseeded(Optimist):
    def read(self, payoffs):
        return payoffs + 1e-9 * np.random.default_rng().random()


class Partial(Optimist):
    def read(self, payoffs):
        return payoffs + np.eye(len(payoffs), 1)


@pytest.mark.slow
def test_the_correct_learner_passes():
    check_learner(Optimist, "well-conditioned", steps=1500, examples=4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("learner", "name"),
    [
        (WrongSign, "convergence"),
        (Transposed, "convergence"),
        (Unnormalised, "simplex"),
        (Unseeded, "seed"),
        (Partial, "relabelling"),
    ],
)
def test_planted_bugs_are_caught(learner, name):
    with pytest.raises(nashcheck.LearnerCheckError, match=f"{name} failed"):
        check_learner(learner, "well-conditioned", properties=[name], steps=600, examples=16)


@pytest.mark.slow
def test_a_missing_importance_weight_is_caught():
    correct = LEARNERS["heavy-anchor"]
    planted = replace(correct, rule=lambda s, p: (s.u * s.x - p.beta * (s.x - s.r), p.alpha * (s.x - s.r)))
    options = {"properties": ["convergence"], "feedback": "bandit", "examples": 8}
    games = strategies.well_conditioned_games(st.just(2))
    assert (falsify(correct, games, **options).verdict, falsify(planted, games, **options).verdict) == (
        "passed",
        "failed",
    )


class Idle:
    def __init__(self, start):
        self.start = start

    def policy(self, state):
        return self.start[state]

    def observe(self, state, action, reward, next_state):
        pass


@pytest.mark.slow
def test_a_learner_that_never_learns_fails_on_few_examples():
    assert falsify(Idle, "unichain", properties=["convergence"], examples=3, steps=120).verdict == "failed"


@pytest.mark.slow
@pytest.mark.parametrize("games", ["discounted", "zero-sum-stochastic", "episodic"])
def test_a_stochastic_counterexample_is_shrunk_and_survives_saving(games, tmp_path):
    class Brittle(Idle):
        def policy(self, state):
            return self.start[state] * (1 + (len(self.start) > 2))

    (found,) = falsify(Brittle, games, properties=["simplex"]).properties
    game = found.counterexample.game
    assert (len(game.states), game.states[0].shape, game.reward_bounds) == (3, (2, 2), ((0, 0),) * 2)
    nashcheck.save(game, tmp_path / found.counterexample.name)
    assert nashcheck.load(tmp_path / found.counterexample.name) == game


@pytest.mark.slow
def test_q_learning_solves_episodic_decision_processes_in_time_average():
    """Noise makes its greedy policy flip between actions that are nearly tied."""
    games = strategies.episodic_games(players=1)
    assert falsify("independent-q", games, outcome="average", examples=3, steps=50_000).holds


@pytest.mark.slow
def test_minimax_q_keeps_its_claim():
    assert falsify("minimax-q", examples=4, steps=50_000).verdict == "passed"


@pytest.mark.slow
def test_a_pass_states_its_contract_and_any_lack_of_games():
    result = falsify("p-rl", "potential", properties=["convergence"], examples=5)
    assert (result.verdict, result.properties[0].games) == ("passed", 5)
    assert "within 0.001 of a Nash equilibrium by step 100,000, on 5 games" in result.reason
    short = falsify("p-rl", st.just(nashcheck.load("stag-hunt")), properties=["convergence"], examples=5)
    assert "Of the 5 distinct games that were asked for, only 1" in short.reason
    flat = st.just(nashcheck.Game(np.zeros((2, 2, 2))))
    assert falsify("p-rl", flat, properties=["convergence"], examples=5).verdict == "undecided"
