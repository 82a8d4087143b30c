"""After one clcc run, a real application compiles nothing. `./dev apps` runs them all; `./dev test` two."""

import pytest
from applications import APPLICATIONS, empty_own_cache, sized_applications
from clients import after
from harness import LONG, SANITIZE
from hosts import STRICT, hide_linkers

DEBUG = {"POCL_DEBUG": "general"}


@pytest.mark.parametrize("name", APPLICATIONS if LONG else ["CLBlast", "PyOpenCL"])
def test_the_second_run_compiles_nothing(world, name):
    application = APPLICATIONS[name]
    if not application.is_installed():
        pytest.skip(f"{name} is not installed")
    if SANITIZE and name != "CLBlast":
        pytest.skip(f"{name} cannot load a layer that was built with sanitizers")

    def start_afresh(chosen=application, env=DEBUG, **options):
        world.empty_driver_cache()
        empty_own_cache(world)
        return chosen.run(world, env=env, **options)

    first = start_afresh(under_clcc=True)
    lookups = world.outcomes()
    assert "miss" in lookups and "bypass" not in lookups and "Built a" in first.stderr
    assert not world.workers()
    second = start_afresh(under_clcc=True)
    assert world.outcomes() == ["hit"] * len(lookups)
    assert "Using a cached WG function" in second.stderr
    assert "Built a" not in second.stderr and "compiled at launch" not in second.stderr
    assert first.result and second.result == first.result
    if not LONG:
        return

    # From a bundle, in strict mode, with no linker, and at a size that it has not seen.
    other = sized_applications(480).get(name)
    if other:
        world.clcc("export", "app.bundle", timeout=3600)
        deployed = STRICT | {"CLCACHE_BUNDLES": "app.bundle", "CLCACHE_DIR": world.root / "empty"}
        served = start_afresh(other, deployed, under_clcc=True, before=after(hide_linkers()))
        assert set(world.outcomes()) == {"hit"}
    assert start_afresh(other or application).result == (served if other else first).result
