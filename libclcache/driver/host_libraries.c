/* The parts of driver/host.h that concern the shared libraries in this process. They are read from memory,
 * through the dynamic linker's list, so that no file is opened. */
#include "driver/host.h"

#include "base/digest.h"
#include "base/file.h"
#include "base/property.h"

#include <CL/cl_icd.h>
#include <link.h>
#include <string.h>

typedef struct {
    uintptr_t address;
    buffer *build;
    host_library found;
} driver_search;

typedef struct {
    const char *wanted; /* the library to find: its name, or for follow_driver() its path */
    buffer *properties;
    LIST(ElfW(Addr)) visited; /* the addresses of the libraries that have a property already */
} compiler_search;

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

static void add_build(const struct dl_phdr_info *library, buffer *build)
{
    const ElfW(Phdr) *end = library->dlpi_phdr + library->dlpi_phnum;
    span id = span_of("");
    for (const ElfW(Phdr) *header = library->dlpi_phdr; id.size == 0 && header < end; header++)
        if (header->p_type == PT_NOTE)
            id = build_id_in(segment_of(library, header), header->p_align == 8 ? 8 : 4);
    for (size_t i = 0; i < id.size; i++) {
        unsigned char byte = (unsigned char)id.data[i];
        buffer_add(build, (char[]){"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]}, 2);
    }

    /* A library without a build id is named by a digest of its segment table. Hashing its code would take
     * longer than a whole hit. */
    if (id.size == 0) {
        span layout = {(const char *)library->dlpi_phdr, library->dlpi_phnum * sizeof *end};
        buffer_format(build, "layout %s", digest_to_hex(digest_of(layout)).text);
    }
}

static int inspect_driver(struct dl_phdr_info *library, size_t size, void *user)
{
    (void)size;
    driver_search *search = user;
    for (const ElfW(Phdr) *header = library->dlpi_phdr; header < library->dlpi_phdr + library->dlpi_phnum;
         header++)
        if (header->p_type == PT_LOAD &&
            search->address - library->dlpi_addr - header->p_vaddr < header->p_memsz) {
            add_build(library, search->build);
            search->found.path = library->dlpi_name;
            return 1;
        }
    search->found.number++;
    return 0;
}

const void *host_driver_functions(cl_device_id device)
{
    return *(const void *const *)(const void *)device;
}

host_library host_find_driver(cl_device_id device, buffer *build)
{
    const cl_icd_dispatch *functions = host_driver_functions(device);
    driver_search search = {(uintptr_t)functions->clBuildProgram, .build = build};
    if (!dl_iterate_phdr(inspect_driver, &search)) {
        search = (driver_search){(uintptr_t)functions, .build = build};
        dl_iterate_phdr(inspect_driver, &search);
    }
    return search.found.path ? search.found : (host_library){0};
}

static int count_library(struct dl_phdr_info *library, size_t size, void *count)
{
    (void)library;
    (void)size;
    ++*(size_t *)count;
    return 0;
}

size_t host_count_libraries(void)
{
    size_t count = 0;
    dl_iterate_phdr(count_library, &count);
    return count;
}

/* ---- The compilers behind a driver ---- */

typedef struct {
    const ElfW(Dyn) * entries;
    const char *strings; /* NULL for a library without a dynamic section */
    const char *name;    /* the library's SONAME, or else the name of its file */
} dynamic_section;

static dynamic_section dynamic_section_of(const struct dl_phdr_info *library)
{
    dynamic_section out = {.name = path_name(library->dlpi_name)};
    for (size_t i = 0; i < library->dlpi_phnum; i++)
        if (library->dlpi_phdr[i].p_type == PT_DYNAMIC)
            out.entries = (const void *)segment_of(library, &library->dlpi_phdr[i]).data;
    const ElfW(Dyn) *own_name = NULL;
    for (const ElfW(Dyn) *each = out.entries; each && each->d_tag != DT_NULL; each++) {
        /* Most dynamic linkers relocate this address in place. Some do not, and none does for the vDSO. */
        uintptr_t address =
            each->d_un.d_ptr + (each->d_un.d_ptr < library->dlpi_addr ? library->dlpi_addr : 0);
        if (each->d_tag == DT_STRTAB)
            out.strings = (const char *)address; // NOLINT(performance-no-int-to-ptr): as ELF has it
        if (each->d_tag == DT_SONAME)
            own_name = each;
    }
    if (own_name && out.strings)
        out.name = out.strings + own_name->d_un.d_val;
    return out;
}

static bool is_compiler(const char *name)
{
    static const char *const parts[] = {"LLVM", "clang", "SPIRV", "oclgrind", "comgr", "libigc", "libigdfcl"};
    for (size_t i = 0; i < LENGTH(parts); i++)
        if (strstr(name, parts[i]))
            return true;
    return false;
}

static int inspect_compiler(struct dl_phdr_info *library, size_t size, void *user);

static void follow_links(dynamic_section linker, compiler_search *search)
{
    for (const ElfW(Dyn) *each = linker.entries; linker.strings && each->d_tag != DT_NULL; each++)
        if (each->d_tag == DT_NEEDED && is_compiler(linker.strings + each->d_un.d_val)) {
            search->wanted = path_name(linker.strings + each->d_un.d_val);
            dl_iterate_phdr(inspect_compiler, search);
        }
}

static bool has_name(const char *name, const char *wanted)
{
    /* A name that ends with ".so" stands for each of its versions. */
    size_t size = strlen(wanted);
    bool any_version = size > 3 && strcmp(wanted + size - 3, ".so") == 0;
    return strncmp(name, wanted, size) == 0 && (name[size] == '\0' || any_version);
}

static int inspect_compiler(struct dl_phdr_info *library, size_t size, void *user)
{
    (void)size;
    compiler_search *search = user;
    if (!is_compiler(path_name(library->dlpi_name)))
        return 0;
    dynamic_section section = dynamic_section_of(library);
    if (!has_name(section.name, search->wanted) && !has_name(path_name(library->dlpi_name), search->wanted))
        return 0;
    EACH (place, search->visited)
        if (*place == library->dlpi_addr)
            return 1;
    if (!APPEND(search->visited, library->dlpi_addr))
        return 1;
    buffer build = {0};
    add_build(library, &build);
    property_add(search->properties, section.name, buffer_span(&build));
    search->properties->failed |= build.failed;
    buffer_free(&build);
    follow_links(section, search);
    return 1;
}

static int follow_driver(struct dl_phdr_info *library, size_t size, void *user)
{
    (void)size;
    compiler_search *search = user;
    if (library->dlpi_name != search->wanted)
        return 0;
    follow_links(dynamic_section_of(library), search);
    return 1;
}

void host_add_compilers(host_library driver, const char *const *also, buffer *properties)
{
    compiler_search search = {driver.path, .properties = properties};
    dl_iterate_phdr(follow_driver, &search);
    for (; also && *also; also++) {
        search.wanted = *also;
        dl_iterate_phdr(inspect_compiler, &search);
    }
    properties->failed |= search.visited.failed;
    LIST_FREE(search.visited);
}
