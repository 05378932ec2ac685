"""Find maxima on a smooth surface in the unit cube, for many subjects at once.

Every step handles all unfinished searches as arrays, so Python's cost is shared among them and
nearly all the time goes to the compiled likelihood.
"""

import numpy as np

from shapegym.core.maths import Array
from shapegym.inference.search.newton import Climbs, climb, highest
from shapegym.inference.search.points import Maxima, Objective, screen, spread_points

SCREEN = (1, 24, 48, 128, 256, 384, 512)  # points screened, by the number of parameters
STARTS = (1, 3, 3, 6, 8, 10)
APART = 0.25
NEARBY = (0.01, 0.03, 0.08, 0.03, 0.01, 0.04)  # the reach of each restart around the best point
CLOSE = 3.0  # in log-likelihood


def maximise(objective: Objective, n_subjects: int, dims: int, effort: int = 1) -> Maxima:
    """Screen the cube, climb from the best few points that lie apart, and keep the highest.

    A subject whose surface turns out to be low and rolling, or creased, is searched further.
    """
    subjects = np.arange(n_subjects)
    # Stretched, so that some points lie on the upper faces, where maxima often are.
    grid = np.minimum(spread_points(effort * SCREEN[min(dims, len(SCREEN) - 1)], dims) * 1.1, 1)
    count = effort * STARTS[min(dims, len(STARTS) - 1)]
    starts, tops, heights = screen(objective, subjects, grid, count, APART)
    climbs = climb(objective, subjects, starts, tops, heights.max(axis=1))
    best = highest(climbs)
    if dims == 1:
        return Maxima(*best[:3])

    elsewhere = np.abs(climbs.points - best.points[:, None]).max(axis=2) > 0.1
    rivalled = (elsewhere & (climbs.heights > best.heights[:, None] - CLOSE)).any(axis=1)
    flat = (heights > best.heights[:, None] - CLOSE).mean(axis=1) > 0.1
    rolling = np.flatnonzero(rivalled | flat | (best.points < 0.02).any(axis=1))
    if len(rolling):
        starts, tops = _face_starts(objective, rolling, dims)
        _improve(best, rolling, climb(objective, rolling, starts, tops, best.heights[rolling]))

    # Kinks leave small hills side by side. With two parameters a search will have met one on its
    # way; with more, it often has not.
    creased = np.flatnonzero(best.creased | (dims > 2))
    if len(creased):
        reach = np.resize(NEARBY, len(NEARBY) * effort)[:, None]
        offsets = reach * (spread_points(len(reach), dims) - 0.5)
        starts = np.clip(best.points[creased, None] + offsets, 0, 1)
        tops, to_beat = objective(creased, starts), best.heights[creased]
        _improve(best, creased, climb(objective, creased, starts, tops, to_beat, merge=0.001))
    return Maxima(*best[:3])


def _face_starts(objective: Objective, subjects: Array, dims: int) -> tuple[Array, Array]:
    """The best point of each upper face, and of a layer just inside each lower one.

    A face on which the agent ignores its values (β = 0) is flat, and hides slopes beside it.
    """
    along = np.minimum(spread_points(min(12 * (dims - 1) ** 2, 48), dims - 1) * 1.2, 1)
    layers = np.stack(
        [np.insert(along, axis, depth, axis=1) for axis in range(dims) for depth in (0.01, 1.0)]
    )
    grid = layers.reshape(-1, dims)
    heights = objective(subjects, np.broadcast_to(grid, (len(subjects), *grid.shape)))
    heights = heights.reshape(len(subjects), *layers.shape[:2])
    return layers[np.arange(len(layers)), heights.argmax(axis=2)], heights.max(axis=2)


def _improve(best: Climbs, subjects: Array, climbs: Climbs) -> None:
    found = highest(climbs)
    higher = found.heights > best.heights[subjects] + 1e-9
    for kept, new in zip(best, found, strict=True):
        kept[subjects[higher]] = new[higher]
