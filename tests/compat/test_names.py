import pytest

from tests.compat.shapes import losses, shape
from tests.compat.signatures import MODULES, breaks, describe_module
from tests.compat.workspace import recorded


@pytest.mark.parametrize("module", MODULES)
def test_names_and_signatures_still_hold(module):
    if framework := MODULES[module]:
        pytest.importorskip(framework)
    old, new = recorded("names")[module], describe_module(module)
    assert [name for name in old if name not in new] == []
    assert [f"{name}: {why}" for name in old for why in breaks(old[name], new[name])] == []


A, B = "a POSITIONAL_OR_KEYWORD required", "b POSITIONAL_OR_KEYWORD None"


@pytest.mark.parametrize(
    ("parameters", "holds"),
    [
        ([A, B, "c POSITIONAL_OR_KEYWORD 1", "d KEYWORD_ONLY 1"], True),
        (["a POSITIONAL_OR_KEYWORD 1", B], True),
        ([A], False),
        ([A, "c POSITIONAL_OR_KEYWORD None"], False),
        ([A, "c POSITIONAL_OR_KEYWORD 1", B], False),
        ([A, "b KEYWORD_ONLY None"], False),
        ([A, "b POSITIONAL_OR_KEYWORD 1"], False),
        ([A, B, "c KEYWORD_ONLY required"], False),
    ],
)
def test_a_signature_may_only_grow(parameters, holds):
    old, new = ({"async": False, "parameters": each} for each in ([A, B], parameters))
    assert (not breaks(old, new)) == holds


@pytest.mark.parametrize(
    ("rows", "holds"),
    [
        ([{"type": "other"}, {"type": "row", "n": 2.5, "why": "now set", "new": 1}], True),
        ([], False),
        ([{"type": "row", "n": 1}], False),
        ([{"type": "row", "n": "1", "why": None}], False),
        ([{"type": "line", "n": 1, "why": None}], False),
    ],
)
def test_json_may_only_grow(rows, holds):
    old = shape({"rows": [{"type": "row", "n": 1, "why": None}]})
    assert (not losses(old, shape({"rows": rows}))) == holds
