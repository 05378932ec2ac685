import numpy as np
import pytest
from scipy import stats

from shapegym.core.streams import GOLDEN, Stream, new_stream, scramble, spawn, uniforms


def test_the_generator_is_splitmix64():
    first = scramble(GOLDEN * np.arange(1, 3, dtype=np.uint64))
    assert first.tolist() == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


def test_draws_have_their_distributions():
    stream = Stream()
    stream._seed(0)
    assert stats.kstest([stream.random() for _ in range(5000)], "uniform").pvalue > 0.001
    assert stats.kstest([stream.random_normal() for _ in range(5000)], "norm").pvalue > 0.001
    orders = []
    for _ in range(3000):
        stream.shuffle(items := np.arange(3))
        orders.append(tuple(items))
    counts = np.unique(orders, axis=0, return_counts=True)[1]
    assert len(counts) == 6
    assert stats.chisquare(counts).pvalue > 0.001


@pytest.mark.parametrize("shapes", [(1, 1), (0.2, 0.5), (2, 7), (3000, 40)])
def test_beta_draws(shapes):
    stream = new_stream()
    draws = [stream.random_beta(*shapes) for _ in range(5000)]
    assert stats.kstest(draws, stats.beta(*shapes).cdf).pvalue > 0.001
    with pytest.raises(ValueError, match="above 0"):
        stream.random_beta(shapes[0], 0)


def test_neighbouring_seeds_and_purposes_share_nothing():
    units = np.arange(5000)
    keys = [spawn(0, "task", units), spawn(1, "task", units), spawn(0, "agent", units)]
    assert len(np.unique(keys)) == 15000
    assert np.abs(np.corrcoef([uniforms(each) for each in keys]) - np.eye(3)).max() < 0.06
