"""Random programs, random edits and random environments: a cached program computes what an uncached build does.

CLCC_SEED chooses another run, CLCC_STEPS its number of rounds, and CLCC_TREES its number of programs. CLCC_SECONDS
ends it early. After a failure, the programs are copied to the folder CLCC_KEEP.
"""

import os
import random
import re
import shutil
import time

from comparison import OPTIONS_VARIABLE, Case, differences

FOLDERS = (".", "src", "one", "two")
NAMES = ("a.h", "b.h", "c.h", "stdint.h")
DRIVERS_NAMES = ("opencl-c.h", "opencl-c-base.h", "stddef.h", "stdio.h", "immintrin.h", "absent.h")

# Programs and rounds, by how fast the driver compiles.
SIZES = {"oclgrind": (12, 4), "rusticl": (5, 2), "intel": (3, 2), "nvidia": (3, 2), "pocl": (2, 2), "pocl7": (1, 2)}

# Each has a place for lines that the compiler may see, or may take for a comment or a skipped branch.
SURROUNDINGS = [
    "#if 0\n{}#endif\n",
    "#if X == 1\n{}#endif\n",
    "#ifdef E\n{}#else\nv += 5;\n#endif\n",
    "/*\n{}// */\n",
    "#pragma mark it's /* \n{}// */\n",
    "#pragma mark k/*\n{}/* x */\n",
    "#pragma region /*\n{}// */\n",
    "#pragma GCC diagnostic push /*\n{}// */\n",
    "#warning /*\n{}// */\n",
    "#warning don't /*\n{}// */\n",
    "#if 0\n#error /*\n#else\n{}// */\n#endif\n",
    "#if 0\ndon't /*\n#endif\n{}// */\n",
    "#if 0\n#include <x'y> /*\n#else\n{}// */\n#endif\n",
    '#define TEXT_{tag} "/*"\n{}// */\n',
    "// \\\n{}",
    "// \\ \n{}",
    "// ??/\n{}",
    "// \\\n\r{}",
    "/* *\\\n/\n{}",
    "/\\\n*\n{}// */\n",
    "/* one\ntwo */ {}",
    "\f\v{}",
    "\u00a0{}",
    "\\u00a0{}",
    "#line 70\n{}",
    '# 9 "elsewhere.h"\n{}',
    "#\n{}",
]


def include(chance, name):
    tag = f"H{chance.randrange(10**6)}"
    path = chance.choice([name] * 20 + [f"./{name}", f"../one/{name}", f".//{name}"] * 2 + [f"one/{name}"])
    asked = chance.choice([path] * 3 + [chance.choice(DRIVERS_NAMES)])
    common = [f'#include "{path}"'] * 10 + [f"#include <{path}>"] * 6
    rare = [
        f'# /**/ include \\\n"{path}"',
        f'#/*\n*/inc\\\nlude/**/"{path}" // and more',
        f"%:include<{path}>",
        f'??=include "{path}"',
        f'#import "{path}"',
        f"#include_next <{path}>",
        f'#define {tag} "{path}"\n#include {tag}',
        f"#include PATH({path})",
        "#include CHOSEN",
        f'#if __has_include("{path}")\n#include "{path}"\n#endif',
        f'#if __has_include("{asked}")\nv += 7;\n#endif',
        f'#if defined(__has_include) && __has_include ( <{asked}> )\nv += 11;\n#endif',
        chance.choice([f'#if JOIN(__has, _inc, lude)("{path}")\nv += 13;\n#endif'] + ["v += JOIN(1, 2, 3);"] * 3),
    ]
    line = chance.choice(common + rare) + "\n"
    surrounding = chance.choice(SURROUNDINGS) if chance.random() < 0.15 else "{}"
    return surrounding.format(line, tag=tag)


def statement(chance):
    """For the kernel's body, so that the value tells which statements ran, and in which order."""
    return f"v = v * 31 + {chance.randrange(100, 1000)} + __LINE__;\n"


def header(chance, name):
    later = NAMES[NAMES.index(name) + 1 :]
    body = [statement(chance), '// #include "gone.h"\n']
    body += [include(chance, other) for other in chance.sample(later, min(len(later), chance.choice([0, 0, 1, 2])))]
    guard = f"G{chance.randrange(10**6)}"
    wrapper = chance.choice(["#pragma once\n{}", '_Pragma("once")\n{}', f"#ifndef {guard}\n#define {guard}\n{{}}#endif\n", "{}"])
    if wrapper != "{}" and chance.random() < 0.2:
        body.append(include(chance, chance.choice(NAMES)))
    chance.shuffle(body)
    text = wrapper.format("".join(body))
    return chance.choice([text] * 8 + [text.replace("\n", "\r\n"), "\ufeff" + text, text[:-1]])


def source(chance, from_file):
    body = "".join(include(chance, chance.choice(NAMES)) for _ in range(chance.randrange(1, 4)))
    again = '#pragma once\n#include "again.h"\n' if from_file and chance.random() < 0.3 else ""
    return (
        f"{again}#define TEXT(x) #x\n#define PATH(x) TEXT(x)\n#define JOIN(a, b, c) a##b##c\n"
        + "".join(f"#ifndef {name}\n#define {name} 0\n#endif\n" for name in "XY")
        + "kernel void f(global int *out) {\nuint v = X + 10 * Y;\n#ifdef E\nv += 100 * E;\n#endif\n"
        + "#if defined(cl_intel_required_subgroup_size) && __OPENCL_VERSION__ >= 300\nv += 1000 * get_max_sub_group_size();\n#endif\n"
        + f"{body}if (get_global_id(0) == 0) out[0] = v;\n}}\n"
    )


def options(chance, driver):
    folders = chance.sample(["one", "two"], 2) + chance.sample([".", "src", "one", "none", "/usr/include"], chance.randrange(2))
    words = [chance.choice(["-I{}"] * 12 + ["-I {}", "-I{}/", '-I"{}"', "-I ./{}"]).format(folder) for folder in folders]
    words += chance.sample(["-DX=1", "-D X=2", "-DY=3", "-D  Y", '-D"Y=4"', "-cl-mad-enable", "-DZ=(1+-i)"], 3)
    words.append(chance.choice(["-DCHOSEN=<a.h>"] * 6 + ["-DCHOSEN=<b.h>", '-DCHOSEN="a.h"', '-DCHOSEN=\\"a.h\\"']))
    chance.shuffle(words)
    gaps = [" "] * 200 + ["  ", "\t", "\n", "\r\n", " \n"]
    text = "-w " + "".join(word + chance.choice(gaps) for word in words)
    # Oclgrind and Rusticl crash or hang on a word that is no option.
    is_stray = re.search(r" \n|[\t\n]-[DI] ", text) and driver in ("oclgrind", "rusticl")
    return options(chance, driver) if is_stray else text


class Tree:
    """A program with its headers, on disk and in memory."""

    def __init__(self, world, chance, driver):
        self.world, self.chance, self.driver = world, chance, driver
        from_file = chance.random() < 0.25
        self.case = Case(self.new_folder(), options(chance, driver), from_file=from_file, source="src/main.cl")
        # The library does not search the working directory for a file's headers, and some drivers do.
        self.folders = FOLDERS[1:] if from_file else FOLDERS
        self.write("src/again.h", '#include "main.cl"\n')
        self.rewrite_source()
        for name in NAMES:
            for folder in chance.choice([["one"], ["one"], ["one", "two"]]):
                self.write(f"{folder}/{name}", header(chance, name))
        for _ in range(chance.randrange(3)):
            chance.choice([self.add_header, self.copy_header, self.add_header_in_memory])()

    def new_folder(self):
        return self.world.cwd / f"tree{self.chance.randrange(10**9)}"

    def write(self, name, text):
        if self.case.from_file and isinstance(text, str):
            text = re.sub('(["<(])one/', r"\1../one/", text)
        return self.world.write(self.case.folder / name, text)

    def any_header(self):
        return self.chance.choice(sorted(path for name in NAMES for path in self.case.folder.rglob(name)))

    def rewrite_source(self):
        self.write("src/main.cl", source(self.chance, self.case.from_file))

    def rewrite_header(self):
        path = self.any_header()
        self.write(path, header(self.chance, path.name))

    def add_header(self):
        name = self.chance.choice(NAMES)
        self.write(f"{self.chance.choice(self.folders)}/{name}", header(self.chance, name))

    def copy_header(self):
        path = self.any_header()
        copy = self.case.folder / self.chance.choice(self.folders) / path.name
        copy.parent.mkdir(exist_ok=True)
        if not copy.exists():
            self.chance.choice([shutil.copyfile, os.link])(path, copy)

    def add_header_in_memory(self):
        if self.case.from_file or len(self.case.headers) > 5:
            return
        model = self.any_header()
        text = self.chance.choice([header(self.chance, model.name), model.read_bytes()])
        path = f"memory/{len(self.case.headers)}/{model.name}"
        self.write(path, text)
        self.case.headers.append((self.chance.choice([""] * 4 + ["one/", "./"]) + model.name, path))

    def edit_with_the_same_size_and_time(self):
        for path in {self.any_header() for _ in range(3)}:
            before = path.stat()
            text = path.read_bytes()
            at = text.index(b"v * 31 + ") + len("v * 31 + ")
            path.write_bytes(text[:at] + str(100 + (int(text[at : at + 3]) + 1) % 900).encode() + text[at + 3 :])
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    def delete_header(self):
        path = self.any_header()
        if "memory" not in path.parts and len(list(self.case.folder.rglob(path.name))) > 1:
            path.unlink()

    def respell_options(self):
        self.case.options = options(self.chance, self.driver)

    def move(self):
        self.case.folder = self.case.folder.rename(self.new_folder())

    def edit(self):
        edits = [self.edit_with_the_same_size_and_time] * 5 + [self.rewrite_header] * 2 + [self.rewrite_source] * 2
        edits += [self.add_header, self.copy_header, self.add_header_in_memory, self.delete_header, self.respell_options]
        self.chance.choice(edits + [self.move])()


def environment(chance, driver):
    """Variables to start with, and steps that change them while the application runs."""
    settings = [{}] * 10 + [{"POCL_VERSION": "1", "OCLGRIND_NUM_THREADS": "1", "CL_CONFIG_CPU_TBB_NUM_WORKERS": "2"}]
    if driver in OPTIONS_VARIABLE:
        settings += [{OPTIONS_VARIABLE[driver]: value} for value in ("-DE=1", "-DE=2", "-Itwo", "-DCHOSEN=<c.h>")]
    if driver == "intel":
        settings += [{"CL_CONFIG_CPU_VECTORIZER_MODE": "4"}] * 2
    changes = [f"set={name}={value}" for each in settings for name, value in each.items()]
    changes += [f"unset={name}" for each in settings for name in each]
    return chance.choice(settings), chance.sample(changes, chance.choice([0] * 6 + [1, 2]))


def test_the_cached_kernel_equals_the_one_from_source(world, driver):
    seed = os.environ.get("CLCC_SEED", "1")
    chance = random.Random(f"{driver} {seed}")
    count, rounds = SIZES[driver]
    trees = [Tree(world, chance, driver) for _ in range(int(os.environ.get("CLCC_TREES", count)))]
    outcomes = []
    end = time.monotonic() + float(os.environ.get("CLCC_SECONDS", "inf"))
    rounds = int(os.environ.get("CLCC_STEPS", rounds))
    # A short run may draw only programs that bypass the cache, and then goes on until one does not.
    for number in range(rounds + 10):
        if "hit" in outcomes and (number >= rounds or time.monotonic() > end):
            break
        env, changes = environment(chance, driver)
        for tree in trees:
            tree.case.before = []
        for change in changes:
            chance.choice(trees[len(trees) // 2 :]).case.before.append(change)
        ways = chance.choice([("layer", "library", "layer"), ("library", "layer", "library")])
        found, results = differences(world, [tree.case for tree in trees], ways, env=env)
        if found and "CLCC_KEEP" in os.environ:
            shutil.copytree(world.cwd, os.environ["CLCC_KEEP"], dirs_exist_ok=True)
        assert not found, f"seed {seed}, round {number}, with {env}:\n" + "\n".join(found)
        for first, _, again in results.values():
            outcomes += ["failed" if each.error else each.outcome for each in (first, again)]
            assert first.error or changes or first.outcome == "bypass" or again.outcome == "hit", (first, again)
        for index, tree in enumerate(trees):
            last = results[tree.case.folder][1] if tree.case.folder in results else None
            if last and not last.error and (last.outcome != "bypass" or chance.random() < 0.3):
                tree.edit()
            else:
                trees[index] = Tree(world, chance, driver)
    print(driver, {kind: outcomes.count(kind) for kind in ("hit", "miss", "bypass", "failed")})
    assert {"hit", "miss"} <= set(outcomes), outcomes
