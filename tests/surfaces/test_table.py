import pytest

from tests.scripted_model import ScriptedModel
from tests.surfaces.cases import CASES, World
from tests.surfaces.drivers import SURFACES
from tests.surfaces.rows import assert_rows_are_the_librarys


@pytest.mark.anyio
@pytest.mark.parametrize("name", SURFACES)
async def test_every_surface_gives_the_same_verdicts(name, tmp_path, monkeypatch):
    driver, kinds, runs, logs_hidden, apart = SURFACES[name]
    cases = [case for case in CASES if case.kind in kinds]
    world = World(tmp_path).build()
    monkeypatch.chdir(tmp_path)
    with ScriptedModel(side_requests=True) as model:
        model.stand_in(monkeypatch)
        seen = await driver(world, cases, model)

    logged = [case for case in cases if case.listed or logs_hidden]
    assert_rows_are_the_librarys(world, logged, apart)
    if seen.offered is not None:
        assert seen.offered == {case.key for case in cases if case.listed}
    if runs:
        assert [case for case in cases if _has_run(case, seen, world)] == [
            case for case in cases if case.verdict == "allow"
        ]


def _has_run(case, seen, world):
    # A model is sent its own calls again, so what they hold is evidence only in a file.
    echoed = case.evidence in case.arguments.values()
    return case.evidence in world.traces() + ("" if echoed else seen.results)
