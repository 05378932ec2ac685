"""The built-in agents. They use the public interface alone, as any plugin does."""

from pkgutil import resolve_name
from typing import Any

from shapegym import hookimpl, make_agent

# The "state-enhanced" agents are told what a participant would have to work out.
ENHANCED = ("stimulus-position", "state")


def _load(name: str) -> Any:
    return resolve_name(f"{__name__}.{name}")


@hookimpl
def shapegym_agents() -> dict[str, Any]:
    return {
        "random-bias": _load("random_bias:RandomBias"),
        "ql2": _load("q_learning:QLearning"),
        "ql3": _load("q_learning:Discounted"),
        "seql2": make_agent(_load("q_learning:QLearning"), view=ENHANCED),
        "seql3": make_agent(_load("q_learning:Discounted"), view=ENHANCED),
        "dual-alpha": _load("q_learning:DualAlpha"),
        "dual-update": _load("q_learning:DualUpdate"),
        "hmm": _load("hmm:HiddenMarkov"),
        "hmm-delta": _load("hmm:ImpatientHiddenMarkov"),
        "hrl": _load("hrl:TaskSets"),
        "hrl-22": make_agent(_load("hrl:TaskSets"), view="last-in-bag"),
        "srtd": _load("successor:SuccessorTD"),
        "sr-mb": _load("successor_model:SuccessorModel"),
        "sr-dyna": _load("successor_replay:SuccessorReplay"),
        "sarsa": _load("temporal_difference:Sarsa"),
        "actor-critic": _load("temporal_difference:ActorCritic"),
        "counterfactual-ql": _load("counterfactual:CounterfactualQLearning"),
        "hybrid": _load("hybrid:Hybrid"),
        "surprise-minimization": _load("credit:SurpriseMinimization"),
        "joint-action": _load("credit:JointAction"),
    }
