/* Reads the records of an LMDB file without LMDB, which trusts every byte and maps the file. Here each offset
 * is checked and bytes are copied, so that damage, or a file that changes or shrinks, is only an error. */
#ifndef STORE_BTREE_H
#define STORE_BTREE_H

#include "store/page.h"

enum { BTREE_MAX_DEPTH = 16, BTREE_MAX_PARTS = 64 };

/* An open file, or with a descriptor of -1, bytes in memory. */
typedef struct {
    int descriptor;
    span bytes;
} btree_file;

/* FAULT_TRUNCATED when the file ends too early. */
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

/* The start of each of the first two pages. Commits write them in turn. */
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

/* One snapshot, for one thread. */
typedef struct {
    btree_file file;
    uint64_t file_size;
    size_t page_size;
    btree_header headers[2];
    btree_header latest;
    char *path;                        /* the page that was last read at each height */
    uint64_t numbers[BTREE_MAX_DEPTH]; /* of those pages */
} btree;

/* Where a value lies in the file. */
typedef struct {
    uint64_t offset;
    uint32_t size;
} btree_value;

/* Reads the headers. Needs btree_close() even when it fails, and then leaves a tree without records. */
int btree_open(btree *self, btree_file file);
void btree_close(btree *self);

/* Whether the headers are of the last two commits. If not, `latest` may be the earlier one. */
bool btree_headers_agree(const btree *self);

/* The page size that LMDB gives a new file on this machine. */
size_t btree_new_page_size(void);

/* The bytes that the file should have, and those of the pages that a tree uses. */
uint64_t btree_extent(const btree *self);
uint64_t btree_used_size(const btree *self, const btree_root *root);

/* Reads a page that is not a header. */
int btree_read_page(const btree *self, uint64_t number, char *out);

/* Where the value of a node of this leaf lies. */
btree_value btree_value_of(const btree *self, uint64_t number, span leaf, const page_node *node);

/* FAULT_ABSENT when there is no such record. `small` gets the value if it lies in the leaf, and is otherwise
 * empty; it holds until the next call. */
int btree_find(btree *self, span name, btree_value *value, span *small);

/* Copies at most BTREE_MAX_PARTS values one after the other, with one read for those that are neighbours. */
int btree_gather(const btree *self, const btree_value *parts, size_t count, char *out);

/* Visits the records from one name and below another in order, until `visit` gives other than 0. `small` is
 * as above. A damaged page ends the visits, or with `damage` is noted there and passed over. */
int btree_each(const btree *self, span from, span below, int (*visit)(void *user, span name, span small),
               void *user, int *damage);

#endif
