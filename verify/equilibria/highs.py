"""HiGHS, whose answers are only ever candidates. Where it fails there is no candidate, whatever the cause."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from threading import Event
from typing import TYPE_CHECKING

import numpy as np

from nashcheck.core.arrays import Floats, Indices
from nashcheck.core.budget import Budget

if TYPE_CHECKING:
    import cvxpy
    import highspy

# The tightest that HiGHS takes. With its default of 1e-7, it stops at more bases that the exact checks reject.
TIGHT = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
_SECONDS_BETWEEN_TICKS = 0.1


def solved(problem: "cvxpy.Problem", **options: object) -> bool:
    """Whether the problem's variables and constraints were given values that HiGHS takes for optimal."""
    try:
        problem.solve(solver="HIGHS", **options)
    except Exception:  # cvxpy has no one type for these: a status that it does not know is a ValueError.
        return False
    return bool(problem.status == "optimal")


def configured(options: dict[str, str | float]) -> "highspy.Highs":
    import highspy

    highs = highspy.Highs()  # type: ignore[no-untyped-call]
    for name, value in {"output_flag": False, **TIGHT, **options}.items():
        highs.setOptionValue(name, value)
    return highs


def run_watched(highs: "highspy.Highs", budget: Budget) -> bool:
    """Whether a simplex method ends at an optimum. It runs in a thread, so progress, limits and Ctrl-C go on."""
    abandoned = Event()
    highs.cbSimplexInterrupt.subscribe(lambda event: event.interrupt(abandoned.is_set()))
    highs.setOptionValue("threads", 1)  # HiGHS would start others for each thread that calls it.
    with ThreadPoolExecutor(1) as pool:
        try:
            running = pool.submit(highs.run)
            while not wait([running], _SECONDS_BETWEEN_TICKS).done:
                budget.tick()
        finally:
            abandoned.set()
    highs.cbSimplexInterrupt.clear()  # type: ignore[no-untyped-call]
    return running.exception() is None and highs.getModelStatus().name == "kOptimal"


def _run(build: "Callable[[highspy.Highs], None]", options: dict[str, str | float]) -> "highspy.Highs | None":
    highs = configured(options)
    try:
        build(highs)
        highs.run()
    except Exception:
        return None
    return highs


def solution_of(build: "Callable[[highspy.Highs], None]", **options: str | float) -> tuple[Floats, Floats] | None:
    """The columns' values and the rows' dual values that HiGHS takes for optimal."""
    import highspy

    if (highs := _run(build, options)) is None or highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
        return None
    found = highs.getSolution()
    return np.array(found.col_value), np.array(found.row_dual)


def packing_basis(rows: Floats, seconds: float) -> tuple[Indices, Indices] | None:
    """For: maximise the sum of x over x ≥ 0 and rows·x ≤ 1. The rows are dense, so presolve is wasted."""
    (height, width), (i, j) = rows.shape, np.nonzero(rows)
    starts, ones = np.searchsorted(i, np.arange(height)).astype(np.int32), np.ones(height)

    def build(highs: "highspy.Highs") -> None:
        highs.addVars(width, np.zeros(width), np.full(width, np.inf))
        highs.changeColsCost(width, np.arange(width, dtype=np.int32), -np.ones(width))
        highs.addRows(height, -np.inf * ones, ones, len(j), starts, j.astype(np.int32), rows[i, j])

    return basis_of(build, presolve="off", time_limit=max(seconds, 0.01))


def basis_of(build: "Callable[[highspy.Highs], None]", **options: str | float) -> tuple[Indices, Indices] | None:
    """The basic columns and the tight rows at which HiGHS ends, on the program that `build` gives it."""
    return None if (highs := _run(build, options)) is None else basis_in(highs)


def basis_in(highs: "highspy.Highs") -> tuple[Indices, Indices] | None:
    import highspy

    basis, basic = highs.getBasis(), highspy.HighsBasisStatus.kBasic
    columns = np.flatnonzero([status == basic for status in basis.col_status])
    tight = np.flatnonzero([status != basic for status in basis.row_status])
    return (columns, tight) if basis.valid and len(columns) == len(tight) > 0 else None
