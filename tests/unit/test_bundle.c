/* Writing bundles, and reading them from files and from memory. */
#include "store_items.h"

#include "base/file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void the_same_items_give_the_same_bundle(void **state)
{
    (void)state;
    enum { NUMBER = 60 };
    store *forward = store_open("forward", 64 * MB, false);
    store *backward = store_open("backward", 64 * MB, false);
    for (uint32_t i = 0, j = NUMBER - 1; i < NUMBER; i++, j--) {
        put_numbered(forward, i, i * i * 100, i % 7 ? STORE_EVICTABLE : STORE_PINNED);
        put_numbered(backward, j, j * j * 100, j % 7 ? STORE_EVICTABLE : STORE_PINNED);
    }
    buffer first = export_all(forward, "first");
    buffer second = export_all(backward, "second");
    store *bundle = store_open_bundle("first");
    buffer third = export_all(bundle, "third");
    assert_true(span_equal(buffer_span(&first), buffer_span(&second)));
    assert_true(span_equal(buffer_span(&first), buffer_span(&third)));
    for (uint32_t i = 0; i < NUMBER; i++)
        assert_true(has_numbered(bundle, i, i * i * 100));
    assert_int_equal(measure(bundle).pinned, 9);
    assert_false(store_put(bundle, numbered_key(0), span_of("x"), STORE_EVICTABLE, NULL));
    buffer_free(&first);
    buffer_free(&second);
    buffer_free(&third);
    store_close(bundle);
    store_close(backward);
    store_close(forward);
}

static void a_bundle_in_memory_is_read_as_a_file_is(void **state)
{
    (void)state;
    store *cache = store_open("cache", 64 * MB, false);
    for (uint32_t i = 0; i < 20; i++)
        put_numbered(cache, i, i * 3001, STORE_EVICTABLE);
    buffer bytes = export_all(cache, "file");
    buffer unaligned = {0};
    buffer_add_text(&unaligned, "x");
    buffer_add_span(&unaligned, buffer_span(&bytes));
    store *bundle = store_open_memory(span_from(buffer_span(&unaligned), 1), "the program");
    for (uint32_t i = 0; i < 21; i++)
        assert_true(has_numbered(bundle, i, i * 3001) == (i < 20) &&
                    store_has(bundle, numbered_key(i)) == (i < 20));
    buffer again = export_all(bundle, "again");
    assert_true(span_equal(buffer_span(&bytes), buffer_span(&again)));
    assert_false(store_put(bundle, numbered_key(0), span_of("x"), STORE_EVICTABLE, NULL));
    store_close(bundle);

    reason why;
    bundle = store_open_memory((span){bytes.data, bytes.size - 1}, "the program");
    assert_false(store_get(bundle, numbered_key(1), &again, &why));
    assert_says(&why, "cannot read the program: the file is truncated");
    store_close(bundle);
    store_close(cache);
    buffer_free(&unaligned);
    buffer_free(&bytes);
}

static void export_one_item(const char *path)
{
    store_export *bundle = store_export_begin(path, NULL);
    assert_non_null(bundle);
    store_item item = {.key = numbered_key(1), .value = numbered_value(1, KB)};
    assert_true(store_export_add(bundle, &item, NULL) && store_export_finish(bundle, NULL));
    store_export_free(bundle);
}

static void assert_has_the_item(const char *path)
{
    store *bundle = store_open_bundle(path);
    assert_true(has_numbered(bundle, 1, KB));
    store_close(bundle);
}

static void a_bundle_may_have_the_longest_name(void **state)
{
    (void)state;
    char name[NAME_MAX + 1] = "";
    memset(name, 'n', NAME_MAX);
    export_one_item(name);
    assert_has_the_item(name);
}

static void an_export_keeps_a_link_and_replaces_the_file_behind_it(void **state)
{
    (void)state;
    /* The second link is what /dev/stdout is when the shell redirects the output to a file. */
    int descriptor = open("redirected", O_WRONLY | O_CREAT, 0600);
    char open_file[32];
    snprintf(open_file, sizeof open_file, "/proc/self/fd/%d", descriptor);
    write_file("folder/file", span_of(""));
    assert_false(symlink("folder/file", "link") || symlink(open_file, "stdout"));
    export_one_item("link");
    export_one_item("stdout");
    assert_has_the_item("folder/file");
    assert_has_the_item("redirected");

    close(descriptor);
    assert_null(store_export_begin("stdout", NULL));
    char target[32];
    assert_true(readlink("link", target, sizeof target) > 0 && readlink("stdout", target, sizeof target) > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_same_items_give_the_same_bundle),
        TEST(a_bundle_in_memory_is_read_as_a_file_is),
        TEST(a_bundle_may_have_the_longest_name),
        TEST(an_export_keeps_a_link_and_replaces_the_file_behind_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
