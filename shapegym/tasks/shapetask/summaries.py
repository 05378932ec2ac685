"""The summaries by which ABC compares Shapetask sessions."""

import numpy as np

from shapegym.core.maths import Array
from shapegym.core.recorded import Recorded
from shapegym.tasks.shapetask.bags import BAG


def shapetask_summaries(recorded: Recorded) -> Array:
    """Counts of right predictions, win-stays, lose-shifts and shift predictions, by position."""
    shape, action = recorded["stimulus"], recorded["action"]
    before = recorded.previous(action)
    paired = ~np.isnan(before + action)
    events = (
        action == recorded.next(shape),
        paired & (before == shape) & (action == before),
        paired & (before != shape) & (action != before),
        ~np.isnan(action) & (action != shape),
    )
    positions = [recorded["position"] == position for position in range(BAG)]
    return np.stack([recorded.total(event, here) for event in events for here in positions], 1)
