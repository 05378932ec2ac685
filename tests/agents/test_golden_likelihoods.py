"""Every agent with a plain likelihood, against the thesis's own library."""

import numpy as np
import pandas as pd
import pytest

import shapegym as sg

TASKS = {"bandit": "Bandit", "reversal": "ReversalBandit", "shapetask": "Shapetask"}
AGENTS = {
    "RandomBias": "random-bias",
    "QL2": "ql2",
    "QL3": "ql3",
    "SEQL2": "seql2",
    "SEQL3": "seql3",
    "DualAlpha": "dual-alpha",
    "DualUpdate": "dual-update",
    "HMM": "hmm",
    "HMMDelta": "hmm-delta",
}


def check_rows(golden, task, most=None):
    rows = pd.read_csv(golden / "siljebrat/loglik.csv")
    rows = rows[(rows["task"] == task) & rows["model"].isin(AGENTS)]
    trials = sg.read(golden / f"siljebrat/{task}_trials.csv", TASKS[task])
    for model, cases in rows.groupby("model"):
        cases = cases.dropna(axis=1).reset_index(drop=True).iloc[:most]
        # Each case becomes a subject of its own.
        copies = [
            trials[trials["subject"] == s].assign(subject=i) for i, s in enumerate(cases["subject"])
        ]
        params = cases.drop(columns=["task", "model", "loglik", "source"]).assign(
            subject=cases.index
        )
        found = sg.loglik(pd.concat(copies), TASKS[task], AGENTS[model], params)
        np.testing.assert_allclose(found, cases["loglik"], rtol=0, atol=1e-9, err_msg=model)
    return len(rows)


@pytest.mark.parametrize(("task", "count"), [("bandit", 126), ("reversal", 273), ("shapetask", 90)])
def test_compiled(golden, task, count):
    assert check_rows(golden, task) == count


@pytest.mark.parametrize("task", TASKS)
def test_as_python(golden, task, plain_python):
    assert check_rows(golden, task, most=6)
