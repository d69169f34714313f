"""Runs a real client against the scripted model, with an empty HOME, dummy keys and no network."""

import json
import os
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from gatelist import Project
from gatelist.state.approvals import Approvals
from gatelist.state.asks import Answer

OPENCODE_OFF = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE")


def step(tool, /, **args):
    return {"tool": tool, "args": args}


def git(folder, line):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    command = ["git", *identity, *line.split()]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


@contextmanager
def answering(root, approves):
    """Watch the project's asks, as `gatelist approve` does. Gives those that came."""
    approvals, ended, asks = Approvals(Project.load(root).state_dir), threading.Event(), []

    def answer():
        while not ended.wait(0.1):
            for ask in approvals.waiting():
                asks.append(ask)
                approvals.answer(ask.id, Answer(approves(ask), approver="me"))

    with approvals.watching():
        threading.Thread(target=answer, daemon=True).start()
        try:
            yield asks
        finally:
            ended.set()


class RealClient:
    """Only what the model needs is set here, in HOME. The project's wiring is `install`'s."""

    name = ""

    def __init__(self, root, home, model):
        if not (folder := os.environ.get("GATELIST_TEST_CLIENTS")):
            pytest.skip("GATELIST_TEST_CLIENTS does not name a folder with the clients")
        self.root, self.home, self.model = root, home, model
        modules = Path(folder, "node_modules")
        # opencode downloads ripgrep unless it finds one, and Codex brings one.
        ripgrep = [str(each.parent) for each in modules.glob("@openai/*/vendor/*/*/rg")]
        self.environment = {
            "PATH": os.pathsep.join([str(modules / ".bin"), *ripgrep, os.environ["PATH"]]),
            "HOME": str(home),
            "TMPDIR": tempfile.mkdtemp(dir=home.parent),
            "GATELIST_STATE_DIR": os.environ["GATELIST_STATE_DIR"],
            # Whatever is meant for another host ends at the model server, which turns it down.
            "HTTPS_PROXY": model.url,
            "NO_PROXY": "127.0.0.1,localhost",
            **self.configure(),
        }

    def write_home(self, name, content):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))

    def without_own_sandbox(self):
        self.command = [
            each.replace("workspace-write", "danger-full-access") for each in self.command
        ]
        return self

    def run(self, script, *arguments, **variables):
        """All that the model was sent."""
        self.model.play(script)
        self.done = subprocess.run(
            [*self.command, *(arguments or ["go"])],
            cwd=self.root,
            env={**self.environment, "PWD": str(self.root), **variables},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=170,
        )
        print(self.done.stdout[-2000:], self.done.stderr[-2000:])
        return "\n".join(request.text for request in self.model.requests)


class Claude(RealClient):
    name = "claude"
    command = (
        *(
            "claude",
            "--allowedTools",
            "Bash,Read,Grep,Glob,Skill,Agent,mcp__gatelist,mcp__corner-shop",
        ),
        *("--permission-mode", "default", "-p"),
    )

    def configure(self):
        return {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "ENABLE_TOOL_SEARCH": "false",
        }

    def shell(self, line):
        return step("Bash", command=line)

    def mcp(self, alias, server="gatelist", **args):
        return step(f"mcp__{server}__{alias}", **args)

    def skill(self, name):
        return step("Skill", skill=name)

    def delegate(self, prompt, agent="general-purpose"):
        return step(
            "Agent", description="job", prompt=prompt, subagent_type=agent, run_in_background=False
        )

    def define_agent(self, name):
        self.write_home(f".claude/agents/{name}.md", f"---\nname: {name}\ndescription: d\n---\nGo.")


class Codex(RealClient):
    name = "codex"
    command = ("codex", "exec", "-s", "workspace-write", "--dangerously-bypass-hook-trust")

    def run(self, *arguments, **options):
        # Codex refuses a setting for a server that no file defines.
        wired = any(
            (each / ".codex/config.toml").exists() for each in (self.root, self.root.parent)
        )
        approves = ("-c", 'mcp_servers.gatelist.default_tools_approval_mode="approve"')
        if wired and approves[1] not in self.command:
            self.command += approves
        return super().run(*arguments, **options)

    def configure(self):
        self.write_home(
            ".codex/config.toml",
            f"""
            model = "scripted"
            model_provider = "lab"
            check_for_update_on_startup = false
            web_search = "disabled"
            analytics.enabled = false
            feedback.enabled = false
            features = {{plugins = false, apps = false}}
            projects."{self.root}".trust_level = "trusted"
            [model_providers.lab]
            name = "lab"
            base_url = "{self.model.url}/v1"
            env_key = "LAB_KEY"
            wire_api = "responses"
            """,
        )
        return {"LAB_KEY": "dummy"}

    def shell(self, line):
        return step("exec_command", cmd=line, login=False)

    def mcp(self, alias, server="gatelist", **args):
        namespace = f"mcp__{server}".replace("-", "_")
        return {**step(alias.replace("-", "_"), **args), "namespace": namespace}

    def skill(self, name):
        return self.shell(f"cat .agents/skills/{name}/SKILL.md")


class Gemini(RealClient):
    name = "gemini"
    command = ("gemini", "-m", "gemini-2.5-flash", "--approval-mode", "yolo", "-p")

    def configure(self):
        self.write_home(
            ".gemini/settings.json",
            {
                "security": {"auth": {"selectedType": "gemini-api-key"}},
                "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
                "privacy": {"usageStatisticsEnabled": False},
                "model": {"disableLoopDetection": True},
            },
        )
        return {
            "GEMINI_API_KEY": "dummy",
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }

    def shell(self, line):
        return step("run_shell_command", command=line)

    def mcp(self, alias, server="gatelist", **args):
        return step(f"mcp_{server}_{alias}", **args)

    def skill(self, name):
        return step("activate_skill", name=name)


class Opencode(RealClient):
    name = "opencode"
    command = ("opencode", "run")

    def configure(self):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": "dummy"},
            "models": {"scripted": {"tool_call": True}},
        }
        self.write_home(
            ".config/opencode/opencode.json",
            {"model": "lab/scripted", "enabled_providers": ["lab"], "provider": {"lab": provider}},
        )
        off = {f"OPENCODE_DISABLE_{feature}": "1" for feature in OPENCODE_OFF}
        return {**off, "npm_config_offline": "true"}

    def shell(self, line):
        return step("bash", command=line)

    def mcp(self, alias, server="gatelist", **args):
        return step(f"{server}_{alias}", **args)

    def skill(self, name):
        return step("skill", name=name)

    def delegate(self, prompt, agent="general"):
        return step("task", description="job", prompt=prompt, subagent_type=agent)

    def define_agent(self, name):
        text = "---\ndescription: d\nmode: all\npermission: {task: allow}\n---\nGo."
        self.write_home(f".config/opencode/agents/{name}.md", text)


CLIENTS = {client.name: client for client in (Claude, Codex, Gemini, Opencode)}
