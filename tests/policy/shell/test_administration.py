import pytest


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("gatelist stop", "deny"),
        ("gatelist -c other.yaml resume dev", "deny"),
        ("uvx gatelist trust", "deny"),
        ("gatelist exec a -- gatelist resume", "deny"),
        ("gatelist exec a -- git push", "deny"),
        ("gatelist -c x exec --explain a -- sh -c 'git push'", "deny"),
        ("python -m gatelist exec a -- rm gatelist.yaml", "deny"),
        ("gatelist exec a -- git status", "allow"),
        ("gatelist exec a --explain", "allow"),
        ("docker stop web", "allow"),
        ("gatelist install --help", "allow"),
        ("gatelist token create -h", "allow"),
        ("python -m gatelist approve --help", "allow"),
        ("uv run gatelist stop --help", "allow"),
        ("gatelist approve -- --help", "deny"),
        ("gatelist approve $ID --help", "deny"),
        ("gatelist install --help; gatelist install claude", "deny"),
    ],
)
def test_only_a_person_administers_the_gate(judge, line, expected):
    assert judge(("deny", {"command": "git push*"}))(line) == expected
