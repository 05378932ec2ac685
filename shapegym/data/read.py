"""Read trials from files."""

import glob
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from shapegym.core.errors import ShapegymError
from shapegym.data.cells import matches
from shapegym.data.check import check
from shapegym.data.names import find_column, rename_columns
from shapegym.tasks.resolve import TaskLike, as_task


def read(
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    task: TaskLike,
    *,
    columns: Mapping[str, str] | None = None,
    missed: Mapping[str, Any] | None = None,
    where: Mapping[str, Any] | None = None,
    codes: Mapping[str, Mapping[Any, Any]] | None = None,
) -> pd.DataFrame:
    """A checked trial table from one file, a list of files or a glob.

    Args:
        columns: the file's name for each of our columns: `{"action": "key"}`.
        missed: the code, in any column, that marks a missed response: `{"key": "timeout"}`.
        where: the value, or list of values, that a column has in the rows to keep.
        codes: our code for each value of a column: `{"action": {"f": 0, "j": 1}}`.
    """
    task = as_task(task)
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    files = [Path(f) for each in given for f in sorted(glob.glob(str(each))) or [each]]  # noqa: PTH207
    tables = {}
    for file in files:
        try:
            table = pd.read_csv(file, sep=None, engine="python", dtype=str, keep_default_na=False)
        except OSError as error:
            raise ShapegymError(f"Cannot read {file}: {error}") from error
        table.index += 2
        if "subject" not in rename_columns(table, task, columns or {}, []):
            named = re.search(r"sub-([^_.]+)", file.name)
            table["subject"] = named[0] if named else file.stem
        tables[str(file)] = table
    table = pd.concat(tables, names=["file", "line"])
    for name, wanted in (where or {}).items():
        table = table[matches(table[find_column(table, name)], wanted)]
    table = check(table, task, columns=columns, missed=missed, codes=codes).marked_table()
    if table["subject"].astype(str).str.fullmatch(r"0|[1-9]\d*").all():
        table["subject"] = table["subject"].astype(int)
    return table
