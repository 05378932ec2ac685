"""Let an agent make its own choices in the session that one recorded subject played.

It meets the subject's schedule, blocks and conditions, and it misses the trials that they missed.
"""

import contextlib
from dataclasses import replace
from typing import Any

import numpy as np

from shapegym.core.agent import Situation
from shapegym.core.errors import ShapegymError
from shapegym.core.levels import Levels
from shapegym.core.maths import Array
from shapegym.core.recorded import Recorded
from shapegym.core.space import Space
from shapegym.core.streams import new_stream
from shapegym.core.task import Task
from shapegym.data.steps import Steps
from shapegym.engine.instance import build_agent, build_task
from shapegym.engine.kernel import Kernel, Many
from shapegym.engine.simulation import (
    Keys,
    recording_methods,
    table_columns,
    take_turn,
    task_levels,
)
from shapegym.engine.trial import NO_ACTION, NO_STEP, begin_block, step_at

BATCH_ROWS = 30_000  # so that a batch's columns stay in the CPU's cache while they are summarised


def play_again(
    tasks: Any,
    agents: Any,
    streams: Any,
    steps: Array,
    skipped: Array,
    task_splits: bool,
    keys: Keys,
    values: Array,
    out: tuple[Array, ...],
) -> None:
    """There is a task for each block, whose first `skipped[block]` trials were never recorded."""
    task, agent, blank, stream = tasks[0], agents[0], agents[1], streams[0]
    for session in range(len(values)):
        stream._seed(keys.choice[session])
        block, previous = -1, NO_STEP
        for index in range(len(steps)):
            recorded = steps[index]
            if recorded["first"]:
                block += 1
                task = tasks[block]
                task._seed(keys.task[session] + block)
                task._begin()
                for _ in range(skipped[block] * task.decisions):
                    task._move_on()
            if task.over:
                continue
            if task.terminated or task.truncated:
                task._next_episode()
            level = task._level() if task_splits else step_at(steps, index).level
            now = Situation(task._state(), task.observe(), task.available(), task.decision, level)
            if recorded["first"]:
                key = keys.agent[session] + block
                begin_block(agent, blank, values[session], level, block == 0, key)
            if recorded["action"] != NO_ACTION:
                row = (session * len(steps) + index) // task.decisions
                teaches = task.episodic or recorded["teaches"]
                previous = take_turn(task, agent, stream, now, previous, out, row, teaches)
            else:
                if recorded["state"] >= 0:
                    agent.miss(now.state)
                task._move_on()
                previous = NO_STEP


def rows_of(recorded: Recorded, rows: Array | slice) -> Recorded:
    columns = {name: values[rows] for name, values in recorded.columns.items()}
    parts = {name: getattr(recorded, name)[rows] for name in ("subject", "first", "row")}
    return replace(recorded, columns=columns, **parts)


def session_of(steps: Steps, subject: int) -> Recorded:
    """One subject's recorded trials, alone."""
    rows = slice(*steps.bounds[subject : subject + 2] // steps.task.decisions)
    own = rows_of(steps.recorded, rows)
    return replace(own, subjects=own.subjects[subject : subject + 1], subject=own.subject * 0)


class Replay:
    """One model in the place of one subject after another. Each thread makes its own."""

    def __init__(self, space: Space, steps: Steps) -> None:
        self.space, self.steps = space, steps
        task, agent = steps.task, build_agent(space, steps.task)
        self._kept = [name for name in table_columns(task, agent) if name in steps.recorded]
        self._played = [name for name in self._kept if name not in ("block", "trial")]
        self._task_splits = _task_knows_levels(space, task)
        unsplit = replace(space.model, by={}, fixed={}, bounds={}, priors={})
        known = space if self._task_splits else Space(unsplit, task.n_actions, Levels())
        self._methods = recording_methods(task, known, self._played)
        self.kernel = Kernel(play_again, Many(task), Many(agent, 2), Many(new_stream()))

    def take_place_of(self, subject: int) -> None:
        """From now on play this subject's session, up to `batch` times in a call."""
        self.observed = observed = session_of(self.steps, subject)
        self._rows = self.steps.rows[self.steps.bounds[subject] : self.steps.bounds[subject + 1]]
        self.batch = max(1, BATCH_ROWS // len(observed))
        self._sessions = Recorded(
            observed.task,
            {name: np.tile(observed[name], self.batch) for name in self._kept},
            range(self.batch),
            np.arange(self.batch).repeat(len(observed)),
            np.tile(observed.first, self.batch),
            np.tile(observed.row, self.batch),
        )
        starts = np.flatnonzero(observed.first)
        self._skipped = observed["trial"][starts].astype(np.int64)
        blocks = map(slice, starts, [*starts[1:], len(observed)])
        played = [observed.task.as_played(rows_of(observed, rows)) for rows in blocks]
        self.kernel.replace_task([build_task(task, self._methods) for task in played])

    def __call__(self, values: Array, keys: Keys) -> Recorded:
        """A session for each row of parameter values. The next call overwrites them."""
        observed, count = self.observed, len(values)
        sessions = rows_of(self._sessions, slice(count * len(observed)))
        sessions.subjects = range(count)
        out = tuple(sessions[name] for name in self._played)
        if observed.task.episodic:  # such a session may end early
            for column in out:
                column[:] = np.nan
        by_level = self.space.by_level(values)
        self.kernel(self._rows, self._skipped, self._task_splits, keys, by_level, out)
        for name, column in zip(self._played, out, strict=True):
            # What is unknown of the subject counts on neither side.
            column.reshape(count, -1)[:, np.flatnonzero(np.isnan(observed[name]))] = np.nan
        if len(observed.columns) > len(self._kept):
            sessions.task.complete(sessions)
        return sessions


def _task_knows_levels(space: Space, task: Task) -> bool:
    """Whether parameters are split by the task's own columns, which may follow the choices."""
    if not space.model.by or "block" in space.model.by.values():
        return False
    with contextlib.suppress(ShapegymError):
        return task_levels(space.model.by, task) == space.levels
    return False
