"""The code has the layout that docs/architecture.md gives."""

import graphlib
import re

from harness import SOURCE

ROOTS = (SOURCE / "libclcache", SOURCE / "clcc")


def includes():
    """Each source file, with the project's headers that it includes."""
    for path in (path for root in ROOTS for path in root.rglob("*.[ch]")):
        names = re.findall(r'^#include "(.+\.h)"', path.read_text(), re.MULTILINE)
        yield path, [root / name for name in names for root in ROOTS if (root / name).exists()]


def test_no_cycle_between_files():
    modules = graphlib.TopologicalSorter()
    for path, headers in includes():
        modules.add(path.with_suffix(""), *(each.with_suffix("") for each in headers if each != path.with_suffix(".h")))
    assert list(modules.static_order())


def test_each_folder_uses_only_those_above_it():
    order = re.findall(r"^\| `((?:libclcache|clcc)/\w+)`", (SOURCE / "docs/architecture.md").read_text(), re.MULTILINE)

    def rank(path):
        return order.index("/".join(path.relative_to(SOURCE).parts[:2]))

    assert [(path.name, each.name) for path, headers in includes() for each in headers if rank(each) > rank(path)] == []
