"""Mazes."""

from shapegym.core.task import Task
from shapegym.tasks.mazes.grid import GridMaze
from shapegym.tasks.mazes.latent import LatentLearning
from shapegym.tasks.mazes.shapes import ShapetaskMaze

TASKS: dict[str, type[Task]] = {
    "ShapetaskMaze": ShapetaskMaze,
    "GridMaze": GridMaze,
    "LatentLearning": LatentLearning,
}
