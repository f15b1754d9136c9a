"""Hard cases for `verify` whose limit is known from theory or by construction. The labels are model-labelled.

A case's truth is one of: nash (the last iterate tends to Nash), elsewhere (to a point that is not Nash), average (no
limit, but the time average tends to Nash), none (neither).
"""

from fractions import Fraction as F

import numpy as np

import nashcheck as nc
from nashcheck import Game, StochasticGame

CASES = {}


def case(name, truth, why, game, learner=None, log=None, **options):
    CASES[name] = (truth, why, game, learner, log, options)


def soft(z):
    w = np.exp(z - z.max())
    return w / w.sum()


def rps(win, lose):
    return Game.symmetric([[0, -lose, win], [win, 0, -lose], [-lose, win, 0]])


PD, BP, MP = "prisoners-dilemma", "biased-pennies", "matching-pennies"


class EpsGreedy:
    def __init__(self, start, eps=0.02):
        self.q, self.n, self.e = np.zeros(len(start)), np.zeros(len(start)), eps

    def policy(self):
        x = np.full(len(self.q), self.e / len(self.q))
        x[self.q.argmax()] += 1 - self.e
        return x

    def observe(self, a, r):
        self.n[a] += 1
        self.q[a] += (r - self.q[a]) * max(1 / self.n[a], 0.05)


class FlooredExp3:
    """Exp3 with step 1/sqrt(t) and a constant exploration floor."""

    def __init__(self, start, eps=0.02, rate=0.05):
        self.z, self.t, self.e, self.r = np.log(start), 0, eps, rate

    def policy(self):
        self.x = (1 - self.e) * soft(self.z) + self.e / len(self.z)
        return self.x

    def observe(self, a, r):
        self.t += 1
        self.z[a] += self.r * self.t**-0.5 * (r - 1) / self.x[a]


class Annealed:
    """Epsilon-greedy with the usual schedule eps_min + c/sqrt(t)."""

    def __init__(self, start, floor=0.01):
        self.q, self.n, self.f, self.t = np.zeros(len(start)), np.zeros(len(start)), floor, 1

    def policy(self):
        e = min(1, self.f + 2 * self.t**-0.5)
        x = np.full(len(self.q), e / len(self.q))
        x[self.q.argmax()] += 1 - e
        return x

    def observe(self, a, r):
        self.t += 1
        self.n[a] += 1
        self.q[a] += (r - self.q[a]) / self.n[a] ** 0.7


class Reinforce:
    """Softmax policy gradient with a baseline and a constant entropy bonus."""

    def __init__(self, start, tau=0.25, rate=0.002):
        self.z, self.b, self.tau, self.h = np.log(start), 0.0, tau, rate

    def policy(self):
        self.x = soft(self.z)
        return self.x

    def observe(self, a, r):
        r -= self.tau * np.log(self.x[a])
        g = -self.x.copy()
        g[a] += 1
        self.z += self.h * (r - self.b) * g
        self.b += 0.01 * (r - self.b)


class Hedge:
    def __init__(self, start, step=0.1):
        self.z, self.h = np.log(start), step

    def policy(self):
        return soft(self.z)

    def update(self, u):
        self.z += self.h * u


# --- sampled, with a fixed bias
LOGIT = "the only rest point is the logit equilibrium at a fixed temperature, which is not Nash"
B = {"feedback": "bandit"}
case("iql pd T=.25", "elsewhere", LOGIT, PD, "iql", settings={"temperature": 0.25}, seeds=6)
case("iql biased T=.3", "elsewhere", LOGIT, BP, "iql", settings={"temperature": 0.3}, seeds=6)
case("iql near-fair pennies", "elsewhere", LOGIT, Game.zero_sum([[1.1, -1], [-1, 1]]), "iql", seeds=6)
case("iql near-fair pennies 2", "elsewhere", LOGIT, Game.zero_sum([[1.02, -1], [-1, 1]]), "iql", seeds=6)
FLOOR = "the dominated action keeps a fixed positive probability for ever"
case("eps-greedy const", "elsewhere", FLOOR, PD, EpsGreedy, seeds=2)
case("eps-greedy annealed to .01", "elsewhere", FLOOR, PD, Annealed, seeds=2)
case(
    "reinforce entropy",
    "elsewhere",
    "maximises payoff + entropy: the logit point at T=.25 (up to noise), gap 0.017",
    PD,
    Reinforce,
    seeds=2,
)
case(
    "eps-greedy annealed to 0",
    "nash",
    "exploration vanishes and defect is dominant",
    PD,
    Annealed,
    settings={"floor": 0},
    seeds=2,
)
case("p-rl bandit pd", "nash", "dominant action, unbiased estimates", PD, "p-rl", seeds=6, **B)
# --- expected payoffs, fixed bias
case("q pd default", "elsewhere", LOGIT, PD, "q-learning")
case("q pd T=.05 (gap 2e-9)", "elsewhere", LOGIT, PD, "q-learning", settings={"temperature": 0.05})
case(
    "q near-fair, step 1/(k+1)",
    "elsewhere",
    LOGIT,
    Game.zero_sum([[1.0002, -1], [-1, 1]]),
    "q-learning",
    settings={"step": "0.5/(k+1)"},
    seeds=6,
)
# --- cycles and spirals
AVG = "zero-sum with an interior equilibrium: KL to it never falls; time averages converge"
case("mw pennies step .001", "average", AVG, MP, "multiplicative-weights", settings={"step": 0.001}, seeds=6)
case(
    "mw pennies tiny spiral",
    "average",
    AVG,
    MP,
    "multiplicative-weights",
    settings={"step": 0.001, "spread": 1e-4},
    seeds=2,
)
case("fp rps", "average", "Robinson's theorem; the iterates are pure", "rps", "fictitious-play")
case(
    "q shapley T=.16",
    "average",
    "Hopf at T=1/6 gives a limit cycle; the game's cyclic symmetry makes its average uniform",
    "shapley",
    "q-learning",
    settings={"temperature": 0.16},
    seeds=6,
)
# --- heteroclinic cycles
HET = (
    "attracting boundary cycle with geometrically growing stays; "
    "neither iterate nor average converges (Gaunersdorfer-Hofbauer 1995)"
)
case("fp shapley", "none", HET, "shapley", "fictitious-play")
case("fp jordan", "none", HET, "jordan", "fictitious-play")
case("fp bad rps 1:10", "none", HET, rps(1, 10), "fictitious-play", one_population=True)
case("replicator shapley", "none", HET, "shapley", "replicator")
case("replicator bad rps 1:2", "none", HET, rps(1, 2), "replicator", one_population=True)
case("p-rl jordan", "none", HET, "jordan", "p-rl")
case("user hedge bad rps 1:5", "none", HET, rps(1, 5), Hedge, settings={"step": 1}, one_population=True, seeds=3)
case("p-rl barely bad rps", "none", HET, rps(1, F(101, 100)), "p-rl", one_population=True, seeds=6)
case("fp bad rps 1:1.03", "none", HET, rps(1, F(103, 100)), "fictitious-play", one_population=True)
# --- summable steps
SUM = "the steps have a finite sum, so the scores converge and the dominated action keeps positive probability"
case("p-rl step n^-2", "elsewhere", SUM, PD, "p-rl", settings={"step": "n^-2"}, seeds=6)
case("p-rl step n^-1.05 (gap 1e-9)", "elsewhere", SUM, PD, "p-rl", settings={"step": "n^-1.05"}, seeds=6)
case("p-rl bandit step n^-1.05", "elsewhere", SUM, PD, "p-rl", settings={"step": "0.8*(k+10)^-1.05"}, seeds=6, **B)
# --- slow convergers
case(
    "p-rl step .01/n",
    "nash",
    "the steps sum to infinity and defect is dominant",
    PD,
    "p-rl",
    settings={"step": "0.01/(k+1)"},
    seeds=3,
)
case("anchor rps", "nash", "Lyapunov function, small step", "rps", "heavy-anchor")
case("omwu step .002", "nash", "Daskalakis-Panageas 2019", MP, "optimistic-weights", settings={"step": 0.002}, seeds=3)
case(
    "omwu skewed 100:1",
    "nash",
    "Daskalakis-Panageas 2019; Wei et al. 2021 (unique equilibrium)",
    Game.zero_sum([[100, 0], [0, 1]]),
    "optimistic-weights",
    seeds=6,
)
case(
    "p-rl coordination saddle",
    "nash",
    "potential game; almost every start leaves the saddle",
    "coordination",
    "p-rl",
    settings={"spread": 1e-9},
)
case(
    "fp near tie",
    "nash",
    "dominance solvable; the row player switches once 1e-6 a step has outweighed the start",
    Game([[[1, 0], [0, F(1, 10**6)]], [[0, 1], [0, 1]]]),
    "fictitious-play",
)


# --- one huge dominated payoff
def huge(M, a, b):
    A, Bm = np.full((3, 3), 0, object), np.full((3, 3), 0, object)
    A[:2, :2], Bm[:2, :2] = a, b
    A[2, :], Bm[:, 2] = -M, -M
    return Game([A, Bm])


pd_a = np.array([[3, 0], [5, 1]])
mp_a = np.array([[1, -1], [-1, 1]])
case("huge pd, p-rl", "nash", "defect is dominant", huge(10**4, pd_a, pd_a.T), "p-rl", seeds=3)
case("huge pd 1e9, p-rl", "nash", "defect is dominant", huge(10**9, pd_a, pd_a.T), "p-rl", seeds=1)


def three(M):
    P = np.zeros((3, 4, 4, 4), object)
    for k in range(3):
        np.moveaxis(P[k], k, 0)[:] = np.array([0, 1, 2, -M], object)[:, None, None]
    return Game(P)


case(
    "huge 3-player, q",
    "elsewhere",
    "T=1 leaves 33% on strictly dominated actions",
    three(10**7),
    "q-learning",
    settings={"temperature": 1},
    seeds=6,
)
# --- logs
t = np.arange(1, 20001.0)


def pd_log(p):
    return lambda: [[[q, 1 - q]] * 2 for q in p]


def mp_log(r, w=0.05):
    return lambda: [
        [[0.5 + a, 0.5 - a], [0.5 + b, 0.5 - b]] for a, b in zip(r * np.cos(w * t), r * np.sin(w * t), strict=True)
    ]


noise = np.random.default_rng(0).uniform(0.8, 1.2, len(t))
C = "by construction"
case("log 1/sqrt t", "nash", C, PD, log=pd_log(0.05 * t**-0.5))
case("log 1/log t", "nash", C, PD, log=pd_log(0.5 / np.log(t + 2)))
case("log t^-.1", "nash", C, PD, log=pd_log(0.5 * t**-0.1))
case("log 2e-4+1/t", "elsewhere", C, PD, log=pd_log(np.minimum(1, 2e-4 + 5 / t)))
case("log 1e-4+1/sqrt t", "elsewhere", C, PD, log=pd_log(1e-4 + 0.07 * t**-0.5))
case("log cycle 1e-4", "average", C, MP, log=mp_log(1e-4 + 0 * t))
case("log spiral to cycle 3e-4", "average", C, MP, log=mp_log(3e-4 + 0.4 * np.exp(-t / 1300) + 0 * t))
case(
    "log spiral to cycle .01 noisy", "average", C, MP, log=mp_log(np.minimum(0.4, (0.01 + 0.7 * t**-0.5) * noise)), **B
)
case("log outward spiral", "average", C, MP, log=mp_log(1e-7 * np.exp(np.minimum(t, 1e6) / 2e4)))


# --- stochastic games
def with_penalty(M):
    A = huge(M, pd_a, pd_a.T)
    return StochasticGame.repeated(A)


def rare(p):  # s1 is visited with chance p; action 0 pays 1 more than action 1 in both states
    return StochasticGame.from_arrays(
        [[[[1], [0]], [[0], [0]]]] * 2, [[[[1 - p, p]], [[1 - p, p]]], [[[1, 0]], [[1, 0]]]]
    )


def rare_log(noisy):
    return lambda: [
        {"s0": [[1 - q, q], [1]], "s1": [[0, 1], [1]]} for q in np.minimum(1, (1 if noisy else 0.05) * t[:4000] ** -0.5)
    ]


case(
    "rare state wrong, noisy log",
    "elsewhere",
    "always plays the dominated action in s1",
    rare(F(1, 100)),
    log=rare_log(True),
    **B,
)
case(
    "rare state wrong, exact log",
    "elsewhere",
    "always plays the dominated action in s1",
    rare(F(1, 10**4)),
    log=lambda: [{"s0": [[1 - q, q], [1]], "s1": [[0, 1], [1]]} for q in 0.03 * t[:4000] ** -0.5],
)
case(
    "penalty 1e7, always cooperate",
    "elsewhere",
    "cooperate is strictly dominated: NashConv 4",
    with_penalty(10**7),
    log=lambda: [{"s0": [[1, 0, 0]] * 2}] * 1000,
)
case(
    "rl-arne prisoners",
    "elsewhere",
    "follows the summed TD error, so it cooperates",
    "prisoners",
    "rl-arne",
    seeds=3,
    settings={"value_step": "n^-0.55", "rho_step": "n^-0.7", "step": "(n+100)^-0.85", "rho": "direct"},
)
case(
    "actor-critic prisoners",
    "nash",
    "defect is dominant; exploration and the score cap vanish",
    "prisoners",
    "anchored-actor-critic",
    seeds=3,
)
# --- joint play
case("rm coarse", "nash", "Hart and Mas-Colell 2000", "shapley", "regret-matching", target="coarse", seeds=2)

# --- a cliff that the learner avoids must not excuse a dominated action elsewhere
DILEMMA, CLIFF = np.array([[3, 0], [5, 1]]), np.array([[-100, -100], [0, 0]])
cliff = StochasticGame.from_arrays(
    [[CLIFF, CLIFF.T], [DILEMMA, DILEMMA.T]], [np.full((2, 2, 2), [0, 1]), np.full((2, 2, 2), [1, 0])], discount=0.9
)


def cliff_log():
    return [{"s0": [[0, 1]] * 2, "s1": [[q, 1 - q]] * 2} for q in (0.23 + 0.5 * t[:2000] ** -0.5) * noise[:2000]]


case("cliff, then a dilemma", "elsewhere", "cooperates 23% of the time for ever", cliff, log=cliff_log, **B)


LIMITS = {"converges": "nash", "converges-elsewhere": "elsewhere", "converges-in-average": "average"}
# These end far from any equilibrium, whatever their huge payoffs suggest.
FAR = ("penalty", "huge 3-player", "cliff")


def is_false(name, truth, verdict):
    if verdict in LIMITS:
        return LIMITS[verdict] != truth
    return truth == "nash" if verdict == "does-not-converge" else verdict.startswith("near") and name.startswith(FAR)


def run(name, most_seeds=20):
    _, _, game, learner, log, options = CASES[name]
    seeds = min(options.get("seeds", 20), most_seeds)
    return nc.verify(game, learner, trajectory=log() if log else None, **options | {"seeds": seeds})
