"""The `check` command: exact gaps at any profile."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from nashcheck.games.display import Displayable
from nashcheck.games.formats.profile import load_profile
from nashcheck.games.loading import GameLike, load
from nashcheck.games.normal_form import Game, Profile
from nashcheck.verify.certificates.equilibrium import standings_in


@dataclass(frozen=True)
class Check(Displayable):
    """`deviations` names a best response for each player."""

    game: Game
    profile: Profile
    payoffs: tuple[Fraction, ...]
    gaps: tuple[Fraction, ...]
    deviations: tuple[str, ...]

    @property
    def nash_conv(self) -> Fraction:
        return sum(self.gaps, Fraction(0))

    @property
    def is_nash(self) -> bool:
        return not any(self.gaps)


def check(game: GameLike, profile: Any) -> Check:
    """Each player's exact payoff, gap and best deviation. `profile` is lists, JSON text or a JSON file.

    >>> result = check("rps", [[1, 0, 0], ["1/3", "1/3", "1/3"]])
    >>> result.nash_conv, result.deviations[1]
    (Fraction(1, 1), 'paper')
    """
    game = load(game)
    exact = load_profile(game, profile)
    payoffs, gaps, best = zip(*standings_in(game, exact), strict=True)
    return Check(game, exact, payoffs, gaps, tuple(names[a] for names, a in zip(game.actions, best, strict=True)))
