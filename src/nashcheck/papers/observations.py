"""What a verdict of `verify` is worth to an audit."""

from nashcheck import Verification


def reached(result: Verification) -> bool | None:
    """Whether the runs got to an equilibrium or stayed near one. That is an observation, and so not for `by_proof`."""
    return None if result.verdict == "inconclusive" else result.holds
