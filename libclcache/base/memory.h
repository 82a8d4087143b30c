/* Testing for address space before calling code that crashes without it. */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>

/* Whether limits such as `ulimit -v` let this process allocate `size` more bytes. No memory is touched. */
static inline bool memory_has_room(size_t size)
{
    void *room = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return room != MAP_FAILED && munmap(room, size) == 0;
}

#endif
