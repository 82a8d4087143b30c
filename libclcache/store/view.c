#include "store/view.h"

#include "store/fault.h"

#include <errno.h>
#include <lmdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LEFT, RIGHT };

/* The flags that change how LMDB reads a tree. */
enum { TREE_FLAGS = 0x7E };

/* A page that was taken in. */
typedef struct view_page {
    page_place place;
    span bytes;
    struct view_page *parent;
    size_t index; /* in the parent */
    /* On each side, a page of this height with none missing in between; NULL if none is known. */
    struct view_page *far[2];
    /* One for each node. In a leaf, the leaf itself marks a node whose overflow page was taken in. */
    struct view_page *children[];
} view_page;

static void free_page(view_page *page)
{
    if (!page)
        return;
    for (size_t i = 0; page->place.height > 0 && i < page_count(page->bytes); i++)
        free_page(page->children[i]);
    free((void *)page->bytes.data);
    free(page);
}

/* A page with two uses would be overwritten or freed while it is still needed. */
static int claim(view *self, uint64_t first, uint64_t count)
{
    uint64_t last = self->tree->latest.last_page;
    if (first < LENGTH(self->tree->headers) || first > last || count > last - first + 1)
        return MDB_CORRUPTED;
    for (uint64_t number = first; number < first + count; number++) {
        unsigned char bit = (unsigned char)(1 << number % 8);
        if (self->claimed[number / 8] & bit)
            return MDB_CORRUPTED;
        self->claimed[number / 8] |= bit;
    }
    self->claims += count;
    return 0;
}

static int show(const view *self, uint64_t number, const void *bytes, size_t size)
{
    off_t offset = (off_t)(number * self->tree->page_size);
    return self->copy < 0 || pwrite(self->copy, bytes, size, offset) == (ssize_t)size ? 0 : ENOMEM;
}

static int take_page(view *self, page_place place, view_page **out)
{
    char *bytes = malloc(self->tree->page_size);
    if (!bytes)
        return ENOMEM;
    span page = {bytes, self->tree->page_size};
    int error = btree_read_page(self->tree, place.number, bytes);
    if (!error)
        error = page_is_sound(page, place) ? claim(self, place.number, 1) : MDB_CORRUPTED;
    if (!error)
        error = show(self, place.number, bytes, page.size);
    view_page *taken = error ? NULL : calloc(1, sizeof *taken + page_count(page) * sizeof(view_page *));
    if (!taken) {
        free(bytes);
        return error ? error : ENOMEM;
    }
    taken->place = place;
    taken->bytes = page;
    *out = taken;
    return 0;
}

static int take_root(view *self, const btree_root *root, bool numeric, view_page **out)
{
    if (root->depth > BTREE_MAX_DEPTH || (root->depth == 0) != (root->page == SIZE_MAX) ||
        (root->depth == 0) != (root->records == 0))
        return MDB_CORRUPTED;
    page_place place = {root->page, root->depth - 1U, .numeric = numeric};
    return root->depth > 0 ? take_page(self, place, out) : 0;
}

static int take_child(view *self, view_page *parent, size_t index)
{
    view_page *child = NULL;
    if (parent->children[index])
        return 0;
    int error = take_page(self, page_child(parent->bytes, parent->place, index), &child);
    if (child) {
        child->parent = parent;
        child->index = index;
        parent->children[index] = child;
    }
    return error;
}

/* LMDB frees the pages that this header names. Only a list of free pages can have more than it needs. */
static int take_overflow_header(view *self, const page_node *node, bool exact)
{
    page_header header;
    size_t page_size = self->tree->page_size;
    uint64_t needed = (sizeof header + (uint64_t)node->size + page_size - 1) / page_size;
    int error = btree_file_read(self->tree->file, node->page * page_size, &header, sizeof header);
    if (error)
        return error;
    if (header.number != node->page || header.kind != PAGE_OVERFLOW || header.run < needed ||
        (exact && header.run != needed))
        return MDB_CORRUPTED;
    error = claim(self, node->page, header.run);
    return error ? error : show(self, node->page, &header, sizeof header);
}

/* A count, and then that many page numbers from high to low. */
static int claim_listed(view *self, span list)
{
    size_t count;
    size_t number = SIZE_MAX;
    if (list.size < sizeof count || list.size % sizeof count != 0)
        return MDB_CORRUPTED;
    memcpy(&count, list.data, sizeof count);
    int error = count < list.size / sizeof count ? 0 : MDB_CORRUPTED;
    for (size_t i = 1; !error && i <= count; i++) {
        size_t before = number;
        memcpy(&number, list.data + i * sizeof number, sizeof number);
        self->free_sum += number;
        error = number < before ? claim(self, number, 1) : MDB_CORRUPTED;
    }
    return error;
}

/* Its name is the commit that freed the pages. */
static int take_free_record(view *self, const page_node *node)
{
    size_t commit;
    memcpy(&commit, node->name.data, sizeof commit);
    if (commit == 0 || commit > self->tree->latest.commit)
        return MDB_CORRUPTED;
    if (node->data)
        return claim_listed(self, (span){node->data, node->size});

    int error = take_overflow_header(self, node, false);
    if (error)
        return error;
    size_t size = sizeof(page_header) + node->size;
    char *bytes = malloc(size);
    error =
        bytes ? btree_file_read(self->tree->file, node->page * self->tree->page_size, bytes, size) : ENOMEM;
    if (!error)
        error = claim_listed(self, (span){bytes + sizeof(page_header), node->size});
    if (!error)
        error = show(self, node->page, bytes, size);
    free(bytes);
    return error;
}

static int take_record(view *self, const page_node *node)
{
    return node->data ? 0 : take_overflow_header(self, node, true);
}

/* Takes in all pages below one. With `take`, it gives that each record, and keeps no page in memory. */
static int take_below(view *self, view_page *page, int (*take)(view *self, const page_node *node))
{
    int error = 0;
    for (size_t i = 0; page && !error && i < page_count(page->bytes); i++) {
        page_node node;
        if (page->place.height == 0) {
            error = take && page_node_at(page->bytes, i, true, &node) ? take(self, &node) : 0;
            continue;
        }
        error = take_child(self, page, i);
        if (!error)
            error = take_below(self, page->children[i], take);
        if (take) {
            free_page(page->children[i]);
            page->children[i] = NULL;
        }
    }
    return error;
}

static bool headers_are_sound(const btree *source)
{
    return source->headers[0].page.kind == PAGE_META && source->headers[1].page.kind == PAGE_META &&
           btree_headers_agree(source) && (source->latest.free.flags & TREE_FLAGS) == MDB_INTEGERKEY;
}

int view_open(view *self, const btree *source, int copy)
{
    *self = (view){.tree = source, .copy = copy};
    if (source->file_size < btree_extent(source))
        return FAULT_TRUNCATED;
    if (!headers_are_sound(source))
        return MDB_CORRUPTED;
    self->claimed = calloc(source->latest.last_page / 8 + 1, 1);
    self->claims = LENGTH(source->headers);
    int error = self->claimed ? 0 : ENOMEM;
    for (size_t i = 0; !error && i < LENGTH(source->headers); i++)
        error = show(self, i, &source->headers[i], sizeof source->headers[i]);

    view_page *free_root = NULL;
    if (!error)
        error = take_root(self, &source->latest.free, true, &free_root);
    if (!error)
        error = take_below(self, free_root, take_free_record);
    free_page(free_root);
    /* Every other page is the records', or else the sizes that eviction goes by are wrong. */
    uint64_t rest = btree_extent(source) - self->claims * source->page_size;
    if (!error && rest != btree_used_size(source, &source->latest.main))
        error = MDB_CORRUPTED;
    return error ? error : take_root(self, &source->latest.main, false, &self->root);
}

void view_close(view *self)
{
    free_page(self->root);
    free(self->claimed);
    *self = (view){.copy = -1};
}

static int take_path(view *self, span name, view_page **leaf)
{
    view_page *page = self->root;
    size_t index = 0;
    page_node node = {0};
    for (; page && page->place.height > 0; page = page->children[index]) {
        page_search(page->bytes, false, name, &index, &node);
        int error = take_child(self, page, index);
        if (error)
            return error;
    }
    *leaf = page;
    if (!page || !page_search(page->bytes, true, name, &index, &node) || !span_equal(node.name, name) ||
        page->children[index])
        return 0;
    page->children[index] = page;
    return take_record(self, &node);
}

int view_reach(view *self, span name)
{
    view_page *leaf;
    return take_path(self, name, &leaf);
}

/* Takes in the next page of the same height, whatever its parent. Gives NULL at the edge of the tree. */
static int take_neighbour(view *self, const view_page *page, int side, view_page **next)
{
    *next = NULL;
    view_page *parent = page->parent;
    if (!parent)
        return 0;
    size_t index = side == LEFT ? page->index - 1 : page->index + 1;
    if (index >= page_count(parent->bytes)) {
        int error = take_neighbour(self, page->parent, side, &parent);
        if (error || !parent)
            return error;
        index = side == LEFT ? page_count(parent->bytes) - 1 : 0;
    }
    int error = take_child(self, parent, index);
    *next = parent->children[index];
    return error;
}

/* Earlier deletions may have merged any of the pages that were taken in, and none of the others. So the
 * neighbour that LMDB reads is at worst the first missing page on that side, which this takes in. */
static int widen(view *self, view_page *page, int side)
{
    view_page *end = page;
    int error = 0;
    for (uint64_t claims = self->claims; !error && self->claims == claims;) {
        if (!end->far[side])
            error = take_neighbour(self, end, side, &end->far[side]);
        if (!end->far[side])
            break;
        end = end->far[side];
    }
    /* The next search from any of these goes straight to the end. */
    while (page && page != end) {
        view_page *next = page->far[side];
        page->far[side] = end;
        page = next;
    }
    return error;
}

static int reach_neighbours(view *self, span name, bool left_too)
{
    view_page *page = NULL;
    int error = take_path(self, name, &page);
    for (; page && !error; page = page->parent) {
        error = left_too ? widen(self, page, LEFT) : 0;
        /* After a merge of branches, LMDB steps on to the next one. */
        for (int times = page->place.height > 0 ? 2 : 1; !error && times > 0; times--)
            error = widen(self, page, RIGHT);
    }
    return error;
}

int view_reach_next(view *self, span name)
{
    return reach_neighbours(self, name, false);
}

int view_reach_around(view *self, span name)
{
    return reach_neighbours(self, name, true);
}

int view_reach_all(view *self)
{
    return take_below(self, self->root, NULL);
}

int view_audit(const btree *source)
{
    view all;
    int error = view_open(&all, source, -1);
    if (!error)
        error = take_below(&all, all.root, take_record);
    if (!error && all.claims * source->page_size != btree_extent(source))
        error = MDB_CORRUPTED;
    view_close(&all);
    return error;
}
