"""The slips that are made in writing an agent, each refused with its remedy."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

from shapegym.core.agent import Agent, Table
from shapegym.core.errors import ShapegymError
from shapegym.core.model import Model
from shapegym.core.parameters import Declaration, declared

RESERVED = {*dir(Agent), *Agent.__annotations__} - set(declared(Agent, Declaration))


def check_class(model: Model) -> None:
    cls = model.agent
    if cls.prefer is Agent.prefer:
        raise ShapegymError(f"{model.label} needs a `prefer` method.")
    for name in RESERVED.intersection(declared(cls, Declaration)) - {"n_hidden"}:
        raise ShapegymError(f"Every agent has a `{name}` already. Rename {model.label}'s own.")
    changers = ("learn", "prepare", "start", "start_block", "miss")
    if declared(cls, Table) and all(getattr(cls, n) is getattr(Agent, n) for n in changers):
        raise ShapegymError(
            f"{model.label} has tables, but nothing changes them. It needs `learn(self, step)`."
        )


@contextlib.contextmanager
def parameters_unset(cls: type, names: Iterable[str]) -> Iterator[None]:
    """Within this, reading a parameter of the class is an error."""

    def refuse(_: Any) -> None:
        raise ShapegymError(
            f"{cls.__name__} reads a parameter in `setup`, where it has no value. Use `start`."
        )

    for name in names:
        setattr(cls, name, property(refuse))
    yield
    for name in names:
        delattr(cls, name)
