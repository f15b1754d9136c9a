"""Finds the view of a result."""

import math
from dataclasses import replace
from importlib import import_module
from types import ModuleType
from typing import Any

from nashcheck.core.numbers import extended_text
from nashcheck.core.results import Displayable, Result
from nashcheck.games.loading import GameLike, load
from nashcheck.reports.anonymity import anonymous
from nashcheck.reports.document import Document, Table

# A view imports the code behind its result, so it is loaded only when needed: `solve` must not wait for sympy.
_VIEWS = {
    "Model": "game",
    "Comparison": "comparison",
    "Stability": "stability",
    "Trajectory": "simulation",
    "Tuning": "tuning",
    "Falsification": "falsification",
    "Proof": "proof",
    "Sweep": "sweep",
    "Audit": "audit",
    "Catalogue": "catalogue",
    "Solution": "solution",
    "Check": "check",
    "ParametricCheck": "parametric_check",
    "Exploitability": "exploitability",
    "Recheck": "recheck",
    "Verification": "verification",
    "Moran": "selection.moran",
    "Ranking": "selection.ranking",
    "Result": "plain",
}


def _with_view(shown: Result | GameLike) -> tuple[Displayable, ModuleType]:
    found = shown if isinstance(shown, Result) else load(shown)
    name = next(_VIEWS[kind.__name__] for kind in type(found).__mro__ if kind.__name__ in _VIEWS)
    return found, import_module(f"nashcheck.reports.views.{name}")


def document_of(result: Result | GameLike, *, with_paths: bool = False) -> Document:
    """Only the terminal shows the paths of this machine."""
    found, view = _with_view(result)
    document: Document = view.document(found)
    if found.estimate:
        notes = [note for note in document.notes if note != found.estimate]
        document = replace(document, summary=found.with_estimate(document.summary), notes=notes)
    source = getattr(getattr(found, "game", found), "source", None)
    return document if with_paths else anonymous(document, [source] if source else [])


def data_of(result: Result | GameLike) -> dict[str, Table]:
    """The tables that are too long for any report, such as the curves behind a plot."""
    found, view = _with_view(result)
    return {table.name: table for table in view.data(found)} if hasattr(view, "data") else {}


def files_of(result: Result | GameLike) -> dict[str, bytes]:
    """What is too long even for a table, by the name of its file."""
    found, view = _with_view(result)
    return view.files(found) if hasattr(view, "files") else {}


def _spelt(data: object) -> Any:
    """JSON has no infinity, and its text is no `Cell`."""
    if isinstance(data, str):
        return str(data)
    if isinstance(data, dict):
        return {key: _spelt(member) for key, member in data.items()}
    if isinstance(data, list | tuple):
        return (list if isinstance(data, list) else tuple)(map(_spelt, data))
    return extended_text(data) if isinstance(data, float) and math.isinf(data) else data


def to_json(result: Result | GameLike) -> dict[str, Any]:
    """What `--json` prints.

    Parameters
    ----------
    result
        Any result, or a game.

    Returns
    -------
    dict
        Plain data for `json.dumps`, with a result's `holds` and `reason`. Exact numbers are strings that sympy reads,
        and so is infinity, `oo`.

    Examples
    --------
    >>> import nashcheck
    >>> to_json(nashcheck.check("chicken", [[1, 0], [1, 0]]))["gaps"]
    ['1', '1']
    """
    found, view = _with_view(result)
    data: dict[str, Any] = _spelt(view.json(found))
    if not isinstance(found, Result):
        return data
    return data | {"holds": found.holds, "reason": str(found.reason)} | ({"estimated": True} if found.estimate else {})
