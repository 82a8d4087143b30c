"""The layer is invisible: an application gets the same answers without it, on a miss and on a hit."""

import contextlib
import json
import os
import re
import signal
import time

import pytest
from harness import CLCC, LAYER, LONG, PROGRAMS, kernel, outcome, wait_until, write_spirv

ALONE = {"OPENCL_LAYERS": LAYER}

# What changes from run to run without any layer.
UNSTEADY = {
    "pocl": [(r"/\S*tempfile_\w+\.cl", "<source>")],
    "pocl7": [(r"/\S*tempfile_\w+\.cl", "<source>")],
    "intel": [(r"012\d+:(\d+:\d+:)", r"012<source>:\1"), (r"by backend compiler:.*?\\012", "")],
    "oclgrind": [(r"input\.cl", "<source>"), (r"(unbuilt: CL_PROGRAM_BINARY_TYPE\[0\] = )\w+", r"\1")],
    "nvidia": [("<kernel>", "<source>")],
    "rusticl": [(r"g;f", "f;g")],
}

# Where a driver departs from the specification and the layer does not. docs/run.md lists these.
DEPARTURES = {
    "pocl": r"BUILD_OPTIONS|(compiled|linked).*(NUM_KERNELS|KERNEL_NAMES)|second device.*(STATUS|TYPE)\[0",
    "oclgrind": r"(compiled|linked).*(NUM_KERNELS|KERNEL_NAMES)|with kernels: rebuild",
    "rusticl": r"(broken|other options|released).*(NUM_KERNELS|KERNEL_NAMES)|broken.*(OPTIONS|TYPE)",
}
DEPARTURES["pocl7"] = DEPARTURES["pocl"]


def skip_if_slow(driver):
    if driver == "pocl7" and not LONG:
        pytest.skip("PoCL 7 is slow to compile; ./dev apps runs this")


def play(world, driver, scenes, *prefix, env=None):
    """The transcript's lines, and the outcomes of its lookups."""
    world.empty_driver_cache()
    if driver == "oclgrind":
        world.env["SKIPPED_QUERY"] = "CL_KERNEL_ATTRIBUTES"  # It answers that from freed memory.
    text = world.run(*prefix, PROGRAMS / "transcript", *scenes.split(), env=env).stdout
    for pattern, replacement in UNSTEADY.get(driver, []):
        text = re.sub(pattern, replacement, text)
    return text.split("\n"), world.outcomes()


def compare(world, driver, scenes, with_uncached=True):
    """Returns the transcript of the hit, and the outcomes of the miss and the hit."""
    miss, first = play(world, driver, scenes, CLCC, "run")
    hit, second = play(world, driver, scenes, CLCC, "run")
    assert hit == miss
    if with_uncached:
        uncached, _ = play(world, driver, scenes)
        assert len(uncached) == len(hit)
        departures = DEPARTURES.get(driver, "^$")
        assert [pair for pair in zip(uncached, hit) if pair[0] != pair[1] and not re.search(departures, pair[0])] == []
    return hit, first, second


def test_build_compile_and_link(world, driver):
    lines, first, second = compare(world, driver, "context build errors link")
    assert first == ["miss"] * 6
    assert second == ["hit", "hit", "miss", "hit", "hit", "hit"], "only the bad option misses again"
    for expected in ("built: result of the binary = 7", "linked: result = 42", "built: callbacks = 1"):
        assert expected in lines
    assert not [line for line in lines if "stranger" in line]


def test_rebuilds_and_released_programs(world, driver):
    skip_if_slow(driver)
    # Left to itself, Intel's runtime never builds a program again after one failure.
    lines, _, second = compare(world, driver, "rebuild", with_uncached=driver != "intel")
    assert second == ["hit", "miss", "hit", "hit", "hit"]
    assert "released: result = 2" in lines and any(line.startswith("broken: build = -11") for line in lines)


def test_the_layer_alone_stores_at_once(world, driver):
    skip_if_slow(driver)
    miss, first = play(world, driver, "build", env=ALONE)
    hit, second = play(world, driver, "build", env=ALONE)
    assert (first, second) == (["miss"], ["hit"])
    assert hit == miss


def test_a_library_is_linked_by_the_driver(quick):
    lines, _, second = compare(quick, "oclgrind", "library")
    assert second == ["hit", "hit", "bypass", "bypass"]
    assert "library: result = 42" in lines


def test_a_link_misses_after_its_objects_hit(quick):
    play(quick, "oclgrind", "library", env=ALONE)
    lines, outcomes = play(quick, "oclgrind", "link", env=ALONE)
    assert outcomes == ["hit", "hit", "miss"] and "linked: result = 42" in lines
    assert play(quick, "oclgrind", "link", env=ALONE) == (lines, ["hit"] * 3)


def test_subsets_of_devices(world):
    world.env["POCL_DEVICES"] = "pthread basic"
    lines, _, second = compare(world, "pocl", "subsets")
    assert second == ["hit"] * 4 + ["bypass"]
    assert [line.split(" = ")[1] for line in lines if ": result" in line] == ["11", "22", "12"]


def test_threads_compile_once(world):
    lines, outcomes = play(world, "pocl", "threads", env=ALONE)
    assert "threads: result = 60" in lines
    assert sorted(outcomes) == ["hit"] * 11 + ["miss"]


def test_threads_compile_once_although_everything_is_paused(world):
    """As `docker pause` does, for longer than a thread waits for a silent holder of a key, or for an idle worker."""

    def send(number, ids):
        for each in ids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(each, number)

    with world.start(PROGRAMS / "transcript", "threads", env=ALONE) as process:
        wait_until(world.workers)
        workers = world.workers()
        try:
            send(signal.SIGSTOP, workers)
            time.sleep(0.3)  # The other threads begin to wait meanwhile.
            process.send_signal(signal.SIGSTOP)
            time.sleep(11)
        finally:
            process.send_signal(signal.SIGCONT)
            time.sleep(0.3)  # The application looks at the worker before that has done any more work.
            send(signal.SIGCONT, workers)
        assert process.communicate(timeout=120)[0] == "threads: result = 60\n"
    misses = [line for line in world.lookups() if line.startswith("miss")]
    assert len(misses) == 1 and "compiled and stored [" in misses[0], "\n".join(misses)


def test_spirv_hits_unless_it_is_specialized(world, driver):
    if driver not in ("pocl7", "intel"):
        pytest.skip(f"{driver} takes no SPIR-V")
    skip_if_slow(driver)
    write_spirv(world.cwd / "module.spv")
    lines, _, second = compare(world, driver, "spirv")
    assert second == ["hit", "bypass", "bypass"]
    assert [line.split(" = ")[1] for line in lines if ": result" in line] == ["42", "1", "2"]


def test_an_extension_function_reaches_the_program_that_runs(world):
    world.use("intel")
    lines, _, second = compare(world, "intel", "variable")
    assert second == ["hit"] and "variable: result = 77" in lines


def value(world, *options, env=None):
    """What the kernel of a.cl stores when an application builds it with the driver's calls, or the build's error."""
    result = world.app("plain", "a.cl", *options, env=env)
    return result["error"] or result["values"][0][0]


@pytest.mark.parametrize("options", ["-I inc", "-I.", '-I"inc" -Iother', ""])
def test_includes_resolve_as_the_driver_would(world, driver, options):
    skip_if_slow(driver)
    world.write("a.cl", kernel("A + 10 * B", '#include "a.h"\n#include <b.h>\n'))
    for number, folder in enumerate(("inc", "other", "."), 1):
        world.write(f"{folder}/a.h", f"#define A {number}\n")
        if folder != "." or "inc" not in options:
            world.write(f"{folder}/b.h", f"#define B {number}\n")
    arguments = f"--options={options}"
    assert value(world, arguments, env=ALONE) == value(world, arguments)


def test_an_edited_header_is_a_miss(quick):
    quick.write("a.cl", kernel("N", '#include "n.h"\n'))
    for number in (1, 2, 1):
        quick.write("inc/n.h", f"#define N {number}\n")
        assert value(quick, "--options=-Iinc", env=ALONE) == number
    assert quick.outcomes() == ["miss", "miss", "hit"]


def test_what_has_no_key_is_left_to_the_driver(quick):
    quick.write("a.cl", kernel("sizeof __TIME__"))
    assert value(quick, env=ALONE) == 9
    (line,) = quick.lookups()
    assert line.startswith("bypass") and "__TIME__" in line


def test_the_tool_the_library_and_the_layer_share_entries(quick):
    quick.write("a.cl", kernel(5))
    quick.clcc("build", "a.cl")
    assert quick.outcomes() == ["miss"]
    assert value(quick, env=ALONE) == 5
    assert quick.outcomes() == ["hit"]
    quick.write("a.cl", kernel(6))
    assert value(quick, env=ALONE) == 6
    assert outcome(quick.app("string", "a.cl")) == ("hit", 6)


def test_builds_of_the_library_and_of_workers_pass_through(quick):
    quick.write("a.cl", kernel(5))
    quick.write("b.cl", kernel(6))
    assert outcome(quick.app("string", "a.cl", env=ALONE)) == ("miss", 5)
    quick.clcc("build", "b.cl", env=ALONE)
    assert quick.outcomes() == ["miss", "miss"]
    assert len(quick.json("list")["entries"]) == 2


def test_modes(quick):
    quick.write("a.cl", kernel(5))
    assert value(quick, env=ALONE | {"CLCACHE_MODE": "strict"}) == -11
    for mode in ("readonly", "off", "readwrite", "strict", "refresh"):
        assert value(quick, env=ALONE | {"CLCACHE_MODE": mode}) == 5
    assert quick.outcomes() == ["miss", "miss", "bypass", "miss", "hit", "miss"]


def test_a_broken_cache_is_a_silent_miss(quick):
    quick.write("a.cl", kernel(5))
    quick.cache.write_text("not a folder")
    done = quick.run(PROGRAMS / "app", "plain", "a.cl", env=ALONE)
    assert json.loads(done.stdout)["values"][0][0] == 5 and done.stderr == ""


def test_the_newer_entry_points(world):
    lines = world.run(PROGRAMS / "loader", LAYER).stdout.splitlines()
    assert lines == ["short table -30", "unknown property -64"] + ["second loader -59", "build 0", "end 0"] * 2
    assert world.outcomes() == ["miss", "hit"]


def test_the_layer_exports_only_its_entry_points_and_needs_no_loader(world):
    symbols = world.run("nm", "-D", "--format=just-symbols", LAYER).stdout.split()
    assert [name for name in symbols if re.match("cl[A-Z]|clcache", name)] == [
        "clDeinitLayer", "clGetLayerInfo", "clInitLayer", "clInitLayerWithProperties",
    ]
    assert "libOpenCL" not in world.run("readelf", "-d", LAYER).stdout
