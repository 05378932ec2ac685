import numpy as np
import pytest
from numpy.testing import assert_allclose

import shapegym as sg

TASK = sg.make_task("ReversalBandit", schedule=[20], trials=40, blocks=3)


@pytest.fixture(scope="module")
def trials():
    return sg.run(TASK, "ql2", subjects=6, params={"alpha": 0.5, "beta": 6}, seed=0)


def scores_by_hand(trials, held, agent="ql2"):
    fits = sg.fit(trials[~held], TASK, agent, method="map")
    chances = sg.latents(trials, TASK, agent, fits.table)["p_choice"]
    return np.log(chances[held]).groupby(trials["subject"]).sum().to_numpy()


def test_scores_the_held_out_choices_under_a_fit_to_the_rest(trials):
    late = (trials["block"] == 2) & (trials["trial"] >= 10)
    ends = trials["trial"] >= 30
    for test, held in [(0.25, late), ([1], trials["block"] == 1), (ends, ends)]:
        table = sg.held_out(trials, TASK, "ql2", test=test).table
        assert_allclose(table["log_evidence"], scores_by_hand(trials, held))
        assert (table["n_held_out"] == held.sum() / 6).all()


def test_holds_out_each_block_in_turn(trials):
    fits = sg.held_out(trials, TASK, ["ql2", "random-bias"], test="blocks")
    expected = sum(scores_by_hand(trials, trials["block"] == block) for block in range(3))
    assert_allclose(fits.table["log_evidence"][::2], expected)
    result = sg.compare(fits)
    assert result.models["best"]["ql2"] == 6
    assert "held-out" in result.evidence


def test_a_subject_who_answered_nothing_is_left_out(trials):
    trials = trials.assign(action=trials["action"].mask(trials["subject"] == 2))
    fits = sg.held_out(trials, TASK, ["ql2", "random-bias"])
    assert list(sg.compare(fits).subjects.index) == [0, 1, 3, 4, 5]


def test_scores_are_not_compared_with_other_splits_or_with_evidence(trials):
    first = sg.held_out(trials, TASK, "ql2", test=[0])
    with pytest.raises(sg.ShapegymError, match="different data"):
        sg.compare([first, sg.held_out(trials, TASK, "random-bias", test=[1])])
    with pytest.raises(sg.ShapegymError, match="different methods"):
        sg.compare([first, sg.fit(trials, TASK, "random-bias", method="map")])


@pytest.mark.parametrize(
    ("agent", "test", "message"),
    [
        ("ql2", np.arange(720) % 2 == 0, "trial 1 would be fitted"),
        (sg.make_agent("ql2", carry_over=True), [0], "carry_over"),
        (sg.make_agent("ql2", by={"alpha": "block"}), [2], "only in held-out"),
        ("ql2", [0, 1, 2], "no answered trial left"),
        ("ql2", [7], "from 0 to 2"),
        ("ql2", 1.5, "share between"),
        ("ql2", [True, False], "each row"),
        ("ql2", np.zeros(720, bool), "no trial"),
    ],
)
def test_refuses(trials, agent, test, message):
    with pytest.raises(sg.ShapegymError, match=message):
        sg.held_out(trials, TASK, agent, test=test)
