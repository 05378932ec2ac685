"""How well each fitting method recovers parameters and models: the tables of docs/methods.md."""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy import stats

import shapegym as sg

RIGHT = {"alpha": stats.beta(3, 9), "beta": stats.gamma(10, scale=0.4)}  # means 0.25 and 4
WRONG = {"alpha": stats.beta(16, 4), "beta": stats.gamma(30, scale=0.5)}  # means 0.8 and 15
PRIORS = {"default": {}, "right": RIGHT, "wrong": WRONG}
FITS = [
    *((method, "default") for method in ("mle", "map", "laplace", "bayes", "abc")),
    *((method, "default") for method in ("hbi", "vi", "mcmc")),
    ("bayes", "right"),
    ("map", "wrong"),
    ("bayes", "wrong"),
]
FIVE = ("random-bias", "ql3", "seql3", "srtd", "hrl-22")


def winners(fits):
    return fits.table.loc[fits.table.groupby("subject")["log_evidence"].idxmax(), "agent"]


def parameters(n_trials, subjects=100):
    task = sg.make_task("ReversalBandit", trials=n_trials)
    trials = sg.run(task, sg.make_agent("ql2", priors=RIGHT), subjects=subjects, seed=0)
    truth, rows = trials.groupby("subject").first(), {}
    for method, priors in FITS:
        agent = sg.make_agent("ql2", priors=PRIORS[priors])
        table = sg.fit(trials, task, agent, method=method, workers=1).table.set_index("subject")
        rows[method, priors] = row = {}
        for name in RIGHT:
            true = truth[f"true_{name}"]
            row[f"{name} error"] = np.sqrt(np.mean((table[name] - true) ** 2))
            if f"{name}_lower" in table:
                covered = true.between(table[f"{name}_lower"], table[f"{name}_upper"])
                row[f"{name} covered"] = covered.mean()
        if method in ("mle", "bayes"):
            both = sg.fit(trials, task, [agent, "random-bias"], method=method, workers=1)
            row["named"] = (winners(both) == "ql2").mean()
    print(f"\nql2 on ReversalBandit, {subjects} subjects of {n_trials} trials")
    print(pd.DataFrame(rows).T.round(3).to_string(), flush=True)


def with_thesis_priors(name):
    betas = [each for each in sg.make_agent(name).parameters() if each.startswith("beta")]
    return sg.make_agent(name, priors=dict.fromkeys(betas, stats.uniform(1, 19)))


def models(subjects=20):
    agents, named = [with_thesis_priors(name) for name in FIVE], {}
    for seed, agent in enumerate(agents):
        trials = sg.run("Shapetask", agent, subjects=subjects, seed=seed)
        for method in ("mle", "abc", "bayes"):
            candidates = FIVE if method == "mle" else agents
            fits = sg.fit(trials, "Shapetask", candidates, method=method, workers=1)
            named.setdefault(method, {})[agent.label] = (winners(fits) == agent.label).mean()
    print(f"\nThe share named rightly on Shapetask, of {subjects} subjects from each agent")
    print(pd.DataFrame(named).T.assign(all=lambda table: table.mean(axis=1)).to_string())


if __name__ == "__main__":
    warnings.filterwarnings("error", ".*cannot be compiled")
    if "models" not in sys.argv:
        parameters(100)
    if "parameters" not in sys.argv:
        models()
