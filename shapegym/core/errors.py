"""How the library speaks to its user."""

import importlib
import sys
import warnings
from collections.abc import Iterable
from types import ModuleType


class ShapegymError(ValueError):
    """An error that a user can cause. Its message names the cause, the place and the remedy."""


class Unsuited(ShapegymError):
    """Raised in `Agent.setup` with what the agent needs and the task lacks: "two actions"."""


class Notice(UserWarning):
    """Something was done on the user's behalf, such as converting a column's codes."""


def notify(message: str) -> None:
    """Warn at the user's own line, however deep in the library the cause was found."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("shapegym."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, Notice, stacklevel=level)


def listed(items: Iterable[object], most: int = 10) -> str:
    """Some names for a message, which says how many more there are."""
    names = [str(item) for item in items]
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def unknown(kind: str, name: object, valid: Iterable[object]) -> ShapegymError:
    """The error for a name that is not among the valid ones."""
    return ShapegymError(f"Unknown {kind} {name!r}. Choose from: {listed(valid, 60) or 'none'}.")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ShapegymError(
            f"This needs {module.partition('.')[0]}, which comes with the `{extra}` extra. "
            f'In your copy of shapegym, run: pip install ".[{extra}]"'
        ) from error
