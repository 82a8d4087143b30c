#include "store/records.h"

#include "store/fault.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* The first byte of a record's name is its kind. So all heads are adjacent, and eviction lists them without
 * reading values. The format record comes right after the last head. */
enum { CHUNK = 'd', HEAD = 'e', FORMAT = 'f', FREE_SLOT = 's' };

enum {
    HEAD_SIZE = 72,
    /* A chunk is this much smaller than a page, which leaves room for LMDB's page header. Since no record
       needs consecutive pages, any freed page can be reused, and fragmentation cannot make the file grow. */
    PAGE_MARGIN = 32,
    RECORD_COST = 80, /* what one record takes in a leaf, given that leaves may be half empty */
    SPARE_SLOTS = 4096
};

typedef struct {
    unsigned char bytes[1 + sizeof(digest) + 4];
    size_t size;
} record_name;

static record_name name_of(char kind, const digest *key)
{
    record_name name = {{(unsigned char)kind}, key ? 1 + sizeof *key : 1};
    if (key)
        memcpy(name.bytes + 1, key->bytes, sizeof *key);
    return name;
}

/* Appends a number to a name. It is big-endian, so that names sort by number. */
static record_name numbered(record_name name, uint32_t number)
{
    for (int shift = 24; shift >= 0; shift -= 8)
        name.bytes[name.size++] = (unsigned char)(number >> shift);
    return name;
}

static uint32_t number_at_end(span name)
{
    uint32_t number = 0;
    for (size_t i = name.size - sizeof number; i < name.size; i++)
        number = number << 8 | (unsigned char)name.data[i];
    return number;
}

static span span_of_name(const record_name *name)
{
    return (span){(const char *)name->bytes, name->size};
}

/* Looks up a record that is small enough to lie in its leaf. */
static int get(btree *from, record_name name, span *value)
{
    btree_value place;
    return btree_find(from, span_of_name(&name), &place, value);
}

static int put(database *db, record_name name, span value)
{
    return database_put(db, span_of_name(&name), value);
}

static int erase(database *db, record_name name)
{
    return database_delete(db, span_of_name(&name));
}

/* Stores a record that consists of the fields and a checksum of the name and the fields. Frees the fields. */
static int put_with_checksum(database *db, record_name name, buffer *fields)
{
    buffer both = {0};
    buffer_add(&both, name.bytes, name.size);
    buffer_add_span(&both, buffer_span(fields));
    put_digest(fields, digest_of(buffer_span(&both)));
    int error = both.failed || fields->failed ? ENOMEM : put(db, name, buffer_span(fields));
    buffer_free(&both);
    buffer_free(fields);
    return error;
}

static bool has_valid_checksum(record_name name, span record, size_t size)
{
    char both[sizeof name.bytes + HEAD_SIZE];
    if (record.size != size)
        return false;
    size_t fields = size - sizeof(digest);
    memcpy(both, name.bytes, name.size);
    memcpy(both + name.size, record.data, fields);
    return memcmp(digest_of((span){both, name.size + fields}).bytes, record.data + fields, sizeof(digest)) ==
           0;
}

int records_write_format(database *db)
{
    buffer fields = {0};
    put_u32(&fields, STORE_FORMAT);
    return put_with_checksum(db, name_of(FORMAT, NULL), &fields);
}

int records_parse_format(span name, span record)
{
    record_name expected = name_of(FORMAT, NULL);
    if (!span_equal(name, span_of_name(&expected)) ||
        !has_valid_checksum(expected, record, 4 + sizeof(digest)))
        return FAULT_FOREIGN;
    return take_u32(&(reader){record, false}) == STORE_FORMAT ? 0 : FAULT_NEWER;
}

int records_check_format(btree *from)
{
    record_name name = name_of(FORMAT, NULL);
    span record;
    int error = get(from, name, &record);
    if (error)
        return error == FAULT_ABSENT ? FAULT_FOREIGN : error;
    return records_parse_format(span_of_name(&name), record);
}

/* Returns the size of the value's front, and gives its checksum. Both are zero if the value has no front
 * header. */
static uint64_t read_front_header(span value, digest *checksum)
{
    reader in = {span_starts_with(value, STORE_FRONT_TAG) ? span_from(value, 4) : span_of(""), false};
    uint64_t size = take_u64(&in);
    *checksum = take_digest(&in);
    return size;
}

item_head records_describe(digest key, span value, store_keep keep, uint64_t time)
{
    item_head head = {
        .key = key, .checksum = digest_of(value), .size = value.size, .time = time, .keep = keep};
    read_front_header(value, &head.front_checksum);
    return head;
}

uint64_t store_cost(uint64_t size)
{
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t tail = 2 * (size % (page - PAGE_MARGIN));
    return size / (page - PAGE_MARGIN) * (page + RECORD_COST) + (tail < page ? tail : page) + 3 * RECORD_COST;
}

bool records_parse_head(span name, span record, item_head *head)
{
    *head = (item_head){0};
    if (name.size != 1 + sizeof head->key || name.data[0] != HEAD)
        return false;
    memcpy(&head->key, name.data + 1, sizeof head->key);
    if (!has_valid_checksum(name_of(HEAD, &head->key), record, HEAD_SIZE))
        return false;
    reader in = {record, false};
    head->checksum = take_digest(&in);
    head->front_checksum = take_digest(&in);
    head->size = take_u64(&in);
    head->time = take_u64(&in);
    head->slot = take_u32(&in);
    head->keep = take_u32(&in) ? STORE_PINNED : STORE_EVICTABLE;
    return true;
}

bool records_parse_chunk_name(span name, digest *key, uint32_t *index)
{
    if (name.size != 1 + sizeof *key + sizeof *index || name.data[0] != CHUNK)
        return false;
    memcpy(key, name.data + 1, sizeof *key);
    *index = number_at_end(name);
    return true;
}

int records_find(btree *from, digest key, item_head *head)
{
    record_name name = name_of(HEAD, &key);
    span record;
    int error = get(from, name, &record);
    return error || records_parse_head(span_of_name(&name), record, head) ? error : FAULT_ITEM;
}

int records_find_chunk(btree *from, const void *user, digest key, uint32_t index, btree_value *chunk)
{
    (void)user;
    record_name name = numbered(name_of(CHUNK, &key), index);
    span small;
    int error = btree_find(from, span_of_name(&name), chunk, &small);
    return error == FAULT_ABSENT ? FAULT_ITEM : error;
}

static const chunk_finder in_tree = {records_find_chunk, NULL};

/* Copies the first `size` bytes of a value. */
static int gather(btree *from, digest key, chunk_finder finder, size_t size, char *out)
{
    btree_value parts[BTREE_MAX_PARTS];
    size_t count = 0;
    size_t copied = 0;
    for (size_t found = 0, index = 0; found < size; index++) {
        btree_value *part = &parts[count++];
        int error = finder.find(from, finder.user, key, (uint32_t)index, part);
        if (error || part->size == 0 || part->size > from->page_size - PAGE_MARGIN)
            return error ? error : FAULT_ITEM;
        if (part->size > size - found)
            part->size = (uint32_t)(size - found);
        found += part->size;
        if (count < LENGTH(parts) && found < size)
            continue;
        error = btree_gather(from, parts, count, out + copied);
        if (error)
            return error == FAULT_TRUNCATED && from->file_size >= btree_extent(from) ? FAULT_ITEM : error;
        copied = found;
        count = 0;
    }
    return 0;
}

/* Appends the first `size` bytes of a value, provided that those from the offset `checked_from` on match the
 * checksum. */
static int read_checked(btree *from, digest key, chunk_finder finder, uint64_t size, size_t checked_from,
                        digest checksum, buffer *value)
{
    if (size > from->file_size)
        return FAULT_TRUNCATED;
    size_t start = value->size;
    char *room = size < SIZE_MAX ? buffer_extend_to_fill(value, (size_t)size) : NULL;
    int error = room ? gather(from, key, finder, (size_t)size, room) : ENOMEM;
    if (!error && !digest_equal(digest_of(span_from((span){room, (size_t)size}, checked_from)), checksum))
        error = FAULT_ITEM;
    if (error)
        buffer_truncate(value, start);
    return error;
}

int records_read_with(btree *from, const item_head *head, chunk_finder finder, buffer *value)
{
    return read_checked(from, head->key, finder, head->size, 0, head->checksum, value);
}

int records_read(btree *from, const item_head *head, buffer *value)
{
    return records_read_with(from, head, in_tree, value);
}

void store_write_front_header(buffer *value, size_t size)
{
    buffer header = {0};
    buffer_add_text(&header, STORE_FRONT_TAG);
    put_u64(&header, size);
    value->failed |= size > value->size;
    if (!value->failed)
        put_digest(&header, digest_of(span_from((span){value->data, size}, STORE_FRONT_HEADER_SIZE)));
    value->failed |= header.failed;
    if (!value->failed)
        memcpy(value->data, header.data, STORE_FRONT_HEADER_SIZE);
    buffer_free(&header);
}

/* The front header is trusted only if its checksum is the one in the head. In a copy of a cache that was
 * taken during writes, a key's pages can hold the sound front of another value. */
int records_read_front(btree *from, const item_head *head, buffer *value)
{
    char header[STORE_FRONT_HEADER_SIZE];
    digest checksum = {{0}};
    bool has_header = !digest_equal(head->front_checksum, checksum) && head->size >= sizeof header &&
                      gather(from, head->key, in_tree, sizeof header, header) == 0;
    uint64_t size = has_header ? read_front_header((span){header, sizeof header}, &checksum) : 0;
    if (size < STORE_FRONT_HEADER_SIZE || size > head->size || !digest_equal(checksum, head->front_checksum))
        return records_read(from, head, value);
    return read_checked(from, head->key, in_tree, size, STORE_FRONT_HEADER_SIZE, checksum, value);
}

/* Takes the lowest free slot. Each free slot has a record, except that the last record also stands for all
 * higher slots. */
static int take_slot(database *db, uint32_t *slot)
{
    record_name kind = name_of(FREE_SLOT, NULL);
    span name;
    *slot = 0;
    int error = database_next_name(db, span_of_name(&kind), &name);
    if (!error) {
        if (name.size != kind.size + sizeof *slot || name.data[0] != FREE_SLOT)
            return MDB_CORRUPTED;
        *slot = number_at_end(name);
        /* A slot number far above the number of items results from damage, or from many replacements of
         * pinned items. This error makes the caller rewrite the file, which renumbers the slots. */
        if (*slot > database_size(db) / HEAD_SIZE + SPARE_SLOTS)
            return FAULT_ITEM;
        error = erase(db, numbered(kind, *slot));
        if (error)
            return error == MDB_NOTFOUND ? MDB_CORRUPTED : error;
        error = database_next_name(db, span_of_name(&kind), &name);
    }
    return error == MDB_NOTFOUND ? put(db, numbered(kind, *slot + 1), span_of("")) : error;
}

int records_add(database *db, item_head head, span value)
{
    int error = take_slot(db, &head.slot);
    record_name name = name_of(CHUNK, &head.key);
    for (uint32_t index = 0; !error && value.size > 0; index++) {
        size_t room = db->before.page_size - PAGE_MARGIN;
        error = put(db, numbered(name, index), (span){value.data, value.size < room ? value.size : room});
        value = span_from(value, room);
    }
    if (error)
        return error;
    buffer fields = {0};
    put_digest(&fields, head.checksum);
    put_digest(&fields, head.front_checksum);
    put_u64(&fields, head.size);
    put_u64(&fields, head.time);
    put_u32(&fields, head.slot);
    put_u32(&fields, head.keep == STORE_PINNED);
    return put_with_checksum(db, name_of(HEAD, &head.key), &fields);
}

int records_remove(database *db, const item_head *head)
{
    buffer value = {0};
    int error = records_read(&db->before, head, &value);
    buffer_free(&value);
    record_name name = name_of(CHUNK, &head->key);
    for (uint32_t index = 0; !error; index++)
        error = erase(db, numbered(name, index));
    if (error == MDB_NOTFOUND)
        error = erase(db, name_of(HEAD, &head->key));
    /* The slot of a pinned item is not freed, because usage_mark_replaced() leaves a mark in it. */
    if (error || head->keep == STORE_PINNED)
        return error;
    return put(db, numbered(name_of(FREE_SLOT, NULL), head->slot), span_of(""));
}

typedef struct {
    int (*visit)(void *user, const item_head *head, bool sound);
    void *user;
} head_visitor;

static int visit_head(void *user, span name, span record)
{
    const head_visitor *self = user;
    item_head head;
    bool sound = records_parse_head(name, record, &head);
    return self->visit(self->user, &head, sound);
}

int records_each(const btree *from, digest first, int (*visit)(void *user, const item_head *head, bool sound),
                 void *user, int *damage)
{
    record_name start = name_of(HEAD, &first);
    record_name end = name_of(FORMAT, NULL);
    return btree_each(from, span_of_name(&start), span_of_name(&end), visit_head,
                      &(head_visitor){visit, user}, damage);
}
