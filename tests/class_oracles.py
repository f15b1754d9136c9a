"""Whether a theorem about a class is true, by stepping its rule in games of the class. No checker is used."""

import math
import re
from itertools import permutations, product

import numpy as np
from scipy.linalg import block_diag
from scipy.special import rel_entr, softmax

from claim_oracles import action_values, gaps_and_payoffs

SIZES = (3, 2)
CENTRING = block_diag(*(np.eye(n) - 1 / n for n in SIZES))
FLOW_STEP = 1e-7


def each_player(function, vector):
    return np.concatenate([function(part) for part in np.split(vector, np.cumsum(SIZES)[:-1])])


def nearest(point):
    level = max((total - 1) / n for n, total in enumerate(np.cumsum(sorted(point, reverse=True)), 1))
    return np.maximum(point - level, 0)


def value(terms, known):
    """Of a polynomial, in which a product of vectors is their inner product."""
    total = 0.0
    for key, coefficient in terms.items():
        powers = [(name, int(power or 1)) for name, power in re.findall(r"([^\W\d][\w\[\]]*)\^?(-?\d)?", key)]
        total += float(coefficient) * np.sum(math.prod(known[name] ** power for name, power in powers))
    return total


def slope_in_class(claim, random):
    """As near the edge of the class as may be."""
    noise, bound = CENTRING @ random.normal(size=CENTRING.shape) @ CENTRING, float(claim.lipschitz or 3)
    if claim.games == "potential":
        return bound * (noise + noise.T) / np.linalg.norm(noise + noise.T, 2)
    mu, turning = min(float(claim.mu), bound), (noise - noise.T) / np.linalg.norm(noise - noise.T, 2)
    slope = mu * CENTRING + math.sqrt(max(bound**2 - mu**2, 0)) * turning
    damping = -bound * noise @ noise.T / np.linalg.norm(noise @ noise.T, 2)
    share = random.choice([0, 0, 0.5, 1]) * (claim.games == "monotone")
    return (1 - share) * slope + share * (damping if mu >= 0 else -bound * CENTRING)


class Run:
    """The claim's rule in an affine game of its class, whose equilibrium is known."""

    def __init__(self, claim, random):
        self.claim, self.slope, self.is_softmax = claim, slope_in_class(claim, random), claim.choice == "softmax"
        step = float(claim.step or FLOW_STEP) * (random.choice([1, random.random()]) if claim.smaller else 1)
        names = re.findall(r"[^\W\d]\w*", repr(claim))
        self.known = {name: random.uniform(0.3, 3) for name in sorted(set(names))} | {"step": step}
        self.temperature = value(claim.temperature, self.known)
        self.phases = np.array([[[value(c, self.known) for c in row] for row in rows] for rows in claim.phases])
        self.x = each_player(softmax, random.normal(size=sum(SIZES)) * (claim.games != "potential"))
        self.z = CENTRING @ np.log(self.x) * self.temperature if self.is_softmax else None
        self.u = value(claim.logit, self.known) * self.z if claim.logit else np.zeros(sum(SIZES))
        if claim.games == "potential":
            self.u = random.normal(size=sum(SIZES))
        elif not (claim.interior or claim.logit) and random.random() < 0.5:
            self.x[:2], self.u[0] = (0, self.x[:2].sum()), -random.random()
        self.u = CENTRING @ self.u
        self.z = self.z if self.is_softmax else self.x
        self.rest = np.array([[value(c, self.known) for c in row] for row in claim.rest]).reshape(-1, 3)

    def policy(self, z):
        return each_player(softmax, z / self.temperature) if self.is_softmax else each_player(nearest, z)

    def payoffs(self, x):
        return self.u + self.slope @ (x - self.x)

    def stepped(self, state, phase):
        x = self.policy(state[0])
        state = state + self.known["step"] * self.phases[phase] @ np.vstack([state, x, self.payoffs(x)])
        return state if self.is_softmax else np.vstack([self.policy(state[0]), state[1:]])

    def resting_state(self):
        u = self.u * (self.claim.games != "potential")
        return np.vstack([self.z, self.rest @ np.array([self.z, self.x, u])])

    def function(self, window):
        known, is_potential = dict(self.known), self.claim.games == "potential"
        for i, state in enumerate(window):
            x, offsets = self.policy(state[0]), (state - self.resting_state()) @ CENTRING
            known[f"u[{i}]"] = self.payoffs(x) - self.u * (not is_potential)
            known[f"F[{i}]"] = self.u @ (self.x - x) * (not is_potential)
            known[f"P[{i}]"] = (self.u + self.payoffs(x)) @ (x - self.x) / 2
            for j, (scores, offset) in enumerate(zip(state, offsets, strict=True)):
                known[f"r{j}[{i}]" if j else f"z[{i}]"] = offset
                known[f"y{j}[{i}]" if j else f"x[{i}]"] = self.policy(scores) - self.x
                known[f"D{j or ''}[{i}]"] = self.temperature * rel_entr(self.x, self.policy(scores)).sum()
        return value(self.claim.function, known)

    def values(self, random, cycles):
        """V after each cycle, from a start that is near rest or far from it."""
        state = self.resting_state()
        state = state + random.normal(size=state.shape) * random.choice([0.05, 1]) * self.temperature
        states = [state if self.is_softmax else np.vstack([self.policy(state[0]), state[1:]])]
        period, last = len(self.phases), self.claim.history * len(self.phases)
        for moment in range(last + cycles * period):
            states.append(self.stepped(states[-1], moment % period))
        return np.array([self.function(states[i : i + last + 1]) for i in range(0, cycles * period + 1, period)])


def theorem(_game, claim, games=6):
    random = np.random.default_rng(0)
    for _ in range(games):
        run = Run(claim, random)
        values, step = run.values(random, 6), run.known["step"]
        noise = 1e-11 * abs(values).max() if claim.step else 1e-5 * step * abs(values).max()
        falls = values[:-1] * (1 - float(claim.rate) * step) - values[1:]
        assert falls.min() >= -noise
        assert claim.games == "potential" or values.min() > 0
        if claim.conclusion == "conserved" and run.is_softmax:
            assert falls.max() <= noise
        elif claim.conclusion in ("attracts", "converges"):
            assert falls.max() > 0


def member(game, claim):
    theorem(game, claim)
    random, count = np.random.default_rng(0), len(claim.weights)
    tables, weights = game.payoffs.astype(float), np.array(claim.weights, float)
    assert count == (1 if claim.one_population else len(game.players))
    assert min(*claim.weights, *claim.units) > 0
    assert game.is_symmetric or not claim.one_population

    def payoffs(profile):
        found = [action_values(tables[k], k, profile * (len(tables) // count)) for k in range(count)]
        return [(own - own.mean()) / float(unit) for own, unit in zip(found, claim.units, strict=True)]

    def inner(first, second):
        return weights @ [a @ b for a, b in zip(first, second, strict=True)]

    def less(first, second):
        return [a - b for a, b in zip(first, second, strict=True)]

    profiles = [[random.dirichlet(np.ones(n) / 2) for n in game.shape[:count]] for _ in range(8)]
    for x, y in permutations(profiles, 2):
        move, change = less(x, y), less(payoffs(x), payoffs(y))
        work, noise = inner(move, change), 1e-9 * math.sqrt(inner(move, move) * inner(change, change)) + 1e-13
        assert claim.games == "potential" or work <= float(claim.mu) * inner(move, move) + noise
        assert claim.games != "zero-sum" or work >= -noise
        assert not claim.lipschitz or inner(change, change) <= float(claim.lipschitz**2) * inner(move, move) * (
            1 + 1e-9
        )
    for x, y, z in product(profiles[:3], repeat=3) if claim.games == "potential" and len(tables) == 2 else ():
        sides = [inner(payoffs(a), less(b, a)) + inner(payoffs(b), less(b, a)) for a, b in ((x, y), (y, z), (z, x))]
        assert abs(sum(sides)) <= 1e-9 * max(map(abs, sides)) + 1e-13
    if claim.interior:
        assert min(map(min, claim.equilibrium)) > 0
        assert not any(gaps_and_payoffs(game.payoffs, claim.equilibrium)[0])


CLASS_ORACLES = {"class": theorem, "member": member}
