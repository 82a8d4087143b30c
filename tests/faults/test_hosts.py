"""Workers and the application that they serve: neither gets in the other's way, whatever becomes of the other."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from clients import namespaces
from harness import CLCC, SANITIZE, wait_until
from hosts import HOST, TWO_KERNELS, Host, shapes


@pytest.fixture
def host(world):
    world.write("a.cl", TWO_KERNELS)
    world.write("b.cl", TWO_KERNELS + "// another")
    return Host(world, "library")


def with_worker(world, script):
    """A copy of the host, which is linked statically, with this script beside it as its worker, or with none."""
    folder = world.root / "installed"
    folder.mkdir()
    if script:
        (folder / "clcache-worker").write_text(f"#!/bin/sh\necho started >> {folder}/starts\n{script}\n")
        (folder / "clcache-worker").chmod(0o755)
    return Host(world, "library", shutil.copy(HOST, folder))


def test_the_host_sees_no_child(host):
    assert host.run("count", "build=a.cl", "reap").stdout == "signals 0, reaped 0\n"


def test_a_worker_holds_none_of_the_hosts_descriptors_and_ends_when_idle(world, host):
    with open(world.write("held", "")) as held, host.serving("build=a.cl", "serve", "build=b.cl", pass_fds=[held.fileno()]) as process:
        links = [os.readlink(link) for each in world.workers() for link in Path(f"/proc/{each}/fd").iterdir()]
        assert not [link for link in links if link.endswith("held") or link.startswith("pipe:")]
        wait_until(lambda: not world.workers())
        process.communicate("\n", 60)
    assert process.returncode == 0 and all("compiled and stored [" in line for line in world.lookups())


def test_a_host_that_reuses_our_descriptors(world, host):
    assert host.values("build=a.cl", "reuse=mine", "build=b.cl", "launch=f") == [7]
    assert (world.cwd / "mine").read_bytes() == b"" and len(world.json("list")["entries"]) == 2


@pytest.mark.skipif(bool(SANITIZE), reason="the sanitizers' allocators can deadlock after a fork")
def test_a_forked_child_gets_a_worker_and_a_thread_of_its_own(world, host):
    world.env["POCL_DEVICES"] = "basic"  # The only device that works after a fork.
    with host.serving("build=b.cl", "fork", "build=a.cl", "launch=f", "serve") as process:
        wait_until(lambda: any(entry["shapes"] for entry in world.json("list")["entries"]))
        process.communicate("\n", 60)
    assert process.returncode == 0


def test_without_workers_there_is_no_process_and_no_thread(world, host):
    world.env["CLCACHE_WORKERS"] = 0
    assert "worker" not in host.started("build=a.cl", "launch=f")
    assert world.json("list")["entries"][0]["state"] == "complete"
    threads = []
    for steps in (("open",), ("build=a.cl", "launch=f,2,2")):
        with host.serving(*steps, "serve", env={"CLCACHE_SPECIALIZE": 1}) as process:
            threads.append(len(os.listdir(f"/proc/{process.pid}/task")))
            process.communicate("\n", 60)
    assert threads[0] == threads[1] and "f=2,1,1" in shapes(world)


@pytest.mark.parametrize("script", [None, "exit 1", "kill -SEGV $$", "echo rubbish >&0", "read hang"])
def test_a_broken_worker_costs_only_time_and_only_once(world, host, script):
    broken = with_worker(world, script)
    assert broken.values("build=a.cl", "launch=f") == [7]
    broken.run("build=b.cl")
    assert [entry["state"] for entry in world.json("list")["entries"]] == ["complete"] * 2
    assert not script or (world.root / "installed/starts").read_text() == "started\n"
    assert "2 entries from" in world.clcc("export", "a.bundle").stdout, "the note of the failure stays here"


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_a_worker_that_is_killed_or_stopped(world, host, number):
    world.env["CLCACHE_WORKER_TIMEOUT"] = 20
    with host.serving("build=a.cl", "serve", "build=b.cl", "launch=g") as process:
        for worker in world.workers():
            os.kill(worker, number)
        assert process.communicate("\n", 120)[0] == "8\n"
    wait_until(lambda: not world.workers())


def test_a_worker_ends_with_a_host_that_is_killed_while_it_waits(world, host):
    for i in range(40):
        world.write(f"h{i}.h", f'#include "h{i + 1}.h"\n' * 2)
    world.write("h40.h", "")
    world.write("endless.cl", '#include "h0.h"\n')
    with world.start(*host.command("build=endless.cl"), stdin=subprocess.DEVNULL) as process:
        wait_until(lambda: len(world.workers()) == 2)
        process.kill()
    wait_until(lambda: not world.workers())
    wait_until(lambda: not list((world.root / "tmp").iterdir()))


def test_clcc_run_as_the_first_process_of_a_container_leaves_no_zombie(world, host):
    script = '"$@"; sleep 0.2; cat /proc/[0-9]*/stat'
    listing = world.run(*namespaces("--pid", "--fork", "--mount-proc"), CLCC, "run", "sh", "-c", script, "sh", HOST, "plain=a.cl")
    assert "(sh)" in listing.stdout and "clcache-worker" not in listing.stdout
