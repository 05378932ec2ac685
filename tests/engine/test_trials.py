"""Blocks, misses, gaps and split parameters, against loops written out by hand."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import shapegym as sg


def q_learning(trials, alpha, beta, carry=False):
    """Each row's probability of the choice made. `alpha` is a function of the row."""
    chances, block = [], None
    for row in trials.itertuples():
        if block is None or (row.block != block and not carry):
            q = np.full(2, 0.5)
        block = row.block
        if pd.isna(row.action):
            chances.append(np.nan)
            continue
        chances.append(np.exp(beta * q[row.action]) / np.exp(beta * q).sum())
        q[row.action] += alpha(row) * (row.reward - q[row.action])
    return np.array(chances)


def session(seed, lengths=(20, 7, 13)):
    rng = np.random.default_rng(seed)
    size = sum(lengths)
    trials = pd.DataFrame(
        {
            "subject": "a",
            "block": np.repeat(np.arange(len(lengths)), lengths),
            "trial": np.concatenate([np.arange(length) for length in lengths]),
            "action": pd.array(rng.integers(2, size=size), "Int64"),
            "reward": rng.integers(2, size=size).astype(float),
            "drug": rng.choice(["on", "off"], size),
        }
    )
    trials.loc[(rng.random(size) < 0.2) & (trials.index > 0), ["action", "reward"]] = None
    return trials


@given(st.integers(0, 999), st.floats(0, 1), st.floats(0, 50))
def test_a_miss_adds_nothing_whether_it_is_empty_or_absent(seed, alpha, beta):
    trials, params = session(seed), {"alpha": alpha, "beta": beta}
    expected = np.nansum(np.log(q_learning(trials, lambda _: alpha, beta)))
    assert sg.loglik(trials, "Bandit", "ql2", params)["a"] == pytest.approx(expected, abs=1e-9)
    answered = trials.dropna()
    assert sg.loglik(answered, "Bandit", "ql2", params)["a"] == pytest.approx(expected, abs=1e-9)


def test_misses_are_not_counted_as_trials():
    trials = session(1)
    row = sg.fit(trials, "Bandit", "ql2").table.iloc[0]
    assert row["n_trials"] == trials["action"].count() < len(trials)
    assert row["bic"] == pytest.approx(2 * np.log(row["n_trials"]) - 2 * row["loglik"])


def test_learning_carries_over_on_request(plain_python):
    trials, agent = session(2), sg.make_agent("ql2", carry_over=True)
    found = sg.latents(trials, "Bandit", agent, {"alpha": 0.4, "beta": 3})
    np.testing.assert_allclose(found["p_choice"], q_learning(trials, lambda _: 0.4, 3, carry=True))


def test_a_split_parameter_shares_one_table():
    trials, agent = session(3), sg.make_agent("ql2", by={"alpha": "drug"})
    params = {"alpha_on": 0.8, "alpha_off": 0.1, "beta": 3}
    expected = q_learning(trials, lambda row: params[f"alpha_{row.drug}"], 3)
    assert sg.loglik(trials, "Bandit", agent, params)["a"] == pytest.approx(
        np.nansum(np.log(expected))
    )


@pytest.mark.parametrize("method", ["mle", "map"])
def test_a_level_never_met_is_empty_and_not_counted(method):
    sober = session(5).assign(subject="b", drug="off")
    agent = sg.make_agent("ql2", by={"alpha": "drug"})
    fits = sg.fit(pd.concat([session(4), sober]), "Bandit", agent, method=method).table
    alone = sg.fit(sober, "Bandit", "ql2", method=method).table.iloc[0]
    assert fits["n_params"].tolist() == [3, 2]
    assert fits["alpha_on"].isna().tolist() == [False, True]
    for column in ("bic", "logpost"):
        assert fits[column][1] == pytest.approx(alone[column], abs=1e-3, nan_ok=True)


def test_latents_hold_values_before_and_errors_after_each_choice():
    trials = session(6)
    found = sg.latents(trials, "Bandit", "ql2", {"alpha": 0.4, "beta": 3})
    np.testing.assert_allclose(found["p_choice"], q_learning(trials, lambda _: 0.4, 3))
    answered = found.dropna(subset="action")
    chosen = np.where(answered["action"] == 1, answered["q_1"], answered["q_0"])
    np.testing.assert_allclose(answered["rpe"], answered["reward"] - chosen)
    assert found.loc[found["action"].isna(), ["rpe", "p_0", "q_0"]].isna().all(axis=None)
    assert found["drug"].tolist() == trials["drug"].tolist()
    with pytest.raises(sg.ShapegymError, match="`p_choice`"):
        sg.latents(found, "Bandit", "ql2", {"alpha": 0.4, "beta": 3})


@pytest.mark.parametrize("absent", [False, True])
def test_shapetask_position_advances_through_a_miss(absent):
    trials = sg.run("Shapetask", "seql3", seed=0).drop(columns="position")
    missed = trials["trial"].isin([4, 9, 10, 50])
    q, expected = np.full((9, 3), 1 / 3), 0.0
    states = (3 * (trials["trial"] % 3) + trials["stimulus"]).tolist()
    for row in trials[~missed].itertuples():
        odds = np.exp(5 * q[states[row.trial]])
        expected += np.log(odds[row.action] / odds.sum())
        if row.trial < 98:
            target = row.reward + 0.6 * q[states[row.trial + 1]].max()
            q[states[row.trial], row.action] += 0.3 * (target - q[states[row.trial], row.action])
    given_ = trials[~missed] if absent else trials.assign(action=trials["action"].mask(missed))
    found = sg.loglik(given_, "Shapetask", "seql3", {"alpha": 0.3, "beta": 5, "gamma": 0.6})
    assert found[0] == pytest.approx(expected, abs=1e-9)


def test_epsilon_greedy_shares_epsilon_among_all_and_the_rest_among_the_best(plain_python):
    agent = sg.make_agent("ql2", choice="epsilon-greedy")
    found = sg.latents(session(7), "Bandit", agent, {"alpha": 0.4, "epsilon": 0.2}).dropna()
    expected = np.select(
        [found["q_0"] > found["q_1"], found["q_0"] < found["q_1"]], [0.9, 0.1], 0.5
    )
    np.testing.assert_allclose(found["p_0"], expected)


class Sarsa(sg.Agent):
    on_policy = True
    q = sg.Table("states", "actions")
    handed = sg.Latent()

    def prefer(self, state, action):
        return self.q[state, action]

    def learn(self, step):
        self.handed = step.next_action


def test_an_on_policy_agent_is_handed_the_next_action_and_a_miss_drops_the_update(plain_python):
    trials = session(8, lengths=(30,))
    following = trials["action"].astype(float).shift(-1, fill_value=-1)
    expected = following.where(trials["action"].notna())
    np.testing.assert_array_equal(sg.latents(trials, "Bandit", Sarsa, {})["handed"], expected)
