"""Standard errors of maximum-likelihood estimates, from the inverse Hessian."""

import numpy as np

from shapegym.core.maths import Array
from shapegym.engine.likelihood import Likelihood

WIDER = 4  # a second probe of each axis lies this many times as far
AGREEMENT = 0.1  # between the curvatures that the two find, where the surface is smooth


def standard_errors(
    likelihood: Likelihood, subjects: Array, points: Array, heights: Array, spacing: Array
) -> Array:
    """Subjects × parameters, at maxima inside the bounds, by differences `spacing` apart.

    It is NaN where curvature says nothing: at a kink, on a ridge, and for a parameter that is
    fixed or whose error would be wider than its bounds.
    """
    space, dims = likelihood.space, points.shape[1]
    axes, (left, right) = np.eye(dims), np.triu_indices(dims, 1)
    moves = np.concatenate([axes, WIDER * axes, axes[left] + axes[right]])
    probes = points[:, None] + np.concatenate([moves, -moves]) * spacing[:, None]
    values = space.natural(probes)
    found = likelihood.at_values(subjects, values)
    drops = np.minimum(2 * heights[:, None] - found[:, : len(moves)] - found[:, len(moves) :], 1e6)
    near, far, diagonal = np.split(drops, [dims, 2 * dims], axis=1)

    # A parameter of a level that the subject never meets is left out, by a curvature of its own.
    used = space.free_used(likelihood.steps.levels_met[subjects])
    curvature = np.where(used, near, 1)[:, None] * axes
    cross = (diagonal - near[:, left] - near[:, right]) / 2
    curvature[:, left, right] = curvature[:, right, left] = cross
    bends, directions = np.linalg.eigh(curvature)
    smooth = (np.abs(far / WIDER**2 - near) <= AGREEMENT * near) | ~used
    peaked = smooth.all(axis=1) & (bends[:, 0] > 1e-6 * near.max(axis=1))
    bends[~peaked] = np.nan

    # The delta method, since a simplex's probabilities are not its coordinates.
    slopes = (values[:, :dims] - values[:, len(moves) : len(moves) + dims]) / 2
    variances = ((directions.swapaxes(1, 2) @ slopes) ** 2 / bends[..., None]).sum(axis=1)
    widths = np.zeros(len(space.names))
    widths[space.free_index] = space.high - space.low
    return np.where(variances < widths**2, np.sqrt(variances), np.nan)
