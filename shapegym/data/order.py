"""Number a table's subjects, blocks and trials, and put its rows in order."""

import numpy as np
import pandas as pd

from shapegym.core.maths import Array
from shapegym.core.task import MAX_TRIALS
from shapegym.data.cells import as_numbers, as_text, put, refuse, try_numbers
from shapegym.data.study import run_starts

MAX_GAP_FACTOR = 50  # trial numbers may span this many times the rows


def put_in_order(table: pd.DataFrame, from_zero: bool, notes: list[str]) -> pd.DataFrame:
    """Subjects in the order met, then blocks, then trials, each counted from 0."""
    subject = _subject_codes(table["subject"])
    block = _block_numbers(table, subject, from_zero, notes)
    numbered = "trial" in table
    trial = _indices(table["trial"]) if numbered else np.arange(len(table))
    if not _ascending(subject, block, trial):
        if not numbered:
            _refuse_returns(table, subject, block)
        order = np.lexsort((trial, block, subject))
        table, subject, block, trial = table.take(order), subject[order], block[order], trial[order]
    new_subject = np.append(True, subject[1:] != subject[:-1])
    begins = new_subject | np.append(True, block[1:] != block[:-1])
    if numbered:
        refuse(
            table["trial"],
            ~begins & np.append(False, trial[1:] == trial[:-1]),
            "this subject has that trial twice in one block. Remove the duplicate or, if the count "
            'starts again, name the column that says when: columns={"block": ...} or '
            'columns={"subject": ...}.',
        )
        trial = _count_within_blocks(table["trial"], trial, begins, new_subject, from_zero, notes)
    else:
        trial = np.arange(len(table)) - _spread(np.flatnonzero(begins), begins)
    put(table, "block", block)
    put(table, "trial", trial)
    return table


def _spread(values: Array, begins: Array) -> Array:
    """One value for each block, repeated over its rows."""
    return np.repeat(values, np.diff(np.append(np.flatnonzero(begins), len(begins))))


def _subject_codes(subjects: pd.Series) -> Array:
    problem = "every row needs a subject. Fill it in, or leave such rows out with `where`."
    refuse(subjects, subjects.isna().to_numpy(), problem)
    starts = run_starts(subjects)
    codes = pd.factorize(subjects.iloc[starts])[0].astype(np.int32)
    return np.repeat(codes, np.diff(np.append(starts, len(subjects))))


def _indices(values: pd.Series) -> Array:
    numbers = as_numbers(values, whole=True)
    if not 0 <= numbers.min() <= numbers.max() <= MAX_TRIALS:
        refuse(
            values,
            ~((numbers >= 0) & (numbers <= MAX_TRIALS)),
            f"it must be a count from 0 to {MAX_TRIALS:,}. Fill it in, or leave such rows out "
            "with `where`.",
        )
    return numbers.astype(np.int64, copy=False)


def _block_numbers(table: pd.DataFrame, subject: Array, from_zero: bool, notes: list[str]) -> Array:
    if "block" not in table:
        return np.zeros(len(table), np.int64)
    if try_numbers(table["block"])[1].any():
        names = as_text(table["block"])
        refuse(table["block"], names.isna().to_numpy(), "every row needs a block. Fill it in.")
        met = pd.Series(pd.factorize(pd.MultiIndex.from_arrays([subject, names]))[0])
        if "block_name" in table:
            refuse(table["block"], np.ones(1, bool), "names go to `block_name`, which is taken.")
        _refuse_returns(table, subject, met.to_numpy())
        table["block_name"] = table["block"]
        notes.append("Blocks were numbered as each subject met them; `block_name` has their names.")
        return met.groupby(subject).rank(method="dense").to_numpy(np.int64) - 1
    block = _indices(table["block"])
    if from_zero or block.min() == 0:
        return block
    notes.append("`block` counts from 1, so 1 was taken from it.")
    return block - 1


def _refuse_returns(table: pd.DataFrame, subject: Array, block: Array) -> None:
    """Where only the rows' order tells blocks apart, one that comes back may be a new one."""
    order = np.argsort(subject, kind="stable")
    keys = pd.Series(subject[order].astype(np.int64) << 32 | block[order])
    returns = np.zeros(len(table), bool)
    returns[order] = (keys != keys.shift(fill_value=-1)) & keys.duplicated()
    if returns.any():
        refuse(
            table["block"],
            returns,
            "this subject has left that block already. Give each block a number of its own or, if "
            "blocks are interleaved, number both blocks and trials.",
        )


def _ascending(subject: Array, block: Array, trial: Array) -> bool:
    falls = trial[1:] < trial[:-1]
    for key in (block, subject):
        falls = (key[1:] < key[:-1]) | ((key[1:] == key[:-1]) & falls)
    return not falls.any()


def _count_within_blocks(
    column: pd.Series,
    trial: Array,
    begins: Array,
    new_subject: Array,
    known: bool,
    notes: list[str],
) -> Array:
    starts = np.flatnonzero(begins)
    later = ~new_subject[starts]
    firsts, lasts = trial[starts], trial[np.append(starts[1:], len(trial)) - 1]
    if (lasts - firsts).sum() > MAX_GAP_FACTOR * len(trial) + 10_000:
        refuse(
            column,
            trial == trial.max(),
            "the column has far more gaps than trials, so it is not a count of trials. Name the "
            'one that is, or rename this one: columns={"old_trial": "trial"}.',
        )
    if known:
        return trial
    base = 0 if firsts.min() == 0 else 1
    if base:
        notes.append("`trial` counts from 1, so 1 was taken from it.")
    if later.any() and (firsts > np.roll(lasts, 1))[later].all():
        notes.append("`trial` runs on from block to block, and now counts within each.")
        return trial - _spread(np.where(later, np.roll(lasts, 1) + 1, base), begins)
    return trial - base if base else trial
