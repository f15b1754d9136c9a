"""The table of an evolutionary-game paper: each rest point's eigenvalues, their signs, and when it is stable."""

from collections.abc import Iterator
from dataclasses import replace

import sympy

from nashcheck.core.words import Cell, count, joined, number, phrase
from nashcheck.reports.document import Table, TableName
from nashcheck.reports.phrases import limited
from nashcheck.verify.dynamics.rest_points.local import RestPoint
from nashcheck.verify.dynamics.rest_points.spectrum import Spectrum
from nashcheck.verify.dynamics.result import Stability, plain
from nashcheck.verify.equilibria.parametric.indifference import share

_SIGNS = {1: "+", -1: "−", 0: "0", None: "?"}
# In symbols and operations. A formula with more is shown by the point's probabilities or determinant, if it can be.
_LONGEST = 28
# A root cannot be broken across lines, so less of it fits a column.
_LONGEST_ROOT = 18
_DETERMINANT, _TRACE = sympy.symbols("det trace")


def labelled(result: Stability) -> list[tuple[str, RestPoint]]:
    """E1, E2 and so on, from the corners to the interior. In numbers, the points keep their order and their numbers."""
    if not result.is_in_formulas:
        return [(number(index + 1), point) for index, point in enumerate(result.points)]

    def position(point: RestPoint) -> tuple[int, list[bool]]:
        unplayed = [p == 0 for p in sympy.flatten(point.profile)]
        return -sum(unplayed), unplayed

    return [(f"E{index + 1}", point) for index, point in enumerate(sorted(result.points, key=position))]


def verdict_of(point: RestPoint) -> str:
    return "not attracting" if point.verdict == "undecided" and point.never_attracts else point.verdict


def eigenvalue_table(result: Stability, name: TableName) -> Table:
    def row(label: str, point: RestPoint) -> list[str]:
        signs = [*point.spectrum.signs, *[None] * point.spectrum.missing] if point.spectrum else []
        kind = "centre" if point.conserved is not None else point.unstable_kind
        cells = [label, _name(result, point), _eigenvalues(point), " ".join(map(_SIGNS.__getitem__, signs))]
        return [*cells, kind or verdict_of(point), *[_stable_when(point)] * is_symbolic]

    is_symbolic = result.system is not None and bool(result.system.free_symbols)
    header = ["#", "rest point", "eigenvalues", "signs", "verdict", *["stable when"] * is_symbolic]
    caption = "Signs are those of the real parts" + " of the flow's eigenvalues" * (result.subject == "update")
    if is_symbolic:
        caption += "; ? is not decided by the assumptions. Stable means asymptotically stable, where the point exists"
        caption += ". All is derived by exact mathematics that no checker saw"
    table = limited(header, (row(*pair) for pair in labelled(result)), len(result.points), name, caption)
    return replace(table, caption=table.caption.removesuffix(".") + ".", is_answer=True)


def formula_tables(result: Stability) -> list[Table]:
    """Where each point is, and where it exists. A corner that always rests has nothing here."""
    rows = [
        [label * (not index), *fact]
        for label, point in labelled(result)
        for index, fact in enumerate(_facts(result, point))
    ]
    return [replace(limited(["#", "what", "formula"], rows, len(rows), "formulas"), is_answer=True)] if rows else []


def _facts(result: Stability, point: RestPoint) -> Iterator[tuple[str, str]]:
    assert result.system is not None
    assert point.profile is not None
    game, strategies = result.game, result.system.strategies(point.profile)
    is_mixed = not _is_corner(point)
    for k, (player, decision, x) in enumerate(zip(game.players, game.layout.points, strategies, strict=False)):
        played = [a for a, p in enumerate(x) if p != 0]
        for a in played if len(played) > 2 else played[:-1]:
            whose = f"{player}: " * (len(strategies) > 1) + decision.actions[a]
            yield whose, phrase(x[a], plain(share(k, a)), " = ", plain(x[a]))
    if is_bounded := point.exists not in (None, sympy.true):
        yield "exists when", _conjunction(point.exists, " and ")
    if is_mixed and point.is_nash is None and point.nash_where is not None:
        yield "Nash when", _conjunction(point.nash_where, " and ", point)
    elif is_mixed or is_bounded:
        yield "Nash", {True: "yes", False: "no", None: "not decided"}[point.is_nash]
    if point.spectrum and point.spectrum.determinant is not None and _dimension(point) > 1:
        within = " in its face" * (0 in sympy.flatten(point.profile))
        yield f"determinant{within}", plain(point.spectrum.determinant)
        yield f"trace{within}", plain(point.spectrum.trace)
    if verdict_of(point) in ("undecided", "neutral") or point.only_sufficient:
        yield "why", point.reason


def _name(result: Stability, point: RestPoint) -> str:
    """A mixed point has a line for each population, which leaves the room to its formulas."""
    name = result.name(point) or ""
    return name if _is_corner(point) else joined(phrase(None, ",", "\n"), name.split(", "), name)


def _is_corner(point: RestPoint) -> bool:
    return set(sympy.flatten(point.profile or ())) <= {0, 1}


def _is_long(formula: sympy.Basic, most: int = _LONGEST) -> bool:
    return any(index > most for index, _ in enumerate(sympy.preorder_traversal(formula)))


def _short(formula: sympy.Basic, point: RestPoint) -> str:
    return plain(formula.xreplace({gain: short for gain, short in point.in_shares.items() if _is_long(gain)}))


def _eigenvalues(point: RestPoint) -> str:
    """A line for each, or for a pair. The cell's value has them all in full."""
    if (spectrum := point.spectrum) is None:
        return joined("\n", map(_rounded, point.eigenvalues or ()), point.eigenvalues)
    values, pair = spectrum.eigenvalues, _pair(point, spectrum)
    named = [("1,2", pair)] * bool(pair)
    named += [(str(i + 1), _short(value, point)) for i, value in enumerate(values) if i > 1 or not pair]
    lines = [phrase(None, Cell(f"λ{name}", sympy.Symbol(f"lambda_{name}")), " = ", text) for name, text in named]
    lines += [f"{count(spectrum.missing, 'root')} with no short formula"] * bool(spectrum.missing)
    return joined("\n", lines, values)


def _pair(point: RestPoint, spectrum: Spectrum) -> str:
    """The two roots of a quadratic within a plane face, where it is shorter to give them together."""
    first = spectrum.eigenvalues[0] if spectrum.eigenvalues else sympy.S.Zero
    if _dimension(point) != 2 or all(power.exp.is_Integer for power in first.atoms(sympy.Pow)):
        return ""
    if spectrum.trace != 0:
        root = plain(sympy.sqrt(_TRACE**2 / 4 - _DETERMINANT))
        return phrase(None, plain(_TRACE / 2), " ± ", root) if _is_long(first) else ""
    short = sympy.I * sympy.sqrt(_DETERMINANT) if first.has(sympy.I) else sympy.sqrt(-_DETERMINANT)
    return phrase(None, "±", plain(short if _is_long(first, _LONGEST_ROOT) else first))


def _dimension(point: RestPoint) -> int:
    """Of the Jacobian within its face."""
    return 0 if point.jacobian is None else int(point.jacobian.rows)


def _rounded(value: complex) -> str:
    imaginary = [" + " if value.imag > 0 else " − ", number(abs(value.imag)), "i"] if value.imag else []
    return phrase(value, "≈", number(value.real), *imaginary)


def _stable_when(point: RestPoint) -> str:
    if point.verdict == "conditional":
        return _conjunction(point.condition, phrase(None, "\n", "and "))
    return {"stable": "always", "undecided": "not decided"}.get(verdict_of(point), "never")


def _conjunction(condition: sympy.Basic, separator: str, point: RestPoint | None = None) -> str:
    parts = sorted(sympy.And.make_args(condition), key=sympy.default_sort_key)
    texts = ((part, _short(part, point) if point else plain(part)) for part in parts)
    shown = (phrase(p, "(", text, ")") if isinstance(p, sympy.Or) and parts[1:] else text for p, text in texts)
    return joined(separator, shown, condition)
