"""The commands that try learners on many games."""

from pathlib import Path
from typing import Annotated, Any

import typer

import nashcheck
from nashcheck.cli.options import (
    Export,
    Feedback,
    Force,
    Json,
    OneLearner,
    OnePopulation,
    Report,
    Settings,
    Tolerance,
    parse_settings,
)
from nashcheck.cli.output import Output
from nashcheck.cli.status import status
from nashcheck.core.destinations import check_folder, same_file
from nashcheck.core.errors import InputError


def prove(
    learner: OneLearner,
    games: Annotated[
        str,
        typer.Option(metavar="CLASS", help="monotone, zero-sum, potential, strongly-monotone:M or hypomonotone:M."),
    ],
    flow: Annotated[bool, typer.Option("--flow", help="Treat the flow, in place of the update.")] = False,
    lipschitz: Annotated[str, typer.Option(metavar="L", help="How fast payoffs may change with the profile.")] = "1",
    settings: Settings = None,
    target: Annotated[str, typer.Option(metavar="nash|logit", help="What the learner is to reach.")] = "nash",
    certificate: Annotated[Path | None, typer.Option(help="Write the proof here, for recheck.")] = None,
    json: Json = False,
    report: Report = None,
    export: Export = None,
    force: Force = False,
) -> None:
    """Prove that a learner converges in every game of a class, or find a game that refutes it, which is saved here."""
    from nashcheck.games.formats.json.game import counterexample_name

    with Output(json, report, force, [learner], certificate, export=export) as output:
        result = nashcheck.prove(
            learner, games, flow=flow, lipschitz=lipschitz, settings=parse_settings(settings), target=target,
            certificate=certificate, force=force, progress=status,
        )  # fmt: skip
        if game := result.counterexample:
            with output.saving(name := counterexample_name(game)):
                nashcheck.save(game, name, force=force)
        if certificate and not result.claims:
            output.notes.append(f"Nothing was proved or refuted, so {certificate} was not written.")
        output.finish(result)


def falsify(
    learner: OneLearner,
    games: Annotated[
        str | None, typer.Option(metavar="CLASS", help="Such as zero-sum. Default: the class that the learner claims.")
    ] = None,
    outcome: Annotated[str | None, typer.Option(help="nash, average, logit, coarse or correlated.")] = None,
    properties: Annotated[list[str] | None, typer.Option("--property", help="Test only this property.")] = None,
    settings: Settings = None,
    feedback: Feedback = None,
    one_population: OnePopulation = False,
    steps: Annotated[float | None, typer.Option(metavar="N", help="Steps in each run of the search.")] = None,
    tolerance: Tolerance = None,
    examples: Annotated[int, typer.Option(metavar="N", help="Games to try for each property.")] = 30,
    seed: Annotated[int, typer.Option(metavar="N", help="Seeds the search for games.")] = 0,
    json: Json = False,
    report: Report = None,
    export: Export = None,
    force: Force = False,
) -> None:
    """Search for the smallest game on which a learner fails. That game and a report on it are saved here."""
    options: dict[str, Any] = {"settings": parse_settings(settings), "feedback": feedback, "steps": steps}
    options |= {"one_population": one_population, "tolerance": tolerance, "examples": examples, "seed": seed}
    options |= {"properties": properties} if properties else {}
    check_folder(Path.cwd())
    with Output(json, report, force, [learner], export=export) as output:
        result = nashcheck.falsify(learner, games, outcome=outcome, progress=status, **options)
        for example in (found.counterexample for found in result.properties if found.counterexample):
            with output.saving(example.name):
                nashcheck.save(example.game, example.name, force=force)
            output.report_path = output.report_path or Path(example.name).with_suffix(".html")
        output.finish(result)


def sweep(
    plan: Annotated[Path, typer.Argument(metavar="PLAN", help="A TOML file of games, learners and parameters.")],
    out: Annotated[Path | None, typer.Option(metavar="FOLDER", help="For the results. Default: PLAN-results.")] = None,
    workers: Annotated[int | None, typer.Option(metavar="N", help="Processes. Default: one for each core.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this dask cluster.")] = None,
    reuse: Annotated[
        bool, typer.Option("--reuse", help="Reuse saved results even if the learner reads files, which are unchanged.")
    ] = False,
    json: Json = False,
    report: Report = None,
    export: Export = None,
    force: Force = False,
) -> None:
    """Verify every learner on every game with every combination of parameters. Run it again to resume."""
    # Imported here, since they load numba.
    from nashcheck.verify.commands.sweeps.folder import REPORT
    from nashcheck.verify.commands.sweeps.running import results_folder

    folder = results_folder(plan, out)
    if report and same_file(report, folder):
        raise InputError(f"{report}: the report would replace the sweep's folder. Give each a name of its own.")
    usual = folder / REPORT
    with Output(json, report or (usual if folder.is_dir() else None), force, [plan], export=export) as output:
        output.report_path = report or usual
        result = nashcheck.sweep(
            plan, out=out, workers=workers, scheduler=scheduler, reuse=reuse, force=force, progress=_show_cells
        )
        output.finish(result)


def _show_cells(done: int, total: int) -> None:
    status(f"{done} of {total} cells")


def audit(
    full: Annotated[bool, typer.Option("--full", help="Use the papers' full run lengths.")] = False,
    ransomware: Annotated[Path | None, typer.Option(help="The RL-ARNE authors' Ransomeware_Data.mat.")] = None,
    paper: Annotated[list[str] | None, typer.Option(metavar="FILE.py:NAME", help="Audit your own Paper.")] = None,
    json: Json = False,
    report: Report = None,
    export: Export = None,
    force: Force = False,
) -> None:
    """Test every claim of the heavy-anchor thesis and of the RL-ARNE paper."""
    with Output(json, report, force, [ransomware, *(paper or ())], export=export) as output:
        result = nashcheck.audit(paper or (), full=full, ransomware=ransomware, progress=status)
        output.finish(result)
