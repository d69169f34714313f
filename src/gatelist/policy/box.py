"""An agent's box: what its programs may read and change. A pure function of the layers.

The box answers for one path at a time, by the same rules that judge a call. It knows no sandbox
program, and does not look at which files exist.
"""

import posixpath
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from gatelist.policy.confinement import (
    BASH,
    Closure,
    block_of,
    each_policy_says,
    granted,
    names_more_than_hosts,
)
from gatelist.policy.decision import Decision, Verdict
from gatelist.policy.keys import EDIT_KEYS, parse_key
from gatelist.policy.paths import PathPatterns, normalise, within
from gatelist.policy.policy import Policy
from gatelist.policy.profile import Profile
from gatelist.policy.rules import Rule
from gatelist.policy.surroundings import SkillFacts, Traits

READ = "tools:read"
SSH_AGENT = "$SSH_AUTH_SOCK"
# No pattern names this, so what holds for it holds for whatever else is in its folder.
ANY_NAME = "\x01"
NOTHING_OPENS = "No key opens it: a person must do this outside the sandbox."


class Places(NamedTuple):
    """What the machine adds to the layers. Every path is absolute, with its links followed."""

    checkouts: tuple[str, ...]  # the project's folder in every worktree
    git_folders: tuple[str, ...]
    temp: str
    caches: tuple[str, ...]
    system: tuple[str, ...]  # programs and libraries, which no allow-list closes
    state: str
    skills: Mapping[str, SkillFacts]
    ssh_agent: str = ""


class Approved(NamedTuple):
    """What a person has opened for one line."""

    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()  # the ids of asks that are on every path

    @classmethod
    def by(cls, decisions: Iterable[Decision]) -> "Approved":
        """For a line that will run, and so has had each of its asks approved."""
        asks = [step for each in decisions for step in each.trail if step.verdict is Verdict.ASK]
        named = [step.opens for step in asks if step.opens]
        return cls(
            tuple(path for path, is_changed in named if not is_changed),
            tuple(path for path, is_changed in named if is_changed),
            tuple(step.rule_id for step in asks if step.rule_id and not step.opens),
        )


class _PathRules(NamedTuple):
    """One layer's rules on one tool, as far as a path alone decides them."""

    layer: Profile
    key: str
    rules: Sequence[Rule]


class Box:
    def __init__(self, policy: Policy, places: Places, approved: Approved = Approved()) -> None:  # noqa: B008
        self.layers = layers = policy.layers
        self.around = policy.around
        self.places = places
        self.approved = approved
        self._reading = [each for key in (READ, BASH) for each in _path_rules(layers, key)]
        self._writing = [each for key in EDIT_KEYS for each in _path_rules(layers, key)]
        self._covered: dict[tuple[Rule, str], bool] = {}
        self._denied_skills = dict(self._closed_skills(policy))
        self._read_only = [(each, why) for each in layers if (why := _cannot_write(each))]
        self._write_lists = {
            layer: [each for entry in block_of(layer)["write"] for each in self._folders(entry)]
            for layer in layers
            if "write" in block_of(layer)
        }
        self._has_default_write = not each_policy_says(layers, self._write_lists)

    def unreadable(self, path: str) -> Closure | None:
        places = self.places
        if _inside(path, [places.state]) and not _inside(path, self._project_within(places.state)):
            return Closure("it is the gate's state", self.around.source, NOTHING_OPENS)
        approved = _inside(path, (*self.approved.read, *self.approved.write))
        for folder, denials in self._denied_skills.items():
            for layer, closure in denials if _inside(path, [folder]) and not approved else ():
                if layer is None or not self._shares(layer, "read", path):
                    return closure
        spared = _inside(path, [*places.system, *places.caches]) and not self._in_project(path)
        return self._by_rules(self._reading, "read", path, approved, spared)

    def unwritable(self, path: str) -> Closure | None:
        """By the layers alone. The gate's own files are closed whatever this says."""
        approved = _inside(path, self.approved.write)
        scratch = self.is_scratch(path)
        if not (approved or scratch) and (closure := self._beyond_write(path)):
            return closure
        for layer, closure in self._read_only if self._in_project(path) else ():
            if not self._shares(layer, "write", path):
                return closure
        spared = scratch or (_inside(path, self.places.caches) and not self._in_project(path))
        return self._by_rules(self._writing, "write", path, approved, spared)

    def is_scratch(self, path: str) -> bool:
        return _inside(path, [self.places.temp]) and not _inside(path, self.not_scratch)

    @property
    def not_scratch(self) -> list[str]:
        """Where the project or the home folder is in the temp folder, what surrounds it."""
        temp = self.places.temp
        held = (*self.places.checkouts, *self.places.git_folders, self._home)
        parts = filter(None, (within(each, temp) for each in held))
        around = [posixpath.join(temp, part.partition("/")[0]) for part in parts]
        return [*around, *(each for each in held if each == temp)]

    @property
    def write_folders(self) -> list[str]:
        """All that some layer's `write` names, and the default where that holds."""
        listed = [folder for folders in self._write_lists.values() for folder in folders]
        return [*listed, *(self._usual_folders if self._has_default_write else ())]

    @property
    def _usual_folders(self) -> list[str]:
        return [*self._folders("."), *self.places.caches]

    @property
    def sockets(self) -> list[str]:
        """The paths that `share` names outright. Those that are sockets may be connected to."""
        named: dict[str, list[Profile]] = {}
        for layer in self.layers:
            for entry in _shared(layer, "read"):
                path = self.places.ssh_agent if entry == SSH_AGENT else self._literal(entry)
                if path:
                    named.setdefault(self.around.files.resolve(path), []).append(layer)
        return [path for path, layers in named.items() if granted(self.layers, layers)]

    @property
    def closed_skills(self) -> list[str]:
        return list(self._denied_skills)

    def patterns(self) -> Iterator[tuple[str, Sequence[str]]]:
        """Each pattern at whose matches an answer may change, with the folders it starts at."""
        for rule in self.path_rules():
            for pattern in rule.paths.written if rule.paths else ():
                yield pattern.removeprefix("!"), rule.roots or [self.around.root]
        for layer in self.layers:
            for pattern in _shared(layer, "read"):
                yield pattern.removeprefix("!"), self._roots_of(layer)

    def path_rules(self, access: str = "") -> list[Rule]:
        groups = {"read": self._reading, "write": self._writing}.get(access)
        found = [*self._reading, *self._writing] if groups is None else groups
        return list(dict.fromkeys(rule for each in found for rule in each.rules))

    def shared_for_writing(self) -> list[str]:
        return [entry for layer in self.layers for entry in _shared(layer, "write")]

    def rules_not_held(self) -> list[Rule]:
        """Those on a path or a host that hold for some calls only."""
        held = set(self.path_rules())
        return list(
            dict.fromkeys(
                rule
                for layer in self.layers
                for key in (READ, BASH, *EDIT_KEYS)
                for rule in layer.rules_on(key)
                if rule.restricts and rule not in held and _is_partial(rule, key)
            )
        )

    def _by_rules(
        self, groups: Iterable[_PathRules], access: str, path: str, approved: bool, spared: bool
    ) -> Closure | None:
        for layer, key, rules in groups:
            rule = next((each for each in rules if self._covers(each, path)), None)
            if rule is None or (verdict := layer.verdict_of(rule, key)) is Verdict.ALLOW:
                continue
            if verdict is Verdict.ASK and (
                approved or (not rule.paths and layer.rule_id(rule) in self.approved.rules)
            ):
                continue
            if spared and self._covers(rule, f"/{ANY_NAME}"):
                continue
            if not self._shares(layer, access, path):
                return Closure(rule.reason, rule.source, _sharing(self._owner(layer), access))
        return None

    def _covers(self, rule: Rule, path: str) -> bool:
        if (known := self._covered.get((rule, path))) is None:
            known = self._covered[rule, path] = not rule.paths or rule.covers(path, self.around)
        return known

    def _owner(self, layer: Profile) -> Profile:
        """A preset is opened by the profile that extends it."""
        return next((each for each in self.layers if layer in each.presets), layer)

    def _shares(self, layer: Profile, access: str, path: str) -> bool:
        owner = self._owner(layer)
        if not (entries := _shared(owner, access)):
            return False
        if SSH_AGENT in entries and path == self.places.ssh_agent:
            return True
        patterns = PathPatterns(entries, restricts=False)
        return any(patterns.match(path, each, self.around.files) for each in self._roots_of(owner))

    def _roots_of(self, layer: Profile) -> Sequence[str]:
        roots = layer.roots
        return [self.around.root] if not roots or self.around.root in roots else roots

    def _beyond_write(self, path: str) -> Closure | None:
        remedy = "To open it, add its folder to sandbox.write."
        for layer, folders in self._write_lists.items():
            if not _inside(path, folders):
                source = layer.locate("sandbox", "write")
                return Closure("it is not in sandbox.write", source, remedy)
        if not self._has_default_write or _inside(path, self._usual_folders):
            return None
        return Closure("it is outside the project", self.around.source, remedy)

    def _folders(self, entry: str) -> list[str]:
        root = self.around.root
        path = self._literal(entry.removesuffix("/**"))
        if path == root:
            return [root, *self.places.git_folders]
        # A program in the box could have made a link of a folder in the project.
        return [path if _inside(path, [root]) else self.around.files.resolve(path)]

    def _literal(self, entry: str) -> str:
        if entry == "~" or entry.startswith("~/"):
            return normalise(self._home + entry[1:])
        return normalise(posixpath.join(self.around.root, entry))

    @property
    def _home(self) -> str:
        return self.around.files.resolve(self.around.files.home)

    def _in_project(self, path: str) -> bool:
        return _inside(path, (*self.places.checkouts, *self.places.git_folders))

    def _project_within(self, folder: str) -> list[str]:
        return [each for each in self.places.checkouts if _inside(each, [folder])]

    def _closed_skills(
        self, policy: Policy
    ) -> Iterator[tuple[str, list[tuple[Profile | None, Closure]]]]:
        by_label = {layer.label: layer for layer in self.layers}
        for folder, skill in self.places.skills.items():
            item = parse_key(f"skills:{skill.name}")
            denials = []
            for step in policy.judge(item, Traits(), skill._replace(problem=""), {}):
                if step.verdict is not Verdict.ALLOW:
                    layer = by_label.get(step.layer)
                    remedy = _sharing(self._owner(layer), "read") if layer else NOTHING_OPENS
                    reason = f"it belongs to the skill {skill.name}: {step.reason}"
                    denials.append((layer, Closure(reason, step.source, remedy)))
            if denials:
                yield folder, denials


def _inside(path: str, folders: Iterable[str]) -> bool:
    return any(within(path, folder) is not None for folder in folders)


def _shared(layer: Profile, access: str) -> list[str]:
    """What programs may write, they may also read."""
    share = block_of(layer).get("share", {})
    return [*(share.get("read", ()) if access == "read" else ()), *share.get("write", ())]


def _sharing(layer: Profile, access: str) -> str:
    return f"To open it to programs, add it to sandbox.share.{access} in {layer.label}."


def _path_rules(layers: Iterable[Profile], key: str) -> Iterator[_PathRules]:
    for layer in layers:
        rules: list[Rule] = []
        for rule in layer.rules_on(key):
            if rule.paths and not (rule.commands or rule.hosts or rule.args):
                rules.append(rule)
            elif not rule.conditional:
                # With no opening before it, a deny takes the tool away and names no path.
                opened = any(each.action is not Verdict.DENY for each in rules)
                if opened or (key != BASH and layer.verdict_of(rule, key) is Verdict.ASK):
                    rules.append(rule)
                break
        if any(layer.verdict_of(rule, key) is not Verdict.ALLOW for rule in rules):
            yield _PathRules(layer, key, rules)


def _is_partial(rule: Rule, key: str) -> bool:
    if key == BASH:
        return bool(rule.paths or (rule.hosts and names_more_than_hosts(rule)))
    return bool(rule.args) and not (rule.commands or rule.hosts)


def _cannot_write(layer: Profile) -> Closure | None:
    steps = [layer.judge(parse_key(key), Traits(), None)[0] for key in EDIT_KEYS]
    if any(step.verdict is not Verdict.DENY for step in steps):
        return None
    reason = "plan mode only reads" if layer.mode == "plan" else "the agent has no write or edit"
    return Closure(reason, steps[0].source, _sharing(layer, "write"))
