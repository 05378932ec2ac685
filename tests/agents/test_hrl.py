"""The hierarchical agents' updates, against the thesis's library."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import log_softmax

import shapegym as sg
from shapegym.core.levels import Levels
from shapegym.core.space import Space
from shapegym.engine.instance import build_agent


def joint_loglik(trials, values):
    """log P(actions, task sets), from the agent's own methods."""
    task = sg.make_task("Shapetask")
    agent = build_agent(Space(sg.make_agent("hrl-22"), 3, Levels()), task)
    vars(agent).update(values)
    total = 0.0
    for row in trials.itertuples():
        now = sg.Situation(int(row.trial % 3 == 2), row.stimulus, -1, 0, 0)
        agent.prepare(now)
        total += log_softmax([agent.prefer_hidden(now.state, z) for z in range(2)])[row.taskset]
        agent.hidden = row.taskset
        total += log_softmax([agent.prefer(now.state, a) for a in range(3)])[row.action]
        agent.learn(sg.Step(*now, row.action, row.reward, (0, 0), 0, -1, False, False, True))
    return total


def test_updates_match_the_reference(golden):
    trials, sets, rows = (
        pd.read_csv(golden / "siljebrat" / f"{name}.csv")
        for name in ("shapetask_trials", "shapetask_tasksets", "loglik")
    )
    trials, rows = trials.merge(sets), rows[rows["model"] == "HRL22Joint"]
    assert len(rows) > 20
    for _, row in rows.iterrows():
        values = row[["alpha_low", "alpha_high", "beta_low", "beta_high"]].to_dict()
        found = joint_loglik(trials[trials["subject"] == row["subject"]], values)
        assert found == pytest.approx(row["loglik"], abs=1e-9, rel=0)


@pytest.mark.parametrize(("agent", "sets"), [("hrl", 3), ("hrl-22", 2)])
def test_run_records_the_task_set(agent, sets):
    trials = sg.run("Shapetask", agent, subjects=10, seed=0)
    assert np.array_equal(np.unique(trials["true_hidden"]), range(sets))


def test_a_task_without_positions_is_refused():
    with pytest.raises(sg.ShapegymError, match="position"):
        sg.run("Bandit", "hrl")
