"""Posterior draws, for ArviZ."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from shapegym.core.errors import ShapegymError, import_extra, unknown
from shapegym.core.maths import Array
from shapegym.core.model import as_models
from shapegym.data.check import check
from shapegym.data.schema import schema
from shapegym.inference.evaluate import latents

if TYPE_CHECKING:
    from shapegym.inference.fits import Fits

TRIAL_DRAWS = 1000  # the most that are kept when each is scored on every trial
MAX_SCORES = 100_000_000  # draws × trials
ROWS_AT_ONCE = 500_000


def to_arviz(fits: "Fits", agent: str | None = None, pointwise: str = "subject") -> Any:
    """One agent's draws, with the log-likelihood that `arviz.waic` and `arviz.loo` need.

    Args:
        pointwise: what those leave out. A "subject" is scored as a new member of the group, so
            that takes a hierarchical fit. A "trial" is scored under its subject's parameters, on
            at most 1000 of the draws.
    """
    arviz = import_extra("arviz", "bayes")
    agent = _choose(fits, agent)
    if pointwise not in ("subject", "trial"):
        raise unknown("value of `pointwise`", pointwise, ["subject", "trial"])
    posterior = dict(fits.draws[agent])
    scores = posterior.pop("log_likelihood", None)
    own = [name for name in posterior if name in fits.table]
    # Whoever trimmed the table did not trim the draws, which follow the trials.
    source = fits.table if fits.trials is None else fits.trials
    coords: dict[str, Any] = {"subject": source["subject"].unique().tolist()}
    dims = {name: ["subject"] for name in [*own, "choices"]}
    if fits.group is not None:
        coords["term"] = fits.group["term"].unique()[1:].tolist()
        dims |= {n: ["term"] for n, each in posterior.items() if n not in own and each.ndim == 3}
    if pointwise == "trial":
        thin = math.ceil(math.prod(posterior[own[0]].shape[:2]) / TRIAL_DRAWS)
        posterior = {name: each[:, ::thin] for name, each in posterior.items()}
        scores = _score_trials(fits, agent, {name: posterior[name] for name in own})
        dims["choices"] = ["answered"]
    groups = {"posterior": posterior}
    if scores is not None:
        groups["log_likelihood"] = {"choices": scores.astype(float)}
    if arviz.__version__.startswith("0."):
        return arviz.from_dict(**groups, coords=coords, dims=dims)
    return arviz.from_dict(groups, coords=coords, dims=dims)


def _choose(fits: "Fits", agent: str | None) -> str:
    drawn = [name for name, draws in fits.draws.items() if draws]
    if not drawn:
        raise ShapegymError('These fits have no draws. Fit with method="mcmc" or method="vi".')
    if agent is None and len(drawn) > 1:
        raise ShapegymError(f"Say whose draws are wanted: {', '.join(drawn)}.")
    if agent is not None and agent not in drawn:
        raise unknown("agent with draws", agent, drawn)
    return agent or drawn[0]


def _score_trials(fits: "Fits", agent: str, draws: dict[str, Array]) -> Array:
    """Chains × draws × answered trials. Each draw of each subject is followed as a subject."""
    if fits.trials is None or fits.task is None or fits.models is None:
        raise ShapegymError(
            "Scoring trials takes the fits' trials, task and agents, which these fits lack. "
            "Set `fits.trials`, `fits.task` and `fits.models`."
        )
    study = check(fits.trials, fits.task)
    model = next(each for each in as_models(fits.models) if each.label == agent)
    shape, length = next(iter(draws.values())).shape[:2], len(study.table)
    if (count := math.prod(shape)) * length > MAX_SCORES:
        raise ShapegymError(
            f"{count} draws of {length:,} trials are past the limit of {MAX_SCORES:,} scores. "
            'Use pointwise="subject", or `held_out`.'
        )
    needed = [*schema(study.task), *model.by.values()]
    table = study.marked_table()[[name for name in study.table if name in needed]]
    owner = np.repeat(np.arange(len(study)), np.diff(study.bounds))
    scores = []
    for some in np.array_split(np.arange(count), min(count, 1 + count * length // ROWS_AT_ONCE)):
        copies = table.iloc[np.tile(np.arange(length), len(some))].reset_index(drop=True)
        copies["subject"] = (np.arange(len(some))[:, None] * len(study) + owner).ravel()
        values = {n: each.reshape(count, -1)[some].ravel() for n, each in draws.items()}
        params = pd.DataFrame(values, dtype=float).rename_axis("subject").reset_index()
        chances = latents(copies, fits.task, model, params).filter(regex=r"^p_choice(_d\d+)?$")
        scores.append(np.log(chances).sum(axis=1, min_count=1).to_numpy().reshape(len(some), -1))
    every = np.concatenate(scores)
    return every[:, ~np.isnan(every[0])].reshape(*shape, -1)
