"""Check that a task is a sound environment, compiles, and can read back its own trials."""

import copy
import io
import numbers
import warnings
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
from gymnasium.utils.env_checker import check_env

from shapegym.analysis.conformance.faults import must_compile, require_same
from shapegym.core.arguments import whole_number
from shapegym.core.errors import Notice, ShapegymError
from shapegym.core.maths import Array
from shapegym.core.rewards import Points, WinOrLose, reward_for
from shapegym.core.task import Task
from shapegym.data.check import check
from shapegym.data.steps import encode
from shapegym.data.study import Study
from shapegym.engine.instance import build_task, generate
from shapegym.engine.kernel import Kernel, Many
from shapegym.envs.recorder import RecordTrials
from shapegym.envs.render import MODES, render
from shapegym.envs.single import TaskEnv
from shapegym.tasks.resolve import TaskLike, resolve

STEPS = 1200  # a multiple of any likely number of decisions in a trial
# What is noted of each step, under names that no column has, with its field in recorded steps.
FIELDS = {
    "action": "action",
    "reward": "reward",
    "stimulus": "stimulus",
    "available()": "available",
    "outcomes()[0]": "outcome_0",
    "outcomes()[1]": "outcome_1",
}


def check_task(task: TaskLike, *, compiled: bool = True, seed: int = 0) -> None:
    """Raise a `ShapegymError` that says what is wrong with a task, if anything is.

    An exception in the task's own code comes through as it is.

    Args:
        compiled: also require that it compiles, and then does just what it does as Python.
    """
    task, env = resolve(task)
    if env is not None:
        raise ShapegymError(
            "check_task takes a shapegym task with no wrapper. For other environments, use "
            "gymnasium.utils.env_checker.check_env."
        )
    task = copy.deepcopy(task)
    for name in ("n_actions", "trials", "blocks", "decisions", "n_stimuli"):
        whole_number(f"{task.name}.{name}", getattr(task, name, None))
    probe = _Probe(task, compiled=False)
    seen = probe.session(seed)
    _check_ranges(task, seen)
    probe.session(seed + 1)
    require_same(
        seen,
        probe.session(seed),
        f"{task.name} gives another `{{name}}` a second time under one seed, at step {{row}}. "
        "Draw with self.random(), and have `reset` set back all that `step` changes.",
    )
    _check_environment(task)
    _check_recorded(task, _replay(task, seen, seed), seen)
    if compiled:
        probe = _Probe(task, compiled=True)
        with must_compile(probe.kernel):
            found = probe.session(seed)
        require_same(
            seen,
            found,
            f"{task.name} gives another `{{name}}` compiled than as Python, at step {{row}}. Look "
            "for a whole number that overflows, or a global that changes.",
        )


def follow(tasks: Any, seed: int, uniforms: Array, out: Array) -> int:
    """Take random available actions, note all that an agent could see, and count the steps."""
    task, row = tasks[0], 0
    task._seed(seed)
    task._begin()
    while not task.over and row < len(out):
        if task.terminated or task.truncated:
            task._next_episode()
        action = int(uniforms[row] * task.n_actions)
        for _ in range(task.n_actions):
            if not task.available() >> min(action, 63) & 1:
                action = (action + 1) % task.n_actions
        out[row, 0], out[row, 2], out[row, 3] = action, task.observe(), task.available()
        task._note_views(out, row)
        out[row, 1] = task.step(action)
        out[row, 4], out[row, 5] = task.outcomes()
        task._note_columns(out, row)
        task._move_on()
        row += 1
    return row


class _Probe:
    """Plays one copy of a task again and again, as the simulator does."""

    def __init__(self, task: Task, compiled: bool) -> None:
        views, columns = task.views(), task.columns()
        self.names = [*FIELDS, *(f"view {name}" for name in views), *columns]
        methods = {f"_view_{at}": view.index for at, view in enumerate(views.values())}
        cells = [f"out[row, {at}]" for at in range(len(FIELDS), len(self.names))]
        reads = [*(f"self.{name}()" for name in methods), *(f"self.{name}" for name in columns)]
        lines = [f"{cell} = {read}" for cell, read in zip(cells, reads, strict=True)]
        methods["_note_views"] = generate("out, row", lines[: len(views)])
        methods["_note_columns"] = generate("out, row", lines[len(views) :])
        self.kernel = Kernel(follow, Many(build_task(task, methods)), compile=compiled)

    def session(self, seed: int) -> dict[str, Array]:
        out = np.zeros((STEPS, len(self.names)))
        steps = self.kernel(seed, np.random.default_rng(seed).random(STEPS), out)
        return dict(zip(self.names, out[:steps].T, strict=True))


def _check_ranges(task: Task, seen: dict[str, Array]) -> None:
    def require(name: str, fine: Array, promise: str) -> None:
        if not fine.all():
            row = int(fine.argmin())
            raise ShapegymError(
                f"{task.name}'s `{name}` is {seen[name][row]:g} at step {row}, but {promise}."
            )

    sizes = {f"view {name}": view.size for name, view in task.views().items()}
    sizes |= {name: size for name, c in task.columns().items() if (size := c.size_in(task))}
    for name, size in ({"stimulus": task.n_stimuli} | sizes).items():
        fine = (seen[name] >= 0) & (seen[name] < size) & (seen[name] % 1 == 0)
        require(name, fine, f"its declared size allows only 0 to {size - 1}")
    reward, pays = seen["reward"], task.pays
    unpaid = np.arange(1, len(reward) + 1) % task.decisions != 0
    require("reward", np.isfinite(reward), "`step` must return a number")
    require("reward", ~unpaid | (reward == 0), "only a trial's last decision may pay")
    if isinstance(pays, WinOrLose):
        fine = np.isin(reward, pays[:2]) | (pays.draws & (reward == 0))
        require("reward", unpaid | fine, f"`pays` is {pays}. Declare `Points`, or None")
    if isinstance(pays, Points) and "points" in seen:
        points = seen["points"]
        fine = (pays.low <= points) & (points <= pays.high)
        require("points", unpaid | fine, f"`pays` is {pays}")
        fine = np.isclose(reward, reward_for(points, pays.zero, pays.unit))
        require("reward", unpaid | fine, "it must be reward_for(points, pays.zero, pays.unit)")


def _check_environment(task: Task) -> None:
    env = TaskEnv(copy.deepcopy(task))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            check_env(env, skip_render_check=True)
        except (AssertionError, Warning) as fault:
            raise ShapegymError(f"{task.name} fails Gymnasium's check_env: {fault}") from fault


def _replay(task: Task, seen: dict[str, Array], seed: int) -> pd.DataFrame:
    """The same session through Gymnasium, pickled half-way and drawn now and then, as a table."""
    env: Any = RecordTrials(TaskEnv(copy.deepcopy(task)))
    env.reset(seed=seed)
    last = len(seen["action"]) - 1
    for row, action in enumerate(seen["action"].astype(int)):
        observation, reward, terminated, truncated, _ = env.step(action)
        plain = isinstance(terminated, bool) and isinstance(truncated, bool)
        if not (plain and isinstance(observation, numbers.Integral) and isinstance(reward, float)):
            raise ShapegymError(
                f"{task.name}'s step {row} gave {(observation, reward, terminated, truncated)}. "
                "The stimulus must be an int, the reward a float, and the two endings bools."
            )
        if row in (0, last):
            for mode in MODES:
                render(env.unwrapped.task.scene(), mode)
        if row == last // 2:
            env = cloudpickle.loads(cloudpickle.dumps(env))
        if (terminated or truncated) and row < last:
            env.reset()
    return env.trials()


def _check_recorded(task: Task, trials: pd.DataFrame, seen: dict[str, Array]) -> None:
    """Saved to a file and read again, the trials must show agents what playing did."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Notice)
            study = check(pd.read_csv(io.StringIO(trials.to_csv(index=False))), task)
    except ShapegymError as error:
        raise ShapegymError(f"{task.name} refuses its own trials: {error}") from error
    recorded = study.recorded(range(1))
    for name, view in task.views().items():
        try:
            steps = encode(recorded, view, np.zeros(len(recorded)), 1, np.arange(1)).rows
        except (TypeError, ValueError) as error:
            raise ShapegymError(
                f"{task.name}'s view {name!r} fails on recorded trials. There it is handed whole "
                f"columns, so it must be arithmetic with no `if` or `int` on them: {error}"
            ) from error
        require_same(
            {noted: steps[field] for noted, field in (FIELDS | {f"view {name}": "state"}).items()},
            seen,
            f"{task.name}'s `{{name}}` at step {{row}} is not the same on recorded trials as in "
            "play. It may read only columns, and only those that `step` leaves as they were.",
        )
    _check_scores(study)


def _check_scores(study: Study) -> None:
    task, recorded = study.task, study.recorded(range(1))
    for name, values in task.scores(recorded).items():
        if np.shape(values) != (1,):
            raise ShapegymError(f"{task.name}'s score `{name}` must have a value for each subject.")
    if task.summaries(recorded).shape[:-1] != (1,):
        raise ShapegymError(f"{task.name}'s `summaries` must be an array of subjects × statistics.")
