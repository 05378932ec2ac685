"""Subjects × models log evidence, from fits or from the user, checked before it is compared."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from shapegym.core.errors import ShapegymError, notify
from shapegym.inference.fit import METHODS, find_method
from shapegym.inference.fits import Fits

EvidenceLike: TypeAlias = Fits | Sequence[Fits] | pd.DataFrame


def gather_evidence(given: EvidenceLike) -> tuple[pd.DataFrame, str]:
    """The log evidences, and the name of what they are."""
    if isinstance(given, Fits):
        given = [given]
    if isinstance(given, pd.DataFrame) and {"subject", "agent", "log_evidence"} <= set(given):
        given = [Fits(given)]
    if isinstance(given, pd.DataFrame):
        table, name = given.set_index("subject") if "subject" in given else given, "as given"
    elif isinstance(given, list | tuple) and given and all(isinstance(f, Fits) for f in given):
        table, name = _from_fits(given)
    else:
        raise ShapegymError(
            "`compare` takes fits, a list of fits, or a DataFrame of subjects × models, "
            f"not {type(given).__name__}."
        )
    return _checked(table), name


def _from_fits(fits: Sequence[Fits]) -> tuple[pd.DataFrame, str]:
    table = pd.concat([each.table for each in fits])
    methods = table["method"].unique().tolist() if "method" in table else []
    if len(methods) > 1:
        raise ShapegymError(
            f"These fits come from different methods ({', '.join(methods)}), whose evidences "
            "cannot be compared. Fit all the agents by one method."
        )
    data = {each.about["data"] for each in fits if "data" in each.about}
    uneven = "n_trials" in table and (table.groupby("subject")["n_trials"].nunique() > 1).any()
    if len(data) > 1 or uneven:
        raise ShapegymError("These fits are of different data. Fit all agents to the same trials.")
    twice = table[table.duplicated(["subject", "agent"])]
    if len(twice):
        raise ShapegymError(
            f"Subject {twice['subject'].iloc[0]} has two fits of {twice['agent'].iloc[0]}. "
            "Tell the agents apart with make_agent(label=...)."
        )
    if "n_trials" in table and (table["n_trials"] == 0).any():
        notify("Subjects who answered no trial are left out of the comparison.")
        table = table[table["n_trials"] > 0]
    wide = table.pivot(index="subject", columns="agent", values="log_evidence")
    known = bool(methods) and methods[0] in METHODS
    name = f"{find_method(methods[0]).evidence} ({methods[0]})" if known else "as given"
    return wide.loc[table["subject"].unique(), table["agent"].unique()], name


def _checked(table: pd.DataFrame) -> pd.DataFrame:
    if table.empty or table.columns.has_duplicates:
        raise ShapegymError("A comparison needs a subject, and models with a name each.")
    values = table.apply(pd.to_numeric, errors="coerce").to_numpy(float, na_value=np.nan)
    bad = np.isnan(values) | (values == np.inf) | (values == -np.inf).all(axis=1, keepdims=True)
    if bad.any():
        row, column = np.argwhere(bad)[0]
        raise ShapegymError(
            f"The log evidence of {table.columns[column]} for subject {table.index[row]} is "
            f"{table.iloc[row, column]}. Every model needs a number for every subject, and one "
            "of them must be finite."
        )
    return pd.DataFrame(values, table.index, table.columns).rename_axis(
        index="subject", columns="agent"
    )
