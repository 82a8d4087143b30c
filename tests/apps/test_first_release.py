"""What release 1.0.0 stored still serves: a cache, a bundle and a named program, written by that release's build."""

import pytest
from comparison import Case, build_all
from harness import LONG, kernel, outcome
from releases import CURRENT, first_release

STRICT = {"CLCACHE_MODE": "strict"}

# Each kind of include that a key has a form for, and the kinds of comment that a snapshot sets traps in.
LINES = """#include "a.h"
#define TEXT(x) #x
#define PATH(x) TEXT(x)
#include PATH(NAME.h)
#if __has_include("absent.h")
#include "absent.h"
#endif
/*
#include "old.h"
*/
#pragma OPENCL EXTENSION all : disable /* a comment
of two lines */
"""


def test_its_entries_hit(world, driver):
    if driver == "pocl7" and not LONG:
        pytest.skip("PoCL 7 is slow to compile; ./dev apps runs this")
    old = first_release()
    options = "-w -Iinc  -D NAME=b"
    world.write("main.cl", kernel("A + B", LINES))
    world.write("linked.cl", kernel("M", '#include "m.h"\n'))
    world.write("inc/a.h", "#pragma once\n#define A 40\n")
    world.write("inc/b.h", "#define B 2\n")
    world.write("memory", "#define M 7\n")
    world.run(old.clcc, "build", "main.cl", f"--options={options}", "--name", "main", "--local-size", "32")
    linked = Case(world.cwd, headers=[("m.h", "memory")], source="linked.cl")
    build_all(world, "layer", [linked], release=old)
    world.run(old.clcc, "export", "old.bundle")

    cases = [Case(world.cwd, options), linked]
    from_bundle = {"CLCACHE_DIR": world.root / "empty", "CLCACHE_BUNDLES": world.cwd / "old.bundle"}
    for env in (STRICT, STRICT | from_bundle):
        results = build_all(world, "layer", cases, release=CURRENT, env=env)
        assert [(result.outcome, result.value) for result in results] == [("hit", 42), ("hit", 7)]
        assert outcome(world.app("file", "main.cl", f"--options={options}", "--global=32", "--local=32", env=env)) == ("hit", 42)
    assert outcome(world.app("named", "old.bundle", "main", "--global=32", "--local=32")) == ("hit", 42)
    assert world.statuses("main.cl", f"--options={options}", "--local-size", "32") == ["cached"]
    world.clcc("verify")


def test_its_entries_hit_under_a_variable(quick):
    quick.env["OCLGRIND_BUILD_OPTIONS"] = "-DV=3"
    quick.write("v.cl", kernel("V"))
    quick.run(first_release().clcc, "build", "v.cl")
    assert outcome(quick.app("file", "v.cl", env=STRICT)) == ("hit", 3)
