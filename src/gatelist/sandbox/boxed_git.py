"""Stands in for git inside the box, so that closed files do a repository no harm.

It keeps hidden files out of git's sight, refuses a change of branch that would stop half way, and
passes on what git wants to record about tracking. It is a courtesy and no wall: the mounts hold
whichever git runs. It runs as a script, with the standard library alone.
"""

import fcntl
import json
import os
import re
import signal
import stat
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

_OPTIONS_WITH_A_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")
_LEAVES_THE_TREE = (
    *("", "help", "version", "init", "clone", "config", "log", "show", "rev-parse", "rev-list"),
    *("cat-file", "ls-tree", "ls-remote", "for-each-ref", "show-ref", "symbolic-ref", "merge-base"),
    *("remote", "tag", "credential", "upload-pack", "receive-pack"),
)
_TRACKS = ("push", "fetch", "pull", "branch", "switch", "checkout")
_MOVES = ("switch", "checkout", "merge", "pull", "rebase", "reset", "cherry-pick", "revert")
_NAMES_A_NEW_THING = ("-b", "-B", "-c", "-C", "--create", "--force-create", "--orphan")
# To the others, `-m` is `--merge` and takes no value.
_HAVE_A_VALUE_AFTER_M = ("merge", "cherry-pick", "revert")
_MAKES_NOTHING_NEW = ("--abort", "--continue", "--quit", "--skip", "--help", "-h")
_RECORDING_SECONDS = 5


class BoxedGit:
    def __init__(self, order: dict[str, str], regions: dict[str, str], argv: list[str]) -> None:
        self.order, self.regions = order, regions
        count = 0
        while count < len(argv) and argv[count].startswith("-"):
            count += 2 if argv[count] in _OPTIONS_WITH_A_VALUE else 1
        self.git = [order["git"], *argv[:count]]
        self.words = argv[count:]
        self.top = self.own = self.common = ""

    def ask(self, *words: str, given: str = "") -> str:
        """What git prints, or nothing if it fails."""
        done = subprocess.run([*self.git, *words], input=os.fsencode(given), capture_output=True)
        return "" if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")

    def paths(self, *words: str) -> list[str]:
        return [each for each in self.ask("-C", self.top, *words).split("\0") if each]

    def access(self, path: str) -> str:
        path = os.path.join(self.top, path)
        while path not in self.regions:
            path = os.path.dirname(path)
        return self.regions[path]

    def run(self) -> int:
        asked = ("--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir")
        leaves = "".join(self.words[:1]) in _LEAVES_THE_TREE
        if leaves or len(folders := self.ask("rev-parse", *asked).split("\n")) != 3:
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
            os.execv(self.git[0], [*self.git, *self.words])
        self.top, self.own, self.common = folders
        name, *arguments = self._without_alias()
        closed = self._closed_changes(name, arguments) if name in _MOVES else []
        if closed := closed or (self._closed_in_worktree(arguments) if name == "worktree" else []):
            print(
                f"gatelist's sandbox: git {name} would change {', '.join(closed[:5])}, which this "
                "agent may not. Nothing was changed. A person must run it outside the sandbox.",
                file=sys.stderr,
            )
            return 1
        with ExitStack() as stack:
            self._hide(stack)
            environment = stack.enter_context(self._tracking()) if name in _TRACKS else None
            git = subprocess.Popen([*self.git, *self.words], env=environment, close_fds=False)
            for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP):
                signal.signal(number, lambda number, _: git.send_signal(number))
            return git.wait()

    def _without_alias(self) -> list[str]:
        known = self.words[0] in (*_TRACKS, *_MOVES, "status", "add", "diff", "commit")
        alias = "" if known else self.ask("config", "--get", f"alias.{self.words[0]}")
        return [*alias.split(), *self.words[1:]] if alias.strip() else self.words

    def _closed_changes(self, name: str, arguments: list[str]) -> list[str]:
        if {*arguments} & {*_MAKES_NOTHING_NEW} or self.access(self.own) != "write":
            return []
        changed = [
            path
            for pair in self._compared(name, arguments)
            for path in self.paths("diff", "--name-only", "--no-renames", "-z", *pair, "--")
        ]
        return [path for path in dict.fromkeys(changed) if self.access(path) != "write"]

    def _closed_in_worktree(self, arguments: list[str]) -> list[str]:
        action, *named = [word for word in arguments if not word.startswith("-")] or [""]
        if action not in ("remove", "move") or not named:
            return []
        # git takes a worktree by its path, or by the end of that.
        listed = self.paths("worktree", "list", "--porcelain", "-z")
        tops = [each.removeprefix("worktree ") for each in listed if each.startswith("worktree ")]
        meant = [t for t in tops if t == os.path.realpath(named[0]) or t.endswith(f"/{named[0]}")]
        closed = (path for path, access in self.regions.items() if access != "write")
        return [path for path in closed if path.startswith(tuple(f"{top}/" for top in meant))]

    def _compared(self, name: str, arguments: list[str]) -> Iterator[Sequence[str]]:
        """The commits between which the work tree would move."""
        valued = (*_NAMES_A_NEW_THING, *["-m"] * (name in _HAVE_A_VALUE_AFTER_M))
        operands = [
            word
            for before, word in zip(["", *arguments], arguments, strict=False)
            if (word == "-" or not word.startswith("-")) and before not in valued
        ]
        if name == "pull":
            fetched = subprocess.run([*self.git, "fetch", "--quiet", *operands]).returncode == 0
            operands = ["FETCH_HEAD"] if fetched else []
        elif name in ("merge", "rebase"):
            operands = operands or ["@{upstream}"]
        elif name == "reset" and not {*arguments} & {"--hard", "--merge", "--keep"}:
            return
        elif name == "checkout" and (operands[1:] or "--" in arguments[:-1]):
            return  # It names files, and leaves the branch.
        if name in ("cherry-pick", "revert"):
            commits = self.ask("rev-list", "--no-walk", *operands, "--").split()
            yield from ([f"{each}^", each] for each in commits)
            return
        for commit in filter(None, map(self._commit, operands)):
            if name not in ("merge", "pull", "rebase"):
                yield "HEAD", commit
                continue
            yield [f"HEAD...{commit}"]
            if self._replays(name, arguments, commit):
                yield [f"{commit}...HEAD"]

    def _replays(self, name: str, arguments: list[str], onto: str) -> bool:
        """Whether the branch's own commits are taken off and put back."""
        if name == "merge" or self.ask("merge-base", "HEAD", onto) == onto:
            return False
        if name == "rebase" or any(
            re.fullmatch("-r|--rebase(=(?!false).*)?", w) for w in arguments
        ):
            return True
        return self.ask("config", "pull.rebase") not in ("", "false")

    def _commit(self, word: str) -> str:
        word = "@{-1}" if word == "-" else word
        if found := self.ask("rev-parse", "--verify", "--quiet", f"{word}^{{commit}}"):
            return found
        guessed = self.ask("for-each-ref", "--format=%(objectname)", f"refs/remotes/*/{word}")
        return guessed.partition("\n")[0]

    def _hide(self, stack: ExitStack) -> None:
        """Has git ignore the hidden files, and take those that it tracks for unchanged."""
        start = f"{self.top}/"
        inside = [path[len(start) :] for path in self.regions if path.startswith(start)]
        hidden = [path for path in inside if self.access(path) == "none"]
        # `clean` and `stash -u` would try to remove a stand-in, even one that is ignored.
        kept = [path for path in inside if _is_stand_in(start + path)]
        if self.words[0] == "clean" and not any(re.match(r"-\w*X", word) for word in self.words):
            self.words[1:1] = [f"--exclude={_pattern(path)}" for path in (*hidden, *kept)]
        if not (hidden or (kept and self.words[0] == "stash")) and self.access(self.top) != "none":
            return
        scratch = stack.enter_context(_scratch())
        theirs = self.ask("config", "--path", "core.excludesFile") or os.path.join(
            os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git/ignore"
        )
        lines = map(_pattern, (*hidden, *kept))
        with open(f"{scratch}/ignore", "wb") as ignore:
            with suppress(OSError), open(theirs, "rb") as own:
                ignore.write(own.read() + b"\n")
            ignore.write(os.fsencode("\n".join(lines)))
        self.git += ["-c", f"core.excludesFile={scratch}/ignore"]
        named = [] if self.access(self.top) == "none" else [f":(literal){each}" for each in hidden]
        listed = self.paths("ls-files", "-v", "-z", "--", *named)
        tracked = {each[2:]: each[0] for each in listed if self.access(each[2:]) == "none"}
        if tracked and self.access(self.own) == "write":
            stack.enter_context(self._skipping([*tracked]))
        elif tracked:
            index = os.environ.get("GIT_INDEX_FILE") or f"{self.own}/index"
            with open(index, "rb") as real, open(f"{scratch}/index", "wb") as copy:
                copy.write(real.read())
            os.utime(copy.name, ns=(0, os.stat(index).st_mtime_ns))
            os.environ["GIT_INDEX_FILE"] = copy.name
            self._mark("--skip-worktree", self._marked("H", [*tracked]))

    def _marked(self, tag: str, paths: list[str]) -> list[str]:
        wanted = {f"{tag} {path}" for path in paths}
        named = [f":(literal){path}" for path in paths] if len(paths) < 100 else []
        return [
            each[2:] for each in self.paths("ls-files", "-t", "-z", "--", *named) if each in wanted
        ]

    def _mark(self, flag: str, paths: list[str]) -> None:
        if paths:
            self.ask("-C", self.top, "update-index", flag, "-z", "--stdin", given="\0".join(paths))

    @contextmanager
    def _skipping(self, paths: list[str]) -> Iterator[None]:
        """The marks are in the real index, so the last git to finish takes them out again.

        A process of its own does that, in case this one is killed.
        """
        name = f"{self.own}/gatelist-skipped"
        while True:
            record = os.open(name, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o666)
            fcntl.flock(record, fcntl.LOCK_SH)
            if os.stat(record).st_nlink:
                break
            os.close(record)
        ended, running = os.pipe()
        if not (sweeper := os.fork()):
            try:
                os.setsid()
                os.close(running)
                os.read(ended, 1)
                fcntl.flock(record, fcntl.LOCK_EX | fcntl.LOCK_NB)
                ours = os.fsdecode(os.pread(record, os.stat(record).st_size, 0)).split("\0")[:-1]
                self._mark("--no-skip-worktree", self._marked("S", ours))
                if not self._marked("S", ours):
                    os.unlink(name)
            finally:
                os._exit(0)
        unmarked = self._marked("H", paths)
        os.write(record, os.fsencode("".join(f"{path}\0" for path in unmarked)))
        self._mark("--skip-worktree", unmarked)
        try:
            yield
        finally:
            os.close(running)
            os.waitpid(sweeper, 0)

    @contextmanager
    def _tracking(self) -> Iterator[dict[str, str] | None]:
        """git gets a folder of links to its own, with a copy of the config that it may change."""
        if self.common != self.order["common"] or self.access(self.common) != "write":
            yield None
            return
        with _scratch() as shadow:
            usual = ("logs", "packed-refs", "shallow", "worktrees", "info")
            for name in {*os.listdir(self.common), *usual} - {"config", "commondir"}:
                os.symlink(f"{self.common}/{name}", f"{shadow}/{name}")
            with (
                open(f"{self.common}/config", "rb") as real,
                open(f"{shadow}/config", "wb") as copy,
            ):
                copy.write(real.read())
            before = self._branches(copy.name)
            yield {**os.environ, "GIT_COMMON_DIR": shadow}
            after = self._branches(copy.name)
        changes = {
            key: after.get(key) for key in {**before, **after} if before.get(key) != after.get(key)
        }
        if changes and not self._recorded(changes):
            print(
                "gatelist's sandbox: git's config is closed, so it is as it was.", file=sys.stderr
            )

    def _branches(self, config: str) -> dict[str, str]:
        keys = r"^branch\..*\.(remote|merge|rebase)$"
        entries = self.paths("config", "--file", config, "-z", "--get-regexp", keys)
        return {key: value for key, _, value in (each.partition("\n") for each in entries)}

    def _recorded(self, changes: dict[str, str | None]) -> bool:
        try:
            requests = os.open(self.order["requests"], os.O_WRONLY | os.O_NONBLOCK)
            os.write(
                requests, "".join(f"{json.dumps(each)}\n" for each in changes.items()).encode()
            )
        except OSError:
            return False
        deadline = time.monotonic() + _RECORDING_SECONDS
        while time.monotonic() < deadline:
            now = self._branches(f"{self.common}/config")
            if all(now.get(key) == value for key, value in changes.items()):
                return True
            time.sleep(0.02)
        return False


def _pattern(path: str) -> str:
    return "/" + re.sub(r"[*?\[\\ ]", r"\\\g<0>", path)


def _is_stand_in(path: str) -> bool:
    return os.path.exists(path) and bool(os.stat(path).st_mode & stat.S_ISVTX)


@contextmanager
def _scratch() -> Iterator[str]:
    temp = os.environ.get("TMPDIR", "")
    folder = f"{temp if os.path.isdir(temp) else '/tmp'}/gatelist-git-{os.urandom(6).hex()}"
    os.mkdir(folder, 0o700)
    try:
        yield os.path.realpath(folder)
    finally:
        subprocess.run(["rm", "-rf", "--", folder])


def main() -> None:
    with open(os.path.join(os.path.dirname(__file__), "order.json"), "rb") as file:
        order, regions = json.load(file)
    status = BoxedGit(order, regions, sys.argv[1:]).run()
    sys.exit(status if status >= 0 else 128 - status)


if __name__ == "__main__":
    main()
