"""The built-in tasks. They arrive through the same hook as a plugin's."""

from pkgutil import resolve_name
from typing import Any

from shapegym.core.plugins import hookimpl
from shapegym.core.task import Task


def _load(name: str) -> Any:
    return resolve_name(f"{__name__}.{name}")


@hookimpl
def shapegym_tasks() -> dict[str, type[Task]]:
    return {
        "Bandit": _load("bandits.bandit:Bandit"),
        "ReversalBandit": _load("bandits.reversal:ReversalBandit"),
        "WorthyBandit": _load("bandits.worthy:WorthyBandit"),
        "Shapetask": _load("shapetask:Shapetask"),
        "ShapetaskMaze": _load("mazes.shapes:ShapetaskMaze"),
        "GridMaze": _load("mazes.grid:GridMaze"),
        "LatentLearning": _load("mazes.latent:LatentLearning"),
        "Learnability": _load("wurm.learnability:Learnability"),
        "Predictability": _load("wurm.predictability:Predictability"),
        "TwoStep": _load("wurm.two_step:TwoStep"),
        "CreditAssignment": _load("wurm.credit_assignment:CreditAssignment"),
    }
