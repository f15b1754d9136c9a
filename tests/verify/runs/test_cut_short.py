"""Default runs end early only where each is proved to converge."""

import numpy as np
import pytest

from nashcheck import Dynamic, recheck, verify
from nashcheck.verify.runs import plan


def test_proved_runs_end_early_where_full_ones_do(tmp_path):
    short = verify("rps", "heavy-anchor", seeds=4, certificate=tmp_path / "proof.json")
    full, same = (verify("rps", "heavy-anchor", seeds=4, steps=steps) for steps in (100_000, short.steps))
    assert short.steps < full.steps / 2
    assert (short.verdict, short.basis) == (full.verdict, full.basis) == ("converges", "proved")
    assert (short.reason, short.runs) == (same.reason, same.runs)
    np.testing.assert_allclose([run.profile for run in short.runs], [run.profile for run in full.runs], atol=1e-11)
    assert recheck(tmp_path / "proof.json").holds


def test_a_cut_that_proves_too_short_is_dropped(monkeypatch):
    monkeypatch.setattr(plan.Plan, "shorter_length", lambda *_: 2000)
    assert verify("rps", "heavy-anchor", seeds=3).runs == verify("rps", "heavy-anchor", seeds=3, steps=100_000).runs


@pytest.mark.slow
def test_a_gap_that_comes_back_late_is_seen():
    def tiring(s, p):
        return s.u * (1 - s.n / 30_000), 0

    early, late = (verify("prisoners-dilemma", Dynamic("tiring", tiring), seeds=4, steps=n) for n in (20_000, None))
    assert early.runs[0].nash_conv < 1e-12
    assert late.steps >= 100_000
    assert not late.holds
