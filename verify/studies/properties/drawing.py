"""A search with Hypothesis that depends on its seed alone."""

import math
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import TypeVar
from unittest.mock import patch

import hypothesis
from hypothesis.internal.conjecture import engine, providers
from hypothesis.strategies import SearchStrategy

from nashcheck.core.process_state import SharedSetting

T = TypeVar("T")


@SharedSetting
@contextmanager
def _isolated() -> Iterator[None]:
    """Hypothesis has no settings for these two habits.

    It mixes in constants from the source of every local module that is loaded, which it caches in a `.hypothesis`
    folder; and it stops shrinking by the clock.
    """
    with (
        patch.object(providers.HypothesisProvider, "_local_constants", SimpleNamespace(set_for_type=lambda _: ())),
        patch.object(providers, "CONSTANTS_CACHE", {}),
        patch.object(engine, "MAX_SHRINKING_SECONDS", math.inf),
    ):
        yield


def smallest(strategy: SearchStrategy[T], condition: Callable[[T], bool], *, draws: int, seed: int) -> T:
    """A shrunk example that meets the condition. Raises `hypothesis.errors.NoSuchExample` if none is drawn."""
    # Whatever is left out here comes from the profile that the user has loaded.
    settings = hypothesis.settings(
        backend="hypothesis",
        database=None,
        deadline=None,
        derandomize=False,
        max_examples=draws,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        print_blob=False,
        verbosity=hypothesis.Verbosity.quiet,
    )
    with _isolated:
        return hypothesis.find(strategy, condition, settings=settings, random=random.Random(seed))
