"""The columns of a task's trial table."""

from typing import NamedTuple

from shapegym.core.task import Task

MARK = "shapegym"  # the key in `DataFrame.attrs` of a table whose codes are known to be ours


class Field(NamedTuple):
    dtype: type
    size: int | None = None  # for codes, which run from 0 to size − 1
    labels: tuple[str, ...] = ()  # what the table shows in place of the codes
    words: tuple[str, ...] = ()  # what a file may say in place of the codes


def schema(task: Task) -> dict[str, Field]:
    fields = {"subject": Field(object), "block": Field(int), "trial": Field(int)}
    stimulus = Field(int, task.n_stimuli, words=task.stimulus_labels)
    if task.has_stimulus_column():
        fields["stimulus"] = stimulus
    for name in task.action_columns():
        fields[name] = Field(int, task.n_actions, words=task.action_labels)
    fields["reward"] = Field(float)
    if task.episodic:
        fields |= {"episode": Field(int), "next_stimulus": stimulus}
        fields |= {"terminated": Field(bool), "truncated": Field(bool)}
    for name, column in task.columns().items():
        fields[name] = Field(column.dtype, column.size_in(task), column.labels, column.labels)
    return fields
