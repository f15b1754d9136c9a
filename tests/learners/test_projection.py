"""Code that sorts is taken for the projection on the simplex just if it is one."""

import numpy as np
import pytest

import nashcheck as nc
from nashcheck.learners.rules.branching import FAILURES, BranchingRecorder, adapted
from nashcheck.learners.rules.projection import unprojected
from nashcheck.learners.rules.purity import Sealed


def by_mask(v):
    top, ranks = np.sort(v)[::-1], np.arange(len(v)) + 1
    excess = np.cumsum(top) - 1
    is_played = top - excess / ranks > 0
    return np.maximum(v - excess[is_played][-1] / ranks[is_played][-1], 0)


def by_loop(v, total=1, margin=0, most=9):
    for rank, entry in enumerate(sorted(v, reverse=True)[:most], 1):
        total -= entry
        if entry + total / rank > margin:
            shift = total / rank
    return np.clip(v + shift, 0, None)


def wrong_at_a_tie(v):
    top = np.sort(v)
    return np.where(top[0] == top[1], 0, by_mask(v))


def fails_at_a_tie(v):
    if np.sort(v)[0] == np.sort(v)[1]:
        raise ValueError
    return by_mask(v)


WRONG = [
    lambda v: by_loop(v, total=1 + 1e-12), lambda v: by_loop(v, margin=1e-12), lambda v: by_loop(v, most=2),
    lambda v: by_mask(v)[::-1], lambda v: np.sort(by_mask(v)), wrong_at_a_tie, fails_at_a_tie,
    lambda v: np.where(np.sort(v)[-1] > 1e9, 0, by_mask(v)),
]  # fmt: skip


def point_of(function, count):
    recorder, sealed = BranchingRecorder(), Sealed(function, adapted)

    def run():
        try:
            return [1, *sealed(recorder.row("u", count))]
        except FAILURES:
            return [0, *[None] * count]

    succeeds, *results = recorder.on_all_paths(run, {})
    point = unprojected(recorder, results, recorder.apply("log", succeeds))
    return point and [each.operand for each in point]


@pytest.mark.parametrize("function", [nc.project_on_simplex, by_mask, by_loop])
@pytest.mark.parametrize("count", [2, 4])
def test_the_usual_ways_are_recognised(function, count):
    assert point_of(function, count) == [f"u{i}" for i in range(count)]


@pytest.mark.parametrize("function", WRONG)
def test_code_that_differs_anywhere_is_not(function):
    assert point_of(function, 3) is None


def test_the_projection_is_nearer_than_any_other_policy():
    for point in np.random.default_rng(0).normal(size=(20, 4)):
        x = nc.project_on_simplex(list(point))
        assert (x.sum(), x.min() >= 0) == (pytest.approx(1), True)
        assert ((np.eye(4) - x) @ (point - x)).max() < 1e-12


def test_huge_entries_are_projected_on_the_simplex():
    assert nc.project_on_simplex([1e20, 1e20, -3]).tolist() == [0.5, 0.5, 0]
