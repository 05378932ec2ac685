"""Wurm and colleagues' Studies 1 and 3 from the authors' data, and the two-step stay patterns.

    python docs/replications/wurm.py FOLDER

FOLDER holds the tables that docs/wurm.md describes, such as `study3_fits.csv`.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from claims import Claims
from matplotlib.figure import Figure

import shapegym as sg

TASK = "CreditAssignment"
WEIGHTS = ("corr100", "corr90", "rand", "incorr90", "incorr100")
MODELS = [
    *(f"ar{rule}{start}" for rule in ("-counter", "-decay", "") for start in ("", "-start")),
    *(f"{rule}{weight}" for rule in ("counter-", "") for weight in WEIGHTS),
    "joint",
]
FIVE = ["ar-counter", "counter-corr90", "counter-rand", "joint", "counter-incorr90"]
LAGGED = {
    "intercept": 0.0420,
    "correct": 1.0423,
    "incorrect": 0.4820,
    "evidence": -0.0103,
    "weight": 0.0190,
    "evidence:correct": -0.0517,
    "evidence:incorrect": -0.0255,
    "weight:correct": 0.4223,
    "weight:incorrect": -0.2345,
}


def study3_agent(model):
    """The agent that the authors' name for a model stands for."""
    if model == "joint":
        return sg.make_agent("joint-action", label=model)
    parts = model.split("-")
    return sg.make_agent(
        "surprise-minimization",
        label=model,
        unchosen=next((rule for rule in ("counter", "decay") if rule in parts), "forget"),
        assignment="inferred" if "ar" in parts else parts[-1],
        free_start="start" in parts,
    )


def study1_agent(parameter, updating):
    label = f"{'freeLR' if parameter == 'alpha' else 'freeIT'}-{updating}"
    by = {parameter: "condition"}
    return sg.make_agent("counterfactual-ql", label=label, by=by, updating=updating)


def saved(folder, name):
    return dict(list(pd.read_csv(folder / f"{name}.csv").groupby("model")))


def same_digits(claims, id, claim, ours, published):
    theirs, mine = (", ".join(f"{value:.4f}" for value in each) for each in (published, ours))
    claims.add(id, claim, theirs, mine, "the same digits", theirs == mine)


def same_values(claims, id, claim, differences, within):
    worst = np.max(differences)
    claims.add(
        id, claim, "the saved values", f"within {worst:.0e}", f"{within:.0e}", worst <= within
    )


def latent_gap(trials, task, agent, params, theirs):
    """The largest difference from saved latents. One that is empty on one side only is infinite."""
    ours = sg.latents(trials[trials["subject"].isin(theirs["subject"])], task, agent, params)
    names = theirs.columns.drop("model")
    ours, theirs = ours[names].to_numpy(float), theirs[names].to_numpy(float)
    return np.nanmax(np.where(np.isnan(ours) != np.isnan(theirs), np.inf, np.abs(ours - theirs)))


def study1(claims, folder):
    trials = sg.read(folder / "study1_trials.csv", "Learnability")
    params, latents = saved(folder, "study1_fits"), saved(folder, "study1_latents")
    agents = [
        study1_agent(name, rule) for name in ("alpha", "beta") for rule in ("full", "partial")
    ]
    named = {agent.label: agent for agent in agents}
    named["mixture-partial"] = sg.make_agent("counterfactual-ql", updating="partial")
    gaps = [latent_gap(trials, "Learnability", named[m], params[m], latents[m]) for m in latents]
    same_values(claims, "W1", "Study 1: latents at the authors' parameters", gaps, 1e-7)

    bic = sg.fit(trials, "Learnability", agents, method="map").table.groupby("agent")["bic"].sum()
    claim, best = "Study 1: the lowest summed BIC", bic.idxmin()
    claims.add("W2", claim, "freeLR-full", best, "the same model", best == "freeLR-full")
    claim = "Study 1: summed BIC of freeLR-full, over answered trials"
    published = "12229.2, with a miss as a third option"
    claims.near("W3", claim, published, bic["freeLR-full"], 11570.6, 1, ".1f")

    stays = sg.stay_probabilities(trials, "Learnability")
    claim = "Study 1: P(stay) after a win and a loss, learning then gambling"
    same_digits(claims, "W4", claim, stays.means["stay"], [0.8192, 0.5194, 0.5916, 0.5322])
    return stays


def study3_fits(claims, trials, params):
    agents = [study3_agent(model) for model in MODELS]
    theirs = pd.concat(params.values()).pivot(index="subject", columns="model")
    gaps = [sg.loglik(trials, TASK, a, params[a.label]) - theirs["loglik", a.label] for a in agents]
    claim = "Study 3: log-likelihood of 17 models at the authors' parameters"
    same_values(claims, "W5", claim, np.abs(gaps), 1e-8)

    ours = sg.fit(trials, TASK, agents, method="map").table.pivot(index="subject", columns="agent")
    reached = (ours["logpost"][MODELS] >= theirs["logpost"][MODELS] - 1e-3).mean(axis=None)
    claim = "Study 3: fits that reach the published log posterior, less 0.001"
    claims.between("W6", claim, "816 fits", reached, 0.99, 1, ".1%")
    bic = ours["bic"].sum().sort_values()
    claim, best = "Study 3: the lowest summed BIC", bic.idxmin()
    claims.add("W7", claim, "ar-counter", best, "the same model", best == "ar-counter")
    claim = "Study 3: summed BIC of ar-counter"
    claims.near("W8", claim, "30218.8", bic["ar-counter"], 30218.8, 0.5, ".1f")
    pxp = sg.compare(ours["log_evidence"][FIVE]).models["pxp"]["ar-counter"]
    claims.near("W9", "Study 3: its PXP among five models", "0.977", pxp, 0.977, 0.005, ".3f")
    return bic, theirs["bic"].sum()[bic.index]


def study3(claims, folder):
    trials, params = sg.read(folder / "study3_trials.csv", TASK), saved(folder, "study3_fits")
    bics = study3_fits(claims, trials, params)
    agent, best = study3_agent("ar-counter"), params["ar-counter"]
    gap = latent_gap(trials, TASK, agent, best, saved(folder, "study3_latents")["ar-counter"])
    same_values(claims, "W10", "Study 3: latents at the authors' parameters", gap, 1e-7)

    stays = sg.stay_probabilities(trials, TASK)
    claim = "Study 3: P(stay) by the relevant and the irrelevant outcome"
    same_digits(claims, "W11", claim, stays.means["stay"], [0.8139, 0.6835, 0.4439, 0.3644])
    claim, estimates = "Study 3: pooled stay regression", stays.regression()["estimate"]
    same_digits(claims, "W12", claim, estimates, [0.4906, 0.7523, 0.3137, 0.2156])
    latents = sg.latents(trials, TASK, agent, best)
    lagged = sg.lagged_regression(latents).loc["all", "estimate"][list(LAGGED)]
    same_digits(claims, "W13", "Study 3: pooled lagged regression", lagged, LAGGED.values())
    claims.figure("study3", draw_study3(*bics, latents))
    return stays


def two_step(claims, id, kind, w):
    params = {"alpha": 0.5, "beta": 5.0, "w": w, "lam": 1.0, "kappa": 0.0}
    trials = sg.run("TwoStep", "hybrid", subjects=500, params=params, seed=0)
    stays = sg.stay_probabilities(trials, "TwoStep")
    common, rare = stays.means["stay"]["win"] - stays.means["stay"]["loss"]
    effects = {"reward": (common + rare) / 2, "reward × transition": (common - rare) / 2}
    expected, other = list(effects)[:: -1 if w else 1]
    claims.add(
        id,
        f"Two-step task: effects on a {kind} agent's P(stay)",
        f"{expected} alone",
        ", ".join(f"{name} {size:.3f}" for name, size in effects.items()),
        "ten times the other",
        effects[expected] > 10 * abs(effects[other]),
    )
    return stays


def draw_stays(panels):
    figure = Figure((11, 3), layout="constrained")
    row = figure.subplots(1, len(panels), sharey=True)
    for axes, (title, stays) in zip(row, panels.items(), strict=True):
        means = stays.means.unstack()
        means["stay"].plot.bar(ax=axes, yerr=means["sem"], rot=0, color=["#0072b2", "#e69f00"])
        axes.set(title=title, ylabel="P(stay)", ylim=(0, 1.3), yticks=np.linspace(0, 1, 6))
        axes.legend(title=stays.means.index.names[-1], ncols=2, frameon=False, loc="upper center")
    return figure


def draw_study3(ours, theirs, latents):
    figure = Figure((10, 4), layout="constrained")
    models, weights = figure.subplots(1, 2)
    models.barh(ours.index, ours - ours.min(), color="#56b4e9", label="ours")
    models.plot(theirs - ours.min(), ours.index, "k|", label="published")
    models.set(xlabel="summed BIC above the best", ylim=(len(ours) - 0.5, -0.5))
    models.legend(frameon=False)
    curves = latents.groupby(["trial", "subject"])["weight"].mean().unstack()
    weights.plot(curves, color="grey", linewidth=0.4, alpha=0.5)
    weights.plot(curves.mean(axis=1), color="#0072b2", linewidth=2.5)
    weights.set(xlabel="trial", ylabel="correct policy's weight", title="Subjects and their mean")
    return figure


if __name__ == "__main__":
    if len(sys.argv) != 2 or not Path(sys.argv[1], "study3_fits.csv").is_file():
        sys.exit(__doc__)
    warnings.simplefilter("ignore", sg.Notice)
    with Claims("wurm") as claims:
        panels = {
            "Study 1": study1(claims, Path(sys.argv[1])),
            "Study 3": study3(claims, Path(sys.argv[1])),
            "Two-step, w = 0": two_step(claims, "W14", "model-free", 0.0),
            "Two-step, w = 1": two_step(claims, "W15", "model-based", 1.0),
        }
        claims.figure("stay", draw_stays(panels))
