"""`solve --refine`."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from nashcheck.core import worker
from nashcheck.core.budget import Budget
from nashcheck.core.errors import InputError, unknown
from nashcheck.games.base import AnyGame
from nashcheck.games.normal.game import Game
from nashcheck.games.trees.game import TreeGame
from nashcheck.verify.equilibria.backend import stop_of
from nashcheck.verify.equilibria.backends import backend_of
from nashcheck.verify.equilibria.refinements.annotations import annotated
from nashcheck.verify.equilibria.refinements.search import RefinedSearch
from nashcheck.verify.equilibria.ruling import REFINEMENTS, Refinement
from nashcheck.verify.equilibria.solution import Solution

_ALL_SEQUENTIAL = "In a matrix game no information set is off the path of play, so every equilibrium is sequential."


def refinable(game: AnyGame, refinement: str, *, symmetric: bool) -> Game | TreeGame:
    """The game, unless the request is refused."""
    if refinement not in REFINEMENTS:
        raise unknown("refinement", refinement, REFINEMENTS)
    if symmetric:
        raise InputError("--refine does not go with --symmetric. Leave one of them out.")
    if game.parameter_names:
        raise InputError("--refine needs a game in numbers. Give each parameter a value with --set.")
    if not isinstance(game, Game | TreeGame):
        raise InputError("--refine needs a matrix game or a tree. Leave it out.")
    if isinstance(game, TreeGame) and refinement != "sequential":
        raise InputError(
            f"in a tree, {refinement} may mean that each information set trembles, or each whole strategy, and the two "
            "differ. Use --refine sequential, or refine the reduced normal form: nashcheck.load(GAME).normal_form()."
        )
    if isinstance(game, TreeGame):
        game.sequence_form.refuse_large("--refine")
    return game


def refined(game: Game | TreeGame, refinement: Refinement, budget: Budget, *, one: bool, pure: bool) -> Solution:
    if isinstance(game, Game) and refinement == "sequential":
        seconds = budget.remaining if budget.deadline < math.inf else None
        backend = backend_of(game).pure() if pure else backend_of(game).condensed()
        nash = annotated(backend.solve(one=one, time_limit=seconds, progress=budget.progress))
        listed = tuple(replace(found, marks=partial(dict, found.marks(), sequential=True)) for found in nash.equilibria)
        return replace(nash, equilibria=listed, notes=(*nash.notes, _ALL_SEQUENTIAL))

    def work(own: Budget, send: Callable[[Solution], None]) -> None:
        search = RefinedSearch(game, refinement, own)
        for solution in search.pure_solutions() if pure else search.solutions(one=one):
            send(solution)

    solutions = [Solution(game, method="a search that was cut short", refinement=refinement)]
    stopped = stop_of(lambda: worker.run(work, solutions.append, budget, shared=[game]))
    arguments = ("--refine", refinement) + ("--one",) * one
    return replace(solutions[-1], stopped=stopped or solutions[-1].stopped, arguments=arguments)
