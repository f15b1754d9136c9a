"""The result of `verify`."""

from statistics import median
from typing import Any

from nashcheck.learners.interface import Experiment
from nashcheck.reports.document import Block, Document, Figure, Section, Table, Tone
from nashcheck.reports.phrases import count, limited, number, reproduction, strategy, title
from nashcheck.reports.views import game as game_view
from nashcheck.reports.views import solution as solution_view
from nashcheck.verify.convergence.runs import Run
from nashcheck.verify.convergence.verification import Verification

_TONES: dict[str, Tone] = {"converges": "good", "inconclusive": "open"}


def tone(verdict: str) -> Tone:
    return _TONES.get(verdict, "bad")


def document(result: Verification) -> Document:
    game, experiment = result.game, result.experiment
    sections = [
        Section("Observed", observations(result)),
        game_view.section(game),
        solution_view.section(result.solution),
        Section("Trajectories", figures(result), in_terminal=False),
        Section("Runs", [_runs_table(result)], in_terminal=False),
        reproduction("verify", game, arguments(result), _seeds(result)),
    ]
    heading = f"{experiment.learner.name} on {title(game)}"
    return Document(heading, result.verdict, tone(result.verdict), result.reason, sections, game.notes)


def observations(result: Verification) -> list[Block]:
    runs, worst, experiment = result.runs, result.worst, result.experiment
    low, high = result.interval
    measures = [
        ("NashConv of the last iterate", "nash_conv"),
        ("NashConv of the time average", "average_nash_conv"),
        ("peak NashConv in the second half / payoff range", "tail_peak"),
        *([] if worst.distance is None else [("distance to the equilibrium set", "distance")]),
    ]
    rows = [
        [label, number(median(getattr(run, name) for run in runs)), number(getattr(worst, name))]
        for label, name in measures
    ]
    outcomes = ", ".join(f"{verdict} {share:.0%}" for verdict, share in result.shares.items())
    ends = zip(result.game.players, result.game.actions, worst.profile, strict=True)
    return [
        f"{count(len(runs), 'run')} of {result.steps:,} steps, {setup(experiment)}. Outcomes: {outcomes}. "
        f"The chance that a run converges is {low:.0%} to {high:.0%} (95% confidence). This is observed, not proved.",
        Table(["", "median run", f"worst run (seed {worst.seed})"], rows),
        Table(["player", "where the worst run ends"], [[player, strategy(names, x)] for player, names, x in ends]),
    ]


def setup(experiment: Experiment) -> str:
    parameters = "; ".join(f"{name} = {value}" for name, value in experiment.parameters.items())
    population = ", one population" * experiment.options.one_population
    return f"{experiment.feedback} feedback{population}" + (f" ({parameters})" if parameters else "")


def figures(result: Verification) -> list[Block]:
    def trajectories() -> Any:
        from nashcheck.reports.plots.trajectories import trajectories

        return trajectories(result)

    def nash_conv() -> Any:
        from nashcheck.reports.plots.nash_conv import nash_conv

        return nash_conv(result)

    return [
        Figure(
            trajectories,
            "The worst run (orange) and up to three others. On a simplex, a line follows the opening of a run from its "
            "start (○) and faint dots sample the rest, up to its end (●); equilibria are stars. Over time, they are "
            "dashed lines.",
        ),
        Figure(
            nash_conv,
            "NashConv in the game's units. Lines are medians, and bands reach from the best run to the worst. "
            "The verdict rests on the shaded second half. Values below rounding error are drawn at it.",
        ),
    ]


def _runs_table(result: Verification) -> Table:
    rows = (
        [str(run.seed), run.verdict, *map(number, (run.nash_conv, run.average_nash_conv, run.distance))]
        for run in result.runs
    )
    return limited(["seed", "outcome", "NashConv", "of the time average", "distance"], rows, len(result.runs))


def _seeds(result: Verification) -> str:
    seeds = [run.seed for run in result.runs]
    consecutive = len(seeds) > 2 and seeds == list(range(seeds[0], seeds[0] + len(seeds)))
    return f"Seeds: {f'{seeds[0]} to {seeds[-1]}' if consecutive else ', '.join(map(str, seeds))}."


def arguments(result: Verification) -> list[str]:
    options, seeds = result.experiment.options, [run.seed for run in result.runs]
    words = ["--learner", result.experiment.learner.name]
    words += [word for name, value in options.settings.items() for word in ("--set", f"{name}={value}")]
    words += ["--steps", str(result.steps)]
    if seeds == list(range(len(seeds))):
        words += ["--seeds", str(len(seeds))]
    else:
        words += [word for seed in seeds for word in ("--seed", str(seed))]
    words += ["--feedback", options.feedback] if options.feedback else []
    words += ["--one-population"] * options.one_population
    criteria = result.criteria
    return words + (["--tolerance", repr(criteria.tolerance)] if criteria.floor == criteria.tolerance else [])


def _run_json(run: Run) -> dict[str, Any]:
    return {name: value for name, value in vars(run).items() if name not in ("curves", "shrinkage")}


def json(result: Verification) -> dict[str, Any]:
    return {
        "verdict": result.verdict,
        "reason": result.reason,
        "learner": result.experiment.learner.name,
        "parameters": result.experiment.parameters,
        "feedback": result.experiment.feedback,
        "steps": result.steps,
        "tolerance": result.criteria.tolerance,
        "shares": result.shares,
        "interval": list(result.interval),
        "worst_seed": result.worst.seed,
        "runs": list(map(_run_json, result.runs)),
        "notes": list(result.game.notes),
    }
