"""Games from and to files."""

import copy
import os
import re
import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Literal, Protocol, TypeAlias, TypedDict, Unpack

from nashcheck.core import limits
from nashcheck.core.arrays import is_list
from nashcheck.core.destinations import FileKind, check_destination, same_file
from nashcheck.core.errors import InputError, quoted, unknown
from nashcheck.core.files import PathLike, naming, read_text, write_text
from nashcheck.core.numbers import NUMBER, has_long_number
from nashcheck.games.base import AnyGame, Model
from nashcheck.games.catalogue import table as catalogue
from nashcheck.games.formats.json.text import dump_json, parse_json
from nashcheck.games.formats.npz.archive import archive_kind, read_archive, write_archive
from nashcheck.games.formats.openspiel import reading as openspiel
from nashcheck.games.formats.openspiel.known_rules import cut_off
from nashcheck.games.formats.tables.sheets import SHEET_SUFFIXES, DataFrame
from nashcheck.games.normal.counts import SymmetricGame
from nashcheck.games.normal.game import Game, as_matrix_game
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.games.stochastic.horizon import with_horizon
from nashcheck.games.stochastic.repeated import with_memory
from nashcheck.games.stochastic.unichain import ChainStructure, structure_of
from nashcheck.games.trees.game import TreeGame


class SympyMatrix(Protocol):
    """Stands for sympy's matrices, so that sympy need not be imported."""

    def jacobian(self, symbols: object, /) -> object: ...


class Changes(TypedDict, total=False):
    """The keywords of `load` that every command passes on to it."""

    discount: object
    horizon: object
    memory: object
    assume: object
    layout: str | None


GameLike: TypeAlias = AnyGame | PathLike | DataFrame | SympyMatrix | Sequence[SympyMatrix]
# Marks a setting as the game's, where the learner has a parameter of the same name.
OF_GAME = "game."
# A repeated game's discount takes the first of these that its payoffs do not use.
_DISCOUNT_NAMES = ("delta", "discount", *(f"delta{i}" for i in range(limits.PARAMETERS)))
# The layout of `save`, to the line break: in JSON, in JSON that fits on one line, and in Gambit's formats.
_SAVED_GAME = FileKind(
    "game",
    r'\{\n "format": \d+,\n "title": .*,\n "players": [\[\d]'
    r'|(?=.{1,110}\n\Z)\{"format": \d+, "title": .*, "players": [\[\d]'
    r'|NFG 1 R "(?s:.*?)" \}\n\{\n\{ "'
    r'|EFG 2 R "(?s:.*?)" \}\n"(?s:.*?)"\n\n[cpt] "(?s:.*)\}\n\n\Z',
)


def load(
    game: GameLike,
    *,
    discount: object = None,
    horizon: object = None,
    memory: object = None,
    assume: object = None,
    layout: str | None = None,
    one_population: bool = False,
    settings: Mapping[str, object] | None = None,
) -> AnyGame:
    """Reads a game from a file, or from the catalogue.

    Parameters
    ----------
    game
        A .json, .npz, .nfg, .efg, .csv, .tsv, .txt, .xlsx or .mat file, a name from `list`, openspiel:NAME, a pandas
        DataFrame, a sympy matrix for a symmetric game or a pair of them, or a game, which is returned as it is.
    discount
        Replaces a stochastic game's own criterion: a factor, 1 for total reward, "average", or a name such as "delta",
        which makes it a parameter between 0 and 1.
    horizon
        Ends play after this many steps. A matrix game is repeated that often.
    memory
        Repeats a matrix game, with a state for the last so many joint actions, and one for the start. Without a
        discount or a horizon, the discount is the parameter delta.
    assume
        Inequalities that the game's parameters are assumed to meet, such as "C > V" or ["0 < a < b", "c != 1"].
    layout
        How to read a table that can be read in several ways, such as "stacked" or "zero-sum,header".
    one_population
        Whether a table's single square matrix A is the symmetric game (A, Aᵀ), and not a zero-sum one.
    settings
        Values for some or all of the game's parameters.

    Returns
    -------
    Game, SymmetricGame, StochasticGame, TreeGame, ParametricGame or GameFamily

    Examples
    --------
    >>> load("rps")
    <Game 'Rock-paper-scissors', 3x3>
    """
    loaded = _as_given(game, layout, one_population)
    if memory is not None:
        loaded = loaded.changed(lambda stage: with_memory(_stage(stage), memory))
        if discount is None and horizon is None:
            discount = next(name for name in _DISCOUNT_NAMES if name not in loaded.parameter_names)
    if _is_formula_text(discount):
        from nashcheck.games.parametric.parameters import discount_formula  # It loads sympy.

        discount = discount_formula(str(discount), getattr(loaded, "declared", {}))
    if discount is not None or horizon is not None:
        loaded = loaded.changed(lambda game: _under(game, discount, horizon))
    if assume is not None and not (is_list(assume) and len(assume) == 0):
        loaded = loaded.assuming(assume)
    return loaded.at(_unmarked(settings)) if settings else loaded


def _stage(game: AnyGame) -> Game:
    stage = game.expanded() if isinstance(game, SymmetricGame) else game
    if not isinstance(table := getattr(stage, "formulas", stage), Game):
        raise game.refusal("--memory", "a matrix game")
    vars(table).update(source=game.source, source_options=game.source_options)
    return table


def _is_formula_text(discount: object) -> bool:
    words = re.findall(r"\b[^\W\d]\w*", discount.lower()) if isinstance(discount, str) else []
    return bool(set(words) - {"average", "nan", "inf", "infinity"}) and not NUMBER.fullmatch(str(discount).strip())


def _under(game: AnyGame, discount: object, horizon: object) -> StochasticGame:
    if horizon is not None:
        return with_horizon(load_stochastic_game(game, "a horizon"), horizon, discount, cut_off)
    if not isinstance(game, StochasticGame):
        advice = "Leave it out, or repeat the game with --memory 1." if isinstance(game, Game) else "Leave it out."
        raise InputError(f"a discount applies to stochastic games, and this is a {game.form} game. {advice}")
    return game.with_discount(discount)


def _as_given(game: GameLike, layout: str | None, one_population: bool) -> AnyGame:
    if isinstance(game, Model) and layout is None:
        return game
    if isinstance(game, DataFrame):
        from nashcheck.games.formats.tables.game import read_table

        return read_table(game, layout, one_population)
    is_table = isinstance(game, str | os.PathLike) and Path(game).suffix.lower() in SHEET_SUFFIXES
    if layout is not None and not is_table:
        raise InputError(f"a layout applies to tables: {', '.join(SHEET_SUFFIXES)} or a DataFrame. Leave it out.")
    if isinstance(tree := getattr(getattr(game, "unwrapped", None), "tree", None), TreeGame):  # From `to_pettingzoo`.
        return tree
    if _has_sympy_matrix(game):
        from nashcheck.games.parametric.game import from_matrices

        return from_matrices(game)
    if not isinstance(game, str | os.PathLike):
        raise InputError(f"{quoted(game)} is not a game. Give a Game, such as Game([A, B]), a path or a name.")
    loaded = _read(game, layout, one_population)
    vars(loaded)["source"] = os.fspath(game)
    return loaded


def _has_sympy_matrix(game: object) -> bool:
    sympy, parts = sys.modules.get("sympy"), game if isinstance(game, list | tuple) else [game]
    return sympy is not None and any(isinstance(part, sympy.MatrixBase) for part in parts)


def with_settings(
    game: AnyGame, settings: Mapping[str, object] | None, taken: Collection[str] = ()
) -> tuple[AnyGame, dict[str, object]]:
    """The game at its own settings, and the other settings. `taken` are the names of the learner's parameters."""
    settings, names = settings or {}, game.parameter_names
    for name in names:
        if name in settings and name in taken and OF_GAME + name not in settings:
            raise InputError(
                f"{name} is a parameter of both the game and the learner. Write --set {OF_GAME}{name}=VALUE for the "
                f"game's; --set {name}=VALUE is then the learner's."
            )
    own = {
        name: value
        for name, value in settings.items()
        if name.startswith(OF_GAME) or (name in names and name not in taken)
    }
    if names and taken:
        for name in settings.keys() - own.keys() - set(taken):
            raise unknown("parameter", name, [*names, *taken])
    game = game.at(_unmarked(own)) if own else game
    options = tuple(
        OF_GAME + word if word.partition("=")[0] in taken and "=" in word else word for word in game.source_options
    )
    if options != game.source_options:
        game = copy.copy(game)
        vars(game)["source_options"] = options
    return game, {name: value for name, value in settings.items() if name not in own}


def load_for_learner(
    game: GameLike,
    settings: Mapping[str, object] | None,
    taken: Collection[str],
    *,
    one_population: bool = False,
    **changes: Unpack[Changes],
) -> tuple[AnyGame, dict[str, object]]:
    """As `with_settings`, for work that needs numbers as payoffs."""
    loaded, others = with_settings(load(game, one_population=one_population, **changes), settings, taken)
    return loaded.in_numbers(), others


def _unmarked(settings: Mapping[str, object]) -> dict[str, object]:
    values = {name.removeprefix(OF_GAME): value for name, value in settings.items()}
    if len(values) < len(settings):
        raise InputError(f"a parameter is set both with and without {OF_GAME!r} before its name. Keep one.")
    return values


def _read(game: PathLike, layout: str | None, one_population: bool) -> AnyGame:
    if str(game).lower().startswith(openspiel.PREFIX):
        return openspiel.named(str(game)[len(openspiel.PREFIX) :])
    path = Path(game)
    suffix = path.suffix.lower()
    if not suffix and (str(game).lower() in catalogue.GAMES or not os.path.exists(path)):
        return catalogue.named(str(game))
    # Each reader loads only for its own kind of file.
    with naming(game):
        if suffix in (".json", ".nfg", ".efg"):
            return _parsed(read_text(path), suffix)
        if suffix == ".npz":
            from nashcheck.games.formats.npz.game import game_from_archive

            return game_from_archive(*read_archive(path, "game"))
        if suffix == ".mat":
            from nashcheck.games.formats.json.flow_graph import read_mat

            return read_mat(path)
        if suffix in SHEET_SUFFIXES:
            from nashcheck.games.formats.tables.game import read_table

            return read_table(path, layout, one_population)
        if suffix in (".gbt", ".agg", ".bagg"):
            raise InputError(
                f"{suffix} files are read through Gambit: in Python, give "
                f"nashcheck.from_gambit(pygambit.read_{suffix[1:]}(path)) as the game, or save that as .json."
            )
        raise InputError(
            "this kind of file is not read. Save the game as .json, .npz, .nfg, .efg, .csv, .tsv or .xlsx."
        )


def _parsed(text: str, suffix: str) -> AnyGame:
    if suffix == ".nfg":
        from nashcheck.games.formats.gambit.nfg import parse_nfg

        return parse_nfg(text)
    if suffix == ".efg":
        from nashcheck.games.formats.gambit.efg import parse_efg

        return parse_efg(text)
    from nashcheck.games.formats.json.game import game_from_json
    from nashcheck.games.formats.json.stochastic import refuse_long_listing
    from nashcheck.games.formats.json.tree import refuse_many_nodes

    refuse_long_listing(text)
    refuse_many_nodes(text)
    return game_from_json(parse_json(text))


def save(
    game: GameLike, path: PathLike, *, nfg_body: Literal["payoffs", "outcomes"] = "outcomes", force: bool = False
) -> None:
    """Writes a game to a file.

    Parameters
    ----------
    game
        A game, a file or a name from `list`.
    path
        Its ending chooses the format: .json, .npz for a large game, or also .nfg for a matrix game and .efg for a tree.
    nfg_body
        Which of Gambit's two bodies to write.
    force
        Lets it replace any file. Otherwise only the game's own file, or one that `save` wrote, is replaced.

    Examples
    --------
    >>> save("rps", "rps.nfg")
    >>> load("rps.nfg").shape
    (3, 3)
    """
    from nashcheck.games.formats.gambit.efg import efg_text
    from nashcheck.games.formats.gambit.nfg import nfg_text
    from nashcheck.games.formats.json.game import game_to_json
    from nashcheck.games.formats.npz.game import game_to_archive

    game = load(game)
    suffix = Path(path).suffix.lower()
    kind = archive_kind("game") if suffix == ".npz" else _SAVED_GAME
    check_destination(path, kind, force=force or same_file(game.source or "", path))
    if suffix == ".npz":
        with naming(path):
            header, arrays = game_to_archive(game)
        write_archive(path, {"kind": "game", **header}, arrays)
        return
    if suffix == ".json":
        text = dump_json(game_to_json(game)) + "\n"
    elif suffix == ".nfg" and isinstance(game, Game):
        text = nfg_text(game.without_matches(), nfg_body)
    elif suffix == ".efg" and isinstance(game, TreeGame):
        text = efg_text(game)
    elif game.form == "family":
        raise InputError(f"{path}: a game with parameters is saved as .json. Change the ending, or give them values.")
    else:
        raise InputError(
            f"{path}: games are saved as .json or .npz, matrix games also as .nfg, and trees also as .efg. "
            "Change the ending."
        )
    # sympy can say more than the format, and a number can be longer than a file's. Such a file would not open.
    if game.form in ("parametric", "family") or has_long_number(text):
        with naming(path):
            _parsed(text, suffix)
    write_text(path, text)


def load_matrix_game(game: GameLike, purpose: str, *, one_population: bool = False) -> Game:
    return as_matrix_game(load(game, one_population=one_population), purpose)


def load_stochastic_game(game: GameLike, purpose: str = "this") -> StochasticGame:
    """A matrix game becomes the stochastic game with one state."""
    loaded = load(game).in_numbers()
    if not isinstance(loaded, Game | StochasticGame):
        raise loaded.refusal(purpose, "a stochastic or a matrix game")
    return StochasticGame.repeated(loaded) if isinstance(loaded, Game) else loaded


def chain_structure(game: GameLike) -> ChainStructure:
    """Decides the unichain assumption: that under every pure stationary policy there is one recurrent class.

    Parameters
    ----------
    game
        A game, a file or a name from `list`.

    Returns
    -------
    ChainStructure
        The verdict with its witness. The problem is NP-hard, so it may be `undecided`.

    Examples
    --------
    >>> chain_structure("big-match").closed_sets
    (('lost',), ('won',))
    """
    return structure_of(load_stochastic_game(game, "chain_structure"))
