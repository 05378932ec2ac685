"""Plain descriptions of tasks and models, from which a result can be repeated."""

from collections.abc import Mapping
from dataclasses import asdict, is_dataclass
from typing import Any

import numpy as np

from shapegym.core.model import Model
from shapegym.core.task import Task


def plain(value: Any) -> Any:
    """A value in the types that JSON has."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    return value if isinstance(value, bool | int | float | str | None) else repr(value)


def describe_task(task: Task) -> dict[str, Any]:
    return {"name": task.name, "options": plain(task.arguments)}


def describe_prior(prior: Any) -> dict[str, Any]:
    if hasattr(prior, "dist"):
        return plain({"distribution": prior.dist.name, "args": prior.args, **prior.kwds})
    fields = asdict(prior) if is_dataclass(prior) and not isinstance(prior, type) else {}
    return plain({"distribution": type(prior).__name__, **fields})


def describe_model(model: Model) -> dict[str, Any]:
    return {
        "name": model.name or f"{model.agent.__module__}:{model.agent.__qualname__}",
        "label": model.label,
        "priors": {name: describe_prior(prior) for name, prior in model.priors.items()},
        **{key: plain(getattr(model, key)) for key in ("fixed", "bounds", "by", "view", "options")},
    }
