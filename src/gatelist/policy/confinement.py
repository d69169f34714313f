"""What the layers' `sandbox` blocks say apart from paths: the mode, the hosts, the variables."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from gatelist.policy.decision import Verdict
from gatelist.policy.patterns import match_any
from gatelist.policy.profile import Profile
from gatelist.policy.rules import Rule, host_pattern
from gatelist.policy.sandbox_schema import SANDBOX_MODES

BASH = "tools:bash"
# Hardly a program works without these, so `env.allowed` need not name them.
BASIC_VARIABLES = (
    *("PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TMPDIR", "PWD", "TZ", "LANG", "LC_*"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"),
    *("http_proxy", "https_proxy", "all_proxy", "no_proxy"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT"),
    *("NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO"),
)
# Words and quoted text, with nothing that a shell would run, expand or redirect.
_ONE_PLAIN_COMMAND = r"""(?:[\w \t@%+=:,./^-]|'[^']*'|"[^"$`\\]*")++"""


class Closure(NamedTuple):
    """Why the box closes something, and what would open it."""

    reason: str
    source: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.reason.rstrip('.')} ({self.source}). {self.remedy}"


class Sieve(NamedTuple):
    """Globs in order, each with what it closes or None. The first that matches a name decides."""

    entries: Sequence[tuple[Sequence[str], Closure | None]]

    def closure(self, name: str) -> Closure | None:
        return next((closure for globs, closure in self.entries if match_any(name, globs)), None)


def sifted(name: str, sieves: Iterable[Sieve]) -> Closure | None:
    return next(filter(None, (sieve.closure(name) for sieve in sieves)), None)


def block_of(layer: Profile) -> Mapping[str, Any]:
    block: Mapping[str, Any] = layer.data.get("sandbox", {})
    return block


def mode_of(layers: Iterable[Profile]) -> tuple[str, str]:
    """The strictest mode, and where it is written."""
    stated = [
        (block_of(layer)["mode"], layer.locate("sandbox", "mode"))
        for layer in layers
        if "mode" in block_of(layer)
    ]
    return max(stated, key=lambda pair: SANDBOX_MODES.index(pair[0]), default=("off", ""))


def granted(layers: Sequence[Profile], grants: Iterable[Profile]) -> bool:
    """A way out of the box must stand in every layer that says `required`."""
    granting = set(grants)
    requiring = {layer for layer in layers if block_of(layer).get("mode") == "required"}
    return requiring <= granting and each_policy_says(layers, granting)


def each_policy_says(layers: Sequence[Profile], saying: Iterable[Profile]) -> bool:
    """Whether each policy that asks for a box has one of these layers.

    An agent can write a further policy, which so must never open the box of another.
    """
    origins = {layer.origin for layer in saying}
    boxing = (layer for layer in layers if block_of(layer).get("mode", "off") != "off")
    return bool(origins) and all(layer.origin in origins for layer in boxing)


def runs_outside(layers: Sequence[Profile], line: str) -> bool:
    """Whether the line is just one command that `outside` names."""
    line = line.strip()
    if not re.fullmatch(_ONE_PLAIN_COMMAND, line):
        return False
    return granted(
        layers, (each for each in layers if match_any(line, block_of(each).get("outside")))
    )


def variable_sieves(layers: Iterable[Profile]) -> list[Sieve]:
    return [sieve for layer in layers for sieve in _listed(layer, "env")]


def host_sieves(layers: Sequence[Profile]) -> list[Sieve]:
    """With none, the box has the machine's own network."""
    listed = [sieve for layer in layers for sieve in _listed(layer, "hosts")]
    return [*listed, *(sieve for layer in layers for sieve in _by_host_rules(layer))]


def _listed(layer: Profile, key: str) -> Iterator[Sieve]:
    lists = block_of(layer).get(key, {})
    spelt = host_pattern if key == "hosts" else str
    entries: list[tuple[Sequence[str], Closure | None]] = []
    for index, glob in enumerate(lists.get("disabled", ())):
        source = layer.locate("sandbox", key, "disabled", index)
        remedy = f"To open it, change sandbox.{key}.disabled."
        entries.append(([spelt(glob)], Closure(f"it is disabled by '{glob}'", source, remedy)))
    if allowed := lists.get("allowed"):
        source = layer.locate("sandbox", key, "allowed")
        remedy = f"To open it, add it to sandbox.{key}.allowed."
        listed = [*map(spelt, allowed), *(BASIC_VARIABLES if key == "env" else ())]
        entries += [(listed, None), (["*"], Closure("it is not listed", source, remedy))]
    if entries:
        yield Sieve(entries)


def _by_host_rules(layer: Profile) -> Iterator[Sieve]:
    entries: list[tuple[Sequence[str], Closure | None]] = []
    for rule in layer.rules_on(BASH):
        denies = layer.verdict_of(rule, BASH) is Verdict.DENY
        closure = Closure(rule.reason, rule.source, "To open it, change that rule.")
        if not rule.conditional:
            # After allows on hosts, it makes them an allow-list.
            if denies and any(each is None for _, each in entries):
                entries.append((["*"], closure))
            break
        if rule.hosts and not (denies and names_more_than_hosts(rule)):
            entries.append((rule.hosts.written, closure if denies else None))
    if any(closure for _, closure in entries):
        yield Sieve(entries)


def names_more_than_hosts(rule: Rule) -> bool:
    """Such a rule is about some lines only, and a box cannot tell lines apart."""
    return bool(rule.commands or rule.paths or rule.args)
