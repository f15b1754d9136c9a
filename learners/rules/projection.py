"""Proves that lines of a program, which sort a vector w, give the point of the simplex that is nearest to w.

That point is x = max(w - t, 0), for the one level t at which it sums to 1. With its entries in descending order, every
w is t + Σ a_j v_j - Σ b_j e_j. Here v_j is uniform on the first j actions, e_j is 1 on all but those, the a_j > 0 sum
to 1, each b_j > 0, and no v has a later j than an e. Each choice of such terms is a face, on which x = Σ a_j v_j. The
lines are followed on each face as linear functions of t, a and b, and any test whose outcome the face does not fix ends
the proof.
"""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import compress, product
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from nashcheck.core.arrays import Exact, Floats
from nashcheck.core.programs.program import Line
from nashcheck.learners.rules.branching import Operand, ascending
from nashcheck.learners.rules.choices import project
from nashcheck.learners.rules.recording import Recorder

# The faces double with each action.
_MOST_ACTIONS = 7
_Lines: TypeAlias = Mapping[str, Line]


def project_on_simplex(point: ArrayLike) -> Floats:
    """The probabilities that are nearest to a vector. `prove` can read a class that updates its policy with this.

    Parameters
    ----------
    point
        A number for each action, such as a policy plus a step along the payoffs.

    Examples
    --------
    >>> project_on_simplex([1, 0.5, -1]).tolist()
    [0.75, 0.25, 0.0]
    """
    return project(np.asarray(point, float))


def unprojected(recorder: Recorder, results: Sequence[object], guard: object) -> list[Any] | None:
    """A vector of which the `results` are proved to be the projection, with the `guard` of their case always 0."""
    program, count = recorder.program(results, [guard]), len(results)
    for top in reversed(program.lines) if 1 < count <= _MOST_ACTIONS else ():
        names = _maximands(program.lines, top, count)
        if len(set(names)) == count:
            row = list(map(recorder.unknown, names))
            ranked = [each.operand for each in reversed(ascending(row, recorder))]
            if all(_projects(program.lines, names, ranked, *face) for face in _faces(count)):
                return row
    return None


def _maximands(lines: _Lines, top: Operand, count: int) -> list[Any]:
    """a, b, c, if `top` is max(max(a, b), c), as the last entry of a sorted row is."""
    if count == 1:
        return [top]
    if isinstance(top, Fraction) or top not in lines or lines[top].operation != "max":
        return []
    first, last = lines[top].operands
    return [*_maximands(lines, first, count - 1), last]


def _faces(count: int) -> Iterator[tuple[Exact, Exact, Exact]]:
    """The coefficients of t, a and b: in the number 1, and in each entry of w and of x."""
    for support in range(1, count + 1):
        for present in product((False, True), repeat=count - 1):
            sizes = [*compress(range(1, support), present), support]
            drops = list(compress(range(support, count), present[support - 1 :]))
            one = np.array([0, *[1] * len(sizes), *[0] * len(drops)], object)
            rows = [[1, *(Fraction(i < j, j) for j in sizes), *(-(i >= j) for j in drops)] for i in range(count)]
            yield one, np.array(rows), np.array(rows) * one


def _projects(lines: _Lines, names: Sequence[str], ranked: Sequence[Any], one: Exact, w: Exact, x: Exact) -> bool:
    """Each result may read the sorted row and its own entry, which is tried at every rank."""
    known = dict(zip(ranked, w, strict=True))
    try:
        return not _linear(lines, "dr0", known, one).any() and all(
            (_linear(lines, f"dz{i}", known | {name: entry}, one) == share).all()
            for i, name in enumerate(names)
            for entry, share in zip(w, x, strict=True)
        )
    except (KeyError, ArithmeticError):
        return False


def _linear(lines: _Lines, name: Operand, known: dict[Any, Exact], one: Exact) -> Exact:
    """The coefficients of a line on a face. Raises ArithmeticError or KeyError if it may not be linear there."""

    def value(word: Operand) -> Exact:
        if isinstance(word, Fraction):
            return np.asarray(word * one)
        if word not in known:
            known[word] = computed(*lines[word])
        return known[word]

    def is_positive(lead: Exact) -> bool:
        if lead[0] or lead.min() < 0 < lead.max():
            raise ArithmeticError
        return bool(lead.max() > 0)

    def computed(operation: str, words: tuple[Operand, ...]) -> Exact:
        a, b = value(words[0]), words[-1]
        match operation:
            case "":
                return a
            case "if":
                return value(words[1] if is_positive(a) else b)
            case "+" | "-":
                return a + value(b) if operation == "+" else a - value(b)
            case "max" | "min":
                return a if is_positive(a - value(b)) == (operation == "max") else value(b)
            case "*" | "/" if isinstance(b, Fraction):
                return np.asarray(a * (b if operation == "*" else 1 / b))
            case "*" if isinstance(words[0], Fraction):
                return np.asarray(words[0] * value(b))
            case "log" if (a == one).all():
                return 0 * one
        raise ArithmeticError

    return value(name)
