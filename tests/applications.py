"""Programs that we did not write, from Debian's packages, each with a small job. Tests and benchmarks share them."""

import dataclasses
import hashlib
import importlib.util
import random
import shutil
import subprocess
import time
from pathlib import Path

from harness import CLCC, EXTRAS, PROGRAMS

PYTHON = "/usr/bin/python3"
MODULES = Path("/usr/lib/python3/dist-packages")

PYOPENCL = """
import sys, numpy, pyopencl, pyopencl.array, pyopencl.clmath
queue = pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))
a = pyopencl.array.to_device(queue, numpy.arange(int(sys.argv[1]), dtype=numpy.float32) % 16)
b = pyopencl.clmath.sqrt(a * a) + 2 * a
print(pyopencl.array.sum(b).get(), pyopencl.array.max(b).get(), pyopencl.array.dot(a, a).get())
"""

OPENCV = """
import sys, cv2, hashlib, numpy
assert cv2.ocl.useOpenCL()
image = cv2.UMat(numpy.random.default_rng(1).integers(0, 256, (int(sys.argv[1]) * 3 // 4, int(sys.argv[1]), 3), dtype=numpy.uint8))
grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
small = cv2.resize(cv2.GaussianBlur(grey, (5, 5), 0), (200, 150))
if len(sys.argv) > 2:
    floats = cv2.multiply(grey, 1.0, dtype=cv2.CV_32F)
    cv2.medianBlur(grey, 5), cv2.Sobel(grey, cv2.CV_16S, 1, 0), cv2.erode(grey, numpy.ones((3, 3), numpy.uint8))
    cv2.Canny(grey, 50, 150), cv2.pyrDown(grey), cv2.equalizeHist(grey), cv2.bilateralFilter(grey, 5, 30, 30)
    cv2.warpAffine(grey, numpy.float32([[1, 0.1, 0], [0, 1, 0]]), (1024, 768)), cv2.transpose(grey), cv2.flip(grey, 1)
    cv2.minMaxLoc(grey), cv2.integral(grey), cv2.boxFilter(floats, -1, (7, 7)), cv2.cornerHarris(floats, 2, 3, 0.04)
    cv2.split(image), cv2.cvtColor(image, cv2.COLOR_BGR2HSV), cv2.sumElems(floats)
print(hashlib.sha256(cv2.threshold(small, 127, 255, cv2.THRESH_BINARY)[1].get()).hexdigest())
"""

PYFAI = """
import numpy, pyFAI.azimuthalIntegrator
integrator = pyFAI.azimuthalIntegrator.AzimuthalIntegrator(dist=0.1, pixel1=1e-4, pixel2=1e-4, wavelength=1e-10)
image = numpy.random.default_rng(1).random((128, 128), dtype=numpy.float32)
result = integrator.integrate1d(image, 50, method=("no", "csr", "opencl"), unit="2th_deg")
on_host = integrator.integrate1d(image, 50, method=("no", "csr", "cython"), unit="2th_deg")
# Without a cache too, its sum has come out 0.06% off on a busy machine.
assert abs(result.intensity.sum() / on_host.intensity.sum() - 1) < 0.01
print(result.method.impl_lower)
"""

TINYGRAD = """
from tinygrad import Tensor
a = Tensor([[float(i * j % 7) for i in range(32)] for j in range(32)])
print(((a @ a).relu() + a).sum(axis=1).max().item())
"""

VIENNACL = """
#include <cstdio>
#include <viennacl/compressed_matrix.hpp>
#include <viennacl/linalg/cg.hpp>
int main() {
    std::vector<std::map<unsigned, double>> rows(500);
    for (unsigned i = 0; i < rows.size(); i++)
        for (unsigned j = i ? i - 1 : 0; j <= i + 1 && j < rows.size(); j++)
            rows[i][j] = i == j ? 4 : -1;
    viennacl::compressed_matrix<double> matrix(500, 500);
    viennacl::copy(rows, matrix);
    viennacl::vector<double> ones = viennacl::scalar_vector<double>(500, 1);
    viennacl::vector<double> x = viennacl::linalg::solve(matrix, ones, viennacl::linalg::cg_tag());
    std::printf("%.6f\\n", double(x[0]));
}
"""

# PoCL 3.1 skips darktable's quoted -I folder, and finds the headers only in the working directory.
DARKTABLE = """here=$PWD; cd /usr/share/darktable/kernels &&
exec darktable-cli "$here/in.ppm" "$here/out.ppm" --core --conf opencl=TRUE --conf "$1"
"""

FILTERS = "format=yuv420p,hwupload,unsharp_opencl,avgblur_opencl=2,sobel_opencl,hwdownload,format=yuv420p"


@dataclasses.dataclass
class Application:
    command: list
    needs: str  # a path or a program
    env: dict = dataclasses.field(default_factory=dict)
    inputs: dict = dataclasses.field(default_factory=dict)
    output: str = ""  # the file that it writes, if the result is not on stdout
    settings: object = None  # gives more arguments, from the name of the device
    setup: tuple = ()  # a command that makes the program ./solver from the inputs
    own_cache: bool = True  # it keeps binaries under ~/.cache

    def is_installed(self):
        return Path(self.needs).exists() or shutil.which(self.needs)

    def run(self, world, under_clcc=False, env=None, before=()):
        """Returns the process, with its `result`, its `seconds`, and the `wait_seconds` for clcc after that."""
        for name, content in self.inputs.items():
            world.write(name, content)
        if self.setup and not (world.cwd / "solver").exists():
            world.run(*self.setup)
        command = [*before] + ([CLCC, "run", "--"] if under_clcc else []) + self.command
        if self.settings:
            command += self.settings(world.json("devices")["devices"][0]["name"])
        # hashcat takes the home folder from the user database, not from $HOME.
        folders = {"XDG_CACHE_HOME": world.root / "home/.cache", "XDG_DATA_HOME": world.root / "home/.local/share"}
        with open(world.root / "stderr", "w+", errors="replace") as errors:
            start = time.perf_counter()
            with world.start(*command, env=folders | self.env | (env or {}), stderr=errors, stdin=subprocess.DEVNULL) as process:
                # The pipe closes when the application ends: clcc does not hold it.
                process.result = process.stdout.read()
                process.seconds = time.perf_counter() - start
            process.wait_seconds = time.perf_counter() - start - process.seconds
            errors.seek(0)
            process.stderr = errors.read()
        assert process.returncode == 0, process.result + process.stderr
        if self.output:
            process.result = hashlib.sha256((world.cwd / self.output).read_bytes()).hexdigest()
            (world.cwd / self.output).unlink()
        return process


def empty_own_cache(world):
    """Settings stay. OpenCV would turn to /var/tmp if the folder were missing."""
    shutil.rmtree(world.root / "home/.cache", ignore_errors=True)
    (world.root / "home/.cache").mkdir()


def darktable_device(name):
    """darktable passes over a CPU unless its settings for that device say otherwise."""
    return [f"cldevice_v4_{''.join(filter(str.isalnum, name)).lower()}=0 1000 0 16 16 128 0 0 1.0 0.0"]


def sized_applications(width):
    """The applications whose input has a size, which follows this width of an image."""
    return {
        "CLBlast": Application(
            [PROGRAMS / "blas", width * 4 // 5], next(Path("/usr/lib").glob("*/libclblast.so.1"), "-"), own_cache=False
        ),
        "PyOpenCL": Application([PYTHON, "-c", PYOPENCL, width * width], MODULES / "pyopencl"),
        "ffmpeg": Application(
            "ffmpeg -v error -init_hw_device opencl=cl -filter_hw_device cl -f lavfi "
            f"-i testsrc=size={width}x{width * 3 // 4} -frames:v 2 -vf {FILTERS} -f framemd5 -".split(),
            "ffmpeg",
            own_cache=False,
        ),
        "OpenCV": Application(
            [PYTHON, "-c", OPENCV, width], next(MODULES.glob("cv2*"), "-"), env={"OPENCV_OPENCL_DEVICE": ":CPU:"}
        ),
        "hashcat": Application(
            # The hash is made here, of a word from the list.
            "hashcat --quiet --force --potfile-disable -m 0 -a 0 -n 64 -u 1 -T 1".split()
            + [hashlib.md5(b"kernel").hexdigest(), "words"],
            "hashcat",
            inputs={"words": "".join(f"word{i}\n" for i in range(width)) + "kernel\n"},
        ),
        "darktable": Application(
            ["sh", "-c", DARKTABLE, "sh"],
            "darktable-cli",
            inputs={"in.ppm": picture(width * 2 // 5)},
            output="out.ppm",
            settings=darktable_device,
        ),
    }


def picture(side):
    return f"P6\n{side} {side}\n255\n".encode() + random.Random(1).randbytes(side * side * 3)


# Neither Debian nor conda-forge has tinygrad; it runs where Python finds it.
_tinygrad = importlib.util.find_spec("tinygrad")
_tinygrad = Path(_tinygrad.origin).parent if _tinygrad else Path("-")

APPLICATIONS = sized_applications(320) | {
    "pyFAI": Application([PYTHON, "-c", PYFAI], MODULES / "pyFAI"),
    "ViennaCL": Application(
        ["./solver"],
        "/usr/include/viennacl",
        inputs={"solver.cpp": VIENNACL},
        setup=("g++", "-w", "-DVIENNACL_WITH_OPENCL", "solver.cpp", "-o", "solver", "-lOpenCL"),
        own_cache=False,
    ),
    "tinygrad": Application([PYTHON, "-c", TINYGRAD], _tinygrad, env={"DEV": "CL", "PYTHONPATH": _tinygrad.parent}),
    # Its loader and its driver are its own, and clcc itself sees neither.
    "conda": Application(
        [EXTRAS / "pyopencl/bin/python", "-c", PYOPENCL, 100_000],
        EXTRAS / "pyopencl/bin/python",
        env={"OCL_ICD_VENDORS": None},
    ),
}
