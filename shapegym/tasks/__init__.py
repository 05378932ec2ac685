"""The built-in tasks. They arrive through the same hook as a plugin's."""

from shapegym.core.plugins import hookimpl
from shapegym.core.task import Task
from shapegym.tasks.bandit import Bandit
from shapegym.tasks.mazes.grid import GridMaze
from shapegym.tasks.mazes.latent import LatentLearning
from shapegym.tasks.mazes.shapes import ShapetaskMaze
from shapegym.tasks.reversal import ReversalBandit
from shapegym.tasks.shapetask import Shapetask
from shapegym.tasks.worthy import WorthyBandit
from shapegym.tasks.wurm.credit_assignment import CreditAssignment
from shapegym.tasks.wurm.learnability import Learnability
from shapegym.tasks.wurm.predictability import Predictability
from shapegym.tasks.wurm.two_step import TwoStep


@hookimpl
def shapegym_tasks() -> dict[str, type[Task]]:
    return {
        "Bandit": Bandit,
        "ReversalBandit": ReversalBandit,
        "WorthyBandit": WorthyBandit,
        "Shapetask": Shapetask,
        "ShapetaskMaze": ShapetaskMaze,
        "GridMaze": GridMaze,
        "LatentLearning": LatentLearning,
        "Learnability": Learnability,
        "Predictability": Predictability,
        "TwoStep": TwoStep,
        "CreditAssignment": CreditAssignment,
    }
