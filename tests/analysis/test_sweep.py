import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import shapegym as sg


@given(
    name=st.sampled_from(["Bandit", "ReversalBandit", "Shapetask", "WorthyBandit", "GridMaze"]),
    lengths=st.lists(st.integers(1, 30), min_size=1, max_size=2, unique=True),
    alpha=st.floats(0, 1),
    seed=st.integers(0, 99),
)
def test_each_cell_scores_as_run_does(name, lengths, alpha, seed):
    table = sg.sweep(name, "ql2", {"trials": lengths, "alpha": [alpha]}, subjects=3, seed=seed)
    for length in lengths:
        task = sg.make_task(name, trials=length)
        trials = sg.run(task, "ql2", subjects=3, params={"alpha": alpha}, seed=seed)
        expected, cell = sg.score(trials, task), table[table["trials"] == length]
        pd.testing.assert_frame_equal(cell[expected.columns].reset_index(drop=True), expected)
        assert cell["true_beta"].tolist() == trials["true_beta"].unique().tolist()


def test_repeats_are_averaged_and_their_strategy_follows_the_averages():
    table = sg.sweep("Shapetask", "seql3", subjects=6, repeats=5, seed=1)
    params = table.filter(like="true_").rename(columns=lambda name: name[5:])
    trials = sg.run("Shapetask", "seql3", params=params.loc[params.index.repeat(5)], seed=1)
    scores = sg.score(trials, "Shapetask").select_dtypes(float)
    means = scores.groupby(scores.index // 5).mean()
    np.testing.assert_allclose(table[means.columns], means)
    wins = (means[["correct_0", "correct_1", "shift_predict_2"]] > 0.5).all(axis=1)
    assert (table["strategy"] == "winner").tolist() == wins.tolist()


def test_repeats_can_share_a_schedule():
    """An agent that always says circle scores by the sequence alone."""
    circles = sg.make_agent("random-bias", fixed={"bias1": 1, "bias2": 0})
    task = sg.make_task("Shapetask", variant="random", trials=31)
    for shared in (True, False):
        table = sg.sweep(task, circles, subjects=10, repeats=7, same_schedule=shared)
        hits = table["correct"] * 30
        assert np.allclose(hits, hits.round()) == shared


def test_last_scores_the_end_of_each_block():
    task = sg.make_task("Bandit", trials=30, blocks=2)
    trials = sg.run(task, "ql2", subjects=4, seed=0)
    stays = (trials["action"] == trials["action"].shift()) & (trials["reward"].shift() == 1)
    expected = stays[trials["trial"] >= 22].groupby(trials["subject"]).mean()
    np.testing.assert_allclose(sg.sweep(task, "ql2", subjects=4, last=8)["winstay_joint"], expected)


def test_options_and_lists_are_swept_for_the_agents_that_have_them():
    over = {
        "probabilities": [(0, 1), (1, 0)],
        "sharpness": [0.0, 50.0],
        "gamma": 0.99,
        "trials": 200,
    }
    table = sg.sweep("Bandit", ["hmm", "random-bias"], over, subjects=5)
    assert table["probabilities"].unique().tolist() == [(0, 1), (1, 0)]
    correct = table.groupby(["agent", "sharpness"])["correct"].mean()
    assert correct["hmm", 0] == pytest.approx(0.5)
    assert correct["hmm", 50] > 0.99
    assert correct["random-bias", 0] == correct["random-bias", 50]


def test_trials_can_be_kept():
    table = sg.sweep("Bandit", "ql2", {"trials": [5, 8]}, subjects=2, keep="trials")
    assert table.groupby("trials").size().to_dict() == {5: 10, 8: 16}


def test_a_foreign_environment_is_stepped():
    table = sg.sweep("FrozenLake-v1", "ql3", {"gamma": [0.9]}, subjects=2, episodes=30)
    trials = sg.run("FrozenLake-v1", "ql3", params={"gamma": 0.9}, subjects=2, episodes=30, seed=0)
    np.testing.assert_allclose(table["reward"], trials.groupby("subject")["reward"].mean())


def test_more_trials_recover_better():
    table = sg.sweep(
        "ReversalBandit", ["ql2", "random-bias"], {"trials": [20, 500]}, keep="recovery"
    )
    short, long = table[table["parameter"] == "alpha"].itertuples()
    assert long.r > 0.9 > short.r
    assert long.recovered > short.recovered


def test_memory_does_not_grow_with_the_trials_nor_results_with_the_workers():
    def peak(trials):
        tracemalloc.start()
        sg.sweep("ReversalBandit", "ql2", {"trials": trials}, subjects=1000, workers=1)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    tables = [sg.sweep("ReversalBandit", "ql2", subjects=8000, workers=n) for n in (1, 2)]
    pd.testing.assert_frame_equal(*tables)
    assert peak(3000) < 1.3 * peak(100)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"over": {"trails": [10]}}, "Unknown setting to sweep over 'trails'.*trials"),
        ({"over": {"alpha": []}}, "0 combinations"),
        ({"over": [1, 2]}, "dict of lists"),
        ({"over": {"alpha": range(1000), "beta": range(1000)}}, "1,000,000 combinations"),
        ({"subjects": 10**9}, "past the limits"),
        ({"repeats": 10**6}, "fewer `repeats`"),
        ({"keep": "all"}, "Unknown value of `keep`"),
        ({"keep": "trials", "repeats": 2}, 'need keep="scores"'),
        ({"alpha": 0.3}, "go in `over`"),
    ],
)
def test_mistakes_are_refused(arguments, message):
    with pytest.raises(sg.ShapegymError, match=message):
        sg.sweep("Bandit", "ql2", **arguments)
