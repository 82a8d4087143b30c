/* Reads the binaries of PoCL and of Intel's CPU runtime, which hold ordinary object files for the host. */
#include "driver/inspect/elf_file.h"
#include "driver/inspect/inspect.h"
#include "driver/pocl/pocl.h"

static const disassembler whole_file = {"objdump", "binutils", {"--disassemble", "--no-show-raw-insn"}, NULL};
static const disassembler one_function = {"objdump", "binutils", {"--no-show-raw-insn"}, "--disassemble="};

bool inspect_intel_cpu(span binary, kernel_report_list *kernels)
{
    elf_file outer;
    elf_file object = {0};
    span bytes = elf_open(binary, &outer) ? elf_find(&outer, ".ocl.obj", span_of("")).content : span_of("");
    bool known = elf_open(bytes, &object);
    EACH (function, object.functions) {
        /* The vectorized copies of kernels have mangled names. */
        bool is_kernel = function->is_global && !span_starts_with(function->name, "_Z");
        kernel_report *added = is_kernel ? kernel_report_add(kernels, function->name) : NULL;
        if (!added)
            continue;
        added->figures[FIGURE_CODE_BYTES] = (uint32_t)function->size;
        added->tool = &one_function;
        added->file = bytes;
        added->selection = function->name;
    }
    elf_close(&object);
    elf_close(&outer);
    return known;
}

/* Chooses which of a kernel's shared objects to report on: a specialization if the kernel requires a
 * work-group size, and otherwise the size-independent code. If that is missing, any other will do. */
static const pocl_file *choose_specialization(const pocl_kernel *kernel)
{
    const pocl_file *chosen = NULL;
    EACH (file, kernel->files) {
        bool is_size_independent = span_is(pocl_specialization_of(file), POCL_SIZE_INDEPENDENT);
        if (pocl_is_machine_code(*file) && (!chosen || is_size_independent == (kernel->required[0] == 0)))
            chosen = file;
    }
    return chosen;
}

/* The sizes of a kernel's local arrays follow its name, two counts and its required size. */
static int64_t count_local_bytes(const pocl_kernel *kernel)
{
    reader in = {kernel->metadata, false};
    take_u32(&in);
    take_span(&in);
    take_u32(&in);
    uint32_t arrays = take_u32(&in);
    take_bytes(&in, 3 * sizeof(uint64_t));
    int64_t bytes = 0;
    for (; arrays > 0 && !in.overrun; arrays--)
        bytes += (uint32_t)take_u64(&in);
    return in.overrun ? FIGURE_UNKNOWN : bytes;
}

bool inspect_pocl(span binary, kernel_report_list *kernels)
{
    pocl_archive archive;
    bool known = pocl_archive_read(binary, &archive);
    EACH (kernel, archive.kernels) {
        kernel_report *added = known ? kernel_report_add(kernels, kernel->name) : NULL;
        if (!added)
            continue;
        added->figures[FIGURE_LOCAL_BYTES] = count_local_bytes(kernel);
        if (kernel->required[0] > 0)
            added->figures[FIGURE_MAX_WORK_GROUP] =
                (uint32_t)(kernel->required[0] * kernel->required[1] * kernel->required[2]);
        const pocl_file *code = choose_specialization(kernel);
        elf_file object = {0};
        if (code && elf_open(code->content, &object)) {
            added->figures[FIGURE_CODE_BYTES] = 0;
            EACH (section, object.sections)
                added->figures[FIGURE_CODE_BYTES] += section->is_code ? (int64_t)section->content.size : 0;
            added->tool = &whole_file;
            added->file = code->content;
        }
        elf_close(&object);
    }
    pocl_archive_free(&archive);
    return known;
}
