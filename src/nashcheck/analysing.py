"""The `stability` command, which knows both the study of flows and RL-ARNE's own ODE."""

from collections.abc import Mapping, Sequence
from typing import cast

import sympy

from nashcheck.core.watch import Watch
from nashcheck.games.loading import GameLike, load
from nashcheck.learners.finding import LearnerLike, find_learner
from nashcheck.papers.rl_arne_ode import is_rl_arne, policy_ode_stages
from nashcheck.verify.stability.candidates import symbolic_tables
from nashcheck.verify.stability.flow_analysis import with_region
from nashcheck.verify.stability.result import Stability, last_stage
from nashcheck.verify.studies.stability import flow_stages


def stability(
    game: GameLike | sympy.Matrix | Sequence[sympy.Matrix],
    learner: LearnerLike,
    *,
    settings: Mapping[str, object] | None = None,
    one_population: bool = False,
    time_limit: float = 60,
) -> Stability:
    """Proves for which parameters each rest point of a learner's flow is stable.

    Parameters
    ----------
    game
        A game, its name or its path. Payoffs with symbols are a sympy matrix, for a symmetric game, or a pair of them.
    learner
        A learner, its name or `file.py:Name`; or dx/dt, as a function `f(x, u, *parameters)` or as sympy expressions.
    settings
        Values of the learner's parameters. The others stay positive symbols.
    one_population
        Whether one population plays a symmetric game against itself.
    time_limit
        In seconds. What was proved by then is kept, and the rest is `undecided`.

    Returns
    -------
    Stability
        Its `points` each have a `verdict`, a `kind`, a `condition` and `is_nash`; `points_complete` says whether they
        are proved to be all. Its `theorem` is any global result. It `holds` if some rest point is proved stable,
        outright or under a condition.

    Examples
    --------
    >>> stability("shapley", "q-learning").points[0].condition
    temperature > 1/6
    """
    tables = symbolic_tables(game)
    played = load(cast(GameLike, game), one_population=one_population) if tables is None else None
    watch, dynamic = Watch(time_limit), find_learner(learner)
    blank = Stability(
        played, learner if isinstance(learner, str) else dynamic.name, dict(settings or {}), one_population
    )
    if played and is_rl_arne(dynamic):
        stages = policy_ode_stages(blank, dynamic, played, watch)
    else:
        stages = flow_stages(blank, dynamic, watch, tables)
    return with_region(last_stage(blank, stages, watch, f"the time limit of {time_limit:g} s passed"), watch)
