"""What secrets look like: the tokens of well-known services, and the names of secret settings."""

import re
from collections.abc import Iterator
from functools import cache

SECRET_WORDS = (
    "passw|passphrase|secret|token(?!s|iz)|api.?key|access.?key|private.?key|credential"
    "|cookie|authorization|signature"
)
SECRET_NAME = rf"{SECRET_WORDS}|(?:^|[-_.])(?:pass|pwd|auth|bearer|jwt|otp|pin|dsn|sig)$|[-_]key$"

# By the name that a mask gives it. Each starts with a run of 16 letters, digits, `-` and `_`.
TOKENS = {
    "ANTHROPIC_KEY": r"sk-ant-[\w-]{20,}",
    "OPENAI_KEY": r"sk-(?=[\w-]{0,60}[A-Z])(?=[\w-]{0,60}\d)[\w-]{20,}",
    "STRIPE_KEY": r"[sr]k_(?:live|test)_\w{10,}|whsec_[A-Za-z0-9]{24,}",
    "GITHUB_TOKEN": r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}",
    "GITLAB_TOKEN": r"gl(?:pat|dt|rt|ptt)-[\w-]{16,}",
    "SLACK_TOKEN": r"xox[a-z]-\d[\w-]{10,}|xapp-\d-[\w-]{10,}",
    "AWS_ACCESS_KEY": r"A[KS]IA[A-Z0-9]{16}(?![A-Za-z0-9])",
    "GOOGLE_KEY": r"AIza[\w-]{30,}|GOCSPX-[\w-]{20,}",
    "GATELIST_TOKEN": r"gl_[\w-]{43}(?![\w-])",
    "HUGGING_FACE_TOKEN": r"hf_[A-Za-z0-9]{30,}",
    "NPM_TOKEN": r"npm_[A-Za-z0-9]{30,}",
    "PYPI_TOKEN": r"pypi-AgE[\w-]{47,}",
    "DOCKER_TOKEN": r"dckr_pat_[\w-]{20,}",
    "DIGITALOCEAN_TOKEN": r"do[opr]_v1_[a-f0-9]{64}",
    "SHOPIFY_TOKEN": r"shp(?:at|ca|pa|ss)_[a-fA-F0-9]{32}",
    "LINEAR_KEY": r"lin_api_[A-Za-z0-9]{30,}",
    "GROQ_KEY": r"gsk_[A-Za-z0-9]{40,}",
    "AGE_KEY": r"AGE-SECRET-KEY-1[A-Z0-9]{50,}",
    "JWT": r"eyJ[\w-]{13,}\.[\w-]{8,}\.[\w-]*",
}
# These have a dot or a space early on, so each is looked for by a piece of its text.
_MARKED = {
    "PRIVATE_KEY": (
        "PRIVATE KEY",
        r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,9}-----(?=[^A-Za-z]{1,20}[\w+/:-]{9})"
        r"(?:(?:[^-]|-(?!----)){1,20000}+-----END [A-Z ]{1,50}-----|[\w\s+/=\\|:→]++)",
    ),
    "SENDGRID_KEY": ("SG.", r"\bSG\.[\w-]{22}\.[\w-]{43}"),
    "GOOGLE_TOKEN": ("ya29.", r"\bya29\.[\w.-]{40,}"),
    "SLACK_WEBHOOK": ("hooks.slack.com", r"(?<=hooks\.slack\.com/services/)T\w+/B\w+/\w{20,}"),
}
NAMES = frozenset((*TOKENS, *_MARKED))

# A token starts a word, or follows an escape such as \n, %20 or a terminal's colour.
_START = (
    r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-Fa-f]{2})|(?<=\\u[0-9A-Fa-f]{4})"
    r"|(?<=[\d\[][mK]))"
)
_RUN = b"a" * 16
_RUNS = bytes(97 if re.match(rb"[\w-]", bytes([byte])) else 32 for byte in range(256))
# Of one long word, such as an encoded picture, only the start is searched.
_SEARCHED = 4096
_LONGEST_TOKEN = 16_384


def find_tokens(text: str) -> Iterator[tuple[int, int, str]]:
    """The start, end and name of each. The patterns are slow, so they see only the long words."""
    words = text.encode("ascii", "replace").translate(_RUNS)
    start = words.find(_RUN)
    while start >= 0:
        end = words.find(b" ", start)
        end = len(words) if end < 0 else end
        searched = min(end, start + _SEARCHED)
        # A JWT goes on past its first word.
        reach = start + _LONGEST_TOKEN if "eyJ" in text[start:searched] else searched
        for found in _tokens().finditer(text, start, reach):
            if found.start() >= searched:
                break
            yield *found.span(), found.lastgroup or ""
            end = max(end, found.end())
        start = words.find(_RUN, end)
    for name, (mark, pattern) in _MARKED.items():
        if mark in text:
            yield from ((*found.span(), name) for found in re.finditer(pattern, text))


@cache
def _tokens() -> re.Pattern[str]:
    shapes = "|".join(f"(?P<{name}>{shape})" for name, shape in TOKENS.items())
    return re.compile(f"{_START}(?:{shapes})", re.ASCII)
