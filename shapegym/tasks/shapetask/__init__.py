"""Shapetask: its dynamics, and the checks and scores of its recorded trials."""

from shapegym.tasks.shapetask.task import Shapetask

__all__ = ["Shapetask"]
