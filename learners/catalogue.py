"""The built-in learners."""

from fractions import Fraction

from nashcheck.games.errors import unknown
from nashcheck.learners import model_free, rules
from nashcheck.learners.dynamic import Dynamic
from nashcheck.learners.interface import Learner
from nashcheck.learners.model_free import ModelFree

_ONE = Fraction(1)
_RL_ARNE = dict.fromkeys(("value_step", "rho_step", "step"), "paper") | {
    "rho": "printed",
    "sharpness": "10",
    "restart": "0",
    "spread": "1",
}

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
    ModelFree("rl-arne", "RL-ARNE's Algorithm III.1, as printed.", model_free.RlArne, _RL_ARNE),
    ModelFree(
        "rl-arne-own-td",
        "A repair of RL-ARNE: line 11 follows each player's own TD error, not their sum.",
        model_free.RlArneOwnTd,
        _RL_ARNE | {"value_step": "n^-0.55", "rho_step": "n^-0.7", "step": "(n+100)^-0.85", "rho": "direct"},
    ),
    ModelFree(
        "nash-r",
        "Nash-R: learns the value of every joint action, and plays an equilibrium of each stage game.",
        model_free.NashR,
        {"step": "n^-0.7", "rho_step": "0.5*n^-0.8", "exploration": "n^-0.2", "restart": "0", "spread": "1"},
    ),
    ModelFree(
        "anchored-actor-critic",
        "The heavy anchor in every state, fed by each player's own TD error.",
        model_free.AnchoredActorCritic,
        {
            "alpha": "0.05",
            "beta": "0.5",
            "step": "3*(k+100)^-0.6",
            "value_step": "n^-0.55",
            "rho_step": "n^-0.7",
            "advantage_step": "n^-0.6",
            "exploration": "0.3*n^-0.3",
            "reach": "12",
            "restart": "5",
            "spread": "1",
        },
    ),
]
LEARNERS = {learner.name: learner for learner in _BUILT_IN}


def find_learner(learner: str | Learner) -> Learner:
    if isinstance(learner, Learner):
        return learner
    if learner.lower() not in LEARNERS:
        raise unknown("learner", learner, LEARNERS)
    return LEARNERS[learner.lower()]
