"""Finds skills: folders with a SKILL.md, named by their path under a skill folder."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from gatelist.config.documents import Document, Problem, read_text
from gatelist.config.locations import shown_name
from gatelist.policy.errors import ConfigError
from gatelist.policy.shape import FLAG
from gatelist.policy.surroundings import SkillFacts

SKILL_FILE = "SKILL.md"
MAX_DEPTH = 40
SKIPPED_FOLDERS = (".git", "node_modules", "__pycache__", ".venv")
_CATEGORY_PLACES = (("category",), ("metadata", "category"), ("metadata", "hermes", "category"))


class Skill(NamedTuple):
    name: str
    description: str
    category: str
    declared_name: str
    folder: Path
    body: str
    # `disable-model-invocation`: a person may choose it, and no model is offered it.
    for_people: bool = False

    @property
    def key(self) -> str:
        return f"skills:{self.name}"


class SkillDir(NamedTuple):
    path: Path
    plugin: str = ""
    withheld: bool = False  # its skills are not offered, and only their folders are known


class _Found(NamedTuple):
    name: str
    folder: str
    real_file: str
    too_deep: bool = False


class SkillLibrary:
    """Walks the folders on first use, and reads a skill's file only when it is asked about."""

    def __init__(self, dirs: Sequence[SkillDir], root: Path, plugins: Sequence[str] = ()) -> None:
        self._dirs = dirs
        self._root = root
        self._plugins = plugins
        self._loaded: dict[_Found, Skill | Problem] = {}

    def __iter__(self) -> Iterator[Skill]:
        return (skill for name in sorted(self._by_name) if (skill := self.get(name)))

    def get(self, name: str) -> Skill | None:
        loaded = self._load(self._by_name[name]) if name in self._by_name else None
        return loaded if isinstance(loaded, Skill) else None

    def candidates(self, typed: str) -> list[Skill]:
        """The skills that a person or a model may mean: by full name, last part or `name`."""
        if typed in self._by_name:
            return [skill] if (skill := self.get(typed)) else []
        by_part = [skill for name in self._by_last_part.get(typed, ()) if (skill := self.get(name))]
        return by_part or [skill for skill in self if typed and skill.declared_name == typed]

    @property
    def problems(self) -> list[Problem]:
        """The skills that do not load."""
        loaded = (self._load(self._by_name[name]) for name in sorted(self._by_name))
        return [each for each in loaded if isinstance(each, Problem)]

    @property
    def hidden(self) -> list[Problem]:
        """The skills whose name is taken, but for exact copies of the one that has it."""
        hidden = []
        withheld = {found for found, each in self._walked if each.withheld}
        for found in (each for each in self._found if each not in withheld):
            first, source = self._by_name.get(found.name), f"{self._shown(found)}:1"
            if first is None:
                hidden.append(Problem(f"the name '{found.name}' belongs to a plugin.", source))
            elif first is not found and not _is_copy(first, found):
                hidden.append(Problem(f"it is hidden by {self._shown(first)}.", source))
        return hidden

    def facts(self, name: str) -> SkillFacts:
        return (
            self._facts(self._by_name[name])
            if name in self._by_name
            else SkillFacts.from_name(name)
        )

    def owner(self, real_path: str) -> SkillFacts | None:
        while real_path not in self._by_real_path:
            if real_path == (real_path := os.path.dirname(real_path)):
                return None
        return self._facts(self._by_real_path[real_path])

    def beneath(self, real_path: str) -> list[SkillFacts]:
        inside = os.path.join(real_path, "")
        return [
            self._facts(found)
            for path, found in self._by_real_path.items()
            if path.startswith(inside)
        ]

    def by_folder(self) -> dict[str, SkillFacts]:
        """Each skill's real folder, and its real file where a link leads elsewhere."""
        return {
            path: self._facts(found)
            for found in self._found
            for path in (os.path.realpath(found.folder), found.real_file)
        }

    def _facts(self, found: _Found) -> SkillFacts:
        loaded = self._load(found)
        if isinstance(loaded, Problem):
            return SkillFacts(found.name, "", problem=str(loaded))
        return SkillFacts(loaded.name, loaded.category, loaded.declared_name)

    @cached_property
    def _walked(self) -> list[tuple[_Found, SkillDir]]:
        return [(found, each) for each in self._dirs for found in _walk(each)]

    @cached_property
    def _found(self) -> list[_Found]:
        """Links may reach a skill by several names. It gets one, or a deny would miss the rest."""
        chosen: dict[str, _Found] = {}
        for found, _ in sorted(self._walked, key=lambda pair: _is_linked(pair[0])):
            chosen.setdefault(found.real_file, found)
        return [found for found, _ in self._walked if chosen[found.real_file] is found]

    @cached_property
    def _by_name(self) -> Mapping[str, _Found]:
        unnamed = {found for found, each in self._walked if each.withheld}
        unnamed |= {
            found
            for found, each in self._walked
            if not each.plugin
            and "/" in found.name
            and found.name.partition("/")[0] in self._plugins
        }
        return {found.name: found for found in reversed(self._found) if found not in unnamed}

    @cached_property
    def _by_last_part(self) -> Mapping[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in sorted(self._by_name):
            names.setdefault(name.rpartition("/")[2], []).append(name)
        return names

    @cached_property
    def _by_real_path(self) -> Mapping[str, _Found]:
        return {
            path: found
            for found in self._found
            for path in (found.folder, os.path.realpath(found.folder), found.real_file)
        }

    def _shown(self, found: _Found) -> str:
        return shown_name(os.path.join(found.folder, SKILL_FILE), self._root)

    def _load(self, found: _Found) -> Skill | Problem:
        if found not in self._loaded:
            try:
                self._loaded[found] = _read(found, self._shown(found))
            except ConfigError as error:
                self._loaded[found] = Problem(error.message, error.source)
        return self._loaded[found]


def holds_skills(folder: Path) -> bool:
    return any(_walk(SkillDir(folder)))


def _is_copy(first: _Found, second: _Found) -> bool:
    from filecmp import cmp

    return not (first.too_deep or second.too_deep) and cmp(first.real_file, second.real_file, False)


def _is_linked(found: _Found) -> bool:
    return found.real_file != os.path.join(found.folder, SKILL_FILE)


def _walk(skill_dir: SkillDir) -> Iterator[_Found]:
    top = os.fspath(skill_dir.path)
    prefix: tuple[str, ...] = (skill_dir.plugin,) if skill_dir.plugin else ()
    pending = [(top, os.path.realpath(top), prefix)]
    links_followed: set[str] = set()
    skills: set[tuple[str, ...]] = set()
    for folder, real, parts in pending:
        if len(parts) > MAX_DEPTH:
            # It stands for whatever skills are in there, so that their files stay gated.
            yield _Found("/".join(parts), folder, os.path.join(real, SKILL_FILE), too_deep=True)
            continue
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError:
            continue
        for entry in entries:
            target = (
                os.path.realpath(entry) if entry.is_symlink() else os.path.join(real, entry.name)
            )
            is_folder = os.path.isdir(target)
            if (
                entry.name == SKILL_FILE
                and folder != top
                and not is_folder
                and os.path.exists(target)
            ):
                is_inner = any(parts[:end] in skills for end in range(len(parts)))
                if not (is_inner and _is_plain_text(target)):
                    skills.add(parts)
                    yield _Found("/".join(parts), folder, target)
            elif is_folder and entry.name not in SKIPPED_FOLDERS:
                leads_back = os.path.join(real, "").startswith(os.path.join(target, ""))
                if entry.is_symlink() and (leads_back or target in links_followed):
                    continue
                links_followed.add(target)
                pending.append((entry.path, target, (*parts, entry.name)))


def _is_plain_text(file: str) -> bool:
    """With no frontmatter, a SKILL.md in another skill's folder is a page or a template of that."""
    try:
        return not read_text(file, file).lstrip().startswith("---")
    except ConfigError:
        return False


def _read(found: _Found, shown: str) -> Skill:
    from gatelist.config.frontmatter import read_frontmatter

    if found.too_deep:
        raise ConfigError(f"a skill is at most {MAX_DEPTH} folders deep.", f"{shown}:1")
    header, body = read_frontmatter(read_text(found.real_file, shown), shown)
    declared_name, category = name_and_category(header)
    description = header.value.get("description")
    return Skill(
        name=found.name,
        description=_prose(description),
        category=category or SkillFacts.from_name(found.name).category,
        declared_name=declared_name,
        folder=Path(found.folder),
        body=body.strip(),
        for_people=_is_for_people(header),
    )


def name_and_category(header: Document) -> tuple[str, str]:
    """As the frontmatter declares them, or empty. Raises ConfigError."""
    categories = (_text_at(header, place) for place in _CATEGORY_PLACES)
    return _text_at(header, ("name",)), next(filter(None, categories), "")


def _is_for_people(header: Document) -> bool:
    key = "disable-model-invocation"
    with header.locating():
        return header.value.get(key) is not None and FLAG.read(header.value[key], (key,))


def _prose(value: Any) -> str:
    """`description: [draft]` is a list to YAML, but only a model reads it."""
    if isinstance(value, list):
        return " ".join(map(_prose, value))
    if isinstance(value, dict):
        return " ".join(f"{key}: {_prose(entry)}" for key, entry in value.items())
    return "" if value is None else str(value).strip()


def _text_at(header: Document, place: Sequence[str]) -> str:
    """A field that the gate reads, so one of the wrong type is an error."""
    value = header.value
    for key in place:
        if isinstance(value, str) and value.lstrip().startswith("{"):
            value = _embedded_json(value, header)
        value = value.get(key) if isinstance(value, dict) else None
    if isinstance(value, list) and len(value) == 1:
        (value,) = value
    if isinstance(value, list | dict):
        raise ConfigError(f"'{'.'.join(place)}' must be one word.", header.source(*place))
    return "" if value is None else str(value).strip()


def _embedded_json(text: str, header: Document) -> Any:
    """The specification allows only text under `metadata`, so some authors put JSON there."""
    from gatelist.config.documents import parse_json

    return parse_json(text, header.name).value
