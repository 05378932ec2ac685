"""What the single and the vector environment do beyond stepping."""

import copy

import gymnasium as gym
import numpy as np
import pytest

import shapegym as sg
from shapegym.core.scene import COLOURS, SHAPES
from shapegym.envs.render import render

BANDIT = "shapegym/Bandit-v0"


class Turns(sg.Task):
    n_actions, trials = 3, 4

    def available(self):
        return 7 ^ (1 << self.trial % 3)

    def step(self, action):
        return 0.0


def rewards(envs, steps=40):
    return np.array([envs.step(np.ones(envs.num_envs, int))[1] for _ in range(steps)]).T


def test_the_action_mask_is_that_of_the_next_choice():
    env = sg.TaskEnv(Turns)
    masks = [env.reset()[1]["action_mask"], env.step(1)[4]["action_mask"]]
    assert np.array(masks).tolist() == [[0, 1, 1], [1, 0, 1]]
    assert env.action_space.sample(masks[1]) != 1
    assert "action_mask" not in gym.make(BANDIT).reset()[1]


def test_a_step_outside_of_an_episode_is_refused():
    env = sg.TaskEnv("Bandit", trials=1)
    for _ in range(2):
        with pytest.raises(sg.ShapegymError, match="reset"):
            env.step(0)
        env.reset()
        assert env.step(0)[2]


def test_unseeded_environments_and_copies_differ():
    envs = [gym.make_vec(BANDIT, 2, probabilities=(0.5, 0.5)) for _ in range(2)]
    for each in envs:
        each.reset()
    assert len(np.unique(np.vstack([rewards(each) for each in envs]), axis=0)) == 4


def test_a_list_gives_each_copy_its_seed():
    envs = gym.make_vec(BANDIT, 3, probabilities=(0.5, 0.5))
    envs.reset(seed=[9, 2**70, 9])
    first, second, third = rewards(envs).tolist()
    assert first == third != second


def test_a_copy_of_a_compiled_vector_is_independent():
    envs = gym.make_vec(BANDIT, 64)
    envs.reset(seed=0)
    twin = copy.deepcopy(envs)
    assert (rewards(envs) == rewards(twin)).all()


@pytest.mark.parametrize("actions", [[0, 2], [0, -1], [0.0, 1.0], [0], 0, [[0], [1]]])
def test_a_vector_refuses_bad_actions(actions):
    envs = gym.make_vec(BANDIT, 2)
    envs.reset(seed=0)
    with pytest.raises(sg.ShapegymError, match="2 whole numbers from 0 to 1"):
        envs.step(actions)


def test_a_vector_without_autoreset_waits_for_a_reset():
    envs = gym.make_vec(BANDIT, 2, trials=1, autoreset_mode="Disabled")
    for _ in range(2):
        with pytest.raises(sg.ShapegymError, match="reset"):
            envs.step([0, 0])
        envs.reset()
        envs.step([0, 0])


def test_gymnasiums_vector_wrappers_work():
    envs = gym.make_vec(BANDIT, 2, probabilities=(0, 1), trials=3)
    envs = gym.wrappers.vector.DictInfoToList(gym.wrappers.vector.RecordEpisodeStatistics(envs))
    envs.reset(seed=0)
    infos = [envs.step(np.arange(2))[4] for _ in range(7)]
    assert [info["episode"]["r"] for info in infos[6]] == [0, 3]
    assert infos[3] == [{}, {}]


def test_a_vector_renders_as_single_environments_do():
    envs = gym.make_vec("shapegym/Shapetask-v0", 20, render_mode="ansi")
    single = gym.make("shapegym/Shapetask-v0", render_mode="ansi")
    envs.reset(seed=0), single.reset(seed=19)
    envs.step([1] * 20), single.step(1)
    assert envs.render()[19] == single.render()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"num_envs": 0}, "num_envs"),
        ({"num_envs": 10**6, "trials": 10**6}, "past the limit"),
        ({"autoreset_mode": "never"}, "NextStep"),
        ({"render_mode": "svg"}, "rgb_array"),
        ({"colour": "red"}, "variant"),
    ],
)
def test_bad_arguments_of_a_vector_are_named(arguments, message):
    with pytest.raises(sg.ShapegymError, match=message):
        gym.make_vec("shapegym/Shapetask-v0", **arguments)


def test_each_shape_has_a_picture_of_its_own_in_its_colour():
    frames = [render(sg.Scene([[sg.Tile("*", "red", shape)]]), "rgb_array") for shape in SHAPES]
    assert len({frame.tobytes() for frame in frames}) == len(SHAPES)
    assert all((frame == COLOURS["red"]).all(axis=2).sum() > 300 for frame in frames)


def test_text_is_aligned_and_a_large_scene_stays_within_a_screen():
    scene = sg.Scene([[sg.Tile("10"), sg.Tile(".")], [sg.Tile("."), sg.Tile("9")]], "caption")
    assert render(scene, "ansi") == "10  .\n .  9\ncaption\n"
    assert max(render(sg.Scene([[sg.Tile("A")] * 100] * 100), "rgb_array").shape) < 1000


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("task", ["GridMaze", "Bandit"])
def test_a_vectors_time_limit_is_gymnasiums(task, mode):
    name, limit = f"shapegym/{task}-v0", {"max_episode_steps": 5}
    native = gym.make_vec(name, 3, autoreset_mode=mode, **limit)
    sync = gym.make_vec(name, 3, "sync", {"autoreset_mode": mode}, **limit)
    np.testing.assert_equal(native.reset(seed=0)[0], sync.reset(seed=0)[0])
    cut = 0
    for actions in np.random.default_rng(0).integers(native.single_action_space.n, size=(60, 3)):
        ours = native.step(actions)[:4]
        np.testing.assert_equal(ours, sync.step(actions)[:4])
        cut += ours[3].sum()
    assert cut > 10
