"""Conditions that do not hold for the calls that they seem to name."""

import os
import re
from collections.abc import Iterator

from gatelist.analysis.findings import Finding
from gatelist.config.own_files import hook_scripts
from gatelist.policy.arguments import Unreadable
from gatelist.policy.gitignore import compile_gitignore
from gatelist.policy.paths import with_bracketed_names_escaped
from gatelist.policy.patterns import literal_prefix
from gatelist.policy.rules import Rule
from gatelist.project import Project
from gatelist.tools.native import TOOLS

# The native tools' arguments that give each condition something to read.
_READS = {"command": {"command"}, "path": {"path", "command"}, "host": {"url"}}


def check_conditions(project: Project) -> Iterator[Finding]:
    for profile in project.config.written:
        for rule in profile.rules:
            for message in _faults(rule, project):
                yield Finding("error" if rule.restricts else "warning", message, rule.source)
            yield from _bracketed_names(rule)
        for hook in (hook for hooks in profile.hooks.values() for hook in hooks):
            scripts = hook_scripts(hook.command, project.root)
            if scripts and not any(map(os.path.exists, scripts)) and " -m " not in hook.command:
                message = (
                    f"the hook's script '{scripts[0].name}' does not exist, so the hook fails."
                )
                yield Finding("warning", message, hook.source)


def _bracketed_names(rule: Rule) -> Iterator[Finding]:
    for pattern in rule.when.get("path", ()):
        if (escaped := with_bracketed_names_escaped(pattern)) != pattern:
            does = "also covers" if rule.restricts else "does not cover that name, but"
            message = (
                f"the path '{pattern}' {does} names of one of the letters in its brackets. "
                f"For the name with its brackets, write '{escaped}'."
            )
            yield Finding("warning", message, rule.source)


def _faults(rule: Rule, project: Project) -> Iterator[str]:
    if tool := TOOLS.get(rule.pattern.removeprefix("tools:")):
        for condition in rule.when.keys() & _READS.keys():
            if _READS[condition].isdisjoint(tool.schema["properties"]):
                yield f"no call of {rule.pattern} has a {condition}, so this rule never holds."
    for pattern in rule.when.get("path", ()):
        if fault := _path_fault(pattern.removeprefix("!"), project):
            yield f"the path '{pattern}' {fault}"
    for name, value in rule.args.items():
        for glob in value.globs.written if value.globs else ():
            if found := re.fullmatch(r"([<>]=?) *(-?[\d.]+)", glob):
                test = {">": "gt", ">=": "ge", "<": "lt", "<=": "le"}[found[1]]
                yield f"'{glob}' is a glob on {name}. Did you mean {{{test}: {found[2]}}}?"
    for pattern in rule.commands:
        if pattern.endswith(":*") and _is_claudes_form(pattern):
            yield f"the command '{pattern}' needs that colon. Did you mean '{pattern[:-2]} *'?"
        elif re.search(r" (&&|\|\|?|>>?) |; ", pattern) and not re.search("['\"]", pattern):
            yield f"the command '{pattern}' is a whole line, but each command is judged alone."


def _is_claudes_form(pattern: str) -> bool:
    """`npm run test:*` may mean the scripts whose names have that colon."""
    return not re.search(r"\b(run|yarn|pnpm|rake|rails|task|artisan) \S+$", pattern)


def _path_fault(pattern: str, project: Project) -> str:
    if re.match(r"\$\{?HOME\b", pattern):
        return f"takes no variables. Did you mean '~/{pattern.partition('/')[2]}'?"
    if re.search(r"\$[{A-Z]", pattern):
        return "takes no variables."
    if re.search(r"\{[^{}]*,[^{}]*\}", pattern):
        return "takes no braces. List each pattern by itself."
    top = re.match(r"/([^/]+)/", literal_prefix(pattern))
    if top and os.path.isdir(f"/{top[1]}") and not (project.root / top[1]).exists():
        return (
            f"starts at the project's root. Write '/{pattern}' for the disk's, else '.{pattern}'."
        )
    try:
        compile_gitignore(pattern.lstrip("/") or "*")
    except (Unreadable, ValueError, re.error):
        return "is not a gitignore pattern."
    return ""
