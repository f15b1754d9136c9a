"""The analysis of RL-ARNE's policy ODE on one game."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from nashcheck.core.watch import Watch
from nashcheck.games.base import AnyGame
from nashcheck.games.loading import load_stochastic_game
from nashcheck.games.normal_form import Game
from nashcheck.games.unichain import chain_structure
from nashcheck.learners.interface import Options
from nashcheck.learners.model_free import ModelFree
from nashcheck.learners.stochastic_learners import RlArne
from nashcheck.papers import rl_arne_ode as policy_ode
from nashcheck.verify.stability.flows import UndecidedError
from nashcheck.verify.stability.rest_points import NashQuestion
from nashcheck.verify.stability.result import Stability
from nashcheck.verify.studies.solving import solve


def analyse_policy_ode(result: Stability, learner: ModelFree, played: AnyGame, watch: Watch) -> None:
    experiment = learner.prepare(played, Options(result.settings, None, result.one_population))
    if not isinstance(experiment, RlArne):
        raise UndecidedError(f"{learner.name} has no ODE here; use verify")
    game = load_stochastic_game(played)
    if chain_structure(game).verdict != "unichain":
        raise UndecidedError("the policy ODE needs a game that is known to be unichain")
    result.notes += policy_ode.step_findings(experiment.parameters)
    frozen = not experiment.own_td and policy_ode.stands_still(game)
    slack_holds = []
    for policy in _policies(game, watch):
        point = policy_ode.rest_point(game, policy, frozen, experiment.own_td)
        result.points.append(replace(point, profile=policy["s0"]) if isinstance(played, Game) else point)
        slack_holds.append(policy_ode.is_feasible(game, policy))
    wrong = next((p for p in result.points if not p.is_nash and p.verdict in ("stable", "neutral")), None)
    if wrong:
        reason = (
            "G is identically 0, so every policy is a rest point."
            if frozen
            else "A stable rest point has a positive gap."
        )
        result.rest_points_are_nash = NashQuestion(False, reason, None, wrong.profile)
    pairs = zip(result.points, slack_holds, strict=True)
    if any(p.verdict in (("unstable",) if holds else ("stable", "neutral")) for p, holds in pairs):
        result.notes.append(
            "This contradicts Lemma III.12, by which a rest point is stable exactly when it has Ω >= 0."
        )
    if not result.points:
        raise UndecidedError(
            f"the game has over {policy_ode.MOST_PURE_POLICIES} pure policies and no rational equilibrium"
        )


def _policies(game: Any, watch: Watch) -> Iterator[Any]:
    found = [e.profile for e in solve(game, time_limit=max(watch.remaining / 2, 0.01)).equilibria if e.kind == "exact"]
    yield from found
    yield from (policy for policy in policy_ode.pure_policies(game) if policy not in found)
