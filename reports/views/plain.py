"""Any result that has no view of its own: its reason, and its fields."""

from dataclasses import fields
from typing import Any, cast

from nashcheck.core.results import Result
from nashcheck.core.words import phrase
from nashcheck.games.base import Model
from nashcheck.games.formats.json.text import Json, JsonObject
from nashcheck.reports.document import Document, Section, Table
from nashcheck.reports.phrases import jsonable, title

_LONGEST_CELL = 400


def _members(result: Result) -> JsonObject:
    members = {field.name: getattr(result, field.name) for field in fields(cast(Any, result))}
    return {name: jsonable(value) for name, value in members.items() if not isinstance(value, Model)}


def _shown(member: Json) -> str:
    """Only a list or a mapping is cut short, since an export writes those from their values."""
    text = str(member).replace("'", "")
    is_long = len(text) > _LONGEST_CELL and isinstance(member, list | dict)
    return f"{text[:_LONGEST_CELL].rpartition(' ')[0]} …" if is_long else text


def json(result: Result) -> JsonObject:
    game = getattr(result, "game", None)
    return ({"notes": list(game.notes)} if game else {}) | _members(result)


def document(result: Result) -> Document:
    game = getattr(result, "game", None)
    rows = [[name, phrase(getattr(result, name), _shown(member))] for name, member in _members(result).items()]
    return Document(
        type(result).__name__ + (f" of {title(game)}" if game else ""),
        "holds" if result.holds else "not established",
        "good" if result.holds else "open",
        result.reason,
        [Section("Details", [Table(["", "value"], rows)])],
        game.notes if game else (),
    )
