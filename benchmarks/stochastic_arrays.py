"""Stochastic games from arrays, solved to a proved epsilon, beside tools that work in floats."""

import json
import sys
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from harness import Measurement
from scipy import sparse

import nashcheck
from nashcheck import StochasticGame

EPSILON = 1e-6


@dataclass(eq=False)
class Answer:
    """Two agree if they differ by no more than the errors that their tools allow."""

    value: float
    error: float

    def __eq__(self, other) -> bool:
        return abs(self.value - other.value) <= self.error + other.error

    __hash__ = None


def dense_arrays(seed: int, actions: int, states: int = 200):
    random = np.random.default_rng(seed)
    chances = random.random((states, actions, states))
    return random.random((states, actions)), chances / chances.sum(axis=2, keepdims=True)


def _dense_games():
    """The first is not timed, as it loads compiled code."""
    return enumerate(dense_arrays(seed, actions) for seed, actions in enumerate([5, *[5, 10, 20] * 7]))


def _timed_but_first(result: Measurement, solve) -> None:
    for index, arrays in _dense_games():
        with (result if index else Measurement()).timed():
            value = solve(*arrays)
        result.answers.append(Answer(float(value), EPSILON))


def dense(result: Measurement) -> None:
    def solve(rewards, chances):
        game = StochasticGame.from_arrays(rewards[:, None], chances, discount=0.95)
        return nashcheck.solve(game, epsilon=EPSILON).equilibria[0].payoffs[0]

    _timed_but_first(result, solve)


def dense_exactly(result: Measurement) -> None:
    def solve(rewards, chances):
        game = StochasticGame.from_arrays(rewards[:, None], chances, discount=0.95)
        return nashcheck.solve(game).equilibria[0].payoffs[0]

    _timed_but_first(result, solve)


def dense_quantecon(result: Measurement) -> None:
    """Modified policy iteration, which is its quickest method here."""
    from quantecon.markov import DiscreteDP

    _timed_but_first(result, lambda *arrays: DiscreteDP(*arrays, 0.95).solve("mpi", epsilon=EPSILON).v[0])


def grid_moves(side: int):
    """By cell and action, three equally likely cells: the one ahead, and those to each side. The last is the goal."""
    row, column = np.divmod(np.arange(side**2), side)
    steps = ((0, -1), (1, 0), (0, 1), (-1, 0))
    ahead = np.transpose([(row + a).clip(0, side - 1) * side + (column + b).clip(0, side - 1) for a, b in steps])
    cells = ahead[:, (np.arange(4)[:, None] + [-1, 0, 1]) % 4]
    cells[-1] = side**2 - 1
    return cells


def _sparse(successors, chances, states: int):
    starts = np.arange(0, successors.size + 1, successors.shape[-1])
    matrix = sparse.csr_array((chances.ravel(), successors.ravel(), starts), shape=(len(starts) - 1, states))
    matrix.sum_duplicates()
    return matrix


def _grid_arrays(side: int):
    """Each step costs 1 until the goal."""
    rewards, cells = np.full((side**2, 1, 4), -1.0), grid_moves(side)
    rewards[-1] = 0
    return rewards, _sparse(cells, np.full(cells.shape, 1 / 3), side**2)


def grid(result: Measurement, side: int) -> None:
    """Building the game is included, and the epsilon is absolute, where Storm's is a share of the value."""
    nashcheck.solve(StochasticGame.from_arrays(*_grid_arrays(4)), epsilon=EPSILON)
    arrays = _grid_arrays(side)
    with result.timed():
        (found,) = nashcheck.solve(StochasticGame.from_arrays(*arrays), epsilon=EPSILON).equilibria
    result.answers.append(Answer(-float(found.payoffs[0]), EPSILON))


def _storm(result: Measurement, rewards, transitions, formula: str) -> float:
    """From the first state of an MDP whose last is the goal. Building the model is outside the timing."""
    import stormpy
    from stormpy import datastructures, environments, models

    states, actions = len(rewards), rewards.shape[-1]
    entries, builder = transitions.tocoo(), datastructures.SparseMatrixBuilder(has_custom_row_grouping=True)
    groups = list(range(0, states * actions, actions))
    builder.add_next_values(entries.row.tolist(), entries.col.tolist(), entries.data.tolist(), groups)
    labels = models.StateLabeling(states)
    for label, state in (("init", 0), ("goal", states - 1)):
        labels.add_label(label)
        labels.add_label_to_state(label, state)
    paid = {"": models.SparseRewardModel(optional_state_action_reward_vector=abs(rewards).ravel().tolist())}
    model = models.SparseMdp(models.SparseModelComponents(builder.build(), labels, paid))
    with result.timed():
        found = stormpy.model_checking(model, stormpy.parse_properties(formula)[0], environment=environments.sound())
    return found.get_value(0)


def grid_storm(result: Measurement, side: int) -> None:
    value = _storm(result, *_grid_arrays(side), 'Rmin=? [F "goal"]')
    result.answers.append(Answer(value, EPSILON * value))


def _lake(side: int):
    """As FrozenLake: an eighth of the cells are holes, and reaching the goal pays 1."""
    cells, ends = grid_moves(side), np.random.default_rng(0).random(side**2) < 1 / 8
    ends[0], ends[-1] = False, True
    cells[ends] = np.flatnonzero(ends)[:, None, None]
    rewards = (cells == side**2 - 1).mean(axis=2) * ~ends[:, None]
    return rewards, _sparse(cells, np.full(cells.shape, 1 / 3), side**2).toarray().reshape(side**2, 4, -1)


def lake_command(result: Measurement, side: int) -> None:
    """Exactly, from a file, with start-up."""
    rewards, chances = _lake(side)
    text = json.dumps(nashcheck.to_json(StochasticGame.from_arrays(rewards[:, None], chances, discount="99/100")))
    for _ in range(3):
        (found,) = json.loads(result.command([sys.executable, "-m", "nashcheck", "solve", "--json"], text, ".json"))[
            "equilibria"
        ]
    result.answers.append(Answer(float(Fraction(found["payoffs"][0])), 0))


def lake_quantecon(result: Measurement, side: int) -> None:
    """Policy iteration in floats, as a script, with start-up."""
    import quantecon  # noqa: F401

    script = (
        "import json, sys, numpy, quantecon; r, p = map(numpy.array, json.load(open(sys.argv[1])));"
        "print(quantecon.markov.DiscreteDP(r, p, 0.99).solve('pi').v[0])"
    )
    for _ in range(3):
        text = result.command([sys.executable, "-c", script], json.dumps([each.tolist() for each in _lake(side)]))
    result.answers.append(Answer(float(text), 1e-12))


def _zero_sum_arrays(states: int):
    random = np.random.default_rng(0)
    chances, successors = random.dirichlet(np.ones(3), 9 * states), random.integers(states, size=(9 * states, 3))
    return random.random((states, 3, 3)), _sparse(successors.astype(np.int32), chances, states)


def zero_sum(result: Measurement, states: int) -> None:
    """To a millionth of the payoffs' scale, which is 10. Building the game is included."""
    for size in (100, states):
        paid, transitions = _zero_sum_arrays(size)
        rewards = np.stack([paid, -paid], axis=1)
        with (result if size == states else Measurement()).timed():
            game = StochasticGame.from_arrays(rewards, transitions, discount="9/10")
            value = nashcheck.solve(game, epsilon=10 * EPSILON).value
    result.answers.append(Answer(float(value), 10 * EPSILON))


def zero_sum_value_iteration(result: Measurement, states: int) -> None:
    """It too stops by the span of the last change, which takes a sixth of the sweeps that its size would."""
    from contenders import stage_solver

    (rewards, transitions), stage_values = _zero_sum_arrays(states), stage_solver()
    starts, rows, values, change = np.arange(states + 1) * 9, np.full(states, 3), np.zeros(states), np.array([0, 1])
    stage_values(rewards.ravel(), starts, rows[:1])
    with result.timed():
        while np.ptp(change) > EPSILON:
            change = stage_values(rewards.ravel() + 0.9 * (transitions @ values), starts, rows) - values
            values += change
    result.answers.append(Answer(values[0] + 9 * change.mean(), 10 * EPSILON))
