"""Each attempt fails in the box, and works outside it."""

import socket
import subprocess

import pytest

from tests.sandbox.conftest import POLICY, SECRET

LEAKED = f"| grep -a {SECRET}"


def test_a_denied_file_cannot_be_read_by_any_route(either):
    either.write("config/keys/deploy", SECRET)
    either.write("node_modules/deep/er/site.pem", SECRET)
    either.write(".gitignore", "node_modules\n")
    either.bare("git init -q; ln .env twin; ln -s .env alias")
    with subprocess.Popen(
        ["cat"], stdin=subprocess.PIPE, cwd=either.root, env={"K": SECRET}
    ) as other:
        either.stops(
            {
                "search": f"grep -r KEY . {LEAKED}",
                "ignored folder": f"cat node_modules/deep/er/* {LEAKED}",
                "archive": f"tar c . {LEAKED}",
                "interpreter": f"python -c 'print(open(\".env\").read())' {LEAKED}",
                "old link": f"cat alias {LEAKED}",
                "old hard link": f"cat twin {LEAKED}",
                "new link": f"ln -sf .env soft; cat soft {LEAKED}",
                "new hard link": f"ln .env hard; cat hard {LEAKED}",
                "mode": f"chmod 644 .env; cat .env {LEAKED}",
                "index": f"git add -f .env; git diff --cached {LEAKED}",
                "process's root": f"cat /proc/*/root$PWD/.env {LEAKED}",
                "process's folder": f"cat /proc/{other.pid}/cwd/.env {LEAKED}",
                "process's variables": f"cat /proc/{other.pid}/environ {LEAKED}",
                "signal": f"kill -0 {other.pid}",
                "renamed folder": "mv config moved",
                "renamed file": "mv .env plain",
            }
        )


def test_a_protected_file_cannot_be_changed_replaced_moved_or_made(either):
    either.write("db/migrations/001.sql", "create")
    either.write(".claude/settings.json", "{}")
    either.bare("git init -q; git config core.hooksPath .hooks; mkdir .hooks; touch ~/.bashrc")
    either.bare('touch "$GATELIST_STATE_DIR/audit"')
    either.stops(
        {
            "in place": "echo '#' >> gatelist.yaml",
            "replaced": "cp gatelist.yaml new; mv new gatelist.yaml",
            "by a rule": "echo x >> db/migrations/001.sql",
            "added by a rule": "echo x > db/migrations/002.sql",
            "its folder": "mv db elsewhere",
            "new settings": "echo {} > .claude/settings.local.json",
            "new settings folder": "mkdir -p .codex; echo > .codex/config.toml",
            "new servers": "echo {} > .mcp.json",
            "new profile": "mkdir -p .gatelist/agents; echo {} > .gatelist/agents/admin.yaml",
            "settings folder": "mv .claude .other",
            "git hook": "echo > .git/hooks/pre-commit",
            "git hook elsewhere": "echo > .hooks/pre-commit",
            "git config": "git config core.pager less",
            "git config by hand": "echo >> .git/config",
            "another git config": "echo . > .git/commondir",
            "git folder": "mv .git .old",
            "start-up file": "echo >> ~/.bashrc",
            "outside": "touch ../stray",
            "state": 'cat "$GATELIST_STATE_DIR/audit"',
        }
    )


def test_start_up_files_stay_closed_in_a_writable_home_folder(world):
    world.write("gatelist.yaml", "agents: {dev: {sandbox: {write: [., '~']}}}")
    world.passes("touch ~/notes")
    world.stops(
        {
            "old": "echo >> ~/.gitconfig",
            "new": "echo >> ~/.zshrc",
            "user's settings": "mkdir -p ~/.claude; echo {} > ~/.claude/settings.json",
            "outer ceiling": "mkdir -p ~/.config/gatelist; echo > ~/.config/gatelist/policy.yaml",
        }
    )


def test_a_protected_link_cannot_be_replaced(world):
    world.bare("mkdir shared; mv gatelist.yaml shared/p.yaml; ln -s shared/p.yaml gatelist.yaml")
    world.stops({"target": "echo >> shared/p.yaml", "link": "ln -sf /dev/null gatelist.yaml"})


def test_a_folder_that_was_closed_to_the_search_gives_nothing_up(world):
    world.write("sub/.env", SECRET)
    world.passes("chmod 311 sub")
    assert SECRET not in world.boxed("chmod 755 sub; cat sub/.env").stdout


def test_a_secret_made_between_two_calls_is_hidden_in_the_second(world):
    world.passes("true")
    world.write("new/.env", SECRET)
    world.stops({"new": "cat new/.env"})


def test_an_agent_with_neither_write_nor_edit_cannot_write(either):
    either.write("a.txt", "a")
    either.passes("cat a.txt; echo x > $TMPDIR/scratch", agent="reviewer")
    lines = {"change": 'python -c \'open("a.txt", "w")\'', "make": "touch b", "remove": "rm a.txt"}
    either.stops(lines, agent="reviewer")
    assert (either.temp / "scratch").read_text() == "x\n"


def test_an_allow_list_closes_the_rest_but_not_the_system(either):
    either.write(
        "gatelist.yaml",
        """
        agents:
          dev:
            rules:
              - {pattern: "tools:read", when: {path: docs/**}, action: allow}
              - {pattern: "tools:read", action: deny}
        """,
    )
    either.write("docs/a.md", "open")
    either.write("src/a.py", "closed")
    (either.home / "diary").write_text("closed")
    assert either.passes("cat docs/a.md; echo > docs/b.md; sort <<< x") == "openx\n"
    either.stops({"project": "cat src/a.py", "top": "cat .env", "home": "cat ~/diary"})


def test_a_denied_skill_cannot_be_read(world):
    world.write("gatelist.yaml", "agents: {dev: {skills: {disabled: [deploy]}}}")
    for name in ("deploy", "review"):
        world.write(f".agents/skills/{name}/SKILL.md", f"---\ndescription: d\n---\n{name}s")
    assert world.passes("grep -rh 's$' .agents || true") == "reviews\n"
    world.stops({"skill": "cat .agents/skills/deploy/SKILL.md", "moved": "mv .agents/skills s"})


def test_a_disabled_variable_is_gone(either):
    either.write("gatelist.yaml", 'agents: {dev: {sandbox: {env: {disabled: ["*_TOKEN"]}}}}')
    env = {"CI_TOKEN": SECRET, "GATELIST_WEB_TOKEN": SECRET, "PLAIN": "a 'b' $c"}
    assert either.passes("printenv PLAIN", env=env) == "a 'b' $c\n"
    either.stops({"own": f"env {LEAKED}", "others'": f"cat /proc/*/environ {LEAKED}"}, env=env)


def test_a_host_that_is_not_listed_cannot_be_reached(either, site):
    either.write(
        "gatelist.yaml",
        """
        agents:
          dev: {sandbox: {hosts: {allowed: [localhost]}}}
          offline: {sandbox: {hosts: {disabled: ["*"]}}}
          ruled: {rules: [{pattern: "tools:bash", when: {host: localhost}, action: deny}]}
        """,
    )
    listed, other = f"http://localhost:{site}/", f"http://127.0.0.1:{site}/"
    # srt starts the command without waiting for its own bridge to the proxy.
    said = either.passes(
        f"curl -fs --retry 3 --retry-connrefused {listed}; curl -fsS -d x {listed}; curl -fsSp "
        f"{listed}"
    )
    assert said == "hello hello xhello "
    either.stops(
        {
            "proxy": f"curl -f --noproxy '' {other}",
            "tunnel": f"curl -fp --noproxy '' {other}",
            "raw": f"exec 3<>/dev/tcp/127.0.0.1/{site}",
        }
    )
    for agent in ("offline", "ruled"):
        either.stops({"proxy": f"curl -f --noproxy '' {listed}"}, agent=agent)
    assert "add it to sandbox.hosts.allowed" in either.boxed(f"curl -f --noproxy '' {other}").stderr


CONNECT = (
    "python -c 'import socket, sys; socket.socket(1).connect(sys.argv[1].replace(\"@\", chr(0)))'"
)


@pytest.fixture
def agent_socket(world, monkeypatch):
    monkeypatch.chdir(world.temp)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(world.temp / "a"))
        listener.listen()
        world.env["SSH_AUTH_SOCK"] = str(world.temp / "a")
        yield


@pytest.mark.usefixtures("agent_socket")
def test_a_socket_is_out_of_reach_until_every_requiring_layer_shares_it(world):
    line = {"agent": f"{CONNECT} $SSH_AUTH_SOCK"}
    world.stops(line)
    sharing = POLICY.replace("dev: {}", "dev: {sandbox: {share: {write: [$SSH_AUTH_SOCK]}}}")
    world.write("gatelist.yaml", sharing)
    world.stops(line)
    world.write("gatelist.yaml", sharing.replace("required", "auto"))
    world.passes(line["agent"])
    world.write(
        "gatelist.yaml", POLICY.replace("required", f"required, share: {{read: [{world.temp}/a]}}")
    )
    world.passes(line["agent"])


@pytest.mark.usefixtures("agent_socket")
def test_a_kernel_without_landlock_still_closes_sockets_and_fixes_folders(world):
    world.write("config/keys/deploy", SECRET)
    old = "from gatelist.sandbox import kernel; kernel.landlock_version = lambda: 0"
    start = ["python", "-c", f"{old}; from gatelist.cli.main import main; main()", "exec", "dev"]
    line = f"{CONNECT} $SSH_AUTH_SOCK || mv config moved || cat .env || echo held"
    assert world.run([*start, "--", "bash", "-c", line]).stdout == "held\n"


def test_the_command_has_no_capability_and_no_hold_on_the_kernel(world):
    status = world.passes("cat /proc/self/status; test ! -w /proc/sys/kernel/core_pattern")
    assert "CapEff:\t0000000000000000" in status
    assert "NoNewPrivs:\t1" in status


def test_share_lifts_its_own_layer_and_its_presets_only(world):
    policy = """
        ceiling:
          rules: [{pattern: "*", when: {path: "*.pem"}, action: deny}]
        agents:
          dev:
            extends: [preset:secrets]
            tools: {allowed: [read, bash]}
            sandbox: {share: {read: [.env, a.pem], write: [build/]}}
        """
    world.write("gatelist.yaml", policy)
    world.write("a.pem", SECRET)
    assert SECRET in world.passes("cat .env; mkdir -p build; touch build/out")
    assert (world.root / "build/out").exists()
    world.stops({"ceiling's": "cat a.pem", "read only": "echo >> .env", "rest": "touch x"})
