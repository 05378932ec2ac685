import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from shapegym.inference.search.newton import principal_axes

entries = st.floats(-1e16, 1e16, allow_subnormal=False)


@given(entries, entries, entries)
@example(0.0, 0.0, 0.0)
@example(2.0, 0.0, 2.0)
@example(2.0, -1.0, 2.0)
def test_the_axes_of_two_parameters_are_lapacks(first, twist, second):
    matrix = np.array([[first, twist], [twist, second]])
    bends, directions = principal_axes(matrix)
    rounding = {"rtol": 0, "atol": 1e-14 * np.abs(matrix).max()}
    np.testing.assert_allclose(np.sort(bends), np.linalg.eigvalsh(matrix), **rounding)
    np.testing.assert_allclose(directions * bends @ directions.T, matrix, **rounding)
    np.testing.assert_allclose(directions.T @ directions, np.eye(2), atol=1e-15)
