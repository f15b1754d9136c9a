"""Measurements without a peer's time beside them: how often, how well, and how the time grows. Each yields lines."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import islice, product
from pathlib import Path
from statistics import median

import lrs
import numpy as np
import textbook
from harness import Measurement

import nashcheck
from nashcheck import Game, random_unichain
from nashcheck.core.budget import Budget
from nashcheck.learners.simulation.evaluator import evaluator_of
from nashcheck.verify.equilibria.two_players.bimatrix import Bimatrix, strategy
from nashcheck.verify.equilibria.two_players.enumeration import by_integer_walk, by_vertices
from nashcheck.verify.equilibria.two_players.support_search import SupportSearch


def _timed(function, *arguments, **options):
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def cross_check_game(seed: int):
    """Generic, degenerate and ill-conditioned games in turn. One in 30 is about where the compiled search starts."""
    random = np.random.default_rng(seed)
    large = seed % 30 == 29
    shape = (2, *random.integers(12, 14, 2)) if large else (2, *random.integers(1, 9, 2))
    small = random.integers(0, 10 if large else 3, shape).astype(object)
    hilbert = 720720**2 // (1 + np.add.outer(np.arange(shape[1]), np.arange(shape[2])))
    return [
        random.integers(0, 1000, shape).astype(object),
        small,
        small * 10**14 + random.integers(0, 3, shape),
        hilbert * random.integers(1, 4, (2, shape[1], 1)) + small,
    ][seed // 10 % 4]


def lrsnash_equilibria(payoffs):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "game").write_text(lrs.nash_input(payoffs))
        return lrs.nash_output(
            subprocess.run(["lrsnash", f"{folder}/game"], capture_output=True, text=True, check=True).stdout
        )


def support_steps(game, budget):
    return SupportSearch(game, budget).steps()


def integer_steps(game, budget):
    """After an overflow the walk starts again in long integers, as in `solve`."""
    if not (yield from by_integer_walk(game, budget)):
        yield from by_vertices(game, budget)


def equilibria_by(method, payoffs):
    """What one method of enumeration finds by itself."""
    return {(strategy(x), strategy(y)) for x, y in filter(None, method(Bimatrix.of(Game(payoffs)), Budget()))}


def cross_check():
    """`solve` picks its method by size, so the two methods for ties are also run alone on the games that suit them."""
    if not shutil.which("lrsnash"):
        yield "lrsnash is not installed"
        return
    agreed = {"solve": {}, "the search over supports": {}, "the compiled walk": {}}
    for seed, payoffs in enumerate(map(cross_check_game, range(1000))):
        expected = lrsnash_equilibria(payoffs)
        agreed["solve"][seed] = {e.profile for e in nashcheck.solve(Game(payoffs)).equilibria} == expected
        if max(payoffs.shape) <= 8:
            agreed["the search over supports"][seed] = equilibria_by(support_steps, payoffs) == expected
        if payoffs.max() < 10:
            agreed["the compiled walk"][seed] = equilibria_by(integer_steps, payoffs) == expected
    for method, games in agreed.items():
        differing = [seed for seed, same in games.items() if not same]
        yield f"{method}: as lrsnash in {sum(games.values())} of {len(games)} games; differing seeds: {differing}"


def textbook_models():
    """lrsnash finishes none of these in 15 s. The all-pay auction is stopped after as long."""
    for model in (textbook.travellers, textbook.bertrand, textbook.first_price):
        solution, seconds = _timed(nashcheck.solve, Game(model()))
        yield f"{model.__name__}: {len(solution.equilibria)} equilibria in {seconds:.2f} s. {solution.reason}"
    solution = nashcheck.solve(Game(textbook.all_pay()), time_limit=15)
    yield f"all_pay: {len(solution.equilibria)} equilibria. {solution.reason}"


def completeness():
    """What a proof of completeness adds to `solve`, the size of the certificate, and the time of `recheck`."""
    random = np.random.default_rng(0)
    games = {model.__name__: model() for model in (textbook.travellers, textbook.bertrand, textbook.first_price)}
    games |= {f"random {n}x{n}": random.integers(0, 1000, (2, n, n)) for n in (12, 16, 20)}
    games |= {f"payoffs 0 to 2, {n}x{n}": random.integers(0, 3, (2, n, n)) for n in (8, 12, 14)}
    table = random.integers(0, 1000, (200, 200))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "proof.json"
        for name, payoffs in (games | {"zero-sum 200x200": [table, -table]}).items():
            game = Game(payoffs)
            nashcheck.solve(game)
            _, alone = _timed(nashcheck.solve, game)
            solution, writing = _timed(nashcheck.solve, game, certificate=path)
            _, checking = _timed(nashcheck.recheck, path)
            sizes = f"{writing - alone:.2f} s more, {path.stat().st_size / 1000:,.0f} kB, recheck {checking:.2f} s"
            yield f"{name}: {sizes}. {solution.notes[-1]}"


def by_counts():
    def volunteers(players):
        return nashcheck.SymmetricGame.from_function(lambda a, others: a or 2 * (others[1] > 0), [0, 1], players)

    roads = nashcheck.SymmetricGame.from_function(lambda road, others: -road * (others[road] + 1), [1, 2, 3], 100)
    games = {
        "10 volunteers": volunteers(10),
        "the same as a table": volunteers(10).expanded(),
        "100 volunteers": volunteers(100),
        "1,000 volunteers": volunteers(1000),
        "100 drivers on three roads": roads,
    }
    for name, game in games.items():
        solution, seconds = _timed(nashcheck.symmetric_equilibria, game)
        yield f"{name}: {seconds:.3g} s, {'complete' if solution.complete else 'NOT COMPLETE'}"


def start_up():
    def seconds(*arguments):
        before = os.times()
        subprocess.run([sys.executable, "-P", *arguments], capture_output=True, check=True)
        return sum(os.times()[2:4]) - sum(before[2:4])

    own = median(seconds("-m", "nashcheck", "solve", "rps") for _ in range(5))
    floor = median(seconds("-c", "import numpy, flint, typer, rich.table, pydantic.main") for _ in range(5))
    yield f"`nashcheck solve rps`: {own:.2f} s; importing its libraries alone: {floor:.2f} s"


def many_players():
    for shape in ((3, 3, 3), (2, 2, 2, 2)):
        games = (Game(np.random.default_rng(seed).integers(0, 10**6, (len(shape), *shape))) for seed in range(100))
        solutions, seconds = zip(*(_timed(nashcheck.solve, game) for game in games), strict=True)
        complete, odd = sum(s.complete for s in solutions), sum(len(s.equilibria) % 2 for s in solutions)
        yield f"{shape}: complete in {complete} of 100, an odd count in {odd}; median {median(seconds):.2f} s"


def average_reward():
    nashcheck.solve(random_unichain(100))
    for states, games in ((10, 100), (50, 20), (200, 10)):
        solutions, seconds = zip(
            *(_timed(nashcheck.solve, random_unichain(states, seed=s)) for s in range(games)), strict=True
        )
        solved = sum(solution.holds for solution in solutions)
        yield f"{states} states: {solved} of {games} solved; median {median(seconds):.2f} s, most {max(seconds):.1f} s"


def growth():
    """As a command, so with start-up, loading and the checker."""
    nashcheck.solve(random_unichain(100))
    for states, games in ((1000, 5), (3000, 2), (10_000, 2)):
        result = Measurement()
        for seed in range(games):
            with tempfile.TemporaryDirectory() as folder:
                nashcheck.save(random_unichain(states, seed=seed), path := Path(folder, "game.json"))
                result.command([sys.executable, "-m", "nashcheck", "solve"], path.read_text(), ".json")
        typical, most = median(result.seconds), max(result.seconds)
        yield f"{states} states: median {typical:.1f} s, most {most:.1f} s, {result.megabytes:.0f} MB"


def stability():
    nashcheck.stability("matching-pennies", "heavy-anchor")
    for game in ("rps", "shapley", "modified-rps", "anti-coordination"):
        yield f"{game}, three free parameters: {_timed(nashcheck.stability, game, 'heavy-anchor')[1]:.2f} s"
    for size in (2, 4, 6, 8, 10):
        a, b = np.random.default_rng(size).integers(-3, 4, (2, size, size)) + 9 * size * np.eye(size, dtype=int)
        values = {"alpha": 0.2, "beta": 1, "temperature": 1}
        result, seconds = _timed(nashcheck.stability, Game([a, -b]), "heavy-anchor", settings=values)
        yield f"{size}x{size}, numeric parameters: {result.points[0].verdict} in {seconds:.2f} s"


def anchored():
    """Seeds from 100 make games that the defaults were not tuned on."""
    finals, verdicts = [], []
    for seed in range(100, 120):
        game = random_unichain(10, seed=seed, zero_sum=seed % 4 == 0)
        result = nashcheck.verify(game, "anchored-actor-critic", seeds=3)
        finals.append((round(result.typical.nash_conv, 2), float(nashcheck.check(game, game.uniform()).nash_conv)))
        verdicts.append(result.verdict)
    yield (
        f"20 random games, median NashConv of 3 seeds (uniform play: {median(u for _, u in finals):.0f}): "
        f"{sorted(f for f, _ in finals)}"
    )
    yield f"verdicts: { {verdict: verdicts.count(verdict) for verdict in sorted(set(verdicts))} }"


def anchor_on_exact_values():
    """Every default, on games that played no part in choosing them. Without its anchor the rule is `p-rl`."""
    games = {"ransomware": os.environ["RANSOMWARE"]} if "RANSOMWARE" in os.environ else {}
    for seed in range(200, 220):
        zero_sum, discount = seed % 4 < 2, "9/10" if seed % 2 else None
        name = f"{seed}, {'zero-sum' if zero_sum else 'general-sum'}, {'discounted' if discount else 'average'}"
        games[name] = random_unichain(10, seed=seed, zero_sum=zero_sum, discount=discount)
    for name, game in games.items():
        parts = []
        for learner in ("heavy-anchor", "p-rl"):
            # One length for both, as a run that is still open would be made longer.
            options = {} if name == "ransomware" else {"seeds": 3, "steps": 100_000}
            result, seconds = _timed(nashcheck.verify, game, learner, **options)
            ends = [run.nash_conv for run in result.runs]
            parts.append(
                f"{learner} median {median(ends):.2g}, worst {max(ends):.2g}, {result.verdict} after "
                f"{result.steps:,} steps in {seconds:.1f} s"
            )
        yield f"{name}: {'; '.join(parts)}"


def anchor_in_poker():
    """The last iterate's peak NashConv over the second half, from seeds 0, 1 and 2. Leduc's grid has seed 0 alone."""
    for name, steps, grid_seeds in (("kuhn-poker", 100_000, 3), ("leduc-poker", 50_000, 1)):
        game = nashcheck.load(name)
        scale = float(evaluator_of(game).ranges(game)[0]) / 2
        learners = ("heavy-anchor", "p-rl", "magnetic-mirror-descent", "optimistic-weights", "cfr-plus")
        cases = [(learner, {}, 3) for learner in learners]
        for factor in (1, 0.1, 0.01):
            cool = {"temperature": scale * factor}
            cases += [(learner, cool, grid_seeds) for learner in learners[2:4]]
            grid = product((0.05, 0.2), (scale * factor, 4 * scale * factor))
            cases += [("heavy-anchor", cool | {"alpha": alpha, "beta": beta}, grid_seeds) for alpha, beta in grid]
        for learner, settings, seeds in cases:
            result = nashcheck.verify(game, learner, settings=settings, steps=steps, seeds=seeds)
            peaks, shown = [run.tail.bound for run in result.runs], {k: f"{v:.3g}" for k, v in settings.items()}
            average = max(run.average_nash_conv for run in result.runs)
            figures = f"{min(peaks):.2g} to {max(peaks):.2g}, average {average:.2g}"
            yield f"{name}, {learner} {shown}: {figures}, {result.verdict}"


def anchor_in_leduc():
    """The best cell of the grid in `anchor_in_poker`, for twenty times as long; then the best runs on Q-values."""
    settings = {"temperature": "13/600", "alpha": "1/5", "beta": "13/150"}
    yield nashcheck.verify("leduc-poker", "heavy-anchor", settings=settings, steps=10**6, seeds=1).reason
    for t, steps in (("1", 150_000), ("(1+k/3000)^40", 60_000), ("exp(600*(1-exp(-k/35000)))", 420_000)):
        step, alpha = ("0.1", "0.1") if t == "1" else (f"0.1*{t}", f"0.1/{t}")
        settings = {"values": "q", "temperature": t, "step": step, "alpha": alpha, "beta": 4}
        (run,) = nashcheck.verify("leduc-poker", "heavy-anchor", settings=settings, steps=steps, seeds=1).runs
        yield f"Q-values, temperature {t}, {steps:,} steps: peak {run.tail.bound:.2g}, end {run.nash_conv:.2g}"


def ransomware():
    if "RANSOMWARE" not in os.environ:
        yield "set RANSOMWARE to the path of Ransomeware_Data.mat"
        return
    runs = [("rl-arne", 2_500_000, 20), ("nash-r", 2_500_000, 20)]
    for name, steps, seeds in runs + [
        ("anchored-actor-critic", 250_000 * 10**i, 6 if i == 2 else 20) for i in range(3)
    ]:
        result = nashcheck.verify(
            os.environ["RANSOMWARE"], name, steps=steps, seeds=seeds, settings={"spread": int(name != "rl-arne")}
        )
        ends = [run.nash_conv for run in result.runs]
        yield (
            f"{name}, {steps:,} steps, {seeds} seeds: NashConv {min(ends):.3g} to {max(ends):.3g}, median "
            f"{median(ends):.3g}; {result.verdict}"
        )


def verdicts():
    """The hard cases of the tests, with all their seeds."""
    from hard_verdicts import CASES, is_false, run

    results = {name: run(name) for name in CASES}
    false = [name for name, result in results.items() if is_false(name, CASES[name][0], result.verdict)]
    open_ = [name for name, result in results.items() if result.verdict == "inconclusive"]
    proved = sum(result.basis == "proved" for result in results.values())
    yield f"{len(results)} cases: {len(false)} false {false}, {len(open_)} inconclusive {open_}, {proved} proved"


def gaps():
    random, soccer = np.random.default_rng(0), nashcheck.load("soccer")
    large = nashcheck.random_unichain(10_000, (3, 3), successors=3, discount="9/10")
    for function, game in ((nashcheck.check, soccer), (nashcheck.exploitability, large)):
        policy = {state.name: random.dirichlet([1] * state.shape[0], 2) for state in game.states}
        _, seconds = _timed(function, game, policy)
        yield f"{function.__name__} of floats, {len(game.states):,} states: {seconds:.3g} s"


def one_of_three():
    games = (nashcheck.Game(np.random.default_rng(seed).integers(0, 10**6, (3, 50, 50, 50))) for seed in range(100))
    for game in islice((game for game in games if not nashcheck.solve(game, pure=True).equilibria), 5):
        yield _one(game)


def one_opposed():
    for seed in range(3):
        a, noise = np.random.default_rng(seed).integers(0, 1000, (2, 200, 200))
        yield _one(nashcheck.Game([a, noise - a]))


def _one(game) -> str:
    solution, seconds = _timed(nashcheck.solve, game, one=True)
    return f"{solution.equilibria[0].kind}, by {solution.method}, in {seconds:.2g} s"


def commands():
    import command_survey  # Its imports would add to every contender's memory.

    yield from command_survey.commands()
