import os
from functools import cache

import pytest

from gatelist.sandbox.launcher import back_end_for


@cache
def _missing(name):
    return back_end_for([], name).missing("/nonexistent")


def require_back_end(name="bubblewrap"):
    if reason := _missing(name):
        (pytest.fail if os.environ.get("GATELIST_TEST_REQUIRE_ALL") else pytest.skip)(reason)
