"""The `check` command: exact gaps at any profile."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from nashcheck.core.results import Displayable
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.profile import load_profile
from nashcheck.games.layout import Policy
from nashcheck.games.loading import GameLike, load
from nashcheck.games.stochastic import StochasticGame
from nashcheck.verify.certificates.decision_process import best_response
from nashcheck.verify.certificates.equilibrium import standings_in


@dataclass(frozen=True)
class Check(Displayable):
    """`deviations` has a best response for each player: an action's name, or in a stochastic game one for each state.

    There, `payoffs` are from the first state, and a gap is the largest over all starting states.
    """

    game: AnyGame
    profile: Any
    payoffs: tuple[Fraction, ...]
    gaps: tuple[Fraction, ...]
    deviations: tuple[Any, ...]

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
    if isinstance(game, StochasticGame):
        return _check_policy(game, exact)
    payoffs, gaps, best = zip(*standings_in(game, exact), strict=True)
    return Check(game, exact, payoffs, gaps, tuple(names[a] for names, a in zip(game.actions, best, strict=True)))


def _check_policy(game: StochasticGame, policy: Policy) -> Check:
    responses = [best_response(game, policy, k) for k in range(len(game.players))]
    deviations = tuple(
        {state.name: state.actions[k][a] for state, a in zip(game.states, response.actions, strict=True)}
        for k, response in enumerate(responses)
    )
    payoffs, gaps = tuple(r.payoffs[0] for r in responses), tuple(max(r.gaps) for r in responses)
    return Check(game, policy, payoffs, gaps, deviations)
