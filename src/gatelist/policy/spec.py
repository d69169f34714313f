"""A profile as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from gatelist.policy.schema import checked_profile


@dataclass
class AgentSpec:
    """One profile. It is checked when it is made, and again when a policy is built from it."""

    id: str = ""
    name: str = ""
    description: str = ""
    prompt: str = ""
    model: str = ""
    tools: dict[str, Any] = field(default_factory=dict)
    skills: dict[str, Any] = field(default_factory=dict)
    mcp: dict[str, Any] = field(default_factory=dict)
    agents: dict[str, Any] = field(default_factory=dict)
    plugins: dict[str, Any] = field(default_factory=dict)
    rules: list[dict[str, Any]] = field(default_factory=list)
    permission_mode: str = "default"
    extends: list[str | dict[str, Any]] = field(default_factory=list)
    hooks: dict[str, Any] = field(default_factory=dict)
    sandbox: dict[str, Any] = field(default_factory=dict)
    limits: list[dict[str, Any]] = field(default_factory=list)
    redact: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        vars(self).update(self.to_dict())

    def to_dict(self) -> dict[str, Any]:
        """A copy that JSON can hold."""
        return checked_profile(vars(self))

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        return cls(**checked_profile(data))
