"""From a ready context to the first finished kernel, through the library and by each other way to get there."""

import shutil
import statistics
import time

from measure import ROUNDS, drivers, file_system, heading, private_world, ratio, samples, table
from sources import program

LAUNCH = ("--global", "8,8", "--local", "8,8")

# Driver, kernels, heavy, and the least that a hit must gain over: source, a plain binary, a warm driver cache.
CASES = [
    ("pocl", 3, False, (100, 20, 2)),
    ("pocl", 30, False, (None, None, None)),
    ("pocl7", 3, False, (None, None, None)),
    ("pocl7", 30, False, (None, None, None)),
    ("intel", 3, False, (None, None, None)),
    ("intel", 30, False, (None, None, None)),
    ("nvidia", 3, False, (None, None, None)),
    ("nvidia", 40, True, (1000, 100, None)),
]


def start(world, *arguments, warm=None, env=None):
    """One new process, whose driver cache is empty or else a copy of `warm`."""
    world.empty_driver_cache()
    if warm:
        shutil.copytree(warm, world.driver_cache)
    before = time.perf_counter()
    result = world.app(*arguments, env=env)
    assert result["error"] == 0, result
    return result | {"process_ms": (time.perf_counter() - before) * 1000}


def miss(world):
    shutil.rmtree(world.root / "empty", ignore_errors=True)
    return start(world, "file", "k.cl", *LAUNCH, env={"CLCACHE_DIR": world.root / "empty"})


def compare(world, heavy, targets):
    warm = world.root / "warm"
    start(world, "plain", "k.cl", "--save", "plain.bin", *LAUNCH)
    world.driver_cache.mkdir(exist_ok=True)
    world.driver_cache.rename(warm)
    world.clcc("build", "k.cl", "--local-size", "8,8", "-o", "finished.bin")
    strict = {"CLCACHE_MODE": "strict"}
    slow = {
        "source": lambda: start(world, "plain", "k.cl", *LAUNCH),
        "plain binary cache": lambda: start(world, "binary", "plain.bin", *LAUNCH),
    } | ({} if heavy else {"libclcache, a miss": lambda: miss(world)})
    quick = {
        "source, driver cache warm": lambda: start(world, "plain", "k.cl", *LAUNCH, warm=warm),
        "finished binary from a file": lambda: start(world, "binary", "finished.bin", *LAUNCH),
        "libclcache, a hit": lambda: start(world, "file", "k.cl", *LAUNCH, env=strict),
    }
    runs = samples(slow, 1 if heavy else max(3, ROUNDS // 2)) | samples(quick)
    assert len({str(run["values"]) for each in runs.values() for run in each}) == 1, "the results differ"

    fields = ("first_ms", "context_ms", "process_ms", "peak_mib")
    median = {way: [statistics.median(run[field] for run in each) for field in fields] for way, each in runs.items()}
    columns = ("Way", "First result, ms", "Context, ms", "Whole process, ms", "Peak, MiB")
    table(columns, [(way, *values) for way, values in median.items()])
    hit = median["libclcache, a hit"][0]
    for way, target in zip(("source", "plain binary cache", "source, driver cache warm"), targets):
        ratio(f"a hit is faster than {way}", median[way][0] / hit, at_least=target)
    ratio("a hit over the floor, the finished binary", hit / median["finished binary from a file"][0], at_most=1.15)

    work = ("--global", "256,256", "--local", "8,8", "--repeats", "20")
    kernel = samples(
        {
            "source": lambda: start(world, "plain", "k.cl", *work, warm=warm)["kernel_ms"],
            "hit": lambda: start(world, "file", "k.cl", *work, env=strict)["kernel_ms"],
        },
        3,
    )
    ratio("the cached kernel's time over the source's", min(kernel["hit"]) / min(kernel["source"]))


def main():
    available = drivers("pocl", "pocl7", "intel", "nvidia")
    for name, kernels, heavy, targets in CASES:
        if name in available:
            with private_world(name) as world:
                device = world.json("devices")["devices"][0]["name"]
                heading(f"Start: {kernels} kernels, {name} on {device}, {file_system(world.root)}")
                world.write("k.cl", program(kernels, heavy))
                compare(world, heavy, targets)


main()
