"""From the logits of the priors' quantiles, on which samplers draw, to parameter values."""

import functools

import numpy as np
from scipy.special import expit

from shapegym.core.maths import Array
from shapegym.core.space import Space

# A beta or gamma quantile takes longer to find than a likelihood, so they are read from a table.
REACH, KNOTS_A_UNIT = 16, 128


def to_values(space: Space, logits: Array) -> Array:
    """The value of every parameter, at each row of logits."""
    places = (np.clip(logits, -REACH, REACH) + REACH) * KNOTS_A_UNIT
    knots = places.astype(np.int64)
    cells, table = knots * len(space) + np.arange(len(space)), _table(space)
    below, above = table.take(cells), table.take(cells + len(space))
    points = below + (places - knots) * (above - below)
    far = np.flatnonzero(np.abs(logits) > REACH) // max(len(space), 1)
    if len(far):
        points[far] = space.from_quantiles(expit(logits[far]))
    return space.natural(points)


@functools.lru_cache(maxsize=32)
def _table(space: Space) -> Array:
    logits = np.arange(2 * REACH * KNOTS_A_UNIT + 2) / KNOTS_A_UNIT - REACH
    return space.from_quantiles(np.tile(expit(logits)[:, None], len(space)))
