"""The output and the exit status."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import islice, product
from typing import Any

from nashcheck.verify.certificates.plain.claims import Proved, check_claims
from nashcheck.verify.certificates.plain.dissipation import rule_in_words
from nashcheck.verify.certificates.plain.reading import (
    Counts,
    Matrix,
    PlainGame,
    Tree,
    UncheckedError,
    read,
    read_certificate,
    require,
    short,
)

_MOST_SHOWN = 64


def _say(line: str) -> None:
    """In ASCII, and on one line, whatever the names in the file are."""
    print("".join(letter if " " <= letter <= "~" else ascii(letter)[1:-1] for letter in line))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    require(len(dict(pairs)) == len(pairs), "an object has the same key twice")
    return dict(pairs)


def _unrounded(number: Fraction) -> str:
    """A number that differs from the paper's must not look the same."""
    if Fraction(short(number)) == number:
        return short(number)
    return str(number) if max(abs(number.numerator), number.denominator) < 10**40 else f"about {short(number)}"


def _shown(numbers: Any, style: Callable[[Fraction], str] = _unrounded) -> str:
    if isinstance(numbers, (list, tuple)):
        shown = [_shown(each, style) for each in numbers[:_MOST_SHOWN]]
        return f"({', '.join(shown)}{', ...' * (len(numbers) > _MOST_SHOWN)})"
    return style(read(numbers, Fraction) if isinstance(numbers, str) else numbers)


def _list(lines: Iterator[str]) -> None:
    for index, line in enumerate(islice(lines, _MOST_SHOWN + 1)):
        _say(f"  {line}" if index < _MOST_SHOWN else "  ... The rest is in the file.")


def _description(game: PlainGame, data: dict[str, Any]) -> Iterator[str]:
    """The form of the game, and then its rules. Only names come from `data`."""
    if isinstance(game, Matrix):
        yield f"a {' x '.join(map(str, game.shape))} matrix game"
        actions = data.get("actions") or [[str(a + 1) for a in range(size)] for size in game.shape]
        yield from (f"{play} pays {_shown(paid)}" for play, paid in zip(product(*actions), zip(*game.tables)))
    elif isinstance(game, Counts):
        yield f"a symmetric game with {len(game.tables)} actions, by counts of opponents"
        yield from (f"action {a + 1} pays {_shown(table)}" for a, table in enumerate(game.tables))
    elif isinstance(game, Tree):
        yield f"a tree with {len(game.nodes)} nodes"
        waiting = [(0, "start")]
        for node in game.nodes:
            depth, move = waiting.pop()
            if len(node) == 3:
                what, moves = f"{game.players[node[0]]!r} moves at {node[1]!r}", node[2]
            else:
                what, moves = (f"chance {_shown(node[1])}", node[0]) if node[1:] else (f"pays {_shown(node[0])}", ())
            yield f"{'  ' * depth}{move}: {what}"
            waiting += [(depth + 1, repr(each) if isinstance(each, str) else short(each)) for each in reversed(moves)]
    else:
        criterion = "average reward" if game.discount is None else f"discount {_unrounded(game.discount)}"
        criterion += " (total reward)" * (game.discount == 1)
        yield f"a stochastic game with {len(game.states)} states and {criterion}"
        names = [state.name for state in game.states]
        yield "play starts in " + ", ".join(f"{names[s]!r}: {_shown(chance)}" for s, chance in game.start)
        for state in game.states:
            plays = product(*data["states"][state.name]["actions"])
            for play, paid, outcomes in zip(plays, state.rewards, state.outcomes):
                moves = ", ".join(f"{names[s]!r}: {_shown(chance)}" for s, chance, _ in outcomes)
                yield f"in {state.name!r}, {play} pays {_shown(paid)} and leads to {moves}"


def _strategies(game: PlainGame, entry: dict[str, Any], proved: Proved) -> Iterator[str]:
    profile = entry["profile"] if "profile" in entry else {"all": [(own or ["0"])[0] for own in entry["strategy"]]}
    for name, own in profile.items() if isinstance(profile, dict) else zip(game.players, profile):
        yield f"{name!r}: {_found(own, proved)}"


def _found(numbers: Any, proved: Proved) -> str:
    return f"about {_shown(numbers, short)}" if proved.gap else _shown(numbers)


def _in_words(proved: Proved) -> str:
    words = f"a gap of at most {short(proved.gap)}" if proved.gap else "an exact equilibrium"
    words += f", and an exact equilibrium within {short(proved.radius)}" if proved.radius else ""
    words += {None: "", True: ", subgame perfect", False: ", not subgame perfect"}[proved.subgame_perfect]
    return f"{words}; it pays {_found(proved.payoffs, proved)}"


def main(arguments: list[str]) -> int:
    """The exit status."""
    try:
        usage = "give one certificate, as in: python -I -S check.py proof.json"
        require(len(arguments) == 1 and arguments[0] not in ("-h", "--help"), usage)
        if arguments[0].lower().endswith(".npz"):
            _say("UNDECIDED: this program does not read archives. Run `nashcheck recheck` on the file.")
            return 1
        with open(arguments[0], encoding="utf-8-sig") as file:
            text = file.read()
        data = json.loads(text, parse_float=str, parse_int=str, parse_constant=str, object_pairs_hook=_without_repeats)
        require(
            isinstance(data, dict) and {"game", "claims"} & set(data),
            "this is not a certificate, as `--certificate` writes it",
        )
        game, entries = read_certificate(data)
        require(entries, "it lists no claim")
    except (UnicodeError, json.JSONDecodeError, RecursionError) as error:
        _say(f"NOT VALID: this is not JSON in UTF-8: {error}.")
        return 1
    except (OSError, ValueError) as error:
        _say(f"NOT VALID: {error}.")
        return 1
    if game:
        title, lines = data["game"].get("title"), _description(game, data["game"])
        players = f"{len(game.players)} player{'s' * (len(game.players) > 1)}"
        _say(f"The game{f' {title!r}' if title else ''} is {next(lines)}, for {players}.")
        _list(lines)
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
            if "phases" in entries[place]:
                _list(rule_in_words(entries[place]))
            elif game and (isinstance(found, Proved) or {"holds", "leader"} & set(entries[place])):
                _list(_strategies(game, entries[place], found if isinstance(found, Proved) else Proved(())))
    if data["equilibria"] and all(entry.get("claim") != "complete" for entry in entries.values()):
        _say("The certificate does not claim that there are no other equilibria.")
    verdict = "NOT VALID" if failed else "UNDECIDED" if unchecked else "VALID"
    _say(f"{verdict}: {len(entries) - failed - unchecked} proved, {failed} rejected, {unchecked} not checked.")
    return 1 if failed or unchecked else 0


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except Exception as stop:  # Such as a lack of memory, or a closed pipe.
        sys.exit(f"UNDECIDED: the check stopped early: {stop!a}.")
