"""The matrix products beside CLBlast, OpenBLAS and cuBLAS, in GFLOP/s. Takes about ten minutes on two cores.

CLBLAST_XGEMM, set to the best parameters that clblast_tuner_xgemm prints, has CLBlast use those.
BLAS_LIBRARY names another library with sgemm_ to take the place of OpenBLAS.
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
    anything = [f"{text} {chance.choice(['NN', 'NT', 'TN', 'TT'])}" for text in lengths]

    # Random lengths are seldom aligned, and cuBLAS is much faster on those that are. Half of these are skinny.
    aligned = []
    for i in range(12):
        m, n, k = (int(2 ** chance.uniform(4, 8.5)) * 16 for _ in "mnk")
        few = int(2 ** chance.uniform(0, 6))
        m, n = {0: (few, n), 2: (m, few)}.get(i % 4, (m, n))
        aligned.append(f"{m} {n} {k} {chance.choice(['NN', 'NT', 'TN', 'TT'])}")
    return anything + aligned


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
        speeds = race(world, squares(1000, 1536, 2048), ["blas"], {"OPENBLAS_CORETYPE": name})
        trials[name] = max(row["blas"] for row in speeds.values())  # Other work can only slow a run down.
    return max(trials, key=trials.get)


def on_cpu(world):
    if not world.env["BLAS_LIBRARY"]:
        kernel = world.env["OPENBLAS_CORETYPE"] = fastest_openblas(world)
        print(f"OpenBLAS runs its {kernel or 'default'} kernel.")
    field = ["fp32", "blas", "clblast"]
    square = squares(512, 768, 1000, 1024, 1536, 2048, 3000, 4096)
    speeds = shown_race(world, "PoCL, square", square, [*field, "launch"])
    ratio("least against CLBlast", min(gains(speeds, "fp32", "clblast")), at_least=10)
    ratio("least against BLAS", min(gains(speeds, "fp32", "blas")), at_least=0.9)
    for title, shapes in (("mixed shapes", MIXED), ("untuned shapes", untuned_shapes())):
        speeds = shown_race(world, f"PoCL, {title}", shapes, field)
        ratio("least against CLBlast", min(gains(speeds, "fp32", "clblast")), at_least=1)
        mean = geometric_mean(gains(speeds, "fp32", "blas", 256**3))
        ratio("geometric mean against BLAS, from 256^3", mean, at_least=0.8)

    # Linux often wakes all of PoCL's threads on one core, and a short product is over before it moves them.
    world.env["POCL_AFFINITY"] = 1
    speeds = shown_race(world, "PoCL with POCL_AFFINITY=1, square", square, field[:2])
    ratio("least against BLAS", min(gains(speeds, "fp32", "blas")))
    speeds = shown_race(world, "PoCL with POCL_AFFINITY=1, mixed shapes", MIXED, field[:2])
    ratio("geometric mean against BLAS, from 256^3", geometric_mean(gains(speeds, "fp32", "blas", 256**3)))


# For each precision, the least shares of cuBLAS's speed: at n = 4096, and as a geometric mean over many shapes.
CUBLAS_TARGETS = {"fp32": (0.9, 1.1), "tf32": (0.75, 0.85), "fp16": (0.65, 0.7), "fp64": (0.85, 0.85)}


def beside_cublas(world):
    for ours, (large, mean) in CUBLAS_TARGETS.items():
        field = [ours, f"cublas-{ours}"]
        speeds = shown_race(world, f"NVIDIA, {ours}, square", squares(1024, 2048, 4096, 8192), field)
        ratio("against cuBLAS at 4096", gains(speeds, *field)[2], at_least=large)
        for title, shapes in (("mixed shapes", MIXED), ("untuned shapes", untuned_shapes())):
            speeds = shown_race(world, f"NVIDIA, {ours}, {title}", shapes, field)
            ratio("least against cuBLAS", min(gains(speeds, *field)), at_least=0.6)
            ratio("geometric mean against cuBLAS", geometric_mean(gains(speeds, *field)), at_least=mean)


def on_nvidia(world):
    beside_cublas(world)
    field = ["fp32", "clblast"]
    large = shown_race(world, "NVIDIA, square", squares(4096, 8192), [*field, "split", "tf32"])
    for ours, target in (("fp32", 1), ("split", 2), ("tf32", 5)):
        ratio(f"{ours} against CLBlast, least", min(gains(large, ours, "clblast")), at_least=target)
    ratio("error of split against FP32, most", max(gains(large, ("split", "error"), ("fp32", "error"))), at_most=2)
    for title, shapes in (("mixed shapes", MIXED), ("untuned shapes", untuned_shapes())):
        speeds = shown_race(world, f"NVIDIA, {title}", shapes, field)
        ratio("least against CLBlast", min(gains(speeds, *field)), at_least=1)
        ratio("geometric mean against CLBlast", geometric_mean(gains(speeds, *field)), at_least=1.5)


if __name__ == "__main__":
    for driver in drivers("pocl", "nvidia"):
        with private_world(driver) as private:
            private.env |= {name: os.environ.get(name) for name in ("CLBLAST_XGEMM", "BLAS_LIBRARY")}
            {"pocl": on_cpu, "nvidia": on_nvidia}[driver](private)
