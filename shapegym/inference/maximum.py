"""Point estimates: maximum likelihood (`mle`) and maximum a posteriori (`map`)."""

import functools

import numpy as np

from shapegym.core.errors import ShapegymError, whole_number
from shapegym.core.maths import Array
from shapegym.core.space import Space
from shapegym.data.steps import Steps
from shapegym.engine.likelihood import Likelihood
from shapegym.inference.likelihoods import likelihood_for
from shapegym.inference.method import Columns, Estimates, Method, Problem, parameter_columns
from shapegym.inference.search import Maxima, maximise, maximise_rough

SUBJECTS_AT_ONCE = 500
ON_BOUND = 1e-6  # in the unit cube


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


def find_maxima(likelihood: Likelihood, with_priors: bool, effort: int = 1) -> tuple[Maxima, Array]:
    """Each subject's best point, and which of its coordinates lie on a bound."""
    space, steps = likelihood.space, likelihood.steps
    cube, used = Cube(space, with_priors), space.used(steps.levels_met)[:, space.free_index]

    def objective(subjects: Array, units: Array) -> Array:
        points = cube.points(units)
        heights = likelihood(subjects, points)
        if with_priors:
            densities = np.where(used[subjects, None], space.log_priors(points), 0)
            # A density that grows without end at a bound has no maximum there to report.
            heights += np.nan_to_num(densities, posinf=-np.inf, neginf=-np.inf).sum(axis=-1)
        return heights

    if not len(space):
        units = np.empty((len(steps), 0))
        heights = objective(np.arange(len(steps)), units[:, None])[:, 0]
        return Maxima(units, heights, np.ones(len(steps), bool)), used
    smooth = likelihood.agent.smooth and not likelihood.agent._greedy
    found = (maximise if smooth else maximise_rough)(objective, len(steps), len(space), effort)
    on_bound = used & (np.minimum(found.points, 1 - found.points) < ON_BOUND)
    return found._replace(points=cube.points(found.points)), on_bound


def _estimate(space: Space, steps: Steps, seed: int, with_priors: bool, effort: int) -> Columns:
    likelihood = likelihood_for(space, steps, seed)
    found, on_bound = find_maxima(likelihood, with_priors, effort)
    loglik = likelihood(np.arange(len(steps)), found.points) if with_priors else found.heights
    n_params = space.used(steps.levels_met)[:, space.free_index].sum(axis=1)
    return {
        "loglik": loglik,
        "logpost": found.heights if with_priors else np.full(len(steps), np.nan),
        "aic": 2 * n_params - 2 * loglik,
        "bic": (bic := n_params * np.log(np.maximum(steps.n_trials, 1)) - 2 * loglik),
        "log_evidence": -bic / 2,
        "converged": found.converged & np.isfinite(found.heights),
        "at_bound": on_bound.any(axis=1),
        **parameter_columns(space, space.natural(found.points)),
    }


def _fit(with_priors: bool, problem: Problem, *, effort: int = 1) -> Estimates:
    """`effort` multiplies the number of points screened and of searches."""
    effort = whole_number("effort", effort, most=16)
    estimate = functools.partial(
        _estimate, seed=problem.seed, with_priors=with_priors, effort=effort
    )
    return Estimates(problem.each_subject(estimate, SUBJECTS_AT_ONCE))


MLE = Method(functools.partial(_fit, False), "−BIC/2", uses_priors=False)
MAP = Method(functools.partial(_fit, True), "−BIC/2")
