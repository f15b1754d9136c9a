"""What a verdict of `verify` is worth to an audit."""

from nashcheck import Verification


def reached(result: Verification) -> bool | None:
    """Whether the runs got to an equilibrium or stayed near one. That is an observation, and so not for `by_proof`."""
    return None if result.verdict == "inconclusive" else result.holds


def to_digits(value: float, digits: int = 4) -> str:
    """Rounded to so many significant digits, and written as 200 and not as 2e+02."""
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:.12g}"
