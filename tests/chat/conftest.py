import json
import textwrap
from contextlib import ExitStack

import pytest

from gatelist import Project
from gatelist.state.audit import open_log
from tests.chat.client import connected, serving
from tests.scripted_model import ScriptedModel
from tests.state.stores import postgres, store
from tests.surfaces import shop

__all__ = ["postgres", "store"]


@pytest.fixture
def model(monkeypatch):
    pytest.importorskip("pydantic_ai")
    with ScriptedModel() as model:
        model.stand_in(monkeypatch)
        yield model


@pytest.fixture
def ledger(tmp_path):
    return tmp_path / "ledger"


@pytest.fixture
def policy(write, ledger):
    """Write the policy, with the scripted model. SHOP stands for the shop server's entry."""

    def policy(text, model="openai-chat:scripted"):
        text = textwrap.dedent(text).replace("SHOP", json.dumps(shop.entry(ledger)))
        return write("gatelist.yaml", (f"model: {model}\n" if model else "") + text)

    return policy


@pytest.fixture
def skills(write):
    for name, category in [("haiku", "poetry"), ("payroll", "money")]:
        write(
            f".agents/skills/{name}/SKILL.md",
            f"---\ndescription: About {name}.\ncategory: {category}\n---\nBody of {name}.\n",
        )


@pytest.fixture
def start(policy):
    """Write the policy, serve it, and connect."""
    with ExitStack() as stack:

        def start(text, **options):
            address = stack.enter_context(serving(policy(text, **options)))
            return stack.enter_context(connected(address))

        yield start


@pytest.fixture
def audit(tmp_path):
    return lambda: list(open_log(Project.load(tmp_path).state_dir).rows())
