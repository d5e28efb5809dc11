"""Exit statuses, and failures that end a command with one line."""

import os

DONE, WORK_LEFT, FAILED, INTERRUPTED = 0, 1, 2, 130
TRACEBACK_VARIABLE = "RLLIB_MIGRATE_TRACEBACK"


class Failure(Exception):
    """The message names the cause, for the user to read."""


def cause_of(error: BaseException) -> str:
    return error.strerror if isinstance(error, OSError) and error.strerror else str(error)


def describe(error: Exception) -> str:
    """One line for any error. Raises it again if the user asked for tracebacks."""
    if os.environ.get(TRACEBACK_VARIABLE):
        raise error
    if isinstance(error, Failure):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename}: {cause_of(error)}" if error.filename else cause_of(error)
    if isinstance(error, MemoryError):
        return "out of memory"
    detail = " ".join(f"{type(error).__name__}: {error}".split())[:300]
    return f"a fault in rllib-migrate ({detail}); set {TRACEBACK_VARIABLE}=1 to see where"
