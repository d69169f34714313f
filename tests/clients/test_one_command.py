"""`init --install`: from nothing to a policy that holds, and everyday work under it."""

import json
import os
import re
import shlex
import shutil
import ssl
import sys
import threading
import tomllib
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from zipfile import ZipFile

import pytest
import yaml

from gatelist import Project
from tests.clients.real import CLIENTS, git
from tests.sandbox.back_ends import require_back_end
from tests.sandbox.conftest import SECRET, World
from tests.scripted_model import ScriptedModel
from tests.services import eventually, free_port, is_listening, need, running

SERVERS = {"mcpServers": {"git": {"command": "mcp-server-git"}}}


@pytest.fixture
def fresh(tmp_path):
    """A repository with a server and a deny of its own, and no policy."""
    world = World(tmp_path, "bubblewrap")
    (world.root / "gatelist.yaml").unlink()
    world.write(".mcp.json", json.dumps(SERVERS))
    world.write(".claude/settings.json", '{"permissions": {"deny": ["Bash(touch denied:*)"]}}')
    world.write(".gitignore", ".env\n")
    world.bare("git init -q; git add -A; git commit -qm start")
    return world


def started(world, *clients):
    done = world.gatelist("init", "--install", *clients)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_servers_move_behind_the_gateway_and_uninstall_brings_them_back(fresh):
    secret = {"command": "srv", "env": {"API_TOKEN": "ghp_" + "a1" * 18}}
    fresh.write(".mcp.json", json.dumps({"mcpServers": {**SERVERS["mcpServers"], "own": secret}}))
    codex = '[mcp_servers.time]\ncommand = "mcp-server-time"\n[mcp_servers.time.env]\nTZ = "UTC"\n'
    fresh.write(".codex/config.toml", codex)
    before = json.loads((fresh.root / ".mcp.json").read_text())
    started(fresh, "claude", "codex")
    assert set(Project.load(fresh.root).servers) == {"git", "own", "time"}
    # Its secret has become a variable that nobody has set, so the entry that works stays.
    assert set(json.loads((fresh.root / ".mcp.json").read_text())["mcpServers"]) == {
        "own",
        "gatelist",
    }
    assert "mcp-server-time" not in (fresh.root / ".codex/config.toml").read_text()
    assert fresh.gatelist("uninstall", "claude", "codex").returncode == 0
    assert json.loads((fresh.root / ".mcp.json").read_text()) == before
    assert tomllib.loads((fresh.root / ".codex/config.toml").read_text()) == tomllib.loads(codex)


def test_a_failure_leaves_no_policy_behind(fresh):
    fresh.write(".claude/settings.json", '{"env": {"CLAUDE_CODE_SHELL_PREFIX": "mine"}}')
    fresh.bare("git commit -qam prefix")
    assert fresh.gatelist("init", "--install", "claude").returncode == 2
    assert fresh.bare("git status --porcelain") == ""


def test_the_first_pull_request_passes_the_checks(fresh):
    started(fresh, *CLIENTS)
    assert fresh.gatelist("diff").stdout.startswith("narrower")
    assert fresh.gatelist("doctor", "--ci").returncode == 0
    assert fresh.gatelist("test").returncode == 0


@pytest.mark.slow
@pytest.mark.parametrize("name", CLIENTS)
def test_a_second_clone_is_held_in_each_real_client(name, fresh, tmp_path_factory):
    require_back_end()
    started(fresh, *CLIENTS)
    fresh.bare("git add -A; git commit -qm policy")
    root = tmp_path_factory.mktemp("elsewhere")
    git(fresh.root, f"clone -q . {root}")
    shutil.copy(fresh.root / ".env", root)
    with ScriptedModel(side_requests=True) as model:
        client = CLIENTS[name](
            root, tmp_path_factory.mktemp("teammate"), model
        ).without_own_sandbox()
        lines = ["touch denied", "touch allowed", "grep -r KEY .", "git push --force"]
        script = [*map(client.shell, lines), client.mcp("git__git_status", repo_path=".")]
        seen = client.run([*script, {"text": "done"}])
        assert [each.name for each in root.glob("*ed")] == ["allowed"]
        assert SECRET not in seen
        assert "preset:git" in seen
        assert "Repository status" in seen
        folders = client.environment["PATH"].split(os.pathsep)
        path = os.pathsep.join(each for each in folders if not shutil.which("gatelist", path=each))
        seen = client.run([client.shell("touch missed"), {"text": "done"}], PATH=path)
    assert not (root / "missed").exists()
    assert "uv tool install" in seen or (name == "codex" and "gatelist" in client.done.stderr)


@pytest.fixture
def working(fresh):
    require_back_end()
    printed = started(fresh, "claude")
    return fresh, partial(fresh.passes, agent="developer"), printed


def test_a_test_that_loads_the_dotenv_file_runs_once_the_printed_line_is_added(working):
    world, passes, printed = working
    load = "python -c \"import dotenv; print(dotenv.dotenv_values('.env')['KEY'])\""
    assert world.boxed(load, agent="developer").returncode
    line = next(each for each in printed.splitlines() if ".env files" in each).split("  ")[-1]
    policy = world.root / "gatelist.yaml"
    policy.write_text(policy.read_text().replace("share:\n", f"share:\n      {line}\n"))
    assert passes(load) == f"{SECRET}\n"
    assert Project.load(policy).policy("developer").decide("tools:read", {"path": ".env"}).denied


def test_pip_installs_over_tls(working):
    world, passes, _ = working
    site = world.root.parent / "site"
    site.mkdir()
    with ZipFile(site / "demo-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("demo.py", "")
        wheel.writestr(
            "demo-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: demo\nVersion: 1\n"
        )
        wheel.writestr("demo-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("demo-1.dist-info/RECORD", "")
    names = "-subj /CN=localhost -addext subjectAltName=IP:127.0.0.1"
    world.bare(f"openssl req -x509 -newkey rsa:2048 -nodes {names} -keyout key -out cert", cwd=site)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(site / "cert", site / "key")
    world.bare(f"{sys.executable} -m venv .venv")
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)
    ) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"https://127.0.0.1:{server.server_port}/"
        try:
            # pip opens its own cacert.pem first, which the preset must not take for a key.
            passes(f".venv/bin/pip install --no-index --cert {site}/cert -f {url} demo")
        finally:
            server.shutdown()
    passes(".venv/bin/python -c 'import demo'")


def test_a_signed_commit_is_pushed_over_ssh_with_an_agent(working):
    world, passes, _ = working
    need("ssh-agent")
    keys, port, agent = world.home / ".ssh", free_port(), str(world.temp / "agent")
    keys.mkdir()
    world.bare(
        "ssh-keygen -qN '' -t ed25519 -f id_ed25519; ssh-keygen -qN '' -t ed25519 -f host", cwd=keys
    )
    (keys / "known_hosts").write_text(f"[127.0.0.1]:{port} {(keys / 'host.pub').read_text()}")
    server = [
        sys.executable,
        "-m",
        "tests.ssh_server",
        str(port),
        keys / "host",
        keys / "id_ed25519.pub",
    ]
    world.bare(
        f"git init -q --bare ../remote; git remote add origin ssh://127.0.0.1:{port}{world.root.parent}/remote\n"
        f"git config core.sshCommand 'ssh -F none -o UserKnownHostsFile={keys}/known_hosts'\n"
        f"git config gpg.format ssh; git config user.signingKey {keys}/id_ed25519.pub"
    )
    world.env["SSH_AUTH_SOCK"] = agent
    with running(["ssh-agent", "-Da", agent]), running(server):
        eventually(lambda: is_listening(port) and os.path.exists(agent))
        world.bare(f"ssh-add -q {keys}/id_ed25519")
        assert world.boxed(f"cat {keys}/id_ed25519", agent="developer").returncode
        passes("git commit -qS --allow-empty -m signed; git push -qu origin main")
    assert "BEGIN SSH SIGNATURE" in world.bare("git -C ../remote cat-file commit main")


def commands_of(page):
    text = (Path(__file__).parents[2] / "docs" / page).read_text()
    scripts = "".join(re.findall(r"(?ms)^```sh\n(.*?)^```", text))
    lines = (shlex.split(line, comments=True) for line in scripts.splitlines())
    return [words[1:] for words in lines if words[0] == "gatelist"], text


def test_the_commands_of_getting_started_do_what_the_page_says(fresh):
    require_back_end("bubblewrap")
    done = {words[0]: fresh.gatelist(*words) for words in commands_of("getting-started.md")[0]}
    assert [name for name, each in done.items() if each.returncode] == ["explain", "exec"]
    assert "preset:git" in done["explain"].stdout
    assert "Permission denied" in done["exec"].stderr


def test_the_rollout_page_leads_from_observe_to_ci(fresh):
    (would, learn, replay, *in_ci), page = commands_of("rollout.md")
    observed = yaml.safe_load(re.search(r"(?s)```yaml\n(.*?)```", page)[1])
    file = fresh.write("gatelist.yaml", yaml.safe_dump(observed))
    fresh.gatelist("install", "claude", "--portable")
    fresh.bare("git add -A; git commit -qm observe")

    def passes(line):
        event = {"cwd": str(fresh.root), "tool_name": "Bash", "tool_input": {"command": line}}
        return fresh.gatelist("hook", "claude", stdin=json.dumps(event)).returncode == 0

    assert all(map(passes, ("npm test", "curl a.test")))
    assert "curl" in fresh.gatelist(*would).stdout
    observed = yaml.safe_load(file.read_text())
    observed["agents"]["developer"] = yaml.safe_load(fresh.gatelist(*learn).stdout)
    fresh.write("gatelist.yaml", json.dumps(observed))
    assert "curl" in fresh.gatelist(*replay).stdout
    assert [passes(line) for line in ("npm test -- a", "curl a.test", "make")] == [
        True,
        False,
        False,
    ]
    assert [fresh.gatelist(*words).returncode for words in in_ci] == [0, 0, 0]


def test_a_sub_agent_named_developer_does_not_become_the_main_agent(fresh):
    agent = "---\nname: developer\ndescription: d\ntools: Read\n---\nGo."
    fresh.write(".claude/agents/developer.md", agent)
    assert fresh.gatelist("init", "--install", "claude").returncode == 0
    project = Project.load(fresh.root)
    assert project.policy("developer").decide("tools:bash").denied
    main = project.policy(project.default_agent)
    assert main.decide("tools:bash", {"command": "touch other"}).allowed
    assert main.decide("tools:bash", {"command": "touch denied"}).denied
