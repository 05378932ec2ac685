"""Turn a table, from a file or from the user, into a trial table that can be trusted."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from shapegym.core.errors import ShapegymError, notify
from shapegym.core.rewards import Points, WinOrLose, reward_for
from shapegym.core.task import Task
from shapegym.data.cells import as_numbers, matches, refuse, to_column
from shapegym.data.codes import read_codes, read_points, read_wins, recode
from shapegym.data.names import find_column, rename_columns
from shapegym.data.order import put_in_order
from shapegym.data.schema import MARK, schema
from shapegym.data.study import Study

MAX_ROWS = 200_000_000


def check(
    table: pd.DataFrame,
    task: Task,
    *,
    columns: Mapping[str, str] | None = None,
    missed: Mapping[str, Any] | None = None,
    codes: Mapping[str, Mapping[Any, Any]] | None = None,
    notes: list[str] | None = None,
) -> Study:
    """Check and convert a copy of the table, and tell the user what was converted."""
    if not isinstance(table, pd.DataFrame):
        raise ShapegymError(
            f"Trials must be a DataFrame, not {type(table).__name__}. `read` makes one from files."
        )
    if not 0 < len(table) <= MAX_ROWS:
        raise ShapegymError(f"There are {len(table):,} trials; it takes 1 to {MAX_ROWS:,}.")
    notes, about = list(notes or []), dict(table.attrs.get(MARK, {}))
    original = table
    table = rename_columns(table, task, columns or {}, notes)
    table.attrs = {}  # pandas copies them at every step

    def our_name(name: str) -> str:
        """Users may name a column as the file does, or as we do."""
        if name in table:
            return name
        return table.columns[original.columns.get_loc(find_column(original, name))]

    misses = _find_misses(table, {our_name(n): code for n, code in (missed or {}).items()})
    if misses.any():
        notes.append(f"{misses.sum():,} of {len(table):,} trials are missed responses.")
        for name in [*task.action_columns(), "reward", "points"]:
            if name in table and name in schema(task):
                table[name] = table[name].astype(object).mask(misses)
    given = {our_name(name): mapping for name, mapping in (codes or {}).items()}
    for name, mapping in given.items():
        table[name] = recode(table[name], mapping)
    table = task.decode(table)
    _require_columns(table, task, notes)

    known = MARK in original.attrs
    as_ours = known or _is_in_our_form(original, table, task)
    for name, field in schema(task).items():
        if name in table and name not in ("subject", "block", "trial", "reward"):
            if field.size is None:
                numbers = as_numbers(table[name], whole=field.dtype is not float)
            else:
                numbers = read_codes(table[name], field, as_ours or name in given, notes)
            _replace(table, name, to_column(numbers, field.dtype, field.labels))
    _read_rewards(table, task, notes)
    study = Study(put_in_order(table, known, notes), task)
    _complete(study)

    ours = [name for name in schema(task) if name in study.table]
    others = [name for name in study.table if name not in ours]
    study.table = study.table[ours + others].reset_index(drop=True)
    study.about = about | {"notes": [*about.get("notes", []), *notes]}
    for note in notes:
        notify(note)
    return study


def _replace(table: pd.DataFrame, name: str, values: Any) -> None:
    table[name] = pd.Series(values, table.index, copy=False)


def _find_misses(table: pd.DataFrame, missed: Mapping[str, Any]) -> Any:
    misses = np.zeros(len(table), bool)
    for name, code in missed.items():
        misses |= matches(table[name], code)
    return misses


def _require_columns(table: pd.DataFrame, task: Task, notes: list[str]) -> None:
    needed = task.action_columns()
    if task.has_stimulus_column():
        needed.append("stimulus")
    if task.episodic:
        needed += ["next_stimulus", "terminated", "truncated"]
    for name in needed:
        _require(table, name)
    if "subject" not in table:
        notes.append("No column names the subject, so all rows were taken as subject 0's.")
        table["subject"] = 0


def _require(table: pd.DataFrame, name: str) -> None:
    if name not in table:
        raise ShapegymError(
            f"There is no column `{name}` among {', '.join(map(str, table.columns))}. Say which "
            f'it is: columns={{"{name}": "..."}}, or --column {name}=... on the command line.'
        )


def _is_in_our_form(original: pd.DataFrame, table: pd.DataFrame, task: Task) -> bool:
    """A table under our own names that counts its trials from 0 counts all else from 0 too."""
    named = all(name in original for name in ["trial", *task.action_columns()])
    return named and bool(matches(table["trial"], 0).any())


def _read_rewards(table: pd.DataFrame, task: Task, notes: list[str]) -> None:
    pays = None if task.wrapped else task.pays
    if isinstance(pays, Points) and "points" in task.columns():
        if "points" not in table:
            _require(table, "reward")
            notes.append("`reward` was read as points, and is now the column `points`.")
            table["points"] = table.pop("reward")
        points = read_points(table["points"], pays)
        reward = reward_for(points, pays.zero, pays.unit)
        if "reward" in table:
            refuse(
                table["reward"],
                np.abs(as_numbers(table["reward"]) - reward) > 1e-6,
                "this task derives another reward from `points`. Use the task's options that made "
                'the data, or set the column aside: columns={"old_reward": "reward"}.',
            )
        _replace(table, "points", to_column(points, task.columns()["points"].dtype))
    elif "reward" not in table:
        return
    elif isinstance(pays, WinOrLose):
        reward = read_wins(table["reward"], pays, notes)
    else:
        reward = as_numbers(table["reward"])
    _replace(table, "reward", to_column(reward, float))


def _complete(study: Study) -> None:
    """Add the columns that the task derives, and see that every answered trial has a reward."""
    table, task = study.table, study.task
    if type(task).complete is not Task.complete:
        parts = (study.recorded(part) for part in study.parts())
        derived = study.onto_table((recorded, recorded.columns) for recorded in parts)
        for name, field in schema(task).items():
            if name in derived and name not in ("block", "trial", *task.action_columns()):
                _replace(table, name, to_column(derived[name], field.dtype, field.labels))
    _require(table, "reward")
    if type(task).complete is Task.complete:
        answered = table[task.action_columns()].notna().all(axis=1).to_numpy()
        refuse(
            table["reward"],
            answered & table["reward"].isna().to_numpy(),
            "this trial has a choice, so it needs a reward. Fill it in or, if the response was "
            'missed, say so: missed={"reward": "NaN"}.',
        )
