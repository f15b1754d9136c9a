"""A class gets what it names."""

import numpy as np
import pytest

from nashcheck import InputError, LearnerError, check, load, random_unichain, simulate, verify
from support import CASES, ROOT

EXAMPLES = ROOT / "examples"
DILEMMA = "iterated-prisoners-dilemma"


class Still:
    def __init__(self, start):
        self.start = start

    def policy(self, state):
        return self.start[state]

    def update(self, state, payoffs):
        pass


class Hedge:
    def __init__(self, start):
        self.scores = np.log(start)

    def policy(self):
        weights = np.exp(self.scores - self.scores.max())
        return weights / weights.sum()

    def update(self, payoffs):
        self.scores += 0.2 * payoffs


class NaturalGradient:
    """It evaluates its own policy, by one backup at each update."""

    def __init__(self, start, discount):
        self.local, self.values, self.discount = list(map(Hedge, start)), np.zeros(len(start)), discount

    def policy(self, state):
        return self.local[state].policy()

    def update(self, state, rewards, transitions):
        q = rewards + self.discount * transitions @ self.values
        self.values[state] = self.policy(state) @ q
        self.local[state].update(q)


@pytest.mark.slow
@pytest.mark.parametrize("learner", [Hedge, NaturalGradient])
def test_natural_policy_gradient_solves_the_iterated_dilemma(learner):
    assert verify(DILEMMA, learner, steps=1500, seeds=2).verdict == "converges"


@pytest.mark.parametrize(
    ("game", "settings", "own", "required"),
    [
        (load("grid", discount="1/4"), {}, 0.25, 0.25),
        (load("grid", discount="1/4"), {"discount": "1/2"}, 0.5, 0.5),
        (CASES / "episodes" / "gridworld-total.json", {}, 1, 1),
        ("rps", {}, 0.9, None),
    ],
)
def test_the_constructor(game, settings, own, required):
    seen = []

    class Defaulted(Still):
        def __init__(self, start, game, player, discount=0.9):
            self.start = start
            seen.append((player, discount, len(game.states) == len(start)))

    class Required(Defaulted):
        def __init__(self, start, *, discount, player, game):
            super().__init__(start, game, player, discount)

    for learner in (Defaulted, Required):
        simulate(game, learner, settings=settings, steps=1)
    assert seen == [(k, discount, True) for discount in (own, required) for k in range(len(load(game).players))]


def test_a_parameter_of_its_own_named_restart_stays_its_own():
    seen = []

    class Own(Still):
        def __init__(self, start, restart="never"):
            self.start = start
            seen.append(restart)

        def observe(self, *transition):
            pass

    simulate("rps", Own, settings={"restart": "soon"}, feedback="bandit", steps=1)
    assert seen == ["soon"] * 2


def test_a_sweep_gives_every_state_its_exact_values_model_and_opponents():
    game, models, values = random_unichain(3, (2, 3, 2), seed=1, discount=0.5), [], []

    class Modelled(Still):
        def update(self, s, payoffs, moves, opponents):
            models.append((s, payoffs, moves, opponents))

    class Valued(Still):
        def update(self, s, q):
            values.append(q)

    xs = simulate(game, Modelled, steps=1).final
    simulate(game, Valued, steps=1)
    states, rewards, moves, opponents = zip(*models, strict=True)
    assert states == (0, 0, 0, 1, 1, 1, 2, 2, 2)
    assert np.concatenate(opponents[4]) == pytest.approx(np.concatenate([xs[3], xs[5]]))
    for i, q in enumerate(values):
        v = [xs[j] @ values[j] for j in range(i % 3, 9, 3)]
        assert q == pytest.approx(rewards[i] + moves[i] @ v / 2)


@pytest.mark.parametrize("game", ["prisoners-dilemma", "prisoners"])
def test_behaviour_acts_and_policy_is_judged(game):
    seen = []

    class Timid:
        def __init__(self, start, player):
            self.player = player

        def policy(self):
            return [0, 1]

        def behaviour(self):
            return np.eye(2)[self.player]

        def observe(self, action, joint_action, reward, rate=0.1, done=None):
            seen.append((action, joint_action, rate, done))

        def update(self, opponents):
            seen.append(opponents[0].tolist())

    class TimidInStates(Timid):
        def policy(self, state):
            return super().policy()

        def behaviour(self, state):
            return super().behaviour()

        def observe(self, s, a, r, t, rate=0.1, *, joint_action, done):
            super().observe(a, joint_action, r, rate, done)

    is_matrix = game == "prisoners-dilemma"
    for feedback in ("bandit", "expected"):
        run = simulate(game, Timid if is_matrix else TimidInStates, feedback=feedback, steps=1)
        assert np.array(run.final).tolist() == [[0, 1]] * 2
    assert seen == [(0, (0, 1), 0.1, is_matrix), (1, (0, 1), 0.1, is_matrix), [0, 1], [1, 0]]


def test_what_does_not_fit_is_explained():
    class Greedy(Still):
        def update(self, state, rewards, transitions, more):
            pass

    class Tabled(Hedge):
        def __init__(self, start, payoffs):
            pass

    with pytest.raises(LearnerError, match=r"update must take \(state, rewards, transitions\) or \(state, payoffs\)"):
        simulate("grid", Greedy)
    with pytest.raises(InputError, match="names a table of payoffs"):
        simulate("grid", Tabled)


class Tensor:
    """Like PyTorch's, it refuses NumPy while it requires a gradient."""

    def __init__(self, values, requires_grad=True):
        self.values, self.requires_grad = np.float32(values), requires_grad

    def detach(self):
        return Tensor(self.values, requires_grad=False)

    def __array__(self, dtype=None, copy=None):
        if self.requires_grad:
            raise RuntimeError("Can't call numpy() on Tensor that requires grad.")
        return np.asarray(self.values, dtype)


@pytest.mark.parametrize("wrap", [Tensor, lambda x: list(map(Tensor, x))])
def test_a_tensor_that_requires_a_gradient(wrap):
    class Torched(Hedge):
        def policy(self):
            return wrap(super().policy())

    assert np.allclose(*(simulate("rps", learner, steps=20).final for learner in (Torched, Hedge)), atol=1e-5)


def test_the_example_of_minimax_q():
    game = load("big-match", discount=0.5)
    assert verify(game, f"{EXAMPLES}/minimax_q.py:MinimaxQ", steps=2000, seeds=1).holds


@pytest.mark.parametrize(("lookahead", "cooperation"), [(25, 1), (0, 0)])
def test_the_example_of_lola_cooperates_where_plain_gradients_defect(lookahead, cooperation):
    run = simulate(DILEMMA, f"{EXAMPLES}/lola.py:Lola", settings={"lookahead": lookahead}, steps=300)
    payoffs = check(DILEMMA, load(DILEMMA).layout.profile(np.concatenate(run.final).tolist())).payoffs
    assert np.array(payoffs, dtype=float) / 25 == pytest.approx([1 + 2 * cooperation] * 2, abs=0.1)
