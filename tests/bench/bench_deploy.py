"""Bundles against the local cache, the cost of export and import, and warming from a remote."""

import shutil

import servers
from faults.clients import client
from harness import CLCC
from measure import ROUNDS, drivers, file_system, heading, medians, peak_mib, private_world, ratio, table, wall_ms
from sources import program

SHAPE = ("--local-size", "8,8")
FILES = 10
NODES = 20


def start_ms(world, **variables):
    world.empty_driver_cache()
    report = world.app("file", "k.cl", "--global", "8,8", "--local", "8,8", env=variables)
    assert report["results"][0]["outcome"] == "hit", report
    return report["first_ms"]


def starts(world):
    heading(f"Bundles: from a ready context to the first finished kernel, pocl, on {file_system(world.root)}")
    world.write("k.cl", program(3))
    world.clcc("build", "k.cl", *SHAPE)
    for entries in (10, 10000):
        client(world, "fill", 1, entries, "20K")
        world.clcc("export", "all.bundle")
        ways = {"cache": {}, "bundle": {"CLCACHE_DIR": "none", "CLCACHE_BUNDLES": "all.bundle"}}
        times = medians({name: lambda way=way: start_ms(world, **way) for name, way in ways.items()}, 5 * ROUNDS)
        what = f"{entries:,} entries: bundle {times['bundle']:.2f} ms over cache {times['cache']:.2f} ms"
        ratio(what, times["bundle"] / times["cache"], at_most=1.1)


def streams(world):
    heading("Bundles: export and import, with entries of 200 KiB")
    rows = []
    for entries in (250, 2500):
        client(world, "fill", 0, entries, "200K")
        row = [entries * 200 // 1024]
        for command in ("export", "import"):
            row.append(wall_ms(lambda: row.append(peak_mib(world, CLCC, command, "all.bundle"))))
            world.clcc("clear", "--all")
        rows.append(row)
    table(("MiB", "export, peak MiB", "export, ms", "import, peak MiB", "import, ms"), rows)


def fleet(world, server):
    heading(f"Remote: a new node's whole `clcc build` of {FILES} files of 3 kernels, pocl, nginx on loopback")
    for i in range(FILES):
        world.write(f"kernels/k{i}.cl", program(3).replace("+ 1;", f"+ {i};"))
    built = []

    def new_node(*options):
        shutil.rmtree(world.cache, ignore_errors=True)
        world.empty_driver_cache()
        return wall_ms(lambda: built.append(world.clcc("build", "kernels", *SHAPE, *options).stdout.count("built")))

    remote = ("--remote", server.url + "/open")
    times = {"the first node: compiles and uploads": new_node(*remote)}
    times |= medians({"compiles, with no remote": new_node}, 3)
    built.clear()
    times |= medians({"fetches": lambda: new_node(*remote)}, NODES)
    table(("node", "ms"), times.items())
    ratio("compiling over fetching", times["compiles, with no remote"] / times["fetches"], at_least=50)
    print(f"programs compiled by the {NODES} nodes after the first: {sum(built)} (target: 0)")


for driver in drivers("pocl"):
    with private_world(driver) as place:
        starts(place)
    with private_world(driver) as place:
        streams(place)
    with private_world(driver) as place, servers.nginx(place.root / "nginx") as nginx:
        fleet(place, nginx)
