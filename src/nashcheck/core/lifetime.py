"""Whether loading compiled code can pay off over later calls."""

from contextvars import ContextVar

# True while the command runs: its process ends after one task, so compiled code must pay off within that task.
single_task = ContextVar("single_task", default=False)
