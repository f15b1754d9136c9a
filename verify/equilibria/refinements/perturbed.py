"""One refined equilibrium of two players, as the limit of equilibria in which they are made to tremble.

Lemke's algorithm solves the perturbed game exactly for a rational ε. Its probabilities are rational functions of ε, so
each one's limit is the simplest fraction near it, once ε is small enough. Until the checker agrees, ε is squared.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from flint import fmpq

from nashcheck.core.budget import Budget
from nashcheck.games.layout import Behaviour, Profile, Strategy
from nashcheck.games.normal.game import Game
from nashcheck.games.trees.game import TreeGame
from nashcheck.games.trees.nodes import End, Lottery, Node
from nashcheck.games.trees.sequence_form import NO_MOVE
from nashcheck.verify.certificates.chain_values import fraction
from nashcheck.verify.equilibria.refinements.beliefs import sequential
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


def proper_candidates(game: Game, budget: Budget) -> Iterator[Profile]:
    """Profiles of two players, all of which from some point on are proper equilibria.

    Each player ranks their actions, and plays that of rank r with the weight ε^r (Myerson, 1978). A mixture of rankings
    is a doubly stochastic matrix, which makes this a complementarity problem of polynomial size (Sørensen, 2012).
    """
    first, second = game.positive_integers
    (m, n), bits = game.shape, _FIRST_MATRIX_BITS
    while True:
        budget.tick(20 * (m + n) ** 2)
        # The variables are each action's weight, and then for each player, action and rank, the chance of that rank.
        gains: list[Sparse] = [{m + j: fmpq(int(u - second.max() - 1)) for j, u in enumerate(row)} for row in second]
        gains += [{i: fmpq(int(u - first.max() - 1)) for i, u in enumerate(column)} for column in first.T]
        rows, totals = list[Sparse](), Sparse()
        for own in (range(m), range(m, m + n)):
            ranks = [
                range(start, start + len(own)) for start in range(len(gains), len(gains) + len(own) ** 2, len(own))
            ]
            gains += [Sparse() for _ in range(len(own) ** 2)]
            for action, chances in zip(own, ranks, strict=True):
                rows.append({z: fmpq(1, 2 ** (bits * r)) for r, z in enumerate(chances)} | {action: fmpq(-1)})
            for line in (*ranks, *list(zip(*ranks, strict=True))[1:]):
                totals[len(rows)] = fmpq(1)
                rows.append(dict.fromkeys(line, fmpq(1)))
        problem = Problem.constrained(gains, rows, totals)
        if (values := exact_path(problem, problem.origin(), budget)) is None:
            raise RuntimeError("Lemke's algorithm ended on a ray; please report this game")
        weights = [fraction(values.get(action, fmpq())) for action in range(m + n)]
        yield _limit(weights[:m], bits), _limit(weights[m:], bits)
        bits *= 2


def _limit(chances: Sequence[Fraction], bits: int) -> Strategy:
    """Fractions with denominators up to ε^(-1/3) are much further apart than an error of the order of ε."""
    return tuple(p.limit_denominator(2 ** (bits // 3)) for p in chances)
