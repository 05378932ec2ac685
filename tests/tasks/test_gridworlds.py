"""GridMaze and LatentLearning, stepped as an RL user steps them."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

import shapegym as sg

NORTH, SOUTH, EAST, WEST = range(4)
SHORT = {"exploration": 300, "placements": 4, "training": 3, "episode_steps": 40}


def make(name, **arguments):
    env = gym.make(f"shapegym/{name}-v0", **arguments)
    env.reset(seed=0)
    return env


def walk(task, **arguments):
    even = {"bias1": 0.25, "bias2": 0.25, "bias3": 0.25}
    return sg.run(task, "random-bias", params=even, seed=0, **arguments)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("GridMaze", {"layout": "S.A\nS#B", "episode_steps": 3}),
        ("LatentLearning", {"protocol": "detour", "pickup": False, **SHORT}),
        ("LatentLearning", {"protocol": "revaluation", **SHORT}),
    ],
)
def test_gymnasium_accepts_the_variants(name, arguments):
    check_env(gym.make(f"shapegym/{name}-v0", **arguments).unwrapped)


def test_the_default_maze_takes_four_steps():
    env = make("GridMaze")
    steps = [env.step(action)[:4] for action in (NORTH, EAST, EAST, SOUTH, SOUTH)]
    assert steps == [(cell, 0, False, False) for cell in (0, 1, 2, 5)] + [(8, 1, True, False)]
    assert env.reset()[0] == 0


@given(st.integers(1, 6), st.integers(1, 6), st.data())
def test_moves_agree_with_coordinates(height, width, data):
    marks = data.draw(st.lists(st.sampled_from("..#"), min_size=36, max_size=36))
    grid = np.reshape(marks, (6, 6))[:height, :width]
    row, column = data.draw(st.integers(0, height - 1)), data.draw(st.integers(0, width - 1))
    grid[row, column] = "S"
    env = make("GridMaze", layout=["".join(line) for line in grid])
    for action in data.draw(st.lists(st.integers(0, 3), min_size=10, max_size=30)):
        to = (
            row + (action == SOUTH) - (action == NORTH),
            column + (action == EAST) - (action == WEST),
        )
        if 0 <= to[0] < height and 0 <= to[1] < width and grid[to] != "#":
            row, column = to
        assert env.step(action)[0] == row * width + column


def test_goals_starts_and_limits():
    layout, rewards = "A.S#\n#S.B", {"A": 10, "B": -1}
    task = sg.make_task("GridMaze", layout=layout, rewards=rewards, trials=900, episode_steps=5)
    trials = walk(task)
    episodes = trials.groupby("episode")
    last = episodes.last().assign(steps=episodes.size())
    assert len(trials) == 900
    assert set(episodes["stimulus"].first()) == {2, 5}
    assert (trials["reward"] == trials["next_stimulus"].map({0: 10, 7: -1}).fillna(0)).all()
    assert (last["terminated"] != last["truncated"]).all()
    assert set(last.iloc[:-1].query("truncated")["steps"]) == {5}
    scores = sg.score(trials, task).iloc[0]
    assert scores["goals"] == last["terminated"].sum()
    assert scores["steps_to_goal"] == pytest.approx(last.query("terminated")["steps"].mean())


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("GridMaze", {"layout": "S..\n.G"}, "Row 1 .* has 2 cells"),
        ("GridMaze", {"layout": "S G"}, "holds ' '"),
        ("GridMaze", {"layout": "..G"}, "no start"),
        ("GridMaze", {"layout": ""}, "no start"),
        ("GridMaze", {"layout": 3}, "must be text"),
        ("GridMaze", {"layout": "S#G"}, "no way leads"),
        ("GridMaze", {"layout": "S" + "." * 250_000}, "past the limit"),
        ("GridMaze", {"rewards": {"A": 1}}, "Choose from: G"),
        ("GridMaze", {"rewards": {"G": float("nan")}}, "must be a number"),
        ("GridMaze", {"episode_steps": 0}, "episode_steps"),
        ("LatentLearning", {"protocol": "maze"}, "latent, revaluation, detour"),
        ("LatentLearning", {"pickup": "free"}, "True or False"),
        ("LatentLearning", {"exploration": 10**7}, "past the limit"),
        ("LatentLearning", {"protocol": "detour", "layout": "S.A"}, "exactly one P"),
    ],
)
def test_bad_arguments(name, arguments, words):
    with pytest.raises(sg.ShapegymError, match=words):
        sg.make_task(name, **arguments)


def test_the_phases_of_revaluation():
    trials = walk(sg.make_task("LatentLearning", protocol="revaluation", **SHORT), subjects=4)
    for _, session in trials.groupby("subject"):
        phases = dict(list(session.groupby("phase", observed=True, sort=False)))
        assert list(phases) == ["explore", "reward", "train", "revalue"]
        assert phases["explore"]["reward"].tolist() == [0] * 300
        assert phases["reward"][["stimulus", "reward"]].to_numpy().tolist() == [[19, 10]] * 4
        assert phases["revalue"][["stimulus", "reward"]].to_numpy().tolist() == [[89, 20]] * 4
        episodes = phases["train"].groupby("episode")
        repeated = episodes["terminated"].last() & (episodes["stimulus"].last() == 89)
        assert episodes["stimulus"].first()[~repeated].tolist() == [88, 70, 88]
        assert episodes.size().max() <= 40
    assert trials.query("phase == 'train' and terminated and stimulus == 89").size


def test_an_agent_that_only_goes_to_b_still_finishes():
    env = make("LatentLearning", protocol="revaluation", **SHORT)
    for _ in range(300 + 4 + 2 * 3 * 40 + 4):
        _, reward, terminated, truncated, _ = env.step(EAST)
        start = env.reset()[0] if terminated or truncated else None
    assert (reward, start) == (20, 70)


def test_the_barrier_blocks_only_once_it_is_there():
    env = make("LatentLearning", protocol="detour", exploration=5, training=1, episode_steps=1)
    assert [env.step(EAST)[0] for _ in range(5)] == [41, 42, 43, 44, 45]
    env.reset()
    env.step(EAST)
    assert env.reset()[0] == 44
    assert env.step(EAST)[:4] == (44, 0, False, True)


@pytest.mark.parametrize("pickup", [True, False])
def test_pickup_or_free_exploration(pickup):
    env = make("LatentLearning", layout="SA.", pickup=pickup)
    info = env.step(EAST)[-1]
    assert info["action_mask"].tolist() == ([1, 0, 0, 0] if pickup else [1, 1, 1, 1])
    assert env.step(EAST)[:3] == ((1, 0, True) if pickup else (2, 0, False))


def test_a_foreign_agent_may_pick_up_with_any_action(plain_python):
    task = sg.make_task("LatentLearning", layout="S.A", **SHORT)
    trials = walk(task)
    careless = trials.assign(action=trials["action"].mask(trials["terminated"], WEST))
    params = {"alpha": 0.5, "beta": 1, "gamma": 0.9}
    pd.testing.assert_series_equal(
        sg.loglik(careless, task, "sarsa", params), sg.loglik(trials, task, "sarsa", params)
    )


def test_rewards_are_derived_and_other_mazes_refused():
    trials = walk("GridMaze")
    assert sg.score(trials.drop(columns="reward"), "GridMaze").equals(sg.score(trials, "GridMaze"))
    with pytest.raises(sg.ShapegymError, match="does not lead from"):
        sg.score(trials, sg.make_task("GridMaze", layout="S..\n.#.\n..G"))
    with pytest.raises(sg.ShapegymError, match="does not agree with this maze's goals"):
        sg.score(trials, sg.make_task("GridMaze", layout="S..\n...\n.G."))
    longer = walk(sg.make_task("LatentLearning", protocol="revaluation", **SHORT))
    with pytest.raises(sg.ShapegymError, match="no such `phase`"):
        sg.score(longer, "LatentLearning")


def test_the_picture():
    env = make("GridMaze", layout="S.#\n..G")
    env.step(EAST)
    rows = env.unwrapped.task.scene().rows
    assert ["".join(tile.text for tile in row) for row in rows] == ["S@#", "..G"]


@pytest.mark.slow
def test_ppo_learns_the_maze_from_gym_make_alone():
    baselines = pytest.importorskip("stable_baselines3")
    model = baselines.PPO("MlpPolicy", gym.make("shapegym:shapegym/GridMaze-v0"), seed=0)
    model.learn(10_000)
    env = gym.make("shapegym:shapegym/GridMaze-v0")
    cell, _ = env.reset(seed=1)
    for _ in range(4):
        cell, reward, terminated, _, _ = env.step(model.predict(cell, deterministic=True)[0])
    assert (reward, terminated) == (1, True)
    assert np.mean([episode["l"] for episode in model.ep_info_buffer]) < 8  # by chance, 27
