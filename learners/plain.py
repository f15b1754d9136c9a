"""The loop of `kernel` in plain NumPy, on the same rules: the reference for its results and for its speed."""

import numpy as np

from nashcheck.games.arrays import Floats
from nashcheck.learners.dynamic import DynamicExperiment
from nashcheck.learners.rules import Signal


def project(z: Floats) -> Floats:
    """The nearest point of the simplex."""
    levels = (np.cumsum(np.sort(z)[::-1]) - 1) / np.arange(1, len(z) + 1)
    return np.asarray(np.maximum(z - levels.max(), 0))


def choose(choice: str, z: Floats, temperature: float) -> Floats:
    if choice == "projection":
        return project(z)
    if choice == "softmax":
        weights = np.exp((z - z.max()) / temperature)
    elif choice == "argmax":
        weights = 1.0 * (np.arange(len(z)) == z.argmax())
    else:
        weights = np.maximum(z, 0) if z.max() > 0 else np.ones(len(z))
    return np.asarray(weights / weights.sum())


def draw_action(x: Floats, draw: float) -> int:
    return min(int(np.searchsorted(np.cumsum(x), draw, side="right")), int(np.flatnonzero(x)[-1]))


def expected_payoffs(table: Floats, opponents: list[Floats]) -> Floats:
    """`table` is a player's payoffs with the own action on the first axis."""
    for x in reversed(opponents):
        table = table.reshape(-1, len(x)) @ x
    return table


def plain_run(experiment: DynamicExperiment, seed: int, steps: int) -> list[Floats]:
    """Each population's policy after `steps` steps."""
    learner, shape = experiment.learner, experiment.game.shape
    random = np.random.default_rng(seed)
    start = experiment.start(random)
    states = [start[:, experiment.lows[k] : experiment.highs[k]] for k in range(experiment.populations)]
    for h in experiment.schedule.sizes(0, steps):
        policies = [states[k % len(states)][2].copy() for k in range(len(shape))]
        if experiment.feedback == "bandit":
            played = [draw_action(x, draw) for x, draw in zip(policies, random.random(len(shape)), strict=True)]
            policies = [np.eye(count)[action] for count, action in zip(shape, played, strict=True)]
        for k, (z, r, x) in enumerate(states):
            opponents = policies[:k] + policies[k + 1 :]
            u = expected_payoffs(experiment.tables[k], opponents)
            signal = Signal(z, r, x, u, 1.0, u @ policies[k], 0.0)
            if experiment.feedback == "bandit":
                reveals = experiment.reveals[k, : len(x) ** 2].reshape(len(x), -1)
                weight = np.divide(1, reveals @ x, out=np.zeros(len(x)), where=reveals[:, played[k]] > 0)
                known = expected_payoffs(experiment.known_tables[k], opponents)
                signal = signal._replace(u=weight * (u - known), weight=weight, known=known)
            parameters = experiment.rule_parameters[k]._replace(step=h)
            z_rate, r_rate = learner.rule(signal, parameters)
            z += h * z_rate
            r += h * r_rate
            x[:] = choose(learner.choice, z, parameters.temperature)
            if learner.choice == "projection":
                z[:] = x
    return [state[2] for state in states]
