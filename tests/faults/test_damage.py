"""Damaged files: never a wrong byte or a hang, and the cache heals."""

import collections
import random
import shutil
import subprocess
import time

import pytest
from clients import KERNEL, WRONG_BYTE, client, kill, scaled, start_client, versions, wait_until

ITEMS = 24
PAGE = 4096


def in_value(data, rng):
    """An offset inside some item's value. Those bytes are random, unlike LMDB's own and its padding."""
    while True:
        at = rng.randrange(len(data) // PAGE) * PAGE
        if data[at + 16 : at + PAGE - 16].count(0) < 60:
            return at + rng.randrange(16, PAGE - 100)


def in_lmdb(data, rng):
    """An offset among the few bytes that are LMDB's own: a header, or a used part of a page of the tree."""
    while True:
        at = rng.randrange(len(data) // PAGE) * PAGE
        if data[at + 16 : at + PAGE - 16].count(0) >= 60:
            return at + rng.choice([rng.randrange(160), PAGE - 1 - rng.randrange(1000)])
        if rng.random() < 0.02:
            return at + rng.randrange(16)


def overwrite(data, at, new):
    return data[:at] + new + data[at + len(new) :]


def flip(data, at, rng):
    return overwrite(data, at, bytes([data[at] ^ rng.randrange(1, 256)]))


def half_copied(data, rng):
    """As a copier leaves it that makes room first."""
    at = rng.randrange(len(data) // PAGE) * PAGE
    return data[:at] + bytes(len(data) - at)


HEALS = {
    "empty": lambda data, rng: b"",
    "truncated": lambda data, rng: data[: rng.randrange(rng.choice([3 * PAGE, len(data)]))],
    "half-copied": half_copied,
    "garbage": lambda data, rng: rng.randbytes(rng.choice([1, 100, PAGE, len(data)])),
    "garbage header": lambda data, rng: overwrite(data, rng.choice([0, PAGE]), rng.randbytes(PAGE)),
    "byte in a value": lambda data, rng: flip(data, in_value(data, rng), rng),
    "bytes in a value": lambda data, rng: overwrite(data, in_value(data, rng), rng.randbytes(64)),
}
ROT = {
    "byte in LMDB's pages": lambda data, rng: flip(data, in_lmdb(data, rng), rng),
    "whole page": lambda data, rng: overwrite(data, in_lmdb(data, rng) // PAGE * PAGE, rng.randbytes(PAGE)),
}


def damaged_caches(world, kinds, count):
    client(world, "put", 0, ITEMS, "30K")
    client(world, "put", 0, ITEMS // 2, "20K")
    data = (world.cache / "clcache.mdb").read_bytes()
    for seed in range(count):
        rng = random.Random(seed)
        kind = list(kinds)[seed % len(kinds)]
        shutil.rmtree(world.cache)
        world.cache.mkdir()
        (world.cache / "clcache.mdb").write_bytes(kinds[kind](data, rng))
        (world.cache / "clcache.use").write_bytes(rng.randbytes(rng.randrange(3000)))
        yield kind, seed


def use(world):
    """Compiles what is missing, as an application does, and returns the exit status."""
    return client(world, "share", 0, ITEMS, 0, 1, status=None, timeout=120).returncode


def test_a_damaged_file_is_a_miss_and_heals_without_help(world):
    count = scaled(35, 1000)
    for case in damaged_caches(world, HEALS, count):
        assert use(world) in (0, 1), case
        # What was still a hit before the file was replaced is compiled now.
        assert use(world) in (0, 1), case
        assert versions(world, 0, ITEMS) == [0] * ITEMS, case
    print(f"\n{count} damaged files healed: no crash, no hang, no wrong byte")


def test_verify_survives_and_repairs_rot_in_lmdbs_own_pages(world):
    count = scaled(30, 1000)
    seen = collections.Counter()
    for case in damaged_caches(world, ROT, count):
        before = client(world, "get", 0, ITEMS, status=None, timeout=120)
        assert before.returncode != WRONG_BYTE, case
        crashed = before.returncode not in (0, 1) or "Sanitizer" in before.stderr
        missed = crashed or "-1" in before.stdout.split()
        found = world.clcc("verify", status=None).returncode
        assert found == 1 or (found == 0 and not missed), case
        world.clcc("verify", "--repair")
        world.clcc("verify")
        seen.update(crashed=crashed, found=found, saved=versions(world, 0, ITEMS).count(0))
        assert use(world) == 0 and versions(world, 0, ITEMS) == [0] * ITEMS, case
    assert seen["saved"] > count * ITEMS / 2
    print(f"\n{count} files with rot in LMDB's pages: {seen['crashed']} crashed a reader, verify found {seen['found']},")
    print(f"repair mended all and saved {seen['saved'] / count / ITEMS:.0%} of the entries; no wrong byte")


@pytest.mark.parametrize("kind", ["truncated", "garbage", "byte in a value"])
def test_an_application_gets_its_program_and_the_next_a_hit(world, kind):
    world.use("oclgrind")
    world.write("f.cl", KERNEL % 7)
    world.clcc("build", "f.cl")
    path = world.cache / "clcache.mdb"
    data = path.read_bytes()
    rng = random.Random(3)
    path.write_bytes(flip(data, data.index(b"ENT1") + 200, rng) if "value" in kind else HEALS[kind](data, rng))
    first, second = world.app("file", "f.cl"), world.app("file", "f.cl")
    assert first["values"][0][0] == second["values"][0][0] == 7
    assert any(word in first["results"][0]["reason"] for word in ("damaged", "truncated"))
    assert (first["results"][0]["outcome"], second["results"][0]["outcome"]) == ("miss", "hit")


def test_a_copy_taken_during_writes_gives_no_wrong_byte(world):
    """Such a copy mixes pages of different ages, so it counts as rot."""
    writer = start_client(world, "churn", 0, 40, "10K", "300K", 1, cap="3M", stdout=subprocess.DEVNULL)
    try:
        wait_until(lambda: 0 < max(versions(world, 0, 40)))
        for _ in range(scaled(10, 300)):
            (world.cwd / "copy").mkdir(exist_ok=True)
            with open(world.cache / "clcache.mdb", "rb") as data, open(world.cwd / "copy/clcache.mdb", "wb") as copy:
                while block := data.read(1 << 18):
                    copy.write(block)
                    time.sleep(0.001)
            assert client(world, "get", 0, 40, path="copy", status=None).returncode != WRONG_BYTE
            world.clcc("verify", "--repair", "--cache", "copy")
            versions(world, 0, 40, path="copy")
    finally:
        kill([writer])


def test_a_copy_of_a_cache_hits_at_once(world):
    client(world, "put", 0, 3, "10K")
    world.run("cp", "-r", world.cache, "copy")
    assert versions(world, 0, 3, path="copy") == [0, 0, 0]
