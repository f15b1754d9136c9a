"""Certificate files, and the `recheck` command that validates them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from nashcheck.games import limits
from nashcheck.games.display import Displayable
from nashcheck.games.errors import InputError
from nashcheck.games.formats.files import PathLike, naming, read_text, write_text
from nashcheck.games.formats.game_json import game_from_json, game_to_json
from nashcheck.games.formats.json_text import FORMAT, Schema, dump_json, parse_json, validated
from nashcheck.games.normal_form import Game
from nashcheck.games.numbers import decimal_text, exact_at, exact_text
from nashcheck.verify.certificates.equilibrium import Equilibrium, Kind, standings_in


class _Certificate(Schema):
    format: int
    game: dict[str, Any]
    equilibria: list[Any]


class _Claim(Schema):
    profile: list[list[str]]
    payoffs: list[str]
    kind: Kind
    gap: str


@dataclass(frozen=True)
class Recheck(Displayable):
    game: Game
    count: int
    problems: tuple[str, ...]

    @property
    def valid(self) -> bool:
        return not self.problems


def equilibrium_to_json(equilibrium: Equilibrium) -> dict[str, Any]:
    return {
        "profile": [list(map(exact_text, row)) for row in equilibrium.profile],
        "payoffs": list(map(exact_text, equilibrium.payoffs)),
        "kind": equilibrium.kind,
        "gap": exact_text(equilibrium.gap),
    }


def write_certificate(game: Game, equilibria: Sequence[Equilibrium], path: PathLike) -> None:
    data = {"format": FORMAT, "game": game_to_json(game), "equilibria": list(map(equilibrium_to_json, equilibria))}
    write_text(path, dump_json(data) + "\n")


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


def _problem(game: Game, claim: _Claim, place: str) -> str | None:
    def number(text: str) -> Any:
        return exact_at(place, text, limits.ANSWER_DIGITS)

    try:
        found = standings_in(game, tuple(tuple(map(number, row)) for row in claim.profile))
    except InputError:
        raise
    except ValueError as error:
        return str(error)
    if claim.kind != "exact" or number(claim.gap) != 0:
        return "a rational equilibrium must be stated as exact, with a gap of 0"
    for player, standing in zip(game.players, found, strict=True):
        if standing.gap:
            return f"{player} gains {decimal_text(standing.gap)} by deviating"
    if list(map(number, claim.payoffs)) != [standing.payoff for standing in found]:
        return "the stated payoffs are not those of the profile"
    return None
