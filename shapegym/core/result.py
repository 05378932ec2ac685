"""What all results can do."""

import importlib
from typing import Any


class Result:
    """Draws itself through `shapegym.report`, which is imported only then."""

    def plot(self, **options: Any) -> Any:
        """A Matplotlib figure of this result."""
        return importlib.import_module("shapegym.report.display").plot(self, **options)

    def _repr_html_(self) -> str:
        return importlib.import_module("shapegym.report.display").as_html(self)
