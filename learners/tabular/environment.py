"""The compiled simulator of a stochastic game. Learners see only the transitions that it samples."""

from typing import NamedTuple

from nashcheck.core.arrays import Floats, Indices
from nashcheck.core.compiled import inlined
from nashcheck.learners.simulation.episodes import Episodes, following_state
from nashcheck.learners.simulation.primitives import sample, span

_following_state = inlined(following_state)
# In place of a schedule's power, which is never negative: its values are listed by the count, or by the step.
BY_COUNT, BY_STEP = -1, -2


class Environment(NamedTuple):
    """The arrays of `StochasticArrays`. `visits` counts the steps of one run in each state."""

    starts: Indices
    joint_starts: Indices
    outcome_starts: Indices
    next_states: Indices
    chances: Floats
    rewards: Floats
    gamma: float
    episodes: Episodes
    visits: Indices


@inlined
def transition(world: Environment, state: int, behaviour: Floats, draws: Floats, played: Indices) -> tuple[int, int]:
    """Samples the slots that are `played`, and returns the joint action and its outcome."""
    players, joint = len(played), 0
    world.visits[state] += 1
    for k in range(players):
        low, high = world.starts[state * players + k], world.starts[state * players + k + 1]
        played[k] = sample(behaviour, low, high, draws[k])
        joint = joint * (high - low) + played[k] - low
    joint += world.joint_starts[state]
    return joint, sample(world.chances, world.outcome_starts[joint], world.outcome_starts[joint + 1], draws[players])


@inlined
def next_state(world: Environment, state: int, outcome: int, step: int, draws: Floats) -> int:
    return _following_state(world.episodes, state, int(world.next_states[outcome]), step, draws[len(draws) - 1])


@inlined
def explore(world: Environment, state: int, players: int, weight: float, policy: Floats, behaviour: Floats) -> None:
    """Sets everyone's `behaviour` in the state to a mix of the policy with uniform play."""
    for k in range(players):
        low, high = world.starts[state * players + k], world.starts[state * players + k + 1]
        for a in span(low, high):
            behaviour[a] = policy[a] + min(weight, 1.0) * (1 / (high - low) - policy[a])


@inlined
def step_size(schedule: Floats, k: float, step: int) -> float:
    """`schedule` holds a Schedule's scale, offset and power. A formula's values follow, and wrap around."""
    if schedule[2] < 0:
        return float(schedule[3 + (int(k) if schedule[2] == BY_COUNT else step % (len(schedule) - 3))])
    return float(schedule[0] * (k + schedule[1]) ** -schedule[2] if schedule[2] else schedule[0])
