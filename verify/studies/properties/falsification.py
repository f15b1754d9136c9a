"""The `falsify` command: a search for the smallest game on which a learner breaks a property."""

import hashlib
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import hypothesis
from hypothesis import strategies as st

from nashcheck.core.errors import InputError, unknown
from nashcheck.core.numbers import whole_number
from nashcheck.core.results import Result
from nashcheck.core.watch import Progress, Watch
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.game_json import game_to_json
from nashcheck.learners.finding import LearnerLike, find_learner
from nashcheck.learners.interface import OUTCOMES, Claim, Feedback, Options
from nashcheck.verify.solvers.solution import Solution
from nashcheck.verify.studies.properties.strategies import CLASSES, generic_games
from nashcheck.verify.studies.properties.trials import PROPERTIES, Status, Subject, Trial, attempt, worst_status
from nashcheck.verify.studies.running import Bench, Verification

# A failure counts only if it lasts through a run this many times longer.
CONFIRMATION = 10
_SHRINKING_TRIALS = 60


@dataclass(frozen=True)
class Counterexample:
    game: AnyGame
    solution: Solution = field(repr=False)
    verification: Verification | None = field(repr=False)

    @property
    def name(self) -> str:
        """A file name that differs for every game, so that saving one never replaces another."""
        return f"counterexample-{hashlib.sha256(repr(game_to_json(self.game)).encode()).hexdigest()[:8]}.json"


@dataclass(frozen=True)
class PropertyResult:
    name: str
    status: Status
    reason: str
    counterexample: Counterexample | None = None


@dataclass(frozen=True)
class Falsification(Result):
    """Passing is evidence from a sample of games, not a proof."""

    subject: Subject = field(repr=False)
    properties: tuple[PropertyResult, ...]
    examples: int
    seed: int

    @property
    def verdict(self) -> Status:
        return worst_status({result.status for result in self.properties})

    @property
    def holds(self) -> bool:
        return self.verdict == "passed"

    @property
    def reason(self) -> str:
        if failed := ", ".join(found.name for found in self.properties if found.status == "failed"):
            return f"A counterexample was found to: {failed}."
        return "No counterexample was found. That is evidence, not proof."


def falsify(
    learner: LearnerLike,
    games: str | st.SearchStrategy[Any] | None = None,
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
    """Tries each property on about `examples` generated games, smallest first, and shrinks any that fails.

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
        It holds if every property passed.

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
    steps = None if steps is None else whole_number("steps", steps, 1, 10**11)
    subject = Subject(found, Options(dict(settings or {}), feedback, one_population), claim, steps, tolerance)
    examples, results = whole_number("examples", examples, 2, 10**6), list[PropertyResult]()
    for name in properties:
        if any(result.name == "simplex" and result.status == "failed" for result in results):
            results.append(PropertyResult(name, "skipped", "The learner must first give valid policies."))
            continue
        stages = [games] if isinstance(games, st.SearchStrategy) else _stages(name, claim.games, one_population)
        results.append(_Search(name, subject, Watch(progress=progress)).over(stages, examples, seed))
    return Falsification(subject, tuple(results), examples, seed)


def _stages(name: str, games: str, one_population: bool) -> list[st.SearchStrategy[Any]]:
    """Two actions first, so that a counterexample of that size is found before any larger one."""
    build: Callable[..., Any] = (
        partial(CLASSES[games], one_population=True) if one_population and games == "monotone" else CLASSES[games]
    )
    # Breaking a tie by position is no fault, so labels are tested on games without ties.
    if name == "relabelling" and games != "unichain" and not one_population:
        build = generic_games
    return [build(st.just(2)), build(st.integers(2, 4))]


class _Search:
    def __init__(self, name: str, subject: Subject, watch: Watch) -> None:
        self.name, self.subject, self.watch = name, subject, watch
        self.trials: dict[AnyGame, Trial] = {}
        self.confirmed: set[AnyGame] = set()
        self.shrinking = 0
        watch.status = lambda: f"{name}: {len(self.trials)} games tried" + ", shrinking" * bool(self.shrinking)

    def _longer(self, game: AnyGame) -> Trial:
        if self.name == "convergence" and game not in self.confirmed:
            self.confirmed.add(game)
            self.trials[game] = attempt(self.name, self.subject, game, CONFIRMATION)
        return self.trials[game]

    def _fails(self, game: AnyGame) -> bool:
        if game not in self.trials:
            if self.shrinking > _SHRINKING_TRIALS:
                return False
            self.watch.tick()
            self.trials[game] = attempt(self.name, self.subject, game, 1)
            # The first failure is confirmed at once; the smaller ones only when shrinking has ended.
            if not self.shrinking and self.trials[game].status in ("failed", "undecided"):
                self._longer(game)
            self.shrinking += bool(self.shrinking or self.trials[game].status == "failed")
        return self.trials[game].status == "failed"

    def over(self, stages: Sequence[st.SearchStrategy[Any]], examples: int, seed: int) -> PropertyResult:
        options = hypothesis.settings(
            max_examples=examples // len(stages), database=None, deadline=None, derandomize=False,
            phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink], verbosity=hypothesis.Verbosity.quiet,
        )  # fmt: skip
        for stage in stages:
            try:
                smallest = hypothesis.find(stage, self._fails, settings=options, random=random.Random(seed))
            except hypothesis.errors.NoSuchExample:
                continue
            failing = [game for game, trial in self.trials.items() if trial.status == "failed"]
            game = next(game for game in [smallest, *reversed(failing)] if self._longer(game).status == "failed")
            trial = self.trials[game]
            solution = trial.verification.solution if trial.verification else Bench(game).solution
            return PropertyResult(self.name, "failed", trial.reason, Counterexample(game, solution, trial.verification))
        statuses = [trial.status for trial in self.trials.values()]
        for status in ("undecided", "skipped"):
            if status in statuses:
                reason = next(trial.reason for trial in self.trials.values() if trial.status == status)
                return PropertyResult(
                    self.name, status, f"On {statuses.count(status)} of {len(statuses)} games: {reason}"
                )
        return PropertyResult(self.name, "passed", f"It holds on {len(statuses)} games.")
