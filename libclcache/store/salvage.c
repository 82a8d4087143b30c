#include "store/salvage.h"

#include "store/fault.h"
#include "store/usage.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SMALLEST_NODE = 12, MAX_VERSIONS = 4 };

typedef struct found_chunk {
    digest key;
    uint32_t index;
    btree_value value;
} found_chunk;

static int by_name(const void *a, const void *b)
{
    const found_chunk *first = a;
    const found_chunk *second = b;
    int order = digest_compare(first->key, second->key);
    return order ? order : (first->index > second->index) - (first->index < second->index);
}

static int by_name_and_place(const void *a, const void *b)
{
    uint64_t first = ((const found_chunk *)a)->value.offset;
    uint64_t second = ((const found_chunk *)b)->value.offset;
    int order = by_name(a, b);
    return order ? order : (first > second) - (first < second);
}

/* Collects the chunks in a page, and also the heads unless `heads` is NULL. The page's header may be damaged,
 * so every page is read as a leaf unless it clearly is an overflow page. */
static int search_page(salvage *self, uint64_t number, span page, item_head_list *heads)
{
    page_header header = page_header_of(page);
    if (header.number == number && header.kind == PAGE_OVERFLOW && header.run == 1)
        return 0;
    for (size_t i = 0; i < page.size / SMALLEST_NODE; i++) {
        page_node node;
        item_head head;
        found_chunk chunk;
        if (!page_node_at(page, i, true, &node))
            continue;
        span small = node.data ? (span){node.data, node.size} : span_of("");
        if (records_parse_format(node.name, small) == FAULT_NEWER)
            return FAULT_NEWER;
        if (heads && records_parse_head(node.name, small, &head))
            APPEND(*heads, head);
        if (records_parse_chunk_name(node.name, &chunk.key, &chunk.index)) {
            chunk.value = btree_value_of(&self->tree, number, page, &node);
            APPEND(self->chunks, chunk);
        }
    }
    return self->chunks.failed || (heads && heads->failed) ? ENOMEM : 0;
}

/* Calls search_page() for each page. */
static int search_file(salvage *self, item_head_list *heads)
{
    const btree *file = &self->tree;
    char *page = malloc(file->page_size);
    int error = page ? 0 : ENOMEM;
    for (uint64_t at = 0; !error && at < file->file_size; at += file->page_size) {
        size_t size =
            file->file_size - at < file->page_size ? (size_t)(file->file_size - at) : file->page_size;
        memset(page + size, 0, file->page_size - size);
        error = btree_file_read(file->file, at, page, size);
        if (!error)
            error = search_page(self, at / file->page_size, (span){page, file->page_size}, heads);
    }
    free(page);
    SORT(self->chunks, by_name_and_place);
    self->searched = true;
    return error == FAULT_TRUNCATED ? 0 : error;
}

static int by_key_and_newest(const void *a, const void *b)
{
    const item_head *first = a;
    const item_head *second = b;
    int order = digest_compare(first->key, second->key);
    return order ? order : (first->time < second->time) - (first->time > second->time);
}

/* Chooses one head for each key: the one in the tree if it can be reached, and otherwise the newest. */
static int choose_heads(salvage *self, item_head_list *found, span usage)
{
    SORT(*found, by_key_and_newest);
    const item_head *chosen = NULL;
    EACH (head, *found) {
        if (usage_is_replaced(usage, head) || (chosen && digest_equal(chosen->key, head->key)))
            continue;
        item_head reached;
        bool in_tree =
            records_find(&self->tree, head->key, &reached) == 0 && !usage_is_replaced(usage, &reached);
        APPEND(self->heads, in_tree ? reached : *head);
        chosen = head;
    }
    return self->heads.failed ? ENOMEM : 0;
}

static int add_head(void *user, const item_head *head, bool sound)
{
    item_head_list *heads = user;
    return !sound ? FAULT_ITEM : APPEND(*heads, *head) ? 0 : ENOMEM;
}

static bool is_damage(int error)
{
    return error == FAULT_ITEM || fault_is_file_damage(error);
}

int salvage_open(salvage *self, int descriptor, span usage)
{
    *self = (salvage){0};
    int error = btree_open(&self->tree, (btree_file){.descriptor = descriptor});
    if (!error)
        error = records_check_format(&self->tree);
    if (!error) {
        view headers;
        error = view_open(&headers, &self->tree, -1);
        view_close(&headers);
    }
    if (!error)
        error = records_each(&self->tree, (digest){{0}}, add_head, &self->heads, NULL);
    if (!is_damage(error))
        return error;

    if (self->tree.page_size == 0)
        self->tree.page_size = btree_new_page_size();
    item_head_list found = {0};
    LIST_FREE(self->heads);
    error = search_file(self, &found);
    if (!error)
        error = choose_heads(self, &found, usage);
    LIST_FREE(found);
    return error;
}

void salvage_close(salvage *self)
{
    btree_close(&self->tree);
    LIST_FREE(self->heads);
    LIST_FREE(self->chunks);
}

/* The file may hold several versions of a chunk, and only the value's checksum tells which are right. A guess
 * is one way to choose among them. */
typedef struct {
    const found_chunk_list *chunks;
    unsigned version; /* which version of each chunk to take, in the order of their offsets */
    bool btree_first; /* A chunk that the tree leads to is preferred. */
} guess;

static int guess_chunk(btree *from, const void *user, digest key, uint32_t index, btree_value *value)
{
    const guess *self = user;
    if (self->btree_first && records_find_chunk(from, NULL, key, index, value) == 0)
        return 0;
    found_chunk wanted = {.key = key, .index = index};
    const found_chunk *first = self->chunks->items;
    size_t count = self->chunks->count;
    const found_chunk *at = count > 0 ? bsearch(&wanted, first, count, sizeof wanted, by_name) : NULL;
    if (!at)
        return FAULT_ITEM;
    while (at > first && by_name(at - 1, &wanted) == 0)
        at--;
    for (unsigned left = self->version; left > 0 && at + 1 < first + count && by_name(at + 1, &wanted) == 0;
         at++)
        left -= at[1].value.offset != at->value.offset;
    *value = at->value;
    return 0;
}

int salvage_read(salvage *self, const item_head *head, buffer *value)
{
    int error = records_read(&self->tree, head, value);
    int failure = is_damage(error) && !self->searched ? search_file(self, NULL) : 0;
    for (unsigned i = 0; !failure && is_damage(error) && i < 2 * MAX_VERSIONS; i++) {
        guess next = {&self->chunks, i / 2, i % 2 == 0};
        error = records_read_with(&self->tree, head, (chunk_finder){guess_chunk, &next}, value);
    }
    return failure ? failure : is_damage(error) ? FAULT_ITEM : error;
}
