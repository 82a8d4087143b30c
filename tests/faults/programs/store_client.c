/* Uses a store as an application would, without a driver, so that tests can afford millions of operations.
 *
 *     store_client PATH MAX_SIZE ACTION NUMBER...
 *
 * PATH is a folder or a *.bundle. An item is known by a number, and its value follows from that number, a
 * version and a size, so that every byte read is checked without the store's own checksum. A wrong one is
 * status 99. */
#include "base/clock.h"
#include "base/quantity.h"
#include "store/store.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WRONG_BYTE = 99, MAX_NUMBERS = 5, MAX_THREADS = 64, BATCH = 1000 };

typedef struct {
    uint64_t number;
    uint64_t version;
    uint64_t size;
} label;

static store *cache;
static uint64_t given[MAX_NUMBERS];
static atomic_ulong failures;

static digest key_of(uint64_t number)
{
    return digest_of((span){(const char *)&number, sizeof number});
}

static uint64_t next_random(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return *seed >> 24;
}

static void add_value(label item, buffer *value)
{
    char *bytes = buffer_extend(value, item.size + sizeof(uint64_t));
    if (!bytes)
        exit(2);
    uint64_t word = item.number << 32 | item.version;
    for (size_t at = 0; at < item.size; at += sizeof word) {
        next_random(&word);
        memcpy(bytes + at, &word, sizeof word);
    }
    memcpy(bytes, &item, sizeof item);
    buffer_truncate(value, value->size - sizeof word);
}

static bool complain(const reason *why)
{
    failures++;
    fprintf(stderr, "%s\n", why->text);
    return false;
}

static bool put(label item, store_keep keep)
{
    buffer value = {0};
    reason why;
    add_value(item, &value);
    bool stored = store_put(cache, key_of(item.number), buffer_span(&value), keep, &why) || complain(&why);
    buffer_free(&value);
    return stored;
}

/* The version, or -1 for a miss. */
static long get(uint64_t number)
{
    buffer value = {0};
    buffer expected = {0};
    reason why = {""};
    label item = {.version = (uint64_t)-1};
    if (store_get(cache, key_of(number), &value, &why)) {
        memcpy(&item, value.data, sizeof item);
        add_value((label){number, item.version, value.size}, &expected);
        if (!span_equal(buffer_span(&value), buffer_span(&expected)))
            _exit(WRONG_BYTE);
        store_count_hit(cache, 1);
    } else if (why.text[0]) {
        complain(&why);
    }
    buffer_free(&value);
    buffer_free(&expected);
    return (long)item.version;
}

static void put_range(store_keep keep)
{
    for (uint64_t number = given[0]; number < given[1]; number++)
        put((label){number, 0, given[2]}, keep);
}

/* FROM TO SIZE */
static void action_put(void)
{
    put_range(STORE_EVICTABLE);
}

static void action_pin(void)
{
    put_range(STORE_PINNED);
}

/* FROM TO SIZE: like put, in few commits. */
static void action_fill(void)
{
    for (uint64_t first = given[0]; first < given[1]; first += BATCH) {
        static store_item items[BATCH];
        size_t count = given[1] - first < BATCH ? given[1] - first : BATCH;
        buffer values = {0};
        for (size_t i = 0; i < count; i++)
            add_value((label){first + i, 0, given[2]}, &values);
        for (size_t i = 0; i < count; i++)
            items[i] =
                (store_item){.key = key_of(first + i), .value = {values.data + i * given[2], given[2]}};
        reason why;
        if (!store_put_all(cache, items, count, &why))
            complain(&why);
        buffer_free(&values);
    }
}

/* FROM TO: prints each item's version. */
static void action_get(void)
{
    for (uint64_t number = given[0]; number < given[1]; number++)
        printf("%ld\n", get(number));
}

/* FROM TO SMALLEST LARGEST VERSION: stores ever later versions until it is killed, and prints each commit. */
static void action_churn(void)
{
    for (uint64_t version = given[4], seed = version;; version++) {
        uint64_t size = given[2];
        while (2 * size <= given[3] && next_random(&seed) % 8)
            size *= 2;
        size += next_random(&seed) % size;
        label item = {given[0] + next_random(&seed) % (given[1] - given[0]), version,
                      size < given[3] ? size : given[3]};
        if (put(item, STORE_EVICTABLE))
            printf("%lu %lu %lu\n", item.number, item.version, item.size);
    }
}

static void run_threads(void *(*work)(void *), uint64_t count)
{
    pthread_t threads[MAX_THREADS];
    uint64_t seeds[MAX_THREADS];
    for (uint64_t i = 0; i < count; i++) {
        seeds[i] = (uint64_t)getpid() * MAX_THREADS + i;
        if (pthread_create(&threads[i], NULL, work, &seeds[i]) != 0)
            exit(2);
    }
    for (uint64_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void *hit(void *seed)
{
    for (uint64_t i = 0; i < given[1]; i++)
        if (get(next_random(seed) % given[0]) < 0)
            complain(&(reason){"a miss"});
    return NULL;
}

/* ITEMS TIMES THREADS: each thread reads items that must be there. */
static void action_hits(void)
{
    run_threads(hit, given[2]);
}

static void *share(void *seed)
{
    (void)seed;
    for (uint64_t number = given[0]; number < given[1]; number++) {
        if (get(number) >= 0)
            continue;
        store_claim claim = store_claim_key(cache, key_of(number));
        if (get(number) < 0) {
            puts("compiling");
            usleep((useconds_t)given[2] * 1000);
            store_count_miss(cache);
            put((label){number, 0, 20000}, STORE_EVICTABLE);
        }
        store_release(claim);
    }
    return NULL;
}

/* FROM TO MILLISECONDS THREADS: what the library does for a program whose compile takes that long. */
static void action_share(void)
{
    run_threads(share, given[3]);
}

/* NUMBER: prints the nanoseconds of this process's first hit. */
static void action_time(void)
{
    uint64_t start = clock_now();
    store *fresh = store_open(store_path(cache), 0, false);
    buffer value = {0};
    reason why = {"a miss"};
    if (!store_get(fresh, key_of(given[0]), &value, &why))
        complain(&why);
    store_count_hit(fresh, 1);
    printf("%lu\n", clock_now() - start);
    buffer_free(&value);
    store_close(fresh);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } actions[] = {{"put", action_put},     {"pin", action_pin},     {"fill", action_fill},
                   {"get", action_get},     {"churn", action_churn}, {"hits", action_hits},
                   {"share", action_share}, {"time", action_time}};
    uint64_t max_size = 0;
    if (argc < 4 || argc > 4 + MAX_NUMBERS || !size_parse(argv[2], &max_size))
        return 2;
    for (int i = 4; i < argc; i++)
        if (!size_parse(argv[i], &given[i - 4]))
            return 2;
    setvbuf(stdout, NULL, _IOLBF, 0);
    bool bundle = span_contains(span_of(argv[1]), ".bundle");
    cache = bundle ? store_open_bundle(argv[1]) : store_open(argv[1], max_size, false);
    for (size_t i = 0; i < LENGTH(actions); i++)
        if (strcmp(argv[3], actions[i].name) == 0) {
            actions[i].run();
            store_close(cache);
            return failures > 0;
        }
    return 2;
}
