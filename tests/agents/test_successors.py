"""The successor and on-policy agents, against the original program and their own equations."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import shapegym as sg

RING = "S..\n.#.\n..A"
SR = {"alpha_w": 0.4, "beta": 3.0, "gamma": 0.9}


def softmax(values, action):
    return np.exp(values[action]) / np.exp(values).sum()


def test_srtd_matches_the_original_program(golden):
    cases = pd.read_csv(golden / "siljebrat/loglik.csv").query("model == 'SRTD'")
    trials = sg.read(golden / "siljebrat/shapetask_trials.csv", "Shapetask")
    copies = [trials[trials["subject"] == s].assign(subject=i) for i, s in cases["subject"].items()]
    params = cases[["alpha_sr", "alpha_w", "beta", "gamma"]].assign(subject=cases.index)
    found = sg.loglik(pd.concat(copies), "Shapetask", "srtd", params)
    assert len(cases) == 42
    np.testing.assert_allclose(found, cases["loglik"], rtol=0, atol=1e-9)


def test_sarsa_follows_its_equation(plain_python):
    params = {"alpha": 0.4, "beta": 3.0, "gamma": 0.8}
    trials = sg.run("GridMaze", "sarsa", params=params, seed=0)
    q, chances, waiting = np.zeros((9, 4)), [], None
    for step in trials.itertuples():
        here = step.stimulus, step.action
        chances.append(softmax(3 * q[step.stimulus], step.action))
        if waiting:
            q[waiting] += 0.4 * (0.8 * q[here] - q[waiting])
        if step.terminated:
            q[here] += 0.4 * (1 - q[here])
        waiting = None if step.terminated else here
    np.testing.assert_allclose(sg.latents(trials, "GridMaze", "sarsa", params)["p_choice"], chances)


def test_the_actor_critic_follows_its_equations(plain_python):
    params = {"alpha_critic": 0.4, "alpha_actor": 0.2, "beta": 3.0, "gamma": 0.8}
    trials = sg.run("GridMaze", "actor-critic", params=params, seed=0)
    v, p, chances = np.zeros(9), np.zeros((9, 4)), []
    for step in trials.itertuples():
        chances.append(softmax(3 * p[step.stimulus], step.action))
        error = step.reward + 0.8 * v[step.next_stimulus] * (not step.terminated) - v[step.stimulus]
        v[step.stimulus] += 0.4 * error
        p[step.stimulus, step.action] += 0.2 * error
    found = sg.latents(trials, "GridMaze", "actor-critic", params)
    np.testing.assert_allclose(found["p_choice"], chances)
    np.testing.assert_allclose(sg.policy(trials, "GridMaze", "actor-critic").states["value"], v)


@given(alpha=st.floats(0, 1), gamma=st.floats(0, 1), seed=st.integers(0, 99))
def test_srtd_with_fixed_successors_is_sarsa_in_a_foreign_environment(alpha, gamma, seed):
    env, shared = gym.make("CliffWalking-v1", max_episode_steps=25), {"beta": 1, "gamma": gamma}
    one, other = (
        sg.run(env, agent, params=shared | params, seed=seed, episodes=3)["action"]
        for agent, params in [
            ("srtd", {"alpha_sr": 0, "alpha_w": alpha}),
            ("sarsa", {"alpha": alpha}),
        ]
    )
    assert one.equals(other)


def test_srtd_comes_to_the_values_of_a_random_walk(plain_python):
    """On S.A the walk's values solve v = r + γPv."""
    task = sg.make_task("LatentLearning", layout="S.A", exploration=6000, placements=40)
    params = {"alpha_sr": 0.01, "alpha_w": 0.5, "beta": 0, "gamma": 0.9}
    found = sg.policy(sg.run(task, "srtd", params=params, seed=0), task, "srtd").states["value"]
    moves = np.array([[0.75, 0.25, 0], [0.25, 0.5, 0.25], [0, 0, 0]])
    np.testing.assert_allclose(
        found, np.linalg.solve(np.eye(3) - 0.9 * moves, [0, 0, 10]), rtol=0.1
    )


def test_sr_mb_with_fixed_habits_has_the_values_of_a_walk_that_avoids_walls(plain_python):
    task = sg.make_task("LatentLearning", layout=RING, exploration=600)
    trials = sg.run(task, "sr-mb", params=SR | {"alpha_pi": 0}, seed=0)
    ring = [0, 1, 2, 5, 8, 7, 6, 3]
    moves = (np.roll(np.eye(8), 1, axis=1) + np.roll(np.eye(8), -1, axis=1)) / 2
    moves[4] = 0
    expected = np.linalg.inv(np.eye(8) - 0.9 * moves)[:, 4] * 10 * (1 - 0.6**20)
    np.testing.assert_allclose(sg.policy(trials, task, "sr-mb").states["value"][ring], expected)


def test_sr_dyna_without_replay_is_srtd_on_pairs(plain_python):
    idle = sg.make_agent("sr-dyna", replays=0, rest_replays=0)
    pairs = sg.make_agent("srtd", view="stimulus")
    task, params = sg.make_task("GridMaze", layout=RING, trials=400), SR | {"alpha_sr": 0.3}
    trials = sg.run(task, idle, params=params, seed=0)
    assert trials["action"].equals(sg.run(task, pairs, params=params, seed=0)["action"])
    np.testing.assert_allclose(*(sg.policy(trials, task, a).values for a in (idle, pairs)))


def test_sr_dyna_replays_its_way_to_the_optimal_values(plain_python):
    task = sg.make_task("LatentLearning", layout=RING, exploration=300)
    trials = sg.run(task, "sr-dyna", params=SR | {"alpha_sr": 0.3}, seed=0)
    moves_away = np.array([4, 3, 2, 3, 1, 2, 1, 0])
    found = sg.policy(trials, task, "sr-dyna").states["value"]
    np.testing.assert_allclose(found, 10 * 0.9**moves_away, rtol=1e-3)


@pytest.mark.parametrize("agent", ["srtd", "sr-mb", "sr-dyna", "sarsa", "actor-critic"])
@pytest.mark.parametrize("corner", [0.0, 1.0])
def test_the_corners_of_the_parameters_give_numbers(agent, corner, plain_python):
    task = sg.make_task("GridMaze", layout="SG\n.#", trials=60)
    params = dict.fromkeys(sg.make_agent(agent).parameters(), corner)
    trials = sg.run(task, agent, params=params, seed=0)
    assert np.isfinite(sg.loglik(trials, task, agent, params)).all()


def test_refusals():
    with pytest.raises(sg.ShapegymError, match=r"sr-mb .*needs the view 'place'"):
        sg.run("Bandit", "sr-mb")
    with pytest.raises(sg.ShapegymError, match="at most 2,500 cells"):
        sg.run(sg.make_task("GridMaze", layout="S" + "." * 2500), "sr-mb")
    with pytest.raises(sg.ShapegymError, match="`replays` must be a whole number"):
        sg.run("GridMaze", sg.make_agent("sr-dyna", replays=0.5))
