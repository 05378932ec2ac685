"""Mazes."""

from shapegym.core.task import Task
from shapegym.tasks.mazes.grid import GridMaze
from shapegym.tasks.mazes.latent import LatentLearning

TASKS: dict[str, type[Task]] = {"GridMaze": GridMaze, "LatentLearning": LatentLearning}
