"""Agents play Shapetask, their trials are fitted, and the models are compared."""

import pandas as pd

import shapegym as sg

POPULATION = {"seql3": 30, "ql3": 15, "random-bias": 5}

groups = []
for seed, (agent, size) in enumerate(POPULATION.items()):
    played = sg.run("Shapetask", agent, subjects=size, seed=seed)
    groups.append(played.assign(subject=agent + "-" + played["subject"].astype(str), played=agent))
trials = pd.concat(groups, ignore_index=True)

print(f"{sum(POPULATION.values())} simulated subjects played Shapetask: {POPULATION}\n")
print(trials[["subject", "trial", "stimulus", "action", "reward"]].head(6).to_string(index=False))

print("\nEach agent was fitted to each subject. Which do the subjects follow?\n")
fits = sg.fit(trials, "Shapetask", list(POPULATION))
print(sg.compare(fits))
