"""Whether play ends, and so whether the total reward is defined. Only the graph and the signs of rewards are read."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from nashcheck.core import limits
from nashcheck.core.arrays import Indices, ranges
from nashcheck.core.errors import InputError, quoted
from nashcheck.games.stochastic.states import State
from nashcheck.games.stochastic.table import FloatTable, Mask, Positions

# Fewer states than this are taken one by one, since a long corridor would pay for NumPy's calls at every step.
_FEW = 12


def _retreat(table: FloatTable, targets: Mask, moves: Mask, needed: Indices) -> tuple[Mask, Mask]:
    """From the targets back, a move falls if it can lead to a fallen state, and a state with so many of its moves.

    Returns the states and the moves that are left.
    """
    needed = np.where(targets, 0, needed)
    if not (needed > 0).any():
        return needed > 0, np.zeros_like(moves)
    (starts, sources), owners, moves = table.sources, table.joint_state, moves.copy()
    fallen: NDArray[np.signedinteger] = np.flatnonzero(needed <= 0)
    while len(fallen):
        pending = fallen.tolist() if len(fallen) < _FEW else []
        while 0 < len(pending) < _FEW:
            to = pending.pop()
            for joint in sources[starts[to] : starts[to + 1]].tolist():
                if moves[joint]:
                    moves[joint], s = False, owners[joint]
                    needed[s] -= 1
                    if not needed[s]:
                        pending.append(s)
        fallen = np.array(pending, dtype=int) if len(fallen) < _FEW else fallen
        hit = sources[ranges(starts[fallen], starts[fallen + 1] - starts[fallen])]
        hit = _distinct(hit[moves[hit]])
        moves[hit] = False
        states = owners[hit]
        states = states[needed[states] > 0]
        np.subtract.at(needed, states, 1)
        fallen = _distinct(states[needed[states] <= 0])
    return needed > 0, moves & (needed > 0)[owners]


def _distinct(indices: Positions) -> Positions:
    """As `np.unique`, which is several times slower."""
    ordered = np.sort(indices)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])


def never_reaching(table: FloatTable, targets: Mask) -> Mask:
    """The states from which no play leads to a target."""
    if not targets.any() or (targets | table.is_terminal).all():
        return ~targets
    return _retreat(table, targets, np.ones_like(table.pays), np.ones(len(targets), dtype=int))[0]


def endless_moves(table: FloatTable, ends: Mask, among: Mask | None = None) -> Mask:
    """The joint actions with which the players can surely go on for ever, using only those `among` some."""
    moves = ~ends[table.joint_state] if among is None else among & ~ends[table.joint_state]
    return _retreat(table, ends, moves, np.add.reduceat(moves, table.joint_starts[:-1], dtype=int))[1]


def idle_states(table: FloatTable) -> Mask:
    """Those after which nobody is ever paid. Play has as good as ended there, though it may move among them."""
    return never_reaching(table, table.by_state(table.pays))


def recurring_moves(table: FloatTable, ends: Mask, counted: Mask) -> Mask:
    """The moves that can be made again and again, for ever; or none at all, if no `counted` one is among them.

    Those are the moves of the end components (de Alfaro, 1997): sets of states, with moves, that are strongly connected
    and never left.
    """
    firsts, lengths = table.outcome_starts[:-1], np.diff(table.outcome_starts)
    moves = ~np.logical_or.reduceat(ends[table.next_states], firsts)
    if not (moves & counted).any():
        return np.zeros_like(moves)
    # A move that only waits recurs by itself, and helps no other to. Left in, it costs a round for each state.
    waits = moves & np.logical_and.reduceat(table.joint_state.repeat(lengths) == table.next_states, firsts)
    is_found, moves = bool((waits & counted).any()), moves & ~waits
    while ((moves := endless_moves(table, ends, moves)) & (counted | is_found)).any():
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import connected_components

        starts = np.r_[0, np.cumsum(lengths * moves)][table.joint_starts]
        targets = table.next_states[moves.repeat(lengths)]
        graph = csr_array((np.ones(len(targets)), targets, starts.astype(np.int32)), shape=(len(ends),) * 2)
        graph.sum_duplicates()
        labels = connected_components(graph, connection="strong")[1]
        leaving = np.logical_or.reduceat(labels[table.joint_state].repeat(lengths) != labels[table.next_states], firsts)
        if not (moves & leaving).any():
            return moves | waits
        moves &= ~leaving
    return waits & is_found


def can_recur(table: FloatTable, idle: Mask, counted: Mask) -> bool:
    """Whether a move can be made for ever in which some reward is `counted`."""
    return bool(recurring_moves(table, idle, np.logical_or.reduce(counted, axis=1)).any())


def loops_gain_nothing(table: FloatTable, idle: Mask) -> bool:
    """Whether no move that can recur pays anyone, and none costs unless play can end from every state.

    Every policy then has a total reward, and the best is finite.
    """
    is_trapping = (table.rewards < 0).any() and never_reaching(table, idle).any()
    return not can_recur(table, idle, table.rewards != 0 if is_trapping else table.rewards > 0)


def total_reward_obstacle(
    table: FloatTable, states: Sequence[State], names: Sequence[str], players: Sequence[str]
) -> str | None:
    """None if play can end from every state, and every way of never ending costs each player without bound. Else why.

    For one player, that is the stochastic shortest path problem of Bertsekas and Tsitsiklis (1991).
    """
    ends = table.is_terminal
    if not ends.any():
        return "the game has no terminal state, one that play never leaves and that pays nothing"
    if (trapped := never_reaching(table, ends)).any():
        return f"play can never end from the state {quoted(names[int(trapped.argmax())])}"
    for k, player in enumerate(players):
        costs = table.rewards[:, k] < 0
        endless = endless_moves(table, ends, ~costs)
        if endless.any() or not _always_costs(table, states, k):
            within = np.flatnonzero(table.by_state(endless_moves(table, ends) if costs.any() else endless))
            listed = ", ".join(names[s] for s in within[:6]) + ", ..." * (len(within) > 6)
            return f"play can go on for ever within {{{listed}}} at no growing cost to {player}"
    return None


def _always_costs(table: FloatTable, states: Sequence[State], k: int) -> bool:
    """Given that all endless play meets costs: whether some h makes reward + E[h(next)] - h(s) negative in every loop.

    That holds exactly when every endless play has a negative average reward. A linear program proposes h.
    """
    joints = np.flatnonzero(recurring_moves(table, table.is_terminal, table.rewards[:, k] > 0))
    if not len(joints):
        return True
    if np.count_nonzero(np.bincount(table.joint_state[joints])) > limits.STATES:
        raise InputError(
            f"play can loop through both gains and costs, and past {limits.STATES:,} states it is not decided whether "
            "total reward is defined. Give a discount below 1, or average."
        )
    from scipy.optimize import linprog
    from scipy.sparse import coo_array

    owners = table.joint_state[joints]
    places = zip(owners.tolist(), (joints - table.joint_starts[owners]).tolist(), strict=True)
    moves = [(s, states[s].expected_rewards[j][k], states[s].outcomes[j]) for s, j in places]
    unit, margin = max(abs(reward) for _, reward, _ in moves), len(states)
    entries = [(i, o.next, float(o.probability)) for i, (_, _, row) in enumerate(moves) for o in row]
    entries += [entry for i, (s, _, _) in enumerate(moves) for entry in ((i, s, -1.0), (i, margin, 1.0))]
    rows, columns, values = zip(*entries, strict=True)
    costs = [float(-reward / unit) for _, reward, _ in moves]
    found = linprog(-np.eye(1, margin + 1, margin)[0], coo_array((values, (rows, columns))), costs, bounds=(None, None))
    if found.x is None:
        return False
    h = [unit * Fraction(value) for value in found.x]
    return all(reward + sum(o.probability * h[o.next] for o in row) < h[s] for s, reward, row in moves)
