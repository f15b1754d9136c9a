"""The result of `sweep`."""

from statistics import median
from typing import Any

from nashcheck.core.words import count, number
from nashcheck.reports.document import Document, Section, Table
from nashcheck.reports.phrases import limited
from nashcheck.verify.studies.sweeps.results import Sweep


def _learner(labels: dict[str, str]) -> str:
    settings = ", ".join(f"{key}={value}" for key, value in labels.items() if key not in ("learner", "game"))
    return labels["learner"] + f" ({settings})" * bool(settings)


def document(sweep: Sweep) -> Document:
    games = list(dict.fromkeys(labels["game"] for labels, _ in sweep.cells))
    grid: dict[str, dict[str, str]] = {}
    for labels, result in sweep.cells:
        grid.setdefault(_learner(labels), {})[labels["game"]] = result.verdict
    rows = [[learner, *(verdicts.get(game, "") for game in games)] for learner, verdicts in grid.items()]
    details = (
        [
            _learner(labels),
            labels["game"],
            number(median(run["nash_conv"] for run in r.runs)) if r.runs else "",
            r.reason,
        ]
        for labels, r in sweep.cells
    )
    errors = [
        f"{_learner(labels)} on {labels['game']}: {r.reason}" for labels, r in sweep.cells if r.verdict == "error"
    ]
    sections = [
        Section("Verdicts", [Table(["learner", *games], rows, verdicts=True)]),
        Section("Cells", [limited(["learner", "game", "median NashConv", "why"], details, len(sweep.cells))], False),
    ]
    return Document(
        sweep.title, count(len(sweep.cells), "cell"), "open" if errors else "good", sweep.reason, sections, errors[:10]
    )


def json(sweep: Sweep) -> dict[str, Any]:
    cells = [{**labels, "verdict": result.verdict, "reason": result.reason} for labels, result in sweep.cells]
    return {"cells": cells, "rows": sweep.rows, "folder": str(sweep.folder)}
