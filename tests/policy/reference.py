"""The policy's meaning, as short and as slow as it can be written. The engine is held to it."""

from fnmatch import fnmatchcase
from fractions import Fraction

ORDER = ["allow", "ask", "deny"]
NATIVE = ["read", "write", "edit", "glob", "grep", "list", "bash", "web_fetch"]
TOOLSETS = {"full": ["*"], "default": NATIVE, "read_only": ["read", "glob", "grep", "list"]}


def hit(patterns, *names):
    return any(fnmatchcase(name, pattern) for pattern in patterns or () for name in names)


def within(patterns, *names):
    return not patterns or hit(patterns, *names)


def has_tool(tools, name, toolsets, chosen_by_mcp=False):
    if "enabled" in tools:
        return name in tools["enabled"]
    chosen = hit(toolsets[tools.get("toolset", "full")], name) and within(
        tools.get("allowed"), name
    )
    return not hit(tools.get("disabled"), name) and (chosen or chosen_by_mcp)


def has_mcp(profile, server, item, toolsets):
    tools, mcp = profile.get("tools", {}), profile.get("mcp", {})

    def covered(patterns):
        return any(fnmatchcase(f"{server}/{item}" if "/" in p else server, p) for p in patterns)

    if covered(mcp.get("disabled", [])) or (mcp.get("allowed") and not covered(mcp["allowed"])):
        return False
    if item and not item.startswith(("prompts/", "resources/")):
        return has_tool(tools, f"{server}__{item}", toolsets, bool(mcp.get("allowed")))
    limited = "enabled" in tools or tools.get("allowed") or tools.get("toolset", "full") != "full"
    return bool(mcp.get("allowed")) or not (limited or "*" in tools.get("disabled", []))


def has(profile, key, toolsets, skills):
    kind, _, name = key.partition(":")
    block = profile.get(kind, {})
    if kind == "tools":
        return has_tool(block, name, toolsets)
    if kind == "mcp":
        return has_mcp(profile, *name.split("/", 1), toolsets)
    if kind == "agents":
        return not hit(block.get("disabled"), name) and within(block.get("allowed"), name)
    declared, category = skills[name]
    names = name, name.split("/")[-1]
    if hit(block.get("disabled"), *names, declared) or not within(block.get("allowed"), *names):
        return False
    return not block.get("categories") or bool(category and hit(block["categories"], category))


def fits_plan(key):
    kind, _, name = key.partition(":")
    return kind in ("skills", "agents") or (
        kind == "tools" and name in [*TOOLSETS["read_only"], "web_fetch"]
    )


def fits(tests, value, action):
    """Raises ValueError for a value that cannot be read."""
    if isinstance(tests, dict) and "absent" in tests:
        return tests["absent"] == (value is None)
    if value is None:
        return False
    if isinstance(tests, list):
        return hit(tests, value)
    if "any" in tests or "all" in tests:
        items = value if isinstance(value, list) else [value]
        if not all(isinstance(item, str) for item in items):
            raise ValueError(value)
        some = "any" not in tests or any(hit(tests["any"], item) for item in items)
        every = all(within(tests.get("all"), item) for item in items)
        return some and every and bool(items or action != "allow")
    number = Fraction(str(value))
    return all(
        {"gt": number > bound, "ge": number >= bound, "lt": number < bound, "le": number <= bound}[
            t
        ]
        for t, bound in tests.items()
    )


def holds(rule, command, arguments):
    when = rule.get("when", {})
    for name, tests in sorted(when.get("args", {}).items()):
        if not fits(tests, arguments.get(name), rule["action"]):
            return False
    return "command" not in when or bool(command and hit(when["command"], command, f"{command} "))


def first_match(rules, command, arguments):
    try:
        return next((r["verdict"] for r in rules if holds(r, command, arguments)), "allow")
    except ValueError:
        return "deny"


def by_rules(rules, arguments):
    if arguments is None:
        possible = []
        for rule in rules:
            possible.append(rule["verdict"])
            if not rule.get("when"):
                return min(possible, key=ORDER.index)
        return "allow"
    commands = arguments.get("command", "").split(" && ")
    return max((first_match(rules, each, arguments) for each in commands), key=ORDER.index)


def one_layer(profile, key, arguments, toolsets, skills):
    mode = profile.get("permission_mode", "default")
    if not has(profile, key, toolsets, skills) or (mode == "plan" and not fits_plan(key)):
        return "deny"
    lifts = mode == "bypass" or (mode == "accept_edits" and key in ("tools:write", "tools:edit"))
    ask = "allow" if lifts else "deny" if mode == "dont_ask" else "ask"
    rules = [
        {**rule, "verdict": ask if rule["action"] == "ask" else rule["action"]}
        for rule in profile.get("rules", [])
        if fnmatchcase(key, rule["pattern"])
    ]
    return by_rules(rules, arguments)


def verdict(policy, agent, key, arguments, skills, channel=None, via=()):
    agents, toolsets = policy["agents"], {**TOOLSETS, **policy.get("toolsets", {})}

    def own(name):
        return [agents[name], *(p for base in agents[name].get("extends", []) for p in own(base))]

    layers = [
        policy.get("ceiling", {}),
        policy["channels"][channel] if channel else {},
        *own(agent),
    ]
    for depth, (parent, child) in enumerate(zip(via, [*via[1:], agent], strict=False)):
        if verdict(policy, parent, f"agents:{child}", None, skills, channel, via[:depth]) == "deny":
            return "deny"
        if not hit(agents[parent].get("agents", {}).get("independent"), child):
            layers += own(parent)
    return max((one_layer(p, key, arguments, toolsets, skills) for p in layers), key=ORDER.index)
