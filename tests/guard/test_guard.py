import asyncio
import subprocess
import sys

import pytest

from gatelist.policy.request import Request
from gatelist.state.asks import Answer
from gatelist.state.audit import open_log
from tests.guards import begin, check, guard_for

pytestmark = pytest.mark.anyio

POLICY = """
    default_agent: dev
    ceiling:
      rules:
        - {pattern: "tools:write", when: {path: "*.cfg"}, action: ask}
    agents:
      dev:
        rules:
          - {pattern: "tools:write", when: {path: LOCKED.txt}, action: deny}
          - {pattern: "tools:write", action: ask}
          - {pattern: "tools:bash", when: {command: "git push*"}, action: ask}
          - {pattern: "mcp:shop/refund", action: ask}
      other:
        rules: [{pattern: "*", action: ask}]
    servers:
      shop: {command: shop}
"""
A_FILE = {"path": "a.txt"}


@pytest.fixture
def project(load):
    return load(POLICY)


def guard_of(project, agent="dev", surface="chat", conversation="one"):
    return guard_for(project, agent, surface, conversation)


def answering(approved, scope="once"):
    async def asker(ask):
        asker.asks.append(ask)
        return Answer(approved, scope, "pat")

    asker.asks = []
    return asker


def rows(project):
    return list(open_log(project.state_dir).rows())


def test_fast_path_settles_and_logs_allows_and_denies_and_leaves_asks_alone(project):
    guard = guard_of(project)
    assert begin(guard, "tools:read", A_FILE).decision.allowed
    assert begin(guard, "tools:write", {"path": "LOCKED.txt"}).decision.denied
    assert begin(guard, "tools:write", A_FILE).decision is None
    assert [row["verdict"] for row in rows(project)] == ["allow", "deny"]


async def test_missing_arguments_are_a_call_and_not_a_listing(load):
    project = load("""
        agents:
          dev:
            rules:
              - {pattern: "*", when: {path: a.txt}, action: allow}
              - {pattern: "*", action: deny}
    """)
    assert (await check(guard_of(project), "tools:read", None)).denied


async def test_ask_with_nobody_watching_is_denied_with_the_reason(project, store):
    decision = await check(guard_of(project), "tools:write", A_FILE)
    assert decision.denied
    assert "gatelist approve" in decision.reason
    assert decision.source == "gatelist.yaml:9"
    assert [row["verdict"] for row in rows(project)] == ["deny"]


async def test_an_approval_covers_one_call_and_is_logged_with_its_approver(project, store):
    guard = guard_of(project)
    assert (await check(guard, "tools:write", A_FILE, asker=answering(True))).allowed
    assert (await check(guard, "tools:write", A_FILE)).denied
    assert [row["approver"] for row in rows(project)] == ["pat", None]


async def test_standing_approval_covers_its_rule_for_that_agent_and_conversation(project, store):
    guard = guard_of(project)
    await check(guard, "tools:write", A_FILE, asker=answering(True, "conversation"))
    assert (await check(guard_of(project), "tools:write", {"path": "b.txt"})).allowed
    assert (await check(guard, "tools:bash", {"command": "git push"})).denied
    assert (await check(guard_of(project, conversation="two"), "tools:write", A_FILE)).denied
    assert (await check(guard_of(project, agent="other"), "tools:write", A_FILE)).denied


async def test_standing_approval_does_not_cover_a_call_that_another_layer_asks_about(project):
    guard = guard_of(project)
    await check(guard, "tools:write", A_FILE, asker=answering(True, "conversation"))
    assert (await check(guard, "tools:write", {"path": "x.cfg"})).denied


async def test_no_approval_lifts_a_deny(project):
    guard, asker = guard_of(project), answering(True, "conversation")
    await check(guard, "tools:write", A_FILE, asker=asker)
    locked = {"path": "LOCKED.txt"}
    assert (await check(guard, "tools:write", locked, asker=asker)).denied
    assert begin(guard, "tools:write", locked, client_prompts=True).wait().denied
    assert len(asker.asks) == 1


async def test_a_line_that_cannot_be_read_is_asked_about_every_time(project):
    guard, asker = guard_of(project), answering(True, "conversation")
    for command in ("git push", 'eval "$X"', 'eval "$X"'):
        assert (await check(guard, "tools:bash", {"command": command}, asker=asker)).allowed
    assert [ask.can_stand for ask in asker.asks] == [True, False, False]


async def test_without_a_conversation_no_approval_stands(project):
    guard = guard_of(project, conversation=None)
    await check(guard, "tools:write", A_FILE, asker=answering(True, "conversation"))
    assert (await check(guard, "tools:write", A_FILE)).denied


async def test_a_failing_asker_denies(project):
    async def broken(ask):
        raise RuntimeError("no terminal")

    decision = await check(guard_of(project), "tools:write", A_FILE, asker=broken)
    assert decision.denied
    assert "no terminal" in decision.reason


async def test_a_call_cancelled_while_it_asks_is_logged_as_denied(project):
    asked = asyncio.Event()

    async def silent(ask):
        asked.set()
        await asyncio.Event().wait()

    call = asyncio.create_task(check(guard_of(project), "tools:write", A_FILE, asker=silent))
    await asked.wait()
    call.cancel()
    await asyncio.wait([call])
    assert [row["verdict"] for row in rows(project)] == ["deny"]


async def test_a_surface_that_cannot_wait_gets_the_ask_and_settles_it_on_the_retry(project):
    guard = guard_of(project)
    answers = [None, Answer(False), Answer(True)]
    verdicts = [begin(guard, "tools:write", A_FILE).wait(lambda _, a=a: a).verdict for a in answers]
    assert verdicts == ["ask", "deny", "allow"]
    assert [row["verdict"] for row in rows(project)] == ["ask", "deny", "allow"]


async def test_a_call_through_hook_and_gateway_asks_once(project, store):
    key, refund = "mcp:shop/refund", {"order": 7, "all": True}
    hook = guard_of(project, surface="hook")
    gateway = guard_of(project, surface="gateway", conversation="two")
    assert begin(hook, key, refund, client_prompts=True, to_gateway=True).wait().verdict == "ask"
    assert (await check(gateway, key, {**refund, "order": 8})).denied
    assert (await check(guard_of(project, "other", "gateway"), key, refund)).denied
    assert (await check(guard_of(project, surface="http"), key, refund)).denied
    both = await asyncio.gather(*(check(gateway, key, {"all": True, "order": 7}) for _ in "ab"))
    assert sorted(decision.verdict for decision in both) == ["allow", "deny"]


async def test_a_refused_ask_leaves_no_grant(project):
    hook = guard_of(project, surface="hook")
    begin(hook, "mcp:shop/refund", {}, to_gateway=True).wait(lambda ask: Answer(False))
    assert (await check(guard_of(project, surface="gateway"), "mcp:shop/refund", {})).denied


def test_an_allowed_call_that_cannot_be_logged_is_refused(project):
    guard = guard_of(project)
    assert begin(guard, "tools:read", A_FILE).decision.allowed
    log = project.state_dir / "audit.jsonl"
    log.unlink()
    log.mkdir()
    decision = begin(guard, "tools:read", A_FILE).decision
    assert decision.denied
    assert "audit log" in decision.reason


async def test_an_unusable_database_refuses_without_showing_its_password(project, monkeypatch):
    monkeypatch.setenv("GATELIST_DATABASE_URL", "mysql://me:hunter2@db/x")
    decision = await check(guard_of(project), "tools:read", A_FILE)
    assert decision.denied
    assert "GATELIST_DATABASE_URL" in decision.reason
    assert "hunter2" not in decision.reason


def test_a_surface_can_log_its_own_refusal(project):
    assert guard_of(project).refuse(Request("mcp:?/nope").refused("Unknown tool.")).denied
    assert [(row["key"], row["reason"]) for row in rows(project)] == [
        ("mcp:?/nope", "Unknown tool.")
    ]


def test_blocking_check_imports_no_event_loop_or_database(project):
    script = """
import sys
from gatelist.project import Project
from tests.guards import begin, guard_for
project = Project.load(sys.argv[1])
guard = guard_for(project, "dev", "hook", "one")
for key, path in [("read", "a"), ("write", "LOCKED.txt"), ("write", "a")]:
    print(begin(guard, "tools:" + key, {"path": path}, client_prompts=True).wait().verdict)
print({"asyncio", "sqlalchemy"} & set(sys.modules))
"""
    output = subprocess.check_output([sys.executable, "-c", script, project.file], text=True)
    assert output.split() == ["allow", "deny", "ask", "set()"]


async def test_an_implied_request_is_asked_about_where_it_meets_a_further_rule(load):
    project = load("""
        ceiling: {rules: [{pattern: "tools:*", when: {path: conf/}, action: ask}]}
        agents: {dev: {rules: [{pattern: "tools:edit", when: {path: conf/prod}, action: ask}]}}
    """)
    guard, asker = guard_of(project), answering(True, "conversation")
    for path, asks in (("conf/dev", 1), ("conf/test", 1), ("conf/prod", 2)):
        write = Request("tools:write", {"path": path})
        passage = guard.begin([write, write._replace(key="tools:edit", implied=True)])
        assert (await passage.settled(asker)).allowed
        assert len(asker.asks) == asks
