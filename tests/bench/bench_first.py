"""What the cache costs an application that misses, and how soon its code is safe, in each way to get the cache."""

import shutil
import signal
import time

from hosts import HOST, WAYS, Host, shapes
from measure import ROUNDS, drivers, heading, medians, private_world, ratio, table, wall_ms
from sources import slow_to_compile

STEPS = ("build=k.cl", "launch=f,256,64")


def afresh(world, action):
    def trial():
        shutil.rmtree(world.cache, ignore_errors=True)
        world.empty_driver_cache()
        return wall_ms(action)

    return trial


def whole_commands(world, driver, rounds):
    first = {"plain": afresh(world, lambda: world.run(HOST, "plain=k.cl", STEPS[1]))}
    first |= {way: afresh(world, lambda way=way: world.run(*Host(world, way).command(*STEPS))) for way in WAYS}
    first = medians(first, rounds)
    second = medians({way: lambda way=way: wall_ms(lambda: Host(world, way).run(*STEPS)) for way in WAYS})
    table(("Whole command, ms", "First run", "Second run"), [(way, first[way], second.get(way, "")) for way in first])
    allowance = 500 if driver == "nvidia" else 0
    for way in WAYS:
        ratio(f"{way}: the first run, less {allowance} ms, over a plain one", (first[way] - allowance) / first["plain"], at_most=1.15)


def service(world, way, is_partial):
    """The ms from a launch until its code is stored, and from SIGTERM until no process is left."""
    shutil.rmtree(world.cache, ignore_errors=True)
    with Host(world, way).serving(*STEPS, "serve") as process:
        start = time.perf_counter()
        while is_partial and not shapes(world):
            time.sleep(0.02)
        stored = time.perf_counter()
        process.send_signal(signal.SIGTERM)
        process.wait()
        while world.workers():
            time.sleep(0.002)
        return way, (stored - start) * 1000, (time.perf_counter() - stored) * 1000


for driver in drivers("pocl", "pocl7", "nvidia"):
    for count in (0, 8 if driver == "nvidia" else 5):
        heading(f"{driver}: one kernel is launched, beside {count} slow ones")
        with private_world(driver) as place:
            place.write("k.cl", slow_to_compile(count))
            whole_commands(place, driver, 1 if driver == "nvidia" and count else min(5, ROUNDS))
            if count == 0:
                rows = [service(place, way, driver != "nvidia") for way in WAYS]
                table(("A service, ms", "From a launch to its code in the cache", "From SIGTERM to no process"), rows)
