"""Registration."""

from typing import Any

from shapegym_agents.successor import SuccessorTD
from shapegym_agents.successor_model import SuccessorModel
from shapegym_agents.successor_replay import SuccessorReplay
from shapegym_agents.temporal_difference import ActorCritic, Sarsa

AGENTS: dict[str, Any] = {
    "srtd": SuccessorTD,
    "sr-mb": SuccessorModel,
    "sr-dyna": SuccessorReplay,
    "sarsa": Sarsa,
    "actor-critic": ActorCritic,
}
