"""Whether a matrix of balls is positive definite."""

from flint import arb_mat


def is_positive_definite(matrix: arb_mat) -> bool:
    """Proved for the symmetric part of every matrix within the balls, by the pivots of Gaussian elimination."""
    rows = (matrix + matrix.transpose()).tolist()
    while True:
        (pivot, *top), *others = rows
        if not (pivot > 0 and others):
            return bool(pivot > 0)
        rows = (arb_mat([row[1:] for row in others]) - arb_mat([[v / pivot] for v in top]) * arb_mat([top])).tolist()
