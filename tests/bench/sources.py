"""Programs of a chosen size for the benchmarks. Each kernel takes one buffer, as tests/apps/programs/app.c gives."""

from pathlib import Path

from harness import HASHCAT, hashcat_options

MATMUL = """
#define N 256
kernel void f(global float *m) {
    local float a[8][8], b[8][8];
    int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int k = 0; k < N; k += 8) {
        a[y][x] = m[N * N + row * N + k + x] + 1;
        b[y][x] = m[2 * N * N + (k + y) * N + column] + 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = 0; i < 8; i++)
            sum += a[y][i] * b[i][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    m[row * N + column] = sum;
}
"""

STENCIL = """
kernel void stencil{n}(global float *m) {{
    int i = get_global_id(0) + 256 * get_global_id(1);
    float v = m[i];
    #pragma unroll
    for (int step = 0; step < {steps}; step++)
        v = {body};
    m[i] = v;
}}
"""


def slow_to_compile(count):
    """A kernel `f` that stores 7, and this many whose machine code takes long: 64 rounds of sin and exp each."""
    body = "float v = m[get_global_id(0)];\n#pragma unroll\nfor (int step = 0; step < 64; step++) v = sin(v + {}.f) * exp(v * step);"
    others = (f"kernel void slow{n}(global float *m) {{ {body.format(n + 1)} m[get_global_id(0)] = v; }}\n" for n in range(count))
    return "kernel void f(global int *m) { m[get_global_id(0)] = 7; }\n" + "".join(others)


def program(kernels, heavy=False):
    """The tiled matmul `f` and kernels - 1 others; heavy ones take a GPU's compiler long."""
    body = "sin(v) * m[i + step + {n}] + exp(v * 0.{n}f)" if heavy else "v * 0.{n}f + m[i + step + {n}]"
    steps = 64 if heavy else 4
    return MATMUL + "".join(STENCIL.format(n=n, steps=steps, body=body.format(n=n)) for n in range(1, kernels))


def installed():
    """Other people's programs from Debian's packages, each followed by `f`: {name: (source, options)}."""
    wanted = {
        "piglit": ("/usr/lib", "*/piglit/generated_tests/cl/builtin/math/builtin-float-pow-1.0.generated.cl", ""),
        "darktable": ("/usr/share/darktable/kernels", "bilateral.cl", "-I{}"),
        "hashcat": (HASHCAT, "m00400-pure.cl", hashcat_options("{}")),
    }
    found = {}
    for name, (folder, pattern, options) in wanted.items():
        path = next(Path(folder).glob(pattern), None)
        if path:
            found[name] = (path.read_text() + MATMUL, options.format(folder))
        else:
            print(f"skipped: {name} is not installed")
    return found
