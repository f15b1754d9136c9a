"""What every result has in common."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

from nashcheck.core.words import joined

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


class Displayable:
    """Shows as its report in Jupyter. The top-level package supplies its names, so no layer imports the reports."""

    _public: ClassVar[Callable[[str], Any]]

    @property
    def estimate(self) -> str:
        """The sentence that says so, if the game's payoffs are averages of samples."""
        return getattr(getattr(self, "game", None), "estimate", "")

    def with_estimate(self, text: str) -> str:
        return text if self.estimate in text else joined(" ", [self.estimate, text])

    def to_html(self) -> str:
        return str(Displayable._public("to_html")(self, whole_page=False))

    _repr_html_ = to_html

    def figures(self) -> "dict[str, Figure]":
        """The report's matplotlib figures by name. See `nashcheck.figures`."""
        return dict(Displayable._public("figures")(self))

    def tables(self) -> "dict[str, DataFrame]":
        """The report's tables as data frames by name. See `nashcheck.tables`."""
        return dict(Displayable._public("tables")(self))


class Result(Displayable):
    """The base of every result, each of which is a frozen dataclass. `to_json` and `report` take any of them.

    `holds` answers the question that was asked, and decides the command's exit status; it is false when undecided.
    `reason` says why, in a sentence or a few. A result holds all that its report shows, so showing it computes nothing.
    Whether it is a field or a property, `reason` opens with any `estimate`.
    """

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if isinstance(own := vars(cls).get("reason"), property):
            setattr(cls, "reason", own.getter(lambda self: self.with_estimate(own.__get__(self))))  # noqa: B010

    def __post_init__(self) -> None:
        if "reason" in vars(self):
            vars(self)["reason"] = self.with_estimate(self.reason)

    if TYPE_CHECKING:
        # A subclass gives each as a field or as a property, which an abstract property here would not allow.

        @property
        def holds(self) -> bool: ...

        @property
        def reason(self) -> str: ...
