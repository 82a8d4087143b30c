"""`clcc build kernels/`, `clcc matmul` and `clcc tune`, and the library's own tests under the other drivers."""

import json
import shutil

import pytest
from harness import PROGRAMS, SOURCE, World

KERNELS = SOURCE / "kernels"
STRICT = {"CLCACHE_MODE": "strict"}


@pytest.fixture(scope="module")
def warm_cache(tmp_path_factory):
    """A cache after `clcc build kernels/` on PoCL."""
    world = World(tmp_path_factory.mktemp("warm"), "pocl")
    results = world.json("build", KERNELS, "--device", "all")["results"]
    assert {each["status"] for each in results} == {"built"}
    yield world.cache
    shutil.rmtree(world.root)


@pytest.fixture
def warm(world, warm_cache):
    shutil.copytree(warm_cache, world.cache)
    return world


def assert_compiles_nothing(world, *arguments):
    def multiply(env):
        done = world.clcc("matmul", *arguments, "--json", env=env | STRICT)
        figures = json.loads(done.stdout)
        assert figures["outcome"] == "hit" and figures["correct"]
        return done

    assert world.compiled_by_driver(multiply) == []


@pytest.mark.parametrize(
    "arguments",
    [
        "--size 1000",
        "--size 1",
        "--size 70001,3,5",
        "--size 131,67,259 --precision fp64",
        "--size 131,67,259 --precision fp16",
        "--size 131,67,259 --precision tf32",
        "--size 131,67,259 --precision split",
        "--size 37,50,29 --kernel naive",
        "--size 37,50,29 --kernel local",
        "--size 70001,3,5 --kernel local",
    ],
)
def test_after_the_build_no_product_compiles(warm, arguments):
    assert_compiles_nothing(warm, *arguments.split())


def test_a_cold_start_misses_and_the_next_hits(world):
    arguments = ("matmul", "--size", "9,10,11", "--kernel", "naive")
    assert world.json(*arguments)["outcome"] == "miss"
    lines = {line[:14].strip(): line[14:] for line in world.clcc(*arguments).stdout.splitlines()}
    assert lines["product"].startswith("9 x 10 x 11, naive")
    assert lines["cache"].startswith("hit") and lines["check"].startswith("correct")
    assert "GFLOP/s" in lines["speed"] and lines["first result"].endswith("s") and lines["device"]


def test_a_strict_miss_says_how_to_warm_the_cache(world):
    done = world.clcc("matmul", "--size", "8", env=STRICT, status=1)
    assert "share/clcache/kernels" in done.stderr and done.stdout == ""


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        *((f"matmul --size={size}", 2, "--size wants") for size in ("", 0, -1, "1,2", "1,2,3,4", "1,,2", "8x", 2**64)),
        ("matmul --size 1000000000", 1, "limit"),
        ("matmul --kernel fastest", 2, "naive, local or tuned"),
        ("matmul --precision fp8", 2, "fp32, tf32, split, fp16 or fp64"),
        ("matmul --kernel naive --precision fp64", 2, "only fp32"),
        ("matmul --device gfx90a", 3, "no device matches"),
        ("tune --time 0", 2, "--time wants"),
        ("tune --device gfx90a", 3, "no device matches"),
        ("tune --cache /dev/null/cache", 3, "cannot store"),
    ],
)
def test_bad_input_gets_one_line(world, arguments, status, words):
    done = world.clcc(*arguments.split(), status=status)
    assert words in done.stderr and done.stderr.count("\n") == 1 and done.stdout == ""


def test_each_device_gets_its_own_kernels(warm):
    warm.use("pocl", "oclgrind")
    warm.env["OCLGRIND_DATA_RACES"] = 1
    results = warm.json("build", KERNELS)["results"]
    files = {(each["file"].rsplit("/")[-1], "Oclgrind" in each["device"]) for each in results}
    assert {name for name in files if "gemm" in name[0]} == {
        ("gemm_cpu.cl", False),
        ("gemm_thin.cl", True),
        ("gemm_tiled.cl", True),
    }
    assert "Oclgrind" not in warm.json("matmul", "--size", "8", env=STRICT)["device"]
    for kernel in ("tuned", "naive", "local"):
        arguments = ("matmul", "--device", "oclgrind", "--size", "9,17,11", "--kernel", kernel)
        assert warm.clcc(*arguments, env=STRICT).stderr == ""


def test_the_gpu_kernels_have_no_races_or_bad_accesses(world):
    world.use("oclgrind")
    log = world.root / "oclgrind.log"
    checks = {"OCLGRIND_DATA_RACES": 1, "OCLGRIND_LOG": log, "OCLGRIND_LOCAL_MEM_SIZE": 49152}
    done = world.run(PROGRAMS / "test_gemm", env=checks)
    assert "Oclgrind" in done.stdout and "-DPARTS=2" in done.stdout and "OK ] the_staged_kernel" in done.stdout
    assert log.read_text() == ""


@pytest.mark.parametrize("name", ["pocl7", "intel", "rusticl"])
def test_other_drivers_multiply_correctly(world, name):
    world.use(name)
    assert "OK ] random_products" in world.run(PROGRAMS / "test_gemm", "random_products*").stdout


def test_an_nvidia_gpu_passes_the_librarys_tests(world):
    world.use("nvidia")
    assert "NVIDIA" in world.run(PROGRAMS / "test_gemm").stdout


def test_a_long_sum_survives_llvmpipes_limit_on_loops(world):
    world.use("rusticl")
    assert "OK ] a_very_long_sum" in world.run(PROGRAMS / "test_gemm", "a_very_long_sum*").stdout
    assert "OK ] halves_are_summed" in world.run(PROGRAMS / "test_gemm", "halves_are_summed*").stdout


KNOWN_TUNING = "-DTILE_M=48 -DTILE_N=96 -DTILE_K=128 -DWORK_M=4 -DWORK_N=8 -DWIDTH=4"


def test_tuning_is_stored_with_its_binaries_and_travels_in_a_bundle(warm):
    warm.run(PROGRAMS / "gemm_set_tuning")
    warm.clcc("matmul", "--size", "8", env=STRICT, status=1)
    done = warm.clcc("tune", "--time", "6", "--json")
    winner = json.loads(done.stdout)["kernels"][0]
    assert winner["gflops"] >= winner["gflops_before"] > 0 and winner["rejected"] == 0
    assert "tuning float" in done.stderr
    warm.clcc("matmul", "--size", "8", "--precision", "fp16", env=STRICT)
    assert_compiles_nothing(warm, "--size", "100")
    assert winner["options"] in warm.clcc("build", KERNELS, "--require-cached").stdout

    warm.clcc("export", "tuned.bundle")
    elsewhere = {"CLCACHE_DIR": warm.root / "empty", "CLCACHE_BUNDLES": warm.cwd / "tuned.bundle"}
    assert winner["options"] in warm.clcc("build", KERNELS, "--require-cached", env=elsewhere).stdout

    warm.clcc("tune", "--reset")
    assert winner["options"] not in warm.clcc("build", KERNELS, "--require-cached").stdout


def test_tuning_outlives_a_driver_upgrade(world):
    world.use("pocl7", "pocl")  # This skips the test at once unless both are installed.
    world.use("pocl")
    world.run(PROGRAMS / "gemm_set_tuning")
    world.use("pocl7")
    assert KNOWN_TUNING in world.clcc("build", KERNELS, "--require-cached", status=1).stdout
