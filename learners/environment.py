"""The compiled simulator of a stochastic game. Learners see only the transitions that it samples."""

from typing import NamedTuple

from nashcheck.core.arrays import Floats, Indices
from nashcheck.core.compiled import inlined
from nashcheck.learners.primitives import sample


class Environment(NamedTuple):
    """The arrays of `StochasticArrays`. Every `restart` steps, unless that is 0, play jumps to a random state."""

    starts: Indices
    joint_starts: Indices
    outcome_starts: Indices
    next_states: Indices
    chances: Floats
    rewards: Floats
    gamma: float
    restart: int


@inlined
def transition(world: Environment, state: int, behaviour: Floats, draws: Floats, played: Indices) -> tuple[int, int]:
    """Samples the slots that are `played`, and returns the joint action and its outcome."""
    players, joint = len(played), 0
    for k in range(players):
        low, high = world.starts[state * players + k], world.starts[state * players + k + 1]
        played[k] = sample(behaviour, low, high, draws[k])
        joint = joint * (high - low) + played[k] - low
    joint += world.joint_starts[state]
    return joint, sample(world.chances, world.outcome_starts[joint], world.outcome_starts[joint + 1], draws[players])


@inlined
def next_state(world: Environment, outcome: int, step: int, draws: Floats) -> int:
    if world.restart and (step + 1) % world.restart == 0:
        return int(draws[len(draws) - 1] * (len(world.joint_starts) - 1))
    return int(world.next_states[outcome])


@inlined
def step_size(schedule: Floats, k: float) -> float:
    """`schedule` holds a Schedule's scale, offset and power."""
    return float(schedule[0] * (k + schedule[1]) ** -schedule[2])
