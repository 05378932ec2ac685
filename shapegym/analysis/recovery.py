"""Model and parameter recovery: can a design tell what generated its data?"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from shapegym.core.model import AgentLike, as_models
from shapegym.core.result import Result
from shapegym.core.streams import settle_seed, spawn
from shapegym.envs.run import run
from shapegym.inference.fit import find_method, fit
from shapegym.inference.fits import Fits
from shapegym.tasks.resolve import TaskLike


@dataclass(eq=False)
class Recovery(Result):
    """How well simulated subjects' agents and parameters were found again.

    Attributes:
        confusion: of the subjects simulated from each agent (rows), the share that each agent
            (columns) fits best.
        inverse: of the subjects whom each agent fits best (columns), the share that each agent
            (rows) simulated.
        parameters: each subject's `true` and `fitted` value of each parameter of its own agent.
        fits: all the fits. Their table has the generating agent in the column `simulated`.
    """

    confusion: pd.DataFrame
    inverse: pd.DataFrame
    parameters: pd.DataFrame
    fits: Fits

    @property
    def correlations(self) -> pd.DataFrame:
        """For each parameter: Pearson's `r`, its square, and the mean and RMS of fitted − true."""

        def summarise(rows: pd.DataFrame) -> pd.Series:
            with np.errstate(invalid="ignore", divide="ignore"):
                r, error = rows["true"].corr(rows["fitted"]), rows["fitted"] - rows["true"]
            rmse = np.sqrt((error**2).mean())
            return pd.Series({"r": r, "r_squared": r**2, "bias": error.mean(), "rmse": rmse})

        groups = self.parameters.groupby(["agent", "parameter"], sort=False)
        return groups[["true", "fitted"]].apply(summarise)

    def __repr__(self) -> str:
        digits = "{:.2f}".format
        return (
            f"Share of each agent's subjects that each agent fits best\n"
            f"{self.confusion.to_string(float_format=digits)}\n\n"
            f"Parameter recovery\n{self.correlations.to_string(float_format=digits)}"
        )


def recover(
    task: TaskLike,
    agents: AgentLike | Iterable[AgentLike],
    *,
    subjects: int = 200,
    method: str = "mle",
    seed: int | None = 0,
    workers: int | None = None,
    **options: Any,
) -> Recovery:
    """Simulate `subjects` from each agent's priors, and fit every agent to all of them.

    Args:
        **options: passed on to `fit`.
    """
    models, seed = as_models(agents), settle_seed(seed)
    uses_priors = find_method(method).uses_priors
    labels = [model.label for model in models]
    played, truths = [], []
    for index, (model, key) in enumerate(
        zip(models, spawn(seed, "recovery", np.arange(len(models))), strict=True)
    ):
        trials = run(task, model, subjects=subjects, seed=int(key), workers=workers)
        trials["subject"] += index * subjects
        true = [name for name in trials if name.startswith("true_")]
        free = [name for name in true if name[5:] not in (*model.fixed, "hidden")]
        truth = trials.drop_duplicates("subject").set_index("subject")[free]
        truths.append(truth.rename(columns=lambda name: name[5:]))
        played.append(trials.drop(columns=true))
    trials = pd.concat(played, ignore_index=True)
    trials.attrs = played[0].attrs
    rivals = models if uses_priors else [replace(model, priors={}) for model in models]
    fits = fit(trials, task, rivals, method=method, seed=seed, workers=workers, **options)
    table = fits.table
    table.insert(1, "simulated", np.array(labels)[table["subject"] // subjects])

    # Agents that fit a subject equally well share it, so that their order does not matter.
    chances = table["probability"].to_numpy().reshape(len(models), subjects, len(models))
    wins = chances >= chances.max(axis=2, keepdims=True) - 1e-9
    counts = pd.DataFrame(
        (wins / wins.sum(axis=2, keepdims=True)).sum(axis=1),
        pd.Index(labels, name="simulated"),
        pd.Index(labels, name="fitted"),
    )
    parameters = [
        _side_by_side(truth, table[table["agent"] == label].set_index("subject"), label)
        for label, truth in zip(labels, truths, strict=True)
    ]
    parameters_table = pd.concat(parameters, ignore_index=True)
    return Recovery(counts / subjects, counts / counts.sum(), parameters_table, fits)


def _side_by_side(truth: pd.DataFrame, fitted: pd.DataFrame, label: str) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "agent": label,
            "subject": np.tile(truth.index, truth.shape[1]),
            "parameter": np.repeat(truth.columns, len(truth)),
            "true": truth.to_numpy(float).ravel("F"),
            "fitted": fitted.loc[truth.index, truth.columns].to_numpy(float).ravel("F"),
        }
    )
