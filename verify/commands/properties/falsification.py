"""The `falsify` command: a search for the smallest game on which a learner breaks a property."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import hypothesis
from hypothesis import strategies as st

from nashcheck.core.budget import Budget, Progress
from nashcheck.core.errors import InputError, unknown
from nashcheck.core.numbers import whole_number
from nashcheck.core.results import Result
from nashcheck.core.words import count
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.json.game import counterexample_name
from nashcheck.learners.finding import LearnerLike, find_learner
from nashcheck.learners.interface import OUTCOMES, Claim, Feedback, Options
from nashcheck.learners.trajectories import MOST_STEPS
from nashcheck.verify.commands.properties import drawing
from nashcheck.verify.commands.properties.strategies import CLASSES, STOCHASTIC_CLASSES, generic_games
from nashcheck.verify.commands.properties.trials import PROPERTIES, Status, Subject, Trial, attempt, worst_status
from nashcheck.verify.commands.running import Bench, Verification
from nashcheck.verify.equilibria.solution import Solution
from nashcheck.verify.runs.verdicts import TARGETS

# A failure counts only if it lasts through a run this many times longer.
CONFIRMATION = 10
_SHRINKING_TRIALS = 60
# Hypothesis repeats itself, so it may draw this many times for each distinct game that is wanted.
_DRAWS_PER_GAME = 20


@dataclass(frozen=True)
class Counterexample:
    game: AnyGame
    solution: Solution = field(repr=False)
    verification: Verification | None = field(repr=False)

    @property
    def name(self) -> str:
        return counterexample_name(self.game)


@dataclass(frozen=True)
class Contract:
    """Within `epsilon`, as a share of the payoff scale, throughout the second half of at most `steps` steps.

    Unless the user gave that tolerance, the gap must not have levelled off at a bias either.
    """

    outcome: str
    epsilon: float
    steps: int

    def __str__(self) -> str:
        target = "a Nash equilibrium in time average" if self.outcome == "average" else f"a {TARGETS[self.outcome]}"
        return f"within {self.epsilon:g} of {target} by step {self.steps:,}"


@dataclass(frozen=True)
class PropertyResult:
    """`games` counts the distinct games that could have failed it. `contract` says what convergence was held to."""

    name: str
    status: Status
    reason: str
    counterexample: Counterexample | None = None
    games: int = 0
    contract: Contract | None = None
    interrupted: bool = False


@dataclass(frozen=True)
class Falsification(Result):
    """Passing is evidence from a sample of games that a contract is kept. It says nothing of any limit."""

    subject: Subject = field(repr=False)
    properties: tuple[PropertyResult, ...]
    examples: int
    seed: int

    @property
    def verdict(self) -> Status:
        return worst_status({result.status for result in self.properties})

    @property
    def interrupted(self) -> bool:
        return any(found.interrupted for found in self.properties)

    @property
    def holds(self) -> bool:
        return self.verdict == "passed"

    @property
    def reason(self) -> str:
        failed = ", ".join(found.name for found in self.properties if found.status == "failed")
        text = f"A counterexample was found to: {failed}." if failed else "No counterexample was found."
        if self.interrupted:
            return f"Interrupted. {text}"
        for found in self.properties:
            if found.contract:
                text += f" The contract was: {found.contract}, on {count(found.games, 'game')}."
        passed = [found.games for found in self.properties if found.status == "passed"]
        if not failed and min(passed, default=self.examples) < self.examples:
            text += f" Of the {self.examples} distinct games that were asked for, only {min(passed)} could be drawn."
        return text + " That is evidence, not proof." * (not failed)


def falsify(
    learner: LearnerLike,
    games: str | st.SearchStrategy[AnyGame] | None = None,
    *,
    outcome: str | None = None,
    properties: Sequence[str] = tuple(PROPERTIES),
    settings: Mapping[str, object] | None = None,
    feedback: Feedback | None = None,
    one_population: bool = False,
    steps: int | None = None,
    tolerance: float | None = None,
    examples: int = 30,
    seed: int = 0,
    progress: Progress | None = None,
) -> Falsification:
    """Tries each property on `examples` distinct generated games, smallest first, and shrinks any that fails.

    Convergence is a contract that the result states: within the tolerance by the last step, on these games.

    Parameters
    ----------
    learner
        A name from `list`, a rule, a class, or `file.py:Name`.
    games
        The name of a class of games, or a Hypothesis strategy. Without it, the learner's own claim is tested.
    outcome
        What the runs should reach: nash, average, logit, coarse or correlated.
    properties
        Those to test, of simplex, seed, relabelling and convergence.
    settings, feedback, one_population, steps, tolerance, progress
        As for `verify`.
    examples, seed
        How many games to try for each property, and the seed that draws them.

    Returns
    -------
    Falsification
        It holds if every property passed. Ctrl-C returns what was found, with the rest undecided.

    Examples
    --------
    >>> falsify("q-learning", "zero-sum", properties=["convergence"], examples=4).verdict
    'failed'
    """
    found = find_learner(learner)
    if games is None and found.claim is None:
        raise InputError(f"{found.name} claims no class of games. Name one of: {', '.join(CLASSES)}.")
    usual = found.claim if games is None and found.claim else Claim(games if isinstance(games, str) else "the given")
    claim = Claim(usual.games, outcome or usual.outcome)
    for what, names, known in (("outcome", [claim.outcome], OUTCOMES), ("property", properties, PROPERTIES)):
        for name in set(names) - set(known):
            raise unknown(what, name, known)
    if not isinstance(games, st.SearchStrategy) and claim.games not in CLASSES:
        raise unknown("class of games", claim.games, CLASSES)
    if one_population and not isinstance(games, st.SearchStrategy) and claim.games not in ("symmetric", "monotone"):
        raise InputError("one population needs symmetric games. Use the class symmetric or monotone.")
    steps = None if steps is None else whole_number("steps", steps, 1, MOST_STEPS // CONFIRMATION)
    subject = Subject(
        found, Options(dict(settings or {}), feedback, one_population, for_proofs=False), claim, steps, tolerance
    )
    examples, results = whole_number("examples", examples, 2, 10**6), list[PropertyResult]()
    for name in properties:
        if any(result.name == "simplex" and result.status == "failed" for result in results):
            results.append(PropertyResult(name, "skipped", "The learner must first give valid policies."))
            continue
        if any(result.interrupted for result in results):
            results.append(PropertyResult(name, "undecided", "It was not tried.", interrupted=True))
            continue
        stages = [games] if isinstance(games, st.SearchStrategy) else _stages(name, claim.games, one_population)
        search = _CounterexampleSearch(name, subject, Budget(progress=progress))
        try:
            results.append(search.over(stages, examples, seed))
        except KeyboardInterrupt:
            results.append(search.so_far())
    return Falsification(subject, tuple(results), examples, seed)


def _stages(name: str, games: str, one_population: bool) -> list[st.SearchStrategy[AnyGame]]:
    """Two actions first, so that a counterexample of that size is found before any larger one."""
    build: Callable[..., st.SearchStrategy[AnyGame]] = (
        partial(CLASSES[games], one_population=True) if one_population and games == "monotone" else CLASSES[games]
    )
    # Breaking a tie by position is no fault, so labels are tested on games without ties.
    if name == "relabelling" and games not in STOCHASTIC_CLASSES and not one_population:
        build = generic_games
    return [build(st.just(2)), build(st.integers(2, 4))]


class _Enough(BaseException):
    """Ends a search. Hypothesis would take an Exception for a find."""


class _CounterexampleSearch:
    def __init__(self, name: str, subject: Subject, budget: Budget) -> None:
        self.name, self.subject, self.budget = name, subject, budget
        self.trials: dict[AnyGame, Trial] = {}
        self.confirmed: set[AnyGame] = set()
        self.shrinking = self.wanted = 0
        budget.status = lambda: f"{name}: {len(self.trials)} games tried" + ", shrinking" * bool(self.shrinking)

    @property
    def telling(self) -> int:
        """A game in which the runs start and stay at equilibrium tests no learning."""
        return sum(not (t.verification and t.verification.starts_at_equilibrium) for t in self.trials.values())

    def _longer(self, game: AnyGame) -> Trial:
        if self.name == "convergence" and game not in self.confirmed:
            self.trials[game] = attempt(self.name, self.subject, game, CONFIRMATION)
            self.confirmed.add(game)
        return self.trials[game]

    def _fails(self, game: AnyGame) -> bool:
        if game not in self.trials:
            if self.shrinking > _SHRINKING_TRIALS:
                return False
            if not self.shrinking and self.telling >= self.wanted:
                raise _Enough
            self.budget.tick()
            self.trials[game] = attempt(self.name, self.subject, game, 1)
            # The first failure is confirmed at once; the smaller ones only when shrinking has ended.
            if not self.shrinking and self.trials[game].status in ("failed", "undecided"):
                self._longer(game)
            self.shrinking += bool(self.shrinking or self.trials[game].status == "failed")
        return self.trials[game].status == "failed"

    def over(self, stages: Sequence[st.SearchStrategy[AnyGame]], examples: int, seed: int) -> PropertyResult:
        for index, stage in enumerate(stages, start=1):
            self.wanted = examples * index // len(stages)
            try:
                smallest = drawing.smallest(stage, self._fails, draws=_DRAWS_PER_GAME * examples, seed=seed)
            except (hypothesis.errors.NoSuchExample, _Enough):
                continue
            failing = [game for game, trial in self.trials.items() if trial.status == "failed"]
            game = next(game for game in [smallest, *reversed(failing)] if self._longer(game).status == "failed")
            return self._failure(game)
        for status in ("undecided", "skipped"):
            if some := [trial for trial in self.trials.values() if trial.status == status]:
                return self._result(status, f"On {len(some)} of {len(self.trials)} games: {some[0].reason}")
        if not self.telling:
            return self._result("undecided", "In every game that was drawn, the runs start at an equilibrium.")
        short = f", not the {examples} that were asked for" * (self.telling < examples)
        return self._result("passed", f"It holds on {count(self.telling, 'distinct game')}{short}.")

    def so_far(self) -> PropertyResult:
        """After Ctrl-C. A failure counts only if it was confirmed."""
        for game, trial in reversed(self.trials.items()):
            if trial.status == "failed" and (self.name != "convergence" or game in self.confirmed):
                return replace(self._failure(game), interrupted=True)
        reason = f"The search was interrupted after {count(len(self.trials), 'game')}."
        return PropertyResult(self.name, "undecided", reason, games=self.telling, interrupted=True)

    def _failure(self, game: AnyGame) -> PropertyResult:
        trial = self.trials[game]
        solution = trial.verification.solution if trial.verification else Bench(game).solution
        return self._result("failed", trial.reason, Counterexample(game, solution, trial.verification))

    def _result(self, status: Status, reason: str, example: Counterexample | None = None) -> PropertyResult:
        runs = [trial.verification for trial in self.trials.values() if trial.verification]
        contract = None
        if runs:
            steps = example.verification.steps if example and example.verification else max(run.steps for run in runs)
            contract = Contract(self.subject.claim.outcome, self.subject.allowed(runs[0].experiment), steps)
        return PropertyResult(self.name, status, reason, example, games=self.telling, contract=contract)
