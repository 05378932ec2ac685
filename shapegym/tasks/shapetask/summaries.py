"""The summaries by which ABC compares Shapetask sessions."""

import numpy as np

from shapegym.core.maths import Array
from shapegym.core.recorded import Recorded

EVENTS = 4
HAPPENED = np.arange(2**EVENTS) >> np.arange(EVENTS)[:, None] & 1  # events × their combinations


def shapetask_summaries(recorded: Recorded) -> Array:
    """Counts of right predictions, win-stays, lose-shifts and shift predictions, by position."""
    shape, action = recorded["stimulus"], recorded["action"]
    answered = ~np.isnan(action)
    paired = answered[:-1] & answered[1:] & ~recorded.first[1:]
    won = (action[:-1] == shape[1:]) & ~recorded.first[1:]
    stayed = action[:-1] == action[1:]

    # ABC sends millions of trials through here, so each trial's events are the bits of one
    # number, and are all counted in one pass.
    events = (answered & (action != shape)) * np.uint8(8)
    events[:-1] += won
    events[1:] += (won & stayed) * np.uint8(2) + (paired & ~won & ~stayed) * np.uint8(4)
    sizes = len(recorded.subjects), recorded.task.longest_bag, 2**EVENTS  # type: ignore[attr-defined]
    place = recorded.subject * sizes[1] + np.fmax(recorded["position"], 0).astype(np.int64)
    counts = np.bincount(place * sizes[2] + events, minlength=np.prod(sizes))
    by_event = counts.reshape(-1, sizes[2]).astype(float) @ HAPPENED.T
    return by_event.reshape(*sizes[:2], EVENTS).swapaxes(1, 2).reshape(sizes[0], -1)
