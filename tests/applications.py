"""Programs that we did not write, from Debian's packages, each with a small job. Tests and benchmarks share them."""

import dataclasses
import hashlib
import random
import shutil
import subprocess
import time
from pathlib import Path

from harness import CLCC, PROGRAMS

PYTHON = "/usr/bin/python3"
MODULES = Path("/usr/lib/python3/dist-packages")

PYOPENCL = """
import numpy, pyopencl, pyopencl.array, pyopencl.clmath
queue = pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))
a = pyopencl.array.to_device(queue, numpy.arange(100_000, dtype=numpy.float32) % 16)
b = pyopencl.clmath.sqrt(a * a) + 2 * a
print(pyopencl.array.sum(b).get(), pyopencl.array.max(b).get(), pyopencl.array.dot(a, a).get())
"""

OPENCV = """
import cv2, hashlib, numpy
assert cv2.ocl.useOpenCL()
image = cv2.UMat(numpy.random.default_rng(1).integers(0, 256, (240, 320, 3), dtype=numpy.uint8))
grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
small = cv2.resize(cv2.GaussianBlur(grey, (5, 5), 0), (200, 150))
print(hashlib.sha256(cv2.threshold(small, 127, 255, cv2.THRESH_BINARY)[1].get()).hexdigest())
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
    own_cache: bool = True  # it keeps binaries under ~/.cache

    def is_installed(self):
        return Path(self.needs).exists() or shutil.which(self.needs)

    def run(self, world, under_clcc=False, env=None):
        """Returns the process, with its `result`, its `seconds`, and the `wait_seconds` for clcc after that."""
        for name, content in self.inputs.items():
            world.write(name, content)
        command = ([CLCC, "run", "--"] if under_clcc else []) + self.command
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


APPLICATIONS = {
    "CLBlast": Application(
        [PROGRAMS / "blas", 256], next(Path("/usr/lib").glob("*/libclblast.so.1"), "-"), own_cache=False
    ),
    "PyOpenCL": Application([PYTHON, "-c", PYOPENCL], MODULES / "pyopencl"),
    "ffmpeg": Application(
        "ffmpeg -v error -init_hw_device opencl=cl -filter_hw_device cl -f lavfi -i testsrc=size=320x240 "
        f"-frames:v 2 -vf {FILTERS} -f framemd5 -".split(),
        "ffmpeg",
        own_cache=False,
    ),
    "OpenCV": Application(
        [PYTHON, "-c", OPENCV], next(MODULES.glob("cv2*"), "-"), env={"OPENCV_OPENCL_DEVICE": ":CPU:"}
    ),
    "hashcat": Application(
        # The hash is made here, of a word from the list.
        "hashcat --quiet --force --potfile-disable -m 0 -a 0 -n 64 -u 1 -T 1".split()
        + [hashlib.md5(b"kernel").hexdigest(), "words"],
        "hashcat",
        inputs={"words": "cache\nkernel\nlayer\n"},
    ),
    "darktable": Application(
        ["sh", "-c", DARKTABLE, "sh"],
        "darktable-cli",
        inputs={"in.ppm": b"P6\n128 128\n255\n" + random.Random(1).randbytes(128 * 128 * 3)},
        output="out.ppm",
        settings=darktable_device,
    ),
}
