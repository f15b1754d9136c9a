"""What nashcheck and its peers each do in a comparison. Games are built, and code is warmed up, outside the timing."""

import json
import os
import shutil
import sys
import tempfile
from fractions import Fraction
from importlib.util import find_spec
from pathlib import Path

import lrs
import numpy as np
from harness import Measurement, MissingPeerError

import nashcheck
from nashcheck import Game


def random_payoffs(seed: int, size: int, top: int):
    return np.random.default_rng(seed).integers(0, top + 1, (2, size, size))


def _program(name: str) -> list[str]:
    if not shutil.which(name):
        raise MissingPeerError
    return [name]


def enumerate_command(result: Measurement, size: int, top: int, games: int) -> None:
    nashcheck.solve(Game(random_payoffs(0, 14, 999)))  # Fills the compiler's disk cache, as a user's first run does.
    for seed in range(games):
        text = json.dumps({"payoffs": random_payoffs(seed, size, top).tolist()})
        found = json.loads(result.command([sys.executable, "-m", "nashcheck", "solve", "--json"], text, ".json"))
        profiles = {tuple(tuple(map(Fraction, row)) for row in e["profile"]) for e in found["equilibria"]}
        result.answers.append(profiles if found["complete"] else None)


def enumerate_in_process(result: Measurement, size: int, top: int, games: int) -> None:
    nashcheck.solve(Game(random_payoffs(games, size, top)))
    for seed in range(games):
        game = Game(random_payoffs(seed, size, top))
        with result.timed():
            solution = nashcheck.solve(game)
        result.answers.append({e.profile for e in solution.equilibria} if solution.complete else None)


def enumerate_lrsnash(result: Measurement, size: int, top: int, games: int) -> None:
    for seed in range(games):
        text = result.command(_program("lrsnash"), lrs.nash_input(random_payoffs(seed, size, top)))
        result.answers.append(lrs.nash_output(text))


def value(result: Measurement, size: int, games: int) -> None:
    nashcheck.solve("rps")
    for seed in range(games):
        game = Game.zero_sum(random_payoffs(seed, size, 999)[0])
        with result.timed():
            result.answers.append(nashcheck.solve(game, one=True).value)


def value_lrs(result: Measurement, size: int, games: int) -> None:
    for seed in range(games):
        text = result.command(_program("lrs"), lrs.value_input(random_payoffs(seed, size, 999)[0].tolist()))
        result.answers.append(lrs.value_output(text))


def _openspiel(name: str):
    import pyspiel

    return pyspiel.load_game(name)


def tree_value(result: Measurement, name: str) -> None:
    _openspiel(name)
    nashcheck.solve(f"openspiel:{name}")
    for _ in range(3):
        game = nashcheck.load(f"openspiel:{name}")
        with result.timed():
            result.answers.append(round(float(nashcheck.solve(game).value), 5))


def tree_value_openspiel(result: Measurement, name: str) -> None:
    game = _openspiel(name)
    if not find_spec("ecos"):
        raise MissingPeerError
    from open_spiel.python.algorithms.sequence_form_lp import solve_zero_sum_game

    solve_zero_sum_game(_openspiel("kuhn_poker"))
    for _ in range(3):
        with result.timed():
            result.answers.append(round(float(solve_zero_sum_game(game)[0]), 5))


def _without_pure_equilibria(size: int, games: int):
    """A pure equilibrium would be found without any pivoting."""
    tables = (random_payoffs(seed, size, 10**6) for seed in range(100 * games))
    mixed = (t for t in tables if not ((t[0] == t[0].max(axis=0)) & (t[1].max(axis=1) == t[1].T).T).any())
    return [next(mixed) for _ in range(games + 1)]


def one(result: Measurement, size: int, games: int) -> None:
    first, *rest = map(Game, _without_pure_equilibria(size, games))
    nashcheck.solve(first, one=True)
    for game in rest:
        with result.timed():
            (found,) = nashcheck.solve(game, one=True).equilibria
        result.answers.append(found.gap == 0)


def one_quantecon(result: Measurement, size: int, games: int) -> None:
    from quantecon.game_theory import NormalFormGame, lemke_howson

    first, *rest = (NormalFormGame(np.moveaxis(t / 1e6, 0, -1)) for t in _without_pure_equilibria(size, games))
    lemke_howson(first, capping=10)
    for game in rest:
        with result.timed():
            found = lemke_howson(game, capping=10)
        result.answers.append(game.is_nash(found))


def _dense(seed: int):
    return nashcheck.random_unichain(50, successors=50, seed=seed, discount="19/20")


def discounted(result: Measurement, games: int) -> None:
    nashcheck.solve("grid")
    for game in map(_dense, range(games)):
        with result.timed():
            (found,) = nashcheck.solve(game).equilibria
        result.answers.append(found.gap <= 1e-20)


def discounted_sgamesolver(result: Measurement, games: int) -> None:
    """The two may find different equilibria, so its answer is checked by its gap."""
    if "SGAMESOLVER_PYTHON" not in os.environ:
        raise MissingPeerError
    for game in map(_dense, range(games)):
        rewards = np.array([state.expected_rewards for state in game.states], dtype=float).transpose(0, 2, 1)
        moves = np.array(
            [[[o.probability for o in row] for row in state.outcomes] for state in game.states], dtype=float
        )
        with tempfile.TemporaryDirectory() as folder:
            path = f"{folder}/game.npz"
            np.savez(path, rewards=rewards.reshape(50, 2, 3, 3) / 99, transitions=moves.reshape(50, 3, 3, 50))
            script = str(Path(__file__).with_name("sgame_peer.py"))
            found = json.loads(result.command([os.environ["SGAMESOLVER_PYTHON"], script, path], ""))
        result.seconds[-1] = found["seconds"]
        policy = {state.name: np.round(rows, 9) for state, rows in zip(game.states, found["policy"], strict=True)}
        result.answers.append(nashcheck.check(game, policy).nash_conv < 0.01)


def _soccer_policies(count: int):
    """Checkpoints, states, players and actions."""
    return np.random.default_rng(0).dirichlet([1] * 5, (count, 760, 2))


def checkpoints(result: Measurement, count: int) -> None:
    """Unlike the peer's, this time includes turning the game into arrays."""
    game = nashcheck.load("soccer")
    nashcheck.exploitability("grid", "uniform")
    for _ in range(3):
        with result.timed():
            found = nashcheck.exploitability(game, _soccer_policies(count))
    result.answers += np.round([found.nash_conv, found.start_nash_conv], 6).T.tolist()


def checkpoints_numpy(result: Measurement, count: int) -> None:
    """Policy iteration on dense arrays, with no bound on its error."""
    game, states = nashcheck.load("soccer"), np.arange(760)
    rewards = np.array([state.expected_rewards for state in game.states], dtype=float).reshape(760, 5, 5, 2)
    moves, start = np.zeros((760, 5, 5, 760)), np.zeros(760)
    for s, state in enumerate(game.states):
        for cell, outcomes in zip(np.ndindex(5, 5), state.outcomes, strict=True):
            for outcome in outcomes:
                moves[s, *cell, outcome.next] += outcome.probability
    for s, chance in game.start:
        start[s] = chance

    def gaps(policy, k: int):
        against = "sab...,sb->sa..." if k == 0 else "sab...,sa->sb..."
        r, p = np.einsum(against, rewards[..., k], policy[:, 1 - k]), np.einsum(against, moves, policy[:, 1 - k])
        chain = np.einsum("sa,sat->st", policy[:, k], p)
        own = best = np.linalg.solve(np.eye(760) - 0.9 * chain, (policy[:, k] * r).sum(axis=1))
        while ((q := r + 0.9 * (p @ best)).max(axis=1) > best + 1e-12).any():
            chosen = q.argmax(axis=1)
            best = np.linalg.solve(np.eye(760) - 0.9 * p[states, chosen], r[states, chosen])
        return np.array([(best - own).max(), start @ (best - own)])

    with result.timed():
        found = [gaps(policy, 0) + gaps(policy, 1) for policy in _soccer_policies(count)]
    result.answers += np.round(found, 6).tolist()


def _zero_sum_markov(name: str):
    if name == "markov_soccer":
        import pyspiel  # noqa: F401

        return nashcheck.load("openspiel:markov_soccer", discount="9/10")
    return nashcheck.random_unichain(10_000, zero_sum=True, discount="9/10")


def markov_command(result: Measurement, name: str) -> None:
    """From a file, with start-up, loading and the checker."""
    nashcheck.solve(nashcheck.random_unichain(100))  # Fills the compiler's disk cache.
    with tempfile.TemporaryDirectory() as folder:
        nashcheck.save(_zero_sum_markov(name), path := Path(folder, "game.json"))
        text = result.command([sys.executable, "-m", "nashcheck", "solve", "--json"], path.read_text(), ".json")
    result.answers.append(round(float(Fraction(json.loads(text)["value"])), 4))


def stage_solver():
    """The value of each state's matrix, compiled, by QuantEcon's simplex method."""
    import numba
    from quantecon.optimize import minmax

    @numba.njit
    def stage_values(returns, starts, rows):
        values = np.empty(len(rows))
        for s in range(len(rows)):
            values[s] = minmax(returns[starts[s] : starts[s + 1]].reshape(rows[s], -1))[0]
        return values

    return stage_values


def markov_value_iteration(result: Measurement, name: str) -> None:
    """Shapley's iteration on ready arrays, to 1e-10 of the rewards."""
    from nashcheck.games.stochastic.arrays import arrays_of

    stage_values = stage_solver()
    arrays = arrays_of(game := _zero_sum_markov(name))
    rewards, moves, rows = arrays.exact_rewards[:, 0].astype(float), arrays.transitions(), arrays.sizes[::2]
    values, change = stage_values(rewards, arrays.joint_starts, rows), np.inf
    with result.timed():
        while change > 1e-10 * abs(rewards).max():
            later = stage_values(rewards + 0.9 * (moves @ values), arrays.joint_starts, rows)
            values, change = later, abs(later - values).max()
    result.answers.append(round(float(game.from_start(values)), 4))


def _per_step(result: Measurement, steps: int, run) -> None:
    run(100)
    for _ in range(3):
        with result.timed():
            run(steps)
        result.seconds[-1] *= 1e6 / steps


def learner(result: Measurement, game: str, name: str) -> None:
    _per_step(result, 5 * 10**6, lambda steps: nashcheck.simulate(game, name, steps=steps, points=1))
    result.answers.append(np.concatenate(nashcheck.simulate(game, name, steps=100).final).round(6).tolist())


def learner_numpy(result: Measurement, game: str, name: str) -> None:
    from nashcheck.learners.finding import find_learner
    from nashcheck.learners.interface import Options
    from oracles import plain_rl_arne, plain_run

    def run(steps: int):
        if name == "rl-arne":
            return plain_rl_arne(nashcheck.load(game), 0, steps)
        return plain_run(find_learner(name).prepare(nashcheck.load(game), Options()), 0, steps)

    _per_step(result, 20_000, run)
    result.answers.append(np.concatenate(run(100)).round(6).tolist())


class Hedge:
    """As in the manual."""

    def __init__(self, start, step=0.05):
        self.scores, self.step = np.log(start), step

    def policy(self):
        weights = np.exp(self.scores - self.scores.max())
        return weights / weights.sum()

    def update(self, payoffs):
        self.scores += self.step * payoffs


class Exp3(Hedge):
    def policy(self):
        self.x = 0.9 * super().policy() + 0.1 / len(self.scores)
        return self.x

    def observe(self, action, reward):
        self.scores[action] += self.step * reward / self.x[action]


_START = [[0.5, 0.3, 0.2], [0.2, 0.3, 0.5]]


def own_class(result: Measurement, agent: type, feedback: str) -> None:
    def run(steps: int):
        return nashcheck.simulate("rps", agent, start=_START, steps=steps, feedback=feedback, points=1).final

    run(4000)  # A shorter run is not compiled.
    _per_step(result, 10**6, run)
    result.answers.append(np.round(run(4000), 6).tolist())


def own_class_bare(result: Measurement, agent: type, feedback: str) -> None:
    """With no checks and no record."""
    a, b = np.array(nashcheck.load("rps").payoffs, float)

    def run(steps: int):
        row, column = (agent(np.array(x)) for x in _START)
        for draws in np.random.default_rng(0).random((steps, 2)).tolist():
            x, y = row.policy(), column.policy()
            if feedback == "expected":
                row.update(a @ y)
                column.update(x @ b)
            else:
                i, j = x.cumsum().searchsorted(draws[0]), y.cumsum().searchsorted(draws[1])
                row.observe(i, a[i, j])
                column.observe(j, b[i, j])
        return [row.policy(), column.policy()]

    _per_step(result, 30_000, run)
    result.answers.append(np.round(run(4000), 6).tolist())


def fictitious_play(result: Measurement) -> None:
    _per_step(result, 10**7, lambda steps: nashcheck.simulate("rps", "fictitious-play", steps=steps, points=1))
    average = nashcheck.verify("rps", "fictitious-play", steps=10**5, seeds=1).runs[0].average_profile
    result.answers.append(np.round(average, 1).tolist())


def fictitious_play_quantecon(result: Measurement) -> None:
    from quantecon.game_theory import FictitiousPlay

    play = FictitiousPlay(nashcheck.to_quantecon("rps"))
    _per_step(result, 30_000, lambda steps: play.play(num_reps=steps, random_state=0))
    result.answers.append(np.round(play.play(num_reps=30_000, random_state=0), 1).tolist())


def _leduc_iterations(result: Measurement, count: int, run) -> None:
    """The time of 1,000 iterations, and as the answer, NashConv of the average after 50."""
    result.answers.append(round(run(50)(), 7))
    with result.timed():
        run(count)
    result.seconds[-1] *= 1000 / count


def cfr_plus(result: Measurement) -> None:
    game = nashcheck.load("leduc-poker")

    def run(steps):
        average = nashcheck.simulate(game, "cfr-plus", start=game.uniform(), steps=steps, points=1).average
        return lambda: float(nashcheck.check(game, game.layout.listed(np.concatenate(average))).nash_conv)

    _leduc_iterations(result, 30_000, run)


def cfr_plus_openspiel(result: Measurement) -> None:
    import pyspiel

    game = pyspiel.load_game("leduc_poker")

    def run(steps):
        solver = pyspiel.CFRPlusSolver(game)
        for _ in range(steps):
            solver.evaluate_and_update_policy()
        return lambda: pyspiel.nash_conv(game, solver.average_policy())

    _leduc_iterations(result, 300, run)
