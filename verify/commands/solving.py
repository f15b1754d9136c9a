"""The `solve` command."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from nashcheck.core.budget import Budget, Progress
from nashcheck.core.destinations import check_destination, keeping
from nashcheck.core.errors import InputError
from nashcheck.core.files import PathLike
from nashcheck.core.numbers import exact_at, exact_text, whole_number
from nashcheck.games.base import AnyGame
from nashcheck.games.loading import Changes, GameLike, load
from nashcheck.games.normal.counts import SymmetricGame
from nashcheck.games.normal.game import Game
from nashcheck.verify.certificates.equilibrium import Equilibrium
from nashcheck.verify.equilibria.backend import stop_of
from nashcheck.verify.equilibria.backends import backend_of, counts_backend
from nashcheck.verify.equilibria.dominance import BUDGET, Dominance, iterated_dominance
from nashcheck.verify.equilibria.refinements.annotations import annotated
from nashcheck.verify.equilibria.ruling import Refinement
from nashcheck.verify.equilibria.solution import Solution
from nashcheck.verify.equilibria.symmetric.selection import symmetric_part, with_ess

# So many equilibria are searched for actions that need no test of dominance.
_SAMPLED = 100


def solve(
    game: GameLike,
    *,
    settings: Mapping[str, object] | None = None,
    symmetric: bool = False,
    one: bool = False,
    pure: bool = False,
    exhaustive: bool = False,
    refine: Refinement | None = None,
    epsilon: object = None,
    leader: int | str | None = None,
    starts: int = 1,
    time_limit: float | None = None,
    certificate: PathLike | None = None,
    force: bool = False,
    progress: Progress | None = None,
    **changes: Unpack[Changes],
) -> Solution:
    """The game's equilibria, each accepted by a checker that imports no search.

    Parameters
    ----------
    game
        A game, a file or a name from `list`. If it has parameters, each equilibrium is a formula with a `condition`.
    settings
        Values for some or all of the game's parameters.
    symmetric
        List only those in which everyone plays the same strategy. For two players, `ess` says which are evolutionarily
        stable. A table's single matrix A is then the game (A, Aᵀ). A `SymmetricGame` needs it.
    one
        Find a single equilibrium, which is far quicker in a large game.
    pure
        List all pure equilibria, and no others; in a stochastic game, the stationary ones. If there is none, the
        result does not hold.
    exhaustive
        List the extreme equilibria of a constant-sum matrix game however long that takes, and give no `optimal_sets`.
    refine
        List only the "sequential" equilibria of a tree, or the "perfect" or "proper" ones of a matrix game. With two
        players there is always one. `complete`, `families` and the certificate are then about these.
    epsilon
        Find one equilibrium whose NashConv is proved to be at most this, in the game's units. In a large tree it is
        of the kind "approximate". So it is in a stochastic game, where it is found in floats and holds from every
        state; past 40,000 states the default is about a millionth of the payoffs. Past 1,000,000 nodes of a
        tree it is about a thousandth. An exact one meets any epsilon.
    leader
        A player's name, or number from 0, who commits to a mixed strategy before the other responds. The result is a
        `Commitment`: the strong Stackelberg equilibrium of a matrix game of two players, or of a Bayesian one in which
        only the follower has types.
    starts
        A stochastic game gets one stationary equilibrium from each of this many priors. In a game of about three
        states with two actions each, all isolated ones are then sought.
    time_limit
        After this many seconds, as on Ctrl-C, what was found is returned with `complete` false. If that is
        nothing, a matrix game or a tree gets `closest`: the best profile seen, with its exact gap.
    certificate
        A file to write, which `recheck` validates. For a matrix game or a small tree of two players it also proves
        that the list is complete, within a limit on work; `completeness_certified` says whether it does.
        A name that ends in .npz gives an archive, which a very large game needs.
        If writing it fails after the work, the result is returned with a `NotSavedWarning`.
    force
        Lets `certificate` replace a file that is not a certificate from nashcheck.
    progress
        Is given a line of status about once a second, with the value and one equilibrium as soon as they are known.
    **changes
        `discount`, `horizon`, `memory`, `assume` and `layout`, as for `load`.

    Returns
    -------
    Solution
        It holds if an equilibrium was found and the search was not cut short. A constant-sum matrix game with too many
        extreme equilibria to list gets one equilibrium, and `optimal_sets`: all of them, by their inequalities.

    Examples
    --------
    >>> solution = solve("battle-of-the-sexes")
    >>> solution.complete, [str(equilibrium.profile[0][0]) for equilibrium in solution.equilibria]
    (True, ['1', '3/5', '0'])
    """
    game = load(game, settings=settings, one_population=symmetric, **changes)
    starts = whole_number("starts", starts, 1, 10_000)
    if leader is not None and (symmetric or pure or refine or starts > 1):
        raise InputError("--leader gives one commitment. Leave out --symmetric, --pure, --refine and --starts.")
    if (within := None if epsilon is None else exact_at("epsilon", epsilon)) is not None and within <= 0:
        raise InputError(f"epsilon is {epsilon}. Give a positive number, or leave it out for exact equilibria.")
    if symmetric and game.layout.states:
        raise InputError("--symmetric needs a matrix game. Leave it out.")
    if symmetric and not game.is_symmetric:
        raise InputError("the game is not symmetric. Build one with Game.symmetric, or leave out --symmetric.")
    if pure and not symmetric and isinstance(game, SymmetricGame):
        game = game.expanded()
    if game.is_one_population and not (symmetric or game.parameter_names):
        raise InputError("this game is given by counts, so only its symmetric equilibria are found. Add --symmetric.")
    if symmetric and one:
        raise InputError("the equilibrium that --one finds need not be symmetric. Leave out --one or --symmetric.")
    if pure and (one or symmetric):
        raise InputError("--pure lists all pure equilibria. Leave out --pure, or --one and --symmetric.")
    if exhaustive and (one or pure or refine or within or leader is not None):
        raise InputError(
            "--exhaustive lists all equilibria. Leave out --one, --pure, --refine, --epsilon and --leader."
        )
    if refine is not None:
        from nashcheck.verify.commands.refining import refinable, refined

        in_numbers = refinable(game, refine, symmetric=symmetric)
    budget = Budget(time_limit, progress)
    if one or certificate is not None or leader is not None:
        game.in_numbers("--leader" if leader is not None else "--one" if one else "--certificate")
    if game.form in ("parametric", "family"):
        solution = _in_formulas(game, budget, symmetric=symmetric, pure=pure)
        return _marked_symmetric(solution) if symmetric else solution
    if symmetric and isinstance(game, SymmetricGame) and len(game.players) == 2:
        game = game.expanded()
    by_counts = symmetric and len(game.players) > 2
    backend = counts_backend(game) if by_counts else backend_of(game)
    backend = backend.pure() if pure else backend if symmetric else backend.condensed()
    if exhaustive and not by_counts:
        backend = backend.exhaustive()
    if certificate is not None:
        # It loads every checker.
        from nashcheck.verify.certificates.certificate import CERTIFICATE, refuse_large_json, write_certificate
        from nashcheck.verify.commands.completeness import certified_claims

        check_destination(certificate, CERTIFICATE, [game.source], force=force)
        refuse_large_json(game, certificate)
    if leader is not None:
        return _committed(backend.game, leader, budget, certificate)
    # These options ask for a list, which is exact.
    is_single = within is not None and not (pure or symmetric or refine or starts > 1)
    if refine is not None:
        solution = refined(in_numbers, refine, budget, one=one, pure=pure)
    else:
        solution = backend.solve(
            one=one, starts=starts, epsilon=within if is_single else None, time_limit=time_limit, progress=progress
        )
    if pure or exhaustive:
        solution = replace(solution, arguments=(*solution.arguments, "--pure" if pure else "--exhaustive"))
    if within is not None:
        solution = replace(solution, epsilon=within, arguments=(*solution.arguments, "--epsilon", exact_text(within)))
    if symmetric:
        solution = replace(solution, game=game) if by_counts else symmetric_part(solution)
        solution = _marked_symmetric(_with_stability(solution, budget))
    if refine is None and not solution.stopped:
        solution = annotated(solution)
    if isinstance(game, Game) and not (one or pure or refine or is_single) and solution.stopped != "interrupt":
        solution = solution.having(find_dominance=partial(_dominance, game, solution.equilibria))
    if certificate is not None and solution.equilibria:
        solution, claims = certified_claims(solution, budget)
        with keeping(solution):
            write_certificate(game, claims, certificate)
    return solution


def solve_within(game: GameLike, budget: Budget) -> Solution:
    """The equilibria that a study finds with its share of time or work. Ctrl-C is left for the study to handle."""
    game = load(game)
    solution = _in_formulas(game, budget) if game.form == "parametric" else backend_of(game).solve_within(budget)
    if solution.stopped == "interrupt":
        raise KeyboardInterrupt
    return solution


def _committed(game: AnyGame, leader: int | str, budget: Budget, certificate: PathLike | None) -> Solution:
    from nashcheck.verify.certificates.certificate import write_certificate
    from nashcheck.verify.equilibria.commitment.result import commitment

    solution = commitment(game, leader, budget)
    if certificate is not None and solution.equilibria:
        with keeping(solution):
            write_certificate(game, [solution.equilibria[0].claim], certificate)
    return solution


def _in_formulas(game: Any, budget: Budget, *, symmetric: bool = False, pure: bool = False) -> Solution:
    from nashcheck.verify.equilibria.parametric.search import solve_in_formulas  # It loads sympy.

    return solve_in_formulas(game, budget, symmetric=symmetric, pure=pure)


def _dominance(game: Game, equilibria: Sequence[Equilibrium]) -> Dominance:
    exact = (game.layout.strategies(found.profile) for found in equilibria[:_SAMPLED] if not found.gap)
    return iterated_dominance(game, exact, Budget(work_limit=BUDGET))


def _with_stability(solution: Solution, budget: Budget) -> Solution:
    if len(solution.game.players) != 2:
        return replace(solution, notes=(*solution.notes, "Evolutionary stability is decided for two players only."))

    def decide() -> None:
        nonlocal solution
        for index in range(len(solution.equilibria)):
            solution = with_ess(solution, index, budget)

    stopped = stop_of(decide)
    return replace(solution, stopped=solution.stopped or stopped)


def _marked_symmetric(solution: Solution) -> Solution:
    notes = (*solution.notes, "Only symmetric equilibria are listed.")
    return replace(solution, notes=notes, arguments=(*solution.arguments, "--symmetric"))
