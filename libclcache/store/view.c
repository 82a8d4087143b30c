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

/* A page that was loaded. */
typedef struct view_page {
    page_place place;
    span bytes;
    struct view_page *parent;
    size_t index; /* in the parent */
    /* For each side, a page of this height such that all pages in between are loaded, or NULL if none is
     * known. */
    struct view_page *far[2];
    /* There is one for each node, which is NULL until the child is loaded. A leaf has no children, so there a
     * pointer to the leaf itself marks a node whose overflow page was loaded. */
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

/* Marks pages as accounted for. A page that is marked twice has two uses, and LMDB would overwrite or free it
 * while it is still needed. */
static int mark_pages(view *self, uint64_t first, uint64_t count)
{
    uint64_t last = self->tree->latest.last_page;
    if (first < LENGTH(self->tree->headers) || first > last || count > last - first + 1)
        return MDB_CORRUPTED;
    for (uint64_t number = first; number < first + count; number++) {
        unsigned char bit = (unsigned char)(1 << number % 8);
        if (self->marks[number / 8] & bit)
            return MDB_CORRUPTED;
        self->marks[number / 8] |= bit;
    }
    self->marked += count;
    return 0;
}

static int write_to_copy(const view *self, uint64_t number, const void *bytes, size_t size)
{
    off_t offset = (off_t)(number * self->tree->page_size);
    return self->copy < 0 || pwrite(self->copy, bytes, size, offset) == (ssize_t)size ? 0 : ENOMEM;
}

static int load_page(view *self, page_place place, view_page **out)
{
    char *bytes = malloc(self->tree->page_size);
    if (!bytes)
        return ENOMEM;
    span page = {bytes, self->tree->page_size};
    int error = btree_read_page(self->tree, place.number, bytes);
    if (!error)
        error = page_is_sound(page, place) ? mark_pages(self, place.number, 1) : MDB_CORRUPTED;
    if (!error)
        error = write_to_copy(self, place.number, bytes, page.size);
    view_page *loaded = error ? NULL : calloc(1, sizeof *loaded + page_count(page) * sizeof(view_page *));
    if (!loaded) {
        free(bytes);
        return error ? error : ENOMEM;
    }
    loaded->place = place;
    loaded->bytes = page;
    *out = loaded;
    return 0;
}

static int load_root(view *self, const btree_root *root, bool numeric, view_page **out)
{
    if (root->depth > BTREE_MAX_DEPTH || (root->depth == 0) != (root->page == SIZE_MAX) ||
        (root->depth == 0) != (root->records == 0))
        return MDB_CORRUPTED;
    page_place place = {root->page, root->depth - 1U, .numeric = numeric};
    return root->depth > 0 ? load_page(self, place, out) : 0;
}

static int load_child(view *self, view_page *parent, size_t index)
{
    view_page *child = NULL;
    if (parent->children[index])
        return 0;
    int error = load_page(self, page_child(parent->bytes, parent->place, index), &child);
    if (child) {
        child->parent = parent;
        child->index = index;
        parent->children[index] = child;
    }
    return error;
}

static uint64_t overflow_pages_needed(const view *self, const page_node *node)
{
    return (sizeof(page_header) + (uint64_t)node->size + self->tree->page_size - 1) / self->tree->page_size;
}

/* When LMDB deletes a value, it frees as many pages as the header of the first overflow page gives. So that
 * count must suffice for the value, and be at most `most_pages`. */
static int load_overflow_header(view *self, const page_node *node, uint64_t most_pages)
{
    page_header header;
    size_t page_size = self->tree->page_size;
    int error = btree_file_read(self->tree->file, node->page * page_size, &header, sizeof header);
    if (error)
        return error;
    if (header.number != node->page || header.kind != PAGE_OVERFLOW ||
        header.run < overflow_pages_needed(self, node) || header.run > most_pages)
        return MDB_CORRUPTED;
    error = mark_pages(self, node->page, header.run);
    return error ? error : write_to_copy(self, node->page, &header, sizeof header);
}

/* Marks the pages in a list of free pages, which is a count and then that many page numbers from high to
 * low. */
static int mark_listed(view *self, span list)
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
        error = number < before ? mark_pages(self, number, 1) : MDB_CORRUPTED;
    }
    return error;
}

/* Loads a record of the tree of free pages. Its name is the number of the commit that freed them. */
static int load_free_record(view *self, const page_node *node)
{
    size_t commit;
    memcpy(&commit, node->name.data, sizeof commit);
    if (commit == 0 || commit > self->tree->latest.commit)
        return MDB_CORRUPTED;
    if (node->data)
        return mark_listed(self, (span){node->data, node->size});

    /* Unlike other values, a list of free pages may occupy more pages than it needs. */
    int error = load_overflow_header(self, node, UINT64_MAX);
    if (error)
        return error;
    size_t size = sizeof(page_header) + node->size;
    char *bytes = malloc(size);
    error =
        bytes ? btree_file_read(self->tree->file, node->page * self->tree->page_size, bytes, size) : ENOMEM;
    if (!error)
        error = mark_listed(self, (span){bytes + sizeof(page_header), node->size});
    if (!error)
        error = write_to_copy(self, node->page, bytes, size);
    free(bytes);
    return error;
}

static int load_record(view *self, const page_node *node)
{
    return node->data ? 0 : load_overflow_header(self, node, overflow_pages_needed(self, node));
}

/* Loads all pages below one. If `load` is not NULL, it is called for each record, and the pages are not kept
 * in memory. */
static int load_below(view *self, view_page *page, int (*load)(view *self, const page_node *node))
{
    int error = 0;
    for (size_t i = 0; page && !error && i < page_count(page->bytes); i++) {
        page_node node;
        if (page->place.height == 0) {
            error = load && page_node_at(page->bytes, i, true, &node) ? load(self, &node) : 0;
            continue;
        }
        error = load_child(self, page, i);
        if (!error)
            error = load_below(self, page->children[i], load);
        if (load) {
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
    self->marks = calloc(source->latest.last_page / 8 + 1, 1);
    self->marked = LENGTH(source->headers);
    int error = self->marks ? 0 : ENOMEM;
    for (size_t i = 0; !error && i < LENGTH(source->headers); i++)
        error = write_to_copy(self, i, &source->headers[i], sizeof source->headers[i]);

    view_page *free_root = NULL;
    if (!error)
        error = load_root(self, &source->latest.free, true, &free_root);
    if (!error)
        error = load_below(self, free_root, load_free_record);
    free_page(free_root);
    /* All pages that are not headers or free must belong to the main tree. Otherwise the page counts that
     * eviction relies on are wrong. */
    uint64_t rest = btree_extent(source) - self->marked * source->page_size;
    if (!error && rest != btree_used_size(source, &source->latest.main))
        error = MDB_CORRUPTED;
    return error ? error : load_root(self, &source->latest.main, false, &self->root);
}

void view_close(view *self)
{
    free_page(self->root);
    free(self->marks);
    *self = (view){.copy = -1};
}

static int load_path(view *self, span name, view_page **leaf)
{
    view_page *page = self->root;
    size_t index = 0;
    page_node node = {0};
    for (; page && page->place.height > 0; page = page->children[index]) {
        page_search(page->bytes, false, name, &index, &node);
        int error = load_child(self, page, index);
        if (error)
            return error;
    }
    *leaf = page;
    if (!page || !page_search(page->bytes, true, name, &index, &node) || !span_equal(node.name, name) ||
        page->children[index])
        return 0;
    page->children[index] = page;
    return load_record(self, &node);
}

int view_reach(view *self, span name)
{
    view_page *leaf;
    return load_path(self, name, &leaf);
}

/* Loads the neighbouring page of the same height, which may have another parent. Gives NULL at the edge of
 * the tree. */
static int load_neighbour(view *self, const view_page *page, int side, view_page **next)
{
    *next = NULL;
    view_page *parent = page->parent;
    if (!parent)
        return 0;
    size_t index = side == LEFT ? page->index - 1 : page->index + 1;
    if (index >= page_count(parent->bytes)) {
        int error = load_neighbour(self, page->parent, side, &parent);
        if (error || !parent)
            return error;
        index = side == LEFT ? page_count(parent->bytes) - 1 : 0;
    }
    int error = load_child(self, parent, index);
    *next = parent->children[index];
    return error;
}

/* Loads the first page on one side that is not loaded yet. Earlier deletions in the transaction may have
 * merged any of the loaded pages, but no others. So the neighbour that LMDB reads is at the farthest this
 * page. */
static int load_next_missing(view *self, view_page *page, int side)
{
    view_page *end = page;
    int error = 0;
    for (uint64_t marked = self->marked; !error && self->marked == marked;) {
        if (!end->far[side])
            error = load_neighbour(self, end, side, &end->far[side]);
        if (!end->far[side])
            break;
        end = end->far[side];
    }
    /* This lets the next search from any of these pages skip straight to the end. */
    while (page && page != end) {
        view_page *next = page->far[side];
        page->far[side] = end;
        page = next;
    }
    return error;
}

/* Loads the pages to the right of a leaf and of each branch above it. */
static int load_right_of_path(view *self, view_page *leaf)
{
    int error = 0;
    for (view_page *page = leaf; page && !error; page = page->parent) {
        /* After merging two branches LMDB steps on to the next one, so a branch needs two neighbours. */
        for (int times = page->place.height > 0 ? 2 : 1; !error && times > 0; times--)
            error = load_next_missing(self, page, RIGHT);
    }
    return error;
}

int view_reach_next(view *self, span name)
{
    view_page *leaf = NULL;
    int error = load_path(self, name, &leaf);
    return error ? error : load_right_of_path(self, leaf);
}

int view_reach_around(view *self, span name)
{
    view_page *leaf = NULL;
    int error = load_path(self, name, &leaf);
    for (view_page *page = leaf; page && !error; page = page->parent)
        error = load_next_missing(self, page, LEFT);
    return error ? error : load_right_of_path(self, leaf);
}

int view_reach_all(view *self)
{
    return load_below(self, self->root, NULL);
}

int view_audit(const btree *source)
{
    view all;
    int error = view_open(&all, source, -1);
    if (!error)
        error = load_below(&all, all.root, load_record);
    if (!error && all.marked * source->page_size != btree_extent(source))
        error = MDB_CORRUPTED;
    view_close(&all);
    return error;
}
