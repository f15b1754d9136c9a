"""The built-in learners."""

from functools import partial

from nashcheck.learners.dynamic import Dynamic
from nashcheck.learners.interface import Claim, Learner
from nashcheck.learners.rules import revision
from nashcheck.learners.rules import scores as rules
from nashcheck.learners.rules.choices import ARGMAX, POSITIVE_PART, PROJECTION, PROPORTIONAL
from nashcheck.learners.rules.flow import PolicyRule
from nashcheck.learners.simulation.episodes import AUTOMATIC
from nashcheck.learners.tabular.model_free import (
    AnchoredActorCritic,
    IndependentQ,
    MinimaxQ,
    ModelFree,
    NashR,
    RlArne,
    RlArneOwnTd,
)
from nashcheck.learners.tabular.outcome_sampling import OutcomeSampling

_RL_ARNE = {"value_step": "paper", "rho_step": "paper", "step": "paper", "rho": "printed", "sharpness": "10"}
_TABULAR = {"step": AUTOMATIC, "rho_step": "0.5*n^-0.6"}
_ANCHOR, _ONES = {"alpha": "1/5", "beta": 1}, {"alpha": 1, "beta": 1}
_IN_AVERAGE, _LOGIT = Claim("zero-sum", "average"), Claim("zero-sum", "logit")
_POTENTIAL, _CONDITIONED = Claim("potential"), Claim("well-conditioned")

_rule = partial(Dynamic, covariant=True, signed=False, in_payoff_units=("beta",))
_anchored = partial(_rule, anchored=True)
_baseline = partial(_rule, feedbacks=("expected",))
_counting = partial(_baseline, step="1")
_regretting = partial(_counting, choice=POSITIVE_PART, blank=True, claim=_IN_AVERAGE)
_revising = partial(_baseline, choice=PROPORTIONAL, in_payoff_units=("temperature", "mutation"))


def _side_information(name: str, summary: str, known: int, reveals: int) -> Dynamic:
    side = {"known": known, "reveals": reveals}
    return _rule(name, rules.side_information, summary, feedbacks=("bandit",), side_information=side, claim=_LOGIT)


_BUILT_IN: list[Learner] = [
    _rule("p-rl", rules.p_rl, claim=_POTENTIAL),
    _baseline("p-rl-printed", rules.p_rl_printed, covariant=False),
    _rule("q-learning", rules.q_learning, claim=_LOGIT),
    _anchored("heavy-anchor", rules.heavy_anchor, defaults=_ANCHOR, claim=_CONDITIONED),
    _anchored("heavy-anchor-printed", rules.heavy_anchor_printed, defaults=_ONES, covariant=False),
    _baseline(
        "heavy-anchor-projected",
        rules.heavy_anchor,
        "Gradient play with an anchor: the thesis's equation 5.",
        _ANCHOR,
        choice=PROJECTION,
        anchored=True,
        step="0.01",
        claim=_CONDITIONED,
        in_payoff_units=("alpha", "beta"),
    ),
    _anchored("h-exp-d-rl", rules.higher_order_q_learning, defaults=_ONES | {"gamma": 1}, claim=_LOGIT),
    _side_information("qlsi", "Q-learning with side information: playing an action also reveals others.", 0, 1),
    _side_information("iql", "Individual Q-learning: QLSI with nothing known and nothing else revealed.", 0, 0),
    _side_information("flql", "QLSI with the whole payoff table known.", 1, 0),
    _counting("fictitious-play", rules.p_rl, "A best response to all past play.", choice=ARGMAX, claim=_IN_AVERAGE),
    _baseline("replicator", rules.replicator, choice=PROPORTIONAL, claim=_POTENTIAL),
    _revising(
        "replicator-mutator", PolicyRule(revision.replicator_mutator, {"mutation": None}), defaults={"mutation": "1/20"}
    ),
    _revising(
        "logit",
        PolicyRule(revision.logit, {"temperature": None}, unitless=True, tempered=True),
        defaults={"temperature": 1},
        claim=_LOGIT,
    ),
    _revising("bnn", PolicyRule(revision.bnn, {}), step="0.05", claim=_POTENTIAL),
    _revising("smith", PolicyRule(revision.smith, {}), claim=_POTENTIAL),
    # A constant step would hop across a mixed equilibrium for ever.
    _revising(
        "best-response", PolicyRule(revision.best_response, {}, unitless=True), step="(k+100)^-0.75", claim=_POTENTIAL
    ),
    _baseline(
        "multiplicative-weights",
        rules.p_rl,
        "Exponential weights (Hedge): P-RL's rule, with a larger step.",
        step="0.1",
        claim=_POTENTIAL,
    ),
    _baseline("optimistic-weights", rules.optimistic, step="0.2", claim=_CONDITIONED),
    _baseline("extragradient", rules.extragradient, choice=PROJECTION, step="0.1", claim=_CONDITIONED),
    _baseline("gradient-play", rules.p_rl, "Projected gradient ascent.", choice=PROJECTION, claim=_POTENTIAL),
    _counting("regret-matching", rules.regret_matching, choice=POSITIVE_PART, claim=Claim("generic", "coarse")),
    _regretting(
        "cfr",
        rules.regret_matching,
        "Counterfactual regret minimisation: regret matching from no regrets, which offers its time average.",
        alternating=False,
        averaging=0,
    ),
    _regretting("cfr-plus", rules.regret_matching_plus, alternating=True, averaging=1),
    _regretting(
        "discounted-cfr",
        rules.discounted_regret,
        defaults={"alpha": "3/2", "beta": 0},
        signed=True,
        in_payoff_units=(),
        alternating=True,
        averaging=2,
    ),
    _regretting("predictive-cfr-plus", rules.predictive_regret, alternating=True, averaging=2),
    OutcomeSampling(),
    _baseline(
        "magnetic-mirror-descent",
        rules.magnetic,
        defaults={"temperature": "1/4", "magnet": "1/2"},
        step="0.05",
        claim=_CONDITIONED,
        follows_temperature=True,
    ),
    ModelFree("rl-arne", "RL-ARNE's Algorithm III.1, as printed.", RlArne, _RL_ARNE),
    ModelFree(
        "rl-arne-own-td",
        "A repair of RL-ARNE: line 11 follows each player's own TD error, not their sum.",
        RlArneOwnTd,
        _RL_ARNE | {"value_step": "n^-0.55", "rho_step": "n^-0.7", "step": "(n+100)^-0.85", "rho": "direct"},
    ),
    ModelFree(
        "nash-r",
        "A reconstruction of Nash-R: learns the value of every joint action, and plays stage-game equilibria.",
        NashR,
        {"step": "n^-0.7", "rho_step": "0.5*n^-0.6", "exploration": "n^-0.2"},
    ),
    ModelFree(
        "minimax-q",
        "Minimax-Q: each player learns the value of every joint action, and plays a maximin strategy.",
        MinimaxQ,
        _TABULAR | {"exploration": "0.5"},
        claim=Claim("zero-sum-stochastic"),
    ),
    ModelFree(
        "independent-q",
        "Independent Q-learning: each player explores ε-greedily, ignores the others, and is judged when greedy.",
        IndependentQ,
        _TABULAR | {"exploration": "n^-0.2"},
    ),
    ModelFree(
        "anchored-actor-critic",
        "The heavy anchor in every state, fed by each player's own TD error.",
        AnchoredActorCritic,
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
        },
    ),
]
LEARNERS = {learner.name: learner for learner in _BUILT_IN}
