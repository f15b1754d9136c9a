"""The `nashcheck` command. Each subcommand is a thin call of the public function of the same name."""

import io
import sys
from collections.abc import Callable

import typer

from nashcheck.cli import dynamics, equilibria, learning, testing
from nashcheck.cli.output import complain
from nashcheck.core.errors import InputError

app = typer.Typer(
    help="Does this learner really reach a Nash equilibrium? "
    "Exit status: 0 done or holds, 1 does not hold or is undecided, 2 bad input.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_COMMANDS: dict[str, Callable[..., None]] = {
    "solve": equilibria.solve,
    "check": equilibria.check,
    "recheck": equilibria.recheck,
    "verify": learning.verify,
    "stability": dynamics.stability,
    "tune": dynamics.tune,
    "falsify": testing.falsify,
    "sweep": testing.sweep,
    "audit": testing.audit,
    "list": equilibria.catalogue,
}
for name, command in _COMMANDS.items():
    app.command(name)(command)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="nashcheck")
    except InputError as error:
        complain(f"error: {error}")
        sys.exit(2)
