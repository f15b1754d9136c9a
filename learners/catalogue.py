"""The built-in learners."""

from fractions import Fraction
from typing import Any

from nashcheck.learners import rules, stochastic_learners
from nashcheck.learners.choices import ARGMAX, POSITIVE_PART, PROJECTION, PROPORTIONAL
from nashcheck.learners.dynamic import Dynamic
from nashcheck.learners.interface import Claim, Learner
from nashcheck.learners.model_free import ModelFree

_ONE = Fraction(1)
_RL_ARNE = dict.fromkeys(("value_step", "rho_step", "step"), "paper") | {
    "rho": "printed",
    "sharpness": "10",
    "restart": "0",
    "spread": "1",
}

_ANCHOR = {"alpha": Fraction(1, 5), "beta": _ONE}
_IN_AVERAGE, _LOGIT = Claim("zero-sum", "average"), Claim("zero-sum", "logit")


def _side_information(name: str, summary: str, known: int, reveals: int) -> Dynamic:
    side = {"known": known, "reveals": reveals}
    return Dynamic(name, rules.side_information, summary, feedbacks=("bandit",), side_information=side, claim=_LOGIT)


def _baseline(name: str, rule: rules.Rule, summary: str, claim: Claim, **options: Any) -> Dynamic:
    return Dynamic(name, rule, summary, claim=claim, **{"defaults": {}, "feedbacks": ("expected",), **options})


_BUILT_IN: list[Learner] = [
    Dynamic("p-rl", rules.p_rl, "Payoff-based learning: softmax of accumulated payoffs.", claim=Claim("potential")),
    Dynamic("q-learning", rules.q_learning, "Q-learning (EXP-D-RL): softmax of estimated payoffs.", claim=_LOGIT),
    Dynamic(
        "heavy-anchor",
        rules.heavy_anchor,
        "P-RL pulled toward a slow average of its own policy: the thesis's rule, corrected.",
        {"temperature": _ONE, **_ANCHOR},
        anchored=True,
        claim=Claim("well-conditioned"),
    ),
    Dynamic(
        "heavy-anchor-printed",
        rules.heavy_anchor_printed,
        "A reconstruction of the thesis's equation 6 as printed.",
        {"temperature": _ONE, "alpha": _ONE, "beta": _ONE},
        anchored=True,
        covariant=False,
    ),
    _baseline(
        "heavy-anchor-projected",
        rules.heavy_anchor,
        "Gradient play with an anchor: the thesis's equation 5.",
        Claim("well-conditioned"),
        defaults=_ANCHOR,
        choice=PROJECTION,
        anchored=True,
        step="0.01",
    ),
    Dynamic(
        "h-exp-d-rl",
        rules.higher_order_q_learning,
        "Q-learning with a high-pass filter on its own policy; beta is the filter's gain K.",
        dict.fromkeys(("temperature", "alpha", "beta", "gamma"), _ONE),
        anchored=True,
        claim=_LOGIT,
    ),
    _side_information("qlsi", "Q-learning with side information: playing an action also reveals others.", 0, 1),
    _side_information("iql", "Individual Q-learning: QLSI with nothing known and nothing else revealed.", 0, 0),
    _side_information("flql", "QLSI with the whole payoff table known.", 1, 0),
    _baseline("fictitious-play", rules.p_rl, "A best response to all past play.", _IN_AVERAGE, choice=ARGMAX, step="1"),
    _baseline(
        "replicator",
        rules.replicator,
        "Each action grows by how much it beats the average.",
        Claim("potential"),
        choice=PROPORTIONAL,
    ),
    Dynamic(
        "multiplicative-weights",
        rules.p_rl,
        "Exponential weights (Hedge): P-RL's rule, with a larger step.",
        step="0.1",
        feedbacks=("expected",),
        claim=Claim("potential"),
    ),
    _baseline(
        "optimistic-weights",
        rules.optimistic,
        "Optimistic multiplicative weights: the last payoff counts twice.",
        Claim("well-conditioned"),
        defaults={"temperature": _ONE},
        step="0.2",
    ),
    _baseline("gradient-play", rules.p_rl, "Projected gradient ascent.", Claim("potential"), choice=PROJECTION),
    _baseline(
        "regret-matching",
        rules.regret_matching,
        "Each action in proportion to its positive regret.",
        Claim("generic", "coarse"),
        choice=POSITIVE_PART,
        step="1",
    ),
    ModelFree("rl-arne", "RL-ARNE's Algorithm III.1, as printed.", stochastic_learners.RlArne, _RL_ARNE),
    ModelFree(
        "rl-arne-own-td",
        "A repair of RL-ARNE: line 11 follows each player's own TD error, not their sum.",
        stochastic_learners.RlArneOwnTd,
        _RL_ARNE | {"value_step": "n^-0.55", "rho_step": "n^-0.7", "step": "(n+100)^-0.85", "rho": "direct"},
    ),
    ModelFree(
        "nash-r",
        "Nash-R: learns the value of every joint action, and plays an equilibrium of each stage game.",
        stochastic_learners.NashR,
        {"step": "n^-0.7", "rho_step": "0.5*n^-0.6", "exploration": "n^-0.2", "restart": "0", "spread": "1"},
    ),
    ModelFree(
        "anchored-actor-critic",
        "The heavy anchor in every state, fed by each player's own TD error.",
        stochastic_learners.AnchoredActorCritic,
        {
            "alpha": "0.01",
            "beta": "0.25",
            "step": "18*(k+4000)^-0.73",
            "value_step": "n^-0.6",
            "rho_step": "n^-0.7",
            "advantage_step": "n^-0.55",
            "exploration": "2*n^-0.45",
            "reach": "8",
            "restart": "3",
            "spread": "1",
        },
    ),
]
LEARNERS = {learner.name: learner for learner in _BUILT_IN}
