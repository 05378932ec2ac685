"""Shapetask's scores by position in the bag, and the strategies that they reveal."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from shapegym.core.maths import Array
from shapegym.core.recorded import Recorded
from shapegym.tasks.bandits.scores import stay_scores


def shapetask_scores(recorded: Recorded, sizes: Array) -> dict[str, Array]:
    """Overall accuracy, each score at each position (`correct_0`, …), and the strategy."""
    shape, action, position = recorded["stimulus"], recorded["action"], recorded["position"]
    following = recorded.next(shape)
    answered, judged = ~np.isnan(action), ~np.isnan(action + following)
    won = recorded.previous(action) == shape
    places = {str(at): position == at for at in range(sizes.max())}
    if (sizes != sizes[0]).any():  # then no one position is the last
        last = sizes[np.nan_to_num(shape).astype(int)] - 1
        places |= {"within": position < last, "last": position == last}
    scores = {"correct": recorded.mean(action == following, judged)}
    for place, here in places.items():
        at_place = {
            "correct": recorded.mean(action == following, here & judged),
            "shift_predict": recorded.mean(action != shape, here & answered),
            **stay_scores(recorded, won, here),
        }
        scores |= {f"{name}_{place}": values for name, values in at_place.items()}
    scores["strategy"] = strategy(scores, "joint")
    scores["strategy_conditional"] = strategy(scores, "conditional")
    return scores


def strategy(scores: Mapping[str, Any], definition: str = "joint", threshold: float = 0.5) -> Array:
    """Both a winner and a win-stay lose-shifter follow the bag; only a winner foresees its end."""

    def passes(score: str, places: Iterable[int | str]) -> Array:
        return np.all([scores[f"{score}_{at}"] > threshold for at in places], axis=0)

    size = sum(name.removeprefix("correct_").isdigit() for name in scores)
    unequal = "correct_last" in scores
    follows = passes("correct", ["within"] if unequal else range(size - 1))
    winner = follows & passes("shift_predict", ["last" if unequal else size - 1])
    wsls = follows & passes(f"winstay_{definition}", range(1, size))
    return np.select([winner, wsls], ["winner", "wsls"], "other")
