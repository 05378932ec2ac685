"""Single columns as people write them: numbers, empty cells, and where a bad one lies."""

from typing import Any

import numpy as np
import pandas as pd

from shapegym.core.errors import ShapegymError
from shapegym.core.maths import Array

EMPTY = ("", "na", "n/a", "#n/a", "nan", "none", "null", "<na>")
TRUTH = {"true": "1", "false": "0"}


def refuse(values: pd.Series, wrong: Array, problem: str) -> None:
    """Raise an error about the first cell that is `wrong`, if any is."""
    if wrong.any():
        at = int(wrong.argmax())
        label, cell = values.index[at], values.iloc[at]
        from_file = values.index.names == ["file", "line"]
        place = f"{label[0]}, row {label[1]}" if from_file else f"row {label}"
        shown = "empty" if pd.isna(cell) else repr(cell) if isinstance(cell, str) else f"{cell:g}"
        raise ShapegymError(f"Column `{values.name}`, {place}, is {shown}: {problem}")


def as_text(values: pd.Series) -> pd.Series:
    """Each cell trimmed and in lower case, and missing where it means nothing."""
    codes, distinct = pd.factorize(values)
    texts = [str(value).strip().casefold() for value in distinct]
    cleaned = np.array([None if text in EMPTY else text for text in texts] + [None], object)
    return pd.Series(cleaned[codes], values.index, object, values.name)


def try_numbers(values: pd.Series) -> tuple[Array, Array]:
    """The cells as numbers, with NaN for empty ones, and which of them are not numbers at all."""
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "iuf":
        return values.to_numpy(), np.zeros(len(values), bool)
    if pd.api.types.is_numeric_dtype(values):
        return values.to_numpy(float, na_value=np.nan), np.zeros(len(values), bool)
    codes, texts = pd.factorize(as_text(values))
    parsed = [_number(TRUTH.get(text, text)) for text in texts]
    numbers = np.array([*parsed, np.nan])[codes]
    return numbers, np.isnan(numbers) & (codes >= 0)


def _number(text: str) -> float:
    try:
        return np.nan if "_" in text else float(text.replace("−", "-"))
    except ValueError:
        return np.nan


def as_numbers(values: pd.Series, whole: bool = False) -> Array:
    numbers, words = try_numbers(values)
    remedy = "Correct it, or name it with `missed=` if it marks a missed response."
    refuse(values, words, f"that is not a number. {remedy}")
    if numbers.dtype.kind == "f":
        refuse(values, np.isinf(numbers), f"that is not a finite number. {remedy}")
        if whole:
            refuse(values, numbers % 1 > 0, f"that is not a whole number. {remedy}")
    return numbers


def matches(values: pd.Series, wanted: Any) -> Array:
    """Which cells hold a wanted value (or one of a list), as a number or as text."""
    several = isinstance(wanted, list | tuple | set | range)
    targets = pd.Series(list(wanted) if several else [wanted], dtype=object)
    target_numbers, target_words = try_numbers(targets)
    numbers, words = try_numbers(values)
    found = ~words & np.isin(numbers, target_numbers)
    if target_words.any():
        found |= as_text(values).isin(as_text(targets).dropna()).to_numpy()
    if as_text(targets).isna().any():
        found |= np.isnan(numbers) & ~words
    return found


def to_column(numbers: Array, dtype: type, labels: tuple[str, ...] = ()) -> Any:
    """Numbers as a table holds them: plain where none is missing, else in a type that can be."""
    if dtype is float:
        return numbers.astype(float, copy=False)
    missing = np.isnan(numbers) if numbers.dtype.kind == "f" else np.False_
    if labels:
        return pd.Categorical.from_codes(np.where(missing, -1, numbers).astype(np.int64), labels)
    if missing.any():
        return pd.array(numbers, "Int64" if dtype is int else "boolean")
    return numbers.astype(np.int64 if dtype is int else bool, copy=False)
