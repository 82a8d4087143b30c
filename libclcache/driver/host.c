#include "driver/host.h"

#include "base/digest.h"
#include "base/fact.h"

#include <CL/cl_icd.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

typedef struct {
    uintptr_t address;
    buffer build;
} library_search;

static span segment_of(const struct dl_phdr_info *library, const ElfW(Phdr) * header)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the dynamic linker gives addresses as numbers
    return (span){(const char *)(library->dlpi_addr + header->p_vaddr), header->p_filesz};
}

static span build_id_in(span notes, size_t alignment)
{
    reader in = {notes, false};
    for (span head; (head = take_bytes(&in, sizeof(ElfW(Nhdr)))).size > 0;) {
        ElfW(Nhdr) note;
        memcpy(&note, head.data, sizeof note);
        span owner = take_bytes(&in, note.n_namesz);
        take_bytes(&in, -(sizeof note + note.n_namesz) % alignment);
        span content = take_bytes(&in, note.n_descsz);
        take_bytes(&in, -(size_t)note.n_descsz % alignment);
        if (note.n_type == NT_GNU_BUILD_ID && span_equal(owner, (span){"GNU", 4}))
            return content;
    }
    return span_of("");
}

static int inspect_library(struct dl_phdr_info *library, size_t size, void *user)
{
    (void)size;
    library_search *search = user;
    const ElfW(Phdr) *end = library->dlpi_phdr + library->dlpi_phnum;
    bool holds_address = false;
    for (const ElfW(Phdr) *header = library->dlpi_phdr; header < end; header++)
        holds_address |= header->p_type == PT_LOAD &&
                         search->address - library->dlpi_addr - header->p_vaddr < header->p_memsz;
    if (!holds_address)
        return 0;

    span id = span_of("");
    for (const ElfW(Phdr) *header = library->dlpi_phdr; id.size == 0 && header < end; header++)
        if (header->p_type == PT_NOTE)
            id = build_id_in(segment_of(library, header), header->p_align == 8 ? 8 : 4);
    for (size_t i = 0; i < id.size; i++)
        buffer_format(&search->build, "%02x", (unsigned char)id.data[i]);

    /* Without a build id, the sizes of the segments stand in: hashing the code would take longer than a hit.
     */
    if (id.size == 0) {
        span layout = {(const char *)library->dlpi_phdr, library->dlpi_phnum * sizeof *end};
        buffer_format(&search->build, "layout %s", digest_to_hex(digest_of(layout)).text);
    }
    return 1;
}

const void *host_driver_functions(cl_device_id device)
{
    return *(const void *const *)(const void *)device;
}

void host_add_driver_build(cl_device_id device, buffer *facts)
{
    const cl_icd_dispatch *functions = host_driver_functions(device);
    library_search search = {.address = (uintptr_t)functions->clBuildProgram};
    if (!dl_iterate_phdr(inspect_library, &search)) {
        search.address = (uintptr_t)functions;
        dl_iterate_phdr(inspect_library, &search);
    }
    fact_add(facts, "driver build", buffer_span(&search.build));
    facts->failed |= search.build.failed;
    buffer_free(&search.build);
}

void host_add_cpu_features(buffer *facts)
{
    buffer features = {0};
#if defined(__x86_64__) || defined(__i386__)
    /* By name, not as CPUID words: those also change with microcode and hypervisor settings. */
#define FEATURE(name)                               \
    {                                               \
        " " name, __builtin_cpu_supports(name) != 0 \
    }
    const struct {
        const char *name;
        bool present;
    } known[] = {
        FEATURE("sse3"),        FEATURE("ssse3"),      FEATURE("sse4.1"),       FEATURE("sse4.2"),
        FEATURE("sse4a"),       FEATURE("popcnt"),     FEATURE("aes"),          FEATURE("pclmul"),
        FEATURE("avx"),         FEATURE("avx2"),       FEATURE("fma"),          FEATURE("fma4"),
        FEATURE("xop"),         FEATURE("bmi"),        FEATURE("bmi2"),         FEATURE("gfni"),
        FEATURE("vpclmulqdq"),  FEATURE("avx512f"),    FEATURE("avx512vl"),     FEATURE("avx512bw"),
        FEATURE("avx512dq"),    FEATURE("avx512cd"),   FEATURE("avx512ifma"),   FEATURE("avx512vbmi"),
        FEATURE("avx512vbmi2"), FEATURE("avx512vnni"), FEATURE("avx512bitalg"), FEATURE("avx512vpopcntdq"),
        FEATURE("avx512bf16"),
    };
    for (size_t i = 0; i < LENGTH(known); i++)
        buffer_add_text(&features, known[i].present ? known[i].name : "");
#else
    buffer_format(&features, " %lx %lx", getauxval(AT_HWCAP), getauxval(AT_HWCAP2));
#endif
    fact_add(facts, "CPU features", span_from(buffer_span(&features), 1));
    facts->failed |= features.failed;
    buffer_free(&features);
}
