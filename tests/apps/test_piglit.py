"""piglit's OpenCL tests, from its package, end the same way without the layer, on a miss and on a hit."""

from pathlib import Path

import pytest
from harness import CLCC, LONG

PIGLIT = next(Path("/usr/lib").glob("*/piglit"), None)
pytestmark = pytest.mark.skipif(not (LONG and PIGLIT), reason="./dev apps installs and runs piglit")

# Reads a test a line, and prints its verdicts and its exit status. Some tests name headers by relative paths.
SCRIPT = """cd "$1"; while read -r test; do echo "== $test"; { $test </dev/null 2>&1; echo "PIGLIT status $?"; } |
grep -a '^PIGLIT'; done"""


def commands(group):
    if group == "api":
        return [f"bin/{path.name}" for path in sorted(PIGLIT.glob("bin/cl-api-*"))]
    files = sorted(PIGLIT.glob(f"tests/cl/program/{group}/**/*.cl"))
    return [f"bin/cl-program-tester {path.relative_to(PIGLIT)}" for path in files[:: 8 if group == "execute" else 1]]


@pytest.mark.parametrize("group", ["api", "build", "execute"])
def test_results_are_the_same(world, group):
    def results(*prefix):
        world.empty_driver_cache()
        done = world.run(*prefix, "sh", "-c", SCRIPT, "sh", PIGLIT, stdin="\n".join(commands(group)) + "\n")
        return done.stdout.split("== ")[1:], [line.split()[:2] for line in world.lookups() if not line.startswith("compile ")]

    plain, _ = results()
    assert sum('"result": "pass"' in test for test in plain) > len(plain) / 2
    miss, first = results(CLCC, "run")
    assert miss == plain
    # Several tests build the same program, so this run may hit, but only what it has itself compiled.
    assert all(["miss", key] in first[:i] for i, (word, key) in enumerate(first) if word == "hit")
    hit, lookups = results(CLCC, "run")
    second = [word for word, _ in lookups]
    assert hit == plain and second.count("hit") > len(second) / 2
    print(f"{group}: {len(plain)} tests;", *(f"{second.count(word)} {word}" for word in ("hit", "miss", "bypass")))
