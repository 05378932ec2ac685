"""Each subject's likelihood with its own parameters integrated out, by importance sampling."""

import math

import numpy as np
from scipy import special

from shapegym.core.maths import Array
from shapegym.inference.hierarchy.group_model import GroupModel, Groups
from shapegym.inference.likelihoods import is_noisy
from shapegym.inference.linked.links import LinkedLikelihood, Normals
from shapegym.inference.sampling.importance import Effort, sample_posterior
from shapegym.inference.sampling.proposal import resample

PRECISION, NOISY_PRECISION = 0.03, 0.15
KEPT = 256  # of a subject's draws for each coordinate, weighed anew for each draw of the group
WIDER = 1.7  # than the usual group: the draws must cover the unusual ones too, which weigh most
PRIORS_AT_ONCE = 128  # so that their weights stay in the CPU's cache
NARROWEST = 0.4  # of the usual spread


def evidence_under(
    likelihood: LinkedLikelihood,
    subject: int,
    prior: Normals,
    rng: np.random.Generator,
    kept: int = 1,
) -> tuple[float, Array, bool]:
    """One subject's log evidence under a prior, draws of the coordinates that it uses, and
    whether the evidence is precise."""
    used = likelihood.used[subject]
    mean, sd, dims = prior.mean[used], prior.sd[used], int(used.sum())

    def to_linked(logits: Array) -> Array:
        return mean - sd * np.sign(logits) * special.ndtri_exp(special.log_expit(-np.abs(logits)))

    def log_likelihood(logits: Array) -> Array:
        linked = np.zeros((1, len(logits), len(used)))
        linked[0][:, used] = to_linked(logits)
        return likelihood(np.array([subject]), linked)[0]

    if not dims:
        return float(log_likelihood(np.empty((1, 0)))[0]), np.empty((kept, 0)), True
    noisy = is_noisy(likelihood.natural)
    # A filter is dear, and a likelihood with steps can have its mass in a narrow peak.
    step = (32 if noisy else 128 if likelihood.smooth else 640) * (dims + 1) * math.ceil(dims / 6)
    effort = Effort(step, 2 * step, 30 * step, NOISY_PRECISION if noisy else PRECISION)
    sample = sample_posterior(log_likelihood, dims, effort, rng)
    draws = to_linked(sample.logits[resample(sample.weights, kept, rng)])
    return sample.log_evidence, draws, sample.error <= 2 * effort.precision


def given_groups(
    likelihood: LinkedLikelihood, model: GroupModel, groups: Groups, rng: np.random.Generator
) -> Array:
    """Draws of the group × subjects: the log-likelihood of each subject, as a new member."""
    typical = np.sqrt((groups.spreads**2).mean(axis=0))
    # A spread near 0 is too narrow to weigh draws by, and there it makes next to no difference.
    groups = groups._replace(spreads=np.maximum(groups.spreads, typical * NARROWEST))
    kept = KEPT * min(len(typical), 4)
    found = np.empty((len(groups.spreads), len(likelihood.used)))
    for subject, used in enumerate(likelihood.used):
        mean, sd = (each[0] for each in model.priors(groups, slice(subject, subject + 1)))
        wide = Normals(mean.mean(axis=0), WIDER * np.sqrt(mean.var(axis=0) + typical**2))
        evidence, draws, _ = evidence_under(likelihood, subject, wide, rng, kept)
        centre = wide.mean[used]
        priors = Normals(mean[:, used] - centre, sd[:, used])
        found[:, subject] = evidence + _log_mean_ratio(priors, wide.sd[used], draws - centre)
    return found


def _log_mean_ratio(priors: Normals, wide_sd: Array, draws: Array) -> Array:
    """For each prior, the log of its mean density over that of N(0, wide_sd), at the draws."""
    zero = np.zeros_like(wide_sd)
    found = priors.log_density(zero) - Normals(zero, wide_sd).log_density(zero)
    factors = np.hstack([priors.mean / priors.sd**2, (wide_sd**-2 - priors.sd**-2) / 2])
    powers = np.vstack([draws.T, draws.T**2]).astype(np.float32)
    for first in range(0, len(found), PRIORS_AT_ONCE):
        some = slice(first, first + PRIORS_AT_ONCE)
        logs = factors[some].astype(np.float32) @ powers
        top = logs.max(axis=1)
        logs -= top[:, None]
        found[some] += top + np.log(np.exp(logs, out=logs).mean(axis=1))
    return found


def leave_one_out(log_likelihoods: Array) -> Array:
    """Each subject's log predictive density, given only the others.

    Draws of the group are weighed by 1 / likelihood, with the weights truncated (Ionides 2008).
    """
    count = len(log_likelihoods)
    mean_weight = special.logsumexp(-log_likelihoods, axis=0) - math.log(count)
    weights = np.minimum(-log_likelihoods, mean_weight + math.log(count) / 2)
    return special.logsumexp(weights + log_likelihoods, axis=0) - special.logsumexp(weights, axis=0)
