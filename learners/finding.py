"""From what a user gives as a learner to a Learner."""

import copy
import hashlib
import importlib.util
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol, TypeAlias

from nashcheck.core.errors import InputError, unknown
from nashcheck.core.files import naming
from nashcheck.core.process_state import ran_users_file
from nashcheck.learners.catalogue import LEARNERS
from nashcheck.learners.classes.learner import ClassLearner
from nashcheck.learners.dynamic import Dynamic
from nashcheck.learners.functions import policy_dynamic
from nashcheck.learners.interface import Learner
from nashcheck.learners.local_modules import IMPORTING, SourceLoader
from nashcheck.learners.rules.flow import Flow


class Symbolic(Protocol):
    """A sympy expression or matrix."""

    free_symbols: Any


LearnerLike: TypeAlias = str | Learner | Callable[..., Any] | Symbolic | Sequence[Symbolic]


def learner_file(name: str) -> Path | None:
    """The file in `file.py:Name`."""
    path = name.rpartition(":")[0]
    if name.endswith(".py"):
        raise InputError(f"{name}: add the name of the class or function, as in {name}:MyLearner.")
    return Path(path) if path.endswith(".py") else None


def _run_file(path: Path, module_name: str) -> ModuleType:
    file = path.resolve()
    loader = SourceLoader(module_name, str(file))
    specification = importlib.util.spec_from_file_location(module_name, file, loader=loader)
    assert specification is not None
    # Dataclasses look their module up while it runs.
    module = sys.modules[module_name] = importlib.util.module_from_spec(specification)
    # So that it can import its neighbours, as when it is run as a script.
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    ran_users_file.set()
    try:
        loader.exec_module(module)
    except BaseException as error:
        del sys.modules[module_name]
        if isinstance(error, KeyboardInterrupt):
            raise
        raise InputError(f"{path} could not be imported. {type(error).__name__}: {error}") from error
    return module


def _module_name(path: Path) -> str:
    with naming(path):
        return f"nashcheck_user_{hashlib.sha256(bytes(path.resolve()) + path.read_bytes()).hexdigest()[:12]}"


def _reloaded(path: Path, module_name: str, name: str) -> Flow:
    """The rule from a new run of its file, which must be as it was."""
    if _module_name(path) != module_name:
        raise InputError(f"{path.name} changed while its rule was being run. Start again.")
    with IMPORTING:
        found = vars(_run_file(path, f"{module_name}_reloaded"))[name.rpartition(":")[2]]
    return (found if isinstance(found, Dynamic) else policy_dynamic(found, name)).flow


def named_object(name: str) -> Any:
    """Runs the user's own Python file in `file.py:Name`, and returns that member."""
    path = learner_file(name)
    if path is None:
        raise InputError(f"{name}: write it as file.py:Name.")
    module_name = _module_name(path)
    with IMPORTING:
        module = sys.modules.get(module_name) or _run_file(path, module_name)
    members, member = vars(module), name.rpartition(":")[2]
    if member not in members:
        raise unknown(f"name in {path}", member, (key for key in members if not key.startswith("_")))
    return members[member]


def find_learner(learner: LearnerLike) -> Learner:
    """A built-in name, a class as in `agents`, a rule as in `dynamic` or `functions`, or `file.py:Name` for those."""
    if isinstance(learner, str) and not learner_file(learner):
        if learner.lower() not in LEARNERS:
            raise unknown("learner", learner, LEARNERS)
        return LEARNERS[learner.lower()]
    found = named_object(learner) if isinstance(learner, str) else learner
    name = learner if isinstance(learner, str) else None
    if not isinstance(found, Learner):
        found = ClassLearner(found, name) if isinstance(found, type) else policy_dynamic(found, name)
    if isinstance(found, Dynamic) and name and (path := learner_file(name)):
        found = copy.copy(found)
        # The commands that results print must find it again.
        vars(found).update(name=name, reloaded=partial(_reloaded, path.resolve(), _module_name(path), name))
    return found
