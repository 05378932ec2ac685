"""The built-in tasks. They arrive through the same hook as a plugin's."""

from shapegym.core.plugins import hookimpl
from shapegym.core.task import Task
from shapegym.tasks import mazes, wurm
from shapegym.tasks.bandit import Bandit
from shapegym.tasks.reversal import ReversalBandit
from shapegym.tasks.shapetask import Shapetask
from shapegym.tasks.worthy import WorthyBandit


@hookimpl
def shapegym_tasks() -> dict[str, type[Task]]:
    return {
        "Bandit": Bandit,
        "ReversalBandit": ReversalBandit,
        "WorthyBandit": WorthyBandit,
        "Shapetask": Shapetask,
        **mazes.TASKS,
        **wurm.TASKS,
    }
