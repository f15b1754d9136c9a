"""What every form of game offers."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping
from fractions import Fraction
from itertools import chain
from typing import ClassVar, Generic, Self, TypeAlias, TypeVar, cast

from nashcheck.core.errors import InputError, quoted
from nashcheck.core.results import Displayable
from nashcheck.games.entries import Entries, Substitution
from nashcheck.games.layout import AnyProfile, Layout

P_co = TypeVar("P_co", bound=AnyProfile, covariant=True)
# How a note or a comment begins if the payoffs are averages of samples.
ESTIMATE = "The game is an estimate"


class Model(Displayable, ABC, Generic[P_co]):
    """An immutable game in which everyone maximises, with the type of its exact profiles.

    `form` names the game's back end in `verify.backends` and its view in `reports.forms`. `notes` says how a file was
    interpreted, and every output repeats it. `source` is the path or name that the game was loaded by, and
    `source_options` spell, as the command does, how it was changed since.
    """

    form: ClassVar[str]
    players: tuple[str, ...]
    title: str
    notes: tuple[str, ...]
    source: str | None
    source_options: tuple[str, ...] = ()
    # Whether a policy's row for an information set may end in zeros, as under a mask of actions. A state's always may.
    pads_actions: ClassVar[bool] = False

    @property
    def estimate(self) -> str:
        """The sentence that says so, if the payoffs are averages of samples. Every result's headline repeats it."""
        remarks = (*self.notes, *getattr(self, "comment", "").splitlines())
        return next((remark for remark in remarks if remark.startswith(ESTIMATE)), "")

    @property
    @abstractmethod
    def layout(self) -> Layout:
        """The decision points."""

    @abstractmethod
    def profile(self, probabilities: object, /) -> P_co:
        """An exact profile from a user's numbers, or an InputError that names what is wrong."""

    @abstractmethod
    def mirrored(self) -> Self:
        """The same game with the actions of every decision point in reverse order."""

    @property
    def is_symmetric(self) -> bool:
        """Whether one population can play it."""
        return False

    @property
    def is_one_population(self) -> bool:
        """Whether learners play it only as one population, which nobody then needs to ask for."""
        return False

    @property
    def is_large(self) -> bool:
        """Whether it is worked on only in floats, and a step of a learner is dear."""
        return False

    @property
    def has_many_starts(self) -> bool:
        """Whether play could begin elsewhere, so that gaps from the start and from the worst state are told apart."""
        return False

    @property
    def parameter_names(self) -> tuple[str, ...]:
        """The parameters that have no value yet."""
        return ()

    def at(self, values: Mapping[str, object]) -> "AnyGame":
        """The game with these values for its parameters."""
        if values:
            raise InputError(
                f"the game has no parameters, so {quoted(next(iter(values)))} cannot be set. Leave it out."
            )
        return self

    def assuming(self, assumptions: object) -> "AnyGame":
        """The game for those values of its parameters at which some inequalities hold."""
        raise InputError("an assumption is about a game's parameters, and this game has none. Leave it out.")

    def changed(self, change: "Callable[[AnyGame], AnyGame]") -> "AnyGame":
        """With another structure, as under a horizon. `change` is given a game of an ordinary class, never a family."""
        return change(self)

    def entries(self) -> Entries:
        """All the numbers that may be formulas."""
        return Entries()

    def with_entries(self, change: Substitution) -> Self:
        """The same structure and names, with each of `entries` changed, and checked as when a game is built."""
        return self

    @property
    def has_formulas(self) -> bool:
        """If so, it is only the `formulas` of a `GameFamily`, and no user or solver is given it."""
        return "sympy" in sys.modules and not set(map(type, chain(*self.entries()))) <= {Fraction, int}

    def _become(self, built: "AnyGame") -> None:
        """For a constructor, which cannot return another class, though formulas make its game a family."""
        vars(self).clear()
        vars(self).update(vars(built))
        object.__setattr__(self, "__class__", type(built))

    def in_numbers(self, subject: str = "this") -> Self:
        """The game itself, or an InputError that says why it has no tables of numbers, as when parameters are free."""
        return self

    def refuse_large(self) -> None:
        """Raises InputError if the game is too large for work on all its numbers in fractions."""
        return

    def choices(self) -> dict[str, Hashable]:
        """The states or information sets where a choice matters, each with what a user's policy is given for it."""
        states = self.layout.states.items()
        return {name: name for name, points in states if any(len(point.actions) > 1 for point in points)}

    def without_horizon(self) -> "tuple[AnyGame, list[int]] | None":
        """Under a horizon: the game without it, and its slot for each slot here, or -1 for a probability of 1."""
        return None

    def refusal(self, purpose: str, needed: str) -> InputError:
        """For work that needs another form of game."""
        return InputError(f"{purpose} needs {needed}, and this is a {self.form} game.")

    def uniform(self) -> P_co:
        return cast(P_co, self.layout.nest([(Fraction(1, size),) * size for size in self.layout.sizes]))


AnyGame: TypeAlias = Model[AnyProfile]
