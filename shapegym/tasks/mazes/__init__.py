"""Mazes."""

from shapegym.core.task import Task

TASKS: dict[str, type[Task]] = {}
