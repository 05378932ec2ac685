"""Build the working agent and task that a kernel is given."""

import copy
import functools
import math
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from shapegym.core.agent import Agent, Latent, Table
from shapegym.core.errors import Unsuited
from shapegym.core.maths import compiled_as
from shapegym.core.parameters import Parameter, Simplex, declared
from shapegym.core.space import Space
from shapegym.core.task import Task
from shapegym.engine.slips import check_class, parameters_unset
from shapegym.engine.unseeded import check_agent_draws, check_task_draws

MAX_TABLE_CELLS = 100_000_000  # in all of one agent's tables: 800 MB


def build_agent(space: Space, task: Task) -> Any:
    """An instance of a subclass that holds the options, and what `setup` found, as constants."""
    model = space.model
    check_class(model)
    check_agent_draws(model.agent)
    present = model.parameters()
    absent = {n: p for n, p in declared(model.agent, Parameter).items() if n not in present}
    constants = {
        **model.all_options(),
        **{name: float(parameter.otherwise) for name, parameter in absent.items()},
        "view": model.view_name(task),
        "n_states": model.view_in(task).size,
        "n_actions": task.n_actions,
        "n_stimuli": task.n_stimuli,
        "neutral": float(task.neutral),
        "_greedy": model.all_options()["choice"] == "epsilon-greedy",
        "_masked": type(task).available is not Task.available,
        "_split": len(space.slots) > 1,
        "_fixed_shapes": True,
        "_use": _parameter_setter(present, task.n_actions),
        "_fill": _table_filler(model.agent),
    }
    cls: Any = type(model.agent.__name__, (model.agent,), constants)
    agent = cls()
    vars(agent).update(_changeable_in(model.agent) | vars(agent))
    try:
        with parameters_unset(cls, present):
            agent.setup(task)
    except Unsuited as need:
        raise Unsuited(f"{model.label} cannot play {task.name}: it needs {need}.") from None
    cls.n_hidden = vars(agent).pop("n_hidden", cls.n_hidden)
    _add_state(agent, space)
    # Attributes that an agent first sets at its start must exist before it can be packed.
    started = copy.deepcopy(agent)
    started.start()
    started.start_block()
    vars(agent).update({n: v for n, v in vars(started).items() if n not in vars(agent)})
    return agent


def _changeable_in(cls: type) -> dict[str, Any]:
    """Copies of a class's lists and arrays, or one subject's learning would reach the next."""
    members = {name: getattr(cls, name) for name in dir(cls) if not name.startswith("__")}
    kinds = (list, dict, set, deque, np.ndarray)
    return {name: copy.deepcopy(each) for name, each in members.items() if isinstance(each, kinds)}


def build_task(task: Task, methods: Mapping[str, Callable[..., Any]]) -> Any:
    """A copy that has further methods, and the attributes that it first sets when it begins."""
    check_task_draws(type(task))
    built = copy.deepcopy(task)
    built.__class__ = type(type(task).__name__, (type(task),), dict(methods))
    built._seed(0)
    built._begin()
    return built


def bytes_in(instance: object) -> int:
    return sum(getattr(value, "nbytes", 8) for value in vars(instance).values())


def size_of(agent: Agent, size: int | str) -> int:
    if isinstance(size, str):
        return int(
            getattr(agent, f"n_{size}" if size in ("states", "actions", "stimuli") else size)
        )
    return size


def _add_state(agent: Any, space: Space) -> None:
    cls = space.model.agent
    tables = declared(cls, Table)
    shapes = {name: [size_of(agent, s) for s in table.shape] for name, table in tables.items()}
    cells = sum(math.prod(shape) for shape in shapes.values())
    if cells > MAX_TABLE_CELLS:
        raise Unsuited(
            f"{space.model.label} needs a task with fewer states: its tables would hold "
            f"{cells:,} numbers, past the limit of {MAX_TABLE_CELLS:,}."
        )
    for name, table in tables.items():
        start = getattr(agent, table.start) if isinstance(table.start, str) else table.start
        start = 0 if isinstance(start, Parameter) else start  # `_fill` gives it its value
        setattr(agent, name, np.full(shapes[name], start, table.dtype))
    for name, latent in declared(cls, Latent).items():
        setattr(agent, name, 0.0 if latent.size is None else np.zeros(size_of(agent, latent.size)))
    for name, parameter in space.model.parameters().items():
        even = np.full(agent.n_actions, 1 / agent.n_actions)
        middle = (parameter.low + parameter.high) / 2
        setattr(agent, name, even if isinstance(parameter, Simplex) else middle)
    agent._values = np.zeros(space.slots.shape)
    agent._preferences = np.zeros(agent.n_actions)
    agent._hidden_preferences = np.zeros(agent.n_hidden)
    agent._level = agent.hidden = 0
    agent._seed(0)


def generate(arguments: str, lines: list[str]) -> Callable[..., Any]:
    """A method from its lines. Naming each attribute outright is what lets numba compile it."""
    return _define("\n    ".join([f"def generated(self, {arguments}):", *lines, "return"]))


@functools.lru_cache(maxsize=256)
def _define(source: str) -> Callable[..., Any]:
    namespace: dict[str, Any] = {"__name__": __name__}
    exec(source, namespace)
    return compiled_as(boundscheck=False)(namespace["generated"])


def _table_filler(cls: type[Agent]) -> Callable[..., Any]:
    """`_fill()`, which sets the tables that start at a parameter's value."""
    tables, parameters = declared(cls, Table), declared(cls, Parameter)
    starts = {name: table.start for name, table in tables.items() if str(table.start) in parameters}
    return generate("", [f"self.{name}.fill(self.{start})" for name, start in starts.items()])


def _parameter_setter(parameters: dict[str, Parameter], n_actions: int) -> Callable[..., Any]:
    """`_use(level)`, which gives the parameters their values at one level."""
    lines, slot = ["self._level = level"], 0
    for name, parameter in parameters.items():
        if not isinstance(parameter, Simplex):
            lines.append(f"self.{name} = self._values[level, {slot}]")
            slot += 1
            continue
        lines += [
            "left = 1.0",
            f"for action in range({n_actions - 1}):",
            f"    self.{name}[action] = self._values[level, {slot} + action]",
            f"    left -= self.{name}[action]",
            f"self.{name}[{n_actions - 1}] = max(left, 0.0)",
        ]
        slot += n_actions - 1
    return generate("level", lines)
