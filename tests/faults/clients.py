"""Clients of a cache for the fault suite: the bare store, and whole applications."""

import os
import shutil
import subprocess

import pytest
from harness import CLCC, LONG, PROGRAMS

CLIENT = PROGRAMS / "store_client"
KERNEL = "kernel void f(global int *out) { out[0] = %d; }\n"


def scaled(quick, long):
    """Chooses between a number for `./dev test` and one for `./dev soak`."""
    return long if LONG else quick


def client(world, *action, max_size="1G", path=None, **options):
    return world.run(CLIENT, path or world.cache, max_size, *action, **options)


def start_client(world, *action, max_size="1G", before=(), **options):
    return world.start(*before, CLIENT, world.cache, max_size, *action, **options)


def versions(world, first, last, **options):
    """Returns the version of each item in the range, or -1 for a miss."""
    return [int(word) for word in client(world, "get", first, last, **options).stdout.split()]


def finish(processes, timeout=600):
    """Waits for them all to succeed, and returns their outputs."""
    try:
        outputs = [process.communicate(timeout=timeout) for process in processes]
    finally:
        kill(processes)
    for process, (_, err) in zip(processes, outputs):
        assert process.returncode == 0, err
    return [out for out, _ in outputs]


def kill(processes):
    for process in processes:
        process.kill()
        process.wait()


def namespaces(*flags):
    """Returns a command prefix that runs the command in new namespaces. Skips the test where that is not allowed."""
    words = ["unshare", *flags] + ([] if os.geteuid() == 0 else ["--map-root-user"])
    if subprocess.run([*words, "true"], capture_output=True, check=False).returncode != 0:
        pytest.skip("namespaces are not allowed here")
    return words


def after(script):
    """Returns a command prefix that first runs a shell script, in a new mount namespace that the command shares."""
    return [*namespaces("--mount"), "sh", "-ec", script + '\n"$@"', "sh"]


class User:
    """Runs the programs as somebody else, from copies that it may read."""

    def __init__(self, world, number, group=None):
        if os.geteuid() != 0:
            pytest.skip("only root can act as other users")
        self.world = world
        self.words = ["setpriv", f"--reuid={number}", f"--regid={number}"]
        self.words.append(f"--groups={group}" if group else "--clear-groups")
        self.home = world.root / f"home{number}"
        self.home.mkdir()
        os.chown(self.home, number, number)
        world.root.chmod(0o755)
        for program in (CLCC, CLIENT, PROGRAMS / "app", PROGRAMS / "clcache-worker"):
            shutil.copy(program, world.root)
        self.env = {"HOME": self.home, "TMPDIR": self.home, "POCL_CACHE_DIR": self.home / "pocl", "CLCACHE_LOG": None}
        # The file of suppressions lies in the checkout, which this user may be unable to read.
        self.env["LSAN_OPTIONS"] = "detect_leaks=0"

    def run(self, program, *arguments, env=None, **options):
        return self.world.run(*self.words, self.world.root / program, *arguments, env=self.env | (env or {}), **options)
