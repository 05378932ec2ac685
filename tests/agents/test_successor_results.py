"""Published results of the successor agents: Siljebråt (2022) and Russek et al. (2017).

Each has a quick version, and a slow one at full size.
"""

import math

import pytest
from scipy.stats import uniform

import shapegym as sg

GOAL_A, BESIDE_A = 19, [9, 18]


def greedy(name, rates, **options):
    fixed = {"epsilon": 0.1, "gamma": 0.9, **rates}
    return sg.make_agent(name, choice="epsilon-greedy", fixed=fixed, **options)


AGENTS = {
    "SR-TD": greedy("srtd", {"alpha_sr": 0.25, "alpha_w": 0.25}),
    "SR-MB": greedy("sr-mb", {"alpha_pi": 0.1, "alpha_w": 0.25}),
    "SR-Dyna": greedy("sr-dyna", {"alpha_sr": 0.3, "alpha_w": 0.3}),
    "SR-Dyna, 10 replays": greedy("sr-dyna", {"alpha_sr": 0.3, "alpha_w": 0.3}, rest_replays=10),
}
PASSES = {
    "SR-TD": ["latent"],
    "SR-MB": ["latent", "detour"],
    "SR-Dyna": ["latent", "detour", "revaluation"],
    "SR-Dyna, 10 replays": [],
}
SHORTEST = {"latent": (GOAL_A, 19), "detour": (49, 13), "revaluation": (89, 20)}  # goal, moves


def sizes(quick, full):
    return [quick, pytest.param(full, marks=pytest.mark.slow)]


def learnt(agent, runs, **arguments):
    task = sg.make_task("LatentLearning", **arguments)
    return sg.policy(sg.run(task, agent, subjects=runs, seed=0), task, agent)


def way(policy):
    return (policy.path[-1], len(policy.path) - 1) if policy.arrives else None


@pytest.mark.parametrize("simsets", sizes(100, 1000))
def test_r21_srtd_solves_shapetask(simsets):
    agent = sg.make_agent("srtd", priors={"beta": uniform(0, 20)})
    playing = {"subjects": simsets, "repeats": 100, "same_schedule": True, "seed": 0}
    whole, late = (sg.sweep("Shapetask", agent, last=last, **playing) for last in (None, 18))
    winners = (whole["strategy"] == "winner").mean()
    high = (late[["correct_0", "correct_1", "shift_predict_2"]] > 0.8).all(axis=1).mean()
    print(f"winners {winners:.3f}, high {high:.3f}")
    widening = math.sqrt(1000 / simsets)
    assert winners == pytest.approx(0.770, abs=0.060 * widening)
    assert high == pytest.approx(0.215, abs=0.055 * widening)
    assert not (whole["strategy"] == "wsls").any()


@pytest.mark.parametrize("runs", sizes(5, 30))
def test_r24_only_discounting_builds_a_path(runs, plain_python):
    steps = {}
    for gamma, valued in [(0, [8]), (0.9, list(range(9)))]:
        params = {"alpha_sr": 0, "alpha_w": 0.3, "beta": 5, "gamma": gamma}
        trials = sg.run("GridMaze", "srtd", subjects=runs, params=params, seed=0)
        # By the median: about 4% of single runs never come back to some square.
        policy = sg.policy(trials, "GridMaze", "srtd")
        assert policy.states.query("value > 0").index.tolist() == valued
        assert set(policy.subjects.query("value > 0")["state"]) == set(valued)
        episodes = trials.groupby(["subject", "episode"])["terminated"].agg(["size", "any"])
        steps[gamma] = episodes[episodes["any"]].groupby("subject").tail(20)["size"].mean()
    print(steps)
    assert steps[0.9] < steps[0]


@pytest.mark.parametrize("runs", sizes(15, 200))
def test_r25_latent_learning_with_pickup(runs):
    policy = learnt(AGENTS["SR-TD"], runs)
    print("single runs", sum(way(policy.of(run)) == SHORTEST["latent"] for run in range(runs)))
    assert way(policy) == SHORTEST["latent"]
    assert policy.states["value"].idxmax() == GOAL_A


@pytest.mark.parametrize("runs", sizes(15, 100))
def test_r26_free_exploration_puts_the_peak_beside_the_goal(runs):
    value = learnt(AGENTS["SR-TD"], runs, pickup=False).states["value"]
    print(value[[GOAL_A, *BESIDE_A]].tolist())
    assert (value[BESIDE_A] > value[GOAL_A]).all()


@pytest.mark.slow
@pytest.mark.parametrize("name", AGENTS)
def test_russeks_three_tests(name):
    agent, passed = AGENTS[name], []
    for protocol, shortest in SHORTEST.items():
        if protocol == "detour":
            own = {"sr-dyna": {"exploration": 5000, "placements": 40, "episode_steps": 300}}
        else:
            own = {"sr-mb": {"exploration": 15_000}, "sr-dyna": {"exploration": 100_000}}
        policy = learnt(agent, 30, protocol=protocol, **own.get(agent.name, {}))
        print(name, protocol, sum(way(policy.of(run)) == shortest for run in range(30)))
        passed += [protocol] * (way(policy) == shortest)
    assert passed == PASSES[name]


SMALL = {
    "latent": ("S....A\n##.###\n##..TB", (5, 5)),
    "detour": ("#...#\n#.#.#\nSPX.A", (14, 8)),
    "revaluation": ("S....A\n##.###\n##..TB", (17, 7)),
}


@pytest.mark.parametrize("name", ["SR-TD", "SR-MB", "SR-Dyna"])
def test_russeks_three_tests_in_small_mazes(name, plain_python):
    """Here a few replays go a long way, so SR-Dyna fails with 10 only at full size."""
    agent = sg.make_agent(AGENTS[name], **{"rest_replays": 2000} if name == "SR-Dyna" else {})
    passed = [
        protocol
        for protocol, (layout, shortest) in SMALL.items()
        if way(learnt(agent, 3, protocol=protocol, layout=layout, exploration=600)) == shortest
    ]
    assert passed == PASSES[name]
