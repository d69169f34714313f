"""The real `gatelist chat`."""

import json
import os
import subprocess
import sys
import threading

import pytest

from tests.chat.client import DEADLINE
from tests.chat.terminals import chatting, terminal
from tests.surfaces import shop

POET = """
agents:
  poet:
    skills: {disabled: [payroll]}
    rules: [{pattern: "tools:write", action: ask}]
  admin: {}
"""
WRITE = {"tool": "write", "args": {"path": "out.txt", "content": "hello"}}


def test_prompt_prints_only_the_answer_on_stdout(cli, policy, model, tmp_path):
    policy(POET)
    model.play([WRITE, {"text": "one\n\x1b[2Jtwo"}])
    result = cli("chat", "poet", "-p", "-", stdin="write it")
    assert (result.returncode, result.stdout) == (0, "one\n\\x1b[2Jtwo\n")
    assert "refused: This needs a person's approval" in result.stderr
    assert not (tmp_path / "out.txt").exists()


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["poet", "-p", "/skill payroll"], 1, "[error] skill payroll: "),
        (["poet", "-p", "hello"], 2, "No model is set"),
        (["peot", "-p", "hello"], 2, "Did you mean 'poet'?"),
        (["-p", "hello"], 2, "Name an agent. Choose from: poet, admin."),
        (["poet", "--resume", "nothing"], 2, "no conversation 'nothing'"),
    ],
)
def test_failure_has_its_exit_code_and_no_answer(cli, policy, skills, arguments, code, words):
    pytest.importorskip("pydantic_ai")
    policy(POET, model=None)
    result = cli("chat", *arguments)
    assert (result.returncode, result.stdout) == (code, "")
    assert words in result.stderr


def test_conversation_killed_during_a_call_is_resumed_by_its_own_agent(
    cli, policy, model, tmp_path
):
    policy(POET)
    os.mkfifo(tmp_path / "pipe")
    model.play([{"tool": "bash", "args": {"command": "cat pipe"}}])
    with chatting(tmp_path, "poet", "-p", "one") as process, open(tmp_path / "pipe", "w"):
        process.kill()
        process.wait()
    (stored,) = json.loads(cli("chat", "--list", "--json").stdout)["conversations"]
    assert "stays with 'poet'" in cli("chat", "admin", "--resume", stored["id"], "-p", "x").stderr
    result = cli("chat", "--resume", "--json", "-p", "two")
    frames = list(map(json.loads, result.stdout.splitlines()))
    assert [frame["type"] for frame in frames] == ["session", "delta", "message", "done"]
    assert model.requests[-1].user == "one\ntwo"
    assert "cut off" in model.requests[-1].results[0]


def test_servers_end_with_the_process_on_a_signal(policy, model, ledger, tmp_path):
    policy("servers: {shop: SHOP}\nagents: {a: {}}")
    release = threading.Event()
    model.play([{"text": "too late", "after": release}])
    with chatting(tmp_path, "a", "-p", "go") as process:
        model.wait_for_requests(1)
        process.terminate()
        assert process.wait(DEADLINE) == 130
    release.set()
    with pytest.raises(ProcessLookupError):
        os.kill(*shop.process_ids(ledger), 0)


def test_person_completes_a_skill_and_approves_inline(policy, model, skills, tmp_path):
    policy(POET)
    model.play([WRITE, {"text": "All written."}])
    with terminal(tmp_path, "poet") as (type_after, shown):
        type_after(["poet>"], "/skill ")
        type_after(["About haiku."], "\t\r")
        type_after(['"out.txt"', "Approve?"], "y\r")
        type_after(["All written.", "poet>"], "/exit\r")
    assert b"payroll" not in shown
    assert "Body of haiku." in model.requests[0].user
    assert (tmp_path / "out.txt").read_text() == "hello"


def test_web_app_and_the_skill_gate_import_no_model_library():
    program = (
        "import sys, gatelist.web.app, gatelist.cli.terminal.chat_session;"
        "print({'pydantic_ai', 'prompt_toolkit'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
