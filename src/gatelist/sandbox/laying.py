"""Lays a box over the disk: asks it about every path at which its answer may change."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from copy import copy
from functools import cache
from itertools import islice

from gatelist.inventory.disk import Disk
from gatelist.policy.box import ANY_NAME, NOTHING_OPENS, SSH_AGENT, Approved, Box
from gatelist.policy.confinement import Closure, host_sieves, variable_sieves
from gatelist.policy.paths import normalise, within
from gatelist.policy.patterns import is_literal
from gatelist.policy.policy import Policy
from gatelist.project import Project
from gatelist.sandbox.finding import find, plan_search, walk
from gatelist.sandbox.layout import Access, Layout, Region, SandboxError, ancestors, region_of
from gatelist.sandbox.places import made_caches, places_of, start_up_files
from gatelist.sandbox.repositories import control_files, repository_around, repository_at
from gatelist.sandbox.stand_ins import is_stand_in, stand_in_text

# bubblewrap takes 9,000 arguments, and its time grows with the square of the mounts.
MAX_REGIONS = 2_000
MAX_LINKS_SOUGHT = 5_000
_MAX_LINK_HOPS = 40
# These hold little else than settings. Closing one to new names needs no stand-ins in it.
_SETTINGS_FOLDERS = (".claude", ".codex", ".gemini", ".opencode", "opencode")


class _StillDisk(Disk):
    """Each pattern is asked about many paths, and would follow the same links for each."""

    def __init__(self, root: str) -> None:
        super().__init__(root)
        self._resolve: Callable[[str], str] = cache(os.path.realpath)
        self._home = os.path.expanduser("~")

    @property
    def home(self) -> str:
        return self._home

    def resolve(self, path: str) -> str:
        return self._resolve(path)

    def is_dir(self, path: str) -> bool:
        return not os.path.lexists(path) or os.path.isdir(path)


class Laying:
    def __init__(self, project: Project, policy: Policy, approved: Approved = Approved()) -> None:  # noqa: B008
        self._project = project
        self._policy = policy = copy(policy)
        policy.around = policy.around._replace(files=_StillDisk(policy.around.root))
        self._resolve = policy.around.files.resolve
        self._root = policy.around.root
        self.repository = repository_around(self._root)
        self.box = Box(policy, places_of(project, policy, self.repository), approved)
        places, home = self.box.places, self._resolve(policy.around.files.home)
        self.search = plan_search(self.box.patterns(), places.checkouts, home)
        self._own = policy.around.own_files()
        # What the layers cannot open, and what they close under another name.
        self._forced: dict[str, Region] = {}
        self._no_new_names: dict[str, Closure | None] = {}
        self._stand_ins: dict[str, str | None] = {}
        self.has_unsought_links = False
        self._links: set[str] = set()
        self._points: set[str] = set()

    def layout(self) -> Layout:
        box, places = self.box, self.box.places
        for folder in places.checkouts:
            self.search.names[folder].update((*self._own.names, ".git"))
        objects = {os.path.join(each, "objects") for each in places.git_folders}
        found = find(self.search.names, {places.state, *objects})
        for folder in found.unlisted:
            self._hide_unlisted(folder)
        self._make_room()
        for path in (*self.search.anchors, *found.paths, *box.closed_skills):
            self._look_at(path)
        self._protect_own_files(found.paths)
        self._protect_missing_folders()
        sockets = [path for path in box.sockets if stat.S_ISSOCK(_mode(path))]
        self._add_points(sockets)
        regions = self._regions()
        if self._close_hard_links(regions):
            regions = self._regions()
        if len(regions) > MAX_REGIONS:
            raise SandboxError(
                f"the rules tell {len(regions)} paths apart, and a sandbox holds {MAX_REGIONS}. "
                "Name folders in place of name patterns, or open some with sandbox.share."
            )
        policy = self._policy
        return Layout(
            root=self._root,
            owner=repr((self._root, policy.channel, *policy.via, policy.agent)),
            regions=regions,
            fixed=self._fixed(regions),
            stand_ins={path: text for path, text in self._stand_ins.items() if path in regions},
            sockets=sockets,
            hosts=host_sieves(box.layers),
            variables=variable_sieves(box.layers),
            temp=places.temp,
            git_top=self.repository.top if self.repository else "",
            git_folder=self.repository.common if self.repository else "",
            private=os.path.join(places.state, "sandbox"),
        )

    def _make_room(self) -> None:
        """The places that may be written to, some of which do not exist yet."""
        box, places = self.box, self.box.places
        os.makedirs(os.path.join(places.state, "sandbox"), 0o700, exist_ok=True)
        shared = [
            each.removesuffix("/**") for each in box.shared_for_writing() if each != SSH_AGENT
        ]
        named = [self.anchor_of(each) for each in shared if is_literal(each) and each[0] != "!"]
        usual = set(places.caches) - set(made_caches())
        for path in (*made_caches(), *(set(box.write_folders) - usual), *named):
            is_file = "." in os.path.basename(path)[1:]
            if _is_missing(path) and not is_file and os.path.isdir(os.path.dirname(path)):
                self._stand_ins[path] = None
        for path in box.approved.write:
            # A new file can be made only where its folder may be written to.
            if _is_missing(path) and os.path.isdir(os.path.dirname(path)):
                self._stand_ins[path] = ""
        self._add_points([*places.checkouts, *places.git_folders, *places.caches, places.state])
        self._add_points([places.temp, *box.not_scratch, *box.write_folders, *self._stand_ins])
        self._add_points([*box.approved.read, *box.approved.write])
        if box.unreadable(f"/{ANY_NAME}"):
            self._add_points([*places.system, *(f"/{name}" for name in os.listdir("/"))])
            self._add_points(filter(os.path.isabs, os.get_exec_path()))

    def anchor_of(self, pattern: str) -> str:
        if pattern.startswith(("~", "//")):
            return self._resolve(os.path.expanduser(pattern))
        return normalise(f"{self._root}/{pattern}")

    def _add_points(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._points.add(
                os.path.join(self._resolve(os.path.dirname(path)), os.path.basename(path))
            )

    def _look_at(self, path: str) -> None:
        try:
            os.lstat(path)
        except PermissionError:
            self._hide_unlisted(next(filter(os.path.lexists, ancestors(path))))
            return
        except OSError:
            return
        real = self._resolve(path)
        self._add_points([path, real])
        if real == path:
            return
        # What a closed link leads to is that same file under another name.
        region, beside = self._by_box(path), self._by_box(f"{os.path.dirname(path)}/{ANY_NAME}")
        if region.closure and region.access != beside.access:
            self._links.update(_links_in(path))
            if os.path.isfile(real) or within(real, self._root):
                self._force(real, region)

    def _hide_unlisted(self, folder: str) -> None:
        """A program could close a folder to this search, and open it again in the next call."""
        if os.access(folder, os.X_OK) or os.lstat(folder).st_uid == os.getuid():
            remedy = "To open it, let its owner list it (chmod u+rx)."
            closure = Closure("its names cannot be checked", self._policy.around.source, remedy)
            self._force(self._resolve(folder), Region(Access.NONE, closure))

    def _force(self, path: str, region: Region) -> None:
        if path not in self._forced or region.access is Access.NONE:
            self._forced[path] = region
            self._points.add(path)

    def _protect_own_files(self, found: list[str]) -> None:
        source = self._policy.around.source
        own = Closure("it is one of the gate's own files", source, NOTHING_OPENS)
        later = Closure("programs outside the sandbox run what it says", source, NOTHING_OPENS)
        paths = [*self._own.paths, *filter(os.path.lexists, self._own.pointers)]
        paths += [path for path in found if os.path.basename(path) in self._own.names]
        relative = list(filter(None, (within(path, self._root) for path in self._own.paths)))
        for folder in self.box.places.checkouts:
            if folder != self._root and os.path.isdir(folder):
                paths += [os.path.join(folder, each) for each in relative]
        for path in dict.fromkeys(paths):
            if os.path.lexists(path) or os.path.basename(path) not in self._own.names:
                self._protect(path, own)
        tops = [os.path.dirname(path) for path in found if os.path.basename(path) == ".git"]
        for repository in filter(None, {self.repository, *map(repository_at, tops)}):
            self._links.update(_links_in(os.path.join(repository.top, ".git")))
            for path in control_files(repository):
                self._protect(path, later)
        for path in start_up_files():
            self._protect(path, later)

    def _protect_missing_folders(self) -> None:
        for rule in self.box.path_rules("write"):
            for pattern in rule.paths.written if rule.paths else ():
                folder = pattern.removesuffix("**").removesuffix("*")
                if folder.endswith("/") and is_literal(folder) and not folder.startswith("!"):
                    path = self.anchor_of(folder)
                    missing = _is_missing(path) and os.path.isdir(os.path.dirname(path))
                    if missing and (closure := self.box.unwritable(f"{path}/{ANY_NAME}")):
                        self._protect(path, closure, is_folder=True)

    def _protect(self, path: str, closure: Closure, *, is_folder: bool = False) -> None:
        real = self._resolve(path)
        if real != path:
            self._links.update(_links_in(path))
        if not _is_missing(real):
            self._force(real, Region(Access.READ, closure))
            return
        first = real
        while _is_missing(folder := os.path.dirname(first)):
            first = folder
        if first in self._stand_ins and first not in self._forced:
            # A cache that is made for this call, in which the protected path is one name.
            folder, first = first, os.path.join(first, (within(real, first) or "").split("/")[0])
        if self._by_box(f"{folder}/{ANY_NAME}").access is not Access.WRITE:
            return
        if folder not in self._stand_ins and not os.path.isdir(folder):
            self._force(folder, Region(Access.READ, closure))
        elif os.path.basename(folder) in _SETTINGS_FOLDERS and folder != self._root:
            self._no_new_names[folder] = closure
            self._add_points([folder, *(os.path.join(folder, n) for n in os.listdir(folder))])
        else:
            self._stand_ins[first] = (
                stand_in_text(real) if first == real and not is_folder else None
            )
            self._force(first, Region(Access.READ, closure))

    def _by_box(self, path: str) -> Region:
        if closure := self.box.unreadable(path):
            return Region(Access.NONE, closure)
        closure = self.box.unwritable(path)
        return Region(Access.READ if closure else Access.WRITE, closure)

    def _region_at(self, path: str, is_folder: bool) -> Region:
        forced = [self._forced[each] for each in (path, *ancestors(path)) if each in self._forced]
        if hidden := [each for each in forced if each.access is Access.NONE]:
            return hidden[0]
        region = self._by_box(os.path.join(path, ANY_NAME) if is_folder else path)
        if region.access is Access.NONE:
            is_temp = path == self.box.places.temp and self.box.is_scratch(path)
            return Region(Access.SCRATCH, region.closure) if is_temp else region
        if region.access is Access.WRITE and path in self._no_new_names and not forced:
            return Region(Access.READ, self._no_new_names[path])
        return forced[0] if forced else region

    def _regions(self) -> dict[str, Region]:
        closure = self.box.unwritable(f"/{ANY_NAME}")
        regions = {"/": Region(Access.READ if closure else Access.WRITE, closure)}
        for path in sorted(self._points - {"/"}):
            mode = _mode(path)
            if not mode and path not in self._stand_ins:
                continue
            if path.split("/")[1] in ("dev", "proc") and not path.startswith("/dev/shm/"):
                continue
            is_folder = stat.S_ISDIR(mode) if mode else self._stand_ins[path] is None
            region, (start, around) = self._region_at(path, is_folder), region_of(path, regions)
            if stat.S_ISLNK(mode):
                # A link is shown again in a hidden folder. Anywhere else its target decides.
                if region.closure and around.access is Access.WRITE:
                    self._links.add(path)
                if around.access in (Access.WRITE, Access.READ) or region.access is Access.NONE:
                    continue
            # Where only the reason differs, a failure should still be told the right one.
            telling = path == self._root or (start == "/" and path in self._forced and is_folder)
            if region.access != around.access or (telling and region.closure != around.closure):
                regions[path] = region
        return regions

    def _close_hard_links(self, regions: dict[str, Region]) -> bool:
        """A closed file may have further names in the project."""
        linked: dict[tuple[int, int], Region] = {}
        closed = self._closed_files(regions)
        for path in islice(closed, MAX_LINKS_SOUGHT):
            with suppress(OSError):
                if stat.S_ISREG((status := os.lstat(path)).st_mode) and status.st_nlink > 1:
                    region, key = region_of(path, regions)[1], (status.st_dev, status.st_ino)
                    if region.closure and (key not in linked or region.access is Access.NONE):
                        linked[key] = region
        self.has_unsought_links = next(closed, None) is not None
        inodes = {inode for _, inode in linked}
        for top in self.box.places.checkouts if linked else ():
            for entry in (each for each in walk(top, (), []) if each.inode() in inodes):
                known = linked.get((entry.stat(follow_symlinks=False).st_dev, entry.inode()))
                if known:
                    self._force(entry.path, known)
        return bool(linked)

    def _closed_files(self, regions: dict[str, Region]) -> Iterator[str]:
        yield from (path for path, region in regions.items() if region.closure)
        for path, region in regions.items():
            is_ours = within(path, self._root) or path in self.search.anchors
            if region.access is Access.NONE and is_ours and path != self._root:
                yield from (entry.path for entry in walk(path, (), []))

    def _fixed(self, regions: dict[str, Region]) -> list[str]:
        def movable(path: str) -> bool:
            folder = region_of(os.path.dirname(path), regions)[1]
            return path not in regions and folder.access is Access.WRITE

        links = list(filter(movable, self._links))
        held = [*regions, *links]
        return sorted({*links, *filter(movable, {a for path in held for a in ancestors(path)})})


def _mode(path: str) -> int:
    try:
        return os.lstat(path).st_mode
    except OSError:
        return 0


def _is_missing(path: str) -> bool:
    """Another call's stand-in may go at any moment, so this call must hold it too."""
    return not os.path.lexists(path) or is_stand_in(path)


def _links_in(path: str, hops: int = 0) -> Iterator[str]:
    """Each link that is followed on the way to the path."""
    for each in (path, *ancestors(path)) if hops < _MAX_LINK_HOPS else ():
        if os.path.islink(each):
            folder = os.path.realpath(os.path.dirname(each))
            yield os.path.join(folder, os.path.basename(each))
            yield from _links_in(os.path.join(folder, os.readlink(each)), hops + 1)
            return
