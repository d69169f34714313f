"""Finding secrets in a text."""

import random

import pytest

from gatelist.redaction.finder import Finder
from gatelist.redaction.shapes import LEADS, find_tokens, may_hold_token
from gatelist.state.audit.redact import MASK, mask

MIXED, HEX = "aB3" * 20, "0f" * 32
TOKENS = {
    "ANTHROPIC_KEY": [f"sk-ant-api03-{MIXED}"],
    "OPENAI_KEY": [f"sk-proj-{MIXED}"],
    "STRIPE_KEY": [f"{k}k_{mode}_{MIXED}" for k in "sr" for mode in ("live", "test")]
    + [f"whsec_{MIXED}"],
    "GITHUB_TOKEN": [*(f"gh{kind}_{MIXED}" for kind in "pousr"), f"github_pat_11_{MIXED}"],
    "GITLAB_TOKEN": [f"gl{kind}-{MIXED}" for kind in ("pat", "dt", "rt", "ptt")],
    "SLACK_TOKEN": [f"xoxb-12-{MIXED}", f"xapp-1-{MIXED}"],
    "SLACK_WEBHOOK": [f"hooks.slack.com/services/T01/B02/{MIXED}"],
    "AWS_ACCESS_KEY": [f"A{kind}IA{'A7' * 8}" for kind in "KS"],
    "GOOGLE_KEY": [f"AIza{MIXED}", f"GOCSPX-{MIXED}"],
    "GOOGLE_TOKEN": [f"ya29.{MIXED}"],
    "GATELIST_TOKEN": [f"gl_{MIXED[:43]}"],
    "HUGGING_FACE_TOKEN": [f"hf_{MIXED}"],
    "NPM_TOKEN": [f"npm_{MIXED}"],
    "PYPI_TOKEN": [f"pypi-AgE{MIXED}"],
    "DOCKER_TOKEN": [f"dckr_pat_{MIXED}"],
    "DIGITALOCEAN_TOKEN": [f"do{kind}_v1_{HEX}" for kind in "opr"],
    "SHOPIFY_TOKEN": [f"shp{kind}_{HEX[:32]}" for kind in ("at", "ca", "pa", "ss")],
    "LINEAR_KEY": [f"lin_api_{MIXED}"],
    "GROQ_KEY": [f"gsk_{MIXED}"],
    "SENDGRID_KEY": [f"SG.{MIXED[:22]}.{MIXED[:43]}"],
    "AGE_KEY": [f"AGE-SECRET-KEY-1{MIXED.upper()}"],
    "JWT": [f"eyJ{MIXED}.eyJ{MIXED}.{MIXED}", f"eyJ{MIXED}eyJ{MIXED}.eyJ{MIXED}."],
    "PRIVATE_KEY": [f"-----BEGIN {'PRIVATE KEY'}-----\n{MIXED}\n-----END PRIVATE KEY-----"],
}
EXAMPLES = [(name, token) for name, tokens in TOKENS.items() for token in tokens]


def test_every_lead_has_an_example():
    assert [lead for lead in LEADS if not any(t.startswith(lead) for _, t in EXAMPLES)] == []


@pytest.mark.parametrize(("name", "token"), EXAMPLES)
def test_a_token_is_found_whole_and_kept_out_of_the_log(name, token):
    for before in (
        "",
        "é😀 ",
        "word " * 3276,
    ):  # the last puts it across two blocks
        text = f"{before}{token} and more"
        assert [*find_tokens(text)] == [(len(before), len(before) + len(token), name)]
    assert may_hold_token(token)
    assert MASK in mask(f"use {token}")
    assert token[-12:] not in mask(f"use {token}")


@pytest.mark.parametrize(
    "text", [f"task-{MIXED}", f"{'x' * 5000}-ghp_{MIXED}", "ghp_short", "eyJ-" * 20_000]
)
def test_what_only_looks_like_a_token_is_left(text):
    assert [*find_tokens(text)] == []


def test_the_finder_finds_what_a_plain_search_does():
    chance = random.Random(7)
    for _ in range(20):
        text = "".join(chance.choices("ab?é", k=chance.choice([30, 16_390, 40_000])))
        starts = [chance.randrange(len(text)), 16_380 % len(text), 0, 2]
        strings = {text[at : at + chance.choice([3, 8, 32, 70])] for at in starts}
        expected = [(at, s) for s in strings for at in range(len(text)) if text.startswith(s, at)]

        found = [*Finder(strings).find(text)]

        assert sorted(found) == sorted(expected)
        assert [at for at, _ in found] == sorted(at for at, _ in found)
