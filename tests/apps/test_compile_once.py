"""A miss is compiled once, by a worker, and what is compiled at launches joins the entry."""

import os
import signal

import pytest
from harness import CLCC, DRIVERS, LONG, SANITIZE, kernel, wait_until
from hosts import HOST, TWO_KERNELS, WAYS, Host, helpers_among, shapes, slow_kernel


@pytest.mark.parametrize("way", WAYS)
def test_only_what_is_launched_is_compiled_and_only_once(pocl, way):
    pocl.write("a.cl", TWO_KERNELS + slow_kernel("never", 20))
    host = Host(pocl, way)
    steps = ("build=a.cl", "launch=f,8,4")
    assert host.started(*steps) == ["worker", "linker"]
    assert [line.split()[0] for line in pocl.lookups()] == ["miss", "compile"]
    assert shapes(pocl) == ["f=4,1,1"] and not pocl.workers() and not list((pocl.root / "tmp").iterdir())
    assert host.started(*steps) == []
    assert host.values(*steps) == [7] and len(pocl.lookups()) == 2


def test_the_summary_counts_what_a_hit_compiles(world):
    world.write("a.cl", TWO_KERNELS)
    Host(world, "library").run("build=a.cl")
    for program in ("plain=a.cl", "library=a.cl"):
        launch = "launch=f,2,2" if program.startswith("plain") else "launch=g,2,2"
        assert "1 hit, 0 misses, 0 bypassed, 1 compiled at launch" in Host(world, "run").run(program, launch).stderr
        assert "at launch" not in Host(world, "run").run(program, launch).stderr


@pytest.mark.parametrize("way", WAYS)
def test_an_application_that_loads_its_own_binary(pocl, way):
    pocl.write("a.cl", TWO_KERNELS)
    host = Host(pocl, way)
    steps = ("build=a.cl", "save=a.bin", "load=a.bin", "launch=f")
    assert host.started(*steps) == ["worker", "linker"]
    if way != "library":
        assert host.started("load=a.bin", "launch=f") == [], "its own copy gains the entry's code"
    assert host.started(*steps) == []
    assert pocl.run(HOST, "load=a.bin", "launch=g", "save=b.bin").stdout == "8\n", "it also runs without us"


def test_objects_and_their_link_go_through_one_worker(pocl):
    pocl.write("a.cl", TWO_KERNELS)
    host = Host(pocl, "layer")
    assert host.started("link=a.cl", "launch=g") == ["worker", "linker"]
    assert host.started("link=a.cl", "launch=g") == []


@pytest.mark.parametrize("way, number", [("library", signal.SIGKILL), ("layer", signal.SIGKILL), ("run", signal.SIGTERM)])
def test_a_service_stores_while_it_lives(world, way, number):
    world.write("a.cl", TWO_KERNELS)
    host = Host(world, way)
    with host.serving("build=a.cl", "launch=f,8,4", "serve") as service:
        wait_until(lambda: shapes(world) == ["f=4,1,1"])
        replica = world.started(*host.command("build=a.cl", "launch=f,8,4"), env={"POCL_CACHE_DIR": world.root / "other"})
        assert helpers_among(replica) == []
        service.send_signal(number)
        assert service.wait(60) == -number
    wait_until(lambda: not world.workers() and not list((world.root / "tmp").iterdir()))
    assert host.started("build=a.cl", "launch=f,8,4") == []


def test_an_application_that_skips_its_exit_handlers(world):
    world.write("a.cl", TWO_KERNELS)
    assert "1 compiled at launch" in Host(world, "run").run("build=a.cl", "launch=f", "quit").stderr
    Host(world, "library").run("build=a.cl", "launch=g", "capture", "quit")
    assert shapes(world) == ["f=1,1,1", "g=1,1,1"]


def test_ranks_that_miss_together_share_one_worker(world):
    world.write("a.cl", TWO_KERNELS)
    ranks = 'for rank in 1 2 3 4 5 6 7 8; do "$@" & done; wait'
    started = helpers_among(world.started(CLCC, "run", "sh", "-c", ranks, "sh", HOST, "plain=a.cl"))
    assert started == ["worker"] and sorted(world.outcomes()) == ["hit"] * 7 + ["miss"]


def test_every_size_that_the_driver_picks_joins(world):
    world.write("a.cl", TWO_KERNELS)
    steps = ("build=a.cl", *(f"launch=f,{size},0" for size in range(1, 101 if LONG else 6)))
    assert "linker" in Host(world, "run").started(*steps)
    assert Host(world, "run").started(*steps) == []


@pytest.mark.parametrize("way", ["library", "layer"])
def test_a_kernel_name_that_pocl_cannot_store_does_not_abort_the_host(world, way):
    world.write("a.cl", TWO_KERNELS + f"kernel void {'n' * 300}(global int *o) {{ o[0] = 1; }}")
    for workers in (1, 0):
        assert Host(world, way).values("build=a.cl", "launch=f", env={"CLCACHE_WORKERS": workers}) == [7]
    assert "worker" not in Host(world, way).started("build=a.cl"), "the failure is remembered"


def test_entries_merge_in_lookups_and_in_imports(world):
    world.write("a.cl", TWO_KERNELS)
    elsewhere = {"CLCACHE_DIR": world.root / "elsewhere"}
    world.clcc("build", "a.cl", "--local-size=f=16", env=elsewhere)
    world.clcc("export", "a.bundle", env=elsewhere)
    host = Host(world, "library")
    host.run("build=a.cl", "launch=f,8,8")
    both = {"CLCACHE_BUNDLES": "a.bundle", "CLCACHE_SPECIALIZE": 1}
    assert host.started("build=a.cl", "launch=f,8,8", "launch=f,16,16", env=both) == []
    world.clcc("import", "a.bundle")
    assert {"f=8,1,1", "f=16,1,1", "f=any", "g=any"} <= set(shapes(world))


def test_code_from_changed_variables_does_not_join(pocl):
    pocl.write("a.cl", TWO_KERNELS)
    changed = ("build=a.cl", "set=POCL_WORK_GROUP_METHOD=loops", "launch=f")
    assert Host(pocl, "run").values(*changed) == [7]
    pocl.run(HOST, "library=a.cl")
    assert shapes(pocl) == []


def test_relative_paths_and_a_change_of_folder(quick):
    quick.write("sub/a.cl", kernel(7))
    script = 'cd sub; CLCACHE_DIR=rel exec "$@"'
    for expected in ("miss", "hit"):
        quick.clcc("run", "sh", "-c", script, "sh", HOST, "plain=a.cl")
        assert quick.outcomes() == [expected]
    quick.clcc("export", "a.bundle", "--cache=sub/rel")
    quick.clcc("run", "sh", "-c", 'cd sub; exec "$@"', "sh", HOST, "plain=a.cl", env={"CLCACHE_BUNDLES": "a.bundle"})
    assert quick.outcomes() == ["hit"]
    assert "b.bundle" in quick.clcc("run", "true", env={"CLCACHE_BUNDLES": "b.bundle"}).stderr


@pytest.mark.skipif(not DRIVERS["pocl7"], reason="the pocl7 driver is not installed")
def test_a_driver_that_only_the_application_sees(world):
    world.write("a.cl", TWO_KERNELS)
    world.write("own/pocl.icd", DRIVERS["pocl7"])
    command = (CLCC, "run", "env", "OCL_ICD_VENDORS=own/", HOST, "plain=a.cl", "launch=f")
    assert helpers_among(world.started(*command)) == ["worker", "linker"]
    world.empty_driver_cache()
    assert helpers_among(world.started(*command)) == []


@pytest.mark.skipif(bool(SANITIZE), reason="the sanitizers' allocators can deadlock after a fork")
def test_a_daemon_keeps_the_folder_that_pocl_was_given(world):
    world.write("a.cl", TWO_KERNELS)
    world.env |= {"POCL_CACHE_DIR": "/proc/absent", "POCL_DEVICES": "basic"}
    steps = ("open", "daemon", "serve", "plain=a.cl", "launch=f")
    reading, writing = os.pipe()
    with world.start(CLCC, "run", "-q", HOST, *steps, stdin=reading) as process:
        assert process.wait(60) == 0
        os.write(writing, b"\n")
        assert process.stdout.read() == "serving\n7\n"
