"""Standard errors of `mle`, and point estimates on a noisy likelihood."""

import numpy as np
import pandas as pd
import pytest

import shapegym as sg


def mle(trials, task, agent, **options):
    return sg.fit(trials, task, agent, workers=1, **options).table


def test_biases_have_the_multinomial_errors():
    trials = sg.run("Shapetask", "random-bias", params={"bias1": 0.5, "bias2": 0.2}, seed=0)
    shares = np.bincount(trials["action"])[:2] / 99
    found = mle(trials, "Shapetask", "random-bias").loc[0, ["bias1_se", "bias2_se"]]
    assert found.tolist() == pytest.approx(np.sqrt(shares * (1 - shares) / 99), rel=2e-3)


def test_errors_are_the_spread_of_estimates_over_repeated_experiments():
    trials = sg.run("Bandit", "ql2", subjects=400, params={"alpha": 0.3, "beta": 3}, seed=0)
    table = mle(trials, "Bandit", "ql2")
    for name in ("alpha", "beta"):
        assert table[f"{name}_se"].median() == pytest.approx(table[name].std(), rel=0.12)


def test_there_is_none_on_a_bound_for_a_fixed_parameter_or_without_derivatives():
    trials = sg.run(sg.make_task("Bandit", trials=50), "ql2", subjects=60, seed=0)
    table = mle(trials, "Bandit", "ql2")
    assert 0 < table["at_bound"].sum() < 60
    assert table.loc[table["at_bound"], ["alpha_se", "beta_se"]].isna().all(axis=None)
    fixed = mle(trials, "Bandit", sg.make_agent("ql2", fixed={"beta": 5}))
    assert fixed["beta_se"].isna().all() and fixed["alpha_se"].notna().any()
    greedy = mle(trials[:100], "Bandit", sg.make_agent("ql2", choice="epsilon-greedy"))
    assert greedy[["alpha_se", "epsilon_se"]].isna().all(axis=None)


class Ridge(sg.Agent):
    """Only the sum of its parameters matters."""

    a = sg.Real()
    b = sg.Real()

    def prefer(self, state, action):
        return (self.a + self.b) * action


class Kink(sg.Agent):
    """Takes arm 1 at most half of the time, and most often at a = 1."""

    a = sg.Real()

    def prefer(self, state, action):
        return -abs(self.a - 1) * action


@pytest.mark.parametrize("agent", [Ridge, Kink])
def test_there_is_none_on_a_ridge_or_at_a_kink(agent, plain_python):
    trials = pd.DataFrame({"subject": 0, "action": [1, 1, 1, 0], "reward": 1})
    assert np.isnan(mle(trials, "Bandit", agent)["a_se"][0])


@pytest.mark.parametrize("method", ["mle", "map"])
def test_a_noisy_maximum_is_high_and_not_flattered(method):
    agent = sg.make_agent("hrl-22", fixed={"alpha_high": 0.4, "beta_high": 4})
    truth = {"alpha_low": 0.5, "beta_low": 6}
    trials = sg.run("Shapetask", agent, subjects=6, params=truth, seed=0)
    table = mle(trials, "Shapetask", agent, method=method, particles=64)
    closely = sg.loglik(trials, "Shapetask", agent, table, particles=512, seed=1).to_numpy()
    assert (
        abs((table["loglik"] - closely).mean()) < 3 * np.hypot.reduce(table["loglik_se"]) / 6 + 0.02
    )
    assert (table["loglik_se"] > 0).all()
    if method == "mle":
        assert (closely > sg.loglik(trials, "Shapetask", agent, truth) - 0.2).all()
