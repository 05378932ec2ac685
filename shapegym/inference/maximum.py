"""Point estimates: maximum likelihood (`mle`) and maximum a posteriori (`map`)."""

import functools

import numpy as np

from shapegym.core.arguments import whole_number
from shapegym.core.columns import Columns
from shapegym.core.errors import ShapegymError
from shapegym.core.maths import Array
from shapegym.core.space import Space
from shapegym.data.steps import Steps
from shapegym.engine.instance import build_agent
from shapegym.engine.likelihood import Likelihood
from shapegym.inference.likelihoods import count_particles, is_noisy, likelihood_for, measure
from shapegym.inference.method import Estimates, Method, Problem, parameter_columns
from shapegym.inference.search.smooth import (
    Maxima,
    Objective,
    maximise,
    maximise_rough,
    spread_points,
)
from shapegym.inference.search.standard_errors import WIDER, standard_errors

SUBJECTS_AT_ONCE = 500
ON_BOUND = 1e-6  # in the unit cube
PROBE = 1e-4  # likewise: the step of the differences behind a standard error
SETTLING = 10  # rounds, on a noisy likelihood


class Cube:
    """The unit cube, stretched over the parameters' ranges so that small rates get their share.

    Without the warp, the narrow ridge of a tiny α with a large β is missed.
    """

    def __init__(self, space: Space, within_priors: bool) -> None:
        ends = [c.support() if within_priors else (c.low, c.high) for c in space.free]
        self.low, self.high = np.reshape(ends, (-1, 2)).T
        for coordinate, low, high in zip(space.free, self.low, self.high, strict=True):
            if not low < high:
                raise ShapegymError(
                    f"The prior of `{coordinate.name}` gives no weight to its bounds. "
                    "Change one of them with make_agent(priors=..., bounds=...)."
                )
        self.warp = np.array([max(coordinate.kind.warp, 1e-6) for coordinate in space.free])
        self.scale = (self.high - self.low) / np.expm1(self.warp)

    def points(self, units: Array) -> Array:
        points = np.empty(units.shape)
        for axis, (low, high) in enumerate(zip(self.low, self.high, strict=True)):
            stretched = np.expm1(units[..., axis] * self.warp[axis]) * self.scale[axis]
            np.minimum(stretched + low, high, out=points[..., axis])
        return points

    def units(self, points: Array) -> Array:
        return np.log1p((points - self.low) / self.scale) / self.warp

    def slopes(self, points: Array) -> Array:
        """How far each parameter moves for a unit of the cube."""
        return (points - self.low + self.scale) * self.warp


def is_smooth(likelihood: Likelihood) -> bool:
    return likelihood.agent.smooth and not likelihood.agent._greedy and not is_noisy(likelihood)


def find_maxima(likelihood: Likelihood, with_priors: bool, effort: int = 1) -> tuple[Maxima, Array]:
    """Each subject's best point, and which of its coordinates lie on a bound."""
    space, steps = likelihood.space, likelihood.steps
    cube, used = Cube(space, with_priors), space.free_used(steps.levels_met)
    everyone = np.arange(len(steps))

    def log_prior(subjects: Array, points: Array) -> Array:
        densities = np.where(used[subjects, None], space.log_priors(points), 0)
        # A density that grows without end at a bound has no maximum there to report.
        return np.nan_to_num(densities, posinf=-np.inf, neginf=-np.inf).sum(axis=-1)

    def objective(likelihood: Likelihood, subjects: Array, units: Array) -> Array:
        points = cube.points(units)
        heights = likelihood(subjects, points)
        return heights + log_prior(subjects, points) if with_priors else heights

    if not len(space):
        units = np.empty((len(steps), 0))
        heights = measure(likelihood, space.natural(units))[0]
        return Maxima(units, heights, np.ones(len(steps), bool)), used
    if is_noisy(likelihood):
        quick, closer = (
            functools.partial(objective, likelihood.with_particles(share, fresh))
            for share, fresh in ((1 / 16, False), (1 / 4, True))
        )
        units = _settle(
            closer, maximise_rough(quick, len(steps), len(space), effort).points, effort
        )
        points = cube.points(units)
        heights = measure(likelihood, space.natural(points))[0]
        heights += log_prior(everyone, points[:, None])[:, 0] if with_priors else 0
        found = Maxima(units, heights, np.isfinite(heights))
    else:
        search = maximise if is_smooth(likelihood) else maximise_rough
        found = search(functools.partial(objective, likelihood), len(steps), len(space), effort)
    on_bound = used & (np.minimum(found.points, 1 - found.points) < ON_BOUND)
    return found._replace(points=cube.points(found.points)), on_bound


def _settle(objective: Objective, units: Array, effort: int) -> Array:
    """The best of many noisy heights is mostly luck. So move to the middle of the best few, in a
    cloud that takes on their shape, again and again (the cross-entropy method)."""
    (n_subjects, dims), size = units.shape, 16 * effort * min(units.shape[1], 8)
    subjects = np.arange(n_subjects)
    clouds = (spread_points(SETTLING * size, dims).reshape(SETTLING, size, dims) - 0.5) * 12**0.5
    spread = np.tile(0.12**2 * np.eye(dims), (n_subjects, 1, 1))
    for cloud in clouds:
        tried = np.clip(units[:, None] + cloud @ np.linalg.cholesky(spread).swapaxes(1, 2), 0, 1)
        order = np.argsort(-objective(subjects, tried), axis=1, kind="stable")
        best = tried[subjects[:, None], order[:, : size // 5]]
        moves = best - units[:, None]
        spread = (spread + moves.swapaxes(1, 2) @ moves / moves.shape[1]) / 2
        units = best.mean(axis=1)
    on_bound = np.minimum(best, 1 - best).min(axis=1) == 0
    return np.where(on_bound & (np.minimum(units, 1 - units) < 0.01), units.round(), units)


def _error_columns(likelihood: Likelihood, found: Maxima) -> Columns:
    """`alpha_se` and so on. A maximum on a bound is no peak, and has none."""
    space, steps = likelihood.space, likelihood.steps
    errors = np.full((len(steps), len(space.names)), np.nan)
    cube, used = Cube(space, False), space.free_used(steps.levels_met)
    units = cube.units(found.points)
    inside = ((np.minimum(units, 1 - units) > WIDER * PROBE) | ~used).all(axis=1)
    peaks = np.flatnonzero(inside & found.converged & np.isfinite(found.heights))
    if len(peaks) and len(space) and is_smooth(likelihood):
        points = found.points[peaks]
        errors[peaks] = standard_errors(
            likelihood, peaks, points, found.heights[peaks], PROBE * cube.slopes(points)
        )
    return parameter_columns(space, errors, "_se")


def _estimate(
    space: Space, steps: Steps, seed: int, with_priors: bool, effort: int, particles: int
) -> Columns:
    likelihood = likelihood_for(space, steps, seed, particles)
    found, on_bound = find_maxima(likelihood, with_priors, effort)
    values, loglik, noise = space.natural(found.points), found.heights, None
    if with_priors or is_noisy(likelihood):
        loglik, noise = measure(likelihood, values)
    n_params = space.free_used(steps.levels_met).sum(axis=1)
    return {
        "loglik": loglik,
        "logpost": found.heights if with_priors else np.full(len(steps), np.nan),
        "aic": 2 * n_params - 2 * loglik,
        "bic": (bic := n_params * np.log(np.maximum(steps.n_trials, 1)) - 2 * loglik),
        "log_evidence": -bic / 2,
        "converged": found.converged & np.isfinite(found.heights),
        "at_bound": on_bound.any(axis=1),
        # Where no point could have made the choices, none is an estimate.
        **parameter_columns(space, np.where(np.isfinite(loglik)[:, None], values, np.nan)),
        **({} if with_priors else _error_columns(likelihood, found)),
        **({"loglik_se": noise} if noise is not None and is_noisy(likelihood) else {}),
    }


def _fit(
    with_priors: bool, problem: Problem, *, effort: int = 1, particles: int | None = None
) -> Estimates:
    """`effort` multiplies the number of points screened and of searches. `particles` is the size
    of the filter for an agent that makes a hidden choice."""
    estimate = functools.partial(
        _estimate,
        seed=problem.seed,
        with_priors=with_priors,
        effort=whole_number("effort", effort, most=16),
        particles=count_particles(particles),
    )
    slow = any(build_agent(space, problem.study.task).n_hidden for space in problem.spaces)
    return Estimates(problem.each_subject(estimate, 4 if slow else SUBJECTS_AT_ONCE))


MLE = Method(functools.partial(_fit, False), "−BIC/2", uses_priors=False)
MAP = Method(functools.partial(_fit, True), "−BIC/2")
