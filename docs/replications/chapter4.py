"""Siljebråt (2022), chapter 4: reversals and Worthy's decks (R9 to R16)."""

import gymnasium as gym
import numpy as np
from claims import Claims
from thesis import BLUE, ORANGE, as_simulated, panels

import shapegym as sg

# Each agent's parameters, and the share of correct choices that the thesis's own program gives.
ON_REVERSALS = {
    "seql2": ({"alpha": 0.4, "beta": 10}, 0.899),
    "hmm": ({"gamma": 0.99}, 0.866),
    "dual-alpha": ({"alpha_pos": 0.4, "alpha_neg": 0.6, "beta": 20}, 0.834),
    "ql2": ({"alpha": 0.4, "beta": 10}, 0.825),
    "dual-update": ({"alpha": 0.8, "beta": 20}, 0.820),
    "hmm-delta": ({"gamma": 0.99, "delta": 0.01}, 0.786),
    "random-bias": ({"bias": 0.5}, 0.501),
}
AGENTS = [as_simulated(name) for name in ON_REVERSALS]
HMMS, LEARNERS = ["hmm", "hmm-delta"], ["seql2", "dual-alpha", "ql2", "dual-update"]
GOAL, CARDS = 450, 80


def reversal_scores(claims: Claims) -> None:
    figure, grid = panels(4, 2, 2.4, sharey=True)
    correct = {}
    for axes, (name, (params, target)) in zip(grid, ON_REVERSALS.items(), strict=False):
        trials = sg.run("ReversalBandit", name, subjects=1000, params=params, seed=9)
        curve = (trials["action"] == trials["state"]).groupby(trials["trial"]).mean()
        correct[name] = curve.mean()
        said = {"seql2": "the best", "hmm": "close to it", "random-bias": "chance"}.get(
            name, "alike"
        )
        claims.near("R9", f"`{name}`, share correct", said, curve.mean(), target, 0.012, ".3f")
        axes.plot(curve, color=BLUE)
        axes.set(title=name, xlabel="trial", ylabel="share correct" * (axes in grid[::4]))
    grid[-1].remove()
    claims.figure("reversals", figure)
    claims.near("R10", "`hmm` at γ 0.99", "almost 90%", correct["hmm"], 0.866, 0.02, ".1%")


def reversal_recovery(claims: Claims) -> None:
    found = sg.recover("ReversalBandit", AGENTS, subjects=200, seed=11)
    shares = found.confusion
    for name in ("hmm", "dual-update", "seql2", "ql2"):
        claims.between(
            "R11",
            f"BIC finds `{name}`",
            "most above 80%",
            shares.loc[name, name],
            0.68,
            1,
            ".0%",
        )
    own = shares.loc["dual-alpha"]
    claims.add(
        "R11",
        "BIC finds `dual-alpha`",
        "mostly taken for `ql2`",
        f"{own['dual-alpha']:.0%}; {own['ql2']:.0%} taken for `ql2`",
        "under 50%, most to `ql2`",
        own["dual-alpha"] < 0.5 and own.idxmax() == "ql2",
    )
    control = shares.loc["random-bias", "random-bias"]
    claims.add("R11", "BIC finds `random-bias`", "poorly", f"{control:.0%}", "", None)
    claims.figure("reversal-confusion", found.plot())


def total_points(good_draws: int) -> int:
    env = gym.make("shapegym/WorthyBandit-v0", scale="standard")
    env.reset(seed=0)
    return round(sum(float(env.step(int(draw >= good_draws))[1]) for draw in range(CARDS)))


def worthy_scores(claims: Claims) -> None:
    biases = [0.01, *np.arange(1, 10) / 10, 0.99]
    runs = sg.sweep("WorthyBandit", "random-bias", {"bias": biases}, subjects=1000, seed=12)
    above = (runs["points"] > GOAL).mean()
    claims.near("R12", "`random-bias` passes 450 points", "57%", above, 0.57, 0.025, ".1%")

    totals = np.array([total_points(good_draws) for good_draws in range(CARDS + 1)])
    enough = np.flatnonzero(totals >= GOAL)
    claims.near("R13", "the most points", "514", totals.max(), 514, 0, "d")
    claims.near("R13", "the fewest points", "392", totals.min(), 392, 0, "d")
    ours = f"{enough[0]} to {enough[-1]}"
    claims.add("R13", "good draws that reach 450", "25 to 78", ours, "25 to 77", ours == "25 to 77")

    standard = sg.make_task("WorthyBandit", scale="standard")
    good = sg.sweep(standard, "ql2", {"alpha": 0.4, "beta": 10}, subjects=1000, seed=14)["n_good"]
    stuck = good.isin([0, CARDS]).mean()
    claims.between("R14", "unscaled `ql2` keeps to one deck", "nearly all", stuck, 0.85, 1, ".0%")

    def points(name: str, **params: float) -> float:
        return sg.sweep("WorthyBandit", name, params, subjects=1000, seed=15)["points"].mean()

    best = points("hmm-delta", gamma=0.01, delta=0.01)
    claims.between("R15", "points of `hmm-delta` at γ 0.01", "above 510", best, 510, 514, ".1f")
    claims.add(
        "R15",
        "points of `hmm` at γ 0.8",
        "450 or more",
        f"{points('hmm', gamma=0.8):.1f}",
        "",
        None,
    )

    figure, (left, right) = panels(2, width=4, sharey=True)
    left.plot(totals, color=BLUE)
    left.set(xlabel="draws from the good deck", ylabel="points")
    shown = runs[runs["subject"] < 100]
    right.plot(shown["bias"], shown["points"], ".", color=BLUE, alpha=0.2)
    right.set(xlabel="bias of random-bias towards the good deck")
    for axes in (left, right):
        axes.axhline(GOAL, color=ORANGE)
    claims.figure("worthy", figure)


def worthy_recovery(claims: Claims) -> None:
    """The thesis had other decks, so there is no verdict."""
    found = sg.recover("WorthyBandit", AGENTS, subjects=200, seed=16)
    shares = found.confusion
    crossed = shares.loc[HMMS, LEARNERS].sum().sum() + shares.loc[LEARNERS, HMMS].sum().sum()
    for claim, published, ours in [
        ("BIC finds `hmm`", "well", shares.loc["hmm", "hmm"]),
        ("BIC finds `dual-update`", "well", shares.loc["dual-update", "dual-update"]),
        ("BIC finds `dual-alpha`", "poorly", shares.loc["dual-alpha", "dual-alpha"]),
        ("HMMs and Q-learners taken for each other", "rarely", crossed / len(HMMS + LEARNERS)),
        ("`random-bias` taken for `hmm`", "20% to 40%", shares.loc["random-bias", "hmm"]),
    ]:
        claims.add("R16", claim, published, f"{ours:.0%}", "", None)
    claims.figure("worthy-confusion", found.plot())


if __name__ == "__main__":
    with Claims("chapter4") as claims:
        for part in (reversal_scores, reversal_recovery, worthy_scores, worthy_recovery):
            part(claims)
