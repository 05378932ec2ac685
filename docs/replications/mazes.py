"""Siljebråt (2022), chapter 5's mazes (R24 to R26), and the three tests of Russek et al. (2017)."""

from typing import Any

from claims import Claims

import shapegym as sg

GOAL_A, NEIGHBOURS = 19, [9, 18]  # cells are 10 × row + column
SHORTEST = {"latent": (GOAL_A, 19), "detour": (49, 13), "revaluation": (89, 20)}  # goal, moves


def greedy(name: str, label: str, **options: Any) -> sg.Model:
    rates = {
        "srtd": {"alpha_sr": 0.25, "alpha_w": 0.25},
        "sr-mb": {"alpha_pi": 0.1, "alpha_w": 0.25},
        "sr-dyna": {"alpha_sr": 0.3, "alpha_w": 0.3},
    }
    fixed = {"epsilon": 0.1, "gamma": 0.9, **rates[name]}
    return sg.make_agent(name, label=label, choice="epsilon-greedy", fixed=fixed, **options)


SR_TD = greedy("srtd", "SR-TD")
PASSES = [
    (SR_TD, {"latent"}),
    (greedy("sr-mb", "SR-MB"), {"latent", "detour"}),
    (greedy("sr-dyna", "SR-Dyna, 10,000 replays"), set(SHORTEST)),
    (greedy("sr-dyna", "SR-Dyna, 10 replays", rest_replays=10), set()),
]


def learnt(agent: sg.Model, runs: int, **arguments: Any) -> sg.Policy:
    task = sg.make_task("LatentLearning", **arguments)
    return sg.policy(sg.run(task, agent, subjects=runs, seed=25), task, agent)


def passes(policy: sg.Policy, protocol: str) -> bool:
    return policy.arrives and (policy.path[-1], len(policy.path) - 1) == SHORTEST[protocol]


def small_maze(claims: Claims) -> None:
    """With its successors fixed, `srtd` holds one value a square, as the thesis's agent does."""
    steps = {}
    for gamma, squares in [(0.0, 1), (0.9, 9)]:
        fixed = {"alpha_sr": 0, "alpha_w": 0.3, "beta": 5, "gamma": gamma}
        agent = sg.make_agent("srtd", label=f"γ = {gamma:g}", fixed=fixed)
        trials = sg.run("GridMaze", agent, subjects=30, seed=24)
        policy = sg.policy(trials, "GridMaze", agent)
        valued = int((policy.states["value"] > 0).sum())
        said = "the goal alone" if gamma == 0 else "a path"
        claims.near("R24", f"squares with value at γ {gamma:g}", said, valued, squares, 0, "d")
        episodes = trials.groupby(["subject", "episode"])["terminated"].agg(["size", "any"])
        steps[gamma] = episodes[episodes["any"]].groupby("subject").tail(20)["size"].mean()
        claims.figure(f"small-gamma-{gamma:g}", policy.plot())
    ours = f"{steps[0.0]:.1f}, {steps[0.9]:.1f}"
    claims.add(
        "R24",
        "steps in a late episode at γ 0 and 0.9",
        "fewer at 0.9",
        ours,
        "fewer at 0.9",
        steps[0.9] < steps[0.0],
    )


def latent_learning(claims: Claims) -> None:
    policy = learnt(SR_TD, 30)
    ours = f"{len(policy.path) - 1} moves"
    claims.add(
        "R25",
        "SR-TD's path after latent learning",
        "reaches the goal",
        ours,
        "19 moves",
        passes(policy, "latent"),
    )
    claims.figure("pickup", policy.plot())

    policy = learnt(SR_TD, 30, pickup=False)
    goal, *beside = policy.states["value"][[GOAL_A, *NEIGHBOURS]]
    claims.add(
        "R26",
        "values after free exploration",
        "neighbours above the goal",
        f"goal {goal:.1f}; neighbours {beside[0]:.1f}, {beside[1]:.1f}",
        "both above",
        min(beside) > goal,
    )
    claims.figure("free", policy.plot())


def russek(claims: Claims) -> None:
    """The median policy of 15 runs. Russek gave each agent its own amount of exploration."""
    for agent, expected in PASSES:
        passed = []
        for protocol in SHORTEST:
            sizes = (
                {"exploration": 15_000} if agent.name == "sr-mb" and protocol != "detour" else {}
            )
            if agent.name == "sr-dyna":
                detour = {"exploration": 5000, "episode_steps": 300, "placements": 40}
                sizes = detour if protocol == "detour" else {"exploration": 100_000}
            if passes(learnt(agent, 15, protocol=protocol, **sizes), protocol):
                passed.append(protocol)
        said = ", ".join(each for each in SHORTEST if each in expected) or "none"
        ours = ", ".join(passed) or "none"
        claims.add("Russek", f"tests passed by {agent.label}", said, ours, "exact", ours == said)


if __name__ == "__main__":
    with Claims("mazes") as claims:
        for part in (small_maze, latent_learning, russek):
            part(claims)
