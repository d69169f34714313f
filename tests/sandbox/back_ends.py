from functools import cache

from gatelist.sandbox.launcher import back_end_for
from tests.services import cannot_run


@cache
def _missing(name):
    return back_end_for([], name).missing("/nonexistent")


def require_back_end(name="bubblewrap"):
    if reason := _missing(name):
        cannot_run(reason)
