import gymnasium as gym
import pandas as pd
import pytest

import shapegym as sg


def play(env, episodes, seed=0):
    env.action_space.seed(seed)
    for episode in range(episodes):
        env.reset(seed=None if episode else seed)
        while not any(env.step(env.action_space.sample())[2:4]):
            pass


@pytest.mark.parametrize(
    "env_id",
    ["shapegym/Shapetask-v0", "shapegym/TwoStep-v0", "shapegym/GridMaze-v0", "Blackjack-v1"],
)
def test_it_records_the_table_that_run_returns(env_id):
    env = sg.RecordTrials(gym.make(env_id))
    expected = sg.run(env, "ql2", seed=0).drop(columns=["true_alpha", "true_beta"])
    pd.testing.assert_frame_equal(env.trials(), expected, check_like=True)


def test_each_session_is_a_block_and_subjects_can_be_named():
    env = sg.RecordTrials(gym.make("shapegym/Bandit-v0", trials=3, blocks=2), subject="ppo")
    play(env, 2)
    env.new_subject("dqn")
    play(env, 1)
    trials = env.trials()
    assert trials.subject.tolist() == ["ppo"] * 12 + ["dqn"] * 6
    assert trials.block[::3].tolist() == [0, 1, 2, 3, 0, 1]
    assert trials.trial.tolist() == [0, 1, 2] * 6
    assert sg.score(trials, "Bandit").subject.tolist() == ["ppo", "dqn"]
    with pytest.raises(sg.ShapegymError, match="recorded already"):
        env.new_subject("ppo")


def test_a_reset_truncates_the_episode_that_it_interrupts():
    env = sg.RecordTrials(gym.make("FrozenLake-v1", is_slippery=False))
    env.reset(seed=0), env.step(2), env.reset(), env.reset(), env.step(2), env.step(1)
    trials = env.trials()
    assert trials.episode.tolist() == [0, 1, 1]
    assert trials.truncated.tolist() == [True, False, False]
    assert trials.terminated.tolist() == [False, False, True]
    assert trials.next_stimulus.tolist() == [1, 1, 5]


def test_the_step_that_only_resets_a_vector_is_not_recorded():
    envs = gym.make_vec("shapegym/Bandit-v0", 2, "sync", wrappers=[sg.RecordTrials], trials=3)
    envs.reset(seed=0)
    for _ in range(8):
        envs.step([0, 1])
    assert [len(table) for table in envs.call("trials")] == [6, 6]


def test_an_empty_table_and_misuse():
    env = sg.RecordTrials(gym.make("shapegym/Shapetask-v0", feedback=True))
    assert env.trials().empty
    with pytest.raises(sg.ShapegymError, match="reset"):
        env.step(0)
    with pytest.raises(sg.ShapegymError, match="single environment"):
        sg.RecordTrials(gym.make_vec("shapegym/Bandit-v0", 2))


def test_a_mazes_episodes_are_one_block_however_they_are_seeded():
    env = sg.RecordTrials(gym.make("shapegym/GridMaze-v0", layout="S.G"))
    for seed in range(3):
        env.reset(seed=seed), env.step(2), env.step(2)
    trials = env.trials()
    assert trials.block.tolist() == [0] * 6
    assert trials.trial.tolist() == list(range(6))
    assert trials.episode.tolist() == [0, 0, 1, 1, 2, 2]
    assert sg.score(trials, env)["goals"].tolist() == [3]


def test_it_goes_inside_a_wrapper_that_changes_observations():
    env = gym.make("shapegym/CreditAssignment-v0")
    with pytest.raises(sg.ShapegymError, match="put RecordTrials inside"):
        sg.RecordTrials(sg.ObserveOutcomes(env))
    outer = sg.ObserveOutcomes(recorder := sg.RecordTrials(env))
    outer.reset(seed=0), outer.step(0)
    shown = outer.step(1)[0]["outcomes"]
    assert recorder.trials()[["outcome_0", "outcome_1"]].values.tolist() == [shown.tolist()]
