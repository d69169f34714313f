"""Tells, from what a command printed, which of its failures the box caused."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from gatelist.policy.box import SSH_AGENT
from gatelist.policy.confinement import sifted
from gatelist.policy.paths import within
from gatelist.sandbox.layout import Access, Layout
from gatelist.sandbox.sockets import is_socket

MAX_CAUSES = 5
_MAX_WORDS = 400
_UNREADABLE = r"(?i)permission denied|no such file|not permitted|EACCES|EPERM|ENOENT"
_UNWRITABLE = r"(?i)read-only file system|resource busy|not permitted|EROFS|EBUSY|is a directory"
_NO_NETWORK = r"(?i)network is unreachable|name resolution|not resolve host|EAI_AGAIN|ENETUNREACH"
_NO_AGENT = r"(?i)connecting to agent|get agent socket|denied \(publickey"
_WORD = r"""['"`‘]([^'"`‘’\n]+)['"’]|([^\s'"`‘’:,()\[\]<>]+)"""  # noqa: RUF001


def causes(
    layout: Layout, printed: str, cwd: str, outer: Mapping[str, str], *, failed: bool
) -> list[str]:
    """`outer` are the variables as they were outside the box."""
    found = [*_about_paths(layout, printed.splitlines(), cwd)]
    if failed and layout.hosts and re.search(_NO_NETWORK, printed):
        found.append(
            "With sandbox.hosts or a rule on hosts, the network is reached only through "
            "$HTTPS_PROXY. To run a program that cannot use it, add it to sandbox.outside."
        )
    agent = os.path.realpath(outer.get("SSH_AUTH_SOCK", "/"))
    if re.search(_NO_AGENT, printed) and is_socket(agent) and agent not in layout.sockets:
        found.append(
            f"The ssh agent is out of reach. To open it, add {SSH_AGENT} to sandbox.share.write."
        )
    for name in set(re.findall(r"\w+", printed)) & set(outer) if failed else ():
        if closure := sifted(name, layout.variables):
            found.append(f"The variable {name} is left out: {closure}")
    return list(dict.fromkeys(found))[:MAX_CAUSES]


def likely_causes(layout: Layout, argv: Sequence[str], cwd: str) -> list[str]:
    """For a failure on a terminal, where nothing of the output is known: what the command names."""
    found = []
    for path in _paths(_words(" ".join(argv[1:])), cwd):
        start, (access, closure) = layout.region_of(path)
        if closure and start != "/" and os.path.lexists(path):
            found.append(_sentence(layout, path, access is Access.READ, str(closure)))
    return list(dict.fromkeys(found))[:MAX_CAUSES]


def _about_paths(layout: Layout, lines: Sequence[str], cwd: str) -> Iterator[str]:
    for line in lines:
        reading, writing = re.search(_UNREADABLE, line), re.search(_UNWRITABLE, line)
        words = _words(re.sub(_UNWRITABLE, "", line)) if reading or writing else []
        # The first word is the program's name, and other bare words are the message's.
        named = [w for w in words[1:] if re.search(r"[./]", w) or _is_named(w, line)] or words[:1]
        for path in _paths(named, cwd) if words else ():
            if told := _about_path(layout, path, writing=bool(writing)):
                yield told
                break
        else:
            yield from _by_name_alone(layout, named)


def _about_path(layout: Layout, path: str, *, writing: bool) -> str | None:
    _, (access, closure) = layout.region_of(path)
    if is_socket(path) and path not in layout.sockets:
        return f"The socket {path} is out of reach. To open it, add it to sandbox.share.write."
    if access in (Access.NONE, Access.SCRATCH) and (writing or os.path.lexists(path)):
        return _sentence(layout, path, False, str(closure))
    if writing and closure:
        return _sentence(layout, path, True, str(closure))
    if writing and (path in layout.fixed or path in layout.regions):
        held = (each for start, each in layout.regions.items() if within(start, path))
        if inner := next((each.closure for each in held if each.closure), None):
            return f"{_shown(layout, path)} cannot be moved, as it holds a closed path: {inner}"
    return None


def _by_name_alone(layout: Layout, words: Iterable[str]) -> Iterator[str]:
    """The command may have changed its folder."""
    endings = tuple(f"/{word.removeprefix('./')}" for word in words)
    for path, (access, closure) in layout.regions.items():
        if closure and path.endswith(endings) and within(path, layout.root):
            yield _sentence(layout, path, access is Access.READ, str(closure))
            return


def _words(text: str) -> list[str]:
    return [quoted or bare for quoted, bare in re.findall(_WORD, text)][:_MAX_WORDS]


def _is_named(word: str, line: str) -> bool:
    return bool(re.search(rf"""[\s'"`‘]{re.escape(word)}[:'"’]""", line))  # noqa: RUF001


def _paths(words: Iterable[str], cwd: str) -> Iterator[str]:
    for word in (each for each in words if "\0" not in each and each.strip(".")):
        yield os.path.realpath(os.path.join(cwd, word))


def _shown(layout: Layout, path: str) -> str:
    return within(path, layout.root) or path


def _sentence(layout: Layout, path: str, readable: bool, why: str) -> str:
    return f"{_shown(layout, path)} cannot be {'changed' if readable else 'read'}: {why}"
