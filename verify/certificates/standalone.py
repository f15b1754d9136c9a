"""The package `plain` as one file, for a reader who has nothing but Python."""

import ast
from collections import defaultdict
from importlib.resources import files

from nashcheck.verify.certificates import plain

# Each comes after those that it imports.
_PARTS = (
    "reading",
    "rational",
    "tree",
    "stochastic_bound",
    "enclosure",
    "complete",
    "reduced",
    "sequential",
    "trembling",
    "commitment",
    "laurent",
    "dissipation",
    "membership",
    "claims",
    "command",
)


def checker() -> str:
    """The source of a program that checks a certificate with Python's standard library alone.

    Saved as check.py, it is run by `python -I -S check.py proof.json`, and exits with 0 only if every claim is proved.
    It is the code that `recheck` runs for the claims in rational numbers, and it names any other claim as not checked.

    Returns
    -------
    str
        In ASCII, for Python 3.9 or later.

    Examples
    --------
    >>> "def main(" in checker()
    True
    """
    modules, names, parts = set[str](), defaultdict[str, set[str]](set), []
    for part in _PARTS:
        lines = _source(part).splitlines(keepends=True)
        docstring, *statements = ast.parse("".join(lines)).body
        imports = [node for node in statements if isinstance(node, ast.Import | ast.ImportFrom)]
        for node in imports:
            own = modules if isinstance(node, ast.Import) else names[str(node.module)]
            own.update(alias.name for alias in node.names)
        heading, code = "".join(lines[: docstring.end_lineno]), "".join(lines[imports[-1].end_lineno :])
        parts.append(f"{f'# ==== {part} ':=<120}\n{heading}{code}")
    wanted = [module for module in sorted(names) if not module.startswith(plain.__name__)]
    future, *others = (f"from {module} import {', '.join(sorted(names[module]))}\n" for module in wanted)
    head = [_source("__init__"), "\n", future, "\n", *(f"import {module}\n" for module in sorted(modules)), *others]
    return "\n\n".join(["".join(head), *parts])


def _source(part: str) -> str:
    return files(plain).joinpath(f"{part}.py").read_text(encoding="ascii")
