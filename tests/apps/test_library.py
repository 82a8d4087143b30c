"""The library in an application: modes, several devices and threads."""

import json

from harness import PROGRAMS, kernel, outcome

NOT_CACHED = -20005


def outcomes(result):
    assert result["error"] == 0 and {row[0] for row in result["values"]} == {7}, result
    return [each["outcome"] for each in result["results"]]


def test_a_miss_is_stored_and_a_string_shares_a_files_entry(world, driver):
    world.write("a.cl", kernel(7))
    assert outcome(world.app("string", "a.cl")) == ("miss", 7)
    assert outcome(world.app("file", "a.cl")) == ("hit", 7)
    miss, hit = (line.split() for line in world.lookups() if not line.startswith("compile "))
    assert (miss[0], hit[0], miss[1]) == ("miss", "hit", hit[1])


def test_modes(quick):
    quick.write("a.cl", kernel(7))

    def run(mode):
        return quick.app("file", "a.cl", env={"CLCACHE_MODE": mode})

    refused = run("strict")
    assert refused["error"] == NOT_CACHED and "strict mode does not compile a.cl" in refused["message"]
    order = ("off", "readonly", "readonly", "readwrite", "strict", "readonly", "refresh", "off", "typo")
    expected = ["bypass", "miss", "miss", "miss", "hit", "hit", "miss", "bypass", "hit"]
    assert [outcomes(run(mode))[0] for mode in order] == expected
    assert 'CLCACHE_MODE is "typo"' in quick.lookups()[-1]


def test_some_devices_hit_and_the_others_are_built(world):
    world.env["POCL_DEVICES"] = "basic pthread pthread"
    world.write("a.cl", kernel(7))
    assert outcomes(world.app("file", "a.cl", "--only=0")) == ["miss"]
    assert outcomes(world.app("file", "a.cl")) == ["hit", "miss", "miss"]
    assert outcomes(world.app("file", "a.cl")) == ["hit"] * 3
    assert outcomes(world.app("file", "a.cl", "--only=2")) == ["hit"]
    assert len(world.json("list")["entries"]) == 2


def test_two_kinds_of_device_miss_together(world):
    world.env["POCL_DEVICES"] = "basic pthread"
    world.write("a.cl", kernel(7))
    assert outcomes(world.app("file", "a.cl")) == ["miss"] * 2
    assert outcomes(world.app("file", "a.cl")) == ["hit"] * 2


def test_threads_share_one_compilation(world):
    world.write("a.cl", kernel(7))
    results = world.app("file", "a.cl", "--threads=8")
    assert sorted(outcomes(result)[0] for result in results) == ["hit"] * 7 + ["miss"]


def test_options_that_act_at_load_hold_on_a_hit(world):
    world.write("a.cl", kernel("as_int(as_float(out[1] + 4) * 2.0f)"))
    options = "--options=-cl-denorms-are-zero"
    expected = world.app("plain", "a.cl", options)["values"][0][0]
    assert [outcome(world.app("file", "a.cl", options)) for _ in range(2)] == [("miss", expected), ("hit", expected)]
    assert expected == 0


def test_argument_info_bypasses_where_binaries_lose_it(world, driver):
    world.write("a.cl", kernel(7))
    expected = "miss" if driver in ("pocl", "pocl7", "nvidia") else "bypass"
    assert outcomes(world.app("file", "a.cl", "--options=-cl-kernel-arg-info")) == [expected]


def test_an_unusable_temporary_folder_is_passed_over(quick):
    quick.write("k/a.cl", kernel("N", '#include "n.h"\n'))
    quick.write("k/n.h", "#define N 7\n")
    results = [quick.app("file", "k/a.cl", env={"TMPDIR": "/nonexistent"}) for _ in range(2)]
    assert [outcomes(result) for result in results] == [["miss"], ["hit"]]


def test_a_program_without_kernels(world, driver):
    world.write("a.cl", "int helper(void) { return 1; }\n")
    plain = world.app("plain", "a.cl", "--kernel=")["error"]
    assert [world.app("file", "a.cl", "--kernel=")["error"] for _ in range(2)] == [plain, plain]
    assert world.statuses("a.cl", "--force", status=None) == ["failed" if plain else "built"]
    assert world.app("file", "a.cl", "--kernel=")["error"] == plain


def test_a_strict_miss_leads_to_its_cause(quick):
    quick.write("a.cl", kernel("N"))
    quick.clcc("build", "a.cl", "--options=-DN=1")
    application = (PROGRAMS / "app", "file", "a.cl", "--options=-D N=2")
    done = quick.clcc("run", "--record", "a.clrec", "--", *application, env={"CLCACHE_MODE": "strict"}, status=None)
    assert 'with the options "-DN=2"; "clcc explain" says why' in json.loads(done.stdout)["message"]
    explained = quick.clcc("explain", "a.clrec", status=None).stdout
    assert "-DN=1" in explained and "-DN=2" in explained
