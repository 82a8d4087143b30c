/* Numbers with a unit, as people type and read them. */
#ifndef BASE_QUANTITY_H
#define BASE_QUANTITY_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    char text[24];
} quantity;

/* Reads "4096", "500M" or "1.5GiB". K, M, G and T are powers of 1024. */
bool size_parse(const char *text, uint64_t *bytes);

/* Formats a size, such as "1.5 MiB". */
quantity size_text(uint64_t bytes);

/* Formats a duration, such as "3.2 ms" or "1.4 s". */
quantity duration_text(uint64_t nanoseconds);

#endif
