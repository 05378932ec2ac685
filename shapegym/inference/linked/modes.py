"""A Gaussian at each subject's posterior mode, on the linked scale."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from shapegym.core.maths import Array
from shapegym.inference.linked.links import LinkedLikelihood, Normals
from shapegym.inference.linked.matching import Matching, Quadratics, diagonal, times, variances
from shapegym.inference.linked.moments import Bank, stock
from shapegym.inference.search.points import best_apart, spread_points

Height = Callable[[Array, Array], Array]

STEP = 5e-4  # of the finite differences
LENGTHS = np.array([2.0, 1.0, 0.3, 0.05])  # tried at once, as multiples of the Newton step
MAX_STEPS = 100
ROUGH_START = 10.0  # the precision with which a variational fit begins


class Gaussians(NamedTuple):
    """An approximation to each subject's posterior."""

    mean: Array
    covariance: Array
    log_evidence: Array
    converged: Array
    smoothed: Array  # whether the mode had no curvature to trust, so that another fit stands in
    draws: Array  # this and `log_ratios` are a `Bank`, which is empty for a smooth likelihood
    log_ratios: Array

    def quadratics(self, prior: Normals) -> Quadratics:
        return Quadratics.behind(self.mean, np.linalg.inv(self.covariance), prior)


def subjects_at_once(dims: int) -> int:
    """How many subjects' finite differences take a few tens of megabytes."""
    return max(1, min(250, 100_000 // (dims + 1) ** 3))


def approximate(
    likelihood: LinkedLikelihood, prior: Normals, earlier: Gaussians | None = None
) -> Gaussians:
    """Laplace's approximation. It searches afresh, or goes on from fits under an earlier prior.

    A likelihood with steps or noise gets the Gaussian with its posterior's moments instead, and
    a mode on a kink gets the variational one.
    """
    prior, everyone = prior.where(likelihood.used), likelihood.everyone
    height = functools.partial(likelihood.log_joint, prior)
    count, dims = likelihood.used.shape
    no_bank = Bank.blank(count, 0, dims)[:2]
    if not dims:
        none, yes = np.empty((count, 0)), np.ones(count, bool)
        loglik = likelihood(everyone, none)
        return Gaussians(none, diagonal(none), loglik, yes, ~yes, *no_bank)
    if not likelihood.smooth:
        kept = earlier and Bank(earlier.draws, earlier.log_ratios, earlier.converged)
        bank = stock(likelihood, prior, kept)
        moments = bank.moments(prior, likelihood.used)
        return Gaussians(*moments, bank.precise, np.ones(count, bool), *bank[:2])
    if earlier:
        starts = np.stack([prior.mean, earlier.mean], axis=1)
    else:
        starts = _screen(height, prior, min(2 * dims + 1, 10))
    mode, top, converged = _highest(height, starts)

    # At a kink, such as a max() makes, the curvature depends on the step that measures it.
    precision, coarse = (_derivatives(height, everyone, mode, top, s)[1] for s in (STEP, 10 * STEP))
    sizes, other_sizes = (np.maximum(np.linalg.eigvalsh(p), 1e-300) for p in (precision, coarse))
    sound = converged & (sizes[:, 0] > 1e-8)
    sound &= np.abs(np.log(sizes) - np.log(other_sizes)).max(axis=1) < 0.1
    precision[~sound] = ROUGH_START * np.eye(dims)
    evidence = top + (dims * math.log(2 * math.pi) - np.log(sizes).sum(axis=1)) / 2
    found = Gaussians(mode, np.linalg.inv(precision), evidence, sound.copy(), ~sound, *no_bank)
    if len(rest := np.flatnonzero(~sound)):
        matching = Matching(likelihood, rest, found.quadratics(prior).at(rest))
        found.converged[rest], found.log_evidence[rest] = matching.settle(prior), matching.bound
        found.mean[rest], found.covariance[rest] = matching.quadratics.posterior(prior.at(rest))
    return found


def _screen(height: Height, prior: Normals, count: int) -> Array:
    """For each subject, high points that lie apart, within 2 SDs of the prior's mean."""
    n_subjects, dims = prior.mean.shape
    grid = np.vstack([np.full(dims, 0.5), spread_points(min(64 * dims, 512) - 1, dims)])
    points = prior.mean[:, None] + prior.sd[:, None] * (4 * grid - 2)
    chosen = best_apart(grid, height(np.arange(n_subjects), points), count, 0.2)
    return np.take_along_axis(points, chosen[..., None], axis=1)


def _highest(height: Height, starts: Array) -> tuple[Array, Array, Array]:
    """Take damped Newton steps from subjects × starts. Returns the best's point, height and
    convergence."""
    n_subjects, count, dims = starts.shape
    everyone = np.arange(n_subjects)
    owners, points = everyone.repeat(count), starts.reshape(-1, dims).copy()
    heights = height(everyone, starts).ravel()
    promise, active = np.full(len(points), np.inf), np.arange(len(points))
    for _ in range(MAX_STEPS):
        if not len(active):
            break
        gradient, bend = _derivatives(height, owners[active], points[active], heights[active], STEP)
        sizes, directions = np.linalg.eigh(bend)
        slopes = times(directions.mT, gradient)
        # Where the surface is flat or bends upwards, go a fixed distance.
        lengths = slopes / np.maximum(np.maximum(sizes, np.abs(slopes)), 1e-12)
        promise[active] = (slopes * lengths).sum(axis=1)
        tried = points[active, None] + LENGTHS[:, None] * times(directions, lengths)[:, None]
        found = height(owners[active], tried)
        best = (np.arange(len(active)), found.argmax(axis=1))
        rose = found[best] > heights[active]
        points[active[rose]], heights[active[rose]] = tried[best][rose], found[best][rose]
        active = active[rose & (promise[active] > 1e-7)]
        active = active[~_behind_another(active, points, heights, count)]
    chosen = everyone * count + heights.reshape(-1, count).argmax(axis=1)
    return points[chosen], heights[chosen], promise[chosen] < 1e-4


def _behind_another(active: Array, points: Array, heights: Array, count: int) -> Array:
    siblings = (active - active % count)[:, None] + np.arange(count)
    near = np.abs(points[siblings] - points[active, None]).max(axis=2) < 0.1
    return (near & (heights[siblings] > heights[active, None] + 1e-6)).any(axis=1)


def _derivatives(
    height: Height, owners: Array, points: Array, heights: Array, step: float
) -> tuple[Array, Array]:
    """The gradient and minus the Hessian, by central differences."""
    dims = points.shape[1]
    axes, (left, right) = np.eye(dims), np.triu_indices(dims, 1)
    moves = step * np.vstack([axes, axes[left] + axes[right]])
    rises = height(owners, points[:, None] + np.vstack([moves, -moves])) - heights[:, None]
    ahead, behind = np.split(rises, 2, axis=1)
    along = -(ahead + behind) / step**2
    bend = diagonal(along[:, :dims])
    alone = variances(bend)
    cross = (along[:, dims:] - alone[:, left] - alone[:, right]) / 2
    bend[:, left, right] = bend[:, right, left] = cross
    return (ahead - behind)[:, :dims] / (2 * step), bend
