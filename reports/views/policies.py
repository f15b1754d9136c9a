"""Policies of stochastic games, for the views that show them."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from nashcheck.core.words import number
from nashcheck.games.layout import Policy
from nashcheck.games.stochastic import StochasticGame
from nashcheck.reports.document import Block, Table
from nashcheck.reports.figures import plot
from nashcheck.reports.phrases import limited, strategy
from nashcheck.verify.studies.policy_table import policy_table, temptations

_MOST_DRAWN_STATES = 60
# Exact evaluation takes about the fourth power of the number of states.
_MOST_EVALUATED_STATES = 150


def by_state(game: StochasticGame, policy: Mapping[str, Any]) -> Table:
    states = [state for state in game.states if max(state.shape) > 1]
    rows = ([state.name, *map(strategy, state.actions, policy[state.name])] for state in states)
    return limited(["state", *game.players], rows, len(states))


def drawing(game: StochasticGame, policy: Policy, whose: str, *, exploitable: bool) -> list[Block]:
    if len(game.states) > _MOST_DRAWN_STATES:
        return [f"The state graph is drawn for up to {_MOST_DRAWN_STATES} states."]
    found = temptations(game, policy) if exploitable else []
    gains = {each.state: float(each.gain) for each in reversed(found)}
    caption = (
        f"The states under {whose}. Thicker arrows are likelier moves; grey ones are unused, or return to the hub."
    )
    blocks: list[Block] = (
        [plot("state_graph.state_graph", caption, game, policy, gains)] if len(game.states) > 1 else []
    )
    if found:
        rows = [[each.state, each.player, each.action, number(float(each.gain))] for each in found[:5]]
        blocks.append(Table(["state", "player", "action", "gain"], rows, "Where one deviation pays most"))
    return blocks


def rounded(game: StochasticGame, profile: Mapping[str, Any]) -> Policy:
    """A learned policy with short numbers, which keeps exact evaluation quick."""
    return game.profile(
        {name: [[Fraction(round(p * 10**12), 10**12) for p in row] for row in rows] for name, rows in profile.items()}
    )


def standings(game: StochasticGame, equilibrium: Policy | None, learned: Mapping[str, Policy]) -> list[Block]:
    if len(game.states) > _MOST_EVALUATED_STATES:
        return [f"Policies are compared for up to {_MOST_EVALUATED_STATES} states."]
    rows = [
        [name, *(number(float(payoff)) for payoff in check.payoffs), number(round(float(check.nash_conv), 12))]
        for name, check in policy_table(game, equilibrium, learned).items()
    ]
    return [
        Table(
            ["policy", *game.players, "NashConv"],
            rows,
            "True payoffs. The equilibrium is the one that was found; there may be others.",
        )
    ]
