"""Whether the rest points of a flow are Nash equilibria at all."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, product
from typing import Literal

import sympy

from nashcheck.core.budget import Budget
from nashcheck.core.errors import UndecidedError
from nashcheck.games.base import AnyGame
from nashcheck.games.layout import Nested
from nashcheck.games.loading import load_matrix_game
from nashcheck.verify.dynamics.flows.populations import Population
from nashcheck.verify.dynamics.flows.system import System
from nashcheck.verify.dynamics.rest_points.faces import is_nash, vertex
from nashcheck.verify.dynamics.rest_points.local import RestPoint
from nashcheck.verify.dynamics.rest_points.transcendental import enclosed_points
from nashcheck.verify.dynamics.theorems.standard_dynamics import is_kinked

Kind = Literal["nash", "logit", "other"]
_INSIDE = "Inside the simplex, the equations for rest are those of a Nash equilibrium."


@dataclass(frozen=True)
class NashQuestion:
    """`answer` is None if undecided. A counterexample is a rest point, in `game`, that is proved not to be Nash."""

    answer: bool | None
    reason: str
    game: AnyGame | None = None
    profile: Nested[sympy.Expr] | None = None


def rest_kind(own: Population) -> Kind:
    """Compares the equations for rest inside the simplex with those of a Nash and of a logit equilibrium."""
    if is_kinked(own.flow):
        return "nash"
    if own.flow.tempered and own.flow.choice.intrinsic:
        return "logit"
    rates = own.resting_f
    if own.flow.choice.intrinsic:
        rates = sympy.Matrix([rate / x for rate, x in zip(rates, own.x, strict=True)])
    for kind, scores in (("nash", own.u), ("logit", own.u - own.z)):
        ratios = {own.on_simplex((rates[a] - rates[0]) / (scores[a] - scores[0])) for a in range(1, own.count)}
        if len(ratios) <= 1 and all(ratio.is_positive and not ratio.has(*own.z, *own.u) for ratio in ratios):
            return kind  # type: ignore[return-value]
    return "other"


def nash_question(
    kind: Kind, game: AnyGame, points: Sequence[RestPoint], system: System, *, complete: bool
) -> NashQuestion:
    """`complete` says that `points` has all the rest points in this game."""
    own = system.populations[0]
    if is_kinked(own.flow):
        return NashQuestion(True, "Players switch exactly when one of them plays an action that is not a best one.")
    if kind == "nash" and own.flow.choice.intrinsic:
        return _on_invariant_faces(game, points, system, complete)
    if kind == "nash":
        faces = "A softmax never reaches a face" if own.softmax else "The projection holds no other point of a face"
        return NashQuestion(True, f"{_INSIDE} {faces}.")
    what = "The equations for rest are not those of an equilibrium."
    what = "Rest points are logit equilibria." if kind == "logit" else what
    for where, example, found in chain([("this game", game, points)], _examples(own)):
        if wrong := next((point for point in found if point.is_nash is False), None):
            reason = f"{what} In {where} one is proved not to be a Nash equilibrium."
            return NashQuestion(answer=False, reason=reason, game=example, profile=wrong.profile)
    return NashQuestion(None, "Neither a proof nor a counterexample was found.")


def _on_invariant_faces(game: AnyGame, points: Sequence[RestPoint], system: System, complete: bool) -> NashQuestion:
    """For the replicator at any speed, which is at rest at every pure profile."""
    pure = (vertex(system, actions) for actions in product(*(range(own.count) for own in system.populations)))
    wrong = chain(
        (point.profile for point in points if point.is_nash is False),
        (system.profile(strategies) for strategies in pure if is_nash(system, strategies) is False),
    )
    if profile := next(wrong, None):
        return NashQuestion(
            False, f"{_INSIDE} But on a face, a better action that is not played stays so.", game, profile
        )
    if complete and all(point.is_nash for point in points):
        return NashQuestion(True, "In this game each one is, and the list is complete.")
    if any(point.is_nash is None and point.nash_where is not None for point in points):
        return NashQuestion(None, "It depends on the parameters: a point is one just where no unplayed action gains.")
    return NashQuestion(None, f"{_INSIDE} On the faces, neither a proof nor a counterexample was found.")


def _examples(own: Population) -> Iterator[tuple[str, AnyGame, Sequence[RestPoint]]]:
    """The flow's rest points in a few small games, with 1 for each parameter that is not set."""
    numeric = {name: value if value.is_Rational else sympy.S.One for name, value in own.values.items()}
    settings = " with " * bool(numeric) + ", ".join(f"{key} = {value}" for key, value in numeric.items())
    for name in ("anti-coordination", "hawk-dove", "chicken"):
        game = load_matrix_game(name, "a counterexample")
        with suppress(UndecidedError, ValueError):
            system = System(game, own.flow, [numeric])
            yield f"{name}{settings},", game, list(enclosed_points(system, 6, Budget()))
