import json
import re
from types import SimpleNamespace

import pytest

from nashcheck import Finding, Paper, Verification, audit, report, to_json
from nashcheck.papers.observations import reached
from support import ROOT, command


@pytest.mark.slow
def test_the_default_audit(tmp_path):
    result = command("audit", "--report", tmp_path / "audit.html", "--json")
    claims = json.loads(result.stdout)["claims"]
    assert result.returncode == 0
    theirs = [claim for claim in claims if not claim["ours"]]
    assert [claim["section"] for claim in theirs if claim["verdict"] == "refuted"] == [
        "Abstract, 4.2, 4.5", "Proposition II.5", "Lemma III.6", "Proof of Lemma III.7", "Lemma III.12",
        "Theorem III.14", "IV",
    ]  # fmt: skip
    assert not any(re.search("corrected|Without the division|With ρ tracking", claim["claim"]) for claim in theirs)
    for claim in claims:
        if re.search("Nash-R|Higher-order|quation (4a|6)", claim["claim"]):
            assert "rests on our reconstruction" in claim["evidence"], claim
    page = (tmp_path / "audit.html").read_text(encoding="utf-8")
    assert page.count("<figure>") >= 12
    assert "synthetic flow graph" in page

    published = re.findall(
        r"^## \d+\. ([a-z-]+): (Ours: )?", (ROOT / "docs" / "audit.md").read_text(encoding="utf-8"), re.MULTILINE
    )
    for claim, (verdict, ours) in zip(claims, published, strict=True):
        assert claim["ours"] == bool(ours), claim
        # The published run has the authors' data and full lengths; and a measured time may go either way.
        if claim["evidence"].startswith("On the synthetic graph"):
            assert claim["verdict"] != "inconclusive"
        elif "A step costs" not in claim["claim"]:
            assert claim["verdict"] == verdict, claim


def test_our_statements_are_marked_and_tallied_apart(tmp_path):
    paper = Paper("Theirs")
    paper.claim("1", "It works.", reconstruction="equation 2")(lambda scope: Finding.by_proof(True, "It did."))
    paper.claim("1", "A variant works.", ours=True)(lambda scope: Finding.by_proof(False, "It did not."))
    result = audit([paper])
    assert result.reason == "1 proved. Apart from the authors' claims, 1 statement of ours: 1 refuted."
    marks = [(claim["ours"], claim["reconstruction"], claim["evidence"]) for claim in to_json(result)["claims"]]
    assert marks == [
        (False, "equation 2", "It did. This rests on our reconstruction of equation 2."),
        (True, None, "It did not."),
    ]
    report(result, tmp_path / "audit.md")
    page = (tmp_path / "audit.md").read_text(encoding="utf-8")
    for text in ("**1 claim.**", "It works. (On a reconstruction.) |", "| Ours: A variant", "2. refuted: Ours: A"):
        assert text in page


def test_staying_near_an_equilibrium_supports_a_claim():
    answers = {"converges": True, "near": True, "inconclusive": None, "near-in-average": False}
    answers |= dict.fromkeys(("converges-in-average", "converges-elsewhere", "does-not-converge"), False)

    class Judged(SimpleNamespace):
        holds = Verification.holds

    assert {verdict: reached(Judged(verdict=verdict)) for verdict in answers} == answers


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
