from gatelist.reloading import Reloader
from tests.services import eventually


def test_a_policy_loads_once_the_file_that_it_newly_includes_is_there(write):
    file = write("gatelist.yaml", "agents: {a: {}}")
    reloader = Reloader(file)
    write("gatelist.yaml", "include: [more.yaml]\nagents: {a: {}}")
    assert reloader.latest().policy("a").decide("tools:bash").allowed
    assert "more.yaml" in str(reloader.error)

    write("more.yaml", "ceiling: {tools: {disabled: [bash]}}")

    eventually(lambda: reloader.latest().policy("a").decide("tools:bash").denied)
    assert reloader.error is None
