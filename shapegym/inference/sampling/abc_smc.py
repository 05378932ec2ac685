"""ABC by sequential Monte Carlo, with model selection (Toni and others 2009), for one subject.

A generation's tolerance is the median distance of the last one's sessions from the subject's. It
keeps those that lie within it (Lenormand and others 2013), and simulates until it is full again.
Parameters are drawn from a distribution fitted to the last generation's, and weighed back to the
prior. No model dies out: each keeps a share of the simulations.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shapegym.core.maths import Array
from shapegym.inference.sampling.proposal import Broad, Mixture, effective_size, log_logistic

EVENLY = 0.4  # the share of the simulations that all models get alike
FROM_PRIOR = 0.25  # the share of a model's draws that come from its prior, which bounds the weights
PATIENCE = 500  # simulations for each particle, after which a generation is given up


class Candidate(NamedTuple):
    dims: int
    distances: Callable[[Array], Array]  # of one simulated session for each row of logits


class Accepted(NamedTuple):
    """One model's part of a generation. A weight is the prior's density over the proposal's."""

    logits: Array
    weights: Array
    distances: Array
    tried: int

    @property
    def evidence(self) -> float:
        """The probability that the model comes within the tolerance. Where no simulation did, half
        of one is counted, so that a Bayes factor claims no more than was simulated."""
        return (self.weights.sum() if len(self.weights) else 0.5) / self.tried

    @property
    def error(self) -> float:
        """The standard error of the log of that."""
        if not len(self.weights):
            return math.nan
        return math.sqrt(max(1 / effective_size(self.weights) - 1 / self.tried, 0))

    def within(self, tolerance: float) -> "Accepted":
        near = self.distances <= tolerance
        return Accepted(self.logits[near], self.weights[near], self.distances[near], self.tried)

    def joined(self, other: "Accepted") -> "Accepted":
        logits, weights, distances = map(np.concatenate, zip(self[:3], other[:3], strict=True))
        return Accepted(logits, weights, distances, self.tried + other.tried)


class Generation(NamedTuple):
    models: list[Accepted]
    tolerance: float
    number: int  # from 1

    @property
    def simulations(self) -> int:
        """So far, in all generations."""
        return sum(model.tried for model in self.models)

    @property
    def size(self) -> int:
        return sum(len(model.weights) for model in self.models)

    @property
    def probabilities(self) -> Array:
        evidence = np.array([model.weights.sum() / model.tried for model in self.models])
        return evidence / evidence.sum()

    def next_tolerance(self) -> float:
        """The median distance or, where over half of them tie at the tolerance, the next below."""
        distances = np.concatenate([model.distances for model in self.models])
        weights = np.concatenate([model.weights / model.tried for model in self.models])
        median = np.quantile(distances, 0.5, weights=weights, method="inverted_cdf")
        below = distances[distances < self.tolerance]
        return float(min(median, below.max()) if len(below) else median)

    def narrowed(self) -> "Generation":
        """What the next generation keeps of this one."""
        tolerance = self.next_tolerance()
        return Generation([m.within(tolerance) for m in self.models], tolerance, self.number + 1)


def evolve(
    candidates: Sequence[Candidate], particles: int, generations: int, rng: np.random.Generator
) -> Generation | None:
    """The last generation that could be filled, if any could."""
    even = np.full(len(candidates), 1 / len(candidates))
    nobody = [Accepted(np.empty((0, c.dims)), np.empty(0), np.empty(0), 0) for c in candidates]
    start = Generation(nobody, np.finfo(float).max, 0)
    last = _fill(start, candidates, [_proposal(m, rng) for m in nobody], even, 2 * particles, rng)
    while last is not None and last.number < generations and last.tolerance > 0:
        kept = last.narrowed()
        if kept.size < particles:
            proposals = [_proposal(model, rng) for model in last.models]
            shares = EVENLY * even + (1 - EVENLY) * kept.probabilities
            filled = _fill(kept, candidates, proposals, shares, particles, rng)
            if filled is None:
                break
            kept = filled
        last = kept
    return last


def _proposal(model: Accepted, rng: np.random.Generator) -> Broad | Mixture:
    prior = Broad(model.logits.shape[1], 1.0)
    if not prior.dims or len(model.weights) < 10 * (prior.dims + 1):
        return prior
    fitted = Mixture.fit(model.logits, model.weights, rng, most_components=2)
    return replace(fitted, broad=prior, defence=FROM_PRIOR)


def _fill(
    generation: Generation,
    candidates: Sequence[Candidate],
    proposals: Sequence[Broad | Mixture],
    shares: Array,
    particles: int,
    rng: np.random.Generator,
) -> Generation | None:
    """Simulate until it has so many particles, or give up."""
    most = generation.simulations + PATIENCE * particles
    while generation.size < particles:
        if generation.simulations >= most:
            return None
        rate = (generation.size + 1) / (generation.simulations + 1)
        wanted = min((1.02 * particles - generation.size) / rate, 20 * particles, 100_000)
        models = [
            model.joined(_simulate(candidate, proposal, count, generation.tolerance, rng))
            for model, candidate, proposal, count in zip(
                generation.models, candidates, proposals, np.ceil(wanted * shares), strict=True
            )
        ]
        generation = generation._replace(models=models)
    return generation


def _simulate(
    candidate: Candidate,
    proposal: Broad | Mixture,
    count: float,
    tolerance: float,
    rng: np.random.Generator,
) -> Accepted:
    logits = proposal.draw(rng, int(count))
    distances = candidate.distances(logits)
    near = distances <= tolerance
    weights = np.exp(log_logistic(logits[near]) - proposal.log_density(logits[near]))
    return Accepted(logits[near], weights, distances[near], int(count))
