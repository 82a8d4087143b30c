"""What decides a driver's code besides the program: its variables, its files and its compiler libraries."""

import re
import shutil
from pathlib import Path

import pytest
from comparison import OPTIONS_VARIABLE, take_steps
from harness import DRIVERS, kernel
from releases import chosen_release

MODE = "CL_CONFIG_CPU_VECTORIZER_MODE"
BUILD = {"plain": "plain=v.cl", "layer": "plain=v.cl", "library": "string=v.cl"}
WAYS = pytest.mark.parametrize("way", ["layer", "library"])


def use(world, driver):
    """The kernel of v.cl stores the macro V, which is 0 by default. Intel's adds 100 for sub-groups of 4."""
    world.use(driver)
    value = "V + 100 * (get_max_sub_group_size() == 4)" if driver == "intel" else "V"
    world.write("v.cl", kernel(value, "#ifndef V\n#define V 0\n#endif\n"))


def values(world, way, *steps, **options):
    """The values that the builds give, where "build" is one of v.cl, and the outcomes of their lookups."""
    results = take_steps(world, way, *(BUILD[way] if step == "build" else step for step in steps), **options)
    assert not any(result.error for result in results)
    return [result.value for result in results], world.outcomes()


@pytest.mark.parametrize("name", ["intel", "oclgrind", "pocl"])
def test_options_from_a_variable_count(world, name):
    use(world, name)
    steps = ("build", f"set={OPTIONS_VARIABLE[name]}=-DV=1", "build")
    assert values(world, "layer", *steps) == ([0, 1], ["miss", "miss"])
    assert values(world, "library", *steps) == ([0, 1], ["hit", "hit"])


@WAYS
def test_a_variable_can_choose_a_computed_include(quick, way):
    quick.write("v.cl", kernel("V", "#include H\n"))
    quick.write("a.h", "#define V 1\n")
    quick.write("b.h", "#define V 2\n")
    for header, value in (("a.h", 1), ("b.h", 2)):
        env = {"OCLGRIND_BUILD_OPTIONS": f"-DH=<{header}>"}
        assert values(quick, way, "options=-w -I. -DH=<a.h>", "build", env=env) == ([value], ["bypass"])


@pytest.mark.parametrize("name", ["intel", "oclgrind", "pocl"])
def test_a_variable_that_is_set_between_compiling_and_linking(world, name):
    use(world, name)
    world.write("empty.h", "\n")
    steps = ("header=empty.h=empty.h", "build")
    for outcome in ("miss", "hit"):
        assert values(world, "layer", f"between={OPTIONS_VARIABLE[name]}=-DV=1", *steps) == ([0], [outcome, "bypass"])
    assert values(world, "layer", *steps, env={OPTIONS_VARIABLE[name]: "-DV=1"}) == ([1], ["miss", "miss"])


def test_a_renamed_platform_keeps_its_variables(world):
    use(world, "pocl7")
    world.env["POCL_PLATFORM_NAME_OVERRIDE"] = "Intel(R) OpenCL"
    assert values(world, "library", "build", "set=POCL_EXTRA_BUILD_FLAGS=-DV=2", "build")[0] == [0, 2]


@WAYS
def test_a_variable_that_pocl_remembers(world, way):
    use(world, "pocl")
    world.write("other.cl", kernel(5))
    other = BUILD[way].replace("v.cl", "other.cl")
    steps = ("set=POCL_EXTRA_BUILD_FLAGS=-DV=1", other, "unset=POCL_EXTRA_BUILD_FLAGS", "build")
    assert values(world, way, *steps) == ([5, 1], ["miss", "bypass"])
    assert values(world, way, "build") == ([0], ["miss"])


@WAYS
def test_a_variable_that_changes_after_the_start(world, way):
    use(world, "intel")
    four = {MODE: 4}
    late = [
        (("start", f"set={MODE}=4", "build"), None, 0),
        (("start", f"unset={MODE}", "build"), four, 100),
        ((f"set={MODE}=4", "start", f"unset={MODE}", "build"), None, 100),
    ]
    # Before the right entries are stored, nothing wrong is; after that, nothing wrong is loaded.
    for outcome in ("miss", "hit"):
        for steps, env, value in late:
            assert values(world, way, *steps, env=env) == ([value], ["bypass"]), steps
        assert values(world, way, "build") == ([0], [outcome])
        assert values(world, way, "build", env=four) == ([100], [outcome])
    assert values(world, way, f"set={MODE}=4", "open", "build") == ([100], ["hit"])


@WAYS
def test_the_settings_file_in_the_working_directory(world, way):
    use(world, "intel")
    assert values(world, way, "build") == ([0], ["miss"])
    world.write("cl.cfg", f"# Nothing but defaults.\r\n{MODE} = 0\r\nCL_CONFIG_CPU_TBB_NUM_WORKERS=1")
    assert values(world, way, "build") == ([0], ["hit"])
    world.write("cl.cfg", f"{MODE} = 4\n")
    assert values(world, way, "build") == ([100], ["miss"])
    assert values(world, way, "start", "shell=echo >cl.cfg", "build") == ([100], ["bypass"])
    world.write("cl.cfg", f"{MODE} = 4\n")
    world.write("sub/v.cl", (world.cwd / "v.cl").read_text())
    # The library first looks when it is loaded, and the layer when the driver is.
    assert values(world, way, "start", "cd=sub", "build") == ([100], ["bypass"])


def test_the_settings_file_beside_the_driver(world):
    use(world, "intel")
    installed = Path(DRIVERS["intel"]).resolve()
    copy = world.root / "intel/lib/runtime"
    copy.mkdir(parents=True)
    for folder, links in ((installed.parent.parent, copy.parent), (installed.parent, copy)):
        for path in folder.iterdir():
            if path.name not in ("cl.cfg", installed.name):
                (links / path.name).symlink_to(path)
    shutil.copy(installed, copy)
    settings = Path(shutil.copy(installed.parent / "cl.cfg", copy))
    (world.root / "vendors/intel.icd").write_text(f"{copy / installed.name}\n")
    assert values(world, "library", "build") == ([0], ["miss"])
    settings.write_text(settings.read_text() + f"{MODE} = 4\n")
    assert values(world, "library", "build") == ([100], ["miss"])
    assert values(world, "library", "build") == ([100], ["hit"])


def test_a_header_that_rusticl_takes_from_the_working_directory(world):
    use(world, "rusticl")
    assert values(world, "layer", "build") == ([0], ["miss"])
    world.write("opencl-c-base.h", "#define V 1\n")
    assert values(world, "layer", "build")[0] == values(world, "plain", "build")[0]


def test_a_command_that_pocl_runs_is_never_keyed(world):
    use(world, "pocl")
    assert values(world, "library", "build", env={"POCL_BITCODE_FINALIZER": "./finalize %(bc)"})[1] == ["bypass"]


@pytest.mark.parametrize("name, library", [("oclgrind", "liboclgrind-2"), ("rusticl", "libclang-cpp")])
def test_another_build_of_a_compiler_library(world, name, library):
    use(world, name)
    driver = DRIVERS[name] if "/" in DRIVERS[name] else next(Path("/usr/lib").glob(f"*/{DRIVERS[name]}"))
    path = Path(re.search(rf"{library}\S* => (\S+)", world.run("ldd", driver).stdout)[1])
    build_id = bytes.fromhex(re.search(r"Build ID: (\w+)", world.run("readelf", "-n", path).stdout)[1])
    world.write(f"other/{path.name}", path.read_bytes().replace(build_id, build_id[::-1]))
    other = {"LD_LIBRARY_PATH": world.cwd / "other"}
    outcomes = [values(world, "library", "build", env=env)[1] for env in (None, None, other, other)]
    assert outcomes == [["miss"], ["hit"], ["miss"], ["hit"]]
    (explained,) = world.json("explain", "v.cl")["results"]
    assert explained["outcome"] == "miss" and library in explained["reason"]


def test_an_entry_holds_no_value_of_a_variable(quick):
    use(quick, "oclgrind")
    clcc = chosen_release().clcc
    quick.run(clcc, "build", "v.cl", env={"OCLGRIND_ANYTHING": "first-secret"})
    assert b"first-secret" not in (quick.cache / "clcache.mdb").read_bytes()
    explained = quick.run(clcc, "explain", "v.cl", env={"OCLGRIND_ANYTHING": "other"}).stdout
    assert re.findall(r"(.*) (?:differs|is new|is gone)\n", explained) == ["    variable OCLGRIND_ANYTHING"]
