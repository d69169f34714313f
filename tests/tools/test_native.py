import asyncio
import json
import os
import subprocess
import sys

import jsonschema
import pytest

from gatelist.guard.native import call_native
from gatelist.policy.lists import DEFAULT_TOOLS
from gatelist.state.asks import Answer
from gatelist.state.audit import open_log
from gatelist.tools.native import TOOLS
from gatelist.tools.native.process import run_process
from gatelist.tools.native.workspace import ToolLimits
from tests.guards import guard_for

pytestmark = pytest.mark.anyio


@pytest.fixture
def agent(load):
    def agent(*rules, **profile):
        project = load(json.dumps({"agents": {"a": {"rules": list(rules), **profile}}}))
        guard = guard_for(project, "a", surface="call")

        async def call(name, options=None, **arguments):
            return await call_native(guard, name, arguments, **(options or {}))

        call.project = project
        return call

    return agent


def rule(action, path, pattern="*"):
    return {"pattern": pattern, "when": {"path": path}, "action": action}


async def approve(ask):
    return Answer(True)


def test_the_tools_are_the_default_ones_and_have_valid_schemas():
    assert tuple(TOOLS) == DEFAULT_TOOLS
    for tool in TOOLS.values():
        jsonschema.Draft202012Validator.check_schema(tool.definition()["inputSchema"])


def test_the_definitions_load_without_the_implementations():
    code = "import sys, gatelist.tools.native; print({'asyncio', 'httpx2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("read", {"paht": "a"}, "Did you mean 'path'?"),
        ("read", {}, "needs the argument 'path'"),
        ("read", {"path": ["a"]}, "type string"),
        ("read", {"path": "a", "limit": True}, "type integer"),
        ("read", {"path": "a", "offset": 0}, "at least 1"),
        ("read", {"path": "a\0b"}, "NUL"),
        ("bash", {"command": "true", "timeout": 601}, "at most 600"),
        ("bash", {"command": "true", "timeout": float("nan")}, "at least"),
        ("raed", {}, "Did you mean 'read'?"),
    ],
)
async def test_bad_arguments_are_refused_with_the_cause(agent, name, arguments, message):
    result = await agent()(name, **arguments)
    assert result.is_error
    assert result.decision.denied
    assert message in result.text


async def test_a_hidden_tool_does_not_run_or_explain_its_arguments(agent, tmp_path):
    call = agent(tools={"disabled": ["write"]})
    assert (await call("write", path="a", content="x")).decision.denied
    assert "argument" not in (await call("write", paht="a")).text
    assert not (tmp_path / "a").exists()
    assert [row["verdict"] for row in open_log(call.project.state_dir).rows()] == ["deny", "deny"]


async def test_a_file_is_written_edited_and_read(agent):
    call = agent()
    assert not (await call("write", path="new/a.txt", content="one\ntwo\none\n")).is_error
    assert "2 times" in (await call("edit", path="new/a.txt", old_string="one", new_string="")).text
    assert (await call("edit", path="new/a.txt", old_string="six", new_string="")).is_error
    await call("edit", path="new/a.txt", old_string="one", new_string="1", replace_all=True)
    assert (await call("read", path="new/a.txt")).text == "1\ntwo\n1\n"


async def test_an_edit_keeps_the_mark_the_line_endings_and_the_mode(agent, tmp_path):
    file = tmp_path / "a"
    file.write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\n")
    file.chmod(0o751)
    call = agent()
    text = (await call("read", path="a")).text
    assert text == "one\ntwo\n"
    await call("edit", path="a", old_string=text, new_string="1\n2\n")
    assert file.read_bytes() == b"\xef\xbb\xbf1\r\n2\r\n"
    assert file.stat().st_mode & 0o777 == 0o751


async def test_edits_sent_at_once_all_land(agent, write):
    file = write("a", "".join(f"<{n}>" for n in range(20)))
    call = agent()
    edits = (call("edit", path="a", old_string=f"<{n}>", new_string=".") for n in range(20))
    await asyncio.gather(*edits)
    assert file.read_text() == "." * 20


async def test_a_long_file_comes_in_parts(agent, write):
    write("a", "1111\n2222\n3333\n" + "4" * 50 + "\n5\n")
    call, small = agent(), {"limits": ToolLimits(output=12)}
    assert (await call("read", small, path="a")).text.endswith(
        "2222\n[More follows: read on with offset 3.]"
    )
    assert (await call("read", small, path="a", offset=4)).text.startswith("4" * 12 + " [The line")
    assert (await call("read", small, path="a", offset=5)).text == "5\n"
    assert (await call("read", path="a", offset=2, limit=1)).text.startswith("2222\n[")
    assert (await call("read", path="a", offset=9)).text == "a ends at line 5."


async def test_what_is_not_an_ordinary_text_file_is_an_error(agent, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "blob").write_bytes(b"\x89PNG\0")
    call = agent()
    for path in ("pipe", "blob", ".", "absent", "/proc/self/environ"):
        result = await call("read", path=path)
        assert result.is_error
        assert result.decision.allowed
    assert (await call("write", path="pipe", content="")).is_error
    assert (
        await call("write", {"limits": ToolLimits(file_size=3)}, path="a", content="four")
    ).is_error
    assert (await call("grep", pattern="PNG")).text.startswith("Nothing")


async def test_a_path_means_what_the_decision_took_it_to_mean(agent, write, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    write("home/a", "at home")
    write("sub/a", "below")
    write("~/a", "a folder with an odd name")
    call = agent()
    assert (await call("read", path="~/a")).text == "at home"
    assert (await call("read", {"cwd": "sub"}, path="a")).text == "below"
    assert (await call("read", path=f"file://{tmp_path}/sub/a")).text == "below"
    assert (await call("bash", {"cwd": "sub"}, command="cat a")).text == "below"


async def test_a_link_out_of_an_allowed_folder_is_denied(agent, write, tmp_path):
    write("private/key", "secret")
    write("work/notes", "no secret")
    (tmp_path / "work/door").symlink_to("../private")
    (tmp_path / "work/key").symlink_to("../private/key")
    call = agent(rule("allow", "work/**"), {"pattern": "*", "action": "deny"})
    for name, arguments in [
        ("read", {"path": "work/door/key"}),
        ("write", {"path": "work/door/new", "content": ""}),
        ("write", {"path": "work/door/../new", "content": ""}),
        ("grep", {"path": "work/door", "pattern": "secret"}),
        ("list", {}),
    ]:
        assert (await call(name, **arguments)).decision.denied
    assert (await call("grep", pattern="secret", path="work/")).text == "work/notes:1:no secret"
    assert (await call("list", path="work/")).text == "notes"


async def test_writing_a_hard_link_leaves_its_other_name_alone(agent, write, tmp_path):
    os.link(write("locked", "kept"), tmp_path / "other")
    await agent(rule("deny", "locked"))("write", path="other", content="changed")
    assert (tmp_path / "locked").read_text() == "kept"


@pytest.mark.parametrize(
    "hiding",
    [
        rule("deny", "site/hidden/**"),
        rule("deny", "site/hidden/**", "tools:read"),
        rule("ask", "site/hidden/**", "tools:read"),
        rule("deny", "site/hidden/**", "tools:[gl]*"),
        rule("ask", "site/hidden/**", "tools:[gl]*"),
    ],
)
async def test_searches_leave_out_what_may_not_be_read(agent, write, tmp_path, hiding):
    for name in ("site/open.txt", "site/hidden/plan.txt", "site/.git/plan.txt"):
        write(name, "needle\n")
    (tmp_path / "site/link.txt").symlink_to("hidden/plan.txt")
    (tmp_path / "site/loop").symlink_to(".")
    call = agent(hiding)
    assert (await call("grep", pattern="needle", path="site/")).text == "site/open.txt:1:needle"
    assert (await call("glob", pattern="**/*.txt")).text == "site/open.txt"
    assert not {"link.txt", ".git/"} & set((await call("list", path="site")).text.split())


async def test_an_approved_search_shows_its_files(agent, write):
    write("a.txt", "needle")
    call = agent({"pattern": "tools:grep", "action": "ask"})
    assert (await call("grep", pattern="needle")).decision.denied
    assert (await call("grep", {"asker": approve}, pattern="needle")).text == "a.txt:1:needle"


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("*.py", "a.py src/b.py src/deep/c.py"),
        ("./*.py", "a.py"),
        ("src/*", "src/b.py src/d.ts"),
        ("src/**/*.{py,ts}", "src/b.py src/d.ts src/deep/c.py"),
    ],
)
async def test_glob_matches_from_the_folder(agent, write, pattern, found):
    for name in ("a.py", "src/b.py", "src/deep/c.py", "src/d.ts"):
        write(name)
    assert (await agent()("glob", pattern=pattern)).text.split() == found.split()


async def test_a_glob_cannot_leave_the_folder_or_explode(agent):
    for pattern in ("../*", "/etc/*", "{a,b}" * 30):
        assert (await agent()("glob", pattern=pattern)).is_error


async def test_grep_filters_and_bounds_its_results(agent, write):
    write("a.py", "Hit\n" * 5)
    write("b.txt", "hit\n")
    call, two = agent(), {"limits": ToolLimits(results=2)}
    result = await call("grep", two, pattern="hit", glob="*.py", ignore_case=True)
    assert result.text == "a.py:1:Hit\na.py:2:Hit\n[There is more. Narrow the search.]"
    assert (await call("grep", pattern="hit", path="b.txt")).text == "b.txt:1:hit"
    assert "not a regular expression" in (await call("grep", pattern="(")).text


async def test_a_pathological_pattern_hits_the_time_limit(agent, write):
    write("a", "a" * 100 + "b")
    result = await agent()("grep", {"limits": ToolLimits(seconds=1)}, pattern="(a+)+$")
    assert result.is_error
    assert "more than 1 seconds" in result.text


async def test_bash_gives_its_output_and_status(agent):
    result = await agent()("bash", command="echo out; echo err >&2; exit 3")
    assert (result.text, result.is_error) == ("out\nerr\n[Exit status 3.]", True)


async def test_bash_keeps_both_ends_of_a_long_output(agent):
    result = await agent()("bash", {"limits": ToolLimits(output=20)}, command="seq 100000")
    assert result.text == "1\n2\n3\n4\n5\n\n[588875 bytes are left out.]\n\n100000\n"


async def test_bash_does_not_inherit_the_gates_secrets(agent, monkeypatch):
    call = agent()
    for name in ("GATELIST_WEB_TOKEN", "GATELIST_DATABASE_URL", "CDPATH", "ORDINARY"):
        monkeypatch.setenv(name, "marker")
    assert (await call("bash", command="env | grep =marker")).text == "ORDINARY=marker\n"


@pytest.mark.parametrize("ending", ["time-out", "cancellation", "exit"])
async def test_bash_leaves_no_process_behind(agent, tmp_path, ending):
    # The pipe reaches its end only once every process that holds it is gone.
    os.mkfifo(tmp_path / "held")
    line = "exec 3> held; (trap '' TERM HUP; sleep 60) & echo >&3" + "; wait" * (ending != "exit")
    seconds = 3 if ending == "time-out" else 600
    running = asyncio.create_task(agent()("bash", command=line, timeout=seconds))
    with await asyncio.to_thread(open, tmp_path / "held") as held:
        await asyncio.to_thread(held.readline)
        if ending == "cancellation":
            running.cancel()
        assert await asyncio.wait_for(asyncio.to_thread(held.read), 40) == ""
    if ending == "cancellation":
        with pytest.raises(asyncio.CancelledError):
            await running
    else:
        assert ("Timed out" in (await running).text) == (ending == "time-out")


async def test_a_cancellation_while_the_shell_starts_ends_its_children(tmp_path):
    os.mkfifo(tmp_path / "held")
    argv = ["bash", "-c", "exec 3> held; sleep 60 & echo >&3; wait"]
    running = asyncio.create_task(
        run_process(argv, cwd=str(tmp_path), environment=os.environ, seconds=60, limit=10)
    )
    await asyncio.sleep(0)
    await asyncio.sleep(0)
    # Blocking here keeps asyncio from connecting the pipes, while the shell runs on.
    with open(tmp_path / "held") as held:
        held.readline()
        running.cancel()
        assert await asyncio.wait_for(asyncio.to_thread(held.read), 40) == ""
    with pytest.raises(asyncio.CancelledError):
        await running


async def test_after_hooks_get_the_result(agent, write, tmp_path):
    write("a", "text")
    await agent(hooks={"after_tool": [{"command": "cat > seen"}]})("read", path="a")
    assert json.loads((tmp_path / "seen").read_text())["result"] == {
        "text": "text",
        "is_error": False,
    }
