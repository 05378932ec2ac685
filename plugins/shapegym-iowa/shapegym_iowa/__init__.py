"""The Iowa gambling task and the PVL-delta model, for shapegym."""

from shapegym import Agent, Task, hookimpl
from shapegym_iowa.pvl_delta import ProspectValenceDelta
from shapegym_iowa.task import IowaGambling


@hookimpl
def shapegym_tasks() -> dict[str, type[Task]]:
    return {"IowaGambling": IowaGambling}


@hookimpl
def shapegym_agents() -> dict[str, type[Agent]]:
    return {"pvl-delta": ProspectValenceDelta}
