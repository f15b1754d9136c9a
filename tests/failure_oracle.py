"""Whether a linear rule really fails in a game, by running it there in floats. No checker is used."""

from itertools import product

import numpy as np
from class_oracles import nearest
from scipy.special import softmax

FLOW_STEP = 0.005


def payoffs(game, xs):
    a, b = game.payoffs.astype(float)
    return [a @ xs[0]] if len(xs) == 1 else [a @ xs[1], xs[0] @ b]


def gap(game, xs):
    return sum(u.max() - u @ x for u, x in zip(payoffs(game, xs), xs, strict=True))


def last_distances(game, claim, steps, seed=0):
    """The largest distance from the equilibrium in the last tenth of a run that starts near it."""
    random, goal = np.random.default_rng(seed), [np.array(x, float) for x in claim.equilibrium]
    phases, h, temperature = np.array(claim.phases, float), float(claim.step or FLOW_STEP), float(claim.temperature)
    xs = [softmax(np.log(x) + random.normal(0, 0.1, len(x))) for x in goal]
    scores = [temperature * np.log(x) if claim.choice == "softmax" else x for x in xs]
    states, distances = [np.array([z, *[x] * (phases.shape[1] - 1)]) for z, x in zip(scores, xs, strict=True)], []
    for n in range(steps):
        for k, u in enumerate(payoffs(game, xs)):
            states[k] += h * phases[n % len(phases)] @ np.vstack([states[k], xs[k], u])
            states[k] -= states[k].mean(axis=1, keepdims=True)
            xs[k] = softmax(states[k][0] / temperature) if claim.choice == "softmax" else nearest(states[k][0])
            states[k][0] = states[k][0] if claim.choice == "softmax" else xs[k]
        if not abs(np.array(states)).max() < 1e12:
            return np.inf
        distances.append(abs(np.array(xs) - goal).max())
    return max(distances[-steps // 10 :])


def no_convergence(game, claim, steps=400):
    goal, random = [np.array(x, float) for x in claim.equilibrium], np.random.default_rng(0)
    size, count = abs(game.payoffs.astype(float)).max(), len(goal[0])
    assert gap(game, goal) <= 1e-12 * size
    grid = [np.array(p) / 6 for p in product(range(7), repeat=count) if sum(p) == 6]
    assert all(gap(game, xs) > 0 for xs in product(grid, repeat=len(goal)) if not np.all(xs))
    for xs in random.dirichlet(np.ones(count), (10, len(goal))):
        change = np.array(payoffs(game, xs))
        change, move = change - change.mean(axis=1, keepdims=True), xs - goal
        assert np.linalg.norm(change) <= float(claim.lipschitz) * np.linalg.norm(move) * (1 + 1e-9)
        if claim.games != "potential":
            excess = np.sum(change * move) - float(claim.mu) * np.sum(move**2) * (claim.games == "monotone")
            assert (excess if claim.games == "monotone" else abs(excess)) <= 1e-9 * size
    assert last_distances(game, claim, steps) > 1e-3 * min(map(min, goal))
