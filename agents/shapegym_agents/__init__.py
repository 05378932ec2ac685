"""The built-in agents. They use the public interface alone, as any plugin does."""

from typing import Any

from shapegym import hookimpl, make_agent
from shapegym_agents import register_hrl, register_maze, register_wurm
from shapegym_agents.hmm import HiddenMarkov, ImpatientHiddenMarkov
from shapegym_agents.q_learning import Discounted, DualAlpha, DualUpdate, QLearning
from shapegym_agents.random_bias import RandomBias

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
        **register_hrl.AGENTS,
        **register_maze.AGENTS,
        **register_wurm.AGENTS,
    }
