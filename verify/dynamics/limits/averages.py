"""What a theorem says of an experiment's time average, whatever its runs do."""

from dataclasses import replace

import numpy as np

from nashcheck.core.numbers import bound_above
from nashcheck.games.normal.game import Game
from nashcheck.games.trees.game import TreeGame
from nashcheck.learners.dynamic import DynamicExperiment
from nashcheck.learners.interface import Experiment
from nashcheck.verify.certificates.learning.average import AverageClaim, regret_bound
from nashcheck.verify.dynamics.limits.prover import MOST_ACTIONS, Limit, rule_fields


def limit_in_average(experiment: Experiment, target: str) -> Limit | None:
    """For the target `nash`, `coarse` or `correlated`."""
    game, flow = experiment.game, experiment.learner.flow
    if not isinstance(game, Game | TreeGame) or max(game.layout.sizes, default=0) > MOST_ACTIONS:
        return None
    if target not in ("nash", "coarse", "correlated") or experiment.feedback != "expected":
        return None
    if target == "nash" and not (len(game.players) == 2 and game.is_constant_sum):
        return None
    if (flow and flow.choice.smooth) or (written := experiment.written_rule()) is None:
        return None
    turns, power = experiment.alternates, experiment.weight_power
    claim = AverageClaim(**rule_fields(written), target=target, alternating=turns or None, weight_power=power or None)  # type: ignore[arg-type]
    if (
        target == "nash"
        and claim.choice == "positive part"
        and _tallies_from_blank_scores(experiment)
        and not game.is_large
    ):
        by_root, by_time = map(bound_above, regret_bound(game, power, alternating=turns))
        claim = replace(claim, bound=(by_root, by_time))
    if not claim.passes(game):
        return None
    theorem = "Robinson's theorem" if claim.choice == "argmax" else "Hart and Mas-Colell's theorem"
    if target != "nash":
        kind = "correlated" if target == "correlated" else "coarse correlated"
        reason = f"has joint play that tends to the set of {kind} equilibria, by {theorem}"
        return Limit("converges", reason, claim, None)
    theorem = "CFR's theorem" if claim.bound or turns or power or game.layout.states else theorem
    reason = f"has a time average that tends to the set of equilibria, by {theorem} for constant-sum games"
    return Limit("converges-in-average", f"{reason}: {claim.rate}" if claim.bound else reason, claim, None)


def _tallies_from_blank_scores(experiment: Experiment) -> bool:
    """Whether the bound is about the very average that a run shows. Other averages may begin a step later."""
    if not isinstance(experiment, DynamicExperiment) or not experiment.offers_average:
        return False
    return not experiment.initial_state(np.random.default_rng(0))[0].any()
