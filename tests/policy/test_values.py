import json

import pytest

from gatelist.analysis.doctor.conditions import check_conditions
from gatelist.analysis.lint import lint
from gatelist.policy.errors import ConfigError
from tests.analysis.test_diff import calls, compare, rules  # noqa: F401


@pytest.fixture
def outcome(load):
    """Whether the rule holds, or "unreadable"."""

    def outcome(action, tests, arguments, name="n"):
        policy = load(rules(f"{action} * args: {{{name}: {tests}}}")).policy("a")
        reason = policy.decide("mcp:pay/refund", arguments).reason
        return "unreadable" if reason.endswith("denies") else "by the rule" in reason

    return outcome


@pytest.mark.parametrize("action", ["allow", "ask"])
@pytest.mark.parametrize(
    ("tests", "holding", "failing", "unreadable"),
    [
        (
            "{gt: 100}",
            [101, 100.5, "150", " +1.5e2 ", "0101", 10**400, "100.00000000000000000001"],
            [100, 100.0, "100", -500, ".5", None],
            [True, "", "lots", "1,000", "1_000", "0x100", "nan", "inf", "\u0661", [150], {}],
        ),
        ("{ge: 0.1, lt: 1e3}", [0.1, "0.10", 999], [0.09, 1000], [float("nan"), "1e9999999"]),
        ("{le: 9007199254740992}", [2**53], [2**53 + 1], []),
        ("{any: [prod, 7]}", ["prod", ["dev", "prod"], [7]], ["dev", [], None], [["prod", {}], {}]),
        ("{all: '*@a.com'}", ["x@a.com", ["x@a.com"]], [["x@a.com", "y@b.com"], None], [[None]]),
        ("{absent: true}", [None], ["", 0, False, []], []),
        ("{absent: false}", ["", 0, {}], [None], []),
    ],
)
def test_each_test_reads_its_kind_of_value(outcome, action, tests, holding, failing, unreadable):
    for values, expected in ((holding, True), (failing, False), (unreadable, "unreadable")):
        for value in values:
            assert outcome(action, tests, {"n": value}) == expected, value
    assert outcome(action, tests, {}) == (None in holding)


@pytest.mark.parametrize(
    ("tests", "arguments"),
    [
        ("{gt: 1}", {"N": 2}),
        ("{absent: true}", {"N": 2}),
        ("{all: a}", {"n": []}),
        ("{any: 'true'}", {"n": ["Yes"]}),
    ],
)
def test_a_doubtful_reading_restricts_and_never_allows(outcome, tests, arguments):
    assert (outcome("ask", tests, arguments), outcome("allow", tests, arguments)) == (True, False)


def test_text_in_a_mappings_place_is_no_list_of_one(outcome):
    assert outcome("allow", "{any: x}", {"to": "x"}, name="to.env") == "unreadable"


@pytest.mark.parametrize(
    ("tests", "message"),
    [
        ("{gte: 1}", "unknown key 'gte'"),
        ("{gt: many}", "must be a number"),
        ("{gt: .nan}", "must be a number"),
        ("{}", "is empty"),
        ("{gt: 1, any: a}", "'gt' does not go with 'any'"),
    ],
)
def test_a_mistaken_test_does_not_load(load, tests, message):
    with pytest.raises(ConfigError, match=message):
        load(rules(f"ask * args: {{n: {tests}}}"))


def test_explain_says_the_test_in_words(cli, write):
    write("gatelist.yaml", rules("ask * args: {amount: {gt: 100}, to: {any: '*.gov'}}"))
    call = json.dumps({"amount": "250", "to": ["a.gov"]})
    shown = cli("explain", "a", "tools:pay", "--args", call).stdout
    assert "amount above 100 and to holding '*.gov'" in shown


def test_doctor_finds_tests_that_never_decide(load):
    lines = ["ask * args: {n: {gt: 100}}", "deny * args: {n: {gt: 500}}"]
    project = load(rules(*lines, "ask * args: {m: {gt: 5, le: 5}}", "ask * args: {k: '>9'}"))
    shadowed, empty = (each.message for each in lint(project))
    assert "above 500 never fires: it is shadowed by the ask rule" in shadowed
    assert "no call can match it" in empty
    assert "Did you mean {gt: 9}?" in next(check_conditions(project)).message


@pytest.mark.parametrize(
    ("action", "tight", "loose", "witness"),
    [
        ("ask", "{gt: 100}", "{gt: 500}", {"n": 101}),
        ("ask", "{ge: 100}", "{gt: 100}", {"n": 100}),
        ("deny", "{lt: 0.2}", "{le: 0.1}", {"n": 0.15}),
        ("deny", "{any: [a, b]}", "{any: a}", {"n": ["b"]}),
        ("allow", "{le: 10}", "{le: 11}", {"n": 11}),
        ("allow", "{all: a}", "{all: [a, b]}", {"n": ["b"]}),
        ("allow", "{all: 'x@a.com'}", "{all: '?@a.com'}", None),
    ],
)
def test_diff_proves_each_test_with_a_witness(compare, action, tight, loose, witness):  # noqa: F811
    rest = ["ask mcp:pay/refund"] * (action == "allow")
    old, new = (rules(f"{action} mcp:pay/refund args: {{n: {t}}}", *rest) for t in (tight, loose))
    ((_, arguments),) = calls(compare(old, new))
    assert arguments == (witness or arguments)
    assert compare(new, old)["result"] == "narrower"


def test_one_list_for_two_allows_is_wider_by_a_mixed_list(compare):  # noqa: F811
    apart = rules("allow tools:x args: {n: {all: a}}", "allow tools:x args: {n: {all: b}}", "ask *")
    joined = rules("allow tools:x args: {n: {all: [a, b]}}", "ask *")
    ((_, arguments),) = calls(compare(apart, joined))
    assert sorted(arguments["n"]) == ["a", "b"]
