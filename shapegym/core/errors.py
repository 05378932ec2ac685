"""How the library speaks to its user."""

import importlib
import numbers
import sys
import warnings
from collections.abc import Iterable
from types import ModuleType
from typing import Any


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


def unknown(kind: str, name: object, valid: Iterable[object]) -> ShapegymError:
    """The error for a name that is not among the valid ones."""
    options = ", ".join(str(option) for option in valid) or "none"
    return ShapegymError(f"Unknown {kind} {name!r}. Choose from: {options}.")


def whole_number(name: str, value: Any, least: int = 1, most: int = 2**63 - 1) -> int:
    """`value` as an int, or an error that names the argument and its limits."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise ShapegymError(f"`{name}` must be a whole number of at least {least}, not {value!r}.")
    if int(value) > most:
        raise ShapegymError(f"`{name}` is {value:,}, past the limit of {most:,}.")
    return int(value)


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ShapegymError(
            f"This needs {module.partition('.')[0]}, which comes with the `{extra}` extra. "
            f'In your copy of shapegym, run: pip install ".[{extra}]"'
        ) from error
