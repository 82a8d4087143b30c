"""Manifests, linking, SPIR-V and depfiles."""

import json
import os

import pytest
from harness import CLCC, kernel, outcome, write_spirv


def test_a_manifest_gives_options_variants_filters_and_shapes(world):
    manifest = {
        "options": "-DBASE=100",
        "include": ["../inc"],
        "files": {
            "a.cl": {"variants": {"small": ["N=1"], "big": ["N=2", "BIG"]}, "local_sizes": ["f=2,2"]},
            "gpu_*.cl": {"devices": ["gpu"]},
            "draft.cl": {"skip": True},
            "old": {"skip": True},
        },
    }
    world.write("k/clcc.json", json.dumps(manifest, indent=1).replace("\n", "\r\n").encode("utf-8-sig"))
    world.write("k/a.cl", kernel("BASE + M + N", "#include <m.h>\n"))
    world.write("inc/m.h", "#define M 10\n")
    for name in ("gpu_only.cl", "draft.cl", "old/b.cl", ".hidden/c.cl"):
        world.write(f"k/{name}", "does not compile")
    results = world.json("build", "k")["results"]
    assert [(each["file"], each["variant"]) for each in results] == [("k/a.cl", "small"), ("k/a.cl", "big")]
    assert world.statuses("k/a.cl") == ["cached", "cached"]
    assert "nothing to build" in world.clcc("build", "k/gpu_only.cl").stderr
    assert "f=2,2,1" in world.json("list")["entries"][0]["shapes"]
    assert outcome(world.app("file", "k/a.cl", "--options=-DN=2 -DBIG -DBASE=100 -Iinc")) == ("hit", 112)


@pytest.mark.parametrize(
    "text, message",
    [
        ('{\n "options": "-w",\n}', "clcc.json:3:1: error: string or '}' expected"),
        ('{"files": {\n  "a.cl": {\n   "option": ""}}}', 'clcc.json:3:4: error: "files"."a.cl"."option" is not a key'),
        ('{"files": {"b.cl": {}}}', 'clcc.json:1:12: error: "files"."b.cl" matches nothing'),
        ('{"local_sizes": ["8x8"]}', 'has "8x8"'),
        ('{"options": "-I inc"}', 'list folders under "include"'),
        ('{"variants": {"v": ["-DN=1"]}}', '"variants"."v" must hold NAME'),
        ('{"skip": true, "skip": false}', "duplicate"),
        (json.dumps({"variants": {str(i): [] for i in range(65537)}}), "past the limit of 65536"),
        ('{"files": {"../k/a.cl": {}}}', "must be a path below"),
        ('{"files": {"*/a.cl": {}}}', "matches nothing"),
        ('{"variants": "gemm"}', "only for the files of the matmul library"),
        ('// why\n{}', "JSON has no comments"),
        ('{"options": "-DN=1\xa0-w"}', "no-break space"),
        ("[]", "the manifest must be an object"),
        ("{}".encode("utf-16"), "UTF-16"),
    ],
    ids=range(15),
)
def test_a_mistake_in_a_manifest_has_its_place(quick, text, message):
    quick.write("k/a.cl", kernel())
    quick.write("k/clcc.json", text)
    (line,) = quick.clcc("build", "k", status=2).stderr.splitlines()
    assert message in line


def test_files_are_linked_into_one_program(world, driver):
    world.write("k/main.cl", kernel("twice(N)", "uint twice(uint);\n"))
    world.write("k/lib.cl", '#include "factor.h"\nuint twice(uint x) { return FACTOR * x; }\n')
    world.write("k/factor.h", "#define FACTOR 2\n")
    assert world.statuses("--link", "k/main.cl", "k/lib.cl", "-DN=4") == ["built"]
    world.write("k/clcc.json", '{"files": {"main.cl": {"link": ["lib.cl"]}}}')
    assert world.statuses("k", "-DN=4") == ["cached"]
    linked = ("file", "k/main.cl", "k/lib.cl", "--options=-DN=4")
    assert outcome(world.app(*linked)) == ("hit", 8)
    world.write("k/factor.h", "#define FACTOR 3\n")
    assert outcome(world.app(*linked)) == ("miss", 12)
    world.write("k/lib.cl", "\nint twice(int x) { return nope; }\n")
    assert "k/lib.cl:2:27: error:" in world.clcc("build", "k", "-DN=4", status=1).stderr


def test_spirv(world, driver):
    write_spirv(world.cwd / "a.spv")
    if driver not in ("pocl7", "intel"):
        assert "does not take SPIR-V" in world.clcc("build", ".", status=1).stderr
        return
    assert world.statuses(".") == ["built"]
    assert outcome(world.app("file", "a.spv")) == outcome(world.app("string", "a.spv")) == ("hit", 42)


@pytest.mark.parametrize("tool", ["make", "ninja"])
def test_a_depfile_rebuilds_when_a_header_changes(quick, tool):
    quick.write("a.cl", kernel("N", '#include "odd $# na:me.h"\n'))
    header = quick.write("odd $# na:me.h", "#define N 1\n")
    command = f"{CLCC} build a.cl -o a.bin --depfile a.d"
    quick.write("Makefile", f"a.bin: a.cl\n\t{command}\n-include a.d\n")
    quick.write("build.ninja", f"rule cl\n command = {command}\n depfile = a.d\nbuild a.bin: cl a.cl\n")
    assert "built " in quick.run(tool).stdout
    assert "Oclgrind" not in quick.run(tool).stdout
    header.write_text("#define N 2\n")
    later = (quick.cwd / "a.bin").stat().st_mtime + 2
    os.utime(header, (later, later))
    assert "built " in quick.run(tool).stdout
    header.unlink()
    quick.write("a.cl", kernel())
    assert "built " in quick.run(tool).stdout
