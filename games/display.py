"""Rich display in notebooks, without the lower layers importing the reports."""

from collections.abc import Callable
from typing import ClassVar


class Displayable:
    """Shows as its report in Jupyter. The top-level package supplies `to_html`."""

    to_html: ClassVar[Callable[[object], str]]

    def _repr_html_(self) -> str:
        return Displayable.to_html(self)
