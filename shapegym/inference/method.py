"""The one shape that every fitting method has."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from shapegym.core.maths import Array
from shapegym.core.space import Space
from shapegym.data.steps import Steps
from shapegym.data.study import Study
from shapegym.engine.parallel import parallel_map

Job = TypeVar("Job")
Result = TypeVar("Result")
Columns = dict[str, Array]


@dataclass
class Problem:
    """What a method is given: the data, each model's parameters, and the means to share work."""

    study: Study
    spaces: list[Space]
    seed: int
    workers: int | None = None

    def map(self, work: Callable[[Job], Result], jobs: list[Job]) -> Iterator[Result]:
        return parallel_map(work, jobs, self.workers, "Fitting")

    def each_subject(
        self, estimate: Callable[[Space, Steps], Columns], most_subjects: int
    ) -> list[Columns]:
        """For each model, the columns that `estimate` gives for a few subjects at a time."""
        study, parts = self.study, self.study.parts(most_subjects)

        def work(job: tuple[Space, range]) -> Columns:
            space, steps = job[0], study.steps(*job)
            return with_counts(estimate(space, steps), space, steps)

        done = list(self.map(work, [(space, part) for space in self.spaces for part in parts]))
        by_model = [done[at : at + len(parts)] for at in range(0, len(done), len(parts))]
        return [{n: np.concatenate([p[n] for p in model]) for n in model[0]} for model in by_model]


@dataclass
class Estimates:
    """What a method returns."""

    subjects: list[Columns]  # for each model, columns with a value for each subject
    group: pd.DataFrame | None = None
    details: dict[str, Any] = field(default_factory=dict)  # in the types that JSON has
    draws: dict[str, dict[str, Array]] = field(default_factory=dict)  # by agent, then by name


class Method(NamedTuple):
    """`estimate(problem, **options)` fits; `evidence` names what its `log_evidence` is."""

    estimate: Callable[..., Estimates]
    evidence: str
    uses_priors: bool = True


def parameter_columns(space: Space, values: Array, suffix: str = "") -> Columns:
    """Subjects × parameters as named columns."""
    return {name + suffix: values[:, index] for index, name in enumerate(space.names)}


def with_counts(columns: Mapping[str, Array], space: Space, steps: Steps) -> Columns:
    """Add the counts of trials and parameters, and empty the parameters of levels never met."""
    used = space.used(steps.levels_met)
    counted = {"n_trials": steps.n_trials, "n_params": used[:, space.free_index].sum(axis=1)}
    emptied = {
        column: np.where(used[:, index], columns[column], np.nan)
        for index, name in enumerate(space.names)
        for column in (name + suffix for suffix in ("", "_se", "_sd", "_low", "_high"))
        if column in columns and (column == name or column not in space.names)
    }
    return {**counted, **columns, **emptied}
