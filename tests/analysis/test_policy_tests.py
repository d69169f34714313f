import json

POLICY = """
    channels: {slack: {tools: {disabled: [bash]}}}
    agents:
      lead: {tools: {disabled: [write]}}
      a:
        rules:
          - {pattern: "tools:bash", when: {command: "git push*"}, action: ask}
    tests:
      - {agent: a, key: "tools:bash", expect: allow}
      - {agent: a, key: "tools:bash", channel: slack, expect: deny}
      - {agent: a, key: "tools:write", via: [lead], expect: deny}
      - {agent: a, key: "tools:bash", args: {command: git push}, expect: %s}
"""


def test_tests_that_hold_pass(cli, write):
    write("gatelist.yaml", POLICY % "ask")
    done = cli("test")
    assert (done.returncode, done.stdout) == (0, "4 passed, 0 failed\n")


def test_a_failure_names_its_line_and_the_deciding_one(cli, write):
    write("gatelist.yaml", POLICY % "deny")
    done = cli("test")
    assert done.returncode == 1
    failure, deciding, total = done.stdout.splitlines()
    assert (
        failure == 'gatelist.yaml:11: a tools:bash {"command": "git push"}: expected deny, got ask'
    )
    assert deciding.startswith("    gatelist.yaml:6: held for approval")
    assert total == "3 passed, 1 failed"
    last = json.loads(cli("test", "--json").stdout)["tests"][-1]
    assert (last["passed"], last["verdict"], last["source"]) == (False, "ask", "gatelist.yaml:6")


def test_a_policy_with_no_tests_says_so(cli, write):
    write("gatelist.yaml", "agents: {a: {}}")
    assert "has no tests" in cli("test").stderr


def test_a_test_that_names_nothing_known_gets_a_warning(cli, write):
    cases = {
        "key: 'tools:bsah'": "Did you mean 'tools:bash'?",
        "key: 'tools:WebFetch'": "Did you mean 'tools:web_fetch'?",
        "key: 'mcp:gti/log'": "Did you mean 'mcp:git/log'?",
        "key: 'skills:deplyo'": "Did you mean 'skills:deploy'?",
        "key: 'tools:bash', args: {comand: ls}": "Did you mean 'command'?",
        "key: 'tools:bash', args: {command: ls}": None,
        "key: 'mcp:git/log'": None,
        "key: 'tools:refund_order'": None,
    }
    write(".agents/skills/deploy/SKILL.md", "---\ndescription: Ships.\n---\n")
    tests = "".join(f"  - {{agent: a, {case}, expect: allow}}\n" for case in cases)
    write(
        "gatelist.yaml", f"servers: {{git: {{command: x}}}}\nagents: {{a: {{}}}}\ntests:\n{tests}"
    )
    warnings = cli("test").stderr.splitlines()
    for line, words in enumerate(cases.values(), 4):
        here = [each for each in warnings if f"gatelist.yaml:{line}:" in each]
        assert [words in each for each in here] == [True] if words else not here, here
