"""JSON whose numbers are kept as written, and its validation against a schema."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any, ClassVar, TypeAlias, TypedDict, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from nashcheck.core import limits
from nashcheck.core.errors import InputError, quoted, unknown
from nashcheck.core.numbers import NUMBER, exact_text
from nashcheck.games.entries import Slot

FORMAT = 1
Json: TypeAlias = "bool | int | float | str | Sequence[Json] | Mapping[str, Json] | None"
JsonObject: TypeAlias = dict[str, Json]
# From the text of a number or a formula, in a game with parameters.
FormulaReader: TypeAlias = Callable[[object], Slot]
_STRING = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?')
_BARE_FRACTION = re.compile(rf"{_STRING.pattern}|(?<![0-9.])(-?[0-9]++/[0-9]++)")


class Schema(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)
    # The versions that are read, if the schema has the key "format".
    formats: ClassVar[tuple[int, ...]] = (FORMAT,)


class _Labels(TypedDict):
    title: str
    comment: str


class Headed(Schema):
    """The keys with which most files of games begin."""

    format: int = FORMAT
    title: str | None = None
    comment: str | None = None

    def labels(self) -> _Labels:
        return {"title": self.title or "", "comment": self.comment or ""}


def heading(version: int, title: str, comment: str) -> JsonObject:
    return {"format": version, "title": title, **({"comment": comment} if comment else {})}


S = TypeVar("S", bound=Schema)


def parse_json(text: str, *, bare_fractions: bool = False) -> Any:
    """Numbers come back as the text that spelt them: nothing is rounded, and `exact` can name a bad one's place."""
    if bare_fractions:
        text = _BARE_FRACTION.sub(lambda match: f'"{match[1]}"' if match[1] else match[0], text)
    if text.count("[") + text.count("{") > limits.JSON_DEPTH and _depth(text) > limits.JSON_DEPTH:
        raise InputError(f"the JSON is nested past the limit of {limits.JSON_DEPTH} levels. Remove the extra brackets.")
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"line {error.lineno}, column {error.colno}: not valid JSON ({error.msg.lower()}). Correct it there."
        ) from None


def _depth(text: str) -> int:
    marks = np.frombuffer(_STRING.sub("", text).encode(errors="replace"), dtype=np.uint8)
    brackets = marks[np.isin(marks, list(b"[]{}"))]
    return int(np.cumsum(np.where(np.isin(brackets, list(b"[{")), 1, -1), dtype=np.int32).max(initial=0))


def _without_repeats(pairs: list[tuple[str, Json]]) -> JsonObject:
    members: JsonObject = {}
    for key, value in pairs:
        if key in members:
            raise InputError(f"the key {quoted(key)} appears twice in one object. Keep one.")
        members[key] = value
    return members


_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, object_pairs_hook=_without_repeats)


def validated(schema: type[S], data: object, place: str = "") -> S:
    prefix = f"{place}: " if place else ""
    if not isinstance(data, dict):
        raise InputError(f"{prefix}expected an object with keys among: {', '.join(schema.model_fields)}.")
    known = list(map(str, schema.formats)) if "format" in data and "format" in schema.model_fields else []
    if known and str(data["format"]).removesuffix(".0") not in known:
        raise InputError(
            f"{prefix}format {quoted(data['format'])} is not known; this release reads format {' or '.join(known)}. "
            "Upgrade nashcheck, or correct the number."
        )
    try:
        return schema.model_validate(data)
    except ValidationError as error:
        for name in data:
            if name not in schema.model_fields:
                raise InputError(f"{prefix}{unknown('key', name, schema.model_fields)}") from None
        first = error.errors()[0]
        key, *indices = first["loc"]
        problem = "this key is missing. Add it" if first["type"] == "missing" else first["msg"].lower()
        problem = problem.replace("valid tuple", "valid list")
        if first["type"] == "value_error":
            problem = str(first["ctx"]["error"]).removesuffix(".")
        raise InputError(f"{prefix}{key}{''.join(f'[{i}]' for i in indices)}: {problem}.") from None


def read_each(place: str, cells: Sequence[object], read: FormulaReader | None) -> Sequence[object]:
    return [read_at(f"{place}[{i}]", cell, read) for i, cell in enumerate(cells)] if read else cells


def read_at(place: str, cell: object, read: FormulaReader | None) -> object:
    """Formulas are `read`, also in nested lists. Numbers stay as written, since their digits tell their rounding."""
    if isinstance(cell, list):
        return read_each(place, cell, read)
    try:
        return read(cell) if read and isinstance(cell, str) and not NUMBER.fullmatch(cell) else cell
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def entry_text(entry: Slot) -> str:
    return exact_text(entry) if isinstance(entry, Fraction) else str(entry)


def number_to_json(number: Slot) -> int | str:
    """A plain integer where every JSON reader keeps it whole, else a string."""
    is_whole = isinstance(number, Fraction) and number.denominator == 1 and abs(number.numerator) < 2**53
    return number.numerator if is_whole else entry_text(number)


def dump_json(data: object, indent: str = "") -> str:
    """JSON with each short list or object on one line."""
    flat = json.dumps(data, ensure_ascii=False, allow_nan=False)
    if len(flat) <= 110 or not isinstance(data, dict | list | tuple):
        return flat
    inner = indent + " "
    if isinstance(data, dict):
        lines = [f"{inner}{json.dumps(key, ensure_ascii=False)}: {dump_json(data[key], inner)}" for key in data]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if not any(isinstance(member, dict | list | tuple) for member in data):
        return flat
    return "[\n" + ",\n".join(inner + dump_json(member, inner) for member in data) + f"\n{indent}]"
