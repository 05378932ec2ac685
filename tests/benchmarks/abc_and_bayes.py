"""`abc` and `bayes` on the five Shapetask models, beside pyABC. Needs: pip install pyabc.

pyABC drives small numba simulators that share no code with shapegym, so that the agreement of the
model probabilities checks the agents too. Each of its three runs takes about a minute.
"""

import functools
import logging
import sys
import time

import numba
import numpy as np
import pandas as pd
import pyabc
from scipy import stats
from timing import cpu_time

import shapegym as sg

PARTICLES, GENERATIONS, PEER_RUNS, OWN_RUNS = 1000, 5, 3, 20
FIVE = ("random-bias", "ql3", "seql3", "srtd", "hrl-22")


@numba.njit
def pick(values, beta):
    reached = np.cumsum(np.exp(beta * (values - values.max())))
    return np.searchsorted(reached, np.random.random() * reached[-1])


@numba.njit
def counts(shapes, actions):
    found = np.zeros((4, 3))
    for t, action in enumerate(actions):
        found[0, t % 3] += t + 1 < len(shapes) and action == shapes[t + 1]
        if t:
            won, stayed = actions[t - 1] == shapes[t], actions[t - 1] == action
            found[1, t % 3] += won and stayed
            found[2, t % 3] += not won and not stayed
        found[3, t % 3] += action != shapes[t]
    return found.ravel()


@numba.njit
def random_bias(shapes, first, share):
    edges = np.array([first, first + share * (1 - first)])
    return np.searchsorted(edges, np.random.random(len(shapes)))


@numba.njit
def q_learning(shapes, alpha, beta, gamma, sees_position):
    states = 3 * shapes + sees_position * (np.arange(len(shapes)) % 3)
    q, actions = np.full((9, 3), 1 / 3), np.empty_like(shapes)
    for t, state in enumerate(states):
        actions[t] = action = pick(q[state], beta)
        if t + 1 < len(shapes):
            target = (action == shapes[t + 1]) + gamma * q[states[t + 1]].max()
            q[state, action] += alpha * (target - q[state, action])
    return actions


@numba.njit
def successor(shapes, alpha_sr, alpha_w, beta, gamma):
    cells = 3 * (3 * (np.arange(len(shapes)) % 3) + shapes)
    m, w, actions = np.eye(27), np.zeros(27), np.empty_like(shapes)
    actions[0] = np.random.randint(3)
    for t in range(len(shapes) - 1):
        actions[t + 1] = pick(m[cells[t + 1] : cells[t + 1] + 3] @ w, beta)
        here, there = cells[t] + actions[t], cells[t + 1] + actions[t + 1]
        m[here] += alpha_sr * (gamma * m[there] - m[here])
        m[here, here] += alpha_sr
        error = (actions[t] == shapes[t + 1]) + gamma * m[there] @ w - m[here] @ w
        w += alpha_w * error * m[here] / (m[here] @ m[here])
    return actions


@numba.njit
def task_sets(shapes, alpha_low, alpha_high, beta_low, beta_high):
    high, low, actions = np.full((2, 2), 0.5), np.full((2, 3, 3), 1 / 3), np.empty_like(shapes)
    for t, shape in enumerate(shapes):
        context = int(t % 3 == 2)
        chosen = pick(high[context], beta_high)
        actions[t] = action = pick(low[chosen, shape], beta_low)
        if t + 1 < len(shapes):
            reward = action == shapes[t + 1]
            low[chosen, shape, action] += alpha_low * (reward - low[chosen, shape, action])
            high[context, chosen] += alpha_high * (reward - high[context, chosen])
    return actions


def run_peer(shapes, actions, particles, generations):
    """Its model probabilities, final tolerance, number of simulations and CPU time."""
    rate, beta = pyabc.RV("uniform", 0, 1), pyabc.RV("uniform", 1, 19)
    q_priors = {"alpha": rate, "beta": beta, "gamma": rate}
    candidates = [
        (random_bias, {"first": pyabc.RV("beta", 1, 2), "share": rate}),
        (functools.partial(q_learning, sees_position=0), q_priors),
        (functools.partial(q_learning, sees_position=1), q_priors),
        (successor, {"alpha_sr": rate, "alpha_w": rate, "beta": beta, "gamma": rate}),
        (task_sets, {"alpha_low": rate, "alpha_high": rate, "beta_low": beta, "beta_high": beta}),
    ]
    models = [
        pyabc.FunctionModel(lambda at, play=play: {"counts": counts(shapes, play(shapes, **at))})
        for play, _ in candidates
    ]
    priors = [pyabc.Distribution(**prior) for _, prior in candidates]
    for model, prior in zip(models, priors, strict=True):
        model.sample(prior.rvs())  # compiling is not counted
    began = time.process_time()
    peer = pyabc.ABCSMC(
        models,
        priors,
        lambda one, other: float(np.linalg.norm(one["counts"] - other["counts"])),
        population_size=particles,
        sampler=pyabc.SingleCoreSampler(),
    )
    peer.new("sqlite://", {"counts": counts(shapes, actions)})
    history = peer.run(max_nr_populations=generations)
    spent = time.process_time() - began
    found = history.get_model_probabilities().iloc[-1].reindex(range(len(FIVE))).fillna(0)
    tolerance = history.get_all_populations()["epsilon"].iloc[-1]
    return [*found, tolerance, history.total_nr_simulations, spent]


def with_thesis_priors(name):
    betas = [each for each in sg.make_agent(name).parameters() if each.startswith("beta")]
    return sg.make_agent(name, priors=dict.fromkeys(betas, stats.uniform(1, 19)))


def main(particles=PARTICLES):
    logging.getLogger("ABC").setLevel(logging.WARNING)
    agents = [with_thesis_priors(name) for name in FIVE]
    trials = sg.run("Shapetask", agents[FIVE.index("srtd")], seed=0)
    fit = functools.partial(sg.fit, trials, "Shapetask", agents, workers=1)
    abc = functools.partial(fit, method="abc", particles=particles, generations=GENERATIONS)
    shapes, actions = (trials[name].to_numpy(np.int64) for name in ("stimulus", "action"))

    abc()
    own, peer = [], []
    for seed in range(OWN_RUNS):
        began = time.process_time()
        table = abc(seed=seed).table
        spent = time.process_time() - began
        own.append([*table["probability"], table["tolerance"][0], table["simulations"][0], spent])
        if seed % (OWN_RUNS // PEER_RUNS + 1) == 0:
            peer.append(run_peer(shapes, actions, particles, GENERATIONS))
    columns = [*FIVE, "tolerance", "simulations", "seconds"]
    own, peer = pd.DataFrame(own, columns=columns), pd.DataFrame(peer, columns=columns)
    print("pyABC's runs:", peer.round(3).to_string(), sep="\n")
    both = {"pyABC": peer.agg(["mean", "std"]), "abc": own.agg(["mean", "std"])}
    print(pd.concat(both).round(3).to_string())

    theirs = peer["seconds"].median()
    times = {"abc": own["seconds"].median(), "bayes": cpu_time(lambda: fit(method="bayes"))}
    for method, ours in times.items():
        print(f"{method}: {ours:.3f} s, pyABC {theirs:.1f} s: {theirs / ours:.0f} times as fast")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
