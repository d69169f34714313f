"""Names what pasting from a web page or a chat leaves in a file that then does not parse."""

import re

# In the indentation, or beside the sign between a key and its value.
_NON_BREAKING_SPACE = r"^[ \t]*\xa0|[:=][ \t]*\xa0|\xa0[ \t]*="


def pasting_slip(text: str, first: int, last: int) -> str | None:
    """Advice for a syntax error that the lines from `first` to `last` may have caused."""
    lines = text.split("\n")[first - 1 : last]
    for number, each in enumerate(lines, first):
        if re.search(_NON_BREAKING_SPACE, each):
            return f"Line {number} has a non-breaking space. Replace it with a plain one"
    return "Remove the Markdown fence" if lines[-1].startswith("```") else None
