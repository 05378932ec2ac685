"""Reading and drawing what an agent has learnt."""

import io

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import shapegym as sg

pytestmark = pytest.mark.usefixtures("plain_python")
PARAMS = {"alpha": 0.3, "beta": 5.0, "gamma": 0.9}


@pytest.fixture(scope="module")
def trials():
    return sg.run("GridMaze", "ql3", subjects=3, params=PARAMS, seed=0)


def test_values_are_the_agents_own_with_their_median(trials):
    tables = np.zeros((3, 9, 4))
    for step in trials.itertuples():
        q = tables[step.subject]
        target = step.reward + 0.9 * q[step.next_stimulus].max()
        q[step.stimulus, step.action] += 0.3 * (target - q[step.stimulus, step.action])
    policy = sg.policy(trials, "GridMaze", "ql3")
    np.testing.assert_allclose(policy.subjects.filter(like="value_"), tables.reshape(27, 4))
    np.testing.assert_allclose(policy.states.filter(like="value_"), np.median(tables, axis=0))
    np.testing.assert_allclose(policy.of(1).states["value"], tables[1].max(axis=1))
    assert policy.states["action"][:8].tolist() == np.median(tables, axis=0).argmax(1)[:8].tolist()
    assert (policy.path[0], policy.path[-1], len(policy.path), policy.arrives) == (0, 8, 5, True)


def test_a_tie_gives_no_action_and_no_path(trials):
    policy = sg.policy(trials, "GridMaze", "ql3", PARAMS | {"alpha": 0})
    assert policy.states["action"].isna().all()
    assert (policy.path, policy.arrives) == ([0], False)
    policy.plot().savefig(io.BytesIO())


class Dreamer(sg.Agent):
    """Sums its own random numbers, and doubles the sum when it rests."""

    total = sg.Table("actions")

    def prefer(self, state, action):
        return self.total[action]

    def learn(self, step):
        self.total[step.action] += self.random()

    def rest(self):
        self.total[:] *= 2


def test_the_runs_seed_repeats_the_agents_own_numbers():
    task = sg.make_task("Bandit", trials=1)
    trials = sg.run(task, Dreamer, subjects=2, seed=7)
    longer = pd.concat([trials, trials.assign(trial=1)]).sort_values(["subject", "trial"])
    drawn = sg.latents(longer, task, Dreamer, {}, seed=7).query("trial == 1").filter(like="total")
    found = sg.policy(trials, task, Dreamer).subjects.filter(like="value_")
    np.testing.assert_allclose(found, 2 * drawn)
    assert not np.allclose(sg.policy(trials, task, Dreamer, seed=8).values[:, 0, 1:], found)


def test_the_path_through_a_foreign_environment():
    env = gym.make("FrozenLake-v1", desc=["SFH", "HFF", "HHG"], is_slippery=False)
    policy = sg.policy(sg.run(env, "ql3", params=PARAMS, seed=0, episodes=300), env, "ql3")
    assert (policy.path, policy.arrives) == ([0, 1, 4, 5, 8], True)
    assert policy.states.index.tolist() == [0, 1, 4, 5]


def test_shapetask_is_read_by_the_agents_view():
    trials = sg.run(
        sg.make_task("Shapetask", trials=900), "seql3", params=PARAMS | {"gamma": 0}, seed=0
    )
    policy = sg.policy(trials, "Shapetask", "seql3")
    assert policy.states["action"][:6].tolist() == [0, 1, 2, 0, 1, 2]
    (dots,) = policy.plot().axes[0].lines
    assert dots.get_xdata().tolist() == policy.states["action"].tolist()


def test_the_figure_shows_values_arrows_and_path():
    task = sg.make_task("GridMaze", layout="S#G\n...", trials=400)
    agent = sg.make_agent("ql3", label="$x^$")
    policy = sg.policy(sg.run(task, agent, params=PARAMS, seed=0), task, agent)
    figure = policy.plot()
    figure.savefig(io.BytesIO())
    axes = figure.axes[0]
    np.testing.assert_allclose(axes.images[0].get_array().compressed(), policy.states["value"])
    assert axes.lines[0].get_xydata().tolist() == [[0, 0], [0, 1], [1, 1], [2, 1], [2, 0]]
    arrows = axes.collections[0]
    assert np.sign([arrows.U, arrows.V]).T.tolist() == [[0, 1], [1, 0], [1, 0], [0, -1]]


def test_refusals(trials):
    with pytest.raises(sg.ShapegymError, match="no column `true_alpha_sr`, so give `params`"):
        sg.policy(trials, "GridMaze", "srtd")
    with pytest.raises(sg.ShapegymError, match="Unknown subject 9"):
        sg.policy(trials.head(9), "GridMaze", "ql3").of(9)
    with pytest.raises(sg.ShapegymError, match="hidden choice"):
        sg.policy(sg.run("Shapetask", "hrl", seed=0), "Shapetask", "hrl")
    task = sg.make_task("LatentLearning", exploration=5)
    uneven = sg.run(task, "ql3", subjects=2, seed=0).iloc[:-20]
    with pytest.raises(sg.ShapegymError, match="end in different phases"):
        sg.policy(uneven, task, "ql3")
