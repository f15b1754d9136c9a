"""The result of `verify` with several learners."""

from dataclasses import replace
from statistics import median
from typing import Any

from nashcheck.core.words import number
from nashcheck.reports.document import Block, Document, Section, Table, tone
from nashcheck.reports.figures import plot
from nashcheck.reports.phrases import reproduction, title
from nashcheck.reports.views import game as game_view
from nashcheck.reports.views import solution as solution_view
from nashcheck.reports.views import verification as single
from nashcheck.verify.convergence.verdicts import GAP_NAMES
from nashcheck.verify.studies.verification import Comparison


def document(comparison: Comparison) -> Document:
    results = comparison.results
    game, names = results[0].game, [result.experiment.learner.name for result in results]
    rows = [
        [
            name,
            r.verdict,
            r.basis,
            number(median(run.last_gap(r.gap) for run in r.runs)),
            number(r.worst.last_gap(r.gap)),
            f"{r.steps:,}",
        ]
        for name, r in zip(names, results, strict=True)
    ]
    which = f" {GAP_NAMES[results[0].gap]}" * game.has_many_starts
    header = ["learner", "verdict", "basis", f"median NashConv{which}", "of the worst run", "steps"]
    overview: list[Block] = [
        Table(header, rows, verdicts=True),
        plot("nash_conv.compared_nash_conv", "Median NashConv, with bands from the best run to the worst.", results),
    ]
    sections = [Section("Side by side", [*overview, *single.standings(results)])]
    sections += [game_view.section(game), solution_view.section(results[0].solution)]
    for name, result in zip(names, results, strict=True):
        blocks = [result.reason, *single.observations(result), *single.figures(result)]
        sections.append(Section(f"{name}: {result.verdict}", blocks, in_terminal=False))
        sections += [replace(section, in_terminal=False) for section in single.proved(result)]
        commands = reproduction("verify", game, single.arguments(result), single.seeds(result))
        sections.append(replace(commands, title=f"Reproduce {name}"))
    good = sum(result.holds for result in results)
    finding = f"{good} of {len(results)} converge" + " or are near" * any(r.verdict == "near" for r in results)
    return Document(
        f"Learners on {title(game)}", finding, tone(comparison.verdict), comparison.reason, sections, game.notes
    )


def json(comparison: Comparison) -> dict[str, Any]:
    learners = list(map(single.json, comparison.results))
    runs = [{"learner": each["learner"], **run} for each in learners for run in each["runs"]]
    return {
        "verdict": comparison.verdict,
        "basis": comparison.basis,
        "bound": comparison.bound,
        "gap": comparison.results[0].gap,
        "runs": runs,
        "learners": learners,
    }
