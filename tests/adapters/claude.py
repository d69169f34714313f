"""Runs the SDK's own Claude Code with an empty home, a clean environment and the scripted model."""

import os
import tempfile
from contextlib import contextmanager
from unittest.mock import patch

import pytest

# What Claude Code itself would ask about, so that only the gate is left to refuse.
PERMITTED = ["Read", "Write", "Bash", "Skill", "Agent", "mcp__shop"]


async def run_claude(model, agent, *, prompt="go", settings=None, **options):
    sdk = pytest.importorskip("claude_agent_sdk")
    from gatelist.adapters.claude_agent_sdk import gated

    options = sdk.ClaudeAgentOptions(
        allowed_tools=PERMITTED, permission_mode="default", setting_sources=["project"], **options
    )
    options = await gated(options, agent, **(settings or {}))
    with alone(model):
        return [message async for message in sdk.query(prompt=prompt, options=options)]


@contextmanager
def alone(model):
    """The SDK hands on the whole of this process's environment."""
    with tempfile.TemporaryDirectory() as home:
        environment = {
            "HOME": home,
            "PATH": os.defpath,
            "GATELIST_STATE_DIR": os.environ["GATELIST_STATE_DIR"],
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
            "ENABLE_TOOL_SEARCH": "false",
        }
        with patch.dict(os.environ, environment, clear=True):
            yield
