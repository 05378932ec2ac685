"""The levels of the columns by which a model's parameters are split."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from shapegym.core.errors import ShapegymError

MAX_LEVELS = 1000


@dataclass(frozen=True)
class Levels:
    """Each column's values. A trial's level numbers its combination, the last column fastest."""

    values: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if len(self) > MAX_LEVELS:
            raise ShapegymError(
                f"Splitting by {', '.join(self.values)} gives {len(self):,} levels, past the "
                f"limit of {MAX_LEVELS:,}. Split by a column that has a few values."
            )

    def __len__(self) -> int:
        return math.prod(len(values) for values in self.values.values())

    def combinations(self) -> list[dict[str, Any]]:
        every = itertools.product(*self.values.values())
        return [dict(zip(self.values, combination, strict=True)) for combination in every]

    def number(self, codes: Mapping[str, Any]) -> Any:
        """The level, given each column's index into its values: one trial's, or whole columns."""
        level = 0
        for column, values in self.values.items():
            level = level * len(values) + codes[column]
        return level
