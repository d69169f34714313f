"""The providers' own names for tools that do what native ones do."""

import re

__all__: list[str] = []

_ALIKE = {
    r"(web_search|google_search|enterprise_web_search|x_search)\w*": ("web_search",),
    r"(web_fetch|url_context)\w*": ("web_fetch",),
    r"bash(_\d+)?|shell|local_shell|exec_command|write_stdin": ("bash",),
    r"apply_patch": ("edit", "write"),
    r"text_editor\w*|str_replace_(based_edit_tool|editor)": ("read", "edit", "write"),
    r"view_image": ("read",),
}


def native_tools_like(name: str) -> tuple[str, ...]:
    snake = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    return next((ours for theirs, ours in _ALIKE.items() if re.fullmatch(theirs, snake)), ())
