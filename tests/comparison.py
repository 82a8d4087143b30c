"""Builds programs plainly, under the layer and through the library, each in a process of its own, and compares."""

import dataclasses
import re
from pathlib import Path

from releases import chosen_release

# The variable that adds to a driver's build options.
OPTIONS_VARIABLE = {
    "pocl": "POCL_EXTRA_BUILD_FLAGS",
    "pocl7": "POCL_EXTRA_BUILD_FLAGS",
    "intel": "OPENCL_PROGRAM_COMPILE_OPTIONS",
    "oclgrind": "OCLGRIND_BUILD_OPTIONS",
}

# The layer's reasons for leaving the search to the driver. There the library follows its own documented order.
OWN_SEARCH = re.compile(
    "drivers differ on (whether|where #include_next)|not every driver finds|may have its own|(may|does) not look"
    "|skips an -I|removes the quotes"
)


@dataclasses.dataclass
class Case:
    """One build. Paths are relative to its folder, which is the working directory."""

    folder: Path
    options: str = "-w"
    headers: list = dataclasses.field(default_factory=list)  # of (name, path)
    from_file: bool = False  # the library reads the source itself, and a plain build includes it
    source: str = "main.cl"
    before: list = dataclasses.field(default_factory=list)  # more steps

    def steps(self, way):
        last = f"{'plain' if way != 'library' else 'file' if self.from_file else 'string'}={self.source}"
        if self.from_file and way != "library":
            (self.folder / "includer.cl").write_text(f'#include "{self.folder / self.source}"\n')
            last = "plain=includer.cl"
        headers = [f"header={name}={path}" for name, path in self.headers]
        return [f"cd={self.folder}", *self.before, f"options={self.options}", *headers, last]


@dataclasses.dataclass
class Result:
    error: int
    value: int
    callbacks: int
    lookups: list = dataclasses.field(default_factory=list, compare=False)

    @property
    def outcome(self):
        """Of its first lookup. A link after it has one too."""
        return self.lookups[0].split()[0] if self.lookups else None


def take_steps(world, way, *steps, env=None, release=None, status=0):
    """Runs steps.c, under the layer if that is the way. Returns a result for each build that ended."""
    release = release or chosen_release()
    # Rusticl's own cache does not look at headers.
    env = {"MESA_SHADER_CACHE_DISABLE": "true", "OPENCL_LAYERS": release.layer if way == "layer" else None} | (env or {})
    world.empty_driver_cache()
    done = world.run(release.steps, *steps, env=env, status=status, timeout=300)
    return [Result(*map(int, line.split())) for line in done.stdout.splitlines()]


def build_all(world, way, cases, first=(), **options):
    """The results of the cases, in one process. Each has its own lines of the log."""
    log = world.root / "lookups"
    log.write_text("")
    steps = list(first)
    for case in cases:
        steps += [*case.steps(way), f"shell=echo >>{log}"]
    results = take_steps(world, way, *steps, **options)
    index = 0
    for line in world.lookups():
        if not line:
            index += 1
        elif index < len(results) and not line.startswith("compile"):
            results[index].lookups.append(line)
    return results


def build_plainly(world, cases, **options):
    """The cases that a plain build survives, and their results. Some drivers crash on an option that they reject."""
    cases = list(cases)
    while len(results := build_all(world, "plain", cases, status=None, **options)) < len(cases):
        del cases[len(results)]
    assert cases, "every plain build crashed"
    return cases, results


def differences(world, cases, ways=("layer", "library", "layer"), **options):
    """Builds the cases plainly and then in each of the ways, with one cache.

    Returns a line for each result that is not the plain one, and for each case the results by their way's position.
    """
    cases, expected = build_plainly(world, cases, **options)
    runs = [build_all(world, way, cases, **options) for way in ways]
    found = []
    for case, plain, *results in zip(cases, expected, *runs):
        own_search = any(OWN_SEARCH.search(line) for result in results for line in result.lookups)
        for way, result in zip(ways, results):
            if way == "layer":
                same = result == plain
            else:
                same = own_search or (bool(result.error), result.value) == (bool(plain.error), plain.value)
                # A program that it builds at the first try costs the application no failed call.
                same &= result.outcome == "bypass" or result.error != 0 or result.callbacks == 0
            if not same:
                found.append(f"{way}: {case}: {result}, but plainly {plain}")
    return found, {case.folder: results for case, *results in zip(cases, *runs)}
