"""Siljebråt (2022), chapter 5: which agents solve Shapetask (R17 to R23)."""

import numpy as np
import pandas as pd
from claims import Claims
from thesis import BLUE, GREEN, ORANGE, as_simulated, panels

import shapegym as sg

SIMSETS = 1000
COLOURS = {"winner": BLUE, "wsls": ORANGE, "other": GREEN}
HRL_SHARES = {"R19": ("hrl", (0.21, 0.10, 0.69)), "R20": ("hrl-22", (0.17, 0.30, 0.53))}


def simsets(name: str, last: int | None = None) -> pd.DataFrame:
    """Each draw of the parameters plays one sequence 100 times, and its scores are averaged."""
    playing = {"subjects": SIMSETS, "repeats": 100, "same_schedule": True, "seed": 17}
    return sg.sweep("Shapetask", as_simulated(name), last=last, **playing)


def high(scores: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """The winners and the win-stay lose-shifters that pass 0.8, where 0.5 is the usual mark."""
    passes = scores.select_dtypes("number") > 0.8
    follows = passes["correct_0"] & passes["correct_1"]
    stays = passes["winstay_joint_1"] & passes["winstay_joint_2"]
    return follows & passes["shift_predict_2"], follows & stays


def strategies(claims: Claims) -> None:
    played = {n: simsets(n) for n in ("ql3", "seql3", "hrl", "hrl-22", "srtd", "random-bias")}
    counts = {
        n: rows["strategy"].value_counts().reindex(COLOURS, fill_value=0)
        for n, rows in played.items()
    }
    shares = {name: each / SIMSETS for name, each in counts.items()}

    claims.near("R17", "`ql3`: winners of 1000", "0", counts["ql3"]["winner"], 0, 0, "d")
    claims.near("R17", "`ql3`: wsls", "some", shares["ql3"]["wsls"], 0.71, 0.06, ".0%")
    claims.near("R18", "`seql3`: wsls of 1000", "0", counts["seql3"]["wsls"], 0, 0, "d")
    claims.near("R18", "`seql3`: winners", "most", shares["seql3"]["winner"], 0.88, 0.04, ".0%")
    for id, (name, published) in HRL_SHARES.items():
        for group, share in zip(COLOURS, published, strict=True):
            claims.near(
                id, f"`{name}`: {group}", f"{share:.0%}", shares[name][group], share, 0.06, ".0%"
            )
        if name == "hrl":
            best = np.logical_or(*high(simsets(name, last=18))).sum()
            claims.between(id, "`hrl`: high scorers of 1000", "under 5", best, 0, 19, "d")
    claims.near("R21", "`srtd`: winners of 1000", "783", counts["srtd"]["winner"], 770, 60, "d")
    best = high(simsets("srtd", last=18))[0].sum()
    claims.near("R21", "`srtd`: high winners", "231", best, 215, 55, "d")
    claims.near("R21", "`srtd`: wsls", "0", counts["srtd"]["wsls"], 0, 0, "d")
    control = played["random-bias"]
    shifts = control.filter(like="shift_predict").to_numpy().mean()
    claims.near(
        "R22", "`random-bias`: correct", "1/3", control["correct"].mean(), 1 / 3, 0.01, ".3f"
    )
    claims.near("R22", "`random-bias`: shift-predict", "2/3", shifts, 2 / 3, 0.01, ".3f")
    claims.near(
        "R22", "`random-bias`: other", "all", counts["random-bias"]["other"], SIMSETS, 0, "d"
    )

    figure, grid = panels(3, 2, sharex=True, sharey=True)
    for axes, (name, rows) in zip(grid, played.items(), strict=True):
        within = (rows["correct_0"] + rows["correct_1"]) / 2
        for (group, colour), marker in zip(COLOURS.items(), "os^", strict=True):
            own = rows["strategy"] == group
            axes.plot(
                within[own], rows["shift_predict_2"][own], marker, color=colour, ms=2, label=group
            )
        axes.set_title(name)
    grid[-1].legend(frameon=False, markerscale=3)
    figure.supxlabel("correct within the bag (positions 0 and 1)")
    figure.supylabel("predicts a shift at the bag's end")
    claims.figure("strategies", figure)


def model_recovery(claims: Claims) -> None:
    fitted = ["ql3", "seql3", "random-bias", "srtd"]
    simulated = [as_simulated(name) for name in [*fitted, "hrl-22"]]
    found = sg.recover("Shapetask", simulated, candidates=fitted, subjects=200, seed=23)
    shares = found.confusion
    for name in fitted[:3]:
        claims.between(
            "R23", f"BIC finds `{name}`", "above 80%", shares.loc[name, name], 0.75, 1, ".0%"
        )
    own = shares.loc["srtd"]
    claims.between("R23", "BIC finds `srtd`", "under half", own["srtd"], 0.3, 0.65, ".0%")
    rival = own.drop("srtd").idxmax()
    claims.add(
        "R23", "`srtd` is most often taken for", "`seql3`", f"`{rival}`", "exact", rival == "seql3"
    )
    taken = shares.loc["hrl-22", ["ql3", "seql3"]].sum()
    claims.between("R23", "`hrl-22` is taken for `ql3` or `seql3`", "mostly", taken, 0.7, 1, ".0%")
    claims.figure("confusion", found.plot())


if __name__ == "__main__":
    with Claims("chapter5") as claims:
        strategies(claims)
        model_recovery(claims)
