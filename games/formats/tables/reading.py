"""The choices that reading a table takes, and the words of `--layout` that settle them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from nashcheck.core.errors import InputError, quoted, unknown

# The words of a group exclude each other.
ARRANGEMENTS = ("matrix", "stacked", "side-by-side", "long")
CELLS = ("pairs", "zero-sum", "symmetric")
MARKS = ("decimal-comma", "thousands", "fractions")
HEADER, LABELS, SUMMARIES = ((word, f"no-{word}") for word in ("header", "labels", "summaries"))
FORMULAS = ("expressions", "positive")
_GROUPS = (
    ARRANGEMENTS,
    CELLS,
    MARKS,
    FORMULAS,
    HEADER,
    LABELS,
    SUMMARIES,
    ("round-robin",),
    ("sizes",),
    ("actions=",),
    ("payoffs=",),
)
_NAMED_AT_MOST = 12


class LabelsOrFormulasError(InputError):
    """The table can be read both as numbers with labels and as formulas, so neither is tried further."""


@dataclass
class Reading:
    """`words` are the user's, `implied` are a DataFrame's own, and `notes` collects what the output must say.

    `parse_formula` is set if cells may be formulas. `win_columns` are those that said in words who won.
    `is_seatless` if the agents stand as winner and loser, so that their order is no part of the game.
    """

    words: list[str]
    one_population: bool
    implied: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    parse_formula: Callable[[str], object] | None = None
    win_columns: set[int] = field(default_factory=set)
    is_seatless: bool = False

    @classmethod
    def of(cls, layout: str | None, one_population: bool) -> "Reading":
        if not isinstance(layout, str | None):
            raise InputError(f"layout is {quoted(layout)}. Give its words in one string, such as 'zero-sum,header'.")
        words = [word.strip() for word in (layout or "").split(",") if word.strip()]
        stems, known = ["".join(word.partition("=")[:2]) for word in words], [w for group in _GROUPS for w in group]
        for stem in stems:
            if stem not in known:
                raise unknown("layout", stem, known)
        for group in _GROUPS:
            if len(rivals := [stem for stem in stems if stem in group]) > 1:
                raise InputError(f"the layout has both {rivals[0]} and {rivals[1]}. Keep one.")
        return cls(words, one_population)

    @property
    def options(self) -> tuple[str, ...]:
        """The words, as the command takes them."""
        return ("--layout", ",".join(self.words)) if self.words else ()

    def said(self, group: Iterable[str]) -> str | None:
        return next((word for word in (*self.words, *self.implied) if word in group), None)

    def leave_out(self, texts: Iterable[str]) -> None:
        """Names the cells that are no part of the game."""
        if named := [quoted(text) for text in dict.fromkeys(texts) if text]:
            more = f" and {len(named) - _NAMED_AT_MOST:,} more" * (len(named) > _NAMED_AT_MOST)
            self.notes.append(f"Cells that were not used: {', '.join(named[:_NAMED_AT_MOST])}{more}.")

    def leave_out_columns(self, names: Iterable[str]) -> None:
        if named := ", ".join(names):
            self.notes.append(f"Columns that were not used: {named}.")

    def doubt(self, question: str, answers: dict[str, str]) -> InputError:
        """The refusal that gives, for each answer, the whole layout that settles the question."""
        layouts = {",".join(dict.fromkeys([*self.words, *words.split(",")])): text for words, text in answers.items()}
        advice = ", or ".join(f"--layout {layout} {text}" for layout, text in layouts.items())
        return InputError(f"{question} Give {advice} (in Python, layout= of load).")
