"""What the benchmarks share: private worlds, alternating runs, and tables of ratios beside their targets."""

import contextlib
import os
import shutil
import statistics
import subprocess
import tempfile
import time

from harness import DRIVERS, World

# CLCC_BENCH_DRIVERS=pocl,nvidia limits the drivers, and CLCC_BENCH_ROUNDS sets how often each thing runs.
ROUNDS = int(os.environ.get("CLCC_BENCH_ROUNDS", "7"))


def drivers(*wanted):
    """Those of the wanted drivers that are installed and chosen."""
    chosen = os.environ.get("CLCC_BENCH_DRIVERS", ",".join(wanted)).split(",")
    for name in wanted:
        if name in chosen and not DRIVERS[name]:
            print(f"skipped: the {name} driver is not installed")
    return [name for name in wanted if name in chosen and DRIVERS[name]]


@contextlib.contextmanager
def private_world(*names):
    """A world under $TMPDIR that writes no log of lookups."""
    root = tempfile.mkdtemp(prefix="clcc-bench-")
    try:
        world = World(root, *names)
        del world.env["CLCACHE_LOG"]
        yield world
    finally:
        shutil.rmtree(root, ignore_errors=True)


def file_system(path):
    return subprocess.check_output(["df", "--output=fstype", path], text=True).split()[-1]


def wall_ms(action):
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def samples(trials, rounds=ROUNDS):
    """Runs each of {name: function} in turn, so that drift hits all alike, and returns {name: results}."""
    results = {name: [] for name in trials}
    for _ in range(rounds):
        for name, trial in trials.items():
            results[name].append(trial())
    return results


def medians(trials, rounds=ROUNDS):
    return {name: statistics.median(values) for name, values in samples(trials, rounds).items()}


def heading(text):
    print(f"\n## {text}\n", flush=True)


def table(columns, rows):
    """Prints Markdown."""
    for row in (columns, ["---"] * len(columns), *rows):
        print("| " + " | ".join(number(cell) for cell in row) + " |")
    print(flush=True)


def number(value):
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def ratio(what, value, at_least=None, at_most=None):
    line = f"{what}: {number(float(value))}x"
    if at_least is not None:
        line += f" (target: at least {at_least}x, {'met' if value >= at_least else 'MISSED'})"
    if at_most is not None:
        line += f" (target: at most {at_most}x, {'met' if value <= at_most else 'MISSED'})"
    print(line, flush=True)


def peak_mib(world, *command):
    """The most memory that a command had resident, mapped files included."""
    return int(world.run("time", "-f", "%M", *command).stderr.split()[-1]) / 1024
