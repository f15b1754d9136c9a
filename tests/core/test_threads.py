import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import flint
import matplotlib
import pytest

import nashcheck
from nashcheck.core.process_state import SharedSetting, precision
from nashcheck.reports.plots.canvas import typeset

IRRATIONAL = [
    [[[3, 0], [0, 1]], [[0, 2], [1, 0]]],
    [[[0, 1], [2, 0]], [[1, 0], [0, 3]]],
    [[[2, 0], [0, 1]], [[0, 1], [3, 0]]],
]


def thirds(bits):
    with precision(bits):
        return {(flint.arb(1) / 3).rel_accuracy_bits() for _ in range(5000)}


@pytest.mark.slow
def test_threads_that_solve_prove_and_draw_get_what_they_get_alone():
    jobs = [
        lambda: nashcheck.to_json(nashcheck.solve(nashcheck.Game(IRRATIONAL))),
        lambda: nashcheck.stability("hawk-dove", "q-learning", settings={"temperature": 1}).points,
        lambda: nashcheck.stability("shapley", "q-learning", settings={"temperature": 1}).points[0],
        lambda: thirds(10),
        lambda: thirds(900),
        lambda: typeset("x^2", "svg"),
    ]
    alone = [job() for job in jobs]

    def settings():
        return flint.arb(2).sqrt().rel_accuracy_bits(), matplotlib.rcParams["svg.fonttype"], list(warnings.filters)

    before, interval = settings(), sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    try:
        with ThreadPoolExecutor(len(jobs)) as pool:
            together = list(pool.map(lambda job: job(), jobs * 2))
    finally:
        sys.setswitchinterval(interval)
    assert together == alone * 2
    assert settings() == before


def test_a_shared_setting_lasts_until_its_last_user_leaves():
    events = []

    @SharedSetting
    @contextmanager
    def setting():
        events.append("made")
        yield
        events.append("undone")

    with setting:
        with setting:
            pass
        assert events == ["made"]
    assert events == ["made", "undone"]
