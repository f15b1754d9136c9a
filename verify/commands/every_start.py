"""The theorem about a class of games that covers the runs of one experiment, from every start."""

from contextlib import suppress

import numpy as np

from nashcheck.core.budget import Budget, BudgetSpentError
from nashcheck.games.normal.game import Game
from nashcheck.learners.interface import Experiment
from nashcheck.learners.linear_learners import linear_run
from nashcheck.learners.rules.linear import NotLinearError
from nashcheck.verify.certificates.claim import Rows
from nashcheck.verify.certificates.equilibrium import RationalClaim
from nashcheck.verify.dynamics.dissipation.membership import theorem_in
from nashcheck.verify.dynamics.dissipation.theorem import ClassTheorem
from nashcheck.verify.equilibria.solution import Solution

# About two seconds' worth of work, as the runs have a verdict already.
_BUDGET = 2_000_000


def theorem_of_runs(experiment: Experiment, game: Game, solution: Solution) -> ClassTheorem | None:
    """Its claim is checked. A limit that need be neither a Nash nor a logit equilibrium is of no use."""
    alone = experiment.options.one_population
    with suppress(NotLinearError, BudgetSpentError):
        rule, steps, units = linear_run(experiment)
        theorem = not steps.power and theorem_in(
            game, rule, steps.scale, Budget(work_limit=_BUDGET), one_population=alone, units=units,
            interior_equilibrium=_interior(solution, alone),
        )  # fmt: skip
        if theorem and theorem.target != "rest" and theorem.claim.passes(game):
            return theorem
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
