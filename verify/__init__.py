"""Solvers, checkers and judges of learners.

`nashcheck.verify` names this package and also the function behind the `verify` command, so the package can be called.
Its documentation is that of `nashcheck.verify.convergence.verification.verify`.
"""

import sys
from types import ModuleType
from typing import Any


class _CallablePackage(ModuleType):
    def __call__(self, *arguments: Any, **options: Any) -> Any:
        from nashcheck.verify.convergence.verification import verify

        return verify(*arguments, **options)


sys.modules[__name__].__class__ = _CallablePackage
