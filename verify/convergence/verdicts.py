"""The verdicts of `verify`, and what a run is held to."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from nashcheck.core.errors import InputError, unknown
from nashcheck.verify.backends.meter import GAPS, Gap

# The worst first. The three that begin with "converges" name a limit, and so need grounds.
Verdict: TypeAlias = Literal[
    "does-not-converge", "converges-elsewhere", "inconclusive", "near-in-average", "converges-in-average", "near",
    "converges",
]  # fmt: skip
Basis: TypeAlias = Literal["proved", "observed"]
WORST_FIRST: tuple[Verdict, ...] = get_args(Verdict)
IN_AVERAGE = ("near-in-average", "converges-in-average")
TARGETS = {
    "nash": "Nash equilibrium",
    "logit": "logit equilibrium",
    "correlated": "correlated equilibrium",
    "coarse": "coarse correlated equilibrium",
}
GAP_NAMES: dict[Gap, str] = {"worst": "from the worst state", "start": "from the start"}
# The default tolerances, as shares of the scale. They decide what is called near, and never that a limit is claimed.
EXPECTED_TOLERANCE = 1e-3
SAMPLED_TOLERANCE = 0.05  # Sampling leaves noise of a few per cent after a million steps.
AVERAGE_TOLERANCE = 0.02  # An average closes in only like 1/√t.
# Doubles carry 16 digits, and an update stalls once its step times its error is below the last of them.
ROUNDING = 1e-12


@dataclass(frozen=True)
class Criteria:
    """`tolerance` is for the last iterate, or for joint play, and `average_tolerance` for the time average."""

    noisy: bool
    tolerance: float
    average_tolerance: float
    target: str
    chosen: bool  # The user set the tolerance.
    gap: Gap = "worst"

    @classmethod
    def of(cls, noisy: bool, tolerance: float | None, target: str = "nash", gap: Gap = "worst") -> "Criteria":
        if tolerance is not None and not 0 < tolerance < 1:
            raise InputError(f"the tolerance is {tolerance}. Give a share of the payoffs at stake, between 0 and 1.")
        if target not in TARGETS:
            raise unknown("target", target, TARGETS)
        if gap not in GAPS:
            raise unknown("gap", gap, GAPS)
        if gap == "start" and target == "logit":
            raise InputError("the logit target has no gap from the start. Leave out --gap.")
        joint = target in ("correlated", "coarse")
        usual = SAMPLED_TOLERANCE if noisy else AVERAGE_TOLERANCE if joint else EXPECTED_TOLERANCE
        average = tolerance or max(usual, AVERAGE_TOLERANCE)
        return cls(noisy, tolerance or usual, average, target, chosen=bool(tolerance), gap=gap)

    @property
    def judges_joint_play(self) -> bool:
        return self.target in ("correlated", "coarse")

    @property
    def target_name(self) -> str:
        return TARGETS[self.target] + " from the start" * (self.gap == "start")


@dataclass(frozen=True)
class Outcome:
    """`reason` completes the sentence "The learner ..."."""

    verdict: Verdict
    reason: str
