"""What the tool must never do: destroy a user's file, lose a result in silence, or drive the terminal."""

import json
import os
import pty
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import CLCC, PROGRAMS, kernel

PRECIOUS = {
    "source": kernel().encode(),
    "makefile": b"all: \\\n a.bin\n\tcc -o app app.c\n",
    "notes": b"todo: tune the blur\n",
    "program": Path("/bin/true").read_bytes(),
}
WRITERS = {
    "bundle": ("export",),
    "binary": ("build", "a.cl", "-o"),
    "depfile": ("build", "a.cl", "--depfile-target", "t", "--depfile"),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_only_a_file_of_the_same_kind_is_overwritten(quick, kind):
    quick.write("a.cl", kernel())
    quick.clcc("build", "a.cl")
    others = dict(PRECIOUS, cache=(quick.cache / "clcache.mdb").read_bytes())
    for name, words in WRITERS.items():
        quick.clcc(*words, name)
        others[name] = (quick.cwd / name).read_bytes()
    own = others.pop(kind)
    (quick.cwd / "link").symlink_to("out")
    for content in others.values():
        path = quick.write("out", content)
        for name in ("out", "link"):
            assert "--overwrite" in quick.clcc(*WRITERS[kind], name, status=2).stderr
        assert path.read_bytes() == content
    quick.clcc(*WRITERS[kind], "out", "--overwrite")
    assert path.read_bytes() == own
    for content in (own, b""):
        quick.write("out", content)
        quick.clcc(*WRITERS[kind], "out")
        assert path.read_bytes() == own


def test_one_drivers_binary_replaces_anothers(world, driver):
    world.write("a.cl", kernel())
    world.clcc("build", "a.cl", "-o", "a.bin")
    world.use("oclgrind")
    world.clcc("build", "a.cl", "-o", "a.bin")
    assert (world.cwd / "a.bin").read_bytes().startswith(b"BC")


def test_a_name_cannot_promise_another_format(quick):
    quick.write("a.cl", kernel())
    for name, promise in [("a.spv", "SPIR-V"), ("a.PTX", "PTX"), ("a.bundle", "clcc export"), ("b.cl", "source")]:
        assert promise in quick.clcc("build", "a.cl", "-o", name, status=2).stderr
        assert not (quick.cwd / name).exists()
    assert "source" in quick.clcc("export", "b.cl", status=2).stderr
    assert "same file" in quick.clcc("build", "a.cl", "-o", "x", "--depfile", "x", status=2).stderr
    quick.clcc("build", "a.cl", "-o", "a.bc")  # Oclgrind's binary is LLVM bitcode.


def write_bulky_kernels(world, folder, count):
    for i in range(count):
        table = ",".join(str(j * 2654435761 % 2**31) for j in range(4000))
        world.write(f"{folder}/{i}.cl", kernel(f"{folder}[out[0]] + {i}", f"constant int {folder}[] = {{{table}}};\n"))


def test_a_build_that_does_not_fit_the_size_limit_fails(quick):
    write_bulky_kernels(quick, "k", 12)
    quick.env["CLCACHE_MAX_SIZE"] = "200K"
    lines = quick.clcc("build", "k", status=3).stderr.splitlines()
    kept = len(quick.json("list")["entries"])
    assert 0 < kept < 12 and f"only {kept} of the 12" in lines[-2] and "CLCACHE_MAX_SIZE" in lines[-2]
    assert lines[-1] == f"built {kept}, cached 0, failed {12 - kept}"
    results = quick.json("build", "k", status=3)["results"]
    listed = {each["key"] for each in quick.json("list")["entries"]}
    assert {each["key"] for each in results if each["stored"]} == listed
    assert {each["status"] for each in results if not each["stored"]} == {"failed"}
    quick.clcc("build", "k", env={"CLCACHE_MAX_SIZE": "4M"})


def test_bundles_that_do_not_fit_the_size_limit_together_are_refused(quick):
    for name in "ab":
        write_bulky_kernels(quick, name, 8)
        quick.clcc("build", name)
        quick.clcc("export", f"{name}.bundle")
        shutil.rmtree(quick.cache)
    quick.env["CLCACHE_MAX_SIZE"] = "300K"
    assert "CLCACHE_MAX_SIZE" in quick.clcc("import", "a.bundle", "b.bundle", status=3).stderr
    assert quick.json("list")["entries"] == []
    assert "all 8 entries" in quick.clcc("import", "a.bundle", "a.bundle").stderr

    # Named programs are never evicted, so they can leave too little room.
    quick.clcc("clear")
    quick.clcc("build", "a", "--named", env={"CLCACHE_MAX_SIZE": "4M"})
    assert "CLCACHE_MAX_SIZE" in quick.clcc("import", "b.bundle", status=3).stderr


def test_an_export_does_not_lose_what_completing_evicts(world):
    for i in range(2):
        world.write("a.cl", "".join(kernel(i).replace(" f(", f" f{j}(") for j in range(8)))
        world.app("file", "a.cl", "--kernel=")
    entries = world.json("list")["entries"]
    assert [each["state"] for each in entries] == ["partial"] * 2
    size_limit = {"CLCACHE_MAX_SIZE": sum(each["bytes"] for each in entries) + 80000}
    assert "CLCACHE_MAX_SIZE" in world.clcc("export", "all.bundle", env=size_limit, status=3).stderr
    assert not (world.cwd / "all.bundle").exists()


def test_a_damaged_cache_does_not_become_a_smaller_bundle(quick):
    write_bulky_kernels(quick, "k", 2)
    quick.clcc("build", "k")
    quick.clcc("export", "all.bundle")
    before = (quick.cwd / "all.bundle").read_bytes()
    path = quick.cache / "clcache.mdb"
    path.write_bytes(path.read_bytes().replace(b"k/0.cl", b"k/7.cl"))
    assert "clcc verify --repair" in quick.clcc("export", "all.bundle", status=1).stderr
    assert (quick.cwd / "all.bundle").read_bytes() == before


# ESC, a bell, a carriage return, DEL, the C1 control CSI, a right-to-left override and an isolate.
HOSTILE = "\x1b]0;x\x07\r\x7f\x9b2J\u202e\u2066"
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\udc80-\udc9f]")


def raw_output(world, *words):
    run = subprocess.run(words, cwd=world.cwd, env=world.environment(), capture_output=True, check=False)
    return (run.stdout + run.stderr).decode(errors="surrogateescape")


def test_no_text_reaches_the_terminal_as_a_control(world, driver):
    in_line = HOSTILE.replace("\r", "")
    name = f"k/a{HOSTILE}.cl"
    world.write(name, f"#warning {in_line}\n".encode() + b"#warning \x9b\n" + kernel().encode())
    world.write("bad.cl", f"/* {in_line} */ nope\n")
    world.write("k/clcc.json", json.dumps({"variants": {HOSTILE: ["N=1"]}}))
    commands = [("build", "k", "--named"), ("build", "k", "--verbose"), ("check", "bad.cl"), ("show", name)]
    if driver == "oclgrind":
        world.write("m/a.cl", kernel())
        world.write("m/clcc.json", json.dumps({HOSTILE: 1}))
        commands += [("list",), ("explain", "k"), ("build", "m"), ("export", HOSTILE), ("import", HOSTILE)]
        commands += [("verify", HOSTILE), ("stats", "--cache", HOSTILE), ("list", "--json"), (HOSTILE,)]
        commands += [("run", "--", HOSTILE), ("devices", "--device", HOSTILE), ("matmul", "--kernel", HOSTILE)]
    for words in commands:
        text = raw_output(world, CLCC, *words)
        assert not CONTROL.search(text) and "\\u202e" in text, (words, text)
    assert world.json("list")["entries"][0]["file"] == name
    world.env["CLCACHE_LOG"] = "stderr"
    assert not CONTROL.search(raw_output(world, CLCC, "build", "k"))


def test_a_character_that_two_writes_share_is_escaped_whole(quick):
    text = raw_output(quick, CLCC, "é\u202e" * 10000)
    assert text.count("é\\u202e") == 10000


def test_a_terminal_gets_only_the_tools_own_colours(quick):
    quick.write("a.cl", "/* \x1b[8m */ nope\n")
    ours, theirs = pty.openpty()
    quick.run(CLCC, "check", "a.cl", env={"TERM": "xterm"}, stdout=theirs, stderr=theirs, status=1)
    os.close(theirs)
    shown = os.read(ours, 65536).decode()
    os.close(ours)
    assert "\x1b[1;31merror:\x1b[0m" in shown and "\x1b[8m" not in shown
    line, caret = re.findall(r" \| (.*)", re.sub("\x1b.*?m", "", shown))[:2]
    assert caret.index("^") == line.index("nope")


def test_a_recording_cannot_drive_the_terminal(quick):
    quick.write("a.cl", kernel(1, "#warning \u202e\x1b\n"))
    record = ("run", "--record", "a.clrec", "--", PROGRAMS / "app", "file", "a.cl", "--options=-DN=\x1b\u202e")
    quick.clcc(*record)
    for command in ("list", "build", "explain"):
        text = raw_output(quick, CLCC, command, "a.clrec")
        assert not CONTROL.search(text) and "\\u202e" in text, text
