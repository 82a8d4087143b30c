"""Complete entries: nothing is compiled after `clcc build`, and strict mode agrees with --require-cached about the others."""

import json

import pytest
from clients import after
from harness import CLCC, wait_until
from hosts import FAILED, HOST, STRICT, TWO_KERNELS, WAYS, Host, helpers_among, hide_linkers, shapes, slow_kernel

ANY_LAUNCH = ("launch=f", "launch=f,96,3", "launch=g,1000,0", "launch=f,8,2,5", "launch=g,131072,64")
REQUIRED = "__attribute__((reqd_work_group_size(4, 1, 1))) kernel void r(global int *o) { o[0] = 6; }\n"


def specializations_used(host, *steps):
    """The specializations that PoCL launched, of which it compiled none; 0-0-0 is the size-independent code."""
    log = host.run(*steps, env={"POCL_DEBUG": "general"}).stderr
    assert "Built a" not in log
    return [line.split("/")[-2] for line in log.splitlines() if "Using a cached" in line]


def test_after_a_build_no_launch_needs_a_linker(pocl):
    pocl.write("a.cl", TWO_KERNELS + REQUIRED)
    assert "f, g will run size-independent code" in pocl.clcc("build", "a.cl").stderr
    no_linker = after(hide_linkers())
    assert pocl.run(*no_linker, HOST, "plain=a.cl", "launch=f", status=None).stdout != "7\n"
    for way, mode in zip(WAYS * 2, ("readwrite", "strict", "readonly", "strict", "readwrite", "readwrite")):
        values = Host(pocl, way).values("build=a.cl", *ANY_LAUNCH, "launch=r,8,4,1", "save=a.bin", before=no_linker, env={"CLCACHE_MODE": mode})
        assert values == [7, 7, 8, 7, 8, 6]


def test_known_sizes_get_their_own_code(pocl):
    pocl.write("a.cl", TWO_KERNELS + REQUIRED)
    host = Host(pocl, "library")
    pocl.clcc("build", "a.cl")
    gate = ("a.cl", "--local-size", "g=2", "--require-cached")
    assert "no faster code for g at the local size 2,1,1" in pocl.clcc("build", *gate, status=1).stderr
    assert helpers_among(pocl.started(CLCC, "build", *gate[:-1], "-j1")) == ["worker", "linker", "linker"]
    assert pocl.statuses(*gate) == ["cached"]
    launches = ("launch=g,8,2", "launch=g,131072,2", "launch=r,4,4", "launch=f,8,2")
    assert specializations_used(host, "build=a.cl", *launches) == ["2-1-1-goffs0-smallgrid", "2-1-1-goffs0", "4-1-1-goffs0-smallgrid", "0-0-0"]
    assert host.started("build=a.cl", "launch=f,8,2", env={"CLCACHE_SPECIALIZE": 1}) == ["linker"]
    assert "f=2,1,1" in shapes(pocl)


@pytest.mark.parametrize("build", ["plain=a.cl", "library=a.cl"])
def test_clcc_run_learns_sizes_for_the_next_start(pocl, build):
    pocl.write("a.cl", TWO_KERNELS)
    pocl.clcc("build", "a.cl")
    host = Host(pocl, "run")
    with host.serving(build, "keep=f", "release", "launch=f,8,4", "serve") as process:
        wait_until(lambda: "f=4,1,1" in shapes(pocl), 120)
        assert "the next start has faster code for 1" in process.communicate("\n", 60)[1]
    assert specializations_used(host, build, "launch=f,8,4") == ["4-1-1-goffs0-smallgrid"]
    assert host.started(build, "launch=f,8,4") == []


def test_what_a_short_run_cannot_learn_is_left_to_finish(world):
    world.write("a.cl", slow_kernel("s", 60))
    world.clcc("build", "a.cl")
    host = Host(world, "run")
    assert '"clcc finish" compiles faster code' in host.run("build=a.cl", "launch=s,6,0").stderr
    wait_until(lambda: not world.workers())
    assert [line for line in shapes(world) if line.endswith("wanted")]
    assert "completed 1," in world.clcc("finish").stdout
    assert specializations_used(host, "build=a.cl", "launch=s,6,0") != ["0-0-0"]


def test_strict_mode_and_every_report_agree_about_a_partial_entry(world):
    source = world.write("a.cl", TWO_KERNELS)
    Host(world, "library").run("build=a.cl", "launch=f", "save=a.bin", "capture")
    words = 'partial: no size-independent code for f, g; "clcc finish" adds it'
    world.lookups()
    for way in WAYS:
        assert words in Host(world, way).run("build=a.cl", "launch=f,2,2", env=STRICT, status=FAILED).stdout
    assert "CL_INVALID_BINARY" in Host(world, "layer").run("load=a.bin", env=STRICT, status=FAILED).stdout
    assert all(words in line for line in world.lookups())
    assert words in world.clcc("build", "a.cl", "--require-cached", status=1).stderr
    assert words in world.clcc("show", "a.cl").stdout and words in world.clcc("explain", "a.cl").stdout
    assert world.json("list")["entries"][0]["detail"] == words

    source.unlink()
    assert world.clcc("finish").stdout.endswith("completed 1, failed 0\n")
    world.write("a.cl", TWO_KERNELS)
    assert world.statuses("a.cl", "--require-cached") == ["cached"] and "f=1,1,1" in shapes(world)
    assert Host(world, "run").started("build=a.cl", *ANY_LAUNCH, "load=a.bin", "launch=g,4,4", env=STRICT) == []


def test_export_by_device_needs_no_driver(quick):
    quick.write("a.cl", TWO_KERNELS)
    quick.clcc("build", "a.cl")
    quick.use()
    assert quick.clcc("export", "a.bundle", "--device", "oclgrind").stderr == ""
    assert len(quick.json("list", "a.bundle")["entries"]) == 1


def test_export_completes_first_where_it_can(world):
    world.write("a.cl", TWO_KERNELS)
    Host(world, "layer").run("build=a.cl")
    world.use("oclgrind")
    assert "1 partial entry cannot be completed here" in world.clcc("export", "a.bundle").stderr
    assert "left 1 whose device is absent" in world.clcc("finish").stdout
    world.use("pocl")
    world.clcc("export", "a.bundle")
    assert [entry["state"] for entry in world.json("list", "a.bundle")["entries"]] == ["complete"]


def test_strict_mode_compiles_nothing_for_a_binary_from_elsewhere(world):
    world.write("a.cl", TWO_KERNELS)
    world.run(HOST, "plain=a.cl", "save=a.bin")
    assert Host(world, "layer").started("load=a.bin", "launch=f,4,4", "save=b.bin", env=STRICT) == []


def test_a_kernel_past_its_time_limit_costs_only_itself(world):
    world.write("a.cl", TWO_KERNELS + slow_kernel("slow", 3000))
    Host(world, "library").run("build=a.cl")
    assert "slow (not compiled within 8 s)" in world.clcc("build", "a.cl", "--timeout=8", status=1).stderr
    assert helpers_among(world.started(CLCC, "finish", "--timeout=8", status=1)) == [], "it is remembered"
    assert world.statuses("a.cl", "--require-cached", status=1) == ["failed"]
    for env in ({}, STRICT):
        assert Host(world, "library").started("build=a.cl", *ANY_LAUNCH, env=env) == []


def test_a_manifest_leaves_a_kernel_out(pocl):
    pocl.write("k/a.cl", TWO_KERNELS)
    pocl.write("k/clcc.json", json.dumps({"skip_kernels": ["g"]}))
    assert "g (in skip_kernels)" in pocl.clcc("build", "k").stderr
    assert pocl.statuses("k", "--require-cached") == ["cached"] and shapes(pocl) == ["f=any", "g=any skipped"]
    assert "completed 0," in pocl.clcc("finish").stdout
    for way in ("library", "layer"):
        host = Host(pocl, way)
        assert host.values("build=k/a.cl", "all", env=STRICT) == [7]
        assert "CL_INVALID_KERNEL_NAME" in host.run("build=k/a.cl", "launch=g", env=STRICT, status=FAILED).stdout
        assert "strict mode does not compile g" in pocl.lookups()[-1]
        assert host.values("build=k/a.cl", "all", "launch=f,4,4") == [7, 8, 7]
    assert shapes(pocl) == ["f=any", "g=1,1,1", "g=any skipped"]


def test_names_and_sizes_that_fit_nothing(world):
    world.write("a.cl", TWO_KERNELS)
    world.write("b.cl", REQUIRED)
    world.clcc("build", "a.cl", "b.cl", "--local-size=r=4")
    for gate in ((), ("--require-cached",)):
        assert 'the kernel "typo"' in world.clcc("build", "a.cl", "--local-size=typo=64", *gate, status=2).stderr
    assert "past this device's limit" in world.clcc("build", "a.cl", "--local-size=f=999999", status=1).stderr


@pytest.mark.parametrize("length", [60, 250])
def test_long_kernel_names(pocl, length):
    names = ["n" * (length - 1) + last for last in "ab"]
    pocl.write("a.cl", "".join(f"kernel void {name}(global int *o) {{ o[0] = {i + 1}; }}" for i, name in enumerate(names)))
    host = Host(pocl, "library")
    assert host.started("build=a.cl", f"launch={names[1]}") == ["worker", "linker"]
    assert shapes(pocl) == [f"{names[1]}=1,1,1"]
    pocl.clcc("finish")
    assert host.values("build=a.cl", *(f"launch={name},2,2" for name in names), env=STRICT) == [1, 2]


def test_a_build_without_a_linker_fails_and_is_not_remembered(world):
    world.write("a.cl", TWO_KERNELS)
    assert "cannot compile f at any size" in world.run(*after(hide_linkers()), CLCC, "build", "a.cl", status=1).stderr
    assert shapes(world) == [] and world.statuses("a.cl") == ["built"]


def test_kernels_share_the_variables_of_their_program(pocl):
    source = "global int n = 5; kernel void f(global int *o) { o[0] = ++n; } kernel void g(global int *o) { o[0] = ++n; }"
    pocl.write("k/a.cl", source)
    pocl.env["POCL_EXTRA_BUILD_FLAGS"] = "-cl-std=CL3.0"
    if pocl.run(HOST, "plain=k/a.cl", "all", status=None).stdout != "6\n7\n":
        assert "PoCL 3." in pocl.clcc("devices", "--verbose").stdout, "only old versions lack such variables"
        return
    pocl.write("k/clcc.json", json.dumps({"skip_kernels": ["g"]}))
    pocl.clcc("build", "k")
    assert Host(pocl, "library").values("build=k/a.cl", "all") == [6, 7]
    (pocl.cwd / "k/clcc.json").unlink()
    pocl.clcc("build", "k")
    assert Host(pocl, "library").values("build=k/a.cl", "all", before=after(hide_linkers())) == [6, 7]
