"""The shape of a profile's `sandbox` block."""

from typing import Any

from gatelist.policy.lists import Place
from gatelist.policy.shape import WORD, Shape, ShapeError, choice, list_of, record

SANDBOX_MODES = ("off", "auto", "required")
_MODE = choice(*SANDBOX_MODES)


def _mode(value: Any, place: Place) -> Any:
    # YAML 1.1 reads a bare `off` as false.
    return _MODE.read("off" if value is False else value, place)


def _check_folders(folders: list[str], place: Place) -> None:
    for index, folder in enumerate(folders):
        if folder.startswith("!") or {"*", "?"} & set(folder.removesuffix("/**")):
            message = f"sandbox.write takes paths, and '{folder}' is a pattern. Name its folder."
            raise ShapeError(message, (*place, index))


def sandbox_shape(globs: Shape, hosts: Shape) -> Shape:
    def lists(entries: Shape) -> Shape:
        return record({"allowed": entries, "disabled": entries})

    fields = {
        "mode": Shape(_mode, _MODE.schema).about(
            "auto: warn and go on where the machine has no sandbox. required: refuse."
        ),
        "write": globs.checked(_check_folders).about(
            "Where programs may write. Default: the project and the package caches."
        ),
        "hosts": lists(hosts).about('Hosts that programs may reach. disabled: ["*"] is none.'),
        "env": lists(globs).about("The variables that programs get."),
        "share": record({"read": globs, "write": globs}).about(
            "Paths that this profile's rules close, but its programs need. Also sockets."
        ),
        "outside": list_of(WORD, or_one=True).about("Commands that run with no sandbox."),
    }
    return record(fields).about("Has the operating system hold the rules for every program.")
