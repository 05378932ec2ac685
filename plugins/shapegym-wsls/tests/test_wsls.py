import numpy as np
import pandas as pd
import pytest

import shapegym as sg

pytestmark = pytest.mark.filterwarnings("error:.*cannot be compiled")


def test_it_conforms():
    sg.check_agent("wsls")


def test_its_likelihood_is_the_product_of_its_two_probabilities():
    trials = pd.DataFrame(
        {"subject": 0, "trial": range(5), "action": [0, 0, 1, 1, 0], "reward": [1, 0, 0, 1, 1]}
    )
    found = sg.loglik(trials, "Bandit", "wsls", {"stay": 0.9, "shift": 0.7})
    assert found.item() == pytest.approx(np.log(0.5 * 0.9 * 0.7 * 0.3 * 0.1))


def test_its_fit_is_the_observed_rates_of_staying_and_shifting():
    trials = sg.run("ReversalBandit", "wsls", subjects=10, params={"stay": 0.8}, seed=0)
    fits, scores = (
        sg.fit(trials, "ReversalBandit", "wsls").table,
        sg.score(trials, "ReversalBandit"),
    )
    np.testing.assert_allclose(fits["stay"], scores.winstay_conditional, atol=2e-3)
    np.testing.assert_allclose(fits["shift"], scores.loseshift_conditional, atol=2e-3)
