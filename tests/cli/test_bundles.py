"""Bundles: export, import, use in place, and programs shipped without their sources."""

import json
import os
import platform
import random
import re
import shutil

import pytest
from faults.clients import KERNEL, User, client, namespaces, versions
from harness import CLCC, DRIVERS, PROGRAMS, SANITIZE, SOURCE, outcome


@pytest.fixture(autouse=True)
def kernels(world):
    world.use("oclgrind")
    world.write("kernels/one.cl", KERNEL % 1)
    world.write("kernels/more/two.cl", KERNEL % 2)


def ship(world, *build, export=()):
    """Builds, exports, and leaves the cache empty."""
    world.clcc("build", *build)
    world.clcc("export", "all.bundle", *export)
    shutil.rmtree(world.cache)
    return world.cwd / "all.bundle"


def listed(world, *bundles):
    return sorted((each["file"], "Oclgrind" in each["device"]) for each in world.json("list", *bundles)["entries"])


def test_one_bundle_serves_several_kinds_of_device_in_another_folder(world):
    world.use("pocl", "oclgrind")
    world.clcc("build", "kernels", "--local-size", "1")
    for options, expected in [
        (["--device", "oclgrind"], [("kernels/more/two.cl", True), ("kernels/one.cl", True)]),
        (["--device", "portable", "--source", "one.cl"], [("kernels/one.cl", False)]),
        (["--source", "kernels/more/", "--source", "*.spv"], [("kernels/more/two.cl", False), ("kernels/more/two.cl", True)]),
    ]:
        world.clcc("export", "part.bundle", *options)
        assert listed(world, "part.bundle") == expected
    assert "no such entries" in world.clcc("export", "none.bundle", "--source", "three.cl", status=1).stderr

    bundle = ship(world, "kernels")
    assert sorted(path.name for path in world.cwd.iterdir()) == ["all.bundle", "kernels", "part.bundle"]
    assert "sound; 4 intact, 4 loaded" in world.clcc("verify", "--load", bundle).stdout
    assert "state: complete" in world.clcc("show", "kernels/one.cl", bundle).stdout
    os.rename(world.cwd / "kernels", world.cwd / "moved")
    world.env |= {"CLCACHE_BUNDLES": f"missing.bundle:{bundle}", "CLCACHE_MODE": "strict"}
    world.clcc("build", "moved", "--require-cached", "--local-size", "1")
    assert "no faster code for f at the local size 2,1,1" in world.clcc("build", "moved", "--require-cached", "--local-size", "2", status=1).stderr
    for name in ("oclgrind", "pocl"):
        world.use(name)
        assert world.app("file", "moved/more/two.cl")["values"][0][0] == 2
    assert not world.compiled_by_driver(lambda env: world.run(PROGRAMS / "app", "file", "moved/one.cl", "--local", "1", env=env))
    assert not world.cache.exists()


def test_a_bundle_on_a_read_only_mount_for_a_user_without_a_home(world):
    user = User(world, 61001)
    bundle = ship(world, "kernels")
    user.words[:0] = [*namespaces("--mount"), "sh", "-ec", f'mount --bind -o ro {world.cwd} {world.cwd}; exec "$@"', "sh"]
    variables = {"HOME": None, "CLCACHE_DIR": None, "CLCACHE_BUNDLES": bundle, "CLCACHE_MODE": "strict"}
    assert json.loads(user.run("app", "file", "kernels/one.cl", env=variables).stdout)["values"][0][0] == 1
    user.run("clcc", "build", "kernels", "--require-cached", env=variables)
    world.use("pocl")
    assert "POCL_CACHE_DIR" in user.run("clcc", "devices", env={"POCL_CACHE_DIR": world.cwd / "pocl"}, status=3).stderr


def test_the_same_entries_give_the_same_bytes(world):
    first = ship(world, "kernels")
    assert "imported 2" in world.clcc("import", first).stdout
    assert "imported 0" in world.clcc("import", first).stdout
    world.app("file", "kernels/one.cl")
    world.clcc("export", "again.bundle", env={"MALLOC_PERTURB_": 90})
    assert (world.cwd / "again.bundle").read_bytes() == first.read_bytes()


def test_a_failed_export_leaves_the_old_bundle(world):
    bundle = ship(world, "kernels")
    before = bundle.read_bytes()
    client(world, "fill", 0, 100, "100K")
    assert "ulimit -f" in world.run("prlimit", "--fsize=6000000", CLCC, "export", bundle, status=1).stderr
    assert bundle.read_bytes() == before and len(list(world.cwd.iterdir())) == 2
    os.mkfifo(world.cwd / "fifo")
    assert "not a regular file" in world.clcc("export", "fifo", status=1).stderr


def test_import_and_lookup_prefer_the_more_finished(world):
    world.use("pocl")
    plain = ship(world, "kernels/one.cl").rename(world.cwd / "plain.bundle")
    shaped = ship(world, "kernels/one.cl", "--local-size", "2")
    gate = ["build", "kernels/one.cl", "--local-size", "2", "--require-cached"]
    world.clcc("import", plain)
    world.clcc(*gate, status=1)
    world.clcc(*gate, env={"CLCACHE_BUNDLES": shaped})

    # The more finished entry loses when the driver does not take it.
    elsewhere = {"CLCACHE_DIR": "elsewhere"}
    world.clcc("import", shaped, env=elsewhere)
    world.run(PROGRAMS / "cut_binary", world.json("list")["entries"][0]["key"], env=elsewhere)
    world.clcc("export", "broken.bundle", env=elsewhere)
    assert "imported 0" in world.clcc("import", "broken.bundle").stdout
    assert not list((world.root / "tmp").iterdir())

    world.clcc("import", shaped, plain)
    world.clcc(*gate, env={"CLCACHE_BUNDLES": plain})


def test_import_keeps_what_is_pinned_and_refuses_what_cannot_fit(world):
    client(world, "pin", 0, 2, "1K")
    client(world, "fill", 2, 100, "100K")
    world.clcc("export", "all.bundle")
    world.clcc("clear", "--all")
    assert "CLCACHE_MAX_SIZE" in world.clcc("import", "all.bundle", env={"CLCACHE_MAX_SIZE": "5M"}, status=3).stderr
    assert world.json("stats")["entries"] == 0
    world.clcc("import", "all.bundle")
    assert versions(world, 0, 100) == [0] * 100 and world.json("stats")["pinned"] == 2


def with_format(world, data, number):
    """The same bundle, with a trailer that claims another format."""
    fields = data[-64:-48] + number.to_bytes(4, "little") + data[-44:-16]
    return data[:-64] + fields + bytes.fromhex(world.run("xxh128sum", world.write("fields", fields)).stdout[:32])


def test_bad_bundles_are_refused_with_the_cause_and_are_misses(world):
    good = ship(world, "kernels/one.cl").read_bytes()
    assert with_format(world, good, 1) == good
    client(world, "put", 0, 1, "1K")
    before = (world.cache / "clcache.mdb").read_bytes()
    inside = good.index(b"ENT1") + 100
    for content, cause in [
        (b"", "truncated"),
        (good[:-1], "truncated"),
        (good[:9000], "truncated"),
        (good[:8192] + bytes(len(good) - 8192), "truncated"),
        (good[:inside] + bytes([good[inside] ^ 1]) + good[inside + 1 :], "damaged"),
        (b"kernel void f() {}\n" * 1000, "not made by clcc"),
        (before, "not a bundle"),
        (with_format(world, good, 2), "newer format"),
    ]:
        world.write("bad.bundle", content)
        assert cause in world.clcc("import", "all.bundle", "bad.bundle", status=1).stderr
        assert (world.cache / "clcache.mdb").read_bytes() == before
        assert cause in world.clcc("verify", "bad.bundle", status=1).stderr
        report = world.app("file", "kernels/one.cl", env={"CLCACHE_BUNDLES": "bad.bundle", "CLCACHE_MODE": "readonly"})
        assert report["values"][0][0] == 1 and cause in report["results"][0]["reason"]
    assert "No such file" in world.clcc("import", "missing.bundle", status=1).stderr

    rng = random.Random(1)
    for _ in range(40):
        at = rng.choice([rng.randrange(len(good)), len(good) - 1 - rng.randrange(64)])
        world.write("bad.bundle", good[:at] + bytes([good[at] ^ 1 << rng.randrange(8)]) + good[at + 1 :])
        world.clcc("import", "bad.bundle", status=1)
    assert (world.cache / "clcache.mdb").read_bytes() == before


def test_a_bundle_holds_no_source_text(world, driver):
    world.write("secret.h", "#warning hush in a header\n")
    world.write("secret.cl", '#include "secret.h"\n/* hush */ kernel void f(global int *out) { out[0] = 1 / 0; /* hush */ }\n')
    world.clcc("build", "secret.cl", "--name", "secret")
    assert driver == "rusticl" or b"hush" in (world.cache / "clcache.mdb").read_bytes()
    world.clcc("export", "all.bundle")
    content = (world.cwd / "all.bundle").read_bytes()
    assert b"hush" not in content and b"out[0]" not in content
    assert world.app("named", "all.bundle", "secret", "--kernel", "")["error"] == 0


def test_programs_load_by_name_and_variant(world):
    world.write("kernels/one.cl", "kernel void f(global int *out) { out[0] = N; }\n")
    world.write("kernels/clcc.json", '{"files": {"one.cl": {"variants": {"small": ["N=8"], "large": ["N=64"]}}}}')
    world.clcc("build", "kernels", "--named")
    world.clcc("build", "kernels/more/two.cl", "--name", "a b", "--variant", "v")
    world.clcc("clear")
    world.clcc("export", "app.bundle", "--named")
    shutil.rmtree(world.cwd / "kernels")
    for words, value in [(["one", "small"], 8), (["one", "large"], 64), (["two"], 2), (["a b", "v"], 2)]:
        assert world.app("named", "app.bundle", *words)["values"][0][0] == value

    (shown,) = world.json("show", "two", "app.bundle")["entries"]
    assert world.app("named", "app.bundle", "two", "", shown["digest"])["error"] == 0
    wrong = world.app("named", "app.bundle", "one", "small", shown["digest"])
    assert wrong["error"] == -20005 and shown["digest"] in wrong["message"]
    unknown = world.app("named", "app.bundle", "one", "huge")
    assert unknown["error"] == -20005 and '"one" [small]' in unknown["message"] and '"two"' in unknown["message"]
    assert "OCLGRIND_ANYTHING" in world.app("named", "app.bundle", "two", env={"OCLGRIND_ANYTHING": 0})["message"]

    # Neither the cache nor other bundles are searched, though both have it.
    world.clcc("export", "other.bundle", "--source", "one")
    world.env["CLCACHE_BUNDLES"] = "app.bundle"
    assert world.app("named", "other.bundle", "two")["error"] == -20005
    assert world.app("named", "missing.bundle", "two")["error"] == -20002
    world.use("pocl")
    assert "has one for: Oclgrind" in world.app("named", "app.bundle", "two")["message"]


def test_a_name_follows_its_latest_source_and_has_one_owner(world):
    ship(world, "kernels/one.cl", "--name", "main")
    world.clcc("build", "kernels/more/two.cl", "--name", "main")
    world.clcc("import", "all.bundle")
    world.clcc("export", "new.bundle")
    assert world.app("named", "new.bundle", "main")["values"][0][0] == 1
    assert "both be named" in world.clcc("build", "kernels", "--name", "main", status=2).stderr
    world.write("now.cl", "constant char now[] = __TIME__; kernel void f() {}\n")
    assert "cannot name" in world.clcc("build", "now.cl", "--named", status=1).stderr


@pytest.mark.parametrize("name", ["pocl", "pocl7"])
def test_a_baseline_target_is_keyed_in_place_of_the_host(world, name):
    if not DRIVERS[name] or platform.machine() != "x86_64":
        pytest.skip(f"the baseline test needs the {name} driver on x86-64")
    world.use(name)
    world.env["POCL_KERNELLIB_NAME"] = "sse2"
    world.write("wide.cl", "kernel void f(global float16 *out) { out[0] = out[0] * out[1] + 1; }\n")
    world.clcc("build", "wide.cl", "--local-size", "1")
    (shown,) = world.json("show", "wide.cl")["entries"]
    identity = {fact["label"]: fact["value"] for fact in shown["identity"]}
    assert identity["variable POCL_KERNELLIB_NAME"] == "sse2"
    model = next(line for line in open("/proc/cpuinfo") if line.startswith("model name")).split(":")[1].strip()
    assert not any(model in value or "CPU" in label for label, value in identity.items())

    world.empty_driver_cache()
    assert world.app("file", "wide.cl", "--local", "1")["results"][0]["outcome"] == "hit"
    code = "".join(world.run("objdump", "-d", path).stdout for path in world.driver_cache.rglob("*.so"))
    assert "%xmm" in code and "%ymm" not in code and "%zmm" not in code
    world.clcc("build", "wide.cl", "--require-cached", env={"POCL_KERNELLIB_NAME": None}, status=1)

    if SANITIZE or not shutil.which("qemu-x86_64"):
        pytest.skip("the run on another CPU needs qemu-user, and a build without sanitizers")
    world.empty_driver_cache()
    run = world.run("qemu-x86_64", "-cpu", "Nehalem", PROGRAMS / "app", "file", "wide.cl", "--local", "1")
    assert json.loads(run.stdout)["results"][0]["outcome"] == "hit"


def spells_in_bitcode(content, text):
    """LLVM packs some strings into 7 or 8 bits a character, at any bit offset."""
    bits = format(int.from_bytes(content, "little"), "b")
    return any("".join(format(ord(letter), width) for letter in reversed(text)) in bits for width in ("07b", "08b"))


def test_a_bundle_holds_no_variables_value(world, driver):
    """Each variable gets a value of its own, so that a failure names the one that got out."""
    names = ("POCL_ANYTHING", "OCLGRIND_ANYTHING", "RUSTICL_ANYTHING", "CL_CONFIG_ANYTHING", "CUDA_FORCE_ANYTHING")
    world.env |= {name: f"hush_{name}" for name in names}
    world.env |= {name: f"-DKEY=hush_{name}" for name in ("POCL_EXTRA_BUILD_FLAGS", "OPENCL_PROGRAM_COMPILE_OPTIONS")}
    for name in ("HOME", "TMPDIR", "CLCACHE_DIR", "POCL_CACHE_DIR"):
        world.env[name] = world.root / f"hush_{name}{'é' * (driver == 'pocl7')}"
        world.env[name].mkdir(mode=0o700)
    world.clcc("build", "kernels/one.cl", "--named", "--local-size", "1")
    world.app("string", "kernels/more/two.cl")
    world.clcc("export", "all.bundle")
    content = (world.cwd / "all.bundle").read_bytes()
    assert set(re.findall(rb"hush_[A-Z_]*", content)) == set()
    assert not spells_in_bitcode(content, "hush_") and (driver not in ("pocl", "pocl7") or spells_in_bitcode(content, "tempfile_"))
    world.env |= {"CLCACHE_DIR": world.cache, "CLCACHE_BUNDLES": "all.bundle"}
    assert world.statuses("kernels/one.cl") == ["cached"]
    assert world.app("named", "all.bundle", "one")["values"][0][0] == 1
    shutil.rmtree(world.env["POCL_CACHE_DIR"])
    assert outcome(world.app("string", "kernels/more/two.cl", "--local", "1")) == ("hit", 2)


def test_list_reads_recordings_and_ends_with_a_count(world):
    recording = world.write("any name", (SOURCE / "tests/frozen/1/app.clrec").read_bytes())
    run = world.clcc("list", recording)
    assert run.stdout.split()[1] == "recorded" and "<source> (f) -DM=2" in run.stdout and run.stderr.startswith("1 entry, ")
    (program,) = world.json("list", recording)["entries"]
    assert program["kernels"] == ["f"] and "header n.h" in world.clcc("show", program["key"][:8], recording).stdout
    assert world.clcc("list", recording, ship(world, "kernels")).stderr.startswith("3 entries, ")
    assert "clcc build" in world.clcc("import", recording, status=1).stderr
    errors = world.clcc("verify", recording, "all.bundle", status=1).stderr.splitlines()
    assert "is a recording" in errors[0] and errors[1:] == ["sound 1, failed 1"]
    world.write("cut.clrec", recording.read_bytes()[:-1])
    assert "record it again" in world.clcc("list", "cut.clrec", status=3).stderr


def test_list_names_an_entry_without_a_file_by_its_application_and_kernels(world):
    world.write("six.cl", KERNEL % 1 + "".join(f"kernel void g{i}() {{}}\n" for i in range(5)))
    world.app("string", "six.cl")
    assert re.search(r"<source> of app \((\w+, ){3}\w+ and 2 more\)  on Oclgrind", world.clcc("list").stdout)
    assert sorted(world.json("list")["entries"][0]["kernels"]) == ["f", "g0", "g1", "g2", "g3", "g4"]
