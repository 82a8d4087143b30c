#include "store/bundle.h"

#include "base/file.h"
#include "store/fault.h"
#include "store/records.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char magic[16] = "clcache bundle\n";

enum { TRAILER_SIZE = 64, BLOCK_SIZE = 1 << 20 };

/* LMDB's files depend on the word size and the byte order. */
static uint32_t machine_kind(void)
{
    return 8 * sizeof(size_t) + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
}

/* The checksum is a chain: each block is hashed together with the digest of all the blocks before it. */
static int checksum_file(btree_file file, uint64_t size, digest *sum)
{
    char *block = malloc(sizeof *sum + BLOCK_SIZE);
    int error = block ? 0 : ENOMEM;
    *sum = (digest){{0}};
    for (uint64_t at = 0; !error && at < size; at += BLOCK_SIZE) {
        size_t length = size - at < BLOCK_SIZE ? (size_t)(size - at) : BLOCK_SIZE;
        memcpy(block, sum, sizeof *sum);
        error = btree_file_read(file, at, block + sizeof *sum, length);
        if (!error)
            *sum = digest_of((span){block, sizeof *sum + length});
    }
    free(block);
    return error;
}

/* LMDB's magic number near the start of a file distinguishes a truncated bundle from a file of another
 * kind. */
static int explain_missing_trailer(btree_file file, uint64_t file_size)
{
    const uint32_t lmdb_magic = BTREE_MAGIC;
    char start[32];
    size_t size = file_size < sizeof start ? (size_t)file_size : sizeof start;
    bool is_database = size == 0 || (btree_file_read(file, 0, start, size) == 0 &&
                                     memmem(start, size, &lmdb_magic, sizeof lmdb_magic));
    return is_database ? FAULT_NO_TRAILER : FAULT_FOREIGN;
}

bool bundle_ends(span tail)
{
    return tail.size >= TRAILER_SIZE &&
           memcmp(tail.data + tail.size - TRAILER_SIZE, magic, sizeof magic) == 0;
}

/* Checks the trailer, and gives the size and the checksum that it records for the database. */
static int read_trailer(btree_file file, uint64_t *size, digest *checksum)
{
    char trailer[TRAILER_SIZE] = {0};
    uint64_t file_size;
    int error = btree_file_size(file, &file_size);
    if (!error && file_size >= TRAILER_SIZE)
        error = btree_file_read(file, file_size - TRAILER_SIZE, trailer, sizeof trailer);
    if (error)
        return error;
    reader in = {{trailer, sizeof trailer}, false};
    if (!bundle_ends(in.rest))
        return explain_missing_trailer(file, file_size);

    take_bytes(&in, sizeof magic);
    uint32_t format = take_u32(&in);
    uint32_t machine = take_u32(&in);
    *size = take_u64(&in);
    *checksum = take_digest(&in);
    if (!digest_equal(take_digest(&in), digest_of((span){trailer, TRAILER_SIZE - sizeof(digest)})))
        return FAULT_CHECKSUM;
    if (format != STORE_FORMAT)
        return FAULT_NEWER;
    if (machine != machine_kind())
        return FAULT_WORD_SIZE;
    return *size == file_size - TRAILER_SIZE ? 0 : FAULT_TRUNCATED;
}

int bundle_check_trailer(btree_file file)
{
    uint64_t size;
    digest checksum;
    return read_trailer(file, &size, &checksum);
}

int bundle_check_content(btree_file file)
{
    uint64_t size = 0;
    digest expected = {{0}};
    digest found = {{0}};
    int error = read_trailer(file, &size, &expected);
    if (!error)
        error = checksum_file(file, size, &found);
    return error || digest_equal(found, expected) ? error : FAULT_CHECKSUM;
}

int bundle_add_trailer(int descriptor)
{
    off_t size = lseek(descriptor, 0, SEEK_END);
    digest sum;
    int error =
        size < 0 ? errno : checksum_file((btree_file){.descriptor = descriptor}, (uint64_t)size, &sum);
    if (error)
        return error;
    buffer trailer = {0};
    buffer_add(&trailer, magic, sizeof magic);
    put_u32(&trailer, STORE_FORMAT);
    put_u32(&trailer, machine_kind());
    put_u64(&trailer, (uint64_t)size);
    put_digest(&trailer, sum);
    put_digest(&trailer, digest_of(buffer_span(&trailer)));
    if (!file_size_allowed((uint64_t)size + TRAILER_SIZE))
        error = EFBIG;
    else
        error = trailer.failed ? ENOMEM : file_write_to(descriptor, buffer_span(&trailer));
    buffer_free(&trailer);
    return error;
}
