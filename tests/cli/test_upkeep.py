"""clcc stats, verify, gc and clear."""

import fcntl
import time

import pytest
from faults.clients import KERNEL, client, versions
from harness import PROGRAMS, outcome


def test_stats_count_what_applications_did(world):
    world.use("oclgrind")
    world.write("f.cl", KERNEL % 1)
    assert world.json("stats")["entries"] == 0 and not world.cache.exists()
    for _ in range(3):
        world.app("file", "f.cl")
    totals = world.json("stats", env={"CLCACHE_MAX_SIZE": "5M"})
    (entry,) = world.json("list")["entries"]
    assert (totals["entries"], totals["hits"], totals["misses"], totals["max_size"]) == (1, 2, 1, 5 << 20)
    assert totals["seconds_saved"] == pytest.approx(2 * entry["compile_seconds"])
    assert totals["bytes"] == entry["bytes"] < totals["disk_bytes"]
    assert "hits                2\n" in world.clcc("stats").stdout


def test_gc_by_size_keeps_the_recently_used_and_gives_the_space_back(world):
    client(world, "pin", 100, 101, "100K")
    client(world, "put", 0, 50, "100K")
    versions(world, 0, 3)
    report = world.json("gc", "--max-size", "1M")
    assert report["freed_bytes"] > 4000000 and report["removed"] == 51 - report["entries"]
    assert 800000 < sum(path.stat().st_size for path in world.cache.iterdir()) <= 1 << 20
    # The order of use outlives the rewrite.
    world.clcc("gc", "--max-size", "500K")
    assert versions(world, 0, 50) == [0] * 3 + [-1] * 47 and versions(world, 100, 101) == [0]


def test_gc_by_age(world):
    client(world, "pin", 0, 1, "1K")
    client(world, "put", 1, 4, "1K")
    assert world.json("gc", "--max-age", "1d")["removed"] == 0
    time.sleep(3.1)
    versions(world, 1, 2)
    world.clcc("gc", "--max-age", "2s")
    assert versions(world, 0, 4) == [0, 0, -1, -1]
    for wrong in (["--max-age", "3"], ["--max-age", "-1d"], ["--max-size", "big"]):
        assert wrong[0] in world.clcc("gc", *wrong, status=2).stderr


def test_clear_removes_only_our_own_files(world):
    client(world, "pin", 0, 1, "1K")
    client(world, "put", 1, 4, "1M")
    for name in ("data.mdb", "notes.txt"):
        (world.cache / name).write_text("theirs")
    assert world.json("clear")["disk_bytes"] < 100000
    assert versions(world, 0, 4) == [0, -1, -1, -1]
    world.clcc("clear", "--all")
    assert {path.name: path.read_text() for path in world.cache.iterdir()} == {"data.mdb": "theirs", "notes.txt": "theirs"}


def unpacked_folders(world):
    return [path for path in (world.driver_cache / "pocl/clcache").iterdir() if path.is_dir()]


def test_unpacked_code_counts_toward_the_cap_and_is_removed(world):
    for number in range(3):
        world.write(f"{number}.cl", KERNEL % number)
    world.clcc("build", ".")
    for number in range(3):
        world.app("file", f"{number}.cl")
    totals = world.json("stats")
    assert len(unpacked_folders(world)) == 3 and totals["unpacked_bytes"] > 30000
    assert world.json("gc")["unpacked_bytes"] == totals["unpacked_bytes"]

    report = world.json("gc", "--max-size", totals["disk_bytes"])
    assert (report["entries"], report["unpacked_bytes"]) == (3, 0)
    assert report["freed_bytes"] >= totals["unpacked_bytes"]
    assert outcome(world.app("file", "2.cl")) == ("hit", 2)
    world.clcc("clear")
    assert unpacked_folders(world) == []


@pytest.mark.parametrize("command", ["gc", "clear"])
def test_temporary_folders_are_counted_and_go_once_abandoned(world, command):
    folder = world.root / "tmp/clcache-tmp-0123456789abcd"
    folder.mkdir()
    (folder / "file").write_bytes(bytes(1 << 20))
    with open(folder / ".clcache-lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        assert world.json("stats")["temporary_bytes"] >= 1 << 20
        world.clcc(command)
        assert (folder / "file").exists()
    assert world.json(command)["freed_bytes"] >= 1 << 20 and not folder.exists()


def test_verify_names_a_damaged_entry_and_repair_keeps_the_rest(world):
    client(world, "put", 0, 5, "100K")
    world.clcc("verify")
    path = world.cache / "clcache.mdb"
    data = bytearray(path.read_bytes())
    data[len(data) // 2 // 4096 * 4096 + 2000] ^= 1
    path.write_bytes(data)
    (found,) = world.json("verify", status=1)["results"]
    assert found["intact"] == 4 and [each["problem"] for each in found["problems"]] == ["damaged"]
    assert path.read_bytes() == data
    assert "repaired" in world.clcc("verify", "--repair").stdout
    world.clcc("verify")
    assert sorted(versions(world, 0, 5)) == [-1, 0, 0, 0, 0]


def test_verify_load_outlives_a_binary_that_aborts_the_driver(world):
    for name in "ab":
        world.write(f"{name}.cl", KERNEL % ord(name))
    world.use("pocl", "oclgrind")
    keys = {(each["file"], "Oclgrind" in each["device"]): each["key"] for each in world.json("build", ".")["results"]}
    broken = [keys["./a.cl", False], keys["./b.cl", True]]
    for key in broken:
        world.run(PROGRAMS / "cut_binary", key)
    world.clcc("verify")

    (found,) = world.json("verify", "--load", status=1)["results"]
    assert found["loaded"] == 2 and {each["key"] for each in found["problems"]} == set(broken)
    world.clcc("verify", "--load", "--repair")
    assert {each["key"] for each in world.json("list")["entries"]} == set(keys.values()) - set(broken)
    world.use("pocl")
    (found,) = world.json("verify", "--load")["results"]
    assert (found["loaded"], found["for_other_devices"]) == (1, 1)
