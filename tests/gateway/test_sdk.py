"""The official SDK as the independent peer, on both sides of the gateway."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from mcp.extensions.skills.client import SkillsClientExtension
from mcp.shared.exceptions import MCPError
from mcp.types import ElicitResult

pytestmark = pytest.mark.anyio


@pytest.fixture
def sdk_client(tmp_path, era):
    # Only the system's folders are on the path, as for a client that starts `.venv/bin/gatelist`.
    environment = {"GATELIST_STATE_DIR": os.environ["GATELIST_STATE_DIR"], "PATH": os.defpath}
    arguments = ["-m", "gatelist", "serve", "--agent", "a"]
    gateway = StdioServerParameters(
        command=sys.executable, args=arguments, cwd=tmp_path, env=environment
    )
    mode = "legacy" if era == "legacy" else "auto"
    return lambda **options: Client(gateway, mode=mode, **options)


async def test_reviewer_can_see_the_repository_but_not_reset_it(
    policy, sdk_client, write, tmp_path
):
    def git(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=tmp_path, text=True)

    entry = {"command": "mcp-server-git", "args": ["--repository", "."], "start_timeout": 90}
    policy(
        ("git", entry), mcp={"allowed": ["git/git_diff*", "git/git_status"], "required": ["git"]}
    )
    git("init", "-q")
    git("-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "-qm1", "--allow-empty")
    git("add", write("staged.txt", "x"))
    repository = {"repo_path": str(tmp_path)}

    async with sdk_client() as client:
        names = [tool.name for tool in (await client.list_tools()).tools]
        status = await client.call_tool("git__git_status", repository)
        reset = await client.call_tool("git__git_reset", repository)

    assert "git__git_status" in names
    assert "git__git_reset" not in names
    assert not status.is_error
    assert "staged.txt" in status.content[0].text
    assert reset.is_error
    assert "mcp.allowed" in reset.content[0].text
    assert git("diff", "--cached", "--name-only") == "staged.txt\n"


async def test_one_server_s_mistyped_members_do_not_spoil_the_lists(server, policy, sdk_client):
    sloppy = server(
        "sloppy",
        tools=[{"name": "t", "description": 5, "annotations": [], "outputSchema": "x"}],
        prompts=[{"name": "p", "arguments": "x"}],
        resources=[{"uri": "note://nameless", "mimeType": False}],
    )
    policy(server("good"), sloppy)

    async with sdk_client() as client:
        assert len((await client.list_tools()).tools) == 2
        assert len((await client.list_prompts()).prompts) == 1
        assert len((await client.list_resources()).resources) == 1


@pytest.mark.parametrize("protocol", ["auto", "legacy"])
async def test_sdk_server_works_whole_behind_the_gateway(
    policy, sdk_client, write, tmp_path, protocol
):
    for name in ("haiku", "payroll"):
        write(
            f"served/{name}/SKILL.md", f"---\nname: {name}\ndescription: About {name}\n---\nBody."
        )
    arguments = [str(Path(__file__).with_name("sdk_server.py")), str(tmp_path / "served")]
    entry = {
        "command": sys.executable,
        "args": arguments,
        "start_timeout": 90,
        "protocol": protocol,
    }
    rules = [{"pattern": "mcp:peer/greet", "action": "ask"}]
    policy(("peer", entry), rules=rules, skills={"disabled": ["payroll"]})
    questions, progress = [], []

    async def answer(context, params):
        questions.append(params.message.split()[0])
        return ElicitResult(action="accept", content={"name": "Ada"})

    async def on_progress(done, total, message):
        progress.append(done)

    async with sdk_client(
        elicitation_callback=answer, extensions=[SkillsClientExtension()]
    ) as client:
        greeted = await client.call_tool("peer__greet", progress_callback=on_progress)
        note = await client.read_resource("note://x")
        prompt = await client.get_prompt("peer__welcome", {"guest": "Bo"})
        resources = (await client.list_resources()).resources
        with pytest.raises(MCPError, match=r"skills\.disabled"):
            await client.read_resource("skill://payroll/SKILL.md")
        assert "Greet people." in client.instructions
        if protocol == "auto":
            skills = client.extension(SkillsClientExtension)
            (skill,) = (await skills.list_skills()).skills
            assert (await skills.get_skill(skill.uri)).skill.name == "haiku"
            assert len((await skills.read_directory("skill://haiku")).resources) == 1

    assert greeted.structured_content == {"greeting": "Hello, Ada"}
    assert (questions, progress) == (["Allow", "Who"], [1])
    assert note.contents[0].text == "note x"
    assert prompt.messages[0].content.text == "Welcome Bo"
    assert [resource.uri for resource in resources] == ["skill://haiku/SKILL.md"]
