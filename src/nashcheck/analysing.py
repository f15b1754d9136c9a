"""The `stability` command, which knows both the study of flows and RL-ARNE's own ODE."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Unpack

from nashcheck.core.budget import Budget, Progress
from nashcheck.core.destinations import check_destination, keeping
from nashcheck.core.errors import InputError
from nashcheck.core.files import PathLike
from nashcheck.games.loading import Changes, GameLike, load, with_settings
from nashcheck.games.parametric.family import GameFamily
from nashcheck.learners.finding import LearnerLike, find_learner, learner_file
from nashcheck.papers.rl_arne_ode import is_rl_arne, policy_ode_stages
from nashcheck.verify.commands.bifurcations import Vary, stability_over
from nashcheck.verify.commands.stability import flow_provers
from nashcheck.verify.dynamics.driver import Prover, prove_within
from nashcheck.verify.dynamics.flow_analysis import with_region
from nashcheck.verify.dynamics.global_proofs import for_certificate, global_provers
from nashcheck.verify.dynamics.result import Stability


def stability(
    game: GameLike,
    learner: LearnerLike,
    *,
    settings: Mapping[str, object] | None = None,
    one_population: bool = False,
    update: bool = False,
    vary: Vary | None = None,
    time_limit: float | None = None,
    certificate: PathLike | None = None,
    force: bool = False,
    progress: Progress | None = None,
    **changes: Unpack[Changes],
) -> Stability:
    """Proves for which parameters each rest point of a learner's flow is stable.

    Where `step` is set, or the rule reads it, the verdicts are those of the update that takes such steps.

    Parameters
    ----------
    game
        A game, its name or its path. One with parameters may be a sympy matrix, if symmetric, or a pair of them.
    learner
        A learner, its name or `file.py:Name`; or dx/dt, as a function `f(x, u, *parameters)` or as sympy expressions.
    settings
        Values of the learner's parameters and of the game's. The others stay symbols, and the learner's are positive.
    one_population
        Whether one population plays a symmetric game against itself.
    update
        Whether to analyse the update though no step is set. The constant `step` is then a symbol in the conditions.
    vary
        A parameter of the learner or of the game with its range, as "temperature=0.05..3" or {"temperature": (0.05,
        3)}. The result then has `bifurcations` and a `diagram` in place of `points`, and `holds` if the tracing
        finished and the place of each bifurcation is proved.
    time_limit
        In seconds. What was proved by then, or before Ctrl-C, is kept, and the rest is `undecided`. Without it, the
        limit is a count of work, about a minute's worth, so the answer is the same on every machine.
    certificate
        A file for `recheck`, with the verdicts `stable` and `unstable`, the basins and any Lyapunov function found. It
        needs every parameter set. A note names what it leaves out; with no claim, it is not written.
    force
        Lets `certificate` replace a file that is not a certificate from nashcheck.
    progress
        Called now and then with a line that says what is being done.
    **changes
        `discount`, `horizon`, `memory`, `assume` and `layout`, as for `load`.

    Returns
    -------
    Stability
        Its `points` each have a `verdict` with its `basis`, a `kind`, a `condition` and `is_nash`; `points_complete`
        says whether they are all. Its `global_result` has a `verdict` on all starts, or else `basins`. It `holds` if
        some rest point is proved stable, outright or under a condition.

    Examples
    --------
    >>> stability("shapley", "q-learning").points[0].condition
    temperature > 1/6
    >>> stability("hawk-dove", "replicator", one_population=True, update=True).points[0].condition
    step < 4
    """
    game = load(game, one_population=one_population, **changes)
    if vary is not None:
        if certificate is not None:
            raise InputError("bifurcations have no certificate. Leave out --certificate or --vary.")
        return stability_over(
            game,
            learner,
            vary,
            settings=settings,
            one_population=one_population,
            update=update,
            time_limit=time_limit,
            progress=progress,
        )
    dynamic = find_learner(learner)
    played, settings = with_settings(game, settings, dynamic.parameter_names)
    if not (isinstance(played, GameFamily) and (played.is_one_population or played.form == "parametric")):
        played = played.in_numbers()
    name = learner if isinstance(learner, str) else dynamic.name
    blank = Stability(played, name, settings, one_population, subject="update" if update else "flow")
    if certificate is not None:
        from nashcheck.verify.certificates.certificate import CERTIFICATE, write_certificate  # It loads every checker.

        if played.parameter_names:
            raise InputError("a certificate of stability needs a game whose payoffs are all numbers.")
        code = learner_file(learner) if isinstance(learner, str) else None
        check_destination(certificate, CERTIFICATE, [played.source, code], force=force)

    def by_policy_ode(result: Stability, budget: Budget) -> Iterator[Stability]:
        assert is_rl_arne(dynamic)
        found = policy_ode_stages(result, dynamic, played.in_numbers(), budget)
        return map(_for_sampled_steps, found) if update or "step" in result.settings else found

    provers = [Prover(by_policy_ode)] if is_rl_arne(dynamic) else flow_provers(dynamic)
    provers += [
        Prover(lambda result, _: [with_region(result)], "a region"),
        *global_provers(certifying=bool(certificate)),
    ]
    result = prove_within(time_limit, blank, provers, shared=[played, dynamic.flow, blank.settings], progress=progress)
    first = result.points[0]
    if first.verdict == "conditional" and result.region is None:
        result = replace(result, region=first.condition)
    if certificate is not None:
        result = for_certificate(result)
        if result.claims:
            with keeping(result):
                write_certificate(played, result.claims, certificate)
    return result


def _for_sampled_steps(result: Stability) -> Stability:
    """An ODE decides nothing about the random update that it averages."""
    points = (
        replace(
            point, verdict="undecided", reason=f"its steps are sampled, and only for their ODE is it {point.verdict}"
        )
        for point in result.points
    )
    return replace(result, points=tuple(points))
