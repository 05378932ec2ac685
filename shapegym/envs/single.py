"""A task as a Gymnasium environment."""

import operator
from typing import Any

import gymnasium as gym
import numpy as np

from shapegym.core.errors import ShapegymError
from shapegym.core.task import Task
from shapegym.tasks.resolve import make_task


class TaskEnv(gym.Env[int, int]):
    """Any task, given by its short name, its class or an instance.

    A step is one decision. Its `info` holds the trial's `block` and `trial`, and the task's own
    columns, hidden states included, so an honest agent does not look at it.
    """

    metadata: dict[str, Any] = {"render_modes": [], "render_fps": 2}  # noqa: RUF012

    def __init__(
        self, task: str | type[Task] | Task, render_mode: str | None = None, **arguments: Any
    ) -> None:
        self.task = task if isinstance(task, Task) else make_task(task, **arguments)
        self.render_mode = render_mode
        self.action_space = gym.spaces.Discrete(self.task.n_actions)
        self.observation_space = gym.spaces.Discrete(self.task.n_stimuli)
        self._columns = ("block", "trial", *self.task.columns())
        self._read_columns = operator.attrgetter(*self._columns)
        self._seeded = False
        self.task.over = True

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        """Begin a session or, with no seed, the next episode of a session that has several."""
        seed = int(seed) if isinstance(seed, np.integer) else seed
        super().reset(seed=seed)
        task = self.task
        if seed is not None or not self._seeded:
            task._seed(int(self.np_random.integers(2**63)) if seed is None else seed)
            self._seeded = True
        if task.episodic and seed is None and not task.over:
            task._next_episode()
        else:
            task._begin()
        return task.observe(), {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        task = self.task
        try:
            index = operator.index(action)
        except TypeError:
            index = -1
        if not 0 <= index < task.n_actions:
            raise ShapegymError(
                f"The action must be a whole number from 0 to {task.n_actions - 1}, not {action!r}."
            )
        if task.over or task.terminated or task.truncated:
            raise ShapegymError("No episode is under way. Call reset() first.")
        reward = task.step(index)
        info = dict(zip(self._columns, self._read_columns(task)))  # noqa: B905
        task._move_on()
        return task.observe(), reward, task.terminated, task.truncated, info
