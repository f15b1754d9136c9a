"""A sweep's TOML file, as a list of cells."""

import hashlib
import math
import secrets
import tomllib
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, cast

from nashcheck.core.errors import InputError, unknown
from nashcheck.core.files import PathLike, naming, read_text
from nashcheck.core.numbers import whole_number
from nashcheck.games.base import AnyGame
from nashcheck.games.formats.game_json import game_to_json
from nashcheck.games.formats.json_text import FORMAT, Schema, validated
from nashcheck.games.loading import load
from nashcheck.learners.finding import learner_file
from nashcheck.learners.interface import Feedback, Options
from nashcheck.learners.simulation import MOST_STEPS
from nashcheck.verify.convergence.plan import seed_list
from nashcheck.verify.studies.sweeps.code import OWN_CODE, Sources, learner_code

MOST_CELLS = 100_000


class _Plan(Schema):
    format: int = FORMAT
    title: str = ""
    games: list[str]
    learners: list[str]
    parameters: dict[str, Any] | None = None
    seeds: int | list[int] = 20
    steps: float | None = None
    feedback: str | None = None
    one_population: bool = False
    tolerance: float | None = None
    target: str = "nash"
    gap: str = "worst"


@dataclass(frozen=True)
class Cell:
    """One call of `verify`. `key` changes with anything that could change its result, such as an edit to a file."""

    key: str
    labels: dict[str, str]
    game: AnyGame
    learner: str
    options: Options
    judging: dict[str, Any]  # The keywords of `Plan.of`.
    sweep: str  # Differs for each call of `sweep`, so that a worker loads the learner afresh.
    own_code: str
    sources: Sources  # What the learner imports as it loads.


def read_plan(path: PathLike) -> tuple[str, list[Cell]]:
    """The title and the cells. Paths in the file are relative to it."""
    folder, sweep = Path(path).resolve().parent, secrets.token_hex(8)
    with naming(path):
        try:
            plan = validated(_Plan, tomllib.loads(read_text(path)))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(f"not valid TOML: {error}.") from None
        games = {
            name: load(folder / name if Path(name).suffix else name, one_population=plan.one_population)
            for name in plan.games
        }
        located = {name: str(folder / name) if learner_file(name) else name for name in plan.learners}
        codes = {name: learner_code(learner, sweep) for name, learner in located.items()}
        names = {name: code.learner.parameter_names for name, code in codes.items()}
        grid = {
            key: list(dict.fromkeys(map(str, v if isinstance(v, list) else [v])))
            for key, v in (plan.parameters or {}).items()
        }
        for key in grid.keys() - set().union(*names.values()):
            raise unknown("parameter", key, sorted(set().union(*names.values())))
        grids = {name: {key: values for key, values in grid.items() if key in own} for name, own in names.items()}
        count = len(games) * sum(math.prod(map(len, own.values())) for own in grids.values())
        if not 0 < count <= MOST_CELLS:
            raise InputError(f"the sweep has {count:,} cells. It needs from 1 to {MOST_CELLS:,}.")
        shared = plan.model_dump(include={"feedback", "one_population", "tolerance", "target", "gap"})
        shared |= {
            "seeds": seed_list(plan.seeds),
            "steps": None if plan.steps is None else whole_number("steps", plan.steps, 1, MOST_STEPS),
        }

    digests = {name: digest(game_to_json(game)) for name, game in games.items()}
    cells, judging = [], {name: shared[name] for name in ("steps", "seeds", "tolerance", "target", "gap")}
    for name, learner in located.items():
        sources = codes[name].sources
        code = digest([OWN_CODE, sorted(map(str, sources.values()))])
        for values, (label, game) in product(product(*grids[name].values()), games.items()):
            settings = dict(zip(grids[name], values, strict=True))
            key = digest([name, code, digests[label], sorted(settings.items()), sorted(shared.items())])
            labels = {"learner": name, "game": label, **settings}
            options = Options(settings, cast(Feedback | None, plan.feedback), plan.one_population)
            cells.append(
                Cell(key, labels, game, learner, options, judging, sweep=sweep, own_code=OWN_CODE, sources=sources)
            )
    return plan.title or Path(path).stem, cells


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:24]
