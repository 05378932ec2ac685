"""Compiled agents do what their Python says, and the cache never serves old code."""

import json
import math
import os
import shutil
import subprocess
import sys
import textwrap
import warnings
from pathlib import Path

import numpy as np
import pytest

import shapegym as sg

PARAMS = {"alpha": 0.3, "beta": 4.0}
BONUS = 0.25


@pytest.fixture(scope="module")
def trials():
    return sg.run(sg.make_task("Bandit", trials=40, blocks=2), "ql2", subjects=2, seed=0)


class Learner(sg.Agent):
    alpha = sg.Rate()
    beta = sg.InverseTemperature()
    q = sg.Table("actions", start=0.5)

    def prefer(self, state, action):
        return self.beta * self.q[action]

    def learn(self, step):
        self.q[step.action] += self.alpha * (step.reward - self.q[step.action])


def bonus(repeated):
    return BONUS if repeated else 0.0


class Busy(Learner):
    """Uses most of what a modeller would try."""

    decay = sg.Option("slow", "fast")
    KEEP = (0.99, 0.8)

    def setup(self, task):
        self.counts = np.zeros(task.n_actions, int)

    def start(self):
        self.last = -1

    def prefer(self, state, action):
        explore = 1 / math.sqrt(1 + self.counts[action])
        return super().prefer(state, action) + bonus(action == self.last) + explore

    def learn(self, step):
        Learner.learn(self, step)
        self.q *= self.KEEP[0] if self.decay == "slow" else self.KEEP[1]
        self.counts[step.action] += 1
        self.last = step.action


def by_hand(trials, keep, repeat_bonus):
    totals = {}
    for (subject, _), block in trials.groupby(["subject", "block"]):
        q, counts, last = np.full(2, 0.5), np.zeros(2), -1
        for action, reward in zip(block["action"], block["reward"], strict=True):
            odds = np.exp(4 * q + repeat_bonus * (np.arange(2) == last) + 1 / np.sqrt(1 + counts))
            totals[subject] = totals.get(subject, 0) + np.log(odds[action] / odds.sum())
            q[action] += 0.3 * (reward - q[action])
            q, last = q * keep, action
            counts[action] += 1
    return list(totals.values())


def test_helpers_options_and_constants_compile_and_follow_edits(trials, monkeypatch):
    fast = sg.make_agent(Busy, decay="fast")
    np.testing.assert_allclose(
        sg.loglik(trials, "Bandit", fast, PARAMS), by_hand(trials, 0.8, 0.25)
    )
    monkeypatch.setitem(globals(), "BONUS", 1.5)
    np.testing.assert_allclose(sg.loglik(trials, "Bandit", fast, PARAMS), by_hand(trials, 0.8, 1.5))


def test_the_same_class_runs_as_python(trials, plain_python):
    np.testing.assert_allclose(
        sg.loglik(trials, "Bandit", Busy, PARAMS), by_hand(trials, 0.99, 0.25)
    )


class WithDictionary(Learner):
    def setup(self, task):
        self.values = {}

    def prefer(self, state, action):
        return self.beta * self.values.get(action, 0.5)

    def learn(self, step):
        old = self.values.get(step.action, 0.5)
        self.values[step.action] = old + self.alpha * (step.reward - old)


class GrowsAnInteger(Learner):
    def start(self):
        self.error = 0

    def learn(self, step):
        self.error = step.reward - self.q[step.action]
        self.q[step.action] += self.alpha * self.error


class SharesAnArray(Learner):
    def learn(self, step):
        old = self.q
        self.q = np.zeros(2)
        for action in range(2):
            change = self.alpha * (step.reward - old[action])
            self.q[action] = old[action] + change * (action == step.action)


@pytest.mark.parametrize(
    ("agent", "reason"),
    [
        (WithDictionary, "self.values"),
        (GrowsAnInteger, "starts as int64"),
        (SharesAnArray, "shares its array"),
    ],
)
def test_an_agent_that_cannot_compile_still_runs_and_is_explained_once(trials, agent, reason):
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        found = [sg.loglik(trials, "Bandit", agent, PARAMS) for _ in range(2)]
    np.testing.assert_allclose(found[1], sg.loglik(trials, "Bandit", "ql2", PARAMS))
    assert [reason in str(each.message) for each in said if each.category is sg.Notice] == [True]


def test_an_agent_that_cannot_compile_is_fitted(trials):
    one = trials[(trials["subject"] == 0) & (trials["block"] == 0)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        fits = sg.fit(one, "Bandit", [WithDictionary, "ql2"]).table
    assert fits["loglik"][0] == pytest.approx(fits["loglik"][1], abs=1e-6)


def test_an_index_out_of_range_is_an_error_not_a_wrong_number(trials):
    class Slips(Learner):
        def prefer(self, state, action):
            return self.q[action + 1]

    with pytest.raises(IndexError, match="NUMBA_DISABLE_JIT"):
        sg.loglik(trials, "Bandit", Slips, PARAMS)


def test_an_agent_whose_preferences_are_not_numbers_has_no_estimates(trials, plain_python):
    class Broken(Learner):
        def prefer(self, state, action):
            return math.nan

    with pytest.warns(sg.Notice, match="Broken's `prefer` gives NaN"):
        table = sg.fit(trials[trials["trial"] < 3], "Bandit", Broken).table
    assert table[["alpha", "beta"]].isna().all(axis=None)
    assert not table["converged"].any()
    with pytest.raises(sg.ShapegymError, match="NaN"):
        sg.run("Bandit", Broken)


def test_a_notice_points_at_the_users_line(trials):
    with pytest.warns(sg.Notice, match="counts from 1") as said:
        sg.score(trials.assign(action=trials["action"] + 1), "Bandit")
    assert said[0].filename == __file__


SCRIPT = """
    import json, rules, shapegym as sg

    task = sg.make_task("Bandit", trials=30)

    class Mine(sg.Agent):
        q = sg.Table("actions")
        def prefer(self, state, action):
            return {beta} * self.q[action]
        def learn(self, step):
            self.q[step.action] = rules.update(self.q[step.action], step.reward)

    trials = sg.run(task, "ql2", params=dict(alpha=0.3, beta=2), seed=1)
    print(json.dumps([sg.loglik(trials, "Bandit", Mine, dict())[0], sg.__file__]))
"""


def run_script(folder, beta, rate, **environment):
    (folder / "script.py").write_text(textwrap.dedent(SCRIPT.format(beta=beta)))
    (folder / "rules.py").write_text(f"def update(q, r):\n    return q + {rate} * (r - q)\n")
    done = subprocess.run(
        [sys.executable, "-B", folder / "script.py"],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=True,
    )
    assert "cannot be compiled" not in done.stderr
    return *json.loads(done.stdout), "Compiling" in done.stderr


def test_a_second_process_compiles_nothing_until_the_agent_or_its_helper_is_edited(tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    first, again, new_helper, new_agent = (
        run_script(tmp_path, beta, rate, **cache)
        for beta, rate in [(2, 0.1), (2, 0.1), (2, 0.7), (3, 0.7)]
    )
    assert [each[2] for each in (first, again, new_helper, new_agent)] == [True, False, True, True]
    assert again[0] == first[0]
    assert len({first[0], new_helper[0], new_agent[0]}) == 3


def test_an_install_with_nowhere_to_write_works(tmp_path):
    """Files stand where the cache's folders would, which stops even a superuser."""
    package = shutil.copytree(
        Path(sg.__file__).parent,
        tmp_path / "shapegym",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    for blocker in (package / "engine/__pycache__", tmp_path / "home"):
        blocker.touch()
    home = str(tmp_path / "home")
    loglik, used, _ = run_script(
        tmp_path, 2, 0.1, HOME=home, XDG_CACHE_HOME=home, NUMBA_CACHE_DIR=""
    )
    assert Path(used).parent == package
    assert -30 < loglik < 0
