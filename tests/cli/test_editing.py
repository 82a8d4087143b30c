"""Help for people who type: the manifest's schema, --help, completion in real shells, and the manual's editor recipe."""

import json
import os
import pty
import re
import select
import shutil

import jsonschema
import pytest
from harness import BUILD, CLCC, SOURCE, kernel


@pytest.fixture
def share(quick):
    quick.run("cmake", "--install", BUILD, "--prefix", quick.root / "usr", "--component", "editing")
    return quick.root / "usr/share"


def accepted_keys(world, manifest):
    """The keys that the parser lists when it meets an unknown one."""
    world.write("clcc.json", json.dumps(manifest))
    return world.clcc("explain", ".", status=2).stderr.split("those are ")[1].strip().split(", ")


VALUES = [
    None, True, 1, "", "-w", "-w -I x", "-w\xa0-g", '-DN="a -I"', [], ["a.cl"], [1], ["8,8", "f=1,2,3"], ["8,0"], ["1,2,3,4"], ["=8"],
    {}, {"v": ["N=1"]}, {"v": ["-DN"]}, {"v": "N"}, {"a.cl": {}}, {"../a.cl": {}}, {"/tmp": {}}, {"a.cl": {"root": True}},
]  # fmt: skip


def test_the_schema_agrees_with_the_parser(quick, share):
    schema = json.loads((share / "clcache/clcc.schema.json").read_text())
    jsonschema.Draft7Validator.check_schema(schema)
    validator = jsonschema.Draft7Validator(schema)
    quick.write("a.cl", kernel())
    top = accepted_keys(quick, {"?": 0})
    inner = accepted_keys(quick, {"files": {"a.cl": {"?": 0}}})
    assert set(top) == set(schema["properties"]) and set(inner) == set(schema["definitions"]["file"]["properties"])
    assert validator.is_valid(json.loads((SOURCE / "kernels/clcc.json").read_text()))

    quick.use()  # A sound manifest then gets as far as status 3, for lack of a device.
    manifests = [{key: value} for key in [*top, "link"] for value in VALUES]
    manifests += [{"files": {"a.cl": {key: value}}} for key in set(inner) - set(top) for value in VALUES]
    for manifest in manifests:
        quick.write("clcc.json", json.dumps(manifest))
        run = quick.clcc("explain", ".", status=None)
        assert validator.is_valid(manifest) == (not re.search(r"clcc.json:\d", run.stderr)), (manifest, run.stderr)


SETUP = {
    "bash": ("--norc", "source {}/bash-completion/completions/clcc"),
    "zsh": ("-f", "fpath=({}/zsh/site-functions $fpath); autoload compinit; compinit -u -D"),
}

# What is typed, where a tab asks for completion, and the words that clcc then gets.
TYPED = {
    "bui\t": "build",
    "build --require-\t": "build|--require-cached",
    "build --device acc\t": "build|--device|accelerator",
    "build --device=acc\t": "build|--device=accelerator",
    "build -cl-fast\t": "build|-cl-fast-relaxed-math",
    "build -I su\tx": "build|-I|sub/x",
    "check my\t": "check|my kernel.cl",
    "check --require-\t": "check|--require-",
    "gc --max-a\t1d": ("gc|--max-age|1d", "gc|--max-age=1d"),
    "run -q -- whoam\t": "run|-q|--|whoami",
    "completion z\t": "completion|zsh",
}


@pytest.mark.parametrize("shell", SETUP)
def test_completion(quick, share, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    for name in ("my kernel.cl", "sub/a.h", "summary.txt"):
        quick.write(name, "")
    option, setup = SETUP[shell]
    ours, theirs = pty.openpty()

    def words_after_typing(line):
        os.write(ours, line.encode() + b"\n")
        seen = b""
        while not (found := re.search(rb"<<(.*)>>", seen)):
            assert select.select([ours], [], [], 120)[0], seen
            seen += os.read(ours, 4096)
        return found[1].decode()

    quick.write("setup", setup.format(share) + "\nPS1='ready$ '; clcc() { local IFS='|'; echo \"<<$*>>\"; }\n")
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with quick.start("setsid", "--ctty", shell, option, "-i", env={"TERM": "xterm"}, **streams) as process:
        try:
            assert words_after_typing("source ./setup; clcc begin") == "begin"
            for typed, expected in TYPED.items():
                assert words_after_typing(f"clcc {typed}") in (expected if isinstance(expected, tuple) else [expected])
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


def test_every_option_is_in_both_scripts(quick):
    scripts = [quick.clcc("completion", shell).stdout for shell in SETUP]
    for command in re.findall(r"^  ([a-z]+) ", quick.clcc("--help").stdout, re.MULTILINE):
        options = set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", quick.clcc(command, "--help").stdout, re.MULTILINE))
        for script in scripts:
            section = re.search(rf"^ *{command}\)\n(.*?)^ *;;", script, re.MULTILINE | re.DOTALL)[1]
            assert options <= set(re.findall(r"--[\w-]+", section)), command


def test_help_defines_the_terms_that_it_uses(quick):
    def terms(*command):
        text = quick.clcc(*command, "--help").stdout
        assert max(map(len, text.splitlines())) <= 100
        return re.findall(r"^  ([A-Z][a-z ]+?)  ", text, re.MULTILINE)

    assert terms("import") == ["Entry", "Bundle"]
    assert terms("completion") == []
    assert {"Entry", "Key", "Complete", "Partial", "Bundle", "Recording", "Target"} <= set(terms())
    assert {"Remote", "Named program", "Variant"} <= set(terms("build"))


def test_the_recipe_for_vim(quick):
    if not shutil.which("vim"):
        pytest.skip("Vim is not installed")
    (recipe,) = re.findall(r"```vim\n(.*?)```", (SOURCE / "docs/tool.md").read_text(), re.DOTALL)
    quick.write("vimrc", recipe)
    quick.write("my k/clcc.json", '{"options": "-DN=1"}')
    quick.write("my k/n.h", "\n#warning mind\n")
    quick.write("my k/a.cl", kernel("N + nope", '#include "n.h"\n'))
    row = "[bufname(v:val.bufnr), v:val.lnum, v:val.col, v:val.type]"
    save = f"call writefile([json_encode(map(getqflist(), '{row}'))], 'list')"
    path = {"PATH": f"{CLCC.parent}:{quick.env['PATH']}"}
    quick.run("vim", "-Nes", "-u", "vimrc", "-i", "NONE", "my k/a.cl", "+write", f"+{save}", "+qa!", env=path, status=None)
    assert json.loads((quick.cwd / "list").read_text()) == [["my k/n.h", 2, 2, "w"], ["my k/a.cl", 2, 47, "e"]]
