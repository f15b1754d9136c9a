"""What a form of game must supply to be solved, checked and learned in."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, partial
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.core.budget import Budget, BudgetSpentError, Progress, TimeUpError
from nashcheck.core.errors import InputError
from nashcheck.core.words import count
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.json.text import dump_json
from nashcheck.verify.certificates.equilibrium import Equilibrium
from nashcheck.verify.equilibria.check import Check
from nashcheck.verify.equilibria.gap_function import GapBounds, GapFunction
from nashcheck.verify.equilibria.solution import Findings, Solution, Stop

if TYPE_CHECKING:
    from nashcheck.verify.certificates.completeness import CompleteClaim

G = TypeVar("G", bound=AnyGame)
_Search = Callable[[Findings, Budget], None]
# So many equilibria are timed, each time that their number has doubled, to foresee how long all will take to finish.
_REHEARSED = 32


class FloatStanding(NamedTuple):
    payoffs: tuple[float, ...]
    nash_conv: float
    start_nash_conv: float


class Backend(ABC, Generic[G]):
    """One game's search, exact check and gap function. A command makes one, so what it caches is computed once."""

    # The work that `verify` spends on equilibria: a few seconds' worth. Its verdict rests on gaps, so it needs none.
    survey_budget = 5_000_000

    def __init__(self, game: G) -> None:
        self.game = game

    @abstractmethod
    def search(self, findings: Findings, budget: Budget, *, one: bool, starts: int) -> None:
        """Gives certified equilibria to `Findings.keep`, and may be cut short at any point."""

    def search_within(self, findings: Findings, budget: Budget, epsilon: Fraction) -> None:
        """As `search`, for one equilibrium, which may be approximate, with a `nash_conv` of at most epsilon."""
        self.search(findings, budget, one=True, starts=1)

    @abstractmethod
    def check(self, profile: object, progress: Progress | None = None) -> Check:
        """Exact payoffs, gaps and best responses at a profile that `game.profile` accepts."""

    @cached_property
    @abstractmethod
    def gap_function(self) -> GapFunction:
        """Action values and gaps in floats."""

    def enclosures(self, policies: Floats) -> Iterator[GapBounds]:
        """Bounds on the gaps of the flat profiles in these columns, a batch at a time. `check` fills in for any NaN.

        They hold for every profile that rounds to the column, even if a division by its sum came in between.
        """
        unknown = np.full((2, len(self.game.players), policies.shape[1]), np.nan)
        yield GapBounds(unknown, unknown, 0)

    def arranged(self, solution: Solution) -> Solution:
        """The solution in its order of display, with whatever more the form knows of it, such as its components."""
        return solution

    def condensed(self) -> "Backend[G]":
        """For a reader, who needs no list of all pairs where a product of sets says the same. Studies need the list."""
        return self

    def exhaustive(self) -> "Backend[G]":
        """One whose list has no limit on work."""
        raise self.game.refusal("--exhaustive", "a matrix game")

    def pure(self) -> "Backend[G]":
        """One whose search lists the pure equilibria."""
        raise InputError("--pure needs a matrix game or a small tree. Leave it out.")

    def completeness_prover(self) -> "Callable[[Solution, Budget], CompleteClaim] | None":
        """For two players: what finds the proof that a solution's list is complete, if the form has one."""
        return None

    def first_answer(self, findings: Findings) -> list[str]:
        """What is known so far, in phrases for the line of progress."""
        return []

    def with_closest(self, solution: Solution, closest: Sequence[Floats]) -> Solution:
        """A search's result, if it ended with no equilibrium, with the best profile that it saw, if any."""
        return solution

    def standings(self, solution: Solution, learned: Mapping[str, Floats]) -> dict[str, FloatStanding]:
        """How learned profiles fare beside the form's usual yardsticks, if it has any."""
        return {}

    def survey(self, progress: Progress | None) -> Solution:
        """As many equilibria as `survey_budget` gives."""
        return self.solve_within(Budget(progress=progress, work_limit=self.survey_budget))

    def solve_within(self, budget: Budget, *, one: bool = False, starts: int = 1) -> Solution:
        """In this process, so the budget's limits hold only at its ticks."""
        return self.arranged(self._searched(partial(self.search, one=one, starts=starts), Findings(), budget))

    def solve(
        self,
        *,
        one: bool = False,
        starts: int = 1,
        epsilon: Fraction | None = None,
        time_limit: float | None = None,
        progress: Progress | None = None,
    ) -> Solution:
        budget, findings = Budget(time_limit, progress), Findings()
        search = partial(self.search, one=one, starts=starts)
        if epsilon is not None:
            search = partial(self.search_within, epsilon=epsilon)
        searched = self._searched if time_limit is None else self._searched_in_worker
        solution = searched(search, findings, budget)
        if epsilon is not None:
            solution = replace(solution, epsilon=epsilon)
        if (solution.stopped or findings.closest) and not solution.equilibria:
            solution = self.with_closest(solution, findings.closest)
        solution = self.arranged(solution)
        return solution.having(arguments=("--one",) * one + ("--starts", str(starts)) * (starts > 1))

    def _searched(self, search: _Search, findings: Findings, budget: Budget) -> Solution:
        def status() -> str:
            found = len(findings.equilibria) or int(findings.first is not None)
            counts = f"{findings.method}: {count(budget.work, 'step')}, {found:,} equilibria so far"
            return "; ".join([counts, *self.first_answer(findings)])

        budget.status = status
        stopped = stop_of(lambda: search(findings, budget))
        return self._solution(findings, findings.equilibria.values()).having(stopped=stopped)

    def _searched_in_worker(self, search: _Search, findings: Findings, budget: Budget) -> Solution:
        from nashcheck.core import worker

        def work(budget: Budget, send: Callable[[_Update], None]) -> None:
            def tell(own: Findings, new: Equilibrium | None) -> None:
                fresh = [new] if new else []
                send(_Update(len(own.equilibria) - len(fresh), self._solution(own, fresh), own.closest))

            own = Findings(listener=tell)
            send(_Update(0, self._searched(search, own, budget), own.closest))

        latest, found = Solution(self.game, method="a search that was cut short"), list[Equilibrium]()
        seconds_each = reserved = 0.0

        def receive(update: _Update) -> None:
            """What follows the search takes time for each equilibrium, so the search ends that much sooner."""
            nonlocal latest, seconds_each, reserved
            latest, found[update.kept :] = update.solution, update.solution.equilibria
            findings.closest = update.closest
            if len(found) >= _REHEARSED and len(found).bit_count() == 1:
                seconds_each = self._seconds_to_finish(found[-_REHEARSED:]) / _REHEARSED
            budget.deadline -= seconds_each * len(found) - reserved
            reserved = seconds_each * len(found)

        stopped = stop_of(lambda: worker.run(work, receive, budget, shared=[self.game]))
        return replace(latest, equilibria=tuple(found), components=_apart(found), stopped=stopped or latest.stopped)

    def _seconds_to_finish(self, sample: Sequence[Equilibrium]) -> float:
        """To arrange these equilibria, and to write them out."""
        begun = time.monotonic()
        self.arranged(self._solution(Findings(), sample))
        dump_json([found.claim.to_json() for found in sample])
        return time.monotonic() - begun

    def _solution(self, findings: Findings, equilibria: Collection[Equilibrium]) -> Solution:
        return Solution(
            self.game,
            equilibria=tuple(equilibria),
            complete=findings.complete,
            spanning=findings.spanning,
            components=_apart(equilibria),
            method=findings.method,
            notes=tuple(findings.notes),
            continua=tuple(findings.continua),
            epsilon=findings.epsilon,
            optimal_sets=findings.optimal_sets,
        )


class _Update(NamedTuple):
    """The search's state. Its equilibria follow the first `kept` of those that were sent before."""

    kept: int
    solution: Solution
    closest: tuple[Floats, ...]


def _apart(equilibria: Collection[Equilibrium]) -> tuple[tuple[int, ...], ...]:
    return tuple((index,) for index in range(len(equilibria)))


def stop_of(search: Callable[[], None]) -> Stop | None:
    """Runs it, and returns what cut it short, if anything did."""
    try:
        search()
    except TimeUpError:
        return "time limit"
    except BudgetSpentError:
        return "work limit"
    except KeyboardInterrupt:
        return "interrupt"
    return None
