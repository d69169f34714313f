"""Expansions whose value can be told without running anything."""

import posixpath
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from gatelist.policy.shell.command import HOLE
from gatelist.policy.shell.options import read_options
from gatelist.policy.shell.syntax import Block, Node, Part, Simple

_TEMP_DEFAULTS = ("${TMPDIR:-/tmp}", "${TMPDIR-/tmp}")
_IN_TEMP = r'"?\$(?:TMPDIR|\{TMPDIR(?::?-/tmp)?\})"?/([\w.-]+)"?'
_TRIM = r"\$\{([A-Za-z_]\w*)(%%?|##?)([\w./*-]+)\}"
_MAX_TRIMMED = 256
# These give digits and the like, which lead to no other folder.
_STAMP = r"""[$!]|RANDOM|BASHPID|\$\(date( -u)? (["']?)\+["']?(%[FHMNSTYdmsy]|[\w:-])+["']?\)"""


def document_printed(script: Node) -> str | None:
    """The text of `$(cat <<'EOF' ... EOF)`."""
    simple = _alone(script)
    if not simple or [word.source for word in simple.words] != ["cat"]:
        return None
    if [(each.descriptor, each.operator.rstrip("-")) for each in simple.redirects] != [("", "<<")]:
        return None
    body = simple.redirects[0].target
    return body.plain.rstrip("\n") if all(part.kind == "text" for part in body.parts) else None


def variable_of(part: Part) -> str:
    """The one variable that the part's value depends on, if that is so."""
    if part.kind != "computed":
        return part.text if part.kind == "variable" else ""
    if part.text in ("$(pwd)", "`pwd`"):
        return "PWD"
    if part.text in _TEMP_DEFAULTS or _mktemp_arguments(part) is not None:
        return "TMPDIR"
    found = re.fullmatch(_TRIM, part.text) if part.text.startswith("${") else None
    return found[1] if found else ""


def value_of(part: Part, variable: str) -> str:
    """Given the value of its variable."""
    if part.kind != "computed" or HOLE in variable:
        return variable if part.kind == "variable" else HOLE
    if (arguments := _mktemp_arguments(part)) is not None:
        return _temp_file(arguments, variable or "/tmp")
    if part.text.startswith("${") and (found := re.fullmatch(_TRIM, part.text)):
        return _trimmed(variable, found[2], found[3])
    return variable or "/tmp"


def is_stamp(part: Part) -> bool:
    """Whether it is a number or a date, as people put in the name of a log."""
    return part.kind != "text" and bool(re.fullmatch(_STAMP, part.text))


def _alone(script: Node) -> Simple | None:
    while isinstance(script, Block) and script.kind == "sequence" and len(script.children) == 1:
        script = script.children[0]
    is_plain = isinstance(script, Simple) and script.role == "command" and not script.assignments
    return script if is_plain and isinstance(script, Simple) else None


def _mktemp_arguments(part: Part) -> list[str] | None:
    simple = _alone(part.scripts[0]) if part.text.startswith(("$(mktemp", "`mktemp")) else None
    if not simple or simple.words[0].source != "mktemp" or simple.redirects:
        return None
    words: list[str] = []
    for word in simple.words[1:]:
        in_temp = re.fullmatch(_IN_TEMP, word.source)
        words += ["-t", in_temp[1]] if in_temp else [word.plain]
    return words if all(re.fullmatch(r"[\w./=-]+", word) for word in words) else None


def _temp_file(arguments: Sequence[str], temp: str) -> str:
    options = read_options(arguments, "-p --suffix", anywhere=True)
    name = "".join(options.operands[:1])
    folders = options.values("-p --tmpdir")
    if folders or options.has("-t") or not name:
        name = posixpath.join("".join(folders[-1:]) or temp, name or "tmp.XXXXXXXXXX")
    return name + "".join(options.values("--suffix")[-1:])


def _trimmed(value: str, operator: str, pattern: str) -> str:
    if len(value) > _MAX_TRIMMED:
        return HOLE
    cuts = range(len(value) + 1)
    for cut in reversed(cuts) if operator in ("%", "##") else cuts:
        kept, removed = (
            (value[:cut], value[cut:]) if "%" in operator else (value[cut:], value[:cut])
        )
        if fnmatchcase(removed, pattern):
            return kept
    return value
