"""An equilibrium of a large game with one or two players, from its stage games. Everything is sparse.

Values v give each state a stage game. Let T(v) be what the players get at an equilibrium of each. An equilibrium of the
whole game is a solution of T(v) = ρ + h, the *levels* of v (see `equations`). Sweeps move v towards T(v), and Newton's
method finishes. Where interests are opposed, T is the operator of Shapley (1953), and the sweeps converge under a
discount or total reward. Otherwise nothing is guaranteed: each state keeps its equilibrium for as long as it can.

The logit path would retrace every other state's folds each time that one state's branch folds back, which takes very
long with hundreds of states.

`refined` goes on to a certified equilibrium. The values are held in fixed point, and each stage game is solved exactly
for them. Newton's steps, in floats, then drive the exact residual T(v) - levels towards 0. That and the stage games'
regrets are what the checker's excesses consist of, so ties, which make the equations on the supports singular, do no
harm here.
"""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from operator import mul
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array

from nashcheck.core.arrays import Exact, Floats
from nashcheck.core.budget import Budget
from nashcheck.core.numbers import nearest_float
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.verify.certificates.equilibrium import Equilibrium
from nashcheck.verify.equilibria.stochastic.candidates import MOST_EXACT_STATES, FixedPoint, decimals, exactly, offered
from nashcheck.verify.equilibria.stochastic.chains import solution
from nashcheck.verify.equilibria.stochastic.equations import SlackEquations
from nashcheck.verify.equilibria.stochastic.stage_kernel import Scratch, Stages, solve_stages
from nashcheck.verify.equilibria.two_players.bimatrix import Bimatrix, Pair, equalising, spread
from nashcheck.verify.equilibria.two_players.lemke_howson import exact_basis

# Opposed interests need many sweeps only if play is very long. Otherwise a new start is the better use of the time.
_MOST_SWEEPS_OPPOSED, _MOST_SWEEPS = 15_000, 1500
# Newton's method is first tried after this many sweeps. It waits, but not for ever, until some have changed no support.
_FIRST_TRY, _CALM, _LONGEST_WAIT = 20, 8, 300
_NEWTON_STEPS = 12
# As a share of the values' size, a residual this small is left to the refinement in integers.
_SETTLED = 1e-9
# Newton's method in floats cannot be relied on to get below this share.
_FINEST = 1e-14
# A state's *unrest* counts its changes of equilibrium, each of which fades by _MEMORY in a sweep. It scatters the
# state's choice by _JITTER for each, and above _RESTLESS the state is taken to be caught in a cycle.
_MEMORY, _JITTER, _RESTLESS = 0.98, 0.02, 3
# The refinement ends after this many steps that do not halve the least error so far.
_PATIENCE = 15
# A number that is within 1e-24 of a fraction with a smaller denominator than this is taken to be that fraction.
_SIMPLE, _NEAR = 10**8, Fraction(1, 10**24)


class ValueIteration:
    """`values` has a column for each player, but only the first player's where the game is `opposed`.

    That is a constant-sum game, or one player against a dummy with a single action.
    """

    def __init__(self, equations: SlackEquations, random: np.random.Generator, budget: Budget) -> None:
        self.equations, self._random, self.budget = equations, random, budget
        arrays, count = equations.arrays, equations.arrays.states
        self.opposed = arrays.players == 1 or arrays.game.is_constant_sum
        self.values = np.zeros((count, 1 if self.opposed else 2))
        shapes = np.ones((count, 2), dtype=np.int64)
        shapes[:, : arrays.players] = arrays.sizes.reshape(count, -1)
        cells = np.arange(len(arrays.joint_state)) - arrays.joint_starts[arrays.joint_state]
        self._actions = np.divmod(cells, shapes[arrays.joint_state, 1])
        width = int(shapes.max())
        self.stages = Stages(
            shapes,
            sizes=np.zeros(count, dtype=np.int64),
            supports=np.zeros((count, 2, width), dtype=np.int64),
            policy=np.zeros((count, 2, width)),
            tilts=np.zeros((count, 2, width)),
            worth=np.zeros((count, 2)),
        )
        self._scratch = Scratch(
            stage=np.zeros((4, width, width)),
            tables=np.zeros((2, width, width + 1)),
            row=np.zeros(width + 1),
            labels=np.zeros((2, 2 * width), dtype=np.int64),
            support=np.zeros((2, width), dtype=np.int64),
            strategies=np.zeros((2, width)),
            worth=np.zeros(2),
            lows=np.zeros(2),
            ranges=np.zeros(2),
        )
        self._unrest, self._moved = np.ones(count), np.zeros(count)

    def settle(self, settled: float = _SETTLED) -> bool:
        """Whether the values reach a solution. Newton's method is tried after ever longer runs of sweeps."""
        # Shorter steps let periodic chains settle, and damp the swings between equilibria.
        step = 1 if self.opposed and not self.equations.arrays.game.criterion.averages else 0.7
        next_try, calm = _FIRST_TRY, 0
        for sweep in range(_MOST_SWEEPS_OPPOSED if self.opposed else _MOST_SWEEPS):
            self.values += step * self.equations.from_levels(self._residual())
            calm = 0 if self._moved.any() else calm + 1
            if sweep >= next_try + (0 if self.opposed or calm >= _CALM else _LONGEST_WAIT):
                if self._newton(settled):
                    return True
                next_try = 3 * sweep // 2
            elif sweep < _FIRST_TRY:
                self._unrest[:] = 1
            elif not self.opposed:
                self._break_cycles()
        return False

    def _break_cycles(self) -> None:
        """A state may have no equilibrium that survives its own effect on the values.

        Then a state one or two moves ahead of it chooses afresh, which changes its stage game.
        """
        arrays, random = self.equations.arrays, self._random
        states = np.flatnonzero((self._moved > 0) & (self._unrest > _RESTLESS) & (random.random(arrays.states) < 0.5))
        firsts = arrays.outcome_starts[arrays.joint_starts]
        for _ in range(random.integers(1, 3)):
            states = arrays.next_states[random.integers(firsts[states], firsts[states + 1])]
            # All values are measured from a pinned state's, so a change there would upset every state.
            states = states[~self.equations.pinned[states]]
        self.stages.sizes[states] = 0
        self.stages.worth[states] += random.normal(size=(len(states), 2))

    def correction(self, residual: Floats) -> Floats:
        """Newton's step for T(v) - levels = `residual`. A player's worth depends only on that player's own values."""
        equations, arrays, stages = self.equations, self.equations.arrays, self.stages
        self.budget.tick(2000 + residual.size * 10)
        count, change = arrays.states, np.empty_like(residual)
        levels = diags_array(np.ones(count), format="csr")
        if equations.has_gain:
            levels += csr_array((np.ones(count - 1), (np.arange(1, count), np.zeros(count - 1, int))), levels.shape)
        for k in range(residual.shape[1]):
            own = (stages.policy if self.opposed else stages.tilts)[arrays.joint_state, k, self._actions[k]]
            weights = own * stages.policy[arrays.joint_state, 1 - k, self._actions[1 - k]]
            onward = csr_array((weights, np.arange(len(weights)), arrays.joint_starts)) @ equations.onward
            change[:, k] = solution(levels - onward, residual[:, k])
        return change

    def _residual(self) -> Floats:
        self.budget.tick(100 + len(self.equations.arrays.joint_state) // 10)
        self.budget.work += 1
        equations, tracked = self.equations, self.values.shape[1]
        returns = equations.arrays.rewards[:, :tracked] + equations.onward @ self.values
        returns = np.ascontiguousarray(np.column_stack([returns, -returns]) if self.opposed else returns)
        jitters = _JITTER * self._unrest * (not self.opposed)
        solve_stages(returns, self.stages, jitters, self._random.random(len(jitters)), self._moved, self._scratch)
        self._unrest = _MEMORY * self._unrest + self._moved
        return self.stages.worth[:, :tracked] - equations.levels(self.values)

    def _newton(self, settled: float) -> bool:
        """If it fails, the sweeps go on from the best point that it saw."""
        least, best = np.inf, [part.copy() for part in (self.values, *self.stages)]
        with suppress(np.linalg.LinAlgError):
            for _ in range(_NEWTON_STEPS):
                residual = self._residual()
                error = float(abs(residual).max())
                if error < least:
                    least, best = error, [part.copy() for part in (self.values, *self.stages)]
                    size = 1 + abs(best[0]).max()
                    if error < settled * size:
                        return True
                if not error < 100 * least:
                    break
                self.values += self.correction(residual)
        for part, saved in zip((self.values, *self.stages), best, strict=True):
            part[:] = saved
        return False


def settled_policies(game: StochasticGame, width: float, starts: int, budget: Budget) -> Iterator[Floats]:
    """Of two players: the flat policy at which each start ends. If it settles, values are off by about `width`."""
    equations = SlackEquations(game)
    share = width / nearest_float(max(equations.arrays.units) * game.criterion.horizon)
    for seed in range(starts):
        iteration = ValueIteration(equations, np.random.default_rng(seed), budget)
        iteration.settle(min(max(share, _FINEST), _SETTLED))
        stages = iteration.stages
        yield stages.policy[np.arange(stages.policy.shape[2]) < stages.shapes[..., None]]


class _Play(NamedTuple):
    weights: Pair
    worth: tuple[int, ...]
    regret: int


def refined(iteration: ValueIteration) -> Equilibrium | None:
    equations = iteration.equations
    digits = decimals(equations.arrays.game, abs(iteration.values).max())
    fixed = FixedPoint(equations, 4 * digits + 20)
    values, aim = fixed.of(iteration.values), (1 << fixed.bits) // 10**digits
    # A change of equilibrium makes a general-sum game's values jump, so it waits until they are known well enough.
    slack = 0 if iteration.opposed else int(2**-20 * (1 + abs(iteration.values).max()) * 2**40) << (fixed.bits - 40)
    least, stalled = None, 0
    while True:
        plays = _plays(iteration, fixed.returns(values), max(slack, aim))
        residual = np.array([play.worth[: values.shape[1]] for play in plays], dtype=object) - equations.levels(values)
        size = int(abs(residual).max())
        error = max(size, *(play.regret for play in plays))
        least, stalled = (error, 0) if least is None or 2 * error < least else (least, stalled + 1)
        if error <= aim or stalled == _PATIENCE:
            break
        change = iteration.correction((residual / (size or 1)).astype(float))
        values = values + (fixed.of(change) * size >> fixed.bits)
        slack = min(slack, size)

    players = equations.arrays.players
    if values.shape[1] < players:
        values = np.column_stack([values, -values])
    strategies = [weights for play in plays for weights in play.weights[:players]]
    policy = np.array([weight for weights in strategies for weight in weights], dtype=object)
    return _recognised(fixed, strategies, values, digits) or fixed.rounded(policy, values, digits)


def _plays(iteration: ValueIteration, returns: Exact, tolerance: int) -> list[_Play]:
    """An equilibrium of each stage game: on the state's support, if that has no more regret than the `tolerance`."""
    stages, columns = iteration.stages, returns.T.tolist()
    if iteration.opposed:
        columns.append([-paid for paid in columns[0]])
    # The pivots need positive payoffs.
    lifts = [1 - min(column) for column in columns]
    mine, theirs = ([paid + lift for paid in column] for column, lift in zip(columns, lifts, strict=True))
    plays, first = [], 0
    for s, ((m, n), size) in enumerate(zip(stages.shapes.tolist(), stages.sizes.tolist(), strict=True)):
        iteration.budget.tick(20 + m * n * size)
        last = first + m * n
        game = Bimatrix(
            [mine[i : i + n] for i in range(first, last, n)], [theirs[first + j : last : n] for j in range(n)]
        )
        play = _play(game, lifts, *stages.supports[s, :, :size].tolist()) if size else None
        moved = play is None or play.regret > tolerance
        if moved:
            basis = exact_basis(game, iteration.budget)
            stages.sizes[s], stages.supports[s, :, : len(basis[0])] = len(basis[0]), basis
            play = _play(game, lifts, *basis)
        assert play is not None
        if moved or size > 1:
            for k, weights in enumerate(play.weights):
                total = sum(weights)
                stages.policy[s, k, : len(weights)] = [weight / total for weight in weights]
        if moved:
            stages.tilts[s] = stages.policy[s]
        plays.append(play)
        first = last
    return plays


def _play(game: Bimatrix, lifts: list[int], rows: list[int], columns: list[int]) -> _Play | None:
    """With negative weights cut to 0. None if the support is singular."""
    x, y = (
        ([1], [1]) if len(rows) == 1 else (equalising(game.theirs, columns, rows), equalising(game.mine, rows, columns))
    )
    if not (x and y and max(x) > 0 and max(y) > 0):
        return None
    x = spread([max(weight, 0) for weight in x], rows, len(game.mine))
    y = spread([max(weight, 0) for weight in y], columns, len(game.theirs))
    worth, regret = [], 0
    for payoffs, own, other, lift in ((game.mine, x, y, lifts[0]), (game.theirs, y, x, lifts[1])):
        paid = [sum(map(mul, row, other)) for row in payoffs]
        earned = sum(map(mul, own, paid)) // (sum(own) * sum(other))
        worth.append(earned - lift)
        regret = max(regret, max(paid) // sum(other) - earned)
    return _Play((x, y), tuple(worth), regret)


def _recognised(fixed: FixedPoint, strategies: list[list[int]], values: Exact, digits: int) -> Equilibrium | None:
    """An exact equilibrium, if the probabilities are simple fractions, and the values are too or can be computed."""
    rows = []
    for weights in strategies:
        if (row := _simple([Fraction(weight, sum(weights)) for weight in weights])) is None or sum(row) != 1:
            return None
        rows.append(row)
    profile = fixed.game.layout.nest(rows)
    if fixed.arrays.states <= MOST_EXACT_STATES:
        return exactly(fixed.game, profile)
    potentials = [h for h in map(_simple, fixed.potentials(values, 10**digits)) if h is not None]
    found = offered(fixed.game, profile, potentials) if len(potentials) == fixed.arrays.players else None
    return found if found and found.kind == "exact" else None


def _simple(numbers: list[Fraction]) -> list[Fraction] | None:
    found = []
    for number in numbers:
        found.append(number.limit_denominator(_SIMPLE))
        if abs(found[-1] - number) > _NEAR:
            return None
    return found
