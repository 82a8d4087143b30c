"""From a ready context to the first finished kernel, through each of our interfaces and each peer."""

import json
import os
import shutil
import statistics
import time

from harness import CLCC, EXTRAS, PROGRAMS
from measure import ROUNDS, drivers, file_system, heading, private_world, ratio, samples, table
from sources import installed, program

LAUNCH = ("--global", "8,8", "--local", "8,8")
STRICT = {"CLCACHE_MODE": "strict"}
POCLCC = {"pocl": "poclcc", "pocl7": EXTRAS / "pocl/bin/poclcc"}
SOURCE, PLAIN, WARM, FLOOR = "source", "driver's binary from a file", "driver's cache, warm", "machine code from a file"
HIT, MISS = "libclcache, a hit", "libclcache, the first run"
NO_SIZES = "libclcache, a hit with no local size given"

# The least that a hit must gain, for a driver and a program.
TARGETS = {
    ("pocl", "3 kernels"): {SOURCE: 100, PLAIN: 20, WARM: 2},
    ("nvidia", "40 heavy kernels"): {SOURCE: 1000, PLAIN: 100},
}


class Trial:
    """One program on one driver."""

    def __init__(self, world, driver, source, options):
        self.world, self.driver = world, driver
        self.options = f"--options={options}"
        self.warm = {name: world.root / "warm" / name for name in ("POCL_CACHE_DIR", "CUDA_CACHE_PATH")}
        world.write("k.cl", source)
        self.start("plain", "k.cl", "--save", "plain.bin", env=self.warm)
        world.clcc("build", "k.cl", self.options, "--local-size", "f=8,8", "-o", "complete.bin")
        world.clcc("export", "k.bundle")
        world.clcc("embed", "k.cl", self.options, "--local-size", "f=8,8", "-o", "k.c")
        world.run("cc", "-shared", "-fPIC", "k.c", "-o", "embedded.so")
        self.no_sizes = {"CLCACHE_DIR": world.root / "no-sizes"}
        world.clcc("build", "k.cl", self.options, env=self.no_sizes)
        if driver in POCLCC:
            world.run(POCLCC[driver], "-o", "poclcc.bin", *["-b", options] * bool(options), "k.cl")

    def start(self, *arguments, env=None, under=(), launch=LAUNCH):
        """A new process with an empty driver cache, unless `env` names another."""
        self.world.empty_driver_cache()
        shutil.rmtree(self.world.root / "empty", ignore_errors=True)
        os.sync()
        before = time.perf_counter()
        printed = self.world.run(*under, PROGRAMS / "app", *arguments, self.options, *launch, env=env).stdout
        result = {"process_ms": (time.perf_counter() - before) * 1000} | json.loads(printed)
        assert result["error"] == 0, result
        return result

    def measure(self, slow_rounds):
        empty = {"CLCACHE_DIR": self.world.root / "empty"}
        slow = {
            SOURCE: lambda: self.start("plain", "k.cl"),
            PLAIN: lambda: self.start("binary", "plain.bin"),
            "poclcc": lambda: self.start("binary", "poclcc.bin"),
            MISS: lambda: self.start("file", "k.cl", env=empty),
        }
        if self.driver not in POCLCC:
            del slow["poclcc"]
        quick = {
            WARM: lambda: self.start("plain", "k.cl", env=self.warm),
            FLOOR: lambda: self.start("binary", "complete.bin"),
            HIT: lambda: self.start("file", "k.cl", env=STRICT),
            NO_SIZES: lambda: self.start("file", "k.cl", env=STRICT | self.no_sizes),
            "bundle, a hit": lambda: self.start("file", "k.cl", env=STRICT | empty | {"CLCACHE_BUNDLES": "k.bundle"}),
            "embedded, a hit": lambda: self.start("file", "k.cl", env=STRICT | empty | {"LD_PRELOAD": "./embedded.so"}),
            "clcc run, a hit": lambda: self.start("plain", "k.cl", under=(CLCC, "run", "--quiet", "--")),
        }
        runs = samples(slow, slow_rounds) | samples(quick)
        assert len({str(run["values"]) for each in runs.values() for run in each}) == 1, "the results differ"
        fields = ("first_ms", "process_ms", "peak_mib")
        return {way: {field: statistics.median(run[field] for run in each) for field in fields} for way, each in runs.items()}

    def kernel_ratio(self):
        work = ("--global", "256,256", "--local", "8,8", "--repeats", "20")
        times = samples(
            {
                SOURCE: lambda: self.start("plain", "k.cl", env=self.warm, launch=work)["kernel_ms"],
                HIT: lambda: self.start("file", "k.cl", env=STRICT, launch=work)["kernel_ms"],
            }
        )
        return statistics.median(times[HIT]) / statistics.median(times[SOURCE])


def report(driver, results):
    for field, title in (("first_ms", "First result, ms"), ("process_ms", "Whole process, ms"), ("peak_mib", "Peak, MiB")):
        ways = next(iter(results.values()))
        table((title, *results), [(way, *(each[way][field] for each in results.values())) for way in ways])
    for name, ways in results.items():
        hit = ways[HIT]["first_ms"]
        for way, target in TARGETS.get((driver, name), {}).items():
            ratio(f"{name}: a hit is faster than {way}", ways[way]["first_ms"] / hit, at_least=target)
        ratio(f"{name}: a hit over the floor", hit / ways[FLOOR]["first_ms"], at_most=1.15)


def main():
    for driver in drivers("pocl", "pocl7", "intel", "nvidia"):
        programs = {"3 kernels": (program(3), "")}
        programs |= {"40 heavy kernels": (program(40, True), "")} if driver == "nvidia" else {"30 kernels": (program(30), "")}
        results = {}
        for name, (source, options) in (programs | installed()).items():
            with private_world(driver) as world:
                trial = Trial(world, driver, source, options)
                if not results:
                    heading(f"Start: {driver} on {world.json('devices')['devices'][0]['name']}, {file_system(world.root)}")
                    ratio("the cached kernel's time over that of the one from source", trial.kernel_ratio())
                results[name] = trial.measure(1 if "heavy" in name else min(3, ROUNDS))
        print()
        report(driver, results)


main()
