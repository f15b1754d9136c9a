"""The `stability` command, which knows both the study of flows and RL-ARNE's own ODE."""

import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import cast

import sympy

from nashcheck.core import worker
from nashcheck.core.watch import TimeUpError, Watch
from nashcheck.games.loading import GameLike, load
from nashcheck.learners.finding import LearnerLike, find_learner
from nashcheck.papers.rl_arne_ode import is_rl_arne, policy_ode_stages
from nashcheck.verify.stability.candidates import symbolic_tables
from nashcheck.verify.stability.flow_analysis import with_region
from nashcheck.verify.stability.result import Stability, unfinished, until_undecided
from nashcheck.verify.studies.stability import ANALYSIS_BUDGET, flow_stages


def stability(
    game: GameLike | sympy.Matrix | Sequence[sympy.Matrix],
    learner: LearnerLike,
    *,
    settings: Mapping[str, object] | None = None,
    one_population: bool = False,
    time_limit: float | None = None,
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
        In seconds. What was proved by then, or before Ctrl-C, is kept, and the rest is `undecided`. Without it, the
        limit is a count of work, about a minute's worth, so the answer is the same on every machine.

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
    watch = Watch(time_limit, budget=ANALYSIS_BUDGET if time_limit is None else math.inf)
    dynamic = find_learner(learner)
    blank = Stability(
        played, learner if isinstance(learner, str) else dynamic.name, dict(settings or {}), one_population
    )

    def work(watch: Watch, send: Callable[[Stability], None]) -> None:
        if played and is_rl_arne(dynamic):
            stages = policy_ode_stages(blank, dynamic, played, watch)
        else:
            stages = flow_stages(blank, dynamic, watch, tables)
        for stage in until_undecided(blank, stages):
            send(stage)
        send(with_region(stage))

    latest = deque([blank], maxlen=1)
    try:
        worker.run(work, latest.append, watch, shared=[played, dynamic.flow, blank.settings])
        return latest[0]
    except TimeUpError:
        result = unfinished(latest[0], f"the time limit of {time_limit:g} s passed")
    except KeyboardInterrupt:
        result = unfinished(latest[0], "it was interrupted")
    first = result.points[0]
    return replace(result, region=first.condition) if first.verdict == "conditional" else result
