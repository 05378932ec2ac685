"""Projected Newton steps on finite differences, within the unit cube, for many searches at once."""

from collections.abc import Callable

import numpy as np

from shapegym.core.maths import Array

STEP = 1e-5  # of the finite differences
LENGTHS = np.array([2.5, 1.0, 0.4, 0.1])  # tried at once, as multiples of the Newton step
TOLERANCE = 1e-6  # a search ends when it can gain no more than this
MAX_STEPS = 100


def climb(
    objective: Callable[[Array, Array], Array], subjects: Array, starts: Array, heights: Array
) -> tuple[Array, Array, Array]:
    """Climb from subjects × starts. Returns each search's point, height and convergence."""
    shape, dims = heights.shape, starts.shape[-1]
    points, heights = starts.reshape(-1, dims).copy(), heights.flatten()
    owners = np.repeat(subjects, shape[1])
    radius = np.full(len(points), 0.2)
    converged = np.zeros(len(points), bool)
    active = np.flatnonzero(np.isfinite(heights))
    for _ in range(MAX_STEPS):
        if not len(active):
            break
        here, height = points[active], heights[active]
        gradient, curvature = _derivatives(objective, owners[active], here, height)
        step, promise = _newton_step(here, gradient, curvature, radius[active])
        hopeful = promise > TOLERANCE
        converged[active[~hopeful]] = True
        active, here, height, step = (each[hopeful] for each in (active, here, height, step))

        tried = np.clip(here[:, None] + LENGTHS[:, None] * step[:, None], 0, 1)
        found = objective(owners[active], tried)
        best = (np.arange(len(active)), found.argmax(axis=1))
        gain = found[best] - height
        rose = gain > 0
        points[active[rose]], heights[active[rose]] = tried[best][rose], found[best][rose]
        length = np.abs(step).max(axis=1)
        radius[active] = np.where(
            rose, np.clip(2 * length * LENGTHS[best[1]], 0.02, 0.4), length / 30
        )

        # Nothing higher lies even very near: a maximum at a kink, or at the limit of rounding.
        stalled = (radius[active] < 1e-7) | (rose & (gain < TOLERANCE / 100))
        converged[active[stalled]] = True
        active = active[~(stalled | _overtaken(active, points, heights, shape[1]))]
    return points.reshape(*shape, dims), heights.reshape(shape), converged.reshape(shape)


def _derivatives(
    objective: Callable[[Array, Array], Array], owners: Array, points: Array, heights: Array
) -> tuple[Array, Array]:
    """The gradient and minus the Hessian, from points that all lie inside the cube."""
    count, dims = points.shape
    near = np.where(points > 1 - 2 * STEP, -STEP, STEP)
    far = np.where((points < STEP) | (points > 1 - 2 * STEP), 2 * near, -near)
    axes, (left, right) = np.arange(dims), np.triu_indices(dims, 1)
    pairs = 2 * dims + np.arange(len(left))
    probes = np.repeat(points[:, None], 2 * dims + len(left), axis=1)
    probes[:, axes, axes] += near
    probes[:, dims + axes, axes] += far
    probes[:, pairs, left] += near[:, left]
    probes[:, pairs, right] += near[:, right]
    rises = np.maximum(objective(owners, probes) - heights[:, None], -1e6)

    slope_near, slope_far = rises[:, :dims] / near, rises[:, dims : 2 * dims] / far
    bend = (slope_far - slope_near) / (near - far)
    curvature = np.empty((count, dims, dims))
    curvature[:, axes, axes] = 2 * bend
    cross = (rises[:, left] + rises[:, right] - rises[:, 2 * dims :]) / (
        near[:, left] * near[:, right]
    )
    curvature[:, left, right] = curvature[:, right, left] = cross
    return slope_near + bend * near, curvature


def _newton_step(
    points: Array, gradient: Array, curvature: Array, radius: Array
) -> tuple[Array, Array]:
    """A step uphill that leaves alone the coordinates pressed against a face, and its promise."""
    at_low, at_high = points <= 0, points >= 1
    free = ~((at_low & (gradient <= 0)) | (at_high & (gradient >= 0)))
    step, promise = _free_step(gradient, curvature, free, radius)
    # The step may leave the cube where the gradient does not. Then it must run along the face.
    leaving = free & ((at_low & (step < 0)) | (at_high & (step > 0)))
    again = np.flatnonzero(leaving.any(axis=1))
    if len(again):
        along = (free & ~leaving)[again]
        step[again] = _free_step(gradient[again], curvature[again], along, radius[again])[0]
    return step, promise


def _free_step(
    gradient: Array, curvature: Array, free: Array, radius: Array
) -> tuple[Array, Array]:
    bends, directions = np.linalg.eigh(curvature * (free[:, :, None] & free[:, None, :]))
    slopes = np.einsum("nij,ni->nj", directions, gradient * free)
    # Where the surface is flat or bends upwards, go as far as the radius allows.
    lengths = slopes / np.maximum(np.maximum(bends, np.abs(slopes) / radius[:, None]), 1e-12)
    step = np.einsum("nij,nj->ni", directions, lengths) * free
    return step, (slopes * lengths).sum(axis=1)


def _overtaken(active: Array, points: Array, heights: Array, n_starts: int) -> Array:
    """Which searches have come near a higher one of the same subject, and so would end alike."""
    siblings = (active - active % n_starts)[:, None] + np.arange(n_starts)
    near = np.abs(points[siblings] - points[active, None]).max(axis=2) < 0.05
    own = heights[active, None]
    ahead = (heights[siblings] > own) | ((heights[siblings] == own) & (siblings < active[:, None]))
    return (near & ahead).any(axis=1)
