"""The verdicts of `verify`, and what a run is held to."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from nashcheck.core.errors import InputError, unknown
from nashcheck.verify.equilibria.gap_function import GAPS, Gap

# The worst first. The three that begin with "converges" name a limit, and so need more than a small gap.
Verdict: TypeAlias = Literal[
    "does-not-converge", "converges-elsewhere", "inconclusive", "near-in-average", "converges-in-average", "near",
    "converges",
]  # fmt: skip
Basis: TypeAlias = Literal["proved", "observed"]
WORST_FIRST: tuple[Verdict, ...] = get_args(Verdict)
HOLDING = ("converges", "near")
IN_AVERAGE = ("near-in-average", "converges-in-average")
TARGETS = {
    "nash": "Nash equilibrium",
    "logit": "logit equilibrium",
    "correlated": "correlated equilibrium",
    "coarse": "coarse correlated equilibrium",
}
GAP_NAMES: dict[Gap, str] = {"worst": "from the worst state", "start": "from the start"}
# The default tolerances, as shares of the payoff scale. They say what is small, which alone earns no verdict.
EXPECTED_TOLERANCE = 1e-3
SAMPLED_TOLERANCE = 0.05  # Sampling leaves noise of a few per cent after a million steps.
AVERAGE_TOLERANCE = 0.02  # An average closes in only like 1/√t.
# Doubles carry 16 digits, and an update stalls once its step times its error is below the last of them.
ROUNDING = 1e-12


@dataclass(frozen=True)
class Criteria:
    """`tolerance` is for the last iterate, or for joint play, and `average_tolerance` for the time average.

    `epsilon`, in the game's units and on the sum of the gaps, takes the place of both.
    """

    noisy: bool
    tolerance: float
    average_tolerance: float
    target: str
    chosen: bool  # The user set the tolerance.
    gap: Gap = "worst"
    epsilon: float | None = None
    is_bounded: bool = False  # Of the gap of the joint play, only an upper bound is measured.

    @classmethod
    def of(
        cls,
        noisy: bool,
        tolerance: float | None,
        target: str = "nash",
        gap: Gap = "worst",
        epsilon: float | None = None,
    ) -> "Criteria":
        if tolerance is not None and not 0 < tolerance < 1:
            raise InputError(
                f"the tolerance is {tolerance}. Give a share of the payoff scale, between 0 and 1, or an epsilon in "
                "the game's own units."
            )
        if epsilon is not None and not 0 < epsilon < math.inf:
            raise InputError(f"epsilon is {epsilon}. Give the largest NashConv to accept, as a positive number.")
        if epsilon is not None and tolerance is not None:
            raise InputError("epsilon and the tolerance each say what gap to accept. Give one of them.")
        if epsilon is not None and target == "logit":
            raise InputError("the logit target's gap is a probability, not a payoff. Give a tolerance, not epsilon.")
        if target not in TARGETS:
            raise unknown("target", target, TARGETS)
        if gap not in GAPS:
            raise unknown("gap", gap, GAPS)
        if gap == "start" and target == "logit":
            raise InputError("the logit target has no gap from the start. Leave out --gap.")
        joint = target in ("correlated", "coarse")
        usual = SAMPLED_TOLERANCE if noisy else AVERAGE_TOLERANCE if joint else EXPECTED_TOLERANCE
        average = tolerance or max(usual, AVERAGE_TOLERANCE)
        epsilon = None if epsilon is None else float(epsilon)
        return cls(noisy, tolerance or usual, average, target, chosen=bool(tolerance), gap=gap, epsilon=epsilon)

    @property
    def accepts_bias(self) -> bool:
        """The user has said what gap is good enough, wherever it is heading."""
        return self.chosen or self.epsilon is not None

    @property
    def gap_name(self) -> str:
        names = {"nash": "NashConv", "logit": "the distance from the logit response"}
        return names.get(self.target, "an upper bound on " * self.is_bounded + "the gap of the joint play")

    @property
    def judges_joint_play(self) -> bool:
        return self.target in ("correlated", "coarse")

    @property
    def target_name(self) -> str:
        return TARGETS[self.target] + " from the start" * (self.gap == "start")


@dataclass(frozen=True)
class Judgement:
    """`reason` completes the sentence "The learner ...", and `aside` ends a headline that would mislead alone.

    A run is `in_doubt` if its gap is small, and chance could be all that keeps it from being near.
    """

    verdict: Verdict
    reason: str
    aside: str = ""
    in_doubt: bool = False
    more_steps_help: bool = True
