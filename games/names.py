"""Names of players, actions and states."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from nashcheck.core.errors import InputError, quoted


def names(place: str, given: Iterable[object] | None, defaults: Sequence[str]) -> tuple[str, ...]:
    """One name for each default: the given one, or the default where that is blank."""
    if given is None:
        return tuple(defaults)
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InputError(f"{place}: expected a list of {len(defaults)} names.")
    listed = [str(name) for name in given]
    if len(listed) != len(defaults):
        raise InputError(f"{place}: found {len(listed)} names where the game needs {len(defaults)}. Give one for each.")
    return tuple(name or default for name, default in zip(listed, defaults, strict=True))


def player_names(given: Iterable[object] | None, count: int) -> tuple[str, ...]:
    defaults = ["row", "column"] if count == 2 else [f"player {k + 1}" for k in range(count)]
    return names("players", given, defaults)


def player_index(players: Sequence[str], given: int | str) -> int:
    """From a name, or a number from 0. The text "1" is "Player 1", where a player has such a name."""
    known = {str(k): k for k in range(len(players))}
    if isinstance(given, str):
        known |= {number[1]: k for k, name in enumerate(players) if (number := re.fullmatch(r"\D*(\d+)", name))}
        known |= {name: k for k, name in enumerate(players)}
    if str(given) not in known:
        listed = ", ".join(map(quoted, players))
        raise InputError(f"there is no player {quoted(given)}. Give one of the names {listed}, or a number from 0.")
    return known[str(given)]


def action_names(
    place: str, given: Sequence[Iterable[object]] | None, shape: Sequence[int]
) -> tuple[tuple[str, ...], ...]:
    if given is not None and len(given) != len(shape):
        raise InputError(f"{place}: found {len(given)} lists for {len(shape)} players. Give one list for each player.")
    return tuple(
        names(f"{place}[{k}]", None if given is None else given[k], [str(a + 1) for a in range(count)])
        for k, count in enumerate(shape)
    )


def refuse_repeats(place: str, listed: Sequence[str]) -> None:
    if len(set(listed)) < len(listed):
        repeated = Counter(listed).most_common(1)[0][0]
        raise InputError(f"{place}: the name {quoted(repeated)} is used twice. Rename one.")


def distinct(given: Iterable[str]) -> tuple[str, ...]:
    """Numbers the uses of a repeated name, as Gambit does: x_1, x_2 and so on, passing over any that is taken."""
    listed = list(given)
    if len(set(listed)) < len(listed):
        uses, copies = Counter(listed), Counter[str]()
        for index, name in enumerate(listed):
            while uses[name] > 1 and listed[index] in uses:
                copies[name] += 1
                listed[index] = f"{name}_{copies[name]}"
    return tuple(listed)
