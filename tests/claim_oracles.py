"""Whether what a claim states is true, by brute force, Newton's method and simulation.

Each function fails an assertion if it sees that the claim is false. None uses the claim's checker. The gaps of a
stochastic game come from `check`, which uses no potentials, and which `test_against_definitions` holds to brute force.
"""

import math
import operator
from fractions import Fraction as F
from functools import cache
from itertools import combinations, pairwise, product

import mpmath
import numpy as np
from flint import fmpq, fmpq_mat
from scipy.integrate import solve_ivp
from scipy.optimize import fsolve, nnls

import trees
from nashcheck import Game, StochasticGame, SymmetricGame, TreeGame, check
from nashcheck.verify.equilibria.trees.plans import plans_by_player

DIGITS = 80
NEARLY = F(1, 10**70)


def action_values(table, k, profile):
    table = np.moveaxis(table, k, 0)
    for j in reversed(range(len(profile))):
        table = table if j == k else table @ np.array(profile[j])
    return table


def gaps_and_payoffs(tables, profile):
    values = [action_values(table, k, profile) for k, table in enumerate(tables)]
    payoffs = [own @ np.array(row) for own, row in zip(values, profile, strict=True)]
    return [max(own) - paid for own, paid in zip(values, payoffs, strict=True)], payoffs


def assert_stated(claim, strategies, gaps, payoffs, ranges):
    assert all(sum(row) == 1 and min(row) >= 0 for row in strategies)
    assert max(gaps) <= min(claim.gap, F(1, 10**20)) * (claim.kind != "exact")
    assert all(abs(stated - paid) <= claim.gap for stated, paid in zip(claim.payoffs, payoffs, strict=True))
    if claim.kind == "bounded":
        assert all(gap <= size / 10**20 for gap, size in zip(gaps, ranges, strict=True))


def rational(game, claim):
    assert_stated(claim, claim.profile, *gaps_and_payoffs(game.payoffs, claim.profile), [1] * len(game.players))


def near_root(claim):
    """A function from coefficients to a fraction that is nearly their value."""
    with mpmath.workdps(DIGITS):
        roots = mpmath.polyroots(list(map(int, np.trim_zeros(claim.polynomial, "b")))[::-1], 200, extraprec=300)
        theta = F(str(sorted(root.real for root in roots if abs(root.imag) < 1e-60)[claim.root]))
    return lambda coefficients: sum((c * theta**power for power, c in enumerate(coefficients)), F(0))


def assert_nearly(game, profile, stated):
    gaps, payoffs = gaps_and_payoffs(game.payoffs, profile)
    assert all(abs(sum(row) - 1) < NEARLY and min(row) > -NEARLY for row in profile)
    assert max(*gaps, *(abs(a - b) for a, b in zip(payoffs, stated, strict=True))) <= NEARLY * abs(game.payoffs).max()


def algebraic(game, claim):
    value = near_root(claim)
    assert (claim.kind, claim.gap) == ("exact", 0)
    assert_nearly(game, [list(map(value, row)) for row in claim.profile], list(map(value, claim.payoffs)))


def symmetric(game, claim):
    value, count = near_root(claim), len(game.players)
    table = game.expanded() if isinstance(game, SymmetricGame) else game
    assert_nearly(table, [list(map(value, claim.strategy))] * count, [value(claim.payoff)] * count)


def potentials(game, claim):
    played = StochasticGame.repeated(game) if isinstance(game, Game) else game
    policy = {"s0": claim.profile} if isinstance(game, Game) else claim.profile
    rows = tuple(policy[state.name] for state in played.states)
    gaps, payoffs = _exact_check(played.states, played.players, played.discount, played.start, rows)
    assert_stated(claim, sum(rows, ()), gaps, payoffs, [high - low for low, high in played.reward_bounds])
    if claim.kind == "enclosed" or getattr(claim, "radius", None) is not None:
        assert _distance_to_equilibrium(played.states, played.discount, rows) <= claim.radius


@cache
def _exact_check(states, players, discount, start, rows):
    game = StochasticGame(states, players, discount, start=start, averaged=discount is None)
    found = check(game, {state.name: profile for state, profile in zip(states, rows, strict=True)})
    return found.gaps, found.payoffs


@cache
def _distance_to_equilibrium(states, discount, rows):
    """Newton's method on the actions in use, with exact residuals."""
    players = range(len(rows[0]))
    slots = [(s, k, a) for s, profile in enumerate(rows) for k in players for a in range(len(profile[k]))]
    used = [(s, k, a) for s, k, a in slots if rows[s][k][a]]
    unit = max(abs(paid) for state in states for cell in state.expected_rewards for paid in cell)
    ended = [all(o.next == s and not any(o.rewards) for row in at.outcomes for o in row) for s, at in enumerate(states)]

    def excesses(point):
        chances, h = dict(zip(used, point, strict=False)), point[len(used) :].reshape(len(states), -1).copy()
        gain = h[0] * (discount is None)
        h[0] -= gain
        found = {(s, k, a): -gain[k] - h[s, k] for s, k, a in slots}
        for s, state in enumerate(states):
            gamma = 1 if discount is None else discount * (not ended[s])
            for (cell, outcomes), k in product(zip(np.ndindex(state.shape), state.outcomes, strict=True), players):
                if weight := math.prod(chances.get((s, j, a), 0) for j, a in enumerate(cell) if j != k):
                    worth = sum(o.probability * (o.rewards[k] / unit + gamma * h[o.next, k]) for o in outcomes)
                    found[s, k, cell[k]] += weight * worth
        sums = [
            sum(chances[slot] for slot in used if slot[:2] == at) - 1 for at in product(range(len(states)), players)
        ]
        return np.array([found[slot] for slot in used] + sums), found

    start = np.array([rows[s][k][a] for s, k, a in used] + [F(0)] * (len(states) * len(players)))
    point, nudges = start.copy(), np.eye(len(start)) * 1e-6
    for step in range(12):
        residual, found = excesses(point)
        if step < 2:  # The first step finds the values, and the Jacobian then stays.
            floats = point.astype(float)
            jacobian = np.array([excesses(floats + v)[0] - excesses(floats - v)[0] for v in nudges], float).T / 2e-6
        columns = slice(0 if step else len(used), None)
        change = np.linalg.lstsq(jacobian[:, columns], residual.astype(float), rcond=None)[0]
        point[columns] -= np.array(list(map(F, change)))
    assert max(found.values()) < NEARLY > max(abs(residual))
    assert min(point[: len(used)]) > 0
    return max(abs(point - start)[: len(used)])


def behaviour(game, claim):
    nodes, children = game.nodes, [[] for _ in game.nodes]
    for index, parent in enumerate(game.parents[1:], 1):
        children[parent].append(index)

    def worth(index, profile):
        if not children[index]:
            return np.array(nodes[index].payoffs)
        chances = profile[nodes[index].name] if len(nodes[index]) == 3 else nodes[index].probabilities
        return sum(p * worth(child, profile) for p, child in zip(chances, children[index], strict=True) if p)

    def gaps(root):
        for k, paid in enumerate(worth(root, claim.profile)):
            own = [each for each in game.information_sets if each.player == k]
            plans = product(*([(e.name, row) for row in np.eye(len(e.actions), dtype=int).tolist()] for e in own))
            yield max(worth(root, claim.profile | dict(plan))[k] for plan in plans) - paid

    def below(index):
        return {index}.union(*map(below, children[index]))

    def is_subgame(root):
        inside, outside = below(root), below(0) - below(root)
        return not {nodes[i] for i in inside if len(nodes[i]) == 3} & {nodes[i] for i in outside}

    ranges = np.ptp([node.payoffs for node in nodes if len(node) == 1], axis=0)
    assert_stated(claim, claim.profile.values(), list(gaps(0)), worth(0, claim.profile), ranges)
    if claim.subgame_perfect is not None:
        assert claim.subgame_perfect != any(any(gaps(root)) for root in range(len(nodes)) if is_subgame(root))


def approximate(game, claim):
    assert all(sum(row) == 1 and min(row) >= 0 for row in claim.profile.values())
    assert claim.payoffs == tuple(trees.worth(game, claim.profile, k, 0) for k in range(len(game.players)))
    assert sum(trees.oracle_gaps(game, claim.profile)) <= claim.nash_conv


def _strategies_in_floats(policy, sizes):
    """Each stands for its entries divided by their sum."""
    assert len(policy) == sum(sizes)
    assert min(policy) >= 0
    rows = [list(map(F, row.tolist())) for row in np.split(policy, np.cumsum(sizes)[:-1])]
    return [tuple(p / sum(row) for p in row) for row in rows]


def float_policy(game, claim):
    strategies = iter(_strategies_in_floats(claim.policy, [size for state in game.states for size in state.shape]))
    policy = {state.name: [next(strategies) for _ in game.players] for state in game.states}
    assert sum(check(game, policy).gaps) <= claim.nash_conv


def float_behaviour(game, claim):
    strategies = _strategies_in_floats(claim.policy, [len(each.actions) for each in game.information_sets])
    profile = {each.name: strategy for each, strategy in zip(game.information_sets, strategies, strict=True)}
    assert sum(trees.oracle_gaps(game, profile)) <= claim.nash_conv


def _leaders_view(game, leader):
    """The leader's actions, each type's, and everyone's payoffs from a strategy for the leader and for each type."""
    places = list(game.layout.states) or [0, 1]
    order = sorted(range(len(places)), key=lambda i: game.layout.points[i].player != leader)

    def payoffs(strategies):
        profile = {places[i]: own for i, own in zip(order, strategies, strict=True)}
        if isinstance(game, TreeGame):
            return [trees.worth(game, profile, k, 0) for k in range(2)]
        return gaps_and_payoffs(game.payoffs, [profile[0], profile[1]])[1]

    return order, payoffs


def best_commitment(game, leader):
    """By trying every point at which enough probabilities are 0, or enough pairs of responses tie."""
    order, payoffs = _leaders_view(game, leader)
    actions, *sizes = (np.eye(game.layout.sizes[i], dtype=int).tolist() for i in order)
    plans = list(product(*sizes))
    paid = {str(plan): np.array([payoffs([row, *plan]) for row in actions]).T for plan in plans}
    neighbours = (pair for pair in combinations(plans, 2) if sum(map(operator.ne, *pair)) == 1)
    ties = {tuple((paid[str(one)] - paid[str(other)])[1 - leader]) for one, other in neighbours}
    found = []
    for planes in combinations([*actions, *ties], len(actions) - 1):
        system = fmpq_mat([[fmpq(*F(v).as_integer_ratio()) for v in row] for row in [[1] * len(actions), *planes]])
        if system.det() and min(x := [F(str(p)) for p in system.inv().transpose().tolist()[0]]) >= 0:
            found.append(max((table[1 - leader] @ x, table[leader] @ x) for table in paid.values())[1])
    return max(found)


def commitment(game, claim):
    order, payoffs = _leaders_view(game, claim.leader)
    x, *responses = strategies = [game.layout.strategies(claim.profile)[i] for i in order]
    assert all(sum(row) == 1 and min(row) >= 0 for row in strategies)
    assert list(claim.payoffs) == payoffs(strategies)
    plans = product(*(np.eye(len(row), dtype=int).tolist() for row in responses))
    assert claim.payoffs[1 - claim.leader] == max(payoffs([x, *plan])[1 - claim.leader] for plan in plans)
    assert claim.payoffs[claim.leader] == best_commitment(game, claim.leader)


def complete(game, claim, listed):
    if isinstance(game, TreeGame):
        plans = [plans_by_player(game, profile) for profile in listed]
        assert len(set(plans)) == len(plans)
        assert extreme_plans(game) <= set(plans)
    else:
        assert extreme_pairs(game) <= set(product(*zip(*listed, strict=True)) if claim.condensed else listed)


def extreme_pairs(game):
    def vertices(table):
        """The strategies over the columns that are fixed by the columns in use and as many best rows."""
        for size in range(1, min(table.shape) + 1):
            for rows, columns in product(*(combinations(range(count), size) for count in table.shape)):
                system = [[fmpq(*table[i, j].as_integer_ratio()) for j in columns] + [-1] for i in rows]
                if (matrix := fmpq_mat([*system, [1] * size + [0]])).det():
                    solved = matrix.solve(fmpq_mat([[0]] * size + [[1]])).entries()
                    chances = dict(zip(columns, (F(str(p)) for p in solved), strict=False))
                    strategy = tuple(chances.get(j, F(0)) for j in range(table.shape[1]))
                    if min(strategy) >= 0 and max(table @ strategy) == F(str(solved[-1])):
                        yield strategy

    pairs = product(set(vertices(game.payoffs[1].T)), set(vertices(game.payoffs[0])))
    return {pair for pair in pairs if not any(gaps_and_payoffs(game.payoffs, pair)[0])}


def extreme_plans(game):
    """The plans of the extreme mixed pairs, but for each that is a mixture of others with the same partner."""

    def plan(k, mixture):
        slots = [s for i, e in enumerate(game.information_sets) if e.player == k for s in game.sequence_form.slots(i)]
        return tuple(sum(p for p, own in zip(mixture, strategies[k], strict=True) if s in own) for s in slots)

    def is_mixture(k, pair):
        others = [(1, *other[k]) for other in pairs - {pair} if other[1 - k] == pair[1 - k]]
        return others and nnls(np.array(others, float).T, np.array((1, *pair[k]), float))[1] < 1e-9

    strategies = game.reduced_form.strategies()
    pairs = {(plan(0, x), plan(1, y)) for x, y in extreme_pairs(game.normal_form())}
    return {pair for pair in pairs if not (is_mixture(0, pair) or is_mixture(1, pair))}


OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "^": np.power}
FUNCTIONS = {"max": np.maximum, "min": np.minimum, "if": lambda lead, above, below: above if lead > 0 else below}


@cache
def _parsed(lines):
    """The constants by their text, and each line as (name, function, operands)."""
    steps = []
    for name, _, *words in map(str.split, lines):
        if len(words) == 1:
            function = np.float64
        elif words[1] in OPERATIONS:
            function = OPERATIONS[words.pop(1)]
        else:
            function = FUNCTIONS.get(called := words.pop(0)) or getattr(np, called)
        steps.append((name, function, words))
    words = {word for *_, words in steps for word in words}
    return {word: np.float64(0 if word[0].isalpha() else F(word)) for word in words}, steps


def rule_rates(lines, h, **rows):
    constants, steps = _parsed(lines)
    values = constants | {f"{letter}{i}": value for letter, row in rows.items() for i, value in enumerate(row)}
    values["h"] = np.float64(h)
    for name, function, words in steps:
        values[name] = function(*map(values.get, words))
    # A memory may have any length.
    counts = {rate: len({name for name, *_ in steps if name.startswith(rate)}) for rate in ("dz", "dr")}
    return [np.array([values[f"{rate}{i}"] for i in range(count)]) for rate, count in counts.items()]


def brute_force_values(game, policies):
    """In floats, for each player of a matrix game, and elsewhere for each decision point that has a choice."""
    policies = [np.array(x, float) for x in policies]
    if isinstance(game, Game):
        profile = [policies[j % len(policies)] for j in range(len(game.players))]
        return [action_values(game.payoffs[k].astype(float), k, profile) for k in range(len(policies))]
    given = iter(policies)
    everyone = [next(given) if size > 1 else np.ones(1) for size in game.layout.sizes]
    values = (_counterfactual_values if isinstance(game, TreeGame) else _q_values)(game, everyone)
    return [u for u in values if len(u) > 1]


def _q_values(game, everyone):
    """By a series, and not a linear system. An average's series is of a chain that waits half the time."""
    players, count, averages = len(game.players), len(game.states), game.discount is None
    gamma, cells = 1.0 if averages else float(game.discount), []
    for s, state in enumerate(game.states):
        for cell, outcomes in zip(np.ndindex(state.shape), state.outcomes, strict=True):
            chances = [everyone[s * players + k][a] for k, a in enumerate(cell)]
            cells += [(s, cell, chances, float(o.probability), np.array(o.rewards, float), o.next) for o in outcomes]
    rewards, moves = np.zeros((count, players)), np.zeros((count, count))
    for s, _, chances, probability, paid, after in cells:
        rewards[s] += math.prod(chances) * probability * paid
        moves[s, after] += math.prod(chances) * probability * gamma
    if averages:
        moves = (moves + np.eye(count)) / 2
    values = rewards / (1 + averages)
    for _ in range(12):  # Each doubles the number of terms.
        values, moves = values + moves @ values, moves @ moves
        values -= values[0] * averages
    found = [np.zeros(len(x)) for x in everyone]
    for (s, cell, chances, probability, paid, after), k in product(cells, range(players)):
        others = math.prod(chances[:k] + chances[k + 1 :])
        found[s * players + k][cell[k]] += others * probability * (paid[k] + gamma * values[after, k])
    return found


def _counterfactual_values(game, everyone):
    policy = {each.name: x for each, x in zip(game.information_sets, everyone, strict=True)}
    found, children = {name: np.zeros(len(x)) for name, x in policy.items()}, [[] for _ in game.nodes]
    for index, parent in enumerate(game.parents[1:], 1):
        children[parent].append(index)

    def worth(index, reach):
        """`reach` has, for each player, the chance that the others and luck lead here."""
        node = game.nodes[index]
        if not children[index]:
            return np.array(node.payoffs, float)
        mover, chances = (node.player, policy[node.name]) if len(node) == 3 else (-1, node.probabilities)
        own, pairs = np.arange(len(reach)) == mover, zip(children[index], chances, strict=True)
        below = np.array([worth(child, reach * np.where(own, 1, float(p))) for child, p in pairs])
        if mover >= 0:
            found[node.name] += reach[mover] * below[:, mover]
        return np.array(chances, float) @ below

    worth(0, np.ones(len(game.players)))
    return list(found.values())


class Flow:
    """In the offsets from the centre that the claims use. A projection holds the unplayed actions at 0."""

    def __init__(self, game, claim):
        self.claim, self.game = claim, game
        self.centre = [np.array(row, float) for row in claim.centre]
        self.moving = [(row > 0) | (claim.choice != "projection") for row in self.centre]
        self.free = [
            (k, a) for k, row in enumerate(self.centre) for a in np.flatnonzero(self.moving[k]) if a != row.argmax()
        ]
        self.size = len(self.free) + sum(map(len, claim.memory))
        self.temperatures = np.broadcast_to(np.array(claim.temperature, float), len(self.centre))

    def policies(self, y):
        policies = [row.copy() for row in self.centre]
        for offset, (k, a) in zip(y, self.free, strict=False):
            policies[k][a] += offset
            policies[k][self.centre[k].argmax()] -= offset
        return policies

    def rates(self, y):
        """Each population's policy, and the rates of its scores and of its memory."""
        claim, policies, offsets = self.claim, self.policies(y), iter(y[len(self.free) :])
        for k, (x, u) in enumerate(zip(policies, brute_force_values(self.game, policies), strict=True)):
            z = self.temperatures[k] * np.log(np.maximum(x, 1e-300)) if claim.choice == "softmax" else x
            r = [float(value) + next(offsets) for value in claim.memory[k]]
            dz, dr = rule_rates(claim.rules[k], float(claim.step or 0), z=z, r=r, x=x, u=u)
            yield x, dz, dr[: len(r)]

    def __call__(self, y, h=0):
        """With a step h, the update's change over h."""
        moves, memories = [], []
        for k, (x, dz, dr) in enumerate(self.rates(y)):
            gain = (dz - x @ dz) / self.temperatures[k]
            softmax = (x * np.exp(h * gain) / (x @ np.exp(h * gain)) - x) / h if h else x * gain
            by_choice = {"softmax": softmax, "proportional": dz - x * dz.sum()}
            moves.append(by_choice.get(self.claim.choice, dz - dz[self.moving[k]].mean()))
            memories += list(dr)
        return np.array([moves[k][a] for k, a in self.free] + memories)

    def jacobian(self, y, h=0):
        return np.array([self(y + v, h) - self(y - v, h) for v in np.eye(self.size) * 1e-6]).T / 2e-6

    def end(self, y, time):
        return solve_ivp(lambda _, y: self(y), (0, time), y, "LSODA", rtol=1e-6, atol=1e-9).y[:, -1]


def rest_point(game, claim):
    flow, h = Flow(game, claim), float(claim.step) if claim.stepped else 0
    y, growth = np.zeros(flow.size), -1
    if flow.size:
        y = fsolve(flow, y, fprime=flow.jacobian, full_output=True)[0]
        assert abs(flow(y)).max() <= 1e-9 * abs(flow.jacobian(y)).max()
        rates = np.linalg.eigvals(flow.jacobian(y, h))
        growth = (2 * rates.real + h * abs(rates) ** 2).max()  # It has the sign of |1 + h λ| - 1.
    assert abs(y).max(initial=0) <= claim.radius + 1e-9
    assert claim.radius >= 0
    for (_, dz, _), moving in zip(flow.rates(y), flow.moving, strict=True):
        assert (dz[~moving] < dz[moving].mean()).all()
    assert (growth < 0) == (claim.tag == "stable")


def basin(game, claim):
    flow, axes = Flow(game, claim), np.array(claim.axes, float)
    assert 0 < claim.radius <= np.linalg.svd(axes, compute_uv=False).min() * (1 + 1e-9)
    rate = -np.linalg.eigvals(flow.jacobian(np.zeros(flow.size))).real.max()
    assert rate > 0
    directions = np.random.default_rng(0).normal(size=(40, flow.size))
    starts = [y for w in directions if min(map(min, flow.policies(y := axes @ w / np.linalg.norm(w)))) > 0]
    ends = np.linalg.solve(axes, np.transpose([flow.end(y, 15 / rate) for y in starts[:3]]))
    assert np.ptp(ends, axis=1).max() < 1e-3
    assert np.linalg.norm(ends[:, 0]) <= 1


def lyapunov(game, claim):
    flow, random = Flow(game, claim), np.random.default_rng(0)

    def function(y):
        x = flow.policies(y)
        value = -np.array(claim.weights, float) @ np.log(np.concatenate(x))
        for weight, scales, row in zip(claim.scale_weights, claim.scales, x, strict=True):
            value += float(weight) * np.log(np.array(scales, float) @ row)
        return value + sum(float(c) * np.prod(y ** np.array(k.split(), int)) for k, c in claim.polynomial.items())

    def start():
        x = [random.dirichlet([3] * len(row)) for row in flow.centre]
        return np.array([x[k][a] - flow.centre[k][a] for k, a in flow.free])

    points = [start() for _ in range(40)]
    pace = 1 / max(abs(flow(y)).max() for y in points)
    slopes = [(function(y + (v := flow(y) * pace * 1e-6)) - function(y - v)) / 2e-6 for y in points]
    assert max(slopes if claim.verdict == "converges" else map(abs, slopes)) < 1e-6
    if claim.verdict == "converges":
        assert np.linalg.norm(flow.end(points[0], 10 * pace)) < np.linalg.norm(points[0]) / 2


def _choose(claim, k, z):
    if claim.choice == "softmax":
        weights = np.exp((z - z.max()) / float(claim.temperatures[k]))
    elif claim.choice == "argmax":
        weights = np.eye(len(z))[z.argmax()]
    elif claim.choice == "projection":
        weights = np.maximum(z - max((np.cumsum(np.sort(z)[::-1]) - 1) / np.arange(1, len(z) + 1)), 0)
    else:
        weights = np.maximum(z, 0) if z.max() > 0 else np.ones(len(z))
    return weights / weights.sum()


def _play(game, claim, scores, memory, first, steps):
    """Every player's policy at each step."""
    seen, (scale, offset, power) = game.advantages if claim.advantages else game.payoffs, map(float, claim.schedule)
    tables = [(seen[k] / unit).astype(float) for k, unit in enumerate(claim.units)]
    scores, memory = ([np.array(row, float) for row in rows] for rows in (scores, memory))
    for step in range(first, first + steps):
        h, policies = scale * (step + offset) ** -power, [_choose(claim, k, z) for k, z in enumerate(scores)]
        yield (profile := [policies[j % len(policies)] for j in range(len(game.players))])
        for k, x in enumerate(policies):
            z = x if claim.choice in ("proportional", "projection") else scores[k]
            dz, dr = rule_rates(claim.rules[k], h, z=z, r=memory[k], x=x, u=action_values(tables[k], k, profile))
            scores[k], memory[k] = z + h * dz, memory[k] + h * dr


def run(game, claim):
    """Play slows down, and it nears an equilibrium just if the verdict says so."""
    path = list(_play(game, claim, claim.scores, claim.memory, claim.steps, 450))
    moves = [abs(np.concatenate(a) - np.concatenate(b)).max() for a, b in pairwise(path)]
    assert max(moves[-150:]) <= max(*moves[:150], 1e-14) * 1.01
    tables = [(table / size).astype(float) for table, size in zip(game.advantages, game.ranges, strict=True)]
    first, last = (max(gaps_and_payoffs(tables, profile)[0]) for profile in (path[0], path[-1]))
    if claim.tag == "pure-limit":
        assert all(path[-1][k][a] >= path[0][k][a] for k, a in enumerate(claim.actions))
        limit = [np.eye(len(x), dtype=int)[x.argmax()].tolist() for x in path[-1]]
        assert any(gaps_and_payoffs(game.payoffs, limit)[0]) == (claim.verdict != "converges")
    elif claim.verdict == "converges":
        # In floats a score stands still once its step is below its last digit.
        standstill = np.spacing(float(max(abs(z) for row in claim.scores for z in row))) / float(claim.schedule[0])
        assert last <= max(first, standstill)
        assert not any(gaps_and_payoffs(game.payoffs, (claim.equilibrium * len(tables))[: len(tables)])[0])
    else:
        assert last > first / 2 > 0


def average(game, claim):
    zeros = [[0] * count for count in game.shape[: len(claim.rules)]]
    path, tables = list(_play(game, claim, zeros, zeros, 0, 1000)), game.payoffs.astype(float)
    if claim.target == "nash":
        gaps = gaps_and_payoffs(tables, [np.mean(own, axis=0) for own in zip(*path, strict=True)])[0]
    else:
        values = [np.array([action_values(table, k, profile) for profile in path]) for k, table in enumerate(tables)]
        earned = np.mean([gaps_and_payoffs(tables, profile)[1] for profile in path], axis=0)
        gaps = [own.mean(axis=0).max() - paid for own, paid in zip(values, earned, strict=True)]
    assert max(gaps) <= np.ptp(tables) / 10


ORACLES = {
    "rational": rational,
    "algebraic": algebraic,
    "symmetric": symmetric,
    "potentials": potentials,
    "end-components": potentials,
    "behaviour": behaviour,
    "reduced-algebraic": lambda game, claim: algebraic(game.normal_form(), claim),
    "reduced-potentials": lambda game, claim: potentials(game.normal_form(), claim),
    "complete": complete,
    "approximate": approximate,
    "float-policy": float_policy,
    "float-behaviour": float_behaviour,
    "commitment": commitment,
    **dict.fromkeys(["stable", "unstable"], rest_point),
    "basin": basin,
    "lyapunov": lyapunov,
    **dict.fromkeys(["contraction", "pure-limit", "summable"], run),
    "average": average,
}


def assert_true(game, claims):
    listed = [claim.profile for claim in claims if claim.tag in ("rational", "behaviour")]
    with np.errstate(all="ignore"):
        for claim in claims:
            ORACLES[claim.tag](game, claim, *[listed] * (claim.tag == "complete"))
