import pytest
import sympy

from nashcheck import Dynamic, prove
from nashcheck.learners.catalogue import LEARNERS
from nashcheck.learners.rules.linear import STEP, NotLinearError, linear_rule


def read(learner, **settings):
    return linear_rule(learner.flow, learner.flow.values(settings))


@pytest.mark.parametrize(
    ("name", "settings", "rows"),
    [
        ("gradient-play", {}, [[0, 0, 1]]),
        ("q-learning", {}, [[-1, 0, 1]]),
        ("optimistic-weights", {}, [[0, -1, 0, 2], [0, -1 / STEP, 0, 1 / STEP]]),
        ("heavy-anchor-projected", {"alpha": 2, "beta": 3}, [[0, 3, -3, 1], [0, -2, 2, 0]]),
        ("magnetic-mirror-descent", {"magnet": 2}, [[-1, 1, 0, 1], [2, -2, 0, 0]]),
    ],
)
def test_the_matrix_is_the_rule_as_published(name, settings, rows):
    assert [phase.tolist() for phase in read(LEARNERS[name], **settings).phases] == [rows]


def test_a_rule_that_reads_the_parity_of_the_step_has_two_phases():
    trial, final = (STEP * phase for phase in read(LEARNERS["extragradient"]).phases)
    assert trial.tolist() == [[0, 0, 0, STEP], [0, -1, 1, 0]]
    assert final.tolist() == [[0, 1, -1, STEP], [0, 0, 0, 0]]


def test_a_memory_that_never_moves_is_still_a_memory():
    rule = read(Dynamic("tied", lambda s, p: (s.u - s.x + s.r, 0), anchored=True))
    assert rule.phases[0].tolist() == [[0, 1, -1, 1], [0, 0, 0, 0]]


@pytest.mark.parametrize(
    "rule",
    [
        lambda s, p: (s.u * s.x, 0),
        lambda s, p: (s.u * sympy.sqrt(2), 0),
        lambda s, p: (s.u * sympy.exp(p.step), 0),
        lambda s, p: (s.u / (s.n + 1), 0),
        lambda s, p: (s.u - s.z**3, 0),
        lambda s, p: (s.u - s.mean * s.z, 0),
        lambda s, p: (max(s.u, 0), 0),
        lambda s, p: (s.u - s.r, s.x * s.x - s.r),
    ],
)
def test_a_rule_that_is_not_linear_is_refused(rule):
    with pytest.raises(NotLinearError):
        read(Dynamic("p-rl", rule))


@pytest.mark.parametrize(
    ("learner", "twin"),
    [
        ("replicator", "p-rl"),
        (Dynamic("own", lambda s, p: (s.x * (s.u - s.mean), 0), choice="proportional"), "p-rl"),
        (Dynamic("reversed", lambda s, p: (s.x * (s.mean - s.u), 0), choice="proportional"), None),
        (Dynamic("untraced", lambda s, p: (s.x * (s.u - s.mean) * int(s.mean), 0), choice="proportional"), None),
        *((name, None) for name in ("replicator-mutator", "logit", "bnn", "smith", "best-response")),
    ],
)
def test_a_rule_that_moves_its_policy_is_told_of_a_softmax_with_its_flow(learner, twin):
    reason = prove(learner, "monotone", flow=True).reason
    assert "it moves its probabilities directly" in reason
    assert reason.partition(" are covered.")[2] == (f" Its flow is that of {twin}, which is covered." if twin else "")
