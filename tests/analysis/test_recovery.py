import numpy as np
import pandas as pd
import pytest
from scipy import stats

import shapegym as sg


@pytest.fixture(scope="module")
def recovery():
    return sg.recover("ReversalBandit", ["ql2", "random-bias"], subjects=60)


def test_the_matrices_count_the_lowest_bic(recovery):
    table = recovery.fits.table
    best = table.loc[table.groupby("subject")["bic"].idxmin()]
    for matrix, normalize in [(recovery.confusion, "index"), (recovery.inverse, "columns")]:
        expected = pd.crosstab(best["simulated"], best["agent"], normalize=normalize)
        np.testing.assert_allclose(matrix, expected)
    assert np.diag(recovery.confusion).min() > 0.85


def test_r_is_pearsons_and_r_squared_its_square(recovery):
    pairs = recovery.parameters.query("parameter == 'alpha'")
    line = stats.linregress(pairs["true"], pairs["fitted"])
    found = recovery.correlations.loc["ql2", "alpha"]
    assert (found["r"], found["r_squared"]) == pytest.approx((line.rvalue, line.rvalue**2))
    assert found["r"] > 0.8


def test_the_truth_is_paired_with_its_own_subject(recovery):
    pairs = recovery.parameters.query("parameter == 'bias'").set_index("subject")
    share = 1 - recovery.fits.trials.groupby("subject")["action"].mean()[pairs.index]
    np.testing.assert_allclose(pairs["fitted"], share, atol=1e-3)
    assert (pairs["true"] - share).abs().max() < 0.12
    assert recovery.fits.trials.filter(like="true_").empty


def test_twins_share_their_subjects():
    twins = ["ql2", sg.make_agent("ql2", label="twin")]
    assert (sg.recover("ReversalBandit", twins, subjects=5).confusion == 0.5).all(axis=None)


def test_priors_and_params_say_whom_to_simulate():
    agent = sg.make_agent("ql2", priors={"beta": stats.uniform(3, 1)})
    found = sg.recover("ReversalBandit", agent, subjects=40, params={"alpha": 0.3})
    true = found.parameters.groupby("parameter")["true"]
    assert true.get_group("beta").between(3, 4).all()
    assert np.isnan(found.correlations.loc[("ql2", "alpha"), "r"])
    assert abs(found.correlations.loc[("ql2", "alpha"), "bias"]) < 0.05


def test_an_agent_may_be_simulated_and_not_fitted():
    found = sg.recover("ReversalBandit", "hmm", candidates=["ql2", "random-bias"], subjects=5)
    assert found.confusion.shape == (1, 2)
    assert found.confusion.sum(axis=1).item() == pytest.approx(1)
    assert found.parameters.empty
    assert found.correlations.empty


@pytest.mark.parametrize(
    ("agents", "arguments", "message"),
    [
        ("ql2", {"params": {"gamma": 0.5}}, "Unknown parameter 'gamma'"),
        ("ql2", {"subjects": 10**7}, "past the limit"),
        ("ql2", {"subjects": 0}, "at least 1"),
        (["ql2", "hmm"], {}, "hmm cannot play Shapetask"),
    ],
)
def test_mistakes_are_refused(agents, arguments, message):
    with pytest.raises(sg.ShapegymError, match=message):
        sg.recover("Shapetask", agents, **arguments)
