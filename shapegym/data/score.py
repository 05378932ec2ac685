"""Behavioural scores."""

import pandas as pd

from shapegym.data.check import check
from shapegym.tasks.resolve import TaskLike, as_task


def score(trials: pd.DataFrame, task: TaskLike) -> pd.DataFrame:
    """The task's behavioural scores, with a row for each subject."""
    study = check(trials, as_task(task))
    recorded = (study.recorded(part) for part in study.parts())
    parts = [pd.DataFrame(each.task.scores(each)) for each in recorded]
    return pd.concat(parts).set_index(study.subjects).reset_index()
