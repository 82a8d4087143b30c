"""Runs the shell blocks of docs/deployment.md, each on a new node."""

import json
import re
import shutil
from pathlib import Path

import pytest
import servers
from faults.clients import KERNEL
from harness import CLCC, PROGRAMS, SOURCE

SECTIONS = re.split(r"^##+ ", (SOURCE / "docs/deployment.md").read_text(), flags=re.M)
RECIPES = {text.splitlines()[0]: re.findall(r"```sh\n(.*?)```", text, re.S) for text in SECTIONS if "```sh" in text}


@pytest.fixture(autouse=True)
def application(world):
    """It knows nothing of the cache, and builds the file by the plain calls."""
    world.write("kernels/blur.cl", KERNEL % 7)
    app = world.write("app", f"#!/bin/sh\nexec {PROGRAMS}/app plain kernels/blur.cl --global 64 --local 64 >result\n")
    app.chmod(0o755)
    world.env["PATH"] = f"{CLCC.parent}:{world.env['PATH']}"


def run(world, script, **variables):
    """Returns the outcomes of its lookups."""
    for folder in (world.cache, *(world.root / "tmp").iterdir()):
        shutil.rmtree(folder, ignore_errors=True)
    world.empty_driver_cache()
    (world.cwd / "result").unlink(missing_ok=True)
    world.run("sh", "-ec", script, env=variables)
    if "./app" in script:
        assert json.loads((world.cwd / "result").read_text())["values"][0][0] == 7
    return world.outcomes()


def test_every_recipe_has_a_test():
    assert [len(blocks) for blocks in RECIPES.values()] == [2, 2, 2, 2, 1]


def test_a_container_image(world):
    if " avx2 " not in Path("/proc/cpuinfo").read_text():
        pytest.skip("this CPU lacks AVX2")
    warm, start = RECIPES["A container image for CPU nodes"]
    run(world, warm)
    assert run(world, start, HOME=None, CLCACHE_DIR=None, POCL_CACHE_DIR="/dev/null/pocl") == ["hit"]


def test_gpu_nodes(world):
    if not servers.NGINX:
        pytest.skip("nginx is not installed")
    world.use("oclgrind")
    script = "".join(RECIPES["GPU nodes that warm at first start"])
    with servers.nginx(world.root / "nginx") as server:
        assert run(world, script, CLCACHE_REMOTE=server.url) == ["miss", "hit", "hit"]
        assert run(world, script, CLCACHE_REMOTE=server.url) == ["hit", "hit", "hit"]


def test_a_cluster(world):
    warm, job = RECIPES["A cluster with a shared file system"]
    for script, outcome in ((warm, "miss"), (job, "hit")):
        for kind in ("oclgrind", "pocl"):
            world.use(kind)
            assert run(world, script, SHARED=world.root) == [outcome]


def test_a_driver_upgrade(world):
    """Another driver stands in for the new version."""
    upgrade, prune = RECIPES["A driver upgrade"]
    run(world, "clcc build kernels && clcc export kernels.bundle")
    world.use("oclgrind")
    for script, kinds in ((upgrade, 2), (upgrade + prune, 1)):
        run(world, script)
        devices = {entry["device"] for entry in world.json("list", "kernels.bundle")["entries"]}
        assert len(devices) == kinds and "Oclgrind Simulator" in devices


def test_shipping_without_sources(world):
    world.use("oclgrind")
    run(world, *RECIPES["Shipping without sources"])
    shutil.rmtree(world.cwd / "kernels")
    assert world.app("named", "product.bundle", "blur")["values"][0][0] == 7
