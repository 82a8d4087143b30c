#include "store/usage.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/lock.h"

#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

/* The file has many sets of counters, which are summed when read. A process adds to any set that is not
 * locked, so it never waits. */
enum { SETS = 64, SET_SIZE = 32, SLOTS_START = SETS * SET_SIZE, SLOT_SIZE = 16, TAG_SIZE = 8 };

/* A slot that holds this in place of a time belongs to a pinned item that was replaced. */
enum { REPLACED = 1 };

typedef struct {
    uint64_t hits;
    uint64_t misses;
    uint64_t saved_nanoseconds;
} counters;

int usage_open(store *self, folder_use use)
{
    struct stat folder;
    struct stat file;
    int descriptor = -1;
    if (!self->bundle && !self->newer && store_check_folder(self, use, &folder) == 0)
        folder_open_file(&folder, self->usage.data, use == FOLDER_READ ? O_RDONLY : O_RDWR | O_CREAT,
                         &descriptor, &file);
    return descriptor;
}

/* Writes the bytes and frees them. The file is not mapped, because a full disk or a truncation would then
 * raise SIGBUS. */
static void write_at(int descriptor, uint64_t offset, buffer *bytes)
{
    if (!bytes->failed && file_size_allowed(offset + bytes->size))
        (void)!pwrite(descriptor, bytes->data, bytes->size, (off_t)offset);
    buffer_free(bytes);
}

static uint64_t slot_offset(const item_head *head)
{
    return SLOTS_START + (uint64_t)head->slot * SLOT_SIZE;
}

static void write_slots(store *self, const item_head *heads, size_t count, uint64_t time)
{
    int descriptor = usage_open(self, FOLDER_WRITE);
    if (descriptor < 0)
        return;
    for (size_t i = 0; i < count; i++) {
        buffer slot = {0};
        buffer_add(&slot, heads[i].key.bytes, TAG_SIZE);
        put_u64(&slot, time);
        write_at(descriptor, slot_offset(&heads[i]), &slot);
    }
    lock_close(descriptor);
}

void usage_touch(store *self, const item_head *head)
{
    write_slots(self, head, 1, clock_wall());
}

void usage_mark_replaced(store *self, const item_head *heads, size_t count)
{
    write_slots(self, heads, count, REPLACED);
}

void usage_load(store *self, buffer *usage)
{
    int descriptor = usage_open(self, FOLDER_READ);
    if (descriptor >= 0)
        file_read_from(descriptor, 256 << 20, usage);
    lock_close(descriptor);
}

/* Returns the time in the item's slot, or 0 if the slot belongs to another key. */
static uint64_t read_slot(span usage, const item_head *head)
{
    reader in = {usage, false};
    take_bytes(&in, slot_offset(head));
    bool ours = span_equal(take_bytes(&in, TAG_SIZE), (span){(const char *)head->key.bytes, TAG_SIZE});
    return ours ? take_u64(&in) : 0;
}

uint64_t usage_last(span usage, const item_head *head)
{
    uint64_t time = read_slot(usage, head);
    return time > head->time ? time : head->time;
}

bool usage_is_replaced(span usage, const item_head *head)
{
    return head->keep == STORE_PINNED && read_slot(usage, head) == REPLACED;
}

void usage_forget_times(store *self)
{
    int descriptor = usage_open(self, FOLDER_WRITE);
    if (descriptor >= 0 && file_size_allowed(SLOTS_START))
        (void)!ftruncate(descriptor, SLOTS_START);
    lock_close(descriptor);
}

/* A set that is damaged counts as zeros. */
static counters take_counters(reader *in)
{
    reader fields = {take_bytes(in, SET_SIZE - TAG_SIZE), false};
    digest check = digest_of(fields.rest);
    counters set = {0};
    if (span_equal(take_bytes(in, TAG_SIZE), (span){(const char *)check.bytes, TAG_SIZE})) {
        set.hits = take_u64(&fields);
        set.misses = take_u64(&fields);
        set.saved_nanoseconds = take_u64(&fields);
    }
    return set;
}

void usage_add_counters(span usage, store_totals *totals)
{
    reader in = {usage, false};
    for (int i = 0; i < SETS; i++) {
        counters set = take_counters(&in);
        totals->hits += set.hits;
        totals->misses += set.misses;
        totals->saved_nanoseconds += set.saved_nanoseconds;
    }
}

static void count(store *self, folder_use use, counters more)
{
    int descriptor = usage_open(self, use);
    unsigned first = (unsigned)sched_getcpu();
    for (unsigned i = 0; descriptor >= 0 && i < SETS; i++) {
        uint64_t offset = (first + i) % SETS * SET_SIZE;
        if (lock_try(descriptor, F_WRLCK, offset, SET_SIZE) != 0)
            continue;
        char old[SET_SIZE];
        ssize_t size = pread(descriptor, old, sizeof old, (off_t)offset);
        counters set = take_counters(&(reader){{old, size > 0 ? (size_t)size : 0}, false});
        buffer bytes = {0};
        put_u64(&bytes, set.hits + more.hits);
        put_u64(&bytes, set.misses + more.misses);
        put_u64(&bytes, set.saved_nanoseconds + more.saved_nanoseconds);
        buffer_add(&bytes, digest_of(buffer_span(&bytes)).bytes, TAG_SIZE);
        write_at(descriptor, offset, &bytes);
        break;
    }
    lock_close(descriptor);
}

/* A missing folder is not made just to count a hit, which then came from a bundle. */
void store_count_hit(store *self, uint64_t saved_nanoseconds)
{
    count(self, FOLDER_WRITE, (counters){.hits = 1, .saved_nanoseconds = saved_nanoseconds});
}

void store_count_miss(store *self)
{
    count(self, FOLDER_MAKE, (counters){.misses = 1});
}
