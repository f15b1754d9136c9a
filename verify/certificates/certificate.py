"""Certificate files, and the `recheck` command that validates them."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from nashcheck.core import limits
from nashcheck.core.destinations import FileKind
from nashcheck.core.errors import InputError, unknown
from nashcheck.core.files import PathLike, naming, read_text, write_text
from nashcheck.core.numbers import has_long_number
from nashcheck.core.results import Result
from nashcheck.core.words import count
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.json.game import game_from_json, game_to_json
from nashcheck.games.formats.json.text import dump_json, parse_json
from nashcheck.games.formats.npz.archive import Arrays, Contents, archive_kind, read_archive, write_archive
from nashcheck.games.formats.npz.game import game_from_archive, game_to_archive
from nashcheck.games.normal.game import Game
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.games.trees.game import TreeGame
from nashcheck.verify.certificates.arrays.tree_bound import FloatBehaviourClaim
from nashcheck.verify.certificates.behaviour import (
    ApproximateClaim,
    BehaviourClaim,
    ReducedAlgebraicClaim,
    ReducedPotentialsClaim,
)
from nashcheck.verify.certificates.claim import ArrayClaim, BaseClaim
from nashcheck.verify.certificates.class_theorem import ClassClaim, MemberClaim
from nashcheck.verify.certificates.completeness import CompleteClaim
from nashcheck.verify.certificates.equilibrium import (
    AlgebraicClaim,
    CommitmentClaim,
    EndComponentsClaim,
    PotentialsClaim,
    RationalClaim,
)
from nashcheck.verify.certificates.float_policy import FloatPolicyClaim
from nashcheck.verify.certificates.flows.basin import BasinClaim
from nashcheck.verify.certificates.flows.linearised import StableClaim, UnstableClaim
from nashcheck.verify.certificates.flows.lyapunov import LyapunovClaim
from nashcheck.verify.certificates.learning.average import AverageClaim
from nashcheck.verify.certificates.learning.continuum import ContinuumClaim
from nashcheck.verify.certificates.learning.contraction import ContractionClaim
from nashcheck.verify.certificates.learning.no_convergence import NoConvergenceClaim
from nashcheck.verify.certificates.learning.no_limit import NoLimitClaim
from nashcheck.verify.certificates.learning.pure_limit import PureLimitClaim
from nashcheck.verify.certificates.learning.sampled_limit import SampledLimitClaim
from nashcheck.verify.certificates.learning.summable import SummableClaim
from nashcheck.verify.certificates.plain.claims import check_claims, completeness_in_words
from nashcheck.verify.certificates.plain.reading import (
    PlainGame,
    UncheckedError,
    claims_by_place,
    read,
    read_certificate,
    without_nulls,
)
from nashcheck.verify.certificates.plain_games import fast_inverse_norms
from nashcheck.verify.certificates.refinement import SequentialClaim, TremblingClaim
from nashcheck.verify.certificates.symmetric import SymmetricClaim

CLAIMS: dict[str, type[BaseClaim]] = {kind.tag: kind for kind in (RationalClaim, AlgebraicClaim, PotentialsClaim)}
CLAIMS |= {kind.tag: kind for kind in (SymmetricClaim, CompleteClaim, SequentialClaim, TremblingClaim)}
CLAIMS |= {kind.tag: kind for kind in (BehaviourClaim, ReducedAlgebraicClaim, ReducedPotentialsClaim)}
CLAIMS |= {kind.tag: kind for kind in (ApproximateClaim, CommitmentClaim, EndComponentsClaim)}
CLAIMS |= {kind.tag: kind for kind in (FloatPolicyClaim, FloatBehaviourClaim)}
CLAIMS |= {kind.tag: kind for kind in (ContractionClaim, ContinuumClaim, PureLimitClaim, SummableClaim, AverageClaim)}
CLAIMS |= {kind.tag: kind for kind in (SampledLimitClaim, NoLimitClaim, NoConvergenceClaim)}
CLAIMS |= {kind.tag: kind for kind in (StableClaim, UnstableClaim, BasinClaim, LyapunovClaim, ClassClaim, MemberClaim)}
_AS_JSON = r'\{\s*"format": \d+,\s*("game": \{|"equilibria": \[\],\s*"claims": \[)'
CERTIFICATE = FileKind("certificate", f"{_AS_JSON}|{archive_kind('certificate').pattern}")
# About the most that JSON takes for an outcome whose chance and rewards are floats.
_OUTCOME_BYTES = 200


@dataclass(frozen=True)
class Recheck(Result):
    """What `recheck` found.

    Attributes
    ----------
    game : Game or StochasticGame or None
        The game in the certificate. One from `prove` may have none.
    confirmed : tuple of Claim
        The claims that passed their checks.
    problems : tuple of str
        Where each other claim is in the file, and why it did not pass.
    name : str
        The name of the certificate's file, without its folder.
    valid, holds : bool
        Whether there is no problem.
    complete : bool
        Whether it is valid, and proves that its list has every extreme equilibrium, or in a condensed list every
        strategy of one.
    """

    game: AnyGame | None
    confirmed: tuple[BaseClaim, ...]
    problems: tuple[str, ...]
    name: str = field(default="a certificate", compare=False)

    @property
    def holds(self) -> bool:
        return not self.problems

    valid = holds

    @property
    def complete(self) -> bool:
        return self.holds and any(isinstance(claim, CompleteClaim) for claim in self.confirmed)

    @property
    def reason(self) -> str:
        if self.problems:
            return f"The checker finds {count(len(self.problems), 'problem')}."
        claims = [claim for claim in self.confirmed if not isinstance(claim, CompleteClaim)]
        equilibria = sum(claim.states_equilibrium for claim in claims)
        limits = Counter((claim.nouns, claim.statement) for claim in claims if claim.statement)
        listed = [count(equilibria, "equilibrium", "equilibria")] if equilibria else []
        if others := len(claims) - equilibria - limits.total():
            listed.append(count(others, "further claim" if equilibria else "claim"))
        sentences = [f"The checker confirms {' and '.join(listed)}."] if listed else []
        if self.complete:
            condensed = any(isinstance(claim, CompleteClaim) and claim.condensed for claim in self.confirmed)
            words = completeness_in_words(equilibria, condensed, isinstance(self.game, TreeGame))
            sentences.append(f"{words.capitalize()}." if equilibria == 1 else f"The list is proved complete: {words}.")
        elif equilibria:
            sentences.append("This certificate does not claim that there are no others.")
        for (nouns, statement), amount in limits.items():
            opening = "It also confirms" if sentences else "The checker confirms"
            sentences.append(f"{opening} {count(amount, *nouns)}: {statement}.")
        return " ".join(sentences)


def _is_archive(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".npz"


def refuse_large_json(game: AnyGame, path: PathLike) -> None:
    """Before the work: a certificate that `recheck` would not open."""
    outcomes = len(game.table.chances) if isinstance(game, StochasticGame) and game.is_from_arrays else 0
    if (game.is_large or outcomes * _OUTCOME_BYTES > limits.FILE_BYTES) and not _is_archive(path):
        raise InputError(f"{path}: this game is too large for a certificate in JSON. Give a name that ends in .npz.")


def write_certificate(game: AnyGame | None, claims: Sequence[BaseClaim], path: PathLike) -> None:
    if _is_archive(path):
        write_archive(path, *_archived(game, claims, path))
    else:
        write_text(path, dump_json(_as_json(game, claims, path)) + "\n")


def _as_json(game: AnyGame | None, claims: Sequence[BaseClaim], path: PathLike) -> dict[str, object]:
    if isinstance(game, TreeGame):  # So that the referee's file can check it.
        claims = [claim.in_fractions(game) if isinstance(claim, FloatBehaviourClaim) else claim for claim in claims]
    equilibria = [claim.to_json() for claim in claims if claim.states_equilibrium]
    game = game.without_matches() if isinstance(game, Game) else game
    written = {} if game is None else game_to_json(game)
    if has_long_number(str(written)):  # A certificate whose game would not open again is refused.
        with naming(path):
            game_from_json(written)
    # Format 2 leaves a missing criterion to be inferred, which the plain reader does not do.
    if "states" in written and written["format"] == 2:
        written.setdefault("discount", "average")
    version = max((claim.first_format for claim in claims), default=BaseClaim.first_format)
    data = {"format": version, **({"game": written} if written else {}), "equilibria": equilibria}
    if others := [claim.to_json() for claim in claims if not claim.states_equilibrium]:
        data["claims"] = others
    return data


def _archived(game: AnyGame | None, claims: Sequence[BaseClaim], path: PathLike) -> Contents:
    """The header has the certificate's JSON, less what is kept in arrays: any large form of game, and `ArrayClaim`s."""
    header: dict[str, object] = {"kind": "certificate"}
    arrays: Arrays = {}
    if game is not None and (game.form == "stochastic" or any(isinstance(claim, ArrayClaim) for claim in claims)):
        (header["game"], arrays), game = game_to_archive(game), None
    others = [claim for claim in claims if not claim.states_equilibrium]
    for index, claim in enumerate(others):
        if isinstance(claim, ArrayClaim):
            arrays |= {f"claims[{index}].{key}": array for key, array in claim.arrays.items()}
            others[index] = replace(claim, **dict.fromkeys(claim.arrays))
    equilibria = [claim for claim in claims if claim.states_equilibrium]
    return header | {"certificate": _as_json(game, equilibria + others, path)}, arrays


def recheck(certificate: PathLike) -> Recheck:
    """Validates every claim in a certificate, with the checkers alone.

    A certificate from `solve` proves that each listed profile is an equilibrium, and for two players it may prove that
    the list is complete. One from `verify` proves the limits of the learning rule that is written in it, and one from
    `stability` the properties of its flow. One from `prove` has a theorem for every game of a class.
    `checker` gives the checks of rational claims as a program of their own.

    Parameters
    ----------
    certificate : str or path
        A file from the `certificate=` of `solve`, `verify` or `stability`, in JSON or as .npz. It holds the game too.

    Returns
    -------
    Recheck
        `valid` is true if every claim is proved; otherwise `problems` names each one that is not. `complete` is
        true if the list is proved complete too.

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
        game, plain, entries = _read(certificate)
        claims = {place: _claim(place, entry) for place, entry in entries.items()}
        confirmed, problems = [], [] if entries else ["it lists no equilibrium"]
        outcomes: Iterable[tuple[str, object]] = check_claims(plain, entries, fast_inverse_norms)
        if plain is None and game is not None:  # The plain checkers read no arrays, so each claim checks itself.
            outcomes = ((place, UncheckedError()) for place in entries)
        for place, found in outcomes:
            try:
                if (claim := claims[place]) is None:
                    raise unknown("claim", entries[place].get("claim"), CLAIMS)
                if isinstance(found, UncheckedError) and game is not None:
                    claim.check(game)
                elif isinstance(found, ValueError):
                    raise found
                confirmed.append(claim)
            except ValueError as error:
                problems.append(f"{place}: {error}")
    return Recheck(game, tuple(confirmed), tuple(problems), name=Path(certificate).name)


def _read(certificate: PathLike) -> tuple[AnyGame | None, PlainGame | None, dict[str, dict[str, Any]]]:
    """The game as `load` reads it and as the plain checkers do, and each claim by its path in the file."""
    header, arrays = read_archive(certificate, "certificate") if _is_archive(certificate) else ({}, {})
    data = parse_json(json.dumps(header.get("certificate")) if header else read_text(certificate))
    try:
        plain, entries = (None, _entries(data, arrays)) if "game" in header else read_certificate(data)
        if "game" in header:
            return game_from_archive(read(header["game"], dict), arrays), None, entries
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{error}. Write the certificate again with --certificate.") from None
    if plain is None:
        return None, None, entries
    game = without_nulls(data["game"])
    # Without a discount a game in format 1 has average rewards, even if play ends.
    return game_from_json({"discount": "average"} | game if "states" in game else game), plain, entries


def _entries(data: object, arrays: Arrays) -> dict[str, dict[str, Any]]:
    """Those of an archive that keeps its game apart."""
    file = read(data, {"format": int, "equilibria": [dict], "claims?": [dict]})
    entries = claims_by_place(file)
    if any(entry.get("claim") == CompleteClaim.tag for entry in entries.values()):
        raise ValueError("a proof of completeness needs the game in the certificate's JSON")
    for name, array in arrays.items():
        place, _, key = name.partition(".")
        if place in entries:
            entries[place][key] = array
    return entries


def _claim(place: str, entry: dict[str, Any]) -> BaseClaim | None:
    """None if the tag is not known."""
    if (kind := CLAIMS.get(str(entry.get("claim")))) is None:
        return None
    if place.startswith("equilibria") and not kind.states_equilibrium:
        raise InputError(f'{place}: the claim "{kind.tag}" states no equilibrium. List it under "claims".')
    return kind.from_json(entry, place)
