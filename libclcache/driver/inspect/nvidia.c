/* Reads NVIDIA's cubins. Their layout has no public description, so the tests compare each figure with what
 * "ptxas -v" prints. */
#include "driver/inspect/elf_file.h"
#include "driver/inspect/inspect.h"

enum {
    IS_KERNEL = 0x10, /* in st_other */

    /* These attributes are in the section .nv.info, and each has a symbol's number and a value. */
    MIN_STACK_SIZE = 0x12,
    REGISTER_COUNT = 0x2f,

    /* These are in the section .nv.info.KERNEL. */
    MAX_THREADS = 0x05,
    REQUIRED_THREADS = 0x10,
    TOOLKIT_VERSION = 0x37,
    ANNOTATIONS = 0x55
};

static const disassembler nvdisasm = {"nvdisasm",
                                      "the CUDA toolkit, or cuda-nvdisasm from conda-forge",
                                      {"--print-code"},
                                      "--cuda-function-index="};

/* An attribute is a format, a kind and 16 bits. In format 4 those are the size of a value that follows. */
static bool next_attribute(reader *in, uint32_t *kind, reader *value)
{
    uint32_t head = take_u32(in);
    *kind = head >> 8 & 0xFF;
    *value = (reader){take_bytes(in, (head & 0xFF) == 4 ? head >> 16 : 0), false};
    return !in->overrun;
}

/* Counts the bytes that a kernel spills. An annotation of kind 1 gives the offset of an instruction that
 * spills or reloads. From sm_70 on, an instruction has 128 bits, with its operation in the first 12 and its
 * width in bits 73 to 75. */
static int64_t count_spilled(reader annotations, span code)
{
    enum { SPILL_OR_RELOAD = 1, STORE_LOCAL = 0x387 };
    static const int widths[8] = {1, 1, 2, 2, 4, 8, 16, 16};
    int64_t bytes = 0;
    while (annotations.rest.size > 0) {
        bool is_known = take_u32(&annotations) == SPILL_OR_RELOAD;
        reader instruction = {code, false};
        take_bytes(&instruction, take_u32(&annotations));
        uint64_t low = take_u64(&instruction);
        uint64_t high = take_u64(&instruction);
        if (!is_known || annotations.overrun || instruction.overrun)
            return FIGURE_UNKNOWN;
        bytes += (low & 0xFFF) == STORE_LOCAL ? widths[high >> 9 & 7] : 0;
    }
    return bytes;
}

/* Returns the largest work-group for a kernel that uses this many registers. A work-group can have 65,536
 * registers, in four banks, and a warp takes its registers from one bank, 256 at a time. */
static int64_t fit_work_group(int64_t registers)
{
    int64_t warps = 4 * (65536 / 4 / ((registers + 7) / 8 * 256));
    return warps < 32 ? warps * 32 : 1024;
}

static void read_kernel(const elf_file *cubin, unsigned architecture, kernel_report *out)
{
    enum { FIRST_WITH_ANNOTATIONS = 128, RESERVED_LOCAL_BYTES = 1024 };
    int64_t *figures = out->figures;
    span code = elf_find(cubin, ".text.", out->name).content;
    figures[FIGURE_CODE_BYTES] = (int64_t)code.size;
    /* From sm_90 on, the section starts with what the hardware keeps for itself. */
    uint32_t local = (uint32_t)elf_find(cubin, ".nv.shared.", out->name).size;
    figures[FIGURE_LOCAL_BYTES] =
        architecture >= 90 && local >= RESERVED_LOCAL_BYTES ? local - RESERVED_LOCAL_BYTES : local;
    if (figures[FIGURE_REGISTERS] > 0)
        figures[FIGURE_MAX_WORK_GROUP] = fit_work_group(figures[FIGURE_REGISTERS]);

    int64_t spilled = 0;
    bool is_annotated = false;
    reader in = {elf_find(cubin, ".nv.info.", out->name).content, false};
    uint32_t kind;
    for (reader value; next_attribute(&in, &kind, &value);) {
        if (kind == REQUIRED_THREADS || kind == MAX_THREADS) {
            uint32_t size = 1;
            for (int i = 0; i < 3; i++)
                size *= take_u32(&value);
            figures[FIGURE_MAX_WORK_GROUP] = size;
        } else if (kind == ANNOTATIONS && spilled != FIGURE_UNKNOWN) {
            int64_t more = count_spilled(value, code);
            spilled = more == FIGURE_UNKNOWN ? more : spilled + more;
        }
        is_annotated |=
            kind == ANNOTATIONS || (kind == TOOLKIT_VERSION && take_u32(&value) >= FIRST_WITH_ANNOTATIONS);
    }
    if (figures[FIGURE_PRIVATE_BYTES] == 0)
        figures[FIGURE_SPILL_BYTES] = 0;
    else if (is_annotated && architecture >= 70)
        figures[FIGURE_SPILL_BYTES] = spilled;
}

static void read_kernels(const elf_file *cubin, span binary, kernel_report_list *kernels)
{
    table places = {0};
    EACH (function, cubin->functions) {
        kernel_report *added =
            function->other & IS_KERNEL ? kernel_report_add(kernels, function->name) : NULL;
        if (!added)
            continue;
        added->tool = &nvdisasm;
        added->file = binary;
        added->symbol = function->number;
        table_set(&places, (span){(const char *)&added->symbol, sizeof added->symbol}, kernels->count - 1);
    }
    reader in = {elf_find(cubin, ".nv.info", span_of("")).content, false};
    uint32_t kind;
    for (reader value; next_attribute(&in, &kind, &value);) {
        uint32_t symbol = take_u32(&value);
        uint32_t number = take_u32(&value);
        size_t place = 0;
        /* A stack size of UINT32_MAX means that the kernel is recursive, and its size is unknown. */
        if ((kind == REGISTER_COUNT || kind == MIN_STACK_SIZE) && number != UINT32_MAX &&
            table_get(&places, (span){(const char *)&symbol, sizeof symbol}, &place))
            kernels->items[place].figures[kind == REGISTER_COUNT ? FIGURE_REGISTERS : FIGURE_PRIVATE_BYTES] =
                number;
    }
    table_free(&places);
    unsigned architecture =
        cubin->header.e_flags >> (cubin->header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0) & 0xFF;
    EACH (each, *kernels)
        read_kernel(cubin, architecture, each);
}

bool inspect_nvidia(span binary, kernel_report_list *kernels)
{
    elf_file cubin;
    bool known = elf_open(binary, &cubin) && cubin.header.e_machine == EM_CUDA;
    if (known)
        read_kernels(&cubin, binary, kernels);
    elf_close(&cubin);
    return known;
}
