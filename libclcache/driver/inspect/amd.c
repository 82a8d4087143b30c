/* Reads AMD's code objects of version 3 or later. An ELF note holds the kernels' figures as MessagePack,
 * under the keys that LLVM's "User Guide for AMDGPU Backend" lists. */
#include "driver/inspect/elf_file.h"
#include "driver/inspect/inspect.h"

enum { METADATA_NOTE = 32 };

static const disassembler llvm_objdump = {
    "llvm-objdump", "llvm", {"--no-show-raw-insn"}, "--disassemble-symbols="};

typedef struct {
    uint64_t number;
    span text;
    uint64_t children; /* how many values follow as its content; a map has two for each pair */
} value;

static uint64_t take_big_endian(reader *in, unsigned size)
{
    uint64_t number = 0;
    span bytes = take_bytes(in, size);
    for (size_t i = 0; i < bytes.size; i++)
        number = number << 8 | (unsigned char)bytes.data[i];
    return number;
}

static value take_value(reader *in)
{
    unsigned tag = (unsigned)take_big_endian(in, 1);
    value out = {.text = span_of("")};
    if (tag < 0x80)
        out.number = tag;
    else if (tag < 0xA0) /* a short map or array */
        out.children = (uint64_t)(tag & 15) << (tag < 0x90);
    else if (tag < 0xC0)
        out.text = take_bytes(in, tag & 31);
    else if (tag >= 0xCC && tag <= 0xD3)
        out.number = take_big_endian(in, 1U << (tag & 3));
    else if (tag >= 0xD9 && tag <= 0xDB)
        out.text = take_bytes(in, take_big_endian(in, 1U << (tag - 0xD9)));
    else if (tag >= 0xDC && tag <= 0xDF) /* a long array or map */
        out.children = take_big_endian(in, 2U << (tag & 1)) << (tag >= 0xDE);
    else if (tag > 0xC3 && tag < 0xE0) /* floats, bytes and extensions, which the metadata does not use */
        take_bytes(in, UINT64_MAX);
    return out;
}

static void skip_children(reader *in, uint64_t count)
{
    for (; count > 0 && !in->overrun; count--)
        count += take_value(in).children;
}

static void read_kernel(reader *in, kernel_report *out)
{
    static const struct {
        const char *key;
        figure which;
        int64_t unit;
    } keys[] = {{".vgpr_count", FIGURE_REGISTERS, 1},
                {".vgpr_spill_count", FIGURE_SPILL_BYTES, 4},
                {".group_segment_fixed_size", FIGURE_LOCAL_BYTES, 1},
                {".private_segment_fixed_size", FIGURE_PRIVATE_BYTES, 1},
                {".max_flat_workgroup_size", FIGURE_MAX_WORK_GROUP, 1}};
    for (uint64_t pairs = take_value(in).children / 2; pairs > 0 && !in->overrun; pairs--) {
        span key = take_value(in).text;
        value found = take_value(in);
        skip_children(in, found.children);
        if (span_is(key, ".name"))
            out->name = out->selection = found.text;
        for (size_t i = 0; i < LENGTH(keys); i++)
            if (span_is(key, keys[i].key))
                out->figures[keys[i].which] = (uint32_t)found.number * keys[i].unit;
    }
}

static bool read_kernels(const elf_file *object, span binary, kernel_report_list *kernels)
{
    reader in = {elf_find_note(elf_find(object, ".note", span_of("")), METADATA_NOTE), false};
    for (uint64_t pairs = take_value(&in).children / 2; pairs > 0 && !in.overrun; pairs--) {
        bool lists_kernels = span_is(take_value(&in).text, "amdhsa.kernels");
        uint64_t count = take_value(&in).children;
        for (kernel_report *added;
             lists_kernels && count > 0 && !in.overrun && (added = kernel_report_add(kernels, span_of("")));
             count--)
            read_kernel(&in, added);
        skip_children(&in, count);
    }
    table sizes = {0};
    EACH (function, object->functions)
        table_set(&sizes, function->name, (uint32_t)function->size);
    EACH (each, *kernels) {
        size_t size = 0;
        if (table_get(&sizes, each->name, &size))
            each->figures[FIGURE_CODE_BYTES] = (int64_t)size;
        each->tool = &llvm_objdump;
        each->file = binary;
    }
    table_free(&sizes);
    return !in.overrun;
}

bool inspect_amd(span binary, kernel_report_list *kernels)
{
    elf_file object;
    bool known = elf_open(binary, &object) && object.header.e_machine == EM_AMDGPU &&
                 read_kernels(&object, binary, kernels);
    elf_close(&object);
    return known;
}
