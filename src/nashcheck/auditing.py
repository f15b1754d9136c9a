"""The `audit` command."""

from collections.abc import Sequence

from nashcheck.core.errors import InputError
from nashcheck.core.files import PathLike
from nashcheck.core.watch import Progress
from nashcheck.games.loading import load
from nashcheck.learners.finding import named_object
from nashcheck.verify.studies.audits import Audit, Paper, Scope, run_tests


def audit(
    papers: Sequence[Paper | str] = (),
    *,
    full: bool = False,
    ransomware: PathLike | None = None,
    progress: Progress | None = None,
) -> Audit:
    """Tests every claim of the heavy-anchor thesis and of the RL-ARNE paper, or of `papers`, such as `file.py:paper`.

    `ransomware` is the path of the RL-ARNE authors' data; without it, a synthetic graph stands in.
    """
    if ransomware is not None and getattr(load(ransomware), "players", ()) != ("defender", "attacker"):
        raise InputError(f"{ransomware}: this is not a DIFT game. Give the path of Ransomeware_Data.mat.")
    found = [named_object(paper) if isinstance(paper, str) else paper for paper in papers]
    if not all(isinstance(paper, Paper) for paper in found):
        raise InputError("an audit needs nashcheck.Paper objects.")
    if not found:
        from nashcheck.papers import heavy_anchor, rl_arne

        found = [heavy_anchor.paper, rl_arne.paper]
    scope = Scope(full, ransomware)
    sources = tuple(paper for paper in papers if isinstance(paper, str)) if papers else None
    return Audit(run_tests(found, scope, progress), scope, sources)
