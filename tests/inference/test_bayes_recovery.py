"""Long checks of `bayes` on subjects whose models and parameters are known."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import shapegym as sg

pytestmark = pytest.mark.slow
FIVE = ("random-bias", "ql3", "seql3", "srtd", "hrl-22")


def with_thesis_priors(name):
    betas = [each for each in sg.make_agent(name).parameters() if each.startswith("beta")]
    return sg.make_agent(name, priors=dict.fromkeys(betas, stats.uniform(1, 19)))


def test_it_names_the_model_that_played_shapetask():
    task, agents = sg.make_task("Shapetask", variant="bob"), [*map(with_thesis_priors, FIVE)]
    confusion = {}
    for seed, agent in enumerate(agents):
        trials = sg.run(task, agent, subjects=500, seed=seed)
        table = sg.fit(trials, task, agents, method="bayes", workers=1).table
        winners = table.loc[table.groupby("subject")["log_evidence"].idxmax(), "agent"]
        confusion[agent.label] = winners.value_counts(normalize=True).reindex(FIVE, fill_value=0)
        print(f"\n{agent.label}", confusion[agent.label].to_dict())
        print("converged", table.groupby("agent")["converged"].mean().to_dict(), flush=True)
    right = np.diag(pd.DataFrame(confusion))
    assert right.mean() >= 0.86
    assert right.min() >= 0.75


@pytest.mark.parametrize(
    ("task", "n_trials", "agent"),
    [
        ("Bandit", 100, "ql2"),
        ("Bandit", 1000, "ql2"),
        ("Shapetask", 99, "seql3"),
        ("Shapetask", 99, "hrl-22"),
    ],
)
def test_intervals_cover_as_often_as_they_say(task, n_trials, agent):
    """Simulation-based calibration: with values drawn from the priors, 90% intervals hold 90%."""
    task = sg.make_task(task, trials=n_trials)
    trials = sg.run(task, agent, subjects=1000, seed=0)
    table = sg.fit(trials, task, agent, method="bayes", workers=1).table.set_index("subject")
    truth = trials.groupby("subject").first()
    covered = {
        name: truth[f"true_{name}"].between(table[f"{name}_lower"], table[f"{name}_upper"]).mean()
        for name in sg.make_agent(agent).parameters()
    }
    print(f"\n{agent}, {n_trials} trials:", covered)
    assert covered == pytest.approx(dict.fromkeys(covered, 0.9), abs=0.03)
