"""The agents against the authors' own saved fits and latents."""

import numpy as np
import pandas as pd
import pytest

import shapegym as sg

FIXED = ("corr100", "corr90", "rand", "incorr90", "incorr100")
MODELS = [
    *(f"ar{rule}{start}" for rule in ("", "-counter", "-decay") for start in ("", "-start")),
    *(f"{rule}{weight}" for rule in ("", "counter-") for weight in FIXED),
    "joint",
]
PARAMETERS = ["alpha", "beta", "kappa", "eta", "omega0", "retention"]


def agent_for(model):
    if model == "joint":
        return sg.make_agent("joint-action", label=model)
    parts = model.split("-")
    return sg.make_agent(
        "surprise-minimization",
        label=model,
        unchosen=next((rule for rule in ("counter", "decay") if rule in parts), "forget"),
        assignment="inferred" if "ar" in parts else parts[-1],
        free_start="start" in parts,
    )


@pytest.fixture(scope="module")
def study1(reference):
    return sg.read(reference / "wurm/study1_trials.csv", "Learnability")


@pytest.fixture(scope="module")
def study3(reference):
    return sg.read(reference / "wurm/study3_trials.csv", "CreditAssignment")


def saved(reference, name, model):
    table = pd.read_csv(reference / f"wurm/{name}.csv")
    return table[table["model"] == model].dropna(axis=1, how="all").reset_index(drop=True)


def check_loglik(reference, trials, model):
    fits = saved(reference, "study3_fits", model)
    assert set(agent_for(model).parameters()) == set(fits) & set(PARAMETERS)
    ours = sg.loglik(trials, "CreditAssignment", agent_for(model), fits)
    np.testing.assert_allclose(ours, fits.set_index("subject")["loglik"][ours.index], 0, 1e-8)


@pytest.mark.parametrize("model", MODELS)
def test_loglik_of_two_subjects(reference, study3, plain_python, model):
    check_loglik(reference, study3[study3["subject"].isin([2, 31])], model)


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
def test_loglik_of_all_subjects(reference, study3, model):
    check_loglik(reference, study3, model)


def test_study3_latents(reference, study3, plain_python):
    theirs = saved(reference, "study3_latents", "ar-counter").drop(columns="model")
    fits, trials = saved(reference, "study3_fits", "ar-counter"), study3[study3["subject"] <= 3]
    ours = sg.latents(trials, "CreditAssignment", "surprise-minimization", fits)
    np.testing.assert_allclose(ours[theirs.columns], theirs, 0, 1e-7)


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("freeLR-full", {"by": {"alpha": "condition"}}),
        ("freeIT-full", {"by": {"beta": "condition"}}),
        ("mixture-partial", {"updating": "partial"}),
    ],
)
def test_study1_latents(reference, study1, plain_python, model, settings):
    theirs = saved(reference, "study1_latents", model).drop(columns="model")
    trials = study1[study1["subject"].isin(theirs["subject"])]
    agent = sg.make_agent("counterfactual-ql", **settings)
    ours = sg.latents(trials, "Learnability", agent, saved(reference, "study1_fits", model))
    assert theirs["rpe"].isna().any()
    np.testing.assert_allclose(ours[theirs.columns], theirs, 0, 1e-7)


def shortfalls(reference, fits):
    theirs = pd.read_csv(reference / "wurm/study3_fits.csv").set_index(["subject", "model"])
    ours = fits.table.set_index(["subject", "agent"])["logpost"]
    return theirs["logpost"][ours.index].to_numpy() - ours.to_numpy()


def test_the_default_agent_reaches_the_published_fits(reference, study3):
    fits = sg.fit(study3, "CreditAssignment", agent_for("ar-counter"), method="map", workers=1)
    assert np.abs(shortfalls(reference, fits)).max() < 1e-3
    assert fits.table["bic"].sum() == pytest.approx(30218.8, abs=0.5)


@pytest.mark.slow
def test_all_models_reach_the_published_fits(reference, study3):
    fits = sg.fit(study3, "CreditAssignment", map(agent_for, MODELS), method="map")
    assert (shortfalls(reference, fits) < 1e-3).mean() >= 0.99
    evidence = fits.table.pivot(index="subject", columns="agent", values="log_evidence")
    assert evidence.sum().idxmax() == "ar-counter"
    five = ["ar-counter", "counter-corr90", "counter-rand", "joint", "counter-incorr90"]
    pxp = sg.compare(evidence[five]).models["pxp"]
    assert pxp["ar-counter"] == pytest.approx(0.977, abs=0.005)


def test_study1_with_the_rate_split_by_condition(study1):
    agent = sg.make_agent("counterfactual-ql", by={"alpha": "condition"})
    table = sg.fit(study1, "Learnability", agent, method="map", workers=1).table
    assert table["bic"].sum() == pytest.approx(11570.6, abs=1)
    assert table["alpha_learning"].mean() > table["alpha_gambling"].mean()


def test_misses_may_be_left_out_of_study1(study1, plain_python):
    """The bonus is cleared all the same, since a run of four gives the missed pair away."""
    trials = study1[study1["subject"] == 5]
    runs = trials["action"].isna().groupby([trials["block"], trials["trial"] // 4]).transform("sum")
    fewer = trials[trials["action"].notna() | (runs > 1)]
    assert len(fewer) < len(trials)
    params = {"alpha": 0.3, "beta": 1.0, "kappa": 2.0}
    whole, part = (
        sg.loglik(t, "Learnability", "counterfactual-ql", params) for t in (trials, fewer)
    )
    assert part[5] == pytest.approx(whole[5], abs=1e-10)


def test_accuracy_is_the_authors(reference, study3):
    theirs = pd.read_csv(reference / "wurm/study3_blocks.csv").groupby("subject").mean()
    names = ["accuracy_0", "accuracy_1"]
    np.testing.assert_allclose(sg.score(study3, "CreditAssignment")[names], theirs[names])
