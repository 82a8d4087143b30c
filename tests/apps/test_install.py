"""The product as a stranger gets it: installed and moved, as a Debian package, and through FetchContent."""

import os
import re
import shutil

import pytest
from harness import BUILD, SANITIZE, SOURCE

pytestmark = pytest.mark.skipif(bool(SANITIZE), reason="outside programs cannot link a sanitized library")
PRODUCT = "2.5 5 7.5 10"
STRICT = {"CLCACHE_MODE": "strict"}


@pytest.fixture
def prefix(quick):
    quick.run("cmake", "--install", BUILD, "--prefix", quick.root / "first place")
    return (quick.root / "first place").rename(quick.root / "moved")


@pytest.fixture
def example(quick):
    return shutil.copytree(SOURCE / "docs/examples/scale", quick.cwd / "my scale")


def run_main_job(world, clcc, kernels):
    world.run(clcc, "build", kernels, "--device", "all")
    assert '"correct": true' in world.run(clcc, "matmul", "--size=24", "--json", env=STRICT).stdout


def build_with_cmake(world, example, *options):
    world.run("cmake", "-S", example, "-B", "out", *options)
    world.run("cmake", "--build", "out", "-j", os.cpu_count())
    assert PRODUCT in world.run(world.cwd / "out/scale", cwd=example, env=STRICT).stdout


def test_a_moved_prefix_runs_the_main_job(quick, prefix):
    run_main_job(quick, prefix / "bin/clcc", prefix / "share/clcache/kernels")


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_cmake_project_rebuilds_its_kernels_when_a_header_changes(quick, prefix, example, generator):
    build_with_cmake(quick, example, "-G", generator, f"-DCMAKE_PREFIX_PATH={prefix}")
    assert "Compiling the OpenCL" not in quick.run("cmake", "--build", "out").stdout
    (example / "factor.h").write_text("#define FACTOR 2\n")
    quick.run("cmake", "--build", "out")
    assert "2 4 6 8" in quick.run(quick.cwd / "out/scale", cwd=example, env=STRICT).stdout


@pytest.mark.parametrize("compiler, static", [("gcc -std=c99", False), ("g++ -x c++", False), ("gcc", True)])
def test_pkg_config(quick, prefix, example, compiler, static):
    libraries = next(prefix.rglob("libclcache.a")).parent
    env = {"PKG_CONFIG_PATH": libraries / "pkgconfig", "LD_LIBRARY_PATH": None if static else libraries}
    flags = quick.run("pkg-config", "--cflags", "--libs", *["--static"] * static, "clcache", env=env).stdout
    flags = flags.replace("-lclcache", "-l:libclcache.a") if static else flags
    strict = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-DCL_USE_DEPRECATED_OPENCL_1_2_APIS", "-include", "clcache_gemm.h"]
    quick.run(*compiler.split(), *strict, example / "scale.c", "-o", "scale", *flags.split())
    assert PRODUCT in quick.run(quick.cwd / "scale", example / "scale.cl", env=env).stdout


def test_the_libraries_export_and_need_only_what_they_should(quick, prefix):
    shared = next(prefix.rglob("libclcache.so"))
    for listing in (("nm", "-D", shared), ("nm", "-g", shared.with_suffix(".a"))):
        symbols = re.findall(r"^[0-9a-f]+ \w (\S+)", quick.run(*listing, "--defined-only").stdout, re.M)
        assert "clcache_open" in symbols
        assert [name for name in symbols if not name.startswith("clcache_")] == []
    header = quick.run("readelf", "-d", shared).stdout
    assert "[libclcache.so.1]" in header
    needed = set(re.findall(r"Shared library: \[(\w+)", header))
    assert needed <= {"libc", "libm", "ld", "libOpenCL", "liblmdb", "libxxhash"}
    imported = set(re.findall(r" U (\w+)", quick.run("nm", "-D", shared).stdout))
    assert not imported & {"fork", "posix_spawnp", "system", "setenv", "chdir", "exit", "sigaction", "socket", "printf"}


def test_the_debian_package(quick, example):
    quick.run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", "package")
    (package,) = quick.cwd.glob("package/clcc_*.deb")
    assert "liblmdb0" in quick.run("dpkg-deb", "--field", package, "Depends").stdout
    quick.run("dpkg-deb", "--extract", package, "root")
    prefix = quick.cwd / "root/usr"
    pages = list(prefix.glob("share/doc/clcache/**/*.md"))
    links = [page.parent / link for page in pages for link in re.findall(r"\]\(([^)#]+)", page.read_text())]
    assert len(links) > 50 and [link for link in links if not link.exists()] == []
    run_main_job(quick, prefix / "bin/clcc", prefix / "share/clcache/kernels")
    build_with_cmake(quick, example, f"-DCMAKE_PREFIX_PATH={prefix}")


def test_fetch_content(quick, example):
    """From a repository made of the working tree, so that it sees what is not committed yet."""
    origin = shutil.copytree(SOURCE, quick.root / "origin", ignore=shutil.ignore_patterns(".*", "build", "build-*"))
    quick.run("git", "init", "-q", "-b", "main", cwd=origin)
    quick.run("git", "add", ".", cwd=origin)
    quick.run("git", "-c", "user.name=test", "-c", "user.email=", "commit", "-qm", "Snapshot", cwd=origin)
    build_with_cmake(quick, example, "-G", "Ninja", f"-DCLCC_GIT_URL=file://{origin}")
    shutil.rmtree(origin)
    fetched = quick.cwd / "out/_deps"
    run_main_job(quick, fetched / "clcache-build/bin/clcc", fetched / "clcache-src/kernels")
