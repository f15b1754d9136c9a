"""A tree as arrays, from which plays are sampled."""

from typing import NamedTuple

import numpy as np

from nashcheck.core.arrays import Floats, Indices, to_floats
from nashcheck.games.trees.game import TreeGame
from nashcheck.games.trees.nodes import End, InformationSet, Lottery


class SampledTree(NamedTuple):
    """Node i is at the decision point `points[i]`, or -1, and has a row of `payoffs`.

    Its `children`, and at a move of chance their `chances`, run from `child_starts[i]` to the next. Each decision point
    has one of the `owners`, and its slots from one of `starts` on. `depth` is the most moves in a play.
    """

    points: Indices
    child_starts: Indices
    children: Indices
    chances: Floats
    payoffs: Floats
    owners: Indices
    starts: Indices
    depth: int

    @classmethod
    def of(cls, game: TreeGame) -> "SampledTree":
        game.sequence_form.refuse_large("sampled play")
        nodes, ranks = game.nodes, {point: i for i, point in enumerate(game.information_sets)}
        parents, depths = np.array(game.parents[1:]), [0]
        for parent in game.parents[1:]:
            depths.append(depths[parent] + 1)
        children = np.argsort(parents, kind="stable") + 1
        moves = [(nodes[game.parents[child]], game.moves[child]) for child in children]
        payoffs = [at.payoffs if isinstance(at, End) else (0,) * len(game.players) for at in nodes]
        return cls(
            points=np.array([ranks[at] if isinstance(at, InformationSet) else -1 for at in nodes]),
            child_starts=np.cumsum([0, *np.bincount(parents, minlength=len(nodes))]),
            children=children,
            chances=np.array([at.probabilities[move] if isinstance(at, Lottery) else 0 for at, move in moves], float),
            payoffs=to_floats(np.array(payoffs, object)),
            owners=np.array([point.player for point in game.layout.points]),
            starts=np.array(game.layout.starts),
            depth=max(depths),
        )
