#include "driver/inspect/elf_file.h"

#include <string.h>

static span part_of(span bytes, uint64_t offset, uint64_t size, bool *sound)
{
    reader in = {bytes, false};
    take_bytes(&in, offset);
    span part = take_bytes(&in, size);
    *sound &= !in.overrun;
    return part;
}

static span string_at(span strings, uint32_t offset)
{
    /* Without a limit, a damaged table that has no NULs would take quadratic time. */
    enum { LONGEST = 1 << 16 };
    if (offset >= strings.size)
        return span_of("");
    size_t room = strings.size - offset;
    return (span){strings.data + offset, strnlen(strings.data + offset, room < LONGEST ? room : LONGEST)};
}

static void read_functions(elf_file *self, const elf_section *symbols)
{
    span strings = self->sections.items[symbols->link].content;
    for (size_t i = 0; i < symbols->content.size / sizeof(Elf64_Sym); i++) {
        Elf64_Sym symbol;
        memcpy(&symbol, symbols->content.data + i * sizeof symbol, sizeof symbol);
        elf_function found = {string_at(strings, symbol.st_name), symbol.st_size, (uint32_t)i,
                              symbol.st_other, ELF64_ST_BIND(symbol.st_info) == STB_GLOBAL};
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF)
            APPEND(self->functions, found);
    }
}

static Elf64_Shdr header_at(span headers, size_t index)
{
    Elf64_Shdr header;
    memcpy(&header, headers.data + index * sizeof header, sizeof header);
    return header;
}

bool elf_open(span bytes, elf_file *out)
{
    *out = (elf_file){0};
    if (bytes.size < sizeof out->header || !span_starts_with(bytes, ELFMAG "\2\1"))
        return false;
    memcpy(&out->header, bytes.data, sizeof out->header);
    size_t count = out->header.e_shnum;
    bool sound = out->header.e_shstrndx < count;
    span headers = part_of(bytes, out->header.e_shoff, count * sizeof(Elf64_Shdr), &sound);
    if (!sound)
        return false;
    Elf64_Shdr of_names = header_at(headers, out->header.e_shstrndx);
    span names = part_of(bytes, of_names.sh_offset, of_names.sh_size, &sound);
    for (size_t i = 0; i < count; i++) {
        Elf64_Shdr header = header_at(headers, i);
        /* A section that lies outside the file is taken as empty. NVIDIA's sections for local memory take no
         * room in the file, although their type is not SHT_NOBITS. */
        span content = part_of(bytes, header.sh_offset, header.sh_type == SHT_NOBITS ? 0 : header.sh_size,
                               &(bool){true});
        elf_section section = {
            string_at(names, header.sh_name), content, header.sh_size, header.sh_type, header.sh_link,
            header.sh_flags & SHF_EXECINSTR};
        sound &= APPEND(out->sections, section) != NULL;
        table_set(&out->by_name, section.name, i);
    }
    elf_section symbols = elf_find(out, ".symtab", span_of(""));
    if (symbols.size == 0)
        symbols = elf_find(out, ".dynsym", span_of(""));
    if (sound && symbols.link < count)
        read_functions(out, &symbols);
    return sound;
}

void elf_close(elf_file *self)
{
    LIST_FREE(self->sections);
    LIST_FREE(self->functions);
    table_free(&self->by_name);
}

elf_section elf_find(const elf_file *self, const char *prefix, span name)
{
    buffer whole = {0};
    size_t index = 0;
    buffer_add_text(&whole, prefix);
    buffer_add_span(&whole, name);
    bool found = table_get(&self->by_name, buffer_span(&whole), &index) && index < self->sections.count;
    buffer_free(&whole);
    return found ? self->sections.items[index] : (elf_section){span_of(""), .content = span_of("")};
}

span elf_find_note(elf_section notes, uint32_t type)
{
    for (reader in = {notes.content, false}; in.rest.size > 0 && !in.overrun;) {
        uint64_t owner_size = take_u32(&in);
        uint32_t size = take_u32(&in);
        uint32_t its_type = take_u32(&in);
        take_bytes(&in, owner_size + -owner_size % 4);
        span content = take_bytes(&in, size);
        if (its_type == type)
            return content;
        take_bytes(&in, -size % 4);
    }
    return span_of("");
}
