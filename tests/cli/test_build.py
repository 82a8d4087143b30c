"""The main job: build, store, list, show, and start with no compilation."""

import os

import pytest
from harness import DRIVERS, kernel, outcome

REQUIRED = "__attribute__((reqd_work_group_size(4, 1, 1)))\n"
STRICT = {"CLCACHE_MODE": "strict"}


def test_what_the_tool_builds_is_a_hit_for_the_library(world, driver):
    world.write("kernels/deep/a.cl", kernel("N + M", '#include "../n.h"\n'))
    world.write("kernels/n.h", "#define N 40\n")
    (built,) = world.json("build", "kernels/", "--device", "all", "-D", "M=2")["results"]
    assert (built["file"], built["status"]) == ("kernels/deep/a.cl", "built")
    assert world.statuses("kernels", "--options", "-D M=2") == ["cached"]
    world.empty_driver_cache()
    result = world.app("file", "kernels/deep/a.cl", "--options=-DM=2", env=STRICT)
    assert outcome(result) == ("hit", 42)
    assert result["results"][0]["key"] == built["key"]
    (listed,) = world.json("list")["entries"]
    assert listed["state"] == "complete"
    assert ("compiles its binaries at each load" in listed["detail"]) == (driver == "rusticl")


def test_every_device_of_every_platform(world):
    world.use(*(name for name in ("pocl", "oclgrind", "rusticl") if DRIVERS[name]))
    world.env["POCL_DEVICES"] = "pthread pthread basic"
    world.write("a.cl", kernel())
    devices = world.json("devices")["devices"]
    results = world.json("build", "a.cl")["results"]
    assert [result["device"] for result in results] == [device["name"] for device in devices]
    assert {result["status"] for result in results} == {"built"}
    assert len(world.outcomes()) == len({result["key"] for result in results}) == len(devices) - 1
    for which in ("1", devices[-1]["name"].upper()):
        assert set(world.statuses("a.cl", "--device", which)) == {"cached"}
    assert len(world.statuses("a.cl", "--device", "1")) == 1


def test_a_damaged_driver_cache_neither_aborts_a_hit_nor_enters_an_entry(world):
    world.write("a.cl", kernel(7, REQUIRED))
    launch = ("a.cl", "--global=4", "--local=4")

    def damage():
        files = list(world.driver_cache.rglob("*.so"))
        assert files
        for path in files:
            os.truncate(path, 100)

    world.app("plain", *launch)
    damage()
    world.clcc("build", "a.cl")
    assert outcome(world.app("file", *launch)) == ("hit", 7)
    damage()
    assert outcome(world.app("file", *launch)) == ("hit", 7)


def test_a_failure_gives_its_log_and_spares_the_rest(quick):
    quick.write("k/bad.cl", kernel("nope"))
    quick.write("k/good.cl", kernel(1, "#warning mind\n"))
    bad, good, missing = quick.json("build", "k", "gone.cl", status=1)["results"]
    assert (bad["status"], bad["key"], good["status"]) == ("failed", "", "built")
    assert "nope" in bad["log"]
    assert missing["note"] == "cannot read gone.cl: No such file or directory"
    assert [entry["file"] for entry in quick.json("list")["entries"]] == ["k/good.cl"]
    assert good["key"][:12] in quick.clcc("list").stdout
    assert "k/good.cl:1:2: warning: mind" in quick.clcc("show", good["key"][:6]).stdout
    assert quick.json("show", "k/good.cl")["entries"][0]["log"] == good["log"]
    assert "no entry" in quick.clcc("show", "zz", status=1).stderr
    assert quick.statuses("k/good.cl", "--force") == ["built"]


def test_the_raw_binary_runs_without_us(world):
    world.write("a.cl", kernel(5))
    for expected in ("built", "cached"):
        assert world.statuses("a.cl", "-o", f"{expected}.bin") == [expected]
        assert world.app("binary", f"{expected}.bin")["values"][0][0] == 5
    assert "is an input" in world.clcc("build", "a.cl", "-o", "./a.cl", status=2).stderr
    assert "poclbin" in world.clcc("build", "a.cl", "-q", "-o", "/dev/stdout").stdout
    assert "one program" in world.clcc("build", "a.cl", "a.cl", "-o", "x", status=2).stderr


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        (["build", "empty"], 2, "empty holds no .cl or .spv file"),
        (["build", "a.cl", "--device", "gfx90a"], 3, 'no device matches "gfx90a"; "clcc devices" lists 1'),
        (["build", "a.cl", "--local-size", "8x8"], 2, "--local-size wants"),
        (["build", "a.cl", "-j0"], 2, "--jobs wants a whole number"),
        (["build", "a.cl", "--fast"], 2, "unknown option --fast"),
        (["build", "a.cl", "--cache", "a.cl/cache"], 3, "Not a directory"),
        (["build", "a.cl", "-D", "A=1\nB"], None, "on one line"),
        (["build"], 2, "usage: clcc build"),
        (["bild"], 2, 'unknown command "bild"'),
    ],
)
def test_bad_input_gets_one_line(quick, arguments, status, message):
    quick.write("a.cl", kernel())
    quick.write("empty/notes.txt", "")
    result = quick.clcc(*arguments, status=status or 1)
    assert message in result.stderr
    assert status is None or len(result.stderr.splitlines()) == 1


def test_no_device_names_its_cause(world):
    world.write("a.cl", kernel())
    blocked = {"POCL_CACHE_DIR": world.cwd / "a.cl/cache"}
    assert "set POCL_CACHE_DIR" in world.clcc("build", "a.cl", env=blocked, status=3).stderr
    world.use()
    assert "there is no OpenCL platform" in world.clcc("devices", status=3).stderr


def test_version_and_help(world):
    assert world.clcc("--version").stdout.startswith("clcc 1.")
    assert "--local-size" in world.clcc("build", "--help").stdout
    assert "devices" in world.clcc("--help").stdout


def test_unused_functions_are_left_out_and_new_shapes_still_compile(pocl):
    unused = "".join(f"int unused{i}(int x) {{ return x * {i} + (x >> 3); }}\n" for i in range(1500))
    used = '__attribute__((noinline)) int used(int x) { printf(""); barrier(CLK_LOCAL_MEM_FENCE); return x + 1; }\n'
    pocl.write("a.cl", kernel("used(6 + get_global_id(1))", unused + used))
    pocl.clcc("build", "a.cl", "-o", "a.bin")
    assert b"unused1499" not in (pocl.cwd / "a.bin").read_bytes()
    assert outcome(pocl.app("file", "a.cl", "--global=3", "--local=3", env={"CLCACHE_SPECIALIZE": 1})) == ("hit", 7)
    assert "f=3,1,1" in pocl.json("list")["entries"][0]["shapes"]
