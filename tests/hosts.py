"""Runs tests/apps/programs/host.c in each of the three ways in which an application gets the cache."""

import subprocess
from pathlib import Path

from harness import CLCC, EXTRAS, LAYER, PROGRAMS

HOST = PROGRAMS / "host"
WAYS = ("library", "layer", "run")
STRICT = {"CLCACHE_MODE": "strict"}
FAILED = 7

TWO_KERNELS = "kernel void f(global int *o) { o[0] = 7; }\nkernel void g(global int *o) { o[0] = 8; }\n"


def slow_kernel(name, rounds):
    """A kernel that the front end passes quickly, and whose machine code takes long: about 10 ms for each round."""
    lines = "".join(f"x = sin(x + {i}.f) * exp(x); barrier(CLK_GLOBAL_MEM_FENCE);\n" for i in range(rounds))
    return f"kernel void {name}(global int *o) {{ float x = o[1];\n{lines} o[1] = x; o[0] = 9; }}\n"


class Host:
    """Runs the application in one of WAYS. Its step "build=FILE" becomes the step that builds in that way."""

    def __init__(self, world, way, program=HOST):
        self.world, self.way, self.program = world, way, program

    def command(self, *steps):
        verb = "library=" if self.way == "library" else "plain="
        before = {"run": (CLCC, "run", "--"), "layer": ("env", f"OPENCL_LAYERS={LAYER}")}.get(self.way, ())
        return (*before, self.program, *(step.replace("build=", verb) for step in steps))

    def run(self, *steps, before=(), **options):
        """Runs it with an empty driver cache, as on a fresh machine."""
        self.world.empty_driver_cache()
        return self.world.run(*before, *self.command(*steps), **options)

    def values(self, *steps, **options):
        return [int(line) for line in self.run(*steps, **options).stdout.split()]

    def started(self, *steps, **options):
        """What the application started: "worker" for each worker, and "linker" for each kernel that PoCL compiled."""
        self.world.empty_driver_cache()
        return helpers_among(self.world.started(*self.command(*steps), **options))

    def serving(self, *steps, **options):
        """Starts it, and returns once it has reached the step "serve"."""
        self.world.empty_driver_cache()
        process = self.world.start(*self.command(*steps), stdin=subprocess.PIPE, **options)
        for line in process.stdout:
            if line == "serving\n":
                return process
        raise AssertionError(process.stderr.read())


def helpers_among(programs):
    kinds = ("worker" if name == "clcache-worker" else "linker" if is_linker(name) else None for name in programs)
    return [kind for kind in kinds if kind]


def is_linker(name):
    return name.split("-")[-1].split(".")[0] in ("ld", "lld")


def hide_linkers():
    """A script for a mount namespace, after which no linker can run."""
    found = (path for folder in (Path("/usr/bin"), EXTRAS / "pocl/bin") for path in folder.glob("*ld*"))
    linkers = {path.resolve() for path in found if is_linker(path.name) and path.suffix != ".so"}
    return "\n".join(f"mount --bind /dev/null {path}" for path in linkers)


def shapes(world):
    """The "shapes" field of the cache's one entry: the launch sizes that it has code for, and those that it has marked."""
    entries = world.json("list")["entries"]
    return sorted(entries[0]["shapes"]) if entries else []
