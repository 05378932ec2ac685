"""Every registered agent on every registered task: it plays, or says what it needs."""

import re

import gymnasium as gym
import numpy as np
import pytest

import shapegym as sg

GENERAL = ["random-bias", "ql2", "ql3", "sarsa", "actor-critic", "srtd"]
STEPS = 24


@pytest.mark.parametrize("task", sg.list_tasks())
@pytest.mark.parametrize("agent", sg.list_agents())
def test_a_pair_plays_or_is_refused_in_one_sentence(agent, task, plain_python):
    env = gym.wrappers.TimeLimit(gym.make(f"shapegym/{task}-v0"), STEPS)
    episodes = 2 if env.unwrapped.task.episodic else None
    try:
        trials = sg.run(env, agent, seed=0, episodes=episodes)
    except sg.ShapegymError as refusal:
        assert agent not in GENERAL, refusal
        assert re.fullmatch(rf"{agent}\b[^.]* needs [^.]+\.", str(refusal))
        return
    actions = trials.filter(regex=r"^action(_\d)?$")
    assert actions.size >= 2
    assert actions.isin(range(env.action_space.n)).all(axis=None)
    if "true_hidden" in trials:
        return  # a particle filter takes too long in Python
    drawn = trials.filter(like="true_").iloc[0]
    params = {name.removeprefix("true_"): value for name, value in drawn.items()}
    assert -np.inf < sg.loglik(trials, task, agent, params).item() <= 0
