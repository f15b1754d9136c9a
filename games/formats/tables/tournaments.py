"""The rows of a long table as one result for each joint action: repeats are averaged, and pairings filled in."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import chain, combinations, product
from typing import TypeAlias

import numpy as np

from nashcheck.core.arrays import Exact, refuse_oversize
from nashcheck.core.errors import InputError, quoted
from nashcheck.core.words import count
from nashcheck.games.formats.tables.reading import CELLS, Reading
from nashcheck.games.normal.matches import Matches, Tally, mean_of

Joint: TypeAlias = tuple[str, ...]
Means: TypeAlias = dict[Joint, list[Fraction]]
_DRAW = Fraction(1, 2)
_NAMED_PAIRS = 3


def tabulated(
    columns: Sequence[str], joints: Sequence[Joint], rows: list[list[Fraction]], reading: Reading, *, are_wins: bool
) -> tuple[list[list[str]], Exact, Matches | None]:
    """The actions in those columns, the mean payoffs, and the results if the means are estimates.

    If the rows `are_wins`, each is the first agent's share of one win.
    """
    groups = defaultdict(list)
    for joint, row in zip(joints, rows, strict=True):
        if reading.is_seatless and len(row) == 2 and joint[::-1] in groups:
            groups[joint[::-1]].append(tuple(row[::-1]))
        else:
            groups[joint].append(tuple(row))
    if is_averaged := len(groups) < len(rows):
        reading.notes.append(
            f"Repeated rows were averaged: {len(rows):,} rows give {count(len(groups), 'joint action')}."
        )
    actions = [list(dict.fromkeys(names)) for names in zip(*groups, strict=True)]
    are_outcomes = are_wins and all(result in ((0,), (_DRAW,), (1,)) for found in groups.values() for result in found)
    is_duel = are_outcomes and len(set(chain(*actions))) == 2
    is_contest = len(columns) == 2 and (reading.is_seatless or is_duel or not set(actions[0]).isdisjoint(actions[1]))
    is_round_robin = is_contest and "round-robin" in reading.words
    if reading.is_seatless:
        pools = are_wins
    elif is_round_robin:
        pools = are_wins and any(joint[::-1] not in groups for joint in groups)
    else:
        pools = are_outcomes and is_contest and len(groups) < (4 if is_duel else math.prod(map(len, actions)))
    if pools or is_round_robin or reading.is_seatless or all(set(names) == set(actions[0]) for names in actions):
        actions = [list(dict.fromkeys(actions[0] + actions[1]))] * len(columns)
    refuse_oversize(len(columns) * (size := math.prod(map(len, actions))))
    is_estimate = is_averaged or are_outcomes
    tallies = {joint: Counter(found) for joint, found in groups.items()} if is_estimate or pools else {}
    means = {joint: list(found[0]) if len(found) == 1 else mean_of(tallies[joint]) for joint, found in groups.items()}
    if tallies and is_contest and not reading.parse_formula:
        tallies = _counted_once(tallies, means, reading, are_wins=are_wins)
    if pools:
        tallies, means = _pooled(tallies, actions[0], reading)
    elif is_round_robin:
        _fill_round_robin(means, actions[0], reading)
    if len(means) < size:
        missing = next(joint for joint in product(*actions) if joint not in means)
        named = ", ".join(f"{key} = {quoted(action)}" for key, action in zip(columns, missing, strict=True))
        problem = f"there is no row for {named} ({size - len(means):,} of {size:,} missing). Add what is missing."
        if is_contest and not is_round_robin:
            raise reading.doubt(problem, {"round-robin": "if seats do not matter and self-play is a draw"})
        raise InputError(problem)
    cells = dict(zip(product(*actions), np.ndindex(shape := tuple(map(len, actions))), strict=True))
    matches = Matches(shape, {cells[joint]: tally for joint, tally in tallies.items()}) if is_estimate else None
    return actions, np.array([means[joint] for joint in cells], dtype=object).T.reshape(-1, *shape), matches


def _reversed(tally: Tally, total: Fraction) -> Tally:
    """The same results for the opponent, who gets what a single score leaves of the total."""
    return Counter({(result[::-1] if result[1:] else (total - result[0],)): times for result, times in tally.items()})


def _counted_once(tallies: dict[Joint, Tally], means: Means, reading: Reading, *, are_wins: bool) -> dict[Joint, Tally]:
    """A log may list each match from both sides, and is then no better as evidence."""
    pairs = [joint for joint in tallies if joint[0] != joint[1]]
    if not pairs or any(pair[::-1] not in tallies for pair in pairs):
        return tallies
    total = Fraction(1) if are_wins else means[pairs[0]][0] + means[pairs[0][::-1]][0]
    if any(tallies[pair[::-1]] != _reversed(tallies[pair], total) for pair in pairs):
        return tallies
    reading.notes.append("The rows of each pairing mirror those of its reverse, so they count as the same matches.")
    return {joint: tally for joint, tally in tallies.items() if joint[0] <= joint[1]}


def _pooled(tallies: Mapping[Joint, Tally], names: list[str], reading: Reading) -> tuple[dict[Joint, Tally], Means]:
    """Each pair's wins in either order, and the win rates of the symmetric game that they give."""
    pooled: dict[Joint, Tally] = {
        (a, b): tallies.get((a, b), Counter()) + _reversed(tallies.get((b, a), Counter()), Fraction(1))
        for a, b in combinations(names, 2)
    }
    if strangers := [pair for pair, tally in pooled.items() if not tally]:
        named = "; ".join(f"{quoted(a)} and {quoted(b)}" for a, b in strangers[:_NAMED_PAIRS])
        more = "; ..." * (len(strangers) > _NAMED_PAIRS)
        raise InputError(
            f"{count(len(strangers), 'pair')} never met: {named}{more}. Add their matches, or leave an agent out."
        )
    means: Means = {(name, name): [_DRAW] for name in names}
    for (a, b), tally in pooled.items():
        (rate,) = means[a, b] = mean_of(tally)
        means[b, a] = [1 - rate]
    reading.implied |= set() if reading.said(CELLS) else {"symmetric"}
    reading.notes.append("A win is 1, a loss 0 and a draw 1/2. Both orders of a pair are pooled, and self-play is 1/2.")
    return pooled, means


def _fill_round_robin(means: Means, names: list[str], reading: Reading) -> None:
    returns = {(b, a): row[::-1] if len(row) > 1 else [-row[0]] for (a, b), row in means.items() if (b, a) not in means}
    if returns and all(len(row) == 1 and (reading.parse_formula or row[0] >= 0) for row in means.values()):
        raise InputError(
            f"there is no row for {quoted(next(iter(returns)))}, and no score is negative, so the opponent's score "
            "cannot be told. Add a column for it, or if it is 1 for a win and 0 for a loss, name it win."
        )
    means.update(returns.items())
    draw = [sum(chain(*means.values()), Fraction(0)) / sum(map(len, means.values()))]
    draws = {(name, name): draw * len(next(iter(means.values()))) for name in names if (name, name) not in means}
    means.update(draws.items())
    reading.notes.append(
        f"Filled in: {count(len(returns), 'pairing')} from the reverse one, and {count(len(draws), 'self-play')} "
        f"with the mean payoff, {draw[0]}."
    )
