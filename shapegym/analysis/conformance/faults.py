"""How a check finds a difference, and says what is wrong."""

import contextlib
import warnings
from collections.abc import Iterator, Mapping

import numpy as np

from shapegym.core.errors import Notice, ShapegymError
from shapegym.core.maths import Array
from shapegym.engine.kernel import Kernel, compiling_is_off


def require_same(first: Mapping[str, Array], second: Mapping[str, Array], problem: str) -> None:
    """`problem` may mention `{name}` and `{row}`, the column and the row that differ first."""
    differences = []
    for name, ours in first.items():
        theirs, shared = second[name], min(len(ours), len(second[name]))
        apart = ~np.isclose(ours[:shared], theirs[:shared], rtol=1e-9, atol=1e-9, equal_nan=True)
        if apart.any() or len(ours) != len(theirs):
            differences.append((int(apart.argmax()) if apart.any() else shared, name))
    if differences:
        row, name = min(differences, key=lambda difference: difference[0])
        raise ShapegymError(problem.replace("{name}", name).replace("{row}", str(row)))


@contextlib.contextmanager
def must_compile(kernel: Kernel, title: str) -> Iterator[None]:
    """Refuse it if the kernel, which is called within, falls back on Python."""
    with warnings.catch_warnings(record=True) as notices:
        warnings.simplefilter("always", Notice)
        yield
    if not kernel.compiled and not compiling_is_off():
        said = [str(each.message) for each in notices if each.category is Notice]
        reason = said[0] if said else f"{title} cannot be compiled, as was said before"
        raise ShapegymError(f"{reason}. Mend that, or accept it with `compiled=False`.")
