"""The states of a stochastic game, with exact rewards and sparse transitions."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import NamedTuple, SupportsInt

from nashcheck.core import limits
from nashcheck.core.errors import InputError
from nashcheck.games.entries import Slot, chance_entries

# A common multiple of the usual denominators. One float in ten million is within rounding of such a fraction by luck.
SIMPLE_DENOMINATOR = 2**4 * 3**3 * 5**4 * 7 * 11 * 13


class Outcome(NamedTuple):
    next: int
    probability: Fraction
    rewards: tuple[Fraction, ...]


@dataclass(frozen=True)
class State:
    """`outcomes` has an entry for each joint action, with the last player's action changing fastest."""

    name: str
    actions: tuple[tuple[str, ...], ...]
    outcomes: tuple[tuple[Outcome, ...], ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.actions))

    @cached_property
    def expected_rewards(self) -> tuple[tuple[Fraction, ...], ...]:
        """For each joint action, what each player expects."""
        return tuple(map(_expected_rewards, self.outcomes))

    @cached_property
    def mover(self) -> int | None:
        """A player whose action alone decides the outcomes, if there is one."""
        for k in range(len(self.actions)):
            seen: dict[int, tuple[Outcome, ...]] = {}
            cells = zip(product(*map(range, self.shape)), self.outcomes, strict=True)
            if all(seen.setdefault(cell[k], row) == row for cell, row in cells):
                return k
        return None


def _expected_rewards(outcomes: tuple[Outcome, ...]) -> tuple[Fraction, ...]:
    first = outcomes[0].rewards
    if all(outcome.rewards == first for outcome in outcomes):
        return first
    return tuple(sum((o.probability * o.rewards[k] for o in outcomes), Fraction(0)) for k in range(len(first)))


def unrounded(chance: object) -> object:
    """A float from -1 to 1, or its text, as the simple fraction that it rounds, if any. Anything else stays as it is.

    >>> unrounded((1 - 1 / 3) / 2), unrounded("0.33333")
    (Fraction(1, 3), '0.33333')
    """
    if isinstance(chance, float | str):
        with suppress(ValueError, OverflowError):
            number = float(chance)
            top = round(number * SIMPLE_DENOMINATOR)
            is_float = isinstance(chance, float) or chance == repr(number)
            if is_float and 0 < abs(simple := top / SIMPLE_DENOMINATOR) <= 1 and abs(simple - number) <= math.ulp(1):
                return Fraction(top, SIMPLE_DENOMINATOR)
    return chance


def checked_row(place: str, chances: Iterable[object]) -> tuple[Slot, ...]:
    return chance_entries(place, list(map(unrounded, chances)))


def row_place(s: int, cell: Iterable[SupportsInt], name: str) -> str:
    """How an error names one joint action's chances in a user's arrays."""
    return f"transitions[{s}]{list(map(int, cell))} (state {name!r})"


def checked_outcomes(place: str, listed: Sequence[tuple[int, object, tuple[Fraction, ...]]]) -> tuple[Outcome, ...]:
    """The outcomes of one joint action from (next state, probability, rewards), without those that cannot happen."""
    chances = checked_row(place, (chance for _, chance, _ in listed))
    return tuple(Outcome(to, p, rewards) for (to, _, rewards), p in zip(listed, chances, strict=True) if p)


def terminal_state(name: str, index: int, players: int) -> State:
    return State(name, (("wait",),) * players, ((Outcome(index, Fraction(1), (Fraction(0),) * players),),))


def refuse_many_states(count: int) -> None:
    if count > limits.STATES:
        raise InputError(
            f"the game is past the limit of {limits.STATES:,} states. Use a smaller game, or build it from floats with "
            "StochasticGame.from_arrays."
        )
