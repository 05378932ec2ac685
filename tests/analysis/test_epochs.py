"""The single-trial regression, on synthetic epochs."""

import itertools

import mne
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import ndimage, stats

import shapegym as sg

CHANNELS = [
    "Fp1",
    "Fp2",
    "F7",
    "F3",
    "Fz",
    "F4",
    "F8",
    "C3",
    "Cz",
    "C4",
    "P3",
    "Pz",
    "P4",
    "O1",
    "O2",
]
PLANTED = ["F3", "Fz", "Cz"]
TIMES = np.arange(-5, 25) / 50
WHEN = (TIMES > 0.19) & (TIMES < 0.31)


@pytest.fixture(autouse=True)
def quiet():
    with mne.use_log_level("error"):
        yield


@pytest.fixture(scope="module")
def latents():
    task, params = (
        sg.make_task("Learnability", trials=32, blocks=2),
        {"alpha": 0.3, "beta": 2, "kappa": 0},
    )
    trials = sg.run(task, "counterfactual-ql", subjects=10, params=params, seed=0)
    trials = trials.astype({"action": float})
    trials.loc[7::50, ["action", "reward"]] = np.nan
    return sg.latents(trials, task, "counterfactual-ql", params)


def info():
    return mne.create_info(CHANNELS, 50, "eeg").set_montage("easycap-M1")


def signals(latents):
    """Each subject's rows, its epochs with the prediction error planted, and those kept."""
    rng, place = np.random.default_rng(0), np.outer(np.isin(CHANNELS, PLANTED), WHEN)
    for subject, rows in latents.groupby("subject"):
        data = rng.normal(size=(len(rows), len(CHANNELS), len(TIMES)))
        data += 0.5 * rows["rpe"].fillna(0).to_numpy()[:, None, None] * place
        yield subject, rows, data * 1e-6, rng.random(len(rows)) > 0.2


def as_given(form, rows, data, kept):
    keys = rows[["block", "trial"]]
    if form == "metadata":  # in another order than the trials'
        return mne.EpochsArray(data[kept][::-1], info(), tmin=TIMES[0], metadata=keys[kept][::-1])
    if form == "selection":
        return mne.EpochsArray(data, info(), tmin=TIMES[0]).drop(~kept)
    if form == "nan":
        return np.where(kept[:, None, None], data, np.nan)
    return data[kept], kept if form == "mask" else keys[kept]


def epochs_as(form, latents):
    return {subject: as_given(form, *rest) for subject, *rest in signals(latents)}


def test_the_planted_cluster_is_found(latents):
    epochs = epochs_as("metadata", latents)
    result = sg.regress_epochs(epochs, latents, "rpe + condition", window=(0, 1), permutations=500)
    (found,) = result.clusters.query("p < 0.05").itertuples()
    assert (found.term, found.sign) == ("rpe", 1)
    assert found.peak_channel in PLANTED
    assert 0.2 <= found.peak_time <= 0.3
    inside, planted = result.p["rpe"] < 0.05, np.outer(np.isin(CHANNELS, PLANTED), WHEN)
    assert inside[planted].all()
    assert inside[~planted].mean() < 0.02
    assert (result.subjects["used"] <= result.subjects["epochs"]).all()
    assert result.to_mne("rpe").get_peak()[0] in PLANTED
    assert "rpe" in repr(result)


@pytest.mark.parametrize("form", ["metadata", "selection", "nan", "mask", "keys"])
def test_coefficients_are_least_squares_on_the_kept_trials(latents, form):
    latents = latents[latents["subject"] < 2]
    result = sg.regress_epochs(
        iter(epochs_as(form, latents).items()),
        latents,
        "condition * surprise",
        within={"surprise": "condition"},
        permutations=20,
    )
    for subject, rows, data, kept in signals(latents):
        rows = rows.assign(y=data[:, 4, 17])[kept].dropna(subset="rpe")
        by_condition = rows.groupby("condition", observed=True)["surprise"]
        rows["s"] = by_condition.transform(lambda values: stats.zscore(values, ddof=1))
        rows["c"] = stats.zscore(np.where(rows["condition"] == "learning", 1, -1), ddof=1)
        ours = [maps[subject, 4, 17] for maps in result.coefficients.values()]
        np.testing.assert_allclose(ours, smf.ols("y ~ c * s", rows).fit().params)


def test_where_keeps_some_rows_and_channels_are_matched_by_name(latents):
    epochs, where = epochs_as("metadata", latents), {"condition": "gambling"}
    first = sg.regress_epochs(epochs, latents, "rpe", where=where, neighbours=0.09, permutations=20)
    assert first.subjects["used"].max() <= 32
    epochs[3].reorder_channels(CHANNELS[::-1])
    again = sg.regress_epochs(epochs, latents, "rpe", where=where, neighbours=0.09, permutations=20)
    pd.testing.assert_frame_equal(first.clusters, again.clusters)


def test_power_is_tested_in_a_band_or_at_each_frequency(latents):
    freqs, rng, epochs = np.array([2.0, 3.0, 5.0, 7.0, 12.0]), np.random.default_rng(1), {}
    for subject, rows, data, kept in signals(latents):
        power = 1e-6 * rng.normal(size=(len(rows), len(CHANNELS), len(freqs), len(TIMES)))
        power[:, :, 2] = power[:, :, 3] = data
        epochs[subject] = mne.time_frequency.EpochsTFRArray(info(), power[kept], TIMES, freqs)
        epochs[subject].metadata = rows[["block", "trial"]][kept]

    def strongest(**options):
        return sg.regress_epochs(epochs, latents, "rpe", permutations=200, **options).clusters.iloc[
            0
        ]

    theta, delta, every = strongest(band=(4, 8)), strongest(band=(1, 4)), strongest()
    assert theta["p"] < 0.05
    assert abs(delta["mass"]) < theta["mass"] / 4
    assert every["p"] < 0.05
    assert every["low"] <= 5 < 7 <= every["high"]
    assert every["mass"] == pytest.approx(2 * theta["mass"], rel=0.2)
    assert every["peak_channel"] in PLANTED
    assert 0.2 <= every["peak_time"] <= 0.3


def noise(rng, subjects, trials=12, shape=(3, 12)):
    table = pd.DataFrame(
        {"subject": np.repeat(range(subjects), trials), "x": rng.normal(size=subjects * trials)}
    )
    data = ndimage.gaussian_filter1d(rng.normal(size=(subjects, trials, *shape)), 1.5)
    return dict(enumerate(data)), table


def test_cluster_p_is_that_of_all_sign_flips():
    epochs, table = noise(np.random.default_rng(3), subjects=8, shape=(3, 40))
    chain = np.abs(np.subtract.outer(range(3), range(3))) == 1
    result = sg.regress_epochs(epochs, table, "x", neighbours=chain)
    maps = result.coefficients["x"] / result.coefficients["x"].std(axis=(1, 2), keepdims=True)

    def masses(signs):
        t = stats.ttest_1samp(maps * np.array(signs)[:, None, None], 0).statistic
        found = [ndimage.label(side * t > stats.t.isf(0.025, 7)) for side in (1, -1)]
        return [abs(t[labels == at + 1].sum()) for labels, count in found for at in range(count)]

    observed = sorted(masses([1] * 8), reverse=True)
    null = np.array([max(masses(s), default=0) for s in itertools.product((1, -1), repeat=8)])
    assert observed
    np.testing.assert_allclose(result.clusters["mass"].abs(), observed)
    expected = [(null >= mass - 1e-9).mean() for mass in observed]
    np.testing.assert_allclose(result.clusters["p"], expected, atol=2.01 / 256)


@pytest.mark.slow
def test_pure_noise_is_rejected_one_time_in_twenty():
    rng, rejected = np.random.default_rng(0), 0
    for run in range(1000):
        epochs, table = noise(rng, subjects=10)
        options = {"neighbours": np.ones((3, 3)), "permutations": 200, "seed": run}
        rejected += (sg.regress_epochs(epochs, table, "x", **options).clusters["p"] < 0.05).any()
    print(f"{rejected} of 1000")
    assert 30 <= rejected <= 75


def test_epochs_that_cannot_be_joined_are_refused(latents):
    def refused(message, given, formula="rpe", **options):
        epochs = epochs_as("metadata", latents[latents["subject"] < 2]) | {1: given}
        with pytest.raises(sg.ShapegymError, match=message):
            sg.regress_epochs(epochs, latents, formula, **options)

    _, rows, data, kept = list(signals(latents))[1]
    good = as_given("metadata", rows, data, kept)
    from_one = rows.assign(trial=rows["trial"] + 1)
    refused("Subject 1.*trial 32 has no row", as_given("metadata", from_one, data, kept | True))
    refused("is there twice", as_given("metadata", rows.assign(trial=0), data, kept))
    refused("Give the epochs `metadata`", mne.EpochsArray(data[kept], info()))
    refused("Fill rejected epochs with NaN", data[kept])
    refused("Fz are not good", good.copy().drop_channels("Fz"))
    refused("times are not those", good.copy().shift_time(0.1))
    refused("Unknown column of the latents 'rpf'", good, "rpf")
    refused("cannot be told apart", good, "rpe + reward + q_chosen")
    refused("does not vary", good, "reward", where={"reward": 1})
    refused("none of the times", good, window=(100, 300))
    refused("no frequencies", good, band=(4, 8))
