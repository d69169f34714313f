import pytest
import yaml

from gatelist.tools.skill_tool import SkillError, SkillTool


@pytest.fixture
def skill(write):
    def skill(name, frontmatter="description: Does a thing.", folder=".agents/skills"):
        return write(f"{folder}/{name}/SKILL.md", f"---\n{frontmatter}\n---\nBody of {name}.\n")

    return skill


@pytest.mark.parametrize(
    ("name", "frontmatter", "category"),
    [
        ("ops/a", "category: one\nmetadata: {category: two}", "one"),
        ("ops/a", "metadata: {category: two, hermes: {category: three}}", "two"),
        ("ops/a", "metadata: {hermes: {category: three}}", "three"),
        ("ops/a", """metadata: '{"category": "four"}'""", "four"),
        ("ops/deep/a", "name: a", "ops"),
        ("a", "name: a", ""),
    ],
)
def test_the_category_comes_from_the_first_place_that_has_one(
    load, skill, name, frontmatter, category
):
    skill(name, frontmatter)
    assert load("").skills.get(name).category == category


@pytest.mark.parametrize(
    "content",
    [
        b"---\ndescription: Two jobs: sort and merge\ncategory: data\n---\nBody\n",
        b"\xef\xbb\xbf---\r\ndescription: 'Two jobs: sort and merge'\r\n"
        b"category: data\r\n---\r\nBody",
        b"\n--- \ndescription: Two jobs: sort\n  and merge\ncategory: data\n---\n\nBody\n",
        b"---\ndescription: >-\n  Two jobs: sort\n  and merge\ncategory: [data]\n---\nBody\n",
    ],
)
def test_a_skill_reads_the_same_however_it_was_typed(load, skill, content):
    skill("a").write_bytes(content)
    loaded = load("").skills.get("a")
    assert (loaded.description, loaded.category, loaded.body) == (
        "Two jobs: sort and merge",
        "data",
        "Body",
    )


@pytest.mark.parametrize(
    "content",
    [
        b"No frontmatter",
        b"---\nname: a\n",
        b"---\ncategory: a\ncategory: b\n---\n",
        b"---\ncategory: [a, b]\n---\n",
        b"---\ncategory: a: b\n---\n",
        b"---\ndescription: x: y\n category: slipped\n---\n",
        b"---\nname: \xff\n---\n",
    ],
)
def test_a_broken_skill_is_reported_and_denied_and_the_rest_load(load, skill, content):
    skill("bad").write_bytes(content)
    skill("good")
    project = load("agents: {a: {}}")
    assert [each.name for each in project.skills] == ["good"]
    (problem,) = project.skills.problems
    assert problem.source.startswith(".agents/skills/bad/SKILL.md:")
    assert project.policy("a").decide("skills:bad").denied


def test_a_frontmatter_name_can_disable_a_skill_but_not_allow_one(load, skill):
    skill("ops/x", "name: haiku")
    project = load("agents: {a: {skills: {allowed: [haiku]}}, b: {skills: {disabled: [haiku]}}}")
    assert project.policy("a").decide("skills:ops/x").denied
    assert project.policy("b").decide("skills:ops/x").denied


def test_a_link_gives_a_skill_no_second_name(load, skill, tmp_path):
    folder = skill("ops/deploy").parent
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked/ship").symlink_to(folder)
    (folder / "loop").symlink_to("..")
    project = load("skill_dirs: [linked, .agents/skills]")
    assert [each.name for each in project.skills] == ["ops/deploy"]
    assert project.skills.problems == []


def test_the_first_folder_wins_a_name_and_the_other_is_reported(load, skill):
    skill("a", "description: first")
    skill("a", "description: second", folder="more")
    skill("a", "description: first", folder="copy")
    skills = load("skill_dirs: [.agents/skills, more, copy]").skills
    assert [each.description for each in skills] == ["first"]
    assert [problem.source for problem in skills.hidden] == ["more/a/SKILL.md:1"]


def test_a_denied_skill_is_absent_and_refused_by_every_loader(load, skill, tmp_path):
    skill("haiku")
    payroll = skill("payroll", "description: Salaries.")
    (tmp_path / "door").symlink_to(payroll.parent)
    project = load(
        "agents: {a: {skills: {disabled: [payroll]}}, none: {skills: {disabled: ['*']}}}"
    )
    policy = project.policy("a")
    tool = SkillTool(project, policy)
    assert "haiku" in tool.definition()["description"]
    assert "payroll" not in str(tool.definition())
    assert "payroll" not in policy.answer(tool.request({"name": "payrol"})).reason
    assert "disabled" in policy.answer(tool.request({"name": "payroll"})).reason
    assert policy.decide("tools:read", {"path": str(payroll)}).denied
    assert policy.decide("mcp:fs/read", {"path": "door/SKILL.md"}, read_only=True).denied
    assert policy.decide("tools:bash", {"command": "cat .agents/skills/*/SKILL.md"}).denied
    assert policy.decide("tools:read", {"path": ".agents/skills/haiku/SKILL.md"}).allowed
    assert SkillTool(project, project.policy("none")).definition() is None


@pytest.mark.parametrize(
    ("key", "arguments", "expected"),
    [
        ("tools:read", {"path": ".agents/skills/ops/pay/refs/SKILL.md"}, "deny"),
        ("tools:bash", {"command": "mv .agents/skills/ops .agents/skills/x"}, "deny"),
        ("tools:bash", {"command": "cp -r .agents/skills/ops .agents/skills/x"}, "deny"),
        ("mcp:fs/move", {"source": ".agents/skills/ops", "destination": "x"}, "deny"),
        ("tools:bash", {"command": "ls .agents/skills/ops && cp a ."}, "allow"),
    ],
)
def test_a_denied_skill_is_not_reached_from_inside_or_by_a_move(
    load, skill, key, arguments, expected
):
    skill("ops/pay")
    skill("ops/pay/refs")
    policy = load("agents: {a: {skills: {disabled: [pay]}}}").policy("a")
    assert policy.decide(key, arguments).verdict == expected


@pytest.mark.parametrize("pattern", ["*", "tools:read", "skills:*"])
def test_the_skill_tool_reads_only_that_skills_own_files(load, skill, write, pattern):
    folder = skill("ops").parent
    skill("ops/nested")
    write(".agents/skills/ops/notes/a.md", "notes")
    write(".agents/skills/ops/.env", "secret")
    (folder / "door").symlink_to(write("outside.txt", "secret"))
    project = load(f"""
        agents:
          a: {{rules: [{{pattern: "{pattern}", when: {{path: .env}}, action: deny}}]}}
        """)
    policy = project.policy("a")
    tool = SkillTool(project, policy)
    assert tool.load(tool.request({"name": "ops", "file": "notes/a.md"})) == "notes"
    assert tool.load(tool.request({"name": "ops"})).endswith("reads:\n- notes/a.md")
    for file in (
        "../../../outside.txt",
        str(folder / "door"),
        "door",
        "nested/SKILL.md",
        ".env",
        "a\0",
        "none",
    ):
        assert policy.answer(tool.request({"name": "ops", "file": file})).denied


def test_an_ambiguous_name_lists_only_the_skills_that_the_agent_has(load, skill):
    for name in ("a/deploy", "b/deploy", "c/deploy"):
        skill(name)
    project = load("agents: {two: {skills: {disabled: ['c/*']}}, one: {skills: {categories: [b]}}}")
    with pytest.raises(SkillError, match=r"a/deploy, b/deploy$"):
        SkillTool(project, project.policy("two")).find("deploy")
    assert SkillTool(project, project.policy("one")).find("deploy").key == "skills:b/deploy"


def test_every_corpus_skill_loads_as_pyyaml_reads_it(load, corpus):
    files = list((corpus / "skills").rglob("SKILL.md"))
    assert len(files) > 200
    for source in (corpus / "skills").iterdir():
        skills = load(f"skill_dirs: ['{source}']").skills
        assert skills.problems == []
        for file in source.rglob("SKILL.md"):
            name = file.parent.relative_to(source).as_posix()
            header = yaml.safe_load(file.read_text("utf-8-sig").split("\n---", 1)[0])
            metadata = header["metadata"] if isinstance(header.get("metadata"), dict) else {}
            category = (
                header.get("category")
                or metadata.get("category")
                or metadata.get("hermes", {}).get("category")
                or (name.split("/")[0] if "/" in name else "")
            )
            loaded = skills.get(name)
            assert (loaded.description, loaded.category) == (
                header["description"].strip(),
                category,
            )
