"""Runs the blocks of docs/deployment.md, each on a new node."""

import json
import re
import shutil
from pathlib import Path

import pytest
import servers
from faults.clients import KERNEL
from harness import BUILD, CLCC, NVIDIA_COMPILER, PROGRAMS, SANITIZE, SOURCE

PAGE = (SOURCE / "docs/deployment.md").read_text()
SECTIONS = re.split(r"^##+ ", PAGE, flags=re.MULTILINE)
RECIPES = {text.splitlines()[0]: re.findall(r"```sh\n(.*?)```", text, re.DOTALL) for text in SECTIONS if "```sh" in text}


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


def block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


@pytest.fixture
def builder(world):
    """A machine with NVIDIA's compiler and no GPU."""
    if not NVIDIA_COMPILER or " avx2 " not in Path("/proc/cpuinfo").read_text():
        pytest.skip("this needs a CPU with AVX2, and NVIDIA's compiler from ./dev extras")
    return world


@pytest.fixture
def scale(world):
    """The example, beside an installation."""
    if SANITIZE:
        pytest.skip("outside programs cannot link a sanitized library")
    world.run("cmake", "--install", BUILD, "--prefix", world.root / "usr")
    libraries = next((world.root / "usr").rglob("libclcache.a")).parent
    world.env |= {"PKG_CONFIG_PATH": libraries / "pkgconfig", "LD_LIBRARY_PATH": libraries, "CMAKE_PREFIX_PATH": world.root / "usr"}
    shutil.copytree(SOURCE / "docs/examples/scale", world.cwd, dirs_exist_ok=True)


def run_alone(world, program):
    """With no source, no cache and no leave to compile."""
    shutil.rmtree(world.cache)
    world.empty_driver_cache()
    return world.run(world.cwd / program, cwd="/", env={"CLCACHE_MODE": "strict"}).stdout


def test_every_recipe_has_a_test():
    assert [len(blocks) for blocks in RECIPES.values()] == [2, 2, 2, 1]


def test_the_dockerfile(builder):
    lines = block("dockerfile").replace("/opt/nvidia", NVIDIA_COMPILER).replace("/opt/", f"{builder.root}/")
    run(builder, re.findall(r"^RUN (.*clcc.*)", lines, re.MULTILINE)[0])
    entries = builder.json("list", builder.root / "kernels.bundle")["entries"]
    assert sorted((each["device"], each["state"]) for each in entries) == [(name, "complete") for name in ("avx2", "sm_80", "sm_90")]
    start = " ".join([re.search(r"^ENV (.*)", lines, re.MULTILINE)[1], *json.loads(re.search(r"^CMD (.*)", lines, re.MULTILINE)[1])])
    assert run(builder, start, HOME=None, CLCACHE_DIR=None, POCL_CACHE_DIR="/dev/null/pocl", CLCACHE_MODE="strict") == ["hit"]


def test_one_executable_with_cmake(builder, scale):
    builder.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(scale C)\n" + block("cmake"))
    builder.run("cmake", "-B", "out", "-G", "Ninja")
    compiler = {"LD_LIBRARY_PATH": NVIDIA_COMPILER}
    assert "Compiling the OpenCL" in builder.run("ninja", "-C", "out", env=compiler).stdout
    assert "Compiling the OpenCL" not in builder.run("ninja", "-C", "out", env=compiler).stdout
    assert re.search(r"embedded kernels, built for avx2.*2.5 5 7.5 10", run_alone(builder, "out/scale"), re.DOTALL)


@pytest.mark.parametrize("tool", ["make", "meson"])
def test_one_executable_with_other_tools(quick, scale, tool):
    quick.write("Makefile", block("make"))
    quick.write("meson.build", "project('scale', 'c')\n" + block("meson"))
    command, program = (["make"], "scale") if tool == "make" else (["ninja", "-C", "out"], "out/scale")
    if tool == "meson":
        quick.run("meson", "setup", "out")
    quick.run(*command)
    quick.write("factor.h", "#define FACTOR 2\n")
    quick.run(*command)
    assert "2 4 6 8" in run_alone(quick, program)


def test_gpu_nodes(world):
    if not servers.NGINX:
        pytest.skip("nginx is not installed")
    world.use("oclgrind")
    script = "".join(RECIPES["Nodes that share what they compile"])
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
