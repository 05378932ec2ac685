"""Columns that seem to name the subjects or to count the trials, under names that we do not know.

Reading past one would fit many people as one, or their trials in another order.
"""

import pandas as pd

from shapegym.core.errors import ShapegymError
from shapegym.core.maths import Array
from shapegym.data.cells import distinct, try_numbers
from shapegym.data.study import run_starts

FEWEST_TRIALS = 10  # of a subject, below which any column may look like either by chance


def refuse_unnamed_subjects(table: pd.DataFrame, others: list[str], file: Array) -> None:
    """For a table with no `subject`, in which each `file` would be taken for one."""
    if (
        "trial" in table
        and not table.filter(["block", "trial"]).assign(file=file).duplicated().any()
    ):
        return
    runs = {name: run_starts(table[name].astype(str)) for name in others}
    likely = {
        name: len(starts)
        for name, starts in runs.items()
        if file[-1] + 1 < len(starts) <= len(table) / FEWEST_TRIALS
        and table[name].iloc[starts].astype(str).is_unique
    }
    if likely:
        name = max(likely, key=likely.__getitem__)
        raise ShapegymError(
            f"No column is called `subject`, but `{name}` changes as if it named {likely[name]:,} "
            f'of them. If it does, say so: columns={{"subject": "{name}"}}. If no column names '
            'subjects, say that: columns={"subject": ""}.'
        )


def refuse_unnamed_trials(table: pd.DataFrame, others: list[str]) -> None:
    """For a table with no `trial`, whose rows would be taken in their order."""
    keys = [distinct(table[name])[0] for name in ("subject", "block") if name in table]
    out_of_order = []
    for name in others:
        numbers = pd.Series(try_numbers(table[name])[0], dtype=float)
        if not (numbers % 1 == 0).all():
            continue
        blocks = numbers.groupby(keys)
        sizes = blocks.size()
        counts = (blocks.nunique() == sizes) & (blocks.max() - blocks.min() < 2 * sizes)
        if counts.all() and sizes.max() >= FEWEST_TRIALS:
            if not (blocks.diff() < 0).any():
                return  # it vouches for the rows' order
            out_of_order.append(name)
    if out_of_order:
        name = out_of_order[0]
        raise ShapegymError(
            f"No column is called `trial`, but `{name}` looks like a count of trials, and the rows "
            f'are not in its order. If it is one, say so: columns={{"trial": "{name}"}}. If the '
            'rows are in the order played, say that: columns={"trial": ""}.'
        )
