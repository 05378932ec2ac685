"""Behavioural scores."""

import pandas as pd

from shapegym.data.check import check
from shapegym.tasks.resolve import TaskLike, as_task


def score(trials: pd.DataFrame, task: TaskLike) -> pd.DataFrame:
    """The task's behavioural scores, with a row for each subject."""
    return check(trials, as_task(task)).scores().reset_index()
