"""Recorded trials as the steps that an agent takes through them."""

from dataclasses import dataclass, replace

import numpy as np

from shapegym.core.maths import Array
from shapegym.core.recorded import Recorded
from shapegym.core.task import Task, View

STEP = np.dtype(  # 64 bytes: one line of the CPU's cache
    [
        ("available", np.int64),
        *((name, np.float64) for name in ("reward", "outcome_0", "outcome_1")),
        *((n, np.int32) for n in ("state", "stimulus", "level", "action", "next_state", "block")),
        ("decision", np.int8),
        *((name, np.bool_) for name in ("first", "terminal", "truncated", "teaches")),
    ],
    align=True,
)


@dataclass
class Steps:
    """Some subjects' steps under one view: a row for each decision of each trial."""

    recorded: Recorded
    rows: Array  # of dtype STEP
    bounds: Array  # subject i has the rows from bounds[i] to bounds[i + 1]
    numbers: Array  # the subjects' places in the whole study, which seed their random streams
    n_trials: Array  # those that each answered
    levels_met: Array  # subjects × levels

    @property
    def task(self) -> Task:
        return self.recorded.task

    def __len__(self) -> int:
        return len(self.numbers)


def encode(recorded: Recorded, view: View, level: Array, n_levels: int, numbers: Array) -> Steps:
    """`level` is each trial's, or NaN where it is unknown."""
    task = recorded.task
    grid = np.zeros((len(recorded), task.decisions), STEP)
    answered = np.zeros(len(recorded), bool)
    for decision, column in enumerate(task.action_columns()):
        _encode_decision(grid[:, decision], recorded, view, decision, recorded[column])
        answered |= ~np.isnan(recorded[column])
    recorded.refuse(
        answered & np.isnan(level),
        "a column that splits a parameter is empty. Fill it in, or mark the trial as missed.",
    )
    levels = np.fmax(level, 0).astype(np.int64)
    grid["level"] = levels[:, None]
    grid["block"] = recorded["block"][:, None]
    grid["first"][:, 0] = recorded.first
    grid["reward"][:, -1] = recorded["reward"]
    _link_steps(grid, recorded, view)

    n_subjects = len(recorded.subjects)
    cells = (recorded.subject * n_levels + levels)[answered]
    counts = np.bincount(cells, minlength=n_subjects * n_levels).reshape(n_subjects, n_levels)
    bounds = np.searchsorted(recorded.subject, np.arange(n_subjects + 1)) * task.decisions
    return Steps(recorded, grid.ravel(), bounds, numbers, counts.sum(axis=1), counts > 0)


def _encode_decision(
    steps: Array, recorded: Recorded, view: View, decision: int, action: Array
) -> None:
    cls, answered = type(recorded.task), ~np.isnan(action)
    state, known = recorded.evaluate(view.index, decision)
    stimulus, seen = recorded.evaluate(cls.observe, decision)
    available, _ = recorded.evaluate(cls.available, decision)
    outcomes, shown = recorded.evaluate(cls.outcomes, decision)
    recorded.refuse(
        answered & ~(known & seen),
        "there is a choice, but a column that says what was chosen between is empty. "
        "Fill it in, or mark the trial as missed.",
    )
    recorded.refuse(
        known & ((state < 0) | (state >= view.size)),
        f"its state lies outside the view's {view.size} states.",
    )
    steps["state"] = np.where(known, state, -1)
    steps["stimulus"], steps["available"], steps["decision"] = stimulus, available, decision
    steps["action"] = np.where(answered, action, -1)
    steps["outcome_0"], steps["outcome_1"] = outcomes
    steps["teaches"] = answered & shown & ~np.isnan(recorded["reward"])
    if cls.available is not Task.available:
        recorded.refuse(
            answered & (available >> np.maximum(steps["action"], 0) & 1 == 0),
            "the action taken was not available there.",
        )


def _link_steps(grid: Array, recorded: Recorded, view: View) -> None:
    """Say what follows each step."""
    task, steps = recorded.task, grid.ravel()
    if task.episodic:
        moved = recorded.columns | {"stimulus": recorded["next_stimulus"]}
        following, known = replace(recorded, columns=moved).evaluate(view.index)
        steps["teaches"] &= known
        steps["terminal"] = recorded["terminated"] == 1
        steps["truncated"] = ((recorded["truncated"] == 1) | recorded.last) & ~steps["terminal"]
    else:
        following = np.roll(steps["state"], -1)
        grid["terminal"][:, -1] = recorded.last
        steps["terminal"] |= following < 0  # what is unknown can have no value
        following = np.where(steps["terminal"], steps["state"], following)
        grid["teaches"][:, -1] &= task.last_trial_teaches | ~recorded.last
    steps["next_state"] = following
