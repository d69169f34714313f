"""Files as people really type them, and files that are built to exhaust their reader."""

import os

import pytest

from gatelist import ConfigError, Project

RULE = "agents: {a: {rules: [{pattern: 'tools:bash', action: %s}]}}"
SKILLS = ".agents/skills"
SOUND = "---\ndescription: Sound.\n---\nBody\n"


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        (RULE % "DENY", RULE % "deny"),
        (RULE % "Ask", RULE % "ask"),
        ("ceiling: {permission_mode: PLAN}", "ceiling: {permission_mode: plan}"),
        ("ceiling: {mcp: {on_missing: Refuse}}", "ceiling: {mcp: {on_missing: refuse}}"),
        ('version: "1"', "version: 1"),
        ("version: 1.0", "version: 1"),
        ("servers: {s: {command: x, disabled: Yes}}", "servers: {s: {command: x, disabled: true}}"),
        ("servers: {s: {command: x, roots: 'false'}}", "servers: {s: {command: x, roots: false}}"),
        (
            "servers: {s: {command: x, call_timeout: '60'}}",
            "servers: {s: {command: x, call_timeout: 60}}",
        ),
    ],
)
def test_a_value_means_the_same_however_it_was_typed(load, typed, clean):
    assert load(typed).config.data == load(clean).config.data


@pytest.mark.parametrize("text", ['version: "2"', "version: true", "version: one", RULE % "DENIED"])
def test_another_value_is_still_an_error(load, text):
    with pytest.raises(ConfigError, match=r"^gatelist\.yaml:1: "):
        load(text)


@pytest.mark.parametrize("name", ["gatelist.yaml", "policy.json"])
@pytest.mark.parametrize("text", ["", " \n\n", "\ufeff", "COMMENT later\n"])
def test_an_empty_policy_says_so(write, name, text):
    file = write(name, text.replace("COMMENT", "//" if name.endswith("json") else "#"))
    with pytest.raises(ConfigError, match=f"^{name}:1: .* is empty"):
        Project.load(file)
    assert Project.load(write(name, "{}")).agent_ids == ()


def test_an_empty_policy_may_mark_the_root_for_agent_files(write):
    write(".gatelist/agents/a.yaml", "{}")
    assert Project.load(write("gatelist.yaml")).agent_ids == ("a",)


@pytest.mark.parametrize(
    ("opening", "closing"),
    [("---", "---"), ("---", "----"), ("---", "-" * 40), ("-----", "----- "), ("---", "...")],
)
def test_frontmatter_is_fenced_by_any_line_of_dashes(load, write, opening, closing):
    write(f"{SKILLS}/a/SKILL.md", f"{opening}\ncategory: ops\n{closing}\nOne\n\n---\nTwo")
    skill = load("").skills.get("a")
    assert (skill.category, skill.body) == ("ops", "One\n\n---\nTwo")


@pytest.mark.parametrize("inner", ["templates", "examples/one", "references/a/b", "assets"])
def test_a_skill_file_inside_a_skill_is_a_page_of_it_or_a_skill(load, write, inner):
    write(f"{SKILLS}/outer/SKILL.md", SOUND)
    page = write(f"{SKILLS}/outer/{inner}/SKILL.md", "# A template\n")
    project = load("agents: {a: {}, b: {skills: {disabled: [outer]}}}")
    assert ([each.name for each in project.skills], project.skills.problems) == (["outer"], [])
    assert project.policy("a").decide("tools:read", {"path": str(page)}).allowed
    assert project.policy("b").decide("tools:read", {"path": str(page)}).denied
    page.write_text(SOUND)
    assert [each.name for each in load("").skills] == ["outer", f"outer/{inner}"]


def aliases(first, levels, width, wrap="[{}]"):
    rows = (
        f"a{n + 1}: &a{n + 1} {wrap.format(', '.join([f'*a{n}'] * width))}" for n in range(levels)
    )
    return "\n".join([f"a0: &a0 {first}", *rows, f"description: *a{levels}"])


BOMBS = {
    "many values": aliases("x", 9, 9),
    "one long text": aliases("x" * 15_000, 5, 9),
    "long keys": aliases("{" + "k" * 1000 + ": 1}", 5, 9),
    "deep": aliases("x", 900, 1),
}


@pytest.mark.parametrize("bomb", BOMBS)
def test_aliases_that_explode_refuse_that_file_alone(load, write, bomb):
    write(f"{SKILLS}/bad/SKILL.md", f"---\n{BOMBS[bomb]}\n---\n")
    write(f"{SKILLS}/good/SKILL.md", "---\nname: &name good\ndescription: *name\n---\n")
    skills = load("").skills
    assert [each.description for each in skills] == ["good"]
    assert ["aliases expand" in each.message for each in skills.problems] == [True]
    with pytest.raises(ConfigError, match="aliases expand"):
        load(BOMBS[bomb])


@pytest.mark.parametrize("with_files", [True, False])
def test_folders_past_the_limit_are_refused_and_the_others_load(load, write, tmp_path, with_files):
    write(f"{SKILLS}/good/SKILL.md", SOUND)
    folders = [tmp_path / SKILLS / "/".join("d" * depth) for depth in range(1, 1101)]
    for folder in folders:
        folder.mkdir()
        if with_files:
            (folder / "SKILL.md").write_text(SOUND)
    try:
        project = load("agents: {a: {skills: {allowed: [good]}}}")
        assert project.skills.get("good")
        assert ["40 folders deep" in each.message for each in project.skills.problems] == [True]
        deep = str(folders[100] / "SKILL.md")
        assert project.policy("a").decide("tools:read", {"path": deep}).denied
    finally:
        # Removing the tree in one call would pass the recursion limit.
        for folder in reversed(folders):
            (folder / "SKILL.md").unlink(missing_ok=True)
            folder.rmdir()


def test_a_pipe_in_place_of_a_skill_refuses_that_skill_alone(load, write, tmp_path):
    write(f"{SKILLS}/good/SKILL.md", SOUND)
    for folder in (SKILLS, "more"):
        (tmp_path / folder / "bad").mkdir(parents=True)
        os.mkfifo(tmp_path / folder / "bad/SKILL.md")
    skills = load(f"skill_dirs: [{SKILLS}, more]").skills
    assert [each.name for each in skills] == ["good"]
    assert ["not an ordinary file" in each.message for each in skills.problems] == [True]
    assert len(skills.hidden) == 1


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("gatelist.yaml", "show"),
        (".gatelist/agents/b.yaml", "show"),
        ("gatelist.lock", "doctor --offline"),
        (".claude/agents/a.md", "import ."),
    ],
)
def test_a_pipe_in_place_of_another_file_is_named(cli, write, name, command):
    write("gatelist.yaml", "agents: {a: {}}")
    pipe = write(name)
    pipe.unlink()
    os.mkfifo(pipe)
    done = cli(*command.split())
    assert done.returncode
    assert name in done.stdout + done.stderr
