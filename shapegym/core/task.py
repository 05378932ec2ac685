"""What a task is: a schedule, a step, its views and its scores."""

import copy
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from shapegym.core.arguments import whole_number
from shapegym.core.display import Display
from shapegym.core.maths import Array
from shapegym.core.parameters import Declaration, declared
from shapegym.core.rewards import Points, WinOrLose
from shapegym.core.scene import Scene, Tile
from shapegym.core.streams import Stream

if TYPE_CHECKING:
    import pandas as pd

    from shapegym.core.recorded import Recorded

MAX_TRIALS = 10_000_000  # for one subject
ALL_ACTIONS = -1


def session_length(trials: Any, blocks: Any) -> tuple[int, int]:
    trials = whole_number("trials", trials, most=MAX_TRIALS)
    return trials, whole_number("blocks", blocks, most=MAX_TRIALS // trials)


class Column(Declaration):
    """An attribute of the task that is recorded, after each trial, as a column of its own.

    With `size` (a number, or the name of an attribute) or `labels` it holds codes from 0, and
    recorded data is checked against them. A table shows the labels in place of the codes.
    """

    def __init__(
        self, dtype: type = int, *, size: int | str | None = None, labels: tuple[str, ...] = ()
    ) -> None:
        self.dtype, self.size, self.labels = dtype, len(labels) or size, labels

    def size_in(self, task: "Task") -> int | None:
        return getattr(task, self.size) if isinstance(self.size, str) else self.size


class View(NamedTuple):
    """One way to tell trials apart: `index(task)` is a state from 0 to `size` − 1.

    On recorded data `index` is handed whole columns at once, so it is arithmetic on the task's
    columns, with no `if` on them.
    """

    size: int
    index: Callable[[Any], Any]  # type: ignore[assignment]


def _no_state(task: "Task") -> int:
    return 0


class Task(Stream):
    """An experiment. Subclass it, and write `__init__`, `step` and whatever else it needs.

    `reset`, `show`, `step` and the views run as plain Python and compiled by numba, on the
    numbers and arrays that the task holds once it has been reset.
    """

    n_actions: int
    trials: int  # in each block
    blocks: int = 1
    decisions: int = 1  # in each trial; only the last is rewarded
    n_stimuli: int = 1

    pays: WinOrLose | Points | None = WinOrLose()
    neutral: float = 0.5
    """The value that an action has before any learning."""

    last_trial_teaches: bool = True
    episodic: bool = False
    wrapped: bool = False  # in a Gymnasium wrapper, which may change the rewards
    action_labels: tuple[str, ...] = ()
    stimulus_labels: tuple[str, ...] = ()
    aliases: ClassVar[Mapping[str, str]] = {}
    """Names that files use for this task's columns: {"pair": "stimulus"}."""

    hints: ClassVar[Mapping[str, str]] = {}
    """By column, what to tell a user whose file does not suit the task's options."""

    arguments: dict[str, Any]
    """What the task was made with, so that a result can say how to repeat it."""

    def __new__(cls, *positional: Any, **arguments: Any) -> Self:
        task = super().__new__(cls)
        names = getattr(cls.__init__, "__code__", _no_state.__code__).co_varnames[1:]
        task.arguments = dict(zip(names, positional, strict=False)) | arguments
        task.block = task.trial = task.decision = task.episode = task.stimulus = 0
        task.terminated = task.truncated = task.over = False
        for name, column in task.columns().items():
            setattr(task, name, column.dtype(0))
        return task

    block: int
    trial: int
    decision: int
    episode: int
    stimulus: int
    terminated: bool
    truncated: bool
    over: bool

    # Playing

    def reset(self) -> None:
        """Draw the schedule of the block that begins."""

    def show(self) -> None:
        """Set the stimulus and the columns of the trial that begins."""

    def step(self, action: int) -> float:
        """Take an action, set the columns that depend on it, and return the reward."""
        raise NotImplementedError("A task needs a `step` method.")

    # What agents see. Each is a function of the columns, as a view is.

    def observe(self) -> int:
        """What a participant sees when choosing."""
        return self.stimulus

    def available(self) -> int:
        """The actions that can be taken now, a bit for each."""
        return ALL_ACTIONS

    def outcomes(self) -> tuple[float, float]:
        """What is shown after a choice besides its reward."""
        return 0.0, 0.0

    def views(self) -> dict[str, View]:
        return {"stimulus": View(self.n_stimuli, type(self).observe), "none": View(1, _no_state)}

    # Recorded data. Never compiled.

    def decode(self, table: "pd.DataFrame") -> "pd.DataFrame":
        """Undo a coding that is particular to this task's files, before any check."""
        return table

    def complete(self, recorded: "Recorded") -> None:
        """Check recorded trials against the task's rules, and derive the columns that follow."""

    def scores(self, recorded: "Recorded") -> dict[str, Array]:
        """Behavioural scores, with a value for each subject."""
        return {"reward": recorded.mean(recorded["reward"])}

    def summaries(self, recorded: "Recorded") -> Array:
        """Subjects × statistics, by which ABC compares sessions. By default the numeric scores."""
        scores = [each for each in self.scores(recorded).values() if each.dtype.kind == "f"]
        return np.nan_to_num(np.stack(scores, axis=1))

    def as_played(self, recorded: "Recorded") -> Self:
        """This task as one subject met it in one block, with its schedule where that is known."""
        task = copy.deepcopy(self)
        task.trials, task.blocks = int(recorded["trial"][-1]) + 1, 1
        return task

    def scene(self) -> Scene:
        """What `render` shows now. By default, the stimulus among its kind, and the actions."""
        seen = [
            Tile("*", "blue") if at == self.observe() else Tile(".") for at in range(self.n_stimuli)
        ]
        actions = [Tile(str(action), "sky", "circle") for action in range(self.n_actions)]
        return Scene([seen, actions] if self.n_stimuli > 1 else [actions], f"trial {self.trial}")

    def display(self) -> Display | None:
        """What a person sees in the browser. A task with no display cannot be served."""
        return None

    # The order of events, which every adapter follows.

    def _begin(self) -> None:
        self.block = self.trial = self.decision = self.episode = 0
        self.terminated = self.truncated = self.over = False
        self.reset()
        self._begin_episode()

    def _begin_episode(self) -> None:
        self.show()

    def _next_episode(self) -> None:
        self.episode += 1
        self._begin_episode()

    def _move_on(self) -> None:
        if self.decision + 1 < self.decisions:
            self.decision += 1
        elif self.trial + 1 < self.trials:
            self.decision = 0
            self.trial += 1
            self.show()
        elif self.block + 1 < self.blocks:
            self.decision = self.trial = 0
            self.block += 1
            self.reset()
            self.show()
        else:
            self.terminated = self.over = True

    # The shape of the trial table.

    @property
    def name(self) -> str:
        return type(self).__name__

    def columns(self) -> dict[str, Column]:
        return declared(type(self), Column)

    def action_columns(self) -> list[str]:
        if self.decisions == 1:
            return ["action"]
        return [f"action_{decision}" for decision in range(self.decisions)]

    def has_stimulus_column(self) -> bool:
        return self.episodic or (self.n_stimuli > 1 and self.decisions == 1)


class EpisodicTask(Task):
    """A task in which actions move the agent, and which starts it anew after each episode.

    `place` sets `stimulus` at an episode's start. `step` moves it, and sets `terminated` or
    `truncated` to end the episode, and `over` as well to end the session before `trials` steps.
    """

    episodic = True
    pays = None
    neutral = 0.0

    def place(self) -> None:
        """Set the stimulus of the episode that begins."""

    def _begin_episode(self) -> None:
        self.terminated = self.truncated = False
        self.place()

    def _move_on(self) -> None:
        self.trial += 1
        if self.over or self.trial == self.trials:
            self.over = True
            self.truncated = not self.terminated
