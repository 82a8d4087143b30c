#include "driver/image.h"

#include <link.h>
#include <string.h>

/* Raises *size to the end of a part of the image. Returns false if the part lies outside the bytes. */
static bool include_part(span bytes, uint64_t offset, uint64_t length, size_t *size)
{
    if (offset > bytes.size || length > bytes.size - offset)
        return false;
    if (offset + length > *size)
        *size = (size_t)(offset + length);
    return true;
}

size_t elf_image_size(span bytes)
{
    ElfW(Ehdr) header;
    ElfW(Shdr) section;
    if (bytes.size < sizeof header || !span_starts_with(bytes, ELFMAG))
        return 0;
    memcpy(&header, bytes.data, sizeof header);
    size_t size = sizeof header;
    if (header.e_shentsize != sizeof section || header.e_shnum == 0 ||
        !include_part(bytes, header.e_shoff, (uint64_t)header.e_shnum * sizeof section, &size) ||
        !include_part(bytes, header.e_phoff, (uint64_t)header.e_phnum * header.e_phentsize, &size))
        return 0;
    for (size_t i = 0; i < header.e_shnum; i++) {
        memcpy(&section, bytes.data + header.e_shoff + i * sizeof section, sizeof section);
        if (section.sh_type != SHT_NOBITS && !include_part(bytes, section.sh_offset, section.sh_size, &size))
            return 0;
    }
    return size;
}
