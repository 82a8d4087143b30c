"""This build and release 1.0.0, for tests that run the one beside the other."""

import dataclasses
import fcntl
import functools
import os
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, CLCC, LAYER, PROGRAMS, SOURCE

FIRST_COMMIT = "8df77c5"


@dataclasses.dataclass
class Release:
    clcc: Path
    layer: Path
    steps: Path  # tests/apps/programs/steps.c, with this release's library


CURRENT = Release(CLCC, LAYER, PROGRAMS / "steps")


def _run(*command, **options):
    done = subprocess.run(command, capture_output=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@functools.cache
def first_release():
    """Builds release 1.0.0 from the repository's history, once for each build folder."""
    folder = BUILD / "release-1.0.0"
    built = folder / "build"
    folder.mkdir(exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "done").exists():
            archive = subprocess.run(["git", "-C", SOURCE, "archive", FIRST_COMMIT], capture_output=True, check=False)
            if archive.returncode != 0:
                pytest.skip(f"release 1.0.0 is built from commit {FIRST_COMMIT}, which this checkout's history lacks")
            _run("tar", "-x", "-C", folder, input=archive.stdout)
            # Without optimization or debug info, which is quickest.
            _run("cmake", "-S", folder, "-B", built, "-G", "Ninja", "-DCMAKE_BUILD_TYPE=None")
            _run("cmake", "--build", built)
            (folder / "done").touch()
        libraries = next(built.rglob("libclcache_layer.so")).parent
        steps, source = folder / "steps", SOURCE / "tests/apps/programs/steps.c"
        if not steps.exists() or steps.stat().st_mtime < source.stat().st_mtime:
            flags = ["-w", "-D_GNU_SOURCE", f"-I{folder}/libclcache/include", f"-L{libraries}", f"-Wl,-rpath,{libraries}"]
            _run("cc", source, "-o", steps, *flags, "-lclcache", "-lOpenCL")
    return Release(built / "bin/clcc", libraries / "libclcache_layer.so", steps)


def chosen_release():
    """CLCC_RELEASE=1.0.0 shows which of the comparisons with a plain build that release fails."""
    return first_release() if os.environ.get("CLCC_RELEASE") == "1.0.0" else CURRENT
