"""A bound on the gaps in a stochastic game.

Fix one player and the others' policies. Write Px(s, a) for the expected value of a vector x at the next state. For any
*potentials* h, the *excess* of an action is d(s, a) = r(s, a) + gamma Ph(s, a) - h(s). Along any play the potentials
telescope, so the rewards sum to h(first state) plus the excesses. No proof below needs a linear solve or the unichain
assumption, and each covers deviations that depend on the history.

Average or discounted reward. No policy earns more per step than the largest d, and the player's own earns at least the
least of its averages of d.

Total reward. *Durations* w come with h, and both are 0 in terminal states. In the other states, let m = w - Pw be an
action's *progress*, and let H be the largest d / m where m > 0. The checker requires d < H m of every action with
m <= 0, and m > 0 on average under the own policy.
  Above: for small t > 0, the potentials h + (H + t) w give every action the excess d - (H + t) m <= -c < 0. So a policy
  earns at most h + (H + t) w, and minus infinity if its expected length is infinite. Let t fall to 0.
  Below: under the own policy the bounded w is expected to fall at each step, so play ends. With L the least of its
  ratios d / m, the potentials h + L w give it no negative excess, so it earns at least h + L w.

Total reward without durations, where play may loop for ever at no cost. The checker requires d <= 0 of every action;
those with d = 0 are *tight*. No end component of tight actions (a strongly connected set of states, with actions that
never leave it) may hold a state with h < 0. The own policy must take only tight actions, and from every state it must
be able to come to *rest*: to states from which it meets no reward, and no h, but 0.
  Above: the first T rewards are expected to sum to h(first state) - h(state at T) plus the excesses. If infinitely many
  actions that are not tight are expected, that falls without bound. Otherwise play almost surely settles in an end
  component of tight actions (de Alfaro, 1997), where h >= 0. So the sum's upper limit is at most h(first state).
  Below: the own excesses are 0, and play almost surely comes to rest, where h is 0. So the sum tends to h(first state).

Average reward that differs by state. *Gains* g come with h. The checker requires Pg <= g of every action, and d <= g
where Pg = g. The own policy must have Pg = g everywhere, and d = g in its recurrent states.
  Above: for large M, the potentials h + M g give every action an excess of at most g(s), and g is never expected to
  rise. So no policy's average exceeds g(first state).
  Below: the own policy's average is that of d over its recurrent states, so that of g, which is g(first state).
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from fractions import Fraction
from itertools import product
from typing import NamedTuple

from nashcheck.verify.certificates.plain.rational import whole_weights
from nashcheck.verify.certificates.plain.reading import PlainState, Stochastic, Table, Vector, has_ended, require

# By state, some actions, each with the states that it can lead to.
Options = list[dict[int, Collection[int]]]


class Bound(NamedTuple):
    """One player's payoff from the start, and every best response's, lie between `low` and `high`.

    `gap` bounds their difference from every state. `excess[s][a]` is d(s, a). `stalls` is whether, under total reward,
    an action in use makes no progress.
    """

    low: Fraction
    high: Fraction
    gap: Fraction
    excess: Table
    stalls: bool = False


class _Move(NamedTuple):
    """An action against the others' strategies, as integers over one denominator, which spares sums their gcds."""

    reward: int
    chances: dict[int, int]
    denominator: int


class InducedProcess:
    """What player k faces while the others keep to `policy`, in which `policy[s][j]` is j's strategy in state s."""

    def __init__(self, states: Sequence[PlainState], policy: Sequence[Table], k: int) -> None:
        self.states = states
        self.moves = [list(_moves(state, profile, k)) for state, profile in zip(states, policy)]
        self.own = [profile[k] for profile in policy]

    def rise(self, x: Vector, gamma: Fraction = Fraction(1), *, paid: bool = False) -> list[list[Fraction]]:
        """gamma Px - x for each state and action, with the reward added if it is `paid`."""
        require(len(x) == len(self.moves), "potentials, durations and gains need an entry for each state")
        ratios, (top, bottom), table = [number.as_integer_ratio() for number in x], gamma.as_integer_ratio(), []
        for s, moves in enumerate(self.moves):
            near = {s}.union(*(move.chances for move in moves))
            unit = math.lcm(*{ratios[t][1] for t in near})
            whole = {t: ratios[t][0] * (unit // ratios[t][1]) for t in near}
            row = []
            for reward, chances, denominator in moves:
                onward = sum([chance * whole[t] for t, chance in chances.items()])
                total = top * onward + bottom * (paid * reward * unit - denominator * whole[s])
                row.append(Fraction(total, bottom * unit * denominator))
            table.append(row)
        return table

    def averaged(self, table: Table) -> list[Fraction]:
        """Over the player's own strategy in each state."""
        rows = zip(self.own, table)
        return [_total([d if p == 1 else p * d for p, d in zip(own, row) if p]) for own, row in rows]

    def reaching(self, targets: set[int]) -> set[int]:
        """The states from which the own policy can get to one of these."""
        rows = zip(self.own, self.moves)
        return _reaching([{a: moves[a].chances for a, p in enumerate(own) if p} for own, moves in rows], targets)


def _sources(options: Options) -> list[list[tuple[int, int]]]:
    sources: list[list[tuple[int, int]]] = [[] for _ in options]
    for s, own in enumerate(options):
        for a, successors in own.items():
            for to in successors:
                sources[to].append((s, a))
    return sources


def _reaching(options: Options, targets: set[int]) -> set[int]:
    sources, found, waiting = _sources(options), set(targets), list(targets)
    while waiting:
        fresh = {s for s, _ in sources[waiting.pop()]} - found
        found |= fresh
        waiting += fresh
    return found


def keep_lasting(options: Options) -> list[int]:
    """Leaves only the actions with which play can surely go on for ever. Returns the states that have none, in order.

    Each action of such a state can lead to an earlier one.
    """
    sources, lost = _sources(options), [s for s, own in enumerate(options) if not own]
    for gone in lost:
        for s, a in sources[gone]:
            if options[s].pop(a, None) is not None and not options[s]:
                lost.append(s)
    return lost


def _moves(state: PlainState, profile: Sequence[Vector], k: int) -> Iterator[_Move]:
    shape, weights = state.shape, list(map(whole_weights, profile, state.shape))
    others = [j for j in range(len(shape)) if j != k]
    strides = [math.prod(shape[j + 1 :]) for j in range(len(shape))]
    played = product(*([(a * strides[j], w) for a, w in weights[j][0].items()] for j in others))
    cells = [(sum(at for at, _ in cell), math.prod(w for _, w in cell)) for cell in played]
    scale = math.prod(weights[j][1] for j in others)
    for a in range(shape[k]):
        joints = [(at + a * strides[k], w) for at, w in cells]
        paid = [(w, *state.rewards[joint][k].as_integer_ratio()) for joint, w in joints]
        moved = [(to, w, *p.as_integer_ratio()) for joint, w in joints for to, p, _ in state.outcomes[joint]]
        unit = math.lcm(*{term[-1] for term in (*paid, *moved)})
        chances: dict[int, int] = {}
        for to, w, top, bottom in moved:
            chances[to] = chances.get(to, 0) + w * top * (unit // bottom)
        yield _Move(sum([w * top * (unit // bottom) for w, top, bottom in paid]), chances, unit * scale)


def bound(game: Stochastic, process: InducedProcess, potentials: Vector, durations: Vector, gains: Vector) -> Bound:
    """Raises ValueError if a requirement fails."""
    discount = game.discount
    require(not durations or discount == 1, "durations are for total reward")
    require(not gains or discount is None, "gains are for average reward")

    def from_start(x: Vector) -> Fraction:
        return _total([chance * x[s] for s, chance in game.start])

    excess = process.rise(potentials, Fraction(1) if discount is None else discount, paid=True)
    if gains:
        _require_gains(process, excess, gains)
        return Bound(from_start(gains), from_start(gains), Fraction(0), excess)
    if discount == 1:
        low, high, stalls = _rates_by_progress(process, excess, potentials, durations)
        steps, most_steps = from_start(durations), max(durations)
    else:
        low, high, stalls = min(process.averaged(excess)), max(map(max, excess)), False
        steps = most_steps = Fraction(1) if discount is None else 1 / (1 - discount)
    base = Fraction(0) if discount is None else from_start(potentials)
    return Bound(base + low * steps, base + high * steps, (high - low) * most_steps, excess, stalls)


def _rates_by_progress(process: InducedProcess, excess: Table, h: Vector, w: Vector) -> tuple[Fraction, Fraction, bool]:
    """L, H and `stalls`."""
    progress = [[-rise for rise in row] for row in process.rise(w)]
    ended = {s for s in range(len(h)) if has_ended(process.states, s)}
    require(not any(h[s] or w[s] for s in ended), "the potentials and the durations are not 0 in a terminal state")
    live = [s for s in range(len(h)) if s not in ended]
    own_excess, own_progress = process.averaged(excess), process.averaged(progress)
    require(all(own_progress[s] > 0 for s in live), "the durations do not show that play ends")
    actions = [pair for s in live for pair in zip(excess[s], progress[s])]
    high = max((d / m for d, m in actions if m > 0), default=Fraction(0))
    if any(m <= 0 and d >= high * m for d, m in actions):
        raise ValueError("an action that puts off the end is not shown to cost anything")
    stalls = any(p and m <= 0 for s in live for p, m in zip(process.own[s], progress[s]))
    return min((own_excess[s] / own_progress[s] for s in live), default=Fraction(0)), high, stalls


def require_totals(process: InducedProcess, h: Vector) -> None:
    """That the own policy's total reward is h, and no other's is more, where play may loop at no cost."""
    excess = process.rise(h, paid=True)
    require(max(map(max, excess)) <= 0, "an action may earn more than the potentials")
    require(not any(process.averaged(excess)), "the policy does not earn its potentials")
    rewards = process.averaged([[Fraction(move.reward, move.denominator) for move in own] for own in process.moves])
    resting = set(range(len(h))) - process.reaching({s for s, paid in enumerate(rewards) if paid or h[s]})
    require(len(process.reaching(resting)) == len(h), "the policy may loop for ever, and never earn its potentials")
    rows = zip(process.moves, excess)
    tight: Options = [{a: moves[a].chances for a, d in enumerate(row) if not d} for moves, row in rows]
    # An end component with a negative state would lose none of its actions here.
    while True:
        keep_lasting(tight)
        returning = _reaching(tight, {s for s, own in enumerate(tight) if own and h[s] < 0})
        if not returning:
            return
        require(len(returning) < sum(map(bool, tight)), "looping for ever may earn more than the potentials")
        tight = [own if s in returning else {} for s, own in enumerate(tight)]


def _require_gains(process: InducedProcess, excess: Table, g: Vector) -> None:
    rises = process.rise(g)
    for s, gain in enumerate(g):
        if any(rise > 0 or (rise == 0 and d > gain) for rise, d in zip(rises[s], excess[s])):
            raise ValueError("an action may earn more than the stated gain")
    short = {s for s, d in enumerate(process.averaged(excess)) if d != g[s]}
    # Those states are transient just if play can get, from everywhere, to where it cannot return to them.
    beyond = set(range(len(g))) - process.reaching(short)
    if any(process.averaged(rises)) or len(process.reaching(beyond)) < len(g):
        raise ValueError("the policy is not shown to earn the stated gains")


def _total(numbers: Vector) -> Fraction:
    return sum(numbers[1:], numbers[0])
