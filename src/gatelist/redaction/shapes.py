"""What secrets look like: the tokens of well-known services, and the names of secret settings."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gatelist.redaction.finder import Finder

SECRET_WORDS = (
    "passw|passphrase|secret|token(?!s|iz)|api.?key|access.?key|private.?key|credential"
    "|cookie|authorization|signature"
)
SECRET_NAME = rf"{SECRET_WORDS}|(?:^|[-_.])(?:pass|pwd|auth|bearer|jwt|otp|pin|dsn|sig)$|[-_]key$"

# A token starts a word, or follows an escape such as \n, %20 or a terminal's colour.
_START = (
    r"(?:(?<![A-Za-z0-9])|(?=-)|(?<=\\[nrt])|(?<=%[0-9A-Fa-f]{2})|(?<=\\u[0-9A-Fa-f]{4})"
    r"|(?<=[\d\[][mK]))"
)
# The name that its mask gives it, the ways in which it begins, and what follows.
_SHAPES = (
    ("ANTHROPIC_KEY", "sk-ant-", r"[\w-]{20,}"),
    ("OPENAI_KEY", "sk-", r"(?!ant-[\w-]{20})(?=[\w-]{0,60}[A-Z])(?=[\w-]{0,60}\d)[\w-]{20,}"),
    ("STRIPE_KEY", "sk_live_ sk_test_ rk_live_ rk_test_", r"\w{10,}"),
    ("STRIPE_KEY", "whsec_", r"[A-Za-z0-9]{24,}"),
    ("GITHUB_TOKEN", "ghp_ gho_ ghu_ ghs_ ghr_", r"[A-Za-z0-9]{20,}"),
    ("GITHUB_TOKEN", "github_pat_", r"\w{20,}"),
    ("GITLAB_TOKEN", "glpat- gldt- glrt- glptt-", r"[\w-]{16,}"),
    ("SLACK_TOKEN", "xox", r"[a-z]-\d[\w-]{10,}"),
    ("SLACK_TOKEN", "xapp-", r"\d-[\w-]{10,}"),
    ("SLACK_WEBHOOK", "hooks.slack.com/services/", r"T\w+/B\w+/\w{20,}"),
    ("AWS_ACCESS_KEY", "AKIA ASIA", r"[A-Z0-9]{16}(?![A-Za-z0-9])"),
    ("GOOGLE_KEY", "AIza", r"[\w-]{30,}"),
    ("GOOGLE_KEY", "GOCSPX-", r"[\w-]{20,}"),
    ("GOOGLE_TOKEN", "ya29.", r"[\w.-]{40,}"),
    ("GATELIST_TOKEN", "gl_", r"[\w-]{43}(?![\w-])"),
    ("HUGGING_FACE_TOKEN", "hf_", r"[A-Za-z0-9]{30,}"),
    ("NPM_TOKEN", "npm_", r"[A-Za-z0-9]{30,}"),
    ("PYPI_TOKEN", "pypi-AgE", r"[\w-]{47,}"),
    ("DOCKER_TOKEN", "dckr_pat_", r"[\w-]{20,}"),
    ("DIGITALOCEAN_TOKEN", "doo_v1_ dop_v1_ dor_v1_", r"[a-f0-9]{64}"),
    ("SHOPIFY_TOKEN", "shpat_ shpca_ shppa_ shpss_", r"[a-fA-F0-9]{32}"),
    ("LINEAR_KEY", "lin_api_", r"[A-Za-z0-9]{30,}"),
    ("GROQ_KEY", "gsk_", r"[A-Za-z0-9]{40,}"),
    ("SENDGRID_KEY", "SG.", r"[\w-]{22}\.[\w-]{43}"),
    ("AGE_KEY", "AGE-SECRET-KEY-1", r"[A-Z0-9]{50,}"),
    # Its first part gives way to a later start, so that no word is read once for each of them.
    ("JWT", "eyJ", rf"(?:(?!(?=eyJ){_START}eyJ[\w-]{{13}})[\w-]){{13,}}+\.[\w-]{{8,}}+\.[\w-]*"),
    (
        "PRIVATE_KEY",
        "-----BEGIN",
        r" [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,9}-----(?=[^A-Za-z]{1,20}[\w+/:-]{9})"
        r"(?:(?:[^-]|-(?!----)){1,20000}+-----END [A-Z ]{1,50}-----|(?u:[\w\s+/=\\|:→])++)",
    ),
)
NAMES = frozenset(name for name, _, _ in _SHAPES)
LEADS = {lead: (name, rest) for name, leads, rest in _SHAPES for lead in leads.split()}

_SHORTEST = 16
# Further into one word, such as an encoded picture, a token's shape comes about by chance.
_SEARCHED = 4096


def may_hold_token(text: str) -> bool:
    """For a short text, in a process that would rather not load the finder."""
    return len(text) >= _SHORTEST and any(map(text.__contains__, LEADS))


def find_tokens(text: str) -> Iterator[tuple[int, int, str]]:
    """The start, end and name of each."""
    return tokens_at(text, _finder().find(text))


def tokens_at(text: str, places: Iterable[tuple[int, str]]) -> Iterator[tuple[int, int, str]]:
    """The same, for a caller whose own finder has looked for the `LEADS`, among other strings."""
    read_up_to: dict[str, int] = {}
    for start, lead in places:
        if lead not in LEADS or start < read_up_to.get(lead, 0):
            continue
        if found := _pattern(lead).match(text, start):
            read_up_to[lead] = found.end()
            if not (start >= _SEARCHED and _is_one_word(text[start - _SEARCHED : found.end()])):
                yield start, found.end(), LEADS[lead][0]


def masked(text: str, found: Iterable[tuple[int, int, str]], mask: Callable[[str], str]) -> str:
    """Secrets that overlap share the first one's mask, so that no piece of either is left."""
    pieces, done = [], 0
    for start, end, name in sorted(found, key=lambda each: (each[0], -each[1])):
        if start >= done:
            pieces += [text[done:start], mask(name)]
        done = max(done, end)
    return "".join(pieces) + text[done:] if pieces else text


def _is_one_word(text: str) -> bool:
    return re.fullmatch(r"[\w-]*+", text, re.ASCII) is not None


@cache
def _pattern(lead: str) -> re.Pattern[str]:
    return re.compile(_START + re.escape(lead) + LEADS[lead][1], re.ASCII)


@cache
def _finder() -> "Finder":
    from gatelist.redaction.finder import Finder

    return Finder(LEADS)
