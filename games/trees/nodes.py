"""The nodes of a game tree. A list of them in preorder is the whole tree, as each says how many children it has.

A tree keeps each distinct node once, and for each place in that list a *code*: the index of its node.
"""

from array import array
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import islice
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nashcheck.core import limits
from nashcheck.core.budget import Budget
from nashcheck.core.errors import InputError
from nashcheck.core.process_state import loading_progress

Codes: TypeAlias = NDArray[np.int32]
_NODES_BETWEEN_REPORTS = 20_000
# A tree with more distinct lists of numbers than this seldom repeats one.
MOST_REMEMBERED = 100_000


class InformationSet(NamedTuple):
    """It stands for each of its nodes."""

    player: int
    name: str
    actions: tuple[str, ...]


class Lottery(NamedTuple):
    """A move of chance. The probabilities sum to exactly 1."""

    actions: tuple[str, ...]
    probabilities: tuple[Fraction, ...]


class End(NamedTuple):
    payoffs: tuple[Fraction, ...]


Node: TypeAlias = InformationSet | Lottery | End


class LargeTreeError(InputError):
    """The work takes an object or a fraction for each node, and the tree has too many for that."""


def too_many_nodes() -> InputError:
    return InputError(f"the tree is past the limit of {limits.NODES:,} nodes. Use a smaller game.")


def refuse_large(nodes: int, work: str, advice: str) -> None:
    if nodes > limits.EXACT_NODES:
        raise LargeTreeError(f"the tree is past the limit of {limits.EXACT_NODES:,} nodes for {work}. {advice}")


def refuse_long_text(nodes: int) -> None:
    refuse_large(nodes, "JSON and .efg", "A larger one goes in a .npz file.")


def interned(nodes: Iterable[Node]) -> tuple[list[Node], Codes]:
    """The distinct nodes in the order in which they come, and the codes."""
    by_value: dict[Node, int] = {}
    # Fractions are slow to hash, and a source mostly repeats its objects. `by_value` keeps these alive.
    by_identity: dict[int, int] = {}
    codes, remaining, budget = array("i"), iter(nodes), Budget(progress=loading_progress.get())
    budget.status = lambda: f"loading the game: {len(codes):,} nodes so far"
    while batch := list(islice(remaining, min(_NODES_BETWEEN_REPORTS, limits.NODES + 1 - len(codes)))):
        for node in batch:
            if (code := by_identity.get(id(node))) is None:
                known = len(by_value)
                code = by_value.setdefault(node, known)
                if code == known and not isinstance(node, InformationSet) and len(by_identity) < MOST_REMEMBERED:
                    by_identity[id(node)] = code
            codes.append(code)
        budget.tick()
    if len(codes) > limits.NODES:
        raise too_many_nodes()
    return list(by_value), np.array(codes, dtype=np.int32)


def links(distinct: Sequence[Node], codes: Codes) -> tuple[Codes, Codes]:
    """Each node's parent, and which of the parent's actions leads to it.

    Think of a stack of the branches that have no node yet. A node takes the top one, and puts its own there, the first
    on top. At each height of the stack, branches are taken in the order in which they were put.
    """
    for code in (code for code, node in enumerate(distinct) if not (isinstance(node, End) or node.actions)):
        number = (codes == code).argmax() + 1
        raise InputError(f"node {number} has no actions. Give it some, or make it an end with payoffs.")
    degrees = np.array([0 if isinstance(node, End) else len(node.actions) for node in distinct], dtype=np.int32)[codes]
    size, totals = len(degrees), degrees.cumsum()
    left = totals - np.arange(size)
    if not size or left[-1] or not left[:-1].all():
        if (whole := np.flatnonzero(left == 0) + 1).size:
            raise InputError(f"the tree is whole after {whole[0]:,} of its {size:,} nodes. Remove the rest.")
        raise InputError(f"the tree stops after {size:,} nodes, but some actions lead nowhere. Add the rest.")
    branches, narrow = np.arange(size - 1, dtype=np.int32), np.min_scalar_type(left.max())  # Short keys sort quickly.
    owners = np.arange(size, dtype=np.int32).repeat(degrees)
    actions = branches - (totals - degrees).astype(np.int32)[owners]
    put = (left[owners] - actions).astype(narrow).argsort(kind="stable")
    taken = left[:-1].astype(narrow).argsort(kind="stable") + 1
    parents, moves = np.full(size, -1, dtype=np.int32), np.zeros(size, dtype=np.int32)
    parents[taken], moves[taken] = owners[put], actions[put]
    return parents, moves


def nearest(marked: NDArray[np.bool_], parents: Codes) -> Codes:
    """For each node, the last that is marked on the way to it, itself included; or the root.

    Each round looks twice as far up, so a deep tree takes few.
    """
    found = np.where(marked, np.arange(len(parents), dtype=np.int32), parents)
    found[0] = 0
    while ((further := found.take(found)) != found).any():
        found = further
    return found
