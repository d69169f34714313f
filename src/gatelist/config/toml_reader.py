"""Reads a client's TOML file, with the line of a syntax error."""

import re
import tomllib
from typing import Any

from gatelist.config.slips import pasting_slip
from gatelist.policy.errors import ConfigError


def read_toml(text: str, name: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        found = re.search(r"at line (\d+)", str(error))
        line = int(found[1]) if found else text.rstrip("\n").count("\n") + 1
        hint = pasting_slip(text, line, line) or "Check the quotes and brackets"
        raise ConfigError(f"not valid TOML: {error}. {hint}.", f"{name}:{line}") from None
