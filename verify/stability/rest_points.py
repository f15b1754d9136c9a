"""Whether the rest points of a flow are Nash equilibria at all."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import sympy

from nashcheck.games.base import AnyGame
from nashcheck.games.layout import Nested
from nashcheck.games.loading import load_matrix_game
from nashcheck.verify.stability.flows import Population, UndecidedError
from nashcheck.verify.stability.local import RestPoint
from nashcheck.verify.stability.system import System, sympy_tables
from nashcheck.verify.stability.transcendental import enclosed_points

Kind = Literal["nash", "logit", "other"]


@dataclass(frozen=True)
class NashQuestion:
    """`answer` is None if undecided. A counterexample is a rest point, in `game`, that is proved not to be Nash."""

    answer: bool | None
    reason: str
    game: AnyGame | None = None
    profile: Nested[sympy.Expr] | None = None


def rest_kind(own: Population) -> Kind:
    """Compares the equations for rest inside the simplex with those of a Nash and of a logit equilibrium."""
    rates = own.resting_f
    if own.flow.choice.intrinsic:
        rates = sympy.Matrix([rate / x for rate, x in zip(rates, own.x, strict=True)])
    for kind, scores in (("nash", own.u), ("logit", own.u - own.z)):
        ratios = {own.on_simplex((rates[a] - rates[0]) / (scores[a] - scores[0])) for a in range(1, own.count)}
        if len(ratios) <= 1 and all(ratio.is_positive and not ratio.has(*own.z, *own.u) for ratio in ratios):
            return kind  # type: ignore[return-value]
    return "other"


def nash_question(kind: Kind, game: AnyGame | None, points: Sequence[RestPoint], own: Population) -> NashQuestion:
    if kind == "nash":
        return NashQuestion(True, "Inside the simplex, the equations for rest are those of a Nash equilibrium.")
    what = (
        "Rest points are logit equilibria."
        if kind == "logit"
        else "The equations for rest are not those of an equilibrium."
    )
    for point in points:
        if point.is_nash is False:
            return NashQuestion(
                False, f"{what} In this game one is proved not to be a Nash equilibrium.", game, point.profile
            )
    numeric = {name: value if value.is_Rational else sympy.S.One for name, value in own.values.items()}
    for name in ("anti-coordination", "hawk-dove", "chicken"):
        example = load_matrix_game(name, "a counterexample")
        try:
            found = enclosed_points(System(sympy_tables(example.payoffs), own.flow, [numeric]), starts=6)
            wrong = next((point for point in found if point.is_nash is False), None)
        except (UndecidedError, ValueError):
            continue
        if wrong:
            settings = ", ".join(f"{key} = {value}" for key, value in numeric.items())
            reason = (
                f"{what} In {name}{f' with {settings}' if settings else ''}, one is proved not to be a Nash "
                "equilibrium."
            )
            return NashQuestion(False, reason, example, wrong.profile)
    return NashQuestion(None, "Neither a proof nor a counterexample was found.")
