import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

import shapegym as sg


@given(st.sampled_from([bool, int, float]), st.booleans(), st.booleans(), st.integers(0, 999))
def test_totals_and_means_equal_pandas_in_any_grouping(dtype, in_order, of_all, seed):
    rng = np.random.default_rng(seed)
    subject, values = rng.integers(4, size=30), rng.integers(3, size=30).astype(dtype)
    subject = np.sort(subject) if in_order else subject
    if dtype is float:
        values[rng.random(30) < 0.2] = np.nan
    among = True if of_all else rng.random(30) < 0.5
    recorded = sg.Recorded(None, {}, range(5), subject, subject < 0, np.arange(30))
    grouped = pd.Series(np.where(among, values, np.nan)).groupby(subject)
    np.testing.assert_allclose(
        recorded.total(values, among), grouped.sum().reindex(range(5)).fillna(0)
    )
    np.testing.assert_allclose(recorded.mean(values, among), grouped.mean().reindex(range(5)))
