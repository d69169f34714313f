"""Ends cut output at a word's edge, since no mask finds a secret of which a part is gone."""

from string import ascii_letters, digits

_IN_A_WORD = f"{ascii_letters}{digits}_-+/=.~"
# A longer run is data, and is left as it is cut.
_LONGEST_WORD = 256


def before_cut(text: str) -> str:
    kept = text.rstrip(_IN_A_WORD)
    return kept if kept and len(text) - len(kept) <= _LONGEST_WORD else text


def after_cut(text: str) -> str:
    return before_cut(text[::-1])[::-1]
