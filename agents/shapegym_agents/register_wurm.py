"""Registration."""

from typing import Any

from shapegym_agents.counterfactual import CounterfactualQLearning
from shapegym_agents.credit import JointAction, SurpriseMinimization
from shapegym_agents.hybrid import Hybrid

AGENTS: dict[str, Any] = {
    "counterfactual-ql": CounterfactualQLearning,
    "hybrid": Hybrid,
    "surprise-minimization": SurpriseMinimization,
    "joint-action": JointAction,
}
