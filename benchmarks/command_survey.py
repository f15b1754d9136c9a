"""Times commands and functions on generated inputs, small and large, each under a cap on its CPU time.

`python benchmarks/command_survey.py WORD ...` runs the cases that have one of the words.
"""

import json
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from functools import partial
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import scipy.integrate
import scipy.linalg
import sympy

import nashcheck as nc

CAP = 30
SET = "--set alpha=1/5 --set beta=1 --set temperature=1"
COMMANDS = [
    "solve rps",
    "prove --learner optimistic-weights --games monotone",
    "prove --learner gradient-play --games monotone --flow",
    "prove --learner heavy-anchor --games zero-sum --flow",
    "prove --learner extragradient --games monotone",
    "prove --learner mirror.py:prox --games monotone",
    "stability populations-3.json --learner replicator",
    "stability populations-4.json --learner replicator",
    "stability formulas-3x3.json --learner replicator",
    "stability random-3x3x3x3.json --learner replicator",
    "stability random-12.json --learner heavy-anchor",
    "stability random-12.json --learner replicator",
    f"stability random-12.json --learner heavy-anchor {SET}",
    "stability zero-sum-12.json --learner heavy-anchor",
    "stability symmetric-12.json --learner q-learning --set temperature=5",
    "stability random-3.json --learner heavy-anchor --update",
    "stability random-3.json --learner replicator --update --export paper",
    "check populations-4.json uniform",
    "check formulas-3x3.json uniform",
    "check random-12.json uniform",
    "solve populations-4.json --pure",
    "solve ties-6.json --refine perfect",
    "solve ties-6.json --refine proper",
    "solve signals.json --refine sequential",
    "solve random-60.json --leader 0",
    "solve security-30x5.json --leader 0",
    "solve random-3.json --leader 0",
    "solve random-12.json --epsilon 0.001",
    "solve soccer --epsilon 0.000001",
    "solve leduc-poker --epsilon 0.001",
    "solve grid --pure",
    "solve random-3.json --memory 1 --discount 9/10 --pure",
    "solve prisoners-dilemma --memory 3 --discount 9/10",
    "solve three-players.json",
    "simulate random-12.json --learner replicator --flow",
    "simulate populations-3.json --learner replicator --flow --set a0=1,2,3 "
    + " ".join(f"--set {letter}{k}={k + 1}" for letter in "abcdefgh" for k in range(3) if (letter, k) != ("a", 0)),
    "simulate rps --learner heavy-anchor --flow --export paper",
    "moran stag-hunt --population 20",
    "moran symmetric-12.json --population 1000",
    "rank matches-8.csv",
    "rank matches-40.csv",
    "rank random-12.json --report rank.html",
    "verify random-12.json --learner extragradient --seeds 2 --steps 10000",
    "verify leduc-poker --learner predictive-cfr-plus --seeds 1 --steps 1000",
    "verify kuhn-poker --learner discounted-cfr --seeds 2",
    "verify kuhn-poker --learner outcome-sampling-cfr --seeds 2",
]


def table(*shape, top=100):
    return np.random.default_rng(shape).integers(0, top, (len(shape), *shape))


def populations(count):
    """Two actions each. What the first earns is a sum of symbols that depends on the others, as in applied papers."""
    random, payoffs = np.random.default_rng(count), np.zeros((count, *[2] * count), object)
    for k in range(count):
        cost, *gains = sympy.symbols([f"{letter}{k}" for letter in "abcdefgh"], positive=True)
        for others in product((0, 1), repeat=count - 1):
            payoffs[k][(*others[:k], 0, *others[k:])] = random.integers(-1, 2, len(gains)) @ gains - cost
    return nc.ParametricGame(list(payoffs))


def bayesian(tables):
    """The second player has a type for each pair of tables."""
    actions, prior = [range(size) for size in tables[0][0].shape], [[1], [f"1/{len(tables)}"] * len(tables)]

    def payoff(types, play):
        return [int(own[tuple(map(int, play))]) for own in tables[int(types[1])]]

    return nc.TreeGame.bayesian({"one": [0], "two": range(len(tables))}, prior, actions, payoff)


def security(targets, types):
    covered, draws = np.eye(targets, dtype=bool), np.random.default_rng(targets).integers(1, 100, (types, 4, targets))
    return bayesian([[np.where(covered, a, -b), np.where(covered, -c, d)] for a, b, c, d in draws])


def tree(players, depth, top):
    """Players move in turn, and see every move but the last of the player before them."""
    random = np.random.default_rng(depth)

    def grow(moves):
        if len(moves) == depth:
            return random.integers(0, top, players).tolist()
        return nc.Decision(len(moves) % players, {a: grow(moves + a) for a in "ab"}, f"{len(moves)} {moves[:-1]}")

    return nc.TreeGame(grow(""))


def matches(agents, each):
    random = np.random.default_rng(agents)
    skill, twist = random.normal(size=agents), random.normal(size=(agents, agents))
    chances = 1 / (1 + np.exp(skill - skill[:, None] + twist - twist.T))
    pairs = [(i, j) for i in range(agents) for j in range(i)] * each
    return "agent,opponent,win\n" + "".join(f"a{i},a{j},{int(random.random() < chances[i, j])}\n" for i, j in pairs)


def write_inputs():
    a, (p, q) = table(12, 12)[0], sympy.symbols("p q", positive=True)
    games = {f"random-{size}": nc.Game(table(size, size)) for size in (3, 12, 60)}
    games |= {"zero-sum-12": nc.Game([a, -a]), "symmetric-12": nc.Game([a, a.T]), "ties-6": nc.Game(table(6, 6, top=3))}
    games |= {f"populations-{count}": populations(count) for count in (3, 4)}
    games |= {"formulas-3x3": nc.ParametricGame(list(table(3, 3, top=9) + np.diag([p, q, 0])))}
    games |= {"random-3x3x3x3": nc.Game(table(3, 3, 3, 3)), "security-30x5": security(30, 5)}
    games |= {"signals": tree(2, 4, 3), "three-players": tree(3, 6, 100)}
    for name, game in games.items():
        nc.save(game, f"{name}.json")
    for agents, each in ((8, 50), (40, 20)):
        Path(f"matches-{agents}.csv").write_text(matches(agents, each))
    Path("mirror.py").write_text(
        "import nashcheck\n"
        "def rule(s, p):\n"
        "    return s.u + s.n % 2 * (s.r - s.z) / p.step, (1 - s.n % 2) * (s.z - s.r) / p.step\n"
        "prox = nashcheck.Dynamic('prox', rule)\n"
    )


def policies(game, count):
    random, layout = np.random.default_rng(count), game.layout
    return [layout.nest([random.dirichlet([1] * size).tolist() for size in layout.sizes]) for _ in range(count)]


def flow(a, b):
    start = [np.full(len(a), 1 / len(a))] * 2

    def rates(_, both):
        x, y = np.split(both, 2)
        return np.concatenate([x * (a @ y - x @ a @ y), y * (x @ b - x @ b @ y)])

    def ours():
        return nc.simulate(nc.Game([a, b]), "replicator", flow=True, time=10, start=start).runs[0].final

    return ours, lambda: scipy.integrate.solve_ivp(rates, (0, 10), np.ravel(start), rtol=1e-9, atol=1e-12).y[:, -1]


def fixation(a, size):
    def peer():
        k, own = np.arange(1, size)[:, None, None], np.diag(a)
        lead = (own * (k - 1) + a.T * (size - k) - a * k - own[:, None] * (size - k - 1)) / (size - 1)
        return 1 / (1 + np.exp(-np.cumsum(lead / 1000, 0)).sum(0))

    return lambda: nc.moran(nc.Game([a, a.T]), population=size, intensity="1/1000").fixation, peer


def meta_game(payoffs, count):
    game = nc.Game(payoffs)
    profiles = policies(game, count)
    x, y = np.array(profiles).transpose(1, 0, 2)
    return lambda: nc.cross_play(game, profiles).payoffs, lambda: x @ payoffs @ y.T


def response(payoffs):
    game = nc.Game(payoffs)
    (profile,) = policies(game, 1)
    return lambda: np.argmax(nc.best_response(game, profile, 0)[0]), lambda: np.argmax(payoffs[0] @ profile[1])


def on_policies(game, count, function):
    loaded = nc.load(game)
    return (partial(function, loaded, policies(loaded, count)),)


def episodes(name):
    environment = nc.to_pettingzoo(name)
    for seed in range(100):
        environment.reset(seed=seed)
        while environment.agents:
            environment.step(dict.fromkeys(environment.agents, 0))


def coarse_gaps(game, profiles):
    return nc.correlated_gaps(game, [f"1/{len(profiles)}"] * len(profiles), coarse=True, profiles=profiles)


# Each makes its input, and gives the call to time, and then the peer's if there is one.
FUNCTIONS = {
    "simulate a flow, 3x3": lambda: flow(*table(3, 3, top=5)),
    "simulate a flow, 60x60": lambda: flow(*table(60, 60, top=5)),
    "moran, 3 actions": lambda: fixation(table(3, 3)[0], 100),
    "moran, 30 actions": lambda: fixation(table(30, 30)[0], 1000),
    "cross_play, 20 policies in 100x100": lambda: meta_game(table(100, 100), 20),
    "best_response, 300x300": lambda: response(table(300, 300)),
    "logit_equilibrium, 60x60": lambda: [partial(nc.logit_equilibrium, "random-60.json", 1)],
    "logit_equilibrium, Kuhn": lambda: [partial(nc.logit_equilibrium, "kuhn-poker", "1/10")],
    "logit_equilibrium, Leduc": lambda: [partial(nc.logit_equilibrium, "leduc-poker", 1)],
    "rank, 60x60": lambda: [partial(nc.rank, nc.Game([a := table(60, 60)[0] - table(60, 60)[0].T, -a]))],
    "stability, three populations": lambda: [partial(nc.stability, "populations-3.json", "replicator")],
    "check, four populations": lambda: [partial(nc.check, "populations-4.json", "uniform")],
    "solve, proper in 6x6": lambda: [partial(nc.solve, "ties-6.json", refine="proper")],
    "solve, leader in 12x12": lambda: [partial(nc.solve, "random-12.json", leader=0)],
    "solve, pure with memory": lambda: [partial(nc.solve, "chicken", memory=1, discount="9/10", pure=True)],
    "solve, epsilon in soccer": lambda: [partial(nc.solve, "soccer", epsilon=1e-6)],
    "prove, optimistic weights": lambda: [partial(nc.prove, "optimistic-weights", "monotone")],
    "to_pettingzoo, 100 episodes of soccer": lambda: [partial(episodes, "soccer")],
    "to_pettingzoo, 100 episodes of rps": lambda: [partial(episodes, "rps")],
    "mix, 2 policies in Kuhn": lambda: on_policies("kuhn-poker", 2, lambda *given: nc.mix(*given, [0.5] * 2)),
    "exploitability, 5 seeds in Kuhn": lambda: on_policies("kuhn-poker", 5, partial(nc.exploitability, axis="seeds")),
    "mix, 10 policies in Leduc": lambda: on_policies("leduc-poker", 10, lambda *given: nc.mix(*given, [0.1] * 10)),
    "exploitability, 100 seeds in calvano": lambda: on_policies(
        "calvano", 100, partial(nc.exploitability, axis="seeds", start=list(nc.load("calvano").layout.states)[:100])
    ),
}
for name in ("leduc-poker", "hu-wellman-2", "soccer"):
    FUNCTIONS |= {
        f"best_response, {name}": partial(on_policies, name, 1, lambda game, one: nc.best_response(game, *one, 0)),
        f"cross_play, 5 policies in {name}": partial(on_policies, name, 5, nc.cross_play),
        f"coarse gaps, 3 policies in {name}": partial(on_policies, name, 3, coarse_gaps),
    }


def _cap():
    resource.setrlimit(resource.RLIMIT_CPU, (CAP, CAP))


def _command(line):
    """Start-up included. The silence is the longest wait, by the clock, for anything on standard error."""
    program = [sys.executable, "-P", "-m", "nashcheck", *line.split(), "--json", "--force"]
    before, moments = os.times(), [time.monotonic()]
    with open("answer", "w") as out, subprocess.Popen(program, 0, None, None, out, subprocess.PIPE, _cap) as process:
        moments += [time.monotonic() for _ in iter(partial(process.stderr.read, 4096), b"")] + [time.monotonic()]
    seconds, silence = sum(os.times()[2:4]) - sum(before[2:4]), max(b - a for a, b in pairwise(moments))
    if process.returncode < 0:
        return f"UNFINISHED at {CAP} s, silent for {silence:.0f} s"
    reason = json.loads(Path("answer").read_text() or '{"reason": "FAILED"}')["reason"]
    return f"{seconds:.2f} s, silent for {silence:.0f} s. {reason[:70]}"


def _time_calls(name, sender):
    _cap()
    seconds, answers = [], []
    for call in FUNCTIONS[name]():
        start = time.process_time()
        answers.append(call())
        seconds.append(time.process_time() - start)
    line = f"{seconds[0]:.3g} s"
    if len(answers) > 1:
        agree = np.allclose(*(np.array(answer, float).ravel() for answer in answers), atol=1e-6)
        line += f"; NumPy and SciPy {seconds[1]:.3g} s; {'answers agree' if agree else 'ANSWERS DIFFER'}"
    sender.send(line)


def _function(name):
    """A first call, in a fork of this process, which has made the imports."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=_time_calls, args=(name, sender))
    process.start()
    process.join()
    return receiver.recv() if receiver.poll() else f"UNFINISHED at {CAP} s" if process.exitcode < 0 else "FAILED"


def commands(words=("",)):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_inputs()
        for public in set(nc.__all__) - {"strategies"}:
            getattr(nc, public)
        for cases, run in ((COMMANDS, _command), (FUNCTIONS, _function)):
            yield from (f"{case[:80]}: {run(case)}" for case in cases if any(word in case for word in words))


if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    for line in commands(sys.argv[1:] or [""]):
        print(line, flush=True)
