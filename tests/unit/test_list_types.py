"""Misusing a list does not compile, even in a build whose warnings are not errors."""
import json
import shlex
import subprocess

import pytest
from harness import BUILD

PROGRAM = """
#include "base/digest.h"
void use(digest_list keys, span_list spans, string_list names, buffer bytes);
void use(digest_list keys, span_list spans, string_list names, buffer bytes) { %s; }
"""


def compiles(statement):
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    words = shlex.split(next(each["command"] for each in commands if each["file"].endswith("base/list.c")))
    command = [word for word in words[:words.index("-o")] if word != "-Werror"] + ["-fsyntax-only", "-xc", "-"]
    result = subprocess.run(command, input=PROGRAM % statement, text=True, capture_output=True, check=False)
    return result.returncode == 0


@pytest.mark.parametrize("right, wrong", [
    ("APPEND(spans, span_of(0))", "APPEND(keys, span_of(0))"),
    ('APPEND(names, "a")', 'APPEND(spans, "a")'),
    ("APPEND(names, bytes.data)", "APPEND(names, keys.items)"),
    ("APPEND(names, NULL)", "APPEND(names, 1)"),
    ("APPEND_ALL(keys, (digest_list){0})", "APPEND_ALL(keys, spans)"),
    ("digest *added = PUSH(keys)", "span *added = PUSH(keys)"),
    ("EACH (each, spans) span_is(*each, 0)", "EACH (each, keys) span_is(*each, 0)"),
    ("PUSH(keys)", "PUSH(bytes)"),
    ("LIST_FREE(keys)", "LIST_FREE(bytes)"),
    ("buffer_free(&bytes)", "buffer_free(&keys)"),
])
def test_only_the_right_type_compiles(right, wrong):
    assert compiles(right)
    assert not compiles(wrong)
