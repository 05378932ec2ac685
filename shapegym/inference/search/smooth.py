"""Find each subject's maximum in the unit cube, for many subjects at once.

Every step handles all unfinished searches as arrays, so Python's cost is shared among them and
nearly all the time goes to the compiled likelihood.
"""

import functools
from typing import NamedTuple

import numpy as np

from shapegym.core.maths import Array
from shapegym.inference.search.newton import Climbs, Objective, climb

SCREEN = (1, 24, 48, 128, 256, 384, 512)  # points screened, by the number of parameters
STARTS = (1, 3, 3, 6, 8, 10)
APART = 0.25
NEARBY = (0.01, 0.03, 0.08, 0.03, 0.01, 0.04)  # the reach of each restart around the best point
CLOSE = 3.0  # in log-likelihood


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
    """Screen the cube, climb from the best few points that lie apart, and keep the highest.

    A subject whose surface turns out to be low and rolling, or creased, is searched further.
    """
    subjects = np.arange(n_subjects)
    # Stretched, so that some points lie on the upper faces, where maxima often are.
    grid = np.minimum(spread_points(effort * SCREEN[min(dims, len(SCREEN) - 1)], dims) * 1.1, 1)
    heights = objective(subjects, np.broadcast_to(grid, (n_subjects, *grid.shape)))
    chosen = best_apart(grid, heights, effort * STARTS[min(dims, len(STARTS) - 1)])
    starts = grid[chosen], np.take_along_axis(heights, chosen, 1)
    climbs = climb(objective, subjects, *starts, heights.max(axis=1))
    best = _highest(climbs)
    if dims == 1:
        return Maxima(*best[:3])

    elsewhere = np.abs(climbs.points - best.points[:, None]).max(axis=2) > 0.1
    rivalled = (elsewhere & (climbs.heights > best.heights[:, None] - CLOSE)).any(axis=1)
    flat = (heights > best.heights[:, None] - CLOSE).mean(axis=1) > 0.1
    rolling = np.flatnonzero(rivalled | flat | (best.points < 0.02).any(axis=1))
    if len(rolling):
        _improve(
            best,
            rolling,
            climb(
                objective, rolling, *_face_starts(objective, rolling, dims), best.heights[rolling]
            ),
        )
    # Kinks leave small hills side by side. With two parameters a search will have met one on its
    # way; with more, it often has not.
    creased = np.flatnonzero(best.creased | (dims > 2))
    if len(creased):
        reach = np.resize(NEARBY, len(NEARBY) * effort)[:, None]
        starts = np.clip(
            best.points[creased, None] + reach * (spread_points(len(reach), dims) - 0.5), 0, 1
        )
        heights = objective(creased, starts)
        _improve(
            best, creased, climb(objective, creased, starts, heights, best.heights[creased], 0.001)
        )
    return Maxima(*best[:3])


def _face_starts(objective: Objective, subjects: Array, dims: int) -> tuple[Array, Array]:
    """The best point of each upper face, and of a layer just inside each lower one.

    A face on which the agent ignores its values (β = 0) is flat, and hides slopes beside it.
    """
    along = np.minimum(spread_points(min(12 * (dims - 1) ** 2, 48), dims - 1) * 1.2, 1)
    layers = np.stack(
        [np.insert(along, axis, depth, axis=1) for axis in range(dims) for depth in (0.01, 1.0)]
    )
    heights = objective(
        subjects,
        np.broadcast_to(layers, (len(subjects), *layers.shape)).reshape(len(subjects), -1, dims),
    )
    heights = heights.reshape(len(subjects), *layers.shape[:2])
    return layers[np.arange(len(layers)), heights.argmax(axis=2)], heights.max(axis=2)


def _highest(climbs: Climbs) -> Climbs:
    highest = (np.arange(len(climbs.heights)), climbs.heights.argmax(axis=1))
    return Climbs(*(each[highest] for each in climbs))


def _improve(best: Climbs, subjects: Array, climbs: Climbs) -> None:
    found = _highest(climbs)
    higher = found.heights > best.heights[subjects] + 1e-9
    for kept, new in zip(best, found, strict=True):
        kept[subjects[higher]] = new[higher]


def best_apart(grid: Array, heights: Array, count: int, apart: float = APART) -> Array:
    """For each row of heights, the indices of the highest points that are not near a higher one."""
    left = np.maximum(heights, -1e300)
    chosen = np.empty((len(heights), count), np.int64)
    for rank in range(count):
        chosen[:, rank] = left.argmax(axis=1)
        near = np.ones(left.shape, bool)
        for axis in grid.T:
            near &= np.abs(axis - axis[chosen[:, rank], None]) < apart
        left[near] = -np.inf
    return chosen


def maximise_rough(objective: Objective, n_subjects: int, dims: int, effort: int = 1) -> Maxima:
    """For a surface with steps: screen densely, then close in on the best few with point clouds."""
    subjects = np.arange(n_subjects)
    grid = np.clip(spread_points(effort * 768 * min(dims, 3), dims) * 1.06 - 0.03, 0, 1)
    grid[::2] = np.sin(grid[::2] * np.pi / 2) ** 2  # steps crowd together near the faces
    heights = objective(subjects, np.broadcast_to(grid, (n_subjects, *grid.shape)))
    chosen = best_apart(grid, heights, 12 * effort, 2 * len(grid) ** (-1 / dims))
    points, heights = grid[chosen], np.take_along_axis(heights, chosen, 1)
    rounds, size = 18, 8 * min(dims, 4)
    clouds = spread_points(rounds * size, dims).reshape(rounds, size, dims) * 2 - 1
    for index, cloud in enumerate(clouds):
        if index in (2, 4, 8):
            kept = np.argsort(-heights, axis=1, kind="stable")[:, : heights.shape[1] // 2]
            points, heights = points[subjects[:, None], kept], heights[subjects[:, None], kept]
        radius = 2 * len(grid) ** (-1 / dims) * 0.65**index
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
