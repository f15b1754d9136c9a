"""What is proved of one experiment's linear rule from all starts: a theorem about the game's class, or a failure."""

from contextlib import suppress
from fractions import Fraction
from functools import cache

import numpy as np

from nashcheck.core.budget import Budget, BudgetSpentError
from nashcheck.games.normal.game import Game
from nashcheck.learners.interface import Experiment
from nashcheck.learners.linear_learners import linear_run
from nashcheck.learners.rules.linear import NotLinearError
from nashcheck.verify.certificates.claim import Rows
from nashcheck.verify.certificates.class_theorem import ClassClaim
from nashcheck.verify.certificates.equilibrium import RationalClaim
from nashcheck.verify.certificates.learning.no_convergence import NoConvergenceClaim
from nashcheck.verify.dynamics.dissipation.game_class import GameClass
from nashcheck.verify.dynamics.dissipation.membership import theorem_in
from nashcheck.verify.dynamics.dissipation.refutation import Goal, blank_claim, fails_in_zero_sum, failure_in
from nashcheck.verify.dynamics.dissipation.theorem import ClassTheorem, convergence_claims
from nashcheck.verify.equilibria.solution import Solution

# About two seconds' worth of work, as the runs have a verdict already.
_BUDGET = 2_000_000


def theorem_of_runs(experiment: Experiment, game: Game, solution: Solution) -> ClassTheorem | None:
    """Its claim is checked. A limit that need be neither a Nash nor a logit equilibrium is of no use."""
    alone, budget = experiment.options.one_population, Budget(work_limit=_BUDGET)

    @cache
    def is_refuted(lipschitz: Fraction) -> bool:
        return fails_in_zero_sum(rule, lipschitz, steps.scale)

    def claims(resting: ClassClaim, *, games: GameClass, step: Fraction) -> list[ClassClaim]:
        """A counterexample in a zero-sum game is found far sooner than a search for a function fails."""
        found = convergence_claims(resting, games=games, step=step)
        holds_zero_sum = games.mu >= 0 and games.kind != "potential"
        return [] if found and holds_zero_sum and not resting.logit and is_refuted(games.lipschitz) else found

    # The search is in floats, whose range a game or a step may pass.
    with suppress(NotLinearError, BudgetSpentError, OverflowError, np.linalg.LinAlgError), np.errstate(all="ignore"):
        rule, steps, units = linear_run(experiment)
        theorem = not steps.power and theorem_in(
            game, rule, steps.scale, budget, one_population=alone, units=units, claims=claims,
            interior_equilibrium=_interior(solution, alone),
        )  # fmt: skip
        if theorem and theorem.target != "rest" and theorem.claim.passes(game):
            return theorem
    return None


def instability_of_runs(
    experiment: Experiment, game: Game, solution: Solution, target: Goal
) -> NoConvergenceClaim | None:
    """That a small game's only equilibrium repels play, however slowly. The claim is checked."""
    alone = experiment.options.one_population
    if not (equilibrium := _interior(solution, alone)):
        return None
    # Every game is in so wide a class.
    bound = Fraction(abs(game.payoffs).sum()) or Fraction(1)
    with suppress(NotLinearError, OverflowError, np.linalg.LinAlgError), np.errstate(all="ignore"):
        rule, steps, units = linear_run(experiment)
        blank = blank_claim(rule, GameClass("hypomonotone", bound, bound), steps.scale, target)
        found = blank and not (steps.power or units) and failure_in(game, equilibrium[: 1 if alone else None], blank)
        if found and found.claim.cause == "unstable" and found.claim.passes(game):
            return found.claim
    return None


def in_words(theorem: ClassTheorem) -> str:
    claim, name = theorem.claim, "logit" if theorem.target == "logit" else "Nash"
    games = "strongly monotone" if claim.mu < 0 else "hypomonotone" if claim.mu else claim.games
    is_set = theorem.conclusion == "approaches"
    limit = f"approach the set of {name} equilibria" if is_set else f"converge to a {name} equilibrium"
    return f"It is proved to {limit} from every start, by a theorem about {games} games."


def _interior(solution: Solution, one_population: bool) -> Rows | None:
    """The equilibria of a monotone game are a convex set, so their mean plays every action that any of them does."""
    profiles = [found.claim.profile for found in solution.equilibria if isinstance(found.claim, RationalClaim)]
    profiles = [profile for profile in profiles if not one_population or len(set(profile)) == 1]
    mean = tuple(tuple(np.mean(rows, axis=0)) for rows in zip(*profiles, strict=True))
    return mean if mean and min(map(min, mean)) > 0 else None
