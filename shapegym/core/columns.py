"""Named columns of numbers, in which results travel until they become a table."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from shapegym.core.maths import Array

Columns: TypeAlias = dict[str, Array]


def as_columns(rows: Sequence[Mapping[str, Any]]) -> Columns:
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def joined(parts: Iterable[Mapping[str, Array]], axis: int = 0) -> Columns:
    """The columns of several parts of a study, end to end."""
    parts = list(parts)
    return {name: np.concatenate([part[name] for part in parts], axis) for name in parts[0]}
