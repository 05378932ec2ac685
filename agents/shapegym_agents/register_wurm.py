"""Registration."""

from typing import Any

AGENTS: dict[str, Any] = {}
