"""clcc run: the process around the application, and recordings."""

import json
import os
import pty
import random
import shutil
import signal
import struct
import subprocess
import sys
from pathlib import Path

import pytest
from cli.test_format import digest, string
from harness import BUILD, CLCC, PROGRAMS, SANITIZE, kernel, wait_until

APP = (PROGRAMS / "app", "plain", "a.cl")
LOADER = next(Path("/usr/lib").glob("*/libOpenCL.so.1"))


def run(world, *arguments, **options):
    return world.clcc("run", *arguments, **options)


def value(done):
    return json.loads(done.stdout)["values"][0][0]


def journals(world):
    return list(world.cache.glob("*/events-*"))


def test_streams_arguments_and_status_pass_through(quick):
    script = 'cat; echo "$@"; echo problem >&2; exit 7'
    done = run(quick, "-q", "--", "sh", "-c", script, "sh", "--record", "a b", stdin="input\n", status=7)
    assert (done.stdout, done.stderr) == ("input\n--record a b\n", "problem\n")
    assert run(quick, "-q", "echo", "-q", "--help").stdout == "-q --help\n"
    assert not journals(quick)


def test_a_command_that_cannot_start(quick):
    assert run(quick, "absent", status=127).stderr == "clcc: cannot run absent: No such file or directory\n"
    assert "Permission denied" in run(quick, quick.write("data", ""), status=126).stderr
    assert "usage: clcc run" in run(quick, status=2).stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1])
def test_signals_reach_the_application(quick, number):
    script = f"trap 'exit 9' {number.value}; echo ready; while :; do sleep 0.02; done"
    defaults = {"preexec_fn": lambda: signal.signal(number, signal.SIG_DFL)}
    with quick.start(CLCC, "run", "sh", "-c", script, **defaults) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(number)
        assert process.wait(60) == 9


def test_ctrl_c_reaches_the_application_once(quick):
    script = (
        "import signal; s = {signal.SIGINT}; signal.pthread_sigmask(signal.SIG_BLOCK, s); print(flush=True);"
        "signal.sigwait(s); print(signal.sigtimedwait(s, 0.3))"
    )
    keyboard, terminal = pty.openpty()
    command = ("setsid", "--wait", "--ctty", CLCC, "run", sys.executable, "-c", script)
    with quick.start(*command, stdin=terminal) as process:
        process.stdout.readline()
        os.write(keyboard, b"\x03")
        assert process.stdout.read() == "None\n"
    assert process.returncode == 0


def test_death_by_a_signal_is_passed_on(quick):
    run(quick, "sh", "-c", "kill -TERM $$", status=-signal.SIGTERM)


def test_the_summary(quick):
    quick.write("a.cl", kernel())
    first = run(quick, *APP, "--save=a.bin").stderr
    assert "0 hits, 1 miss, 0 bypassed\n" in first
    assert quick.outcomes() == ["miss"]
    (second,) = run(quick, *APP).stderr.splitlines()
    assert second.startswith("clcc: 1 hit, 0 misses, 0 bypassed")
    assert run(quick, "--quiet", *APP).stderr == ""
    assert "the layer never loaded" in run(quick, "true").stderr
    assert "only loaded binaries of its own" in run(quick, PROGRAMS / "app", "binary", "a.bin").stderr
    assert "1 hit, 0 misses" in run(quick, PROGRAMS / "app", "file", "a.cl").stderr
    assert "built no program" in run(quick, CLCC, "devices").stderr
    quick.write("a.cl", kernel("sizeof __DATE__"))
    assert "bypassed because <source> uses __DATE__" in run(quick, *APP).stderr


def test_a_miss_is_stored_at_once(quick):
    quick.write("a.cl", kernel())
    script = f'"$@" >/dev/null && {CLCC} list --json'
    (entry,) = json.loads(run(quick, "sh", "-c", script, "sh", *APP).stdout)["entries"]
    assert entry["file"] == "<source> of app"


def test_launches_are_learnt_on_misses_and_on_hits(world):
    world.write("a.cl", kernel())
    shapes = [("--global=64,4", "--local=8,2"), ("--global=70000", "--offset")]
    for launch in shapes:
        assert len(world.compiled_by_driver(lambda env: run(world, *APP, *launch, env=env))) == 1
    for launch in shapes:
        assert world.compiled_by_driver(lambda env: run(world, *APP, *launch, env=env)) == []
        assert "compiled at launch" not in run(world, *APP, *launch).stderr
    assert world.outcomes() == ["miss"] + ["hit"] * 5


def test_variables_that_the_application_sets_reach_the_workers(quick):
    quick.write("a.cl", kernel("N"))
    script = 'OCLGRIND_BUILD_OPTIONS=-DN=3 "$@"; OCLGRIND_BUILD_OPTIONS=-DN=4 "$@"'
    for outcomes in (["miss"] * 2, ["hit"] * 2):
        output = "".join(run(quick, "sh", "-c", script, "sh", *APP).stdout.split())
        assert "[[3," in output and "[[4," in output and quick.outcomes() == outcomes


@pytest.mark.parametrize("victim", ["application", "clcc"])
def test_what_a_killed_run_built_is_not_lost(quick, victim):
    command = (CLCC, "run", "sh", "-c", 'echo $$; exec "$@"', "sh", PROGRAMS / "transcript", "hang")
    for expected in ("miss", "hit"):
        with quick.start(*command) as process:
            application = int(process.stdout.readline())
            assert process.stdout.readline() == "hang: result = 5\n"
            os.kill(process.pid if victim == "clcc" else application, signal.SIGKILL)
            assert process.stdout.read() == "", "the application does not outlive clcc"
        assert process.returncode == -signal.SIGKILL and quick.outcomes() == [expected]


def test_a_running_journal_is_left_alone_and_an_abandoned_one_is_removed(quick):
    with quick.start(CLCC, "run", PROGRAMS / "transcript", "hang") as process:
        process.stdout.readline()
        run(quick, "true")
        assert len(journals(quick)) == 1
        process.kill()
        process.stdout.read()
    wait_until(lambda: run(quick, "true") and not journals(quick))


def without_layers(world):
    """A folder with a loader that knows no layers, as CUDA's does."""
    image = LOADER.read_bytes().replace(b"OPENCL_LAYERS", b"OPENCL_ABSENT")
    world.write("cuda/libOpenCL.so.1", image)
    (world.cwd / "cuda/libOpenCL.so").symlink_to("libOpenCL.so.1")
    return world.cwd / "cuda"


def test_a_loader_without_layers_is_replaced(quick):
    quick.write("a.cl", kernel(4))
    quick.env["LD_LIBRARY_PATH"] = without_layers(quick)
    for expected in ("miss", "hit"):
        assert value(run(quick, *APP)) == 4 and quick.outcomes() == [expected]
    assert "not a loader with layers" in run(quick, "--loader=cuda/libOpenCL.so.1", "true", status=2).stderr


@pytest.mark.skipif(bool(SANITIZE), reason="Python cannot load a layer that was built with sanitizers")
@pytest.mark.parametrize("name", ["libOpenCL", "libOpenCL.so", "libOpenCL.so.1"])
def test_the_replacement_reaches_dlopen_and_keeps_the_listed_drivers(quick, name):
    (icd,) = (quick.root / "vendors").iterdir()
    quick.env |= {"LD_LIBRARY_PATH": without_layers(quick), "OCL_ICD_FILENAMES": icd.read_text().strip()}
    icd.unlink()
    script = f"import ctypes as c; exit(c.CDLL('{name}').clGetPlatformIDs(0, None, c.byref(c.c_uint())))"
    assert "built no program" in run(quick, sys.executable, "-c", script).stderr


def test_a_moved_installation_finds_its_layer(quick):
    subprocess.run(["cmake", "--install", BUILD, "--prefix", quick.root / "first"], check=True, capture_output=True)
    moved = (quick.root / "first").rename(quick.root / "a second place")
    (quick.cwd / "link").symlink_to(moved / "bin/clcc")
    quick.write("a.cl", kernel())
    assert "1 miss" in quick.run("./link", "run", *APP).stderr
    next(moved.glob("**/libclcache_layer.so")).unlink()
    assert "cannot find the layer" in quick.run("./link", "run", *APP, status=3).stderr


@pytest.mark.parametrize("home", [None, "/proc/absent"])
def test_a_bundle_serves_without_a_home(world, home):
    world.write("a.cl", kernel(8))
    world.clcc("build", "a.cl", "--local-size=1")
    world.clcc("export", "a.bundle")
    world.lookups()
    world.env |= {"HOME": home, "CLCACHE_DIR": None, "POCL_CACHE_DIR": None, "CLCACHE_BUNDLES": "a.bundle"}
    done = run(world, "sh", "-c", 'echo "$POCL_CACHE_DIR" >&2; exec "$@"', "sh", *APP, "--local=1")
    assert value(done) == 8 and world.outcomes() == ["hit"]
    assert done.stderr.startswith(str(world.root / "tmp")) and not list((world.root / "tmp").iterdir())


def test_a_cache_that_takes_nothing(quick):
    quick.write("a.cl", kernel(4))
    assert "stored" not in run(quick, *APP, env={"CLCACHE_MODE": "readonly"}).stderr
    assert not quick.cache.exists()
    quick.cache.write_text("not a folder")
    done = run(quick, *APP)
    assert value(done) == 4 and "not all is stored" in done.stderr


def test_a_recording_warms_another_driver_without_the_application(quick):
    quick.write("a.cl", kernel("N", '#include "n.h"\n'))
    header = quick.write("inc/n.h", "#define N 6\n")
    launch = (*APP, "--options=-Iinc", "--global=12", "--local=3")
    script = f'{PROGRAMS}/transcript link >/dev/null && "$@"'
    assert "recorded 4 programs" in run(quick, "--record=app.clrec", "sh", "-c", script, "sh", *launch).stderr
    run(quick, "--record=again.clrec", "sh", "-c", script, "sh", *launch)
    assert (quick.cwd / "again.clrec").read_bytes() == (quick.cwd / "app.clrec").read_bytes(), "hits are recorded too"

    shutil.rmtree(quick.cache)
    header.rename(quick.cwd / "away")
    quick.use("pocl", "oclgrind")
    assert quick.statuses("app.clrec", "--device=all") == ["built"] * 8
    assert quick.statuses("app.clrec", "--require-cached") == ["cached"] * 8
    (quick.cwd / "away").rename(header)
    quick.use("pocl")
    quick.lookups()
    assert quick.compiled_by_driver(lambda env: run(quick, "sh", "-c", script, "sh", *launch, env=env)) == []
    assert quick.outcomes() == ["hit"] * 4


def test_mistakes_about_recordings(quick):
    assert "ends in .clrec" in run(quick, "--record=a.cl", "touch", "ran", status=2).stderr
    assert "cannot write" in run(quick, "--record=absent/a.clrec", "touch", "ran", status=2).stderr
    assert not (quick.cwd / "ran").exists()
    earlier = quick.write("a.clrec", "earlier")
    assert "--overwrite" in run(quick, "--record=a.clrec", "true", status=2).stderr
    assert "no program to record" in run(quick, "--record=a.clrec", "--overwrite", "true", status=1).stderr
    assert earlier.read_text() == "earlier"
    assert "is not a recording" in quick.clcc("build", "a.clrec", status=1).stderr
    assert "has its own options" in quick.clcc("build", "a.clrec", "-DN", status=2).stderr


def recording(options=b"", name=b"a.cl", shapes=b"f=1,1,1\n", version=1):
    """A recording written from docs/format.md alone, of a source that includes one header."""
    texts = (b'#include "\0/1"\nkernel void f(global int *out) { out[0] = N; }\n', b"#define N 2\n")
    files = b"".join(string(name) + string(name) + bytes(16) + string(text) for text in texts)
    unit = struct.pack("<II", 0, 0) + string(options) + string(b"") * 3 + struct.pack("<I", 2) + files
    recipe = struct.pack("<II", 0, 0) + string(b"") * 2 + struct.pack("<I", 1) + unit
    body = b"\x89CLREC\r\n" + struct.pack("<II", version, 1) + string(recipe) + string(shapes)
    return body + digest(body)


def test_format_1_stays_readable(quick):
    quick.write("a.clrec", recording())
    assert quick.statuses("a.clrec") == ["built"]
    quick.write("a.cl", '#include "n.h"\nkernel void f(global int *out) { out[0] = N; }\n')
    quick.write("n.h", "#define N 2\n")
    assert quick.statuses("a.cl") == ["cached"]
    quick.write("a.clrec", recording(version=2))
    assert "use a newer clcc" in quick.clcc("build", "a.clrec", status=1).stderr


def test_a_damaged_recording_is_refused(quick):
    sound = recording()
    chance = random.Random(5)
    for trial in range(24):
        at = chance.randrange(len(sound))
        flipped = sound[:at] + bytes([sound[at] ^ 1 << chance.randrange(8)]) + sound[at + 1 :]
        quick.write("a.clrec", flipped if trial % 2 else sound[:at])
        done = quick.clcc("build", "a.clrec", status=1)
        assert done.stdout == "" and done.stderr.startswith("clcc: a.clrec is ")
    assert quick.json("list")["entries"] == []


def test_no_path_in_a_recording_is_written(world):
    outside = world.root / "outside"
    for name in (b"../" * 9 + bytes(outside), bytes(outside)):
        world.write("a.clrec", recording(name=name, shapes=name + b"=1,1,1\n"))
        world.clcc("build", "a.clrec")
    for options in (b"-o " + bytes(outside), b"-save-temps", b"-DA\0 -o x", b"-I."):
        world.write("a.clrec", recording(options=options))
        assert "could name a file" in world.clcc("build", "a.clrec", status=1).stderr
    assert not outside.exists() and [path.name for path in world.cwd.iterdir()] == ["a.clrec"]
