"""The multi-armed bandit."""

from collections.abc import Sequence

import numpy as np

from shapegym.core.errors import ShapegymError
from shapegym.core.maths import Array
from shapegym.core.recorded import Recorded
from shapegym.core.task import Task
from shapegym.tasks.arguments import number_list, session_length
from shapegym.tasks.bandit_scores import bandit_scores


class Bandit(Task):
    """Choose among arms that each pay with a probability of their own.

    ## Action space
    `Discrete(arms)`: the arm to pull.

    ## Observation space
    `Discrete(1)`: there is nothing to see.

    ## Rewards
    1 with the arm's probability, otherwise 0.

    ## Episode end
    Terminates after the last trial of the last block.

    ## Arguments
    - `probabilities`: each arm's chance of paying.
    - `trials`: in each block.
    - `blocks`: how many times the task is played.
    """

    def __init__(
        self, probabilities: Sequence[float] = (0.2, 0.8), trials: int = 1000, blocks: int = 1
    ) -> None:
        self.probabilities = number_list("probabilities", probabilities, 0, 1)
        self.n_actions = len(self.probabilities)
        if self.n_actions < 2:
            raise ShapegymError("A bandit needs `probabilities` for at least two arms.")
        self.trials, self.blocks = session_length(trials, blocks)

    def step(self, action: int) -> float:
        return 1.0 if self.random() < self.probabilities[action] else 0.0

    def scores(self, recorded: Recorded) -> dict[str, Array]:
        best_arms = np.flatnonzero(self.probabilities == self.probabilities.max())
        return bandit_scores(recorded, np.isin(recorded["action"], best_arms))
