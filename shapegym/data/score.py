"""Behavioural scores."""

import pandas as pd

from shapegym.data.check import check
from shapegym.tasks.resolve import TaskLike, as_task


def score(trials: pd.DataFrame, task: TaskLike) -> pd.DataFrame:
    """The task's behavioural scores, with a row for each subject."""
    study = check(trials, as_task(task))
    parts = [pd.DataFrame(study.task.scores(study.recorded(part))) for part in study.parts()]
    return pd.concat(parts).set_index(study.subjects).reset_index()
