"""A private world for running the real programs against real drivers. Tests and benchmarks share it."""

import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path
from unittest import SkipTest

SOURCE = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("CLCC_BUILD", SOURCE / "build")).resolve()
CLCC = BUILD / "bin/clcc"
LAYER = next(BUILD.glob("lib*/libclcache_layer.so"), None) or next(BUILD.glob("lib/*/libclcache_layer.so"), None)
PROGRAMS = BUILD / "tests/bin"
SANITIZE = os.environ.get("CLCC_SANITIZE", "")
LONG = bool(os.environ.get("CLCC_LONG"))  # `./dev soak` and `./dev apps` set this.

# Where `./dev extras` installs what comes from conda-forge.
EXTRAS = Path(os.environ.get("CLCC_EXTRAS", Path.home() / ".cache/clcc-extras"))


def _icd(pattern, folder=Path("/etc/OpenCL/vendors")):
    return next((path.read_text().strip() for path in folder.glob(pattern)), None)


def _library(pattern, folder=Path("/usr/lib")):
    return next((str(path) for path in folder.glob(pattern)), None)


# Each driver's library, or None where it is not installed.
DRIVERS = {
    "pocl": _icd("pocl*.icd"),
    "oclgrind": _library("oclgrind/liboclgrind-rt-icd.so"),
    "rusticl": _icd("rusticl.icd"),
    "pocl7": _icd("pocl*.icd", EXTRAS / "pocl/etc/OpenCL/vendors"),
    # It needs a newer libstdc++ than the one that the sanitizers load.
    "intel": None if SANITIZE else _icd("intel*.icd", EXTRAS / "intel/etc/OpenCL/vendors"),
    "nvidia": "libnvidia-opencl.so.1" if Path("/dev/nvidiactl").exists() else None,
}

# The folder with NVIDIA's compiler libraries, for LD_LIBRARY_PATH; None where it is not installed.
NVIDIA_COMPILER = _library("nvidia/cuda-compat", EXTRAS)

HASHCAT = Path("/usr/share/hashcat/OpenCL")


def hashcat_options(folder):
    """What hashcat builds m00400-pure.cl with."""
    return (
        f"-D KERNEL_STATIC -D INCLUDE_PATH={folder} -D XM2S(x)=#x -D M2S(x)=XM2S(x) -D LOCAL_MEM_TYPE=2"
        " -D VENDOR_ID=64 -D CUDA_ARCH=0 -D VECT_SIZE=1 -D DEVICE_TYPE=2 -D DGST_R0=0 -D DGST_R1=3 -D DGST_R2=2"
        " -D DGST_R3=1 -D DGST_ELEM=4 -D KERN_TYPE=400 -D ATTACK_EXEC=10 -D ATTACK_KERN=0 -D ATTACK_MODE=0 -w"
    )


def kernel(value=1, before=""):
    """A source whose kernel `f` stores a value."""
    return f"{before}kernel void f(global int *out) {{ out[0] = {value}; }}\n"


SPIRV = """
OpCapability Addresses
OpCapability Kernel
OpMemoryModel Physical64 OpenCL
OpEntryPoint Kernel %f "f"
OpDecorate %constant SpecId 1
%uint = OpTypeInt 32 0
%constant = OpSpecConstant %uint 42
%void = OpTypeVoid
%global = OpTypePointer CrossWorkgroup %uint
%type = OpTypeFunction %void %global
%f = OpFunction %void None %type
%out = OpFunctionParameter %global
%start = OpLabel
OpStore %out %constant
OpReturn
OpFunctionEnd
"""


def write_spirv(path):
    """A module whose kernel `f` stores its specialization constant 1, which is 42 unless it is set."""
    subprocess.run(["spirv-as", "--target-env", "spv1.0", "-o", path, "-"], input=SPIRV, text=True, check=True)


def outcome(result):
    """What World.app() got on its first device: hit, miss or bypass, and the kernel's value."""
    assert result["error"] == 0, result
    return result["results"][0]["outcome"], result["values"][0][0]


def wait_until(condition, seconds=60, interval=0.02):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(interval)


class World:
    """A folder with its own home, cache, driver caches and choice of drivers."""

    def __init__(self, root, *drivers):
        self.root = Path(root)
        self.cwd = self.root / "work"
        self.cache = self.root / "cache"
        self.driver_cache = self.root / "driver-cache"
        for name in ("work", "home", "tmp", "vendors"):
            (self.root / name).mkdir(parents=True, exist_ok=True)
        inherited = ("PATH", "LD_LIBRARY_PATH", "ASAN_OPTIONS", "UBSAN_OPTIONS", "LSAN_OPTIONS", "TSAN_OPTIONS")
        self.env = {name: os.environ[name] for name in inherited if name in os.environ} | {
            "HOME": self.root / "home",
            "TMPDIR": self.root / "tmp",
            "CLCACHE_DIR": self.cache,
            "CLCACHE_LOG": self.root / "lookups",
            "OCL_ICD_VENDORS": f"{self.root}/vendors/",  # The Khronos loader wants the slash.
            "POCL_CACHE_DIR": self.driver_cache / "pocl",
            "CUDA_CACHE_PATH": self.driver_cache / "cuda",
            "MESA_SHADER_CACHE_DIR": self.driver_cache,
            "RUSTICL_ENABLE": "llvmpipe",
        }
        self.use(*drivers)

    def use(self, *drivers):
        """Makes these the only drivers that programs see, or skips the test."""
        for name in drivers:
            if SANITIZE and name == "intel":
                raise SkipTest("Intel's CPU runtime does not load under the sanitizers")
            if not DRIVERS[name]:
                raise SkipTest(f"the {name} driver is not installed")
        for icd in (self.root / "vendors").iterdir():
            icd.unlink()
        for name in drivers:
            (self.root / "vendors" / f"{name}.icd").write_text(DRIVERS[name] + "\n")

    def write(self, name, content):
        path = self.cwd / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def environment(self, **changes):
        """The environment, changed; None removes a variable."""
        return {name: str(value) for name, value in (self.env | changes).items() if value is not None}

    def start(self, *command, env=None, **options):
        defaults = {"cwd": self.cwd, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [str(word) for word in command],
            env=self.environment(**(env or {})),
            encoding="utf-8",
            errors="replace",
            **(defaults | options),
        )

    def run(self, *command, status=0, stdin="", timeout=600, **options):
        """Runs a command to its end, and checks its exit status unless `status` is None."""
        with self.start(*command, stdin=subprocess.PIPE, **options) as process:
            try:
                out, err = process.communicate(stdin, timeout)
            finally:
                process.kill()
        assert status in (None, process.returncode), f"{command}: status {process.returncode}\n{out}\n{err}"
        return subprocess.CompletedProcess(command, process.returncode, out, err)

    def clcc(self, *arguments, **options):
        return self.run(CLCC, *arguments, **options)

    def json(self, *arguments, **options):
        return json.loads(self.clcc(*arguments, "--json", **options).stdout)

    def lookups(self):
        """The lines of CLCACHE_LOG since the last call."""
        log = self.root / "lookups"
        lines = log.read_text(errors="replace").splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return lines

    def outcomes(self):
        """The first words of those lines that are about lookups: hit, miss or bypass."""
        return [line.split()[0] for line in self.lookups() if not line.startswith("compile ")]

    def workers(self):
        """The ids of this world's worker processes."""
        found = []
        for folder in Path("/proc").glob("[0-9]*"):
            try:
                is_worker = (folder / "cmdline").read_bytes().split(b"\0")[0].endswith(b"clcache-worker")
                if is_worker and bytes(self.root) in (folder / "environ").read_bytes():
                    found.append(int(folder.name))
            except OSError:
                pass
        return found

    def started(self, *command, env=None, **options):
        """Runs a command, and returns the names of the programs that it and its descendants executed."""
        trace = self.root / "trace"
        # LeakSanitizer does not work under a tracer.
        env = {"ASAN_OPTIONS": self.env.get("ASAN_OPTIONS", "") + ":detect_leaks=0"} | (env or {})
        self.run("strace", "-f", "-qq", "--seccomp-bpf", "-e", "execve", "-o", trace, *command, env=env, **options)
        return [Path(path).name for path in re.findall(r'execve\("([^"]+)"', trace.read_text())]

    def empty_driver_cache(self):
        shutil.rmtree(self.driver_cache, ignore_errors=True)

    def app(self, *arguments, **options):
        """Runs tests/apps/programs/app.c, and returns what it reports."""
        return json.loads(self.run(PROGRAMS / "app", *arguments, **options).stdout)

    def statuses(self, *arguments, **options):
        """Runs `clcc build`, and returns each result's status."""
        return [result["status"] for result in self.json("build", *arguments, **options)["results"]]

    def compiled_by_driver(self, action):
        """Runs `action` with an empty PoCL cache, and returns the variants that PoCL itself compiled."""
        self.empty_driver_cache()
        log = action(env={"POCL_DEBUG": "general"}).stderr
        assert "Using a cached WG function" in log or "WG function:" in log, "PoCL launched nothing"
        return [line.rsplit(" ", 1)[1] for line in log.splitlines() if "Built a" in line and "WG function" in line]
