"""A second reader, written from docs/format.md, and the frozen files that every release must open."""

import shutil
import struct
import subprocess
import sys

import pytest
import servers
from faults.clients import KERNEL, client
from harness import SOURCE, kernel, outcome

FROZEN = SOURCE / "tests/frozen/1"
SETTING = bytes(range(250)) * 20


def digest(data):
    return bytes.fromhex(subprocess.run(["xxh128sum"], input=data, capture_output=True, check=True).stdout[:32].decode())


def string(data):
    return struct.pack("<I", len(data)) + data


def read_database(world, path):
    """Gives {key: (value, pinned)}. It dumps a copy, since mdb_dump leaves a lock file."""
    dump = world.run("mdb_dump", "-n", world.write("dumped", path.read_bytes())).stdout
    lines = [bytes.fromhex(line) for line in dump.splitlines() if line.startswith(" ")]
    records = dict(zip(lines[::2], lines[1::2]))
    assert records[b"f"].hex() == "0100000026908ea5559e825bca8179f60a974f3e"
    items = {}
    for name, head in records.items():
        if name[:1] in (b"e", b"f"):
            assert digest(name + head[:-16]) == head[-16:]
        if name[:1] == b"e":
            checksum, _, size, _, _, pinned = struct.unpack("<16s16sQQII", head[:-16])
            value = b"".join(chunk for each, chunk in records.items() if each.startswith(b"d" + name[1:]))
            assert len(value) == size and digest(value) == checksum
            items[name[1:]] = (value, pinned)
    return items


def read_bundle(world, path):
    data = path.read_bytes()
    checksum = bytes(16)
    for start in range(0, len(data) - 64, 1 << 20):
        checksum = digest(checksum + data[:-64][start : start + (1 << 20)])
    machine = 8 * struct.calcsize("P") + (sys.byteorder == "big")
    trailer = b"clcache bundle\n\0" + struct.pack("<IIQ", 1, machine, len(data) - 64) + checksum
    assert data[-64:] == trailer + digest(trailer)
    return read_database(world, path)


def test_what_is_written_today_follows_the_description(world):
    world.use("oclgrind")
    world.write("f.cl", KERNEL % 1)
    world.clcc("build", "f.cl", "--name", "main", "--variant", "v")
    client(world, "put", 0, 3, "700K")
    world.clcc("export", "all.bundle")
    items = read_database(world, world.cache / "clcache.mdb")
    assert len(items) == 5 and read_bundle(world, world.cwd / "all.bundle") == items

    (named,) = world.json("show", "main")["entries"]
    keyed = [fact for fact in named["identity"] if not fact["label"].startswith("checked: ")]
    identity = "".join(f"{fact['label']}\t{fact['value']}\n" for fact in keyed).encode()
    value, pinned = items[digest(b"clcache name 1\0" + digest(b"main") + digest(b"v") + digest(identity))]
    assert pinned and value.startswith(b"NAM1" + string(b"main") + string(b"v") + bytes.fromhex(named["digest"]) + b"ENT1")


def test_a_remotes_object_follows_the_description(world):
    if not servers.NGINX:
        pytest.skip("nginx is not installed")
    world.use("oclgrind")
    world.write("f.cl", KERNEL % 1)
    with servers.nginx(world.root / "nginx") as server:
        world.clcc("build", "f.cl", "--remote", server.url)
    ((key, (value, _)),) = read_database(world, world.cache / "clcache.mdb").items()
    body = b"OBJ1" + key + value
    assert (server.objects / "v1" / key.hex()).read_bytes() == body + digest(body)


@pytest.mark.skipif(struct.calcsize("P") != 8 or sys.byteorder != "little", reason="the frozen files are 64-bit little-endian")
@pytest.mark.parametrize("source", ["cache", "bundle"])
def test_the_frozen_files_open(world, source):
    if source == "cache":
        shutil.copytree(FROZEN / "cache", world.cache, copy_function=shutil.copyfile)
        world.cache.chmod(0o700)
        assert world.json("stats")["hits"] == 1
        assert "seven.cl:1:2: warning: frozen" in world.clcc("show", "seven.cl").stdout
    else:
        world.clcc("verify", FROZEN / "all.bundle")
        world.clcc("import", FROZEN / "all.bundle")
    plain, named = world.json("list")["entries"]
    assert (plain["key"], plain["file"], plain["options"]) == ("79c8fa75825caa9535a439bbd15123e0", "seven.cl", "-DN=7")
    assert (named["name"], named["variant"], named["digest"]) == ("seven", "small", "04b155bbee90930c777cd771a1bb0366")

    world.clcc("export", "again.bundle")
    items = read_bundle(world, world.cwd / "again.bundle")
    assert items == read_bundle(world, FROZEN / "all.bundle")
    assert items[bytes.fromhex("73206610e8f1e724d2a78a51b47ab665")] == (b"SET1" + string(b"frozen") + string(SETTING), 1)
    client(world, "put", 0, 1, "10K")
    assert world.json("verify")["results"][0]["intact"] == 4


def test_the_frozen_recording_warms_a_cache(world):
    world.write("n.h", "#define N (M + 5)\n")
    world.write("a.cl", kernel("N", '#include "n.h"\n'))
    assert world.statuses(FROZEN / "app.clrec") == ["built"]
    assert "f=2,1,1" in world.json("list")["entries"][0]["shapes"]
    assert outcome(world.app("file", "a.cl", "--options=-DM=2")) == ("hit", 7)
