"""Quadratic Lyapunov functions of a linearisation: found from Lyapunov's equation, and proved in rationals."""

from fractions import Fraction

import numpy as np
import sympy
from scipy.linalg import solve_continuous_lyapunov

from nashcheck.core.errors import InputError
from nashcheck.core.process_state import ignoring_warnings
from nashcheck.verify.certificates.plain.laurent import is_semidefinite


def is_positive_semidefinite(symmetric: sympy.Matrix) -> bool:
    is_rational = all(entry.is_Rational for entry in symmetric)
    return is_rational and is_semidefinite([list(map(Fraction, row)) for row in symmetric.tolist()])


def proves_stability(jacobian: sympy.Matrix, form: sympy.Matrix) -> bool:
    """Whether P and -(AᵀP + PA) are both positive definite."""
    matrices = (form, -(jacobian.T * form + form * jacobian))
    return form == form.T and all(is_positive_semidefinite(m) and m.to_DM().rank() == m.rows for m in matrices)


def quadratic_lyapunov(jacobian: sympy.Matrix | None) -> sympy.Matrix | None:
    """Finds a quadratic Lyapunov function V(y) = yᵀPy of dy/dt = Ay, and proves in rationals that it falls.

    Parameters
    ----------
    jacobian
        The square matrix A, of rationals. For a `RestPoint.jacobian`, V also falls along the flow itself near that
        point, within its face.

    Returns
    -------
    sympy.Matrix or None
        The rational matrix P, or None if none was found.

    Examples
    --------
    >>> quadratic_lyapunov(sympy.Matrix([[-1, 1], [-1, 0]])).is_positive_definite
    True
    >>> quadratic_lyapunov(sympy.Matrix([[0, 1], [-1, 0]])) is None
    True
    """
    jacobian = sympy.Matrix(jacobian if jacobian is not None else [])
    if not (len(jacobian) and jacobian.is_square and all(entry.is_Rational for entry in jacobian)):
        raise InputError("a quadratic Lyapunov function needs a square Jacobian of rationals. Set every parameter.")
    size = max(map(abs, jacobian)) or 1
    with ignoring_warnings():  # An inaccurate solution is still only a candidate.
        form = solve_continuous_lyapunov(np.array(jacobian.T / size, float), -np.eye(jacobian.rows))
        form = np.nan_to_num((form + form.T) / abs(form + form.T).max())
    for digits in range(1, 17):
        rounded = sympy.Matrix(np.round(form * 10**digits).astype(int)) / 10**digits
        if proves_stability(jacobian, rounded):
            return rounded
    return None
