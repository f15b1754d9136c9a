"""What can be proved about where the sampled runs of one experiment end, and where they cannot."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.core.programs.floats import FLOATS
from nashcheck.games.normal.game import Game
from nashcheck.learners.interface import Experiment, Sampling, WrittenRule
from nashcheck.verify.certificates.claim import Rows
from nashcheck.verify.certificates.learning.no_limit import EquilibriumState, NoLimitClaim
from nashcheck.verify.certificates.learning.sampled_update import MOST_CELLS, SampledUpdate
from nashcheck.verify.dynamics.limits.balls import rest_point
from nashcheck.verify.dynamics.limits.noisy_balls import NoisyRestPoint, as_floats
from nashcheck.verify.dynamics.limits.prover import Limit, profile_text, rule_fields, run_fields
from nashcheck.verify.equilibria.solution import Solution

_MOST_EQUILIBRIA = 3
# A sample is followed for so many times the fastest mode's time, by when that mode is all of it.
_TIME_CONSTANTS = 20
_CAUSES = {
    "moving": "it is no rest point of the rule's mean dynamics",
    "noisy": "under a constant step its noise never dies down",
    "unstable": "the rule's mean dynamics are unstable there, in a direction that its noise reaches",
}


def _plain_sampling(written: WrittenRule, game: Game) -> Sampling:
    """Each player sees the payoff that it received, and no more."""
    counts, zero = [program.count for program in written.programs], Fraction(0)
    reveals = tuple(tuple(np.eye(count, dtype=int).ravel().tolist()) for count in counts)
    return Sampling((zero,) * len(counts), ((zero,) * math.prod(game.shape),) * len(counts), reveals)


def sampled_prover(experiment: Experiment, solution: Solution) -> "SampledProver | None":
    """None unless the learner has a program, and samples a matrix game that the claims cover."""
    game = experiment.game
    if experiment.alternates:
        return None
    if experiment.feedback == "bandit" and isinstance(game, Game) and math.prod(game.shape) <= MOST_CELLS:
        with suppress(ValueError, OverflowError):
            written = experiment.written_rule(sampled=True)
            return written and SampledProver(experiment, written, game, solution)
    return None


class SampledProver:
    """Use one thread: flint's precision is global."""

    def __init__(self, experiment: Experiment, written: WrittenRule, game: Game, solution: Solution) -> None:
        self.experiment, self.solution = experiment, solution
        baselines, known, reveals = written.sampling or _plain_sampling(written, game)
        self._fields = rule_fields(written)
        self._fields["advantages"] = False
        # Any claim about the rule would do to build its update.
        self._claim = NoLimitClaim(
            **self._fields, baselines=baselines, known=known, reveals=reveals, equilibrium=(), cause="moving"
        )
        self.update = SampledUpdate(self._claim, game)
        self._points: dict[int, list[NoisyRestPoint]] = {}

    def limit(self, state: Floats, steps: int) -> Limit | None:
        """Of the run whose last `Stretch.state` this is, continued in exact arithmetic with fresh draws."""
        update = self.update
        if not (update.has_summable_squares and np.isfinite(state).all()):
            return None
        scores, memory = self.experiment.scores_and_memory(state)
        with np.errstate(all="ignore"), suppress(ValueError, OverflowError):
            y, points = update.mean.coordinates(FLOATS, scores, memory), self._points.setdefault(steps, [])
            run = run_fields(self._fields, steps, scores, memory, direct=update.direct)
            if run is None or (centre := rest_point(update.mean, y)) is None:
                return None
            if (point := next((point for point in points if np.allclose(centre, point.centre)), None)) is None:
                points.append(point := NoisyRestPoint(update, centre, steps))
            if claim := point.claim(self._claim, run, y):
                policies = update.for_everyone(point.policies)
                rows = claim.equilibrium or [[f"{p:.6g}" for p in x] for x in point.policies]
                shown = profile_text(update.for_everyone(rows))
                elsewhere = f"a profile near {shown} that is not an equilibrium"
                ending = f"the equilibrium {shown}" if claim.equilibrium else elsewhere
                reason = (
                    f"ends in a ball in which, with a chance of at least {float(claim.chance):g}, it stays and tends "
                    f"to {ending}"
                )
                return Limit(claim.verdict, reason, claim, np.concatenate(policies))
        return None

    @cached_property
    def exclusions(self) -> dict[NoLimitClaim, str]:
        """Checked claims about the first few rational equilibria that play every action, each with its sentence."""
        update, found = self.update, {}
        mixed = (p for p in self.solution.profiles if all(isinstance(v, Fraction) and v for row in p for v in row))
        shared = (p[: len(update.rules)] for p in mixed if list(p) == update.for_everyone(p[: len(update.rules)]))
        for equilibrium in list(shared)[:_MOST_EQUILIBRIA]:
            with np.errstate(all="ignore"), suppress(ValueError, OverflowError):
                if claim := self._excluded(equilibrium):
                    found[claim] = (
                        "Almost surely no run's scores and memory come to rest at the equilibrium "
                        f"{profile_text(update.for_everyone(equilibrium))}: {_CAUSES[claim.cause]}."
                    )
        return found

    def _excluded(self, equilibrium: Rows) -> NoLimitClaim | None:
        state = EquilibriumState(self.update, equilibrium)
        for claim in _causes(replace(self._claim, equilibrium=equilibrium), as_floats(state.jacobian)):
            with suppress(ValueError):
                state.check_cause(claim)
                return claim
        return None


def _causes(claim: NoLimitClaim, jacobian: Floats) -> Iterator[NoLimitClaim]:
    """They are not checked."""
    yield from (replace(claim, cause="moving"), replace(claim, cause="noisy"))
    if (real := np.linalg.eigvals(jacobian).real.astype(float)).max() > 0:
        # These load sympy.
        from nashcheck.verify.dynamics.lyapunov.basins import growing_form, separating_shift
        from nashcheck.verify.dynamics.lyapunov.offsets import rounded

        shift, time = (Fraction(f"{v:.6g}") for v in (separating_shift(real), _TIME_CONSTANTS / real.max()))
        form = rounded(growing_form(jacobian, float(shift)))
        yield replace(claim, cause="unstable", form=form, shift=shift, time=time)
