"""Where the cache cannot be used, an application still gets its program, and learns why."""

import json
import os
import shutil
from pathlib import Path

import pytest
from clients import CLIENT, KERNEL, User, after, client, scaled, versions
from harness import CLCC, PROGRAMS, SANITIZE


@pytest.fixture(autouse=True)
def kernel(world):
    world.use("oclgrind")
    world.write("f.cl", KERNEL % 7)


def result_of(run):
    report = json.loads(run.stdout)
    assert report["values"][0][0] == 7 and run.stderr == ""
    return report["results"][0]


def assert_works_unstored(world, cause, before=(), **options):
    result = result_of(world.run(*before, PROGRAMS / "app", "file", "f.cl", **options))
    assert result["outcome"] == "miss" and "not stored" in result["reason"] and cause in result["reason"]
    assert cause in world.lookups()[-1]
    assert cause in world.run(*before, CLCC, "build", "f.cl", status=3, **options).stderr


@pytest.mark.parametrize("room", ["0", "4k", "12k"])
def test_a_full_disk(world, room):
    world.cache.mkdir()
    script = f"""mount -t tmpfs -o size=64k,mode=700 none {world.cache}
        head -c 64k /dev/zero >{world.cache}/filler
        truncate -s -{room} {world.cache}/filler"""
    assert_works_unstored(world, "No space left", after(script))


def test_a_disk_that_fills_up_keeps_its_entries_and_can_be_cleared(world):
    world.cache.mkdir()
    script = f"""mount -t tmpfs -o size=1m,mode=700 none {world.cache}
        {CLIENT} {world.cache} 1G put 0 20 100K || true
        cat /dev/zero >{world.cache}/filler || true
        {CLIENT} {world.cache} 1G get 0 5
        {CLCC} verify
        {CLCC} clear"""
    run = world.run(*after(script), CLIENT, world.cache, "1G", "put", 0, 5, "100K")
    assert run.stdout.split()[:5] == ["0"] * 5 and "clcache" not in run.stderr.replace(str(world.cache), "")
    assert f"cannot write {world.cache}: No space left" in run.stderr


def versions_after_filling_the_disk(world, steps, count):
    """Stores 3 pinned items and 50 others on a small disk, fills the disk, and runs the shell commands `steps`."""
    world.cache.mkdir()
    script = f"""mount -t tmpfs -o size=8m,mode=700 none {world.cache}
        {CLIENT} {world.cache} 1G pin 0 3 100K
        {CLIENT} {world.cache} 1G put 3 53 100K
        cat /dev/zero >{world.cache}/filler || true
        {steps}
        {CLCC} verify >&2"""
    return [int(word) for word in world.run(*after(script), CLIENT, world.cache, "1G", "get", 0, count).stdout.split()]


@pytest.mark.parametrize("command, kept", [("clear", 0), ("gc --max-size 4M", 36)])
def test_a_full_disk_can_be_cleared_and_keeps_the_pinned(world, command, kept):
    found = versions_after_filling_the_disk(world, f"{CLCC} {command} >&2", 53)
    assert found == [0] * 3 + [-1] * (50 - kept) + [0] * kept


@pytest.mark.parametrize("room, kept", [("0", 0), ("1M", 49)])
def test_repair_without_room_for_a_second_file(world, room, kept):
    steps = f"""truncate -s -8K {world.cache}/clcache.mdb
        cat /dev/zero >>{world.cache}/filler || true
        truncate -s -{room} {world.cache}/filler
        {CLIENT} {world.cache} 1G put 53 54 100K"""
    found = versions_after_filling_the_disk(world, steps, 54)
    assert found[:3] + found[-1:] == [0] * 4 and found.count(0) - 4 in (kept, kept + 1)


def test_a_write_without_proc(world):
    if SANITIZE:
        pytest.skip("sanitizers need /proc")
    world.run(*after("mount -t tmpfs none /proc"), CLIENT, world.cache, "1M", "put", 0, 20, "100K")
    assert versions(world, 15, 20) == [0] * 5
    world.clcc("verify")


def test_one_commit_larger_than_lmdb_keeps_in_memory(world):
    client(world, "put", 0, 1, scaled("130M", "600M"))
    assert versions(world, 0, 1) == [0]


def test_a_limit_on_file_size(world):
    client(world, "put", 0, 10, "100K")
    limited = ["prlimit", "--fsize=500000"]
    assert_works_unstored(world, "ulimit -f", limited)
    assert world.run("prlimit", "--fsize=0", CLIENT, world.cache, "1G", "get", 0, 2).stdout == "0\n0\n"
    for size in (0, 5000, 100000, 200000, 300000):
        run = world.run("prlimit", f"--fsize={size}", CLIENT, f"new{size}", "1G", "share", 0, 20, 0, 1, status=1)
        assert "ulimit -f" in run.stderr


def test_a_limit_on_address_space_is_no_damage(world):
    if SANITIZE:
        pytest.skip("sanitizers need unlimited address space")
    client(world, "fill", 0, 300, "200K")
    limited = ["prlimit", f"--as={50 << 20}", CLIENT, world.cache, "1G"]
    assert world.run(*limited, "get", 0, 2).stdout == "0\n0\n"
    assert "ulimit -v" in world.run(*limited, "put", 300, 301, "1K", status=1).stderr
    assert versions(world, 0, 300) == [0] * 300


def test_pocl_under_the_least_address_space_that_an_uncached_build_needs(world):
    """Asking PoCL for a binary takes 256 MiB more, and crashes it when they are not there."""
    if SANITIZE:
        pytest.skip("sanitizers need unlimited address space")
    world.use("pocl")
    world.env |= {"MALLOC_ARENA_MAX": 1, "POCL_MAX_PTHREAD_COUNT": 2}
    for mebibytes in range(300, 3000, 100):
        limited = ["prlimit", f"--as={mebibytes << 20}", "--core=0", PROGRAMS / "app"]
        uncached = world.run(*limited, "plain", "f.cl", status=None)
        world.empty_driver_cache()
        if uncached.returncode == 0 and json.loads(uncached.stdout)["error"] == 0:
            break
    limited[1] = f"--as={mebibytes + 20 << 20}"
    assert "not stored" in result_of(world.run(*limited, "file", "f.cl"))["reason"]
    world.clcc("build", "f.cl")
    assert result_of(world.run(*limited, "file", "f.cl"))["outcome"] == "hit"


def test_an_unusable_tmpdir_is_skipped(world):
    world.write("f.h", KERNEL % 7)
    world.write("f.cl", '#include "f.h"\n')
    for outcome in ("miss", "hit"):
        assert result_of(world.run(PROGRAMS / "app", "file", "f.cl", env={"TMPDIR": "/dev/null/tmp"}))["outcome"] == outcome


def test_a_read_only_cache_gives_its_hits(world):
    world.cache.mkdir()
    read_only = after(f"mount --bind -o ro {world.cache} {world.cache}")
    assert_works_unstored(world, "Read-only file system", read_only)
    world.clcc("build", "f.cl")
    assert result_of(world.run(*read_only, PROGRAMS / "app", "file", "f.cl"))["outcome"] == "hit"


@pytest.mark.parametrize(
    "variables, cause",
    [({"CLCACHE_DIR": None, "HOME": None}, "HOME"), ({"CLCACHE_DIR": "f.cl/cache"}, "Not a directory")],
)
def test_no_folder(world, variables, cause):
    assert_works_unstored(world, cause, env=variables)


def test_a_fifo_in_place_of_the_file_blocks_nobody(world):
    world.cache.mkdir()
    os.mkfifo(world.cache / "clcache.mdb")
    assert_works_unstored(world, "not a regular file")


def test_nothing_is_written_through_a_link(world):
    world.cache.mkdir()
    other = world.write("other", "precious")
    for name in ("clcache.mdb", "clcache.use", "clcache.new"):
        (world.cache / name).symlink_to(other)
    assert_works_unstored(world, "symbolic links")
    assert other.read_text() == "precious"


def test_a_folder_that_anyone_may_write_is_not_trusted(world):
    world.clcc("build", "f.cl")
    assert [path.stat().st_mode & 0o077 for path in (world.cache, *world.cache.iterdir())] == [0, 0, 0]
    world.cache.chmod(0o1777)
    assert_works_unstored(world, "anyone may write")


def test_a_user_reads_roots_cache_and_root_not_a_users(world):
    user = User(world, 61001)
    world.cache.mkdir(0o755)
    world.clcc("build", "f.cl")
    assert result_of(user.run("app", "file", "f.cl"))["outcome"] == "hit"
    assert "Permission denied" in result_of(user.run("app", "file", "f.cl", "--options", "-DX"))["reason"]
    user.run("clcc", "build", "f.cl", "-DX", status=3)

    theirs = {"CLCACHE_DIR": user.home / "cache"}
    user.run("clcc", "build", "f.cl", env=theirs)
    assert_works_unstored(world, "another user", env=theirs)


def test_a_group_shares_a_folder_whatever_the_umask(world):
    first, second, outsider = User(world, 61001, 61000), User(world, 61002, 61000), User(world, 61003)
    world.cache.mkdir()
    os.chown(world.cache, 61001, 61000)
    world.cache.chmod(0o2775)
    first.run("clcc", "build", "f.cl", umask=0o077)
    assert result_of(second.run("app", "file", "f.cl"))["outcome"] == "hit"
    second.run("clcc", "gc", umask=0o077)
    first.run("clcc", "build", "f.cl", "-DX")
    assert result_of(second.run("app", "file", "f.cl", "--options", "-DX"))["outcome"] == "hit"
    assert "another user" in result_of(outsider.run("app", "file", "f.cl"))["reason"]


def test_a_network_file_system_is_read_and_not_written(world):
    """FUSE stands in for NFS, which needs a kernel module and a server."""
    if os.geteuid() != 0 or not shutil.which("bindfs") or not Path("/dev/fuse").exists():
        pytest.skip("mounting with FUSE needs root, bindfs and /dev/fuse")
    world.cache.mkdir()
    (world.cwd / "net").mkdir()
    mounted = after(f"bindfs {world.cache} net; trap 'umount net' EXIT")
    if world.run(*mounted, "true", status=None).returncode != 0:
        pytest.skip("FUSE does not mount here")
    assert_works_unstored(world, "network file system", mounted, env={"CLCACHE_DIR": "net"})
    assert not list(world.cache.iterdir())

    world.clcc("build", "f.cl")
    world.run(*mounted, CLCC, "export", "net/all.bundle")
    for variables in ({"CLCACHE_DIR": "net"}, {"CLCACHE_DIR": "none", "CLCACHE_BUNDLES": "net/all.bundle"}):
        assert result_of(world.run(*mounted, PROGRAMS / "app", "file", "f.cl", env=variables))["outcome"] == "hit"
