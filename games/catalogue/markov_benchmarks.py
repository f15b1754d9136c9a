"""The standard benchmarks of multi-agent reinforcement learning."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import product
from typing import NamedTuple, TypeAlias

import numpy as np

from nashcheck.games.normal.game import Game
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.games.stochastic.repeated import with_memory

# A column from the left, and a row from the bottom.
Cell: TypeAlias = tuple[int, int]
_MOVES = {"up": (0, 1), "down": (0, -1), "left": (-1, 0), "right": (1, 0)}
_HALF = Fraction(1, 2)


def _moved(cell: Cell, move: str) -> Cell:
    across, up = _MOVES.get(move, (0, 0))
    return cell[0] + across, cell[1] + up


def _square(cell: Cell) -> str:
    return f"{'abcde'[cell[0]]}{cell[1] + 1}"


class _Pitch(NamedTuple):
    cells: tuple[Cell, ...]
    holder: int

    def __str__(self) -> str:
        return " ".join(_square(cell) + "*" * (k == self.holder) for k, cell in enumerate(self.cells))


def soccer() -> StochasticGame:
    """Littman (1994), on 5 columns and 4 rows. A scores on the left and B on the right, through the middle two rows.

    The two moves are made in random order. Who runs into the other stays put, and the other has the ball. After a
    goal the players return to their cells, and a coin gives the ball. A state's name marks its holder with a star.
    """
    kick_off = {_Pitch(((3, 2), (1, 1)), holder): _HALF for holder in (0, 1)}
    goals = ({(-1, 1), (-1, 2)}, {(5, 1), (5, 2)})

    def step(now: _Pitch, play: tuple[str, ...]) -> Iterator[tuple[Fraction, _Pitch, tuple[int, int]]]:
        for order in ((0, 1), (1, 0)):
            cells, holder = list(now.cells), now.holder
            for k in order:
                to = _moved(cells[k], play[k])
                if k == holder and to in goals[0] | goals[1]:
                    paid = (1, -1) if to in goals[0] else (-1, 1)
                    yield from ((_HALF * chance, again, paid) for again, chance in kick_off.items())
                    break
                if to == cells[1 - k]:
                    holder = 1 - k
                elif 0 <= to[0] < 5 and 0 <= to[1] < 4:
                    cells[k] = to
            else:
                yield _HALF, _Pitch(tuple(cells), holder), (0, 0)

    actions = [[*_MOVES, "stand"]] * 2
    return StochasticGame.explore(
        kick_off, step, actions, discount="9/10", players=["A", "B"], title="Littman's soccer"
    )


def hu_wellman(number: int) -> StochasticGame:
    """The grid games of Hu and Wellman (2003), on 3x3 cells from the bottom corners.

    In the first the goals are the opposite top corners. In the second both aim for the top middle, and a move up from
    a bottom corner fails half of the time. A goal pays 100 and ends play. Two who head for one cell, unless it is a
    goal of both, stay put and lose 1.
    """
    corners = ((0, 0), (2, 0))
    goals = ((2, 2), (0, 2)) if number == 1 else ((1, 2), (1, 2))

    def actions(now: tuple[Cell, ...]) -> list[list[str]]:
        return [[move for move in _MOVES if all(0 <= x < 3 for x in _moved(cell, move))] for cell in now]

    def tries(cell: Cell, move: str) -> list[Cell]:
        return [_moved(cell, move)] + [cell] * (number == 2 and cell in corners and move == "up")

    def step(now: tuple[Cell, ...], play: tuple[str, ...]) -> Iterator[tuple[Fraction, object, list[int]]]:
        results = list(product(*map(tries, now, play)))
        for after in results:
            paid = [100 * (cell == goal) for cell, goal in zip(after, goals, strict=True)]
            if after[0] == after[1] and not all(paid):
                yield Fraction(1, len(results)), now, [-1, -1]
            else:
                yield Fraction(1, len(results)), None if any(paid) else after, paid

    return StochasticGame.explore(
        corners,
        step,
        actions,
        discount="99/100",
        players=["left", "right"],
        name=lambda now: " ".join(map(_square, now)),
        title=f"Hu and Wellman's grid game {number}",
    )


def iterated(stage: Game) -> StochasticGame:
    """With one step of memory: a state is the initials of the last joint action."""
    game = with_memory(stage, 1)
    return StochasticGame.of(
        game.states, game.players, "24/25", title=f"Iterated {stage.title.lower()}", keys=game.keys
    )


def calvano() -> StochasticGame:
    """The pricing duopoly of Calvano, Calzolari, Denicolò and Pastorello (2020), with one step of memory.

    Firm i earns (p_i - 1) q_i, with the logit demand q_i = e_i / (e_1 + e_2 + 1), where e_i = exp((2 - p_i) / (1/4)).
    The 15 prices are evenly spaced, and reach past the Bertrand and the monopoly price by a tenth of their distance.
    State 15 i + j follows the prices i and j. As in the paper's Q-tables there is no other, and the first is random.
    """
    # The roots of p = 1 + (1/4) / (1 - q) and of p = 1 + (1/4) / (1 - 2q), where both firms charge p.
    bertrand, monopoly = 1.472926660030623, 1.924980919017762
    margin = (monopoly - bertrand) / 10
    prices = np.linspace(bertrand - margin, monopoly + margin, 15)[:, None]
    appeal = np.exp(4 * (2 - prices))
    profits = [[f"{profit:.9f}" for profit in row] for row in (prices - 1) * appeal / (appeal + appeal.T + 1)]
    opening, *states = with_memory(Game.symmetric(profits, actions=[f"{p:.3f}" for p in prices.flat]), 1).states
    # What follows two prices is the same in every state. Without the opening, each state's index is one less.
    outcomes = tuple((outcome._replace(next=outcome.next - 1),) for (outcome,) in opening.outcomes)
    return StochasticGame.of(
        (replace(state, outcomes=outcomes) for state in states),
        ["firm 1", "firm 2"],
        "19/20",
        start={state.name: Fraction(1, len(states)) for state in states},
        title="Calvano's pricing game",
        notes=("A state is the last two prices. Profits are rounded to nine decimal places, and then taken as exact.",),
    )
