"""What can be proved about where the runs of one experiment end."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Literal

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.core.programs.floats import FLOATS
from nashcheck.core.words import joined, number
from nashcheck.games.normal.game import Game
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.learners.interface import Experiment, WrittenRule
from nashcheck.verify.certificates.claim import BaseClaim
from nashcheck.verify.certificates.dynamics.field import Play
from nashcheck.verify.certificates.equilibrium import certify_rational
from nashcheck.verify.certificates.learning.average import AverageClaim
from nashcheck.verify.certificates.learning.contraction import ContractionClaim
from nashcheck.verify.certificates.learning.pure_limit import PureLimitClaim
from nashcheck.verify.certificates.learning.summable import SummableClaim
from nashcheck.verify.certificates.learning.update import LeadUpdate, Update, is_small
from nashcheck.verify.dynamics.limits.balls import BallSearch, RuleFields, RunFields
from nashcheck.verify.dynamics.limits.continua import continuum_claim
from nashcheck.verify.dynamics.limits.score_decay import has_score_decay
from nashcheck.verify.equilibria.solution import Solution

# A limit's check goes through every cell in exact or ball arithmetic, and every proof through every action.
MOST_CELLS, MOST_ACTIONS = 2500, 100
# Likewise through the rewards and moves of a stochastic game, or the payoffs of a tree.
_MOST_ENTRIES = 100_000
# Where the scores are the policy, rounding makes their sum drift from 1. By more than this, something else has.
_DRIFT = 1e-9
# Multiples of the travel at the present speed, for a speed that varies on the way.
_ALLOWANCES = (1.25, 4, 32, 1024)
# The probability of all other actions together.
_NEARLY_PURE = 0.1
# Values that come of a solve or a long sum, and are this close, are taken to be equal.
_TIE = 1e-12
# A run in which a probability still moves so much a step is too far from a continuum, or a ball in a game with states.
_FASTEST = 1e-5
# The words for a limit that is not exact, with its profile and without. Once rounded, either may be an equilibrium.
_ENCLOSED = {
    "converges": ("the equilibrium near {}", "a Nash equilibrium"),
    "converges-elsewhere": ("a profile near {} that is not an equilibrium", "a profile that is not a Nash equilibrium"),
}


@dataclass(frozen=True)
class Limit:
    """`reason` completes "The learner ...". `claim` is checked. `profile` is the limit, flat, where it is located."""

    verdict: Literal["converges", "converges-elsewhere", "converges-in-average"]
    reason: str
    claim: BaseClaim
    profile: Floats | None


class LimitProver:
    """Each method gives None unless it has a proof. Use one thread: flint's precision is global."""

    def __init__(self, experiment: Experiment, solution: Solution) -> None:
        self.experiment, self.game, self.solution = experiment, experiment.game, solution
        # Every claim is about players who step at once.
        fits = is_small(self.game) and max(self.game.layout.sizes) <= MOST_ACTIONS and not experiment.alternates
        self._written = experiment.written_rule() if fits else None

    def limit(self, state: Floats, steps: int) -> Limit | None:
        """Of the run whose last `Stretch.state` this is, continued in exact arithmetic."""
        if self._written is None or self._search is None or not np.isfinite(state).all():
            return None
        # A policy may have no values, and a rule may read what no claim gives it.
        with np.errstate(all="ignore"), suppress(ValueError):
            return self._limit(state, steps, self._written, *self._search)
        return None

    def without_nash_rest_point(self) -> str | None:
        """A sentence, if no equilibrium is a rest point or a limit of the mean dynamics; see `score_decay`."""
        if self._written is None or not isinstance(game := self.game, Game) or not self._written.choice.tempered:
            return None
        sampled = self.experiment.feedback == "bandit"
        try:
            written = self.experiment.written_rule(sampled=sampled)
            knows = "known" in self.experiment.learner.parameter_names
            if not written or not all(has_score_decay(rule, sampled=sampled, knows=knows) for rule in written.programs):
                return None
        except ValueError:
            return None
        if certify_rational(game, tuple((Fraction(1, count),) * count for count in game.shape)):
            return None
        return (
            "No Nash equilibrium is a rest point or a limit of the rule's mean dynamics: its scores decay, so only "
            "uniform play could be both, and that is not an equilibrium of this game."
        )

    @cached_property
    def _search(self) -> tuple[RuleFields, BallSearch] | None:
        is_large = isinstance(self.game, Game) and self.game.payoffs[0].size > MOST_CELLS
        if self._written is None or self.experiment.feedback != "expected" or is_large:
            return None
        fields = rule_fields(self._written)
        try:
            # Any claim about the rule would do.
            update = LeadUpdate(AverageClaim(**fields, target="nash"), self.game)
            if sum(table.size for table in update.field.values.tables_in(FLOATS)) > _MOST_ENTRIES:
                return None
        except (ValueError, OverflowError):
            return None
        return fields, BallSearch(update, self.solution)

    def _limit(
        self, state: Floats, steps: int, written: WrittenRule, fields: RuleFields, balls: BallSearch
    ) -> Limit | None:
        choice, schedule = written.choice, written.schedule
        scores, memory = self.experiment.scores_and_memory(state)
        if (run := run_fields(fields, steps, scores, memory, direct=choice.direct)) is None:
            return None
        memory = balls.update.leads(scores, memory)
        field, h = balls.update.field, float(schedule.sizes(steps, steps + 1)[0])
        policies = [choice.policy(z, float(t)) for z, t in zip(scores, field.temperatures, strict=True)]
        play = replace(field, step=Fraction(h)).play(FLOATS, policies, memory, z=scores)
        if schedule.power > 1:
            return self._stalled(run, h * float(abs(np.concatenate(play.dz + play.dr)).max()))
        if found := self._pure(balls.update, run, play):
            return found
        rows = zip(scores, play.dz, field.temperatures, policies, strict=True)
        is_moving = any(abs(choice.policy(z + h * dz, float(t)) - x).max() > _FASTEST for z, dz, t, x in rows)
        if not choice.smooth or (is_moving and self.game.layout.states):
            return None
        states = [(face, face.coordinates(FLOATS, scores, memory)) for face in balls.faces(run, policies)]
        for face, y in states:
            if ball := balls.find(face, run, y):
                return self._in_ball(balls, *ball)
        # The checker takes only values that are polynomials in the policies.
        for face, y in () if is_moving or isinstance(self.game, StochasticGame) else states:
            if tube := continuum_claim(self.game, face, run, y):
                reason = "ends beside a continuum of Nash equilibria, and its update contracts to one of them"
                return Limit("converges", reason, tube[0], np.concatenate(field.values.everyone(tube[1])))
        return None

    def _in_ball(self, balls: BallSearch, claim: ContractionClaim, policies: list[Floats]) -> Limit:
        if claim.equilibrium:
            ending = self._described(balls, claim.equilibrium, "the equilibrium {}", "a Nash equilibrium")
            policies = [np.array(x, float) for x in claim.equilibrium]
        else:
            rounded = [[f"{p:.6g}" for p in x] for x in policies]
            ending = self._described(balls, rounded, *_ENCLOSED[claim.verdict])
        profile = np.concatenate(balls.update.field.values.everyone(policies))
        return Limit(claim.verdict, f"ends in a ball in which its update contracts to {ending}", claim, profile)

    def _described(self, balls: BallSearch, rows: Sequence[Sequence[Fraction | str]], listed: str, brief: str) -> str:
        """A profile of a game with states is too long for a line."""
        shown = rows if self.game.is_one_population else balls.update.for_everyone(rows)
        return brief if self.game.layout.states else listed.format(profile_text(shown))

    def _pure(self, update: Update, run: RunFields, play: Play) -> Limit | None:
        """The candidates are the actions that gain fastest."""
        layout, values, actions = self.game.layout, update.field.values, []
        for x, gains in zip(play.x, play.dz, strict=True):
            if update.choice == "proportional":
                gains = np.where(x > np.finfo(float).tiny, gains / x, -np.inf)
            actions.append(int(gains.argmax()))
        # Balls bound the values of a game with states only close to the limit.
        if layout.states and sum(1 - x[a] for x, a in zip(play.x, actions, strict=True)) > _NEARLY_PURE:
            return None
        limit = [np.eye(count)[a] for count, a in zip(values.counts, actions, strict=True)]
        # This leaves out rules that seek anything but a strict equilibrium, and spares cycling runs the exact check.
        tie = _TIE * bool(layout.states)
        if any(np.count_nonzero(u >= u[a] - tie) > 1 for u, a in zip(values(FLOATS, limit), actions, strict=True)):
            return None
        claim = PureLimitClaim(**run, verdict="converges", actions=tuple(actions))
        if not claim.passes(self.game):
            return None
        everyone = values.everyone(limit)
        names = ", ".join(point.actions[x.argmax()] for point, x in zip(layout.points, everyone, strict=True))
        ending = "a pure Nash equilibrium" if layout.states else f"the strict equilibrium ({names})"
        reason = f"ends in a neighbourhood that it never leaves, and in which it tends to {ending}"
        return Limit("converges", reason, claim, np.concatenate(everyone))

    def _stalled(self, run: RunFields, next_move: float) -> Limit | None:
        _, offset, power = run["schedule"]
        travel = max(next_move * float(1 + (run["steps"] + offset) / (power - 1)), 1e-300)
        for allowance in _ALLOWANCES if np.isfinite(travel * _ALLOWANCES[-1]) else ():
            claim = SummableClaim(**run, verdict="converges-elsewhere", travel=Fraction(f"{travel * allowance:.2e}"))
            if claim.passes(self.game):
                reason = (
                    "stops short of an equilibrium: its steps have a finite sum, and no score can move by more than "
                    f"{number(float(claim.travel * max(claim.units)))}"
                )
                return Limit(claim.verdict, reason, claim, None)
        return None


def rule_fields(written: WrittenRule) -> RuleFields:
    return {
        "rules": tuple(program.text for program in written.programs),
        "choice": written.choice.name,
        "temperatures": tuple(written.temperatures),
        "advantages": written.advantages,
        "units": tuple(written.units),
        "schedule": (written.schedule.scale, written.schedule.offset, written.schedule.power),
    }


def run_fields(
    fields: RuleFields, steps: int, scores: Sequence[Floats], memory: Sequence[Floats], *, direct: bool
) -> RunFields | None:
    """None if the scores are to be the policy, and are not one."""
    z, r = (tuple(tuple(map(Fraction, row.tolist())) for row in rows) for rows in (scores, memory))
    if direct:
        if any(row.min() < 0 or abs(row.sum() - 1) > _DRIFT for row in scores):
            return None
        z = tuple(tuple(score / total for score in row) for row, total in zip(z, map(sum, z), strict=True))
    return RunFields(**fields, steps=int(steps), scores=z, memory=r)


def profile_text(rows: Sequence[Sequence[Fraction | str]]) -> str:
    return " ".join(f"({joined(', ', map(number, row))})" for row in rows)
