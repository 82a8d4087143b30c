"""How the time of `clcc explain` and of manifests grows with the job, on Oclgrind, which compiles fastest."""

import json

from harness import kernel
from measure import drivers, heading, medians, private_world, ratio, table, wall_ms

VARIANTS = (1_600, 16_000)
KEYS = (10_000, 100_000)
KEY_FORMS = {"paths": "k{}.cl", "patterns": "k{}.c?", "patterns that start with a star": "*k{}.cl"}


def fill_cache(world, count):
    """Builds a file in many variants, in a cache of its own."""
    world.write(f"v{count}/n.h", "#define M 1\n")
    world.write(f"v{count}/a.cl", kernel("N + M", '#include "n.h"\n'))
    world.write(f"v{count}/clcc.json", json.dumps({"variants": {str(i): [f"N={i}"] for i in range(count)}}))
    world.clcc("build", f"v{count}", "--quiet", "--cache", f"cache{count}", timeout=3600)


def timed(world, last_line, *words):
    def trial():
        assert world.clcc(*words).stderr.splitlines()[-1].startswith(last_line)

    return lambda: wall_ms(trial)


def report(sizes, cases):
    """`cases` has, for each name, a function from a size to a trial."""
    times = {name: medians({size: trial(size) for size in sizes}, 3) for name, trial in cases.items()}
    table(("Case", *(f"{size:,}, ms" for size in sizes)), [(name, *each.values()) for name, each in times.items()])
    for name, each in times.items():
        ratio(f"{name}: time for ten times the job", each[sizes[1]] / each[sizes[0]], at_most=12)


def explain(world):
    heading("clcc explain of one file's variants, with as many entries in the cache")

    def case(outcomes, *options):
        return lambda count: timed(world, outcomes.format(count), "explain", f"v{count}", "--cache", f"cache{count}", *options)

    report(VARIANTS, {"all hit": case("hit {}"), "all miss by an option": case("hit 0, miss {}", "-DNEW")})


def write_files(world, count):
    for i in range(count):
        world.write(f"m{count}/k{i}.cl", kernel(i))


def manifests(world):
    heading("clcc explain of a folder whose manifest has a key for each file")

    def case(form):
        def trial(count):
            files = {form.format(i): {"options": f"-DN={i}"} for i in range(count)}
            world.write(f"m{count}/clcc.json", json.dumps({"files": files}))
            return timed(world, f"hit 0, miss {count}", "explain", f"m{count}")

        return trial

    report(KEYS, {name: case(form) for name, form in KEY_FORMS.items()})


if __name__ == "__main__":
    for driver in drivers("oclgrind"):
        with private_world(driver) as place:
            for size in VARIANTS:
                fill_cache(place, size)
            explain(place)
            for size in KEYS:
                write_files(place, size)
            manifests(place)
