"""Checks of the arguments that users give."""

import numbers
import reprlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from shapegym.core.errors import ShapegymError
from shapegym.core.maths import Array


def one_or_more(given: Any) -> list[Any]:
    """The items of a list or the like. Anything else, text included, is one item."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def whole_number(name: str, value: Any, least: int = 1, most: int = 2**63 - 1) -> int:
    """`value` as an int, or an error that names the argument and its limits."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise ShapegymError(f"`{name}` must be a whole number of at least {least}, not {value!r}.")
    if int(value) > most:
        raise ShapegymError(f"`{name}` is {value:,}, past the limit of {most:,}.")
    return int(value)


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
