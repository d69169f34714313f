"""Every tool's way to write a variable becomes `${VAR}`, and so does every secret."""

import re
from collections.abc import Callable, Sequence
from itertools import chain, count

from gatelist.clients.importers.draft import Draft
from gatelist.clients.importers.nodes import Node
from gatelist.config.servers import PROJECT_VARIABLE

_REFERENCE = re.compile(r"\$\{([^}]*)\}|\{((?:env|file):[^}]*)\}")
_OURS = re.compile(r"[A-Za-z_]\w*(:-.*)?", re.ASCII | re.DOTALL)
_PROJECT = f"${{{PROJECT_VARIABLE}}}"
_PROJECT_NAMES = ("workspaceFolder", "workspaceRoot", "workspacePath", "CLAUDE_PROJECT_DIR")
_CONSTANTS = {
    **dict.fromkeys(_PROJECT_NAMES, _PROJECT),
    "userHome": "${HOME}",
    "pathSeparator": "/",
    "/": "/",
}
# An editor's own variables are in camel case, as `workspaceFolderBasename` is.
_SET_BY_CLIENT = re.compile(r"CLAUDE_PLUGIN_(ROOT|DATA)|cwd|file|[a-z]+([A-Z][a-z]+)+")

_SECRET_NAME = re.compile(
    r"(TOKENS?|SECRET|PASSWORD|PASSWD|PASSPHRASE|APIKEY|CREDENTIALS?|AUTHORIZATION|COOKIE)(_|$)"
    r"|(^|_)(KEYS?|PAT|PASS|PWD|AUTH|BEARER|JWT|DSN|SIG|SIGNATURE|WEBHOOK)(_|$)"
)
_HARMLESS_NAME = re.compile(
    r"(_(FILE|PATH|DIR|TYPE|MODE|METHOD|ENV|VAR|HOST|PORT|LIMIT|ENDPOINT)|(?<!WEBHOOK)_UR[LI])$"
    r"|^(NO|MAX)_|_MAX_|^PWD$"
)
_TOKEN = re.compile(
    r"(?<![\w{@#-])(?<!sha256:)(?:"
    r"(?:sk|rk|ghp|gho|ghu|ghs|github_pat|glpat|xox[a-z]|xapp|sbp|tvly|hf|ntn|lin_api)[-_]"
    r"(?=[\w-]*[\dA-Z])[\w-]{12,}"
    r"|AKIA[A-Z0-9]{16}|AIza[\w-]{30,}|eyJ[\w-]{8,}\.[\w.-]{16,}"
    r"|(?=[\w-]{0,40}?(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z0-9]{24})[\w-]+=*"
    r")"
)
_URL_PASSWORD = re.compile(r"(?<=://)([^/\s:@]*:)([^/\s]+)(?=@)")
_ASSIGNMENT = re.compile(r"(?<![\w${-])(-{0,2}[A-Za-z][\w-]*)=(\"[^\"]*\"|'[^']*'|[^\s&;\"']+)")
_JSON_PAIR = re.compile(r'("([\w-]+)"\s*:\s*")([^"]+)')
_INLINE_FLAG = re.compile(r"(?<!\S)(--[\w-]+)( +)([^\s\"'-]\S*)")
_BEARER = re.compile(r"(\bBearer +)([^\s\"']+)")
_HEADER = re.compile(r"([\w-]+)(: *)(?!//)(.+)")
_SCHEME = re.compile(r"((?:Bearer|Basic|Token) +)?(.*)", re.IGNORECASE | re.DOTALL)
_MAX_ASSIGNMENTS = 100  # `a=b=c=...` is read by recursion


class Scrubber:
    """Rewrites the values of one server or hook. No note holds a secret."""

    def __init__(self, draft: Draft, owner: str, *, bare_dollars: bool = False) -> None:
        self._draft = draft
        self._owner = owner
        self._bare_dollars = bare_dollars

    def text(self, node: Node) -> str:
        return self.hide_inside(self._references(node), node)

    def named(self, name: str, node: Node, *, is_env: bool = False) -> str:
        """The value of a variable, a header or a flag, whose name may say that it is secret."""
        value = self._references(node)
        if not _is_secret(name):
            return self.hide_inside(value, node)
        return self._hide(value, name if is_env else f"{self._owner}_{name}", node)

    def arguments(self, nodes: Sequence[Node]) -> list[str]:
        arguments: list[str] = []
        for node in nodes:
            flag = arguments[-1] if arguments else ""
            header = _HEADER.fullmatch(node.text())
            if re.fullmatch(r"--?[\w-]+", flag) and _is_secret(flag) and node.text()[:1] != "-":
                arguments.append(self.named(flag, node))
            elif header and _is_secret(header[1]):
                value = self.named(header[1], node._replace(value=header[3]))
                arguments.append(f"{header[1]}{header[2]}{value}")
            else:
                arguments.append(self.text(node))
        return arguments

    def hide_inside(self, text: str, node: Node) -> str:
        """Hide the secrets that stand in a longer text, such as a URL or a command line."""

        def hide(name: str, value: str) -> str:
            return self._hide(value, f"{self._owner}_{name}", node) if _is_secret(name) else value

        def assignment(found: re.Match[str]) -> str:
            if not _is_secret(found[1]):
                return f"{found[1]}={self.hide_inside(found[2], node)}"
            quote = '"' if found[2][0] in "\"'" else ""
            return found[1] + "=" + quote + hide(found[1], found[2].strip("\"'")) + quote

        text = _URL_PASSWORD.sub(lambda m: m[1] + hide("password", m[2]), text)
        text = _JSON_PAIR.sub(lambda m: m[1] + hide(m[2], m[3]), text)
        text = _BEARER.sub(lambda m: m[1] + hide("token", m[2]), text)
        text = _INLINE_FLAG.sub(lambda m: m[1] + m[2] + hide(m[1], m[3]), text)
        if text.count("=") < _MAX_ASSIGNMENTS:
            text = _ASSIGNMENT.sub(assignment, text)
        return _TOKEN.sub(lambda m: hide("token", m[0]), text)

    def _hide(self, value: str, name: str, node: Node) -> str:
        scheme, secret = _SCHEME.findall(value)[0]
        if "${" in secret or re.fullmatch(r"\$\w+", secret):
            # A default would be the secret itself.
            return re.sub(r"(\$\{\w+):-[^}]+\}", r"\1}", _TOKEN.sub(self._hider(node), value))
        if secret.lower() in ("", "true", "false", "none", "0", "1"):
            return value
        variable = self._variable_for(secret, name)
        self._draft.note(node, f"a secret was left out. Set the variable {variable} to it.")
        return f"{scheme}${{{variable}}}"

    def _hider(self, node: Node) -> Callable[[re.Match[str]], str]:
        return lambda found: self._hide(found[0], f"{self._owner}_token", node)

    def _variable_for(self, secret: str, name: str) -> str:
        """Two servers may give one name different values."""
        first = variable_name(name)
        names = chain([first], (f"{first}_{number}" for number in count(2)))
        return next(n for n in names if self._draft.secrets.setdefault(n, secret) == secret)

    def _references(self, node: Node) -> str:
        def rewrite(found: re.Match[str]) -> str:
            written = found[1] or found[2] or ""
            inner = written.removeprefix("env:")
            if inner in _CONSTANTS:
                return _CONSTANTS[inner]
            if _OURS.fullmatch(inner) and not _SET_BY_CLIENT.fullmatch(written):
                return f"${{{inner}}}"
            variable = variable_name(re.split("[:/]", inner)[-1] or self._owner)
            self._draft.note(node, f"the client fills in {found[0]}. Set the variable {variable}.")
            return f"${{{variable}}}"

        # GitHub writes a secret as in its workflows.
        text = re.sub(r"\$\{\{ *(?:secrets|vars)\.(\w+) *\}\}", r"${\1}", node.text())
        if self._bare_dollars:
            text = re.sub(r"\$([A-Za-z_]\w*)", r"${\1}", text)
        return _REFERENCE.sub(rewrite, text)


def from_project(text: str) -> str:
    """A path that starts at the project reads better as a relative one."""
    return "." + text.removeprefix(_PROJECT) if f"{text}/".startswith(f"{_PROJECT}/") else text


def variable_name(name: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
    return re.sub(r"^(?=\d|$)", "_", re.sub(r"[^A-Za-z0-9]+", "_", words).strip("_").upper())


def _is_secret(name: str) -> bool:
    words = variable_name(name)
    return bool(_SECRET_NAME.search(words)) and not _HARMLESS_NAME.search(words)
