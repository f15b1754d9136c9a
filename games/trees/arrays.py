"""A tree's payoffs as sparse terms over sequences, for work in floats."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nashcheck.core.arrays import Exact, Floats, Indices
from nashcheck.core.errors import InputError
from nashcheck.games.kept import once_per_game
from nashcheck.games.trees.amounts import Amounts, keys_of, lengths, nearest_to_zero, runs
from nashcheck.games.trees.game import TreeGame
from nashcheck.games.trees.nodes import Codes
from nashcheck.games.trees.sequence_form import NO_MOVE


class Credits(NamedTuple):
    """One player's payoff, weighted by chance, for each column of everyone's `sequences`. No two of those are alike."""

    sequences: Codes
    amounts: Amounts

    def listed(self) -> list[tuple[list[int], Fraction]]:
        return list(zip(self.sequences.T.tolist(), self.amounts.exact(), strict=True))


class Terms(NamedTuple):
    """Term t adds to the slot `own[t]` its amount, times the other players' plans at the sequences `others[t]`.

    Sequences are slots, and one more index stands for no move yet. The terms are in the order of `own`.
    """

    own: Codes
    others: Codes
    amounts: Floats


class _Entries(NamedTuple):
    """Of one player. A key's last digit is their own sequence, and the rest tells the others', as at its node."""

    keys: Indices
    nodes: Codes
    multiples: Exact

    def part(self, which: slice | Exact) -> "_Entries":
        return _Entries(self.keys[which], self.nodes[which], self.multiples[which])

    def merged(self) -> "_Entries":
        """In the order of their keys, with one for each."""
        order = self.keys.argsort(kind="stable")
        firsts = runs(self.keys[order])
        kept = order[firsts]
        return _Entries(self.keys[kept], self.nodes[kept], np.add.reduceat(self.multiples[order], firsts))


def _joined(parts: Iterable[_Entries]) -> _Entries:
    return _Entries._make(map(np.concatenate, zip(*parts, strict=True)))


class TreeArrays:
    """Get it by `arrays_of`. `before` has the sequence that leads to each information set, as `Terms` count them."""

    def __init__(self, game: TreeGame) -> None:
        if not game.information_sets:
            raise InputError("nobody moves in this tree, so there is no play to learn or measure. Add a decision.")
        self._form = form = game.sequence_form
        self.players, self.slots = len(game.players), form.starts[-1]
        self.starts: Indices = np.array(form.starts)
        self.before: Indices = np.array(form.before, dtype=np.int64) % (self.slots + 1)
        self.owners: Indices = np.array([each.player for each in game.information_sets], dtype=np.int64)
        self._sizes = np.diff(self.starts)

    def terms(self, credits: Sequence[Credits], units: Sequence[Fraction] | None = None) -> Terms:
        """Each player's in multiples of their unit. Raises OverflowError beyond the range of floats."""
        parts = []
        for k, (sequences, (multiples, denominator)) in enumerate(credits):
            (kept,) = ((multiples != 0) & (sequences[k] != NO_MOVE)).nonzero()
            kept = kept[sequences[k, kept].argsort(kind="stable")]
            others = np.delete(sequences, k, axis=0)[:, kept].T % (self.slots + 1)
            amounts = Amounts(multiples[kept], denominator).floats(units[k] if units else Fraction(1))
            parts.append((sequences[k, kept], others, amounts))
        return Terms._make(np.ascontiguousarray(np.concatenate(each)) for each in zip(*parts, strict=True))

    def _entries(self, k: int, multiples: Exact, which: slice | Exact = slice(None)) -> _Entries:
        """From a number for each end."""
        nodes, order = self._form.ends.nodes[which], [*range(k), *range(k + 1, self.players), k]
        keys = keys_of((self._form.last_moves[j, nodes] % (self.slots + 1) for j in order), self.slots + 1)
        return _Entries(keys, nodes, multiples[which]).merged()

    def _credits(self, k: int, entries: _Entries, denominator: int) -> Credits:
        sequences = self._form.last_moves[:, entries.nodes]
        sequences[k] = (entries.keys + 1) % (self.slots + 1) - 1
        return Credits(sequences, Amounts(entries.multiples, denominator))

    @property
    def payoffs(self) -> list[Credits]:
        weighted = enumerate(map(self._form.weighted, range(self.players)))
        return [self._credits(k, self._entries(k, multiples), denominator) for k, (multiples, denominator) in weighted]

    @property
    def chances(self) -> list[Credits]:
        """As if every end paid 1: an action's value is then the chance that chance and the others lead to its set."""
        multiples, denominator = self._form.ends.chances
        return [self._credits(0, self._entries(0, multiples), denominator)] * self.players

    def _openings(self, k: int) -> tuple[Exact, Exact, Indices, Codes]:
        """Which ends follow a move of player k, and the payoff at each of those. They come in runs, one for each node
        of the player's first move: where each run begins, and that node.
        """
        form, (nodes, _, paid) = self._form, self._form.ends
        is_first = np.append((self.owners == k) & (self.before == self.slots), False)
        openings, follows = is_first[form.points].nonzero()[0], form.last_moves[k, nodes] != NO_MOVE
        below = nodes[follows]
        firsts = below.searchsorted(openings)
        has_ends = lengths(firsts, len(below)) > 0
        return follows, paid[k].multiples[form.codes[below]], firsts[has_ends], openings[has_ends].astype(np.int32)

    @cached_property
    def ranges(self) -> list[Fraction]:
        """For each player, a bound on the difference of two counterfactual values at a set; 1 in place of 0."""
        form, found = self._form, []
        for k in range(self.players):
            _, payoffs, firsts, openings = self._openings(k)
            order, (chances, certainty) = form.points[openings].argsort(), form.chances_at(openings)
            spreads = np.maximum.reduceat(payoffs, firsts) - np.minimum.reduceat(payoffs, firsts)
            sets = runs(form.points[openings[order]])
            reaches = np.minimum(np.add.reduceat(chances[order], sets), np.array(certainty, dtype=chances.dtype))
            most = max((reaches * np.maximum.reduceat(spreads[order], sets)).tolist(), default=0)
            found.append(Fraction(most, certainty * form.ends.paid[k].denominator) or Fraction(1))
        return found

    @cached_property
    def depths(self) -> Indices:
        """For each slot, how many moves of its player come before it. The last entry, for no move yet, is -1."""
        earlier = np.append(self.before.repeat(self._sizes), self.slots)
        counts = (np.arange(self.slots + 1) < self.slots).astype(np.int64)
        while (earlier < self.slots).any():
            counts, earlier = counts + counts[earlier], earlier[earlier]
        return counts - 1

    @cached_property
    def advantages(self) -> list[Credits]:
        """`payoffs` without what no choice changes, so that no offset drowns the rest in floats.

        That keeps every gap, and the differences between the counterfactual values at each set. The amount taken off
        is always the one nearest to 0, so that a huge payoff stays where it is.
        """
        found = []
        for k in range(self.players):
            follows, payoffs, firsts, _ = self._openings(k)
            offsets = np.zeros(len(follows), dtype=payoffs.dtype)
            offsets[follows] = nearest_to_zero(payoffs, firsts).repeat(lengths(firsts, len(payoffs)))
            multiples, denominator = self._form.weighted(k, offsets)
            found.append(self._credits(k, self._lifted(self._entries(k, multiples, follows)), denominator))
        return found

    @cached_property
    def gains(self) -> Terms:
        """The terms of `advantages`, in the game's own units."""
        return self.terms(self.advantages)

    @cached_property
    def roundings(self) -> int:
        """The most that a term of `gains` meets in floats on its way to the root, in any order of the sums.

        At each set on the way to its end, a probability was read, divided by a sum and multiplied in. At each of its
        player's own moves, it was added to other terms and to the worth of other sets.
        """
        depth = int(self.depths.max()) + 1
        in_a_plan = min(depth * (int(self._sizes.max()) + 4), self.slots + 4 * len(self.before))
        terms, sets = (np.bincount(slots, minlength=self.slots + 1)[:-1] for slots in (self.gains.own, self.before))
        return self.players * (in_a_plan + 1) + int(min(depth * (terms + sets).max(), (terms + sets).sum())) + 8

    def _lifted(self, entries: _Entries) -> _Entries:
        """What all actions of a set earn alike against the same sequences of the others goes to the move before it.

        The deepest sets come first. A depth is passed over unless something can be lifted from it, or was to it.
        """
        base, sets = self.slots + 1, np.arange(len(self.before)).repeat(self._sizes)

        def alike(level: _Entries) -> tuple[Indices, Indices, Exact]:
            """For each set and sequences of the others: its first entry, the set, and whether every action earns."""
            slots = level.keys % base
            firsts = runs(level.keys - slots + sets[slots])
            points = sets[slots[firsts]]
            return firsts, points, np.add.reduceat(level.multiples != 0, firsts, dtype=np.int32) == self._sizes[points]

        _, points, is_full = alike(entries)
        if not (due := set(np.unique(self.depths[self.starts[points[is_full]]]).tolist())):
            return entries
        depths = self.depths[entries.keys % base]
        entries, bounds = entries.part(depths.argsort(kind="stable")), [0, *np.bincount(depths).cumsum().tolist()]
        done, lifted, last = [], entries.part(slice(0)), len(depths)
        for depth in range(max(due), -1, -1):
            if depth in due or len(lifted.keys):
                done.append(entries.part(slice(bounds[depth + 1], last)))
                level, last = _joined([entries.part(slice(*bounds[depth : depth + 2])), lifted]).merged(), bounds[depth]
                firsts, points, is_full = alike(level)
                common = nearest_to_zero(level.multiples, firsts) * is_full
                level.multiples[:] -= common.repeat(lengths(firsts, len(level.keys)))
                keys, nodes, _ = level.part(firsts[is_full])
                lifted = _Entries(keys - keys % base + self.before[points[is_full]], nodes, common[is_full])
                done.append(level)
        return _joined([*done, entries.part(slice(last)), lifted.merged()])


@once_per_game
def arrays_of(game: TreeGame) -> TreeArrays:
    """They take exact arithmetic at every end, so the learners, the gap function and the checkers share them."""
    return TreeArrays(game)
