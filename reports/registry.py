"""Finds the view of a result."""

from importlib import import_module
from typing import Any

from nashcheck.reports.document import Document

# A view imports the code behind its result, so it is loaded only when needed: `solve` must not wait for sympy.
_VIEWS = {
    "Game": "game",
    "StochasticGame": "game",
    "Comparison": "comparison",
    "Stability": "stability",
    "Tuning": "tuning",
    "Falsification": "falsification",
    "Sweep": "sweep",
    "Audit": "audit",
    "Catalogue": "catalogue",
    "Solution": "solution",
    "Check": "check",
    "Recheck": "recheck",
    "Verification": "verification",
}


def _view(result: object, function: str) -> Any:
    for kind in type(result).__mro__:
        if kind.__name__ in _VIEWS:
            return getattr(import_module(f"nashcheck.reports.views.{_VIEWS[kind.__name__]}"), function)
    raise TypeError(f"a {type(result).__name__} has no report")


def document_of(result: object) -> Document:
    document: Document = _view(result, "document")(result)
    return document


def to_json(result: object) -> dict[str, Any]:
    """What `--json` prints. Exact numbers are strings that sympy reads."""
    data: dict[str, Any] = _view(result, "json")(result)
    return data
