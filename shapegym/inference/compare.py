"""Compare models across a group of subjects."""

import math
import numbers
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from shapegym.core.errors import ShapegymError
from shapegym.core.result import Result
from shapegym.inference.evidence import EvidenceLike, gather_evidence
from shapegym.inference.random_effects import exceedance, infer_population, null_evidence, protect


@dataclass(eq=False)
class Comparison(Result):
    """Which models a population follows.

    Attributes:
        models: for each agent, its expected `frequency`, the probability `xp` that it is the most
            frequent, the same protected against chance (`pxp`), its Dirichlet `count`, the number
            of subjects whom it fits `best`, and its summed `log_evidence`.
        subjects: the probability that each subject follows each agent.
        bor: the Bayes omnibus risk, the probability that all agents are equally frequent.
        evidence: what served as log evidence.
    """

    models: pd.DataFrame
    subjects: pd.DataFrame
    bor: float
    evidence: str
    prior_count: float
    free_energy: float
    null_evidence: float

    def __repr__(self) -> str:
        shown = self.models.sort_values("frequency", ascending=False).rename_axis(None)
        return (
            f"{shown.to_string(float_format='{:.3f}'.format)}\n\n"
            f"{len(self.subjects)} subjects. Log evidence: {self.evidence}. "
            f"Prior count: {self.prior_count:g}.\n"
            f"Probability that all agents are equally frequent (BOR): {self.bor:.3g}"
        )


def compare(fits_or_log_evidence: EvidenceLike, *, prior_count: float = 1.0) -> Comparison:
    """Random-effects model selection: each subject may follow another model.

    Args:
        fits_or_log_evidence: fits, a list of fits of the same data by the same method, or a
            DataFrame of log evidences, subjects × models.
        prior_count: each model's count in the Dirichlet prior over frequencies.
    """
    if not (isinstance(prior_count, numbers.Real) and 0 < float(prior_count) < math.inf):
        raise ShapegymError(f"`prior_count` must be a positive number, not {prior_count!r}.")
    table, evidence = gather_evidence(fits_or_log_evidence)
    values, n_models = table.to_numpy(), table.shape[1]
    population = infer_population(values, np.full(n_models, float(prior_count)))
    null = null_evidence(values, np.full(n_models, 1 / n_models))
    bor, xp = float(expit(null - population.free_energy)), exceedance(population.counts)
    models = {
        "frequency": population.counts / population.counts.sum(),
        "xp": xp,
        "pxp": protect(xp, bor),
        "count": population.counts,
        "best": np.bincount(values.argmax(axis=1), minlength=n_models),
        "log_evidence": values.sum(axis=0),
    }
    subjects = pd.DataFrame(population.attributions, table.index, table.columns)
    return Comparison(
        pd.DataFrame(models, table.columns),
        subjects,
        bor,
        evidence,
        prior_count,
        population.free_energy,
        null,
    )
