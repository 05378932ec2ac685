"""Record the trials of anyone's own loop as a trial table."""

from array import array
from typing import TYPE_CHECKING, Any, SupportsFloat

import gymnasium as gym
import numpy as np

from shapegym.core.errors import ShapegymError
from shapegym.data.schema import MARK, schema
from shapegym.envs.single import ResetNeeded
from shapegym.tasks.foreign import ForeignTask
from shapegym.tasks.resolve import as_task

if TYPE_CHECKING:
    import pandas as pd


class RecordTrials(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Keeps each step that passes through it. `trials()` is the table, ready to score or fit.

    Put it outside a wrapper that changes rewards or ends episodes, and inside one that changes
    observations. Each session of a task is a new `block`, but episodes all lie in block 0.
    """

    def __init__(self, env: gym.Env[Any, Any], subject: Any = 0) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, subject=subject)
        if not isinstance(env, gym.Env):
            raise ShapegymError(
                f"RecordTrials wraps a single environment, not {env!r}. In a SyncVectorEnv, wrap "
                "each copy, with a `subject` of its own."
            )
        super().__init__(env)
        try:
            self._task = as_task(env)
        except ShapegymError as error:
            raise ShapegymError(
                f"{error} Or put RecordTrials inside the wrappers that change them."
            ) from None
        self._inner: Any = env.unwrapped
        self._foreign = self._task if isinstance(self._task, ForeignTask) else None
        self._columns = {name: array("d") for name in schema(self._task)}
        self._subjects: list[Any] = []
        self.new_subject(subject)

    def new_subject(self, subject: Any = None) -> None:
        """Record what follows the next `reset` under another name; by default, the next number."""
        subject = len(self._subjects) if subject is None else subject
        if subject in self._subjects:
            raise ShapegymError(f"Subject {subject!r} is recorded already. Give another name.")
        self._subjects.append(subject)
        self._last: dict[str, Any] | None = None  # this subject's latest trial
        self._row: dict[str, Any] | None = None  # the trial under way
        self._first_block = self._episode = 0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        observation, info = self.env.reset(seed=seed, options=options)
        self._row, self._stimulus = {}, self._number(observation)
        if self._last is not None:
            if self._task.episodic and not self._last["terminated"]:  # perhaps by this very reset
                self._columns["truncated"][-1] = True
            self._episode = self._last["episode"] + 1
            if not self._task.episodic:
                self._first_block, self._episode = self._last["block"] + 1, 0
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        if self._row is None:
            raise ResetNeeded("No episode is under way. Call reset() first.")
        observation, reward, terminated, truncated, info = self.env.step(action)
        row, following = self._row, self._number(observation)
        actions = self._task.action_columns()
        row[actions[len(row)]] = action - (self._foreign.first_action if self._foreign else 0)
        if len(row) == len(actions):
            row = row if self._foreign else self._inner.latest | row
            if self._task.episodic:  # the learner goes on, even where the maze's session restarts
                row |= {"block": 0, "trial": self._last["trial"] + 1 if self._last else 0}
            else:
                row["block"] += self._first_block
            row |= {
                "subject": len(self._subjects) - 1,
                "stimulus": self._stimulus,
                "reward": reward,
                "episode": self._episode,
                "next_stimulus": following,
                "terminated": terminated,
                "truncated": truncated and not terminated,
            }
            for name, column in self._columns.items():
                column.append(float(row[name]))
            self._last, self._row = row, {}
        self._stimulus = following
        if terminated or truncated:
            self._row = None
        return observation, reward, terminated, truncated, info

    def trials(self) -> "pd.DataFrame":
        """The trials so far. One with two choices is there once both are made."""
        import pandas as pd

        from shapegym.data.cells import to_column
        from shapegym.data.provenance import describe_task

        columns = {name: np.array(column) for name, column in self._columns.items()}
        table = {"subject": pd.Index(self._subjects).take(columns.pop("subject").astype(int))}
        for name, values in columns.items():
            field = schema(self._task)[name]
            labels = field.labels
            table[name] = to_column(values, int, labels) if labels else values.astype(field.dtype)
        trials = pd.DataFrame(table)
        trials.attrs[MARK] = {"task": describe_task(self._task)}
        return trials

    def _number(self, observation: Any) -> int:
        return self._foreign.number(observation) if self._foreign else observation
