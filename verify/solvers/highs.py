"""HiGHS, whose answers are only ever candidates. Where it fails there is no candidate, whatever the cause."""

from typing import TYPE_CHECKING

import numpy as np

from nashcheck.core.arrays import Floats, Indices

if TYPE_CHECKING:
    import cvxpy

# The tightest that HiGHS takes. With its default of 1e-7, it stops at more bases that the exact checks reject.
TIGHT = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}


def solved(problem: "cvxpy.Problem", **options: object) -> bool:
    """Whether the problem's variables and constraints were given values that HiGHS takes for optimal."""
    try:
        problem.solve(solver="HIGHS", **options)
    except Exception:  # cvxpy has no one type for these: a status that it does not know is a ValueError.
        return False
    return bool(problem.status == "optimal")


def final_basis(worth: Floats, rows: Floats) -> tuple[Indices, Indices] | None:
    """The basic columns and the tight rows of: maximise worth·x over x ≥ 0, rows[0]·x = 1 and rows[1:]·x ≥ 0."""
    import highspy
    from scipy.sparse import csr_array

    highs = highspy.Highs()  # type: ignore[no-untyped-call]
    sparse, first = csr_array(rows), np.arange(len(rows)) == 0
    for name, value in {"output_flag": False, **TIGHT}.items():
        highs.setOptionValue(name, value)
    try:
        highs.addVars(len(worth), np.zeros(len(worth)), np.full(len(worth), np.inf))
        highs.changeColsCost(len(worth), np.arange(len(worth), dtype=np.int32), -worth)
        low, high = np.where(first, 1.0, 0.0), np.where(first, 1.0, np.inf)
        highs.addRows(len(rows), low, high, sparse.nnz, sparse.indptr[:-1], sparse.indices, sparse.data)
        highs.run()
    except Exception:
        return None
    basis, basic = highs.getBasis(), highspy.HighsBasisStatus.kBasic
    columns = np.flatnonzero([status == basic for status in basis.col_status])
    tight = np.flatnonzero([status != basic for status in basis.row_status])
    return (columns, tight) if basis.valid and len(columns) == len(tight) else None
