"""The result of `verify`."""

from collections.abc import Sequence
from typing import Any

from nashcheck.core.paths import shortened
from nashcheck.core.words import count, joined, number, numbers, whole
from nashcheck.learners.interface import Experiment
from nashcheck.reports.document import Block, Document, Section, Table, plot, tone
from nashcheck.reports.forms.form import form_view
from nashcheck.reports.phrases import learner_arguments, limited, reproduction, title
from nashcheck.reports.views import game as game_view
from nashcheck.reports.views import solution as solution_view
from nashcheck.verify.commands.running import Verification
from nashcheck.verify.runs.reasons import span
from nashcheck.verify.runs.runs import Run

_WORST = "The worst run has the worst verdict, and of those the highest peak, divided by the payoff scale."
_SCALE = (
    "A player's payoff scale is what the choice among the actions in play changes. Where those nearly tie, a gap can "
    "be many times the scale."
)


def document(result: Verification) -> Document:
    game, experiment = result.game, result.experiment
    gaps, *trajectories = figures(result)
    sections = [
        Section("NashConv", [gaps], in_terminal=False),
        Section("Observed", observations(result, standings([result]))),
        *proved(result),
        Section("Trajectories", trajectories, in_terminal=False),
        Section("Runs", [_runs_table(result)], in_terminal=False),
        solution_view.section(result.solution),
        game_view.section(game),
        reproduction("verify", game, arguments(result), seeds(result)),
    ]
    prediction = result.prediction
    notes = [
        *filter(None, [result.reason.removeprefix(result.headline).strip()]),
        *game.notes,
        *experiment.notes,
        *([f"Proof and runs disagree. {prediction.remark}"] if prediction and prediction.disagrees else []),
    ]
    notes += [
        "Every run starts at an equilibrium and stays there, which shows no learning."
    ] * result.starts_at_equilibrium
    heading = f"{experiment.learner.name} on {title(game)}"
    return Document(heading, result.verdict, tone(result.verdict), result.headline, sections, notes)


def proved(result: Verification) -> list[Section]:
    prediction = result.prediction
    if prediction is None:
        return []
    from nashcheck.reports.views import stability

    found = prediction.stability
    is_in_reason = found.global_result.verdict == "converges"
    words = [found.reason, found.theorem.statement if found.theorem and not is_in_reason else ""]
    words.append("" if prediction.disagrees else prediction.remark)
    blocks = [joined(" ", filter(None, words)), *stability.update_text(found, found.points[0])]

    def evidence() -> list[Block]:
        return [stability.points_table(found), *stability.global_blocks(found), *stability.figures(found)]

    return [Section("Proved about the flow", blocks), Section("The flow in detail", evidence, in_terminal=False)]


def _basis(result: Verification) -> str:
    if proved := sum(run.basis == "proved" for run in result.runs):
        chance = min(run.chance or 1 for run in result.runs)
        runs = count(proved, "run") + f", with a chance of at least {chance:g} in each" * (chance < 1)
        return f"The verdict is proved for {runs}; --certificate saves the proof for rechecking."
    return "This is observed, not proved."


def _both_gaps(result: Verification) -> list[tuple[str, str]]:
    """The words for each gap that the game has, and its field."""
    if not result.game.has_many_starts:
        return [("", "nash_conv")]
    return [(", from the worst state", "nash_conv"), (", from the start", "start_nash_conv")]


def _measures(result: Verification) -> Table:
    typical, worst, criteria = result.typical, result.worst, result.criteria
    measures = {f"NashConv of the last iterate{words}": name for words, name in _both_gaps(result)}
    measures["NashConv of the time average"] = "average_nash_conv"
    measures["peak in the second half, of what was judged"] = "bound"
    tolerance = f" (tolerance {criteria.tolerance:g})" * (criteria.epsilon is None)
    measures[f"the last iterate's peak, over the payoff scale{tolerance}"] = "tail_peak"
    if worst.joint_gap is not None:
        bounded = "upper bound on the " * criteria.is_bounded
        measures[f"{bounded}gap of the joint play from a {criteria.target_name}"] = "joint_gap"
    if worst.distance is not None:
        measures["distance to the equilibrium set"] = "distance"
    shown = {"median run": typical, "worst run": worst} if len(result.runs) > 1 else {"the run": worst}
    rows = [[label, *(number(getattr(run, name)) for run in shown.values())] for label, name in measures.items()]
    caption = [_WORST] * (len(shown) > 1)
    if criteria.target != "logit":
        told_apart = 1 if result.game.is_one_population else None
        rows.append(["each player's payoff scale", *(numbers(run.scales[:told_apart]) for run in shown.values())])
        caption += [_SCALE] * (worst.tail_peak > 1)
    header = ["", *(f"{name} (seed {run.seed})" for name, run in shown.items())]
    return Table(header, rows, " ".join(caption), name="measures")


def observations(result: Verification, yardsticks: Sequence[Block] = ()) -> list[Block]:
    runs, worst, experiment = result.runs, result.worst, result.experiment
    low, high = result.interval
    outcomes = ", ".join(f"{verdict} {share:.0%}" for verdict, share in result.shares.items())
    chance = f"The chance that a run converges or is near is {low:.0%} to {high:.0%} (95% confidence)."
    spread = f"Outcomes: {outcomes}. {chance} "
    blocks: list[Block] = [
        f"{count(len(runs), 'run')} of {span(experiment, result.steps)}, {setup(experiment)}. "
        f"{spread * (len(runs) > 1)}{_basis(result)}",
        _measures(result),
        *yardsticks,
    ]
    if neglected := result.hardly_visited:
        visits = ([name, whole(fewest)] for name, fewest in neglected.items())
        blocks.append(
            limited(
                ["hardly visited state", "fewest visits in a run"], visits, len(neglected), "hardly_visited", brief=True
            )
        )
    return blocks + form_view(result.game).ending(worst)


def standings(results: Sequence[Verification]) -> list[Block]:
    merged = {name: standing for result in results for name, standing in result.standings.items()}
    gaps = _both_gaps(results[0])
    rows = [
        [name, *map(number, standing.payoffs), *(number(getattr(standing, field)) for _, field in gaps)]
        for name, standing in merged.items()
    ]
    header = ["policy", *results[0].game.players, *(f"NashConv{words}" for words, _ in gaps)]
    caption = "Each player's true payoff. The equilibrium is the one that was found; there may be others."
    return [Table(header, rows, caption, name="standings")] if rows else []


def setup(experiment: Experiment) -> str:
    parameters = "; ".join(f"{name} = {shortened(value)}" for name, value in experiment.parameters.items())
    population = ", one population" * experiment.options.one_population
    if experiment.restart is not None and experiment.game.layout.states:
        every = experiment.restart
        population = f", restarting in a random state every {every} steps" if every else ", no restarts"
        population = ", in episodes" * experiment.resets + population
    return f"{experiment.feedback} feedback{population}" + (f" ({parameters})" if parameters else "")


def figures(result: Verification) -> list[Block]:
    """That of NashConv is the first."""
    runs = (
        f"Lines are the median run (seed {result.typical.seed}), the middle one by its last NashConv, and bands cover "
        f"all {len(result.runs)} runs. "
    )
    caption = (
        f"NashConv in the game's units. {runs * (len(result.runs) > 1)}The verdict rests on the shaded second half. "
        "Values below rounding error are drawn at it, and infinite ones above all others."
    )
    own = form_view(result.game).runs(
        result.median_first, result.worst, result.solution, result.experiment.options.one_population
    )
    return [plot("curves.nash_conv", caption, result), *own]


def _runs_table(result: Verification) -> Table:
    columns = {f"NashConv{words}": name for words, name in _both_gaps(result)}
    columns |= {"of the time average": "average_nash_conv"}
    columns |= {} if result.worst.distance is None else {"distance": "distance"}
    rows = (
        [number(run.seed), run.verdict, run.basis, *(number(getattr(run, name)) for name in columns.values())]
        for run in result.runs
    )
    return limited(["seed", "outcome", "basis", *columns], rows, len(result.runs), "runs")


def data(result: Verification) -> list[Table]:
    """What the plot of NashConv draws, for every run."""
    columns = {"step": "steps"} | {f"NashConv{words}": name for words, name in _both_gaps(result)}
    columns |= {"of the time average": "average_nash_conv"}
    columns |= (
        {} if result.worst.curves.joint_gap is None else {result.criteria.gap_name.removeprefix("the "): "joint_gap"}
    )
    rows = [
        list(map(number, [run.seed, *point]))
        for run in result.runs
        for point in zip(*(getattr(run.curves, name).tolist() for name in columns.values()), strict=True)
    ]
    return [Table(["seed", *columns], rows, name="nash_conv")]


def seeds(result: Verification) -> str:
    seeds = [run.seed for run in result.runs]
    consecutive = len(seeds) > 2 and seeds == list(range(seeds[0], seeds[0] + len(seeds)))
    return f"Seeds: {f'{seeds[0]} to {seeds[-1]}' if consecutive else ', '.join(map(str, seeds))}."


def arguments(result: Verification) -> list[str]:
    options, seeds = result.experiment.options, [run.seed for run in result.runs]
    if result.experiment.is_replay:
        words = ["--trajectory", result.experiment.learner.name]
    else:
        words = learner_arguments(result.experiment.learner.name, options.settings)
        words += ["--steps", str(result.steps)]
        every = seeds == list(range(len(seeds)))
        words += ["--seeds", str(len(seeds))] if every else [word for seed in seeds for word in ("--seed", str(seed))]
    words += ["--feedback", options.feedback] if options.feedback else []
    words += ["--one-population"] * options.one_population
    criteria = result.criteria
    words += ["--target", criteria.target] * (criteria.target != "nash")
    words += ["--gap", criteria.gap] * (criteria.gap != "worst")
    words += [] if criteria.epsilon is None else ["--epsilon", repr(criteria.epsilon)]
    return words + (["--tolerance", repr(criteria.tolerance)] if criteria.chosen else [])


def _run_json(run: Run) -> dict[str, object]:
    hidden, judged = ("tail", "average_tail", "temptations", "evidence", "curves"), run.judged(run.verdict)
    shown = {name: value for name, value in vars(run).items() if name not in hidden}
    shown |= {"trend": run.trend, "bound": judged.bound, "rate": judged.rate, "floor": judged.floor}
    return shown | {"tail_peak": run.tail_peak, "average_peak": run.average_peak}


def json(result: Verification) -> dict[str, Any]:
    prediction, theory = result.prediction, None
    if prediction:
        from nashcheck.reports.views import stability

        theory = {
            **stability.json(prediction.stability),
            "disagrees": prediction.disagrees,
            "remark": prediction.remark,
        }
    return {
        "verdict": result.verdict,
        "basis": result.basis,
        "chance": result.chance,
        "trend": result.trend,
        "bound": result.bound,
        "gap": result.gap,
        "joint_gap_is_bound": result.criteria.is_bounded,
        "learner": result.experiment.learner.name,
        "parameters": result.experiment.parameters,
        "feedback": result.experiment.feedback,
        "transcribed": result.experiment.transcribed,
        "steps": result.steps,
        "tolerance": result.criteria.tolerance,
        "epsilon": result.criteria.epsilon,
        "interrupted": result.interrupted,
        "shares": result.shares,
        "interval": list(result.interval),
        "median_seed": result.typical.seed,
        "worst_seed": result.worst.seed,
        "hardly_visited": result.hardly_visited,
        "proved": theory,
        "from_every_start": result.theorem and result.theorem.target,
        "runs": list(map(_run_json, result.runs)),
        "notes": [*result.game.notes, *result.experiment.notes],
    }
