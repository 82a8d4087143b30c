"""A damaged file never gives a wrong byte or a hang, and the cache repairs itself."""

import contextlib
import os
import random
import shutil
import subprocess
import time

import pytest
from clients import CLIENT, KERNEL, client, kill, scaled, start_client, versions
from harness import LONG, PROGRAMS, wait_until

ITEMS = 24
PAGE = 4096


def overwrite(data, at, new):
    return data[:at] + new + data[at + len(new) :]


def flip(data, at, rng):
    return overwrite(data, at, bytes([data[at] ^ rng.randrange(1, 256)]))


KINDS = {
    "empty": lambda data, rng: b"",
    "truncated": lambda data, rng: data[: rng.randrange(3 * PAGE)],
    "garbage": lambda data, rng: rng.randbytes(rng.choice([1, 100, PAGE, len(data)])),
    "garbage header": lambda data, rng: overwrite(data, rng.choice([0, PAGE]), rng.randbytes(PAGE)),
    "garbage page": lambda data, rng: overwrite(data, rng.randrange(len(data) // PAGE) * PAGE, rng.randbytes(PAGE)),
}


def use(world):
    """Compiles what is missing, as an application does, and returns the exit status."""
    return client(world, "share", 0, ITEMS, 0, 1, status=None, timeout=120).returncode


def test_a_damaged_file_is_a_miss_and_is_repaired_without_help(world):
    client(world, "put", 0, ITEMS, "30K")
    client(world, "put", 0, ITEMS // 2, "20K")
    data = (world.cache / "clcache.mdb").read_bytes()
    for seed in range(scaled(20, 1000)):
        rng = random.Random(seed)
        (world.cache / "clcache.mdb").write_bytes(list(KINDS.values())[seed % len(KINDS)](data, rng))
        (world.cache / "clcache.use").write_bytes(rng.randbytes(rng.randrange(3000)))
        found = world.clcc("verify", status=None).returncode
        missed = use(world)
        assert (found, missed) in [(0, 0), (1, 0), (1, 1)], seed
        assert versions(world, 0, ITEMS) == [0] * ITEMS, seed
        world.clcc("verify", "--repair")
        world.clcc("verify")


@pytest.mark.skipif(not LONG, reason="./dev soak runs the long versions of the unit tests of damage")
@pytest.mark.parametrize("program, steps", [("test_damage", 10000), ("test_btree", 1000000)])
def test_many_damaged_files(world, program, steps):
    # The files are kept in memory, since each file takes several syncs.
    print("\n" + world.run(PROGRAMS / program, env={"CLCC_STEPS": steps, "TMPDIR": "/dev/shm"}, timeout=3600).stdout)


@pytest.mark.parametrize("cut", [1, PAGE, 2 * PAGE])
def test_a_write_to_a_file_that_lost_its_end_keeps_names_and_tuning(world, cut):
    world.use("oclgrind")
    world.write("blur.cl", KERNEL % 1)
    world.write("other.cl", KERNEL % 2)
    world.clcc("build", "blur.cl", "--named")
    client(world, "pin", 0, 3, "1K")
    client(world, "put", 3, 4, "100K")
    path = world.cache / "clcache.mdb"
    os.truncate(path, path.stat().st_size - cut)
    world.clcc("build", "other.cl")
    world.clcc("verify")
    assert versions(world, 0, 3) == [0] * 3
    world.clcc("export", "named.bundle", "--named")
    assert world.app("named", "named.bundle", "blur")["values"][0][0] == 1


@pytest.mark.parametrize("name", ["all.bundle", "cache/clcache.mdb"])
def test_copying_over_a_file_in_use_harms_no_reader_or_writer(world, name):
    copies = []
    for size in ("10K", "300K"):
        client(world, "fill", 0, ITEMS, size)
        world.clcc("export", world.root / "all.bundle")
        copies.append(shutil.copy(world.root / name, world.root / size))
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    path = world.root / name.removesuffix("/clcache.mdb")
    users = [world.start(CLIENT, path, "1G", "hits", ITEMS, "1G", 2, **quiet)]
    if path == world.cache:
        users.append(start_client(world, "churn", 0, ITEMS, "1K", "300K", 1, max_size="8M", **quiet))
    try:
        for turn in range(scaled(100, 10000)):
            world.run("cp", copies[turn % 2], world.root / name)
            assert [user.poll() for user in users] == [None] * len(users)
    finally:
        kill(users)


def test_emptying_every_file_harms_no_writer(world):
    writer = start_client(world, "churn", 0, 40, "1K", "1M", 1, max_size="8M", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    rng = random.Random(4)
    try:
        wait_until(world.cache.exists)
        for _ in range(scaled(300, 10000)):
            time.sleep(rng.random() * 0.005)
            for path in world.cache.iterdir():
                with contextlib.suppress(FileNotFoundError):
                    os.truncate(path, rng.choice([0, 2 * PAGE, 20 * PAGE]))
            assert writer.poll() is None
    finally:
        kill([writer])


@pytest.mark.parametrize("kind", ["truncated", "garbage", "byte in a value"])
def test_an_application_gets_its_program_and_the_next_a_hit(world, kind):
    world.use("oclgrind")
    world.write("f.cl", KERNEL % 7)
    world.clcc("build", "f.cl")
    path = world.cache / "clcache.mdb"
    data = path.read_bytes()
    rng = random.Random(3)
    path.write_bytes(flip(data, data.index(b"ENT1") + 200, rng) if "value" in kind else KINDS[kind](data, rng))
    first, second = world.app("file", "f.cl"), world.app("file", "f.cl")
    assert first["values"][0][0] == second["values"][0][0] == 7
    assert any(word in first["results"][0]["reason"] for word in ("damaged", "truncated"))
    assert (first["results"][0]["outcome"], second["results"][0]["outcome"]) == ("miss", "hit")


def test_a_copy_taken_during_writes_gives_no_wrong_byte(world):
    """Such a copy mixes pages of different ages, so it is a damaged file."""
    writer = start_client(world, "churn", 0, 40, "10K", "300K", 1, max_size="3M", stdout=subprocess.DEVNULL)
    try:
        wait_until(lambda: 0 < max(versions(world, 0, 40)))
        for _ in range(scaled(10, 300)):
            (world.cwd / "copy").mkdir(exist_ok=True)
            with open(world.cache / "clcache.mdb", "rb") as data, open(world.cwd / "copy/clcache.mdb", "wb") as copy:
                while block := data.read(1 << 18):
                    copy.write(block)
                    time.sleep(0.001)
            assert client(world, "get", 0, 40, path="copy", status=None).returncode in (0, 1)
            world.clcc("verify", "--repair", "--cache", "copy")
            versions(world, 0, 40, path="copy")
    finally:
        kill([writer])


def test_a_copy_of_a_cache_hits_at_once(world):
    client(world, "put", 0, 3, "10K")
    world.run("cp", "-r", world.cache, "copy")
    assert versions(world, 0, 3, path="copy") == [0, 0, 0]
