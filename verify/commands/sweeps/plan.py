"""A sweep's TOML file, as a list of cells."""

import hashlib
import math
import secrets
import tomllib
from dataclasses import dataclass
from itertools import chain, product, zip_longest
from pathlib import Path
from typing import Any, cast

from nashcheck.core.errors import InputError, unknown
from nashcheck.core.files import PathLike, naming, read_text
from nashcheck.core.numbers import whole_number
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.json.game import game_to_json
from nashcheck.games.formats.json.text import FORMAT, Schema, validated
from nashcheck.games.loading import OF_GAME, load, load_for_learner
from nashcheck.learners.finding import learner_file
from nashcheck.learners.interface import Feedback, Options
from nashcheck.learners.trajectories import MOST_STEPS
from nashcheck.verify.commands.sweeps.code import LIBRARIES, OWN_CODE, Sources, learner_code
from nashcheck.verify.runs.plan import seed_list

MOST_CELLS = 100_000


class _Plan(Schema):
    format: int = FORMAT
    title: str = ""
    games: list[str]
    learners: list[str]
    parameters: dict[str, object] | None = None
    discount: str | float | None = None
    horizon: int | None = None
    memory: int | None = None
    assume: str | list[str] | None = None
    seeds: int | list[int] = 20
    steps: float | None = None
    feedback: str | None = None
    one_population: bool = False
    tolerance: float | None = None
    epsilon: float | None = None
    target: str = "nash"
    gap: str = "worst"


@dataclass(frozen=True)
class SweepCell:
    """One call of `verify`. `key` changes with anything that could change its result, such as an edit to a file."""

    key: str
    labels: dict[str, str]
    game: AnyGame
    learner: str
    options: Options
    judging: dict[str, Any]  # The keywords of `Plan.of`.
    sweep: str  # Differs for each call of `sweep`, so that a worker loads the learner afresh.
    own_code: str
    sources: Sources  # The learner's own code.
    outside: str | None  # As in `Dependence`.


def read_plan(path: PathLike) -> tuple[str, list[SweepCell]]:
    """The title and the cells. Paths in the file are relative to it."""
    folder, sweep = Path(path).resolve().parent, secrets.token_hex(8)
    with naming(path):
        try:
            plan = validated(_Plan, tomllib.loads(read_text(path)))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(f"not valid TOML: {error}.") from None
        changes = plan.model_dump(include={"discount", "horizon", "memory", "assume"})
        games = {
            name: load(folder / name if Path(name).suffix else name, one_population=plan.one_population, **changes)
            for name in plan.games
        }
        located = {name: str(folder / name) if learner_file(name) else name for name in plan.learners}
        codes = {name: learner_code(learner, sweep) for name, learner in located.items()}
        names = {name: code.learner.parameter_names for name, code in codes.items()}
        grid = {
            key: list(dict.fromkeys(map(str, v if isinstance(v, list) else [v])))
            for key, v in (plan.parameters or {}).items()
        }
        of_games = {
            name: {*game.parameter_names, *(OF_GAME + n for n in game.parameter_names)} for name, game in games.items()
        }
        known = set().union(*names.values(), *of_games.values())
        for key in grid.keys() - known:
            raise unknown("parameter", key, sorted(known))
        grids = {
            (name, label): {key: values for key, values in grid.items() if key in own or key in of_games[label]}
            for name, own in names.items()
            for label in games
        }
        count = sum(math.prod(map(len, own.values())) for own in grids.values())
        if not 0 < count <= MOST_CELLS:
            raise InputError(f"the sweep has {count:,} cells. It needs from 1 to {MOST_CELLS:,}.")
        shared = plan.model_dump(include={"feedback", "one_population", "tolerance", "epsilon", "target", "gap"})
        shared |= {
            "seeds": seed_list(plan.seeds),
            "steps": None if plan.steps is None else whole_number("steps", plan.steps, 1, MOST_STEPS),
        }

    digests = {name: digest(game_to_json(game)) for name, game in games.items()}
    cells, judging = [], {name: shared[name] for name in ("steps", "seeds", "tolerance", "epsilon", "target", "gap")}
    for name, learner in located.items():
        sources, outside = codes[name].sources, codes[name].dependence.outside
        code = digest([OWN_CODE, LIBRARIES, sorted(map(str, sources.values()))])
        # The games take turns, so that those at one setting of the learner are neighbours.
        each = ([(label, values) for values in product(*grids[name, label].values())] for label in games)
        for label, values in filter(None, chain.from_iterable(zip_longest(*each))):
            settings = dict(zip(grids[name, label], values, strict=True))
            with naming(path), naming(label):
                game, own = load_for_learner(games[label], settings, names[name])
            key = digest([name, code, digests[label], sorted(settings.items()), sorted(shared.items())])
            labels = {"learner": name, "game": label, **settings}
            options = Options(own, cast(Feedback | None, plan.feedback), plan.one_population)
            cells.append(SweepCell(key, labels, game, learner, options, judging, sweep, OWN_CODE, sources, outside))
    return plan.title or Path(path).stem, cells


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:24]
