"""The `nashcheck` command. Each subcommand is a thin call of the public function of the same name."""

import sys

import typer

from nashcheck.cli.building import dift
from nashcheck.cli.dynamics import stability, tune
from nashcheck.cli.equilibria import catalogue, check, exploitability, recheck, solve
from nashcheck.cli.learning import verify
from nashcheck.cli.output import complain, reserved_stdout
from nashcheck.cli.testing import audit, falsify, sweep
from nashcheck.core.errors import InputError

app = typer.Typer(
    help="Does this learner really reach a Nash equilibrium? "
    "Exit status: 0 done or holds, 1 does not hold or is undecided, 2 bad input.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (solve, check, exploitability, recheck, verify, stability, tune, falsify, sweep, audit, dift):
    app.command()(command)
app.command("list")(catalogue)


def main() -> None:
    try:
        with reserved_stdout():
            app(prog_name="nashcheck")
    except InputError as error:
        complain(f"error: {error}")
        sys.exit(2)
