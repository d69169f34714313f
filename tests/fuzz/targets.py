"""All that gatelist parses itself, as functions of bytes that raise only on a fault of ours."""

import asyncio
import json
import logging
from contextlib import suppress
from pathlib import Path

from gatelist import ConfigError, GatelistError, Project
from gatelist.clients.hook.event import Event
from gatelist.clients.hook.identity import Choice
from gatelist.clients.hook.worker import reply_to
from gatelist.config.documents import parse_json
from gatelist.config.frontmatter import read_frontmatter
from gatelist.config.loader import parse_config
from gatelist.config.schema import AGENT_FILE
from gatelist.gateway.gateway import Gateway
from gatelist.gateway.session import Session
from gatelist.policy.shell import read_line
from gatelist.state.asks import Deadline

POLICY = """
agents:
  echo:
    skills: {disabled: [payroll]}
    rules:
      - {pattern: "tools:bash", when: {command: "echo *"}, action: allow}
      - {pattern: "tools:*", action: deny}
  none:
    rules: [{pattern: "*", action: deny}]
"""
SECRET = "the salaries"
_META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}
_HELLO = {"protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": {"name": "f"}}


def _message(method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})


def _event(tool, **arguments):
    return json.dumps({"session_id": "s", "cwd": "/", "tool_name": tool, "tool_input": arguments})


SEEDS = {
    "frontmatter": [
        "---\nname: a\ndescription: Two: sort\n  and merge\nmetadata: {category: [x]}\n---\nBody"
    ],
    "profile": [
        POLICY,
        (Path(__file__).parents[2] / "examples/team/gatelist.yaml").read_text(),
        "agents:\n  a: &a {tools: [x], extends: []}\n  b: {<<: *a, hooks: {after_tool: []}}",
        '{"tools": {"allowed": ["a",]}, // c\n "rules": [{"pattern": "*", "action": "ask"}]}',
    ],
    "shell": [
        "echo \"a; $(ls `pwd`)\" && env A=1 git -C . push > f 2>&1 | sh -c 'x' &",
        "for f in *.{a,b}; do case $f in a) cat <<E\n${x:-$((1+2))}\nE\n;; esac; done",
        "f() { [[ -n $'\\x41' ]] || xargs -I{} find . -exec rm {} \\; ; }; (cd ~; eval a=(1 2))",
    ],
    "path": [
        "secrets/**/*.pem\nsecrets/a/../b/site.pem",
        "~/.ssh/id_[a-z]*\n~/.ssh/id_rsa",
        "/app/[id]/{a,b}?.ts\n./app/[id]/a1.ts",
    ],
    "wire": [
        _message(
            "tools/call", name="skill", arguments={"name": "haiku", "file": "../payroll/SKILL.md"}
        ),
        _message("prompts/get", name="payroll", arguments={"request": "x"}, _meta=_META),
        _message("resources/read", uri="skill://payroll/SKILL.md", _meta=_META, requestState="x"),
        _message("completion/complete", ref={"type": "ref/prompt", "name": "haiku"}),
        _message("subscriptions/listen", notifications={"toolsListChanged": True}, _meta=_META),
        f"[{_message('tools/list', cursor=None)}]",
    ],
    "hook": [
        _event("Bash", command="git status", workdir="."),
        _event(
            "apply_patch",
            command="*** Begin Patch\n*** Update File: a\n*** Move to: b\n*** End Patch",
        ),
        _event("mcp__gatelist__git__git_log", repo_path="."),
        _event("Skill", skill="haiku"),
        _event("Agent", subagent_type="echo"),
        _event("read_many_files", include=["a"]),
    ],
}


class _Crashes(logging.Handler):
    def __init__(self):
        super().__init__()
        self.records = []

    def emit(self, record):
        if record.exc_info:
            self.records.append(self.format(record))


class Targets:
    def __init__(self, folder):
        for name, body in (("haiku", "Five, seven, five."), ("payroll", SECRET)):
            file = folder / f".agents/skills/{name}/SKILL.md"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"---\ndescription: {body}\n---\n{body}")
        self._project = Project(parse_config(POLICY, folder))
        self._echo = self._project.policy("echo")

    def frontmatter(self, data):
        with suppress(ConfigError):
            header, _ = read_frontmatter(data.decode(errors="replace"), "SKILL.md")
            assert isinstance(header.value, dict)

    def profile(self, data):
        text = data.decode(errors="replace")
        with suppress(ConfigError):
            parse_json(text, "a.json").read(AGENT_FILE)
        with suppress(ConfigError):
            project = Project(parse_config(text, self._project.root))
            for agent in project.agent_ids:
                decision = project.policy(agent).decide("tools:read", {"path": "a/b"})
                assert decision.trail[0].layer != "gate", decision

    def shell(self, data):
        text = data.decode(errors="replace")
        try:
            line = read_line(text, str(self._project.root), self._echo.around.files)
        except ValueError:
            line = None
        if not self._echo.decide("tools:bash", {"command": text}).denied:
            assert line
            assert not line.unreadable
            assert all(
                each.written[:4] in ("echo", "") and not each.redirects for each in line.commands
            )

    def path(self, data):
        """A pattern, then a path. Whatever the pattern lets in as an allow, it stops as a deny."""
        pattern, _, path = data.decode(errors="replace").partition("\n")
        rule = {"pattern": "tools:read", "when": {"path": pattern}}
        agents = {
            "only": {"rules": [{**rule, "action": "allow"}, {"pattern": "*", "action": "deny"}]},
            "never": {"rules": [{**rule, "action": "deny"}]},
        }
        with suppress(ConfigError):
            project = Project(parse_config(json.dumps({"agents": agents}), self._project.root))
            only, never = (project.policy(a).decide("tools:read", {"path": path}) for a in agents)
            assert not (only.allowed and never.allowed)

    def wire(self, data):
        crashes = _Crashes()
        logging.getLogger("gatelist").addHandler(crashes)
        try:
            answers = asyncio.run(self._converse(data))
        finally:
            logging.getLogger("gatelist").removeHandler(crashes)
        assert crashes.records == []
        assert SECRET not in str(answers)
        assert answers[-1] == {"jsonrpc": "2.0", "id": "last", "result": {}}

    async def _converse(self, data):
        answers = []
        gateway = Gateway(self._project, "echo")
        await gateway.start()
        session = Session(gateway, lambda message, *_: answers.append(json.loads(message)))
        session.receive(_message("initialize", **_HELLO).encode())
        session.receive(data)
        await asyncio.sleep(0)
        session.close()
        session.receive(b'{"jsonrpc": "2.0", "id": "last", "method": "ping"}')
        await gateway.close()
        return answers

    def hook(self, data):
        try:
            fields = json.loads(data)
        except (ValueError, RecursionError):
            return
        for client in ("claude", "codex", "gemini", "opencode"):
            # The hook turns any exception into a deny; these two kinds are the foreseen ones.
            with suppress(GatelistError, ValueError):
                event = Event(client, fields)
                answer = reply_to(event, lambda: self._project, Choice("none"), Deadline(5))
                assert answer.verdict == "deny" or event.name.startswith("UserPrompt")
