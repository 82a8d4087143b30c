/* Reads the two formats of Intel's GPU binaries: "patch tokens", and the newer "zebin". Both keep spills and
 * private arrays in scratch memory, whose size they give for one hardware thread. Such a thread runs `width`
 * work-items. */
#include "driver/inspect/elf_file.h"
#include "driver/inspect/inspect.h"

#include <string.h>

#define IGA(platform)                                                            \
    {                                                                            \
        "iga64", "libigc-tools", {"--disassemble", "--platform=" platform}, NULL \
    }

/* The numbers are those of Intel's igfxfmid.h. */
static const struct {
    uint32_t core;
    uint32_t first_product;
    uint32_t last_product;
    disassembler tool;
} generations[] = {
    {11, 16, 17, IGA("8")},
    {12, 18, 23, IGA("9")},
    {15, 25, 28, IGA("11")},
    {18, 29, 1210, IGA("12p1")},
    {0xC05, 1250, 1250, IGA("12p5")},
    {0xC08, 1271, 1271, IGA("12p72")},
    {0xC07, 1270, 1273, IGA("12p71")},
    {0xC09, 1274, 1275, IGA("xe2")},
    {0x1E00, 1300, 1300, IGA("xe3")},
};

static const disassembler *find_tool(uint32_t core, uint32_t product)
{
    for (size_t i = 0; i < LENGTH(generations); i++)
        if (core == generations[i].core ||
            (product >= generations[i].first_product && product <= generations[i].last_product))
            return &generations[i].tool;
    return NULL;
}

typedef struct {
    uint32_t registers;
    uint32_t width;
    uint32_t local;
    uint32_t required;  /* the work-group's size, or 0 */
    uint64_t of_thread; /* private bytes for each hardware thread */
    /* These are further private bytes, counted for each work-item. */
    uint64_t of_item;
    bool has_scratch;
    uint32_t spill; /* bytes for each hardware thread; only newer compilers report it */
} usage;

static void add_kernel(kernel_report_list *kernels, span name, span code, usage used,
                       const disassembler *tool)
{
    kernel_report *added = used.width > 0 ? kernel_report_add(kernels, name) : NULL;
    if (!added)
        return;
    added->figures[FIGURE_REGISTERS] = used.registers;
    added->figures[FIGURE_LOCAL_BYTES] = used.local;
    added->figures[FIGURE_PRIVATE_BYTES] = (int64_t)(used.of_item + used.of_thread / used.width);
    added->figures[FIGURE_CODE_BYTES] = (int64_t)code.size;
    if (used.spill > 0 || !used.has_scratch)
        added->figures[FIGURE_SPILL_BYTES] = ((int64_t)used.spill + used.width - 1) / used.width;
    if (used.required > 0)
        added->figures[FIGURE_MAX_WORK_GROUP] = used.required;
    added->tool = tool;
    added->file = code;
}

/* ---- Patch tokens, as in patch_list.h and patch_shared.h of Intel's graphics compiler ---- */

static uint32_t word_at(span words, size_t index)
{
    reader in = {words, false};
    take_bytes(&in, 4 * index);
    return take_u32(&in);
}

static usage read_tokens(span tokens)
{
    enum { LOCAL_SURFACE = 15, SCRATCH = 18, ENVIRONMENT = 23, PRIVATE_SURFACE = 38, SECOND_SCRATCH = 55 };
    usage used = {0};
    for (reader in = {tokens, false}; in.rest.size > 0 && !in.overrun;) {
        uint32_t token = take_u32(&in);
        span words = take_bytes(&in, take_u32(&in) - 8U);
        if (token == LOCAL_SURFACE) {
            used.local = word_at(words, 1);
        } else if (token == SCRATCH || token == SECOND_SCRATCH) {
            used.of_thread += word_at(words, 1);
            used.has_scratch |= word_at(words, 1) > 0;
        } else if (token == PRIVATE_SURFACE) {
            *(word_at(words, 4) ? &used.of_item : &used.of_thread) += word_at(words, 3);
        } else if (token == ENVIRONMENT) {
            used.required = word_at(words, 0) * word_at(words, 1) * word_at(words, 2);
            used.width = word_at(words, 3);
            used.registers = word_at(words, 20);
        }
    }
    return used;
}

static bool read_patch_program(span program, kernel_report_list *kernels)
{
    reader in = {program, false};
    span header = take_bytes(&in, 28);
    take_bytes(&in, word_at(header, 6));
    for (uint32_t count = word_at(header, 4); count > 0 && !in.overrun; count--) {
        /* A kernel's header has a checksum and a hash, and then the sizes of its name, its tokens, its code
         * and three tables. */
        span sizes = take_bytes(&in, 40);
        span name = take_bytes(&in, word_at(sizes, 3));
        span code = take_bytes(&in, word_at(sizes, 5));
        take_bytes(&in, (uint64_t)word_at(sizes, 6) + word_at(sizes, 7) + word_at(sizes, 8));
        usage used = read_tokens(take_bytes(&in, word_at(sizes, 4)));
        name.size = strnlen(name.data, name.size);
        add_kernel(kernels, name, code, used, find_tool(word_at(header, 2), 0));
    }
    return span_starts_with(header, "CTNI") && !in.overrun;
}

/* ---- Zebin ---- */

/* Parses a number, or returns the product of a list such as "[ 8, 4, 1 ]". */
static uint32_t product_of(span list)
{
    uint32_t product = 1;
    for (span item; span_split(&list, ',', &item);) {
        uint32_t number = 0;
        item = span_trim(item, "[ ]");
        for (size_t i = 0; i < item.size; i++)
            number = 10 * number + (uint32_t)(item.data[i] - '0');
        product *= number;
    }
    return product;
}

/* Reads one kernel's lines of the section .ze_info. That is YAML as the compiler prints it, with one key on
 * each line and two spaces for each level. */
static usage read_kernel_info(span lines)
{
    usage used = {0};
    bool in_buffers = false;
    uint32_t size = 0; /* of the last buffer */
    for (span value, key; span_split(&lines, '\n', &value);) {
        if (!span_starts_with(value, "     "))
            in_buffers = span_contains(value, "per_thread_memory_buffers:");
        if (!span_split(&value, ':', &key))
            continue;
        key = span_trim(key, " -");
        if (span_is(key, "grf_count"))
            used.registers = product_of(value);
        else if (span_is(key, "simd_size"))
            used.width = product_of(value);
        else if (span_is(key, "slm_size"))
            used.local = product_of(value);
        else if (span_is(key, "spill_size"))
            used.spill = product_of(value);
        else if (span_is(key, "required_work_group_size"))
            used.required = product_of(value);
        else if (in_buffers && span_is(key, "type"))
            used.has_scratch |= span_contains(value, "scratch");
        else if (in_buffers && span_is(key, "size"))
            used.of_thread += size = product_of(value);
        else if (in_buffers && span_is(key, "is_simt_thread") && span_contains(value, "true")) {
            used.of_thread -= size;
            used.of_item += size;
            size = 0;
        }
    }
    return used;
}

static void read_zebin(const elf_file *file, span info, kernel_report_list *kernels)
{
    enum { PRODUCT_NOTE = 1, CORE_NOTE = 2 };
    static const char start[] = "  - name:";
    elf_section notes = elf_find(file, ".note.intelgt.compat", span_of(""));
    const disassembler *tool = find_tool(word_at(elf_find_note(notes, CORE_NOTE), 0),
                                         word_at(elf_find_note(notes, PRODUCT_NOTE), 0));
    bool in_kernels = false;
    for (span line; span_split(&info, '\n', &line);) {
        if (!span_starts_with(line, " "))
            in_kernels = span_is(line, "kernels:");
        if (!in_kernels || !span_starts_with(line, start))
            continue;
        span name = span_trim(span_from(line, strlen(start)), " '\"");
        span own = info;
        while (span_starts_with(info, "   "))
            span_split(&info, '\n', &line);
        own.size -= info.size;
        /* This entry is not a kernel: it holds the functions that were not inlined. */
        if (!span_is(name, "Intel_Symbol_Table_Void_Program"))
            add_kernel(kernels, name, elf_find(file, ".text.", name).content, read_kernel_info(own), tool);
    }
}

bool inspect_intel_gpu(span binary, kernel_report_list *kernels)
{
    elf_file file;
    bool known = elf_open(binary, &file);
    span info = elf_find(&file, ".ze_info", span_of("")).content;
    if (known && info.size > 0)
        read_zebin(&file, info, kernels);
    else if (known)
        known = read_patch_program(elf_find(&file, "Intel(R) OpenCL Device Binary", span_of("")).content,
                                   kernels);
    elf_close(&file);
    return known;
}
