import pytest

from nashcheck import Dynamic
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


@pytest.mark.parametrize(
    "rule",
    [
        lambda s, p: (s.u * s.x, 0),
        lambda s, p: (s.u - s.z**3, 0),
        lambda s, p: (s.u - s.mean * s.z, 0),
        lambda s, p: (max(s.u, 0), 0),
        lambda s, p: (s.u - s.r, s.x * s.x - s.r),
    ],
)
def test_a_rule_that_is_not_linear_is_refused(rule):
    with pytest.raises(NotLinearError):
        read(Dynamic("p-rl", rule))
