"""The output and the exit status."""

from __future__ import annotations

import json
import sys
from fractions import Fraction
from itertools import product
from typing import Any

from nashcheck.verify.certificates.plain.claims import Proved, check_claims
from nashcheck.verify.certificates.plain.reading import (
    Counts,
    Matrix,
    PlainGame,
    Tree,
    UncheckedError,
    read_certificate,
    require,
    short,
)

_MOST_CELLS_SHOWN = 64


def _say(line: str) -> None:
    """In ASCII, and on one line, whatever the names in the file are."""
    print("".join(letter if " " <= letter <= "~" else ascii(letter)[1:-1] for letter in line))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    require(len(dict(pairs)) == len(pairs), "an object has the same key twice")
    return dict(pairs)


def _unrounded(number: Fraction) -> str:
    """A number of the game. One that differs from the paper's must not look the same."""
    if Fraction(short(number)) == number:
        return short(number)
    return str(number) if max(abs(number.numerator), number.denominator) < 10**40 else f"about {short(number)}"


def _describe(game: PlainGame, title: str) -> None:
    if isinstance(game, Matrix):
        form = f"a {' x '.join(map(str, game.shape))} matrix game"
    elif isinstance(game, Counts):
        form = f"a symmetric game with {len(game.tables)} actions, by counts of opponents"
    elif isinstance(game, Tree):
        form = f"a tree with {len(game.nodes)} nodes"
    else:
        criterion = "average reward" if game.discount is None else f"discount {_unrounded(game.discount)}"
        form = f"a stochastic game with {len(game.states)} states and {criterion}"
        form += " (total reward)" * (game.discount == 1)
    _say(f"The game {title!r} is {form}, for {len(game.players)} player{'s' * (len(game.players) > 1)}.")
    if isinstance(game, Matrix) and len(game.tables[0]) <= _MOST_CELLS_SHOWN:
        for cell, paid in zip(product(*(range(1, size + 1) for size in game.shape)), zip(*game.tables)):
            _say(f"  actions {', '.join(map(str, cell))} pay {', '.join(map(_unrounded, paid))}")


def _in_words(proved: Proved) -> str:
    words = f"a gap of at most {short(proved.gap)}" if proved.gap else "an exact equilibrium"
    words += f", and an exact equilibrium within {short(proved.radius)}" if proved.radius else ""
    words += {None: "", True: ", subgame perfect", False: ", not subgame perfect"}[proved.subgame_perfect]
    return f"{words}; payoffs to six digits: {', '.join(map(short, proved.payoffs))}"


def main(arguments: list[str]) -> int:
    """The exit status."""
    try:
        require(len(arguments) == 1, "give one file, as in: python -I -S check.py proof.json")
        with open(arguments[0], encoding="utf-8-sig") as file:
            text = file.read()
        data = json.loads(text, parse_float=str, parse_int=str, parse_constant=str, object_pairs_hook=_without_repeats)
        game, entries = read_certificate(data)
        require(entries, "it lists no claim")
    except (UnicodeError, json.JSONDecodeError, RecursionError) as error:
        _say(f"NOT VALID: this is not JSON in UTF-8: {error}.")
        return 1
    except (OSError, ValueError) as error:
        _say(f"NOT VALID: {error}.")
        return 1
    _describe(game, data["game"].get("title") or "")
    failed = unchecked = 0
    for place, found in check_claims(game, entries):
        if isinstance(found, UncheckedError):
            _say(f"{place}: NOT CHECKED: {found}. Run `nashcheck recheck` on the file.")
            unchecked += 1
        elif isinstance(found, ValueError):
            _say(f"{place}: REJECTED: {found}.")
            failed += 1
        else:
            _say(f"{place}: proved: {found if isinstance(found, str) else _in_words(found)}.")
    verdict = "NOT VALID" if failed else "UNDECIDED" if unchecked else "VALID"
    _say(f"{verdict}: {len(entries) - failed - unchecked} proved, {failed} rejected, {unchecked} not checked.")
    return 1 if failed or unchecked else 0


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except Exception as stop:  # Such as a lack of memory, or a closed pipe.
        sys.exit(f"UNDECIDED: the check stopped early: {stop!a}.")
