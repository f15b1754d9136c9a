"""The result of `stability` when a parameter varies."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np
import sympy

from nashcheck.core.arrays import Floats
from nashcheck.core.words import Cell, count, number, phrase, significant
from nashcheck.games.formats.json.text import Json, JsonObject
from nashcheck.reports.document import Block, Document, Section, plot
from nashcheck.reports.phrases import learner_arguments, limited, reproduction, title
from nashcheck.reports.views import game as game_view
from nashcheck.verify.dynamics.bifurcations.diagram import Bifurcation, Branch, Diagram, Orbits
from nashcheck.verify.dynamics.rest_points.formulas import name_of
from nashcheck.verify.dynamics.result import Stability

_BASES = {True: "proved", False: "traced"}
_CAPTION = (
    "Branches of rest points, traced in floats. Those at 0 or 1 are drawn side by side, just outside. Lines are "
    "solid where stable, dashed where unstable, and dotted where the "
    "eigenvalues do not decide. A filled mark is a bifurcation whose location is proved; a hollow one is only traced."
)


def _row(point: Bifurcation) -> list[str]:
    value = significant(point.value, 10) if point.place_proved else f"≈{significant(point.value, 5)}"
    value = "0" if point.at[0] <= 0 <= point.at[1] and point.place_proved else value
    where = " ".join(f"({', '.join(f'{p:.4g}' for p in x)})" for x in point.policies)
    cells = Cell(value, point.value), phrase(tuple(map(tuple, point.policies)), where)
    return [point.kind, *cells, _BASES[point.place_proved], _BASES[point.kind_proved], point.reason]


def _stretches(branch: Branch) -> str:
    runs = groupby(zip(branch.behaviours, branch.values, strict=True), key=lambda pair: pair[0])
    stretches = [(behaviour, [value for _, value in run]) for behaviour, run in runs]
    return "; ".join(
        f"{behaviour} from {significant(min(values), 3)} to {significant(max(values), 3)}"
        for behaviour, values in stretches
    )


def _name(diagram: Diagram, branch: Branch) -> str:
    """By the actions that are played somewhere along it."""
    played = np.split(branch.policies.any(axis=0), np.cumsum(list(map(len, diagram.labels)))[:-1])
    return name_of(diagram.labels, [list(np.flatnonzero(own)) for own in played])


def _orbit_blocks(diagram: Diagram, orbits: Orbits, players: Sequence[str]) -> list[Block]:
    def cell(value: float) -> Cell:
        return Cell("overflows", None) if math.isnan(value) else Cell(significant(value, 6), float(value))

    name, values, shown = diagram.span.name, orbits.values, orbits.policies.shape[1]
    caption = (
        f"Observed in floats, and not proved: {shown} steps of one orbit at each value, after more than "
        f"{orbits.transient:,}, and its largest Lyapunov exponent. A positive exponent suggests chaos. It is "
        "measured in the scores, so it is at least 0 where a softmax heads for a face. Another start "
        "may end elsewhere, and small steps may not have settled. Nothing is drawn where the scores overflow. "
        "Vertical lines mark the bifurcations."
    )
    who = [f"{player}: " * (len(diagram.labels) > 1) for player in players[: len(diagram.labels)]]
    actions = [whose + action for whose, labels in zip(who, diagram.labels, strict=True) for action in labels]
    points = (list(map(cell, [value, *x])) for value, xs in zip(values, orbits.policies, strict=True) for x in xs)
    exponents = (list(map(cell, pair)) for pair in zip(values, orbits.exponents, strict=True))
    return [
        plot("bifurcations.orbits", caption, diagram, players),
        limited([name, "Lyapunov exponent"], exponents, len(values), "exponents", "Observed exponents"),
        limited([name, *actions], points, shown * len(values), "orbits", "Observed policies"),
    ]


def document(result: Stability, diagram: Diagram) -> Document:
    game, points, name = result.game, diagram.bifurcations, diagram.span.name
    sections = []
    if points:
        header = ["bifurcation", Cell(name, sympy.Symbol(name)), "near", "location", "kind", "what happens"]
        table = limited(header, map(_row, points), len(points), "bifurcations")
        sections.append(Section("Bifurcations", [replace(table, prose=header.index("what happens"))]))
    if branches := diagram.branches:
        rows = [[number(i + 1), _name(diagram, branch), _stretches(branch)] for i, branch in enumerate(branches)]
        blocks: list[Block] = [
            plot("bifurcations.diagram", _CAPTION, diagram, game.players, [f"{i}: {own}" for i, own, _ in rows]),
            limited(["#", "actions", f"{name}, roughly"], rows, len(branches), "branches"),
        ]
        sections.append(Section("Branches", blocks, in_terminal=False))
    if orbits := diagram.orbits:
        sections.append(
            Section("Orbits, as observed", lambda: _orbit_blocks(diagram, orbits, game.players), in_terminal=False)
        )
    arguments = learner_arguments(result.learner, result.settings, one_population=result.one_population)
    sections += [game_view.section(game), reproduction("stability", game, [*arguments, "--vary", str(diagram.span)])]
    heading, finding = f"Stability of {result.learner} on {title(game)}", count(len(points), "bifurcation")
    finding, notes = finding if branches else "undecided", [*game.notes, *result.notes]
    return Document(heading, finding, "good" if result.holds else "open", result.reason, sections, notes)


def _finite(numbers: Floats) -> Json:
    return np.where(np.isfinite(numbers), numbers.astype(object), np.array(None)).tolist()  # type: ignore[no-any-return]


def _orbits_json(orbits: Orbits) -> JsonObject:
    numbers = {name: _finite(getattr(orbits, name)) for name in ("values", "policies", "exponents")}
    return {"basis": "observed", "transient": orbits.transient, **numbers}


def json(diagram: Diagram) -> JsonObject:
    return {
        "vary": {"name": diagram.span.name, "low": str(diagram.span.low), "high": str(diagram.span.high)},
        "bifurcations": [
            {**vars(point), "at": list(point.at), "policies": list(map(list, point.policies))}
            for point in diagram.bifurcations
        ],
        "branches": [
            {"values": b.values.tolist(), "policies": b.policies.tolist(), "behaviours": list(b.behaviours)}
            for b in diagram.branches
        ],
        "branches_complete": False,
        "orbits": _orbits_json(diagram.orbits) if diagram.orbits else None,
    }
