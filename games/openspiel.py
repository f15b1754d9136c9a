"""OpenSpiel's games, by enumeration."""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from nashcheck.core.arrays import refuse_oversize
from nashcheck.core.errors import InputError, unknown
from nashcheck.core.numbers import exact
from nashcheck.games.base import AnyGame
from nashcheck.games.normal_form import Game
from nashcheck.games.openspiel_trees import tree_game
from nashcheck.games.stochastic import StochasticGame

PREFIX = "openspiel:"
# The enumerated game is compared with OpenSpiel's own over this many steps of random play.
_COMPARED_STEPS = 2000
_CERTAIN = Fraction(1)
_exact = cache(exact)


def named(text: str) -> AnyGame:
    """From NAME or NAME(PARAMETERS), as OpenSpiel writes them."""
    try:
        import pyspiel
    except ImportError:
        raise InputError(f"{PREFIX}{text} needs OpenSpiel. Install the package open_spiel.") from None
    if (name := text.partition("(")[0].strip()) not in pyspiel.registered_names():
        raise unknown("OpenSpiel game", name, pyspiel.registered_names())
    try:
        game = pyspiel.load_game(text.strip())
    except (pyspiel.SpielError, IndexError, ValueError) as error:
        raise InputError(f"OpenSpiel cannot load {text}: {_reason(error)}.") from None
    return convert(game)


def convert(game: Any) -> AnyGame:
    kind = game.get_type()
    simultaneous = kind.dynamics.name == "SIMULTANEOUS"
    if not simultaneous and kind.dynamics.name != "SEQUENTIAL":
        raise InputError("this OpenSpiel game is a mean-field game. Give one with sequential or simultaneous moves.")
    if simultaneous and game.max_game_length() == 1 and game.new_initial_state().is_simultaneous_node():
        return _matrix_game(game)
    if kind.chance_mode.name == "SAMPLED_STOCHASTIC":
        raise InputError("this OpenSpiel game does not list the probabilities of its chance moves.")
    if simultaneous and kind.information.name != "IMPERFECT_INFORMATION":
        return _stochastic_game(game)
    import pyspiel

    try:
        return tree_game(pyspiel.convert_to_turn_based(game) if simultaneous else game)
    except pyspiel.SpielError as error:
        raise InputError(f"OpenSpiel cannot list this game's tree: {_reason(error)}.") from None


def _reason(error: Exception) -> str:
    return str(error).splitlines()[0].removesuffix(".")


def _matrix_game(game: Any) -> Game:
    state, players = game.new_initial_state(), range(game.num_players())
    legal, returns = [state.legal_actions(k) for k in players], []
    refuse_oversize(len(legal) * math.prod(map(len, legal)))
    for actions in product(*legal):
        end = state.clone()
        end.apply_actions(list(actions))
        chances = [(chance, last.returns()) for chance, last in _after_chance(end)]
        returns.append([sum(chance * exact(paid[k]) for chance, paid in chances) for k in players])
    names = [[state.action_to_string(k, action) for action in legal[k]] for k in players]
    payoffs = np.array(returns, dtype=object).T.reshape(len(legal), *map(len, legal))
    return Game(payoffs, actions=names, title=game.get_type().long_name)


@dataclass(frozen=True)
class _Position:
    """All of OpenSpiel's states that have one name, and the first that was met."""

    name: str
    state: Any = field(compare=False)


@dataclass(frozen=True)
class _Action:
    number: int | None
    name: str

    def __str__(self) -> str:
        return self.name


def _text(state: Any) -> str:
    return str(state).strip().replace("\n", " / ")


def _text_and_step(state: Any) -> str:
    return f"{_text(state)}@{state.move_number()}"


def _history(state: Any) -> str:
    return state.history_str() or "start"


def _stochastic_game(game: Any) -> StochasticGame:
    """OpenSpiel has no test for equal states, so they are told apart by the least that agrees with random play."""
    kind = game.get_type()
    # A horizon that is left at its default only keeps OpenSpiel's episodes finite.
    cutoff = kind.parameter_specification.get("horizon")
    endless = cutoff is not None and game.get_parameters().get("horizon", cutoff) == cutoff
    namings = [_text] * (endless or cutoff is None) + [_text_and_step, _history]
    for naming in namings:
        found = _enumerated(game, naming)
        ignores_cutoff = endless and naming is _text
        if _agrees(game, found, naming, cutoff - 1 if ignores_cutoff else math.inf):
            notes = [f"OpenSpiel's default cut-off after {cutoff} steps is left out."] * ignores_cutoff
            keys = tuple(key.state if isinstance(key, _Position) else None for key in found.keys or ())
            return found.amended(keys=keys, notes=(*notes, *found.notes))
    raise InputError("the rewards of this OpenSpiel game do not add up to its returns, so it cannot be converted.")


def _after_chance(state: Any) -> Iterator[tuple[Fraction, Any]]:
    if not state.is_chance_node():
        yield _CERTAIN, state
        return
    for action, probability in state.chance_outcomes():
        for later, result in _after_chance(state.child(action)):
            yield _exact(probability) if later is _CERTAIN else _exact(probability) * later, result


def _menu(state: Any) -> list[list[_Action]]:
    return [
        [_Action(a, state.action_to_string(k, a)) for a in state.legal_actions(k)] or [_Action(None, "wait")]
        for k in range(state.num_players())
    ]


def _played(state: Any, play: tuple[_Action, ...]) -> Any:
    if not state.is_simultaneous_node():
        return state.child(play[state.current_player()].number)
    after = state.clone()
    after.apply_actions([-1 if action.number is None else action.number for action in play])
    return after


def _enumerated(game: Any, naming: Callable[[Any], str]) -> StochasticGame:
    def position(state: Any) -> _Position | None:
        return None if state.is_terminal() else _Position(naming(state), state)

    def step(now: _Position, play: tuple[_Action, ...]) -> list[tuple[Fraction, _Position | None, list[float]]]:
        return [(chance, position(state), state.rewards()) for chance, state in _after_chance(_played(now.state, play))]

    start: dict[_Position | None, Fraction] = {}
    for chance, state in _after_chance(game.new_initial_state()):
        start[position(state)] = start.get(position(state), 0) + chance
    return StochasticGame.explore(
        start, step, lambda now: _menu(now.state), name=lambda now: now.name, title=game.get_type().long_name
    )


def _agrees(game: Any, found: StochasticGame, naming: Callable[[Any], str], longest: float) -> bool:
    """Whether random play in OpenSpiel meets only the actions, chances and rewards of the enumerated game."""
    draws, states = random.Random(0), {state.name: state for state in found.states}

    def drawn(state: Any) -> Any:
        chances, results = zip(*_after_chance(state), strict=True)
        return draws.choices(results, list(map(float, chances)))[0]

    state = None
    for _ in range(_COMPARED_STEPS):
        if state is None or state.is_terminal() or state.move_number() >= longest:
            state, earned = drawn(game.new_initial_state()), np.zeros(game.num_players())
            continue
        menu, ours = _menu(state), states.get(naming(state))
        if ours is None or ours.actions != tuple(tuple(map(str, own)) for own in menu):
            return False
        cell = [draws.randrange(len(own)) for own in menu]
        after = _played(state, tuple(own[a] for own, a in zip(menu, cell, strict=True)))
        unexplained: dict[object, Fraction] = defaultdict(Fraction)
        for to, chance, rewards in ours.outcomes[np.ravel_multi_index(cell, ours.shape)]:
            unexplained[found.states[to].name, rewards] += chance
        for chance, result in _after_chance(after):
            outcome = ("end" if result.is_terminal() else naming(result), tuple(map(_exact, result.rewards())))
            unexplained[outcome] -= chance
        state = drawn(after)
        earned += state.rewards()
        if max(map(abs, unexplained.values())) > 1e-9 or (
            state.is_terminal() and not np.allclose(earned, state.returns())
        ):
            return False
    return True
