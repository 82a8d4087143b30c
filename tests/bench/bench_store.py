"""The store alone: a first lookup by the size of the cache, memory, and hits on several cores."""

import os
import signal

from faults.clients import CLIENT, client, finish, kill, start_client
from measure import ROUNDS, file_system, heading, medians, peak_mib, private_world, ratio, table, wall_ms

SIZES = (100, 100000)
HITS = 20000
WRITES = 100


def first_lookup_us(world, path):
    return int(client(world, "time", 77, path=path).stdout) / 1000


def by_size(world):
    heading(f"Store: open and first lookup of a 4 kB entry in a new process, on {file_system(world.root)}")
    for size in SIZES:
        client(world, "fill", 0, size, 4000, path=f"cache{size}")
    times = medians({size: lambda size=size: first_lookup_us(world, f"cache{size}") for size in SIZES}, 15 * ROUNDS)
    memory = {size: peak_mib(world, CLIENT, f"cache{size}", "1G", "time", 77) for size in SIZES}
    table(("entries", "µs", "peak MiB"), [(size, times[size], memory[size]) for size in SIZES])
    ratio("100,000 entries over 100", times[SIZES[1]] / times[SIZES[0]], at_most=2)

    heading("Store: writing an entry of 50 kB, with its sync")

    def write_ms(size):
        return wall_ms(lambda: client(world, "put", size, size + WRITES, 50000, path=f"cache{size}")) / WRITES

    table(("entries", "ms"), medians({size: lambda size=size: write_ms(size) for size in SIZES}, 3).items())


def hits_per_second(world, processes, threads):
    took = wall_ms(lambda: finish([start_client(world, "hits", 100, HITS, threads) for _ in range(processes)]))
    return processes * threads * HITS / took * 1000


def by_cores(world):
    cores = min(len(os.sched_getaffinity(0)), 16)
    heading(f"Store: hits on 100 entries of 50 kB, with {cores} cores")
    client(world, "fill", 0, 100, 50000)
    ways = {"1 thread": (1, 1), f"{cores} processes": (cores, 1), f"{cores} threads": (1, cores)}
    rates = medians({name: lambda way=way: hits_per_second(world, *way) for name, way in ways.items()}, 5)
    table(("readers", "hits a second"), rates.items())
    for name in list(ways)[1:]:
        ratio(f"{name} over 1", rates[name] / rates["1 thread"], at_least=0.9 * cores)


def beside_others(world):
    def beside(*action, stop=False):
        other = start_client(world, *action)
        try:
            other.stdout.readline()
            if stop:
                other.send_signal(signal.SIGSTOP)
            return first_lookup_us(world, world.cache)
        finally:
            kill([other])

    heading("Store: a first hit beside another process")
    trials = {
        "none": lambda: first_lookup_us(world, world.cache),
        "compiling": lambda: beside("share", 500, 501, 100000, 1),
        "storing": lambda: beside("churn", 200, 300, "50K", "50K", 1),
        "stopped while storing": lambda: beside("churn", 200, 300, "50K", "50K", 1, stop=True),
    }
    table(("the other process", "µs"), medians(trials, 5 * ROUNDS).items())


with private_world() as place:
    by_size(place)
    by_cores(place)
    beside_others(place)
