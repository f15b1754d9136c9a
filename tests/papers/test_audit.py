import json
import re

import pytest

from nashcheck import Finding
from support import ROOT, command


def test_the_default_audit(tmp_path):
    result = command("audit", "--report", tmp_path / "audit.html", "--json")
    claims = json.loads(result.stdout)["claims"]
    published = re.findall(
        r"^## \d+\. ([a-z-]+): ", (ROOT / "docs" / "audit.md").read_text(encoding="utf-8"), re.MULTILINE
    )
    assert result.returncode == 0
    assert len(claims) == len(published) >= 20
    for claim, verdict in zip(claims, published, strict=True):
        # The published run has the authors' data and full lengths; and a measured time may go either way.
        if claim["evidence"].startswith("On the synthetic graph"):
            assert claim["verdict"] != "inconclusive"
        elif "A step costs" not in claim["claim"]:
            assert claim["verdict"] == verdict, claim
    by_section = {claim["section"]: claim["verdict"] for claim in reversed(claims)}
    assert by_section["Theorem III.14"] == by_section["Lemma III.6"] == "refuted"
    assert by_section["IV, figure 2c"] == "not-reproducible"
    page = (tmp_path / "audit.html").read_text(encoding="utf-8")
    assert page.count("<figure>") >= 12
    assert "synthetic flow graph" in page


@pytest.mark.parametrize(
    ("kind", "verdicts"),
    [
        (Finding.by_proof, ["proved", "refuted"]),
        (Finding.by_experiment, ["observed", "refuted"]),
        (Finding.by_replication, ["observed", "not-reproducible"]),
    ],
)
def test_a_verdict_follows_from_the_evidence(kind, verdicts):
    assert [kind(held, "").verdict for held in (True, False, None)] == [*verdicts, "inconclusive"]
