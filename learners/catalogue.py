"""The built-in learners."""

from fractions import Fraction

from nashcheck.games.errors import unknown
from nashcheck.learners import rules
from nashcheck.learners.dynamic import Dynamic
from nashcheck.learners.interface import Learner

_ONE = Fraction(1)

_BUILT_IN: list[Learner] = [
    Dynamic("p-rl", rules.p_rl, "Payoff-based reinforcement learning: softmax of accumulated payoffs."),
    Dynamic("q-learning", rules.q_learning, "Q-learning (EXP-D-RL): softmax of estimated payoffs."),
    Dynamic(
        "heavy-anchor",
        rules.heavy_anchor,
        "P-RL pulled toward a slow average of its own policy: the thesis's rule, corrected.",
        {"temperature": _ONE, "alpha": Fraction(1, 5), "beta": _ONE},
        anchored=True,
    ),
    Dynamic(
        "heavy-anchor-printed",
        rules.heavy_anchor_printed,
        "A reconstruction of the thesis's equation 6 as printed.",
        {"temperature": _ONE, "alpha": _ONE, "beta": _ONE},
        anchored=True,
        covariant=False,
    ),
]
LEARNERS = {learner.name: learner for learner in _BUILT_IN}


def find_learner(learner: str | Learner) -> Learner:
    if isinstance(learner, Learner):
        return learner
    if learner.lower() not in LEARNERS:
        raise unknown("learner", learner, LEARNERS)
    return LEARNERS[learner.lower()]
