/* One page of LMDB's tree, whose bytes may be anything. docs/format.md has the layout. */
#ifndef STORE_PAGE_H
#define STORE_PAGE_H

#include "base/buffer.h"

#include <stdint.h>

enum { PAGE_BRANCH = 1, PAGE_LEAF = 2, PAGE_OVERFLOW = 4, PAGE_META = 8 };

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
    size_t start;     /* the bytes of the page that the node takes */
    size_t end;
} page_node;

/* What the rest of the tree says that a page must be. */
typedef struct {
    uint64_t number;
    unsigned height; /* 0 for a leaf */
    bool numeric;    /* names are native words, as in the list of free pages */
    span low;        /* names are from `low` and below `high`; an empty one is no limit */
    span high;
} page_place;

page_header page_header_of(span page);

/* The number of nodes that the header claims, if the page has room for their offsets; else 0. */
size_t page_count(span page);

/* False when the node does not lie inside the page. */
bool page_node_at(span page, size_t index, bool leaf, page_node *node);

int page_compare_names(span a, span b);

/* Finds the last node whose name is at most `name`, or else the first. Looks only at a few nodes. */
bool page_search(span page, bool leaf, span name, size_t *index, page_node *node);

/* Whether the page is all that LMDB takes for granted of one in this place. */
bool page_is_sound(span page, page_place place);

/* The place of a sound branch's child. It points into the page. */
page_place page_child(span page, page_place place, size_t index);

#endif
