"""Whole runs of real applications with and without clcc run, and what the layer adds to a launch.

CLCC_BENCH_APPS=CLBlast,launches chooses among them. `./dev apps` installs the applications."""

import os
import shutil
import statistics

from applications import APPLICATIONS, empty_own_cache
from harness import CLCC, PROGRAMS
from measure import drivers, heading, private_world, ratio, samples, table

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
        return times | {"miss": miss.seconds, "wait": miss.wait_seconds, "hit": whole(under_clcc=True, keep=["ours"])}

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
        ratio("miss / cold", times["miss"] / times["cold"], at_most=1.05 if on_pocl else None)


def launches(driver):
    heading(f"Small launches on {driver} under clcc run, against calls straight into the driver")
    with private_world(driver) as world:
        for style in ("wait", "queue"):
            output = world.run(CLCC, "run", PROGRAMS / "launch_loop", style).stdout
            pairs = [[float(word) for word in line.split()] for line in output.splitlines()]
            layered, direct = (statistics.median(column) for column in zip(*pairs))
            what = "each launch awaited" if style == "wait" else "50 launches queued at a time"
            print(f"{what}: {layered:.0f} ns against {direct:.0f} ns, {100 * (layered / direct - 1):+.2f}%")
            ratio("layer / direct", layered / direct, at_most=1.01)


for each in drivers("pocl", "nvidia"):
    applications(each)
    if "launches" in CHOSEN:
        launches(each)
