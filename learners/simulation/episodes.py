"""Where sampled play goes on when an episode ends or is cut off, and which states it neglects."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nashcheck.core.arrays import Floats, Indices
from nashcheck.core.numbers import whole_setting
from nashcheck.games.stochastic.arrays import StochasticArrays

AUTOMATIC = "auto"
# Often enough that a state which play only passes through gets a tenth of an even share of the steps.
_USUAL_RESTART = 10
# A state is hardly visited with fewer visits than this for each action, or with less than this part of an even share.
_VISITS_PER_ACTION, _PART_OF_EVEN_SHARE = 10, 1 / 100


class Episodes(NamedTuple):
    """`ended` marks the terminal states, and `ongoing` lists the others.

    An episode begins in one of `openings`, whose chances add up to `cumulative`. Every `restart` steps, unless that is
    0, play jumps to a random ongoing state. If it `lingers`, one step is played in a terminal state before the next
    episode: a learner that is not told of the end finds out in that way that nothing more is paid.
    """

    ended: NDArray[np.bool_]
    ongoing: Indices
    openings: Indices
    cumulative: Floats
    restart: int
    lingers: bool


def episodes_of(arrays: StochasticArrays, restart: object, *, lingers: bool) -> Episodes:
    """`restart` is a number of steps, or AUTOMATIC."""
    ended = arrays.is_terminal
    openings = np.array([s for s, _ in arrays.game.start])
    cumulative = np.cumsum([float(chance) for _, chance in arrays.game.start])
    if str(restart).lower() == AUTOMATIC:
        # A state that play leaves for good has no weight in an average, and jumps would bias a learner's mean reward.
        needless = arrays.game.criterion.averages or _revisits_all(arrays, ended, openings)
        restart = 0 if needless else _USUAL_RESTART
    return Episodes(
        ended=ended,
        ongoing=np.flatnonzero(~ended | ended.all()),
        openings=openings,
        cumulative=cumulative / cumulative[-1],
        restart=whole_setting("restart", restart, 10**12),
        lingers=lingers,
    )


def _revisits_all(arrays: StochasticArrays, ended: NDArray[np.bool_], openings: Indices) -> bool:
    """Whether play can get from every ongoing state to every other, by way of new episodes if need be."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    reset = arrays.states  # One more node, between the terminal states and the openings.
    sources = np.r_[arrays.outcome_states, np.flatnonzero(ended), np.full(len(openings), reset)]
    targets = np.r_[arrays.next_states, np.full(ended.sum(), reset), openings]
    graph = coo_array((np.ones(len(sources)), (sources, targets)), shape=(reset + 1, reset + 1))
    return len(set(connected_components(graph, connection="strong")[1][:reset][~ended])) <= 1


def first_state(episodes: Episodes, random: np.random.Generator) -> int:
    draw = random.random() if len(episodes.openings) > 1 else 0
    return int(episodes.openings[np.searchsorted(episodes.cumulative, draw, side="right")])


def following_state(episodes: Episodes, state: int, reached: int, step: int, draw: float) -> int:
    """Where play goes on after `step` has led from `state` to `reached`. The kernels compile this very function."""
    if episodes.restart and (step + 1) % episodes.restart == 0:
        return int(episodes.ongoing[int(draw * len(episodes.ongoing))])
    if episodes.ended[state if episodes.lingers else reached]:
        low, high = 0, len(episodes.openings) - 1
        while low < high:  # `np.searchsorted` would take half a second to compile.
            middle = (low + high) // 2
            low, high = (middle + 1, high) if episodes.cumulative[middle] <= draw else (low, middle)
        return int(episodes.openings[low])
    return reached


def hardly_visited(arrays: StochasticArrays, episodes: Episodes, visits: Indices) -> dict[str, int]:
    """The visits to such states, by name. Only a state in which someone has a choice that matters can be one."""
    actions = arrays.sizes.reshape(arrays.states, -1).max(axis=1)
    enough = np.maximum(_VISITS_PER_ACTION * actions, _PART_OF_EVEN_SHARE * visits.mean())
    rare = np.flatnonzero((visits < enough) & (actions > 1) & ~episodes.ended)
    return {arrays.game.state_names[s]: int(visits[s]) for s in rare.tolist()}
