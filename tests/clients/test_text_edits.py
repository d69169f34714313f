import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatelist.clients.install.settings import Settings
from gatelist.clients.install.skill_dirs import with_skill_dirs
from gatelist.config.documents import parse_yaml

gaps = st.sampled_from(["", " ", "\n  ", " // a, }\n", '/* "b" ] */', "\n\n\t"])
values = st.sampled_from(['"//"', "1", "[]", '{"x": [1, "}"]}', "'it'"])


@st.composite
def objects(draw):
    keys = draw(st.lists(st.sampled_from("abc"), unique=True))
    members = [f'{draw(gaps)}"{key}":{draw(gaps)}{draw(values)}{draw(gaps)}' for key in keys]
    trailing = "," if members and draw(st.booleans()) else ""
    return f"{{{','.join(members)}{trailing}{draw(gaps)}}}"


@given(objects())
@settings(max_examples=150)
def test_json_edit_changes_one_value_and_keeps_every_comment(text):
    file = Settings("a.json", text)
    before = file.get()
    file.add(("new", "list"), None, {"k": "v"})
    assert file.get() == {**before, "new": {"list": [{"k": "v"}]}}
    file.remove(("new",))
    assert file.get() == before
    assert all(file.text.count(mark) == text.count(mark) for mark in ("// a", '/* "b"'))
    for key in list(before):
        file.remove((key,))
        del before[key]
        assert file.get() == before


@pytest.mark.parametrize("indent", [None, 2, "\t"])
def test_plain_json_stays_plain_and_keeps_its_layout(indent):
    file = Settings("a.json", text := json.dumps({"a": [1], "b": {"c": 2}}, indent=indent))
    file.add(("b",), "d", [3])
    assert file.text == json.dumps({"a": [1], "b": {"c": 2, "d": [3]}}, indent=indent)
    file.remove(("b", "d"))
    assert file.text == text


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# Only a comment",
        "\ufeffagents: {}  # é\r\n",
        "---\n  agents: {}\n...\n",
        "{agents: {}}",
        "agents:\n  a:\n    prompt: |\n      Text.\n",
        "skill_dirs: [a/b]  # ours\nagents: {}\n",
        "skill_dirs: [\n  a/b,  # ours\n]\n",
        "skill_dirs: []\n",
        "skill_dirs:\r\n- 'a/b'  # ours\r\n\r\n# Next\r\nagents: {}",
        "skill_dirs:\n    - a/b",
    ],
)
def test_skill_folder_is_added_and_taken_out_with_the_rest_untouched(text):
    old = (parse_yaml(text.lstrip("\ufeff"), "p.yaml").value or {}).get("skill_dirs")
    edited = with_skill_dirs(text, "p.yaml", [*(old or ()), ".x/skills"])
    assert parse_yaml(edited.lstrip("\ufeff"), "p.yaml").value["skill_dirs"][-1] == ".x/skills"
    assert with_skill_dirs(edited, "p.yaml", old) == text


def test_skill_folder_given_as_one_string_becomes_a_list():
    edited = with_skill_dirs("skill_dirs: mine  # ours\n", "p.yaml", ["mine", ".x/skills"])
    assert edited == 'skill_dirs: ["mine", .x/skills]  # ours\n'
