from dataclasses import replace

import numpy as np
import pytest

from nashcheck import (
    Chance,
    Decision,
    InputError,
    TreeGame,
    check,
    compare,
    cost,
    exploitability,
    load,
    simulate,
    stability,
    verify,
)
from nashcheck.learners.catalogue import LEARNERS

RULES = [name for name, learner in LEARNERS.items() if learner.flow and "expected" in learner.feedbacks]
KUHN = load("kuhn-poker")


class Regrets:
    def __init__(self, start):
        self.x, self.regrets = start, 0 * start

    def policy(self):
        return self.x

    def update(self, payoffs):
        self.regrets = self.regrets + payoffs - self.x @ payoffs
        positive = np.maximum(self.regrets, 0) if self.regrets.max() > 1e-12 else np.ones(len(payoffs))
        self.x = positive / positive.sum()


def as_tree(game):
    rows, columns = map(range, game.shape)
    replies = {i: Decision(1, {j: list(game.payoffs[:, i, j]) for j in columns}, "column") for i in rows}
    return TreeGame(Decision(0, replies, "row"))


# Each rule takes a moment to compile.
@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[] if name in ("heavy-anchor", "cfr-plus") else [pytest.mark.slow]) for name in RULES],
)
def test_a_rule_runs_on_a_matrix_games_tree_as_on_the_game(name):
    game = load("rps")
    runs = (simulate(each, name, settings={"step": 0.01}, steps=30).final for each in (game, as_tree(game)))
    assert np.allclose(*runs, atol=1e-12)


@pytest.mark.parametrize("name", ["kuhn_poker", pytest.param("leduc_poker", marks=pytest.mark.slow)])
@pytest.mark.parametrize(("learner", "solver"), [("cfr-plus", "CFRPlusSolver"), ("cfr", "CFRSolver")])
def test_iterates_averages_and_nash_conv_are_openspiels(name, learner, solver):
    pyspiel = pytest.importorskip("pyspiel")
    game, theirs = load(f"openspiel:{name}"), pyspiel.load_game(name)
    peer = getattr(pyspiel, solver)(theirs)
    for _ in range(20):
        peer.evaluate_and_update_policy()
    options = {"steps": 20, "settings": {"alternating": 1}}
    run = simulate(game, learner, start=game.uniform(), **options)
    for rows, policy in ((run.final, peer.current_policy()), (run.average, peer.average_policy())):
        expected = [p for each in game.information_sets for _, p in sorted(policy.get_state_policy(each.name))]
        assert np.concatenate(rows) == pytest.approx(expected, abs=1e-11)
    options["settings"]["spread"] = 0
    (judged,) = verify(game, learner, seeds=1, **options).runs
    assert judged.average_nash_conv == pytest.approx(pyspiel.nash_conv(theirs, peer.average_policy()), abs=1e-11)


def test_a_class_at_each_information_set_is_cfr():
    ours, theirs = (simulate(KUHN, learner, steps=300, seed=3) for learner in ("cfr", Regrets))
    assert np.allclose(ours.final, theirs.final, atol=1e-9)
    assert np.allclose(ours.average, theirs.average, atol=1e-9)


def test_a_class_is_given_each_opponent_by_information_set():
    seen = []

    class Curious(Regrets):
        def update(self, payoffs, opponents):
            seen.append([sorted(each) for each in opponents])

    simulate(as_tree(load("rps")), Curious, steps=1)
    assert seen == [[["column"]], [["row"]]]


@pytest.mark.slow
def test_the_verdicts_on_kuhn_poker():
    names = ["cfr", "cfr-plus", "magnetic-mirror-descent"]
    results = compare(KUHN, names, seeds=2, steps=40_000).results
    assert [result.verdict for result in results] == ["converges-in-average", "converges-in-average", "converges"]
    for run in (run for result in results for run in result.runs):
        assert float(check(KUHN, run.average_profile).nash_conv) == pytest.approx(run.average_nash_conv, abs=1e-12)
        assert run.distance is None
    fixed = verify(KUHN, names[2], settings={"magnet": 0}, seeds=2, steps=10_000)
    assert fixed.verdict == "converges-elsewhere"
    assert "logit equilibrium" in fixed.reason
    assert "counterfactual values" in fixed.reason


def test_magnetic_mirror_descent_takes_the_papers_step():
    game, alpha, eta, x = load("modified-rps"), 0.5, 0.3, np.array([[0.2, 0.3, 0.5], [0.6, 0.1, 0.3]])
    settings = {"temperature": alpha, "step": alpha * eta / (1 + alpha * eta), "magnet": 0}
    found = simulate(game, "magnetic-mirror-descent", settings=settings, start=x, steps=1).final[0]
    weights = (x[0] * np.exp(eta * game.payoffs[0].astype(float) @ x[1])) ** (1 / (1 + alpha * eta))
    assert found == pytest.approx(weights / weights.sum(), abs=1e-14)


@pytest.mark.parametrize(
    ("settings", "basis"), [({}, "proved"), ({"alternating": True}, "proved"), ({"averaging": 1}, "observed")]
)
def test_without_a_floor_the_theorem_is_only_for_a_plain_average(settings, basis):
    assert verify("rps", "cfr", settings=settings, seeds=1, steps=2000).basis == basis


@pytest.mark.slow
def test_no_step_bound_is_claimed_for_players_who_take_turns():
    learner = replace(LEARNERS["heavy-anchor"], alternating=True)
    assert "update in turn" in stability("rps", learner).reason
    result = verify("rps", learner, seeds=1, steps=2000)
    assert (result.basis, result.prediction) == ("observed", None)


def test_a_player_who_never_moves_has_no_gap():
    game = TreeGame(Decision(0, {"a": [1, 0], "b": [0, 1]}))
    assert verify(game, "cfr-plus", seeds=1, steps=200).verdict == "converges"
    assert cost(game, "cfr-plus", steps=100).memory > 0


class Sampling(Regrets):
    def observe(self, action, reward, joint_action): ...


def test_a_class_with_states_is_given_its_own_information_sets():
    class Table:
        def __init__(self, start):
            self.sets = list(map(Regrets, start))

        def policy(self, state):
            return self.sets[state].policy()

        def update(self, state, payoffs):
            self.sets[state].update(payoffs)

    ours, theirs = (simulate(KUHN, learner, steps=30, seed=3) for learner in (Table, Regrets))
    assert np.array_equal(ours.final, theirs.final)


def test_a_class_observes_sampled_plays():
    seen = []

    class Watcher(Regrets):
        def observe(self, action, reward):
            seen.append((action, reward))

    class Walker:
        def __init__(self, start):
            self.x = start

        def policy(self, state):
            return self.x[state]

        def observe(self, state, action, reward, next_state, done):
            seen.append((state, action, reward, next_state, done, len(self.x[next_state])))

    last = Decision(0, {"a": Chance({"rare": ("1/4", [5, 7]), "usual": ("3/4", [1, 2])}), "b": [0, 0]})
    game = TreeGame(Decision(0, {"out": [0, 0], "in": Decision(1, {"on": last})}))
    start = {"node 1": [0, 1], "node 4": [1, 0]}
    simulate(game, Watcher, feedback="bandit", start=start, steps=400)
    assert set(seen) == {(1, 5), (0, 5), (0, 7), (1, 1), (0, 1), (0, 2)}
    assert 70 < seen.count((0, 7)) < 130
    seen.clear()
    simulate(game, Walker, start=start, steps=1)
    paid = seen[1][2], seen[2][2]
    assert paid in [(5, 7), (1, 2)]
    assert seen == [(0, 1, 0, 1, False, 2), (1, 0, paid[0], 2, True, 1), (0, 0, paid[1], 1, True, 1)]


@pytest.mark.parametrize(
    ("learner", "options", "message"),
    [
        ("p-rl", {"feedback": "bandit"}, "tree game gives a rule exact action values"),
        ("minimax-q", {}, "a tree has no states"),
        (Sampling, {"feedback": "bandit"}, "a tree has no joint_action"),
        ("cfr", {"one_population": True}, "cannot play a tree"),
        ("cfr", {"target": "correlated"}, "needs a matrix game"),
        ("cfr", {"settings": {"alternating": 2}}, "alternating"),
        ("cfr", {"settings": {"averaging": "1/2"}}, "averaging"),
    ],
)
def test_what_does_not_fit_a_tree_is_refused(learner, options, message):
    with pytest.raises(InputError, match=message):
        verify(KUHN, learner, **options)


def test_a_tree_without_decisions_has_no_gap_and_nothing_to_learn():
    game = TreeGame(Chance({"heads": ("1/2", [1]), "tails": ("1/2", [0])}))
    assert [exploitability(game, given).nash_conv for given in ("uniform", [{}, {}])] == [(0,), (0, 0)]
    for learner in ("cfr", Regrets):
        with pytest.raises(InputError, match="nobody moves"):
            simulate(game, learner)
