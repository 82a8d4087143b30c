"""Sources as people write and save them, on every driver."""

import os
import shutil

import pytest
from harness import DRIVERS, HASHCAT, hashcat_options, kernel, outcome

HEADER = "#pragma once\n#define N \\\n 7\nint once(void) { return 0; }\n"
SOURCE = kernel("N * 100 + __LINE__", '// note\n#include "n.h"\n#include <n.h>\n')


def test_files_as_people_save_them(world, driver):
    def save(folder, change, name="a.cl"):
        world.write(f"{folder}/{name}", change(SOURCE))
        world.write(f"{folder}/in clé/n.h", change(HEADER))
        return f"{folder}/{name}", f'--options=-I "{folder}/in clé"'

    save("clean", str.encode)
    assert world.statuses("clean", "-I", "clean/in clé") == ["built"]
    for saved in (
        save("bom", lambda text: text.encode("utf-8-sig")),
        save("crlf", lambda text: text.replace("\n", "\r\n")),
        save("cr", lambda text: text.replace("\n", "\r")),
        save("no newline", str.rstrip),
        save("ünï code", str.encode, "A.CL"),
    ):
        assert outcome(world.app("file", *saved)) == ("hit", 704)
    assert world.statuses("ünï code", "-I", "ünï code/in clé") == ["cached"]
    mixed = "/* größe */ ".encode("latin-1") + "/* 大小 */ ".encode("shift_jis") + "/* размер */ ".encode()
    assert outcome(world.app("file", *save("scripts", lambda text: mixed + text.encode()))) == ("miss", 704)


def test_every_spelling_of_an_include_is_followed(world, driver):
    spellings = [
        '#include "{}"',
        "  #  include<{}>",
        '/* a\n b */ # /* c\n */ include /* d\n */ "{}" // e',
        '#inc\\\nlude \\\n "{}"',
        '%:include "{}"',
        '??=include "{}"',
        '#import "{}"',
        '#define NAME "{}"\n#include NAME',
        "#define TEXT(x) #x\n#define PATH(x) TEXT(x)\n#include PATH(HERE/{})",
        "#define JOIN(a, b) a##b\n#define ANGLED <{}>\n#include JOIN(ANG, LED)",
        '#if __has_include("{0}") && !__has_include("absent.h")\n#include "{0}"\n#endif',
    ]
    decoys = '// #include "x.h"\n/* \n#include "x.h" */\n#if 0\n#include "x.h"\n#include UNKNOWN\nit\'s\n#endif\n'
    source = decoys + "".join(f"{text.format(f'h{i}.h')}\n" for i, text in enumerate(spellings))
    source += '#include <next.h>\n'
    world.write("one/next.h", "#include_next <next.h>\n")
    names = [f"two/h{i}.h" for i in range(len(spellings))] + ["two/next.h"]
    for i, name in enumerate(names):
        world.write(name, f"#define V{i} 1\n")
    lines = source.count("\n") + 1
    world.write("a.cl", kernel(" + ".join(f"V{i}" for i in range(len(names))) + " + 100 * __LINE__", source))
    options = "--options=-Ione -Itwo -DHERE=. -w"
    assert outcome(world.app("file", "a.cl", options)) == ("miss", len(names) + 100 * lines)
    for i, name in enumerate(names):
        world.write(name, f"#define V{i} 2\n")
        assert world.json("explain", "a.cl", options)["results"][0]["outcome"] == "miss", name
        world.write(name, f"#define V{i} 1\n")
    assert world.json("explain", "a.cl", options)["results"][0]["outcome"] == "hit"


def test_search_order(world):
    world.write("src/a.cl", kernel("N", '#include "n.h"\n'))
    for value, folder in enumerate(("src", ".", "inc")):
        world.write(f"{folder}/n.h", f"#define N {value}\n")
    assert outcome(world.app("file", "src/a.cl", "--options=-Iinc")) == ("miss", 0)
    assert outcome(world.app("string", "src/a.cl", "--options=-Iinc")) == ("miss", 1)
    (world.cwd / "src/n.h").unlink()
    assert outcome(world.app("file", "src/a.cl", "--options=-Iinc")) == ("miss", 2)
    # Only the driver's own search finds it now, so it builds and is not stored.
    assert outcome(world.app("file", "src/a.cl")) == ("bypass", 1)


@pytest.mark.parametrize(
    "before, value, reason",
    [
        ("", "sizeof __TIME__", "uses __TIME__"),
        ("#define J(a, b) a##b\n", "sizeof J(__TI, ME__)", "uses __TIME__"),
        ('#ifdef cl_khr_icd_x\n#define H "x.h"\n#else\n#define H "n.h"\n#endif\n#include H\n', "N", "#include"),
        ('#define n x\n#undef n\n#define S(a) #a\n#define X(a) S(a)\n#include X(n.h)\n', "N", "search path|#include"),
    ],
)
def test_what_cannot_be_keyed_is_compiled_and_not_stored(quick, before, value, reason):
    quick.write("k/n.h", "#define N 9\n")
    quick.write("k/a.cl", kernel(value, before))
    (result,) = quick.json("build", "k")["results"]
    assert (result["status"], result["stored"]) == ("built", False)
    assert any(part in result["note"] for part in reason.split("|"))
    assert outcome(quick.app("file", "k/a.cl")) == ("bypass", 9)
    assert quick.json("list")["entries"] == []


def test_a_bypassed_file_is_not_stale_in_the_drivers_own_cache(world, driver):
    for value in (1, 2):
        world.write("a.cl", kernel(f"{value} + 0 * __INCLUDE_LEVEL__"))
        assert outcome(world.app("file", "a.cl")) == ("bypass", value)


def test_names_enter_the_key_only_with_the_file_macro(quick):
    name = 'q"uo\\te??=.cl'
    quick.write(name, kernel("sizeof __FILE__"))
    quick.write("b.cl", kernel("sizeof __FILE__"))
    assert outcome(quick.app("file", name)) == ("miss", len(name) + 1)
    assert outcome(quick.app("file", "b.cl")) == ("miss", 5)
    assert quick.json("build", name)["results"][0]["file"] == name


def test_a_definition_stays_text(world, driver):
    world.write("a.cl", kernel("sizeof TEXT + SUM"))
    world.clcc("build", "a.cl", "-D", 'TEXT="a -Db"', "-D", "SUM=1 + 2", "-o", "a.bin")
    assert world.app("binary", "a.bin")["values"][0][0] == 9


def test_a_vendors_variable_changes_the_key(world):
    world.write("a.cl", kernel())

    def explain(**env):
        return world.json("explain", "a.cl", env=env)["results"][0]

    assert explain()["key"] == explain(POCL_MAX_PTHREAD_COUNT=1, POCL_CACHE_DIR=world.root / "other")["key"]
    assert explain()["key"] != explain(POCL_EXTRA_BUILD_FLAGS="-DN=1")["key"]
    assert explain(POCL_EXTRA_BUILD_FLAGS="-DN=1 -I inc")["outcome"] == "bypass"


def test_hashcats_computed_includes(world):
    if not HASHCAT.is_dir() or not DRIVERS["rusticl"]:
        pytest.skip("hashcat-data or Rusticl is not installed")
    tree = shutil.copytree(HASHCAT, world.cwd / "OpenCL")
    options = f"--options={hashcat_options(tree)}"
    build = ("string", "OpenCL/m00400-pure.cl", options, "--kernel=")
    world.use("rusticl")
    assert [world.app(*build)["results"][0]["outcome"] for _ in range(2)] == ["miss", "hit"]
    with open(tree / "inc_comp_multi.cl", "a") as header:
        header.write("// edited\n")
    (result,) = world.json("explain", build[1], options)["results"]
    assert [each["label"] for each in result["nearest"]["differences"]] == [f"header {tree}/inc_comp_multi.cl"]


def make_huge(path):
    with open(path, "wb") as file:
        file.truncate(300 << 20)


@pytest.mark.parametrize("as_header", [False, True])
@pytest.mark.parametrize(
    "make, message",
    [
        (lambda path: path.write_bytes(kernel().encode("utf-16")), "UTF-16"),
        (lambda path: path.write_bytes(kernel().encode("utf-16-le")), "UTF-16"),
        (lambda path: path.write_bytes(b"\x7fELF\x02\x01\x01\0\0"), "binary file"),
        (os.mkfifo, "not a regular file"),
        (lambda path: path.symlink_to("/dev/zero"), "not a regular file"),
        (lambda path: path.symlink_to(path.name), "symbolic links"),
        (make_huge, "limit of 256 MiB"),
    ],
)
def test_what_is_no_source_is_refused_by_name(quick, make, message, as_header):
    make(quick.cwd / "odd.cl")
    quick.write("a.cl", kernel(1, '#include "odd.cl"\n'))
    path = "a.cl" if as_header else "odd.cl"
    errors = quick.clcc("build", path, status=1, timeout=20).stderr
    assert message in errors and "odd.cl" in errors
    result = quick.app("file", path, timeout=20)
    assert result["error"] and message in result["message"] + "".join(each["log"] for each in result["results"])


def test_limits_of_nesting(quick):
    for i in range(250):
        quick.write(f"h{i}.h", f'#include "h{i + 1}.h"\n')
    quick.write("h250.h", "")
    quick.write("deep.cl", kernel(1, '#include "h0.h"\n'))
    quick.write("fine.cl", kernel(1, '#include "h60.h"\n'))
    assert "nest 200 deep" in quick.clcc("build", "deep.cl", status=1).stderr
    assert quick.statuses("fine.cl") == ["built"]
    quick.write("loop/a.cl", kernel())
    (quick.cwd / "loop/again").symlink_to(".")
    assert "loop/again is a symlink loop" in quick.clcc("build", "loop", status=2).stderr
