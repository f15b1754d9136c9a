"""Certificate files, and the `recheck` command that validates them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from nashcheck.core.destinations import FileKind
from nashcheck.core.errors import InputError, unknown
from nashcheck.core.files import PathLike, naming, read_text, write_text
from nashcheck.core.results import Result
from nashcheck.core.words import count
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.game_json import game_from_json, game_to_json
from nashcheck.games.formats.json_text import Schema, dump_json, parse_json, validated
from nashcheck.verify.certificates.behaviour import BehaviourClaim, ReducedAlgebraicClaim, ReducedPotentialsClaim
from nashcheck.verify.certificates.claim import Claim
from nashcheck.verify.certificates.completeness import CompleteClaim
from nashcheck.verify.certificates.equilibrium import AlgebraicClaim, PotentialsClaim, RationalClaim
from nashcheck.verify.certificates.flows.basin import BasinClaim
from nashcheck.verify.certificates.flows.linearised import StableClaim, UnstableClaim
from nashcheck.verify.certificates.flows.lyapunov import LyapunovClaim
from nashcheck.verify.certificates.learning.average import AverageClaim
from nashcheck.verify.certificates.learning.contraction import ContractionClaim
from nashcheck.verify.certificates.learning.pure_limit import PureLimitClaim
from nashcheck.verify.certificates.learning.summable import SummableClaim
from nashcheck.verify.certificates.symmetric import SymmetricClaim

CLAIMS: dict[str, type[Claim]] = {kind.tag: kind for kind in (RationalClaim, AlgebraicClaim, PotentialsClaim)}
CLAIMS |= {kind.tag: kind for kind in (SymmetricClaim, CompleteClaim)}
CLAIMS |= {kind.tag: kind for kind in (BehaviourClaim, ReducedAlgebraicClaim, ReducedPotentialsClaim)}
CLAIMS |= {kind.tag: kind for kind in (ContractionClaim, PureLimitClaim, SummableClaim, AverageClaim)}
CLAIMS |= {kind.tag: kind for kind in (StableClaim, UnstableClaim, BasinClaim, LyapunovClaim)}
CERTIFICATE = FileKind("certificate", r'\{\s*"format": \d+,\s*"game": \{')


class _Certificate(Schema):
    formats = (1, 2)
    format: int
    game: dict[str, Any]
    equilibria: list[dict[str, object]]
    claims: tuple[dict[str, object], ...] = ()


@dataclass(frozen=True)
class Recheck(Result):
    """What `recheck` found.

    Attributes
    ----------
    game : Game or StochasticGame
        The game in the certificate.
    confirmed : tuple of Claim
        The claims that passed their checks.
    problems : tuple of str
        The place of each other claim, and why it did not pass.
    valid, holds : bool
        Whether there is no problem.
    """

    game: AnyGame
    confirmed: tuple[Claim, ...]
    problems: tuple[str, ...]

    @property
    def holds(self) -> bool:
        return not self.problems

    valid = holds

    @property
    def reason(self) -> str:
        if self.problems:
            return f"The checker finds {count(len(self.problems), 'problem')}."
        equilibria = sum(claim.states_equilibrium for claim in self.confirmed)
        limits = Counter((claim.nouns, claim.statement) for claim in self.confirmed if claim.statement)
        listed = [count(equilibria, "equilibrium", "equilibria")] if equilibria else []
        if others := len(self.confirmed) - equilibria - limits.total():
            listed.append(count(others, "further claim" if equilibria else "claim"))
        sentences = [f"The checker confirms {' and '.join(listed)}."] if listed else []
        if equilibria:
            sentences.append("A certificate does not claim that there are no others.")
        for (nouns, statement), amount in limits.items():
            opening = "It also confirms" if sentences else "The checker confirms"
            sentences.append(f"{opening} {count(amount, *nouns)}: {statement}.")
        return " ".join(sentences)


def write_certificate(game: AnyGame, claims: Sequence[Claim], path: PathLike) -> None:
    equilibria = [claim.to_json() for claim in claims if claim.states_equilibrium]
    data = {"format": max(_Certificate.formats), "game": game_to_json(game), "equilibria": equilibria}
    if others := [claim.to_json() for claim in claims if not claim.states_equilibrium]:
        data["claims"] = others
    write_text(path, dump_json(data) + "\n")


def recheck(certificate: PathLike) -> Recheck:
    """Validates every claim in a certificate, with the independent checkers alone.

    A certificate proves that each listed profile is an equilibrium. It does not claim that there are no others. One
    from `verify` proves the limits of the learning rule that is written in it, and one from `stability` the
    properties of its flow.

    Parameters
    ----------
    certificate : str or path
        A file from the `certificate=` of `solve`, `verify` or `stability`. It holds the game too.

    Returns
    -------
    Recheck
        `valid` is true if every claim is proved; otherwise `problems` names each one that is not.

    Raises
    ------
    InputError
        If the file cannot be read as a certificate.

    Examples
    --------
    >>> import tempfile, nashcheck
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     solution = nashcheck.solve("chicken", certificate=f"{folder}/proof.json")
    ...     recheck(f"{folder}/proof.json").valid
    True
    """
    with naming(certificate):
        file = validated(_Certificate, parse_json(read_text(certificate)))
        # A stochastic game in format 1 has average rewards unless it has a discount, even if play ends.
        averages = "states" in file.game and file.game.get("format", "1") == "1" and file.game.get("discount") is None
        game = game_from_json(file.game | {"discount": "average"} if averages else file.game)
        equilibria = list(map(_tagged, file.equilibria)) if file.format == 1 else file.equilibria
        entries = {f"equilibria[{index}]": data for index, data in enumerate(equilibria)}
        entries |= {f"claims[{index}]": data for index, data in enumerate(file.claims)}
        confirmed, problems = list[Claim](), [] if entries else ["it lists no equilibrium"]
        for place, data in entries.items():
            if (kind := CLAIMS.get(str(data.get("claim")))) is None:
                problems.append(f"{place}: {unknown('claim', data.get('claim'), CLAIMS)}")
                continue
            if place.startswith("equilibria") and not kind.states_equilibrium:
                raise InputError(f'{place}: the claim "{kind.tag}" states no equilibrium. List it under "claims".')
            claim = kind.from_json(data, place)
            try:
                claim.check(game, confirmed) if isinstance(claim, CompleteClaim) else claim.check(game)
                confirmed.append(claim)
            except ValueError as error:
                problems.append(f"{place}: {error}")
    return Recheck(game, tuple(confirmed), tuple(problems))


def _tagged(entry: dict[str, object]) -> dict[str, object]:
    """Format 1 has no tags, so what an entry holds tells its kind."""
    if "polynomial" in entry:
        return {"claim": AlgebraicClaim.tag} | entry
    by_potentials = "potentials" in entry or isinstance(entry.get("profile"), dict)
    return {"claim": PotentialsClaim.tag if by_potentials else RationalClaim.tag} | entry
