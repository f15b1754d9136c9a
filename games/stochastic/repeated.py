"""A matrix game that is repeated, with states for what the players remember."""

import math
from collections.abc import Sequence
from itertools import product

from nashcheck.core import limits
from nashcheck.core.errors import InputError
from nashcheck.core.numbers import whole_number
from nashcheck.games.names import distinct
from nashcheck.games.normal.game import Game
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.games.stochastic.states import State


def with_memory(stage: Game, memory: object) -> StochasticGame:
    """A state is the last `memory` joint actions, the oldest first, or all of them while there are fewer.

    The discount is left to the caller.
    """
    steps, joint = whole_number("memory", memory, 1, limits.MEMORY), math.prod(stage.shape)
    size = sum(joint**length for length in range(steps + 1))
    if size > limits.STATES or size * joint > limits.EXPLORED_JOINT_ACTIONS:
        raise InputError(
            f"a memory of {steps} over {joint:,} joint actions is past the limit of {limits.STATES:,} states, or of "
            f"{limits.EXPLORED_JOINT_ACTIONS:,} joint actions over all of them. Use a shorter memory or a smaller game."
        )
    pasts = [past for length in range(steps + 1) for past in product(range(joint), repeat=length)]
    index, plays = {past: s for s, past in enumerate(pasts)}, play_names(stage.actions)
    names = distinct(" ".join(plays[j] for j in past) or "start" for past in pasts)
    once = StochasticGame.repeated(stage).states[0].outcomes

    def state(name: str, past: tuple[int, ...]) -> State:
        rows = ((outcome._replace(next=index[(*past, j)[-steps:]]),) for j, (outcome,) in enumerate(once))
        return State(name, stage.actions, tuple(rows))

    remembered = "joint action" if steps == 1 else f"{steps} joint actions, the oldest first"
    return StochasticGame(
        tuple(map(state, names, pasts)),
        stage.players,
        title=stage.title,
        notes=(*stage.notes, f"The game is repeated. A state is the last {remembered}, as in {names[-2]}."),
        source=stage.source,
        source_options=(*stage.source_options, "--memory", str(steps)),
        keys=tuple(names),
    )


def play_names(actions: Sequence[Sequence[str]]) -> list[str]:
    """For each joint action, its initials if they tell everyone's actions apart, and else its actions' names."""
    initials = [[action[:1].upper() for action in own] for own in actions]
    if all(len(set(own)) == len(own) for own in initials):
        return list(map("".join, product(*initials)))
    return list(map(",".join, product(*actions)))
