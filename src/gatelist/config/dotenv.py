"""Dotenv files."""

import os
import re
from io import StringIO

from gatelist.config.documents import read_text


def read_dotenv(path: str | os.PathLike[str], name: str) -> dict[str, str]:
    """Its variables that have a value. `name` is what messages call it. Raises ConfigError."""
    from dotenv import dotenv_values
    from dotenv.parser import parse_stream

    text = read_text(path, name)
    values = dotenv_values(stream=StringIO(text))
    # The library expands ${NAME} even in single quotes, which would garble a password.
    for key, each in {each.key: each for each in parse_stream(StringIO(text))}.items():
        if key and re.match(r"[^=]*=\s*'", each.original.string):
            values[key] = each.value
    return {variable: value for variable, value in values.items() if value is not None}
