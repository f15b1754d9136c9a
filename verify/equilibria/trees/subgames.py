"""One subgame-perfect equilibrium (Selten, 1965): each subgame is solved with those below replaced by payoffs."""

import math
from collections.abc import Callable
from fractions import Fraction
from operator import mul
from typing import TypeAlias

from nashcheck.core import limits
from nashcheck.core.budget import Budget
from nashcheck.core.numbers import exact
from nashcheck.games.layout import Behaviour, pure
from nashcheck.games.trees.game import TreeGame
from nashcheck.games.trees.nodes import End, InformationSet, Lottery, Node
from nashcheck.verify.certificates.equilibrium import Real
from nashcheck.verify.certificates.plain.tree import responses, stages
from nashcheck.verify.equilibria.solution import Findings
from nashcheck.verify.equilibria.trees.plans import (
    behaviour_of,
    digits_needed,
    mixed_plan,
    pass_cost,
    plan_of,
    with_best_replies,
)
from nashcheck.verify.equilibria.trees.sequence_program import solve_pair

# Where three or more players move, a subgame's reduced normal form is searched if it has at most this many cells,
MOST_SEARCHED_CELLS = 100_000
# with at most this much work.
SEARCH_BUDGET = 10_000_000
# The work on best replies in turn, and then on the agent logit path: up to half a minute's worth each.
_LONG_BUDGET = 30_000_000
_ROUNDS_OF_REPLIES = 20
# From a subgame and an equilibrium of it to a better one, or to None if that one is to stay.
Refiner: TypeAlias = Callable[[TreeGame, Behaviour, Budget], Behaviour | None]


class UnsolvedError(Exception):
    """No method found an equilibrium of some subgame."""


def near(number: Real, game: TreeGame) -> Fraction:
    if isinstance(number, Fraction):
        return number
    return exact(str(number.evalf(digits_needed(game))), limits.ANSWER_DIGITS)


def by_subgames(
    game: TreeGame, fixed: Behaviour, budget: Budget, refine: Refiner | None = None
) -> tuple[Behaviour, str]:
    """A whole profile and the names of its methods. It is rounded if a subgame's equilibrium is irrational.

    A player with a `fixed` strategy in a subgame keeps it, so the result then need not be subgame perfect.
    """
    profile, worth, methods = dict(fixed), dict[int, End](), dict[str, None]()
    everything = stages(game.nodes)
    for stage in everything:
        budget.tick(10 * len(stage) * len(game.players))
        root, *rest = nodes = [worth.pop(index, game.nodes[index]) for index in stage]
        ends = [node.payoffs for node in rest if isinstance(node, End)]
        if len(ends) == len(rest):
            if isinstance(root, InformationSet) and root.name not in profile:
                options = [payoffs[root.player] for payoffs in ends]
                profile[root.name] = pure(options.index(max(options)), len(options))
                methods["backward induction"] = None
            chances = profile[root.name] if isinstance(root, InformationSet) else root[-1]
            if 1 in chances:
                worth[stage[0]] = End(ends[chances.index(1)])
            else:
                worth[stage[0]] = End(tuple(sum(map(mul, chances, own)) for own in zip(*ends, strict=True)))
            continue
        part = game if len(everything) == 1 else TreeGame.from_nodes(nodes, players=game.players)
        kept = {each.name: fixed[each.name] for each in part.information_sets if each.name in fixed}
        found, method = _solve(_given(part, kept), budget)
        methods[method] = None
        budget.tick(pass_cost(part))
        own = with_best_replies(part, behaviour_of(part, plan_of(part, found | kept)))
        if refine and (refined := refine(part, own, budget)):
            own, methods["small trembles"] = refined, None
        profile |= own
        if stage[0]:
            worth[stage[0]] = End(tuple(each.payoff for each in responses(nodes, len(game.players), own)))
    method = " and ".join(methods) or "backward induction"
    return {each.name: profile[each.name] for each in game.information_sets}, method


def _given(game: TreeGame, kept: Behaviour) -> TreeGame:
    """The game in which chance moves for each player who has a strategy in `kept`."""
    if not kept:
        return game
    bound, profile = {each.player for each in game.information_sets if each.name in kept}, game.uniform() | kept

    def replaced(node: Node) -> Node:
        is_bound = isinstance(node, InformationSet) and node.player in bound
        return Lottery(node.actions, profile[node.name]) if isinstance(node, InformationSet) and is_bound else node

    return TreeGame.from_nodes(map(replaced, game.nodes), players=game.players)


def _solve(game: TreeGame, budget: Budget) -> tuple[Behaviour, str]:
    movers = sorted({each.player for each in game.information_sets})
    if len(movers) < 2:
        return with_best_replies(game, {}), "backward induction"
    if len(movers) == 2:
        return solve_pair(game, movers, budget)
    if game.reduced_form.fits(MOST_SEARCHED_CELLS):
        from nashcheck.verify.equilibria.many_players.search import find_one

        findings = Findings()
        budget.tick(game.reduced_form.cost())
        with budget.limited(SEARCH_BUDGET) as part:
            find_one(game.normal_form(), findings, part)
        if findings.first:
            mixed = [[near(p, game) for p in own] for own in findings.first.profile]
            plan = mixed_plan(game, game.reduced_form.strategies(), mixed)
            return behaviour_of(game, list(map(Fraction, plan))), f"{findings.method} on the reduced normal form"
    shared = all(len(set(node.payoffs)) == 1 for node in game.nodes if isinstance(node, End))
    with budget.limited(math.inf if shared else _LONG_BUDGET) as part:
        if found := _replies_in_turn(game, part):
            return found, "best replies in turn"
    from nashcheck.verify.equilibria.trees.path_limit import path_equilibrium

    with budget.limited(_LONG_BUDGET) as part:
        if found := path_equilibrium(game, part):
            return found, "the agent logit path"
    raise UnsolvedError


def _replies_in_turn(game: TreeGame, budget: Budget) -> Behaviour | None:
    """Each player who gains switches to a best reply. That ends in a pure equilibrium if interests are shared."""
    profile, players = with_best_replies(game, {}), len(game.players)
    for turn in range(_ROUNDS_OF_REPLIES * players):
        budget.tick(pass_cost(game))
        found = responses(game.nodes, players, profile)
        if not (gaining := [k % players for k in range(turn, turn + players) if found[k % players].gap]):
            return profile
        profile |= {name: pure(action, len(profile[name])) for name, action in found[gaining[0]].best.items()}
    return None
