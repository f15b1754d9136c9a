"""From the numbers that a source gave to probabilities: what counts as rounding, and what is refused."""

import math
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import accumulate, pairwise, starmap
from operator import truediv
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from nashcheck.core import limits
from nashcheck.core.arrays import Exact, Floats, Indices
from nashcheck.core.errors import InputError, quoted
from nashcheck.core.numbers import distribution, exact_at, nearest_float
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.policies.slots import slots_of
from nashcheck.games.layout import AnyProfile, DecisionPoint

# A sum that is off by less is single precision's rounding. `distribution` rules on all others.
_ROUNDING = 9e-7
# A log counts as rounded if all its numbers have from two to this many decimal places, but for the dust of floats.
_MOST_PLACES, _DUST = 6, 1e-12
# In a log, a sum may be off by what that rounding explains, within these limits.
_LEAST_SLACK, _MOST_SLACK = 1e-5, 0.02
# A linear program or a projection in floats can leave a probability this far below 0.
_BELOW_ZERO = 1e-9
# From so many decimals on, a parser repays its start.
_MANY, _NUMERALS = 10_000, b"0123456789.eE+-,"
# Cells that are converted at once. Their copies then stay in the cache.
_BLOCK = 20_000


class MisfitError(InputError):
    """The policies seem to be those of another game."""


class PolicyTable(NamedTuple):
    """`given` has a row of slots for each checkpoint, in floats or as written. `notes` say how it was read.

    If there are several `runs`, they follow each other, and each has a name and a number of rows.
    """

    given: Exact
    times: Floats | None = None
    notes: tuple[str, ...] = ()
    runs: tuple[tuple[str, int], ...] = ()

    def run_rows(self) -> dict[str, range]:
        """A single run has no name."""
        names, lengths = zip(*self.runs or [("", len(self.given))], strict=True)
        return dict(zip(names, starmap(range, pairwise(accumulate(lengths, initial=0))), strict=True))

    def as_seeds(self) -> "PolicyTable":
        """Unless it has several runs already, each row is the last policy of one."""
        runs = tuple((str(row), 1) for row in range(len(self.given)))
        notes = tuple(note.replace("checkpoints ×", "seeds ×") for note in self.notes)
        return self if self.runs else self._replace(runs=runs, notes=notes)

    def counted_rows(self) -> Indices:
        return np.concatenate([np.arange(len(rows)) for rows in self.run_rows().values()])


@dataclass(frozen=True, eq=False)
class Checkpoints:
    """`policies` has a flat profile for each of `steps`, in a column. `given` has the same in a row, before rounding.

    `numbers` are the floats nearest to those. `runs` has the checkpoints of each run, by its name. Without `has_steps`,
    nothing but their order says that they follow each other in time.
    """

    game: AnyGame
    steps: Indices
    policies: Floats
    given: Exact
    numbers: Floats
    notes: tuple[str, ...]
    runs: dict[str, range]
    has_steps: bool

    @cached_property
    def resolution(self) -> float:
        """How far rounding in a log can move a strategy."""
        return _resolution(self.numbers, slots_of(self.game).widest)

    def only(self, run: str) -> "Checkpoints":
        """One run, with the rounding of its own numbers."""
        if len(self.runs) == 1:
            return self
        own = slice(self.runs[run].start, self.runs[run].stop)
        parts = self.steps[own], self.policies[:, own], self.given[own], self.numbers[own]
        return Checkpoints(self.game, *parts, self.notes, {run: range(len(parts[0]))}, self.has_steps)

    def profile(self, index: int, *, as_doubles: bool = False) -> AnyProfile:
        """In exact numbers. A single-precision 0.1 means 1/10, unless it is taken as the double that `policies` has."""
        self.game.refuse_large()
        strategies = []
        for matters, (low, high) in zip(choice_matters(self.game), pairwise(self.game.layout.starts), strict=True):
            given = self.given[index, low:high] if matters else self.policies[low:high, index]
            numbers = (float(p) if as_doubles and isinstance(p, np.floating) else p for p in given)
            row = [max(_exact(p), Fraction(0)) for p in numbers]
            strategies.append(row if (total := sum(row)) == 1 else [p / total for p in row])
        return self.game.layout.nest(strategies)


def choice_matters(game: AnyGame) -> NDArray[np.bool_]:
    return slots_of(game).matters[:-1]


def point_name(game: AnyGame, point: DecisionPoint) -> str:
    return game.players[point.player] + f" in the {game.layout.noun} {quoted(point.place)}" * (point.place is not None)


def checked(game: AnyGame, table: PolicyTable, row_noun: str) -> Checkpoints:
    given, slots, notes = table.given, slots_of(game), list(table.notes)
    if not len(given):
        raise InputError("the log has no steps. Give a profile for each.")
    if table.times is not None and (len(table.times) != len(given) or not np.isfinite(table.times).all()):
        raise InputError("the steps do not increase, or are not one for each row. Give each run in time order.")
    runs, has_steps = table.run_rows(), table.times is not None
    steps = _steps(table, notes)
    if not slots.points:
        return Checkpoints(game, steps, given.T, given, given, (), runs, has_steps)
    numbers, starts, sizes, matters = as_floats(given), slots.starts[:-1], slots.sizes[:-1], slots.matters[:-1]
    slack, policies = _ROUNDING, np.maximum(numbers, 0)
    if len(given) > 1:
        slack = min(max(_resolution(numbers, slots.widest) / 2, _LEAST_SLACK), _MOST_SLACK) + _DUST
    with np.errstate(all="ignore"):
        sums = np.add.reduceat(policies, starts, axis=1)
    if (abs(sums - 1) <= slack).all() and numbers.min() >= 0:
        policies /= sums.repeat(sizes, axis=1)
        return Checkpoints(game, steps, policies.T, given, numbers, tuple(notes), runs, has_steps)
    negative = np.logical_or.reduceat(numbers < -_BELOW_ZERO, starts, axis=1)
    doubtful = negative | ~(abs(sums - 1) <= slack)
    for index, at in zip(*np.nonzero(doubtful & matters), strict=True):
        own = index, slice(*slots.starts[at : at + 2])
        run, rows = next((run, rows) for run, rows in runs.items() if int(index) in rows)
        place = f"run {run}, " * bool(run) + f"{row_noun} {index - rows.start}, " * (len(rows) > 1)
        place += point_name(game, game.layout.points[at])
        if not np.isfinite(numbers[own]).all():
            problem = f"{place}: a number is missing, NaN or infinite, so this is not a list of probabilities."
            raise InputError(" ".join([problem, f"Give one for each of {sizes[at]} actions.", *notes]))
        try:
            row = np.where((numbers[own] < 0) & ~negative[index, at], 0, given[own])
            distribution(f"{place}, over {len(row)} actions", list(row))
        except InputError as error:
            raise InputError(" ".join([str(error), *notes])) from None
    if (least := numbers.min(initial=0, where=matters.repeat(sizes))) < 0:
        notes.append(f"Probabilities just below 0, down to {least:.2g}, were taken for rounding and read as 0.")
    policies[(doubtful & ~matters).repeat(sizes, axis=1)] = 1
    policies /= np.add.reduceat(policies, starts, axis=1).repeat(sizes, axis=1)
    return Checkpoints(game, steps, policies.T, given, numbers, tuple(notes), runs, has_steps)


def _steps(table: PolicyTable, notes: list[str]) -> Indices:
    times = table.times
    if times is None:
        return table.counted_rows()
    for index in np.flatnonzero((np.diff(times) <= 0) & (table.counted_rows()[1:] > 0))[:1]:
        raise InputError(
            f"the steps do not increase: {times[index + 1]:.15g} follows {times[index]:.15g}, so the log may hold "
            "several runs. Give each in time order, with a 'run' that names it."
        )
    if (times % 1 == 0).all() and times.min() >= 0 and times.max() < 2**53:
        return times.astype(np.int64)
    notes.append("The log's times are not step numbers, so its rows are counted from 0.")
    return table.counted_rows()


@np.errstate(all="ignore")
def _resolution(numbers: Floats, most_actions: int) -> float:
    for places in range(_MOST_PLACES + 1):
        # The last row mostly settles it.
        if not any((abs(part.round(places) - part) >= _DUST).any() for part in (numbers[-1], numbers)):
            return most_actions * 10.0**-places if places > 1 else 0.0
    return 0.0


def as_floats(given: Exact) -> Floats:
    """Only 0 becomes 0, since the least chance can decide whether play ends."""
    if given.dtype != object:
        return given.astype(float, copy=False)
    blocks = np.array_split(given.ravel(), 1 + given.size // _BLOCK)
    try:
        numbers = np.concatenate(list(map(_converted, blocks))).reshape(given.shape)
    except (TypeError, ValueError, OverflowError):
        numbers = np.fromiter(map(_float, given.flat), float).reshape(given.shape)
    zeros = given[numbers == 0]
    if tiny := {p: math.ulp(0) * (1 if _exact(p) > 0 else -1) for p in set(filter(None, zeros)) if _exact(p)}:
        numbers[numbers == 0] = [tiny.get(p, 0) for p in zeros]
    return numbers


def _converted(given: Exact) -> Floats:
    """Fractions alone, or decimals alone, go several times as quickly as by `float`, and are rounded alike."""
    kinds = set(map(type, cells := given.tolist()))
    if kinds == {Fraction}:
        return np.fromiter(starmap(truediv, map(Fraction.as_integer_ratio, cells)), float, len(cells))
    if kinds == {str} and len(cells) >= _MANY and not (text := ",".join(cells).encode()).translate(None, _NUMERALS):
        with suppress(ValueError):
            if len(numbers := TypeAdapter(list[float]).validate_json(b"[%b]" % text)) == len(cells):
                return np.fromiter(numbers, float, len(cells))
    return given.astype(float)


def _float(value: str | float) -> float:
    with suppress(TypeError, ValueError, OverflowError):
        return float(value)
    return nearest_float(_exact(value))


def _exact(value: object) -> Fraction:
    return exact_at("a probability", value, limits.ANSWER_DIGITS)
