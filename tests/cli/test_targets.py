"""Building for devices that are absent, and what present devices then do with those entries."""

import json
import platform
import re
import shutil
from pathlib import Path

import pytest
from harness import CLCC, DRIVERS, NVIDIA_COMPILER, PROGRAMS, SANITIZE, SOURCE, kernel, outcome
from hosts import STRICT

INTEL_ICD = Path("/etc/OpenCL/vendors/intel.icd")
CPU_FLAGS = set(re.search(r"^(?:flags|Features)\s*:(.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)[1].split())


@pytest.fixture
def intel(world):
    """A world with no OpenCL platform, on a machine with Intel's GPU driver."""
    if not INTEL_ICD.exists() or SANITIZE:
        pytest.skip("this needs intel-opencl-icd, which does not load under the sanitizers")
    world.use()
    return world


@pytest.fixture
def x86(pocl):
    if platform.machine() != "x86_64" or not {"avx2", "fma", "bmi2"} <= CPU_FLAGS:
        pytest.skip("the tests of baselines need a CPU with AVX2")
    return pocl


def on_intel(world, product, *arguments, **env):
    """Runs the application on the driver's simulated GPU, which loads programs and launches nothing."""
    env = {
        "OCL_ICD_VENDORS": INTEL_ICD,
        "NEOReadDebugKeys": 1,
        "SetCommandStreamReceiver": 1,
        "AUBDumpCaptureFileName": "/dev/null",
        "UseAubStream": 0,
        "HardwareInfoOverride": "1x6x16",
        "ProductFamilyOverride": product,
    } | env
    return world.app(*arguments, "--kernel", "", env=env, timeout=30)


def first(result):
    return result["results"][0]


def test_targets_tells_what_works_and_what_to_install(world):
    world.env["LD_LIBRARY_PATH"] = NVIDIA_COMPILER
    listed = {each["name"]: each for each in world.json("targets")["targets"]}
    assert {"sm_80", "sm_90", "gfx1100", "dg2", "avx2"} <= set(listed)
    assert listed["sm_90"]["available"] or not NVIDIA_COMPILER
    assert listed["sse2"]["available"] == (platform.machine() == "x86_64")
    packages = {"sm_90": "libnvidia-nvvm4", "gfx1100": "rocm-opencl-icd", "dg2": "intel-opencl-icd"}
    if SANITIZE:
        del packages["dg2"]  # The sanitizers end a process that loads Intel's driver.
    world.write("k.cl", kernel())
    for name, package in packages.items():
        if not listed[name]["available"]:
            assert package in listed[name]["reason"]
            assert package in world.clcc("build", "k.cl", "--target", name, status=3).stderr


@pytest.mark.parametrize("names", ["sm_91", "", "sm_90,,avx2", "SM_90"])
def test_an_unknown_target_is_wrong_usage(world, names):
    world.write("k.cl", kernel())
    assert "clcc targets" in world.clcc("build", "k.cl", "--target", names, status=2).stderr


# ---- NVIDIA ----


def test_cubins_without_a_device(nvidia):
    nvidia.write("value.h", "#define VALUE 7\n")
    nvidia.write("k.cl", kernel("VALUE", '#include "value.h"\n'))
    results = nvidia.json("build", "k.cl", "--target", "sm_80,sm_90", "-t", "sm_80")["results"]
    assert [(each["device"], each["status"]) for each in results] == [("sm_80", "built"), ("sm_90", "built")]
    for name, assembled in (("sm_80", b"-arch sm_80 "), ("sm_90", b"-arch sm_90a ")):
        nvidia.clcc("build", "k.cl", "--target", name, "-o", f"{name}.cubin", "--force")
        cubin = (nvidia.cwd / f"{name}.cubin").read_bytes()
        assert cubin[:4] == b"\x7fELF" and cubin[18] == 190 and b".text.f\0" in cubin
        assert b"-arch sm_" not in cubin or assembled in cubin

    # The key needs no compiler, so --require-cached or a fetch from a remote works without one.
    without = {"LD_LIBRARY_PATH": None}
    assert nvidia.statuses("k.cl", "--target", "sm_90", "--require-cached", env=without) == ["cached"]
    nvidia.write("value.h", "#define VALUE 8\n")
    nvidia.clcc("build", "k.cl", "--target", "sm_90", "--require-cached", status=1)


def test_the_source_sees_what_the_driver_would_give_it(nvidia):
    """These are the answers of driver 580 on an H100."""
    checks = "__OPENCL_VERSION__ == V && __OPENCL_C_VERSION__ == V && __IMAGE_SUPPORT__ && defined cl_khr_fp64"
    nvidia.write("k.cl", kernel(1, f"#if !({checks})\n#error other macros\n#endif\n"))
    nvidia.clcc("build", "k.cl", "--target", "sm_90", "-DV=300")
    nvidia.clcc("build", "k.cl", "--target", "sm_90", "-DV=120", "-cl-std=CL1.2")
    assert "other macros" in nvidia.clcc("build", "k.cl", "--target", "sm_90", "-DV=120", status=1).stderr


def test_errors_of_each_step_are_diagnostics(nvidia):
    nvidia.write("bad.h", "\nint one(void) { return missing; }\n")
    nvidia.write("front.cl", kernel("one()", '#include "bad.h"\n'))
    for command in ("build", "check"):
        assert "bad.h:2:24: error:" in nvidia.clcc(command, "front.cl", "--target", "sm_90", status=1).stderr
    nvidia.write("back.cl", kernel("one()", "int one(void);\n"))
    assert "'one'" in nvidia.clcc("build", "back.cl", "--target", "sm_90", status=1).stderr
    nvidia.write("one.cl", "int one(void) { return 1; }\n")
    assert nvidia.statuses("--link", "back.cl", "one.cl", "--target", "sm_90") == ["built"]


def test_options_reach_the_assembler(nvidia):
    sums = "".join(f"float s{i} = out[{i}];" for i in range(48))
    steps = "".join(f"s{i} = s{i} * s{(i + 1) % 48} + out[j];" for i in range(48))
    total = "+".join(f"s{i}" for i in range(48))
    nvidia.write("k.cl", f"kernel void f(global float *out) {{ {sums} for (int j = 0; j < out[99]; j++) {{ {steps} }} *out = {total}; }}")

    def registers(*options):
        done = nvidia.clcc("build", "k.cl", "--target", "sm_80", "-v", "-cl-nv-verbose", *options)
        return int(re.search(r"Used (\d+) registers", done.stdout + done.stderr)[1])

    assert registers("-cl-nv-maxrregcount=32") <= 32 < registers()


def test_the_matmul_kernels_for_hopper(nvidia):
    """The kernel's marked comments become wgmma instructions, which only sm_90a has."""
    nvidia.write("large.cl", "kernel void f(global int *o) { local int l[30000]; l[o[0]] = 1; barrier(1); o[1] = l[o[2]]; }")
    nvidia.clcc("build", "large.cl", "--target", "sm_90")
    assert "too much shared data" in nvidia.clcc("build", "large.cl", "--target", "sm_80", status=1).stderr
    options = "-DREAL=float -DHALF -DTILE_M=64 -DTILE_N=64 -DTILE_K=64 -DWORK_M=2 -DWORK_N=16 -DSTAGES=6 -DTENSOR=1 -DPTX=90"
    planned = nvidia.json("explain", SOURCE / "kernels/gemm_staged.cl", "--target", "sm_90")["results"]
    assert options in [each["variant"] for each in planned]
    shutil.copytree(SOURCE / "kernels", nvidia.cwd / "k", ignore=shutil.ignore_patterns("clcc.json"))
    nvidia.clcc("build", "k/gemm_staged.cl", "--target", "sm_90", "--options", options)
    nvidia.clcc("export", "k.bundle")
    stored = (nvidia.cwd / "k.bundle").read_bytes()
    assert b".target sm_90a" in stored and b"wgmma.mma_async" in stored and b"// clcache sm_90a" not in stored


def test_a_recording_and_a_manifest(nvidia):
    nvidia.write("k/clcc.json", json.dumps({"files": {"cpu.cl": {"devices": ["cpu"]}, "gpu.cl": {"devices": ["nvidia"]}}}))
    nvidia.write("k/cpu.cl", kernel(1))
    nvidia.write("k/gpu.cl", kernel(2))
    assert [each["file"] for each in nvidia.json("build", "k", "--target", "sm_90")["results"]] == ["k/gpu.cl"]
    nvidia.use("pocl")
    nvidia.clcc("run", "--record", "app.clrec", "--", PROGRAMS / "app", "plain", "k/cpu.cl")
    nvidia.use()
    assert nvidia.statuses("app.clrec", "--target", "sm_90") == ["built"]


# ---- Intel ----


def test_intels_driver_loads_what_was_built_without_it(intel):
    intel.write("k.cl", kernel())
    assert intel.statuses("k.cl", "--target", "dg2,tgllp", "--named") == ["built", "built"]
    intel.clcc("export", "k.bundle")
    for product in ("dg2", "tgllp"):
        found = first(on_intel(intel, product, "file", "k.cl", "--save", f"{product}.bin", **STRICT))
        assert found["outcome"] == "hit" and f"built for {product}" in found["reason"]
        assert first(on_intel(intel, product, "named", "k.bundle", "k"))["outcome"] == "hit"
    assert first(on_intel(intel, "pvc", "file", "k.cl", **STRICT))["outcome"] == "miss"
    assert first(on_intel(intel, "pvc", "named", "k.bundle", "k"))["outcome"] == "miss"

    # Another GPU's driver compiles the stored binary again from its SPIR-V, but cannot with what a hit loads.
    intel.clcc("build", "k.cl", "--target", "dg2", "-o", "stored.bin")
    assert on_intel(intel, "pvc", "binary", "stored.bin")["error"] == 0
    assert on_intel(intel, "pvc", "binary", "dg2.bin")["error"] != 0
    assert on_intel(intel, "dg2", "binary", "dg2.bin")["error"] == 0


def test_the_devices_own_entry_wins(intel):
    intel.write("k.cl", kernel())
    intel.clcc("build", "k.cl", "--target", "dg2")
    own = first(on_intel(intel, "dg2", "file", "k.cl", CLCACHE_MODE="refresh"))["key"]
    found = first(on_intel(intel, "dg2", "file", "k.cl"))
    assert (found["outcome"], found["key"]) == ("hit", own) and "built for" not in found["reason"]


def test_intels_debugging_variables(intel):
    """A variable that the driver reads must not affect a build for a target, and makes the device bypass its entry."""
    intel.write("k.cl", kernel(1, "#ifdef cl_khr_fp64\n#error doubles\n#endif\n"))
    intel.clcc("build", "k.cl", "--target", "dg2", env={"InjectApiBuildOptions": "-Dcl_khr_fp64"})
    assert first(on_intel(intel, "dg2", "file", "k.cl", UnknownToIntel=1))["outcome"] == "hit"
    found = first(on_intel(intel, "dg2", "file", "k.cl", InjectApiBuildOptions="-DX", **STRICT))
    assert found["outcome"] == "bypass" and "InjectApiBuildOptions" in found["reason"]


# ---- AMD ----


def test_amds_runtime_builds_and_reloads(world):
    world.use()
    world.write("k.cl", kernel())
    if world.clcc("build", "k.cl", "--target", "gfx1100", "-o", "k.hsaco", status=None).returncode == 3:
        pytest.skip("this needs rocm-opencl-icd, which Debian has from trixie on")
    code = (world.cwd / "k.hsaco").read_bytes()
    assert code[18] == 224 and b"amdgcn-amd-amdhsa--gfx1100" in code
    assert world.run(PROGRAMS / "amd_reload", "gfx1100", "k.hsaco", env={"OCL_ICD_VENDORS": None}).stdout == "f\n"
    for macro in ("__IMAGE_SUPPORT__", "__OPENCL_VERSION__"):
        world.write("k.cl", kernel(1, f"#if {macro}\n#endif\n"))
        assert f"uses {macro}" in world.clcc("build", "k.cl", "--target", "gfx90a", status=1).stderr


# ---- Baselines of the CPU ----

WIDE = "kernel void f(global int *out) { global int16 *v = (global int16 *)out; v[0] = v[0] * v[1] + 7; }\n"


def test_a_baseline_serves_each_cpu_that_has_its_features(x86):
    x86.write("k.cl", WIDE)
    assert x86.statuses("k.cl", "--target", "avx2,sse2", "--named") == ["built", "built"]
    x86.clcc("export", "both.bundle")
    x86.clcc("export", "avx2.bundle", "--device", "avx2")
    x86.clcc("export", "sse2.bundle", "--device", "sse2")
    assert first(x86.json("verify", "sse2.bundle", "--load"))["loaded"] == 2
    x86.clcc("clear")

    def run(bundle, *prefix):
        x86.empty_driver_cache()
        env = STRICT | {"CLCACHE_BUNDLES": x86.cwd / bundle}
        result = json.loads(x86.run(*prefix, PROGRAMS / "app", "file", "k.cl", env=env).stdout)
        code = "".join(x86.run("objdump", "-d", path).stdout for path in x86.driver_cache.rglob("*.so"))
        return outcome(result) + ("%ymm" in code,) if result["error"] == 0 else first(result)["outcome"]

    assert run("both.bundle") == ("hit", 7, True)
    assert run("sse2.bundle") == ("hit", 7, False)
    assert outcome(x86.app("named", "sse2.bundle", "k")) == ("hit", 7)
    x86.clcc("build", "k.cl", "--require-cached", env={"CLCACHE_BUNDLES": x86.cwd / "sse2.bundle"})
    if SANITIZE or not shutil.which("qemu-x86_64"):
        pytest.skip("the runs on other CPUs need qemu-user, and a build without sanitizers")
    assert run("both.bundle", "qemu-x86_64", "-cpu", "Nehalem") == ("hit", 7, False)
    # PoCL itself would take this CPU for one that runs avx2.
    assert run("avx2.bundle", "qemu-x86_64", "-cpu", "Haswell,-movbe") == "miss"


def test_a_baseline_gains_no_code_of_the_host(x86):
    x86.write("k.cl", WIDE)
    x86.clcc("build", "k.cl", "--target", "sse2", "-o", "before.bin")
    assert not x86.compiled_by_driver(
        lambda env: x86.run(CLCC, "run", "--", PROGRAMS / "app", "plain", "k.cl", "--global", "8", "--local", "4", env=env)
    )
    assert outcome(x86.app("file", "k.cl", "--local", "1", env={"CLCACHE_SPECIALIZE": 1})) == ("miss", 7)
    x86.clcc("build", "k.cl", "--target", "sse2", "-o", "after.bin")
    assert (x86.cwd / "before.bin").read_bytes() == (x86.cwd / "after.bin").read_bytes()


def test_a_source_that_asks_for_the_cpus_features_gets_the_real_answer(x86):
    x86.write("k.cl", kernel("V", "#ifdef __AV\\\nX2__\n#define V 2\n#else\n#define V 1\n#endif\n"))
    x86.clcc("build", "k.cl", "--target", "sse2")
    assert outcome(x86.app("file", "k.cl", env={"POCL_KERNELLIB_NAME": "sse2"})) == ("hit", 1)
    result = x86.app("file", "k.cl")
    assert outcome(result) == ("miss", 2) and "uses __AVX2__" in first(result)["reason"]


def test_a_baseline_is_for_one_pocl(world):
    if not DRIVERS["pocl7"] or platform.machine() != "x86_64":
        pytest.skip("this needs two versions of PoCL on x86-64")
    world.write("k.cl", kernel())
    world.clcc("build", "k.cl", "--target", "sse2")
    world.clcc("build", "k.cl", "--require-cached")
    world.clcc("build", "k.cl", "--require-cached", env={"POCL_EXTRA_BUILD_FLAGS": "-DX"}, status=1)
    world.use("pocl7")
    world.clcc("build", "k.cl", "--require-cached", status=1)
