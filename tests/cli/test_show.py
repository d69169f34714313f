import json
import os
import pty
import subprocess
import sys
from contextlib import suppress


def test_show_gives_every_agents_verdicts_on_the_real_servers(cli, team):
    report = json.loads(cli("show", "--json").stdout)
    verdicts = {
        key: [report["agents"][agent][key] for agent in ("reviewer", "devops", "support")]
        for key in ("tools:write", "skills:code-review", "mcp:git/git_log", "mcp:git/git_commit")
    }
    assert verdicts == {
        "tools:write": ["deny", "allow", "deny"],
        "skills:code-review": ["allow", "allow", "deny"],
        "mcp:git/git_log": ["allow", "allow", "deny"],
        "mcp:git/git_commit": ["deny", "ask", "deny"],
    }
    context = report["context"]
    assert (
        0
        < context["support"]["tokens"]
        < context["devops"]["tokens"]
        < context["devops"]["ungated"]
    )


def test_the_table_fits_80_columns_with_many_agents_and_long_names(cli, write):
    agents = [f"agent-number-{index}" for index in range(9)]
    write("gatelist.yaml", json.dumps({"agents": {name: {} for name in agents}}))
    write(f".agents/skills/[bold]{'long' * 20}/SKILL.md", "---\ndescription: x\n---\n")
    for arguments in ([], [agents[0]]):
        output = cli("show", *arguments, env={"COLUMNS": "80"}).stdout
        assert max(map(len, output.splitlines())) <= 80
        assert all(name in output for name in arguments or agents)
        assert "[bold]long" in output


def test_show_names_a_failed_server_and_starts_none_that_no_agent_can_use(cli, write, tmp_path):
    write(
        "gatelist.yaml",
        """
        servers:
          gone: {command: no-such-program}
          unused: {command: touch, args: [marker]}
        agents:
          a: {mcp: {allowed: [gone], required: [gone]}}
        """,
    )
    result = cli("show", "--json")
    assert "no-such-program" in result.stderr
    assert json.loads(result.stdout)["agents"]["a"]["tools:read"] == "deny"
    assert not (tmp_path / "marker").exists()


def test_a_terminal_shows_progress_while_servers_start(team):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "gatelist", "show", "support"]
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(command, cwd=team, stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        screen = b""
        with suppress(OSError):
            while chunk := os.read(ours, 65536):
                screen += chunk
    os.close(ours)
    assert screen.index(b"time: starting") < screen.index(b"get_current_time")
