"""`vi`: variational inference, whose draws are then corrected by importance sampling."""

import functools
from typing import Any

import numpy as np

from shapegym.core.arguments import whole_number
from shapegym.inference.hierarchy.group_model import GroupModel, Groups
from shapegym.inference.hierarchy.sampled import EVIDENCE, Drawn, fit_by_draws
from shapegym.inference.hierarchy.variational import approximate_all
from shapegym.inference.linked.links import LinkedLikelihood, Normals
from shapegym.inference.linked.matching import times
from shapegym.inference.method import Estimates, Method, Problem


def _draw(
    count: int,
    likelihood: LinkedLikelihood,
    prior: Normals,
    model: GroupModel | None,
    rng: np.random.Generator,
) -> Drawn:
    found = approximate_all(likelihood, prior, model)
    mean, covariance = found.quadratics.posterior(found.prior)
    noise = rng.standard_normal((len(mean), count, mean.shape[1]))
    linked, groups = mean[:, None] + noise @ np.linalg.cholesky(covariance).mT, None
    density = None
    if model and found.group:
        drawn, density = found.group.draw(count, rng)
        shift = model.priors(drawn).mean - found.prior.mean[:, None]
        linked += times(covariance[:, None], shift / found.prior.sd[:, None] ** 2)
        groups = Groups(drawn.effects[None], drawn.spreads[None])
    return Drawn(linked.swapaxes(0, 1)[None], groups, found.converged, {}, density)


def _fit(problem: Problem, *, draws: int = 2000, **shared: Any) -> Estimates:
    """Summaries come from so many `draws`."""
    draws = whole_number("draws", draws, least=100)
    return fit_by_draws(problem, functools.partial(_draw, draws), draws, **shared)


VI = Method(_fit, EVIDENCE[True], uses_priors=False, passes_on=fit_by_draws)
