"""The main job on 64-bit Arm. `./dev arm` runs it under qemu-user."""

import os
import platform

import pytest
from harness import SOURCE, kernel, outcome

pytestmark = pytest.mark.skipif(platform.machine() != "aarch64", reason="this needs an Arm CPU, or ./dev arm")
emulated = pytest.mark.skipif(not os.environ.get("CLCC_EMULATED"), reason="another CPU model needs ./dev arm")
STRICT = {"CLCACHE_MODE": "strict"}
FROZEN = SOURCE / "tests/frozen/1/arm.bundle"


def test_a_miss_becomes_a_bundle_that_serves_in_strict_mode(world):
    assert world.json("matmul", "--size=24")["outcome"] == "miss"
    world.clcc("export", "all.bundle")
    world.empty_driver_cache()
    result = world.json("matmul", "--size=24", env=STRICT | {"CLCACHE_DIR": "empty", "CLCACHE_BUNDLES": "all.bundle"})
    assert (result["outcome"], result["correct"]) == ("hit", True)


@emulated
def test_a_cpu_is_keyed_by_the_features_that_code_can_use(world):
    world.write("a.cl", kernel(5))
    assert world.statuses("a.cl") == ["built"]
    without_authentication = STRICT | {"QEMU_CPU": "max,pauth=off"}
    assert outcome(world.app("file", "a.cl", env=without_authentication)) == ("hit", 5)
    for cpu in ("max,sve=off", "cortex-a53"):
        assert world.statuses("a.cl", "--require-cached", env={"QEMU_CPU": cpu}, status=1) == ["failed"]


@emulated
def test_what_release_1_0_0_stored_still_hits(world):
    """It wrote the bundle by `clcc build seven.cl --named` and `clcc export`, on this model."""
    world.env["QEMU_CPU"] = "cortex-a72"
    world.write("seven.cl", kernel(7))
    stored = world.json("show", "seven.cl", FROZEN)["entries"][0]["identity"]
    current = world.json("explain", "seven.cl", status=None)
    if not all(each["value"] in str(current) for each in stored if each["label"] == "driver build"):
        pytest.skip("the frozen bundle is for another build of PoCL")
    assert outcome(world.app("named", FROZEN, "seven")) == ("hit", 7)
    world.clcc("import", FROZEN)
    assert outcome(world.app("file", "seven.cl", env=STRICT)) == ("hit", 7)
    assert world.statuses("seven.cl", "--require-cached") == ["cached"]
    world.clcc("export", "again.bundle", "--device", "0")
    assert len(world.json("list", "again.bundle")["entries"]) == 2
    assert world.statuses("seven.cl", "--force") == ["built"]
    assert len(world.json("list")["entries"]) == 3
