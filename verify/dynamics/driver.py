"""Runs the provers of an analysis in turn, and lets nothing that they report pass unchecked.

A prover takes the result so far and a budget, and yields that result with each new finding. Only the driver sets a
`basis`. An analysis that is cut short keeps all that it had found.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from numpy.linalg import LinAlgError

from nashcheck.core import worker
from nashcheck.core.budget import Budget, BudgetSpentError, Progress, TimeUpError
from nashcheck.core.errors import ContradictionError, UndecidedError
from nashcheck.verify.certificates.claim import BaseClaim
from nashcheck.verify.certificates.flows.lyapunov import LyapunovClaim
from nashcheck.verify.dynamics.rest_points.local import PAST_THE_BUDGET, RestPoint
from nashcheck.verify.dynamics.result import Stability
from nashcheck.verify.dynamics.review import Reviewer

# The work of one analysis, a minute's worth. A symbolic condition for a 5x5 game would take far more, and fill pages.
ANALYSIS_BUDGET = 60_000_000
# That of an extra, a few seconds' worth.
_EXTRA_BUDGET = 6_000_000


class Prover(NamedTuple):
    """Each prover builds on those before it, unless it looks for an `extra`, such as "basins".

    That has a budget of its own. It runs even if an earlier prover could not finish, and may itself find nothing.
    `doing` is for the line of progress.
    """

    find: Callable[[Stability, Budget], Iterable[Stability]]
    extra: str = ""
    doing: str = "analysing"


def prove(
    blank: Stability, provers: Iterable[Prover], budget: Budget, send: Callable[[Stability], None] = lambda _: None
) -> Stability:
    """`send` is given the result after each finding."""
    result, ledger, stopped = blank, _Ledger(blank), False
    for find, extra, doing in provers:
        if (stopped and not extra) or budget.spent > budget.work_limit:
            continue
        _announce(budget, f"seeking {extra}" if extra else doing)
        try:
            for finding in find(result, budget.beside(_EXTRA_BUDGET) if extra else budget):
                send(result := ledger.checked(finding))
        except BudgetSpentError:
            note = f"The search for {extra} stopped at the limit on work."
            result, stopped = result.noting(note) if extra else _unfinished(result, PAST_THE_BUDGET), True
        except UndecidedError as error:
            result, stopped = result if extra else _unfinished(result, str(error)), True
        except (OverflowError, LinAlgError):  # These mean numbers that floats cannot hold.
            if not extra:
                raise
        send(result)
    return result


def _announce(budget: Budget, status: str) -> None:
    budget.status = lambda: status
    if budget.progress:
        budget.progress(status)


def prove_within(
    time_limit: float | None,
    blank: Stability,
    provers: Sequence[Prover],
    shared: Sequence[object],
    progress: Progress | None = None,
) -> Stability:
    """As `prove`, until the time limit or Ctrl-C. With no limit there is a budget. `shared` is as for `worker.run`."""

    def work(budget: Budget, send: Callable[[Stability], None]) -> None:
        prove(blank, provers, budget, send)

    budget = Budget(time_limit, progress, work_limit=ANALYSIS_BUDGET if time_limit is None else math.inf)
    latest = deque([blank], maxlen=1)
    try:
        worker.run(work, latest.append, budget, shared=shared)
    except TimeUpError:
        return _unfinished(latest[0], f"the time limit of {time_limit:g} s passed")
    except KeyboardInterrupt:
        return _unfinished(latest[0], "it was interrupted")
    return latest[0]


def _unfinished(result: Stability, reason: str) -> Stability:
    """The points that were still waiting give the reason."""
    if result.diagram:
        return result.noting(f"The tracing is unfinished: {reason}.")
    points = result.points or (RestPoint(),)
    if all(point.reason for point in points):
        return result.noting(f"The analysis is unfinished: {reason}.")
    return replace(result, points=tuple(replace(point, reason=point.reason or reason) for point in points))


class _Ledger:
    """What the checkers have been asked, so that they are asked nothing twice."""

    def __init__(self, start: Stability) -> None:
        self._claims: list[BaseClaim] = list(start.claims)
        self._reviewer: Reviewer | None = None
        self._proofs: dict[object, BaseClaim | None] = {}

    def checked(self, result: Stability) -> Stability:
        own = [result.theorem.claim] if result.theorem and result.theorem.claim else []
        for claim in (claim for claim in (*result.claims, *own) if not any(claim is known for known in self._claims)):
            try:
                claim.check(result.game)
            except ValueError as error:
                raise ContradictionError(f"the checker rejects a {claim.tag} that was found: {error}") from None
            self._claims.append(claim)
        functions = [claim for claim in result.claims if isinstance(claim, LyapunovClaim)]
        searched = replace(result.searched, basis="proved" if functions else "derived")
        points = tuple(self._point(result, point, functions) for point in result.points)
        theorem = result.theorem and replace(result.theorem, basis="proved" if own else "derived")
        return replace(result, points=points, searched=searched, theorem=theorem)

    def _point(self, result: Stability, point: RestPoint, functions: Sequence[LyapunovClaim]) -> RestPoint:
        if result.system is None or point.profile is None or point.verdict == "undecided":
            return replace(point, basis="derived", claim=None) if point.basis == "proved" else point
        self._reviewer = self._reviewer or Reviewer(result.system)
        profile = tuple(map(tuple, result.system.strategies(point.profile)))
        key = (profile, point.verdict, point.condition, point.exists)
        if key not in self._proofs:
            self._proofs[key] = self._reviewer.proof_of(point)
        claim = self._proofs[key]
        for function in functions if claim is None and point.verdict == "stable" else ():
            if function.verdict == "converges" and function.centre == profile:
                claim = function
        return replace(point, basis="proved" if claim else "derived", claim=claim)
