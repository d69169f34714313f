"""The Linux back end.

bubblewrap builds a call's mounts inside the conversation's namespaces, around a process that only
waits. The command then joins them as the launcher's own child, so its status, signals and terminal
are the real ones. Each call has a user namespace of its own, so no job can look into another's.
"""

import json
import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from gatelist.sandbox import kernel, sockets, warden
from gatelist.sandbox.environment import proxy_variables
from gatelist.sandbox.kit import Kit
from gatelist.sandbox.layout import Access, Layout, Region, SandboxError, ancestors, region_of
from gatelist.sandbox.programs import trusted_program

_KIT = "/dev/.gatelist"
_INSTALL = "Install it: 'apt install bubblewrap', or 'dnf install bubblewrap'."
_APPARMOR = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"
_REFUSALS = ("not permitted", "permission denied", "no permissions", "enosys", "not implemented")
_KERNEL_SETTINGS = ("/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus")
_NO_ROOM = ("enospc", "no space left")


class Bubblewrap:
    name = "bubblewrap"
    is_begun = False

    def __init__(self, writable: Sequence[str]) -> None:
        self._bwrap = trusted_program("bwrap", writable)
        self._cat = trusted_program("cat", writable) or "cat"
        self._lease: warden.Lease | None = None

    def missing(self, private: str) -> str | None:
        """Why this machine can have no box, with the fix. The project plays no part in this."""
        if not self._bwrap:
            return f"bubblewrap is not installed. {_INSTALL}"
        command = [*warden.keeper_arguments(self._bwrap, own_network=False), self._cat]
        probe = subprocess.run(command, input="", capture_output=True, text=True, env={}, cwd="/")
        said = probe.stderr.strip()
        # A job in a box could have used up the namespaces.
        no_room = any(each in said.lower() for each in _NO_ROOM) and not warden.any_is_running(
            private
        )
        if probe.returncode and (no_room or any(each in said.lower() for each in _REFUSALS)):
            return f"bubblewrap cannot start here ({said}). {_fix()}"
        return None

    def gaps(self, layout: Layout) -> Iterator[str]:
        version = kernel.landlock_version()
        if version < kernel.CLOSES_SOCKETS:
            yield (
                "A socket that is made after a command has started is in its reach, before Linux "
                "7.1."
            )
        if version < kernel.CLOSES_ABSTRACT_SOCKETS and not layout.hosts:
            yield (
                "Abstract sockets, such as X11's, are in reach before Linux 6.12, unless "
                "sandbox.hosts is set."
            )
        yield (
            "A closed file that a person replaces is open to the commands that are already running."
        )

    def can_share_terminal(self) -> bool:
        return kernel.can_forbid_typing()

    def build(self, layout: Layout, kit: Kit, conversation: str, *, keeps_jobs: bool) -> None:
        """From here on, this process's children are in the conversation's namespaces."""
        if not self._bwrap:
            raise SandboxError(f"bubblewrap is not installed. {_INSTALL}")
        self._layout = layout
        by_masks = kernel.landlock_version() < kernel.CLOSES_SOCKETS
        foreign = sockets.of_the_machine() if by_masks else set()
        self._lease = warden.lease(layout, conversation, self._bwrap, keeps_jobs=keeps_jobs)
        self.is_begun = True
        for namespace in self._lease.namespaces:
            kernel.join(namespace)
        own = sockets.of_the_jobs()
        self._sockets = [*own.values(), *(os.open(path, os.O_PATH) for path in layout.sockets)]
        try:
            self._mount(self._bwrap, kit, foreign - {*own, *layout.sockets})
        except SandboxError:
            # A file may have gone since it was found.
            self._mount(self._bwrap, kit, foreign - {*own, *layout.sockets})
        kit.remove()

    def _mount(self, bwrap: str, kit: Kit, masked: set[str]) -> None:
        arguments = os.memfd_create("arguments")
        os.pwrite(
            arguments, os.fsencode("".join(f"{w}\0" for w in _mounts(self._layout, kit, masked))), 0
        )
        info, info_end = os.pipe()
        command = [bwrap, "--args", str(arguments), "--info-fd", str(info_end), self._cat]
        pipe = subprocess.PIPE
        with subprocess.Popen(
            command,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            env={},
            pass_fds=(arguments, info_end),
            bufsize=0,
        ) as holder:
            assert holder.stdin is not None and holder.stdout is not None  # noqa: PT018
            os.close(info_end)
            with suppress(BrokenPipeError):
                holder.stdin.write(b".")
            if not holder.stdout.read(1):
                raise SandboxError(holder.communicate()[1].decode(errors="replace").strip())
            with open(info, "rb") as told:
                process = f"/proc/{json.load(told)['child-pid']}"
            self._mounts = os.open(f"{process}/ns/mnt", os.O_RDONLY)
            self._user = os.open(f"{process}/ns/user", os.O_RDONLY)
            holder.communicate()

    def enter(
        self, argv: Sequence[str], variables: Mapping[str, str], cwd: str, *, on_terminal: bool
    ) -> tuple[Sequence[str], Mapping[str, str]]:
        """Confines this process, a fresh child. Gives what it is to run."""
        assert self._lease is not None
        kernel.join(self._mounts)
        for path in filter(os.path.islink, self._layout.fixed):
            kernel.fix_link(path)
        kernel.join(self._user)
        kernel.give_up_privileges()
        kernel.close_sockets_and_mounts(self._sockets, abstract=not self._layout.hosts)
        if on_terminal:
            kernel.forbid_typing()
        os.chdir(cwd)
        if port := self._lease.proxy_port:
            variables = {**variables, **proxy_variables(port, self._layout.hosts)}
        return argv, variables

    def end(self) -> list[str]:
        """What the proxy refused."""
        return self._lease.end() if self._lease else []


def _fix() -> str:
    with suppress(OSError), open(_APPARMOR) as setting:
        if setting.read().strip() == "1":
            return (
                "AppArmor restricts user namespaces. Give bwrap a profile, as docs/sandbox.md "
                "shows."
            )
    return (
        "It needs user namespaces. In a container or another sandbox, allow them there or switch "
        "that sandbox off. Otherwise run: sysctl user.max_user_namespaces=15000"
    )


def _mounts(layout: Layout, kit: Kit, masked: set[str]) -> Iterator[str]:
    regions = {path: region for path, region in layout.regions.items() if os.path.lexists(path)}
    shown = [path for path in masked if sockets.is_socket(path) and _is_shown(path, regions)]
    holding = {each for path in shown for each in ancestors(path) if each not in regions}
    fixed = [path for path in layout.fixed if os.path.isdir(path) and not os.path.islink(path)]
    fixed += [path for path in holding if region_of(path, regions)[1].access is Access.WRITE]
    regions |= dict.fromkeys(shown, Region(Access.NONE))
    writes_all = regions.pop("/").access is Access.WRITE
    yield from ("--unshare-user", "--cap-drop", "ALL", "--chdir", "/")
    yield from (
        "--bind" if writes_all else "--ro-bind",
        "/",
        "/",
        "--proc",
        "/proc",
        "--dev",
        "/dev",
    )
    # To these files root is root, with or without a capability.
    yield from (word for path in _KERNEL_SETTINGS for word in ("--ro-bind-try", path, path))
    if writes_all or kernel.landlock_version() < kernel.CLOSES_MOUNTING:
        regions |= dict.fromkeys(fixed, Region(Access.WRITE))
    else:
        # A mount point cannot be moved even when a later mount covers it. Covered, it is no
        # border that files cannot be renamed across.
        yield from (word for path in sorted(set(fixed)) for word in ("--ro-bind", path, path))
    holders = {layout.root, *(each for path in regions for each in ancestors(path))}
    sealed = []
    for path, (access, _) in sorted(regions.items(), key=lambda pair: pair[0]):
        if os.path.islink(path):
            yield from ("--symlink", os.readlink(path), path)
        elif access in (Access.WRITE, Access.READ):
            yield from ("--bind" if access is Access.WRITE else "--ro-bind", path, path)
        elif not os.path.isdir(path):
            yield from ("--ro-bind", kit.path("closed"), path)
        elif access is Access.SCRATCH:
            yield from ("--tmpfs", path)
        else:
            # In a folder that cannot be entered, git does not take the files for deleted.
            yield from ("--perms", "0755" if path in holders else "0444", "--tmpfs", path)
            sealed.append(path)
    yield from _git_mounts(layout, kit)
    yield from (word for path in sealed for word in ("--remount-ro", path))
    if terminal := next(
        (f"/dev/pts/{os.minor(os.stat(n).st_rdev)}" for n in range(3) if os.isatty(n)), None
    ):
        yield from ("--dev-bind-try", terminal, "/dev/console")


def _is_shown(path: str, regions: Mapping[str, Region]) -> bool:
    is_ours = path.startswith("/dev/")
    return not is_ours and region_of(path, regions)[1].access in (Access.WRITE, Access.READ)


def _git_mounts(layout: Layout, kit: Kit) -> Iterator[str]:
    if not kit.git or not _is_shown(real := os.path.realpath(kit.git), layout.regions):
        return
    kit.add_git(_KIT, f"{_KIT}/git")
    yield from ("--ro-bind", real, f"{_KIT}/git", "--ro-bind", kit.path("git"), real)
    for name in ("boxed_git.py", "order.json", "requests"):
        yield from ("--ro-bind", kit.path(name), f"{_KIT}/{name}")
    for folder in filter(os.path.isabs, os.get_exec_path()):
        other = os.path.realpath(os.path.join(folder, "git"))
        if (
            other != real
            and os.path.isfile(other)
            and layout.region_of(other)[1].access is Access.READ
        ):
            yield from ("--ro-bind", kit.path("git"), other)
