"""One refined equilibrium of two players, as the limit of equilibria in which they are made to tremble.

Lemke's algorithm solves the perturbed game exactly for a rational ε. Its probabilities are rational functions of ε, so
each one's limit is the simplest fraction near it, once ε is small enough. Until the checker agrees, ε is squared.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from flint import fmpq

from nashcheck.core.budget import Budget
from nashcheck.games.layout import Behaviour, Strategy
from nashcheck.games.normal.game import Game
from nashcheck.games.trees.game import TreeGame
from nashcheck.games.trees.nodes import End, Lottery, Node
from nashcheck.games.trees.sequence_form import NO_MOVE
from nashcheck.verify.certificates.chain_values import fraction
from nashcheck.verify.certificates.equilibrium import Equilibrium, certify_rational
from nashcheck.verify.equilibria.refinements.beliefs import sequential
from nashcheck.verify.equilibria.refinements.trembles import proper_as_limit
from nashcheck.verify.equilibria.ruling import Ruling
from nashcheck.verify.equilibria.trees.elimination import Sparse
from nashcheck.verify.equilibria.trees.lemke import Problem, exact_path
from nashcheck.verify.equilibria.trees.plans import behaviour_of
from nashcheck.verify.equilibria.trees.sequence_program import SequenceProgram

# ε is 2 to the minus so many bits. In a tree the first is large enough for floats to find a basis.
_FIRST_TREE_BITS, _FIRST_MATRIX_BITS = 6, 16


def made_sequential(game: TreeGame, profile: Behaviour, budget: Budget) -> Behaviour | None:
    """A sequential equilibrium in place of this one, unless it is one, or more than two players move.

    Each sequence of d moves gets a weight of at least ε^d. The limit is quasi-perfect (Miltersen and Sørensen, 2010).
    """
    movers = sorted({each.player for each in game.information_sets})
    if len(movers) > 2 or sequential(game, profile, budget).holds:
        return None
    form, depths = game.sequence_form, list[int]()
    for before, size in zip(form.before, game.layout.sizes, strict=True):
        depths += [1 if before == NO_MOVE else depths[before] + 1] * size
    bits, basis = max(_FIRST_TREE_BITS, max(game.layout.sizes).bit_length() + 1), None
    while True:
        budget.tick(40 * len(game.nodes))
        # What chance never does is rarer than any trembles of the two players.
        pair = _of_two(game, movers, Fraction(1, 2 ** (bits * (2 * max(depths) + 1))))
        program, floors = SequenceProgram(pair, (0, 1)), {s: fmpq(1, 2 ** (bits * d)) for s, d in enumerate(depths)}
        program.problem = program.problem.above(floors)
        values = program.solution(budget, basis)
        trembling = behaviour_of(game, [fraction(floor + values.get(slot, 0)) for slot, floor in floors.items()])
        limit = {name: _limit(own, bits) for name, own in trembling.items()}
        if all(sum(own) == 1 for own in limit.values()) and sequential(game, limit, budget).holds:
            return limit
        bits, basis = 2 * bits, {variable for variable in values if variable < len(program.problem.columns)}


def _of_two(game: TreeGame, movers: Sequence[int], least: Fraction) -> TreeGame:
    """With these as players 0 and 1, and with the `least` probability for each move of chance that has none."""

    def changed(node: Node) -> Node:
        if isinstance(node, End):
            own, *other = (node.payoffs[k] for k in movers)
            return End((own, other[0] if other else -own))
        if isinstance(node, Lottery):
            total = 1 + least * node.probabilities.count(0)
            return node._replace(probabilities=tuple((chance or least) / total for chance in node.probabilities))
        return node._replace(player=movers.index(node.player))

    return TreeGame.from_nodes(map(changed, game.nodes))


def proper_equilibrium(game: Game, budget: Budget) -> tuple[Equilibrium, Ruling]:
    """Of two players, with the proof that it is proper.

    Each player ranks their actions, and plays that of rank r with the weight ε^r (Myerson, 1978). The mixtures of
    rankings are the weights under which any k actions have at least the k smallest of those (Rado, 1952). Only the
    groups of actions that have fallen short are made to have that, and each path starts where the last one ended.
    """
    (m, n), bits = game.shape, _FIRST_MATRIX_BITS
    sides, basis = (range(m), range(m, m + n)), set[int]()
    groups = [_Group(own, own, sign) for own in sides for sign in (1, -1)]
    while True:
        budget.tick(10 * (m + n) * (m + n + len(groups)))
        problem = _with_floors(game, groups, bits)
        start = problem.on_basis(basis, budget)
        values = (start and exact_path(problem, start, budget)) or exact_path(problem, problem.origin(), budget)
        if not values:
            raise RuntimeError("Lemke's algorithm ended on a ray; please report this game")
        basis, weights = {v for v in values if v < len(problem.columns)}, [values.get(a, fmpq()) for a in range(m + n)]
        rarest = (_Group(sorted(own, key=weights.__getitem__)[:k], own) for own in sides for k in range(1, len(own)))
        if short := [each for each in rarest if sum(weights[a] for a in each.actions) < each.floor(bits)]:
            groups += short
            continue
        near = tuple(tuple(fraction(weights[a]) for a in own) for own in sides)
        limit = tuple(_limit(own, bits) for own in near)
        if (found := certify_rational(game, limit)) and (ruling := proper_as_limit(game, limit, near, budget)):
            return found, ruling
        bits *= 2


class _Group(NamedTuple):
    """Some `actions` out of one player's `own`. With the `sign` -1, their floor is a ceiling."""

    actions: Sequence[int]
    own: range
    sign: int = 1

    def floor(self, bits: int) -> fmpq:
        return sum((fmpq(1, 2 ** (bits * r)) for r in range(len(self.own))[-len(self.actions) :]), fmpq())


def _with_floors(game: Game, groups: Sequence[_Group], bits: int) -> Problem:
    """The variables are the weights of both players' actions, and then the price of each group's floor."""
    (first, second), m = game.positive_integers, game.shape[0]
    columns: list[Sparse] = [{m + j: fmpq(int(u)) for j, u in enumerate(row)} for row in second - second.max() - 1]
    columns += [{i: fmpq(int(u)) for i, u in enumerate(column)} for column in first.T - first.max() - 1]
    q = Sparse()
    for price, group in enumerate(groups, len(columns)):
        columns.append(dict.fromkeys(group.actions, fmpq(group.sign)))
        q[price] = -group.sign * group.floor(bits)
        for action in group.actions:
            columns[action][price] = fmpq(-group.sign)
    return Problem(columns, q)


def _limit(chances: Sequence[Fraction], bits: int) -> Strategy:
    """Fractions with denominators up to ε^(-1/3) are much further apart than an error of the order of ε."""
    return tuple(p.limit_denominator(2 ** (bits // 3)) for p in chances)
