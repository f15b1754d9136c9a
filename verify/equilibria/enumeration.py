"""Every extreme equilibrium of a two-player game.

Extreme equilibria are the completely labelled pairs of vertices of the two best-response polytopes. The polytope of the
player with fewer actions is enumerated, and for each of its vertices the complementary face of the other (Avis,
Rosenberg, Savani and von Stengel, 2010).
"""

from collections.abc import Iterator

from nashcheck.verify.equilibria.bimatrix import Bimatrix, Pair
from nashcheck.verify.equilibria.tableau import Tableau
from nashcheck.verify.watch import Watch


def extreme_equilibria(game: Bimatrix, watch: Watch) -> Iterator[Pair]:
    rows = len(game.mine)
    if rows > len(game.theirs):
        yield from ((x, y) for y, x in extreme_equilibria(game.swapped(), watch))
        return
    for point in Tableau(game.theirs, watch).vertices(range(rows)):
        watch.work += 1
        x, slacks = point[:rows], point[rows:]
        if support := [i for i, weight in enumerate(x) if weight]:
            for y in game.face(support, [j for j, slack in enumerate(slacks) if not slack], watch):
                yield x, y


def optimal_pairs(game: Bimatrix, known: Pair, watch: Watch) -> Iterator[Pair]:
    """The extreme equilibria of a constant-sum game, whose equilibria are interchangeable, from any one of them."""
    ys = []
    xs = game.swapped().partners(known[1], watch)
    first = next(xs)
    for y in game.partners(known[0], watch):
        ys.append(y)
        yield first, y
    yield from ((x, y) for x in xs for y in ys)
