"""The tool on source trees: parallel builds, a tree that is all cached, the cost of keying, and `clcc check`.

CLCC_BENCH_PARTS=cached,one_file chooses among them."""

import os
import shutil
from pathlib import Path

from harness import CLCC, HASHCAT, PROGRAMS, kernel
from measure import ROUNDS, drivers, heading, medians, private_world, ratio, table, wall_ms
from sources import program, slow_to_compile


def parallel(world):
    heading("Workers: 24 files of 3 kernels, built for one local size, PoCL")
    for i in range(24):
        world.write(f"k/{i}.cl", program(3).replace("+ 1;", f"+ {i};"))

    def build(jobs):
        return lambda: wall_ms(lambda: world.clcc("build", "k", "--local-size=8,8", "--force", jobs))

    def with_poclcc():
        """Two at a time, and with the same variant but for the large grid's."""
        world.empty_driver_cache()
        env = {"POCL_BINARY_SPECIALIZE_WG": "8-8-1-goffs0-smallgrid"}
        return wall_ms(lambda: world.run("sh", "-c", "ls k/*.cl | xargs -P2 -n1 poclcc", env=env))

    times = medians({"-j1": build("-j1"), "-j2": build("-j2"), "poclcc, two at a time": with_poclcc}, 3)
    table(("Workers", "ms"), times.items())
    ratio("-j2 is faster than -j1", times["-j1"] / times["-j2"], at_least=1.7)


def one_file(world):
    cores = len(os.sched_getaffinity(0))
    darktable = Path("/usr/share/darktable/kernels")
    files = {"24 slow kernels": (world.write("slow.cl", slow_to_compile(24)), ())}
    if darktable.exists():
        largest = max(darktable.glob("*.cl"), key=lambda path: path.stat().st_size)
        files[f"darktable's {largest.name}"] = (largest, (f"-I{darktable}",))

    def timed(*command):
        return lambda: world.empty_driver_cache() or wall_ms(lambda: world.run(*command))

    for name, (path, options) in files.items():
        heading(f"One file, {name}: size-independent code for every kernel, PoCL")
        ways = {f"-j{jobs}": timed(CLCC, "build", path, *options, "--force", f"-j{jobs}") for jobs in sorted({1, 2, cores})}
        if shutil.which("poclcc"):
            ways["poclcc"] = timed("poclcc", "-o", "out.bin", *("-b", *options) * len(options), path)
        if not options:
            ways["clBuildProgram, and one launch of each"] = timed(PROGRAMS / "host", f"plain={path}", "all")
        times = medians(ways, min(3, ROUNDS))
        table(("Command", "ms"), times.items())
        ratio("-j2 is faster than -j1", times["-j1"] / times["-j2"], at_least=1.8)
        if cores > 2:
            ratio(f"-j{cores} is faster than -j1", times["-j1"] / times[f"-j{cores}"], at_least=cores / 2)
        if "poclcc" in times:
            ratio("the default is faster than poclcc", times["poclcc"] / times[f"-j{cores}"], at_least=1)


def cached(world):
    heading("1000 files that share a header, all cached, PoCL")
    world.write("k/n.h", "#define N 1\n")
    files = [world.write(f"k/{i}.cl", kernel(f"N + {i}", '#include "n.h"\n')) for i in range(1000)]
    world.clcc("build", "k")
    times = medians(
        {
            "clcc devices": lambda: wall_ms(lambda: world.clcc("devices")),
            "cat of the files": lambda: wall_ms(lambda: world.run("cat", *files)),
            "clcc build": lambda: wall_ms(lambda: world.clcc("build", "k")),
        }
    )
    table(("Command", "ms"), times.items())
    ratio("over devices plus reading", times["clcc build"] / (times["clcc devices"] + times["cat of the files"]), at_most=2)


def keying(world):
    heading("Keying: copies of hashcat's headers, each included 20 times")
    rows = []
    for copies in (0, 1, 10):
        includes = ""
        for copy in range(copies):
            folder = world.cwd / f"copy{copy}"
            if not folder.exists():
                shutil.copytree(HASHCAT, folder, ignore=shutil.ignore_patterns("m[0-9]*"))
            includes += "".join(f'#include "{path}"\n' for path in sorted(folder.glob("inc_*"))) * 20
        world.write("all.cl", includes + kernel())
        size = sum(path.stat().st_size for path in world.cwd.glob("copy*/inc_*")) / 2**20
        runs = [world.app("file", "all.cl", env={"CLCACHE_MODE": "strict"}) for _ in range(5)]
        assert "not in the cache" in runs[0]["message"], runs[0]
        rows.append((size, sorted(run["build_ms"] for run in runs)[2], runs[0]["peak_mib"]))
    table(("Source, MiB", "Key, ms", "Peak, MiB"), rows)
    for column, what in ((1, "time"), (2, "memory")):
        base, once, tenfold = (row[column] for row in rows)
        ratio(f"{what} for ten times the source", (tenfold - base) / (once - base))


def check(world):
    heading("One file of 3 kernels, PoCL")
    world.write("a.cl", program(3))

    def timed(*command):
        return lambda: world.empty_driver_cache() or wall_ms(lambda: world.run(*command))

    commands = {
        "clcc check": timed(CLCC, "check", "a.cl"),
        "clcc build": timed(CLCC, "build", "a.cl", "--force"),
        "poclcc": timed("poclcc", "a.cl"),
    }
    table(("Command", "ms"), medians(commands, 5).items())


for driver in drivers("pocl"):
    for part in (check, keying, cached, parallel, one_file):
        if part.__name__ not in os.environ.get("CLCC_BENCH_PARTS", part.__name__).split(","):
            continue
        with private_world(driver) as place:
            part(place)
