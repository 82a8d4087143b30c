"""Source trees: which files are built, and which manifests apply to them."""

import fnmatch
import json
import os
import random

import pytest
from harness import kernel, outcome


def manifest(world, folder, **settings):
    world.write(f"{folder}/clcc.json", json.dumps(settings))


def options_by_file(world, *paths, **how):
    """The options of each program that would be built."""
    return {
        each["file"]: " | ".join(part["value"] for part in each["facts"] if part["label"].startswith("options"))
        for each in world.json("explain", *paths, **how)["results"]
    }


def test_an_included_file_without_a_kernel_is_a_header(quick):
    quick.write("k/main.cl", '#define N 3\n#include "include/part.cl"\n#include "both.cl"\n#include "hidden.cl"\n')
    quick.write("k/include/part.cl", '// kernel\n#define K \\\n kernel\n#include "deep.cl"\nint n() { return N; }\n')
    quick.write("k/include/deep.cl", 'constant char s[N + 9] = "kernel";\n')
    quick.write("k/both.cl", kernel())
    quick.write("k/hidden.cl", '#include "entry.h"\nENTRY(g) {}\n')
    quick.write("k/entry.h", "#define QUALIFIER __kernel\n#define ENTRY(name) QUALIFIER void name(void)\n")
    quick.write("k/library.cl", "int alone(void) { return 1; }\n")
    run = quick.clcc("build", "k")
    built = sorted(line.split()[1] for line in run.stdout.splitlines())
    assert built == ["k/both.cl", "k/hidden.cl", "k/library.cl", "k/main.cl"]
    assert run.stderr.splitlines()[-1] == "built 4, cached 0, failed 0; left out 2 headers"
    assert quick.statuses("k/include/part.cl", status=1) == ["failed"]

    # A header stays one when the file that includes it is not built.
    for settings, count in [({"devices": ["no such"]}, "1 for other devices"), ({"skip": True}, "1 that clcc.json skips")]:
        manifest(quick, "k", files={"main.cl": settings})
        assert quick.clcc("check", "k").stderr == f"ok 3, failed 0; left out 2 headers, {count}\n"


def test_headers_are_found_through_variants_and_are_not_linked(quick):
    quick.write("k/main.cl", kernel("n()", "#include PART\n"))
    for name in "ab":
        quick.write(f"k/inc/{name}.cl", "int n(void) { return PART[0]; }\n")
    manifest(quick, "k", include=["inc"], variants={name: [f'PART="{name}.cl"'] for name in "ab"})
    assert quick.statuses("k") == quick.statuses("k", "--link") == ["built"] * 2


def test_a_manifest_applies_to_the_tree_below_it(quick):
    files = {"sub/k.cl": {"options": "-DPATH"}, "./sub/": {"options": "-DFOLDER"}, "k.cl": {"options": "-DTOP"}}
    manifest(quick, "t", options="-DROOT", include=["inc"], files=files | {"**/deep/*.cl": {"options": "-DANY"}})
    manifest(quick, "t/sub/deep", **{"$schema": "clcc.schema.json", "options": "-DINNER"})
    manifest(quick, "t/apart", root=True, include=["../inc"])
    quick.write("t/inc/n.h", "#define N 7\n")
    expected = {
        "t/apart/k.cl": "",
        "t/k.cl": "-DROOT -DTOP",
        "t/sub/deep/k.cl": "-DROOT -DFOLDER -DANY -DINNER",
        "t/sub/k.cl": "-DROOT -DPATH -DFOLDER",
    }
    for name in expected:
        quick.write(name, kernel("N", "#include <n.h>\n"))
    assert options_by_file(quick, "t") == expected
    assert quick.statuses("t") == ["built"] * 4
    assert outcome(quick.app("file", "t/sub/k.cl", "--options=-DROOT -DPATH -DFOLDER -It/inc")) == ("hit", 7)

    # However a file is named, and from wherever, it is built the same way.
    deep = quick.cwd / "t/sub/deep"
    for path in (".", "k.cl", "./k.cl", "..//deep/./k.cl", "../../apart/../sub/deep/", deep / "k.cl"):
        assert list(options_by_file(quick, path, cwd=deep).values()) == [expected["t/sub/deep/k.cl"]]
    assert quick.statuses("k.cl", "--depfile", "d", "--depfile-target", "t", cwd=deep) == ["cached"]
    assert " ../../clcc.json" in (deep / "d").read_text()


def test_skipping_folders(quick):
    for name in ("a.cl", "old/b.cl", "old/keep/c.cl"):
        quick.write(f"t/{name}", kernel())
    manifest(quick, "t", files={"old": {"skip": True, "options": "-DOLD"}})
    assert list(options_by_file(quick, "t")) == ["t/a.cl"]
    assert options_by_file(quick, "t/old") == {"t/old/b.cl": "-DOLD", "t/old/keep/c.cl": "-DOLD"}
    manifest(quick, "t", files={"old": {"skip": True}, "old/keep": {"skip": False}})
    assert list(options_by_file(quick, "t")) == ["t/a.cl", "t/old/keep/c.cl"]


def test_a_linked_file_keeps_its_own_settings(quick):
    quick.write("t/main.cl", kernel("n() + ALL", "int n(void);\n"))
    quick.write("t/lib/n.cl", "#include <m.h>\nint n(void) { return ALL + OWN + M; }\n")
    quick.write("t/inc/m.h", "#define M 100\n")
    own = {"options": "-DOWN=10", "include": ["inc"]}
    manifest(quick, "t", options="-DALL=1", files={"main.cl": {"link": ["./lib/n.cl"]}, "lib/n.cl": own})
    assert options_by_file(quick, "t") == {"t/main.cl": "-DALL=1 | -DALL=1 -DOWN=10"}
    assert quick.clcc("build", "t", "-o", "a.bin").stderr == ""
    assert quick.app("binary", "a.bin")["values"][0][0] == 112
    manifest(quick, "t", options="-DALL=1", files={"lib": own | {"devices": ["gpu"]}})
    warning = quick.clcc("build", "--link", "t/main.cl", "t/lib/n.cl").stderr
    assert '"devices" cannot apply to t/lib/n.cl, which is linked' in warning


def test_no_setting_is_ignored_in_silence(quick):
    quick.write("t/a.cl", kernel(1, '#include "part.cl"\n'))
    for name in ("part.cl", "n.h", "b.ocl", "docs/notes.txt", "inc/m.h"):
        quick.write(f"t/{name}", "")
    idle = ("part.cl", "*.h", "b.ocl", "docs")
    manifest(quick, "t", files={key: {"options": "-w"} for key in idle} | {"n.h": {"skip": True}})
    manifest(quick, "t/inc", options="-w")
    warnings = [line for line in quick.clcc("build", "t").stderr.splitlines() if "applies to no file" in line]
    assert [line.split(" of ")[1].split(" applies")[0] for line in warnings] == [f'"{key}"' for key in idle] + ["the top level"]
    assert quick.clcc("build", "t/a.cl").stderr == ""

    manifest(quick, "t", include=["inc", "Inc "])
    assert quick.clcc("build", "t/a.cl").stderr.count('"include" names') == 1

    (quick.cwd / "t/inc/clcc.json").unlink()
    (quick.cwd / "t/inc/clcc.json").symlink_to("moved.json")
    assert "cannot read t/inc/clcc.json" in quick.clcc("build", "t", status=2).stderr


def test_another_users_manifest_in_a_public_folder_is_not_used(quick):
    if os.geteuid() != 0:
        pytest.skip("only root can make another user's file")
    quick.write("public/mine/a.cl", kernel())
    manifest(quick, "public", options="-DPLANTED")
    os.chown(quick.cwd / "public/clcc.json", 61001, 61001)
    assert options_by_file(quick, "public/mine") == {"public/mine/a.cl": "-DPLANTED"}
    (quick.cwd / "public").chmod(0o1777)
    assert options_by_file(quick, "public/mine") == {"public/mine/a.cl": ""}
    assert "another user's" in quick.clcc("check", "public/mine").stderr


def matches(pattern, path):
    """Whether a list of a key's parts matches a list of a path's."""
    if pattern[:1] == ["**"]:
        return any(matches(pattern[1:], path[i:]) for i in range(len(path) + 1))
    if not pattern or not path:
        return not pattern and not path
    return (pattern[0] == path[0] or fnmatch.fnmatchcase(path[0], pattern[0])) and matches(pattern[1:], path[1:])


def test_random_patterns_match_as_a_plain_search_does(quick):
    rng = random.Random(int(os.environ.get("CLCC_SEED", "1")))

    def word(pieces):
        return "".join(rng.choices(pieces, k=rng.randint(1, 3)))

    paths = {"/".join(word("ab") for _ in range(rng.randint(1, 4))) + ".cl" for _ in range(60)}
    parts = ["a", "b", "ab", "*", "?", "[ab]", "[!a]", ".cl"]
    keys = {"/".join(rng.choice(["**", word(parts), word(parts)]) for _ in range(rng.randint(1, 4))) for _ in range(1500)}

    def applies(key, path):
        names = path.split("/")
        return any(matches(key.split("/"), names[: i + 1]) for i in range(len(names)))

    keys = [key for key in sorted(keys) if any(applies(key, path) for path in paths)]
    assert len(keys) > 100
    for path in paths:
        quick.write(f"t/{path}", kernel())
    manifest(quick, "t", files={key: {"options": f"-DK{i}"} for i, key in enumerate(keys)})
    expected = {f"t/{path}": " ".join(f"-DK{i}" for i, key in enumerate(keys) if applies(key, path)) for path in paths}
    assert options_by_file(quick, "t") == expected
