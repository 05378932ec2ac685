"""Connect any agent to any environment, and record the trials."""

import copy
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd

from shapegym.core.arguments import whole_number
from shapegym.core.columns import Columns, joined
from shapegym.core.errors import ShapegymError
from shapegym.core.maths import Array
from shapegym.core.model import AgentLike, as_model
from shapegym.core.space import Space
from shapegym.core.streams import settle_seed, spawn, uniforms
from shapegym.core.task import Task
from shapegym.data.cells import to_column
from shapegym.data.check import MAX_ROWS
from shapegym.data.params import parameter_rows
from shapegym.data.provenance import describe_model, describe_task
from shapegym.data.schema import MARK, schema
from shapegym.engine.instance import build_agent, bytes_in
from shapegym.engine.parallel import parallel_map
from shapegym.engine.simulation import Keys, Simulator, playing_space
from shapegym.envs.loop import GymLoop
from shapegym.envs.single import TaskEnv
from shapegym.tasks.foreign import ForeignTask
from shapegym.tasks.resolve import TaskLike, resolve

SMALL_JOB = 10_000  # trials
SMALL_WORK = 50_000_000  # trials × bytes, as an agent with large tables takes long over each
PART_ROWS = 500_000


def run(
    task: TaskLike,
    agent: AgentLike,
    *,
    subjects: int = 1,
    params: Mapping[str, Any] | pd.DataFrame | None = None,
    seed: int | None = None,
    episodes: int | None = None,
    workers: int | None = None,
) -> pd.DataFrame:
    """Let simulated subjects play a task, and return their trial table.

    Args:
        subjects: how many. A DataFrame of `params` says so itself.
        params: a dict, or a DataFrame with a row for each subject. What it leaves out is drawn
            from the priors. The values used are the columns `true_alpha` and so on.
        seed: one seed gives one table, on any number of workers.
        episodes: for an episodic environment, how many each subject plays. By default 100 in a
            foreign one, and a whole session in ours.
        workers: how many cores to use; all by default.
    """
    (task, env), model, seed = resolve(task), as_model(agent), settle_seed(seed)
    space = playing_space(model, task)
    subjects = whole_number("subjects", subjects, most=MAX_ROWS)
    if episodes is not None:
        episodes = whole_number("episodes", episodes, most=MAX_ROWS)
        if not task.episodic:
            raise ShapegymError(f"{task.name} has no episodes. Give it `trials` or `blocks`.")
    names, given = _subjects_and_params(params, subjects, space)
    most_rows = len(names) * task.trials * task.blocks
    if not isinstance(task, ForeignTask) and most_rows > MAX_ROWS:
        raise ShapegymError(
            f"{len(names):,} subjects would play {most_rows:,} trials, past the limit of "
            f"{MAX_ROWS:,} for one table. Run fewer at a time."
        )
    values = draw_parameters(space, given, len(names), seed)
    keys = Keys.of(seed, np.arange(len(names)))
    columns, lengths = play(space, task, env, values, keys, episodes=episodes, workers=workers)
    require_episodes(task, episodes, columns, lengths)

    fields = schema(task)
    table = {"subject": names.repeat(lengths).array}
    for name, column in columns.items():
        labels = fields[name].labels if name in fields else ()
        table[name] = to_column(column, int, labels) if labels else column
    table |= {
        f"true_{n}": np.repeat(v, lengths) for n, v in zip(space.names, values.T, strict=True)
    }
    trials = pd.DataFrame(table, copy=False)
    trials.attrs[MARK] = {"task": describe_task(task), "agent": describe_model(model), "seed": seed}
    return trials


def _subjects_and_params(
    params: Mapping[str, Any] | pd.DataFrame | None, subjects: int, space: Space
) -> tuple[pd.Index, Mapping[str, Any]]:
    if not isinstance(params, pd.DataFrame):
        if not isinstance(params, Mapping | None):
            raise ShapegymError(f"`params` must be a dict or a DataFrame, not {params!r}.")
        return pd.RangeIndex(subjects), params or {}
    params = parameter_rows(params, space)
    if subjects not in (1, len(params)) or not len(params):
        raise ShapegymError(f"`params` has {len(params)} rows, but `subjects` is {subjects}.")
    names = params["subject"] if "subject" in params else np.arange(len(params))
    return pd.Index(names), {name: params[name] for name in params if name != "subject"}


def draw_parameters(space: Space, given: Mapping[str, Any], n_subjects: int, seed: int) -> Array:
    """Subjects × parameters. A draw depends only on the seed, the subject and the name."""
    subjects = np.arange(n_subjects)
    shares = [uniforms(spawn(seed, f"parameter {name}", subjects)) for name in space.names]
    return space.draw_rest(space.given(given, n_subjects), np.reshape(shares, (-1, n_subjects)).T)


def play(
    space: Space,
    task: Task,
    env: gym.Env[Any, Any] | None,
    values: Array,
    keys: Keys,
    *,
    episodes: int | None = None,
    workers: int | None = None,
) -> tuple[Columns, Array]:
    """All subjects' columns and each one's number of rows, by whichever way is quicker."""
    if isinstance(task, ForeignTask):
        episodes = episodes or task.default_episodes
    rows = len(values) * task.trials * task.blocks
    if env is None and episodes is None and not is_small(rows, space, task):
        return _play_compiled(space, task, values, keys, workers)
    env = env or TaskEnv(copy.deepcopy(task))
    return _play_in_python(GymLoop(space, task, env, episodes), values, keys)


def is_small(rows: int, space: Space, task: Task) -> bool:
    """Whether Python plays so many trials in less time than numba takes to load."""
    return rows <= SMALL_JOB and rows * bytes_in(build_agent(space, task)) <= SMALL_WORK


def require_episodes(task: Task, episodes: int | None, columns: Columns, lengths: Array) -> None:
    """Refuse sessions that ended before they had the episodes that were asked for."""
    if episodes is None:
        return
    fewest = columns["episode"][lengths.cumsum() - 1].min() + 1
    if fewest < episodes:
        raise ShapegymError(
            f"A session of {task.name} ended after {fewest:,} of the {episodes:,} `episodes`: it "
            f"has at most {task.trials:,} steps. Make it longer, with `trials` if the task has "
            "that option, or leave `episodes` out."
        )


def _play_in_python(loop: GymLoop, values: Array, keys: Keys) -> tuple[Columns, Array]:
    def play_one(subject: int) -> Columns:
        rows = loop.play(values[subject], keys, subject)
        return {n: np.array([row[n] for row in rows], dtype) for n, dtype in loop.columns.items()}

    played = list(parallel_map(play_one, range(len(values)), 1, "Playing"))
    return joined(played), np.array([len(each["trial"]) for each in played])


def _play_compiled(
    space: Space, task: Task, values: Array, keys: Keys, workers: int | None
) -> tuple[Columns, Array]:
    model = Simulator(space, task)
    columns = model.allocate(len(values))
    size = max(1, PART_ROWS // model.most_rows)

    def play_part(first: int) -> Array:
        part = slice(first, first + size)
        return Simulator(space, task)(values[part], Keys(*(k[part] for k in keys)), columns, first)

    lengths = np.concatenate(
        [*parallel_map(play_part, range(0, len(values), size), workers, "Playing")]
    )
    if (lengths < model.most_rows).any():
        filled = (np.arange(model.most_rows) < lengths[:, None]).ravel()
        columns = {name: column[filled] for name, column in columns.items()}
    return columns, lengths
