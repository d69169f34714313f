import json
import os
import sys
from itertools import islice
from multiprocessing import get_context
from subprocess import PIPE

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatelist.policy.decision import Decision, Verdict
from gatelist.policy.errors import GatelistError
from gatelist.policy.request import Caller, Request
from gatelist.state.audit import open_log
from gatelist.state.audit.file import FileLog
from gatelist.state.audit.redact import MAX_JUDGED, MAX_TOTAL, mask
from gatelist.state.audit.rows import RowEncoder
from gatelist.state.database import audit, open_database
from tests.guards import begin, guard_for
from tests.services import running


def line(key="tools:read", arguments=None, reason="fine"):
    encoder = RowEncoder(Caller("dev", ("lead",), None, "call", None))
    decision = Decision(key, Verdict.ALLOW, reason, "gatelist.yaml:1")
    return encoder.encode(Request(key, arguments or {}, None, False), decision, None)


def keys(rows):
    return [row["key"] for row in rows]


def drain(log, cursor):
    found = []
    while True:
        batch, cursor = log.since(cursor)
        if not batch:
            return keys(found), cursor
        found += batch


def test_rows_come_back_in_both_orders_and_from_a_cursor(store, tmp_path):
    log = open_log(tmp_path / "state")
    start = log.end()
    assert keys(log.rows()) == keys(log.newest()) == []
    names = [f"tools:{number}" for number in range(1100)]
    for name in names:
        log.append(line(name))
    assert keys(log.rows()) == keys(log.newest())[::-1] == names
    found, cursor = drain(log, start)
    assert found == names
    log.append(line("tools:late"))
    assert drain(log, cursor)[0] == ["tools:late"]
    assert keys(islice(log.newest(cursor), 1)) == names[-1:]


def test_following_a_table_sees_a_row_that_commits_late(tmp_path, monkeypatch):
    monkeypatch.setenv("GATELIST_DATABASE_URL", f"sqlite:///{tmp_path}/shared.db")
    log, database = open_log(tmp_path), open_database(tmp_path)
    cursor = log.end()
    for number in (2, 1):
        database.run(audit.insert().values(id=number, entry=line(f"tools:{number}")))
        found, cursor = drain(log, cursor)
        assert found == [f"tools:{number}"]


def write_rows(folder, writer):
    log = FileLog(folder, max_size=20_000, kept=1000)
    for number in range(500):
        log.append(line(f"tools:{writer}-{number}"))


def test_many_writers_lose_no_row_across_rotations(tmp_path):
    log = FileLog(str(tmp_path))
    cursor = log.end()
    writers = [
        get_context("spawn").Process(target=write_rows, args=(str(tmp_path), name))
        for name in "abcd"
    ]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    expected = sorted(f"tools:{writer}-{number}" for writer in "abcd" for number in range(500))
    assert sorted(keys(log.rows())) == sorted(drain(log, cursor)[0]) == expected
    assert len(os.listdir(tmp_path)) > 10


def test_only_the_newest_files_are_kept(tmp_path):
    log = FileLog(str(tmp_path), max_size=1, kept=2)
    for number in range(6):
        log.append(line(f"tools:{number}"))
    assert keys(log.rows()) == ["tools:3", "tools:4", "tools:5"]


def test_a_torn_line_does_not_damage_the_next(tmp_path):
    log, file = FileLog(str(tmp_path)), tmp_path / "audit.jsonl"
    log.append(line("tools:a"))
    with file.open("a") as other_writer:
        other_writer.write(line()[:50])
    log.append(line("tools:b"))
    assert json.loads(file.read_text().splitlines()[-1])["key"] == "tools:b"
    with file.open("a") as other_writers:
        other_writers.write(line()[:50] + line("tools:c"))
    assert keys(log.rows()) == keys(log.newest())[::-1] == ["tools:a", "tools:b", "tools:c"]


def test_a_newer_row_is_refused(tmp_path):
    (tmp_path / "audit.jsonl").write_text('{"v": 2}\n')
    with pytest.raises(GatelistError, match="Upgrade"):
        list(FileLog(str(tmp_path)).rows())


@pytest.mark.parametrize(
    "text",
    [
        "API_TOKEN=hunter2 make deploy",
        "PGPASSWORD='my hunter2' psql",
        "export DB_PASS=hunter2",
        "tool --password hunter2",
        "tool --api-key=hunter2",
        'curl -H "Authorization: Bearer hunter2" x',
        "curl -H 'Cookie: a=b; c=hunter2' x",
        'curl -H "X-Api-Key: hunter2" x',
        "curl -u pat:hunter2 x",
        "curl --proxy-user bob:hunter2 x",
        """curl -d '{"password": "hunter2"}' x""",
        "mysql -u root -phunter2 shop",
        "aws configure set aws_secret_access_key hunter2",
        "git clone https://pat:hunter2@example.com/r.git",
        "git clone https://hunter2@example.com/r.git",
        "psql postgresql://pat:hunter2@db/shop",
        "https://example.com/a?b=1&access_token=hunter2&c=2",
        "https://example.com/a?key=hunter2",
        "echo ghp_hunter2" + "a" * 30,
        "echo sk-hunter2" + "a" * 30,
        "echo eyJhbGciOiJ9.eyJhunter2aa.c2ln",
    ],
)
def test_secrets_are_masked_wherever_they_stand(text):
    arguments = {"command": text, "note": text, "list": [{"url": text}]}
    assert "hunter2" not in line(f"mcp:a/resources/{text}", arguments, reason=text)


@pytest.mark.parametrize(
    "text",
    [
        "git push -u origin main",
        "grep -rn password src/auth/tokens.py",
        "pip install sk-learn-extra-things-here",
        "mkdir -p keys && ssh git@example.com",
        "TOKEN=$(rm -rf build) make",
        "https://example.com:8080/a?b=c@d",
    ],
)
def test_ordinary_text_is_kept(text):
    assert mask(text) == text


def test_row_keeps_what_replays_a_call_and_names_what_it_leaves_out():
    kept = {
        "command": "echo " + "a " * 500,
        "paths": ["a", "secrets/b"],
        "url": "https://example.com/" + "p" * 400,
        "max_tokens": 5,
        "options": {"force": True},
    }
    dropped = {"content": "short", "text": "x" * 5000, "apiKey": "k", "password": 1234}
    row = json.loads(line(arguments=kept | dropped))
    assert (row["arguments"], row["omitted"]) == (kept, list(dropped))
    assert (row["v"], row["via"]) == (1, ["lead"])


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
)


@given(st.text(), st.dictionaries(st.text() | st.sampled_from(["command", "paths"]), values))
def test_any_call_makes_one_line_of_strict_json(key, arguments):
    text = line(key, arguments)
    assert text.isascii()
    assert text.count("\n") == 1
    json.loads(text, parse_constant=pytest.fail)


def test_a_huge_call_makes_a_bounded_row():
    arguments = {f"a{number}_path": ["x" * MAX_JUDGED] * 100 for number in range(100)}
    assert len(line(arguments=arguments)) < 2 * MAX_TOTAL


def test_log_command_filters_tails_and_follows(load, cli):
    project = load("agents: {dev: {tools: {disabled: [bash]}}, ops: {}}")
    dev, ops = (guard_for(project, agent, "call") for agent in ("dev", "ops"))
    begin(dev, "tools:read", {"path": "\x1b[2J\u202ea"}).wait()
    begin(dev, "tools:bash", {"command": "ls"}).wait()
    begin(ops, "tools:grep", {}).wait()

    def logged(*flags):
        return keys(map(json.loads, cli("log", "--json", *flags).stdout.splitlines()))

    assert logged("--agent", "dev", "--verdict", "deny", "--since", "1h") == ["tools:bash"]
    assert logged("-n", "2") == ["tools:bash", "tools:grep"]
    assert logged("--key", "*:r*", "-n", "1") == ["tools:read"]
    assert logged("--since", "2999-01-01") == []
    assert cli("log").stdout.replace("\n", "").isprintable()
    command = [sys.executable, "-m", "gatelist", "log", "-f", "-n", "1"]
    with running(command, cwd=project.root, stdout=PIPE, text=True) as follower:
        assert "tools:grep" in follower.stdout.readline()
        begin(ops, "tools:list", {}).wait()
        assert "tools:list" in follower.stdout.readline()
