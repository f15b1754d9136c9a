"""Audits of papers: claims, each with a test whose evidence decides its verdict."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from numpy.typing import ArrayLike

from nashcheck.core.files import PathLike
from nashcheck.core.results import Result
from nashcheck.core.watch import Progress
from nashcheck.core.words import tally
from nashcheck.verify.studies.running import Verification

Verdict: TypeAlias = Literal["proved", "observed", "refuted", "not-reproducible", "inconclusive"]


@dataclass(frozen=True)
class Chart:
    """Named lines, each given as its x values and its y values."""

    caption: str
    x_label: str
    y_label: str
    lines: Mapping[str, tuple[ArrayLike, ArrayLike]]
    log_y: bool = True


@dataclass(frozen=True)
class Gallery:
    """The first player's trajectories in several results of `verify` on small matrix games, side by side."""

    caption: str
    results: Mapping[str, Verification]


@dataclass(frozen=True)
class Rows:
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


Exhibit: TypeAlias = Chart | Gallery | Rows | Verification


@dataclass(frozen=True)
class Finding:
    """Made by one of the three constructors, from whether the claim held: True, False, or None if that stayed open.

    `shown` holds Charts, Galleries, Rows, and results of `verify`, whose figures are drawn.
    """

    verdict: Verdict
    evidence: str
    shown: tuple[Exhibit, ...] = ()

    @classmethod
    def _of(cls, held: bool | None, yes: Verdict, no: Verdict, evidence: str, shown: tuple[Exhibit, ...]) -> "Finding":
        return cls("inconclusive" if held is None else yes if held else no, evidence, shown)

    @classmethod
    def by_proof(cls, held: bool | None, evidence: str, *shown: Exhibit) -> "Finding":
        """From a certificate, a symbolic identity or a counterexample."""
        return cls._of(held, "proved", "refuted", evidence, shown)

    @classmethod
    def by_experiment(cls, held: bool | None, evidence: str, *shown: Exhibit) -> "Finding":
        """From seeded runs that meet the claim's hypotheses."""
        return cls._of(held, "observed", "refuted", evidence, shown)

    @classmethod
    def by_replication(cls, held: bool | None, evidence: str, *shown: Exhibit) -> "Finding":
        """From an experiment whose parameters the paper does not give, which can therefore refute nothing."""
        return cls._of(held, "observed", "not-reproducible", evidence, shown)


@dataclass(frozen=True)
class Scope:
    """What a claim's test is told. `full` asks for the paper's own run lengths, and `data` is its data, if given."""

    full: bool = False
    data: PathLike | None = None


Test: TypeAlias = Callable[[Scope], Finding]


@dataclass
class Paper:
    """`reading` says how the paper's ambiguities were resolved."""

    title: str
    reading: str = ""
    claims: list[tuple[str, str, Test]] = field(default_factory=list)

    def claim(self, section: str, statement: str) -> Callable[[Test], Test]:
        """A decorator for the test of one claim."""

        def register(test: Test) -> Test:
            self.claims.append((section, statement, test))
            return test

        return register


@dataclass(frozen=True)
class AuditedClaim:
    paper: Paper = field(repr=False)
    section: str
    claim: str
    finding: Finding


@dataclass(frozen=True)
class Audit(Result):
    """It holds once it has run, whatever became of the claims. `arguments` repeat it, as the command spells them."""

    claims: tuple[AuditedClaim, ...]
    scope: Scope
    arguments: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    holds = True

    @property
    def reason(self) -> str:
        return f"{tally(Counter(claim.finding.verdict for claim in self.claims).most_common())}."


def run_tests(papers: Sequence[Paper], scope: Scope, progress: Progress | None) -> tuple[AuditedClaim, ...]:
    listed = [(paper, *claim) for paper in papers for claim in paper.claims]
    results = []
    for number, (paper, section, statement, test) in enumerate(listed, start=1):
        if progress:
            progress(f"claim {number} of {len(listed)}: {paper.title}, {section}")
        results.append(AuditedClaim(paper, section, statement, test(scope)))
    return tuple(results)
