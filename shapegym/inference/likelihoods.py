"""Give each agent the kind of likelihood that it needs."""

from shapegym.core.space import Space
from shapegym.data.steps import Steps
from shapegym.engine.likelihood import Likelihood


def likelihood_for(space: Space, steps: Steps, seed: int = 0) -> Likelihood:
    return Likelihood(space, steps, seed)
