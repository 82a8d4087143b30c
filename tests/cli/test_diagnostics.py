"""Logs that an editor can follow, `clcc check` and `clcc explain`."""

import json

from harness import DRIVERS, kernel, outcome


def test_errors_have_the_real_place_on_every_driver(world, driver):
    world.write("my src/a.cl", '#include "inc/h.h"\n#define M(x) (x + nope)\n' + kernel("M(1)"))
    world.write("my src/inc/h.h", "// one\n\tint g(void) { return /* é */ absent; }\n")
    for command in ("build", "check"):
        (result,) = world.json(command, "my src", "-D", "SPACED=a b", status=1)["results"]
        errors = [(each["file"], each["line"], each["column"]) for each in result["diagnostics"] if "file" in each]
        assert errors[:2] == [("my src/inc/h.h", 2, 32), ("my src/a.cl", 3, 43)]
        assert "clcache-" not in result["log"]
    shown = world.clcc("build", "my src", status=1).stderr.splitlines()
    assert shown[0].startswith("my src/inc/h.h:2:32: error: use of undeclared identifier 'absent'")
    assert shown[1:3] == ["    2 | \tint g(void) { return /* é */ absent; }", "      | \t" + " " * 29 + "^"]


def test_a_missing_header_is_named_as_it_was_spelled(world, driver):
    world.write("a.cl", '\n#include "sub/gone.h"\n')
    assert "a.cl:2:10: error: 'sub/gone.h' file not found" in world.clcc("build", "a.cl", status=1).stderr


def test_several_devices_say_a_thing_once(world):
    world.use(*(name for name in ("pocl", "oclgrind", "rusticl") if DRIVERS[name]))
    world.write("a.cl", kernel("nope", "#warning mind\n"))
    errors = world.clcc("build", "a.cl", status=1).stderr
    assert (errors.count("error: use of undeclared"), errors.count("warning: mind")) == (1, 1)


def test_warnings_come_back_on_a_hit_under_the_new_names(quick):
    for folder, status in (("first", "built "), ("second", "cached")):
        quick.write(f"{folder}/a.cl", kernel(1, '#include "h.h"\n'))
        quick.write(f"{folder}/h.h", b"#warning caf\xe9\n")
        result = quick.clcc("build", folder)
        assert result.stdout.startswith(status)
        assert result.stderr.startswith(f"{folder}/h.h:1:2: warning: caf")
    assert "In file included from second/a.cl:1" in quick.clcc("build", "second", "--verbose").stderr
    assert "second/h.h:1:2" in quick.json("build", "second")["results"][0]["log"]
    assert "second/h.h:1:2" in quick.app("file", "second/a.cl")["results"][0]["log"]


def test_check_reads_an_editors_buffer_and_stores_nothing(quick):
    quick.write("k/a.cl", "what was saved")
    quick.write("k/n.h", "#define N M\n")
    quick.write("k/clcc.json", '{"options": "-DM=1"}')
    check = ("check", "-", "--stdin-name", "k/a.cl")
    assert quick.clcc(*check, stdin=kernel("N", '#include "n.h"\n')).stdout.startswith("ok ")
    errors = quick.clcc(*check, stdin=kernel("nope"), status=1).stderr
    assert errors.startswith("k/a.cl:1:43: error:") and "out[0] = nope" in errors
    assert "<stdin>:1:" in quick.clcc("check", "-", stdin="x", status=1).stderr
    assert not quick.cache.exists()


def test_explain_names_what_differs_from_the_nearest_entry(quick):
    quick.write("a.cl", kernel("N", '#include "outer.h"\n'))
    quick.write("outer.h", '#include "n.h"\n')
    quick.write("n.h", "#define N 1\n")
    assert "no entry has a source" in quick.clcc("explain", "a.cl").stdout
    quick.clcc("build", "a.cl", "-DA", "-DB")
    assert "  hit: " in quick.clcc("explain", "a.cl", "-DA", "-DB").stdout

    def differences(*options, **env):
        (result,) = quick.json("explain", "a.cl", *options, env=env)["results"]
        assert result["outcome"] == "miss"
        return result["nearest"]["differences"]

    assert differences("-DB", "-DA") == [{"label": "options", "now": "-DB -DA", "then": "-DA -DB"}]
    (variable,) = differences("-DA", "-DB", OCLGRIND_X=1)
    assert variable["label"] == "variable OCLGRIND_X" and variable["now"] and variable["then"] is None
    quick.write("n.h", "#define N 2\n")
    assert [each["label"] for each in differences("-DA", "-DB")] == ["header n.h"]
    assert "header n.h differs" in quick.clcc("explain", "a.cl", "-DA", "-DB").stdout


def test_the_compilers_options_work_on_the_command_line(world):
    world.write("a.cl", kernel("__OPENCL_C_VERSION__", "#warning mind\n"))
    assert "warning" not in world.clcc("build", "-cl-std=CL1.1", "a.cl", "--options=-DN", "-w", "-cl-mad-enable").stderr
    assert outcome(world.app("file", "a.cl", "--options=-cl-std=CL1.1 -DN -w -cl-mad-enable")) == ("hit", 110)
    assert "error: mind" in world.clcc("check", "a.cl", "-Werror", status=1).stderr
    for word in ("-cache", "-cl-", "-width"):
        assert f"unknown option {word};" in world.clcc("build", "a.cl", word, status=2).stderr


def test_a_definition_keeps_its_place_among_the_compilers_options(quick):
    quick.write("a.cl", kernel("A + B"))
    typed = "-DA=1 -cl-mad-enable -D B=2 -w"
    quick.clcc("build", "a.cl", *typed.split())
    assert outcome(quick.app("file", "a.cl", f"--options={typed}")) == ("hit", 3)
    assert "is not NAME or NAME=VALUE" in quick.clcc("build", "a.cl", "-w", "-D=1", status=1).stderr


def test_explain_prefers_the_same_options_in_another_order(quick):
    quick.write("a.cl", kernel())
    for options in ("-DA -DB", *(f"-DC{number}" for number in range(8))):
        quick.clcc("build", "a.cl", *options.split())
    explained = quick.clcc("explain", "a.cl", "-DB", "-DA").stdout
    assert "options are the same, but in another order\n      then: -DA -DB" in explained
    assert "options differ\n" in quick.clcc("explain", "a.cl", "-DA").stdout


def test_many_failures_are_digested_and_counted(quick):
    for i in range(40):
        quick.write(f"k/{i}.cl", kernel(" + ".join(["absent", *(f"x{i}_{j}" for j in range(9))]), "#warning mind\n"))
    quick.write("k/good.cl", kernel())
    lines = quick.clcc("check", "k", status=1).stderr.splitlines()
    assert len(lines) < 110 and lines[-1] == "ok 1, failed 40; 400 errors, 40 warnings"
    assert {line.split(":")[0] for line in lines if ": error: " in line} == {f"k/{i}.cl" for i in range(40)}
    assert lines[-3].split(None, 2) == ["40", "files:", "use of undeclared identifier 'absent'"]
    assert "--all-messages" in lines[-2]
    assert quick.clcc("check", "k", "--all-messages", status=1).stderr.count(": error: ") == 400
    quick.write("one.cl", "#warning mind\n" * 30)
    assert quick.clcc("check", "one.cl").stderr.count(": warning: ") == 30


def test_explain_finds_each_variants_own_entry_among_many(quick):
    for name in "abcdef":
        quick.write(f"k/{name}.cl", kernel(f"N + '{name}'", '#include "one.h"\n#include "two.h"\n'))
    quick.write("k/clcc.json", json.dumps({"variants": {str(i): [f"N={i}"] for i in range(12)}}))
    for name in ("one", "two"):
        quick.write(f"k/{name}.h", f"// {name}\n")
    keys = [each["key"] for each in quick.json("build", "k")["results"]]
    for name in ("one", "two"):
        quick.write(f"k/{name}.h", f"// {name}, edited\n")
    nearest = [each["nearest"] for each in quick.json("explain", "k", env={"OCLGRIND_X": 1})["results"]]
    assert [each["key"] for each in nearest] == keys
    assert [each["label"] for each in nearest[0]["differences"]] == ["header one.h", "header two.h", "variable OCLGRIND_X"]
    assert quick.clcc("explain", "k").stderr == "hit 0, miss 72, bypass 0\n"
