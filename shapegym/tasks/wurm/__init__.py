"""The tasks of Wurm (2020), and the two-step task that one of them derives from."""

from shapegym.core.task import Task
from shapegym.tasks.wurm.credit_assignment import CreditAssignment
from shapegym.tasks.wurm.learnability import Learnability
from shapegym.tasks.wurm.predictability import Predictability
from shapegym.tasks.wurm.two_step import TwoStep

TASKS: dict[str, type[Task]] = {
    "Learnability": Learnability,
    "Predictability": Predictability,
    "TwoStep": TwoStep,
    "CreditAssignment": CreditAssignment,
}
