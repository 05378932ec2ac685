import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import shapegym as sg
from shapegym.envs import run as runner


@pytest.mark.parametrize(
    ("task", "options", "agent"),
    [
        ("Shapetask", {"variant": "bob-nr", "blocks": 2}, "seql3"),
        ("ReversalBandit", {"schedule": "performance", "trials": 100}, "ql2"),
        (
            "ReversalBandit",
            {"trials": 100, "blocks": 2},
            sg.make_agent("hmm-delta", by={"gamma": "block"}),
        ),
    ],
)
def test_one_seed_gives_one_table_in_python_compiled_and_on_any_workers(
    task, options, agent, monkeypatch
):
    env = gym.make(f"shapegym/{task}-v0", **options)
    stepped = sg.run(gym.Wrapper(env), agent, subjects=12, seed=3)
    monkeypatch.setattr(runner, "SMALL_JOB", 0)
    monkeypatch.setattr(runner, "PART_ROWS", 500)
    for workers in (1, 3):
        compiled = sg.run(env, agent, subjects=12, seed=3, workers=workers)
        pd.testing.assert_frame_equal(compiled, stepped, check_exact=True)


def test_more_subjects_leave_the_first_ones_alone_and_seeds_differ():
    few, many = (sg.run("Shapetask", "ql3", subjects=count, seed=0) for count in (2, 5))
    pd.testing.assert_frame_equal(many.iloc[: len(few)], few)
    other = sg.run("Shapetask", "ql3", subjects=5, seed=1)
    assert not set(other["true_alpha"]) & set(many["true_alpha"])


def test_an_unseeded_run_records_its_seed():
    trials = sg.run("Shapetask", "ql3")
    pd.testing.assert_frame_equal(
        sg.run("Shapetask", "ql3", seed=trials.attrs["shapegym"]["seed"]), trials
    )


def test_choices_follow_the_probabilities_that_the_likelihood_gives_them():
    trials = sg.run("ReversalBandit", "ql2", subjects=200, params={"alpha": 0.3, "beta": 3}, seed=0)
    chance = sg.latents(trials, "ReversalBandit", "ql2", {"alpha": 0.3, "beta": 3})["p_1"]
    for _, rows in trials.assign(chance=chance).groupby(pd.qcut(chance, 5), observed=True):
        surprise = (rows["action"] - rows["chance"]).sum()
        assert abs(surprise) < 4 * np.sqrt((rows["chance"] * (1 - rows["chance"])).sum())


def test_parameters_left_out_come_from_the_priors_within_the_bounds():
    agent = sg.make_agent("ql3", priors={"alpha": stats.beta(2, 5)}, bounds={"beta": (1, 20)})
    drawn = sg.run(
        sg.make_task("Bandit", trials=1), agent, subjects=3000, params={"gamma": 0.5}, seed=0
    )
    assert stats.kstest(drawn["true_alpha"], stats.beta(2, 5).cdf).pvalue > 0.001
    assert drawn["true_beta"].between(1, 20).all()
    assert (drawn["true_gamma"] == 0.5).all()


def test_biases_are_drawn_evenly_over_the_simplex():
    task = sg.make_task("Bandit", probabilities=[0.5] * 4, trials=1)
    drawn = sg.run(task, "random-bias", subjects=2000, seed=0).filter(like="true_")
    for share in [*drawn.to_numpy().T, 1 - drawn.sum(axis=1)]:
        assert stats.kstest(share, stats.beta(1, 3).cdf).pvalue > 0.001


def test_a_table_of_parameters_names_the_subjects():
    params = pd.DataFrame({"subject": ["007", "x"], "alpha": [0.1, 0.9]})
    trials = sg.run(sg.make_task("Bandit", trials=3), "ql2", params=params, seed=0)
    assert trials.groupby("subject")["true_alpha"].first().to_dict() == {"007": 0.1, "x": 0.9}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"params": {"alfa": 0.1}}, "Choose from: alpha, beta"),
        ({"params": {"alpha": "high"}}, "must be a number"),
        ({"subjects": 0}, "at least 1"),
        ({"subjects": 10**7}, "past the limit"),
        ({"seed": -1}, "`seed`"),
        ({"episodes": 3}, "has no episodes"),
        ({"subjects": 3, "params": pd.DataFrame({"alpha": [0.1, 0.2]})}, "2 rows"),
    ],
)
def test_bad_arguments_are_explained(arguments, message):
    with pytest.raises(sg.ShapegymError, match=message):
        sg.run("Bandit", "ql2", **arguments)


def test_episodes_that_a_session_has_no_room_for_are_refused():
    task = sg.make_task("GridMaze", trials=40)
    for play in (sg.run, sg.sweep):
        with pytest.raises(sg.ShapegymError, match=r"of the 50 `episodes`.*`trials`"):
            play(task, "ql3", subjects=1, episodes=50, seed=0)
