/* Numbered items, for the tests of the store. */
#ifndef TESTS_STORE_ITEMS_H
#define TESTS_STORE_ITEMS_H

#include "support.h"

#include "store/store.h"

/* Runs a test in a folder of its own. */
#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_scratch, leave_scratch)

enum { KB = 1024, MB = 1024 * KB };

digest numbered_key(uint32_t number);

/* The same random bytes for the same number and size, which is at most a megabyte. */
span numbered_value(uint32_t number, size_t size);

void put_numbered(store *cache, uint32_t number, size_t size, store_keep keep);

/* Fails the test on a wrong value. */
bool has_numbered(store *cache, uint32_t number, size_t size);

buffer content_of(const char *path);

/* Writes a bundle, and returns its bytes. */
buffer export_all(store *from, const char *path);

/* A visitor for store_verify(). */
void ignore_item(void *user, digest key, const store_item *item);

store_totals measure(store *cache);
void assert_says(const reason *why, const char *part);

#endif
