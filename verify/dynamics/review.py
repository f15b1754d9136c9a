"""What the checkers make of the verdict on a rest point. They see only the point and the field, and not the analysis.

With numbers, an accepted claim proves the verdict or contradicts it. A verdict in symbols is tried at sample values,
one on each side of its condition. That proves nothing, but it can contradict.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np
import sympy
from flint import arb

from nashcheck.core.errors import ContradictionError, UndecidedError
from nashcheck.core.process_state import precision
from nashcheck.verify.algebra.rigorous import RIGOROUS
from nashcheck.verify.certificates.flows.claim import PRECISION
from nashcheck.verify.certificates.flows.linearised import PointClaim
from nashcheck.verify.dynamics.flows.discrete import overflowing
from nashcheck.verify.dynamics.flows.system import LocalSystem
from nashcheck.verify.dynamics.lyapunov.basins import point_claims
from nashcheck.verify.dynamics.lyapunov.offsets import Offsets, can_be_claimed, strategies_of
from nashcheck.verify.dynamics.rest_points.local import RestPoint
from nashcheck.verify.dynamics.result import place

Sample = Mapping[sympy.Symbol, sympy.Rational]
# So many values of the symbols are tried, as fractions with this denominator, which few borders pass through.
_SAMPLES, _DENOMINATOR = 12, 97
# The point lies far nearer than this to where it is shown.
_SLACK = 1e-9
# A checker that cannot be asked, or floats that cannot hold the numbers, leave the verdict as it is.
_NO_ANSWER = (ValueError, ArithmeticError, UndecidedError)


class Reviewer:
    def __init__(self, system: LocalSystem) -> None:
        self.system, self._systems = system, dict[int, LocalSystem]()

    def proof_of(self, point: RestPoint) -> PointClaim | None:
        """For a located point with a verdict. Raises ContradictionError if the checker proves another."""
        if self.system.free_symbols:
            self._try_samples(point)
            return None
        claim = _accepted_claim(self.system, point, {point.verdict})
        # Steps that shrink follow the flow, by a theorem that no checker holds.
        return claim if self.system.step != 0 else None

    @cached_property
    def _samples(self) -> list[Sample]:
        """Half are between 0 and 1, as many parameters must be. The others spread over two orders of magnitude."""
        random, symbols = np.random.default_rng(0), self.system.free_symbols
        rows = (10 ** random.uniform(-1, index % 2, len(symbols)) for index in range(_SAMPLES))
        samples = (dict(zip(symbols, map(_value_for, symbols, row), strict=True)) for row in rows)
        # The analysis has used all that a symbol assumes, such as that it is even.
        admitted = (each for each in samples if all(sympy.check_assumptions(v, s) for s, v in each.items()))
        return [sample for sample in admitted if _holds(self.system.domain, sample)]

    def _try_samples(self, point: RestPoint) -> None:
        tried: list[set[str]] = []
        for index, sample in enumerate(self._samples):
            if len(tried) > (point.verdict == "conditional"):
                return
            if _holds(point.exists, sample) and (allowed := _verdicts_at(point, sample)) and allowed not in tried:
                tried.append(allowed)
                with suppress(*_NO_ANSWER):
                    system = self._systems[index] = self._systems.get(index) or self.system.at(sample)
                    strategies = [np.array([p.xreplace(sample) for p in x]) for x in strategies_of(system, point)]
                    _accepted_claim(system, replace(point, profile=system.profile(strategies)), allowed)


def _value_for(symbol: sympy.Symbol, size: float) -> sympy.Rational:
    denominator = 1 if symbol.is_integer else _DENOMINATOR
    value = sympy.Rational(max(1, int(size * denominator)), denominator)
    return -value if symbol.is_nonpositive else value


def _holds(condition: sympy.Basic | None, sample: Sample) -> bool | None:
    parts = () if condition is None else sympy.And.make_args(condition)
    with suppress(TypeError):  # A comparison with a pole has no answer.
        return all(part.xreplace(sample) for part in parts)
    return None


def _verdicts_at(point: RestPoint, sample: Sample) -> set[str]:
    """Those that its own verdict allows there. There are none to try if its condition has no answer."""
    if point.verdict != "conditional":
        return {point.verdict}
    if holds := _holds(point.condition, sample):
        return {"stable"}
    return set() if holds is None else {"unstable", *["stable"] * point.only_sufficient}


def _accepted_claim(system: LocalSystem, point: RestPoint, allowed: set[str]) -> PointClaim | None:
    claim = None
    with suppress(*_NO_ANSWER):
        if can_be_claimed(system):
            offsets = Offsets(system, point)
            claim = next((claim for claim in point_claims(offsets) if claim.passes(system.game)), None)
            if claim is None and _moves(offsets):
                raise _contradiction(point, "not at rest")
    if claim is None or claim.tag in allowed:
        return claim
    # The analysis also counts scores that overflow as unstable, and they never reach the policy.
    if claim.tag == "stable" and overflowing(system):
        return None
    raise _contradiction(point, claim.tag)


def _moves(offsets: Offsets) -> bool:
    """Whether some coordinate's rate is proved not to be 0."""
    chart, slack = offsets.chart, _SLACK + (offsets.point.radius or 0)
    with precision(PRECISION):
        box = RIGOROUS.vector([arb(0, slack)] * chart.size)
        return chart.size > 0 and any(abs(rate) > 0 for rate in chart.rates(RIGOROUS, box))


def _contradiction(point: RestPoint, proved: str) -> ContradictionError:
    found = f"the analysis found the rest point {place(point.profile)} {point.verdict}"
    return ContradictionError(f"{found}, but the checker proves that it is {proved}")
