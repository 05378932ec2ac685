"""Recorded Shapetask trials, checked against their bags."""

import numpy as np

from shapegym.core.maths import Array
from shapegym.core.recorded import Recorded

NOT_TOLD, WRONG, RIGHT = range(3)


def complete_from_bags(recorded: Recorded, sizes: Array) -> None:
    """Derive positions and the shapes of absent rows, refusing what disagrees."""
    equal = (sizes == sizes[0]).all()
    position = recorded["trial"] % sizes[0] if equal else _walk_bags(recorded, sizes.tolist())
    if "position" in recorded:
        recorded.refuse(
            np.abs(recorded["position"] - position) > 0,
            "`position` is not where `trial` puts it in the bag. Number every trial from the "
            "start of its block, or leave `position` out.",
        )
    recorded["position"] = position

    begins = recorded.first | ~(position > 0)
    shown = recorded["stimulus"]
    shape = np.fmax.reduceat(shown, np.flatnonzero(begins))[np.cumsum(begins) - 1]
    size = sizes[0] if equal else f"{sizes.tolist()}, by shape"
    recorded.refuse(
        np.abs(shown - shape) > 0,
        f"the shape changes within a bag of {size}. If a row was lost here or earlier, number the "
        "trials in a `trial` column with a gap for it, or put it back with an empty action.",
    )
    recorded["stimulus"] = shape


def _walk_bags(recorded: Recorded, sizes: list[int]) -> Array:
    """Positions in bags of several sizes, where each bag's shape says when the next begins."""
    position, trial = np.full(len(recorded), np.nan), recorded["trial"].astype(int)
    given = recorded["position"] if "position" in recorded else position.copy()
    block_starts = np.maximum.accumulate(np.where(recorded.first, np.arange(len(trial)), 0))
    rows, smallest = np.flatnonzero(~np.isnan(recorded["stimulus"])), min(sizes)
    block, end = -1, 0  # `end` is the trial that begins the next bag
    for row, begun in zip(rows.tolist(), block_starts[rows].tolist(), strict=True):
        if begun != block:
            block, end = begun, 0
        if trial[row] < end:
            continue
        start = end
        if trial[row] - end >= smallest:  # the gap could hide a whole bag
            if not trial[row] - given[row] >= end:
                recorded.refuse(
                    np.arange(len(trial)) == row,
                    "the gap before this trial could hide a whole bag, so its place in its own "
                    "bag is unknown. Give a `position` column, or put the lost rows back with "
                    "their shapes and an empty action.",
                )
            start = trial[row] - int(given[row])
        end = start + sizes[int(recorded["stimulus"][row])]
        near = np.arange(max(block, row - trial[row] + start), row - trial[row] + end)
        near = near[near < len(trial)]
        near = near[block_starts[near] == block]
        position[near] = trial[near] - start
    return position


def complete_rewards(recorded: Recorded, feedback: bool) -> None:
    """Derive whether each prediction was right, refusing a `reward` that disagrees."""
    action, following = recorded["action"], recorded.next(recorded["stimulus"])
    right = np.where(np.isnan(action + following), np.nan, action == following)
    reward = right
    if "reward" in recorded:
        recorded.refuse(
            (np.abs(recorded["reward"] - right) > 0) & (not recorded.task.wrapped),
            "`reward` does not say whether `action` named the next trial's `stimulus`. Check "
            "that the two use the same codes, or leave `reward` out to have it derived.",
        )
        reward = np.where(np.isnan(recorded["reward"]), right, recorded["reward"])
    if feedback:
        told = recorded.previous(right)
        recorded["told"] = np.where(np.isnan(told), NOT_TOLD, WRONG + told)
    else:
        reward = np.where(recorded.last & ~np.isnan(action), np.nan_to_num(reward), reward)
    recorded["reward"] = reward
