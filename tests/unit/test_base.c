/* The small modules of libclcache/base. */
#include "support.h"

#include "base/file.h"
#include "base/quantity.h"
#include "base/table.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

static void a_reader_stops_at_the_end(void **state)
{
    (void)state;
    buffer out = {0};
    put_u64(&out, 0x0102030405060708);
    put_span(&out, span_of("abc"));
    assert_memory_equal(out.data, "\x08\x07\x06\x05\x04\x03\x02\x01\x03\0\0\0abc", 15);
    for (size_t size = 0; size <= out.size; size++) {
        reader in = {{out.data, size}, false};
        take_u64(&in);
        assert_int_equal(span_is(take_span(&in), "abc"), size == out.size);
        assert_int_equal(reader_finished(&in), size == out.size);
    }
    buffer_free(&out);
}

static void a_buffer_that_was_filled_at_once_still_grows(void **state)
{
    (void)state;
    const size_t sizes[] = {100, 200 << 10, 3 << 20};
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        buffer bytes = {0};
        memset(buffer_extend_to_fill(&bytes, sizes[i]), 'a', sizes[i]);
        memset(buffer_extend_to_fill(&bytes, sizes[i]), 'b', sizes[i]);
        assert_int_equal(strspn(bytes.data, "a"), sizes[i]);
        assert_int_equal(strlen(bytes.data), 2 * sizes[i]);
        buffer_free(&bytes);
    }
}

static void digests_read_as_xxh128sum_prints_them(void **state)
{
    (void)state;
    assert_string_equal(digest_to_hex(digest_of(span_of(""))).text, "99aa06d3014798d86001c324468d497f");
}

static void a_table_keeps_every_key_as_it_grows(void **state)
{
    (void)state;
    table map = {0};
    for (size_t i = 0; i < 1000; i++)
        table_set(&map, (span){(char *)&i, sizeof i}, 2 * i);
    for (size_t i = 0; i < 2000; i++) {
        size_t value = 2 * i;
        assert_int_equal(table_get(&map, (span){(char *)&i, sizeof i}, &value), i < 1000);
        assert_int_equal(value, 2 * i);
    }
    table_free(&map);
}

static int by_falling_value(const void *a, const void *b)
{
    return *(const int *)b - *(const int *)a;
}

static void a_list_keeps_its_items_as_it_grows(void **state)
{
    (void)state;
    LIST(int) numbers = {0};
    SORT(numbers, by_falling_value);
    assert_int_equal(*PUSH(numbers), 0);
    for (int i = 1; i < 1000; i++)
        APPEND(numbers, numbers.items[i - 1] + 1);
    SORT(numbers, by_falling_value);
    int left = 1000;
    EACH (number, numbers)
        assert_int_equal(*number, --left);
    assert_int_equal(left, 0);
    LIST_FREE(numbers);
}

static void a_list_that_ran_out_of_memory_takes_no_more(void **state)
{
    (void)state;
    size_list sizes = {0};
    assert_non_null(APPEND(sizes, 7));
    assert_null(EXTEND(sizes, SIZE_MAX / sizeof(size_t) + 2));
    assert_null(APPEND(sizes, 8));
    assert_true(sizes.failed && sizes.count == 1 && sizes.items[0] == 7);
    LIST_FREE(sizes);
    assert_false(sizes.failed || sizes.items);
}

static void sizes_take_units(void **state)
{
    (void)state;
    uint64_t bytes = 0;
    assert_true(size_parse("500M", &bytes) && bytes == 500 << 20);
    assert_true(size_parse("1.5GiB", &bytes) && bytes == 1536 << 20);
    const char *wrong[] = {"", "M", "-1", "5X", "5 G", "99999999999T"};
    for (size_t i = 0; i < LENGTH(wrong); i++)
        assert_false(size_parse(wrong[i], &bytes));
    assert_string_equal(size_text(1536).text, "1.5 KiB");
}

static void only_regular_files_within_the_limit_are_read(void **state)
{
    (void)state;
    buffer content = {0};
    write_file("a/b/file", span_of("12345"));
    assert_int_equal(mkfifo("fifo", 0600), 0);
    assert_int_equal(file_read("fifo", 5, &content), FILE_NOT_REGULAR);
    assert_int_equal(file_read("a", 5, &content), EISDIR);
    assert_int_equal(file_read("a/b/file", 4, &content), EFBIG);
    assert_int_equal(file_read("a/b/file", 5, &content), 0);
    assert_string_equal(content.data, "12345");
    buffer_free(&content);
}

static void output_past_the_limit_on_file_size_leaves_the_file_alone(void **state)
{
    (void)state;
    write_file("kept", span_of("old"));
    assert_int_equal(symlink("kept", "link"), 0);
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, before.rlim_max});
    int direct = file_output("kept", span_of("12345"));
    int through_link = file_output("link", span_of("12345"));
    setrlimit(RLIMIT_FSIZE, &before);
    assert_true(direct == EFBIG && through_link == EFBIG);
    buffer content = {0};
    assert_int_equal(file_read("kept", 5, &content), 0);
    assert_string_equal(content.data, "old");
    buffer_free(&content);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reader_stops_at_the_end),
        cmocka_unit_test(a_buffer_that_was_filled_at_once_still_grows),
        cmocka_unit_test(digests_read_as_xxh128sum_prints_them),
        cmocka_unit_test(a_table_keeps_every_key_as_it_grows),
        cmocka_unit_test(a_list_keeps_its_items_as_it_grows),
        cmocka_unit_test(a_list_that_ran_out_of_memory_takes_no_more),
        cmocka_unit_test(sizes_take_units),
        cmocka_unit_test(only_regular_files_within_the_limit_are_read),
        cmocka_unit_test(output_past_the_limit_on_file_size_leaves_the_file_alone),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
