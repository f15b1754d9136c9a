"""The `nashcheck` command. Each subcommand is a thin call of the public function of the same name."""

import gc
import sys
from collections.abc import Iterable
from pkgutil import resolve_name
from typing import Annotated

import typer

from nashcheck.cli.options import with_game_options
from nashcheck.cli.status import status
from nashcheck.cli.streams import patient_stderr, reserved_stdout
from nashcheck.core.errors import ContradictionError, InputError
from nashcheck.core.interrupts import interrupts
from nashcheck.core.process_state import ran_users_file, single_task

_OBJECTS_BETWEEN_COLLECTIONS = 100_000
# As a shell reports Ctrl-C, and as typer does.
_INTERRUPTED = 130
# By name, so that a command neither loads nor builds the others.
_COMMANDS = {
    "solve": "equilibria:solve",
    "check": "equilibria:check",
    "exploitability": "equilibria:exploitability",
    "recheck": "equilibria:recheck",
    "checker": "equilibria:checker",
    "simulate": "simulation:simulate",
    "verify": "learning:verify",
    "stability": "learning:stability",
    "moran": "selection:moran",
    "tune": "learning:tune",
    "prove": "testing:prove",
    "rank": "selection:rank",
    "falsify": "testing:falsify",
    "sweep": "testing:sweep",
    "audit": "testing:audit",
    "dift": "equilibria:dift",
    "list": "equilibria:catalogue",
}


def _options(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    if version:
        print("nashcheck", resolve_name("importlib.metadata:version")("nashcheck"))


def application(names: Iterable[str] = _COMMANDS) -> typer.Typer:
    app = typer.Typer(
        help="Does this learner really reach a Nash equilibrium? "
        "Exit status: 0 done or holds, 1 does not hold or is undecided, 2 bad input.",
        callback=_options,  # Without one, a lone subcommand would become the command itself.
        invoke_without_command=True,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in names:
        app.command(name)(with_game_options(resolve_name(f"nashcheck.cli.{_COMMANDS[name]}")))
    return app


def main() -> None:
    # Imports make many objects and no garbage, and the collector's passes over them take a tenth of a short command.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    with status.shown(), patient_stderr(), interrupts(sigterm=True):
        try:
            _run()
        except (KeyboardInterrupt, SystemExit) as ending:
            if isinstance(ending, SystemExit) and ending.code != _INTERRUPTED:
                raise
            status.end()
            print("Interrupted. The command did not finish.", file=sys.stderr)
            sys.exit(_INTERRUPTED)
        finally:
            # Collecting at exit takes a sixth of a short command. Only a user's code may leave it a file to flush.
            if not ran_users_file.is_set():
                gc.freeze()


def _run() -> None:
    from nashcheck.cli.output import complain

    app = application(_COMMANDS.keys() & sys.argv[1:2] or _COMMANDS)
    gc.freeze()
    single_task.set(True)
    try:
        with reserved_stdout():
            app(prog_name="nashcheck")
    except (InputError, ContradictionError) as error:
        complain(f"error: {error}")
        sys.exit(2)
