"""After one clcc run, a real application compiles nothing. `./dev apps` runs them all; `./dev test` two."""

import pytest
from applications import APPLICATIONS, empty_own_cache
from harness import LONG, SANITIZE


@pytest.mark.parametrize("name", APPLICATIONS if LONG else ["CLBlast", "PyOpenCL"])
def test_the_second_run_compiles_nothing(world, name):
    application = APPLICATIONS[name]
    if not application.is_installed():
        pytest.skip(f"{name} is not installed")
    if SANITIZE and name != "CLBlast":
        pytest.skip(f"{name} cannot load a layer that was built with sanitizers")

    def start_afresh(**options):
        world.empty_driver_cache()
        empty_own_cache(world)
        return application.run(world, env={"POCL_DEBUG": "general"}, **options)

    first = start_afresh(under_clcc=True)
    misses = world.outcomes()
    assert set(misses) == {"miss"} and "Built a" in first.stderr
    second = start_afresh(under_clcc=True)
    assert world.outcomes() == ["hit"] * len(misses)
    assert "Using a cached WG function" in second.stderr
    assert "Built a" not in second.stderr and "clcc: finishing" not in second.stderr
    assert first.result and second.result == first.result
    if LONG:
        assert start_afresh().result == first.result
