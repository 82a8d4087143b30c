"""Many processes and threads on one cache, and some of them killed or stopped."""

import contextlib
import fcntl
import random
import signal
import struct
import time
from pathlib import Path

import pytest
from clients import KERNEL, client, finish, kill, namespaces, scaled, start_client, versions
from harness import CLCC, PROGRAMS, wait_until


@pytest.mark.parametrize("containers", [False, True])
def test_of_32_that_miss_one_key_one_compiles(world, containers):
    before = namespaces("--pid", "--fork", "--mount-proc") if containers else ()
    outputs = finish([start_client(world, "share", 0, 1, 300, 1, before=before) for _ in range(32)])
    assert "".join(outputs) == "compiling\n"
    totals = world.json("stats")
    assert (totals["hits"], totals["misses"]) == (31, 1)


def test_of_many_applications_one_compiles(world):
    world.use("oclgrind")
    world.write("f.cl", KERNEL % 7)
    count = scaled(8, 32)
    outputs = finish([world.start(PROGRAMS / "app", "file", "f.cl") for _ in range(count)])
    assert all('"error": 0' in out for out in outputs)
    assert sorted(world.outcomes()) == ["hit"] * (count - 1) + ["miss"]


def test_a_waiter_takes_over_from_the_dead_and_other_keys_do_not_wait(world):
    holder = start_client(world, "share", 0, 1, 1000000, 1)
    try:
        assert holder.stdout.readline() == "compiling\n"
        waiters = [start_client(world, "share", 0, 1, 100, 1) for _ in range(4)]
        assert client(world, "share", 1, 2, 0, 1, timeout=60).stdout == "compiling\n"
        assert versions(world, 0, 2) == [-1, 0]
        assert [waiter.poll() for waiter in waiters] == [None] * 4
    finally:
        kill([holder])
    assert "".join(finish(waiters)) == "compiling\n"


def test_a_slow_compile_is_waited_for_and_a_stopped_one_is_not(world):
    slow, stopped = (start_client(world, "share", key, key + 1, 7000, 1) for key in (0, 1))
    try:
        assert slow.stdout.readline() == stopped.stdout.readline() == "compiling\n"
        stopped.send_signal(signal.SIGSTOP)
        waiters = [start_client(world, "share", key, key + 1, 0, 1) for key in (0, 1)]
        assert finish(waiters, timeout=60) == ["", "compiling\n"]
    finally:
        kill([slow, stopped])


def hold(data, kind, offset):
    """Takes one of the locks of docs/format.md, to imitate a process that was stopped while holding it."""
    fcntl.fcntl(data, fcntl.F_OFD_SETLK, struct.pack("hhqqi", kind, 0, offset, 1, 0))


def test_a_stuck_writer_delays_no_hit_and_a_stuck_reader_loses_no_write(world):
    other = world.root / "other"
    client(world, "put", 0, 3, "10K")
    client(world, "put", 0, 3, "10K", path=other)
    with open(world.cache / "clcache.mdb", "r+b") as written, open(other / "clcache.mdb", "rb") as read:
        hold(written, fcntl.F_WRLCK, 1 << 60)
        hold(read, fcntl.F_RDLCK, (1 << 62) + 1)
        writer = start_client(world, "put", 3, 13, "10K")
        assert versions(world, 0, 4, timeout=60) == [0, 0, 0, -1]
        client(world, "put", 3, 13, "10K", path=other, timeout=90)
        # Only the first of the ten waits in full.
        assert writer.communicate(timeout=60)[1].count("may be stopped") == 10
    client(world, "put", 3, 4, "10K")
    assert versions(world, 0, 13, path=other) == [0] * 13


def test_killed_writers_lose_no_commit(world):
    """Each writer has items of its own, so that its last reported version is a lower bound."""
    rng = random.Random(1)
    committed = [-1] * 40
    rounds = scaled(15, 250)
    commits = 0
    for turn in range(1, rounds + 1):
        writers = [start_client(world, "churn", first, first + 10, "1K", "2M", turn * 100000) for first in range(0, 40, 10)]
        lines = [writers[rng.randrange(4)].stdout.readline()]
        for writer in rng.sample(writers, 4):
            time.sleep(rng.random() * 0.02)
            writer.kill()
        for writer in writers:
            lines += writer.stdout.readlines()
            assert writer.communicate()[1] == "" and writer.returncode == -signal.SIGKILL
        for number, version, _ in (map(int, line.split()) for line in lines):
            committed[number] = max(committed[number], version)
        commits += len(lines)
        assert all(found >= known for found, known in zip(versions(world, 0, 40), committed))
    world.clcc("verify")
    print(f"\n{4 * rounds} writers killed, {commits} commits, none lost")


def test_a_killed_gc_loses_nothing(world):
    client(world, "fill", 0, 200, "100K")
    rng = random.Random(2)
    for _ in range(scaled(5, 100)):
        with world.start(CLCC, "gc") as collector:
            wait_until(lambda: (world.cache / "clcache.new").exists() or collector.poll() is not None, interval=0.005)
            time.sleep(rng.random() * 0.03)
            collector.kill()
        assert versions(world, 0, 200) == [0] * 200
        client(world, "put", 0, 1, "100K")
        assert not (world.cache / "clcache.new").exists()


def test_a_killed_export_leaves_no_file(world):
    client(world, "fill", 0, 300, "100K")
    with world.start(CLCC, "export", "all.bundle") as exporter:

        def is_writing():
            with contextlib.suppress(OSError):
                return any(path.readlink().parent == world.cwd for path in Path(f"/proc/{exporter.pid}/fd").iterdir())

        wait_until(lambda: is_writing() or exporter.poll() is not None, interval=0.005)
        exporter.kill()
    assert [path.name for path in world.cwd.iterdir()] in ([], ["all.bundle"])


def test_busy_readers_see_no_wrong_byte_and_starve_no_writer(world):
    client(world, "fill", 0, 64, "20K")
    each = scaled(1000, 62500)
    logs = [world.root / f"commits{i}" for i in range(3)]
    writers = [start_client(world, "churn", 0, 64, "1K", "100K", 1, stdout=log.open("w")) for log in logs]

    def counts():
        return [len(log.read_text().splitlines()) for log in logs]

    wait_until(lambda: min(counts()) > 0)
    before = counts()
    readers = [start_client(world, "hits", 64, each, 1) for _ in range(16)]
    rewrites = 0
    try:
        while any(reader.poll() is None for reader in readers):
            world.clcc("verify" if rewrites % 2 else "gc")
            rewrites += 1
        finish(readers)
    finally:
        kill(writers + readers)
    commits = [after - start for after, start in zip(counts(), before)]
    assert [writer.stderr.read() for writer in writers] == [""] * 3
    assert min(commits) > 0 and min(commits) >= max(commits) // 4
    assert world.json("stats")["hits"] == 16 * each
    print(f"\n{16 * each} hits in 16 processes, beside {commits} commits of 3 writers and {rewrites} runs of gc and verify")


def test_clearing_is_safe_under_load(world):
    writers = [start_client(world, "churn", 0, 20, "1K", "100K", 1) for _ in range(2)]
    try:
        for turn in range(scaled(10, 200)):
            assert writers[turn % 2].stdout.readline()
            world.clcc("clear", *["--all"] * (turn % 2))
            versions(world, 0, 20)
    finally:
        kill(writers)
    assert [writer.stderr.read() for writer in writers] == ["", ""]
    world.clcc("verify")


@pytest.mark.parametrize("limit", scaled([64], [64, 256]))
def test_disk_use_stays_near_the_size_limit(world, limit):
    client(world, "pin", 1000, 1002, "10K")
    writer = start_client(world, "churn", 0, 60, "10K", "30M", 1, max_size=f"{limit}M")
    peak = written = 0
    try:
        while written < scaled(5, 40) * limit << 20:
            written += int(writer.stdout.readline().split()[2])
            peak = max(peak, sum(path.stat().st_blocks * 512 for path in world.cache.iterdir()))
    finally:
        kill([writer])
    assert writer.stderr.read() == "" and versions(world, 1000, 1002) == [0, 0]
    assert peak <= 1.25 * (limit << 20)
    print(f"\ncap {limit} MiB: {written >> 20} MiB written, disk use at most {peak / (limit << 20):.2f}x the limit")
