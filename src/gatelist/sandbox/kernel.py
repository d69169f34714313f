"""The Linux calls with which a process joins a box that bubblewrap has built."""

import ctypes
import errno
import os
import termios
from collections.abc import Iterable
from functools import cache

_libc = ctypes.CDLL(None, use_errno=True)

# These calls have one number on every architecture.
_OPEN_TREE, _MOVE_MOUNT = 428, 429
_LANDLOCK_CREATE, _LANDLOCK_ADD_RULE, _LANDLOCK_RESTRICT = 444, 445, 446
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _OPEN_TREE_CLONE, _MOVE_MOUNT_F_EMPTY_PATH = -100, 0x100, 1, 4
_PR_CAPBSET_DROP, _PR_SET_NO_NEW_PRIVS = 24, 38
_REFER, _RESOLVE_UNIX, _SCOPE_ABSTRACT_SOCKETS = 1 << 13, 1 << 16, 1
_SECCOMP_ALLOW, _SECCOMP_ERRNO, _MASKED_EQUAL = 0x7FFF0000, 0x00050000, 7
_TIOCLINUX = 0x541C

# The first version of Landlock that can close each.
CLOSES_MOUNTING, CLOSES_ABSTRACT_SOCKETS, CLOSES_SOCKETS = 2, 6, 9


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _call(function: str, *arguments: object) -> int:
    widened = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    return _checked(getattr(_libc, function)(*widened))


def join(namespace: int) -> None:
    _call("setns", namespace, 0)


def fix_link(path: str) -> None:
    """Mounts a link on itself, so that it cannot be replaced. bubblewrap would follow it."""
    name = os.fsencode(path)
    tree = _call("syscall", _OPEN_TREE, _AT_FDCWD, name, _OPEN_TREE_CLONE | _AT_SYMLINK_NOFOLLOW)
    _call("syscall", _MOVE_MOUNT, tree, b"", _AT_FDCWD, name, _MOVE_MOUNT_F_EMPTY_PATH)
    os.close(tree)


def give_up_privileges() -> None:
    """The next program starts with no capability, even as root, and can gain none."""
    _call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    for capability in range(64):
        try:
            _call("prctl", _PR_CAPBSET_DROP, capability, 0, 0, 0)
        except OSError as error:
            if error.errno != errno.EINVAL:
                raise
            return


@cache
def landlock_version() -> int:
    try:
        return _call("syscall", _LANDLOCK_CREATE, None, 0, 1)
    except OSError:
        return 0


def close_sockets_and_mounts(open_sockets: Iterable[int], *, abstract: bool) -> None:
    """As far as this kernel can. `open_sockets` are descriptors of the files that stay in reach."""
    if (version := landlock_version()) < CLOSES_MOUNTING:
        return
    sockets = _RESOLVE_UNIX if version >= CLOSES_SOCKETS else 0
    scope = _SCOPE_ABSTRACT_SOCKETS if abstract and version >= CLOSES_ABSTRACT_SOCKETS else 0
    # Any rule on files ends mounting. This one allows everywhere what it handles.
    handled = (ctypes.c_uint64 * 3)(_REFER | sockets, 0, scope)
    rules = _call("syscall", _LANDLOCK_CREATE, handled, ctypes.sizeof(handled), 0)
    allowed = [(_REFER, os.open("/", os.O_PATH))]
    allowed += [(sockets, each) for each in open_sockets if sockets]
    for access, file in allowed:
        rule = bytes(ctypes.c_uint64(access)) + bytes(ctypes.c_int32(file))
        _call("syscall", _LANDLOCK_ADD_RULE, rules, 1, rule, 0)
    _call("syscall", _LANDLOCK_RESTRICT, rules, 0)


class _Comparison(ctypes.Structure):
    _fields_ = (
        ("argument", ctypes.c_uint),
        ("operator", ctypes.c_int),
        ("mask", ctypes.c_uint64),
        ("value", ctypes.c_uint64),
    )


@cache
def _libseccomp() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL("libseccomp.so.2")
    except OSError:
        return None


def can_forbid_typing() -> bool:
    return _libseccomp() is not None


def forbid_typing() -> None:
    """Otherwise a program could type a command into the terminal, for the shell outside to run."""
    seccomp = _libseccomp()
    assert seccomp is not None
    seccomp.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(seccomp.seccomp_init(_SECCOMP_ALLOW))
    ioctl = seccomp.seccomp_syscall_resolve_name(b"ioctl")
    for request in (termios.TIOCSTI, _TIOCLINUX):
        same = ctypes.byref(_Comparison(1, _MASKED_EQUAL, 0xFFFFFFFF, request))
        _checked(
            seccomp.seccomp_rule_add_array(rules, _SECCOMP_ERRNO | errno.EPERM, ioctl, 1, same)
        )
    _checked(seccomp.seccomp_load(rules))
