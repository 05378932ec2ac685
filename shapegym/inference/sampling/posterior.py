"""A weighted sample of one subject's parameters, as the columns of a table of fits."""

import numbers

import numpy as np

from shapegym.core.errors import ShapegymError
from shapegym.core.maths import Array
from shapegym.core.space import Space

SUFFIXES = ("", "_sd", "_lower", "_upper")


def check_interval(interval: float) -> float:
    if not (isinstance(interval, numbers.Real) and 0 < interval < 1):
        raise ShapegymError(f"`interval` must lie between 0 and 1, like 0.9, not {interval!r}.")
    return float(interval)


def check_suffixes(space: Space) -> None:
    """Refuse a parameter that has the name of another's column."""
    for name in {name + suffix for name in space.names for suffix in SUFFIXES[1:]}:
        if name in space.names:
            raise ShapegymError(
                f"{space.model.label}'s parameter `{name}` has the name of another's interval or "
                "SD. Rename it, or the level that it is named after."
            )


def describe(space: Space, values: Array, weights: Array, interval: float) -> dict[str, float]:
    """Each parameter's mean, SD and central interval. With no draws, they are empty."""
    check_suffixes(space)
    found = np.full((len(SUFFIXES), len(space.names)), np.nan)
    if len(weights):
        weights = weights / weights.sum()
        found[0] = [space.fixed.get(name, np.nan) for name in space.names]
        for index in space.free_index:
            column = values[:, index]
            mean, order = weights @ column, column.argsort()
            reached = np.cumsum(weights[order]) - weights[order] / 2
            ends = np.interp([(1 - interval) / 2, (1 + interval) / 2], reached, column[order])
            found[:, index] = mean, np.sqrt(weights @ (column - mean) ** 2), *ends
    return {
        name + suffix: found[row, index]
        for row, suffix in enumerate(SUFFIXES)
        for index, name in enumerate(space.names)
    }
