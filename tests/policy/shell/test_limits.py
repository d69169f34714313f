import subprocess
import sys
from fnmatch import fnmatchcase

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatelist.policy.shell import Command, could_complete, matches

PIECES = [
    *" \n\t;&|()<>{}[]'\"`\\$#!*?~=,-@é\r\udc80",
    *("$(", "${", "$((", "))", "<<", "<<<", "<(", "[[ ", " ]]", "$'", "&&", ";;", "\\\n", ".."),
    *("if ", "then ", "fi", "for ", "in ", "do ", "done", "case ", "esac", "while ", "function "),
    *("cd ", "sh ", "-c ", "env ", "-S ", "xargs ", "find ", "-exec ", "git ", "eval ", "cp "),
    *("X", "X=", "$X", "f", "sub", "time ", "export ", "ln ", "su ", "python ", "-m", "trap "),
]
AROUND = [
    "true; {}",
    "true && {}",
    "{} | cat",
    "( {} )",
    "{{ {}; }}",
    "{{ {}; }} 2>&1",
    'echo "$( {} )"',
    "cat <( {} )",
    "X=${{Y:-$( {} )}}",
    "if true; then {}; fi",
    "if true\nthen :\nelse\n{}\nfi",
    "until {}; do :; done",
    "for x in a; do {}; done",
    "case a in a) {};; esac",
    "f() {{ {}; }}",
    "time {}",
]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a" * 300_000, "at most 262144 characters"),
        ("echo \0", "NUL"),
        ("a;" * 1001, "at most 1000 commands"),
        ("(" * 50_000, "nest|too much"),
        ("( " * 100 + "a" + " )" * 100, "nest"),
        ("export " + " ".join(f"a{n}=1" for n in range(600)), "at most 500 variables"),
        ("for " + "A" * 100_000 + " in" + " 1" * 5000 + "; do :; done", "too much"),
        ("$(" * 5000, "nest"),
        ("${a:-" * 5000, "nest"),
        ("env " * 5000 + "a", "nest|too much"),
        ("eval " * 5000 + "a", "nest|too much"),
        ("$((" * 30 + "a" + ") )" * 30, "too much|nest|commands"),
        ("".join(f"f{n}() {{ f{n - 1}; f{n - 1}; f{n - 1}; }};" for n in range(20)), "too much"),
    ],
    ids=lambda value: value[:12],
)
def test_a_line_past_a_limit_is_refused_with_the_limit(read, line, message):
    with pytest.raises(ValueError, match=message):
        read(line)


@pytest.mark.parametrize(
    "line",
    [
        " && ".join(f"a{n}" for n in range(900)),
        " | ".join(f"a{n}" for n in range(900)),
        "cat <<'E'\n" + "it's $(text)\n" * 15_000 + "E",
        "gatelist" + "[]" * 5000 + "x approve",
        "X=aa; " + "X=$X$X; " * 200,
        "echo $((" + "A_" * 50_000 + "a=1)) ${" + "A" * 50_000 + "a:=1}",
    ],
    ids=["list", "pipeline", "document", "brackets", "doubling", "names"],
)
def test_a_long_plain_line_is_read(read, line):
    assert read(line).unreadable == ""


def test_braces_that_explode_make_the_line_unreadable(read):
    assert "braces" in read("echo " + "{a,b}" * 40).unreadable


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_is_read_or_refused_for_a_limit(read, line):
    try:
        commands = read(line).commands
    except ValueError as error:
        commands = ()
        if "shell line" not in str(error):
            raise
    for command in commands:
        paths = (*command.reads, *command.changes, *filter(None, command.redirects))
        assert all(path.startswith("/") and "\0" not in path for path in paths)
        assert "\0" not in command.written
        assert set(command.destroys) <= set(command.changes)


@settings(max_examples=300)
@given(st.lists(st.sampled_from(AROUND), max_size=6))
def test_a_command_is_found_at_any_depth_with_no_doubt(read, layers):
    text = "git push"
    for layer in layers:
        text = layer.format(text)
    line = read(text)
    assert line.unreadable == ""
    assert any(matches(command, "git push", as_written=False) for command in line.commands)


@settings(max_examples=500)
@given(*(st.text("ab ]!", max_size=3) for _ in range(3)), st.text("ab *?[]!", max_size=6))
def test_a_hole_agrees_with_fnmatch_on_its_values(before, value, after, pattern):
    command = Command("\n", (f"x {before}\0{after}",))
    text, pattern = f"x {before}{value}{after}", f"x {pattern}"
    if fnmatchcase(text, pattern):
        assert could_complete(command, pattern)
    elif not pattern.endswith(" *"):
        assert not matches(command, pattern, as_written=False)


@settings(max_examples=200)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([" && ", " || ", " | ", "; ", "\n"]),
            st.sampled_from(
                ["cd sub", "cd absent", "! cd ..", "cat notes", "X=key", "cat $X", "sh"]
            ),
        ),
        max_size=6,
    )
)
def test_a_flat_line_is_read_as_the_parser_reads_it(read, links):
    line = "true" + "".join(operator + command for operator, command in links)
    assert read(line) == read(f"{{ {line}; }}")


def test_a_line_that_nests_nothing_does_not_load_the_parser():
    code = (
        "import sys; from gatelist.inventory.disk import Disk;"
        "from gatelist.policy.shell import read_line;"
        "read_line('a && b | c; d', '/', Disk()); print('tree_sitter' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
