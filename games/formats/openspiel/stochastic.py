"""OpenSpiel's games with simultaneous moves and perfect information, as stochastic games.

Two histories become one state only if the game's known rules or the user's key say that they are equal, or else if
all that can follow them is the same.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from fractions import Fraction
from functools import cache
from itertools import product
from typing import NamedTuple, TypeAlias

from nashcheck.core import limits
from nashcheck.core.errors import InputError, quoted
from nashcheck.games.formats.openspiel.known_rules import (
    KNOWN_RULES,
    Memory,
    dropped_horizon_note,
    has_default_horizon,
    with_own_horizon,
)
from nashcheck.games.formats.openspiel.play import (
    Action,
    Play,
    Rewards,
    SpielGame,
    SpielState,
    after_chance,
    menu,
    one_line,
    outcomes,
)
from nashcheck.games.formats.openspiel.sizes import HistoryBudget, has_too_many_histories
from nashcheck.games.stochastic.game import StochasticGame

StateKey: TypeAlias = Callable[[SpielState], Hashable]
_KEY_NOTE = "States with the same state_key are taken to be equal."


class _Position(NamedTuple):
    """States with the same position are one state. `time` stays 0 where the step does not matter."""

    name: str
    memory: Memory = ()
    time: int = 0


# Is given a state, and the position before it unless play starts there.
_Identify: TypeAlias = Callable[[SpielState, _Position | None], _Position]
_Row: TypeAlias = list[tuple[Fraction, _Position | None, Rewards]]


def stochastic_game(game: SpielGame, state_key: StateKey | None) -> StochasticGame:
    if state_key is not None:
        return _merged(game, lambda state, _: _Position(one_line(key := state_key(state)), (key,)), _KEY_NOTE)
    if game.get_type().short_name not in KNOWN_RULES:
        return _merged(game, _by_future(game))
    if has_default_horizon(game):
        return _merged(with_own_horizon(game, None), _by_rules(game, timed=False), dropped_horizon_note(game))
    # A negative horizon is none.
    return _merged(game, _by_rules(game, timed=game.get_parameters().get("horizon", -1) >= 0))


def _by_rules(game: SpielGame, *, timed: bool) -> _Identify:
    rules, parameters = KNOWN_RULES[game.get_type().short_name], game.get_parameters()

    @cache
    def position(printed: str, before: Memory, time: int) -> _Position:
        text, memory = rules.identify(printed, parameters, before)
        return _Position(f"{one_line(text)}@{time}" if timed else one_line(text), memory, time)

    def identify(state: SpielState, before: _Position | None) -> _Position:
        if before is None:
            return position(str(state), (), 0)
        return position(str(state), before.memory, before.time + 1 if timed else 0)

    return identify


class _History(NamedTuple):
    text: str
    time: int
    actions: tuple[tuple[Action, ...], ...]
    # For each joint action, its outcomes. Each has the history that follows, or None at the end of play.
    rows: list[list[tuple[Fraction, str | None, Rewards]]]


def _histories(game: SpielGame) -> dict[str, _History]:
    """All at which someone moves, each before those that follow it."""
    too_large = InputError(
        f"this OpenSpiel game has over {limits.EXACT_NODES:,} histories, too many to compare, and OpenSpiel cannot say "
        "which states are equal. Shorten it by its parameters, or give from_openspiel a state_key."
    )
    if has_too_many_histories(game, limits.EXACT_NODES):
        raise too_large
    listed: dict[str, _History] = {}
    budget, count = HistoryBudget(), 0
    waiting = [(state, 0) for _, state in after_chance(game.new_initial_state()) if not state.is_terminal()]
    while waiting:
        state, time = waiting.pop()
        actions, rows = menu(state), []
        for play in product(*actions):
            row = outcomes(state, play)
            rows.append([(chance, None if to.is_terminal() else to.history_str(), paid) for chance, to, paid in row])
            for later in (to for _, to, _ in row if not to.is_terminal()):
                budget.keep(later)
                waiting.append((later, time + 1))
            if (count := count + len(row)) > limits.EXACT_NODES:
                raise too_large
        listed[state.history_str()] = _History(one_line(state), time, actions, rows)
    return listed


def _by_future(game: SpielGame) -> _Identify:
    """From the end back: histories are equal if their texts and actions are, and each play has equal outcomes."""
    futures: dict[Hashable, _Position] = {}
    positions: dict[str | None, _Position] = {None: _Position("end")}
    for history, (text, time, actions, rows) in reversed(_histories(game).items()):
        future = (text, actions, *(tuple((chance, positions[to], paid) for chance, to, paid in row) for row in rows))
        positions[history] = futures.setdefault(future, _Position(text, (len(futures),), time))
    uses = Counter(position.name for position in futures.values())

    def identify(state: SpielState, _: _Position | None) -> _Position:
        position = positions[state.history_str()]
        return position if uses[position.name] == 1 else position._replace(name=f"{position.name}@{position.time}")

    return identify


def _merged(game: SpielGame, identify: _Identify, *notes: str) -> StochasticGame:
    """Each position is explored from the first of its states that is met, and then compared with the last."""
    first: dict[Hashable, SpielState] = {}
    last: dict[_Position, SpielState] = {}
    rows: dict[_Position, list[_Row]] = defaultdict(list)
    budget = HistoryBudget()

    def meet(state: SpielState, before: _Position | None) -> _Position | None:
        if state.is_terminal():
            return None
        if (position := identify(state, before)) in first:
            last[position] = state
        else:
            budget.keep(state)
            first[position] = state
        return position

    def row(now: _Position, state: SpielState, play: Play) -> _Row:
        return [(chance, meet(to, now), paid) for chance, to, paid in outcomes(state, play)]

    def step(now: _Position, play: Play) -> _Row:
        rows[now].append(row(now, first[now], play))
        return rows[now][-1]

    start: dict[_Position | None, Fraction] = defaultdict(Fraction)
    for chance, state in after_chance(game.new_initial_state()):
        if any(state.returns()):
            raise InputError("this OpenSpiel game pays before anyone moves, which a stochastic game cannot do.")
        start[meet(state, None)] += chance
    if set(start) == {None}:
        raise InputError("this OpenSpiel game ends before anyone moves. Check its parameters.")
    found = StochasticGame.explore(
        start, step, lambda now: menu(first[now]), name=lambda now: now.name, title=game.get_type().long_name
    )
    for position, twin in list(last.items()):
        state, actions = first[position], menu(twin)
        if menu(state) != actions or rows[position] != [row(position, twin, play) for play in product(*actions)]:
            raise InputError(
                f"OpenSpiel's states after {quoted(state.history())} and {quoted(twin.history())} both count as "
                f"{quoted(position.name)}, but play differently. Give from_openspiel a state_key that tells them apart."
            )
    return found.amended(keys=tuple(map(first.get, found.keys or ())), notes=(*notes, *found.notes))
