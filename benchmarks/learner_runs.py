"""Learners' runs: a class that is run as it is written, and whole `verify` commands, warm and after installing."""

import os
import resource
import subprocess
import sys
import tempfile
from bisect import bisect
from itertools import accumulate, pairwise, product

import numpy as np
from contenders import Exp3, Hedge
from harness import Measurement

import nashcheck
from nashcheck.games.stochastic.arrays import StochasticArrays
from nashcheck.learners.finding import find_learner
from nashcheck.learners.interface import Options
from nashcheck.learners.simulation.evaluator import evaluator_of
from nashcheck.learners.simulation.playouts import SampledTree

_REPEATS = 5


class OpaqueHedge(Hedge):
    def update(self, payoffs):
        self.scores += self.step * payoffs
        if self.step < 0:
            print("Such a call keeps a class from being transcribed.", file=sys.stderr)


class OpaqueExp3(Exp3):
    def observe(self, action, reward):
        self.scores[action] += self.step * reward / self.x[action]
        if self.step < 0:
            print("Such a call keeps a class from being transcribed.", file=sys.stderr)


class OpaqueStates:
    """The same in each state."""

    def __init__(self, start, step=0.05):
        self.scores, self.step, self.x = [np.log(x) for x in start], step, list(start)

    def policy(self, state):
        weights = np.exp(self.scores[state] - self.scores[state].max())
        self.x[state] = 0.9 * weights / weights.sum() + 0.1 / len(weights)
        return self.x[state]

    def observe(self, state, action, reward, next_state):
        self.scores[state][action] += self.step * reward / self.x[state][action]
        if self.step < 0:
            print("Such a call keeps a class from being transcribed.", file=sys.stderr)


def _setting(name: str, feedback: str):
    """The game, the class, and the length of a default run of `verify`."""
    game = nashcheck.load(name)
    agent = OpaqueHedge if feedback == "expected" else OpaqueStates if game.has_many_starts else OpaqueExp3
    return game, agent, find_learner(agent).prepare(game, Options(feedback=feedback)).default_steps[0]


def _measure(result: Measurement, run, steps: int) -> None:
    """The answer is that of a short run, as rounding decides a long one that cycles."""
    result.answers.append(np.concatenate(run(200), axis=None).round(6).tolist())
    for _ in range(_REPEATS):
        with result.timed():
            run(steps)


def untranscribed(result: Measurement, name: str, feedback: str) -> None:
    game, agent, steps = _setting(name, feedback)

    def run(steps: int):
        done = nashcheck.simulate(game, agent, steps=steps, feedback=feedback)
        assert "as it is written" in done.notes[-1]
        return done.final

    _measure(result, run, steps)


def untranscribed_bare(result: Measurement, name: str, feedback: str) -> None:
    """With no checks and no record. Outside a matrix game, expected values come from the compiled code."""
    game, agent, steps = _setting(name, feedback)
    sampled = _episodes if game.has_many_starts else _plays if game.layout.states else _samples
    loop = sampled if feedback == "bandit" else _sweeps if game.layout.states else _expectations

    def run(steps: int):
        random = np.random.default_rng(0)
        weights = [np.exp(random.uniform(-1, 1, size)) for size in game.layout.sizes]
        return loop(game, agent, [x / x.sum() for x in weights], random, steps)

    _measure(result, run, steps)


def _pick(x, draw: float) -> int:
    return bisect(list(accumulate(x.tolist())), draw)


def _expectations(game, agent, starts, _random, steps):
    (a, b), (row, column) = np.array(game.payoffs, float), map(agent, starts)
    for _ in range(steps):
        x, y = row.policy(), column.policy()
        row.update(a @ y)
        column.update(x @ b)
    return [row.policy(), column.policy()]


def _samples(game, agent, starts, random, steps):
    (a, b), (row, column) = np.array(game.payoffs, float).tolist(), map(agent, starts)
    for first, second in random.random((steps, 2)).tolist():
        i, j = _pick(row.policy(), first), _pick(column.policy(), second)
        row.observe(i, a[i][j])
        column.observe(j, b[i][j])
    return [row.policy(), column.policy()]


def _sweeps(game, agent, starts, _random, steps):
    agents, values, bounds = list(map(agent, starts)), evaluator_of(game)(game), list(pairwise(game.layout.starts))
    workspace = values.workspace()
    for _ in range(steps):
        u = values(np.concatenate([each.policy() for each in agents]), workspace)
        for each, (low, high) in zip(agents, bounds, strict=True):
            each.update(u[low:high])
    return [each.policy() for each in agents]


def _plays(game, agent, starts, random, steps):
    agents, tree = list(map(agent, starts)), SampledTree.of(game)
    points, bounds, children, _, payoffs, owners = (part.tolist() for part in tree[:6])
    draws = iter(random.random(steps * tree.depth).tolist())
    for _ in range(steps):
        node, moves = 0, []
        while (low := bounds[node]) < (high := bounds[node + 1]):
            point = points[node]
            action = _pick(agents[point].policy() if point >= 0 else tree.chances[low:high], next(draws))
            moves += [(point, action)] * (point >= 0)
            node = children[low + action]
        for point, action in moves:
            agents[point].observe(action, payoffs[node][owners[point]])
    return [each.policy() for each in agents]


def _episodes(game, agent, starts, random, steps):
    """For a game of two players that never ends."""
    arrays, (row, column), state = StochasticArrays(game), (agent(starts[0::2]), agent(starts[1::2])), game.start[0][0]
    joints, bounds, onward = (
        part.tolist() for part in (arrays.joint_starts, arrays.outcome_starts, arrays.next_states)
    )
    rewards = arrays.raw_outcome_rewards().tolist()
    for first, second, third in random.random((steps, 3)).tolist():
        y = column.policy(state)
        i, j = _pick(row.policy(state), first), _pick(y, second)
        joint = joints[state] + i * len(y) + j
        outcome = bounds[joint] + _pick(arrays.chances[bounds[joint] : bounds[joint + 1]], third)
        row.observe(state, i, rewards[outcome][0], onward[outcome])
        column.observe(state, j, rewards[outcome][1], onward[outcome])
        state = onward[outcome]
    return [each.policy(state) for state in range(arrays.states) for each in (row, column)]


def _command(result: Measurement, words: tuple[str, ...], folder: str, **environment: str) -> None:
    """The answer is the verdict."""
    line, before = [sys.executable, "-m", "nashcheck", "verify", *words], resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(line, cwd=folder, env=os.environ | environment, capture_output=True, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    result.seconds.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    result.megabytes, result.answers = after.ru_maxrss / 1024, [done.stdout.splitlines()[1].partition(":")[0]]


def first(result: Measurement, *words: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        _command(result, words, folder, NUMBA_CACHE_DIR=folder)


def warm(result: Measurement, *words: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for measurement in (Measurement(), result, result, result):
            _command(measurement, words, folder)


def warm_numpy(result: Measurement, game: str, _option: str, learner: str, *_more: str) -> None:
    """A plain loop for as many runs, each as long. Only the first is timed."""
    from oracles import plain_run

    done = nashcheck.verify(game, learner)
    with result.timed():
        final = plain_run(done.experiment, 0, done.steps)
    result.seconds[-1] *= len(done.runs)
    result.answers.append("converges" if np.allclose(final, done.runs[0].profile, 0, 1e-9) else "ends elsewhere")


_README = ("rps", "--learner", "heavy-anchor", "--report", "report.html")
_GAMES = {"": "rps", "-tree": "kuhn-poker", "-states": "random-unichain"}
_CLASSES = {
    f"untranscribed-class{form}{sampled}": (game, feedback)
    for (form, game), (sampled, feedback) in product(_GAMES.items(), (("", "expected"), ("-bandit", "bandit")))
}
_FIRST = {
    "": ("dift-synthetic", "--learner", "heavy-anchor"),
    "-sampled": ("dift-synthetic", "--learner", "rl-arne"),
}
_WARM = {"": _README, "-no-report": _README[:3]}
COMPARISONS = {
    **{name: ((untranscribed, *a), "a bare loop", (untranscribed_bare, *a), 1 / 1.3) for name, a in _CLASSES.items()},
    **{f"readme-verify{name}": ((warm, *a), "NumPy", (warm_numpy, *a), None) for name, a in _WARM.items()},
    **{f"first-verify{name}": ((first, *a), "warm", (warm, *a), None) for name, a in _FIRST.items()},
}
