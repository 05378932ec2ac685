"""Anyone's Gymnasium environment, described as a task so that its trials can be fitted."""

import math
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from shapegym.core.errors import ShapegymError
from shapegym.core.task import MAX_TRIALS, EpisodicTask

MAX_OBSERVATIONS = 10_000_000
MAX_EPISODE = 100_000  # steps


class ForeignTask(EpisodicTask):
    """Knows an environment's spaces, and nothing of its dynamics. Its view is the observation."""

    trials = MAX_TRIALS
    default_episodes = 100

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        self.title = env.spec.id if env.spec else type(env.unwrapped).__name__
        self.arguments = dict(env.spec.kwargs) if env.spec else {}
        if not isinstance(env.action_space, spaces.Discrete):
            raise ShapegymError(
                f"Agents need discrete actions, and {self.title} has {env.action_space}."
            )
        self.n_actions, self.first_action = int(env.action_space.n), int(env.action_space.start)
        self.space = env.observation_space
        self.n_stimuli = self._count(self.space)
        if self.n_stimuli > MAX_OBSERVATIONS:
            raise ShapegymError(
                f"{self.title} has more than {MAX_OBSERVATIONS:,} observations, the limit. "
                "Wrap it so that it shows fewer."
            )

    @property
    def name(self) -> str:
        return self.title

    def _count(self, space: spaces.Space[Any]) -> int:
        if isinstance(space, spaces.Tuple | spaces.Dict):
            return math.prod(self._count(space[key]) for key in _keys(space))
        count = 1
        for values in self._ranges(space)[1]:  # an image's true count would take long to find
            count = min(count * values, MAX_OBSERVATIONS + 1)
        return count

    def _ranges(self, space: spaces.Space[Any]) -> tuple[list[int], list[int]]:
        """The first value and the number of values of each whole number in an observation."""
        first: Any
        count: Any
        if isinstance(space, spaces.Discrete):
            return [int(space.start)], [int(space.n)]
        if isinstance(space, spaces.MultiDiscrete):
            first, count = space.start, space.nvec
        elif isinstance(space, spaces.MultiBinary):
            first, count = np.zeros(space.shape, int), np.full(space.shape, 2)
        elif isinstance(space, spaces.Box) and np.issubdtype(space.dtype, np.integer):
            first, count = space.low, space.high.astype(object) - space.low.astype(object) + 1
        else:
            raise ShapegymError(
                f"Agents need countable observations, and {self.title} has {space}. "
                "Wrap it so that they fall into bins."
            )
        return np.ravel(first).tolist(), np.ravel(count).tolist()

    def check_length(self, steps: int) -> None:
        """Refuse an episode that shows no sign of ending, before its trials fill the memory."""
        if steps > MAX_EPISODE:
            raise ShapegymError(
                f"An episode of {self.title} has passed {MAX_EPISODE:,} steps, the limit. Cut "
                "episodes short with gym.make(..., max_episode_steps=1000)."
            )

    def number(self, observation: Any) -> int:
        """An observation's index: its parts as the digits of one number, the last fastest."""
        return self._append(0, observation, self.space)

    def _append(self, number: int, observation: Any, space: spaces.Space[Any]) -> int:
        if isinstance(space, spaces.Tuple | spaces.Dict):
            for key in _keys(space):
                number = self._append(number, observation[key], space[key])
            return number
        digits = [observation] if isinstance(space, spaces.Discrete) else np.ravel(observation)
        for digit, first, count in zip(digits, *self._ranges(space), strict=True):
            if not first <= int(digit) < first + count:
                raise ShapegymError(f"{self.title} showed {observation!r}, outside of {space}.")
            number = number * count + int(digit) - first
        return number


def _keys(space: spaces.Tuple | spaces.Dict) -> Any:
    return space.keys() if isinstance(space, spaces.Dict) else range(len(space))
