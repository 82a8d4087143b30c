"""A hit is whole or it is a miss, whatever is wrong with the folder from which PoCL runs code."""

import pytest
from clients import after
from harness import CLCC, LONG
from hosts import FAILED, HOST, STRICT, TWO_KERNELS, Host, shapes

MOUNTS = {
    "full": "mount -t tmpfs -o size=16k none {0}; mkdir {0}/pocl; cat /dev/zero > {0}/fill 2>/dev/null || true",
    "read-only": "mount -t tmpfs none {0}; mkdir {0}/pocl; mount -o remount,ro {0}",
    "noexec": "mount -t tmpfs -o noexec none {0}",
}


@pytest.mark.parametrize("fault", MOUNTS)
def test_an_unusable_folder_gives_what_an_uncached_build_gives(pocl, fault):
    pocl.write("a.cl", TWO_KERNELS)
    pocl.clcc("build", "a.cl")
    folder = pocl.root / "unusable"
    folder.mkdir()
    unusable = {"before": after(MOUNTS[fault].format(folder)), "env": {"POCL_CACHE_DIR": folder / "pocl"}}
    uncached = pocl.run(*unusable["before"], HOST, "plain=a.cl", "launch=f", env=unusable["env"], status=None)
    for way in ("library", "layer"):
        ours = Host(pocl, way).run("build=a.cl", "launch=f", status=uncached.returncode, **unusable)
        assert ours.stdout.split(":")[:2] == uncached.stdout.split(":")[:2]
    assert Host(pocl, "run").values("build=a.cl", "launch=f", **unusable) == [7], "clcc run finds another place"
    unusable["env"] |= STRICT
    assert "set POCL_CACHE_DIR" in Host(pocl, "library").run("build=a.cl", status=FAILED, **unusable).stdout


def test_a_full_cache_and_no_folder_for_pocl(pocl):
    pocl.write("a.cl", TWO_KERNELS)
    pocl.cache.mkdir(mode=0o700)
    full = after(f"mount -t tmpfs -o size=16k,mode=700 none {pocl.cache}; cat /dev/zero > {pocl.cache}/fill 2>/dev/null || true")
    done = Host(pocl, "run").run("build=a.cl", "launch=f", before=full, env={"POCL_CACHE_DIR": "/proc/absent"})
    assert done.stdout == "7\n" and "1 miss" in done.stderr and "not all is stored" in done.stderr


def test_workers_skip_a_noexec_temporary_folder(world):
    world.write("a.cl", TWO_KERNELS)
    world.run(*after(f"mount -t tmpfs -o noexec none {world.root}/tmp"), CLCC, "build", "a.cl")
    assert shapes(world) == ["f=any", "g=any"]


def test_processes_that_release_do_not_remove_each_others_code(pocl):
    pocl.write("a.cl", TWO_KERNELS)
    pocl.env["POCL_KERNEL_CACHE"] = 0
    host = Host(pocl, "library")
    host.run("build=a.cl", "keep=f", "release", "launch=f")
    assert shapes(pocl) == ["f=1,1,1"], "the code is stored before PoCL removes it"
    pocl.clcc("finish")
    steps = ("build=a.cl", "launch=f", "launch=g") * (100 if LONG else 15)
    for process in [pocl.start(*host.command(*steps)) for _ in range(4)]:
        assert process.communicate()[0] == "7\n8\n" * (len(steps) // 3)


def test_clearing_the_cache_or_removing_the_folder_under_an_application(pocl):
    pocl.write("a.cl", TWO_KERNELS)
    pocl.clcc("build", "a.cl")
    host = Host(pocl, "layer")
    assert host.values("build=a.cl", f"remove={pocl.driver_cache}", "launch=f") == [7]
    with host.serving("build=a.cl", "keep=g", "serve", "launch=g") as process:
        for path in pocl.driver_cache.rglob("*.so"):
            path.unlink()
        assert process.communicate("\n", 60)[0] == "8\n"
    with host.serving("build=a.cl", "keep=g", "serve", "launch=g") as process:
        pocl.clcc("clear", "--all")
        assert process.communicate("\n", 60)[0] == "8\n"


def test_an_entry_and_its_unpacked_code_stop_growing(world):
    """`./dev soak` makes it 1,000 runs, each with a new size."""
    world.write("a.cl", TWO_KERNELS)
    runs, limit = (1000, 4 << 20) if LONG else (8, 400 << 10)
    world.env["CLCACHE_MAX_SIZE"] = limit
    most = 0
    for size in range(1, runs + 1):
        assert world.run(HOST, "library=a.cl", f"launch=f,{size},{size}").stdout == "7\n"
        unpacked = sum(path.stat().st_size for path in (world.driver_cache / "pocl/clcache").rglob("*") if path.is_file())
        most = max(most, unpacked)
    print(f"{runs} runs: {len(shapes(world))} launch sizes, and at most {most >> 10} KiB unpacked under a limit of {limit >> 10} KiB")
    assert len(shapes(world)) == min(runs, 128) and most <= limit
