#include "store/page.h"

#include <string.h>

enum { NODE_OVERFLOWS = 1, LONGEST_NAME = 511 };

typedef struct {
    uint32_t size;  /* in a branch, the low half of the child's number */
    uint16_t flags; /* in a branch, the rest of it */
    uint16_t name_size;
} node_header;

page_header page_header_of(span page)
{
    page_header header;
    memcpy(&header, page.data, sizeof header);
    return header;
}

size_t page_count(span page)
{
    size_t lower = page_header_of(page).lower;
    return lower < sizeof(page_header) || lower > page.size ? 0 : (lower - sizeof(page_header)) / 2;
}

bool page_node_at(span page, size_t index, bool leaf, page_node *node)
{
    uint16_t start;
    node_header header;
    size_t offset_at = sizeof(page_header) + index * sizeof start;
    if (offset_at + sizeof start > page.size)
        return false;
    memcpy(&start, page.data + offset_at, sizeof start);
    if (start <= offset_at || start + sizeof header > page.size)
        return false;
    memcpy(&header, page.data + start, sizeof header);

    bool overflows = leaf && header.flags == NODE_OVERFLOWS;
    size_t value_at = start + sizeof header + header.name_size;
    uint64_t end = (uint64_t)value_at + (overflows ? sizeof(size_t) : leaf ? header.size : 0);
    if (end > page.size || (leaf && header.flags > NODE_OVERFLOWS))
        return false;
    *node = (page_node){.name = {page.data + start + sizeof header, header.name_size},
                        .start = start,
                        .end = (size_t)(end + end % 2)};
    if (!leaf) {
        node->page = header.size | (sizeof(size_t) > 4 ? (uint64_t)header.flags << 32 : 0);
        return true;
    }
    size_t first = 0;
    if (overflows)
        memcpy(&first, page.data + value_at, sizeof first);
    node->page = first;
    node->data = overflows ? NULL : page.data + value_at;
    node->size = header.size;
    return true;
}

int page_compare_names(span a, span b)
{
    int order = memcmp(a.data, b.data, a.size < b.size ? a.size : b.size);
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

/* LMDB ignores the name in a branch's first node, and this search never compares it. */
bool page_search(span page, bool leaf, span name, size_t *index, page_node *node)
{
    size_t low = 0;
    size_t high = page_count(page);
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (!page_node_at(page, middle, leaf, node))
            return false;
        if (page_compare_names(node->name, name) <= 0)
            low = middle;
        else
            high = middle;
    }
    *index = low;
    return high > 0 && page_node_at(page, low, leaf, node);
}

static int compare(span a, span b, bool numeric)
{
    if (!numeric)
        return page_compare_names(a, b);
    size_t first;
    size_t second;
    memcpy(&first, a.data, sizeof first);
    memcpy(&second, b.data, sizeof second);
    return (first > second) - (first < second);
}

static bool names_are_in_order(span page, page_place place)
{
    bool leaf = place.height == 0;
    span before = place.low;
    for (size_t i = !leaf; i < page_count(page); i++) {
        page_node node;
        if (!page_node_at(page, i, leaf, &node) || node.name.size == 0 ||
            (place.numeric && node.name.size != sizeof(size_t)))
            return false;
        /* Only a leaf's first name may equal the lower limit. */
        if (before.size > 0 && compare(before, node.name, place.numeric) >= (i == 0))
            return false;
        before = node.name;
    }
    return place.high.size == 0 || compare(before, place.high, place.numeric) < 0;
}

/* LMDB assumes that the nodes fill the end of the page without gaps or overlaps, since it moves them by their
 * sizes. */
static bool nodes_are_packed(span page, bool leaf)
{
    unsigned char starts[PAGE_MAX_SIZE / 8 + 1] = {0};
    unsigned char ends[sizeof starts] = {0};
    size_t upper = page_header_of(page).upper;
    ends[upper / 8] |= (unsigned char)(1 << upper % 8);
    starts[page.size / 8] = 1;
    size_t total = 0;
    for (size_t i = 0; i < page_count(page); i++) {
        page_node node;
        if (!page_node_at(page, i, leaf, &node) || node.start < upper || node.name.size > LONGEST_NAME ||
            node.end - node.start > (page.size - sizeof(page_header)) / 2)
            return false;
        starts[node.start / 8] |= (unsigned char)(1 << node.start % 8);
        ends[node.end / 8] |= (unsigned char)(1 << node.end % 8);
        total += node.end - node.start;
    }
    /* Each node starts where another ends, and together they cover the space once. */
    return total == page.size - upper && memcmp(starts, ends, page.size / 8 + 1) == 0;
}

bool page_is_sound(span page, page_place place)
{
    page_header header = page_header_of(page);
    bool leaf = place.height == 0;
    return header.number == place.number && header.kind == (leaf ? PAGE_LEAF : PAGE_BRANCH) &&
           page.size <= PAGE_MAX_SIZE && header.lower % 2 == 0 && header.lower <= header.upper &&
           header.upper <= page.size && page_count(page) >= (leaf ? 1 : 2) && nodes_are_packed(page, leaf) &&
           names_are_in_order(page, place);
}

page_place page_child(span page, page_place place, size_t index)
{
    page_node node = {0};
    page_node next = {0};
    page_node_at(page, index, false, &node);
    bool last = index + 1 == page_count(page) || !page_node_at(page, index + 1, false, &next);
    return (page_place){node.page, place.height - 1, place.numeric, index == 0 ? place.low : node.name,
                        last ? place.high : next.name};
}
