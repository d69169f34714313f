"""Who is at this terminal, for the record of what they approve or stop."""

import getpass


def user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "a person at the command line"
