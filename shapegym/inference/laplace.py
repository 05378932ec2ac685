"""`laplace`: a Gaussian at each subject's posterior mode, and the evidence that it implies."""

import functools

import numpy as np

from shapegym.core.columns import Columns
from shapegym.core.maths import Array
from shapegym.core.space import Space
from shapegym.data.steps import Steps
from shapegym.inference.linked.links import (
    ByParameter,
    LinkedLikelihood,
    Normals,
    particles_for,
    priors_for,
)
from shapegym.inference.linked.modes import Gaussians, approximate
from shapegym.inference.linked.summaries import fit_columns, interval_ends, summarise_gaussians
from shapegym.inference.method import Estimates, Method, Problem


def gaussian_columns(
    likelihood: LinkedLikelihood, prior: Normals, found: Gaussians, ends: Array
) -> Columns:
    link = likelihood.link
    summary = summarise_gaussians(link, found.mean, found.covariance, ends)
    columns = fit_columns(likelihood, summary)
    log_priors = prior.at(np.s_[:, None]).log_density(found.mean[..., None])
    return columns | {
        "logpost": columns["loglik"] + (log_priors * likelihood.used).sum(axis=1),
        "log_evidence": found.log_evidence,
        "converged": found.converged & (found.log_evidence > -1e99),
        "smoothed": found.smoothed,
    }


def _estimate(
    space: Space, steps: Steps, priors: dict[str, Normals], seed: int, particles: int, ends: Array
) -> Columns:
    likelihood, prior = LinkedLikelihood(space, steps, seed, particles), priors[space.model.label]
    return gaussian_columns(likelihood, prior, approximate(likelihood, prior), ends)


def _fit(
    problem: Problem,
    *,
    prior_mean: ByParameter = None,
    prior_variance: ByParameter = None,
    interval: float = 0.9,
    particles: int | None = None,
) -> Estimates:
    """The prior is normal on the linked scale: by default, with mean 0 and variance 6.25."""
    estimate = functools.partial(
        _estimate,
        priors=priors_for(problem.spaces, prior_mean, prior_variance),
        seed=problem.seed,
        particles=particles_for(problem.study, particles),
        ends=interval_ends(interval),
    )
    return Estimates(problem.each_subject(estimate, problem.subjects_a_job))


LAPLACE = Method(_fit, "Laplace's approximation", uses_priors=False)
