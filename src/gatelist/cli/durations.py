"""Lengths of time on the command line."""

import argparse
import re

_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


def duration(text: str) -> float:
    match = re.fullmatch(r"(\d{1,5}(?:\.\d+)?) ?([smhdw])|(\d{1,10})", text.strip())
    if match is None:
        raise argparse.ArgumentTypeError(f"'{text}' is not a time such as 90s, 15m, 12h or 30d.")
    return float(match[1] or match[3]) * _SECONDS[match[2] or ""]
