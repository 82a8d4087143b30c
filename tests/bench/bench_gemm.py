"""clcache_sgemm beside CLBlast, OpenBLAS and cuBLAS, in GFLOP/s. Takes about ten minutes on two cores.

CLBLAST_XGEMM, set to the best parameters that clblast_tuner_xgemm prints, has CLBlast use those.
"""

import math
import os
import random
from pathlib import Path
from statistics import geometric_mean

from harness import PROGRAMS
from measure import drivers, heading, private_world, ratio, table

MIXED = [line for line in Path(__file__).with_name("gemm_shapes.txt").read_text().splitlines() if line[0] != "#"]

# OpenBLAS may not know a new CPU, so each of its kernels that the CPU can run gets a trial.
OPENBLAS_KERNELS = {"SkylakeX": "avx512f", "Cooperlake": "avx512_bf16", "Zen": "avx2", "Haswell": "avx2"}


def squares(*sizes):
    return [f"{n} {n} {n} NN" for n in sizes]


def untuned_shapes():
    """Shapes that took no part in choosing the defaults."""
    chance = random.Random(2)
    lengths = (" ".join(str(int(2 ** chance.uniform(6, 12))) for _ in "mnk") for _ in range(16))
    return [f"{text} {chance.choice(['NN', 'NT', 'TN', 'TT'])}" for text in lengths]


def race(world, shapes, contenders, env=None):
    """Returns {shape: {contender: GFLOP/s}}, with each one's error under (contender, "error")."""
    speeds = {shape: {} for shape in shapes}
    done = world.run(PROGRAMS / "gemm_speed", *contenders, stdin="\n".join(shapes), env=env, timeout=3600)
    for line in done.stdout.splitlines():
        shape, name, gflops, error = line.rsplit(" ", 3)
        speeds[shape] |= {name: float(gflops), (name, "error"): float(error)}
    return speeds


def shown_race(world, title, shapes, contenders, env=None):
    heading(title)
    speeds = race(world, shapes, contenders, env)
    table(["m n k", *contenders], [[shape, *(row[name] for name in contenders)] for shape, row in speeds.items()])
    return speeds


def gains(speeds, ours, theirs, least_work=0):
    return [
        row[ours] / row[theirs] for shape, row in speeds.items() if math.prod(map(int, shape.split()[:3])) >= least_work
    ]


def fastest_openblas(world):
    flags = Path("/proc/cpuinfo").read_text().split()
    trials = {}
    for name in [None, *(name for name, flag in OPENBLAS_KERNELS.items() if flag in flags)]:
        speeds = race(world, squares(1000, 1536, 2048), ["openblas"], {"OPENBLAS_CORETYPE": name})
        trials[name] = max(row["openblas"] for row in speeds.values())  # Other work only ever slows one down.
    return max(trials, key=trials.get)


def on_cpu(world):
    kernel = world.env["OPENBLAS_CORETYPE"] = fastest_openblas(world)
    print(f"OpenBLAS runs its {kernel or 'default'} kernel.")
    field = ["fp32", "openblas", "clblast"]
    square = squares(1000, 1024, 1536, 2048, 3000, 4096)
    speeds = shown_race(world, "PoCL, square", square, field)
    ratio("least against CLBlast", min(gains(speeds, "fp32", "clblast")), at_least=10)
    ratio("least against OpenBLAS", min(gains(speeds, "fp32", "openblas")), at_least=1)
    for title, shapes in (("mixed shapes", MIXED), ("untuned shapes", untuned_shapes())):
        speeds = shown_race(world, f"PoCL, {title}", shapes, field)
        ratio("least against CLBlast", min(gains(speeds, "fp32", "clblast")), at_least=1)
        mean = geometric_mean(gains(speeds, "fp32", "openblas", 256**3))
        ratio("geometric mean against OpenBLAS, from 256^3", mean, at_least=0.8)

    # Linux often wakes all of PoCL's threads on one core, and a short product is over before it moves them.
    world.env["POCL_AFFINITY"] = 1
    speeds = shown_race(world, "PoCL with POCL_AFFINITY=1, square", square, field[:2])
    ratio("least against OpenBLAS", min(gains(speeds, "fp32", "openblas")))
    speeds = shown_race(world, "PoCL with POCL_AFFINITY=1, mixed shapes", MIXED, field[:2])
    ratio("geometric mean against OpenBLAS, from 256^3", geometric_mean(gains(speeds, "fp32", "openblas", 256**3)))


def on_nvidia(world):
    field = ["fp32", "cublas", "clblast"]
    speeds = shown_race(world, "NVIDIA, square", squares(1024, 2048, 4096, 8192), [*field, "split", "tf32"])
    large = {shape: speeds[shape] for shape in squares(4096, 8192)}
    ratio("FP32 against cuBLAS, least from 4096", min(gains(large, "fp32", "cublas")), at_least=0.9)
    for ours, target in (("fp32", 1), ("split", 2), ("tf32", 5)):
        ratio(f"{ours} against CLBlast, least from 4096", min(gains(large, ours, "clblast")), at_least=target)
    ratio("error of split against FP32, most from 4096", max(gains(large, ("split", "error"), ("fp32", "error"))), at_most=2)
    for title, shapes in (("mixed shapes", MIXED), ("untuned shapes", untuned_shapes())):
        speeds = shown_race(world, f"NVIDIA, {title}", shapes, field)
        ratio("least against CLBlast", min(gains(speeds, "fp32", "clblast")), at_least=1)
        ratio("geometric mean against CLBlast", geometric_mean(gains(speeds, "fp32", "clblast")), at_least=1.5)
        ratio("geometric mean against cuBLAS", geometric_mean(gains(speeds, "fp32", "cublas")))


if __name__ == "__main__":
    for driver in drivers("pocl", "nvidia"):
        with private_world(driver) as private:
            private.env["CLBLAST_XGEMM"] = os.environ.get("CLBLAST_XGEMM")
            {"pocl": on_cpu, "nvidia": on_nvidia}[driver](private)
