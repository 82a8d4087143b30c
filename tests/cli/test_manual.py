"""The manual's examples run, its links lead somewhere, and the man page has every option."""

import re
import shutil
import signal
import subprocess

import pytest
from harness import BUILD, CLCC, SANITIZE, SOURCE, kernel, wait_until
from hosts import HOST, shapes

DOCS = SOURCE / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.S)


@pytest.mark.parametrize("page", ["tool.md", "misses.md", "inspect.md", "library.md", "entries.md"])
def test_the_commands_of_a_page(quick, page):
    if SANITIZE and page == "library.md":
        pytest.skip("outside programs cannot link a sanitized library")
    shutil.copytree(DOCS / "examples/scale", quick.cwd, dirs_exist_ok=True)
    quick.run("cmake", "--install", BUILD, "--prefix", quick.root / "usr")
    libraries = next((quick.root / "usr").rglob("libclcache.a")).parent
    env = {"PATH": f"{CLCC.parent}:{quick.env['PATH']}", "PKG_CONFIG_PATH": libraries / "pkgconfig", "LD_LIBRARY_PATH": libraries}
    assert quick.run("sh", "-ec", "".join(blocks(page, "sh")), env=env).stdout


def test_the_manifest_of_the_tools_page(quick):
    quick.write("k/clcc.json", *blocks("tool.md", "json"))
    quick.write("common/c.h", "")
    quick.write("k/blur.cl", kernel("RADIUS", "#include <c.h>\n"))
    quick.write("k/lib.cl", "int one(void) { return 1; }")
    quick.write("k/main.cl", kernel("one()", "int one(void);\n"))
    quick.write("k/gpu_a.cl", kernel())
    quick.write("k/drafts/a.cl", "unfinished")
    built = [(each["file"], each["variant"]) for each in quick.json("build", "k")["results"]]
    assert built == [("k/blur.cl", "small"), ("k/blur.cl", "large"), ("k/gpu_a.cl", ""), ("k/main.cl", "")]


def test_the_recipe_for_a_service(world):
    world.write("a.cl", kernel(7))
    world.write("service", f"#!/bin/sh\nexec {HOST} plain=a.cl launch=f,8,4 serve\n").chmod(0o755)
    start, roll_out = blocks("run.md", "sh")
    env = {"PATH": f"{CLCC.parent}:{world.env['PATH']}"}
    with world.start("sh", "-ec", start.replace("clcc run", "exec clcc run"), stdin=subprocess.PIPE, env=env) as service:
        assert service.stdout.readline() == "7\n"
        world.env["CLCACHE_DIR"] = world.cwd / "service-cache"
        wait_until(lambda: shapes(world) == ["f=4,1,1"])
        assert world.run("sh", "-ec", roll_out, env=env).stdout.endswith("7\nserving\n")
        service.terminate()
        assert service.wait(60) == -signal.SIGTERM


def test_links():
    for page in (SOURCE / "README.md", SOURCE / "CHANGELOG.md", *DOCS.glob("*.md")):
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles], page.name


def test_the_man_pages(world):
    for page in DOCS.glob("man/*/*"):
        assert world.run("man", "--warnings", "-l", page).stderr == ""
    text = (DOCS / "man/man1/clcc.1").read_text().replace("\\-", "-")
    sections = {part.split()[0]: part for part in text.split(".SS clcc ")[1:]}
    assert list(sections) == re.findall(r"^  ([a-z]+) ", world.clcc("--help").stdout, re.M)
    for command, section in sections.items():
        options = set(re.findall(r"^  (?:-\w, )?(-[\w-]+)", world.clcc(command, "--help").stdout, re.M))
        assert options - {"--cache", "--help"} <= set(re.findall(r"-[\w-]+", section)), command
