/* Parsing and checking one page of an LMDB file, whose bytes may be damaged in any way.
 *
 * The file is a B+ tree of records, each of which has a name (LMDB's key) and a value. A branch page points
 * to other pages, and a leaf page holds records. A node is one such pointer or record. A value that is too
 * large for its leaf lies in overflow pages. docs/format.md has the layout. */
#ifndef STORE_PAGE_H
#define STORE_PAGE_H

#include "base/buffer.h"

#include <stdint.h>

enum { PAGE_BRANCH = 1, PAGE_LEAF = 2, PAGE_OVERFLOW = 4, PAGE_META = 8 };
enum { PAGE_MIN_SIZE = 4 << 10, PAGE_MAX_SIZE = 32 << 10 };

typedef struct {
    size_t number;
    uint16_t unused;
    uint16_t kind;
    union {
        struct {
            uint16_t lower; /* the end of the nodes' offsets */
            uint16_t upper; /* the start of the nodes */
        };
        uint32_t run; /* the number of pages that an overflow value takes */
    };
} page_header;

/* A branch's pointer to a child, or a leaf's record. */
typedef struct {
    span name;
    uint64_t page;    /* the child, or the value's first overflow page */
    const char *data; /* the value if it is in this page, else NULL */
    uint32_t size;    /* of the value */
    size_t start;     /* the offsets in the page at which the node starts and ends */
    size_t end;
} page_node;

/* A page's place in the tree, which determines what the page must contain. */
typedef struct {
    uint64_t number;
    unsigned height; /* 0 for a leaf */
    bool numeric;    /* the names are size_t numbers, as in the tree of free pages */
    span low;        /* low <= each name < high; an empty bound is no bound */
    span high;
} page_place;

page_header page_header_of(span page);

/* Returns the number of nodes that the header gives, or 0 if the page has no room for that many offsets. */
size_t page_count(span page);

/* Returns false when the node does not lie inside the page. */
bool page_node_at(span page, size_t index, bool leaf, page_node *node);

int page_compare_names(span a, span b);

/* Finds by binary search the last node whose name is at most `name`, or else the first node. Returns false
 * when the page is empty or one of the nodes that it looks at is damaged. */
bool page_search(span page, bool leaf, span name, size_t *index, page_node *node);

/* Whether the page meets all the assumptions that LMDB makes about a page in this place. */
bool page_is_sound(span page, page_place place);

/* Returns the place of a child of a sound branch. Its bounds point into the branch's bytes. */
page_place page_child(span page, page_place place, size_t index);

#endif
