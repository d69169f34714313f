"""The stages alone, with the test as their driver."""

import json

import pytest

from gatelist import Verdict
from gatelist.guard.pipeline import ClientPrompts, stages
from gatelist.policy.request import Caller, Request
from gatelist.state.asks import Answer, Unattended
from gatelist.state.stops import Stop

CALLER = Caller("a", conversation="talk")
ASKS = {"rules": [{"pattern": "tools:write", "action": "ask"}]}
YES = Answer(True)


@pytest.fixture
def policy(load):
    return lambda agent, ceiling=None: load(
        json.dumps({"ceiling": ceiling or {}, "agents": {"a": agent}})
    ).policy("a")


def call(tool, path="a", **more):
    return Request(f"tools:{tool}", {"path": path}, caller=CALLER, **more)


def drive(policy, *requests, prompts=ClientPrompts.NEVER, **replies):
    """The verdict, and the actions by kind. `replies` has a list of results for a kind."""
    usual = {
        "FindCounted": lambda _: (),
        "Reserve": lambda action: ([0] * len(action.quotas), 1.0),
        "DecideAgain": lambda action: policy.answer(action.request),
    }
    steps, seen, result = stages(policy, requests, prompts), {}, None
    try:
        while True:
            action = steps.throw(result) if isinstance(result, Exception) else steps.send(result)
            kind = type(action).__name__
            seen.setdefault(kind, []).append(action)
            reply = usual.get(kind, lambda _: None)
            result = replies[kind].pop(0) if kind in replies else reply(action)
    except StopIteration as end:
        return end.value.verdict, seen


def asked(seen):
    return [(each.ask.key, each.ask.arguments["path"]) for each in seen.get("AskPerson", ())]


def test_every_part_that_asks_is_put_to_the_person_as_it_is(policy):
    parts = [call("read"), call("write"), call("write", implied=True)]
    parts += [call("write", "b", implied=True), call("write", implied=True), call("write", "c")]
    verdict, seen = drive(policy(ASKS), *parts, AskPerson=[YES, YES, Answer(False)])
    assert verdict == "deny"
    assert asked(seen) == [("tools:write", path) for path in "abc"]
    assert {each.ask.agent for each in seen["AskPerson"]} == {"a"}


def test_an_approval_that_stands_covers_later_parts_under_the_same_rules_only(policy):
    other = {"rules": [{"pattern": "*", "when": {"path": "c"}, "action": "ask"}]}
    answers = [Answer(True, seconds=60), Answer(True)]
    parts = [call("write", path) for path in "abc"]
    verdict, seen = drive(policy(ASKS, other), *parts, AskPerson=answers)
    assert (verdict, asked(seen)) == ("allow", [("tools:write", "a"), ("tools:write", "c")])
    assert [each.seconds for each in seen["KeepApproval"]] == [60]


def test_no_approval_stands_for_an_ask_that_has_no_rule(policy):
    hooked = {**ASKS, "hooks": {"before_tool": [{"command": "x", "pattern": "tools:read"}]}}
    verdict, seen = drive(
        policy(hooked),
        call("write"),
        call("read"),
        RunHook=[(Verdict.ASK, "Sure?")],
        AskPerson=[Answer(True, "conversation"), Answer(False)],
    )
    assert (verdict, len(asked(seen))) == ("deny", 2)
    assert "KeepApproval" not in seen


def test_a_question_that_goes_back_to_the_caller_ends_the_call(policy):
    verdict, seen = drive(policy(ASKS), call("write"), call("write", "b"), AskPerson=[None, YES])
    assert (verdict, len(asked(seen))) == ("ask", 1)
    assert [row.request.arguments for row in seen["WriteRow"]] == [{"path": "a"}]


@pytest.mark.parametrize("wait", ["ask", "hook"])
@pytest.mark.parametrize("change", ["deny", "ask", "stop"])
def test_what_changes_during_a_wait_holds(policy, wait, change):
    before = policy(ASKS if wait == "ask" else {"hooks": {"before_tool": [{"command": "x"}]}})
    replies = {"AskPerson": [YES], "RunHook": [(Verdict.ALLOW, "")]}
    if change == "stop":
        replies["FindStop"] = [None, Stop("a", "pat", 0)]
    else:
        after = policy({}, {"rules": [{"pattern": "*", "action": change}]})
        replies["DecideAgain"] = [after.answer(call("write"))]
    assert drive(before, call("write"), **replies)[0] == "deny"


@pytest.mark.parametrize(("is_watched", "verdict"), [(True, "allow"), (False, "deny")])
def test_where_the_client_has_no_person_only_a_watcher_answers(policy, is_watched, verdict):
    answers = [Unattended("Nobody."), YES]
    found, seen = drive(policy(ASKS), call("write"), AskPerson=answers, FindWatcher=[is_watched])
    assert found == verdict
    assert [each.of_watchers for each in seen["AskPerson"]] == [False, True][: 1 + is_watched]


def test_a_hooks_ask_is_denied_where_a_layer_does_not_ask(policy):
    hooked = policy({"hooks": {"before_tool": [{"command": "x"}]}}, {"permission_mode": "dont_ask"})
    replies = {"RunHook": [(Verdict.ASK, "Sure?")], "AskPerson": [YES]}
    assert drive(hooked, call("read"), **replies)[0] == "deny"


def test_a_call_is_counted_in_the_limits_of_each_of_its_parts(policy):
    limits = [{"pattern": f"tools:{name}", "calls": 1, "per": "day"} for name in ("write", "edit")]
    parts = call("write", to_gateway=True), call("edit")
    verdict, seen = drive(policy({"limits": limits}), *parts)
    assert (verdict, len(seen["Reserve"][0].quotas)) == ("allow", 2)
    assert seen["HandOver"] == [(parts[0], seen["Reserve"][0].quotas)]


def test_a_part_that_is_refused_ends_the_call_before_any_later_stage(policy):
    limited = {**ASKS, "limits": [{"pattern": "tools:read", "calls": 1, "per": "day"}]}
    verdict, seen = drive(policy(limited), call("write"), call("read"), Reserve=[([9], None)])
    assert (verdict, asked(seen)) == ("deny", [])
    assert [row.decision.verdict for row in seen["WriteRow"]] == ["deny"]


def test_an_error_in_any_stage_denies(policy):
    verdict, _ = drive(policy(ASKS), call("read"), call("write"), AskPerson=[OSError("gone")])
    assert verdict == "deny"


def test_an_ask_that_is_left_to_the_client_is_the_calls_verdict_wherever_it_stands(policy):
    write = call("write", implied=True)
    for parts in ([call("read"), write], [write, call("list")], [call("read"), write, call("x")]):
        verdict, seen = drive(policy(ASKS), *parts, prompts=ClientPrompts.ALWAYS)
        assert (verdict, len(seen["WriteRow"])) == ("ask", len(parts))
        assert "LeaveGrant" not in seen


def test_a_denied_part_is_the_whole_call(policy):
    verdict, seen = drive(policy(ASKS, {"tools": {"disabled": ["x"]}}), call("write"), call("x"))
    assert (verdict, [*seen]) == ("deny", ["WriteRow"])


@pytest.mark.parametrize(
    ("tool", "answer", "granted"), [("write", True, True), ("write", False, False), ("x", 0, False)]
)
def test_the_gateway_is_spared_its_question_only_after_an_approval(policy, tool, answer, granted):
    _, seen = drive(policy(ASKS), call(tool, to_gateway=True), AskPerson=[Answer(answer)])
    assert ("LeaveGrant" in seen) is granted


def test_an_implied_part_has_a_row_only_if_it_was_asked_about(policy):
    parts = call("read", implied=True), call("write", implied=True), call("list")
    _, seen = drive(policy(ASKS), *parts, AskPerson=[YES])
    assert [row.request.key for row in seen["WriteRow"]] == ["tools:write", "tools:list"]
