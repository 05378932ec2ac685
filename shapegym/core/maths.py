"""Small functions for agents and tasks, quick both as Python and compiled."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np

Array: TypeAlias = np.ndarray[Any, Any]
Function = TypeVar("Function", bound=Callable[..., Any])


def compiled_as(twin: Any = None, **jit_options: Any) -> Callable[[Function], Function]:
    """Say how a function is compiled: as another that gives the same result, or with options."""

    def mark(function: Function) -> Function:
        vars(function).update(twin=twin, jit_options=jit_options)
        return function

    return mark


def _dot_loop(left: Array, right: Array) -> float:
    total = 0.0
    for index in range(len(left)):
        total += left[index] * right[index]
    return total


@compiled_as(_dot_loop, fastmath={"reassoc", "contract"})
def dot(left: Array, right: Array) -> float:
    """The inner product of two rows."""
    return float(left @ right)


def _blend_loop(row: Array, keep: float, other: Array, weight: float) -> None:
    for index in range(len(row)):
        row[index] = keep * row[index] + weight * other[index]


@compiled_as(_blend_loop)
def blend(row: Array, keep: float, other: Array, weight: float) -> None:
    """Make a row `keep` times itself plus `weight` times another, in place."""
    row[:] = keep * row + weight * other


def best(values: Array) -> float:
    """The largest value in a row."""
    largest = values[0]
    for index in range(1, len(values)):
        largest = max(largest, values[index])
    return largest


def log(x: float) -> float:
    """The natural logarithm, with log(0) = −∞."""
    return math.log(x) if x > 0 else -math.inf


def sigmoid(x: float) -> float:
    """The logistic function, which cannot overflow."""
    small = math.exp(-abs(x))
    return 1 / (1 + small) if x >= 0 else small / (1 + small)
