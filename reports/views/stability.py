"""The result of `stability`."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import astuple, replace
from functools import partial

import sympy

from nashcheck.core.programs.symbols import symbols_in
from nashcheck.core.words import Cell, count, filled, joined, number, significant, tally
from nashcheck.games.formats.json.text import Json, JsonObject
from nashcheck.reports.document import Block, Document, Formula, Section, Table, plot, tone
from nashcheck.reports.mathematics import latex
from nashcheck.reports.phrases import learner_arguments, limited, reproduction, title
from nashcheck.reports.views import bifurcations as bifurcations_view
from nashcheck.reports.views import game as game_view
from nashcheck.reports.views.rest_points import eigenvalue_table, formula_tables, labelled, verdict_of
from nashcheck.verify.algebra.hurwitz import S
from nashcheck.verify.dynamics.flows.system import System
from nashcheck.verify.dynamics.rest_points.local import RestPoint
from nashcheck.verify.dynamics.result import Stability, place, plain
from nashcheck.verify.dynamics.theorems.global_result import Theorem

_BASES = {
    "proved": "The verdict is proved: the checker accepted it.",
    "derived": "The verdict is derived by exact mathematics that no checker saw.",
}
_DETAILED, _MOST_PORTRAITS, _ORBITS = 4, 3, 3
# With more, sympy takes nearly as long to sort the terms of the formulas in JSON as it took to find them.
_MOST_SORTED_SYMBOLS = 8
# With more, a picture of two of them would say more about the values chosen for the rest.
_MOST_REGION_SYMBOLS = 4


def _formula(expression: sympy.Basic) -> Formula:
    names = {s: r"\varepsilon" for s in expression.free_symbols if s.name == "temperature"}
    return Formula(latex(expression, names), plain(expression))


def points_table(result: Stability) -> Table:
    rows = (
        [number(i + 1), place(p.profile, result.one_population), _nash(p), p.verdict, _basis(p), p.kind or "", p.reason]
        for i, p in enumerate(result.points)
    )
    headings = ["#", "rest point", "Nash", "verdict", "basis", "kind", "why"]
    if any(point.step_bound for point in result.points):
        headings += ["largest step"]
        bounds = (Cell(significant(p.step_bound, 6), p.step_bound) if p.step_bound else "" for p in result.points)
        rows = ([*row, bound] for row, bound in zip(rows, bounds, strict=True))
    return replace(limited(headings, rows, len(result.points), "rest_points"), prose=headings.index("why"))


def _basis(point: RestPoint) -> str:
    return "" if point.verdict == "undecided" else point.basis


def _nash(point: RestPoint) -> str:
    return {True: "yes", False: "no", None: "unknown"}[point.is_nash]


def update_text(result: Stability, point: RestPoint) -> list[Block]:
    if (update := point.update) is None or not update.stepped:
        return []
    largest = update.largest_step
    text = "" if largest is None else f"The update is locally stable for constant steps below {significant(largest)}. "
    if result.step and not result.step.power:
        needed = update.steps_per_digit(float(result.step.scale))
        pace = "does not shrink" if math.isinf(needed) else f"shrinks tenfold every {needed:,.0f} steps"
        text += f"With a step of {result.step}, the error {pace}."
    return [text.strip()] if text else []


def _conserved(point: RestPoint) -> list[Block]:
    if point.conserved is None:
        return []
    return ["This is conserved, where xk_a is player k's probability of action a:", _formula(point.conserved)]


def _details(result: Stability, point: RestPoint) -> list[Block]:
    blocks, stepped = _conserved(point), result.system is not None and bool(result.system.step)
    whose = "flow's " * stepped
    if point.verdict == "conditional":
        when = "when, with the bound rounded down:" if point.has_rounded_condition else "exactly when:"
        exact = f"Every eigenvalue has a negative real part {when}"
        exact = f"Every multiplier lies inside the unit circle {when}" if stepped else exact
        blocks.append("It is asymptotically stable when:" if point.only_sufficient else exact)
        blocks += map(_formula, sympy.And.make_args(point.condition))
    if point.polynomial is not None:
        rounded = ", with rounded coefficients" * (point.radius is not None)
        named = f" in {point.variable}" * (point.variable != S)
        blocks.append(f"The {whose}characteristic polynomial{named} on the tangent space{rounded} is the product of:")
        blocks += map(_formula, sympy.Mul.make_args(point.polynomial))
        blocks += ["A root λ gives the update the multiplier 1 + step·λ, unless it is a rate of invasion."] * stepped
    if point.invasion_rates:
        blocks.append(
            filled("Unplayed actions invade at the rates {}.", joined(", ", map(plain, point.invasion_rates)))
        )
    if point.eigenvalues:
        counted = " Roots left of, on and right of the imaginary axis: {}, {}, {}."
        roots = counted.format(*point.roots) if point.roots else ""
        roots = "" if point.on_last_digits else roots
        blocks.append(f"The {whose}spectral abscissa is {significant(point.abscissa or 0, 6)}.{roots}")
    return blocks + update_text(result, point) + [_BASES[point.basis]] * (point.verdict != "undecided")


def global_blocks(result: Stability) -> list[Block]:
    blocks: list[Block] = []
    if question := result.rest_points_are_nash:
        answer = {True: "Yes", False: "No", None: "Undecided"}[question.answer]
        where = place(question.profile, result.one_population)
        if result.is_in_formulas and question.game is result.game and set(sympy.flatten(question.profile)) == {0, 1}:
            where = result.name(RestPoint(profile=question.profile)) or where
        example = "" if question.profile is None else filled(" The counterexample is {}.", where)
        blocks.append(filled("Are the rest points Nash equilibria? {}. {}{}", answer, question.reason, example))
    if result.classification:
        blocks.append(result.classification.reason)
    if theorem := result.theorem:
        blocks.append(f"{theorem.statement} Checked: {'; '.join(theorem.hypotheses)}.")
        function, derivative, text, legend = astuple(theorem.identity)
        blocks += [Formula(f"{theorem.letter}={function}", text and f"{theorem.letter} = {text}")] * bool(function)
        blocks += [Formula(rf"\dot{{V}}={derivative}", "")] * bool(derivative) + [legend] * bool(legend)
    if (found := result.global_result).function is not None:
        key = "x1_2 is population 1's second probability"
        blocks.append(filled("{} The search found {}, in which {}:", found.reason, found.letter, key))
        blocks.append(_formula(sympy.Eq(sympy.Symbol(found.letter), found.function, evaluate=False)))
    for basin in found.basins:
        where = place(basin.point.profile, result.one_population)
        blocks.append(filled("A basin of {} is proved: {}.", where, basin.extent))
    if result.step_conditions:
        blocks.append(f"For the step {result.step}, {result.step_conditions.reason}")
    return blocks


def figures(result: Stability) -> list[Block]:
    system, point = result.system, result.points[0]
    if system is None or point.profile is None:
        return []
    blocks: list[Block] = []
    if result.region is not None and len(symbols := symbols_in([result.region])) <= _MOST_REGION_SYMBOLS:
        chosen = {name: float(v) for name, v in system.populations[0].values.items() if v.is_Rational and v > 0}
        values = {symbol: chosen.get(symbol.name, 1.0) for symbol in symbols}
        marked = all(symbol.name in chosen for symbol in symbols[:2])
        rest = "".join(f", at {symbol} = {significant(values[symbol], 6)}" for symbol in symbols[2:])
        cross = " The cross marks your parameters." * marked
        which = f"The rest point {result.name(point)}" if result.is_in_formulas else "The first rest point"
        caption = f"{which} is stable in the green region{rest}.{cross}"
        blocks.append(plot("stability.region", caption, result.region, symbols[:2], values, marked))
    if point.eigenvalues:
        blocks.append(plot("stability.spectrum", "The flow's eigenvalues at the first rest point.", point.eigenvalues))
    if isinstance(system, System) and not symbols_in(system.tables.flat):
        blocks.append(_portrait(result, system))
    return blocks


def _portrait(result: Stability, system: System) -> Block:
    ones, counts = dict.fromkeys(system.free_symbols, 1.0), [own.count for own in system.populations]
    unset = f", with {', '.join(map(str, ones))} set to 1" * bool(ones)
    if system.free_symbols == [system.step] and (bound := result.points[0].step_bound):
        ones, unset = {system.step: bound / 2}, f", with half the largest step, {significant(bound / 2, 3)}"
    duration = 100 / (max(map(abs, result.points[0].eigenvalues or [0])) or 1)
    cut, is_slice = "held", len(counts) > 1 and counts != [2, 2]
    if is_slice and len(set(counts)) == 1:
        # Against a fully mixed equilibrium every action earns the same, so holding the others there shows nothing.
        mixed = 0 not in sympy.flatten(result.points[0].profile)
        cut = "alike" if result.game.is_symmetric else "tied" if mixed else "held"
    # A field of arrows is true only if a point of the picture is a whole state, and the flow keeps to the picture.
    has_memory = system.populations[0].has_memory
    arrows = not (has_memory or system.step) and (cut == "alike" or not is_slice)
    subject = "update" if system.step else "flow"
    memory = ["The memory is not shown, so orbits can cross. It starts at the policy."] * has_memory
    has_line = 2 in counts and counts != [2, 2]
    if len(counts) > _MOST_PORTRAITS or not set(counts) <= {2, 3} or (has_line and not arrows):
        shown = f"Orbits of the {subject}{unset}: three from their starts (○) on a simplex, or one against time."
        return plot("stability.orbits", " ".join([shown, *memory]), result, ones, duration)
    words = [f"The phase portrait: orbits of the {subject}{unset}, and the rest points by type.", *memory]
    if is_slice and arrows:
        words.append(
            "The grey orbits are those on which all play alike. Every rest point is projected onto each panel."
        )
    elif is_slice:
        words.append("Each panel shows one population's part of the same orbits and rest points.")
    if result.global_result.basins:
        others = "stay at" if cut == "held" else "are moved alike from"
        words += [f"Each basin is cut where the other populations {others} its rest point."] * is_slice
        words += ["A basin is shown with the memory as at its rest point."] * has_memory
        words.append("A small basin may be hidden by its mark.")
    orbits = int(is_slice) if arrows else _ORBITS
    return plot("portrait.portrait", " ".join(words), result, ones, duration, cut, arrows, orbits)


def _point_sections(result: Stability) -> list[Section]:
    points = result.points
    sections = [Section("Rest points", [points_table(result)], in_terminal=len(points) > 1)]
    if result.name(points[0]) and any(point.spectrum for point in points):
        sections.append(Section("Eigenvalues", lambda: [eigenvalue_table(result, "eigenvalues")], in_terminal=False))
    for index, point in enumerate(points[:_DETAILED]):
        if details := _details(result, point):
            sections.append(Section(f"Rest point {index + 1}", details, in_terminal=index == 0))
    return sections


def _formula_sections(result: Stability) -> list[Section]:
    """A point has a section of its own only for what the tables cannot show."""
    sections = [Section("Rest points", [eigenvalue_table(result, "rest_points"), *formula_tables(result)])]
    for label, point in labelled(result):
        if point.conserved is not None:
            sections.append(Section(f"Rest point {label}", _conserved(point), in_terminal=False))
        elif point.polynomial is not None and (point.spectrum is None or point.spectrum.missing):
            sections.append(Section(f"Rest point {label}", partial(_details, result, point), in_terminal=False))
    return sections[: 1 + _DETAILED]


def document(result: Stability) -> Document:
    if result.diagram:
        return bifurcations_view.document(result, result.diagram)
    game, points = result.game, result.points
    sections = _formula_sections(result) if result.is_in_formulas else _point_sections(result)
    sections.append(Section("Global results", global_blocks(result)))
    sections.append(Section("Pictures", lambda: figures(result), in_terminal=False))
    arguments = learner_arguments(result.learner, result.settings, one_population=result.one_population)
    arguments += ["--update"] * (result.subject == "update" and "step" not in result.settings)
    sections += [game_view.section(game), reproduction("stability", game, arguments)]
    heading = f"Stability of {result.learner} on {title(game)}"
    first, verdicts = points[0].verdict, Counter(map(verdict_of, points))
    finding = first if len(points) == 1 else f"{count(len(points), 'rest point')} ({tally(verdicts.items())})"
    colour = tone(first) if len(verdicts) == 1 else "open"
    return Document(heading, finding, colour, result.reason, sections, [*game.notes, *result.notes])


def _texts(value: object) -> Json:
    if isinstance(value, Mapping):
        return {key: _texts(member) for key, member in value.items()}
    if isinstance(value, sympy.Basic) and len(value.free_symbols) > _MOST_SORTED_SYMBOLS:
        return str(sympy.sstr(value, order="none"))
    return list(map(_texts, value)) if isinstance(value, tuple) else None if value is None else str(value)


def point_json(point: RestPoint) -> JsonObject:
    spectrum = point.spectrum
    is_whole = spectrum is not None and not spectrum.missing
    return {
        "eigenvalues": _texts(spectrum.eigenvalues) if spectrum and is_whole else None,
        "signs": list(spectrum.signs) if spectrum and is_whole else None,
        "determinant": _texts(spectrum and spectrum.determinant),
        "trace": _texts(spectrum and spectrum.trace),
        **{name: _texts(getattr(point, name)) for name in ("profile", "verdict", "polynomial", "condition", "reason")},
        "exists": _texts(point.exists),
        "nash_where": _texts(point.nash_where),
        "conserved": _texts(point.conserved),
        "only_sufficient": point.only_sufficient,
        "basis": point.basis,
        "kind": point.kind,
        "is_nash": point.is_nash,
        "radius": point.radius,
        "invasion_rates": _texts(point.invasion_rates),
        "abscissa": point.abscissa if point.eigenvalues else None,
        "largest_step": point.update.largest_step if point.update and point.update.stepped else point.step_bound,
    }


def _global_json(result: Stability) -> JsonObject:
    found = result.global_result
    return {
        **{name: _texts(getattr(found, name)) for name in ("verdict", "basis", "reason", "condition", "function")},
        "basins": [
            {"profile": _texts(basin.point.profile), "radius": basin.radius, "form": list(map(list, basin.form))}
            for basin in found.basins
        ],
    }


def _theorem_json(theorem: Theorem) -> JsonObject:
    return {
        "statement": theorem.statement,
        "hypotheses": list(theorem.hypotheses),
        "function": theorem.identity.function,
    }


def json(result: Stability) -> JsonObject:
    question, kind, theorem = result.rest_points_are_nash, result.classification, result.theorem
    return {
        "subject": result.subject,
        "points": [{"name": result.name(point), **point_json(point)} for point in result.points],
        "points_complete": result.points_complete,
        "borders": _texts(result.borders),
        **(bifurcations_view.json(result.diagram) if result.diagram else {"vary": None, "bifurcations": []}),
        "rest_points_are_nash": question.answer if question else None,
        "counterexample": _texts(question.profile) if question else None,
        "classification": {**vars(kind), "mu": str(kind.mu), "weights": list(kind.weights)} if kind else None,
        "theorem": _theorem_json(theorem) if theorem else None,
        "global": _global_json(result),
        "notes": [*result.game.notes, *result.notes],
    }
