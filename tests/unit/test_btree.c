/* Compares our reader of LMDB's pages with LMDB itself, and feeds it random damage. CLCC_SEED and CLCC_STEPS
 * give other and longer runs. */
#include "store_items.h"

#include "base/lock.h"
#include "store/database.h"
#include "store/fault.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Long names make a deep tree of few records. */
enum { NAMES = 3000, LONGEST_NAME = 480, ABSENT = -1 };

static uint64_t seed = 1;
static size_t steps = 10000;
static int sizes[NAMES];
static const span past_all = {"\377", 1};

static span name_of(uint32_t number)
{
    static char name[LONGEST_NAME];
    snprintf(name, sizeof name, "%07u", number % NAMES);
    return (span){name, 8 + number * 7919 % (LONGEST_NAME - 8)};
}

/* Runs of neighbouring names are put or deleted, which splits, merges and rebalances at every height. */
typedef struct {
    uint64_t seed;
    uint32_t deleting; /* how many runs in 10 are deletions */
    int after[NAMES];
} changes;

static int apply(database *db, void *user)
{
    changes *self = user;
    uint64_t dice = self->seed;
    memcpy(self->after, sizes, sizeof sizes);
    int error = 0;
    for (uint32_t runs = 1 + random_below(&dice, 4); runs > 0; runs--) {
        bool deletes = random_below(&dice, 10) < self->deleting;
        uint32_t step = random_below(&dice, 2) ? 1 : NAMES - 1;
        uint32_t number = random_below(&dice, NAMES);
        for (uint32_t left = 1U << random_below(&dice, 9); !error && left > 0; left--) {
            number = (number + step) % NAMES;
            int size = deletes ? ABSENT : (int)random_below(&dice, random_below(&dice, 16) ? 100 : 4000);
            if (!deletes)
                error = database_put(db, name_of(number), numbered_value(number, (size_t)size));
            else if (self->after[number] != ABSENT)
                error = database_delete(db, name_of(number));
            self->after[number] = size;
        }
    }
    return error;
}

static void change(database_file file, uint32_t deleting)
{
    static changes next;
    next = (changes){.seed = random_below(&seed, UINT32_MAX), .deleting = deleting};
    assert_int_equal(database_write(file, (write_plan){.skip_sync = true}, apply, &next), 0);
    memcpy(sizes, next.after, sizeof sizes);
}

static database_file start_file(void)
{
    for (size_t i = 0; i < NAMES; i++)
        sizes[i] = ABSENT;
    return (database_file){"file", lock_open("file", O_RDWR | O_CREAT, 0600)};
}

static int expect_next(void *cursor, span name, span small)
{
    MDB_val key;
    MDB_val value;
    assert_int_equal(mdb_cursor_get(cursor, &key, &value, MDB_NEXT), 0);
    assert_true(span_equal(name, (span){key.mv_data, key.mv_size}));
    assert_true(small.size == 0 || span_equal(small, (span){value.mv_data, value.mv_size}));
    return 0;
}

static void compare_with_lmdb(btree *ours)
{
    MDB_env *env = NULL;
    MDB_txn *txn = NULL;
    MDB_cursor *cursor = NULL;
    MDB_dbi dbi = 0;
    assert_false(mdb_env_create(&env) ||
                 mdb_env_open(env, "file", MDB_NOSUBDIR | MDB_NOLOCK | MDB_RDONLY, 0) ||
                 mdb_txn_begin(env, NULL, MDB_RDONLY, &txn) || mdb_dbi_open(txn, NULL, 0, &dbi) ||
                 mdb_cursor_open(txn, dbi, &cursor));
    assert_int_equal(btree_each(ours, span_of(""), past_all, expect_next, cursor, NULL), 0);
    assert_int_equal(mdb_cursor_get(cursor, &(MDB_val){0}, &(MDB_val){0}, MDB_NEXT), MDB_NOTFOUND);
    for (uint32_t number = 0; number < NAMES; number++) {
        span name = name_of(number);
        MDB_val theirs;
        btree_value place;
        span small;
        char value[4000];
        bool present = sizes[number] != ABSENT;
        assert_int_equal(mdb_get(txn, dbi, &(MDB_val){name.size, (void *)name.data}, &theirs) == 0, present);
        assert_int_equal(btree_find(ours, name, &place, &small), present ? 0 : FAULT_ABSENT);
        if (!present)
            continue;
        assert_true(place.size == theirs.mv_size && btree_gather(ours, &place, 1, value) == 0);
        assert_true(span_equal((span){value, place.size}, (span){theirs.mv_data, theirs.mv_size}));
        assert_true(span_equal((span){value, place.size}, numbered_value(number, (size_t)sizes[number])));
    }
    mdb_cursor_close(cursor);
    mdb_txn_abort(txn);
    mdb_env_close(env);
}

static void both_readers_see_what_was_written_through_a_view(void **state)
{
    (void)state;
    database_file file = start_file();
    unsigned deepest = 0;
    for (size_t i = 0; i < steps / 20; i++) {
        change(file, i / 60 % 3 == 0 ? 2 : 9);
        if (i % 20 != 0)
            continue;
        btree ours;
        assert_int_equal(btree_open(&ours, (btree_file){.descriptor = file.descriptor}), 0);
        assert_int_equal(view_audit(&ours), 0);
        compare_with_lmdb(&ours);
        deepest = ours.latest.main.depth > deepest ? ours.latest.main.depth : deepest;
        btree_close(&ours);
    }
    assert_in_range(deepest, 3, BTREE_MAX_DEPTH);
    lock_close(file.descriptor);
}

typedef struct {
    span file;
    size_t visits;
    buffer last;
} walk;

static int expect_order(void *user, span name, span small)
{
    walk *self = user;
    assert_true(page_compare_names(buffer_span(&self->last), name) < 0);
    assert_in_range(++self->visits, 1, self->file.size / 8);
    buffer_truncate(&self->last, 0);
    buffer_add_span(&self->last, name);
    digest_of(small); /* The sanitizers check its bounds. */
    return 0;
}

/* A file that passes the audit must give no reader an error. */
static bool read_anything(span bytes)
{
    btree ours;
    int damage = btree_open(&ours, (btree_file){-1, bytes});
    bool sound = !damage && view_audit(&ours) == 0;
    walk seen = {.file = bytes};
    assert_int_equal(btree_each(&ours, span_of(""), past_all, expect_order, &seen, &damage), 0);
    for (int i = 0; i < 20; i++) {
        btree_value place;
        span small;
        char value[4000];
        int error = btree_find(&ours, name_of(random_below(&seed, NAMES)), &place, &small);
        if (!error && place.size <= sizeof value)
            error = btree_gather(&ours, &place, 1, value);
        damage |= error && error != FAULT_ABSENT;
    }
    assert_false(sound && damage);
    buffer_free(&seen.last);
    btree_close(&ours);
    return sound;
}

static void no_bytes_lead_the_reader_astray(void **state)
{
    (void)state;
    database_file file = start_file();
    btree built = {0};
    while (built.latest.main.depth < 3) {
        change(file, 0);
        assert_int_equal(btree_open(&built, (btree_file){.descriptor = file.descriptor}), 0);
    }
    lock_close(file.descriptor);
    buffer sound = content_of("file");
    char *bytes = test_malloc(sound.size);
    memcpy(bytes, sound.data, sound.size);
    uint32_t pages = (uint32_t)(sound.size / built.page_size);
    uint32_t places[8];
    size_t refused = 0;
    for (size_t i = 0; i < steps; i++) {
        size_t count = 1 + random_below(&seed, LENGTH(places));
        for (size_t j = 0; j < count; j++) {
            /* The damage goes into headers, offsets and nodes. Half of the new bytes are page numbers, which
             * can make cycles. */
            size_t start = random_below(&seed, pages) * built.page_size;
            page_node node = {0};
            page_node_at((span){bytes + start, built.page_size}, random_below(&seed, 12), false, &node);
            places[j] =
                (uint32_t)start + (random_below(&seed, 2) ? (uint32_t)node.start + random_below(&seed, 8)
                                                          : random_below(&seed, 160));
            bytes[places[j]] = (char)random_below(&seed, random_below(&seed, 2) ? pages : 256);
        }
        size_t size = random_below(&seed, 8) ? sound.size : random_below(&seed, (uint32_t)sound.size);
        refused += !read_anything((span){bytes, size});
        for (size_t j = 0; j < count; j++)
            bytes[places[j]] = sound.data[places[j]];
    }
    assert_in_range(refused, steps / 4, steps - 1);
    test_free(bytes);
    buffer_free(&sound);
}

int main(void)
{
    read_run_settings(&seed, &steps);
    const struct CMUnitTest tests[] = {TEST(both_readers_see_what_was_written_through_a_view),
                                       TEST(no_bytes_lead_the_reader_astray)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
