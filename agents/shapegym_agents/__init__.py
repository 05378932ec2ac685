"""The built-in agents. They use the public interface alone, as any plugin does."""

from typing import Any

from shapegym import hookimpl, make_agent
from shapegym_agents.counterfactual import CounterfactualQLearning
from shapegym_agents.credit import JointAction, SurpriseMinimization
from shapegym_agents.hmm import HiddenMarkov, ImpatientHiddenMarkov
from shapegym_agents.hrl import TaskSets
from shapegym_agents.hybrid import Hybrid
from shapegym_agents.q_learning import Discounted, DualAlpha, DualUpdate, QLearning
from shapegym_agents.random_bias import RandomBias
from shapegym_agents.successor import SuccessorTD
from shapegym_agents.successor_model import SuccessorModel
from shapegym_agents.successor_replay import SuccessorReplay
from shapegym_agents.temporal_difference import ActorCritic, Sarsa

# The "state-enhanced" agents are told what a participant would have to work out.
ENHANCED = ("stimulus-position", "state")


@hookimpl
def shapegym_agents() -> dict[str, Any]:
    return {
        "random-bias": RandomBias,
        "ql2": QLearning,
        "ql3": Discounted,
        "seql2": make_agent(QLearning, view=ENHANCED),
        "seql3": make_agent(Discounted, view=ENHANCED),
        "dual-alpha": DualAlpha,
        "dual-update": DualUpdate,
        "hmm": HiddenMarkov,
        "hmm-delta": ImpatientHiddenMarkov,
        "hrl": TaskSets,
        "hrl-22": make_agent(TaskSets, view="last-in-bag"),
        "srtd": SuccessorTD,
        "sr-mb": SuccessorModel,
        "sr-dyna": SuccessorReplay,
        "sarsa": Sarsa,
        "actor-critic": ActorCritic,
        "counterfactual-ql": CounterfactualQLearning,
        "hybrid": Hybrid,
        "surprise-minimization": SurpriseMinimization,
        "joint-action": JointAction,
    }
