/* Damaged caches and bundles cause no crash, hang or wrong byte. Every write succeeds, and a repair keeps the
 * pinned items. CLCC_STEPS is the number of files for each kind of damage, and an argument is a pattern that
 * selects tests. */
#include "store_items.h"

#include "base/file.h"
#include "store/database.h"

#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

/* Every fourth item is pinned. Those below REPLACED had another value first. */
enum { ITEMS = 64, REPLACED = 16, FRESH = 2, SIZE_LIMIT = 400 * KB, TIMEOUT_SECONDS = 120 };

static uint64_t first_seed = 1;
static size_t steps = 40;
static uint64_t seed;
static size_t page_size;
static buffer sound_cache;
static buffer sound_usage;
static buffer earlier_cache;
static buffer sound_bundle;

static size_t size_of(uint32_t number)
{
    return number % 3 == 0 ? 100 + number * 10 : 2100 + number * 40;
}

static span earlier_value(uint32_t number)
{
    return numbered_value(number + 1000, size_of(number) + 1);
}

static store_keep keep_of(uint32_t number)
{
    return number % 4 == 0 ? STORE_PINNED : STORE_EVICTABLE;
}

static int make_files(void **state)
{
    int error = enter_scratch(state);
    page_size = (size_t)getpagesize();
    store *cache = store_open("sound", 64 * MB, false);
    for (uint32_t number = 0; number < ITEMS; number++)
        assert_true(
            store_put(cache, numbered_key(number),
                      number < REPLACED ? earlier_value(number) : numbered_value(number, size_of(number)),
                      keep_of(number), NULL));
    earlier_cache = content_of("sound/clcache.mdb");
    for (uint32_t number = 0; number < REPLACED; number++)
        put_numbered(cache, number, size_of(number), keep_of(number));
    sound_cache = content_of("sound/clcache.mdb");
    sound_usage = content_of("sound/clcache.use");
    sound_bundle = export_all(cache, "sound.bundle");
    store_close(cache);
    return error;
}

static int remove_files(void **state)
{
    buffer_free(&sound_cache);
    buffer_free(&sound_usage);
    buffer_free(&earlier_cache);
    buffer_free(&sound_bundle);
    return leave_scratch(state);
}

static size_t below(size_t bound)
{
    return random_below(&seed, (uint32_t)bound);
}

static char *any_page(const buffer *file)
{
    return file->data + below(file->size / page_size) * page_size;
}

/* Nearly always picks a header, a branch or a leaf, since those are few and everything else depends on them.
 */
static char *tree_page(const buffer *file)
{
    for (;;) {
        char *page = any_page(file);
        if (page_header_of((span){page, page_size}).kind != PAGE_OVERFLOW || below(30) == 0)
            return page;
    }
}

static void flip(char *byte)
{
    *byte = (char)(*byte ^ (char)(below(2) ? 1U << below(8) : 1 + below(255)));
}

static void a_byte_of_a_page_header(buffer *file)
{
    char *page = tree_page(file);
    flip(page + below(page < file->data + 2 * page_size ? 152 : 24));
}

static void a_byte_of_a_node(buffer *file)
{
    page_node node;
    for (;;) {
        char *bytes = tree_page(file);
        span page = {bytes, page_size};
        page_header header = page_header_of(page);
        if (header.kind > PAGE_LEAF ||
            !page_node_at(page, below(page_count(page)), header.kind == PAGE_LEAF, &node))
            continue;
        flip(bytes + node.start + below(below(2) ? 8 : node.end - node.start));
        return;
    }
}

static void some_bytes_anywhere(buffer *file)
{
    for (size_t count = 1 + below(8); count > 0; count--)
        flip(below(2) ? file->data + below(file->size) : tree_page(file) + below(page_size));
}

static void a_sector_or_page_lost(buffer *file)
{
    size_t size = below(2) ? 512 : page_size;
    char *start = tree_page(file) + below(page_size / size) * size;
    if (below(2))
        memset(start, 0, size);
    else
        memcpy(start, numbered_value((uint32_t)below(1000), size).data, size);
}

static void a_page_in_the_wrong_place(buffer *file)
{
    char *to = tree_page(file);
    size_t kept = below(2) ? sizeof(size_t) : 0; /* It may even have the right number. */
    memmove(to + kept, tree_page(file) + kept, page_size - kept);
}

static void the_end_cut_off(buffer *file)
{
    buffer_truncate(file, below(2) ? file->size - page_size * (1 + below(4)) : below(file->size));
}

static void half_copied(buffer *file)
{
    char *start = any_page(file);
    memset(start, 0, (size_t)(file->data + file->size / page_size * page_size - start));
}

/* This is what results from copying a cache during writes, or from a partial copy over another file. */
static void pages_of_two_ages(buffer *file)
{
    size_t size = file->size < earlier_cache.size ? file->size : earlier_cache.size;
    size_t start = below(2) ? 0 : below(size / page_size) * page_size;
    memcpy(file->data + start, earlier_cache.data + start, below((size - start) / page_size + 1) * page_size);
}

typedef struct {
    const char *name;
    void (*damage)(buffer *file);
    unsigned percent_saved; /* the least share of the pinned items that must survive */
} kind;

/* The version that an item has: 0 for none, 1 for its earlier value and 2 for its latest. */
static int version_of(store *from, uint32_t number)
{
    buffer value = {0};
    int version = !store_get(from, numbered_key(number), &value, NULL) ? 0
                  : value.size == size_of(number)                      ? 2
                                                                       : 1;
    if (version && !span_equal(buffer_span(&value), version == 1 ? earlier_value(number)
                                                                 : numbered_value(number, size_of(number))))
        fail_msg("item %u has wrong bytes", number);
    buffer_free(&value);
    return version;
}

static size_t count_readable(store *from)
{
    size_t count = 0;
    for (uint32_t number = 0; number < ITEMS; number++)
        count += version_of(from, number) != 0;
    return count;
}

static void try_bundle(const kind *how)
{
    buffer file = {0};
    buffer_add_span(&file, buffer_span(&sound_bundle));
    how->damage(&file);
    write_file("damaged.bundle", buffer_span(&file));
    store *on_disk = store_open_bundle("damaged.bundle");
    store *in_memory = store_open_memory(buffer_span(&file), "memory");
    assert_int_equal(count_readable(on_disk), count_readable(in_memory));
    bool unchanged = span_equal(buffer_span(&file), buffer_span(&sound_bundle));
    assert_int_equal(store_verify(on_disk, ignore_item, NULL, NULL) == STORE_SOUND, unchanged);
    store_close(in_memory);
    store_close(on_disk);
    buffer_free(&file);
}

/* Returns how many pinned items are left in the end. */
static size_t try_cache(const kind *how)
{
    buffer file = {0};
    buffer_add_span(&file, buffer_span(&sound_cache));
    how->damage(&file);
    write_file("cache/clcache.mdb", buffer_span(&file));
    /* Damage on a disk leaves the file's extended attributes as they are. */
    char attribute[64];
    ssize_t size = getxattr("sound/clcache.mdb", DATABASE_FREE_LIST_ATTRIBUTE, attribute, sizeof attribute);
    if (size > 0)
        setxattr("cache/clcache.mdb", DATABASE_FREE_LIST_ATTRIBUTE, attribute, (size_t)size, 0);
    write_file("cache/clcache.use", buffer_span(&sound_usage));
    buffer_free(&file);

    store *cache = store_open("cache", SIZE_LIMIT, false);
    int before[ITEMS];
    for (uint32_t number = 0; number < ITEMS; number++)
        before[number] = version_of(cache, number);
    /* These replace an item, add some, and evict others. */
    put_numbered(cache, 1, size_of(1), STORE_EVICTABLE);
    for (uint32_t number = ITEMS; number < ITEMS + FRESH; number++)
        put_numbered(cache, number, 70 * KB, STORE_EVICTABLE);
    assert_true(store_prune(cache, &(store_policy){.max_size = UINT64_MAX}, NULL));
    assert_int_equal(store_verify(cache, ignore_item, NULL, NULL), STORE_SOUND);

    size_t saved = 0;
    for (uint32_t number = 0; number < ITEMS; number += 4) {
        int after = version_of(cache, number);
        if (after == 1 && before[number] != 1)
            fail_msg("item %u went back to a value that was replaced", number);
        if (before[number] == 2 && after != 2)
            fail_msg("item %u could be read, and was lost", number);
        saved += after != 0;
    }
    store_close(cache);
    return saved;
}

static void try_kind(void **state)
{
    const kind *how = *state;
    size_t saved = 0;
    for (size_t i = 0; i < steps; i++) {
        alarm(TIMEOUT_SECONDS);
        seed = (first_seed + i) * 0x9E3779B97F4A7C15U;
        try_bundle(how);
        saved += try_cache(how);
    }
    alarm(0);
    double percent = 100.0 * (double)saved * 4 / ITEMS / (double)steps;
    printf("%s: %zu caches and %zu bundles, none did harm; %.2f%% of the pinned items were kept\n", how->name,
           steps, steps, percent);
    assert_true(percent >= how->percent_saved);
}

int main(int argc, char **argv)
{
    static kind kinds[] = {
        {"a byte of a page header", a_byte_of_a_page_header, 99},
        {"a byte of a node", a_byte_of_a_node, 98},
        {"some bytes anywhere", some_bytes_anywhere, 95},
        {"a sector or page lost", a_sector_or_page_lost, 85},
        {"a page in the wrong place", a_page_in_the_wrong_place, 85},
        {"the end cut off", the_end_cut_off, 50},
        {"half copied", half_copied, 25},
        {"pages of two ages", pages_of_two_ages, 60},
    };
    read_run_settings(&first_seed, &steps);
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    struct CMUnitTest tests[LENGTH(kinds)];
    for (size_t i = 0; i < LENGTH(kinds); i++)
        tests[i] = (struct CMUnitTest){kinds[i].name, try_kind, .initial_state = &kinds[i]};
    return cmocka_run_group_tests(tests, make_files, remove_files);
}
