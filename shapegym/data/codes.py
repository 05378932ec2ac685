"""Bring choices, stimuli and rewards to our codes, where only one reading is possible."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from shapegym.core.maths import Array
from shapegym.core.rewards import Points, WinOrLose
from shapegym.data.cells import as_numbers, as_text, matches, refuse, try_numbers
from shapegym.data.schema import Field


def recode(values: pd.Series, codes: Mapping[Any, Any]) -> pd.Series:
    """Apply the user's own mapping from a file's values to ours."""
    recoded, covered = np.full(len(values), None, object), matches(values, None)
    for theirs, ours in codes.items():
        found = matches(values, theirs)
        recoded[found], covered = ours, covered | found
    refuse(values, ~covered, "`codes` does not say what that means. Add it there, or to `missed`.")
    return pd.Series(recoded, values.index, object, values.name)


def read_codes(values: pd.Series, field: Field, from_zero: bool, notes: list[str]) -> Array:
    """Codes from 0. `from_zero` says that the table is known to count as we do."""
    assert field.size is not None
    name, size = values.name, field.size
    if try_numbers(values)[1].any():
        return _read_words(values, field, notes)
    numbers = as_numbers(values, whole=True)
    low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    remedy = (
        f'If that marks a missed response, say so: missed={{"{name}": ...}}. '
        f'Otherwise check the task\'s options, or say what each code means: codes={{"{name}": ...}}.'
    )
    if low < 0 or high > size or (high == size and low == 0):
        rarer_zero = low == 0 and (numbers == 0).sum() < (numbers == size).sum()
        outside = (numbers < 0) | (numbers > size)
        refuse(
            values,
            outside if outside.any() else numbers == (0 if rarer_zero else size),
            f"the task has {size} values, coded 0 to {size - 1} or 1 to {size}, and this column "
            f"runs from {low:g} to {high:g}. {remedy}",
        )
    if high == size:
        notes.append(f"`{name}` counts from 1, so 1 was taken from it.")
        return numbers - 1
    if low > 0 and not from_zero:
        refuse(
            values,
            numbers == low,
            f"the column holds neither 0 nor {size}, so it may count from 0 or from 1. Say which: "
            f'codes={{"{name}": {{1: 0, 2: 1, ...}}}} if from 1, or {{1: 1, 2: 2, ...}} if from 0.',
        )
    return numbers


def _read_words(values: pd.Series, field: Field, notes: list[str]) -> Array:
    text = as_text(values)
    known = [word.casefold() for word in field.words]
    present = sorted(text.dropna().unique())
    if not known and len(present) == field.size and str(values.name).startswith("action"):
        # The actions have no names of their own, so any order will do, if the user knows it.
        known = present
        listed = ", ".join(f"{word} = {code}" for code, word in enumerate(known))
        notes.append(f"`{values.name}` holds words, which were coded {listed}.")
    codes = pd.Index(known, dtype=object).get_indexer(text)
    words = try_numbers(values)[1]
    expected = f"one of {', '.join(known)}" if known else f"one of {field.size} codes"
    unread = (codes < 0) & text.notna().to_numpy()
    refuse(
        values,
        unread & words if (unread & words).any() else unread,
        f"that is not {expected}. If it marks a missed response, say so: "
        f'missed={{"{values.name}": ...}}. Otherwise say what each value means: '
        f'codes={{"{values.name}": {{"{present[0]}": 0, ...}}}}.',
    )
    return np.where(codes < 0, np.nan, codes)


def read_wins(values: pd.Series, pays: WinOrLose, notes: list[str]) -> Array:
    numbers = as_numbers(values)
    ours = (numbers == pays.lose) | (numbers == pays.win) | (pays.draws & (numbers == 0))
    only_draws_lose = pays.draws and (numbers == 0).any() and not (numbers == pays.lose).any()
    if (ours | np.isnan(numbers)).all() and not only_draws_lose:
        return numbers
    distinct, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    # 1 and 2, say, could as well mean "win" and "loss" as the reverse.
    if len(distinct) == 2 and distinct[0] <= 0 <= distinct[1]:
        notes.append(
            f"`{values.name}` holds {distinct[0]:g} and {distinct[1]:g}, "
            f"which were read as {pays.lose:g} and {pays.win:g}."
        )
        return np.where(np.isnan(numbers), np.nan, np.where(numbers == distinct[1], *pays[1::-1]))
    odd = numbers == distinct[counts.argmin()] if ours.all() else ~ours & ~np.isnan(numbers)
    shown = ", ".join(f"{value:g}" for value in distinct[:6]) + ", …" * (len(distinct) > 6)
    refuse(
        values,
        odd,
        f"this task is won ({pays.win:g}) or lost ({pays.lose:g}), and the column holds {shown}. "
        f'Say which is which with codes={{"{values.name}": ...}}, name a missed response with '
        "`missed=`, or use a task that pays in points.",
    )
    return numbers


def read_points(values: pd.Series, pays: Points) -> Array:
    points = as_numbers(values)
    span = f"this task pays from {pays.low:g} to {pays.high:g} points"
    refuse(
        values,
        (points < pays.low) | (points > pays.high),
        f"{span}. Declare the range in the file's own units, or name a missed response's code.",
    )
    if pays.high - pays.low >= 5 and np.fmax.reduce(np.abs(points)) <= 1:
        refuse(
            values,
            points % 1 > 0,
            f"{span}, but the whole column lies within ±1, as if it were scaled already. "
            "Declare the range in the file's own units.",
        )
    return points
