"""Every program and kernel is released. The leak checker's suppressions for drivers would hide one that is not."""

import json

from harness import CLCC, LAYER, PROGRAMS
from hosts import HOST, TWO_KERNELS

COUNTER = PROGRAMS / "libcount_objects.so"


def left(world, *command, layers=(), **env):
    # The first layer is next to the driver.
    env["OPENCL_LAYERS"] = ":".join(str(layer) for layer in (COUNTER, *layers))
    lines = world.run(*command, env=env).stderr.splitlines()
    (count,) = (int(line.split()[-1]) for line in lines if line.startswith("references left: "))
    return count


def test_the_count_sees_a_kernel_that_is_kept(quick):
    quick.write("a.cl", TWO_KERNELS)
    assert left(quick, HOST, "plain=a.cl", "keep=f") == 1


def test_the_library_and_the_layer(world, driver):
    world.write("a.cl", TWO_KERNELS)
    for _ in ("miss", "hit"):
        assert left(world, HOST, "library=a.cl", "save=a.bin", "keep=f", "release", "launch=f") == 0
        assert left(world, HOST, "link=a.cl", "plain=a.cl", "load=a.bin", "launch=f", layers=[LAYER]) == 0


def test_a_kernel_that_was_left_out_a_build_without_workers_and_the_tool(world):
    world.write("k/a.cl", TWO_KERNELS)
    world.write("k/clcc.json", json.dumps({"skip_kernels": ["g"]}))
    world.clcc("build", "k")
    assert left(world, HOST, "library=k/a.cl", "all") == 0
    assert left(world, CLCC, "matmul", "--size=16") == 0
    assert left(world, HOST, "library=k/a.cl", "all", CLCACHE_WORKERS=0, CLCACHE_MODE="refresh") == 0
