"""The result of `audit`."""

from itertools import groupby
from typing import Any

from nashcheck.core.words import count
from nashcheck.reports.document import Block, Document, Section, Table
from nashcheck.reports.figures import plot
from nashcheck.reports.phrases import reproduction
from nashcheck.reports.views import verification as verification_view
from nashcheck.verify.studies.audits import Audit, Chart, Exhibit, Gallery, Rows

_MEANINGS = (
    "A claim is proved by a certificate or a symbolic identity, observed in seeded runs, or refuted by a case "
    "that meets "
    "its hypotheses. It is not-reproducible if it fails with parameters that the paper does not give."
)


def _exhibit(shown: Exhibit) -> list[Block]:
    if isinstance(shown, Rows):
        return [Table(shown.header, [list(map(str, row)) for row in shown.rows], verdicts=True)]
    if isinstance(shown, Chart):
        return [plot("exhibits.chart", shown.caption, shown)]
    if isinstance(shown, Gallery):
        legend = "Two runs each, from their starts (○) to their ends (●); equilibria are stars."
        return [plot("exhibits.gallery", f"{shown.caption} {legend}", shown)]
    return [block for block in verification_view.figures(shown) if not isinstance(block, Table)]


def document(audit: Audit) -> Document:
    overview, details = [], []
    for paper, claims in groupby(enumerate(audit.claims, start=1), key=lambda entry: entry[1].paper):
        listed = list(claims)
        rows = [[str(number), claim.section, claim.claim, claim.finding.verdict] for number, claim in listed]
        blocks: list[Block] = [paper.reading] * bool(paper.reading)
        overview.append(
            Section(paper.title, [Table(["#", "section", paper.title, "verdict"], rows, verdicts=True), *blocks])
        )
        for number, claim in listed:
            shown = [block for each in claim.finding.shown for block in _exhibit(each)]
            heading = f"{number}. {claim.finding.verdict}: {claim.claim}"
            details.append(Section(heading, [claim.finding.evidence, *shown], in_terminal=False))
    sections = [*overview, *details, reproduction("audit", None, audit.arguments)]
    return Document(
        "Audit", count(len(audit.claims), "claim"), "open", audit.reason, sections, [_MEANINGS, *audit.notes]
    )


def json(audit: Audit) -> dict[str, Any]:
    claims = [
        {
            "paper": c.paper.title,
            "section": c.section,
            "claim": c.claim,
            "verdict": c.finding.verdict,
            "evidence": c.finding.evidence,
        }
        for c in audit.claims
    ]
    return {"claims": claims, "full": audit.scope.full, "authors_data": audit.scope.data is not None}
