/* Writes a shared object without a linker, which would cost each miss a process. It only has to satisfy
 * dlopen() and dlsym(): nothing calls its symbols. */
#include "driver/pocl/pocl.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

/* The symbols, their hash table and their names follow it. */
typedef struct {
    ElfW(Ehdr) file;
    ElfW(Phdr) segments[3];
    ElfW(Dyn) dynamic[6];
} stub_head;

/* The class, the byte order, the machine and its flags must be those of the code that runs. */
static ElfW(Ehdr) native_header(void)
{
    static const char anchor;
    Dl_info place;
    ElfW(Ehdr) header = {0};
    if (dladdr(&anchor, &place))
        memcpy(&header, place.dli_fbase, sizeof header);
    header.e_type = ET_DYN;
    header.e_entry = header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
    header.e_phoff = offsetof(stub_head, segments);
    header.e_phnum = LENGTH(((stub_head *)NULL)->segments);
    return header;
}

void pocl_write_stub(span symbols, buffer *out)
{
    enum { PAGE_ALIGNMENT = 1 << 16 };
    Elf_Symndx count = 1; /* Symbol 0 is reserved. */
    for (size_t i = 0; i < symbols.size; i++)
        count += symbols.data[i] == '\0';
    size_t hash_at = sizeof(stub_head) + count * sizeof(ElfW(Sym));
    size_t names_at = hash_at + (3 + count) * sizeof(Elf_Symndx);
    size_t size = names_at + 1 + symbols.size;

    stub_head head = {.file = native_header()};
    head.segments[0] = (ElfW(Phdr)){.p_type = PT_LOAD,
                                    .p_flags = PF_R | PF_W,
                                    .p_filesz = size,
                                    .p_memsz = size,
                                    .p_align = PAGE_ALIGNMENT};
    head.segments[1] = (ElfW(Phdr)){.p_type = PT_DYNAMIC,
                                    .p_flags = PF_R | PF_W,
                                    .p_offset = offsetof(stub_head, dynamic),
                                    .p_vaddr = offsetof(stub_head, dynamic),
                                    .p_filesz = sizeof head.dynamic,
                                    .p_memsz = sizeof head.dynamic};
    head.segments[2] = (ElfW(Phdr)){.p_type = PT_GNU_STACK, .p_flags = PF_R | PF_W};
    const ElfW(Dyn) dynamic[LENGTH(head.dynamic)] = {
        {DT_SYMTAB, {sizeof head}}, {DT_SYMENT, {sizeof(ElfW(Sym))}}, {DT_HASH, {hash_at}},
        {DT_STRTAB, {names_at}},    {DT_STRSZ, {1 + symbols.size}},   {DT_NULL, {0}}};
    memcpy(head.dynamic, dynamic, sizeof dynamic);
    buffer_add(out, &head, sizeof head);

    buffer_add(out, &(ElfW(Sym)){0}, sizeof(ElfW(Sym)));
    for (size_t at = 0; at < symbols.size; at += strlen(symbols.data + at) + 1) {
        ElfW(Sym) symbol = {.st_name = (ElfW(Word))(1 + at),
                            .st_info = ELF32_ST_INFO(STB_GLOBAL, STT_OBJECT),
                            .st_shndx = 1,
                            .st_value = sizeof head};
        buffer_add(out, &symbol, sizeof symbol);
    }

    /* One bucket, whose chain runs from the last symbol to the first. */
    const Elf_Symndx table_head[] = {1, count, count - 1};
    buffer_add(out, table_head, sizeof table_head);
    for (Elf_Symndx i = 0; i < count; i++)
        buffer_add(out, &(Elf_Symndx){i > 0 ? i - 1 : 0}, sizeof(Elf_Symndx));
    buffer_add(out, "", 1);
    buffer_add_span(out, symbols);
}
