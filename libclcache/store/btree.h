/* Reading the records of an LMDB file without LMDB. LMDB maps the file and trusts every byte, so damage would
 * crash the application. This reader checks each offset and copies the bytes, so that damage, or a file that
 * changes or shrinks, is only an error.
 *
 * page.h defines the parts of the tree, and fault.h the error codes. A snapshot is the tree as one commit
 * left it. */
#ifndef STORE_BTREE_H
#define STORE_BTREE_H

#include "store/page.h"

#define BTREE_MAGIC 0xBEEFC0DEU

enum { BTREE_MAX_DEPTH = 16, BTREE_MAX_PARTS = 64 };

/* The bytes to read: an open file, or `bytes` in memory if the descriptor is -1. */
typedef struct {
    int descriptor;
    span bytes;
} btree_file;

/* Returns FAULT_TRUNCATED when the file ends too early. */
int btree_file_read(btree_file file, uint64_t offset, void *out, size_t size);
int btree_file_size(btree_file file, uint64_t *size);

typedef struct {
    uint32_t page_size; /* only in the tree of free pages */
    uint16_t flags;
    uint16_t depth;
    size_t branch_pages;
    size_t leaf_pages;
    size_t overflow_pages;
    size_t records;
    size_t page;
} btree_root;

/* Each of the first two pages starts with a header (LMDB's meta page). Commits overwrite the two
 * alternately. */
typedef struct {
    page_header page;
    uint32_t magic;
    uint32_t version;
    size_t map_address;
    size_t map_size;
    btree_root free;
    btree_root main;
    size_t last_page;
    size_t commit;
} btree_header;

/* A reader of one snapshot. Only one thread may use it. */
typedef struct {
    btree_file file;
    uint64_t file_size;
    size_t page_size;
    btree_header headers[2];
    btree_header latest;
    char *path;                        /* the page that was last read at each height */
    uint64_t numbers[BTREE_MAX_DEPTH]; /* the numbers of those pages */
} btree;

/* Where a value lies in the file. */
typedef struct {
    uint64_t offset;
    uint32_t size;
} btree_value;

/* Reads the headers. After a failure the tree has no records, and btree_close() must still be called. */
int btree_open(btree *self, btree_file file);
void btree_close(btree *self);

/* Whether the two headers belong to consecutive commits. If not, one is damaged, and `latest` may be the
 * older one. */
bool btree_headers_agree(const btree *self);

/* The page size that LMDB gives a new file on this machine. */
size_t btree_new_page_size(void);

/* The size that the file should have according to its header. */
uint64_t btree_extent(const btree *self);

/* The total size of the pages that one of the file's two trees uses. */
uint64_t btree_used_size(const btree *self, const btree_root *root);

/* Reads a page that is not a header. */
int btree_read_page(const btree *self, uint64_t number, char *out);

/* Returns the place in the file of a node's value. `number` is the leaf's page number. */
btree_value btree_value_of(const btree *self, uint64_t number, span leaf, const page_node *node);

/* Looks up a record, or returns FAULT_ABSENT. If the value lies in the leaf, `small` points at it until the
 * next call. Otherwise `small` is empty. */
int btree_find(btree *self, span name, btree_value *value, span *small);

/* Copies up to BTREE_MAX_PARTS values to `out`, one after the other. Values that are adjacent in the file
 * take one system call together. */
int btree_gather(const btree *self, const btree_value *parts, size_t count, char *out);

/* Visits in order the records with from <= name < below, and stops when `visit` returns other than 0. `small`
 * is as for btree_find(). A damaged page is an error if `damage` is NULL. Otherwise the page is skipped, and
 * the error is stored in *damage. */
int btree_each(const btree *self, span from, span below, int (*visit)(void *user, span name, span small),
               void *user, int *damage);

#endif
