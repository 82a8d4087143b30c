"""Sources, headers and options that drivers read differently from one another, or from a scanner that is not Clang."""

import dataclasses

import pytest
from comparison import Case, differences, take_steps
from harness import LONG, kernel

ONE, TWO = (f"#undef V\n#define V {number}\n" for number in (1, 2))
ADD = "v += 1;\n"


@dataclasses.dataclass
class Program:
    lines: str
    files: dict = dataclasses.field(default_factory=dict)
    options: str = "-w -Iinc"
    memory: tuple = ()  # of (name, text)
    from_file: bool = False
    hits: bool = False  # under the layer, on every driver

    def write(self, world, name):
        body = f"kernel void f(global int *out) {{\nint v = 0;\n{self.lines}\n#ifdef V\nv += V;\n#endif\nif (!get_global_id(0)) *out = v;\n}}\n"
        headers = [(header, f"memory{i}") for i, (header, _) in enumerate(self.memory)]
        files = {"main.cl": body} | {f"memory{i}": text for i, (_, text) in enumerate(self.memory)} | self.files
        for path, text in files.items():
            world.write(f"{name}/{path}", text)
        return Case(world.cwd / name, self.options, headers, self.from_file)


def asks(name):
    return f"#if __has_include({name})\n#define V 1\n#endif"


ONCE = '#pragma once\n#include "h.h"\n' + kernel("V")
PROGRAMS = {
    # The driver has the header.
    "has_stdint": Program(asks('"stdint.h"')),
    "has_opencl_c": Program(asks('"opencl-c.h"')),
    "has_system_header": Program(asks('"stdio.h"')),
    "has_unlisted_header": Program(asks('"altivec.h"')),
    "has_in_include_folder": Program(asks('"w.h"'), {"include/w.h": ""}),
    "has_in_memory": Program(asks('"./w.h"'), memory=[("w.h", ONE)]),
    "has_joined": Program('#define J(a, b, c) a##b##c\n#if J(__, has_inc, lude)("w.h")\n#define V 1\n#endif', {"inc/w.h": ""}),
    "has_not": Program(asks('"absent.h"'), hits=True),
    "own_opencl_c": Program('#include "opencl-c.h"', {"inc/opencl-c.h": ONE}),
    # There are two candidates.
    "workdir_in_brackets": Program("#include <w.h>", {"w.h": ONE, "inc/w.h": TWO}),
    "workdir_nested": Program('#include "n.h"', {"a/n.h": '#include "w.h"\n', "w.h": ONE, "inc/w.h": TWO}, "-Ia -Iinc"),
    "workdir_alone": Program("#include <w.h>", {"w.h": ONE}),
    "memory_by_a_path": Program('#include "./v.h"', {"inc/v.h": TWO}, memory=[("v.h", ONE)]),
    "memory_in_brackets": Program("#include <v.h>", {"inc/v.h": TWO}, memory=[("v.h", ONE)]),
    "memory_alone_in_brackets": Program("#include <v.h>", memory=[("v.h", ONE)]),
    "memory_and_workdir": Program('#include "v.h"', {"v.h": TWO}, memory=[("v.h", ONE)]),
    "memory_twice": Program('#include "v.h"', memory=[("v.h", ONE), ("v.h", TWO)]),
    "memory_over_a_folder": Program("#include <v.h>", {"inc/v.h": TWO}, memory=[("inc/v.h", ONE)]),
    "twins_with_other_neighbours": Program(
        "#include <n.h>", {"n.h": '#include "w.h"\n', "inc/n.h": '#include "w.h"\n', "w.h": ONE, "inc/w.h": TWO}
    ),
    "twins_included_once": Program(
        '#include <w.h>\n#include "inc/w.h"', {"w.h": "#pragma once\n" + ADD, "inc/w.h": "#pragma once\n" + ADD}
    ),
    "quoted_folder": Program('#include "w.h"', {"a/w.h": ONE, "b/w.h": TWO}, '-I"a" -Ib'),
    # There are two, and the choice is certain or makes no difference.
    "two_folders": Program("#include <w.h>", {"a/w.h": ONE, "b/w.h": TWO}, "-Ia -Ib", hits=True),
    "neighbour": Program("#include <n.h>", {"inc/n.h": '#include "w.h"\n', "inc/w.h": TWO, "w.h": ONE}, hits=True),
    "same_file": Program("#include <w.h>", {"w.h": ONE, "inc/w.h": TWO}, "-I. -Iinc", hits=True),
    "twins": Program("#include <w.h>", {"w.h": "#pragma once\n" + ONE, "inc/w.h": "#pragma once\n" + ONE}, hits=True),
    "twins_in_memory": Program(
        '#include "n.h"', {"inc/n.h": '#include "w.h"\n', "inc/w.h": ONE}, memory=[("n.h", '#include "w.h"\n'), ("w.h", ONE)], hits=True
    ),
    "include_in_a_comment": Program('/*\n#include "w.h"\n*/ // #include "w.h"', {"w.h": ONE}, hits=True),
    # Options.
    "newline": Program("", options="-DA=1\n-DV=1"),
    "tab": Program("", options="-DA=1\t-DV=1"),
    "newline_after_folder": Program('#include "w.h"', {"inc/w.h": ONE}, "-Iinc\n-DA=1"),
    "newline_after_flag": Program("", options="-w\n-DV=1"),
    "newline_at_the_end": Program("", options="-DV=1\n", hits=True),
    "empty_folder": Program("", options='-I"" -DV=1'),
    # The source is included by its own header.
    "once": Program("", {"main.cl": ONCE, "h.h": '#include "main.cl"\n' + ONE}, from_file=True, hits=True),
    "once_without_warning": Program("", {"main.cl": ONCE, "h.h": ONE}, "-Werror", from_file=True, hits=True),
}

# The slower drivers get only the programs that they read unlike Oclgrind, unless the run is a long one.
SHORT = {
    "pocl": ["memory_by_a_path", "quoted_folder", "newline", "newline_after_flag", "twins"],
    "pocl7": ["memory_twice"],
    "intel": ["has_stdint", "workdir_in_brackets", "workdir_nested", "memory_by_a_path", "memory_over_a_folder", "newline"],
    "rusticl": ["has_stdint", "has_unlisted_header", "memory_and_workdir", "memory_twice", "tab"],
}


def test_what_drivers_read_differently(world, driver):
    names = PROGRAMS if LONG else SHORT.get(driver, PROGRAMS)
    found, results = differences(world, [PROGRAMS[name].write(world, name) for name in names], ("library", "layer", "layer"))
    assert not found, "\n".join(found)
    for name in names:
        if PROGRAMS[name].hits:
            last = results[world.cwd / name][-1]
            assert (last.error, last.outcome) == (0, "hit"), (name, last)


# Clang sees the include in each of these, though it looks like part of a comment or of another line.
HIDDEN = {
    "mark": '#pragma mark k/*\n#include "w.h"\n/* x */',
    "mark_spliced": '#pra\\\ngma /**/ mark /*\n#include "w.h"\n// */',
    "warning": '#warning /*\n#include "w.h"\n// */',
    "skipped_name": "#if 0\n#include <a'b> /*\n#else\n#include \"w.h\"\n// */\n#endif",
    "escaped_space": '\\u00a0#include "w.h"',
    "unicode_space": '\u00a0#include "w.h"',
    "digraph": '%:include "w.h"',
    "trigraph": '??=include "w.h"',
}


def test_an_edit_of_a_hidden_header_is_seen(quick):
    for value, text in enumerate((ONE, TWO), 1):
        cases = [Program(lines, {"w.h": text}).write(quick, name) for name, lines in HIDDEN.items()]
        found, results = differences(quick, cases, ("layer", "library"))
        assert not found, "\n".join(found)
        assert [each.value for pair in results.values() for each in pair] == [value] * 2 * len(HIDDEN)


def test_a_name_joined_from_three_pieces_is_not_stored(world, driver):
    if driver == "pocl7" and not LONG:
        pytest.skip("PoCL 7 is slow to compile; ./dev apps runs this")
    join = "#define J(a, b, c) a##b##c\n"
    world.write("time.cl", kernel("sizeof J(__T, IM, E__)", join))
    world.write("other.cl", kernel("J(1, 2, 3)", join))
    results = take_steps(world, "library", "options=-Werror", "string=time.cl", "options=-Werror", "string=other.cl")
    assert [result.value for result in results] == [9, 123]
    assert world.outcomes() == ["bypass", "miss"]


@pytest.mark.parametrize("way", ["layer", "library"])
def test_the_error_callback_hears_only_the_application(quick, way):
    quick.write("good.cl", kernel(5))
    quick.write("bad.cl", kernel("nothing"))
    build = "plain" if way == "layer" else "string"
    plain = take_steps(quick, "plain", "plain=good.cl", "plain=good.cl", "plain=bad.cl")
    assert [result.callbacks for result in plain] == [0, 0, 1]
    assert take_steps(quick, way, f"{build}=good.cl", f"{build}=good.cl", f"{build}=bad.cl") == plain
    assert quick.outcomes() == ["miss", "hit", "miss"]
