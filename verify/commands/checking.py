"""The `check` command."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Unpack, cast

from nashcheck.core.budget import Progress
from nashcheck.core.destinations import check_destination, keeping
from nashcheck.core.errors import InputError, unknown
from nashcheck.core.files import PathLike
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.policies.reading import load_policy
from nashcheck.games.layout import AnyProfile
from nashcheck.games.loading import Changes, GameLike, load
from nashcheck.verify.equilibria.backends import backend_of, counts_backend
from nashcheck.verify.equilibria.check import Check
from nashcheck.verify.equilibria.gap_function import GAPS, Gap
from nashcheck.verify.equilibria.refinements.rulings import with_rulings

if TYPE_CHECKING:
    from nashcheck.games.parametric.family import GameFamily


def check(
    game: GameLike,
    profile: object,
    *,
    gap: Gap = "worst",
    settings: Mapping[str, object] | None = None,
    certificate: PathLike | None = None,
    force: bool = False,
    progress: Progress | None = None,
    **changes: Unpack[Changes],
) -> Check:
    """Each player's exact payoff, gap and best deviation at a profile, and which refinements an equilibrium has.

    Parameters
    ----------
    game
        A game, a file or a name from `list`.
    profile
        A list of probabilities for each player; in a stochastic game, those by state name; in a tree, a list for each
        information set by its name. Or one policy in any way that `exploitability` takes: a file, JSON text, arrays,
        functions, an OpenSpiel policy or the word "uniform". In a `SymmetricGame`, one list is what everyone plays.
        In a repeated game, "grim-trigger", "tit-for-tat" or "win-stay-lose-shift", for all or in a list for each.
    gap
        In a stochastic game, "worst" asks for an equilibrium from every state, which is a Markov perfect one, and
        "start" for one from the game's start. Other games have only their start, so there it changes nothing.
    settings
        Values for some or all of the game's parameters. The profile may hold formulas in them.
    certificate
        A file to write, with the proofs of which refinements an equilibrium has. A note says so if there are none.
    force
        Lets `certificate` replace a file that is not a certificate from nashcheck.
    progress
        Is given a line of status about once a second.
    **changes
        `discount`, `horizon`, `memory`, `assume` and `layout`, as for `load`.

    Returns
    -------
    Check
        It holds if the profile is an equilibrium. If its exact values would be too long, as those of floats are in
        thousands of states, it is refused: `exploitability` has no such limit.
    ParametricCheck
        If parameters are free. Its `condition` says exactly where the profile is an equilibrium, and it holds only if
        that is everywhere.

    Examples
    --------
    >>> result = check("rps", [[1, 0, 0], ["1/3", "1/3", "1/3"]])
    >>> result.nash_conv, result.deviations[1]
    (Fraction(1, 1), 'paper')
    """
    if gap not in GAPS:
        raise unknown("gap", gap, GAPS)
    game = load(game, settings=settings, **changes)
    if certificate is not None:
        game.in_numbers("--certificate")
    if game.parameter_names:
        from nashcheck.verify.equilibria.parametric.check import check_in_formulas  # It loads sympy.

        family = cast("GameFamily[AnyGame]", game)
        given, notes = _read(family, family.formulas, profile)
        region = check_in_formulas(family, game.layout.strategies(given), gap, progress)
        return cast(Check, replace(region, notes=(*notes, *region.notes)))
    backend = counts_backend(game) if game.form == "counts" else backend_of(game)
    given, notes = _read(game, backend.game, profile)
    result = with_rulings(replace(backend.check(given, progress), gap=gap, notes=notes))
    return result if certificate is None else _certified(result, certificate, force=force)


def _certified(result: Check, path: PathLike, *, force: bool) -> Check:
    from nashcheck.verify.certificates.certificate import CERTIFICATE, write_certificate  # It loads every checker.

    check_destination(path, CERTIFICATE, [result.game.source], force=force)
    # One proof may settle two refinements.
    claims = {id(each.claim): each.claim for each in result.rulings.values() if each.claim}
    if not claims:
        note = "No certificate was written: it needs an equilibrium of which a refinement is decided."
        return replace(result, notes=(*result.notes, note))
    with keeping(result):
        write_certificate(result.game, list(claims.values()), path)
    return result


def _read(game: AnyGame, form: AnyGame, source: object) -> tuple[AnyProfile, tuple[str, ...]]:
    """A profile, and notes on how it was read. If the game has parameters, set or free, it may hold formulas."""
    form.refuse_large()
    try:
        found = load_policy(form, source)
    except InputError:
        if game.parameter_names or "--set" in game.source_options:
            from nashcheck.games.formats.policies.formulas import formula_strategies  # It loads sympy.

            if strategies := formula_strategies(game, source):
                return game.layout.nest(strategies), ()
        raise
    return found.profile(0), found.notes
