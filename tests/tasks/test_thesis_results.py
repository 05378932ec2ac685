"""How agents fare on the tasks, beside Siljebråt (2022). R-numbers are as in the manual."""

import functools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import shapegym as sg
from shapegym.tasks.shapetask.scores import strategy

RUNS = 100
slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("agent", "params", "share"),
    [
        ("seql2", {"alpha": 0.4, "beta": 10}, 0.899),
        ("hmm", {"gamma": 0.99}, 0.866),
        ("ql2", {"alpha": 0.4, "beta": 10}, 0.825),
        pytest.param(
            "dual-alpha", {"alpha_pos": 0.4, "alpha_neg": 0.6, "beta": 20}, 0.834, marks=slow
        ),
        pytest.param("dual-update", {"alpha": 0.8, "beta": 20}, 0.820, marks=slow),
        pytest.param("hmm-delta", {"gamma": 0.99, "delta": 0.01}, 0.786, marks=slow),
        pytest.param("random-bias", {"bias": 0.5}, 0.501, marks=slow),
    ],
)
def test_r9_the_share_correct_on_the_reversal_bandit(agent, params, share):
    trials = sg.run("ReversalBandit", agent, subjects=1000, params=params, seed=0, workers=1)
    assert (trials.action == trials.state).mean() == pytest.approx(share, abs=0.012)


def test_r12_biased_choosers_pass_worthys_goal():
    biases = np.repeat([0.01, *np.arange(1, 10) / 10, 0.99], RUNS)
    params = pd.DataFrame({"bias": biases})
    trials = sg.run("WorthyBandit", "random-bias", params=params, seed=0, workers=1)
    assert (sg.score(trials, "WorthyBandit").points > 450).mean() == pytest.approx(0.57, abs=0.025)


def test_r14_unscaled_points_keep_q_learning_to_one_deck():
    def share_that_keeps(scale):
        task = sg.make_task("WorthyBandit", scale=scale)
        trials = sg.run(task, "ql2", subjects=RUNS, params={"alpha": 0.4, "beta": 10}, seed=0)
        return sg.score(trials, task).n_good.isin([0, 80]).mean()

    assert share_that_keeps("standard") >= 0.85
    assert share_that_keeps("scaled") == 0


@functools.cache
def simsets(agent, count, last=None):
    """Mean scores of 100 runs that share one draw of the parameters and one sequence."""
    betas = [name for name in sg.make_agent(agent).parameters() if name.startswith("beta")]
    model = sg.make_agent(agent, priors=dict.fromkeys(betas, stats.uniform(0, 20)))
    playing = {"subjects": count, "repeats": RUNS, "same_schedule": True, "last": last}
    return sg.sweep("Shapetask", model, seed=0, workers=1, **playing)


@pytest.mark.parametrize("count", [100, pytest.param(1000, marks=slow)])
@pytest.mark.parametrize(
    ("agent", "shares"),
    [
        ("ql3", {"winner": (0, 0), "wsls": (0.71, 0.06)}),  # R17
        ("seql3", {"winner": (0.88, 0.04), "wsls": (0, 0)}),  # R18
        ("hrl", {"other": (0.69, 0.06), "winner": (0.21, 0.06), "wsls": (0.10, 0.06)}),  # R19
        ("hrl-22", {"other": (0.53, 0.06), "winner": (0.17, 0.06), "wsls": (0.30, 0.06)}),  # R20
        ("random-bias", {"other": (1, 0)}),  # R22
    ],
)
def test_r17_to_r22_each_agents_strategies_on_shapetask(agent, shares, count):
    found = simsets(agent, count).strategy
    for name, (share, tolerance) in shares.items():
        assert (found == name).mean() == pytest.approx(share, abs=tolerance * (1000 / count) ** 0.5)


@slow
def test_r19_few_hierarchical_agents_end_high():
    high = strategy(simsets("hrl", 1000, last=18), threshold=0.8) != "other"
    assert high.mean() < 0.02


@slow
def test_r22_random_choices_are_right_a_third_of_the_time():
    scores = simsets("random-bias", 1000)
    assert scores.correct.mean() == pytest.approx(1 / 3, abs=0.01)
    assert scores.filter(like="shift_predict").mean(axis=None) == pytest.approx(2 / 3, abs=0.01)
