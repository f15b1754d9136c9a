"""Games from and to files."""

import os
from pathlib import Path
from typing import Literal, TypeAlias

from nashcheck.games import catalogue
from nashcheck.games.errors import InputError, quoted
from nashcheck.games.formats.files import PathLike, naming, read_text, write_text
from nashcheck.games.formats.game_json import game_from_json, game_to_json
from nashcheck.games.formats.json_text import dump_json, parse_json
from nashcheck.games.formats.nfg import nfg_text, parse_nfg
from nashcheck.games.formats.table import read_table
from nashcheck.games.normal_form import Game

GameLike: TypeAlias = Game | PathLike


def load(game: GameLike) -> Game:
    """The game in a .json, .nfg, .csv, .tsv, .txt or .xlsx file, or the catalogue's game of that name.

    >>> load("rps")
    <Game 'Rock-paper-scissors', 3x3>
    """
    if isinstance(game, Game):
        return game
    if not isinstance(game, str | os.PathLike):
        raise InputError(f"{quoted(game)} is not a game. Give a Game, such as Game([A, B]), a path or a name.")
    loaded = _read(game)
    vars(loaded)["source"] = os.fspath(game)
    return loaded


def _read(game: PathLike) -> Game:
    path = Path(game)
    suffix = path.suffix.lower()
    if not suffix and (str(game).lower() in catalogue.GAMES or not os.path.exists(path)):
        return catalogue.named(str(game))
    with naming(game):
        if suffix == ".json":
            return game_from_json(parse_json(read_text(path)))
        if suffix == ".nfg":
            return parse_nfg(read_text(path))
        if suffix in (".csv", ".tsv", ".txt", ".xlsx"):
            return read_table(path)
        raise InputError("this kind of file is not read. Save the game as .json, .nfg, .csv, .tsv or .xlsx.")


def save(game: Game, path: PathLike, *, nfg_body: Literal["payoffs", "outcomes"] = "outcomes") -> None:
    """Writes the game as .json or .nfg, by the ending of `path`."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".json", ".nfg"):
        raise InputError(f"{path}: games are saved as .json or .nfg. Change the ending.")
    write_text(path, nfg_text(game, nfg_body) if suffix == ".nfg" else dump_json(game_to_json(game)) + "\n")
