"""A game that is cut off after a number of steps."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from fractions import Fraction
from typing import Protocol

from nashcheck.core import limits
from nashcheck.core.errors import InputError
from nashcheck.core.numbers import whole_number
from nashcheck.games.stochastic.criterion import read_discount
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.games.stochastic.states import Outcome, State, terminal_state


class Ending(Protocol):
    """How another library ends its game at a horizon: after so many `steps`, of which the last may pay otherwise."""

    steps: int
    note: str

    def last_step(self, key: Hashable, end: int, /) -> tuple[tuple[Outcome, ...], ...]: ...


def with_horizon(
    game: StochasticGame,
    horizon: object,
    discount: object = None,
    cut_off: Callable[[Hashable, int], Ending | None] = lambda _key, _horizon: None,
) -> StochasticGame:
    """The best action depends on the time that is left, so each state that play can reach at step t becomes `name@t`.

    Rewards are summed, with `discount`, or else the game's own if it has one. A policy of the original game is still
    accepted. `cut_off` gives the ending, if any, of the game that has a state with such a key.
    """
    if read_discount(discount) == "average":
        raise InputError("under a horizon every policy has average reward 0. Leave out the discount, or give a factor.")
    given = whole_number("horizon", horizon, 1, 10**9)
    ending = cut_off(game.keys[0], given) if game.keys else None
    steps = ending.steps if ending else given
    # The list grows while it is walked. The terminal state will come last, once the count is known.
    timed = [(s, 0) for s, _ in game.start]
    index, states = {pair: i for i, pair in enumerate(timed)}, []
    for s, t in timed:
        for row in game.states[s].outcomes if t + 1 < steps else ():
            for later in ((outcome.next, t + 1) for outcome in row if outcome.next not in game.terminals):
                if later not in index:
                    index[later] = len(timed)
                    timed.append(later)
        if len(timed) > limits.STATES:
            raise InputError(
                f"each step of a horizon has states of its own, and by step {t + 2:,} they are past the limit of "
                f"{limits.STATES:,} states. Give a shorter horizon, or a discount in its place."
            )
    for s, t in timed:
        state = game.states[s]
        rows = (tuple(o._replace(next=index.get((o.next, t + 1), len(timed))) for o in row) for row in state.outcomes)
        last = ending.last_step(game.keys[s], len(timed)) if ending and game.keys and t + 1 == steps else None
        states.append(State(f"{state.name}@{t}", state.actions, last or tuple(rows)))
    notes = (ending.note,) if ending else game.own_notes
    timed_game = replace(
        game,
        states=(*states, terminal_state("end", len(timed), len(game.players))),
        discount=Fraction(1) if game.discount is None else game.discount,
        averaged=False,
        start=tuple((i, chance) for i, (_, chance) in enumerate(game.start)),
        notes=(*notes, f"Play ends after {steps:,} steps; the state s at step t, from 0, is named s@t."),
        source_options=(*game.source_options, "--horizon", str(given)),
        baselines={},
        keys=game.keys and (*((game.keys[s], t) for s, t in timed), None),
        timeless=(game, tuple(s for s, _ in timed)),
    )
    return timed_game if discount is None else timed_game.with_discount(discount)
