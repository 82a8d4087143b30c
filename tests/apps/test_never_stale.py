"""Random trees and random edits: what the cache gives always computes what a build from source does."""

import json
import os
import random
import subprocess

from harness import PROGRAMS

FOLDERS = ("src", "one", "two")
NAMES = ("a.h", "b.h", "c.h", "d.h")
STEPS = {"oclgrind": 150, "rusticl": 40, "intel": 15, "nvidia": 15, "pocl": 20, "pocl7": 15}


def include(chance, name):
    tag = f"H{chance.randrange(10**6)}"
    live = chance.choice(
        [
            f'#include "{name}"',
            f"#include <{name}>",
            f'# /**/ include \\\n"{name}"',
            f'%:include "../{chance.choice(FOLDERS)}/{name}"',
            f'#define {tag} "{name}"\n#include {tag}',
            f"#include PATH(../DIR/{name})",
            f'#if __has_include("../one/{name}")\n#include "../one/{name}"\n#endif',
        ]
    )
    return chance.choice(["{}"] * 4 + ["#if 0\n{}\n#endif", "#if X == 1\n{}\n#endif"]).format(live) + "\n"


def header(chance):
    """Statements for the kernel's body, so that the value tells which ran, and in which order."""
    body = [f"v = v * 31 + {chance.randrange(100, 1000)} + __LINE__;\n", '// #include "gone.h"\n']
    body += [include(chance, name) for name in chance.sample(NAMES, chance.randrange(3))]
    chance.shuffle(body)
    guard = f"G{chance.randrange(10**6)}"
    wrapper = chance.choice(["#pragma once\n{}", f"#ifndef {guard}\n#define {guard}\n{{}}#endif\n"])
    return wrapper.format("".join(body))


def source(chance):
    body = "".join(include(chance, name) for name in chance.sample(NAMES, 3))
    macros = "#define TEXT(x) #x\n#define PATH(x) TEXT(x)\n"
    return f"{macros}kernel void f(global int *out) {{\nuint v = X;\n{body}out[0] = v;\n}}\n"


class Tree:
    def __init__(self, world, chance):
        self.world, self.chance = world, chance
        self.root = world.cwd / "tree"
        self.options = ["-Ione", "-Itwo", "-DDIR=two", "-DX=1", "-DX=2"]
        self.rewrite_source()
        self.restore_headers()

    def restore_headers(self):
        for path in (self.root / folder / name for folder in FOLDERS for name in NAMES):
            if not path.exists():
                self.world.write(path, header(self.chance))

    def any_header(self):
        return self.root / self.chance.choice(FOLDERS) / self.chance.choice(NAMES)

    def rewrite_source(self):
        self.world.write(self.root / "src/main.cl", source(self.chance))

    def rewrite_header(self):
        self.any_header().write_text(header(self.chance))

    def edit_with_the_same_size_and_time(self):
        path = self.any_header()
        if path.exists():
            before = path.stat()
            text = path.read_text()
            at = text.index("v * 31 + ") + len("v * 31 + ")
            path.write_text(text[:at] + str(self.chance.randrange(100, 1000)) + text[at + 3 :])
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    def delete_header(self):
        self.any_header().unlink(missing_ok=True)

    def reorder_options(self):
        self.chance.shuffle(self.options)

    def move(self):
        self.root = self.root.rename(self.world.cwd / f"tree{self.chance.randrange(10**9)}")

    def edit(self):
        edits = [self.rewrite_header] * 3 + [self.edit_with_the_same_size_and_time] * 3
        edit = self.chance.choice(edits + [self.rewrite_source, self.delete_header, self.reorder_options, self.move])
        edit()
        return edit.__name__


def test_the_cached_kernel_equals_the_one_from_source(world, driver):
    chance = random.Random(f"{driver} {os.environ.get('CLCC_SEED', 1)}")
    tree = Tree(world, chance)
    seen = []
    with world.start(PROGRAMS / "app", "serve", "-", stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as app:

        def build(how, path):
            options = " ".join(word.replace("-I", f"-I{tree.root}/") for word in tree.options)
            print(how, path, options + " -w", sep="\t", file=app.stdin, flush=True)
            return json.loads(app.stdout.readline())

        for step in range(int(os.environ.get("CLCC_STEPS", STEPS[driver]))):
            edit = tree.edit()
            main = tree.root / "src/main.cl"
            cached = build("file", main)
            # A new text each time, since not every driver's own cache looks at headers.
            plain = build("plain", world.write("plain.cl", f'#define STEP{step}\n#include "{main}"\n'))
            assert cached.get("values") == plain.get("values"), f"step {step}, after {edit}: {cached}"
            seen.append("failed" if cached["error"] else cached["results"][0]["outcome"])
            if edit == "move" and step > 0 and seen[-2] in ("hit", "miss"):
                assert seen[-1] == "hit"
            if cached["error"]:
                tree.restore_headers()
        app.stdin.close()
    assert app.returncode == 0
    assert "hit" in seen and "miss" in seen, seen
