"""Gambit's strategic-game files, with a payoff body or an outcome body."""

import math
import re
import unicodedata
import warnings
from collections.abc import Sequence
from fractions import Fraction
from typing import Literal

import numpy as np

from nashcheck.core import limits
from nashcheck.core.arrays import refuse_oversize
from nashcheck.core.errors import InputError, quoted
from nashcheck.core.numbers import exact, exact_text
from nashcheck.games.normal_form import Game

_TOKEN = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"|[{}"]|[^\s{}",]+', re.DOTALL)


class _Tokens:
    def __init__(self, text: str) -> None:
        self._text = text
        self._matches = _TOKEN.finditer(text)
        self._position = 0
        self.next = ""
        self.take()

    def take(self) -> str:
        token, match = self.next, next(self._matches, None)
        self.next = match[0] if match else ""
        self._position = match.start() if match else self._position
        return token

    def error(self, message: str) -> InputError:
        line = self._text.count("\n", 0, self._position) + 1
        return InputError(f"line {line}: {message}")

    def unexpected(self, wanted: str) -> InputError:
        return self.error(f"expected {wanted}, but found {quoted(self.next) if self.next else 'the end of the file'}.")

    def expect(self, wanted: str, *spellings: str) -> None:
        if self.next.upper() not in (spellings or (wanted,)):
            raise self.unexpected(wanted)
        self.take()

    def at_string(self) -> bool:
        return len(self.next) > 1 and self.next[0] == '"'

    def string(self, wanted: str) -> str:
        if not self.at_string():
            raise self.unexpected(f"{wanted} in double quotes")
        return re.sub(r'\\(["\\])', r"\1", self.take()[1:-1])

    def strings(self, wanted: str) -> list[str]:
        self.expect("{")
        found = [self.string(wanted)]
        while self.next != "}":
            found.append(self.string(wanted))
        self.take()
        return found

    def number(self, wanted: str) -> Fraction:
        if self.next in ("", "{", "}"):
            raise self.unexpected(wanted)
        try:
            value = exact(self.next)
        except InputError as error:
            raise self.error(str(error)) from None
        self.take()
        return value

    def whole(self, wanted: str, least: int, most: int) -> int:
        if not re.fullmatch("[0-9]{1,12}", self.next) or not least <= int(self.next) <= most:
            raise self.unexpected(f"{wanted} from {least} to {most:,}")
        return int(self.take())


def parse_nfg(text: str) -> Game:
    tokens = _Tokens(text)
    for spellings in (["NFG"], ["1"], ["R", "D"]):
        tokens.expect("the header NFG 1 R", *spellings)
    title = tokens.string("the title")
    players = tokens.strings("a player's name")
    if len(players) > limits.PLAYERS:
        raise tokens.error(f"the game is past the limit of {limits.PLAYERS} players.")

    tokens.expect("{")
    actions = [tokens.strings("an action's name") for _ in players] if tokens.next == "{" else None
    if actions:
        shape = [len(names) for names in actions]
    else:
        shape = [tokens.whole("a number of actions", 1, limits.PAYOFFS) for _ in players]
    tokens.expect("}")
    cells = math.prod(shape)
    refuse_oversize(cells * len(players))
    comment = tokens.string("the comment") if tokens.at_string() else ""

    if tokens.next == "{":
        outcomes = _outcomes(tokens, len(players))
        wanted = f"{cells} outcome numbers, each"
        flat = [payoff for _ in range(cells) for payoff in outcomes[tokens.whole(wanted, 0, len(outcomes) - 1)]]
    else:
        wanted = f"{cells * len(players)} payoffs in all"
        flat = [tokens.number(wanted) for _ in range(cells * len(players))]
    if tokens.next:
        raise tokens.unexpected(f"the end of the file after the game's {cells} cells")
    # The player changes fastest, then the first player's action.
    payoffs = np.array(flat, dtype=object).reshape((len(players), *shape), order="F")
    return Game(payoffs, players=players, actions=actions, title=title, comment=comment)


def _outcomes(tokens: _Tokens, players: int) -> list[list[Fraction]]:
    outcomes = [[Fraction(0)] * players]
    tokens.expect("{")
    while tokens.next != "}":
        tokens.expect("{")
        tokens.string("the outcome's name")
        outcomes.append([tokens.number(f"{players} payoffs in the outcome") for _ in range(players)])
        tokens.expect("}")
    tokens.take()
    return outcomes


def nfg_text(game: Game, body: Literal["payoffs", "outcomes"] = "outcomes") -> str:
    """The game as a Gambit file. Both bodies keep the names. A warning lists what had to change for Gambit."""
    given = [(game.title, game.comment), game.players, *game.actions]
    written = [list(map(_readable, given[0])), *map(_labels, given[1:])]
    pairs = dict.fromkeys(pair for both in zip(given, written, strict=True) for pair in zip(*both, strict=True))
    if changes := [f"{old!r} is written as {new!r}" for old, new in pairs if old != new]:
        warnings.warn(f"Gambit cannot read every name as it is, so {'; '.join(changes)}.", stacklevel=3)
    (title, comment), *lists = (['"' + text.replace('"', '\\"') + '"' for text in texts] for texts in written)
    players, *actions = ("{ " + " ".join(texts) + " }" for texts in lists)

    cells = [list(map(exact_text, cell)) for cell in game.payoffs.reshape((len(game.players), -1), order="F").T]
    lines = [f"NFG 1 R {title} {players}", "{", *actions, "}", comment, ""]
    if body == "payoffs":
        lines += [" ".join(cell) for cell in cells]
    else:
        lines += ["{", *(f'{{ "" {", ".join(cell)} }}' for cell in cells), "}"]
        lines.append(" ".join(str(index + 1) for index in range(len(cells))))
    return "\n".join(lines) + "\n"


def _readable(text: str) -> str:
    """pygambit decodes only ASCII. Gambit has no escape for a backslash: one before a quote or another is misread."""
    plain = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    return re.sub(r'\\(?=["\\]|\Z)', "/", plain.encode("ascii", "backslashreplace").decode())


def _labels(names: Sequence[str]) -> list[str]:
    """Gambit 16.7 wants distinct labels of printable words between single spaces.

    It numbers them from 1 and then renames them in turn, so a label may not be the number of a later one either.
    """
    labels: dict[str, None] = {}
    given, later = set(names), {str(number + 1) for number in range(len(names))}
    for number, name in enumerate(names, start=1):
        later.remove(str(number))
        label = stem = _readable(re.sub(r"[\x00-\x20\x7f]+", " ", _readable(name)).strip())
        copies = 0
        while not label or label in labels or label in later or (label != name and label in given):
            copies += 1
            label = f"{stem}_{copies}"
        labels[label] = None
    return list(labels)
