import shutil
import tempfile

import pytest
from harness import DRIVERS, NVIDIA_COMPILER, World


@pytest.fixture
def world():
    """A world with the system's PoCL."""
    root = tempfile.mkdtemp(prefix="clcc-test-")
    yield World(root, "pocl")
    shutil.rmtree(root, ignore_errors=True)


@pytest.fixture
def quick(world):
    """A world with Oclgrind, which compiles in milliseconds: for what does not depend on the driver."""
    world.use("oclgrind")
    return world


@pytest.fixture(params=DRIVERS)
def driver(request, world):
    """Runs a test once for each installed driver, as the only one in `world`."""
    world.use(request.param)
    return request.param


@pytest.fixture(params=["pocl", "pocl7"])
def pocl(request, world):
    """A world with each version of PoCL."""
    world.use(request.param)
    return world


@pytest.fixture
def nvidia(world):
    """A world with NVIDIA's compiler, and no OpenCL platform."""
    if not NVIDIA_COMPILER:
        pytest.skip("NVIDIA's compiler is not installed; ./dev extras installs it")
    world.use()
    world.env["LD_LIBRARY_PATH"] = NVIDIA_COMPILER
    return world
