"""The classes of games that a theorem may speak of."""

import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, TypeAlias, cast, get_args

from nashcheck.core.errors import InputError, unknown
from nashcheck.core.numbers import exact_at, exact_text

ClassKind: TypeAlias = Literal["monotone", "zero-sum", "potential", "strongly-monotone", "hypomonotone"]
_WITH_MODULUS = ("strongly-monotone", "hypomonotone")


@dataclass(frozen=True)
class GameClass:
    """Games of any size, with any number of players or one population, whose payoff vectors U have, for all profiles,

        |P (U(x) - U(y))| <= lipschitz |x - y|    and    (x - y)·(U(x) - U(y)) <= mu |x - y|².

    Norms are Euclidean, and P takes from each player's payoffs their mean over its actions. In a `zero-sum` game, of
    two players, that product is 0. In a `potential` game P U is the gradient of a function, which need not be concave.
    `modulus` is the positive constant of a strongly monotone or a hypomonotone class, and otherwise 0.
    """

    kind: ClassKind
    lipschitz: Fraction = Fraction(1)
    modulus: Fraction = Fraction(0)

    @classmethod
    def parse(cls, text: str, lipschitz: object = 1) -> "GameClass":
        """
        >>> GameClass.parse("strongly-monotone:0.1").mu
        Fraction(-1, 10)
        """
        name, constant = [*re.split("[:=]", text, maxsplit=1), ""][:2]
        kind, bound = "-".join(name.lower().split()), exact_at("lipschitz", lipschitz)
        if kind not in get_args(ClassKind):
            raise unknown("class of games", name, get_args(ClassKind))
        if bound <= 0:
            raise InputError(f"lipschitz is {exact_text(bound)}. Give a positive number.")
        if bool(constant) != (kind in _WITH_MODULUS):
            advice = f"takes no constant. Write {kind}" if constant else f"needs its constant, as in {kind}:1/10"
            raise InputError(f"the class {kind} {advice}.")
        modulus = exact_at(f"the constant of {kind}", constant or 0)
        if constant and not 0 < modulus <= bound:
            raise InputError(
                f"the constant of {kind} is {exact_text(modulus)}. Give a positive number of at most the Lipschitz "
                f"constant, {exact_text(bound)}."
            )
        return cls(cast(ClassKind, kind), bound, modulus)

    @property
    def mu(self) -> Fraction:
        return {"strongly-monotone": -self.modulus, "potential": self.lipschitz}.get(self.kind, self.modulus)

    @property
    def spelling(self) -> str:
        """As `parse` takes it."""
        return self.kind + f":{exact_text(self.modulus)}" * bool(self.modulus)

    def __str__(self) -> str:
        """It follows the word "every"."""
        constant = f"modulus {exact_text(self.modulus)} and " if self.modulus else ""
        name = self.kind.replace("strongly-", "strongly ")
        return f"{name} game with {constant}Lipschitz constant at most {exact_text(self.lipschitz)}"
