"""The table's calls, as each coding agent would hand them to the hook."""

import json

import pytest

from tests.surfaces.cases import CASES, World
from tests.surfaces.rows import assert_rows_are_the_librarys

# Each client's names for read, write, bash, a skill and an MCP tool, and for the path argument.
SPELLINGS = {
    "claude": ("Read", "Write", "Bash", "Skill", "mcp__shop__{}", "file_path"),
    "codex": ("read_file", "apply_patch", "Bash", None, "mcp__shop__{}", "file_path"),
    "gemini": (
        "read_file",
        "write_file",
        "run_shell_command",
        "activate_skill",
        "mcp_shop_{}",
        "file_path",
    ),
    "opencode": ("read", "write", "bash", "skill", "shop_{}", "filePath"),
}


def event(client, case):
    read, write, bash, skill, served, path = SPELLINGS[client]
    own = {"read": read, "write": write, "bash": bash}.get(case.name)
    tool = {"tools": own, "skills": skill, "mcp": served.format(case.name)}[case.kind]
    renamed = {"path": path, "name": "skill" if client == "claude" else "name"}
    renamed = {} if case.kind == "mcp" else renamed
    arguments = {renamed.get(name, name): value for name, value in case.arguments.items()}
    if tool == "apply_patch":
        arguments = {"command": f"*** Begin Patch\n*** Add File: {arguments[path]}\n*** End Patch"}
    if tool is None:
        return {"hook_event_name": "UserPromptSubmit", "prompt": f"use ${case.name}"}
    return {"tool_name": tool, "tool_input": arguments}


@pytest.mark.parametrize("client", SPELLINGS)
def test_hook_gives_the_tables_verdicts(client, cli, tmp_path):
    world = World(tmp_path).build()
    # Claude Code is handed an ask for its own prompt. No client's skill tool reads a file.
    cases = [c for c in CASES if c.kind != "files" and (client, c.outcome) != ("claude", "ask")]
    answers = [cli("hook", client, stdin=json.dumps(event(client, case))) for case in cases]

    passed = [done.returncode == 0 and not done.stdout for done in answers]
    assert passed == [case.verdict == "allow" for case in cases]
    # Codex writes a file with a patch.
    assert_rows_are_the_librarys(world, cases, ["omitted"] if client == "codex" else [])
