"""Choice maps: how a rule's scores z become a policy x. `kernel` holds their compiled twins, by `code`."""

from bisect import bisect
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.core.programs.program import ChoiceName

# The exponential of anything larger is near the end of the range of floats.
MOST_SPREAD = 700
# Up to so many numbers are added sooner in a list than in an array.
SHORT = 64


@dataclass(frozen=True)
class Choice:
    """`policy(z, temperature)` is the map itself; the flags say all that the simulator and the proofs need of it.

    A smooth map also takes many z at once, as columns.
    """

    name: ChoiceName
    code: int
    policy: Callable[[Floats, float], Floats] = field(repr=False)
    tempered: bool = False  # x = softmax(z / temperature), so no probability ever reaches 0.
    projected: bool = False  # z is x, put back on the simplex after each step.
    intrinsic: bool = False  # z is x, and the rule itself keeps it on the simplex.

    @property
    def direct(self) -> bool:
        """Whether the scores are the policy."""
        return self.projected or self.intrinsic

    @property
    def smooth(self) -> bool:
        return self.tempered or self.direct


def softmax(z: Floats, temperature: float = 1) -> Floats:
    weights = np.exp((z - z.max(axis=0)) / temperature)
    return np.asarray(weights / weights.sum(axis=0))


def project(z: Floats, _temperature: float = 1) -> Floats:
    """The nearest point of the simplex."""
    descending = np.sort(z.T)[..., ::-1]
    top = descending[..., 0]  # Taken off first, as beside huge entries the 1 would be lost.
    levels = (np.cumsum(descending - descending[..., :1], axis=-1) - 1) / np.arange(1, len(z) + 1)
    return np.asarray(np.maximum(z - top - levels.max(axis=-1), 0))


def draw_action(x: Floats, draw: float) -> int:
    """The action that a uniform `draw` picks. Rounding never picks one of probability 0."""
    count = len(x)
    action = bisect([*accumulate(x.tolist())], draw) if count <= SHORT else int(x.cumsum().searchsorted(draw, "right"))
    return action if action < count else int(x.nonzero()[0][-1])


def _first_best(z: Floats, _temperature: float) -> Floats:
    return np.asarray(np.arange(len(z)) == z.argmax(), dtype=float)


def _positive_part(z: Floats, _temperature: float) -> Floats:
    weights = np.where(z.max(axis=0) > 0, np.maximum(z, 0), 1.0)
    return np.asarray(weights / weights.sum(axis=0))


SOFTMAX = Choice("softmax", 0, softmax, tempered=True)
PROJECTION = Choice("projection", 1, project, projected=True)
ARGMAX = Choice("argmax", 2, _first_best)
POSITIVE_PART = Choice("positive part", 3, _positive_part)
PROPORTIONAL = Choice("proportional", 3, _positive_part, intrinsic=True)
CHOICES: dict[str, Choice] = {
    choice.name: choice for choice in (SOFTMAX, PROJECTION, ARGMAX, POSITIVE_PART, PROPORTIONAL)
}
