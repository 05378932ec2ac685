"""`fit` of Q-learning beside cpm-toolbox's fastest way. Needs: pip install cpm-toolbox."""

import contextlib
import io
import math

import numba
import numpy as np
from cpm.generators import Parameters, SessionWrapper, Value
from cpm.optimisation import FminBound, minimise
from timing import cpu_time

import shapegym as sg

SUBJECTS, PEER_SUBJECTS = 1000, 100


class OwnAgent(sg.Agent):
    """Q-learning as a user would write it in a script."""

    alpha = sg.Rate()
    beta = sg.InverseTemperature()
    q = sg.Table("states", "actions", start=0.5)

    def prefer(self, state, action):
        return self.beta * self.q[state, action]

    def learn(self, step):
        error = step.reward - self.q[step.state, step.action]
        self.q[step.state, step.action] += self.alpha * error


@numba.njit
def chance_of_second_arm(alpha, beta, actions, rewards):
    q, chances = np.full(2, 0.5), np.empty(len(actions))
    for trial, action in enumerate(actions):
        chances[trial] = 1 / (1 + math.exp(beta * (q[0] - q[1])))
        q[action] += alpha * (rewards[trial] - q[action])
    return chances


def fit_with_cpm(trials):
    def model(parameters, data):
        alpha, beta = float(parameters.alpha.value), float(parameters.beta.value)
        return {"dependent": chance_of_second_arm(alpha, beta, data["action"], data["reward"])}

    data = trials[["subject", "action", "reward"]].assign(observed=trials["action"])
    parameters = Parameters(
        alpha=Value(value=0.5, lower=0, upper=1, prior="uniform"),
        beta=Value(value=5, lower=0, upper=50, prior="uniform"),
    )
    search = FminBound(
        model=SessionWrapper(model=model, data=data[data["subject"] == 0], parameters=parameters),
        data=data.groupby("subject"),
        minimisation=minimise.LogLikelihood.bernoulli,
        number_of_starts=10,
        ppt_identifier="subject",
        hessian="finite_differences",
        approx_grad=True,
    )
    with contextlib.redirect_stdout(io.StringIO()):
        search.optimise()
    return search


if __name__ == "__main__":
    trials = sg.run("ReversalBandit", "ql2", subjects=SUBJECTS)
    few = trials[trials["subject"] < PEER_SUBJECTS]
    peer = cpu_time(lambda: fit_with_cpm(few), repeats=1) / PEER_SUBJECTS
    print(f"cpm-toolbox: {peer * 1e3:.1f} ms a subject")
    for name, agent in {"ql2": "ql2", "a user's own agent": OwnAgent}.items():
        ours = cpu_time(lambda a=agent: sg.fit(trials, "ReversalBandit", a, workers=1)) / SUBJECTS
        print(f"{name}: {ours * 1e3:.3f} ms a subject, {peer / ours:.0f} times as fast")

    found = dict(
        zip(("alpha", "beta"), np.transpose([f["x"] for f in fit_with_cpm(few).fit]), strict=True)
    )
    lead = sg.fit(few, "ReversalBandit", "ql2").table["loglik"] - sg.loglik(
        few, "ReversalBandit", "ql2", found
    )
    print(f"Our log-likelihood less cpm's: from {lead.min():.1e} to {lead.max():.1e}")
