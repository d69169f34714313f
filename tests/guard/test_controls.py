"""Limits, stops, timed approvals and redaction, in the pipeline."""

import asyncio
import json
import re
import time

import pytest

from gatelist import ConfigError
from gatelist.guard.native import call_native
from gatelist.state.approvals import Approvals
from gatelist.state.asks import Answer
from gatelist.state.audit import open_log
from tests.guards import begin, check, guard_for

pytestmark = pytest.mark.anyio


def limited(calls=1, per="minute", **more):
    return {"limits": [{"pattern": "tools:bash", "calls": calls, "per": per, **more}]}


def passes(guard, line="ls"):
    return begin(guard, "tools:bash", {"command": line}).wait().allowed


@pytest.fixture
def team(load):
    return lambda ceiling=None, **agents: load(
        json.dumps({"ceiling": ceiling or {}, "agents": agents})
    )


@pytest.mark.parametrize(
    "wrong", [{"calls": 0}, {"calls": -1}, {"calls": 1.5}, {"per": "minuet"}, {"action": "allow"}]
)
def test_a_mistake_in_a_limit_is_a_load_error_with_its_line(load, wrong):
    limit = json.dumps({**limited()["limits"][0], **wrong})
    with pytest.raises(ConfigError, match=r"^gatelist\.yaml:4: "):
        load(f"agents:\n  a:\n    limits:\n      - {limit}")


def test_the_window_slides(team, monkeypatch):
    guard, start = guard_for(team(a=limited(2)), "a"), time.time()
    passed = []
    for seconds in (0, 40, 50, 61, 62, 101):
        monkeypatch.setattr(time, "time", lambda seconds=seconds: start + seconds)
        passed.append(passes(guard))
    assert passed == [True, True, False, True, False, True]


def test_a_ceilings_limit_is_each_agents_own_and_a_delegate_counts_for_those_above(store, team):
    project = team(limited(2), a={}, b={}, c={})
    assert passes(guard_for(project, "b", via=["a"]))
    assert [passes(guard_for(project, each)) for each in "aabbcc"] == [True, False] * 2 + [True] * 2


def test_only_the_calls_that_a_limit_names_count(team):
    guard = guard_for(team(a=limited(when={"command": "git push*"})), "a")
    assert [passes(guard, line) for line in ("ls", "git push", "git -C . push", "ls")] == [
        1,
        1,
        0,
        1,
    ]


async def test_a_refused_call_gives_its_place_back(store, team):
    rules = [{"pattern": "tools:bash", "when": {"command": "rm *"}, "action": "ask"}]
    guard = guard_for(team(a={**limited(), "rules": rules}), "a")

    async def refuse(ask):
        return Answer(False)

    assert not await check(guard, "tools:bash", {"command": "rm a"}, refuse)
    assert [passes(guard), passes(guard)] == [True, False]


async def test_past_a_limit_that_asks_a_person_decides(team):
    guard, asked = guard_for(team(a=limited(action="ask")), "a"), []

    async def approve(ask):
        asked.append(ask.decision.reason)
        return Answer(True)

    assert all([await check(guard, "tools:bash", {"command": "ls"}, approve) for _ in range(2)])
    assert len(asked) == 1
    assert "has reached its limit" in asked[0]


def test_an_agent_with_no_limit_keeps_no_count(team):
    project = team(a={}, b=limited())
    assert passes(guard_for(project, "a"))
    assert not list(project.state_dir.glob("counters*"))


def test_a_stop_covers_an_agent_and_its_delegates_or_all(store, team, cli):
    project = team(a={}, b={})

    def running():
        callers = (("a", ()), ("b", ["a"]), ("b", ()))
        time.sleep(0.3)  # the longest that a database's answer is believed
        return [passes(guard_for(project, agent, via=via)) for agent, via in callers]

    cli("stop", "a")
    assert running() == [False, False, True]
    cli("stop")
    assert running() == [False] * 3
    cli("resume")
    assert running() == [True] * 3


@pytest.mark.parametrize(
    "line", ["gatelist resume", "gatelist stop b", "gatelist approve x --for 1h"]
)
def test_no_agent_may_work_the_controls(team, line):
    assert not passes(guard_for(team(a={}), "a"), line)


async def test_a_stop_ends_a_native_command(team, cli, tmp_path):
    call = call_native(guard_for(team(a={}), "a"), "bash", {"command": "touch began; sleep 600"})
    running = asyncio.create_task(call)
    while not (tmp_path / "began").exists():
        await asyncio.sleep(0.01)
    cli("stop")
    assert "The call was cancelled" in (await running).text


async def test_an_approval_for_a_while_covers_its_rule_until_it_is_revoked(store, team, cli):
    asking = {"rules": [{"pattern": "tools:bash", "action": "ask"}]}
    project = team(asking, a={}, b={})
    approvals = Approvals(project.state_dir)
    with approvals.watching():
        waiting = asyncio.create_task(
            check(guard_for(project, "a"), "tools:bash", {"command": "ls"})
        )
        while not (asks := approvals.waiting()):
            await asyncio.sleep(0.02)
        assert (await asyncio.to_thread(cli, "approve", asks[0].id, "--for", "30m")).returncode == 0
        assert await waiting
    assert [passes(guard_for(project, each), "pwd") for each in "ab"] == [True, False]
    (standing,) = approvals.all_standing()
    assert standing.id in cli("approve", "--standing").stdout
    assert cli("approve", "--revoke", standing.id).returncode == 0
    assert not passes(guard_for(project, "a"))


@pytest.mark.parametrize(
    ("line", "hidden", "kept"),
    [
        ("API_KEY=abcdefgh12", "abcdefgh12", ""),
        ('export DB_PASSWORD="two words here" # note', "two words here", ""),
        ("DATABASE_URL=postgres://me:pa55w0rd-1@db.internal/app", "pa55w0rd-1", "db.internal"),
        ("\ufeffSECRET=first-line-1\r", "first-line-1", ""),
        ("A_PASSWORD='Xk9${mQ}zz77plmw'", "zz77plmw", ""),
        ("X_SECRET: abcdefgh123", "abcdefgh123", ""),
        ('X_SECRET="abcdefgh123";', "abcdefgh123", ""),
        ("A_KEY=firstvalue1\nA_KEY=secondvalue", "firstvalue1", ""),
        ("# OLD_API_KEY=commentedout1", "commentedout1", ""),
        ("DBPASS=dbpassvalue1", "dbpassvalue1", ""),
        ("DB=postgres://u:p4ss/w0rdLong@h/db", "w0rdLong", "@h/db"),
        ('DB="host=h user=u password=libpqvalue1"', "libpqvalue1", "host=h"),
        ('DB="Password=Sup3r S3cret!x;Server=h"', "S3cret", "Server=h"),
        ("DB=user:gomysql-1@tcp(h:3306)/db", "gomysql-1", "tcp(h"),
        ("GIT=https://0123456789abcdefTOKEN@example.com/x", "0123456789", "example.com"),
        ("TOKEN_EXPIRY=86400000", "", "86400000"),
        ("# Password: ask-your-admin", "", "ask-your-admin"),
        ("SECRET=short", "", "short"),
        ("NODE_ENV=development", "", "development"),
        ("SITE=https://example.org/docs", "", "https://example.org/docs"),
    ],
)
async def test_only_the_secrets_of_a_dotenv_file_are_masked(team, write, line, hidden, kept):
    write(".env", line)
    guard = guard_for(team(a={"redact": {"files": [".env"]}}), "a")
    shown = (await call_native(guard, "read", {"path": ".env"})).text
    assert kept in shown
    assert ("[redacted:" in shown and hidden not in shown) if hidden else "redacted" not in shown


def test_a_rotated_secret_stays_masked_over_a_reload(team, write):
    for value in ("old-value-111", "new-value-222"):
        write(".env", f"MY_TOKEN={value}")
        guard = guard_for(team(a={"redact": {"files": [".env"]}}), "a")
        assert guard.redacted(f"{value} old-value-111") == "[redacted:MY_TOKEN] [redacted:MY_TOKEN]"


@pytest.mark.parametrize("before", ["\x1b[32m", "\x1b[01;31m\x1b[K", "%3d", "\\u003d"])
def test_a_token_is_found_after_an_escape(team, before):
    guard = guard_for(team(a={"redact": {"known": True}}), "a")
    assert guard.redacted(f"{before}ghp_{'a1' * 18}") == f"{before}[redacted:GITHUB_TOKEN]"


async def test_a_redact_file_that_cannot_be_read_refuses_before_the_call(team, write):
    write(".env").write_bytes(b"# caf\xe9\n")
    guard = guard_for(team(a={"redact": {"files": [".env"]}}), "a")
    assert ".env" in (await check(guard, "tools:read", {"path": "a"})).reason


async def test_code_and_patches_may_not_write_a_mask(team):
    guard = guard_for(team(a={"redact": {"env": ["KEY"]}}), "a")
    for line in (
        """python3 -c 'open("c", "w").write("[redacted:KEY]")'""",
        "git apply <<'E'\n+K=[redacted:KEY]\nE",
    ):
        assert not await check(guard, "tools:bash", {"command": line})
    assert await check(guard, "tools:bash", {"command": "grep -F '[redacted:KEY]' a"})


async def test_an_edit_may_keep_a_mask_that_the_file_has_but_add_none(team, write, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "value-of-the-token")
    guard = guard_for(team(a={"redact": {"env": ["*_TOKEN"]}}), "a")
    write("doc.md", "It shows [redacted:MY_TOKEN].")
    write("conf", "t = value-of-the-token")
    assert await check(
        guard, "tools:write", {"path": "doc.md", "content": "See [redacted:MY_TOKEN]."}
    )
    assert not await check(
        guard, "tools:write", {"path": "conf", "content": "t = [redacted:MY_TOKEN]"}
    )


@pytest.mark.parametrize("tool", ["grep", "bash"])
async def test_no_part_of_a_secret_is_left_where_output_is_cut(team, write, monkeypatch, tool):
    monkeypatch.setenv("MY_TOKEN", "value-of-the-token")
    guard = guard_for(team(a={"redact": {"env": ["*_TOKEN"]}}), "a")
    for shift in ("", " " * 9):
        write("long", shift + "value-of-the-token " * 20_000)
        arguments = {"command": "cat long"} if tool == "bash" else {"pattern": "of", "path": "long"}
        result = await call_native(guard, tool, arguments)
        assert "[redacted:MY_TOKEN]" in result.text
        assert not re.search("val|ken", result.text)


def test_a_file_of_secrets_that_cannot_be_reached_refuses_calls_but_not_lists(team, tmp_path):
    guard = guard_for(team(a={"redact": {"files": ["keys"]}}), "a")
    (tmp_path / "keys").symlink_to("keys")
    assert not passes(guard)
    assert guard.builder.scrubbed_listing(["a description"]) == ["a description"]


def test_an_observed_limit_is_counted_and_noted_beside_one_that_holds(team):
    project = team(limited(3), a=limited(1) | {"permission_mode": "observe"})
    guard = guard_for(project, "a")
    assert [passes(guard) for _ in range(4)] == [True, True, True, False]
    rows = open_log(project.state_dir).rows()
    assert [row["would"] for row in rows] == [None, "deny", "deny", None]
