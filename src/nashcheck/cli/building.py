"""The command that builds a game."""

from pathlib import Path
from typing import Annotated

import typer

import nashcheck
from nashcheck.cli.options import Discount, Force
from nashcheck.cli.output import complain
from nashcheck.core.destinations import same_file
from nashcheck.core.errors import InputError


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
