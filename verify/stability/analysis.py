"""The `stability` command."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import sympy
from flint import arb, ctx

from nashcheck.games.arrays import Exact
from nashcheck.games.display import Displayable
from nashcheck.games.errors import InputError
from nashcheck.games.loading import load, load_matrix_game, load_stochastic_game
from nashcheck.games.normal_form import Game
from nashcheck.games.stochastic import AnyGame
from nashcheck.games.unichain import chain_structure
from nashcheck.learners.finding import find_learner, learner_file, named_object
from nashcheck.learners.interface import Learner, Options
from nashcheck.learners.model_free import ModelFree, RlArne
from nashcheck.learners.schedules import Schedule, schedule
from nashcheck.verify.equilibria.solution import Solution
from nashcheck.verify.equilibria.solving import solve
from nashcheck.verify.stability import policy_ode
from nashcheck.verify.stability.balls import BITS, in_balls
from nashcheck.verify.stability.candidates import Candidate, equilibrium_candidates, interior_candidate, symbolic_tables
from nashcheck.verify.stability.classification import MOST_ACTIONS, Classification, classify
from nashcheck.verify.stability.flows import Flow, UndecidedError, Values, find_flow
from nashcheck.verify.stability.local import RestPoint, ball_point, exact_point, supports_of
from nashcheck.verify.stability.rest_points import NashQuestion, nash_question, rest_kind
from nashcheck.verify.stability.system import System, sympy_tables
from nashcheck.verify.stability.theorems import Theorem, global_theorem
from nashcheck.verify.stability.transcendental import enclosed_points
from nashcheck.verify.watch import TimeUpError, Watch

_MOST_POINTS = 64
_SIMULATION_ONLY = ("step", "spread", "baseline", "known", "reveals")


@dataclass
class Stability(Displayable):
    """What is proved about a learner's flow on a game. `game` is None when payoffs are symbols."""

    game: AnyGame | None
    learner: str
    settings: Mapping[str, object]
    one_population: bool
    points: list[RestPoint] = field(default_factory=list)
    rest_points_are_nash: NashQuestion | None = None
    classification: Classification | None = None
    theorem: Theorem | None = None
    step: Schedule | None = None
    notes: list[str] = field(default_factory=list)
    system: System | None = field(default=None, repr=False)
    solution: Solution | None = field(default=None, repr=False)

    @property
    def holds(self) -> bool:
        """Whether some rest point is proved stable, outright or under a condition."""
        return any(point.verdict in ("stable", "conditional") for point in self.points)


def stability(
    game: Any,
    learner: Any,
    *,
    settings: Mapping[str, object] | None = None,
    one_population: bool = False,
    time_limit: float = 60,
) -> Stability:
    """Proves for which parameters each rest point of a learner's flow is stable.

    Parameters that are not in `settings` stay positive symbols. `game` may also be a sympy matrix, for a symmetric
    game, or a pair of them. `learner` may also be a function `f(x, u, *parameters)` or sympy expressions, giving dx/dt.
    Whatever is unfinished after `time_limit` seconds is `undecided`.

    >>> stability("shapley", "q-learning").points[0].condition
    temperature > 1/6
    """
    settings, tables = dict(settings or {}), symbolic_tables(game)
    result = Stability(load(game) if tables is None else None, "", settings, one_population)
    watch = Watch(time_limit)
    typed = learner if isinstance(learner, str) else ""
    learner = named_object(typed) if learner_file(typed) else learner
    named = find_learner(learner) if isinstance(learner, str | Learner | type) else None
    result.learner = typed or (named.name if named else "")
    try:
        with watch.enforced():
            if isinstance(named, ModelFree) and result.game is not None:
                _analyse_policy_ode(result, named, result.game, watch)
                return result
            flow = find_flow(named or learner)
            result.learner = result.learner or flow.name
            if tables is None:
                tables = sympy_tables(load_matrix_game(game, flow.name).payoffs)
            if one_population and not _is_symmetric(result.game, tables):
                raise InputError("one population needs a symmetric game. Leave out --one-population.")
            result.step = schedule("step", settings["step"]) if named and "step" in settings else None
            values = flow.values(settings, _SIMULATION_ONLY if named else ())
            taken = {symbol.name for entry in tables.flat for symbol in entry.free_symbols}
            if clash := taken & {"s", *(name for name in values if name not in settings)}:
                raise InputError(
                    f"the name {min(clash)} is taken by a parameter or by the polynomial. Rename that payoff."
                )
            analyse(result, tables, flow, [values] * (1 if one_population else len(tables)), watch)
    except (UndecidedError, TimeUpError) as error:
        give_up(result, str(error) or f"the time limit of {time_limit:g} s passed")
    return result


def _is_symmetric(game: AnyGame | None, tables: Exact) -> bool:
    return game.is_symmetric if isinstance(game, Game) else np.array_equal(tables[0], tables[1].T)


def give_up(result: Stability, reason: str) -> None:
    """Marks every point that was still waiting for its analysis."""
    waiting = [index for index, point in enumerate(result.points) if not point.reason]
    for index in waiting:
        result.points[index] = replace(result.points[index], reason=reason)
    if not result.points:
        result.points.append(RestPoint(None, "undecided", reason, None))
    elif not waiting:
        result.notes.append(f"The analysis is unfinished: {reason}.")


def analyse(result: Stability, tables: Exact, flow: Flow, values: Sequence[Values], watch: Watch) -> None:
    """Fills in `result` bit by bit, so that it keeps what was proved if time runs out."""
    result.system = system = System(tables, flow, values)
    game = result.game if isinstance(result.game, Game) else None
    if game is None:
        candidates = [interior_candidate(system)]
    else:
        result.solution = result.solution or solve(game, time_limit=max(watch.remaining / 3, 0.01))
        candidates = equilibrium_candidates(result.solution, result.one_population)
        if not result.solution.complete or len(candidates) > _MOST_POINTS:
            result.notes.append("The game may have more equilibria than those analysed here.")
    kinds = {rest_kind(own) for own in system.populations if own.count > 1} or {"nash"}
    kind = kinds.pop() if len(kinds) == 1 else "other"
    resting = [c for c in candidates[:_MOST_POINTS] if kind == "nash" or _is_at_rest(system, c)]
    result.points = [
        RestPoint(tuple(map(tuple, system.everyone(c.strategies))), "undecided", "", True) for c in resting
    ]
    for index, candidate in enumerate(resting):
        try:
            result.points[index] = _at_equilibrium(system, candidate, symbolic_payoffs=game is None)
        except UndecidedError as error:
            result.points[index] = replace(result.points[index], reason=str(error), is_nash=True if game else None)

    if game and len(game.shape) == 2 and max(game.shape) <= MOST_ACTIONS:
        result.classification = classify(game, one_population=result.one_population)
        result.theorem = global_theorem(system, result.classification, any(c.interior for c in candidates))
    # The shape of the equilibrium set says something about rest points only if all of it is known, and at rest.
    shape_known = kind == "nash" and bool(result.solution and result.solution.complete)
    pairs = zip(result.points, resting, strict=True)
    result.points = [_beyond_linear(point, candidate, result.theorem, shape_known) for point, candidate in pairs]
    if kind != "nash":
        _add_other_points(result, system)
    result.rest_points_are_nash = nash_question(kind, game, result.points, flow, values[0])
    if not result.points:
        raise UndecidedError("no rest point was found")


def with_symbols(result: Stability) -> tuple[RestPoint | None, dict[str, float]]:
    """The first rest point with the main parameters as symbols again, for drawing its region; and their set values."""
    system, point = result.system, result.points[0]
    if system is None or point.radius or point.profile is None:
        return None, {}
    values = system.populations[0].values
    chosen = {name: float(value) for name, value in values.items() if value.is_positive and value.is_Rational}
    if point.verdict == "conditional" or any(own.values != values for own in system.populations):
        return point, chosen
    freed = [name for name in values if name in ("alpha", "beta")] or list(values)[:2]
    symbolic = {**values, **{name: sympy.Symbol(name, positive=True) for name in freed}}
    candidate = Candidate([np.array(row) for row in point.profile[: len(system.populations)]])
    try:
        with Watch(5).enforced():
            general = System(system.tables, system.flow, [symbolic] * len(system.populations))
            still = rest_kind(general.populations[0]) == "nash" or _is_at_rest(general, candidate)
            return exact_point(general, candidate.strategies, True) if still else None, chosen
    except (UndecidedError, TimeUpError):
        return None, chosen


def _is_at_rest(system: System, candidate: Candidate) -> bool:
    if candidate.radius or not (candidate.interior or not any(own.softmax for own in system.populations)):
        return False
    everything = [list(range(own.count)) for own in system.populations]
    return all(sympy.simplify(gap) == 0 for gap in system.imbalance(candidate.strategies, everything))


def _at_equilibrium(system: System, candidate: Candidate, *, symbolic_payoffs: bool) -> RestPoint:
    strategies = candidate.strategies
    if not candidate.radius:
        exists = [p for x in strategies for p in x if symbolic_payoffs and p.free_symbols]
        return exact_point(system, strategies, True, exists)
    if system.free_symbols:
        raise UndecidedError("the equilibrium is only enclosed, so every parameter must be set")
    with ctx.workprec(BITS):
        spread = arb(0, 2 * float(candidate.radius))
        balls = [np.array([in_balls(p, {}) + (spread if p else 0) for p in x]) for x in strategies]
        profile = tuple(map(tuple, system.everyone(strategies)))
        return ball_point(system, balls, supports_of(strategies), profile, True, float(candidate.radius))


def _beyond_linear(point: RestPoint, candidate: Candidate, theorem: Theorem | None, shape_known: bool) -> RestPoint:
    """Settles what the eigenvalues leave open, by a Lyapunov function or by the shape of a continuum."""
    if point.verdict != "undecided":
        return point
    if theorem and theorem.conclusion == "conserved" and candidate.interior:
        return replace(
            point, verdict="neutral", reason="a conserved quantity keeps nearby orbits near, and off the point"
        )
    if theorem and theorem.conclusion == "converges to logit":
        return replace(point, verdict="stable", reason="the global result covers it")
    if not shape_known:
        return point
    if theorem and not candidate.isolated:
        return replace(point, verdict="neutral", reason="V keeps nearby orbits near, and the point lies in a continuum")
    if theorem and theorem.conclusion == "converges":
        return replace(point, verdict="stable", reason="the global result covers it")
    # Then the continuum is the whole centre manifold, so the flow on that stands still.
    if candidate.dimension and point.only_zeros_are_marginal and point.zero_roots == candidate.dimension:
        return replace(point, verdict="neutral", reason="it lies within a continuum of rest points that attracts")
    if not candidate.isolated and point.polynomial is not None:
        return replace(point, reason="it lies in a continuum, so it does not attract; whether orbits stay near is open")
    return point


def _add_other_points(result: Stability, system: System) -> None:
    unique = result.theorem is not None and result.theorem.conclusion == "converges to logit"
    if unique and result.points:
        return
    if system.free_symbols:
        advice = f"set {', '.join(sorted(map(str, system.free_symbols)))}"
        if unique:
            result.points.append(
                RestPoint(
                    None, "stable", f"the global result covers it; to locate it, {advice}", None, condition=sympy.true
                )
            )
        elif result.points:
            result.notes.append(f"There may be rest points that move with the parameters; to find them, {advice}.")
        else:
            raise UndecidedError(f"the rest points move with the parameters and have no closed form; {advice}")
        return
    known = [np.array(sympy.flatten(point.profile), dtype=float) for point in result.points]
    for point in enclosed_points(system, starts=12 if unique else 150):
        if all(abs(np.array(sympy.flatten(point.profile), dtype=float) - other).max() > 1e-13 for other in known):
            result.points.append(point)
    if not unique:
        result.notes.append("Rest points without a closed form were found by search, so there may be others.")


def _analyse_policy_ode(result: Stability, learner: ModelFree, played: AnyGame, watch: Watch) -> None:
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
