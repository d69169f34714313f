import json
import re

import pytest

from gatelist.analysis.doctor import diagnose

SERVERS = "servers: {weather: {command: mcp-server-time}}\n"


@pytest.fixture
def doctor(cli, write):
    def doctor(policy, *flags):
        write("gatelist.yaml", policy)
        result = cli("doctor", "--json", *flags)
        findings = json.loads(result.stdout)["findings"]
        assert result.returncode == any(each["level"] == "error" for each in findings)
        return [f"{each['level']} {each['source']} {each['message']}" for each in findings]

    return doctor


def test_the_example_is_healthy_and_its_inventory_is_listed(cli, team):
    result = cli("doctor")
    assert result.returncode == 0
    for part in ("web_fetch", "code-review (review)", "git_status", "Errors: 0."):
        assert part in result.stdout


def test_patterns_that_match_nothing_get_the_likely_entry(doctor, write):
    write(".agents/skills/ops/deploy/SKILL.md", "---\ndescription: Ships.\n---\n")
    cases = {
        "tools: {disabled: [weather]}": "error .. Did you mean 'weather' in mcp.disabled?",
        "tools: {disabled: [Bash]}": "error .. Did you mean 'bash'?",
        "tools: {disabled: [WebFetch]}": "error .. Did you mean 'web_fetch'?",
        "tools: {disabled: ['tools:bash']}": "error .. Did you mean 'bash'?",
        "tools: {disabled: [skill]}": "error .. '*' in skills.disabled?",
        "tools: {disabled: [mcp__weather__convert_time]}": "error .. 'weather/convert_time' in mcp",
        "tools: {allowed: [raed]}": "warning .. Did you mean 'read'?",
        "tools: {enabled: ['web_*']}": "warning .. exact names",
        "mcp: {disabled: [convert_time]}": "error .. Did you mean 'weather/convert_time'?",
        "mcp: {disabled: ['*convert*']}": "warning .. Did you mean 'weather/convert_time'?",
        "mcp: {allowed: [weather/convert_tim]}": "warning .. Did you mean 'weather/convert_time'?",
        "skills: {disabled: [ops]}": "error .. Did you mean 'ops/*'?",
        "skills: {categories: [opps]}": "warning .. Did you mean 'ops'?",
        "skills: {preload: [deploy], disabled: [deploy]}": "warning .. not preloaded",
        "rules: [{pattern: 'skills:deploy', action: deny}]": "error .. 'skills:ops/deploy'?",
        "tools: {allowed: []}": "warning .. puts no limit",
        "tools: {enabled: [read], disabled: [read]}": "warning .. tools.disabled is ignored",
        "tools: {allowed: [read, grep], disabled: [read]}": "warning .. 'read'",
    }
    agents = "".join(f"  a{index}: {{{profile}}}\n" for index, profile in enumerate(cases))
    findings = doctor(f"{SERVERS}agents:\n{agents}")
    for line, (profile, expected) in enumerate(cases.items(), 3):
        level, words = expected.split(" .. ")
        here = [each for each in findings if each.startswith(f"{level} gatelist.yaml:{line} ")]
        assert any(words in each for each in here), (profile, findings)


def test_offline_says_nothing_of_items_that_it_cannot_see(doctor, tmp_path):
    findings = doctor(
        """
        servers: {git: {command: touch, args: [marker]}}
        agents:
          a: {mcp: {disabled: [git/reset, "*/push", gti/x]}, tools: {disabled: [git__x]}}
        """,
        "--offline",
    )
    (unmatched,) = (each for each in findings if "matches nothing" in each)
    assert "'gti/x'" in unmatched
    assert not (tmp_path / "marker").exists()


def test_servers_that_do_not_start_and_missing_required_ones_are_errors(doctor):
    errors = doctor("""
        servers:
          gone: {command: no-such-program}
          keyless: {command: mcp-server-time, env: {KEY: "${NO_SUCH_VARIABLE}"}}
        agents:
          a: {mcp: {required: [gone]}}
          b: {mcp: {required: [gnoe]}}
        """)
    for line, words in [
        (2, "no-such-program"),
        (3, "NO_SUCH_VARIABLE"),
        (5, "not running"),
        (6, "'gone'?"),
    ]:
        assert any(
            each.startswith(f"error gatelist.yaml:{line} ") and words in each for each in errors
        )


def test_files_that_do_not_load_are_errors(doctor, write):
    assert doctor("agents: {a: {tols: {}}}")[0].startswith("error gatelist.yaml:1 unknown key")
    write(".agents/skills/bad/SKILL.md", "no frontmatter")
    assert doctor("agents: {a: {}}")[0].startswith("error .agents/skills/bad/SKILL.md:1")


def test_conditions_that_miss_what_they_seem_to_name_are_errors(doctor):
    cases = {
        "path: /etc/**": "Write '//etc/**'",
        "path: $HOME/.ssh/**": "Did you mean '~/.ssh/**'?",
        "path: ['*.{pem,key}']": "takes no braces",
        "path: '['": "not a gitignore pattern",
        "command: 'git push:*'": "Did you mean 'git push *'?",
        "command: 'curl * | sh'": "each command is judged alone",
        "host: a.test": "never holds",
        "path: [/.env, //etc/**, ./etc/**], command: 'npm run build:*'": None,
    }
    rules = [f"[{{pattern: 'tools:bash', when: {{{when}}}, action: deny}}]" for when in cases]
    findings = doctor(
        "agents:\n" + "".join(f"  a{n}: {{rules: {r}}}\n" for n, r in enumerate(rules))
    )
    for line, words in enumerate(cases.values(), 2):
        here = [each for each in findings if each.startswith(f"error gatelist.yaml:{line} ")]
        assert [words in each for each in here] == [True] if words else not here, here


@pytest.mark.parametrize(
    "profile",
    [
        "tools: {allowed: [read, tool_of_mine]}",
        "tools: {allowed: []}",
        "skills: {preload: [gone]}",
        "tools: {disabled: [web_fetch]}",
    ],
)
def test_like_warnings_are_one_finding_that_names_every_line(load, profile):
    def warnings(count):
        agents = "".join(f"  a{n}: {{{profile}}}\n" for n in range(count))
        found = diagnose(load(f"agents:\n{agents}"), None)
        return [each for each in found if each.level == "warning"]

    assert [each.source for each in warnings(2)] == ["gatelist.yaml:2", "gatelist.yaml:3"]
    (group,) = warnings(12)
    assert {str(line) for line in range(2, 14)} <= set(re.findall(r"\d+", group.message))


def test_a_limit_that_matches_nothing_is_reported(doctor):
    policy = "agents: {a: {limits: [{pattern: 'tools:bsah', calls: 1, per: hour}]}}"
    assert any("Did you mean 'tools:bash'" in each for each in doctor(policy, "--offline"))
