import json

import pytest

from gatelist import Project
from gatelist.clients.importers.importing import import_path


class Result:
    """An import, loaded as a project."""

    def __init__(self, imported, root):
        root.mkdir(exist_ok=True)
        (root / "gatelist.yaml").write_text(imported.text, encoding="utf-8")
        self.project = Project.load(root / "gatelist.yaml")
        self.text, self.policy, self.formats = imported.text, imported.policy, imported.formats
        self.notes = "\n".join(map(str, imported.notes))

    def __call__(self, key, agent=None, channel=None, via=(), **arguments):
        """The verdict on a call by the named agent, else the default one, else the only one."""
        agent = agent or self.project.default_agent
        if agent is None:
            (agent,) = self.project.agent_ids
        return self.project.policy(agent, channel, via).decide(key, arguments).verdict

    def bash(self, command, agent=None):
        return self("tools:bash", agent, command=command)


@pytest.fixture
def load_import(tmp_path):
    return lambda path, wanted=None: Result(import_path(path, wanted), tmp_path / "project")


@pytest.fixture
def imported(write, tmp_path, load_import):
    """Import one file, or the folder of several. Text is written as it is, and data as JSON."""

    def imported(files, wanted=None):
        paths = [
            write(
                f"source/{name}",
                content if isinstance(content, str) else json.dumps(content, indent=1),
            )
            for name, content in files.items()
        ]
        return load_import(paths[0] if len(paths) == 1 else tmp_path / "source", wanted)

    return imported
