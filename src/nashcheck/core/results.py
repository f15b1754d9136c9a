"""What every result has in common."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar


class Displayable:
    """Shows as its report in Jupyter. The top-level package supplies `to_html`, so no layer imports the reports."""

    to_html: ClassVar[Callable[[Any], str]]

    def _repr_html_(self) -> str:
        return Displayable.to_html(self)


class Result(Displayable):
    """The base of every result, each of which is a frozen dataclass. `to_json` and `report` take any of them.

    `holds` answers the question that was asked, and decides the command's exit status; it is false when undecided.
    `reason` says why, in a sentence or a few. A result holds all that its report shows, so showing it computes nothing.
    """

    if TYPE_CHECKING:
        # A subclass gives each as a field or as a property, which an abstract property here would not allow.

        @property
        def holds(self) -> bool: ...

        @property
        def reason(self) -> str: ...
