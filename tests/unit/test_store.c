/* A cache's store: reading, writing, eviction, damage to single items, and locks. */
#include "store_items.h"

#include "base/file.h"
#include "base/lock.h"
#include "cache/named.h"
#include "store/database.h"

#include <errno.h>
#include <fcntl.h>
#include <lmdb.h>
#include <string.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

static void a_store_agrees_with_a_model(void **state)
{
    (void)state;
    store *cache = store_open("a/b/cache", 64 * MB, false);
    const size_t edges[] = {0, 1, 4063, 4064, 4065, 8128};
    size_t sizes[40];
    bool stored[LENGTH(sizes)] = {0};
    uint64_t seed = 1;
    for (uint32_t step = 0; step < 200; step++) {
        uint32_t number = random_below(&seed, LENGTH(sizes));
        assert_int_equal(has_numbered(cache, number, stored[number] ? sizes[number] : 0), stored[number]);
        sizes[number] = step % 2 ? edges[step / 2 % LENGTH(edges)] : random_below(&seed, 300 * KB);
        stored[number] = true;
        put_numbered(cache, number, sizes[number], STORE_EVICTABLE);
        assert_true(has_numbered(cache, number, sizes[number]));
    }
    assert_int_equal(store_verify(cache, ignore_item, NULL, NULL), STORE_SOUND);
    store_close(cache);
}

static void looking_makes_no_folder_and_gives_no_reason(void **state)
{
    (void)state;
    store *cache = store_open("cache", MB, false);
    buffer value = {0};
    reason why = {"as it was"};
    assert_false(store_get(cache, numbered_key(1), &value, &why));
    assert_true(store_prune(cache, &(store_policy){0}, &why));
    assert_true(store_destroy(cache, &why));
    store_count_hit(cache, 1);
    assert_int_equal(measure(cache).items, 0);
    assert_string_equal(why.text, "as it was");
    assert_int_not_equal(access("cache", F_OK), 0);
    store_close(cache);
}

static void the_least_recently_used_go_and_the_pinned_stay(void **state)
{
    (void)state;
    store *cache = store_open("cache", 2 * MB, false);
    put_numbered(cache, 0, 100 * KB, STORE_PINNED);
    for (uint32_t number = 1; number < 60; number++) {
        put_numbered(cache, number, 100 * KB, STORE_EVICTABLE);
        assert_true(has_numbered(cache, 1, 100 * KB));
        assert_in_range(measure(cache).disk_bytes, 0, 2 * MB * 5 / 4);
    }
    assert_true(has_numbered(cache, 0, 100 * KB));
    for (uint32_t number = 2; number < 40; number++)
        assert_false(has_numbered(cache, number, 100 * KB));
    for (uint32_t number = 45; number < 60; number++)
        assert_true(has_numbered(cache, number, 100 * KB));
    store_close(cache);
}

static void what_cannot_fit_evicts_nothing(void **state)
{
    (void)state;
    store *cache = store_open("cache", MB, false);
    put_numbered(cache, 0, 500 * KB, STORE_PINNED);
    put_numbered(cache, 1, 100 * KB, STORE_EVICTABLE);
    reason why;
    assert_false(store_put(cache, numbered_key(2), numbered_value(2, 600 * KB), STORE_EVICTABLE, &why));
    assert_says(&why, "CLCACHE_MAX_SIZE");
    assert_true(has_numbered(cache, 0, 500 * KB) && has_numbered(cache, 1, 100 * KB));
    store_close(cache);
}

static void many_small_items_are_evicted_in_steps(void **state)
{
    (void)state;
    enum { NUMBER = 5000 };
    static store_item items[NUMBER];
    for (uint32_t i = 0; i < NUMBER; i++)
        items[i] = (store_item){.key = numbered_key(i), .value = numbered_value(i, 10)};
    store *cache = store_open("cache", 1300 * KB, false);
    assert_true(store_put_all(cache, items, NUMBER, NULL));
    put_numbered(cache, NUMBER, MB, STORE_EVICTABLE);
    assert_in_range(measure(cache).items, 2, NUMBER / 3);
    assert_true(has_numbered(cache, NUMBER - 1, 10) && has_numbered(cache, NUMBER, MB));
    assert_int_equal(store_verify(cache, ignore_item, NULL, NULL), STORE_SOUND);
    store_close(cache);
}

static void a_lowered_size_limit_shrinks_the_file(void **state)
{
    (void)state;
    store *large = store_open("cache", 64 * MB, false);
    store *small = store_open("cache", 2 * MB, false);
    for (uint32_t number = 0; number < 20; number++)
        put_numbered(large, number, 400 * KB, STORE_EVICTABLE);
    assert_true(has_numbered(large, 0, 400 * KB));
    put_numbered(small, 20, 400 * KB, STORE_EVICTABLE);
    assert_in_range(measure(small).disk_bytes, 0, 2 * MB * 5 / 4);
    assert_true(has_numbered(large, 0, 400 * KB) && has_numbered(large, 19, 400 * KB) &&
                has_numbered(large, 20, 400 * KB));
    store_close(small);
    store_close(large);
}

static void reading_writes_nothing_to_the_database(void **state)
{
    (void)state;
    store *cache = store_open("cache", MB, false);
    put_numbered(cache, 1, KB, STORE_EVICTABLE);
    buffer before = content_of("cache/clcache.mdb");
    assert_true(has_numbered(cache, 1, KB));
    store_count_hit(cache, 5);
    store_count_hit(cache, 6);
    store_count_miss(cache);
    buffer after = content_of("cache/clcache.mdb");
    assert_true(span_equal(buffer_span(&before), buffer_span(&after)));
    store_totals totals = measure(cache);
    assert_true(totals.hits == 2 && totals.misses == 1 && totals.saved_nanoseconds == 11);
    buffer_free(&before);
    buffer_free(&after);
    store_close(cache);
}

static void a_damaged_item_is_a_miss_and_costs_no_other(void **state)
{
    (void)state;
    store *cache = store_open("cache", 64 * MB, false);
    put_numbered(cache, 1, 50 * KB, STORE_PINNED);
    put_numbered(cache, 2, 50 * KB, STORE_EVICTABLE);
    buffer file = content_of("cache/clcache.mdb");
    char *inside = memmem(file.data, file.size, numbered_value(2, 50 * KB).data + 20 * KB, 32);
    assert_non_null(inside);
    memset(inside, 0xA5, 6 * KB); /* across the header of a page */
    write_file("cache/clcache.mdb", buffer_span(&file));

    reason why;
    assert_false(store_get(cache, numbered_key(2), &file, &why));
    assert_says(&why, "the entry is damaged");
    assert_int_equal(store_verify(cache, ignore_item, NULL, NULL), STORE_DAMAGED);
    put_numbered(cache, 2, 50 * KB, STORE_EVICTABLE);
    assert_true(has_numbered(cache, 1, 50 * KB) && has_numbered(cache, 2, 50 * KB));
    assert_int_equal(store_verify(cache, ignore_item, NULL, NULL), STORE_SOUND);
    store_close(cache);
}

static void a_free_list_that_names_a_page_in_use_costs_no_item(void **state)
{
    (void)state;
    store *cache = store_open("cache", 64 * MB, false);
    put_numbered(cache, 1, 50 * KB, STORE_PINNED);
    put_numbered(cache, 2, 10, STORE_EVICTABLE);
    int descriptor = open("cache/clcache.mdb", O_RDWR);
    if (fgetxattr(descriptor, DATABASE_FREE_LIST_ATTRIBUTE, NULL, 0) < 0 && errno == ENOTSUP)
        skip();
    btree file;
    assert_int_equal(btree_open(&file, (btree_file){.descriptor = descriptor}), 0);
    buffer bytes = content_of("cache/clcache.mdb");
    span leaf = {bytes.data + file.latest.free.page * file.page_size, file.page_size};
    page_node oldest;
    assert_true(page_node_at(leaf, 0, true, &oldest));
    const char *inside = memmem(bytes.data, bytes.size, numbered_value(1, 50 * KB).data + 20 * KB, 32);
    size_t in_use = (size_t)(inside - bytes.data) / file.page_size;
    off_t first_listed = oldest.data + sizeof in_use - bytes.data;
    assert_int_equal(pwrite(descriptor, &in_use, sizeof in_use, first_listed), sizeof in_use);
    close(descriptor);

    put_numbered(cache, 3, 50 * KB, STORE_EVICTABLE);
    assert_true(has_numbered(cache, 1, 50 * KB) && has_numbered(cache, 3, 50 * KB));
    buffer_free(&bytes);
    store_close(cache);
}

static buffer value_with_front(uint32_t number)
{
    buffer value = {0};
    buffer_add_span(&value, numbered_value(number, 100 * KB));
    store_write_front_header(&value, 50 * KB);
    return value;
}

static void a_front_is_not_taken_from_another_keys_value(void **state)
{
    (void)state;
    buffer ours = value_with_front(1);
    buffer theirs = value_with_front(2);
    store *cache = store_open("cache", MB, false);
    buffer found = {0};
    assert_true(store_put(cache, numbered_key(1), buffer_span(&ours), STORE_EVICTABLE, NULL));
    assert_true(store_get_front(cache, numbered_key(1), &found, NULL));
    assert_true(span_equal(buffer_span(&found), (span){ours.data, 50 * KB}));

    buffer file = content_of("cache/clcache.mdb");
    for (size_t at = 0; at < ours.size; at += 32) {
        char *place = memmem(file.data, file.size, ours.data + at, 32);
        assert_non_null(place);
        memcpy(place, theirs.data + at, 32);
    }
    write_file("cache/clcache.mdb", buffer_span(&file));
    assert_false(store_get_front(cache, numbered_key(1), &found, NULL));
    buffer_free(&file);
    buffer_free(&theirs);
    buffer_free(&ours);
    store_close(cache);
}

static void a_named_program_keeps_its_fallback(void **state)
{
    (void)state;
    named_program written = {span_of("blur"),
                             span_of("small"),
                             numbered_key(1),
                             {.binary = span_of("cubin"), .fallback = span_of("ptx")}};
    buffer value = {0};
    program_write(&written, &value);
    named_program read;
    assert_true(program_read(buffer_span(&value), &read));
    assert_true(span_is(read.name, "blur") && span_is(read.variant, "small"));
    assert_true(span_is(read.entry.binary, "cubin") && span_is(read.entry.fallback, "ptx"));
    buffer_free(&value);
}

static void write_a_later_format(const char *path)
{
    char record[21] = {'f', 2};
    memcpy(record + 5, digest_of((span){record, 5}).bytes, sizeof(digest));
    MDB_env *env = NULL;
    MDB_txn *txn = NULL;
    MDB_dbi dbi = 0;
    assert_false(mdb_env_create(&env) || mdb_env_open(env, path, MDB_NOSUBDIR | MDB_NOLOCK, 0600) ||
                 mdb_txn_begin(env, NULL, 0, &txn) || mdb_dbi_open(txn, NULL, 0, &dbi) ||
                 mdb_put(txn, dbi, &(MDB_val){1, record}, &(MDB_val){20, record + 1}, 0) ||
                 mdb_txn_commit(txn));
    mdb_env_close(env);
}

static void a_newer_format_is_left_untouched(void **state)
{
    (void)state;
    store *cache = store_open("cache", MB, false);
    put_numbered(cache, 1, KB, STORE_EVICTABLE);
    write_a_later_format("cache/clcache.mdb");
    unlink("cache/clcache.use");
    buffer before = content_of("cache/clcache.mdb");

    reason why;
    assert_false(has_numbered(cache, 1, KB));
    store_count_miss(cache);
    store_release(store_claim_key(cache, numbered_key(1)));
    assert_false(store_writable(cache, NULL));
    assert_false(store_put(cache, numbered_key(1), span_of("x"), STORE_EVICTABLE, &why));
    assert_says(&why, "newer format");
    assert_false(store_prune(cache, &(store_policy){.repair = true}, NULL));
    assert_false(store_destroy(cache, NULL));
    assert_int_equal(store_verify(cache, ignore_item, NULL, NULL), STORE_UNAVAILABLE);

    buffer after = content_of("cache/clcache.mdb");
    assert_true(span_equal(buffer_span(&before), buffer_span(&after)));
    assert_int_not_equal(access("cache/clcache.use", F_OK), 0);
    assert_int_not_equal(access("cache/clcache.new", F_OK), 0);
    buffer_free(&before);
    buffer_free(&after);
    store_close(cache);
}

static bool append_a_byte(void *user, span current, buffer *replacement)
{
    buffer_add_span(replacement, current);
    buffer_add_text(replacement, "x");
    return user == NULL;
}

static void updates_lose_nothing_to_each_other(void **state)
{
    (void)state;
    enum { PROCESSES = 4, EACH_ADDS = 25 };
    store *cache = store_open("cache", MB, false);
    put_numbered(cache, 1, 0, STORE_PINNED);
    for (int i = 0; i < PROCESSES; i++) {
        if (fork() != 0)
            continue;
        for (int added = 0; added < EACH_ADDS; added++)
            store_update(cache, numbered_key(1), append_a_byte, NULL, STORE_EVICTABLE, NULL);
        _exit(0);
    }
    while (wait(NULL) > 0)
        continue;
    assert_true(store_update(cache, numbered_key(2), append_a_byte, cache, STORE_EVICTABLE, NULL));
    store_totals totals = measure(cache);
    assert_true(totals.items == 1 && totals.pinned == 1);
    assert_int_equal(totals.bytes, PROCESSES * EACH_ADDS);
    store_close(cache);
}

static void a_thread_does_not_wait_for_itself_or_for_other_keys(void **state)
{
    (void)state;
    store *one = store_open("cache", MB, false);
    store *other = store_open("cache", MB, false);
    store_claim first = store_claim_key(one, numbered_key(1));
    store_claim again = store_claim_key(other, numbered_key(1));
    store_claim second = store_claim_key(other, numbered_key(2));
    assert_true(first.held && !again.held && second.held);
    store_release(first);
    store_release(second);
    again = store_claim_key(other, numbered_key(1));
    assert_non_null(again.held);
    store_release(again);
    store_close(other);
    store_close(one);
}

static void a_forked_child_does_not_keep_a_dead_parents_lock(void **state)
{
    (void)state;
    int hold[2] = {-1, -1};
    int ready[2] = {-1, -1};
    assert_false(pipe(hold) || pipe(ready));
    char byte = 0;
    pid_t parent = fork();
    if (parent == 0) {
        close(hold[1]);
        int error = lock_try(lock_open("file", O_RDWR | O_CREAT, 0600), F_WRLCK, 0, 1);
        if (!error && fork() == 0)
            error = write(ready[1], &byte, 1) != 1 || read(hold[0], &byte, 1) != 0;
        _exit(error);
    }
    close(ready[1]);
    assert_int_equal(read(ready[0], &byte, 1), 1);
    assert_int_equal(waitpid(parent, NULL, 0), parent);
    int descriptor = lock_open("file", O_RDWR, 0);
    assert_int_equal(lock_try(descriptor, F_WRLCK, 0, 1), 0);
    lock_close(descriptor);
    close(hold[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_store_agrees_with_a_model),
        TEST(looking_makes_no_folder_and_gives_no_reason),
        TEST(the_least_recently_used_go_and_the_pinned_stay),
        TEST(what_cannot_fit_evicts_nothing),
        TEST(many_small_items_are_evicted_in_steps),
        TEST(a_lowered_size_limit_shrinks_the_file),
        TEST(reading_writes_nothing_to_the_database),
        TEST(a_damaged_item_is_a_miss_and_costs_no_other),
        TEST(a_free_list_that_names_a_page_in_use_costs_no_item),
        TEST(a_front_is_not_taken_from_another_keys_value),
        TEST(a_named_program_keeps_its_fallback),
        TEST(a_newer_format_is_left_untouched),
        TEST(updates_lose_nothing_to_each_other),
        TEST(a_thread_does_not_wait_for_itself_or_for_other_keys),
        TEST(a_forked_child_does_not_keep_a_dead_parents_lock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
