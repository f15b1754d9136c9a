"""`exploitability` with a new policy in each call, as in a training loop, and on a long log."""

import contextlib
import io
import json
import os
import sys
import tempfile

import numpy as np
from harness import Measurement

import nashcheck

_CALLS = 100
_PRICES, _DISCOUNT = 15, 0.95


def _leduc_policies():
    """Each is an OpenSpiel table."""
    import pyspiel
    from open_spiel.python.policy import TabularPolicy

    first, random = TabularPolicy(pyspiel.load_game("leduc_poker")), np.random.default_rng(0)
    return [first.copy_with_noise(1, 1, random) for _ in range(_CALLS)]


def leduc(result: Measurement) -> None:
    """The whole call: the game by its name, and the policy as OpenSpiel holds it."""
    policies = _leduc_policies()
    nashcheck.exploitability("openspiel:leduc_poker", policies[0])
    for policy in policies:
        with result.timed():
            (found,) = nashcheck.exploitability("openspiel:leduc_poker", policy).nash_conv
        result.answers.append(round(found, 6))


def leduc_liteefg(result: Measurement) -> None:
    """Handing it the policy is outside the timing."""
    import LiteEFG
    from LiteEFG.baselines import CFR

    policies = _leduc_policies()
    with tempfile.TemporaryDirectory() as os.environ["HOME"], contextlib.redirect_stdout(io.StringIO()):
        graph, tree = CFR.graph(), LiteEFG.OpenSpielEnv(policies[0].game)  # It writes the tree to a file at home.
        tree.set_graph(graph)
    for policy in policies:
        for player in (1, 2):
            rows = [policy.state_lookup[name] for name, _ in tree.get_value(player, graph.strategy)]
            legal = policy.legal_actions_mask[rows] > 0
            tree.set_value(player, graph.strategy, policy.action_probability_array[rows][legal].tolist())
        with result.timed():
            found = sum(tree.exploitability(graph.strategy))
        result.answers.append(round(found, 6))


def _pricing_arrays(noise: str):
    """Logit demand. The next state is the last two prices: exactly, or seen a step off, or now and then any at all."""
    prices, states = np.linspace(1.4, 2, _PRICES)[:, None], _PRICES**2
    appeal = np.exp(4 * (2 - prices))
    profits = (prices - 1) * appeal / (appeal + appeal.T + 1)
    seen = np.eye(_PRICES)
    if noise == "near":
        seen = 8 * seen + np.eye(_PRICES, k=1) + np.eye(_PRICES, k=-1)
    moves = np.kron(seen, seen) + (noise == "dense") * np.random.default_rng(0).random((states, states)) / 1000
    moves = (moves / moves.sum(axis=1, keepdims=True)).reshape(_PRICES, _PRICES, states)
    return np.array([[profits, profits.T]] * states), np.array([moves] * states)


def _pricing_policies(kind: str):
    """By call, player, state and action."""
    mixed = np.random.default_rng(1).dirichlet([1] * _PRICES, (30, 2, _PRICES**2))
    return mixed if kind == "mixed" else np.eye(_PRICES)[mixed.argmax(axis=-1)]


def pricing(result: Measurement, noise: str, kind: str) -> None:
    game = nashcheck.StochasticGame.from_arrays(*_pricing_arrays(noise), discount=_DISCOUNT)
    nashcheck.exploitability(game, "uniform")
    for policy in _pricing_policies(kind):
        with result.timed():
            (found,) = nashcheck.exploitability(game, list(policy)).nash_conv
        result.answers.append(round(found, 6))


def pricing_numpy(result: Measurement, noise: str, kind: str) -> None:
    """Policy iteration with no bound on its error. It looks up a pure opponent's moves, and certain successors."""
    (rewards, moves), size = _pricing_arrays(noise), _PRICES**2
    seats = [
        (rewards[:, 0], moves),
        (np.ascontiguousarray(rewards[:, 1].swapaxes(1, 2)), np.ascontiguousarray(moves.swapaxes(1, 2))),
    ]
    states, successors = np.arange(size), [own.argmax(axis=-1) for _, own in seats]

    def scattered(targets, chances):
        """The chain whose rows have these chances at these targets."""
        cells = targets.reshape(size, -1) + size * states[:, None]
        return np.bincount(cells.ravel(), chances.ravel(), size**2).reshape(size, size)

    def process(k: int, own, other):
        """The chain under `own`, the chain under chosen actions, and the expected next value of each action."""
        if noise == "none":
            targets = successors[k]
            return (
                scattered(targets, own[:, :, None] * other[:, None]),
                lambda chosen: scattered(targets[states, chosen], other),
                lambda values: (values[targets] @ other[:, :, None])[..., 0],
            )
        if kind == "pure":
            p = seats[k][1][states, :, other.argmax(axis=1)]
        else:
            p = (other[:, None, None] @ seats[k][1])[:, :, 0]
        return (own[:, None] @ p)[:, 0], lambda chosen: p[states, chosen], lambda values: p @ values

    def gap(k: int, own, other) -> float:
        r, (chain, chain_of, expected) = np.einsum("sab,sb->sa", seats[k][0], other), process(k, own, other)
        values = best = np.linalg.solve(np.eye(size) - _DISCOUNT * chain, (own * r).sum(axis=1))
        while ((q := r + _DISCOUNT * expected(best)).max(axis=1) > best + 1e-12).any():
            chosen = q.argmax(axis=1)
            best = np.linalg.solve(np.eye(size) - _DISCOUNT * chain_of(chosen), r[states, chosen])
        return (best - values).max()

    for first, second in _pricing_policies(kind):
        with result.timed():
            found = gap(0, first, second) + gap(1, second, first)
        result.answers.append(round(found, 6))


def _log(result: Measurement, text: str, suffix: str) -> None:
    """The whole command."""
    for _ in range(3):
        printed = result.command(
            [sys.executable, "-m", "nashcheck", "verify", "rps", "--json", "--trajectory"], text, suffix
        )
    result.answers.append(json.loads(printed)["reason"])


def _run(rows: int):
    """It settles on the equilibrium of rock-paper-scissors."""
    steps = np.arange(rows)[:, None, None]
    return (
        1 / 3 + 0.3 * np.exp(-20 * steps / rows) * np.cos(steps / 99 + np.arange(6).reshape(2, 3) * np.pi * 2 / 3)
    ).tolist()


def log_jsonl(result: Measurement, rows: int) -> None:
    _log(result, "".join(json.dumps({"step": i, "policy": x}) + "\n" for i, x in enumerate(_run(rows))), ".jsonl")


def log_csv(result: Measurement, rows: int) -> None:
    lines = (",".join(map(str, [i, *x, *y])) + "\n" for i, (x, y) in enumerate(_run(rows)))
    _log(result, "step,x1,x2,x3,y1,y2,y3\n" + "".join(lines), ".csv")
