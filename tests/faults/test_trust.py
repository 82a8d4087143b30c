"""A bundle is code, so it is read only if no stranger could have written it."""

import json
import os

import pytest
from clients import KERNEL, User, after
from harness import PROGRAMS

READER, OTHER, GROUP = 61001, 61002, 61000
OPEN, FOREIGN = "anyone may write", "another user"


@pytest.fixture
def bundle(world):
    world.use("oclgrind")
    world.write("f.cl", KERNEL % 7)
    world.clcc("build", "f.cl", "--named")
    (world.root / "shelf").mkdir()
    world.clcc("export", world.root / "shelf/all.bundle")
    world.env |= {"CLCACHE_DIR": world.root / "none", "CLCACHE_MODE": "readonly"}
    return world.root / "shelf/all.bundle"


def assert_judged(run, path, refusal):
    """`run` runs tests/apps/programs/app.c."""
    named = json.loads(run("named", path, "f").stdout)
    (found,) = json.loads(run("file", "f.cl", env={"CLCACHE_BUNDLES": path}).stdout)["results"]
    if refusal:
        assert named["error"] != 0 and refusal in named["message"]
        assert found["outcome"] == "miss" and refusal in found["reason"]
    else:
        assert named["values"][0][0] == 7 and found["outcome"] == "hit"


def as_us(world, before=()):
    return lambda *arguments, **options: world.run(*before, PROGRAMS / "app", *arguments, **options)


@pytest.mark.parametrize(
    "folder_mode, mode, refusal",
    [
        (0o777, 0o666, OPEN),
        (0o777, 0o644, OPEN),
        (0o755, 0o666, OPEN),
        (0o1777, 0o666, OPEN),
        (0o1777, 0o644, None),  # as in /tmp
        (0o775, 0o664, None),  # a umask of 002
        (0o700, 0o666, None),
    ],
)
def test_permissions(world, bundle, folder_mode, mode, refusal):
    bundle.chmod(mode)
    bundle.parent.chmod(folder_mode)
    (world.cwd / "link.bundle").symlink_to(bundle)
    for path in (bundle, "link.bundle"):
        assert_judged(as_us(world), path, refusal)
    imported = world.clcc("import", bundle, env={"CLCACHE_MODE": None}, status=None)
    assert (imported.returncode != 0) == bool(refusal) and (refusal or "") in imported.stderr


@pytest.mark.parametrize(
    "folder_owner, folder_group, folder_mode, owner, refusal",
    [
        (0, 0, 0o755, 0, None),  # in /opt or an image
        (OTHER, OTHER, 0o755, READER, None),  # in a workspace that a container was given
        (OTHER, GROUP, 0o2775, OTHER, None),  # a team's folder
        (OTHER, OTHER, 0o775, OTHER, FOREIGN),
        (0, 0, 0o755, OTHER, FOREIGN),
        (0, 0, 0o1777, OTHER, FOREIGN),
    ],
)
def test_owners(world, bundle, folder_owner, folder_group, folder_mode, owner, refusal):
    user = User(world, READER, GROUP)
    os.chown(bundle, owner, folder_group)
    os.chown(bundle.parent, folder_owner, folder_group)
    bundle.parent.chmod(folder_mode)
    assert_judged(lambda *arguments, **options: user.run("app", *arguments, **options), bundle, refusal)


def test_the_owner_of_the_program_is_trusted(world, bundle):
    user = User(world, READER)
    for path in (bundle, bundle.parent, world.root / "app"):
        os.chown(path, OTHER, OTHER)
    assert_judged(lambda *arguments, **options: user.run("app", *arguments, **options), bundle, None)


def test_a_read_only_mount_is_trusted(world, bundle):
    bundle.parent.chmod(0o777)
    assert_judged(as_us(world, after(f"mount --bind -o ro {bundle.parent} {bundle.parent}")), bundle, None)


def test_a_bundle_in_a_memory_file(world, bundle):
    with os.fdopen(os.memfd_create("bundle"), "wb") as memory:
        memory.write(bundle.read_bytes())
        memory.flush()
        path = f"/proc/self/fd/{memory.fileno()}"
        assert world.app("named", path, "f", pass_fds=[memory.fileno()])["values"][0][0] == 7
