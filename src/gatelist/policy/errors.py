"""Errors worded for the person who has to mend something."""

from collections.abc import Iterable


class GatelistError(Exception):
    """A fault that is shown as one message, with no traceback."""


class ConfigError(GatelistError, ValueError):
    """A profile, a file or a name that is wrong. `source` is `file:line` where there is one."""

    def __init__(self, message: str, source: str = "") -> None:
        super().__init__(f"{source}: {message}" if source else message)
        self.message = message
        self.source = source


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` most likely misspells."""
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(word.casefold(), by_folded, n=1)
    return by_folded[close[0]] if close else None


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that helps to mend the unknown `word`."""
    known = list(choices)
    if close := nearest(word, known):
        return f"Did you mean '{close}'?"
    if not known:
        return "None is defined."
    return f"Choose from: {', '.join(known[:20])}{', ...' if len(known) > 20 else ''}."
