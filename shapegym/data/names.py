"""Match a file's column names to ours."""

import re
from collections.abc import Mapping

import pandas as pd

from shapegym.core.errors import ShapegymError, unknown
from shapegym.core.task import Task
from shapegym.data.schema import schema

# Whole names that mean one thing wherever they are used.
ALIASES = {
    "subject": (
        "subjid",
        "subj",
        "subjectid",
        "subjectnr",
        "participant",
        "participantid",
        "subid",
    ),
    "block": ("blocknumber", "blocknum", "blocknr"),
    "trial": ("trialnumber", "trialnum", "trialnr"),
    "action": ("choice",),
    "reward": ("outcome",),
}


def plain(name: object) -> str:
    """A name without the letter case, spaces and punctuation that people vary."""
    return re.sub(r"[\s_.\-]", "", str(name)).casefold()


def find_column(table: pd.DataFrame, name: str) -> str:
    """The one column that a user's name for it means."""
    matches = [c for c in table.columns if c == name] or [
        c for c in table.columns if plain(c) == plain(name)
    ]
    if not matches:
        raise unknown("column", name, table.columns)
    if len(matches) > 1:
        raise ShapegymError(f"Several columns could be `{name}`: {matches}. Rename one.")
    return matches[0]


def rename_columns(
    table: pd.DataFrame, task: Task, columns: Mapping[str, str], notes: list[str]
) -> pd.DataFrame:
    """`columns` maps our names to the file's. The rest are matched by their whole names."""
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()][0]
        raise ShapegymError(f"There are two columns called `{twice}`. Rename one.")
    renames: dict[str, str] = {}
    for ours, theirs in columns.items():
        found = find_column(table, theirs)
        if found in renames:
            raise ShapegymError(f"`{found}` is given as both `{renames[found]}` and `{ours}`.")
        renames[found] = ours
    for theirs, ours in renames.items():
        if ours in table.columns and ours not in renames:
            raise ShapegymError(
                f"`{theirs}` is to be read as `{ours}`, but a column has that name already. "
                f'Give that one another name too: columns={{"old_{ours}": "{ours}", ...}}.'
            )
    for ours in schema(task):
        free = [column for column in table.columns if column not in renames]
        if ours in renames.values() or ours in free:
            continue
        others = [
            *ALIASES.get(ours, ()),
            *(plain(a) for a, to in task.aliases.items() if to == ours),
        ]
        exact = [column for column in free if plain(column) == plain(ours)]
        matches = exact or [column for column in free if plain(column) in others]
        if len(matches) > 1:
            raise ShapegymError(
                f"Each of the columns {matches} could be `{ours}`. "
                f'Say which: columns={{"{ours}": "{matches[0]}"}}.'
            )
        if matches:
            renames[matches[0]] = ours
            if not exact:
                notes.append(f"The column `{matches[0]}` was read as `{ours}`.")
    return table.rename(columns=renames) if renames else table.copy(deep=False)
