import numba
import pytest
from numba.core import caching

from nashcheck import Dynamic, load
from nashcheck.core.compiled import callback, compiled
from nashcheck.learners.catalogue import LEARNERS
from nashcheck.learners.interface import Options
from nashcheck.learners.rules import scores
from nashcheck.learners.simulation import updates


def test_compiling_needs_no_folder_for_its_cache(monkeypatch):
    def read_only(self):
        raise PermissionError

    def double(x):
        return 2 * x

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", read_only)
    assert compiled(double)(21) == 42
    assert callback(double, numba.int64(numba.int64), "key").ctypes(21) == 42


@pytest.mark.slow
def test_each_built_in_rule_has_its_own_place_on_disk_and_a_users_has_none(monkeypatch):
    def key_of(learner):
        keys.clear()
        updates._compiled.cache_clear()
        experiment = learner.prepare(load("rps"), Options())
        updates.compiled_update(experiment.flow, experiment.points, experiment.values)
        return keys[-1]

    def lookalike(s, p):
        return s.u, 0

    keys = []
    monkeypatch.setattr(updates, "callback", lambda function, _, key: keys.append(key) or function)
    rules = {each.flow.function: each for each in LEARNERS.values() if each.flow and each.flow.is_built_in}
    lookalike.__module__ = scores.__name__
    try:
        assert len(set(map(key_of, rules.values())) - {None}) == len(rules) > 10
        assert key_of(Dynamic("lookalike", lookalike)) is None
    finally:
        updates._compiled.cache_clear()
