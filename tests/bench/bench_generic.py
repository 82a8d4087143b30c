"""How fast PoCL's size-independent code runs, beside its code for one local size, on real applications' kernels.

The times are OpenCL's own, from a launch's start to its end. POCL_WORK_GROUP_SPECIALIZATION=0 gives the code that a complete entry
runs for a local size that it does not know."""

import collections
import re
import statistics

from applications import empty_own_cache, sized_applications
from harness import PROGRAMS
from measure import drivers, heading, private_world, table

NAMES = ("OpenCV", "ffmpeg", "hashcat", "darktable")
KINDS = {"one local size": 1, "any size": 0}
LEAST_MICROSECONDS = 200  # Below this, waking the threads is most of a launch.


def kernel_times(world, application, kind):
    """The microseconds that each kernel took in one run."""
    empty_own_cache(world)
    env = {"OPENCL_LAYERS": PROGRAMS / "libtime_kernels.so", "POCL_WORK_GROUP_SPECIALIZATION": KINDS[kind]}
    times = collections.Counter()
    for name, nanoseconds in re.findall(r"kernel (\w+) ran (\d+)", application.run(world, env=env).stderr):
        times[name] += int(nanoseconds) / 1000
    return times


def compare(world, name, application, rounds=3):
    """The first round compiles. Each kernel's least time counts."""
    runs = [{kind: kernel_times(world, application, kind) for kind in KINDS} for _ in range(rounds)]
    for kernel in runs[0]["any size"]:
        sized, generic = (min(run[kind][kernel] for run in runs) for kind in KINDS)
        if sized >= LEAST_MICROSECONDS:
            yield name, kernel, sized, generic, generic / sized


def report(rows):
    table(("Application", "Kernel", *(f"For {kind}, us" for kind in KINDS), "Ratio"), rows)
    ratios = [row[-1] for row in rows]
    worst = max(rows, key=lambda row: row[-1])
    print(f"{len(rows)} kernels: geometric mean {statistics.geometric_mean(ratios):.2f}x, best {min(ratios):.2f}x,", end=" ")
    print(f"worst {worst[-1]:.2f}x ({worst[0]}'s {worst[1]})")


def applications():
    chosen = {name: each for name, each in sized_applications(1920).items() if name in NAMES and each.is_installed()}
    if "OpenCV" in chosen:
        chosen["OpenCV"].command.append("with more operations")
    return chosen


if __name__ == "__main__":
    for driver in drivers("pocl", "pocl7"):
        heading(f"{driver}: the time of size-independent code over that of code for the local size")
        found = []
        for each, program in applications().items():
            with private_world(driver) as place:
                found += compare(place, each, program)
        report(found)
