"""Threads on one cache. `./dev races` runs these under ThreadSanitizer."""

import json

from clients import KERNEL, client, kill, start_client
from harness import BUILD, PROGRAMS, SANITIZE


def test_threads_share_a_store_while_it_changes(world):
    assert client(world, "share", 0, 30, 1, 8).stdout.count("compiling") == 30
    writer = start_client(world, "churn", 0, 30, "1K", "100K", 1)
    try:
        client(world, "hits", 30, 300, 8)
    finally:
        kill([writer])


def test_two_copies_of_the_library_and_forked_children(world):
    # The sanitizers' allocators can deadlock in the child of a process with threads.
    forks = 0 if SANITIZE else 20
    world.run(PROGRAMS / "two_copies", next(BUILD.glob("lib*/libclcache.so")), forks, timeout=300)
    assert world.json("stats")["pinned"] == 6
    world.clcc("verify")


def test_threads_build_through_the_library(world):
    world.write("f.h", KERNEL % 7)
    world.write("f.cl", '#include "f.h"\n')
    for misses in (1, 0):
        reports = world.app("file", "f.cl", "--threads", 6, "--capture")
        assert [report["values"][0][0] for report in reports] == [7] * 6
        assert sorted(world.outcomes()) == ["hit"] * (6 - misses) + ["miss"] * misses


def test_threads_build_through_the_layer_while_code_is_captured_and_specialized(world):
    world.write("f.cl", KERNEL % 7)
    for local in (1, 2):
        app = (PROGRAMS / "app", "plain", "f.cl", "--threads=6", "--global=2", f"--local={local}", "--repeats=20000")
        reports = json.loads(world.clcc("run", *app).stdout)
        assert [report["values"][0][0] for report in reports] == [7] * 6
        world.clcc("finish")
    assert {"f=1,1,1", "f=2,1,1"} <= set(world.json("list")["entries"][0]["shapes"])


def test_the_tool_shares_its_workers_among_files_and_kernels(world):
    for i in range(3):
        world.write(f"k/{i}.cl", KERNEL % i + "kernel void g() {}")
    assert world.statuses("k", "-j3") == ["built"] * 3
