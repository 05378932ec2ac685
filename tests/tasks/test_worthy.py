import numpy as np
import pandas as pd
import pytest

import shapegym as sg
from shapegym.tasks.bandits.worthy import BAD_DECK, GOOD_DECK, WorthyBandit

AGENTS = {
    "RandomBias": "random-bias",
    "QL2": "ql2",
    "SEQL2": "seql2",
    "DualAlpha": "dual-alpha",
    "DualUpdate": "dual-update",
    "HMM": "hmm",
    "HMMDelta": "hmm-delta",
}


def draw(actions, **arguments):
    env = sg.TaskEnv(WorthyBandit, **arguments)
    env.reset(seed=0)
    steps = [env.step(action) for action in actions]
    return pd.DataFrame([{"reward": step[1], **step[4]} for step in steps])


@pytest.mark.parametrize("model", AGENTS)
def test_log_likelihoods_match_the_reference(golden, plain_python, model):
    rows = pd.read_csv(golden / "siljebrat/loglik.csv").query("task == 'worthy' & model == @model")
    assert len(rows) >= 28
    for scale, cases in rows.fillna({"reward_scale": "scaled"}).groupby("reward_scale"):
        task = WorthyBandit(scale)
        people = sg.read(golden / "siljebrat/worthy_trials.csv", task)
        trials = pd.concat(
            people[people.subject == who].assign(subject=case)
            for case, who in cases.subject.items()
        )
        params = cases.loc[:, "alpha":"bias2"].dropna(axis=1).assign(subject=cases.index)
        found = sg.loglik(trials, task, AGENTS[model], params)
        np.testing.assert_allclose(found, cases.loglik, rtol=0, atol=1e-9)


def test_totals_depend_on_the_number_of_good_draws():  # R13
    totals = np.array([draw([0] * good + [1] * (80 - good)).points.sum() for good in range(81)])
    assert (totals[0], totals[80], totals.min(), totals.max()) == (400, 440, 392, 514)
    assert totals[46] == 514
    assert np.flatnonzero(totals >= 450).tolist() == list(range(25, 78))


@pytest.mark.parametrize(
    ("scale", "rewards"),
    [("standard", [3, 8]), ("scaled", [0.3, 0.8]), ("normalised", [2 / 9, 7 / 9])],
)
def test_scales_change_rewards_and_not_points(scale, rewards):
    trials = draw([1, 1], scale=scale)
    assert trials.points.tolist() == [3, 8]
    assert trials.reward.tolist() == pytest.approx(rewards)


def test_state_follows_the_published_rule():
    for decks in [(GOOD_DECK, BAD_DECK), (GOOD_DECK[19::-1] + GOOD_DECK[20:], BAD_DECK)]:
        task = WorthyBandit(decks=decks)
        for good in range(80):
            for bad in range(80 - good):
                assert task.better_deck(good, bad) == (bad < 30 or (bad <= 50 and good < 20))


def test_own_decks_set_the_range_and_the_better_deck():
    decks = [[0] * 10 + [50] * 20, [20] * 30]
    trials = draw([0] * 12, decks=decks)
    assert trials.reward.tolist() == [0] * 10 + [1, 1]
    assert trials.state.tolist() == [1] * 4 + [0] * 8  # once 4 of its next 10 cards are 50s


def test_blocks_start_with_full_decks_and_spent_decks_start_again():
    trials = draw([0] * 6, decks=[[1, 2], [3, 4]], trials=3, blocks=2)
    assert trials.points.tolist() == [1, 2, 1, 1, 2, 1]


def test_a_miss_draws_no_card():
    actions = [1] * 29 + [None, 1, 0] + [0] * 20
    table = pd.DataFrame({"trial": range(len(actions)), "action": actions, "points": 5})
    whole, gap = (sg.score(each, WorthyBandit) for each in (table, table.drop(29)))
    assert whole.n_correct.tolist() == gap.n_correct.tolist() == [31]


def test_a_state_that_contradicts_the_draws_is_refused(golden):
    table = pd.read_csv(golden / "siljebrat/worthy_trials.csv")
    with pytest.raises(sg.ShapegymError, match="action 0 is the good deck"):
        sg.score(table.assign(action=1 - table.action), WorthyBandit)


@pytest.mark.parametrize(
    "arguments",
    [{"scale": "cents"}, {"decks": [[1, 2]]}, {"decks": [[1, 2], [3]]}, {"decks": [[1], [1]]}],
)
def test_bad_arguments_are_named(arguments):
    with pytest.raises(sg.ShapegymError, match=next(iter(arguments))):
        WorthyBandit(**arguments)
