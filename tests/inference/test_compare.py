import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from scipy import special, stats

import shapegym as sg
from shapegym.inference.selection.random_effects import exceedance

CASES = ["clear_winner", "near_tie", "huge_differences", "mixed", "equal_frequencies", "large"]


@pytest.fixture
def case(golden):
    def load(name):
        expected = json.loads((golden / "group/bms" / f"{name}.json").read_text())
        return expected, [pd.read_csv(golden / "group/bms" / each) for each in expected["inputs"]]

    return load


def as_fits(evidence, method="mle", **columns):
    table = evidence.rename_axis(index="subject", columns="agent").stack()
    table = table.rename("log_evidence").reset_index().assign(method=method, n_trials=10)
    trials = pd.DataFrame({"subject": evidence.index, **columns}).loc[evidence.index.repeat(2)]
    return sg.Fits(table, trials=trials)


def close(found, expected, tolerance=1e-4):
    assert_allclose(found, expected, atol=tolerance, rtol=0)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("block", ["converged", "unit_prior_converged"])
def test_matches_vba_run_to_convergence(case, name, block):
    blocks, [evidence] = case(name)
    expected = blocks[block]
    result = sg.compare(evidence, prior_count=expected["prior_counts"][0])
    close(result.models["count"], expected["counts"])
    close(result.models["frequency"], expected["frequencies"])
    close(result.models["xp"], expected["xp_quadrature"])
    close(result.models["pxp"], expected["pxp_quadrature"])
    close(result.subjects, expected["attributions"])
    close(result.bor, expected["bor"])
    close(result.free_energy, expected["free_energy"], 1e-6)
    close(result.null_evidence, expected["null_evidence"], 1e-6)


def test_families_match_vba_but_for_the_exact_null(case):
    blocks, [evidence] = case("families")
    expected = blocks["converged"]
    families = {"z": ["m0", "m3"], "a": ["m1", "m2", "m4"]}
    result = sg.compare(evidence, prior_count=0.5, families=families)
    assert list(result.families.index) == ["z", "a"]
    close(result.models["count"], expected["counts"])
    close(result.families["count"], expected["family_counts"])
    close(result.families["frequency"], expected["family_frequencies"])
    close(result.families["xp"], expected["family_xp_quadrature"])
    close(result.family_subjects, expected["family_attributions"])
    close(result.free_energy, expected["free_energy"], 1e-6)
    close(result.null_evidence, special.logsumexp(evidence, 1, expected["prior_counts"]).sum())
    close(result.bor, 0.071, 5e-4)
    close(result.families["pxp"], (1 - result.bor) * result.families["xp"] + result.bor / 2)


def test_groups_match_vba_however_they_are_given(case):
    blocks, tables = case("between_groups")
    evidence = pd.concat(tables, ignore_index=True)
    labels = pd.Series(np.repeat(["young", "old"], [len(each) for each in tables]))
    fits = as_fits(evidence, age=labels)
    for groups in (labels[::-1], labels.to_dict(), list(labels), "age"):
        result = sg.compare(fits, prior_count=1 / 3, groups=groups)
        close(result.p_same, blocks["converged"]["p_same"])
    alone = sg.compare(tables[1], prior_count=1 / 3)
    close(result.groups.loc["old", "frequency"], alone.models["frequency"], 1e-9)
    assert "same frequencies: 0.179" in repr(result)


@pytest.mark.parametrize(
    ("name", "block"), [("conditions_2x2", "default"), ("conditions_3x2", "default_exact_digamma")]
)
def test_conditions_match_vba_which_stopped_early(case, name, block):
    blocks, (first, second) = case(name)
    expected = blocks[block]
    result = sg.compare({"a": first, "b": second.iloc[::-1, ::-1]}, prior_count=0.5)
    close(result.models["count"], expected["counts"], 0.02)
    close(result.families["count"], expected["family_counts"], 0.02)
    close(result.xp_same, expected["xp_same_quadrature"], 1e-3)
    close(result.pxp_same, (1 - result.bor) * result.xp_same + result.bor / 2, 1e-12)
    square = np.reshape(expected["frequencies"], (first.shape[1], -1))
    close(result.conditions, [square.sum(axis=1), square.sum(axis=0)], 1e-3)


def certain(followed, names="abc"):
    return pd.DataFrame(50.0 * np.eye(len(names))[followed], columns=list(names))


def test_conditions_count_a_change_within_a_family_as_none():
    conditions = {"before": certain([0] * 20), "after": certain([1] * 20)}
    assert sg.compare(conditions).pxp_same < 0.01
    assert sg.compare(conditions, families={"x": ["a", "b"], "y": ["c"]}).pxp_same > 0.99


def test_crossed_conditions_have_a_test_for_each_factor():
    conditions = {
        (drug, day): certain([int(drug == "on")] * 20, "ab")
        for drug in ("on", "off")
        for day in (1, 2)
    }
    drug, day = sg.compare(conditions).factors["pxp_same"]
    assert drug < 0.01
    assert day > 0.99


def test_stays_right_at_5000_subjects():
    result = sg.compare(certain(np.repeat([0, 1], [2530, 2470]), "ab") - 60_000)
    close(result.models["count"], [2531, 2471], 1e-6)
    close(result.models["xp"]["a"], stats.beta(2531, 2471).sf(0.5), 1e-9)
    odds = 5000 * np.log(0.5) - special.betaln(2531, 2471)
    close(result.bor, special.expit(odds), 1e-6)


def test_exceedance_of_several_models_matches_sampling():
    counts = np.array([1700.0, 1680, 1620, 0.05])
    winners = np.random.default_rng(0).dirichlet(counts, 200_000).argmax(axis=1)
    close(exceedance(counts), np.bincount(winners, minlength=4) / 200_000, 4e-3)


@given(
    arrays(float, (6, 3), elements=st.floats(-2000, 0), unique=True),
    st.sampled_from([1e-4, 0.3, 1.0, 20.0]),
)
def test_probabilities_sum_to_one_and_ignore_each_subjects_offset(values, prior_count):
    result = sg.compare(pd.DataFrame(values), prior_count=prior_count)
    moved = sg.compare(pd.DataFrame(values + 8 * np.arange(6)[:, None]), prior_count=prior_count)
    close(result.models[["frequency", "xp", "pxp"]].sum(), 1, 1e-9)
    close(result.subjects.sum(axis=1), 1, 1e-9)
    close(moved.bor, result.bor)


EVIDENCE = certain([0, 1, 2, 0])


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        (EVIDENCE, {"prior_count": 0}, "positive"),
        (EVIDENCE.replace(50.0, np.nan), {}, "a for subject 0"),
        (EVIDENCE, {"families": {"x": ["a"], "y": ["b"]}}, "c is in no family"),
        (EVIDENCE, {"families": {"x": ["a", "b"], "y": ["b", "c"]}}, "b is listed in 'x'"),
        (EVIDENCE, {"families": {"x": ["a", "b", "c"], "y": []}}, "empty"),
        (EVIDENCE, {"families": {"x": ["a", "b"], "y": ["d"]}}, "Choose from: a, b, c"),
        (EVIDENCE, {"groups": {0: "x", 1: "y"}}, "no value for subject 2"),
        (EVIDENCE, {"groups": ["x"] * 4}, "one group"),
        (EVIDENCE, {"groups": "age"}, "no trials"),
        (as_fits(EVIDENCE), {"groups": "age"}, "Unknown column 'age'"),
        (as_fits(EVIDENCE), {"groups": "agent"}, "changes within subject 0"),
        ([as_fits(EVIDENCE[["a"]]), as_fits(EVIDENCE[["b"]], "map")], {}, "different methods"),
        ({1: as_fits(EVIDENCE), 2: as_fits(EVIDENCE, "map")}, {}, "different methods"),
        ({1: EVIDENCE, 2: EVIDENCE[:3]}, {}, "subject 3 is in only one"),
        ({1: EVIDENCE}, {}, "two of them"),
        (dict.fromkeys(range(9), EVIDENCE), {}, "past the limit"),
        ({}, {}, "takes fits"),
    ],
)
def test_refuses(given, options, message):
    with pytest.raises(sg.ShapegymError, match=message):
        sg.compare(given, **options)
