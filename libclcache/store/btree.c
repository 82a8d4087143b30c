#include "store/btree.h"

#include "store/fault.h"

#include <errno.h>
#include <lmdb.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum { VERSION = 1 };

/* Two values count as adjacent when no more than this lies between them, such as a page's header. */
enum { LARGEST_GAP = 64 };

int btree_file_read(btree_file file, uint64_t offset, void *out, size_t size)
{
    if (file.descriptor < 0) {
        if (offset > file.bytes.size || size > file.bytes.size - offset)
            return FAULT_TRUNCATED;
        if (size > 0)
            memcpy(out, file.bytes.data + offset, size);
        return 0;
    }
    if (offset > INT64_MAX / 2)
        return FAULT_TRUNCATED;
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(file.descriptor, (char *)out + done, size - done, (off_t)(offset + done));
        if (count == 0 || (count < 0 && errno != EINTR))
            return count == 0 ? FAULT_TRUNCATED : errno;
        done += count > 0 ? (size_t)count : 0;
    }
    return 0;
}

int btree_file_size(btree_file file, uint64_t *size)
{
    struct stat status = {.st_size = (off_t)file.bytes.size};
    int error = file.descriptor < 0 || fstat(file.descriptor, &status) == 0 ? 0 : errno;
    *size = (uint64_t)status.st_size;
    return error;
}

static int read_headers(btree_file file, btree_header both[2])
{
    int error = btree_file_read(file, 0, &both[0], sizeof both[0]);
    if (error || both[0].magic != BTREE_MAGIC)
        return error > 0 ? error : MDB_INVALID;
    uint32_t size = both[0].free.page_size;
    if (size < PAGE_MIN_SIZE || size > PAGE_MAX_SIZE || (size & (size - 1)))
        return both[0].version == VERSION ? MDB_CORRUPTED : MDB_VERSION_MISMATCH;
    error = btree_file_read(file, size, &both[1], sizeof both[1]);
    if (error)
        return error;
    if (both[1].magic != BTREE_MAGIC || both[1].version != both[0].version || both[1].free.page_size != size)
        return MDB_CORRUPTED;
    return both[0].version == VERSION ? 0 : MDB_VERSION_MISMATCH;
}

int btree_open(btree *self, btree_file file)
{
    *self = (btree){.file = file};
    int error = read_headers(file, self->headers);
    /* The size is read after the headers, because a commit extends the file before it writes a header. In the
     * other order, a sound file could look truncated. */
    int size_error = btree_file_size(file, &self->file_size);
    if (error || size_error)
        return size_error ? size_error : error;
    const btree_header *latest = &self->headers[self->headers[0].commit < self->headers[1].commit];
    self->page_size = latest->free.page_size;
    if (latest->main.depth > BTREE_MAX_DEPTH || latest->last_page >= UINT32_MAX)
        return MDB_CORRUPTED;
    if (latest->main.flags != 0)
        return FAULT_FOREIGN;
    self->latest = *latest;
    return 0;
}

void btree_close(btree *self)
{
    free(self->path);
    self->path = NULL;
}

bool btree_headers_agree(const btree *self)
{
    size_t commit = self->latest.commit;
    return commit == 0 || (commit < SIZE_MAX / 2 && self->headers[(commit + 1) % 2].commit == commit - 1);
}

size_t btree_new_page_size(void)
{
    size_t size = (size_t)getpagesize();
    return size < PAGE_MAX_SIZE ? size : PAGE_MAX_SIZE;
}

uint64_t btree_extent(const btree *self)
{
    return ((uint64_t)self->latest.last_page + 1) * self->page_size;
}

uint64_t btree_used_size(const btree *self, const btree_root *root)
{
    return ((uint64_t)root->branch_pages + root->leaf_pages + root->overflow_pages) * self->page_size;
}

int btree_read_page(const btree *self, uint64_t number, char *out)
{
    if (number < LENGTH(self->headers) || number > self->latest.last_page)
        return MDB_CORRUPTED;
    return btree_file_read(self->file, number * self->page_size, out, self->page_size);
}

btree_value btree_value_of(const btree *self, uint64_t number, span leaf, const page_node *node)
{
    if (node->data)
        return (btree_value){number * self->page_size + (uint64_t)(node->data - leaf.data), node->size};
    return (btree_value){node->page * self->page_size + sizeof(page_header), node->size};
}

static span small_value(const page_node *node)
{
    return node->data ? (span){node->data, node->size} : span_of("");
}

/* Reads a page unless it is the one that was last read at this height. Lookups of neighbouring names share
 * most of their pages. */
static int page_on_path(btree *self, unsigned height, uint64_t number, span *page)
{
    char *bytes = self->path + height * self->page_size;
    *page = (span){bytes, self->page_size};
    if (number != 0 && self->numbers[height] == number)
        return 0;
    self->numbers[height] = 0;
    int error = btree_read_page(self, number, bytes);
    if (error)
        return error;
    page_header header = page_header_of(*page);
    if (header.number != number || header.kind != (height ? PAGE_BRANCH : PAGE_LEAF))
        return MDB_CORRUPTED;
    self->numbers[height] = number;
    return 0;
}

int btree_find(btree *self, span name, btree_value *value, span *small)
{
    const btree_root *root = &self->latest.main;
    if (root->depth == 0)
        return FAULT_ABSENT;
    if (!self->path && !(self->path = malloc(root->depth * self->page_size)))
        return ENOMEM;
    page_node node = {.page = root->page};
    span page;
    for (unsigned height = root->depth; height-- > 0;) {
        size_t index;
        int error = page_on_path(self, height, node.page, &page);
        if (error || !page_search(page, height == 0, name, &index, &node))
            return error ? error : MDB_CORRUPTED;
    }
    *value = btree_value_of(self, self->numbers[0], page, &node);
    *small = small_value(&node);
    return span_equal(node.name, name) ? 0 : FAULT_ABSENT;
}

/* Reads in one system call as many of the first parts as are adjacent, and returns their number. Returns 0 if
 * there are fewer than two, or the read falls short. */
static size_t read_neighbours(int descriptor, const btree_value *parts, size_t count, void *out)
{
    char gap[LARGEST_GAP];
    struct iovec pieces[2 * BTREE_MAX_PARTS];
    uint64_t end = parts[0].offset;
    size_t taken = 0;
    for (char *next = out; taken < count && parts[taken].offset - end <= sizeof gap; taken++) {
        pieces[2 * taken] = (struct iovec){gap, (size_t)(parts[taken].offset - end)};
        pieces[2 * taken + 1] = (struct iovec){next, parts[taken].size};
        next += parts[taken].size;
        end = parts[taken].offset + parts[taken].size;
    }
    ssize_t size = taken > 1 ? preadv(descriptor, pieces, (int)(2 * taken), (off_t)parts[0].offset) : -1;
    return size >= 0 && (uint64_t)size == end - parts[0].offset ? taken : 0;
}

int btree_gather(const btree *self, const btree_value *parts, size_t count, char *out)
{
    int error = 0;
    for (size_t i = 0, done = 0; !error && i < count; out += parts[i++].size) {
        if (i >= done && self->file.descriptor >= 0)
            done = i + read_neighbours(self->file.descriptor, parts + i, count - i, out);
        if (i >= done)
            error = btree_file_read(self->file, parts[i].offset, out, parts[i].size);
    }
    return error;
}

typedef struct {
    const btree *tree;
    span from;
    span below;
    int (*visit)(void *user, span name, span small);
    void *user;
    char *path;
    int *damage;
} traversal;

/* A sound page has names only in the range that its parent gives it. So even in a damaged file, no page is
 * visited twice. */
static int visit_page(traversal *self, page_place place)
{
    char *bytes = self->path + place.height * self->tree->page_size;
    span page = {bytes, self->tree->page_size};
    int error = btree_read_page(self->tree, place.number, bytes);
    if (error > 0)
        return error;
    size_t index = 0;
    page_node node;
    bool leaf = place.height == 0;
    if (error || !page_is_sound(page, place) || !page_search(page, leaf, self->from, &index, &node)) {
        error = error ? error : MDB_CORRUPTED;
        if (self->damage)
            *self->damage = error;
        return self->damage ? 0 : error;
    }
    for (; !error && index < page_count(page) && page_node_at(page, index, leaf, &node); index++) {
        if ((leaf || index > 0) && page_compare_names(node.name, self->below) >= 0)
            break;
        if (!leaf)
            error = visit_page(self, page_child(page, place, index));
        else if (page_compare_names(node.name, self->from) >= 0)
            error = self->visit(self->user, node.name, small_value(&node));
    }
    return error;
}

int btree_each(const btree *self, span from, span below, int (*visit)(void *user, span name, span small),
               void *user, int *damage)
{
    const btree_root *root = &self->latest.main;
    if (root->depth == 0)
        return 0;
    char *path = malloc(root->depth * self->page_size);
    traversal all = {self, from, below, visit, user, path, NULL};
    all.damage = damage;
    int error = path ? visit_page(&all, (page_place){root->page, .height = root->depth - 1U}) : ENOMEM;
    free(path);
    return error;
}
