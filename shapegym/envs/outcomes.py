"""Put a trial's two outcomes in the observation, for agents that see nothing else."""

from typing import Any

import gymnasium as gym
import numpy as np

from shapegym.core.errors import ShapegymError

SHOWN = ("outcome_0", "outcome_1")


class ObserveOutcomes(gym.Wrapper[Any, int, Any, int], gym.utils.RecordConstructorArgs):
    """For a task that shows two outcomes: `{"stimulus": ..., "outcomes": [first, second]}`.

    The outcomes are those that the last step showed, as a participant saw them, or else 0.
    """

    def __init__(self, env: gym.Env[int, int]) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        task = getattr(env.unwrapped, "task", None)
        if task is None or not set(SHOWN) <= set(task.columns()):
            raise ShapegymError(
                "ObserveOutcomes needs a task with the columns `outcome_0` and `outcome_1`, "
                "such as CreditAssignment."
            )
        low, high = getattr(task, "outcome_range", (-np.inf, np.inf))
        outcomes = gym.spaces.Box(low, high, (2,), np.float32)
        self.observation_space = gym.spaces.Dict(stimulus=env.observation_space, outcomes=outcomes)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        stimulus, info = self.env.reset(seed=seed, options=options)
        return {"stimulus": stimulus, "outcomes": np.zeros(2, np.float32)}, info

    def step(self, action: int) -> tuple[dict[str, Any], Any, bool, bool, dict[str, Any]]:
        stimulus, reward, terminated, truncated, info = self.env.step(action)
        outcomes = np.array([info[name] for name in SHOWN], np.float32)
        return {"stimulus": stimulus, "outcomes": outcomes}, reward, terminated, truncated, info
