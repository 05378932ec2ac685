"""Checks of the arguments that several tasks take."""

from typing import Any

import numpy as np

from shapegym.core.errors import ShapegymError, whole_number
from shapegym.core.maths import Array
from shapegym.core.task import MAX_TRIALS


def session_length(trials: Any, blocks: Any) -> tuple[int, int]:
    trials = whole_number("trials", trials, most=MAX_TRIALS)
    return trials, whole_number("blocks", blocks, most=MAX_TRIALS // trials)


def number_list(name: str, given: Any, low: float = -np.inf, high: float = np.inf) -> Array:
    """A flat list of finite numbers from `low` to `high`, as an array."""
    try:
        values = np.array(given, float)
    except (TypeError, ValueError):
        values = np.array(np.nan)
    if values.ndim != 1 or not (np.isfinite(values) & (low <= values) & (values <= high)).all():
        within = f" from {low:g} to {high:g}" if np.isfinite([low, high]).all() else ""
        raise ShapegymError(f"`{name}` must be a list of numbers{within}, not {given!r}.")
    return values


def index_list(name: str, given: Any, size: int) -> Array:
    """A flat list of whole numbers from 0 to `size` − 1, as an array."""
    values = number_list(name, given, 0, size - 1)
    if (values % 1).any():
        raise ShapegymError(f"`{name}` must hold whole numbers, not {given!r}.")
    return values.astype(np.int64)
