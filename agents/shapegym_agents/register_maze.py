"""Registration."""

from typing import Any

from shapegym_agents.successor import SuccessorTD

AGENTS: dict[str, Any] = {"srtd": SuccessorTD}
