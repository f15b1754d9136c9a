"""Exact equilibria of games, and verdicts on whether a learner reaches them.

The public names are listed in `__init__.pyi`. Each is imported on first use, which keeps the command quick to start.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
