"""Exact equilibria of games, and verdicts on whether a learner reaches them.

The public names are listed in `__init__.pyi`. Each is imported on first use, which keeps the command quick to start.
"""

import lazy_loader

from nashcheck import verify
from nashcheck.games.display import Displayable

__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
# A star import must not hide the built-in `list`.
__all__ = ["verify"]
__all__ += [name for name in _names if name not in ("list", "verify")]


def _notebook_html(result: object) -> str:
    from nashcheck.reports import to_html

    return to_html(result, whole_page=False)


Displayable.to_html = _notebook_html
