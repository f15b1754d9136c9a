"""The `prove` command: a theorem for every game of a class, or the game that refutes it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Literal, cast, get_args

import numpy as np

from nashcheck.core.budget import Budget, BudgetSpentError, Progress
from nashcheck.core.destinations import check_destination, keeping
from nashcheck.core.errors import InputError, UndecidedError, unknown
from nashcheck.core.files import PathLike
from nashcheck.core.numbers import decimal_text
from nashcheck.core.results import Result
from nashcheck.games.normal.game import Game
from nashcheck.learners.dynamic import Dynamic
from nashcheck.learners.finding import LearnerLike, find_learner, learner_file
from nashcheck.learners.interface import Learner
from nashcheck.learners.linear_learners import LinearLearner, linear_learner
from nashcheck.learners.rules.linear import STEP, LinearRule, NotLinearError, linear_rule
from nashcheck.verify.certificates.certificate import CERTIFICATE, write_certificate
from nashcheck.verify.certificates.claim import BaseClaim
from nashcheck.verify.dynamics.dissipation.game_class import GameClass
from nashcheck.verify.dynamics.dissipation.refutation import Goal, Refutation, least_refuted, refute
from nashcheck.verify.dynamics.dissipation.theorem import ClassTheorem, largest_step, theorem_for

# About a minute's work for each search.
_BUDGET = 60_000_000
_NAMES = {"nash": "Nash equilibrium", "logit": "logit equilibrium"}


@dataclass(frozen=True)
class Proof(Result):
    """What `prove` found. It holds if the verdict is `proved`.

    `theorem` is proved of the `rule`, and may miss the `target` for another limit. `refutation` has a game in which the
    learner misses that target. With no step set, `beyond` has the least step at which a failure of the theorem's own
    conclusion was found. `obstacle` says why there is no theorem.
    """

    learner: str
    games: GameClass
    target: Goal
    flow: bool
    settings: Mapping[str, object]
    linear: LinearLearner | None = field(default=None, repr=False)
    theorem: ClassTheorem | None = None
    refutation: Refutation | None = field(default=None, repr=False)
    beyond: Refutation | None = field(default=None, repr=False)
    obstacle: str = ""
    rule: LinearRule | None = field(default=None, repr=False)

    @property
    def verdict(self) -> Literal["proved", "refuted", "undecided"]:
        if self.refutation:
            return "refuted"
        return "proved" if self.theorem and self.theorem.target == self.target else "undecided"

    @property
    def holds(self) -> bool:
        return self.verdict == "proved"

    @property
    def is_general(self) -> bool:
        """Whether the theorem is for all positive values of the parameters that were not set."""
        return bool(self.rule and self.rule.symbols)

    @property
    def step_name(self) -> str | None:
        """The parameter that sets the step, if the learner is linear and has one."""
        return self.linear.step_name if self.linear else None

    @property
    def seeks_step(self) -> bool:
        return bool(self.step_name and not self.flow and self.step_name not in self.settings)

    @property
    def largest_step(self) -> Fraction | None:
        """That of the theorem, if no step was set."""
        return self.theorem.step if self.theorem and self.seeks_step else None

    @property
    def counterexample(self) -> Game | None:
        return self.refutation.game if self.refutation else None

    @property
    def one_population(self) -> bool:
        """Whether the counterexample is played by one population."""
        return bool(self.refutation and self.refutation.one_population)

    @property
    def claims(self) -> list[BaseClaim]:
        return [*(self.theorem.claims if self.theorem else ()), *([self.refutation.claim] if self.refutation else ())]

    def _reaches_logit_at(self, step: Fraction | None) -> bool:
        if not self.theorem or self.theorem.target != "logit" or self.target == "logit":
            return False
        proved = self.theorem.step
        return step == proved or bool(step and proved and step < proved and self.theorem.claim.smaller)

    @property
    def _proviso(self) -> str:
        sizes = self.linear.rule.sizes if self.linear else ()
        return f" That assumes that past {max(sizes)} actions its code is still the same rule." if sizes else ""

    def _qualified(self, sentence: str) -> str:
        """A flow's unset parameters are otherwise understood to take all positive values."""
        taken = self.linear.settings if self.flow and self.linear and (self.refutation or not self.is_general) else {}
        values = [f"{name} = {value}" for name, value in taken.items() if name not in (*self.settings, self.step_name)]
        return f"With {', '.join(values)}, {sentence[0].lower()}{sentence[1:]}" if values else sentence

    @property
    def headline(self) -> str:
        goal = _NAMES[self.target]
        if self.refutation:
            step = self.refutation.claim.step
            subject = f"At {'its default step of' if self.seeks_step else 'step'} {step_text(step)} it" if step else ""
            subject = "Its flow" if self.flow else subject if self.step_name else "It"
            instead = ", but it is proved to reach a logit equilibrium" * self._reaches_logit_at(step)
            return self._qualified(f"{subject} fails to reach a {goal} in a {self.games}{instead}.")
        if self.theorem and self.holds:
            return self._qualified(self.theorem.statement) + self._proviso
        cause = self.obstacle or "only another limit is proved"
        return f"That it reaches a {goal} in every {self.games} is neither proved nor refuted: {cause}."

    @property
    def reason(self) -> str:
        sentences = [self.headline]
        if self.theorem and not self.holds:
            sentences.append(f"What is proved is that {self.theorem.claim.statement}.")
        elif self.refutation and self.seeks_step:
            sentences.append("No other step is proved.")
        if self.beyond and (step := self.beyond.claim.step):
            proved = f"The largest step proved is {step_text(self.largest_step)}, and the" if self.theorem else "The"
            which = " for that limit" * bool(self.theorem and self.theorem.target != self.target)
            sentences.append(f"{proved} least step refuted{which} is {step_text(step)}.")
        return " ".join(sentences)


def step_text(step: Fraction | None) -> str:
    return decimal_text(step or Fraction(0), 12)


def prove(
    learner: LearnerLike,
    games: str,
    *,
    flow: bool = False,
    lipschitz: object = 1,
    settings: Mapping[str, object] | None = None,
    target: str = "nash",
    certificate: PathLike | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> Proof:
    """Proves that a learner converges in every game of a class, whatever its size, or finds a game in which it fails.

    Parameters
    ----------
    learner
        As for `verify`. It must be linear in its scores, memories, policy and payoffs, under a softmax or a projection.
    games
        `monotone`, `zero-sum`, `potential`, or with a constant, `strongly-monotone:1/10` or `hypomonotone:1/10`.
    flow
        Treats the flow in place of the update, and where it can, for all positive values of unset parameters.
    lipschitz
        Bounds how fast the payoffs change with the profile, in Euclidean norms on the tangent space.
    settings
        The learner's parameters, in the game's units. Others take their defaults at the scale of `lipschitz`. Unless
        the step is set, the largest is sought. A class's step may have another name, such as `eta`.
    target
        `nash`, or `logit` to judge a regularised learner by its own limit.
    certificate
        A file to write if anything is proved or refuted, which `recheck` validates.
    force
        Lets `certificate` replace a file that is not a certificate from nashcheck.
    progress
        Is given a line of status about once a second.

    Returns
    -------
    Proof
        Its `verdict` is `proved`, `refuted` or `undecided`, with a `theorem`, a `largest_step` or a `counterexample`.

    Examples
    --------
    >>> prove("gradient-play", "zero-sum").counterexample.shape
    (2, 2)
    """
    found, given = find_learner(learner), dict(settings or {})
    if target not in get_args(Goal):
        raise unknown("target", target, get_args(Goal))
    if flow and "step" in given:
        raise InputError("a flow takes no steps. Leave out the step, or --flow.")
    result = Proof(found.name, GameClass.parse(games, lipschitz), cast(Goal, target), flow, given)
    if certificate is not None:
        code = learner_file(learner) if isinstance(learner, str) else None
        check_destination(certificate, CERTIFICATE, [code], force=force)
    # A flow may be proved for all values of a parameter, so it needs no default. Failing that, it is taken as 1.
    unset = found.flow.unset.keys() - {*found.defaults, "step"} if flow and isinstance(found, Dynamic) else set()
    try:
        linear = linear_learner(found, dict.fromkeys(sorted(unset), 1) | given, result.games.lipschitz)
    except NotLinearError as error:
        return replace(result, obstacle=str(error))
    result = _decided(replace(result, linear=linear), found, linear, Budget(progress=progress))
    if certificate is not None and result.claims:
        with keeping(result):
            write_certificate(result.counterexample, result.claims, certificate)
    return result


def _decided(result: Proof, learner: Learner, linear: LinearLearner, budget: Budget) -> Proof:
    rule, games, step = linear.rule, result.games, None if result.flow else linear.steps.scale
    if result.flow and not rule.has_flow:
        return replace(result, obstacle="its rates depend on the step, so it has no flow")
    if linear.steps.power and not result.flow:
        return replace(result, obstacle="its step follows a schedule, and is not constant")
    budget.status = lambda: "seeking a counterexample or a Lyapunov function"
    failure = refute(rule, games, step, result.target, budget)
    # A rule that cannot rest at a Nash equilibrium may have another limit.
    if not failure or failure.claim.cause == "moving" or result.seeks_step:
        general = _with_symbols(learner, result.settings, linear) if result.flow else []
        result = _with_theorem(result, [*general, rule], step, budget)
    if not result.holds:
        result = replace(result, refutation=failure)
    if step and result.seeks_step and (result.theorem or not failure):
        reached: Goal = "logit" if result.theorem and result.theorem.target == "logit" else "nash"
        result = replace(result, beyond=least_refuted(rule, games, result.largest_step or step, reached, budget))
    return result


@np.errstate(all="ignore")
def _with_theorem(result: Proof, rules: list[LinearRule], step: Fraction | None, budget: Budget) -> Proof:
    """That of the first rule that has one."""
    for rule in rules:
        try:
            own, games = budget.part(_BUDGET), result.games
            theorem = largest_step(rule, games, own) if result.seeks_step else theorem_for(rule, games, step, own)
            return replace(result, theorem=theorem, obstacle="", rule=rule)
        except UndecidedError as error:
            result = replace(result, obstacle=str(error))
        except BudgetSpentError:
            result = replace(result, obstacle="the search for a Lyapunov function reached its limit of work")
        except (OverflowError, np.linalg.LinAlgError):
            result = replace(result, obstacle="its numbers are beyond the range of the search, which is in floats")
    return result


def _with_symbols(learner: Learner, settings: Mapping[str, object], linear: LinearLearner) -> list[LinearRule]:
    """The flow with a symbol for each parameter that is not set, if there is one and the code can be read so."""
    with suppress(InputError, UndecidedError, NotLinearError):
        flow = learner.analysed_flow()
        rule = linear_rule(flow, flow.values(settings, learner.parameter_names))
        return [rule if linear.step_name == "step" else rule.at({STEP: Fraction(1)})] * bool(rule.symbols)
    return []
