/* What the unit tests share. Brings in cmocka. */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* cmocka's fail() would hide the library's; tests use fail_msg(). */
#undef fail
#undef fail_msg
#define fail_msg(...) (print_error(__VA_ARGS__), print_error("\n"), _fail(__FILE__, __LINE__))

#include "base/buffer.h"

/* A fixture: makes a private folder the working directory, with the cache and PoCL's cache inside it. */
int enter_scratch(void **state);
int leave_scratch(void **state);

/* Writes a file, and the folders above it. */
void write_file(const char *path, span content);

/* The next number below `bound` from a seeded sequence. */
uint32_t random_below(uint64_t *seed, uint32_t bound);

/* Replaces the defaults by CLCC_SEED and CLCC_STEPS, where those are set. */
void read_run_settings(uint64_t *seed, size_t *steps);

#endif
