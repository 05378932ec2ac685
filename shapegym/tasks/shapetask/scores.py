"""Shapetask's scores by position in the bag, and the strategies that they reveal."""

import numpy as np

from shapegym.core.maths import Array
from shapegym.core.recorded import Recorded
from shapegym.tasks.bandit_scores import stay_scores
from shapegym.tasks.shapetask.bags import BAG


def shapetask_scores(recorded: Recorded) -> dict[str, Array]:
    """Overall accuracy, each score at each position (`correct_0`, …), and the strategy."""
    shape, action = recorded["stimulus"], recorded["action"]
    following = recorded.next(shape)
    answered, judged = ~np.isnan(action), ~np.isnan(action + following)
    won = recorded.previous(action) == shape
    scores = {"correct": recorded.mean(action == following, judged)}
    for position in range(BAG):
        here = recorded["position"] == position
        at_position = {
            "correct": recorded.mean(action == following, here & judged),
            "shift_predict": recorded.mean(action != shape, here & answered),
            **stay_scores(recorded, won, here),
        }
        scores |= {f"{name}_{position}": values for name, values in at_position.items()}
    scores["strategy"] = strategy(scores, "joint")
    scores["strategy_conditional"] = strategy(scores, "conditional")
    return scores


def strategy(scores: dict[str, Array], definition: str, threshold: float = 0.5) -> Array:
    """Both a winner and a win-stay lose-shifter follow the bag; only a winner foresees its end."""

    def passes(score: str, positions: range) -> Array:
        return np.all([scores[f"{score}_{at}"] > threshold for at in positions], axis=0)

    follows = passes("correct", range(BAG - 1))
    winner = follows & passes("shift_predict", range(BAG - 1, BAG))
    wsls = follows & passes(f"winstay_{definition}", range(1, BAG))
    return np.select([winner, wsls], ["winner", "wsls"], "other")
