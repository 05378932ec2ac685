"""Checks of the arguments that several tasks take."""

import reprlib
from typing import Any

import numpy as np

from shapegym.core.errors import ShapegymError, whole_number
from shapegym.core.maths import Array
from shapegym.core.task import MAX_TRIALS


def session_length(trials: Any, blocks: Any) -> tuple[int, int]:
    trials = whole_number("trials", trials, most=MAX_TRIALS)
    return trials, whole_number("blocks", blocks, most=MAX_TRIALS // trials)


def number_list(
    name: str, given: Any, low: float = -np.inf, high: float = np.inf, ndim: int = 1
) -> Array:
    """Finite numbers from `low` to `high`, as an array with `ndim` dimensions."""
    try:
        values = np.array(given, float)
    except (TypeError, ValueError):
        values = np.full(1, np.nan)
    if values.ndim != ndim or not (np.isfinite(values) & (low <= values) & (values <= high)).all():
        kind = ("a number", "a list of numbers", "equally long lists of numbers")[ndim]
        within = f" of at least {low:g}" if np.isfinite(low) else ""
        within = f" from {low:g} to {high:g}" if np.isfinite(high) else within
        raise ShapegymError(f"`{name}` must be {kind}{within}, not {reprlib.repr(given)}.")
    return values


def number(name: str, given: Any, low: float = -np.inf, high: float = np.inf) -> float:
    return float(number_list(name, given, low, high, ndim=0))


def number_range(
    name: str, given: Any, low: float = -np.inf, high: float = np.inf
) -> tuple[float, float]:
    ends = number_list(name, given, low, high).tolist()
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise ShapegymError(f"`{name}` must be two numbers, the lower first, not {given!r}.")
    return ends[0], ends[1]


def index_list(name: str, given: Any, size: int) -> Array:
    """A flat list of whole numbers from 0 to `size` − 1, as an array."""
    values = number_list(name, given, 0, size - 1)
    if (values % 1).any():
        raise ShapegymError(f"`{name}` must hold whole numbers, not {reprlib.repr(given)}.")
    return values.astype(np.int64)
