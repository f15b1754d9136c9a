"""The textbook strategies of a repeated game, by name. All cooperate at first.

With more than two players, tit for tat asks that all the others cooperated, and win-stay-lose-shift that everyone
cooperated or everyone punished (Hauert and Schuster, 1997).
"""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from itertools import permutations
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, cast

import numpy as np

from nashcheck.core.arrays import Exact, is_list
from nashcheck.core.errors import InputError, unknown
from nashcheck.games.base import AnyGame
from nashcheck.games.entries import Slot
from nashcheck.games.forms import or_family
from nashcheck.games.layout import Policy, Strategy, pure
from nashcheck.games.stochastic.game import StochasticGame

if TYPE_CHECKING:
    from nashcheck.games.parametric.family import GameFamily

# An action for each player.
Play: TypeAlias = tuple[int, ...]


class Roles(NamedTuple):
    cooperation: Play
    punishment: Play


class Recollection(NamedTuple):
    """For each player, whether their last action cooperated; whether all punished; whether all have only cooperated."""

    cooperated: tuple[bool, ...]
    all_punished: bool
    is_unbroken: bool


# Whether player k cooperates next.
_STRATEGIES: dict[str, Callable[[Recollection, int], bool]] = {
    "grim-trigger": lambda past, k: past.is_unbroken,
    "tit-for-tat": lambda past, k: all(past.cooperated[:k] + past.cooperated[k + 1 :]),
    "win-stay-lose-shift": lambda past, k: all(past.cooperated) or past.all_punished,
    "always-cooperate": lambda past, k: True,
    "always-defect": lambda past, k: False,
}
_SPELLINGS = {name.replace("-", ""): name for name in _STRATEGIES} | {
    "grim": "grim-trigger",
    "tft": "tit-for-tat",
    "wsls": "win-stay-lose-shift",
    "pavlov": "win-stay-lose-shift",
    "allc": "always-cooperate",
    "alld": "always-defect",
}
# A lone letter counts only among two actions: among more, it is likely one of A, B, C and D.
_COOPERATION, _DEFECTION = re.compile(r"co-?op\w*", re.IGNORECASE), re.compile(r"defect\w*", re.IGNORECASE)


def _spelt(text: object) -> str | None:
    return _SPELLINGS.get(re.sub(r"[\s,_–-]", "", text.lower())) if isinstance(text, str) else None


def strategy_names(source: object, players: Sequence[str]) -> list[str] | None:
    """One for each player, from one name, names with commas between them, a list, or a dict by player. Else None."""
    if isinstance(source, str) and not os.path.exists(source):
        source = [source] if _spelt(source) else re.split(r"(?i)(?<!stay)[,;]", source)
    elif isinstance(source, Mapping) and source.keys() == set(players):
        source = [source[player] for player in players]
    if not is_list(source) or len(source) == 0 or not isinstance(source[0], str) or not any(map(_spelt, source)):
        return None
    if len(source) not in (1, len(players)):
        raise InputError(f"{len(source)} strategies are named for {len(players)} players. Name one, or one for each.")
    for text in (text for text in source if not _spelt(text)):
        raise unknown("strategy", str(text).strip(), _STRATEGIES)
    return [str(_spelt(text)) for text in source] * (len(players) // len(source))


def named_policy(game: AnyGame, names: Sequence[str]) -> tuple[Policy, str]:
    """The policy, without any horizon, and a note that says which actions it takes for what."""
    repeated = getattr(game, "formulas", game)
    if not isinstance(repeated, StochasticGame):
        raise InputError(f"{names[0]} is a strategy of a repeated game. Repeat a matrix game with --memory 1.")
    repeated = repeated.timeless[0] if repeated.timeless else repeated
    last, stage = _last_plays(repeated, names[0]), repeated.states[0]
    payoffs = np.array(stage.expected_rewards, dtype=object).T.reshape(-1, *stage.shape)
    (cooperation, punishment), clue = _roles(game, stage.actions, payoffs)
    # The list grows while it is walked: these are the states that follow from the start while all cooperate.
    unbroken = [s for s, _ in repeated.start if last.get(s, cooperation) == cooperation]
    for s in unbroken:
        (outcome,) = repeated.states[s].outcomes[np.ravel_multi_index(cooperation, stage.shape)]
        unbroken += [outcome.next] * (outcome.next not in unbroken)
    policy = {}
    for s, state in enumerate(repeated.states):
        play = last.get(s, cooperation)
        past = Recollection(tuple(map(int.__eq__, play, cooperation)), play == punishment, s in unbroken)
        chosen = ((cooperation if _STRATEGIES[name](past, k) else punishment)[k] for k, name in enumerate(names))
        policy[state.name] = tuple(map(pure, chosen, stage.shape))
    played, good, bad = map(_once, (names, _named(stage.actions, cooperation), _named(stage.actions, punishment)))
    return policy, f"The profile is {played}, with {good} to cooperate and {bad} to punish, judging by {clue}."


def known_strategies(game: StochasticGame) -> list[dict[tuple[Strategy, ...], str]]:
    """For each player, the names by their strategy in each state. There are none unless the game is a repeated one."""
    try:
        policies = {name: named_policy(game, [name] * len(game.players))[0] for name in _STRATEGIES}
    except InputError:
        policies = {}
    played = {name: game.layout.strategies(game.profile(policy)) for name, policy in policies.items()}
    count = len(game.players)
    return [{tuple(map(tuple, rows[k::count])): name for name, rows in played.items()} for k in range(count)]


def _named(actions: Sequence[Sequence[str]], play: Play) -> list[str]:
    return [own[action] for own, action in zip(actions, play, strict=True)]


def _once(words: Sequence[str]) -> str:
    return words[0] if len(set(words)) == 1 else f"({', '.join(words)})"


def _last_plays(game: StochasticGame, name: str) -> dict[int, Play]:
    """The joint action that leads to each state. A start may have none."""
    stage, last = game.states[0], dict[int, Play]()
    for state in game.states:
        is_stage = (state.actions, state.expected_rewards) == (stage.actions, stage.expected_rewards)
        for play, row in zip(np.ndindex(state.shape), state.outcomes, strict=True):
            if not is_stage or len(row) > 1 or last.setdefault(row[0].next, play) != play:
                raise InputError(
                    f"{name} needs one matrix game that is repeated, with states that tell the last joint action. "
                    "Give the matrix game, with --memory 1."
                )
    return last


def _roles(game: AnyGame, actions: Sequence[Sequence[str]], payoffs: Exact) -> tuple[Roles, str]:
    """With what they were told by."""
    by_names, by_payoffs = _by_names(actions), _by_effect_on_others(game, payoffs) or _by_nash_reversion(payoffs)
    if by_names and by_payoffs and by_names == Roles(*by_payoffs[::-1]):
        raise InputError(
            f"by its name {_once(_named(actions, by_names.cooperation))} cooperates, but by the payoffs "
            f"{_once(_named(actions, by_payoffs.cooperation))} does. Correct the table, or give the profile by state."
        )
    if roles := by_names or by_payoffs:
        return roles, "the payoffs" if roles == by_payoffs else "their names"
    raise InputError(
        "it is not clear which action cooperates and which punishes: no action of two is always the better one for "
        "the others, and there is no single pure equilibrium with one best outcome that all prefer to it. Name two "
        "actions cooperate and defect" + ", order the payoffs with --assume" * bool(game.parameter_names) + ", or "
        "give the profile by state."
    )


def _by_names(actions: Sequence[Sequence[str]]) -> Roles | None:
    def found(pattern: re.Pattern[str], letter: str, own: Sequence[str]) -> list[int]:
        return [a for a, name in enumerate(own) if pattern.fullmatch(name) or (len(own), name.upper()) == (2, letter)]

    good, bad = ([found(*clue, own) for own in actions] for clue in ((_COOPERATION, "C"), (_DEFECTION, "D")))
    if any(len(own) != 1 for own in good + bad):
        return None
    return Roles(tuple(a for (a,) in good), tuple(a for (a,) in bad))


def _by_effect_on_others(game: AnyGame, payoffs: Exact) -> Roles | None:
    """Of two actions, the one cooperates that never pays another player less, and sometimes more."""
    if set(payoffs.shape[1:]) != {2}:
        return None

    family = cast("GameFamily[AnyGame]", or_family(game))  # It is asked only about formulas.

    def never_negative(gains: set[Slot]) -> bool:
        return all(gain >= 0 if isinstance(gain, Fraction) else family.implies(gain >= 0) for gain in gains)

    kinder = []
    for k in range(len(payoffs)):
        others = np.delete(payoffs, k, axis=0)
        gifts = (set((others.take(a, k + 1) - others.take(b, k + 1)).flat) for a, b in permutations(range(2)))
        if sum(is_kind := list(map(never_negative, gifts))) != 1:
            return None
        kinder.append(is_kind.index(True))
    return Roles(tuple(kinder), tuple(1 - action for action in kinder))


def _by_nash_reversion(payoffs: Exact) -> Roles | None:
    """Friedman (1971): the only pure equilibrium punishes, and the best outcome that all prefer to it cooperates.

    Best is by the sum of payoffs. Where several outcomes would do for either, the one counts in which all act alike.
    """
    if not all(isinstance(payoff, Fraction) for payoff in payoffs.flat):
        return None

    def only(where: Exact) -> Play | None:
        plays = list(map(tuple, np.argwhere(where).tolist()))
        plays = plays if len(plays) == 1 else [play for play in plays if len(set(play)) == 1]
        return plays[0] if len(plays) == 1 else None

    threat = only(np.all([table == table.max(axis=k, keepdims=True) for k, table in enumerate(payoffs)], axis=0))
    if threat is None or not (is_better := np.all([table > table[threat] for table in payoffs], axis=0)).any():
        return None
    sums = payoffs.sum(axis=0)
    best = only(is_better & (sums == sums[is_better].max()))
    return Roles(best, threat) if best and all(map(int.__ne__, best, threat)) else None
