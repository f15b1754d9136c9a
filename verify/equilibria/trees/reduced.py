"""Equilibria of a tree's reduced normal form, as behaviour strategies.

Mixtures with the same realisation plan are one behaviour strategy. It is free at the sets that its own moves rule out.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import product
from typing import cast

from flint import fmpq, fmpq_mat, fmpq_poly

from nashcheck.core.budget import Budget
from nashcheck.games.layout import Behaviour, Profile, Strategy, pure
from nashcheck.games.trees.game import TreeGame
from nashcheck.games.trees.nodes import InformationSet, Lottery
from nashcheck.verify.certificates.algebraic import NumberField
from nashcheck.verify.certificates.behaviour import ReducedAlgebraicClaim, ReducedPotentialsClaim, certify_behaviour
from nashcheck.verify.certificates.chain_values import fraction, rational
from nashcheck.verify.certificates.equilibrium import AlgebraicClaim, Equilibrium, Real, algebraic_number
from nashcheck.verify.certificates.plain.tree import imperfect_stages, stages
from nashcheck.verify.equilibria.trees.plans import behaviour_of, mixed_plan, pass_cost, with_best_replies
from nashcheck.verify.equilibria.trees.subgames import UnsolvedError, by_subgames, near

# If the free sets allow at most this many pure choices, all are tried for one that is subgame perfect.
_MOST_COMPLETIONS = 64


class Reduced:
    """`perfect` is a subgame-perfect equilibrium, if one is known. With `only_pure`, free sets get pure strategies."""

    def __init__(self, game: TreeGame, budget: Budget, perfect: Behaviour | None, *, only_pure: bool = False) -> None:
        budget.tick(game.reduced_form.cost())
        self.game, self.matrix, self.strategies = game, game.normal_form(), game.reduced_form.strategies()
        self._perfect, self._only_pure, self._stages = perfect, only_pure, stages(game.nodes)

    def plan(self, mixed: Sequence[Sequence[Real]]) -> tuple[Fraction, ...]:
        rounded = ([near(p, self.game) for p in own] for own in mixed)
        return tuple(map(Fraction, mixed_plan(self.game, self.strategies, rounded)))

    def extreme(self, player: int, mixtures: Sequence[Strategy], budget: Budget) -> dict[Strategy, Strategy]:
        """For two players: those of these extreme mixtures whose plans are extreme too, each with its plan.

        A plan is extreme if no shift among the strategies that it allows moves it while the other's best replies tie.
        """
        own, theirs = self.strategies[player], self.matrix.payoffs[1 - player].swapaxes(0, player)
        found, known = {}, dict[Strategy, bool]()
        for mixture in mixtures:
            budget.tick(5 * self.game.layout.starts[-1])
            plan = tuple(mixed_plan(self.game, [own], [mixture]))
            if plan not in known:
                budget.tick(2 * theirs.size)
                allowed = [i for i, strategy in enumerate(own) if all(plan[s] for s in strategy if s >= 0)]
                played = [i for i, chance in enumerate(mixture) if chance]
                values = theirs[played].T @ [mixture[i] for i in played]
                best = theirs[allowed].T[values == max(values)]
                ties: list[Sequence[int | fmpq]] = [
                    [1] * len(allowed),
                    *(list(map(rational, row - best[0])) for row in best[1:]),
                ]
                moves = [[int(slot in own[i]) for i in allowed] for slot, weight in enumerate(plan) if weight]
                known[plan] = fmpq_mat(ties).rank() == fmpq_mat(ties + moves).rank()
            if known[plan]:
                found[mixture] = plan
        return found

    def rational(self, plan: Sequence[Fraction], budget: Budget) -> Equilibrium:
        """The equilibrium with this plan, made subgame perfect if one of the `_completions` is."""
        nodes, players = self.game.nodes, len(self.game.players)
        first = None
        for profile in self._completions(behaviour_of(self.game, plan), budget):
            budget.tick(2 * pass_cost(self.game))
            if self._only_pure and not all(1 in strategy for strategy in profile.values()):
                continue
            first = first or profile
            if len(self._stages) <= 1 or next(imperfect_stages(nodes, players, profile), None) is None:
                first = profile
                break
        budget.tick(3 * pass_cost(self.game))
        found = certify_behaviour(self.game, first or {})
        if not found or found.gap:
            raise RuntimeError("the checker rejected an equilibrium of the normal form; please report this game")
        return found

    def _completions(self, partial: Behaviour, budget: Budget) -> Iterator[Behaviour]:
        sets = self.game.information_sets
        replies = with_best_replies(self.game, partial)
        free = [each for each in sets if each.name not in partial]
        if free and len(self._stages) > 1:
            try:
                yield by_subgames(self.game, partial, budget)[0]
            except UnsolvedError:
                budget.tick()
        yield replies
        if free and self._perfect:
            yield self._perfect | partial
        if free and math.prod(len(each.actions) for each in free) <= _MOST_COMPLETIONS:
            for actions in product(*(range(len(each.actions)) for each in free)):
                yield replies | {each.name: pure(a, len(each.actions)) for each, a in zip(free, actions, strict=True)}

    def irrational(self, found: Equilibrium, budget: Budget) -> Equilibrium:
        """Its claim stays about the normal form, which the checker builds again."""
        budget.tick(5 * pass_cost(self.game))
        plan = self.plan(cast(Profile, found.profile))
        partial = behaviour_of(self.game, plan)
        rounded = next(self._completions(partial, budget))
        perfect = self._perfect_off_path(rounded, {name for name, own in partial.items() if 1 not in own})
        if perfect and found.kind == "bounded":  # On the path of play, only a small gap is proved.
            perfect = None
        found = replace(found, profile=rounded, subgame_perfect=perfect)
        if isinstance(found.claim, AlgebraicClaim):
            profile = rounded | self._algebraic(found.claim)
            return replace(found, profile=profile, claim=ReducedAlgebraicClaim(**vars(found.claim)))
        # A probability is a ratio of two weights, and each of those is a sum of at most this many of the mixtures'.
        terms, least = max(self.matrix.shape), min(filter(None, plan))
        radius = found.radius and found.radius * 10 ** len(str(math.ceil(2 * terms / least)))
        return replace(found, radius=radius, claim=ReducedPotentialsClaim(**vars(found.claim)))

    def _algebraic(self, claim: AlgebraicClaim) -> dict[str, tuple[Real, ...]]:
        polynomial = tuple(map(int, claim.polynomial))
        field, found = NumberField(polynomial, claim.root), {}
        plan = mixed_plan(self.game, self.strategies, (map(field.element, own) for own in claim.profile))
        for index, each in enumerate(self.game.information_sets):
            weights = [fmpq_poly(plan[slot]) for slot in self.game.sequence_form.slots(index)]
            if total := sum(weights, fmpq_poly()):
                _, inverse, _ = total.xgcd(field.modulus)
                shares = (tuple(map(fraction, (weight * inverse % field.modulus).coeffs())) for weight in weights)
                found[each.name] = tuple(algebraic_number(polynomial, claim.root, share) for share in shares)
        return found

    def _perfect_off_path(self, profile: Behaviour, inexact: set[str]) -> bool | None:
        """An equilibrium is one in each subgame that play reaches. The others decide, if their numbers are exact."""
        nodes, reached = self.game.nodes, [True]
        for parent, move in zip(self.game.parents[1:], self.game.moves[1:], strict=True):
            above = cast(InformationSet | Lottery, nodes[parent])
            chances = above.probabilities if isinstance(above, Lottery) else profile[above.name]
            reached.append(reached[parent] and chances[move] > 0)
        off_path = (nodes[index] for stage in self._stages if not reached[stage[0]] for index in stage)
        if any(isinstance(node, InformationSet) and node.name in inexact for node in off_path):
            return None
        return all(reached[root] for root in imperfect_stages(nodes, len(self.game.players), profile))
