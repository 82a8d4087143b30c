"""Kernels that an executable or a library carries in itself, and bundles of one build."""

import json
import re
import shutil

import pytest
from harness import BUILD, LAYER, NVIDIA_COMPILER, SANITIZE, SOURCE, kernel, outcome

STRICT = {"CLCACHE_MODE": "strict"}
NO_CACHE = {"CLCACHE_DIR": "/dev/null/cache", "HOME": None}
LINK = [f"-L{LAYER.parent}", f"-Wl,-rpath,{LAYER.parent}", "-lclcache", "-lOpenCL"]
FLAGS = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", *[f"-fsanitize={SANITIZE}"] * bool(SANITIZE)]

# Takes commands: +LIBRARY loads one, - unloads the last, and PATH[,PATH] OPTIONS builds. Each program is launched only
# after the next command, so that it can outlive its library.
HOST = r"""
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <clcache.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    static cl_context context;
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem memory = clCreateBuffer(context, 0, sizeof(int), NULL, NULL);
    cl_program program = NULL;
    void *library = NULL;
    for (int i = 1; i <= argc; i++) {
        if (i < argc && argv[i][0] == '+' && !(library = dlopen(argv[i] + 1, RTLD_NOW)))
            return puts(dlerror());
        if (i < argc && argv[i][0] == '-')
            dlclose(library);
        if (program) {
            int value = 0;
            size_t size = 1;
            cl_kernel kernel = clCreateKernel(program, "f", NULL);
            clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
            clSetKernelArg(kernel, 0, sizeof memory, &memory);
            clEnqueueNDRangeKernel(queue, kernel, 1, NULL, (size_t[]){1}, NULL, 0, NULL, NULL);
            clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL);
            printf(" %d\n", value);
            clReleaseKernel(kernel);
            clReleaseProgram(program);
            program = NULL;
        }
        if (i == argc || strchr("+-", argv[i][0]))
            continue;
        clcache_input inputs[2] = {{.name = strtok(argv[i], ",")}};
        inputs[1].name = strtok(NULL, ",");
        clcache_request request = {inputs, 2, .options = argv[++i]};
        clcache_report *report;
        int error = inputs[1].name
            ? clcache_build(NULL, context, 0, NULL, &request, &program, &report)
            : clcache_build_file(NULL, context, 0, NULL, inputs[0].name, argv[i], &program, &report);
        const clcache_result *result = clcache_report_result(report, 0);
        if (error)
            printf("error: %s %s\n", clcache_report_message(report), result ? result->log : "");
        else
            printf("%s", (const char *[]){"hit", "miss", "bypass"}[result->outcome]);
        clcache_report_free(report);
    }
    clReleaseMemObject(memory);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return 0;
}
"""


def link_host(world, *files):
    world.write("host.c", HOST)
    world.run("gcc", *FLAGS, f"-I{SOURCE}/libclcache/include", "host.c", *files, "-o", "host", *LINK)


def host(world, *commands, program="host", **options):
    return world.run(world.cwd / program, *commands, **options).stdout.strip()


def deploy(world, *folders):
    """Leaves what a new machine has."""
    for folder in (world.cache, world.driver_cache, *(world.cwd / name for name in folders)):
        shutil.rmtree(folder, ignore_errors=True)


def test_an_executable_needs_no_file_and_no_cache(world, driver):
    world.write("k/a.cl", kernel("A + B + N", '#include "sub/a.h"\n#include <b.h>\n'))
    world.write("k/sub/a.h", '#include "../../inc/b.h"\nenum { A = 100 }; // "??/" \\0 é\r\n')
    world.write("inc/b.h", "#pragma once\nenum { B = 20 };\n")
    world.clcc("embed", "k", "-I", world.cwd / "inc", "-DN=3", "-o", "k.c", env=NO_CACHE)
    link_host(world, "k.c")
    deploy(world, "k", "inc")
    assert host(world, "k/a.cl", "-DN=3", "./k//a.cl", "-D N=3 -I gone", env=STRICT | NO_CACHE) == "hit 123\nhit 123"
    assert "served from the embedded kernels, complete" in world.lookups()[-1]
    assert host(world, "k/a.cl", "-DN=4", env=NO_CACHE) == "miss 124"
    if driver != "oclgrind" and not SANITIZE:  # Both add debugging information, which names the working directory.
        assert bytes(world.cwd) not in (world.cwd / "host").read_bytes()


def test_another_device_compiles_the_embedded_source_and_never_the_file(quick):
    quick.write("a.cl", kernel("N", '#include "n.h"\n'))
    quick.write("n.h", "#define N 1\n")
    quick.clcc("embed", "a.cl", "-o", "k.c")
    link_host(quick, "k.c")
    quick.write("n.h", "#define N 2\n")
    quick.write("a.cl", kernel("N + 10", '#include "n.h"\n'))
    assert host(quick, "a.cl", "-I.", quick.cwd / "a.cl", "") == "hit 1\nmiss 12"
    assert host(quick, "a.cl", "-I.", env={"CLCACHE_MODE": "off"}) == "bypass 1"
    quick.use("pocl")
    assert "strict mode does not compile a.cl" in host(quick, "a.cl", "", env=STRICT)
    assert host(quick, "a.cl", "-I.", "a.cl", "") == "miss 1\nhit 1"
    assert host(quick, "a.cl", "-I.\t-w").endswith(" 1")


def test_variants_links_names_and_files_for_other_devices(quick):
    variants = {"one": ["H=<one.h>"], "two": ["H=<two.h>"]}
    files = {"v.cl": {"variants": variants}, "main.cl": {"link": ["lib.cl"]}, "other.cl": {"devices": ["absent"]}}
    quick.write("k/clcc.json", json.dumps({"include": ["."], "files": files}))
    quick.write("k/v.cl", kernel("N", "#include H\n"))
    quick.write("k/main.cl", kernel("two()", "int two(void);\n"))
    quick.write("k/lib.cl", '#include "two.h"\nint two(void) { return N; }\n')
    quick.write("k/other.cl", kernel("N + 4", '#include "one.h"\n'))
    quick.write("k/name.cl", kernel("sizeof(__FILE__)"))
    quick.write("k/self.cl", '#pragma once\n#include "back.h"\n' + kernel(6))
    quick.write("k/back.h", '#include "self.cl"\n')
    for value, name in enumerate(("k/one.h", "k/two.h", "later/three.h"), 1):
        quick.write(name, f"#define N {value}\n")
    quick.clcc("embed", "-C", "k", ".", "-o", "k.c", "--depfile", "k.d")
    assert f"{quick.cwd}/k/./other.cl" in (quick.cwd / "k.d").read_text()
    link_host(quick, "k.c")
    deploy(quick, "k")
    got = host(quick, "v.cl", "-DH=<one.h>", "v.cl", "-DH=<two.h>", "main.cl,lib.cl", "", "name.cl", "", "self.cl", "")
    assert got.splitlines() == ["hit 1", "hit 2", "hit 2", f"hit {len('./name.cl') + 1}", "hit 6"]
    assert host(quick, "other.cl", "", "v.cl", "-DH=<three.h> -Ilater") == "miss 5\nmiss 3"
    assert re.search(r"three.h.*neither embedded nor under -I", host(quick, "v.cl", "-DH=<three.h>"), re.DOTALL)


def test_shared_libraries_come_and_go(world):
    for name, value in (("one", 1), ("twin", 1), ("two", 2)):
        world.write("a.cl", kernel(value))
        world.clcc("embed", "a.cl", "-o", f"{name}.c")
        world.run("g++", *FLAGS, "-shared", "-fPIC", f"{name}.c", "-o", f"{name}.so", *LINK)
    link_host(world)
    deploy(world)
    (world.cwd / "a.cl").unlink()
    build = ("a.cl", "")
    lines = host(world, "+./one.so", *build, "-", *build, "+./two.so", *build, "-").splitlines()
    assert lines[0::2] == ["hit 1", "hit 2"] and "cannot read a.cl" in lines[1]
    lines = host(world, "+./one.so", "+./twin.so", *build, "+./two.so", *build, "-", *build).splitlines()
    assert lines[0::2] == ["hit 1", "hit 1"] and "embed different sources as a.cl" in lines[1]


def test_a_builder_without_a_device_embeds_the_sources(quick):
    quick.write("a.cl", kernel(7))
    quick.use()
    assert "only the sources are embedded" in quick.clcc("embed", "a.cl", "-o", "k.c").stderr
    assert "no OpenCL" in quick.clcc("bundle", "a.cl", "-o", "k.bundle", status=3).stderr
    link_host(quick, "k.c")
    (quick.cwd / "a.cl").unlink()
    quick.use("oclgrind")
    assert host(quick, "a.cl", "") == "miss 7"


@pytest.mark.parametrize(
    "source, arguments, status, message",
    [
        ("nonsense", ["-o", "k.c"], 1, "a.cl:1:1: error"),
        (kernel("__TIME__[0]"), ["-o", "k.c"], 1, "__TIME__"),
        (kernel(), [], 2, "give the file to write with -o"),
        (kernel(), ["-o", "main.c"], 2, "main.c is not the C source of embedded kernels"),
        (kernel(), ["-o", "a.cl", "--overwrite"], 2, "a.cl is named like OpenCL source"),
        (kernel(1, '#include "main.c"\n'), ["-o", "main.c", "--overwrite"], 2, "main.c is an input"),
        (kernel(), ["-o", "k.c", "--depfile", "k.c"], 2, "two outputs"),
        (kernel(), ["-o", "k.c", "--symbol", "a;b"], 2, "C identifier"),
        (kernel(), ["-o", "k.c", "-C", "nowhere"], 2, "cannot enter nowhere"),
    ],
    ids=range(9),
)
def test_a_mistake_writes_nothing(quick, source, arguments, status, message):
    quick.write("a.cl", source)
    quick.write("main.c", "// mine\n")
    assert message in quick.clcc("embed", "a.cl", *arguments, status=status).stderr
    assert {path.name: path.read_text() for path in quick.cwd.iterdir()} == {"a.cl": source, "main.c": "// mine\n"}


def test_a_bundle_has_only_its_own_files_and_the_same_bytes_each_time(quick):
    quick.write("a.cl", kernel(1, "#warning secret\n"))
    quick.write("b.cl", kernel(2))
    quick.clcc("build", "b.cl")
    for name in ("one.bundle", "two.bundle"):
        quick.clcc("bundle", "a.cl", "-o", name)
    content = (quick.cwd / "one.bundle").read_bytes()
    assert content == (quick.cwd / "two.bundle").read_bytes() and b"secret" not in content
    assert [each["file"] for each in quick.json("list", "one.bundle")["entries"]] == ["a.cl"]
    deploy(quick)
    assert outcome(quick.app("file", "a.cl", env=STRICT | {"CLCACHE_BUNDLES": "one.bundle"})) == ("hit", 1)


# ---- Build systems ----

outside = pytest.mark.skipif(bool(SANITIZE), reason="outside programs cannot link a sanitized library")
COMPILING = "Compiling the OpenCL"


def configure(world, generator, text, languages="C"):
    world.run("cmake", "--install", BUILD, "--prefix", world.root / "usr")
    world.write("my src/host.c", HOST)
    world.write("my src/k/a.cl", kernel("N + M", "#include <n.h>\n"))
    world.write("my src/inc/n.h", "#define N 1\n")
    head = f"cmake_minimum_required(VERSION 3.20)\nproject(p {languages})\nfind_package(clcache REQUIRED)\n"
    world.write("my src/CMakeLists.txt", head + text.replace("KERNELS", "SOURCES k/a.cl INCLUDE_DIRECTORIES inc DEFINITIONS M=10"))
    world.run("cmake", "-S", "my src", "-B", "out", "-G", generator, f"-DCMAKE_PREFIX_PATH={world.root}/usr")


def compiles(world):
    return COMPILING in world.run("cmake", "--build", "out").stdout


@outside
@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_cmake_embeds_and_bundles(quick, generator):
    project = """
    add_executable(host host.c)
    target_link_libraries(host clcache::clcache_static)
    clcc_add_kernels(kernels KERNELS EMBED host BUNDLE sub/k.bundle)
    install(TARGETS host)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/sub/k.bundle DESTINATION share)
    """
    configure(quick, generator, project)
    assert [compiles(quick), compiles(quick)] == [True, False]
    deploy(quick)
    assert not compiles(quick) and not quick.cache.exists()
    quick.write("my src/inc/n.h", "#define N 2\n")
    assert [compiles(quick), compiles(quick)] == [True, False]
    (quick.cwd / "out/sub/k.bundle").unlink()
    assert compiles(quick)
    quick.use("pocl")
    assert [compiles(quick), compiles(quick)] == [True, False]
    quick.run("cmake", "--install", "out", "--prefix", "shipped")
    deploy(quick, "my src", "out")
    assert host(quick, "k/a.cl", "-DM=10", program="shipped/bin/host", env=STRICT | NO_CACHE) == "hit 12"
    assert [each["state"] for each in quick.json("list", "shipped/share/k.bundle")["entries"]] == ["complete"]


@outside
def test_cmake_on_a_builder_without_a_device(quick):
    if not NVIDIA_COMPILER:
        pytest.skip("NVIDIA's compiler is not installed; ./dev extras installs it")
    quick.use()
    quick.env["LD_LIBRARY_PATH"] = NVIDIA_COMPILER
    project = """
    add_executable(host main.cpp)
    target_link_libraries(host clcache::clcache)
    clcc_add_kernels(kernels KERNELS TARGETS sm_80 sm_90 EMBED host)
    clcc_add_kernels(only_bundle KERNELS TARGETS sm_75 BUNDLE k.bundle)
    clcc_add_kernels(only_sources SOURCES other.cl EMBED host)
    """
    quick.write("my src/main.cpp", "int main() {}")
    quick.write("my src/other.cl", kernel())
    configure(quick, "Ninja", project, languages="CXX")
    assert [compiles(quick), compiles(quick)] == [True, False]
    assert [each["device"] for each in quick.json("list", "out/k.bundle")["entries"]] == ["sm_75"]
    executable = (quick.cwd / "out/host").read_bytes()
    assert all(part in executable for part in (b".target sm_80", b".target sm_90", b"#define N 1", kernel().encode()))


@outside
@pytest.mark.parametrize("kind", ["STATIC", "SHARED", "OBJECT"])
def test_cmake_embeds_in_a_library_of_another_folder(quick, kind):
    quick.write("my src/lib/lib.c", "int unused(void) { return 0; }\n")
    quick.write("my src/lib/CMakeLists.txt", f"add_library(lib {kind} lib.c)\ntarget_link_libraries(lib clcache::clcache)")
    project = """
    add_subdirectory(lib)
    clcc_add_kernels(kernels KERNELS EMBED lib)
    add_executable(host host.c)
    target_link_libraries(host lib)
    """
    configure(quick, "Unix Makefiles" if kind == "STATIC" else "Ninja", project)
    quick.run("cmake", "--build", "out", "--target", "host", "-j", "4")
    deploy(quick, "my src")
    assert host(quick, "k/a.cl", "-DM=10", program="out/host", env=STRICT) == "hit 11"


@outside
@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_cmake_fills_the_cache_again_after_a_clear_or_for_another_driver(quick, generator):
    configure(quick, generator, "clcc_add_kernels(kernels KERNELS)")
    for change in (lambda: None, lambda: quick.clcc("clear"), lambda: quick.use("pocl")):
        change()
        assert [compiles(quick), compiles(quick)] == [True, False]
        assert outcome(quick.app("file", "k/a.cl", "--options=-DM=10 -Iinc", cwd=quick.cwd / "my src", env=STRICT)) == ("hit", 11)
