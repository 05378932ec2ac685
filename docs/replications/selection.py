"""Siljebråt (2022), section 3.10: which method best tells `ql2` from `random-bias`."""

import numpy as np
import pandas as pd
from claims import Claims
from thesis import BLUE, ORANGE, as_simulated, panels

import shapegym as sg

SUBJECTS = 1000
AGENTS = ["ql2", "random-bias"]
DATA_SETS = {"A": (1000, 500), "B": (100, 500), "C": (1000, 250), "D": (100, 250)}  # trials, ql2s
BY_MLE = ["BIC of mle", "random effects on BIC of mle"]


def simulate(task: sg.Task, learners: int, seed: int) -> pd.DataFrame:
    first = sg.run(task, as_simulated("ql2"), subjects=learners, seed=seed)
    second = sg.run(task, "random-bias", subjects=SUBJECTS - learners, seed=seed + 1)
    second["subject"] += learners
    return pd.concat([first, second], ignore_index=True)[["subject", "trial", "action", "reward"]]


def by_subject(fits: sg.Fits, column: str) -> pd.DataFrame:
    return fits.table.pivot(index="subject", columns="agent", values=column)


def minus_half_bic(fits: sg.Fits) -> pd.DataFrame:
    """The thesis took the BIC at each method's own estimates."""
    penalty = by_subject(fits, "n_params") * np.log(by_subject(fits, "n_trials")) / 2
    return by_subject(fits, "loglik") - penalty


def verdicts(trials: pd.DataFrame, task: sg.Task) -> dict[str, pd.DataFrame]:
    """For each method, subjects × agents: the agent with the highest number is selected."""
    point_estimates = {
        "mle": {},
        "vi": {"method": "vi", "hierarchical": False, "draws": 100},
        "hierarchical vi": {"method": "vi", "draws": 100},
    }
    found = {}
    for name, options in point_estimates.items():
        evidence = minus_half_bic(sg.fit(trials, task, AGENTS, **options))
        found[f"BIC of {name}"] = evidence
        found[f"random effects on BIC of {name}"] = sg.compare(evidence).subjects
    laplace, hbi = (sg.fit(trials, task, AGENTS, method=name) for name in ("laplace", "hbi"))
    found["random effects on laplace"] = sg.compare(laplace).subjects
    return found | {"hbi": by_subject(hbi, "probability")}


def main(claims: Claims) -> None:
    right, chosen = {}, {}
    for seed, (name, (length, learners)) in enumerate(DATA_SETS.items()):
        task = sg.make_task("Bandit", trials=length)
        found = verdicts(simulate(task, learners, 2 * seed), task)
        says_ql2 = pd.DataFrame(
            {method: each.idxmax(axis=1) == "ql2" for method, each in found.items()}
        )
        right[name] = says_ql2.eq(np.arange(SUBJECTS) < learners, axis=0).mean()
        chosen[name] = says_ql2.sum()
    shares, counts = pd.DataFrame(right), pd.DataFrame(chosen)

    def listed(values: pd.Series, form: str = ".1%") -> str:
        return ", ".join(f"{each:{form}}" for each in values)

    for method, row in shares.iterrows():
        claims.add("S1", f"right in A, B, C, D: {method}", "in figures only", listed(row), "", None)
    lead = shares.loc[BY_MLE].max() - shares.drop(BY_MLE).max()
    claims.add(
        "S2",
        "lead of maximum likelihood over the best other method",
        "ahead in all four",
        listed(lead, "+.1%"),
        "above 0 in all",
        (lead > 0).all(),
    )
    fewest = counts["C"].min()
    claims.add(
        "S3",
        "fewest taken for `ql2` by any method in C, of 250 true",
        "all overestimate",
        f"{fewest}",
        "above 250",
        fewest > 250,
    )
    worst = shares["C"].drop(BY_MLE).max()
    claims.add(
        "S4",
        "right in C: the best method but maximum likelihood",
        "80% at most",
        f"{worst:.1%}",
        "80% at most",
        worst <= 0.8,
    )
    gain = shares.loc[BY_MLE[0], ["B", "D"]] - shares.loc[BY_MLE[0], ["A", "C"]].to_numpy()
    claims.add(
        "S5",
        "BIC's gain from 100 trials in place of 1000",
        "a gain",
        listed(gain, "+.1%"),
        "above 0",
        (gain > 0).all(),
    )

    figure, grid = panels(4, width=2.4, sharex=True, sharey=True)
    for axes, (name, (length, learners)) in zip(grid, DATA_SETS.items(), strict=True):
        colours = [ORANGE if method in BY_MLE else BLUE for method in shares.index]
        axes.barh(shares.index, 100 * (1 - shares[name]), color=colours)
        axes.set_title(f"{name}: {length} trials, {learners} ql2", fontsize=9)
    grid[0].invert_yaxis()
    figure.supxlabel("subjects given the wrong agent (%)", fontsize=10)
    claims.figure("methods", figure)


if __name__ == "__main__":
    with Claims("selection") as claims:
        main(claims)
