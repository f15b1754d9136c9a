"""Quadratic Lyapunov functions of a linearisation: found by a semidefinite program, and proved in rationals."""

import warnings
from typing import Any

import numpy as np
import sympy
from flint import fmpq, fmpq_mat

from nashcheck.core.errors import InputError


def _alternating_coefficients(symmetric: Any) -> list[Any]:
    """The sums of the principal minors. All are positive exactly when the matrix is positive definite."""
    if not all(entry.is_Rational for entry in symmetric):
        return [-1]
    matrix = fmpq_mat(*symmetric.shape, [fmpq(-entry.p, entry.q) for entry in symmetric])
    return list(matrix.charpoly().coeffs())


def is_positive_semidefinite(symmetric: Any) -> bool:
    return all(coefficient >= 0 for coefficient in _alternating_coefficients(symmetric))


def proves_stability(jacobian: Any, form: Any) -> bool:
    """Whether P and -(AᵀP + PA) are both positive definite."""
    matrices = (form, -(jacobian.T * form + form * jacobian))
    return form == form.T and all(c > 0 for matrix in matrices for c in _alternating_coefficients(matrix))


def quadratic_lyapunov(jacobian: Any) -> Any:
    """A rational matrix P for which V(y) = yᵀPy falls along dy/dt = Ay, or None if none was found.

    For a `RestPoint.jacobian`, V then also falls along the flow itself near that point, within its face.

    >>> quadratic_lyapunov(sympy.Matrix([[0, 1], [-1, 0]])) is None
    True
    """
    import cvxpy

    jacobian = sympy.Matrix(jacobian if jacobian is not None else [])
    if not (len(jacobian) and jacobian.is_square and all(entry.is_Rational for entry in jacobian)):
        raise InputError("a quadratic Lyapunov function needs a square Jacobian of rationals. Set every parameter.")
    size = max(map(abs, jacobian)) or 1
    a, identity = np.array(jacobian / size, dtype=float), np.eye(jacobian.rows)
    form, margin = cvxpy.Variable(a.shape, symmetric=True), cvxpy.Variable()
    constraints = [form << identity, form >> margin * identity, a.T @ form + form @ a << -margin * identity]
    try:
        with warnings.catch_warnings(action="ignore"):  # An inaccurate solution is still only a candidate.
            cvxpy.Problem(cvxpy.Maximize(margin), constraints).solve(solver=cvxpy.CLARABEL)
    except cvxpy.SolverError:
        return None
    for digits in range(1, 13) if form.value is not None else ():
        rounded = sympy.Matrix(np.round((form.value + form.value.T) / 2 * 10**digits).astype(int)) / 10**digits
        if proves_stability(jacobian, rounded):
            return rounded
    return None
