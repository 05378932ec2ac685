"""Find each subject's maximum in the unit cube, for many subjects at once.

Every step handles all unfinished searches as arrays, so Python's cost is shared among them and
nearly all the time goes to the compiled likelihood.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from shapegym.core.maths import Array
from shapegym.inference.newton import climb

Objective = Callable[[Array, Array], Array]
"""`objective(subjects, points)` is the height of subject `subjects[i]` at each `points[i, :]`."""


class Maxima(NamedTuple):
    points: Array
    heights: Array
    converged: Array


@functools.cache
def spread_points(count: int, dims: int) -> Array:
    """Points that fill the cube evenly: the additive sequence of the generalised golden ratio."""
    ratio = 2.0
    for _ in range(60):
        ratio = (1 + ratio) ** (1 / (dims + 1))
    return (0.5 + np.arange(1, count + 1)[:, None] / ratio ** np.arange(1, dims + 1)) % 1


def maximise(objective: Objective, n_subjects: int, dims: int, effort: int = 1) -> Maxima:
    """Screen the cube, climb from the best few points that lie apart, and keep the highest."""
    subjects = np.arange(n_subjects)
    # Stretched, so that some points lie on the upper faces, where maxima often are.
    grid = np.minimum(spread_points(effort * SCREEN[min(dims, len(SCREEN) - 1)], dims) * 1.1, 1)
    points = np.broadcast_to(grid, (n_subjects, *grid.shape))
    heights = objective(subjects, points)
    chosen = best_apart(grid, heights, effort * STARTS[min(dims, len(STARTS) - 1)])
    best = _climb_from(objective, subjects, grid[chosen], np.take_along_axis(heights, chosen, 1))

    # A face on which the agent ignores its values (β = 0) is flat, and hides slopes beside it.
    stuck = np.flatnonzero((best.points < 0.02).any(axis=1))
    if len(stuck) and dims > 1:
        beside = _beside_lower_faces(dims)
        heights = objective(stuck, np.broadcast_to(beside, (len(stuck), *beside.shape)))
        chosen = best_apart(beside, heights, 2)
        second = _climb_from(
            objective, stuck, beside[chosen], np.take_along_axis(heights, chosen, 1)
        )
        higher = second.heights > best.heights[stuck] + 1e-9
        for kept, found in zip(best, second, strict=True):
            kept[stuck[higher]] = found[higher]
    return best


SCREEN = (1, 24, 64, 128, 256, 384, 512)  # points screened, by the number of parameters
STARTS = (1, 3, 4, 6, 8, 10)
APART = 0.25


@functools.cache
def _beside_lower_faces(dims: int) -> Array:
    along = np.minimum(spread_points(8 * (dims - 1) ** 2, dims - 1) * 1.1, 1)
    return np.concatenate([np.insert(along, face, 0.01, axis=1) for face in range(dims)])


def best_apart(grid: Array, heights: Array, count: int, apart: float = APART) -> Array:
    """For each row of heights, the indices of the highest points that are not near a higher one."""
    near = np.abs(grid[:, None] - grid).max(axis=2) < apart
    left = np.maximum(heights, -1e300)
    chosen = np.empty((len(heights), count), np.int64)
    for rank in range(count):
        chosen[:, rank] = left.argmax(axis=1)
        left[near[chosen[:, rank]]] = -np.inf
    return chosen


def _climb_from(objective: Objective, subjects: Array, starts: Array, heights: Array) -> Maxima:
    points, heights, converged = climb(objective, subjects, starts, heights)
    highest = (np.arange(len(subjects)), heights.argmax(axis=1))
    return Maxima(points[highest], heights[highest], converged[highest])


def maximise_rough(objective: Objective, n_subjects: int, dims: int, effort: int = 1) -> Maxima:
    """For a surface with steps: screen densely, then close in on the best few with point clouds."""
    subjects = np.arange(n_subjects)
    grid = np.clip(spread_points(effort * 512 * min(dims, 3), dims) * 1.06 - 0.03, 0, 1)
    heights = objective(subjects, np.broadcast_to(grid, (n_subjects, *grid.shape)))
    chosen = np.argsort(-heights, axis=1, kind="stable")[:, : 8 * effort]
    points, heights = grid[chosen], np.take_along_axis(heights, chosen, 1)
    rounds, size = 14, 16 * min(dims, 4)
    clouds = spread_points(rounds * size, dims).reshape(rounds, size, dims) * 2 - 1
    for index, cloud in enumerate(clouds):
        if index in (4, 8):
            kept = np.argsort(-heights, axis=1, kind="stable")[:, : heights.shape[1] // 2]
            points, heights = points[subjects[:, None], kept], heights[subjects[:, None], kept]
        radius = 2 * len(grid) ** (-1 / dims) * 0.6**index
        tried = np.clip(points[:, :, None] + radius * cloud, 0, 1)
        found = objective(subjects, tried.reshape(n_subjects, -1, dims)).reshape(tried.shape[:3])
        top = np.take_along_axis(tried, found.argmax(axis=2)[..., None, None], 2)[:, :, 0]
        higher = found.max(axis=2) > heights
        points, heights = (
            np.where(higher[..., None], top, points),
            np.maximum(found.max(2), heights),
        )
    highest = (subjects, heights.argmax(axis=1))
    return Maxima(points[highest], heights[highest], np.isfinite(heights[highest]))
