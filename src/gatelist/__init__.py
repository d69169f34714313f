"""One policy for which tools, skills and MCP servers each AI agent may see and use.

The names in `__all__` and the modules of `gatelist.adapters` are the public API.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gatelist.policy.decision import Decision, Step, Verdict
    from gatelist.policy.errors import ConfigError, GatelistError
    from gatelist.policy.lists import DEFAULT_TOOLS, check_required, gate
    from gatelist.policy.patterns import match_any
    from gatelist.policy.policy import Policy, resolve_tools
    from gatelist.policy.spec import AgentSpec
    from gatelist.project import Project

__version__ = "0.1.0"

__all__ = [
    "DEFAULT_TOOLS",
    "AgentSpec",
    "ConfigError",
    "Decision",
    "GatelistError",
    "Policy",
    "Project",
    "Step",
    "Verdict",
    "check_required",
    "gate",
    "match_any",
    "resolve_tools",
]

# Loaded on first use, because the hook starts a process for every tool call.
_EXPORTS = {
    "policy.decision": ("Decision", "Step", "Verdict"),
    "policy.errors": ("ConfigError", "GatelistError"),
    "policy.lists": ("DEFAULT_TOOLS", "check_required", "gate"),
    "policy.patterns": ("match_any",),
    "policy.policy": ("Policy", "resolve_tools"),
    "policy.spec": ("AgentSpec",),
    "project": ("Project",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _EXPORTS.items():
            if name in names:
                globals()[name] = getattr(import_module(f"gatelist.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module 'gatelist' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
