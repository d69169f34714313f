"""opencode's evaluation as its documentation gives it, to compare imports with."""

import re

STRICTNESS = ["allow", "ask", "deny"]
# The permission that opencode asks for, our key, and the argument that it matches.
TOOLS = [
    ("read", "tools:read", "path"),
    ("edit", "tools:edit", "path"),
    ("edit", "tools:write", "path"),
    ("bash", "tools:bash", "command"),
    ("glob", "tools:glob", "pattern"),
    ("grep", "tools:grep", "pattern"),
    ("webfetch", "tools:web_fetch", "url"),
    ("websearch", "tools:web_search", "query"),
]


def matches(pattern, value):
    regex = re.escape(pattern).replace(r"\*", ".*").replace(r"\?", ".")
    return re.fullmatch(re.sub(r"\\ \.\*$", "( .*)?", regex), value, re.DOTALL)


def evaluate(rules, permission, value):
    """`rules` are (permission, pattern, action)."""
    found = [
        a for name, pattern, a in rules if matches(name, permission) and matches(pattern, value)
    ]
    return found[-1] if found else "ask"


def calls(paths, commands, names):
    """Pairs of opencode's question and ours."""
    values = {"path": paths, "command": commands, "url": ["https://example.test/"]}
    for permission, key, argument in TOOLS:
        for value in values.get(argument, ["needle"]):
            yield (permission, value), (key, {argument: value})
    for name in names:
        yield ("skill", name), (f"skills:{name}", {})
        yield ("task", name), (f"agents:{name}", {})
        yield (f"{name}_run", "*"), (f"tools:{name}_run", {})
        yield (f"{name}_run", "*"), (f"mcp:{name}/run", {})
    for tool in ("todowrite", "question", "lsp"):
        yield (tool, "*"), (f"tools:{tool}", {})
