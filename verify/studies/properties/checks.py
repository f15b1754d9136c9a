"""`falsify` as an assertion, and as pytest cases."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from nashcheck.games.formats.game_json import game_to_json
from nashcheck.games.formats.json_text import dump_json
from nashcheck.learners.finding import LearnerLike, find_learner
from nashcheck.verify.studies.properties.falsification import Falsification, falsify
from nashcheck.verify.studies.properties.trials import PROPERTIES


class LearnerCheckError(AssertionError):
    """A property failed, or could not be decided. `result` has the counterexamples, and can be given to `report`."""

    def __init__(self, result: Falsification) -> None:
        lines = []
        for found in result.properties:
            if found.status in ("failed", "undecided"):
                lines.append(f"{result.subject.learner.name}: {found.name} {found.status}. {found.reason}")
                lines += [dump_json(game_to_json(found.counterexample.game))] if found.counterexample else []
        super().__init__("\n".join(lines))
        self.result = result


def check_learner(learner: LearnerLike, games: Any = None, **options: Any) -> Falsification:
    """`falsify`, raising LearnerCheckError unless every property passes."""
    result = falsify(learner, games, **options)
    if result.verdict != "passed":
        raise LearnerCheckError(result)
    return result


def parametrize_with_checks(
    learners: Sequence[LearnerLike],
    games: Any = None,
    *,
    expected_failures: Mapping[str, str] | None = None,
    **options: Any,
) -> Callable[[Any], Any]:
    """A pytest decorator with one case for each learner and property. The test takes `check`, and calls it.

    `expected_failures` gives a reason for each property that is known to fail.
    """
    import pytest

    reasons = expected_failures or {}
    cases = [
        pytest.param(
            partial(check_learner, learner, games, properties=[name], **options),
            id=f"{find_learner(learner).name}-{name}",
            marks=[pytest.mark.xfail(reason=reasons[name], raises=LearnerCheckError, strict=True)]
            if name in reasons
            else [],
        )
        for learner in learners
        for name in PROPERTIES
    ]
    return pytest.mark.parametrize("check", cases)
