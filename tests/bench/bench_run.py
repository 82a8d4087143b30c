"""Whole runs of real applications with and without clcc run, and what the layer adds to a launch.

CLCC_BENCH_APPS=CLBlast,launches chooses among them. `./dev apps` installs the applications."""

import os
import shutil
import statistics

from applications import APPLICATIONS, empty_own_cache
from harness import CLCC, PROGRAMS
from measure import drivers, heading, medians, private_world, ratio, samples, table

TARGETS = {"CLBlast": 25, "PyOpenCL": 15, "hashcat": 7, "darktable": 35}
CHOSEN = os.environ.get("CLCC_BENCH_APPS", ",".join([*APPLICATIONS, "launches"])).split(",")
ROUNDS = int(os.environ.get("CLCC_BENCH_ROUNDS", "3"))  # A cold run can take a minute.


def measure(world, application):
    """The median seconds of each way to start."""

    def start(under_clcc=False, keep=()):
        if "driver" not in keep:
            world.empty_driver_cache()
        if "own" not in keep:
            empty_own_cache(world)
        if "ours" not in keep:
            shutil.rmtree(world.cache, ignore_errors=True)
        return application.run(world, under_clcc)

    def whole(**options):
        runs = []
        while len(runs) < 5 and sum(run.seconds for run in runs) < 3:
            runs.append(start(**options))
        return statistics.median(run.seconds + run.wait_seconds for run in runs)

    def one_round():
        # Each way starts from what the one before it left behind.
        times = {"cold": start().seconds, "driver's cache": whole(keep=["driver"])}
        times["own cache"] = whole(keep=["own"]) if application.own_cache else None
        miss = start(under_clcc=True)
        return times | {"first run": miss.seconds + miss.wait_seconds, "hit": whole(under_clcc=True, keep=["ours"])}

    rounds = samples({"all": one_round}, ROUNDS)["all"]
    return {way: first and statistics.median(each[way] for each in rounds) for way, first in rounds[0].items()}


def applications(driver):
    for name, application in APPLICATIONS.items():
        if name not in CHOSEN:
            continue
        if not application.is_installed():
            print(f"skipped: {name} is not installed")
            continue
        with private_world(driver) as world:
            times = measure(world, application)
        heading(f"{name} on {driver}: the whole process in ms, median of {ROUNDS} rounds")
        table(times, [["-" if value is None else value * 1000 for value in times.values()]])
        on_pocl = driver == "pocl"
        ratio("cold / hit", times["cold"] / times["hit"], at_least=TARGETS.get(name) if on_pocl else None)
        ratio("first run / cold", times["first run"] / times["cold"], at_most=1.15 if on_pocl else None)


def launches(driver):
    def against_direct(*command):
        """The time of a launch through the loader, over that of one straight into the driver in the same process."""
        pairs = [[float(word) for word in line.split()] for line in world.run(*command).stdout.splitlines()]
        return statistics.median(loader / direct for loader, direct in pairs)

    heading(f"Small launches on {driver}: what the way through the loader adds, median of processes")
    with private_world(driver) as world:
        for style, what, rounds in (("wait", "each launch awaited", 3), ("queue", "50 queued at a time", 15)):
            loop = (PROGRAMS / "launch_loop", style)
            trials = {"loader": lambda: against_direct(*loop), "layer": lambda: against_direct(CLCC, "run", *loop)}
            cost = medians(trials, rounds)
            print(f"{what}: {cost['loader'] - 1:+.2%} without the layer, {cost['layer'] - 1:+.2%} under clcc run")
            ratio("with / without the layer", cost["layer"] / cost["loader"], at_most=1.01)


for each in drivers("pocl", "nvidia"):
    applications(each)
    if "launches" in CHOSEN:
        launches(each)
