"""Siljebråt (2022), chapter 3: Q-learning on a two-armed bandit, and its recovery (R1 to R8)."""

from claims import Claims
from thesis import BLUE, as_simulated, panels

import shapegym as sg

SIMULATED = as_simulated("ql2", least_beta=1)
FITTED = sg.make_agent("ql2", bounds={"alpha": (0.001, 1), "beta": (1, 40)})

# By the number of trials, for alpha and then beta.
CORRELATIONS = {1000: (0.98, 0.71), 500: (0.97, 0.68), 250: (0.94, 0.66), 100: (0.87, 0.59)}
INTERVALS = {1000: ((-0.11, 0.12), (-11.5, 16.3)), 100: ((-0.29, 0.31), (-14.8, 31.9))}


def scores(claims: Claims) -> None:
    simsets = sg.sweep("Bandit", [SIMULATED, "random-bias"], subjects=1000, repeats=100, seed=1)
    learner, control = (rows for _, rows in simsets.groupby("agent", sort=False))
    score = learner["n_correct"]
    claims.near("R1", "`ql2`, correct of 1000: mean", "920", score.mean(), 920, 10, ".0f")
    claims.near("R1", "its SD", "83", score.std(), 83, 15, ".0f")
    score = control["n_correct"]
    claims.near("R2", "`random-bias`, correct of 1000: mean", "493", score.mean(), 500, 35, ".0f")
    claims.near("R2", "its SD", "294", score.std(), 289, 15, ".0f")
    score = sg.sweep("Bandit", "ql2", {"alpha": 0.3, "beta": 5}, subjects=1000, seed=3)["n_correct"]
    claims.near("R3", "`ql2` at α 0.3, β 5: mean", "940.5", score.mean(), 940.1, 2, ".1f")
    claims.near("R3", "its SD", "14.6", score.std(), 14.3, 1.5, ".1f")

    figure, grid = panels(3, sharey=True)
    shown = [(learner, "alpha"), (learner, "beta"), (control, "bias")]
    for axes, (rows, name) in zip(grid, shown, strict=True):
        axes.plot(rows[f"true_{name}"], rows["n_correct"], ".", color=BLUE, ms=3)
        axes.set(title=rows["agent"].iloc[0], xlabel=name)
    grid[0].set_ylabel("correct of 1000")
    claims.figure("scores", figure)


def recovered(seed: int, **arguments: object) -> sg.Recovery:
    task = sg.make_task("Bandit", **arguments)
    return sg.recover(task, SIMULATED, candidates=FITTED, subjects=1000, seed=seed)


def parameter_recovery(claims: Claims) -> None:
    found = {trials: recovered(4, trials=trials) for trials in CORRELATIONS}
    for trials, (alpha, beta) in CORRELATIONS.items():
        r, by = found[trials].correlations["r"]["ql2"], 0.04 if trials == 100 else 0.03
        claims.near("R4", f"r of α, {trials} trials", f"{alpha}", r["alpha"], alpha, by, ".2f")
        claims.near("R4", f"r of β, {trials} trials", f"{beta}", r["beta"], beta, 0.08, ".2f")
    large = (found[1000].fits.table["beta"] > 30).mean()
    claims.between("R5", "fitted β above 30, 1000 trials", "9.8%", large, 0.05, 0.13, ".1%")
    for trials, published in INTERVALS.items():
        claims.figure(f"recovery-{trials}", found[trials].plot())
        pairs = found[trials].parameters
        errors = (pairs["fitted"] - pairs["true"]).groupby(pairs["parameter"])
        for (name, error), (low, high), by in zip(errors, published, (0.04, 4), strict=True):
            ours = error.mean() - 1.96 * error.std(), error.mean() + 1.96 * error.std()
            claims.add(
                "R6",
                f"95% of the errors in {'α' if name == 'alpha' else 'β'}, {trials} trials",
                f"{low} to {high}",
                "{:.{d}f} to {:.{d}f}".format(*ours, d=2 if name == "alpha" else 1),
                f"each end ± {by}",
                max(abs(ours[0] - low), abs(ours[1] - high)) <= by,
            )


def model_recovery(claims: Claims) -> None:
    found = sg.recover("Bandit", [as_simulated("ql2"), "random-bias"], subjects=10_000, seed=7)
    learner, control = found.confusion.to_numpy().diagonal()
    claims.between("R7", "BIC finds `ql2`", "98%", learner, 0.95, 1, ".1%")
    claims.between("R7", "BIC finds `random-bias`", "80%", control, 0.98, 1, ".1%")
    claims.figure("confusion", found.plot())


def closer_arms(claims: Claims) -> None:
    for arms, beta in {(0.3, 0.7): "0.75", (0.4, 0.6): "0.74", (0.5, 0.5): "0.70"}.items():
        r = recovered(8, probabilities=arms).correlations["r"]["ql2"]
        claims.between("R8", f"r of α, arms {arms}", "0.99", r["alpha"], 0.97, 1, ".2f")
        claims.near("R8", f"r of β, arms {arms}", beta, r["beta"], 0.72, 0.08, ".2f")


if __name__ == "__main__":
    with Claims("chapter3") as claims:
        for part in (scores, parameter_recovery, model_recovery, closer_arms):
            part(claims)
