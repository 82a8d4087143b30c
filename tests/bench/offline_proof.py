"""On a machine with an NVIDIA GPU: compiles programs with the driver and for its target, and compares the two.
The machine code of the shortcut for a present GPU is compared too.

usage: offline_proof.py TARGET PATH... [OPTION OF CLCC BUILD]...

clcc and the tests' unpack_entries must be on PATH.
"""

import json
import os
import struct
import subprocess
import sys
import tempfile
from pathlib import Path


def machine_code(cubin):
    """The instructions and the constants."""
    if cubin[:4] != b"\x7fELF":
        return cubin
    (table,) = struct.unpack_from("<Q", cubin, 40)
    count, names = struct.unpack_from("<HH", cubin, 60)
    sections = [struct.unpack_from("<I20xQQ", cubin, table + 64 * i) for i in range(count)]
    strings = cubin[sections[names][1] :]
    named = {strings[name : strings.index(0, name)]: cubin[at : at + size] for name, at, size in sections}
    return {name: content for name, content in named.items() if name.startswith((b".text.", b".nv.constant"))}


def build(*arguments, shortcut="0"):
    """Whether each program failed, and each entry's PTX and machine code."""
    with tempfile.TemporaryDirectory() as folder:
        env = os.environ | {"CLCACHE_DIR": f"{folder}/cache", "CLCACHE_SHORTCUT": shortcut}
        done = subprocess.run(["clcc", "build", "--json", *arguments], env=env, capture_output=True, check=False)
        failed = {(r["file"], r["variant"]): r["status"] == "failed" for r in json.loads(done.stdout)["results"]}
        subprocess.run(["clcc", "export", f"{folder}/all.bundle"], env=env, capture_output=True, check=True)
        subprocess.run(["unpack_entries", f"{folder}/all.bundle", folder], check=True)
        ptx = {path.stem: path.read_bytes().rstrip(b"\0\n") for path in Path(folder).glob("*.fallback")}
        code = {path.stem: machine_code(path.read_bytes()) for path in Path(folder).glob("*.binary")}
    return failed, ptx, code


def main(target, *arguments):
    driver = build("--device", "nvidia", *arguments)
    offline = build("--target", target, *arguments)
    differing = [program for program, failed in driver[0].items() if offline[0].get(program) != failed]
    print(f"{len(driver[0])} programs; the driver rejects {sum(driver[0].values())}; verdicts differ for {differing}")
    for what, theirs, ours in (("PTX", driver[1], offline[1]), ("machine code", driver[2], offline[2])):
        print(f"{what}: {sum(ours.get(name) == each for name, each in theirs.items())} of {len(theirs)} are equal")
    quick = build("--device", "nvidia", *arguments, shortcut="1")
    same = sum(quick[2].get(name) == each for name, each in driver[2].items())
    apart = sum(quick[1].get(name) != each for name, each in driver[1].items())
    print(f"by the shortcut: {same} have the same machine code, and {apart} have other PTX")
    return driver != offline or quick[2] != driver[2]


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
