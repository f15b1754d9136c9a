"""The commands about games and their equilibria."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

import nashcheck
from nashcheck.cli.options import (
    Discount,
    Export,
    Force,
    GapFrom,
    GivenGame,
    Json,
    Report,
    Settings,
    TimeLimit,
    parse_settings,
)
from nashcheck.cli.output import Output, complain
from nashcheck.cli.status import status
from nashcheck.core.destinations import same_file
from nashcheck.core.errors import InputError

if TYPE_CHECKING:
    from nashcheck.verify.equilibria.gap_function import Gap
    from nashcheck.verify.equilibria.ruling import Refinement


def solve(
    game: GivenGame,
    settings: Settings = None,
    symmetric: Annotated[
        bool, typer.Option("--symmetric", help="List symmetric equilibria, and which are ESS.")
    ] = False,
    one: Annotated[bool, typer.Option("--one", help="Find one equilibrium, in a game of any size.")] = False,
    pure: Annotated[bool, typer.Option("--pure", help="List all pure equilibria, and no others.")] = False,
    exhaustive: Annotated[
        bool, typer.Option("--exhaustive", help="List a constant-sum game's equilibria, however long it takes.")
    ] = False,
    refine: Annotated[
        str | None, typer.Option(metavar="sequential|perfect|proper", help="List only such equilibria.")
    ] = None,
    epsilon: Annotated[
        str | None, typer.Option(metavar="E", help="Find one equilibrium with a proved NashConv of at most E.")
    ] = None,
    leader: Annotated[
        str | None, typer.Option(metavar="PLAYER", help="Who commits first: a name, or a number from 0.")
    ] = None,
    starts: Annotated[
        int, typer.Option(metavar="N", help="Search a stochastic game from this many starting profiles.")
    ] = 1,
    time_limit: TimeLimit = None,
    certificate: Annotated[Path | None, typer.Option(help="Write a file that `recheck` validates.")] = None,
    json: Json = False,
    report: Report = None,
    export: Export = None,
    force: Force = False,
) -> None:
    """Compute the equilibria of a game. Ctrl-C returns those found so far."""
    with Output(json, report, force, [game.name], certificate, export=export) as output:
        loaded = game.load(one_population=symmetric, settings=parse_settings(settings))
        solution = nashcheck.solve(
            loaded,
            symmetric=symmetric,
            one=one,
            pure=pure,
            exhaustive=exhaustive,
            refine=cast("Refinement | None", refine),
            epsilon=epsilon,
            leader=leader,
            starts=starts,
            time_limit=time_limit,
            certificate=certificate,
            force=force,
            progress=status,
        )
        output.finish(solution)


def check(
    game: GivenGame,
    profile: Annotated[
        str,
        typer.Argument(
            metavar="PROFILE", help="A file, '[[1, 0], [1/2, 1/2]]', uniform or a name such as grim-trigger."
        ),
    ],
    gap: GapFrom = "worst",
    settings: Settings = None,
    certificate: Annotated[Path | None, typer.Option(help="Write the proofs of its refinements.")] = None,
    json: Json = False,
    report: Report = None,
    export: Export = None,
    force: Force = False,
) -> None:
    """Say whether a profile is a Nash equilibrium, with each player's best deviation and its exact gain."""
    with Output(json, report, force, [game.name, profile], certificate, export=export) as output:
        loaded = game.load(settings=parse_settings(settings))
        result = nashcheck.check(
            loaded, profile, gap=cast("Gap", gap), certificate=certificate, force=force, progress=status
        )
        output.finish(result)


def exploitability(
    game: GivenGame,
    log: Annotated[str, typer.Argument(metavar="LOG", help="A profile, uniform, or a run: .json(l), .csv or .npz.")],
    start: Annotated[
        list[str] | None, typer.Option(metavar="STATE", help="Where play begins. Repeat it for each policy or run.")
    ] = None,
    axis: Annotated[
        str | None, typer.Option(metavar="steps|seeds", help="What the policies are, if the file does not say.")
    ] = None,
    settings: Settings = None,
    json: Json = False,
    report: Report = None,
    export: Export = None,
    force: Force = False,
) -> None:
    """Give NashConv of a policy, checkpoints or seeds, from the worst state and the start, with a proved error."""
    with Output(json, report, force, [game.name, log], export=export) as output:
        loaded = game.load(settings=parse_settings(settings))
        states = start[0] if start and len(start) == 1 else start or None
        result = nashcheck.exploitability(loaded, log, start=states, axis=axis, progress=status)  # type: ignore[arg-type]
        output.finish(result)


def recheck(
    certificate: Annotated[Path, typer.Argument(metavar="CERTIFICATE", help="A file that --certificate wrote.")],
    json: Json = False,
    report: Report = None,
    export: Export = None,
    force: Force = False,
) -> None:
    """Validate a certificate with the checkers alone."""
    with Output(json, report, force, [certificate], export=export) as output:
        output.finish(nashcheck.recheck(certificate))


def checker() -> None:
    """Print a program that checks a certificate with Python's standard library alone."""
    print(nashcheck.checker(), end="")


def catalogue(json: Json = False, report: Report = None, export: Export = None, force: Force = False) -> None:
    """List the built-in games and learners."""
    with Output(json, report, force, export=export) as output:
        output.finish(nashcheck.list())


def dift(
    events: Annotated[Path, typer.Argument(metavar="EVENTS", help="A table of time, source and target.")],
    entry: Annotated[list[str], typer.Option(metavar="NODE", help="Where the attacker may start; may be repeated.")],
    targets: Annotated[list[str], typer.Option(metavar="NODE,NODE", help="One stage's targets; repeat for each.")],
    out: Annotated[Path, typer.Option(help="The .json file to write.")],
    group: Annotated[list[str] | None, typer.Option(metavar="DIRECTORY", help="Count its files as one node.")] = None,
    discount: Discount = None,
    force: Force = False,
) -> None:
    """Build the DIFT game from a log of system events, and count what pruning leaves."""
    if same_file(events, out):
        raise InputError(f"{out}: the game would replace the events. Give it a name of its own.")
    stages = [[name.strip() for name in listed.split(",")] for listed in targets]
    game = nashcheck.dift_from_events(events, entries=entry, targets=stages, group=group or (), discount=discount)
    nashcheck.save(game, out, force=force)
    print(*game.notes, sep="\n")
    complain(f"Wrote {out}")
