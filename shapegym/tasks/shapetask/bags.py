"""Recorded Shapetask trials, checked against their bags."""

import numpy as np

from shapegym.core.recorded import Recorded

BAG = 3


def complete_from_bags(recorded: Recorded) -> None:
    """Derive positions, rewards and the shapes of absent rows, refusing what disagrees."""
    position = recorded["trial"] % BAG
    if "position" in recorded:
        recorded.refuse(
            np.abs(recorded["position"] - position) > 0,
            "`position` is not where `trial` puts it in the bag. Number every trial from the "
            "start of its block, or leave `position` out.",
        )
    recorded["position"] = position

    begins = recorded.first | (position == 0)
    shown = recorded["stimulus"]
    shape = np.fmax.reduceat(shown, np.flatnonzero(begins))[np.cumsum(begins) - 1]
    recorded.refuse(
        np.abs(shown - shape) > 0,
        f"the shape changes within a bag of {BAG}. If a row was lost here or earlier, number the "
        "trials in a `trial` column with a gap for it, or put it back with an empty action.",
    )
    recorded["stimulus"] = shape

    action, following = recorded["action"], recorded.next(shape)
    reward = np.where(np.isnan(action + following), np.nan, action == following)
    if "reward" in recorded and not recorded.task.wrapped:
        recorded.refuse(
            np.abs(recorded["reward"] - reward) > 0,
            "`reward` does not say whether `action` named the next trial's `stimulus`. Check "
            "that the two use the same codes, or leave `reward` out to have it derived.",
        )
    if "reward" in recorded:
        reward = np.where(np.isnan(recorded["reward"]), reward, recorded["reward"])
    recorded["reward"] = np.where(recorded.last & ~np.isnan(action), np.nan_to_num(reward), reward)
