"""Whether play ends, and so whether the total reward is defined."""

from collections.abc import Callable, Collection, Sequence
from fractions import Fraction

import numpy as np

from nashcheck.core.errors import quoted
from nashcheck.games.stochastic.reach import reachable
from nashcheck.games.stochastic.states import State


def terminal_states(states: Sequence[State]) -> frozenset[int]:
    """Those that play never leaves, and in which nobody is paid."""
    return frozenset(
        s
        for s, state in enumerate(states)
        if all(outcome.next == s and not any(outcome.rewards) for row in state.outcomes for outcome in row)
    )


def _sources(states: Sequence[State]) -> list[list[tuple[int, int]]]:
    """For each state, the states and joint actions that can lead to it."""
    sources: list[list[tuple[int, int]]] = [[] for _ in states]
    for s, state in enumerate(states):
        for joint, row in enumerate(state.outcomes):
            for outcome in row:
                sources[outcome.next].append((s, joint))
    return sources


def endless_moves(states: Sequence[State], terminals: frozenset[int]) -> dict[int, set[int]]:
    """By state, the joint actions with which the players can surely go on for ever. Empty if play always ends."""
    moves = {s: set(range(len(state.outcomes))) for s, state in enumerate(states) if s not in terminals}
    sources, ending = _sources(states), list(terminals)
    for gone in ending:
        for s, joint in sources[gone]:
            if s in moves:
                moves[s].discard(joint)
                if not moves[s]:
                    del moves[s]
                    ending.append(s)
    return moves


def total_reward_obstacle(states: Sequence[State], terminals: frozenset[int], players: Sequence[str]) -> str | None:
    """None if play can end from every state, and every way of never ending costs each player without bound. Else why.

    For one player, that is the stochastic shortest path problem of Bertsekas and Tsitsiklis (1991).
    """
    if not terminals:
        return "the game has no terminal state, one that play never leaves and that pays nothing"
    if trapped := _never_reaching(states, terminals):
        return f"play can never end from the state {quoted(states[min(trapped)].name)}"
    endless = endless_moves(states, terminals)
    for k, player in enumerate(players):
        if not _always_costs(states, endless, k):
            names = ", ".join(states[s].name for s in sorted(endless)[:6]) + ", ..." * (len(endless) > 6)
            return f"play can go on for ever within {{{names}}} at no growing cost to {player}"
    return None


def _never_reaching(states: Sequence[State], targets: Collection[int]) -> frozenset[int]:
    if len(targets) == len(states):
        return frozenset()
    sources = _sources(states)
    return frozenset(range(len(states))) - reachable(targets, lambda to: (s for s, _ in sources[to]))


def idle_states(states: Sequence[State]) -> frozenset[int]:
    """Those after which nobody is ever paid. Play has as good as ended there, though it may move among them."""
    paying = [s for s, state in enumerate(states) if any(any(o.rewards) for row in state.outcomes for o in row)]
    return _never_reaching(states, paying)


def can_recur(states: Sequence[State], idle: frozenset[int], counts: Callable[[Fraction], bool]) -> bool:
    """Whether some move with a reward that `counts` can be made again and again, for ever.

    Those are the moves of the end components (de Alfaro, 1997): sets of states, with moves, that are strongly connected
    and never left.
    """
    moves = [(s, j) for s, own in endless_moves(states, idle).items() for j in own]
    counted = np.array([any(map(counts, states[s].expected_rewards[j])) for s, j in moves])
    if not counted.any():
        return False
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    edges = np.array([(i, s, outcome.next) for i, (s, j) in enumerate(moves) for outcome in states[s].outcomes[j]])
    while counted[edges[:, 0]].any():
        move, source, target = edges.T
        graph = coo_array((np.ones(len(edges)), (source, target)), shape=(len(states),) * 2)
        labels = connected_components(graph, connection="strong")[1]
        if not len(leaving := move[labels[source] != labels[target]]):
            return True
        edges = edges[~np.isin(move, leaving)]
    return False


def loops_gain_nothing(states: Sequence[State], idle: frozenset[int]) -> bool:
    """Whether no move that can recur pays anyone, and none costs unless play can end from every state.

    Every policy then has a total reward, and the best is finite.
    """
    return not can_recur(states, idle, bool if _never_reaching(states, idle) else lambda paid: paid > 0)


def _always_costs(states: Sequence[State], endless: dict[int, set[int]], k: int) -> bool:
    """Whether some potential h makes reward + E[h(next)] - h(s) negative for every endless move.

    That holds exactly when every endless play has a negative average reward. A linear program proposes h.
    """
    moves = [(s, states[s].expected_rewards[j][k], states[s].outcomes[j]) for s, own in endless.items() for j in own]
    if all(reward < 0 for _, reward, _ in moves):
        return True
    if all(reward >= 0 for _, reward, _ in moves):
        return False
    from scipy.optimize import linprog
    from scipy.sparse import coo_array

    unit, margin = max(abs(reward) for _, reward, _ in moves) or Fraction(1), len(states)
    entries = [(i, o.next, float(o.probability)) for i, (_, _, row) in enumerate(moves) for o in row]
    entries += [entry for i, (s, _, _) in enumerate(moves) for entry in ((i, s, -1.0), (i, margin, 1.0))]
    rows, columns, values = zip(*entries, strict=True)
    limits = [float(-reward / unit) for _, reward, _ in moves]
    found = linprog(
        -np.eye(1, margin + 1, margin)[0], coo_array((values, (rows, columns))), limits, bounds=(None, None)
    )
    if found.x is None:
        return False
    h = [unit * Fraction(value) for value in found.x]
    return all(reward + sum(o.probability * h[o.next] for o in row) < h[s] for s, reward, row in moves)
