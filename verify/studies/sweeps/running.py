"""The `sweep` command."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path

import joblib
from joblib.externals.loky.process_executor import TerminatedWorkerError

from nashcheck.core.errors import InputError
from nashcheck.core.files import PathLike
from nashcheck.core.numbers import whole_number
from nashcheck.learners.finding import find_learner
from nashcheck.verify.convergence.plan import Plan
from nashcheck.verify.studies.running import Bench
from nashcheck.verify.studies.sweeps.plan import Cell, read_plan
from nashcheck.verify.studies.sweeps.results import (
    CellResult,
    Sweep,
    load_cell,
    read_sweep,
    save_cell,
    save_index,
    save_table,
)

_COLUMNS = ("seed", "verdict", "basis", "bound", "nash_conv", "average_nash_conv", "tail_peak", "distance", "reason")
# Each worker solves a game once, not once for each cell.
_bench = lru_cache(maxsize=32)(Bench)


def sweep(
    plan: PathLike,
    *,
    out: PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Sweep:
    """Runs `verify` on every learner, game and combination of parameters in a TOML file.

    Each cell is saved as it ends, so a second call does only what is missing or failed.

    Parameters
    ----------
    plan
        The TOML file.
    out
        The folder of results; by default, the plan's name with `-results`.
    workers
        How many processes; by default, one for each core.
    scheduler
        The address of a dask cluster.
    progress
        Is told how many cells are done, and of how many.

    Returns
    -------
    Sweep
        It holds if no cell had an error.

    Examples
    --------
    >>> _ = Path("plan.toml").write_text('games = ["chicken"]\\nlearners = ["p-rl"]\\nseeds = 2')
    >>> [row["verdict"] for row in sweep("plan.toml", workers=1).rows]
    ['converges', 'converges']
    """
    title, cells = read_plan(plan)
    folder = Path(out) if out else Path(plan).with_name(f"{Path(plan).stem}-results")
    jobs = -1 if workers is None else whole_number("workers", workers, 1, 10_000)
    save_index(folder, title, [(cell.key, cell.labels) for cell in cells])
    saved = ((cell, load_cell(folder, cell.key)) for cell in cells)
    waiting = {cell.key: cell for cell, result in saved if result is None or result.verdict == "error"}

    def report() -> None:
        if progress:
            progress(len(cells) - len(waiting), len(cells))

    report()
    with _backend(scheduler):
        for key, result in _results(list(waiting.values()), jobs):
            save_cell(folder, key, result)
            del waiting[key]
            report()
    finished = read_sweep(folder)
    save_table(finished)
    return finished


@contextmanager
def _backend(scheduler: str | None) -> Iterator[None]:
    if scheduler is None:
        yield
        return
    try:
        from distributed import Client

        client = Client(scheduler, timeout=10)
    except ImportError:
        raise InputError('a scheduler needs the dask extra. In the checkout, run: pip install ".[dask]"') from None
    except (OSError, ValueError) as error:
        raise InputError(f"no dask scheduler answers at {scheduler} ({error}). Check the address.") from None
    with client, joblib.parallel_config(backend="dask"):
        yield


def _results(cells: Sequence[Cell], jobs: int) -> Iterator[tuple[str, CellResult]]:
    done = set()
    try:
        parallel = joblib.Parallel(jobs, return_as="generator_unordered", batch_size=1)
        for key, result in parallel(map(joblib.delayed(_run), cells)):
            done.add(key)
            yield key, result
    except Exception as error:
        if not isinstance(error, TerminatedWorkerError) and type(error).__name__ != "KilledWorker":
            raise
        # A cell that kills its process takes the pool with it. Halving finds that cell and runs the others.
        rest = [cell for cell in cells if cell.key not in done]
        if len(cells) == 1:
            yield cells[0].key, _failure("the process that ran this cell died")
        else:
            yield from _results(rest[: len(rest) // 2], jobs)
            yield from _results(rest[len(rest) // 2 :], jobs)


def _failure(reason: str) -> CellResult:
    return CellResult(verdict="error", reason=reason, runs=[], version=version("nashcheck"))


def _run(cell: Cell) -> tuple[str, CellResult]:
    try:
        with redirect_stdout(sys.stderr):
            plan = Plan.of(find_learner(cell.learner).prepare(cell.game, cell.options), **cell.judging)
            found = _bench(cell.game).observe(plan)
    except Exception as error:
        return cell.key, _failure(str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}")
    runs = [{name: getattr(run, name) for name in _COLUMNS} for run in found.runs]
    result = CellResult(
        verdict=found.verdict, reason=found.reason, steps=found.steps, runs=runs, version=version("nashcheck")
    )
    return cell.key, result
