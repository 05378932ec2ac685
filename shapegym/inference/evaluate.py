"""An agent on recorded trials, at parameter values that the user gives."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from shapegym.core.errors import ShapegymError
from shapegym.core.maths import Array
from shapegym.core.model import AgentLike, as_model
from shapegym.core.space import Space
from shapegym.data.check import check
from shapegym.data.params import require_values, values_for
from shapegym.data.steps import Steps
from shapegym.data.study import Study
from shapegym.engine.parallel import parallel_map
from shapegym.engine.trace import trace
from shapegym.inference.likelihoods import likelihood_for
from shapegym.tasks.resolve import TaskLike, as_task

Result = TypeVar("Result")
Params = Mapping[str, Any] | pd.DataFrame


def loglik(
    trials: pd.DataFrame, task: TaskLike, agent: AgentLike, params: Params, *, seed: int = 0
) -> pd.Series:
    """The log-likelihood of each subject's choices.

    Args:
        params: a dict, or a DataFrame with a `subject` column, such as `Fits.table`.
        seed: matters only to an agent that draws random numbers of its own.
    """

    def work(space: Space, steps: Steps, values: Array) -> Array:
        return likelihood_for(space, steps, seed).at_values(np.arange(len(steps)), values)

    study = check(trials, as_task(task))
    parts = list(_each_part(work, study, agent, params))
    return pd.Series(np.concatenate(parts), study.subjects, name="loglik")


def latents(
    trials: pd.DataFrame, task: TaskLike, agent: AgentLike, params: Params, *, seed: int = 0
) -> pd.DataFrame:
    """The trial table, with what the agent thought on each trial.

    `p_choice` is the probability of the choice made, and `p_0`, `p_1`, … of each action. Its
    tables (`q_0`, `q_1`, …) are read before the choice, and its latents (`rpe`) after learning.
    """
    study = check(trials, as_task(task))
    columns = study.onto_table(
        _each_part(
            lambda space, steps, values: (steps.recorded, trace(space, steps, values, seed)),
            study,
            agent,
            params,
        )
    )
    for name in columns:
        if name in study.table:
            raise ShapegymError(
                f"The trials have a column `{name}`, and so do the latents. Rename or drop yours."
            )
    return study.marked_table().assign(**columns)


def _each_part(
    work: Callable[[Space, Steps, Array], Result], study: Study, agent: AgentLike, params: Params
) -> Iterator[Result]:
    space = study.space(as_model(agent))
    values = values_for(params, space, study.subjects)

    def job(part: range) -> Result:
        steps = study.steps(space, part)
        used = space.used(steps.levels_met)
        return work(
            space, steps, require_values(values[part], used, space, steps.recorded.subjects)
        )

    return parallel_map(job, study.parts(), None, "Following trials")
