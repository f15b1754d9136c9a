"""Certificate files, and the `recheck` command that validates them."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from nashcheck.core import limits
from nashcheck.core.errors import InputError
from nashcheck.core.files import PathLike, naming, read_text, write_text
from nashcheck.core.numbers import decimal_text, exact_at, exact_text
from nashcheck.core.results import Displayable
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.game_json import game_from_json, game_to_json
from nashcheck.games.formats.json_text import FORMAT, Schema, dump_json, parse_json, validated
from nashcheck.games.normal_form import Game
from nashcheck.games.stochastic import StochasticGame
from nashcheck.verify.certificates.algebraic import AlgebraicProfile, algebraic_payoffs
from nashcheck.verify.certificates.equilibrium import Equilibrium, Kind, certify_policy, standings_in


class _Certificate(Schema):
    format: int
    game: dict[str, Any]
    equilibria: list[Any]


class _Claim(Schema):
    profile: Any
    payoffs: list[Any]
    kind: Kind
    gap: str
    radius: str | None = None
    polynomial: list[str] | None = None
    root: int = 0
    potentials: list[list[str]] | None = None


@dataclass(frozen=True)
class Recheck(Displayable):
    game: AnyGame
    count: int
    problems: tuple[str, ...]

    @property
    def valid(self) -> bool:
        return not self.problems


def _texts(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _texts(member) for key, member in value.items()}
    return (
        list(map(_texts, value))
        if isinstance(value, tuple)
        else exact_text(value)
        if isinstance(value, Fraction)
        else str(value)
    )


def equilibrium_to_json(equilibrium: Equilibrium) -> dict[str, Any]:
    return {
        "profile": _texts(equilibrium.profile),
        "payoffs": _texts(equilibrium.payoffs),
        "kind": equilibrium.kind,
        "gap": exact_text(equilibrium.gap),
        **({} if equilibrium.radius is None else {"radius": exact_text(equilibrium.radius)}),
    }


def _claim(game: AnyGame, equilibrium: Equilibrium) -> dict[str, Any]:
    claim, exact = equilibrium_to_json(equilibrium), equilibrium.algebraic
    if exact and isinstance(game, Game):
        # Coefficients, since an expression such as sqrt(601) would have to be evaluated to be read.
        claim |= {"profile": _texts(exact.profile), "payoffs": _texts(algebraic_payoffs(game, exact))}
        claim |= {"polynomial": _texts(tuple(map(Fraction, exact.polynomial))), "root": exact.root}
    return claim | ({"potentials": _texts(equilibrium.potentials)} if equilibrium.potentials else {})


def write_certificate(game: AnyGame, equilibria: Sequence[Equilibrium], path: PathLike) -> None:
    claims = [_claim(game, equilibrium) for equilibrium in equilibria]
    write_text(path, dump_json({"format": FORMAT, "game": game_to_json(game), "equilibria": claims}) + "\n")


def recheck(certificate: PathLike) -> Recheck:
    """Validates every claim in a file from `solve(certificate=...)`, with the independent checkers alone.

    A certificate proves that each listed profile is an equilibrium. It does not claim that there are no others.
    """
    with naming(certificate):
        file = validated(_Certificate, parse_json(read_text(certificate)))
        game = game_from_json(file.game)
        problems = [] if file.equilibria else ["it lists no equilibrium"]
        for index, data in enumerate(file.equilibria):
            place = f"equilibria[{index}]"
            if problem := _problem(game, validated(_Claim, data, place), place):
                problems.append(f"{place}: {problem}")
    return Recheck(game, len(file.equilibria), tuple(problems))


def _numbers(place: str, data: Any, depth: int) -> Any:
    """Exact numbers in lists nested `depth` deep. Unlike a user's profile, nothing is normalised."""
    if depth == 0:
        return exact_at(place, data, limits.ANSWER_DIGITS)
    if not isinstance(data, list):
        raise InputError(f"{place}: expected a list of numbers for each player.")
    return tuple(_numbers(place, member, depth - 1) for member in data)


def _problem(game: AnyGame, claim: _Claim, place: str) -> str | None:
    if claim.polynomial is not None and isinstance(game, Game):
        return _algebraic_problem(game, claim, place)
    payoffs, gap = _numbers(place, claim.payoffs, 1), _numbers(place, claim.gap, 0)
    if isinstance(game, StochasticGame):
        if not isinstance(claim.profile, dict) or claim.profile.keys() != {state.name for state in game.states}:
            return "the profile does not list the game's states"
        policy = {name: _numbers(place, rows, 2) for name, rows in claim.profile.items()}
        return _policy_problem(game, policy, claim, payoffs, gap, place)
    profile = _numbers(place, claim.profile, 2)
    if claim.kind != "exact":
        return _policy_problem(StochasticGame.repeated(game), {"s0": profile}, claim, payoffs, gap, place)
    return _exact_problem(game, profile, payoffs, gap)


def _algebraic_problem(game: Game, claim: _Claim, place: str) -> str | None:
    polynomial, profile = _numbers(place, claim.polynomial, 1), _numbers(place, claim.profile, 3)
    stated = (_numbers(place, claim.payoffs, 2), claim.kind, _numbers(place, claim.gap, 0))
    if any(coefficient.denominator != 1 for coefficient in polynomial):
        return "the polynomial's coefficients are not integers"
    try:
        payoffs = algebraic_payoffs(game, AlgebraicProfile(tuple(map(int, polynomial)), claim.root, profile))
    except ValueError as error:
        return str(error)
    return None if stated == (payoffs, "exact", 0) else "the stated payoffs, kind and gap are not those of the profile"


def _exact_problem(game: Game, profile: Any, payoffs: tuple[Fraction, ...], gap: Fraction) -> str | None:
    try:
        found = standings_in(game, profile)
    except ValueError as error:
        return str(error)
    for player, standing in zip(game.players, found, strict=True):
        if standing.gap:
            return f"{player} gains {decimal_text(standing.gap)} by deviating"
    if gap or payoffs != tuple(standing.payoff for standing in found):
        return "the stated payoffs and gap are not those of the profile"
    return None


def _policy_problem(
    game: StochasticGame, policy: Any, claim: _Claim, payoffs: tuple[Fraction, ...], gap: Fraction, place: str
) -> str | None:
    proved = certify_policy(game, policy, _numbers(place, claim.potentials or [], 2))
    if proved is None:
        return "the profile and the potentials do not prove a gap of at most 1e-20"
    if claim.kind not in (proved.kind, "bounded") or gap < proved.gap:
        return f"what can be proved is weaker: {proved.kind}, with a gap of {decimal_text(proved.gap)}"
    if claim.kind == "enclosed" and _numbers(place, claim.radius or "-1", 0) < proved.radius:
        return "the stated radius is smaller than the one that can be proved"
    return None if payoffs == proved.payoffs else "the stated payoffs are not those of the profile"
