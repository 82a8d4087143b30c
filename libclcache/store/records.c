#include "store/records.h"

#include "store/fault.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* The first byte of a record's name. Heads lie together, so eviction reads no values, and end at the format.
 */
enum { CHUNK = 'd', HEAD = 'e', FORMAT = 'f', FREE_SLOT = 's' };

enum {
    HEAD_SIZE = 72,
    /* A chunk fills one page, less room for LMDB's header. So any freed page can be used again, and eviction
     * leaves no holes that make the file grow. */
    PAGE_MARGIN = 32,
    RECORD_COST = 80 /* of a name in a half-full page */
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

/* Big-endian, so that names sort by number. */
static record_name numbered(record_name name, uint32_t number)
{
    for (int shift = 24; shift >= 0; shift -= 8)
        name.bytes[name.size++] = (unsigned char)(number >> shift);
    return name;
}

static span span_of_value(MDB_val value)
{
    return (span){value.mv_data, value.mv_size};
}

static int get(database *db, record_name name, span *value)
{
    MDB_val found = {0};
    int error = mdb_get(db->txn, db->dbi, &(MDB_val){name.size, name.bytes}, &found);
    *value = span_of_value(found);
    return error == MDB_NOTFOUND ? FAULT_ABSENT : error;
}

static int put(database *db, record_name name, span value)
{
    MDB_val data = {value.size, (void *)value.data};
    return mdb_put(db->txn, db->dbi, &(MDB_val){name.size, name.bytes}, &data, 0);
}

static int erase(database *db, record_name name)
{
    return mdb_del(db->txn, db->dbi, &(MDB_val){name.size, name.bytes}, NULL);
}

/* Ends a record with the digest of its name and its fields, stores it and frees the fields. */
static int put_sealed(database *db, record_name name, buffer *fields)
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

static bool is_sealed(record_name name, span record, size_t size)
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
    return put_sealed(db, name_of(FORMAT, NULL), &fields);
}

int records_check_format(database *db)
{
    record_name name = name_of(FORMAT, NULL);
    reader in = {0};
    int error = get(db, name, &in.rest);
    if (error == FAULT_ABSENT || (!error && !is_sealed(name, in.rest, 4 + sizeof(digest))))
        return FAULT_FOREIGN;
    return error || take_u32(&in) == STORE_FORMAT ? error : FAULT_NEWER;
}

/* The size of the front that a value's seal covers; 0 without a seal. */
static uint64_t read_seal(span value, digest *checksum)
{
    reader in = {span_starts_with(value, STORE_SEAL_TAG) ? span_from(value, 4) : span_of(""), false};
    uint64_t size = take_u64(&in);
    *checksum = take_digest(&in);
    return size;
}

item_head records_describe(digest key, span value, store_keep keep, uint64_t time)
{
    item_head head = {
        .key = key, .checksum = digest_of(value), .size = value.size, .time = time, .keep = keep};
    read_seal(value, &head.front_checksum);
    return head;
}

uint64_t store_cost(uint64_t size)
{
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t tail = 2 * (size % (page - PAGE_MARGIN));
    return size / (page - PAGE_MARGIN) * (page + RECORD_COST) + (tail < page ? tail : page) + 3 * RECORD_COST;
}

static bool parse_head(digest key, span record, item_head *head)
{
    *head = (item_head){.key = key};
    if (!is_sealed(name_of(HEAD, &key), record, HEAD_SIZE))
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

int records_find(database *db, digest key, item_head *head)
{
    span record;
    int error = get(db, name_of(HEAD, &key), &record);
    return error || parse_head(key, record, head) ? error : FAULT_ITEM;
}

static int get_chunk(database *db, const item_head *head, uint32_t index, span *chunk)
{
    int error = get(db, numbered(name_of(CHUNK, &head->key), index), chunk);
    if (error)
        return error == FAULT_ABSENT ? FAULT_ITEM : error;
    return chunk->size == 0 || chunk->size > db->page_size - PAGE_MARGIN ? FAULT_ITEM : 0;
}

/* Appends the first `size` bytes, if those from `checked_from` on have the checksum. */
static int read_checked(database *db, const item_head *head, uint64_t size, size_t checked_from,
                        digest checksum, buffer *value)
{
    size_t start = value->size;
    char *room = size < SIZE_MAX ? buffer_extend_to_fill(value, (size_t)size) : NULL;
    int error = room ? 0 : ENOMEM;
    uint32_t index = 0;
    for (size_t done = 0; !error && done < size;) {
        span chunk;
        error = get_chunk(db, head, index++, &chunk);
        size_t count = error ? 0 : chunk.size < size - done ? chunk.size : (size_t)size - done;
        if (count > 0)
            memcpy(room + done, chunk.data, count);
        done += count;
    }
    if (!error && !digest_equal(digest_of(span_from((span){room, (size_t)size}, checked_from)), checksum))
        error = FAULT_ITEM;
    if (error)
        buffer_truncate(value, start);
    return error;
}

int records_read(database *db, const item_head *head, buffer *value)
{
    return read_checked(db, head, head->size, 0, head->checksum, value);
}

void store_seal_front(buffer *value, size_t size)
{
    buffer seal = {0};
    buffer_add_text(&seal, STORE_SEAL_TAG);
    put_u64(&seal, size);
    value->failed |= size > value->size;
    if (!value->failed)
        put_digest(&seal, digest_of(span_from((span){value->data, size}, STORE_SEAL_SIZE)));
    value->failed |= seal.failed;
    if (!value->failed)
        memcpy(value->data, seal.data, STORE_SEAL_SIZE);
    buffer_free(&seal);
}

/* The seal must be the one in the head: in a copy taken during writes, a key's pages can hold another value.
 */
int records_read_front(database *db, const item_head *head, buffer *value)
{
    span first;
    digest checksum = {{0}};
    uint64_t size = get_chunk(db, head, 0, &first) == 0 ? read_seal(first, &checksum) : 0;
    if (size < STORE_SEAL_SIZE || size > head->size || !digest_equal(checksum, head->front_checksum))
        return records_read(db, head, value);
    return read_checked(db, head, size, STORE_SEAL_SIZE, checksum, value);
}

/* Takes the lowest free slot. The highest record stands for all slots from there on. */
static int take_slot(database *db, uint32_t *slot)
{
    record_name kind = name_of(FREE_SLOT, NULL);
    MDB_val name = {kind.size, kind.bytes};
    MDB_val value;
    *slot = 0;
    int error = mdb_cursor_get(db->cursor, &name, &value, MDB_SET_RANGE);
    if (!error) {
        if (name.mv_size != 5)
            return MDB_CORRUPTED;
        for (size_t i = 1; i < name.mv_size; i++)
            *slot = *slot << 8 | ((unsigned char *)name.mv_data)[i];
        error = mdb_cursor_get(db->cursor, &name, &value, MDB_NEXT);
        int erased = erase(db, numbered(kind, *slot));
        if (erased)
            return erased;
    }
    return error == MDB_NOTFOUND ? put(db, numbered(kind, *slot + 1), span_of("")) : error;
}

int records_add(database *db, item_head head, span value)
{
    int error = take_slot(db, &head.slot);
    record_name name = name_of(CHUNK, &head.key);
    for (uint32_t index = 0; !error && value.size > 0; index++) {
        size_t room = db->page_size - PAGE_MARGIN;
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
    return put_sealed(db, name_of(HEAD, &head.key), &fields);
}

int records_remove(database *db, const item_head *head)
{
    buffer value = {0};
    int error = records_read(db, head, &value);
    buffer_free(&value);
    record_name name = name_of(CHUNK, &head->key);
    for (uint32_t index = 0; !error; index++)
        error = erase(db, numbered(name, index));
    if (error == MDB_NOTFOUND)
        error = erase(db, name_of(HEAD, &head->key));
    return error ? error : put(db, numbered(name_of(FREE_SLOT, NULL), head->slot), span_of(""));
}

int records_each(database *db, digest from, int (*visit)(void *user, const item_head *head, bool sound),
                 void *user)
{
    record_name first = name_of(HEAD, &from);
    MDB_val name = {first.size, first.bytes};
    MDB_val record;
    MDB_cursor_op step = MDB_SET_RANGE;
    /* The bound ends a walk that damage has made circular. */
    for (uint64_t left = database_size(db) / HEAD_SIZE; left > 0; left--, step = MDB_NEXT) {
        int error = mdb_cursor_get(db->cursor, &name, &record, step);
        if (error)
            return error;
        if (name.mv_size == 1 && *(char *)name.mv_data == FORMAT)
            return 0;
        digest key = {{0}};
        bool named = name.mv_size == first.size && *(char *)name.mv_data == HEAD;
        if (named)
            memcpy(key.bytes, (char *)name.mv_data + 1, sizeof key);
        item_head head;
        bool sound = parse_head(key, span_of_value(record), &head) && named;
        error = visit(user, &head, sound);
        if (error)
            return error;
    }
    return MDB_CORRUPTED;
}
