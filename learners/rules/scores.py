"""The learning rules, each written once for every form of game.

A rule gives the rates of change of a player's scores z and memory r; one step adds the step size times these rates.
Rules use arithmetic alone, so the same function is compiled for simulation, integrated as an ODE and differentiated by
sympy. The first line of a rule's docstring is its learner's summary.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import NamedTuple, TypeAlias

from nashcheck.core.programs.arithmetic import Scalar


class Signal(NamedTuple):
    """What a player knows about an action at one step."""

    z: Scalar
    r: Scalar
    x: Scalar  # Its probability.
    u: Scalar  # Its expected payoff, or Q-value; from samples, the payoff times `weight`.
    weight: Scalar  # 1; from samples, 1 / (chance of seeing its payoff) if that was seen, else 0.
    mean: Scalar  # The player's own payoff.
    known: Scalar  # The part of its payoff that needs no observation.
    n: Scalar = 0  # How many steps came before this one.
    reach: Scalar = 1  # In a tree, the chance that chance and the other players lead to its information set.


# A rule reads its parameters as attributes of any name. `step` is the size of the current step.
Parameters: TypeAlias = SimpleNamespace
Rates: TypeAlias = tuple[Scalar, Scalar]
Rule: TypeAlias = Callable[[Signal, Parameters], Rates]


def p_rl(s: Signal, p: Parameters) -> Rates:
    """Payoff-based learning: softmax of accumulated payoffs."""
    return s.u, 0


def p_rl_printed(s: Signal, p: Parameters) -> Rates:
    """A reconstruction of the thesis's equation 4a as printed: P-RL with each payoff divided by its probability."""
    return s.u / s.x, 0


def q_learning(s: Signal, p: Parameters) -> Rates:
    """Q-learning (EXP-D-RL): softmax of estimated payoffs."""
    return s.u - s.weight * s.z, 0


def heavy_anchor(s: Signal, p: Parameters) -> Rates:
    """P-RL pulled toward a slow average of its own policy: the thesis's rule, corrected."""
    return s.u - p.beta * (s.x - s.r), p.alpha * (s.x - s.r)


def heavy_anchor_printed(s: Signal, p: Parameters) -> Rates:
    """A reconstruction of the thesis's equation 6 as printed."""
    return -s.u + s.u / s.x - p.beta * (s.z - s.r), p.alpha * (s.x - s.r)


def higher_order_q_learning(s: Signal, p: Parameters) -> Rates:
    """A reconstruction of higher-order Q-learning: a high-pass filter, of gain beta, on its own policy."""
    return p.gamma * (s.u - s.weight * s.z - p.beta * (s.x - s.r)), p.alpha * (s.x - s.r)


def side_information(s: Signal, p: Parameters) -> Rates:
    """The memory estimates the known part of the payoff, and the rest of the score estimates the observed part."""
    return s.known - s.r + s.u - s.weight * (s.z - s.r), s.known - s.r


def replicator(s: Signal, p: Parameters) -> Rates:
    """Each action grows by how much it beats the average."""
    return s.x * (s.u - s.mean), 0


def optimistic(s: Signal, p: Parameters) -> Rates:
    """Optimistic multiplicative weights: the last payoff counts twice.

    After each step the memory holds that step's payoff.
    """
    return 2 * s.u - s.r, (s.u - s.r) / p.step


def extragradient(s: Signal, p: Parameters) -> Rates:
    """Korpelevich's extragradient: a trial step, then a step from the same policy by the trial's payoffs.

    An iteration takes two steps. The first saves the policy in the memory, and the second starts again from there.
    """
    is_second = s.n % 2
    return s.u + is_second * (s.r - s.x) / p.step, (1 - is_second) * (s.x - s.r) / p.step


def regret_matching(s: Signal, p: Parameters) -> Rates:
    """Each action in proportion to its positive regret."""
    return s.u - s.mean, 0


def regret_matching_plus(s: Signal, p: Parameters) -> Rates:
    """CFR+: regrets that never fall below 0, players who update in turn, and an average that favours later steps."""
    return max(s.u - s.mean, -s.z / p.step), 0


def discounted_regret(s: Signal, p: Parameters) -> Rates:
    """Discounted CFR: early regrets fade, the negative ones sooner.

    After iteration t adds its regrets, positive sums are multiplied by t^α/(t^α + 1) and negative ones by t^β/(t^β + 1)
    (Brown and Sandholm, 2019). Their γ is `averaging`.
    """
    regret, t = s.z + p.step * (s.u - s.mean), s.n + 1.0
    kept = max(regret, 0) / (1 + t**-p.alpha) + min(regret, 0) / (1 + t**-p.beta)
    return (kept - s.z) / p.step, 0


def predictive_regret(s: Signal, p: Parameters) -> Rates:
    """Predictive CFR+: plays as if the latest regrets were about to come again.

    The memory holds the regrets of CFR+, and the score adds the prediction to them (Farina, Kroer and Sandholm, 2021).
    """
    growth = max(s.u - s.mean, -s.r / p.step)
    return (s.r + p.step * growth - s.z) / p.step + (s.u - s.mean), growth


def magnetic(s: Signal, p: Parameters) -> Rates:
    """Magnetic mirror descent: drawn to a magnet that follows the policy, or with magnet=0, to uniform play.

    The memory holds the scores of the magnet ρ. With temperature α and a step of αη/(1 + αη), this is the update of
    Sokota et al. (2023): the next x is in proportion to (x ρ^(αη) exp(ηu))^(1/(1 + αη)). The mean changes no
    policy; it keeps the scores from growing, which would cost digits.
    """
    return s.u - s.mean + s.r - s.z, p.magnet * (s.z - s.r)
