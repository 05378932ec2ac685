"""Registration."""

from typing import Any

from shapegym import make_agent
from shapegym_agents.hrl import TaskSets

AGENTS: dict[str, Any] = {"hrl": TaskSets, "hrl-22": make_agent(TaskSets, view="last-in-bag")}
