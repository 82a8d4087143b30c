/* Reads the sections, functions and notes of a little-endian ELF64 file, with every offset checked. */
#ifndef DRIVER_INSPECT_ELF_FILE_H
#define DRIVER_INSPECT_ELF_FILE_H

#include "base/list.h"
#include "base/table.h"

#include <elf.h>

typedef struct {
    span name;
    span content; /* empty for a section that takes no room in the file */
    uint64_t size;
    uint32_t type;
    uint32_t link;
    bool is_code;
} elf_section;

typedef struct {
    span name;
    uint64_t size;
    uint32_t number; /* in the symbol table */
    uint8_t other;   /* st_other */
    bool is_global;
} elf_function;

typedef struct {
    Elf64_Ehdr header;
    LIST(elf_section) sections;
    LIST(elf_function) functions; /* those that it defines */
    table by_name;                /* of the sections */
} elf_file;

/* Call elf_close() after a failure too. */
bool elf_open(span bytes, elf_file *out);
void elf_close(elf_file *self);

/* Returns the section whose name is `prefix` followed by `name`, or an empty section if there is none. */
elf_section elf_find(const elf_file *self, const char *prefix, span name);

/* Returns the content of the first note of this type, which is empty if there is none. */
span elf_find_note(elf_section notes, uint32_t type);

#endif
