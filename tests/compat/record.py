"""Writes released/ by running the release. README.md says how. No test imports this."""

import argparse
import json
import os
import shutil
import sqlite3
import time
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from gatelist.adapters.gate import Answer, Gate
from tests.chat.client import connected
from tests.compat import exchanges, signatures
from tests.compat.workspace import (
    CLIENTS,
    RELEASED,
    Workspace,
    files_in,
    gatelist,
    hook,
    report,
    started,
)
from tests.scripted_model import ScriptedModel

OWN_SETTINGS = {
    "claude": {
        ".claude/settings.json": '{\n  "model": "opus"\n}\n',
        ".mcp.json": '{\n  "mcpServers": {}\n}\n',
    },
    "codex": {".codex/config.toml": '# Mine.\nmodel = "gpt-5"\n'},
    "gemini": {".gemini/settings.json": '{\n  // Mine.\n  "ui": {"theme": "Dracula"}\n}\n'},
    "opencode": {"opencode.json": '{\n  "theme": "system"\n}\n'},
}


@contextmanager
def fresh(*, stored=False):
    with TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("GATELIST_STATE_DIR", f"{folder}/state")
        patch.setenv("HOME", f"{folder}/home")
        patch.setenv("LOGNAME", "user")
        space = Workspace(Path(folder, "project"))
        space.restore("project")
        if stored:
            space.restore_state()
        patch.chdir(space.root)
        yield space


def keep(name, text, space=None):
    for placeholder, place in space.places.items() if space else ():
        text = text.replace(place, placeholder)
    (RELEASED / name).parent.mkdir(parents=True, exist_ok=True)
    (RELEASED / name).write_text(text)


def keep_json(name, value):
    keep(f"{name}.json", json.dumps(value, indent=1) + "\n")


def command_lines():
    """For each flag, choice and optional word, a line that the release's parser accepts."""
    from gatelist.cli.commands import COMMANDS, command_parser

    return {name: list(_lines([name], command_parser(name))) for name in COMMANDS}


def _lines(words, parser):
    positionals = [action for action in parser._actions if not action.option_strings]
    needed = [_values(action)[0] for action in positionals if action.nargs is None]
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, inner in action.choices.items():
                yield from _lines([*words, name], inner)
                yield " ".join([*words, "-c", "1", *list(_lines([name], inner))[-1].split()])
            return
    yield " ".join([*words, *needed])
    optional = []
    for action in positionals:
        if action.nargs is None:
            yield from (" ".join([*words, choice]) for choice in list(action.choices or ())[1:])
        else:
            optional += ["1", "2"] if action.nargs == "*" else ["1"]
            yield " ".join([*words, *needed, *optional])
    yield from _flag_lines([*words, *needed], parser)


def _flag_lines(words, parser):
    for action in parser._actions:
        for flag in action.option_strings if action.dest != "help" else ():
            counts = {None: [1], "?": [0, 1], argparse.REMAINDER: []}.get(
                action.nargs, [action.nargs]
            )
            for count in counts:
                for value in _values(action):
                    yield " ".join([*words, flag, *[value] * count])


def _values(action):
    for value in ("1", "1d", "{}", "127.0.0.1:1"):
        try:
            (action.type or str)(value)
        except (ValueError, argparse.ArgumentTypeError):
            continue
        return list(action.choices or [value])
    raise AssertionError(action)


def record_state(model):
    with fresh() as space:
        (space.root / "gatelist.lock").unlink(missing_ok=True)
        report("pin")
        keep("project/gatelist.lock", (space.root / "gatelist.lock").read_text(), space)
        tokens = {
            "plain": report("token", "create", "devops", "--label", "ci"),
            "channel": report("token", "create", "reviewer", "--channel", "slack"),
            "lasting": report("token", "create", "devops", "--expires", "36500d"),
            "expired": report("token", "create", "devops", "--expires", "1s"),
            "revoked": report("token", "create", "devops"),
        }
        report("token", "revoke", tokens["revoked"]["id"])
        _make_calls()
        push = ("call", "devops", "tools:bash", "--args", '{"command": "git push origin"}')
        with exchanges.console() as (host, token):
            with connected(f"ws://{host}/ws?token={token}") as client:
                read = {"tool": "read", "args": {"path": "note.txt"}}
                secret = {"tool": "read", "args": {"path": ".env"}}
                model.play([read, {"text": "It has four words."}, secret, {"text": "I may not."}])
                for text in ("Read the note, café ☕.", "Now the secrets."):
                    client.chat("devops", text, session_id=exchanges.CONVERSATION, channel="slack")
            with connected(f"ws://{host}/api/live?token={token}"), started(*push):
                while not (asks := report("approve", "--list")["asks"]):
                    time.sleep(0.1)
                with closing(sqlite3.connect(space.state / "state.db")) as database:
                    keep("state.sql", "\n".join(database.iterdump()) + "\n", space)
                for name in files_in(space.state):
                    if not name.name.startswith("state.db"):
                        keep(f"state/{name}", (space.state / name).read_text(), space)
        return {"tokens": tokens, "ask": asks[0]["id"], "listed": report("token", "list")}


def _make_calls():
    gatelist("call", "devops", "tools:read", "--args", '{"path": "note.txt", "token": "x"}')
    gatelist("call", "devops", "mcp:notes/find", "--args", '{"word": "café"}')
    gatelist("call", "builder", "tools:bash", "--via", "reviewer", "--channel", "slack")
    gate = Gate(
        "devops", conversation="approved", asker=lambda _: Answer(True, "conversation", "me")
    )
    assert gate.check_blocking(gate.tool("bash"), {"command": "git push"})
    for event in (
        {"agent_type": "reviewer", "tool_name": "Read", "tool_input": {"file_path": "note.txt"}},
        {"tool_name": "Agent", "tool_input": {"subagent_type": "builder", "prompt": "go"}},
        {"agent_type": "builder", "agent_id": "a1", "tool_name": "Grep", "tool_input": {}},
    ):
        outcome = hook("claude", session_id="begun", cwd=os.getcwd(), **event)
        assert outcome.code == 0, outcome


def record_wiring(client):
    with fresh() as space:
        for name, text in OWN_SETTINGS[client].items():
            keep(f"clients/{client}/before/{name}", text)
        space.restore(f"clients/{client}/before")
        before = {name: (space.root / name).read_text() for name in files_in(space.root)}
        outcome = gatelist("install", client, "--agent", "devops")
        assert outcome.code == 0, outcome
        for name in files_in(space.root):
            if (text := (space.root / name).read_text()) != before.get(name):
                keep(f"clients/{client}/installed/{name}", text, space)
        keep(
            f"clients/{client}/state/wiring.json", (space.state / "wiring.json").read_text(), space
        )


def record():
    for folder in ("state", "clients"):
        shutil.rmtree(RELEASED / folder, ignore_errors=True)
    keep_json("names", {name: signatures.describe_module(name) for name in signatures.MODULES})
    keep_json("commands", command_lines())
    for client in CLIENTS:
        record_wiring(client)
    with ScriptedModel() as model, pytest.MonkeyPatch.context() as patch:
        model.stand_in(patch)
        keep_json("facts", facts := record_state(model))
        reports = {}
        for line in exchanges.REPORTS:
            with fresh(stored=True):
                reports[line] = exchanges.report_of(line, facts)
        keep_json("reports", reports)
        with fresh(stored=True), exchanges.console() as (host, token):
            keep_json("console", exchanges.console_routes(host, token, facts))
            keep_json("socket", exchanges.socket_frames(host, token, model))


if __name__ == "__main__":
    record()
