"""The compiled learners for stochastic games.

Each takes a step for every row of `draws`, from step `done` in `state`, and returns the state reached. `values[k]`
holds player k's ρ and then v of each state. `policy` and `memory[i]` are vectors of slots.
"""

import math
from collections import namedtuple
from typing import Any

from nashcheck.core.arrays import Floats, Indices
from nashcheck.core.compiled import compiled, inlined
from nashcheck.core.pivoting import ENDED, follow
from nashcheck.learners.rules.scores import Signal, heavy_anchor
from nashcheck.learners.simulation.primitives import project, softmax, span
from nashcheck.learners.tabular.environment import Environment, explore, next_state, step_size, transition

WARM_UP = 7000
# As shares of the range of the rewards.
_USUAL_NOISE, _LEAST_NOISE = 0.3, 0.03
_anchor = inlined(heavy_anchor)
_AnchorParameters = namedtuple("_AnchorParameters", "alpha beta")


@inlined
def _td_error(world: Environment, values: Floats, k: int, state: int, outcome: int) -> float:
    onward = world.gamma * values[k, 1 + world.next_states[outcome]]
    return float(world.rewards[outcome, k] - values[k, 0] + onward - values[k, 1 + state])


@compiled
def rl_arne(
    world: Environment, done: int, state: int, draws: Floats, policy: Floats, values: Floats, memory: Floats,
    visits: Floats, played: Indices, errors: Floats, schedules: Floats, direct_rho: bool, own_td: bool,
) -> int:  # fmt: skip
    """Algorithm III.1. `schedules` has rows for v and ε, ρ, π and the sharpness; a step of 0 is that of section IV."""
    players, gradient = len(played), memory[0]
    for i in range(len(draws)):
        n = done + i
        outcome = transition(world, state, policy, draws[i], played)[1]
        if n < WARM_UP:
            value_step, rho_step, policy_step = 0.5, 1.0, 1.0
        else:
            visits[state] += 1
            tau = n - WARM_UP + 1.0
            value_step, rho_step, policy_step = 1.6 / visits[state], 1 / (1 + tau * math.log(tau)), 1 / tau
        value_step = step_size(schedules[0], n, n) if schedules[0, 0] else value_step
        rho_step = step_size(schedules[1], n, n) if schedules[1, 0] else rho_step
        policy_step = step_size(schedules[2], n, n) if schedules[2, 0] else policy_step

        total = 0.0
        for k in range(players):
            errors[k] = _td_error(world, values, k, state, outcome)
            total += errors[k]
        for k in range(players):
            slot, reward, rho = played[k], world.rewards[outcome, k], values[k, 0]
            low, high = world.starts[state * players + k], world.starts[state * players + k + 1]
            if high - low > 1:
                sign = math.tanh(-step_size(schedules[3], n, n) * gradient[slot])
                policy[slot] -= policy_step * math.sqrt(policy[slot]) * abs(errors[k]) * sign  # Line 12.
                project(policy, low, high)
            gradient[slot] += value_step * ((errors[k] if own_td else total) - gradient[slot])  # Line 11.
            values[k, 0] += rho_step * ((reward if direct_rho else (n * rho + reward) / (n + 1)) - rho)  # Line 10.
            values[k, 1 + state] += value_step * errors[k]  # Line 9.
        state = next_state(world, state, outcome, n, draws[i])
    return state


@compiled
def anchored_actor_critic(
    world: Environment, done: int, state: int, draws: Floats, policy: Floats, values: Floats, memory: Floats,
    visits: Floats, played: Indices, schedules: Floats,
) -> int:  # fmt: skip
    """The heavy anchor in every state, fed by the player's own TD error.

    `schedules` has rows for the values, ρ, the scores, exploration, the advantages, alpha, beta and the reach. Each
    action's learned advantage stands in for its payoff, so that only the surprise in the TD error is weighted by
    1 / probability. Payoffs are scaled by the size of that surprise, so that one alpha and beta suit quiet states and
    noisy ones.
    """
    players = len(played)
    z, r, advantage, behaviour, plays = memory[0], memory[1], memory[2], memory[3], memory[4]
    noise = memory[5]
    for i, step in enumerate(range(done, done + len(draws))):
        seen = visits[state]
        visits[state] += 1
        explore(world, state, players, step_size(schedules[3], seen, step), policy, behaviour)
        outcome = transition(world, state, behaviour, draws[i], played)[1]
        value_step, h = step_size(schedules[0], seen, step), step_size(schedules[2], seen, step)
        rho_step = step_size(schedules[1], step, step)
        parameters: Any = _AnchorParameters(step_size(schedules[5], seen, step), step_size(schedules[6], seen, step))
        # A floor lets a neglected action come back in time, and it must sink for the gap to vanish.
        lowest = -step_size(schedules[7], seen, step) - math.log1p(seen / 10_000) / 2
        for k in range(players):
            error, slot = _td_error(world, values, k, state, outcome), played[k]
            values[k, 1 + state] += value_step * error
            values[k, 0] += rho_step * error
            low, high = world.starts[state * players + k], world.starts[state * players + k + 1]
            if high - low == 1:
                continue
            surprise, top = error - advantage[slot], -math.inf
            noise[low] += value_step * (surprise * surprise - noise[low])
            gain = _USUAL_NOISE / math.sqrt(noise[low] + _LEAST_NOISE**2)
            for a in span(low, high):
                u = gain * (advantage[a] + (surprise / behaviour[a] if a == slot else 0.0))
                z_rate, r_rate = _anchor(Signal(z[a], r[a], policy[a], u, 1.0, 0.0, 0.0), parameters)
                z[a] += h * z_rate
                r[a] += h * r_rate
                top = max(top, z[a])
            for a in span(low, high):
                z[a] = max(z[a] - top, lowest)
            softmax(z, 1.0, policy, low, high)
            advantage[slot] += step_size(schedules[4], plays[slot], step) * surprise
            plays[slot] += 1
        state = next_state(world, state, outcome, step, draws[i])
    return state


@compiled
def independent_q(
    world: Environment, done: int, state: int, draws: Floats, policy: Floats, values: Floats, behaviour: Floats,
    played: Indices, schedules: Floats, table: Floats, plays: Floats,
) -> int:  # fmt: skip
    """Q-learning (Watkins, 1989) over own actions, greedily. `schedules` has rows for Q, ρ and exploration."""
    players = len(played)
    for i, step in enumerate(range(done, done + len(draws))):
        explore(world, state, players, step_size(schedules[2], world.visits[state], step), policy, behaviour)
        outcome = transition(world, state, behaviour, draws[i], played)[1]
        rho_step = step_size(schedules[1], step, step)
        for k in range(players):
            slot, onward = played[k], world.gamma * values[k, 1 + world.next_states[outcome]]
            error = world.rewards[outcome, k] - values[k, 0] + onward - table[slot]
            table[slot] += step_size(schedules[0], plays[slot], step) * error
            plays[slot] += 1
            values[k, 0] += rho_step * error
            low, high = world.starts[state * players + k], world.starts[state * players + k + 1]
            best = low
            for a in range(low, high):
                policy[a] = 0.0
                best = a if table[a] > table[best] else best
            policy[best], values[k, 1 + state] = 1.0, table[best]
        state = next_state(world, state, outcome, step, draws[i])
    return state


@inlined
def _first_pure_equilibrium(payoffs: Floats, m: int, n: int) -> int:
    for i in range(m):
        for j in range(n):
            cell, stable = i * n + j, True
            for other in range(m):
                stable = stable and payoffs[other * n + j, 0] <= payoffs[cell, 0]
            for other in range(n):
                stable = stable and payoffs[i * n + other, 1] <= payoffs[cell, 1]
            if stable:
                return cell
    return -1


@compiled
def solve_stage(payoffs: Floats, m: int, n: int, strategies: Floats, tables: Floats, labels: Indices) -> None:
    """The rule that both players share: the first pure equilibrium, else the end of the first Lemke-Howson path.

    `payoffs` has a row for each cell. If rounding defeats the path, `strategies` stay as they were.
    """
    cell = _first_pure_equilibrium(payoffs, m, n)
    if cell >= 0:
        for a in range(m + n):
            strategies[a] = a == cell // n or a == m + cell % n
        return
    first, second = tables[0, :n, : m + 1], tables[1, :m, : n + 1]
    low = 0.0
    for cell in range(m * n):
        low = min(low, payoffs[cell, 0], payoffs[cell, 1])
    for i in range(m):
        for j in range(n):
            first[j, i], second[i, j] = payoffs[i * n + j, 1] - low + 1, payoffs[i * n + j, 0] - low + 1
            first[j, m], second[i, n] = 1 + 1e-10 / (j + 1.7), 1 + 1e-10 / (i + 1.3)
    for label in range(m + n):
        labels[0, label], labels[1, label] = label, (label + m) % (m + n)
    if follow(first, second, labels, 0, 0, 20 * (m + n), tables[2, 0]) != ENDED:
        return
    for a in range(m + n):
        strategies[a] = 0.0
    row_total = column_total = 0.0
    for j in range(n):
        if labels[0, m + j] < m:
            strategies[labels[0, m + j]] = max(first[j, m], 0.0)
            row_total += max(first[j, m], 0.0)
    for i in range(m):
        if labels[1, n + i] >= m:
            strategies[labels[1, n + i]] = max(second[i, n], 0.0)
            column_total += max(second[i, n], 0.0)
    for a in range(m + n):
        strategies[a] /= row_total if a < m else column_total


@inlined
def _secure(
    stage: Floats, k: int, m: int, n: int, strategies: Floats, tables: Floats, labels: Indices, hostile: Floats,
    pair: Floats,
) -> float:  # fmt: skip
    """Sets player k's part of `strategies` to a maximin strategy of k's own payoffs, and returns what that secures."""
    for cell in range(m * n):
        hostile[cell, k], hostile[cell, 1 - k] = stage[cell, k], -stage[cell, k]
    for a in range(m + n):
        pair[a] = strategies[a]
    solve_stage(hostile, m, n, pair, tables, labels)
    for a in range(k * m, m + k * n):
        strategies[a] = pair[a]
    return _expected(stage, k, m, n, pair)


@inlined
def _expected(stage: Floats, k: int, m: int, n: int, strategies: Floats) -> float:
    total = 0.0
    for a in range(m):
        for b in range(n):
            total += strategies[a] * strategies[m + b] * stage[a * n + b, k]
    return total


@compiled
def joint_action_learner(
    world: Environment, done: int, state: int, draws: Floats, policy: Floats, values: Floats, behaviour: Floats,
    played: Indices, schedules: Floats, table: Floats, plays: Floats, minimax: bool, tables: Floats, labels: Indices,
    hostile: Floats, pair: Floats,
) -> int:  # fmt: skip
    """Nash-R (Li, Ramachandran and Das, 2007), or under `minimax` minimax-Q (Littman, 1994).

    A state is worth an equilibrium of its stage game, or else what each player can secure there. `table` has a row for
    each joint action. `schedules` has rows for it, for ρ and for exploration. What follows `minimax` is scratch space.
    """
    for i, step in enumerate(range(done, done + len(draws))):
        low, middle, high = world.starts[2 * state], world.starts[2 * state + 1], world.starts[2 * state + 2]
        m, n = middle - low, high - middle
        explore(world, state, 2, step_size(schedules[2], world.visits[state], step), policy, behaviour)
        joint, outcome = transition(world, state, behaviour, draws[i], played)
        rate, rho_step = step_size(schedules[0], plays[joint], step), step_size(schedules[1], step, step)
        plays[joint] += 1
        for k in range(2):
            onward = world.gamma * values[k, 1 + world.next_states[outcome]]
            error = world.rewards[outcome, k] - values[k, 0] + onward - table[joint, k]
            table[joint, k] += rate * error
            values[k, 0] += rho_step * error

        stage = table[world.joint_starts[state] : world.joint_starts[state + 1]]
        strategies = policy[low:high]
        if minimax:
            for k in range(2):
                values[k, 1 + state] = _secure(stage, k, m, n, strategies, tables, labels, hostile, pair)
        else:
            solve_stage(stage, m, n, strategies, tables, labels)
            for k in range(2):
                values[k, 1 + state] = _expected(stage, k, m, n, strategies)
        state = next_state(world, state, outcome, step, draws[i])
    return state
