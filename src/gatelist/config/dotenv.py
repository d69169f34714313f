"""Dotenv files."""

import os
from io import StringIO

from gatelist.config.documents import read_text


def read_dotenv(path: str | os.PathLike[str], name: str) -> dict[str, str]:
    """Its variables that have a value. `name` is what messages call it. Raises ConfigError."""
    from dotenv import dotenv_values

    values = dotenv_values(stream=StringIO(read_text(path, name)))
    return {variable: value for variable, value in values.items() if value is not None}
