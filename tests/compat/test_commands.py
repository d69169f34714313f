import json
import os
import sys
import sysconfig

import pytest

from tests.compat.exchanges import report_of
from tests.compat.shapes import losses
from tests.compat.workspace import gatelist, process, recorded

COMMANDS, REPORTS = recorded("commands"), recorded("reports")


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_is_still_accepted(command, space):
    # One unknown flag keeps the command from running. The error names all that was not understood.
    for line in COMMANDS[command]:
        code, _, err = gatelist(*line.split(), "--unheard-of")
        assert code == 2, line
        assert err.endswith("unrecognized arguments: --unheard-of\n"), line


@pytest.mark.parametrize("line", REPORTS)
def test_json_keeps_its_fields_and_exit_code(line, stored):
    old, new = REPORTS[line], report_of(line, stored)
    assert losses(old["prints"], new["prints"]) == []
    assert new["exit"] == old["exit"]


def test_program_runs_by_name_and_as_a_module():
    script = os.path.join(sysconfig.get_path("scripts"), "gatelist")
    for program in ([script], [sys.executable, "-m", "gatelist"]):
        assert process(*program, "--version").out.startswith("gatelist ")


def test_policy_is_named_before_the_command_after_it_or_in_the_environment(space, monkeypatch):
    monkeypatch.chdir(space.root.parent)
    file = "project/gatelist.yaml"
    assert gatelist("test").code == 2
    for flag in ("-c", "--config"):
        assert gatelist(flag, file, "test").code == gatelist("test", flag, file).code == 0
    monkeypatch.setenv("GATELIST_CONFIG", file)
    assert gatelist("test").code == 0


def test_schema_is_printed_for_a_policy_and_for_an_agent_file():
    assert "servers" in json.loads(gatelist("schema").out)["properties"]
    assert "permission_mode" in gatelist("schema", "--agent-file").out


def test_saved_completion_script_still_gets_its_words(space):
    assert "--json" in gatelist("completion", "bash", "--after", "doctor").out.split()
