"""The `verify` command, for one learner or for several."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Unpack

from nashcheck.core.budget import Progress
from nashcheck.core.destinations import check_destination, keeping
from nashcheck.core.errors import InputError, unknown
from nashcheck.core.files import PathLike
from nashcheck.core.results import Result
from nashcheck.core.words import count
from nashcheck.games.base import AnyGame
from nashcheck.games.loading import Changes, GameLike, load_for_learner
from nashcheck.learners.finding import LearnerLike, find_learner, learner_file
from nashcheck.learners.interface import Feedback, Options
from nashcheck.learners.replay import Log
from nashcheck.verify.certificates.certificate import CERTIFICATE, write_certificate
from nashcheck.verify.commands.running import Bench, Interruption, Verification
from nashcheck.verify.equilibria.gap_function import Gap
from nashcheck.verify.runs.plan import Plan
from nashcheck.verify.runs.verdicts import GAP_NAMES, WORST_FIRST, Basis, Verdict


def verify(
    game: GameLike,
    learner: LearnerLike | None = None,
    *,
    trajectory: object = None,
    settings: Mapping[str, object] | None = None,
    steps: int | None = None,
    seeds: int | Sequence[int] | None = None,
    feedback: Feedback | None = None,
    one_population: bool = False,
    epsilon: float | None = None,
    tolerance: float | None = None,
    target: str = "nash",
    gap: Gap = "worst",
    certificate: PathLike | None = None,
    force: bool = False,
    progress: Progress | None = None,
    **changes: Unpack[Changes],
) -> Verification:
    """Runs a learner from random starts and says whether it reaches a Nash equilibrium.

    Parameters
    ----------
    game
        A game, a file or a name from `list`.
    learner
        A name from `list`, a rule, a class, or `file.py:Name`.
    trajectory
        In place of a learner, a run that was logged elsewhere: a file, or a list of profiles or OpenSpiel policies.
        Several runs go by a column or key such as `seed`, or in a dict under "seeds". Each is judged.
    settings
        The learner's parameters, in the game's own units, and the game's.
    steps
        The length of a run. Without it, runs are made longer, up to a limit, while the verdict is inconclusive or
        the gap is falling fast; and shorter if each is by then at rest, and proved to converge.
    seeds
        How many runs, or the seeds themselves. The default is 20, and as few as 3 in a game with hundreds of states.
    feedback
        What a player sees: `expected` payoffs, or `bandit` for its own sampled payoff.
    one_population
        Everyone shares one policy, in a symmetric game.
    epsilon
        The NashConv to accept, in the game's own units. A run whose second half stays under it is `near`, even if it
        has levelled off there. Without it, a small gap must also be falling, or be noise or rounding.
    tolerance
        The same as a share of each player's payoff scale. A run that stays under it `converges`, whatever its limit.
    target
        `logit` judges a regularised learner at its own temperature. With `correlated` or `coarse` it is the empirical
        joint play that is judged, which suits a no-regret learner.
    gap
        In a game with states, `worst` judges each player's gap from the worst state, and `start` from the start.
    certificate
        A file to write if any run's limit is proved, which `recheck` validates.
        If writing it fails after the work, the result is returned with a `NotSavedWarning`.
    force
        Lets `certificate` replace a file that is not a certificate from nashcheck.
    progress
        Is given a line of status about once a second.
    **changes
        `discount`, `horizon`, `memory`, `assume` and `layout`, as for `load`.

    Returns
    -------
    Verification
        It holds if the verdict is `converges` or `near`. `basis` says whether that is `proved` or `observed`, `chance`
        how sure a proof about sampled runs is, and `trend` whether the gap is `falling`, `level` or `growing`.

    Raises
    ------
    KeyboardInterrupt
        On Ctrl-C. If any run had finished, its attribute `result` has those runs.

    Examples
    --------
    >>> result = verify("rps", "heavy-anchor", seeds=3)
    >>> result.verdict, result.basis
    ('converges', 'proved')
    """
    if (learner is None) == (trajectory is None):
        raise InputError("give either a learner or a trajectory.")
    found = Log(trajectory) if learner is None else find_learner(learner)
    game, settings = load_for_learner(game, settings, found.parameter_names, one_population=one_population, **changes)
    experiment = found.prepare(game, Options(settings, feedback, one_population))
    plan = Plan.of(experiment, steps, seeds, tolerance, target, gap, epsilon)
    if certificate is not None:
        log = trajectory if isinstance(trajectory, str | os.PathLike) else None
        code = learner_file(learner) if isinstance(learner, str) else None
        check_destination(certificate, CERTIFICATE, [game.source, log, code], force=force)
    result = Bench(game, progress).verify(plan)
    if certificate is not None and result.claims:
        with keeping(result):
            write_certificate(game, result.claims, certificate)
    return result


@dataclass(frozen=True)
class Comparison(Result):
    """A verification for each learner. It holds if all of them do, and an interruption left none `unfinished`."""

    results: tuple[Verification, ...]
    unfinished: tuple[str, ...] = ()

    @property
    def game(self) -> AnyGame:
        return self.results[0].game

    @property
    def verdict(self) -> Verdict:
        """The worst of the learners' verdicts."""
        verdicts: list[Verdict] = ["inconclusive"] if self.unfinished else []
        return min(verdicts + [result.verdict for result in self.results], key=WORST_FIRST.index)

    @property
    def basis(self) -> Basis:
        return "proved" if all(result.basis == "proved" for result in self.results) else "observed"

    @property
    def chance(self) -> float | None:
        return min(result.chance or 0 for result in self.results) or None

    @property
    def bound(self) -> float:
        return max(result.bound for result in self.results)

    @property
    def holds(self) -> bool:
        return not self.unfinished and all(result.holds for result in self.results)

    @property
    def reason(self) -> str:
        first = self.results[0]
        which = [f"The verdicts use the gap {GAP_NAMES[first.gap]}."] * first.game.has_many_starts
        verdicts = [
            f"{r.experiment.learner.name}: {r.verdict}"
            + (f", with a chance of at least {r.chance:g} in each run." if r.chance and r.chance < 1 else ".")
            for r in self.results
        ]
        done = sum(not result.interrupted for result in self.results)
        cut = [f"Interrupted after {done} of {count(done + len(self.unfinished), 'learner')}."] * bool(self.unfinished)
        return " ".join(cut + verdicts + which)


def compare(
    game: GameLike,
    learners: Sequence[LearnerLike],
    *,
    settings: Mapping[str, object] | None = None,
    steps: int | None = None,
    seeds: int | Sequence[int] | None = None,
    feedback: Feedback | None = None,
    one_population: bool = False,
    epsilon: float | None = None,
    tolerance: float | None = None,
    target: str = "nash",
    gap: Gap = "worst",
    progress: Progress | None = None,
    **changes: Unpack[Changes],
) -> Comparison:
    """`verify` for each of several learners, in one report.

    Parameters
    ----------
    learners
        Each as `verify` takes it.
    settings
        A setting goes to every learner that has such a parameter.
    game, steps, seeds, feedback, one_population, epsilon, tolerance, target, gap, progress
        As for `verify`.
    **changes
        `discount`, `horizon`, `memory`, `assume` and `layout`, as for `load`.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> compare("hawk-dove", ["replicator", "p-rl"], seeds=2).reason
    'replicator: converges. p-rl: converges.'
    """
    found = list(map(find_learner, learners))
    if not found:
        raise InputError("name at least one learner.")
    known = dict.fromkeys(name for learner in found for name in learner.parameter_names)
    game, settings = load_for_learner(game, settings, known, one_population=one_population, **changes)
    for name in settings.keys() - known:
        raise unknown("parameter", name, known)
    plans = []
    for learner in found:
        own = {name: value for name, value in settings.items() if name in learner.parameter_names}
        experiment = learner.prepare(game, Options(own, feedback, one_population))
        plans.append(Plan.of(experiment, steps, seeds, tolerance, target, gap, epsilon))
    bench, results = Bench(game, progress), list[Verification]()
    try:
        results.extend(map(bench.verify, plans))
    except KeyboardInterrupt as stop:
        unfinished = tuple(learner.name for learner in found[len(results) :])
        if isinstance(stop, Interruption) and isinstance(stop.result, Verification):
            results.append(stop.result)
        if not results:
            raise
        raise Interruption(Comparison(tuple(results), unfinished)) from None
    return Comparison(tuple(results))
