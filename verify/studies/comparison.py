"""Several learners on one game."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from nashcheck.core.errors import InputError, unknown
from nashcheck.core.results import Displayable
from nashcheck.games.loading import GameLike, load
from nashcheck.learners.finding import LearnerLike, find_learner
from nashcheck.learners.interface import Options
from nashcheck.verify.convergence.judge import Verdict
from nashcheck.verify.convergence.summary import WORST_FIRST
from nashcheck.verify.studies.verification import verify
from nashcheck.verify.studies.verification_result import Verification


@dataclass(frozen=True)
class Comparison(Displayable):
    results: tuple[Verification, ...]

    @property
    def verdict(self) -> Verdict:
        """The worst of the learners' verdicts."""
        return min((result.verdict for result in self.results), key=WORST_FIRST.index)


def compare(
    game: GameLike, learners: Sequence[LearnerLike], *, settings: Mapping[str, object] | None = None, **options: Any
) -> Comparison:
    """`verify` for each learner, in one report. A setting goes to every learner that has such a parameter."""
    game, found, settings = load(game), list(map(find_learner, learners)), settings or {}
    if not found:
        raise InputError("name at least one learner.")
    known = [name for learner in found for name in learner.parameter_names]
    for name in settings:
        if name not in known:
            raise unknown("parameter", name, dict.fromkeys(known))
    shares = [{name: value for name, value in settings.items() if name in each.parameter_names} for each in found]
    # Bad options are refused before the first long run.
    for learner, own in zip(found, shares, strict=True):
        learner.prepare(game, Options(own, options.get("feedback"), options.get("one_population", False)))
    pairs = zip(found, shares, strict=True)
    return Comparison(tuple(verify(game, learner, settings=own, **options) for learner, own in pairs))
